"""What one worker may do. Each worker in a chain must allow an action, so delegation only narrows."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from thalweg.runtime.record import Record

ToolRule = Literal["allowed", "approval-required", "disallowed"]

WRITING_TOOLS = ("write_file", "edit_project", "create_worker")
_FINDING_TOOLS = ("find_files", "list_files")


def _suffix(text: str) -> str:
    """Turn csv, .CSV or *.csv into .csv."""
    bare = text.strip().lstrip("*").lstrip(".").lower()
    if not bare or any(sign in bare for sign in "*?/\\,; "):
        raise ValueError(f"{text!r} is not one suffix, such as .csv")
    return f".{bare}"


def _folder(text: str) -> str:
    if not text.strip() or any(sign in text for sign in "*?\0"):
        raise ValueError(f"{text!r} is not a folder; give a plain path, such as models or .")
    return text.replace("\\", "/")


Suffix = Annotated[str, AfterValidator(_suffix)]
Bytes = Annotated[int, Field(ge=0, strict=True)]


class Sandbox(Record):
    """A folder, or one file. Where a worker's sandboxes nest, the innermost decides."""

    name: Annotated[str, Field(min_length=1, max_length=100)]
    path: Annotated[str, AfterValidator(_folder)]  # relative to the workspace, or whole
    mode: Literal["read-only", "read-write"] = "read-only"
    allowed_suffixes: tuple[Suffix, ...] | None = None  # None allows any
    denied_suffixes: tuple[Suffix, ...] = ()
    max_file_bytes: Bytes | None = None  # of a file that is read or written
    max_total_bytes: Bytes = 1_000_000_000  # written in one run, by the worker and all that it calls

    def objection(self, name: str, size: int | None, writing: bool) -> str | None:
        """Why a file of this name and size may not be used here. A folder has no size."""
        # Windows ignores trailing dots and spaces, and names a file's streams after a colon.
        spellings = {name.lower(), name.lower().partition(":")[0].rstrip(". ")}
        if writing and self.mode == "read-only":
            return "is read-only"
        if size is None:
            return None
        if any(each.endswith(self.denied_suffixes) for each in spellings):
            return f"bars files that end in {', '.join(self.denied_suffixes)}"
        allowed = self.allowed_suffixes
        if allowed is not None and not all(each.endswith(allowed) for each in spellings):
            return f"takes only files that end in {', '.join(allowed) or '(none)'}"
        if self.max_file_bytes is not None and size > self.max_file_bytes:
            return f"takes files of at most {self.max_file_bytes:,} bytes, and this has {size:,}"
        return None


def _named_apart(sandboxes: tuple[Sandbox, ...]) -> tuple[Sandbox, ...]:
    names = [sandbox.name for sandbox in sandboxes]
    if len(set(names)) < len(names):
        raise ValueError(f"two sandboxes are named {max(names, key=names.count)!r}")
    return sandboxes


NamedSandboxes = Annotated[tuple[Sandbox, ...], AfterValidator(_named_apart)]


class Rights(Record):
    """The files, tools and other workers that one worker may use."""

    worker: str
    sandboxes: NamedSandboxes = ()
    tools: dict[str, ToolRule] = {}
    default_rule: ToolRule = "disallowed"  # for a tool that `tools` doesn't name
    may_call: tuple[str, ...] = ()  # workers' names, in which * matches anything
    writes_barred: bool = False  # by a lock, whatever is approved
    definition_folders: tuple[Path, ...] = ()  # besides the workspace's; only create_worker writes there

    def rule(self, tool: str) -> ToolRule:
        if self.writes_barred and tool in WRITING_TOOLS:
            return "disallowed"
        # Worker files of 0.1.0 know find_files by its former name, so the two share one rule.
        names = (tool, *_FINDING_TOOLS) if tool in _FINDING_TOOLS else (tool,)
        return next((self.tools[each] for each in names if each in self.tools), self.default_rule)

    def allows_calling(self, worker: str) -> bool:
        return any(fnmatchcase(worker, pattern) for pattern in self.may_call)
