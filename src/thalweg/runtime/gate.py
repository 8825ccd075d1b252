"""The one path from any door to any action: validate, plan, judge, run, and record each step."""

import shutil
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from thalweg import windows
from thalweg.errors import ConfigError, DeniedError, ThalwegError, listing
from thalweg.outcome import Outcome, sha256_of
from thalweg.runtime import requests
from thalweg.runtime.approvals import Approval, Approvals, Basis
from thalweg.runtime.audit import AUDITED, AuditLog
from thalweg.runtime.clusters import ClusterRequest, choose_cluster
from thalweg.runtime.effects import Caller, Effects, Record
from thalweg.runtime.execution.attempts import Execution
from thalweg.runtime.execution.submission import earlier_job, new_job
from thalweg.runtime.jobs.control import Jobs
from thalweg.runtime.judge import Judge, Question, reasons
from thalweg.runtime.logs import log
from thalweg.runtime.operation import Catalogue, Context, Reply
from thalweg.runtime.plan import Plan
from thalweg.runtime.planner import Planner
from thalweg.runtime.progress import Report, ignore_progress
from thalweg.runtime.requests import MAX_PROBLEMS, Problem
from thalweg.runtime.review import Grant, Reviewer
from thalweg.runtime.reviewing import reviewed
from thalweg.runtime.secrets import redact
from thalweg.runtime.stamps import Stamp
from thalweg.runtime.workspace import DRAFTS, Workspace, new_run_id

# How long a call that was made a job only for its length is waited for. Clients give up after a minute.
PATIENCE_SECONDS = 40.0


class Validation(Record):
    valid: bool
    problems: list[Problem] = []
    needs_approval: list[Question] = []
    effects: Effects | None = None


