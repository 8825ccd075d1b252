"""A job as a list shows it: what tells it from its neighbours, and whether its answer is in doubt."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from thalweg.errors import FormatError
from thalweg.model.edits import KINDS
from thalweg.runtime.jobs.artifacts import result_states
from thalweg.runtime.jobs.records import JobSummary
from thalweg.runtime.jobs.store import Job
from thalweg.runtime.workspace import Workspace

_MAX_EDITS, _MAX_CHARACTERS = 10, 120  # of one job; of one edit


class ListedJob(JobSummary):
    case: str | None = None
    edits: list[str] = []  # in brief, with the scenario, event and engine
    doubt: str | None = None  # of a job that succeeded, such as "not settled" or "not sound"


def listed(workspace: Workspace, summary: JobSummary) -> ListedJob:
    """A job's summary, with what its request and its result add."""
    job = Job(workspace, summary.job_id)
    with suppress(FormatError):  # one damaged job must not hide the rest
        request = job.spec().shown_arguments
        edits = [
            each if len(each) <= _MAX_CHARACTERS else f"{each[:_MAX_CHARACTERS]}…" for each in _edits(request)
        ]
        if len(edits) > _MAX_EDITS:
            edits[_MAX_EDITS:] = [f"and {len(edits) - _MAX_EDITS} more"]
        doubt = _doubt_of(job) if summary.status == "succeeded" else None
        return ListedJob(**dict(summary), case=request.get("case"), edits=edits, doubt=doubt)
    return ListedJob(**dict(summary))


def _doubt_of(job: Job) -> str | None:
    state = job.state()
    if doubt := _doubt(state.as_outcome().result):
        return doubt
    files = result_states(job, state)
    return "files removed" if "missing" in files else "files replaced" if "changed" in files else None


def _doubt(result: dict[str, Any]) -> str | None:
    if result.get("failed"):  # some of a study's members
        return "not complete"
    if result.get("unsettled") or (result.get("steady") and result.get("settled") is False):
        return "not settled"
    return next((f"not {name}" for name in ("sound", "converged") if result.get(name) is False), None)


def _edits(request: dict[str, Any]) -> Iterator[str]:
    for name in ("scenario", "event", "engine", "calibration"):
        if request.get(name) not in (None, "embedded"):
            yield f"{name} {request[name]}"
    yield from map(_in_brief, request.get("set") or ())
    yield from (f"varies {_in_brief(each)}" for each in request.get("parameters") or ())


def _in_brief(edit: dict[str, Any]) -> str:
    """Such as "inflow 2: 500 m3/s". A stored edit is not parsed, since its secrets are masked."""
    kind = KINDS.get(edit.get("kind", ""))
    defaults = {name: field.default for name, field in kind.model_fields.items()} if kind else {}
    given = {
        name: _plain(value)
        for name, value in edit.items()
        if name != "kind" and value not in (None, [], {}, defaults.get(name))
    }
    target = f"{edit.get('kind')} {given.pop(kind.key if kind else '', '')}".strip()
    amount = (
        " ".join(given.pop(name) for name in ("value", "unit") if name in given) if "value" in given else ""
    )
    details = ", ".join(filter(None, [amount, *(f"{name} {value}" for name, value in given.items())]))
    return f"{target}: {details}" if details else target


def _plain(value: object) -> str:
    if isinstance(value, dict) and "type" in value:  # a distribution
        given = {name: each for name, each in value.items() if name != "type" and each is not None}
        return f"{value['type']} ({', '.join(f'{name} {_plain(each)}' for name, each in given.items())})"
    if isinstance(value, float):
        return f"{value:.10g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
