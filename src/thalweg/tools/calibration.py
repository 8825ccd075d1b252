"""run_calibration: the parameter values that best fit observations, and how well those determine them."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from thalweg.errors import ConfigError, UnsupportedFeatureError
from thalweg.formats import saving
from thalweg.formats.copying import lost_friction
from thalweg.formats.model_file import ModelFile, is_model_file
from thalweg.formats.observations import read_observations
from thalweg.model import Case, Solution
from thalweg.model.edits import parse_edit
from thalweg.model.edits.fields import FileName
from thalweg.model.moments import NamedMoment
from thalweg.model.observations import OBSERVED, Observation, Observed
from thalweg.model.table_names import split_sheet
from thalweg.runtime.effects import Record
from thalweg.runtime.operation import Context, Drafts, Inputs, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.runtime.requests import Request
from thalweg.studies.calibration import Calibration, Event, Parameter, Problem, fit
from thalweg.studies.calibration.comparison import Comparison
from thalweg.studies.calibration.findings import ColumnRead, Estimate, Residual
from thalweg.studies.calibration.problem import events_of
from thalweg.studies.trials import usual_moment
from thalweg.tools.edits import PARAMETERS, Edits, ParameterRequest, Start, with_edits, with_start
from thalweg.tools.inputs import CaseRequest
from thalweg.tools.project_summary import MAX_LISTED
from thalweg.tools.report import REPORT_FILE, event_files
from thalweg.tools.saving import MODEL_FILE, contents_of, draft_contents, plan_copy
from thalweg.tools.trials import StudyRequest, job_evaluator, plan_trials
from thalweg.tools.values import Length
from thalweg.units import Quantity

_AS_WRITTEN = "The runs began as written. A vendor's project can't hold that, so give `start` to run one."
_FILES = {
    "findings": "calibration.json",
    "history": "history.csv",
    "plot": "calibration.png",
    "report": REPORT_FILE,
}


class FreeParameter(ParameterRequest):
    min: float
    max: float
    start: float | None = None
    event: str | None = Field(None, description="If for one event only.")

    def parameter(self) -> Parameter:
        unit = self.unit or "1"
        return Parameter(self.kind, None, self.min, self.max, unit, self.start, self.event, self.edit_fields)


class FloodEvent(Request):
    name: str = Field(description="A model's event of this name applies too.")
    observations: FileName
    columns: dict[str, str] | None = None
    case: FileName | None = None
    set: Edits = []

    def is_model(self, request: CaseRequest) -> bool:
        """Whether its case, which by default is the request's, is a model file."""
        return is_model_file(Path(self.case or request.case))


class CalibrationRequest(CaseRequest, StudyRequest):
    observations: FileName | None = Field(
        None, description="A table of x, y and values; or events.", title="A CSV, .dat or xlsx table."
    )
    parameters: list[FreeParameter] = Field(
        min_length=1, max_length=50, description=PARAMETERS, title="A parameter with all of its fields."
    )
    set: Edits = []
    events: list[FloodEvent] = Field([], max_length=20, title="One of several floods to fit together.")
    columns: dict[str, str] | None = Field(
        None,
        description='Titles, as {"wse": "Flood Elev"}.',
        title='A column to read, as in "wse=Flood Elev".',
    )
    variable: Observed | None = Field(
        None, title="What was observed, if the table doesn't say. Default: wse."
    )
    when: NamedMoment | None = Field(
        None,
        description="Default: last if steady.",
        title="When the values were observed. Default: last if steady, else peak.",
    )
    uncertainty: Length | None = Field(None, description="Of a level or depth. Default: 0.05 m.")
    method: Literal["local", "global"] = Field(
        "local", title="A global search surveys all of the bounds first."
    )
    max_simulations: Annotated[int, Field(ge=1, le=100_000)] | None = Field(
        None, title="Stop after this many runs."
    )
    start: Start = None
    out: FileName | None = Field(None, title="A folder for the outputs. Default: a new one in runs/.")


class CalibrationResult(Record):
    parameters: list[Estimate]
    correlations: list[list[float]]
    converged: bool
    residuals: list[Residual]  # of many, the largest; the findings file has them all
    residuals_left_out: int
    columns: list[ColumnRead]
    warnings: list[str]


