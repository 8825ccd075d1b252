"""The host of one worker on one task: its rights, its model, its calls to the gate and their review."""

import asyncio
import copy
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from anyio import to_thread
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model
from pydantic_ai.usage import RunUsage

from thalweg.agents.creation import creation_tool
from thalweg.agents.definition import CALL_WORKER, WorkerDefinition
from thalweg.agents.delegation import delegation_tool, with_callees
from thalweg.agents.guardian import Conversation, Guardian, History
from thalweg.agents.isolation.parent import Parent
from thalweg.agents.isolation.process import child_process
from thalweg.agents.journal import End, Granted, Journal, Message, Reviewed, Step
from thalweg.agents.loop import converse, cut_off, tool_results
from thalweg.agents.models import no_model, open_model, request_reply
from thalweg.agents.outputs import answer_in, rejection
from thalweg.agents.registry import WorkerRegistry
from thalweg.errors import AnswerError, ConfigError, DeniedError, LimitError, PlatformError, ProviderError
from thalweg.outcome import Outcome
from thalweg.runtime.approvals import Approval
from thalweg.runtime.effects import Caller
from thalweg.runtime.gate import Gate
from thalweg.runtime.policy import GuardianPolicy
from thalweg.runtime.review import Grant, PermissionRequest, Review
from thalweg.runtime.sandboxes import Sandboxes
from thalweg.tools import WORKER_TOOLS

ANSWER_RETRIES = 2

_WAIT_SECONDS = 0.5  # between chances to stop waiting for a job
_GRACE_SECONDS = 1  # for the gate to record a cancelled review
_UNAWAITED_TOOLS = ("get_job", "cancel_job")  # these report on a job without asking for its end
_UNKNOWN = (
    "the process stopped during this call, so it may or may not have taken effect. It was not repeated: "
    "look at its files, or at list_jobs, before you send it again"
)


@dataclass(frozen=True)
class Event:
    """Something that a worker has just done, as `on_event` is told of it."""

    kind: Literal["start", "reply", "call", "grant", "progress", "outcome"]
    run_id: str
    worker: str  # with those that delegated to it, as in lead/checker
    usage: RunUsage  # of the whole run, so far
    tool: str = ""
    arguments: dict[str, Any] | str = ""
    outcome: Outcome | None = None
    grant: Grant | None = None  # what the guardian allowed


@dataclass
class WorkerRun:
    """What the workers of one run share. `run_worker` describes the first six fields."""

    gate: Gate
    registry: WorkerRegistry
    journal: Journal
    models: Mapping[str, Model]
    ask: Callable[[Approval], bool] | None
    on_event: Callable[[Event], None] | None
    deferred: dict[str, Approval] = field(default_factory=dict)  # what the run waits for, by id
    opened: dict[str, Model] = field(default_factory=dict)  # the models that the run must close, by name

    def model(self, worker: WorkerDefinition, inherited: Model | str | None) -> Model:
        """The worker's own model, or else the one that it inherits from its caller."""
        if not (chosen := worker.model or inherited):
            raise no_model(worker.name)
        if not isinstance(chosen, str):
            return chosen
        if chosen not in self.models and chosen not in self.opened:
            self.opened[chosen] = open_model(chosen)
        return self.models.get(chosen) or self.opened[chosen]

    def check_limits(self, *measures: str) -> None:
        """Raise `LimitError` if any of these fields of `Limits` has been reached."""
        usage, limits = self.journal.usage, self.journal.settings.limits
        used = {"requests": usage.requests, "tokens": usage.total_tokens, "tool_calls": usage.tool_calls}
        for measure in measures:
            if used[measure] >= (limit := getattr(limits, measure)):
                raise LimitError(f"the run has reached its limit of {limit:,} {measure.replace('_', ' ')}")


