"""The tool call_worker: whether a task may be delegated, and with which files and history."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import Field
from pydantic_ai.messages import ModelMessage, ModelRequest, UserPromptPart

from thalweg.agents.attachments import MAX_COUNT, Attachment, first_request
from thalweg.agents.definition import Instructions, WorkerDefinition, WorkerName
from thalweg.agents.journal import Journal, Start, Task
from thalweg.agents.registry import WorkerRegistry
from thalweg.errors import ConfigError, DeniedError, LimitError, listing
from thalweg.runtime.effects import Caller
from thalweg.runtime.judge import Judge
from thalweg.runtime.operation import Context, Operation, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.runtime.record import Record
from thalweg.runtime.requests import Request

MAX_LISTED = 50


class Delegation(Request):
    worker: WorkerName
    input: Instructions = Field(description="The task, complete in itself.")
    attachments: Annotated[list[str], Field(max_length=MAX_COUNT)] = Field(
        [], description="Paths of files, or names of your own attachments."
    )
    history: bool = Field(False, description="Also show it this conversation.")


class Delegated(Record):
    task: int


def delegation_tool(
    parent: WorkerDefinition, caller: Caller, task: Task, registry: WorkerRegistry, journal: Journal
) -> Operation[Delegation]:
    """The call_worker of `parent` on `task`. It only stores the child's task, which the host then runs."""

    def plan(request: Delegation, planner: Planner) -> None:
        planner.judge.check_delegation(request.worker)
        if (depth := len(caller.chain)) > (most := journal.settings.limits.depth):
            raise LimitError(f"delegation may go {most} deep, and this would be {depth}")
        if request.history and not parent.share_history:
            raise DeniedError(f"{parent.name} may not share its history; leave `history` out")
        child, own = registry.load(request.worker), task.attachments
        with planner.checking("attachments"):
            files = [
                (name, len(own[name].data) if name in own else planner.read(name).stat().st_size)
                for name in _whole_names(request, task, planner.judge)
            ]
            for worker in (parent, child):
                worker.attachments.check(worker.name, files)

    @tool(Delegated, plan, read_only=True)
    def call_worker(request: Delegation, context: Context) -> Reply:
        """Hand a task to another worker, and get its answer."""
        files = [
            task.attachments.get(name) or Attachment(name, context.read(name).read_bytes())
            for name in _whole_names(request, task, context.judge)
        ]
        # Up to the turn that makes this call, which has no results yet.
        shared = [_without_attachments(each) for each in task.history[:-1]] if request.history else []
        journal.add(Start.of(request.worker, [*shared, first_request(request.input, files)], files))
        return Reply(f"Handed to {request.worker}.", Delegated(task=len(journal.tasks) - 1))

    return call_worker


def with_callees(
    operation: Operation[Delegation], caller: Caller, registry: WorkerRegistry
) -> Operation[Delegation]:
    """call_worker as a model is told of it, with a line for each worker that `caller` may call now."""
    names = list(filter(caller.allows_calling, registry.names()))
    lines = [f"- {name}: {registry.describe(name)}" for name in names[:MAX_LISTED]]
    if rest := names[MAX_LISTED:]:
        lines.append(f"Also: {listing(rest, 10 * MAX_LISTED)}")
    return replace(operation, description="\n".join([operation.description, *lines]))


def _whole_names(request: Delegation, task: Task, judge: Judge) -> list[str]:
    """The files to forward, each once. The caller's own attachments may be given without their folders."""
    return list(dict.fromkeys(_whole_name(name, task, judge) for name in request.attachments))


def _whole_name(name: str, task: Task, judge: Judge) -> str:
    if name in task.attachments:
        return name
    own = [each for each in task.attachments if PurePosixPath(each).name.casefold() == name.casefold()]
    path = judge.workspace.locate(name)
    is_another_file = judge.may_read(path) and path.is_file() and judge.workspace.show(path) not in own
    meanings = [*own, f"./{name}"] if own and is_another_file else own
    if len(meanings) > 1:
        raise ConfigError(f"{name} could be any of {listing(meanings)}; give one of these", meanings)
    return own[0] if own else name


def _without_attachments(message: ModelMessage) -> ModelMessage:
    """Attachments in a shared history would get round the callee's attachment policy."""
    if not isinstance(message, ModelRequest):
        return message
    parts = [
        replace(part, content=[each for each in part.content[:1] if isinstance(each, str)])
        if isinstance(part, UserPromptPart) and not isinstance(part.content, str)
        else part
        for part in message.parts
    ]
    return replace(message, parts=parts)
