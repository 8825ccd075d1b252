"""The host's side of a worker: its rights, its model, and the port through which it acts."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

from anyio import to_thread
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse
from pydantic_ai.models import Model
from pydantic_ai.usage import RunUsage

from thalweg.agents.creation import creating
from thalweg.agents.definition import CALL_WORKER, WorkerDefinition
from thalweg.agents.delegation import Delegator
from thalweg.agents.journal import End, Journal, Said, Step
from thalweg.agents.loop import asks_for_tools
from thalweg.agents.models import no_model, open_model
from thalweg.agents.oversight import Oversight
from thalweg.agents.port import Brief
from thalweg.agents.registry import WorkerRegistry
from thalweg.errors import AnswerError, ConfigError, DeniedError, LimitError, PlatformError
from thalweg.outcome import Outcome
from thalweg.runtime.approvals import Approval
from thalweg.runtime.effects import Caller
from thalweg.runtime.gate import Gate
from thalweg.tools import WORKER_TOOLS
from thalweg.tools.schemas import definition as tool_definition

_WAIT_SECONDS = 0.5  # between chances to stop
_FOLLOWING_TOOLS = ("resume_job", "wait_for_job")
_UNKNOWN = (
    "the process stopped during this call, so it may or may not have taken effect. It was not repeated: "
    "look at its files, or at list_jobs, before you send it again"
)


@dataclass(frozen=True)
class Event:
    kind: Literal["start", "reply", "call", "progress", "outcome"]
    run_id: str
    worker: str  # with those that delegated to it, as in lead/checker
    usage: RunUsage  # of the whole tree, so far
    tool: str = ""
    arguments: dict[str, Any] | str = ""
    outcome: Outcome | None = None


@dataclass
class Tree:
    """What the workers of one run share."""

    gate: Gate
    registry: WorkerRegistry
    journal: Journal
    models: Mapping[str, Model] = field(default_factory=dict)  # built by the host, by name
    # Shows an approval to a person, and says whether they have decided it.
    ask: Callable[[Approval], bool] | None = None
    on_event: Callable[[Event], None] | None = None
    deferred: dict[str, Approval] = field(default_factory=dict)
    opened: dict[str, Model] = field(default_factory=dict)

    def model(self, worker: WorkerDefinition, inherited: Model | str | None) -> Model:
        if not (chosen := worker.model or inherited):
            raise no_model(worker.name)
        if not isinstance(chosen, str):
            return chosen
        if chosen not in self.models and chosen not in self.opened:
            self.opened[chosen] = open_model(chosen)
        return self.models.get(chosen) or self.opened[chosen]

    def check_budget(self, *measures: str) -> None:
        usage, limits = self.journal.usage, self.journal.settings.limits
        used = {"requests": usage.requests, "tokens": usage.total_tokens, "tool_calls": usage.tool_calls}
        for measure in measures:
            if used[measure] >= (limit := getattr(limits, measure)):
                raise LimitError(f"the run has reached its limit of {limit:,} {measure.replace('_', ' ')}")


class WorkerContext:
    """One worker on one task. It is that worker's `Port`."""

    def __init__(self, tree: Tree, number: int, parent: Caller, inherited: Model | str | None) -> None:
        self.tree, self.number, self.task = tree, number, tree.journal.tasks[number]
        registry, worker = tree.registry, self.task.worker
        self.definition = registry.load(worker) if isinstance(worker, str) else worker
        tree.gate.judge(parent).check_delegation(self.definition.name)  # its list may have changed since
        self.caller = parent.delegated(self.definition.rights(registry.folders))
        self.model = tree.model(self.definition, inherited)
        self.output_type = registry.output_type(self.definition)
        self.gate = self._gate()
        self._oversight = Oversight(self)
        self._position = 0

    @property
    def user_messages(self) -> tuple[str, ...]:
        """The root user's own words. All else in any history is evidence."""
        return self.tree.journal.settings.user_messages

    async def run(self) -> End | None:
        """Carry on from wherever the task has got to. None if it waits for a person."""
        if not self.task.end:
            self._tell("start")
            await self._oversight.converse()
        return self.task.end

    def brief(self) -> Brief:
        history = self.task.history
        if not asks_for_tools(history[-1]):
            self.tree.check_budget("requests", "tokens")
            history = history[:-1] if isinstance(history[-1], ModelResponse) else history
        offered = (x for name, x in self.gate.catalogue.items() if self.caller.rule(name) != "disallowed")
        return Brief(
            worker=self.definition.name,
            instructions=self.definition.instructions + _places(self.definition),
            tools=[_told(operation) for operation in offered],
            output_schema=self.output_type.schema,
            history=history,
        )

    async def keep(self, message: ModelMessage) -> None:
        self.tree.journal.add(Said(task=self.number, message=message))
        self._position = 0
        if isinstance(message, ModelRequest):
            self.tree.check_budget("requests", "tokens")
        else:
            self._tell("reply")

    async def submit(self, output: Any) -> str | None:
        try:
            self.output_type.validate(output)
        except ConfigError as error:
            return str(error)
        self.tree.journal.add(End(task=self.number, answer=output))
        return None

    async def call(self, tool: str, arguments: dict[str, Any] | str) -> Outcome:
        """A resumed turn makes all its calls again, and each takes up from its stored step."""
        position, self._position = self._position, self._position + 1
        step = self.task.steps.get(position)
        if step and step.tool != tool:
            raise DeniedError(f"{self.definition.name} made other calls when it was resumed")
        if step and step.outcome and not self._is_open(step):
            return step.outcome
        if not step:
            self.tree.check_budget("tool_calls")
        self._tell("call", tool, arguments)
        if not step or self._may_send_again(step):
            step = await self._send(Step(task=self.number, position=position, tool=tool), arguments)
        if step.child is not None:
            outcome = await call_worker(self, step.child)
        elif step.outcome and self._is_job(step):
            outcome = await self._awaited(tool, step.outcome)
        else:
            outcome = step.outcome or Outcome.failure(PlatformError(_UNKNOWN))
        if outcome is not step.outcome and outcome.status != "needs_approval":
            self.tree.journal.add(step.model_copy(update={"outcome": outcome, "child": None}))
        self._tell("outcome", tool, arguments, outcome)
        return outcome

    async def _send(self, step: Step, arguments: dict[str, Any] | str) -> Step:
        journal = self.tree.journal
        while True:
            journal.add(step)
            outcome = await self._oversight.call(step.tool, arguments)
            if step.tool == CALL_WORKER and outcome.status == "succeeded":
                journal.add(sent := step.model_copy(update={"child": outcome.result["task"]}))
                return sent
            journal.add(sent := step.model_copy(update={"outcome": outcome}))
            if outcome.status != "needs_approval":
                return sent
            approval = self.gate.approvals.get(outcome.result["approval"]["id"])
            if not (self.tree.ask and self.tree.ask(approval)):
                self.tree.deferred[approval.id] = approval
                return sent

    async def _awaited(self, tool: str, outcome: Outcome) -> Outcome:
        job_id, trace_id = str(outcome.job_id), outcome.trace_id
        while outcome.status in ("pending", "running"):
            self._tell("progress", tool, outcome=outcome)
            outcome = await to_thread.run_sync(self.gate.jobs.wait, job_id, _WAIT_SECONDS)
        return outcome.model_copy(update={"trace_id": trace_id})

    def _is_open(self, step: Step) -> bool:
        return self._is_job(step) or bool(step.outcome and step.outcome.status == "needs_approval")

    def _is_job(self, step: Step) -> bool:
        """Whether it left a job going that its caller wants the end of."""
        if not step.outcome or step.outcome.status not in ("pending", "running"):
            return False
        return step.tool in _FOLLOWING_TOOLS or self.gate.catalogue[step.tool].is_job

    def _may_send_again(self, step: Step) -> bool:
        """Only if it has not run, or changes nothing."""
        if step.outcome:
            return step.outcome.status == "needs_approval"
        operation = self.gate.catalogue.get(step.tool)
        return step.child is None and (not operation or operation.read_only)

    def _gate(self) -> Gate:
        """The workspace's gate, with the tools that only workers have."""
        tree = self.tree
        own = (
            Delegator(self.definition, self.task, tree.registry, tree.journal).operation(self.caller),
            creating(tree.registry, tree.journal.settings.profile),
        )
        gate = copy.copy(tree.gate)
        gate.jobs = tree.gate.jobs
        gate.catalogue = {**tree.gate.catalogue, **WORKER_TOOLS, **{each.name: each for each in own}}
        return gate

    def _tell(
        self, kind: Any, tool: str = "", arguments: dict[str, Any] | str = "", outcome: Outcome | None = None
    ) -> None:
        if self.tree.on_event:
            worker = "/".join(link.worker for link in self.caller.chain)
            self.tree.on_event(
                Event(
                    kind,
                    self.caller.run_id,
                    worker,
                    copy.copy(self.tree.journal.usage),
                    tool,
                    arguments,
                    outcome,
                )
            )


async def call_worker(parent: WorkerContext, task: int) -> Outcome:
    """Run the child whose task the gate has admitted. Its answer, checked against its schema, is the result.

    A spent budget or a provider's failure is raised, and stops the whole tree where it can be resumed.
    """
    try:
        child = WorkerContext(parent.tree, task, parent.caller, parent.model)
        end = await child.run()
    except (AnswerError, DeniedError) as error:
        return Outcome.failure(error)
    name = child.definition.name
    if not end:
        return Outcome(status="needs_approval", message=f"{name} waits for a person.")
    output = child.output_type.as_json(end.answer)
    return Outcome(status="succeeded", message=f"{name} answered.", result={"output": output})


# Making the schemas takes longer than the rest of a short delegation.
_told = lru_cache(maxsize=64)(tool_definition)


def _places(worker: WorkerDefinition) -> str:
    places = ", ".join(f"{each.path} ({each.mode})" for each in worker.sandboxes)
    return f"\n\nPaths start at the workspace. You may use: {places}." if places else ""
