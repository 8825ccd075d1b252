"""run_study: every scenario of a model file under every event, with the tables and the report to hand in."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

from pydantic import Field

from thalweg.analysis.comparison import NO_RISE, Verdict
from thalweg.analysis.comparison.rasters import write_change_rasters
from thalweg.analysis.comparison.shores import Shores
from thalweg.analysis.places import Location
from thalweg.analysis.scour import check_d50
from thalweg.errors import ConfigError, SolverError, counted
from thalweg.formats.model_file import ModelFile, is_model_file
from thalweg.formats.workbook import write_workbook, write_worksheet
from thalweg.model import Case
from thalweg.model.edits.fields import FileName, Length
from thalweg.runtime.clusters import ClusterRequest
from thalweg.runtime.effects import Record
from thalweg.runtime.operation import Context, Drafts, Inputs, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.runtime.workspace import real
from thalweg.studies.scenarios import Study, solve_study
from thalweg.studies.scenarios.overtopping import MOST_ROUNDS
from thalweg.studies.scenarios.runs import Status
from thalweg.studies.scenarios.scour import scour_of_runs
from thalweg.studies.scenarios.tables import TABLES, VERDICTS, finding_of, study_tables
from thalweg.tools.engines import original_ground
from thalweg.tools.inputs import CaseRequest, read_case
from thalweg.tools.report import REPORT_FILE
from thalweg.tools.section_layout import declare_places, layout_of
from thalweg.tools.slow_meshing import slow_meshing
from thalweg.tools.trials import job_evaluator, plan_trials
from thalweg.units import Quantity, parse_quantity

MAX_RUNS = 200

_WORKBOOK = "study.xlsx"
_RASTER_BYTES = 2e6

_Names = tuple[str, str]  # of a scenario and an event


class RunStudyRequest(ClusterRequest):
    case: FileName = Field(
        description="A model file. edit_project adds scenarios and events.",
        title="A model file, with scenarios and events.",
    )
    sections: FileName | None = Field(
        None, description="GIS lines.", title="Cross-sections, as lines in a GIS file."
    )
    spacing: Length | None = Field(
        None,
        description='Of more sections: "50 m".',
        title="Lay sections this far apart along the flow: 50m.",
    )
    channel: FileName | None = Field(
        None, description="A GIS area.", title="The area between the banks. Default: found from the ground."
    )
    tolerance: Length | None = Field(
        None, description='Default "0.01 ft".', title="The rise that is allowed. Default: 0.01ft."
    )
    d50: Length | None = Field(
        None, description="For scour.", title="The bed's median grain size, such as 2mm, to estimate scour."
    )
    out: FileName | None = Field(None, title="A folder for the outputs. Default: a new one in runs/.")


class RunSummary(Record):
    scenario: str
    event: str
    status: Status
    fault: str
    inflow: Quantity  # at its peak
    result: str | None


class ComparisonSummary(Record):
    scenario: str
    event: str
    verdict: Verdict
    largest_rise: Location | None
    summary: str


class OvertoppingSummary(Record):
    scenario: str
    structure: str
    finding: str
    inflow: Quantity | None  # at which it begins to overtop
    clear_at: Quantity | None
    overtopped_at: Quantity | None
    scaled_event: str | None = None  # whose shape and tailwater those flows have


class ScourSummary(Record):
    scenario: str
    event: str
    place: str
    deepest: Quantity
    reliable: bool


class StudyResult(Record):
    sound: bool  # every run
    runs: list[RunSummary]
    comparisons: list[ComparisonSummary]  # with the first scenario
    overtopping: list[OvertoppingSummary]
    scour: list[ScourSummary] = []
    warnings: list[str]


def _plan(request: RunStudyRequest, planner: Planner) -> None:
    names: list[_Names] = []
    with planner.checking("case"):
        names = _names_of_runs(request, planner)
    _tolerance(request, planner)
    with planner.checking("d50"):
        if request.d50:
            check_d50(parse_quantity(request.d50, "length"))
    declare_places(request.sections, request.spacing, request.channel, planner)
    if not names:
        return
    # The runs that search for each scenario's overtopping flow are counted, in case it has a road.
    count = len(names) + MOST_ROUNDS * len({scenario for scenario, _ in names})
    if meshing := slow_meshing(CaseRequest(case=request.case, scenario=None, event=None), planner):
        from thalweg.engines.embedded import estimate_from_size

        planner.spend(*(count * each for each in estimate_from_size(meshing.cells)))
    else:
        with planner.checking("case"):
            # Each scenario and each event is opened once. The job opens the other pairs of them.
            tried = [each for each in names if each[0] == names[0][0] or each[1] == names[0][1]]
            cases = [_case(request, each, planner) for each in tried]
            plan_trials("embedded", cases, count + len(names), planner)  # each result is saved once more
            layout_of(cases[0], request.case, request.sections, request.spacing, request.channel, planner)
    planner.spend(disk_bytes=_RASTER_BYTES * len(names))
    planner.write_out(request.out, _output_names(names))


@tool(StudyResult, _plan)
def run_study(request: RunStudyRequest, context: Context) -> Reply:
    """Run every scenario under every event as one job, and compare each with the first scenario.

    Gives verdicts, overtopping flows, tables at sections and structures, and a report.
    """
    names = _names_of_runs(request, context)
    cases = {each: _case(request, each, context) for each in names}
    layout = layout_of(
        cases[names[0]], request.case, request.sections, request.spacing, request.channel, context
    )
    evaluate = job_evaluator("embedded", [*cases.values()], context, len(cases), face_flows=True)
    study = solve_study(cases, layout, _tolerance(request, context), evaluate)
    if request.d50:
        d50 = parse_quantity(request.d50, "length")
        study = replace(study, scour=scour_of_runs(study.runs, d50, layout.channel))

    drafts = context.drafts(request.out)
    files = drafts.publish(_write(study, _stems(names), drafts))
    _remove_stale(_output_names(names), [path for _, path in files], drafts)
    warnings = []
    if request.d50 and not study.scour:
        warnings.append("No run has a bridge or a pier, so no scour is given.")
    if others := _count_others([path for _, path in files], drafts):
        warnings.append(f"Its results and changes lie beside {counted(others, 'file')} of an earlier study.")
    results = [context.workspace.show(path) for kind, path in files if kind == "result"]
    result = _result(study, results, [*warnings, *study.warnings])
    metrics = {
        "simulations": Quantity(len(names), "1"),
        "faulty_simulations": Quantity(len(study.faults), "1"),
    }
    return Reply(_message(study), result, metrics, files, None if result.sound else SolverError.code)


def _names_of_runs(request: RunStudyRequest, inputs: Inputs) -> list[_Names]:
    if not is_model_file(path := inputs.read(request.case)):
        raise ConfigError(
            f"a study needs a model file with scenarios and events; write one with base = '{path.name}', "
            "or give edit_project add_scenarios and add_events"
        )
    contents = ModelFile(path).contents
    scenarios, events = (
        [each.name for each in listed] or [""] for listed in (contents.scenario, contents.event)
    )
    if (count := len(scenarios) * len(events)) > MAX_RUNS:
        raise ConfigError(f"its scenarios and events make {count:,} runs, and a study may have {MAX_RUNS}")
    return list(product(scenarios, events))


def _case(request: RunStudyRequest, names: _Names, inputs: Inputs) -> Case:
    return read_case(inputs, request.case, names[0] or None, names[1] or None)


def _tolerance(request: RunStudyRequest, inputs: Inputs) -> float:
    tolerance = parse_quantity(request.tolerance, "length") if request.tolerance else NO_RISE
    with inputs.checking("tolerance"):
        if tolerance < 0:
            raise ConfigError("it can't be negative")
    return tolerance


def _stems(names: Sequence[_Names]) -> dict[_Names, str]:
    """A file name for each run. Its number keeps it apart from the others, whatever the names hold."""
    plain = ([re.sub(r"\W+", "-", name).strip("-")[:24] for name in each] for each in names)
    return {
        each: "_".join(filter(None, [f"{number:0{len(str(len(names)))}}", *words]))
        for number, (each, words) in enumerate(zip(names, plain, strict=True), 1)
    }


def _result_name(stem: str) -> str:
    return f"results/{stem}.nc"


def _raster_names(stem: str) -> tuple[str, str]:
    return f"changes/{stem}_level.tif", f"changes/{stem}_extent.tif"


def _output_names(names: Sequence[_Names]) -> Iterator[str]:
    for (scenario, _), stem in _stems(names).items():
        yield _result_name(stem)
        yield from _raster_names(stem) if scenario != names[0][0] else ()
    yield from (*(f"tables/{name}.csv" for name in TABLES), _WORKBOOK, REPORT_FILE)


def _write(study: Study, stems: dict[_Names, str], drafts: Drafts) -> Iterator[tuple[str, Path]]:
    """Write each output, and give it with its kind."""
    from thalweg.formats.ugrid import write_ugrid
    from thalweg.report import write_report
    from thalweg.report.study import study_report

    folder, doing = drafts.folder, partial(drafts.context.report, None)
    for name in ("results", "tables", *["changes"] * bool(study.pairs)):
        (folder / name).mkdir(exist_ok=True)
    for run in study.runs:
        doing("saving the results")
        if run.solution:
            path = folder / _result_name(stems[run.scenario, run.event])
            write_ugrid(replace(run.solution, ground=original_ground(run.case, drafts.context)), path)
            yield "result", path
    for pair in study.pairs:
        doing("mapping the changes")
        if pair.comparison:
            level, extent = (
                folder / each for each in _raster_names(stems[pair.proposed.scenario, pair.proposed.event])
            )
            about = {
                "existing": pair.existing.name,
                "proposed": pair.proposed.name,
                "status": pair.doubt or "sound",
            }
            shores = Shores.of(pair.comparison, (pair.existing.terrain, pair.proposed.terrain))
            write_change_rasters(pair.comparison, shores, level, extent, about)
            yield from (("raster", level), ("raster", extent))
    doing("writing the tables and the report")
    tables = study_tables(study)
    yield from (
        ("table", write_worksheet(each, folder / f"tables/{name}.csv")) for name, each in tables.items()
    )
    yield "table", write_workbook([*tables.values()], folder / _WORKBOOK)
    yield "report", write_report(study_report(study, tables), folder / REPORT_FILE)


def _remove_stale(planned: Iterator[str], written: Sequence[Path], drafts: Drafts) -> None:
    """An earlier study's file must not stand in for a run that has now failed. The plan was to replace it."""
    if drafts.out:
        for path in {real(drafts.out / name) for name in planned} - set(written):
            drafts.context.check_planned(path).unlink(missing_ok=True)