class Refusal(Exception):
    def __init__(self, problems: list[Problem]) -> None:
        self.problems = problems[:MAX_PROBLEMS]

    def outcome(self) -> Outcome:
        """A denial outranks the rest, since no repair of those would help."""
        codes = [problem.code for problem in self.problems]
        return Outcome(
            status="failed",
            error_code=DeniedError.code if DeniedError.code in codes else codes[0],
            message="; ".join(map(str, self.problems[:5])) + ("; and more" if len(codes) > 5 else ""),
            result=Validation(valid=False, problems=self.problems).model_dump(mode="json"),
        )


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a call that has made a job. `outcome` says how that job stands."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class Gate:
    """Checks, runs and records every call of a tool in one workspace.

    It is safe to share between threads, and keeps nothing in memory that a restart would lose.

    Args:
        workspace: The folder that relative paths start from, and that holds runs/ and .thalweg/.
        catalogue: The tools, by name.
    """

    def __init__(self, workspace: Path, catalogue: Catalogue) -> None:
        self.workspace, self.catalogue = Workspace(workspace), catalogue
        self.audit, self.approvals = AuditLog(self.workspace), Approvals(self.workspace)
        self.jobs = Jobs(self.workspace)

    def call(
        self,
        tool: str,
        arguments: Mapping[str, Any] | str | bytes,
        caller: Caller,
        *,
        validate_only: bool = False,
        attached: bool = False,
        report: Report = ignore_progress,
        reviewer: Reviewer | None = None,
    ) -> Outcome:
        """Call a tool. However it fails, the reply is an Outcome.

        Args:
            tool: The tool's name.
            arguments: Its request, as a mapping or as JSON text.
            caller: Who asks, which decides what is allowed.
            validate_only: Only say whether the request would be accepted.
            attached: Run a job here and now. Otherwise it is queued, and outlives the caller.
            report: Is told the fraction done, if known, and a few words.
            reviewer: May grant what would otherwise wait for a person, if the policy names a guardian.
        """
        trace_id, started, approval = uuid.uuid4().hex, time.perf_counter(), None
        try:
            data = self._receive(tool, arguments, caller, trace_id, validate_only)
            if validate_only:
                outcome = self.validate(tool, data, caller)
            else:
                plan = self._plan(tool, data, caller, trace_id)
                if not (reply := self._repeat(plan)):
                    approval = self._authorise(plan, reviewer)
                outcome = reply or _if_pending(approval) or self._run(plan, attached, report, started)
        except Refusal as refusal:
            outcome = refusal.outcome()
        except Interrupted as stop:
            stop.outcome = self._conclude(tool, stop.outcome, trace_id, started)
            raise
        except KeyboardInterrupt:
            self._conclude(tool, Outcome(status="cancelled", message="Interrupted."), trace_id, started)
            raise
        except Exception as error:
            if not isinstance(error, ThalwegError):
                log(self.workspace, "fault", trace_id, error)
            outcome = Outcome.failure(self.workspace.explained(error))
        return self._conclude(tool, _with_grant(outcome, approval), trace_id, started)

    def validate(self, tool: str, data: dict[str, Any], caller: Caller) -> Outcome:
        """Whether a request would be accepted. Nothing is started, and nobody is asked."""
        try:
            plan = self._plan(tool, data, caller, trace_id="")
        except Refusal as refusal:
            return refusal.outcome()
        asks = f", and needs approval to {_summary(plan.questions)}" if plan.questions else ""
        result = Validation(valid=True, needs_approval=plan.questions, effects=plan.effects)
        return Reply(f"The request is valid{asks}.", result).outcome(self.workspace)

    def decide(self, approval_id: str, approve: bool, by: str) -> Approval:
        """Answer an approval. Only a door that knows it has a person may call this; no tool does.

        Args:
            approval_id: The id in the Outcome that needs approval.
            approve: True to grant it, or False to refuse. One that is void can't be granted.
            by: Who decided, for the audit log.
        """
        return self.approvals.decide(approval_id, approve, by)

    def reopen(self, approval_id: str, by: str) -> Approval:
        """Take back an answer, so that the request waits for a person again. As with `decide`, no tool can.

        Args:
            approval_id: The id of a refusal, or of an approval that has not been used.
            by: Who took it back, for the audit log.
        """
        return self.approvals.reopen(approval_id, by)

    def judge(self, caller: Caller) -> Judge:
        """The caller's rights under the policy as it is now."""
        return Judge.of(self.workspace, caller)

    def _receive(
        self, tool: str, arguments: object, caller: Caller, trace_id: str, dry: bool
    ) -> dict[str, Any]:
        data = None
        try:
            data = requests.decode(arguments)
        except ConfigError as error:
            raise Refusal([Problem.of("", error)]) from error
        finally:
            asked = {"tool": str(tool)[:200], "arguments": data, "validate_only": dry}
            self.audit.record("call", trace_id, caller=caller.name, **asked)
        return data

    def _plan(self, tool: str, data: dict[str, Any], caller: Caller, trace_id: str) -> Plan:
        if tool not in self.catalogue:
            unknown = f"there is no tool {tool[:200]!r}; choose from {listing(self.catalogue, 100)}"
            raise Refusal([Problem.of("tool", ConfigError(unknown, self.catalogue))])
        operation, planner = self.catalogue[tool], Planner(self.judge(caller))
        try:
            planner.judge.check_tool(tool)
        except DeniedError as error:
            raise Refusal([Problem.of("tool", error)]) from error
        request, problems = requests.parse(operation.request, data)
        if request is None:
            remainder = requests.Remainder(data, problems)
            if rest := requests.parse(operation.request, remainder.data)[0]:
                with planner.checking(""):
                    operation.plan(rest, planner)
            named = {problem.field for problem in problems}
            more = (remainder.renumbered(problem) for problem in planner.problems)
            raise Refusal([*problems, *(problem for problem in more if problem.field not in named)])
        with planner.checking(""):
            operation.plan(request, planner)
        effects = planner.effects()
        if isinstance(request, ClusterRequest):
            with planner.checking("cluster"):
                choose_cluster(request.cluster, caller.is_person, planner.judge.policy, effects)
        if planner.problems:
            raise Refusal(planner.problems)
        questions = planner.judge.questions(tool, effects, planner.questions)
        return Plan(operation, request, planner.judge, effects, questions, trace_id, planner.is_long)

    def _repeat(self, plan: Plan) -> Outcome | None:
        """The earlier job with this request's idempotency key. It needs no second approval."""
        return self.jobs.get(job.id) if (job := earlier_job(plan)) else None

    def _authorise(self, plan: Plan, reviewer: Reviewer | None) -> Approval | None:
        """The plan's approval, pending or approved, or None if it needs none. A refusal is raised."""
        for path in plan.effects.overwrites:  # before an approval is used up, or hours are spent
            windows.check_replaceable(path)
        effects = plan.effects.model_dump(mode="json", exclude_defaults=True)
        if not plan.questions:
            self.audit.record("decision", plan.trace_id, verdict="allow", effects=effects)
            return None
        approval = self._approval_for(plan)
        if reviewer:
            approval = reviewed(plan, approval, reviewer)
        verdict = {"pending": "ask", "approved": "allow", "denied": "deny"}[approval.status]
        self.audit.record("decision", plan.trace_id, verdict=verdict, effects=effects, approval=approval.id)
        if approval.review and approval.review.outcome == "cancelled":
            raise DeniedError(f"the review of this request to {_summary(plan.questions)} was cancelled")
        if approval.status == "denied" and approval.awaits_person:
            raise DeniedError(
                f"the MCP client refused to let this request {_summary(plan.questions)}. If its user was "
                f"not asked, they can run `thalweg approvals approve {approval.id}`"
            )
        if approval.status == "denied":
            raise DeniedError(f"a person refused to let this request {_summary(plan.questions)}")
        return approval

    def _approval_for(self, plan: Plan) -> Approval:
        effects, judge = plan.effects, plan.judge
        programs = (each.path for each in effects.commands if each.path.is_file())
        for path in (*effects.reads, *effects.overwrites, *programs):
            plan.approved_hashes[path] = sha256_of(path)
        files = {path: Stamp.of(path, digest) for path, digest in plan.approved_hashes.items()}
        earlier = (
            each.digest
            for each in self.approvals.unexpired()
            if plan.repeats(each.tool, each.arguments) and each.digest == plan.digest(each.arguments)
        )
        return self.approvals.redeem(
            next(earlier, plan.digest(plan.arguments)),
            judge.policy.approval_hours,
            tool=plan.operation.name,
            arguments=plan.arguments,
            caller=judge.caller,
            effects=effects,
            questions=plan.questions,
            trace_id=plan.trace_id,
            basis=Basis(
                policy_path=judge.policy_path.absolute(), policy_digest=judge.policy.digest, files=files
            ),
        )

    def _run(self, plan: Plan, attached: bool, report: Report, started: float) -> Outcome:
        if not (plan.operation.is_job or plan.is_long):
            return self._run_inline(plan, report)
        job = None
        try:
            with new_job(plan, queued=not attached) as job:
                if job is None:
                    return self._repeat(plan) or self._run(plan, attached, report, started)
                if attached:
                    return Execution(self, job, report).run()
                accepted = job.state().as_outcome()
            self.jobs.runners.ensure()
            if plan.operation.is_job:
                return accepted
            return self.jobs.wait(job.id, PATIENCE_SECONDS - (time.perf_counter() - started), report)
        except KeyboardInterrupt as stop:
            if job is None:
                raise
            raise Interrupted(self.jobs.get(job.id)) from stop

    def _run_inline(self, plan: Plan, report: Report) -> Outcome:
        folder = self.workspace.runs / new_run_id()
        context = Context(self, plan.judge, plan.effects, plan.trace_id, folder, report=report)
        try:
            reply = plan.operation.run(plan.request, context)
        finally:
            shutil.rmtree(folder / DRAFTS, ignore_errors=True)
            with suppress(OSError):
                folder.rmdir()  # only if it is empty
        if folder.exists():
            plan.judge.sandboxes.claim(folder)
        return reply if isinstance(reply, Outcome) else reply.outcome(self.workspace)

    def _conclude(self, tool: str, outcome: Outcome, trace_id: str, started: float) -> Outcome:
        outcome = outcome.model_copy(update={"trace_id": trace_id, "message": redact(outcome.message)})
        # What is done is done, so the caller hears of it even if the record can't be written.
        with suppress(OSError, ThalwegError):
            if outcome.error_code == DeniedError.code and outcome.result.get("problems"):
                self.audit.record("decision", trace_id, verdict="deny")
            self.audit.record("outcome", trace_id, **outcome.model_dump(mode="json", include=AUDITED))
        seconds = round(time.perf_counter() - started, 4)
        log(self.workspace, "call", trace_id, tool=str(tool)[:200], status=outcome.status, seconds=seconds)
        return outcome


def _if_pending(approval: Approval | None) -> Outcome | None:
    if not approval or approval.status != "pending":
        return None
    return Outcome(
        status="needs_approval",
        message=f"A person must approve this request to {_summary(approval.questions)}. They can run "
        f"`thalweg approvals approve {approval.id}`; then send the same request again.",
        result={"approval": approval.model_dump(mode="json", exclude={"digest", "basis"})},
    )


def _with_grant(outcome: Outcome, approval: Approval | None) -> Outcome:
    """What a model allowed is never hidden from the caller, whether or not the call then succeeded."""
    if not (approval and approval.review and approval.review.grants):
        return outcome
    grant = Grant(
        reviewer=approval.review.reviewer,
        caller=approval.caller.name,
        tool=approval.tool,
        allowed=redact(reasons(approval.questions)),
        trace_id=approval.trace_id,
    )
    return outcome.model_copy(update={"result": outcome.result | {"guardian": grant.model_dump()}})


def _summary(questions: list[Question]) -> str:
    return listing(reasons(questions), 6)
