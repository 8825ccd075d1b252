"""The tool extract_result_metrics, and how every tool opens a result. `readings` takes the measurements."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from thalweg.analysis.metrics import summary_metrics
from thalweg.analysis.own_terrain import OwnTerrain, own_terrain
from thalweg.analysis.sections import stations_along
from thalweg.analysis.spot_depths import SpotDepths
from thalweg.analysis.statistics import check_has_peak, stored_index
from thalweg.errors import ConfigError, DeniedError, FormatError, ThalwegError, UnsupportedFeatureError
from thalweg.formats import ras
from thalweg.formats.opening import case_beside, holds_mesh
from thalweg.formats.paths import Permit
from thalweg.model import Case, Mesh, Solution
from thalweg.model.edits.fields import FileName
from thalweg.model.moments import NamedMoment
from thalweg.runtime.effects import Record
from thalweg.runtime.operation import Context, Inputs, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.runtime.requests import Request
from thalweg.tools.inputs import read_case, read_solution
from thalweg.tools.readings import (
    LineReading,
    PointReading,
    ProfileReading,
    Readings,
    VariableSummary,
)
from thalweg.tools.series import (
    MAX_MONITORS,
    MonitorReading,
    SeriesReading,
    monitor_named,
    monitor_readings,
    series_reading,
)
from thalweg.tools.values import Time
from thalweg.units import HOUR, Quantity

MAX_STATIONS = 200  # in all the profiles of one request
_FARTHEST = 1e10  # beyond any map's coordinates, even in millimetres
_SECONDS_A_FRAME, _SECONDS_A_VALUE = 1e-3, 3e-7  # to read a stored time, and each of its cells

Variable = Literal["wse", "depth", "speed", "velocity_x", "velocity_y", "froude", "shear"]
Name = Annotated[str, Field(max_length=200)]


def _one_complaint(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
    """Give one message for a wrong time, where Pydantic would give one for each member of the union."""
    if isinstance(value, dict):
        return Time.model_validate(value)
    try:
        return handler(value)
    except ValidationError:
        raise ValueError('give "last", "peak", or a time such as {"value": 6, "unit": "h"}') from None


RequestedMoment = Annotated[NamedMoment | Time, WrapValidator(_one_complaint)]


class Point(Request):
    name: Name = ""
    x: float
    y: float


class Line(Request):
    name: Name = ""
    path: list[Annotated[list[float], Field(min_length=2, max_length=2)]] = Field(
        min_length=2, max_length=500, description="[[x, y], ...]"
    )


class Profile(Line):
    stations: int = Field(20, ge=2, le=MAX_STATIONS)


class ResultSummaryRequest(Request):
    result: FileName = Field(
        description="A .nc, a HEC-RAS plan .hdf, or SRH-2D's .h5, _SRHC<i>.dat or _TSO.dat."
    )
    case: FileName | None = Field(
        None,
        description="For SRH-2D's, if not the project beside it.",
        title="The result's project, if it is not found by itself.",
    )
    time: RequestedMoment = Field("last", title="Or a stored time, such as 6h.")
    variables: list[Variable] = Field(
        ["wse", "depth", "speed"], max_length=20, title="What to read, with commas between."
    )
    points: list[Point] = Field(
        [], max_length=100, title="A place to report on, as in bridge=412300,1802650."
    )
    profiles: list[Profile] = Field(
        [], max_length=10, title="A line to read along. End it with @50 for 50 stations, in place of 20."
    )
    lines: list[Line] = Field(
        [],
        max_length=20,
        description="Discharge through each; positive from its left to its right.",
        title="A line to take the discharge through, positive from its left to its right.",
    )
    series: Name | None = Field(
        None,
        description="A structure, gauge or section to list in time.",
        title="List the series of the structure, gauge, section or boundary of this name.",
    )


class StoredTimes(Record):
    count: int
    first: Quantity
    last: Quantity
    started: str | None = None  # the date at time 0, where the model has one


class ResultSummary(Record):
    name: str
    engine: str
    time: Quantity | Literal["peak"]
    stored_times: StoredTimes
    coordinate_unit: str
    wet_cells: int
    statistics: dict[str, VariableSummary | None]  # None if every cell is dry
    points: list[PointReading]
    profiles: list[ProfileReading]
    lines: list[LineReading]
    monitors: list[MonitorReading]
    series: SeriesReading | None = None
    warnings: list[str]


def _plan(request: ResultSummaryRequest, planner: Planner) -> None:
    solution = open_result(planner, request.result, request.case)
    with planner.checking("time"):
        if solution:
            is_peak = index_of(request.time, solution) is None
            planner.takes(seconds_for(solution, 2e-6 * (1 + len(request.lines)), all_times=is_peak))
            _terrain(request, solution, planner)
    for index, variable in enumerate(request.variables):
        with planner.checking(f"variables[{index}]"):
            if request.time == "peak":
                check_has_peak(variable)
            if variable == "shear" and solution:
                solution.field(variable)
    for index, point in enumerate(request.points):
        with planner.checking(f"points[{index}]"):
            _check_coordinates([[point.x, point.y]])
    for field, lines in (("profiles", request.profiles), ("lines", request.lines)):
        for index, line in enumerate(lines):
            with planner.checking(f"{field}[{index}].path"):
                _check_coordinates(line.path)
                stations_along(np.array(line.path), 2)
    with planner.checking("series"):
        if solution and request.series is not None:
            monitor_named(solution, request.series)
    with planner.checking("profiles"):
        if sum(profile.stations for profile in request.profiles) > MAX_STATIONS:
            raise ConfigError(f"the profiles may have at most {MAX_STATIONS} stations in all")


@tool(ResultSummary, _plan, read_only=True)
def extract_result_metrics(request: ResultSummaryRequest, context: Context) -> Reply:
    """Read a result: statistics over wet cells, points, profiles, discharges, and what its gauges,
    sections and structures recorded. Coordinates are the mesh's.
    """
    solution = open_result(context, request.result, request.case)
    assert solution, "a run stops at its first problem"
    index, hours = index_of(request.time, solution), solution.times / HOUR
    terrain = _terrain(request, solution, context)
    spots = SpotDepths(solution, index, terrain) if terrain else None
    readings = Readings(solution, index, request.variables, spots)
    points = [readings.point(each.name, each.x, each.y) for each in request.points]
    profiles = [readings.profile(each.name, each.path, each.stations) for each in request.profiles]
    lines = readings.lines([(each.name, each.path) for each in request.lines])
    result = ResultSummary(
        name=solution.name,
        engine=solution.engine,
        time="peak" if index is None else Quantity(float(hours[index]), "h"),
        stored_times=StoredTimes(
            started=solution.started.isoformat() if solution.started else None,
            count=len(hours),
            first=Quantity(float(hours[0]), "h"),
            last=Quantity(float(hours[-1]), "h"),
        ),
        coordinate_unit=solution.mesh.unit,
        wet_cells=readings.wet_cells,
        statistics={name: readings.summary(name) for name in request.variables},
        points=points,
        profiles=profiles,
        lines=lines,
        monitors=monitor_readings(solution, index),
        series=None if request.series is None else series_reading(solution, request.series),
        warnings=_warnings(request, solution, bool(terrain)),
    )
    return Reply(_message(result), result, summary_metrics(solution))


def _terrain(request: ResultSummaryRequest, solution: Solution, inputs: Inputs) -> OwnTerrain | None:
    """The terrain to read the points and profiles on."""
    return terrain_at_hand(solution, inputs) if request.points or request.profiles else None


def terrain_at_hand(solution: Solution, inputs: Inputs) -> OwnTerrain | None:
    """The terrain that a result's model was meshed from, if the caller may read it and it is unchanged."""
    if solution.ground:
        with suppress(ThalwegError, OSError):
            return own_terrain(solution, permit_of(inputs))
    return None


