"""A tool, declared once. Every door and the tool reference are derived from these."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel

from thalweg import windows
from thalweg.errors import DeniedError
from thalweg.outcome import Artifact, Outcome
from thalweg.runtime.effects import Caller, Effects
from thalweg.runtime.jobs.control import Jobs
from thalweg.runtime.judge import Judge
from thalweg.runtime.planner import Planner
from thalweg.runtime.progress import Report, ignore_progress
from thalweg.runtime.requests import JobRequest, Request
from thalweg.runtime.workspace import DRAFTS, Workspace, partial_beside, real
from thalweg.units import Quantity

_Request = TypeVar("_Request", bound=Request)


class Task(NamedTuple):
    """One member of a job. Its `text` says all that it is to do, and so identifies its result."""

    text: str
    after: str | None = None  # the text of a finished task whose result it needs


# Takes a task's text, the result that it needs if any, and a Report. Returns the task's result.
# To run on a cluster it must be picklable, and touch no file.
Work = Callable[[str, bytes | None, Report], bytes]
# Yields the file with each task's result, in turn. Those that the job has not yet done are done side by side.
Gather = Callable[[Sequence[Task]], Iterator[Path]]


def _no_members(work: Work, expected: int | None) -> Gather:
    raise DeniedError("only a job has members")


class Services(Protocol):
    """What running tools need of the gate."""

    jobs: Jobs
    catalogue: "Catalogue"

    def validate(self, tool: str, data: dict[str, Any], caller: Caller) -> Outcome: ...


@dataclass(frozen=True)
class Reply:
    """What a tool's run gives back. The gate makes it an Outcome."""

    message: str
    result: BaseModel
    metrics: Mapping[str, Quantity] = field(default_factory=dict)
    files: Sequence[tuple[str, Path]] = ()  # each with its kind
    error_code: str | None = None  # of a call that has failed, and still has a result to show

    def outcome(self, workspace: Workspace) -> Outcome:
        return Outcome(
            status="failed" if self.error_code else "succeeded",
            error_code=self.error_code,
            message=self.message,
            artifacts=[Artifact.of(kind, path, workspace.root) for kind, path in self.files],
            metrics=dict(self.metrics),
            result=self.result.model_dump(mode="json"),
        )


