"""The end of a job, however it comes: its manifest, its audit record and its Outcome."""

import json
import os
import platform
import shutil
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any

from thalweg.errors import ThalwegError
from thalweg.outcome import Artifact, Outcome
from thalweg.runtime.audit import AUDITED, AuditLog
from thalweg.runtime.jobs.records import Spec, State, now
from thalweg.runtime.jobs.store import CHECKPOINT, LOG_FILE, Job, locked
from thalweg.runtime.logs import log
from thalweg.runtime.secrets import redact
from thalweg.runtime.workspace import MANIFEST_FILE, replace_file
from thalweg.windows import InUseError

MANIFEST_LOG_LINES, MANIFEST_LINE_LENGTH = 40, 1000

CANCELLED = Outcome(
    status="cancelled", message="The job was cancelled. Resuming it carries on from its checkpoint."
)


def finish(job: Job, state: State, outcome: Outcome, facts: Mapping[str, Any] | None = None) -> Outcome:
    """Record a job's end, with the tool's `facts` in its manifest. The caller holds the job's lock."""
    job.release_space()
    spec = job.spec()
    ids = {"job_id": job.id, "trace_id": spec.trace_id}
    outcome = outcome.model_copy(update=ids | {"message": redact(outcome.message)})
    cause = None if outcome.status == "succeeded" else outcome.message
    state = state.with_open_attempt(ended=now(), end=outcome.status, cause=cause)
    job.log(f"{outcome.status.capitalize()}: {outcome.message}")
    try:
        outcome = _with_manifest(job, spec, state, outcome, facts or {})
    except (OSError, InUseError) as error:
        if not cause:  # a result with no record of how it was made is no success
            outcome = Outcome.failure(error).model_copy(update=ids)
    if outcome.status == "succeeded":
        state = state.changed(progress=1.0)
    told = outcome.model_dump(mode="json", include=AUDITED)
    with suppress(OSError, ThalwegError):
        AuditLog(job.workspace).record("job", spec.trace_id, **told)
    state = state.changed(status=outcome.status, message=outcome.message, outcome=outcome)
    job.save(state.changed(modified_ns=_times_of_files(job, outcome)))
    if outcome.status == "succeeded":  # only now, so that a crash before the save loses no work
        shutil.rmtree(job.folder / CHECKPOINT, ignore_errors=True)
    log(job.workspace, "job", spec.trace_id, job_id=job.id, status=outcome.status)
    return outcome


def finish_if_idle(job: Job, outcome: Outcome, condition: str = "TRUE") -> None:
    """End a job whose row meets an SQL `condition`, unless it has ended or some process is running it."""
    with locked(job.lock, 0) as idle:
        if idle and not (state := job.state()).outcome and job.meets(condition):
            finish(job, state.with_open_attempt(end="crashed"), outcome)


def _times_of_files(job: Job, outcome: Outcome) -> dict[str, int]:
    times = {}
    for artifact in outcome.artifacts:
        with suppress(OSError):
            times[artifact.path] = (job.workspace.root / artifact.path).stat().st_mtime_ns
    return times


def _with_manifest(job: Job, spec: Spec, state: State, outcome: Outcome, facts: Mapping[str, Any]) -> Outcome:
    root, show, path = job.workspace.root, job.workspace.show, job.folder / MANIFEST_FILE
    artifacts = list(outcome.artifacts)
    if (job.folder / LOG_FILE).exists():
        artifacts.append(Artifact.of("log", job.folder / LOG_FILE, root))
    manifest = {
        "format": 1,
        **spec.model_dump(mode="json", include={"job_id", "trace_id", "tool", "caller", "approved"}),
        "request": spec.shown_arguments,
        **outcome.model_dump(mode="json", include={"status", "error_code", "message", "metrics"}),
        "inputs": [
            {"path": show(each.source), **each.model_dump(exclude={"source"}, exclude_none=True)}
            for each in spec.inputs
        ],
        "artifacts": [each.model_dump() for each in artifacts],
        "times": {"created": state.created.isoformat(), "ended": now().isoformat()},
        **state.model_dump(mode="json", include={"limits", "attempts"}),
        **_surroundings(),
    }
    if outcome.status != "succeeded":
        tail = [line[:MANIFEST_LINE_LENGTH] for line in job.log_tail(MANIFEST_LOG_LINES)]
        manifest["failure"] = {"cause": outcome.message, "log_tail": tail}
    manifest |= {name: fact for name, fact in facts.items() if name not in manifest}
    plain = json.loads(json.dumps(manifest, default=str))
    replace_file(path, json.dumps(redact(plain), indent=2) + "\n")
    return outcome.model_copy(update={"artifacts": [*artifacts, Artifact.of("manifest", path, root)]})


@cache
def _surroundings() -> dict[str, Any]:
    packages = {name: version(name) for name in ("thalweg", "numpy", "scipy", "numba", "h5py")}
    system = {"system": platform.system(), "release": platform.release(), "machine": platform.machine()}
    return {
        "versions": {"python": platform.python_version(), **packages},
        "environment": {**system, "cpus": os.cpu_count()},
    }
