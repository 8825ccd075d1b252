"""What a worker is. A definition is data: it names no code, and can only narrow the user's policy."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from thalweg.agents.attachments import AttachmentPolicy
from thalweg.runtime.record import Record
from thalweg.runtime.rights import NamedSandboxes, Rights, ToolRule

CALL_WORKER, CREATE_WORKER = "call_worker", "create_worker"

_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,63}")


def worker_name(text: str) -> str:
    """A checked name in lower case, so that it means the same file on every disk."""
    if not _NAME.fullmatch(name := text.lower()):
        raise ValueError(f"{text[:80]!r} is not a worker's name: use up to 64 letters, digits, - and _")
    return name


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("this must not be empty")
    return text


def _keyword(text: Any) -> Any:
    return text.lower().replace("_", "-") if isinstance(text, str) else text


def _sandbox_list(sandboxes: Any) -> Any:
    """Sandboxes may also be typed as a mapping from each one's name."""
    if isinstance(sandboxes, dict) and all(isinstance(each, dict) for each in sandboxes.values()):
        sandboxes = [{"name": name} | each for name, each in sandboxes.items()]
    if not isinstance(sandboxes, list):
        return sandboxes
    return [
        x | {"mode": _keyword(x["mode"])} if isinstance(x, dict) and "mode" in x else x for x in sandboxes
    ]


WorkerName = Annotated[str, AfterValidator(worker_name)]
Instructions = Annotated[str, Field(max_length=100_000), AfterValidator(_not_blank)]
Rule = Annotated[ToolRule, BeforeValidator(_keyword)]
ModelName = Annotated[str, Field(pattern=r"^\S+$", max_length=200)]
Sandboxes = Annotated[NamedSandboxes, BeforeValidator(_sandbox_list)]


class Permissions(Record):
    """What a worker may do. With none given, it can only talk."""

    sandboxes: Sandboxes = ()
    tools: dict[str, Rule] = {}
    default_rule: Rule = "disallowed"  # for a tool that `tools` doesn't name
    may_call: tuple[Annotated[str, AfterValidator(str.lower)], ...] = ()  # * matches anything
    share_history: bool = False  # whether it may show its conversation to a worker that it calls
    attachments: AttachmentPolicy = AttachmentPolicy()
    isolated: bool = False  # runs in a process of its own


class WorkerDefinition(Permissions):
    """A worker's instructions, model and permissions. Its fields are the keys of a worker's file."""

    version: Literal[1] = 1
    name: WorkerName
    description: Annotated[str, Field(max_length=1000)] = ""  # for those who may call it
    instructions: Instructions
    model: ModelName | None = None
    output_schema: dict[str, Any] | str | None = None  # JSON Schema, or a name for the resolver
    locked: bool = False  # only a person, with force, can save over it
    lock_writes: bool = False  # bars its write and create tools, whatever is approved

    def rights(self, definition_folders: tuple[Path, ...] = ()) -> Rights:
        """What the gate holds this worker to. No tool but create_worker writes in `definition_folders`."""
        is_implied = self.may_call and self.default_rule == "disallowed"
        implied: dict[str, ToolRule] = {CALL_WORKER: "allowed"} if is_implied else {}
        return Rights(
            worker=self.name,
            sandboxes=self.sandboxes,
            tools=implied | self.tools,
            default_rule=self.default_rule,
            may_call=self.may_call,
            writes_barred=self.lock_writes,
            definition_folders=definition_folders,
        )