def seconds_for(solution: Solution, per_cell: float, all_times: bool = True) -> float:
    """Roughly how long work takes that costs `per_cell` seconds a cell, and may read every stored time.

    The tools' figures come from benchmarks/tools.py.
    """
    cells, frames = solution.mesh.cell_count, len(solution.times) if all_times else 1
    return per_cell * cells + frames * (_SECONDS_A_FRAME + _SECONDS_A_VALUE * cells)


def open_result(
    inputs: Inputs,
    result: str,
    project: str | None,
    scenario: str | None = None,
    event: str | None = None,
    *,
    field: str = "result",
) -> Solution | None:
    """The result that a request names in `field`, or None if there was a problem.

    `project` is its case, if one is named, and `scenario` and `event` are of a model file.
    """
    case = None
    with inputs.checking("case" if field == "result" else f"{field}_case"):
        if project is not None:
            case = read_case(inputs, project, scenario, event)
        elif scenario or event:
            raise ConfigError("a scenario or an event is one of a model file's; give that file as the case")
    with inputs.checking(field):
        if project is not None and case is None:
            inputs.read(result)
            return None
        solution = read_solution(inputs, result, case)
        if case:
            check_belongs(solution.mesh, case, solution.path)
        return solution
    return None


def open_result_and_case(
    inputs: Inputs,
    result: str,
    project: str | None,
    scenario: str | None = None,
    event: str | None = None,
    *,
    field: str = "result",
) -> tuple[Solution | None, Case | None]:
    """A result and its project: the one named, or the one beside SRH-2D's result, or inside HEC-RAS's."""
    if (solution := open_result(inputs, result, project, scenario, event, field=field)) is None:
        return None, None
    if project is not None:
        return solution, read_case(inputs, project, scenario, event)
    path = inputs.read(result)
    if not holds_mesh(path):
        return solution, read_case(inputs, case_beside(path))
    if ras.is_result_file(path):
        with suppress(FormatError, UnsupportedFeatureError):  # the result is of use without it
            return solution, read_case(inputs, result)
    return solution, None