def _count_others(written: Sequence[Path], drafts: Drafts) -> int:
    """Results and rasters in `out` under names that this study does not have. They are left as they are."""
    patterns = ("results/*.nc", "changes/*.tif")
    found = {real(each) for pattern in patterns for each in drafts.out.glob(pattern)} if drafts.out else set()
    return len(found - set(written))


def _result(study: Study, results: list[str], warnings: list[str]) -> StudyResult:
    def flow(value: float | None) -> Quantity | None:
        return None if value is None else study.units.quantity(value, "discharge")

    paths = iter(results)
    runs = [
        RunSummary.taken_from(each, inflow=flow(each.inflow), result=next(paths) if each.solution else None)
        for each in study.runs
    ]
    comparisons = [
        ComparisonSummary(
            scenario=each.proposed.scenario,
            event=each.proposed.event,
            verdict=each.verdict,
            largest_rise=each.comparison.differences.largest_rise
            if each.comparison and not each.doubt
            else None,
            summary=each.summary,
        )
        for each in study.pairs
    ]
    overtopping = [
        OvertoppingSummary(
            scenario=each.scenario,
            structure=each.crest.name,
            finding=finding_of(each),
            inflow=flow(each.flow),
            clear_at=flow(each.clear[0] if each.clear else None),
            overtopped_at=flow(each.over[0] if each.over else None),
            scaled_event=each.flood.event if each.flood else None,
        )
        for each in study.overtopping
    ]
    return StudyResult(
        sound=not study.faults,
        runs=runs,
        comparisons=comparisons,
        overtopping=overtopping,
        scour=[*_deepest_scour(study)],
        warnings=warnings,
    )


def _deepest_scour(study: Study) -> Iterator[ScourSummary]:
    for run, scour in study.scour.items():
        if deepest := max(scour.estimates, key=lambda each: each.values["ys"], default=None):
            yield ScourSummary(
                scenario=run.scenario,
                event=run.event,
                place=deepest.title,
                deepest=study.units.quantity(deepest.values["ys"], "length"),
                reliable=run.is_sound and not scour.sentences("doubts"),
            )


def _message(study: Study) -> str:
    runs, name = counted(len(study.runs), "run"), study.guide.case.name
    if faults := study.faults:
        more = " The report lists the rest." if len(faults) > 1 else ""
        return f"{len(faults)} of the {runs} of {name} can't be relied on. {faults[0]}{more}"
    verdicts = [each.verdict for each in study.pairs]
    found = ", ".join(f"{text} in {verdicts.count(key)}" for key, text in VERDICTS.items() if key in verdicts)
    against = f" Against {study.runs[0].scenario}: {found}." if verdicts else ""
    return f"Solved {runs} of {name}, with no fault.{against}"
