"""The tool import_legacy_job, which turns a pyHMT2D study into a request."""

import json
from typing import Any

from pydantic import Field

from thalweg.errors import FormatError
from thalweg.formats.legacy.jobs import Calibration, read_job
from thalweg.formats.legacy.measurements import as_table, read_measurements
from thalweg.formats.legacy.requests import Translation
from thalweg.formats.paths import is_file, locate
from thalweg.model.edits.fields import FileName
from thalweg.outcome import Outcome
from thalweg.runtime.effects import Record
from thalweg.runtime.operation import Context, Inputs, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.runtime.requests import Request
from thalweg.tools.inputs import read_case


class ImportRequest(Request):
    file: FileName = Field(title="A calibration or parametric-study JSON file.")


class ImportResult(Record):
    tool: str
    request: dict[str, Any]
    lost: list[str]  # what had no counterpart
    warnings: list[str]


def _plan(request: ImportRequest, planner: Planner) -> None:
    with planner.checking("file"):
        planner.spend(disk_bytes=len(_import(request, planner)[1]))


@tool(ImportResult, _plan)
def import_legacy_job(request: ImportRequest, context: Context) -> Reply | Outcome:
    """Turn a pyHMT2D calibration or parametric-study JSON into a request. Runs nothing."""
    result, table = _import(request, context)
    new, files = dict(result.request), []
    if table:
        files.append(("table", path := context.output("observations.csv")))
        path.write_text(table, encoding="utf-8")
        new["observations"] = context.workspace.show(path)
    verdict = context.gate.validate(result.tool, new, context.judge.caller)
    if verdict.status != "succeeded":
        message = f"{request.file} would make a {result.tool} request that is refused: {verdict.message}"
        return verdict.model_copy(update={"message": message})
    files.append(("request", path := context.output("request.json")))
    path.write_text(json.dumps(new, indent=2) + "\n", encoding="utf-8")
    message = f"Made a valid request. To run it: thalweg call {result.tool} {context.workspace.show(path)}"
    return Reply(message, result.model_copy(update={"request": new}), files=files)


def _import(request: ImportRequest, inputs: Inputs) -> tuple[ImportResult, str]:
    """The result, and the text of a calibration's table of observations."""
    path = inputs.read(request.file)
    job = read_job(path)
    control = inputs.read(locate(job.project.case, path.parent), optional=True)
    if not is_file(control):
        raise FormatError(
            f'there is no project {job.project.case[:200]!r}; put it beside this file, or change "case"', path
        )
    case = read_case(inputs, control)
    observations = []
    for objective in job.study.objectives if isinstance(job.study, Calibration) else ():
        with inputs.checking("file"):
            file = inputs.read(locate(objective.file, path.parent), optional=True)
            observations += read_measurements(objective, file, case)
    translation = Translation(job, case)
    result = ImportResult(
        tool="run_calibration" if isinstance(job.study, Calibration) else "run_ensemble",
        request={"case": inputs.workspace.show(control)} | translation.request(),
        lost=translation.lost,
        warnings=translation.warnings,
    )
    return result, as_table(observations, case) if observations else ""