def permit_of(inputs: Inputs) -> Permit:
    """What judges and declares the files that a result names, which may be absent."""

    def permit(file: Path) -> None:
        # Judged first, so that the reply never tells whether a forbidden file exists.
        if not inputs.judge.may_read(file):
            raise DeniedError("it needs a file that this caller may not read")
        inputs.read(file, optional=True)

    return permit


def check_belongs(theirs: Mesh, case: Case, result: Path | None) -> None:
    """Refuse a result whose mesh, `theirs`, is not the mesh of the case that was named with it."""
    ours = case.mesh
    if theirs.cell_count != ours.cell_count or not all(
        np.allclose(one, other, rtol=0, atol=0.005)
        for one, other in ((theirs.centroids, ours.centroids), (theirs.bed, ours.bed))
    ):
        cause = "this result is stale, or belongs to another mesh than the case; it can be read without one"
        raise FormatError(cause, result)


def _check_coordinates(points: list[list[float]]) -> None:
    if np.abs(points).max() > _FARTHEST:
        raise ConfigError(f"a coordinate must be from {-_FARTHEST:g} to {_FARTHEST:g}")


def index_of(time: RequestedMoment, solution: Solution) -> int | None:
    """The index of the stored time that a request asks for, or None for the peak."""
    if isinstance(time, Time):
        return stored_index(solution, time.seconds)
    return None if time == "peak" else len(solution.times) - 1


def _warnings(request: ResultSummaryRequest, solution: Solution, is_on_terrain: bool) -> list[str]:
    warnings = list(solution.all_warnings)
    if is_on_terrain:
        warnings.append("State, bed and depth are the cell's. At the point itself, read depth_over_ground.")
    if solution.mesh.subgrid and "depth" in request.variables:
        warnings.append("Depth is at each cell's lowest point, so depth times area is not a volume.")
    if "shear" in request.variables and not holds_mesh(Path(request.result)):
        warnings.append("Shear uses the case's Manning's n; the result does not say which n it was run with.")
    if len(solution.monitors) > MAX_MONITORS:
        warnings.append(f"Only {MAX_MONITORS} of the {len(solution.monitors):,} monitors are listed.")
    return warnings


def _message(result: ResultSummary) -> str:
    when = "at each cell's peak" if result.time == "peak" else f"at {result.time}"
    parts = [f"{result.name} {when}, as computed by {result.engine}: {result.wet_cells:,} wet cells."]
    states = [point.state for point in result.points]
    states += [station.state for profile in result.profiles for station in profile.stations]
    if outside := states.count("outside"):
        parts.append(
            f"Points or stations off the mesh: {outside}; coordinates are in {result.coordinate_unit}."
        )
    if any(line.warnings for line in result.lines):
        parts.append("Read the lines' warnings.")
    return " ".join(parts)