def _plan(request: CalibrationRequest, planner: Planner) -> None:
    problem = _prepare(request, planner)
    if problem is None:
        return
    with planner.checking("engine"):
        count = len(problem.events)
        plan_trials(request.engine, problem.bases[:count], problem.max_simulations - count, planner)
        plan_trials(request.engine, problem.bases[count:], count, planner)
    out = planner.workspace.runs
    if request.out is not None:
        with planner.checking("out"):
            out = planner.workspace.locate(request.out)
            planner.judge.check_write(out, size=None)
    names = [*_FILES.values(), *(result for _, result in event_files(len(problem.events)))]
    with planner.checking("case"):
        events = zip(
            _floods(request).values(), _changed(problem), event_files(len(problem.events)), strict=True
        )
        for flood, case, (project, _) in events:
            names.append(f"{project}/{MODEL_FILE}")
            if not flood.is_model(request):
                plan_copy(case, planner)
                with suppress(UnsupportedFeatureError):
                    copied = saving.project_names(_as_project(case), out / project)
                    names += [f"{project}/{name}" for name in copied]
    planner.write_out(request.out, names)


@tool(CalibrationResult, _plan)
def run_calibration(request: CalibrationRequest, context: Context) -> Reply:
    """Fit parameters to observations, as a job. A value is a finding only if `identifiable`."""
    from thalweg.formats import ugrid
    from thalweg.report import write_report
    from thalweg.report.calibration import calibration_report
    from thalweg.studies.calibration import outputs

    problem = _prepare(request, context)
    assert problem, "a run stops at its first problem"
    evaluate = job_evaluator(
        request.engine, problem.bases, context, problem.likely_simulations, final_only=True
    )
    projects, results = zip(*event_files(len(problem.events)), strict=True)
    drafts = context.drafts(request.out)
    paths = {kind: drafts.folder / name for kind, name in _FILES.items()}

    def keep(event: int, solution: Solution) -> None:
        ugrid.write_ugrid(solution, drafts.folder / results[event])

    calibration = fit(problem, evaluate, keep)
    fitted = zip(_floods(request).values(), calibration.cases, _changed(problem), projects, strict=True)
    cases = [("case", _save(request, *each, drafts, calibration.warnings)) for each in fitted]
    outputs.write_findings(calibration, paths["findings"])
    outputs.write_history(calibration, paths["history"])
    outputs.draw_calibration(calibration, paths["plot"])
    solutions = [ugrid.read_solution(drafts.folder / name) for name in results]
    saved = [file for name in projects for file in sorted((drafts.folder / name).rglob("*"))]
    write_report(calibration_report(paths["findings"], solutions, calibration.cases, saved), paths["report"])
    files = drafts.publish([*cases, *(("result", drafts.folder / name) for name in results), *paths.items()])
    metrics = {"rmse": calibration.rmse, "simulations": Quantity(calibration.simulations, "1")}
    return Reply(str(calibration), _result(calibration), metrics, files)


def _floods(request: CalibrationRequest) -> dict[str, FloodEvent]:
    """Every event of the request, by the start of its fields' names."""
    floods = {f"events[{index}].": flood for index, flood in enumerate(request.events)}
    if request.observations is None:
        return floods
    name = request.event or Path(request.case).stem
    return {"": FloodEvent(name=name, observations=request.observations), **floods}


def _prepare(request: CalibrationRequest, inputs: Inputs) -> Problem | None:
    """None if anything was wrong, which a plan has then noted."""
    floods = _floods(request)
    with inputs.checking("uncertainty"):
        if request.uncertainty and request.uncertainty.metres <= 0:
            request = request.model_copy(update={"uncertainty": None})  # so that the rest is still checked
            raise ConfigError("an uncertainty must be above 0")
    read = [_event(request, flood, place, inputs) for place, flood in floods.items()]
    events, parameters = [event for event in read if event], []
    with inputs.checking("observations"):
        if not floods:
            raise ConfigError("give a table of observations, or events that each have one")
    is_read = bool(floods) and len(events) == len(floods)
    for index, free in enumerate(request.parameters):
        with inputs.checking(f"parameters[{index}]"):
            parameter = free.parameter()
            if is_read:
                events_of(parameter, events)
            else:
                parameter.free.at(parameter.min).check(None)
                parameter.free.at(parameter.max).check(None)
            parameters.append(parameter)
    with inputs.checking(""):
        if is_read and len(parameters) == len(request.parameters):
            embedded = request.engine == "embedded"
            return Problem(events, parameters, request.method, request.max_simulations, embedded=embedded)
    return None


