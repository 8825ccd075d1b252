"""run_command: a worker's own post-processing.

Mounts can't enforce a rule on suffixes or sizes, so the program never sees the workspace. In its place is a
scratch copy of what the worker may read, and the outputs are published from there like any tool's.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Annotated

from pydantic import Field

from thalweg.errors import ConfigError, DeniedError, LaunchError, LimitError, listing
from thalweg.runtime import confinement, launching
from thalweg.runtime.effects import Record
from thalweg.runtime.jobs.usage import disk_bytes
from thalweg.runtime.judge import Question
from thalweg.runtime.operation import Context, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.runtime.requests import Request
from thalweg.runtime.search import Search
from thalweg.runtime.secrets import redact
from thalweg.runtime.workspace import real

MAX_INPUTS, MAX_INPUT_BYTES = 1000, 2_000_000_000
MAX_OUTPUT_CHARACTERS = 8000

_HOW_TO_ASK = (
    " It sees only its inputs, and has no network. If it lacked a file or the network, send it again with"
    " that file in `inputs`, or with `network`; that asks permission for one run."
)

_Paths = Annotated[list[str], Field(max_length=100)]


class CommandRequest(Request):
    program: str = Field(description="Its name on the user's allowlist.")
    arguments: Annotated[list[str], Field(max_length=1000)] = Field([], description="There is no shell.")
    inputs: _Paths | None = Field(
        None, description="Files and folders that it reads, if not all your sandboxes."
    )
    outputs: _Paths = Field([], description="The files that it writes. No others are kept.")
    network: bool = False
    time_limit_seconds: Annotated[float, Field(gt=0, le=3600)] = 60.0


class CommandResult(Record):
    exit_status: int
    output: str
    confinement: str
    discarded: list[str]  # files that it made or changed, and that were not kept


def _plan(request: CommandRequest, planner: Planner) -> None:
    retry = planner.judge.sandboxes.has_failed([request.program, *request.arguments])
    with planner.checking("program"):
        launching.check_startable(request.program, planner.execute(request.program, *request.arguments))
        _plan_confinement(request, planner, retry)
    with planner.checking("arguments"):
        if any("\0" in argument for argument in request.arguments):
            raise ConfigError("an argument can't hold a null character")
    with planner.checking("inputs"):
        _plan_inputs(request, planner, retry)
    for index, name in enumerate(request.outputs):
        with planner.checking(f"outputs[{index}]"):
            planner.ask_if_outside(name, "write", retry)
            planner.write(name)


def _plan_confinement(request: CommandRequest, planner: Planner, retry: bool) -> None:
    program, why_not = request.program, confinement.find_confinement().why_not
    if why_not and any(link.writes_barred for link in planner.judge.caller.chain):
        raise DeniedError(f"a lock bars writing, and nothing could hold {program} to that: {why_not}")
    if why_not:
        reason = f"run {program} unconfined, with all your rights and the network, since {why_not}"
        planner.ask(Question(action="unconfined", target=program, reason=reason))
    elif request.network:
        planner.ask(
            Question(
                action="network",
                target="any host",
                reason=f"let {program} reach any host, this machine included",
                kind="network",
                operation="connect",
                permission="network",
                retry=retry,
            )
        )


def _plan_inputs(request: CommandRequest, planner: Planner, retry: bool) -> None:
    judge, locate = planner.judge, planner.workspace.locate
    folders = judge.sandboxes.roots() if request.inputs is None else []
    for index, name in enumerate(request.inputs or ()):
        with planner.checking(f"inputs[{index}]"):
            if locate(name).is_dir():
                folders += planner.places_in(name)
            else:
                planner.ask_if_outside(name, "read", retry)
                planner.read(name)
    outputs = {real(planner.workspace.root / name) for name in request.outputs if "\0" not in name}
    search = Search(judge, thorough=True)
    for path in islice(filter(search.may_name, search.files(folders)), MAX_INPUTS + len(outputs) + 1):
        if real(path) not in outputs:
            planner.read(path)
    reads = planner.effects().reads
    size = sum(path.stat().st_size for path in reads)
    if len(reads) > MAX_INPUTS or size > MAX_INPUT_BYTES or not search.is_complete:
        raise ConfigError(
            f"a command gets a copy of at most {MAX_INPUTS:,} files and {MAX_INPUT_BYTES / 1e9:g} GB; "
            "name those that it needs"
        )


@tool(CommandResult, _plan)
def run_command(request: CommandRequest, context: Context) -> Reply:
    """Run an allowlisted program at the top of a copy of the workspace, with no network."""
    with tempfile.TemporaryDirectory(prefix="thalweg-") as temporary:
        scratch = _Scratch(real(Path(temporary)), context)
        finished = _launch(request, context, scratch)
        drafts = {name: scratch.output(name) for name in request.outputs}
        absent = [name for name, draft in drafts.items() if not draft.is_file() or real(draft) != draft]
        has_failed = bool(finished.status or absent)
        result = CommandResult(
            exit_status=finished.status,
            output=_shortened(redact("\n".join(finished.output))),
            confinement=context.facts["confinement"],
            discarded=scratch.changed(but=set() if has_failed else set(drafts.values())),
        )
        if has_failed:
            return _failure(request, context, result, absent)
        files = [("file", path) for path in scratch.publish(drafts)]
    message = f"{request.program} succeeded."
    if result.discarded:
        message += f" Not kept, since `outputs` doesn't name them: {listing(result.discarded, 5)}."
    return Reply(message, result, files=files)


def _failure(request: CommandRequest, context: Context, result: CommandResult, absent: list[str]) -> Reply:
    context.judge.sandboxes.note_failure([request.program, *request.arguments])
    cause = f"ended with status {result.exit_status}" if result.exit_status else f"wrote no {listing(absent)}"
    message = f"{request.program} {cause}, so nothing was kept.{_HOW_TO_ASK}"
    return Reply(message, result, error_code=LaunchError.code)


class _Scratch:
    """A stand-in for the workspace, which holds a copy of each input."""

    def __init__(self, folder: Path, context: Context) -> None:
        self.folder, self._context = folder, context
        self.workspace, self.tmp = folder / "workspace", folder / "tmp"
        self.workspace.mkdir()
        self.tmp.mkdir()
        self.elsewhere: list[Path] = []  # inputs outside the workspace, which are shown as they are
        self._copied: dict[Path, int] = {}  # with its time of change
        root = context.workspace.root
        for path in context.effects.reads:
            source, plain = context.read(path), Path(os.path.normpath(path))
            if plain.is_relative_to(root):
                copy = self.workspace / plain.relative_to(root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)
                os.utime(copy, ns=(0, source.stat().st_mtime_ns))
                self._copied[copy] = copy.stat().st_mtime_ns
            else:
                self.elsewhere.append(source)

    def output(self, name: str) -> Path:
        """Where in the scratch copy the program is to write the output `name`."""
        root = self._context.workspace.root
        if not (plain := Path(os.path.normpath(root / name))).is_relative_to(root):
            raise ConfigError(f"give the output {name} by its path from the top of the workspace")
        return self.workspace / plain.relative_to(root)

    def changed(self, but: set[Path]) -> list[str]:
        files = (Path(folder, name) for folder, _, names in os.walk(self.workspace) for name in names)
        changed = (each for each in files if each.lstat().st_mtime_ns != self._copied.get(each))
        # An empty one may be only where bubblewrap mounted the program.
        lost = (each for each in changed if each not in but and each.lstat().st_size)
        return sorted(each.relative_to(self.workspace).as_posix() for each in islice(lost, 20))

    def publish(self, drafts: dict[str, Path]) -> list[Path]:
        """Move the outputs into the workspace. If one breaks a limit, none is moved."""
        context, published = self._context, []
        names = {draft: name for name, draft in drafts.items()}
        sizes = {context.workspace.locate(name): draft.stat().st_size for draft, name in names.items()}
        context.judge.sandboxes.check_room(sizes)
        for draft, name in names.items():
            plain = shutil.copyfile(draft, self.folder / "draft")  # without the mode that the program gave it
            published.append(context.publish(plain, name))
        return published


def _launch(request: CommandRequest, context: Context, scratch: _Scratch) -> launching.Finished:
    confined, root = confinement.find_confinement(), context.workspace.root
    for name in request.outputs:
        scratch.output(name).parent.mkdir(parents=True, exist_ok=True)
    access = confinement.Access(
        readable=tuple(scratch.elsewhere),
        network=context.effects.network,
        stand_ins=((Path("/tmp"), scratch.tmp), (root, scratch.workspace)),
    )
    return launching.launch(
        context,
        request.program,
        *request.arguments,
        folder=root if confined.bubblewrap else scratch.workspace,
        watch=_watcher(request, context, scratch.folder),
        access=access,
        confined=confined,
    )


def _watcher(request: CommandRequest, context: Context, folder: Path) -> Callable[[], None]:
    deadline, budget = time.monotonic() + request.time_limit_seconds, context.judge.policy.budget

    def watch() -> None:
        context.report(None, f"running {request.program}")
        if time.monotonic() > deadline:
            raise LimitError(
                f"{request.program} was stopped at its time limit of {request.time_limit_seconds:g} s"
            )
        if disk_bytes(folder) > budget.disk_bytes:
            raise LimitError(f"{request.program} was stopped at the budget of {budget.disk_gb:g} GB")

    return watch


def _shortened(text: str) -> str:
    half = MAX_OUTPUT_CHARACTERS // 2
    return text if len(text) <= 2 * half else f"{text[:half]}\n(some output left out)\n{text[-half:]}"