class WorkerContext:
    """One worker on the task `number` of a run. It is the loop's `Host`, and the gate's `Reviewer`."""

    def __init__(self, run: WorkerRun, number: int, parent: Caller, inherited: Model | str | None) -> None:
        self.run, self.number, self.task = run, number, run.journal.tasks[number]
        registry, worker = run.registry, self.task.worker
        self.definition = registry.load(worker) if isinstance(worker, str) else worker
        run.gate.judge(parent).check_delegation(self.definition.name)  # its list may have changed since
        self.caller = parent.delegated(self.definition.rights(registry.folders))
        self.model = run.model(self.definition, inherited)
        self.output_type = registry.output_type(self.definition)
        self.gate = self._gate()
        self._places = Sandboxes(run.gate.workspace, self.caller).places()
        self._position = self._rejections = 0
        self._isolated: Parent | None = None
        self._cancelled = threading.Event()
        self._reviews: list[Review] = []  # those that the journal has yet to be told of

    async def carry_on(self) -> End | None:
        """Go on from wherever the task has got to. Returns its end, or None if it waits for a person."""
        if self.task.end:
            return self.task.end
        self._emit("start")
        if self.definition.isolated:
            with child_process() as exchange:
                self._isolated = Parent(exchange, self)
                await self._isolated.converse(self.task.history, delegated=self.number > 0)
        else:
            await converse(self, self.task.history[-1])
        return self.task.end

    async def ask(self) -> ModelResponse:
        self.run.check_limits("requests", "tokens")
        tools = {name: x for name, x in self.gate.catalogue.items() if self.caller.rule(name) != "disallowed"}
        if "find_files" in tools and "list_files" in tools:  # one tool, offered as the worker's file names it
            del tools["find_files" if "list_files" in self.definition.tools else "list_files"]
        if CALL_WORKER in tools:  # at each turn, since a worker may have been created in the last
            tools[CALL_WORKER] = with_callees(tools[CALL_WORKER], self.caller, self.run.registry)
        schema, history = self.output_type.offered, self.task.history
        reply = await request_reply(
            self.model, self.definition, self._places, tools.values(), schema, history
        )
        self._store(reply)
        self._emit("reply")
        if reason := cut_off(reply):
            fault = AnswerError if reason in ("length", "content_filter") else ProviderError
            raise fault(f"the reply of {self.definition.name}'s model was cut off ({reason})")
        return reply

    async def respond(self, results: Sequence[dict[str, Any] | str]) -> None:
        self._store(tool_results(self.task.history[-1], results))

    async def submit(self) -> bool:
        reply = self.task.history[-1]
        assert isinstance(reply, ModelResponse)
        try:
            self.output_type.validate(answer := answer_in(reply))
        except ConfigError as error:
            self._rejections += 1
            if self._rejections > ANSWER_RETRIES:
                raise AnswerError(f"{self.definition.name} gave no usable answer: {error}") from error
            self._store(rejection(reply, str(error)))
            return False
        self.run.journal.add(End(task=self.number, answer=answer))
        return True

    async def call(self, tool: str, arguments: dict[str, Any] | str) -> Outcome:
        """A resumed turn makes all its calls again, and each goes on from its stored step."""
        position, self._position = self._position, self._position + 1
        step = self.task.steps.get(position)
        if step and step.tool != tool:
            raise DeniedError(f"{self.definition.name} made other calls when it was resumed")
        if step and step.outcome and not (step.needs_approval or _has_job_going(step)):
            return step.outcome
        if not step:
            self.run.check_limits("tool_calls")
        self._emit("call", tool=tool, arguments=arguments)
        if not step or self._may_send_again(step):
            step = await self._send(Step(task=self.number, position=position, tool=tool), arguments)
        if step.child is not None:
            outcome = await call_worker(self, step.child)
        elif step.outcome and _has_job_going(step):
            outcome = await self._wait_for_job(tool, step.outcome)
        else:
            outcome = step.outcome or Outcome.failure(PlatformError(_UNKNOWN))
        if outcome is not step.outcome and outcome.status != "needs_approval":
            self.run.journal.add(step.model_copy(update={"outcome": outcome, "child": None}))
        self._emit("outcome", tool=tool, arguments=arguments, outcome=outcome)
        return outcome

    def review(self, requests: Sequence[PermissionRequest], policy: GuardianPolicy) -> Review:
        """Have the guardian review one call. An isolated worker's child must confirm a grant."""
        guardian = Guardian(self._conversation, self.run.models.get(policy.model), self._cancelled)
        self._reviews.append(review := guardian.review(requests, policy))
        if self._isolated and review.grants:
            review = self._isolated.confirmed(review)
        return review.voided("cancelled") if self._cancelled.is_set() else review

    def _conversation(self) -> Conversation:
        """Who is asking, and what the user said, never come from the child."""
        history = self._isolated.history if self._isolated else History.of(self.task.history, self.number > 0)
        return Conversation(self.run.journal.settings.user_messages, history, self.caller.name)

    async def _send(self, step: Step, arguments: dict[str, Any] | str) -> Step:
        """Send a call, and send it again once a person who is at hand has decided its approval."""
        journal = self.run.journal
        while True:
            journal.add(step)
            outcome = await self._call_gate(step.tool, arguments)
            is_delegated = step.tool == CALL_WORKER and outcome.status == "succeeded"
            update = {"child": outcome.result["task"]} if is_delegated else {"outcome": outcome}
            if grant := Grant(**outcome.result["guardian"]) if "guardian" in outcome.result else None:
                journal.add(Granted(grant=grant))  # first, so that no crash hides it
            journal.add(sent := step.model_copy(update=update))
            if grant:
                self._emit("grant", tool=step.tool, arguments=arguments, grant=grant)
            if not sent.needs_approval:
                return sent
            approval = self.gate.approvals.get(outcome.result["approval"]["id"])
            if not (self.run.ask and self.run.ask(approval)):
                self.run.deferred[approval.id] = approval
                return sent

    async def _call_gate(self, tool: str, arguments: dict[str, Any] | str) -> Outcome:
        """Stopping the run cancels any review, so that no late grant runs anything."""
        send = partial(self.gate.call, tool, arguments, self.caller, reviewer=self)
        call = asyncio.ensure_future(to_thread.run_sync(send))
        try:
            return await asyncio.shield(call)
        except asyncio.CancelledError:
            self._cancelled.set()
            await asyncio.wait([call], timeout=_GRACE_SECONDS)
            raise
        finally:
            while self._reviews:
                self.run.journal.add(Reviewed(usage=self._reviews.pop().usage))

    async def _wait_for_job(self, tool: str, outcome: Outcome) -> Outcome:
        job_id, trace_id = str(outcome.job_id), outcome.trace_id
        granted = {key: value for key, value in outcome.result.items() if key == "guardian"}
        while outcome.status in ("pending", "running"):
            self._emit("progress", tool=tool, outcome=outcome)
            outcome = await to_thread.run_sync(self.gate.jobs.wait, job_id, _WAIT_SECONDS)
        return outcome.model_copy(update={"trace_id": trace_id, "result": outcome.result | granted})

    def _may_send_again(self, step: Step) -> bool:
        """Only a call that has not run, or that changes nothing, may be repeated."""
        if step.outcome:
            return step.needs_approval
        operation = self.gate.catalogue.get(step.tool)
        return step.child is None and (not operation or operation.read_only)

    def _gate(self) -> Gate:
        """The workspace's gate, with the tools that only workers have."""
        run = self.run
        own = (
            delegation_tool(self.definition, self.caller, self.task, run.registry, run.journal),
            creation_tool(run.registry, run.journal.settings.profile),
        )
        gate = copy.copy(run.gate)
        gate.catalogue = {**run.gate.catalogue, **WORKER_TOOLS, **{each.name: each for each in own}}
        return gate

    def _store(self, message: ModelMessage) -> None:
        self.run.journal.add(Message(task=self.number, message=message))
        self._position = 0

    def _emit(self, kind: Any, **details: Any) -> None:
        """Tell the host of an `Event`, whose other fields are the `details`."""
        if self.run.on_event:
            worker = "/".join(link.worker for link in self.caller.chain)
            usage = copy.copy(self.run.journal.usage)
            self.run.on_event(Event(kind, self.caller.run_id, worker, usage, **details))


async def call_worker(parent: WorkerContext, task: int) -> Outcome:
    """Run the task that `parent` has delegated. The Outcome's `output` is the answer, checked by its schema.

    A spent budget or a provider's failure is raised, and stops the whole run where it can be resumed.
    """
    try:
        child = WorkerContext(parent.run, task, parent.caller, parent.model)
        end = await child.carry_on()
    except (AnswerError, DeniedError) as error:
        return Outcome.failure(error)
    name = child.definition.name
    if not end:
        return Outcome(status="needs_approval", message=f"{name} waits for a person.")
    output = child.output_type.as_json(end.answer)
    return Outcome(status="succeeded", message=f"{name} answered.", result={"output": output})


def _has_job_going(step: Step) -> bool:
    is_unfinished = step.outcome is not None and step.outcome.status in ("pending", "running")
    return is_unfinished and step.tool not in _UNAWAITED_TOOLS
