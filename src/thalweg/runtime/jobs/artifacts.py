"""What has become of an ended job's files. A later job may have written over them, or a person moved them."""

import json
from collections.abc import Iterator
from contextlib import suppress

from thalweg.errors import FormatError, listing
from thalweg.outcome import Artifact, Outcome
from thalweg.runtime.effects import Record
from thalweg.runtime.jobs.records import State
from thalweg.runtime.jobs.store import Job
from thalweg.runtime.stamps import FileState, Stamp
from thalweg.runtime.workspace import real


class LostFile(Record):
    """A file that is no longer as its job left it."""

    kind: str
    path: str
    state: FileState
    replaced_by: str | None = None  # the job whose file is there now

    def __str__(self) -> str:
        fate = "was removed" if self.state == "missing" else "was changed"
        return f"{self.path} {f'was replaced by job {self.replaced_by}' if self.replaced_by else fate}"


def present_state(job: Job, state: State) -> State:
    """A job whose results went with its folder shows as failed, until the folder is restored."""
    if state.status != "succeeded" or job.folder.is_dir():
        return state
    paths = (real(job.workspace.root / each.path) for each in _results(state))
    if not any(path.is_relative_to(real(job.folder)) for path in paths):
        return state
    fault = (
        "the job's folder has been removed, and its results with it. Restore the folder, or send the request "
        f"again, with a new idempotency key if it had one. `thalweg jobs clean {job.id} --results` takes the "
        "job off the list"
    )
    ids = {"job_id": job.id, "trace_id": state.as_outcome().trace_id}
    outcome = Outcome.failure(FormatError(fault, job.workspace.relative(job.folder))).model_copy(update=ids)
    return state.changed(status=outcome.status, message=outcome.message, outcome=outcome)


def result_states(job: Job, state: State) -> set[FileState]:
    """How the job's files stand now, besides its log and manifest."""
    return {_state_of(each, job, state) for each in _results(state)}


def _results(state: State) -> Iterator[Artifact]:
    return (each for each in state.as_outcome().artifacts if each.kind not in ("log", "manifest"))


def present_outcome(job: Job, state: State) -> Outcome:
    """The job's Outcome, with only the files that are still its own. It says what became of the rest."""
    present = present_state(job, state)
    outcome = present.as_outcome()
    if not (lost := list(_lost_files(job, state))):
        return outcome
    gone = {each.path for each in lost}
    since = f" Since the job ended: {listing(lost)}." if present is state else ""
    update = {
        "message": outcome.message + since,
        "artifacts": [each for each in outcome.artifacts if each.path not in gone],
        "result": outcome.result | {"lost_files": [each.model_dump() for each in lost]},
    }
    return outcome.model_copy(update=update)


def _lost_files(job: Job, state: State) -> Iterator[LostFile]:
    for artifact in state.as_outcome().artifacts:
        if (now := _state_of(artifact, job, state)) != "intact":
            owner = _owner(artifact.path, job) if now == "changed" else None
            yield LostFile(kind=artifact.kind, path=artifact.path, state=now, replaced_by=owner)


def _state_of(artifact: Artifact, job: Job, state: State) -> FileState:
    time = state.modified_ns.get(artifact.path)
    stamp = Stamp(bytes=artifact.bytes, sha256=artifact.sha256, modified_ns=time)
    return stamp.state_of(job.workspace.root / artifact.path)


def _owner(path: str, job: Job) -> str | None:
    """The id of the newest job whose own file is the one now at `path`."""
    quoted = json.dumps(path, ensure_ascii=False)
    for other in Job.where(job.workspace, "id != ? AND instr(state, ?) ORDER BY id DESC", job.id, quoted):
        with suppress(FormatError):
            state = other.state()
            made = (each for each in state.as_outcome().artifacts if each.path == path)
            if other.exists() and any(_state_of(each, other, state) == "intact" for each in made):
                return other.id
    return None