def _event(request: CalibrationRequest, flood: FloodEvent, place: str, inputs: Inputs) -> Event | None:
    case = None
    with inputs.checking("case" if flood.case is None else f"{place}case"):
        case = _source(request, flood, inputs).opened(inputs)
    case = with_edits(with_start(case, request.start), request.set, inputs)
    case = with_edits(case, flood.set, inputs, f"{place}set")
    case = case and request.with_files(case, request.parameters, inputs)
    with inputs.checking(f"{place}observations"):
        file, sheet = split_sheet(flood.observations)
        table = f"{inputs.read(file)}|{sheet}".removesuffix("|")
        if case:
            columns = request.columns if flood.columns is None else flood.columns
            when = request.when or usual_moment(case)
            read = read_observations(table, case, request.variable, when, columns=columns)
            observations = [_with_uncertainty(each, request.uncertainty) for each in read]
            Comparison(case, observations, request.engine == "embedded")  # so that a fault names this field
            return Event(flood.name, case, observations)
    return None


def _source(request: CalibrationRequest, flood: FloodEvent, inputs: Inputs) -> CaseRequest:
    """The case that a flood names, under the model file's event of the flood's name if it has one."""
    name, event = flood.case or request.case, request.event
    if flood in request.events and flood.is_model(request):
        names = [each.name for each in ModelFile(inputs.read(name)).contents.event]
        event = next((each for each in names if each.casefold() == flood.name.casefold()), event)
    return CaseRequest(case=name, scenario=request.scenario, event=event)


def _with_uncertainty(observation: Observation, default: Length | None) -> Observation:
    if default and observation.uncertainty is None and OBSERVED[observation.variable] == "length":
        return replace(observation, uncertainty=default.metres)
    return observation


def _changed(problem: Problem) -> tuple[Case, ...]:
    """Each event's case with every parameter changed, to show which files its calibrated copy will have."""
    return problem.cases(np.zeros_like(problem.start))


def _save(
    request: CalibrationRequest,
    flood: FloodEvent,
    case: Case,
    planned: Case,
    name: str,
    drafts: Drafts,
    warnings: list[str],
) -> Path:
    """Draft the calibrated case in the folder `name`: as a copy of its project, or else as a model."""
    if not flood.is_model(request):
        try:
            saving.project_names(
                _as_project(planned), drafts.folder / name
            )  # or the plan has declared no copy
            control = saving.write_project(_as_project(case), drafts.folder / name)
        except UnsupportedFeatureError as error:
            warnings.append(f"The calibrated model is a model file over its project, since {error}.")
        else:
            if case.settings.start == "as_written" and _AS_WRITTEN not in warnings:
                warnings.append(_AS_WRITTEN)
            warnings += (f"Lost in the calibrated copy. {each}" for each in lost_friction(case))
            return control
    source = _source(request, flood, drafts.context)
    edits = [parse_edit(each.edit) for each in case.changes[len(source.opened(drafts.context).changes) :]]
    return draft_contents(contents_of(source, edits, case, drafts.context), drafts, f"{name}/{MODEL_FILE}")


def _as_project(case: Case) -> Case:
    """The case without the request's `start`, which says how its runs begin and has no place in a project."""
    kept = tuple(each for each in case.changes if each.edit.keys() != {"kind", "start"})
    return replace(case, changes=kept)


def _result(calibration: Calibration) -> CalibrationResult:
    residuals = calibration.residuals
    if len(residuals) > MAX_LISTED:
        residuals = sorted(residuals, key=lambda each: -abs(each.residual) / each.uncertainty)[:MAX_LISTED]
    left_out = len(calibration.residuals) - len(residuals)
    return CalibrationResult.taken_from(calibration, residuals=residuals, residuals_left_out=left_out)
