"""run_single_simulation: one case, solved once."""

import re
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field

from thalweg.analysis.checks import Checks, Status, check_model
from thalweg.analysis.metrics import summary_metrics
from thalweg.analysis.own_terrain import terrain_of_case
from thalweg.errors import listing
from thalweg.formats import srh
from thalweg.model import Case, Solution
from thalweg.model.changes import Change
from thalweg.model.edits.fields import FileName
from thalweg.model.edits.run import RunEdit
from thalweg.model.solution import Began, remembering
from thalweg.runtime.effects import Record
from thalweg.runtime.operation import Context, Inputs, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.runtime.requests import JobRequest
from thalweg.tools.edits import ListedEdits, Start, plan_edits, with_edits, with_start
from thalweg.tools.engines import EngineName, case_for, plan_engine, solve
from thalweg.tools.inputs import CaseRequest, read_solution
from thalweg.tools.series import MonitorReading, structure_peaks
from thalweg.tools.slow_meshing import slow_meshing
from thalweg.tools.values import Length
from thalweg.units import Quantity


class RunModelRequest(CaseRequest, JobRequest):
    engine: EngineName = Field("embedded", title="Thalweg's own solver, or a vendor's that is installed.")
    set: ListedEdits = []
    threads: Annotated[int, Field(ge=1, le=1024)] | None = Field(
        None, title="Threads to solve with. Default: by the mesh's size."
    )
    start: Start = Field(None, description="Default: settled.")
    start_from: FileName | None = Field(
        None,
        description="An earlier result on this mesh.",
        title="Start from the last state of a result on this mesh.",
    )
    drying_depth: Length | None = Field(None, title="A shallower cell is dry. Default: 1mm.")
    out: FileName | None = Field(None, description="A folder for the outputs, if not the job's own.")
    map: bool = Field(False, description="Also draw peak depth.", title="Draw the peak depth.")
    report: bool = Field(False, title="Write the HTML report.")
    xmdfc: bool = Field(False, description="Also write the result for SMS.")


class FailedCheck(Record):
    """A check that failed or warns. `check_model` gives its thresholds and places."""

    name: str
    status: Status
    message: str


class RunResult(Record):
    name: str
    engine: str
    steady: bool  # a steady flow, whose maxima are its last state
    settled: bool | None  # None where the result can't show it
    start: Began | None = None
    steps: int | None
    end_time: Quantity
    structure_peaks: list[MonitorReading] = []
    sound: bool | None = None
    checks: list[FailedCheck] = []
    warnings: list[str]
    changes: list[Change]


def _plan(request: RunModelRequest, planner: Planner) -> None:
    case = None
    # A vendor's programs, an earlier result and XMDFC's file name are all planned from the case itself.
    needs_case = request.engine != "embedded" or request.start_from or request.xmdfc
    if not needs_case and (meshing := slow_meshing(request, planner)):
        from thalweg.engines.embedded import estimate_from_size

        plan_edits(request.set, planner)
        planner.spend(*estimate_from_size(meshing.cells))
    elif case := _prepare(request, planner):
        with planner.checking("engine"):
            plan_engine(request.engine, case, planner)
    planner.write_out(request.out, _output_names(request, case).values())


@tool(RunResult, _plan)
def run_single_simulation(request: RunModelRequest, context: Context) -> Reply:
    """Solve a project as a job, with edits for this run only. Follow with wait_for_job."""
    case = _prepare(request, context)
    assert case, "a run stops at its first problem"
    drafts = context.drafts(request.out)
    files = {kind: drafts.folder / name for kind, name in _output_names(request, case).items()}
    solution = remembering(solve(request.engine, case, context, files["result"], threads=request.threads))
    checks = check_model(case, solution)
    result = _result(case, solution, checks)
    writers: dict[str, tuple[str, Callable[[Path], object]]] = {
        "xmdfc": ("writing XMDFC", partial(srh.write_xmdfc, solution)),
        "map": ("drawing the map", partial(_draw_map, case, solution)),
        "report": ("writing the report", partial(_write_report, case, solution, result, checks, files)),
    }
    for kind, (doing, write) in writers.items():
        if kind in files:
            context.report(None, doing)
            try:
                write(files[kind])
            except Exception as error:  # whatever went wrong, hours of solving must not go with it
                context.log(traceback.format_exc())
                files[kind].unlink(missing_ok=True)
                result.warnings.append(
                    f"The result is saved, but no new {files.pop(kind).name} could be written: {error}"
                )
    metrics = summary_metrics(solution)  # first, since the solution reads its draft
    return Reply(_message(solution, result), result, metrics, drafts.publish(files.items()))


