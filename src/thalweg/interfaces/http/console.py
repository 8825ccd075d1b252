"""The routes that feed the console. It polls them every second, so they stay out of the audit log."""

import html
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from thalweg.interfaces.calls import pending_approvals
from thalweg.interfaces.http.api import Door, succeeded
from thalweg.runtime.gate import Gate
from thalweg.runtime.jobs.artifacts import present_outcome, present_state
from thalweg.runtime.jobs.records import JobSummary
from thalweg.runtime.jobs.store import Job
from thalweg.runtime.search import Search
from thalweg.runtime.secrets import redact
from thalweg.tools.job_list import listed

MAX_JOBS, MAX_REPORTS, LOG_LINES = 1000, 200, 500

_TITLE = re.compile(r"<title>([^<]*)</title>", re.IGNORECASE)
_HEAD_BYTES = 4096
_SEARCH_SECONDS = 1.5  # for each of two searches, so that the page doesn't take the server for hung

router = APIRouter(prefix="/console")


@router.get("/overview")
def overview(door: Door, limit: Annotated[int, Query(ge=1, le=MAX_JOBS)] = 50) -> Response:
    """Every running job, the newest `limit` that are queued and of any kind, and the approvals."""
    gate = door.gate
    active = [*gate.jobs.newest("running", MAX_JOBS), *gate.jobs.newest("pending", limit)]
    newest = gate.jobs.newest(limit=limit + 1)
    jobs = {each.job_id: each for each in (*active, *newest[:limit])}
    return succeeded(
        "The workspace as it is now.",
        workspace=str(gate.workspace.root),
        jobs=[_entry(gate, each) for each in jobs.values()],
        has_older=len(newest) > limit and limit < MAX_JOBS,
        **pending_approvals(gate).result,
    )


@router.get("/jobs/{job_id}")
def job(door: Door, job_id: str) -> Response:
    """One job's status, Outcome, request and the end of its log."""
    found = Job.find(door.gate.workspace, job_id)
    state = found.state()
    outcome, state = present_outcome(found, state), present_state(found, state)
    return succeeded(
        "The job as it is now.",
        job=_entry(door.gate, state.summary()),
        # The page has a place of its own for lost files, so the message is the one that the job left.
        outcome=outcome.model_dump(mode="json") | {"message": redact(state.as_outcome().message)},
        request=found.spec().shown_arguments,
        log=found.log_tail(LOG_LINES),
    )


@router.get("/reports")
def reports(door: Door) -> Response:
    """List the workspace's HTML files that an agent may read."""
    workspace, judge = door.gate.workspace, door.gate.judge(door.caller)
    # Runs have a search of their own, so that neither they nor the user's files hide the other.
    own, runs = Search(judge, seconds=_SEARCH_SECONDS), Search(judge, seconds=_SEARCH_SECONDS)
    paths = [*own.files([workspace.root], skip=workspace.runs), *runs.files([workspace.runs])]
    for each in door.gate.jobs.newest("succeeded", MAX_REPORTS):  # whose reports a search may pass over
        paths += [
            workspace.root / file.path for file in Job(workspace, each.job_id).state().as_outcome().artifacts
        ]
    found = {}
    for path in {each for each in paths if each.suffix.lower() in (".html", ".htm")}:
        with suppress(OSError):  # removed since
            if own.may_name(path) and path.is_file():
                found[workspace.show(path)] = _report(path, workspace.show(path))
    newest = sorted(found.values(), key=lambda report: report["modified"], reverse=True)
    is_complete = own.is_complete and runs.is_complete and len(newest) <= MAX_REPORTS
    return succeeded("The newest reports.", reports=newest[:MAX_REPORTS], is_complete=is_complete)


@router.get("/version")
def version(door: Door, path: str) -> Response:
    """A text that changes whenever a file does, or none if there is no such file."""
    file, found = door.gate.workspace.locate(path), None
    door.gate.judge(door.caller).check_read(file)
    with suppress(OSError):
        facts = file.stat()
        found = f"{facts.st_mtime_ns}-{facts.st_size}"
    return succeeded("The file as it is now.", version=found)


def _entry(gate: Gate, summary: JobSummary) -> dict[str, Any]:
    return listed(gate.workspace, summary).model_dump(mode="json") | {"message": redact(summary.message)}


def _report(path: Path, shown: str) -> dict[str, Any]:
    with path.open("rb") as file:
        title = _TITLE.search(file.read(_HEAD_BYTES).decode(errors="replace"))
    stat = path.stat()
    return {
        "path": shown,
        "title": html.unescape(title[1]).strip() if title else "",
        "bytes": stat.st_size,
        "modified": datetime.fromtimestamp(stat.st_mtime, UTC),
    }
