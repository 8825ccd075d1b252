"""The tool make_report, which writes the HTML report of a run, a comparison or a study."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from thalweg.analysis.comparison import compare
from thalweg.analysis.comparison.shores import Shores
from thalweg.errors import ConfigError
from thalweg.model.edits.fields import FileName
from thalweg.runtime.effects import Record
from thalweg.runtime.operation import Context, Inputs, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.runtime.requests import Request
from thalweg.studies.ensemble.files import FILE_NAMES
from thalweg.tools.inputs import read_case
from thalweg.tools.results import check_belongs, open_result, open_result_and_case, terrain_at_hand

if TYPE_CHECKING:
    from thalweg.report import Report

REPORT_FILE = "report.html"
_MOST_BYTES = 10_000_000
_BYTES_A_SECOND = 10e6  # of inputs, which may be a run's or a study's

# Composing is the slow part, and is left until the run.
_Composer = Callable[[], "Report"]


class ReportRequest(Request):
    result: FileName = Field(
        description="A result, calibration.json or ensemble.json.",
        title="Any engine's result, calibration.json or ensemble.json.",
    )
    case: FileName | None = Field(None, title="Its project, to list and check the inputs.")
    scenario: str | None = Field(None, title="The name of one of the model file's scenarios.")
    event: str | None = Field(None, title="The name of one of the model file's events.")
    existing: FileName | None = Field(
        None, description="A result to compare it with.", title="Report the change from this result."
    )
    out: FileName | None = Field(
        None, description="An .html file.", title="An .html file. Default: a new one in runs/."
    )


class ReportResult(Record):
    file: str
    kind: str
    warnings: list[str]


def _plan(request: ReportRequest, planner: Planner) -> None:
    _open(request, planner)
    planner.spend(disk_bytes=_MOST_BYTES)
    planner.takes(sum(path.stat().st_size for path in planner.effects().reads) / _BYTES_A_SECOND)
    if request.out is not None:
        with planner.checking("out"):
            if Path(request.out).suffix.lower() not in (".html", ".htm"):
                raise ConfigError(f"a report is one file, whose name ends in .html, unlike {request.out}")
            planner.write(request.out)


@tool(ReportResult, _plan)
def make_report(request: ReportRequest, context: Context) -> Reply:
    """Write one offline HTML report: map, charts, checks, provenance. Give case for its inputs."""
    from thalweg.report import write_report

    compose = _open(request, context)
    assert compose, "a run stops at its first problem"
    report = compose()
    path = write_report(report, context.output(REPORT_FILE))
    if request.out is not None:
        path = context.publish(path, request.out)
    result = ReportResult(file=context.workspace.show(path), kind=report.kind, warnings=list(report.warnings))
    return Reply(f"Wrote the {report.kind.lower()} of {report.title}.", result, files=[("report", path)])


def event_files(count: int) -> list[tuple[str, str]]:
    """The names of the project folder and result of a calibration's events, numbered if there are several."""
    numbers = [f"-{number}" for number in range(1, count + 1)] if count > 1 else [""]
    return [(f"project{number}", f"result{number}.nc") for number in numbers]


def _open(request: ReportRequest, inputs: Inputs) -> _Composer | None:
    from thalweg.report import comparison_report, run_report

    if Path(request.result).suffix.lower() == ".json":
        with inputs.checking("result"):
            return _open_study(request, inputs)
        return None
    solution, case = open_result_and_case(
        inputs, request.result, request.case, request.scenario, request.event
    )
    if solution is None:
        return None
    if request.existing is None:
        return partial(
            run_report, solution, case, terrain=None if case else terrain_at_hand(solution, inputs)
        )
    existing, its_case = open_result_and_case(inputs, request.existing, None, field="existing")
    if existing is None:
        return None
    terrains = terrain_at_hand(existing, inputs), terrain_at_hand(solution, inputs)

    def compose() -> "Report":
        comparison = compare(existing, solution, cases=(its_case, case))
        return comparison_report(comparison, Shores.of(comparison, terrains))

    return compose


def _open_study(request: ReportRequest, inputs: Inputs) -> _Composer:
    """Open a calibration's or an ensemble's findings, and the study's other files beside them."""
    from thalweg.formats.ugrid import read_cell_fields
    from thalweg.report.calibration import calibration_report
    from thalweg.report.ensemble import ensemble_report
    from thalweg.studies.calibration.findings import Findings
    from thalweg.studies.saved import is_calibration

    if request.existing is not None:
        raise ConfigError("only the results of two runs can be compared, and not a study's findings")
    findings, folder = inputs.read(request.result), Path(request.result).parent
    case = None if request.case is None else read_case(inputs, request.case, request.scenario, request.event)
    if not is_calibration(findings):
        statistics, members = (inputs.read(folder / FILE_NAMES[kind]) for kind in ("statistics", "members"))
        if case:
            check_belongs(read_cell_fields(statistics).mesh, case, statistics)
        return partial(ensemble_report, findings, statistics, members, case)
    names = [str(folder / name) for _, name in event_files(len(Findings.read(findings).events))]
    solutions = [open_result(inputs, name, None if n else request.case) for n, name in enumerate(names)]
    return partial(calibration_report, findings, [each for each in solutions if each], [case] if case else [])