@dataclass(frozen=True)
class Context:
    """A run's only way to files and programs. It refuses whatever the plan did not declare."""

    gate: Services
    judge: Judge
    effects: Effects
    trace_id: str
    folder: Path  # the call's own, under runs/; it may not exist yet
    snapshot: Mapping[Path, Path] = field(default_factory=dict)  # a job's copy of each input
    report: Report = ignore_progress
    log: Callable[[str], None] = lambda line: None
    facts: dict[str, Any] = field(default_factory=dict)  # what the tool adds to a job's manifest
    # Shares a job's work among cores or a cluster. It takes the work, and the likely number of tasks in all.
    members: Callable[[Work, int | None], Gather] = _no_members
    before_publishing: Callable[[Path, Path], None] = lambda draft, target: None

    @property
    def workspace(self) -> Workspace:
        return self.judge.workspace

    def read(self, name: str | Path, optional: bool = False) -> Path:
        """The file to open: in a job, the copy that was taken when it was submitted."""
        path = self.workspace.locate(name)
        if path in self.snapshot:
            return self.snapshot[path]
        if real(path) in map(real, self.snapshot.values()) or (optional and not path.exists()):
            return path
        if self.snapshot or path not in self.effects.reads:
            raise DeniedError(f"{name} was not in the plan")
        self.judge.check_read(path, lifted=real(path) in self.effects.beyond_sandboxes)
        return path

    def folder_named(self, name: str | Path) -> Path | None:
        """The folder to list, or None if the name is no folder's. In a job, it holds the copies."""
        path = self.workspace.locate(name)
        if self.snapshot:
            return next(
                (copy.parent for source, copy in self.snapshot.items() if source.parent == path), None
            )
        return path if any(each.parent == path for each in self.effects.reads) else None

    def checking(self, field: str) -> AbstractContextManager[None]:
        """Unlike a plan, which notes each field's problem and carries on, a run stops at the first."""
        return nullcontext()

    def output(self, name: str) -> Path:
        """The place for a new file in the call's own folder."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def drafts(self, out: str | Path | None) -> "Drafts":
        """Where to write outputs that belong in the folder `out`, or in the call's own if `out` is None.

        Each attempt at a job starts with none of an earlier attempt's outputs.
        """
        folder = self.folder if out is None else self.folder / DRAFTS
        folder.mkdir(parents=True, exist_ok=True)
        return Drafts(self, folder, None if out is None else self.workspace.locate(out))

    @contextmanager
    def for_member(self, report: Report) -> Iterator["Context"]:
        """A context for one member that starts programs, with a folder that lasts for the block."""
        with tempfile.TemporaryDirectory(
            prefix="member-", dir=self.folder, ignore_cleanup_errors=True
        ) as own:
            member = replace(self, folder=Path(own), report=report, log=lambda line: None, facts={})
            yield member
        self.facts.update(member.facts)  # one member speaks for all in the manifest

    def check_planned(self, name: str | Path) -> Path:
        """The real path of a file to be written. It is refused unless the plan declared it."""
        path = real(self.workspace.locate(name))
        if path not in (
            self.effects.overwrites if path.exists() else self.effects.creates + self.effects.overwrites
        ):
            raise DeniedError(f"{name} was not in the plan, or has appeared since")
        return path

    def publish(self, draft: Path, name: str | Path) -> Path:
        """Move one finished file to a place that the plan declared, and return that place."""
        path = self.check_planned(name)
        self.before_publishing(draft, path)
        if path in self.effects.definitions:
            self.judge.check_definition(path)
        else:
            size = draft.stat().st_size
            self.judge.check_write(path, size, lifted=path in self.effects.beyond_sandboxes)
            self.judge.sandboxes.charge(path, size)
        path.parent.mkdir(parents=True, exist_ok=True)
        # By way of a neighbour, so that a copy between disks never leaves half a file in an old one's place.
        neighbour = partial_beside(path)
        try:
            shutil.move(draft, neighbour)
            windows.replace(neighbour, path)
        except windows.InUseError:
            shutil.move(neighbour, draft)
            raise
        finally:
            neighbour.unlink(missing_ok=True)
        return path


# What a function takes if it checks a request for both a plan and its run.
Inputs = Planner | Context


@dataclass(frozen=True)
class Drafts:
    """A call's outputs while they are being written. Write them in `folder`, then call `publish`."""

    context: Context
    folder: Path
    out: Path | None

    def publish(self, files: Iterable[tuple[str, Path]]) -> list[tuple[str, Path]]:
        """Move every file under `folder` to the same place under `out`. Without `out`, they stay.

        `files` are the reply's artifacts, each with its kind, and are returned with their final paths.
        They move last, so that a project's control file appears only once the project is whole.
        """
        files = list(files)
        self.context.report(1.0, "saving the outputs")  # raises if the job was cancelled
        if self.out is None:
            return files
        named = dict.fromkeys(path for _, path in files)
        others = sorted(path for path in self.folder.rglob("*") if path.is_file() and path not in named)
        moves = {draft: self.out / draft.relative_to(self.folder) for draft in (*others, *named)}
        for target in moves.values():  # first, so that a refusal leaves no half of the outputs behind
            self.context.check_planned(target)
        for target in self.context.effects.overwrites:
            windows.check_replaceable(target)
        published = {draft: self.context.publish(draft, target) for draft, target in moves.items()}
        shutil.rmtree(self.folder)
        return [(kind, published[path]) for kind, path in files]


def plan_nothing(request: Request, planner: Planner) -> None:
    """The plan of a tool that declares no effects."""


@dataclass(frozen=True, kw_only=True)
class Operation(Generic[_Request]):
    """A tool: its request and result types, how to plan a call, and how to run it."""

    name: str
    description: str
    request: type[_Request]
    result: type[BaseModel]
    plan: Callable[[_Request, Planner], None] = plan_nothing  # checks and declares, and changes nothing
    run: Callable[[_Request, Context], Reply | Outcome]
    read_only: bool = False

    @property
    def is_job(self) -> bool:
        return issubclass(self.request, JobRequest)


def tool(
    result: type[BaseModel], plan: Callable[[Any, Planner], None] = plan_nothing, read_only: bool = False
) -> Callable[[Callable[[_Request, Context], Reply | Outcome]], Operation[_Request]]:
    """Make a tool of the function that runs it, which gives the tool's name, description and request."""
    return lambda run: Operation(
        name=run.__name__,
        description=" ".join(str(run.__doc__).split()),
        request=run.__annotations__["request"],
        result=result,
        plan=plan,
        run=run,
        read_only=read_only,
    )


Catalogue = Mapping[str, Operation[Any]]