def _draw_map(case: Case, solution: Solution, path: Path) -> None:
    from thalweg.analysis.maps import draw_depth_map

    draw_depth_map(solution, path, terrain_of_case(case))


def _write_report(
    case: Case, solution: Solution, result: RunResult, checks: Checks, files: dict[str, Path], path: Path
) -> None:
    from thalweg.report import run_report, write_report

    write_report(run_report(solution, case, result.warnings, checks, depth_map=files.get("map")), path)


def _prepare(request: RunModelRequest, inputs: Inputs) -> Case | None:
    case = request.checked(inputs)
    with inputs.checking("start_from"):
        if request.start_from is not None and case:
            case = case.starting_from(read_solution(inputs, request.start_from, case))
            start = Change("the start", "the project's", f"the last state of {Path(request.start_from).name}")
            case = replace(case, changes=(*case.changes, start))
        elif request.start_from is not None:
            inputs.read(request.start_from)
    with inputs.checking("drying_depth"):
        if (depth := request.drying_depth) and case:
            case = RunEdit.of(drying_depth=f"{depth.value} {depth.unit}").apply(case)
    case = with_edits(with_start(case, request.start), request.set, inputs)
    with inputs.checking("engine"):
        return case and case_for(request.engine, case)
    return None


def _output_names(request: RunModelRequest, case: Case | None) -> dict[str, str]:
    """The name of each file that the run writes, by its kind of artifact."""
    names = {"result": "result.nc"}
    if request.xmdfc and case:
        # A project's name is free text, and may hold slashes or what Windows forbids.
        stem = re.sub(r"[^\w-]+", "_", case.name).strip("_-")[:50] or "case"
        names["xmdfc"] = f"{stem}_XMDFC.h5"
    if request.map:
        names["map"] = "depth.png"
    if request.report:
        names["report"] = "report.html"
    return names


def _result(case: Case, solution: Solution, checks: Checks) -> RunResult:
    record = solution.run
    faults = [each for status in ("fail", "warn") for each in checks.findings if each.status == status]
    return RunResult(
        name=case.name,
        engine=solution.engine,
        steady=bool(solution.steady),
        settled=solution.settled,
        start=record.start if record else None,
        steps=int(record.steps) if record else None,
        end_time=Quantity(float(solution.times[-1]), "s"),
        structure_peaks=structure_peaks(solution),
        sound=checks.sound,
        checks=[FailedCheck.taken_from(each) for each in faults],
        warnings=list(solution.all_warnings),
        changes=list(case.changes),
    )


def _message(solution: Solution, result: RunResult) -> str:
    took = f" in {solution.run.solve_time:.2f} s" if solution.run else ""
    parts = [f"Solved {solution.name}: {solution.mesh.cell_count:,} cells{took}, with {result.engine}."]
    if result.steady and result.settled is False:
        parts.append("The run is steady, but had not settled by its end time.")
    if result.start == "settled" and not result.steady:
        parts.append("The event began from a settled base flow.")
    for words, status in (("It is not sound; failed checks", "fail"), ("Checks that warn", "warn")):
        if names := [each.name for each in result.checks if each.status == status]:
            parts.append(f"{words}: {listing(names)}.")
    return " ".join(parts)
