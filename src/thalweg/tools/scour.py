"""The tool estimate_scour, which applies HEC-18 to a result's bridges and piers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely
from pydantic import Field

from thalweg.analysis import scour as hec18
from thalweg.analysis.checks import check_model
from thalweg.analysis.own_terrain import OwnTerrain
from thalweg.analysis.scour.estimates import SYMBOLS, Estimate
from thalweg.analysis.sections import points_at
from thalweg.errors import ConfigError, SolverError, UnsupportedFeatureError
from thalweg.formats.workbook import Column, Value, Worksheet, write_worksheet
from thalweg.model import Solution
from thalweg.model.arrays import Floats
from thalweg.model.edits.fields import FileName, Length, split_choice
from thalweg.model.edits.places import areas_of, lines_of
from thalweg.runtime.effects import Record
from thalweg.runtime.operation import Context, Inputs, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.runtime.requests import Request
from thalweg.tools.inputs import declare_file, edit_files
from thalweg.tools.results import open_result, seconds_for, terrain_at_hand
from thalweg.units import HOUR, Quantity, parse_quantity

_TABLE = "scour.csv"
_COLUMNS = ("Bridge", "Place", "Status", "Symbol", "Meaning", "Value", "Unit")
_MOST_PLACES, _MOST_LINES = 30, 200  # in a reply; in a file of approaches
_CELL_SECONDS, _TIME_SECONDS = 1e-5, 0.03
_DISK_BYTES = 5e6
_NEED_A_CASE = ("exit_level", "closed_edge")
_NOT_CHECKED = "the checks of the model's exits and closed edges, which need its case"

_Points = list[list[float]]


class ScourRequest(Request):
    result: FileName = Field(title="A result of Thalweg's engine, with a bridge or piers.")
    d50: Length = Field(description='"2 mm"', title="The median grain size of the bed, such as 2mm.")
    approach: FileName | None = Field(
        None, description="GIS line.", title="The approach section, as a line in a GIS file. Default: laid."
    )
    channel: FileName | None = Field(
        None, description="GIS area.", title="The area between the banks. Default: found from the ground."
    )
    out: FileName | None = Field(None, title="A folder for the outputs. Default: a new one in runs/.")


class PlaceScour(Record):
    bridge: str
    place: str
    method: str
    time: Quantity
    scour: Quantity  # at a pier or an abutment, with the contraction scour
    values: dict[str, Quantity]  # by symbol


class ScourSections(Record):
    """Places are in the mesh's unit."""

    bridge: str
    approach: _Points
    approach_distance: Quantity
    approach_banks: _Points
    bridge_banks: _Points


class ScourResult(Record):
    reliable: bool
    doubts: list[str]  # why not
    not_included: list[str]
    places: list[PlaceScour]
    symbols: dict[str, str]
    sections: list[ScourSections]
    warnings: list[str]


def _plan(request: ScourRequest, planner: Planner) -> None:
    with planner.checking("d50"):
        hec18.check_d50(parse_quantity(request.d50, "length"))
    if solution := open_result(planner, request.result, None):
        with planner.checking("result"):
            steps = len(hec18.obstacles_in(solution)) * len(solution.peak_indices)
            planner.takes(seconds_for(solution, _CELL_SECONDS) + _TIME_SECONDS * steps)
        terrain_at_hand(solution, planner)
        _shapes(request, solution, planner)
    planner.spend(disk_bytes=_DISK_BYTES)
    planner.write_out(request.out, [_TABLE])


@tool(ScourResult, _plan)
def estimate_scour(request: ScourRequest, context: Context) -> Reply:
    """HEC-18 scour at a result's bridges, abutments and piers."""
    solution = open_result(context, request.result, None)
    assert solution, "a run stops at its first problem"
    terrain = terrain_at_hand(solution, context)
    surface = terrain.surface if terrain and solution.mesh.subgrid else None
    d50 = parse_quantity(request.d50, "length")
    scour = hec18.estimate_scour(solution, d50, *_shapes(request, solution, context), surface)
    faults, cautions = _checked(solution, terrain)
    result = _result(solution, scour, faults, cautions)

    drafts = context.drafts(request.out)
    table = Worksheet("scour", [*map(Column, _COLUMNS)], [*_rows(result)])
    files = drafts.publish([("table", write_worksheet(table, drafts.folder / _TABLE))])
    deepest = max(result.places, key=lambda each: each.scour.value, default=None)
    metrics = {"max_scour": deepest.scour} if deepest and result.reliable else {}
    code = SolverError.code if faults else UnsupportedFeatureError.code if result.doubts else None
    return Reply(_message(result, deepest), _shortened(result), metrics, files, code)


def _shapes(request: ScourRequest, solution: Solution, inputs: Inputs) -> tuple[list[Floats], Any]:
    """The lines of the approaches, and the channel's polygon or None."""
    reference, files, lines, area = solution.mesh.reference, edit_files(inputs), [], None
    with inputs.checking("approach"):
        if request.approach is not None:
            declare_file(split_choice(request.approach)[0], inputs)
            lines = [*map(shapely.get_coordinates, lines_of(request.approach, reference, files))]
            if len(lines) > _MOST_LINES:
                raise ConfigError(f"it holds {len(lines):,} lines, and may hold {_MOST_LINES}")
    with inputs.checking("channel"):
        if request.channel is not None:
            declare_file(split_choice(request.channel)[0], inputs)
            area = shapely.union_all(areas_of(request.channel, reference, files))
    return lines, area


def _checked(solution: Solution, terrain: OwnTerrain | None) -> tuple[list[str], list[str]]:
    """Why the run is not shown to be sound, and its warnings."""
    findings = check_model(None, solution, terrain=terrain).findings
    findings = tuple(each for each in findings if each.name not in _NEED_A_CASE)
    verdicts = {"fail": "The run is not sound", "not_checked": "The run is not shown to be sound"}
    faults = [f"{verdicts[each.status]}. {each.message}" for each in findings if each.status in verdicts]
    faults = [each.replace("; give its case", "") for each in faults]  # this tool takes none
    warned = (each.message for each in findings if each.status == "warn")
    return faults, [*dict.fromkeys([*solution.all_warnings, *warned])]


def _result(solution: Solution, scour: hec18.Scour, faults: list[str], cautions: list[str]) -> ScourResult:
    def points(metres: Floats) -> _Points:
        return [[round(float(each), 2) for each in point] for point in metres / solution.mesh.unit_size]

    places = [_place(solution, each) for each in scour.estimates]
    doubts = faults + scour.sentences("doubts")
    sections = [
        ScourSections(
            bridge=name,
            approach=points(approach.section.path),
            approach_distance=solution.units.quantity(approach.distance, "length"),
            approach_banks=points(points_at(approach.section.path, np.array(approach.section.banks))),
            bridge_banks=points(points_at(opening.bridge.line, np.array(banks))),
        )
        for name, (opening, banks, _, approach, _) in scour.sections.items()
    ]
    used = {symbol for each in places for symbol in each.values}
    return ScourResult(
        reliable=not doubts,
        doubts=doubts,
        not_included=[*hec18.NOT_INCLUDED, _NOT_CHECKED],
        places=places,
        symbols={symbol: meaning for symbol, (meaning, _) in SYMBOLS.items() if symbol in used},
        sections=sections,
        warnings=scour.sentences("warnings") + cautions,
    )


def _place(solution: Solution, estimate: Estimate) -> PlaceScour:
    values = estimate.quantities(solution.units)
    time = Quantity(round(estimate.time / HOUR, 3), "h")
    return PlaceScour.taken_from(estimate, time=time, scour=values["ys"], values=values)


def _shortened(result: ScourResult) -> ScourResult:
    """The reply, with only the deepest places of a long viaduct. The table has them all."""
    if len(result.places) <= _MOST_PLACES:
        return result
    note = f"Only the {_MOST_PLACES} deepest of {len(result.places):,} places are listed. Read the table."
    places = sorted(result.places, key=lambda each: -each.scour.value)[:_MOST_PLACES]
    warnings = [note, *result.warnings[:_MOST_PLACES]]
    return result.model_copy(
        update={"places": places, "doubts": result.doubts[:_MOST_PLACES], "warnings": warnings}
    )


def _rows(result: ScourResult) -> Iterator[tuple[Value, ...]]:
    status = "ok" if result.reliable else "NOT RELIABLE"
    notes = {"doubt": result.doubts, "not included": result.not_included, "warning": result.warnings}
    yield from (("", "", status, kind, text, None, "") for kind, texts in notes.items() for text in texts)
    for each in result.sections:
        lines = {
            "approach": each.approach,
            "approach's banks": each.approach_banks,
            "banks": each.bridge_banks,
        }
        for name, points in lines.items():
            yield each.bridge, name, status, "x y", ", ".join(f"({x} {y})" for x, y in points), None, ""
    for place in result.places:
        where = place.bridge, place.place, status
        yield *where, "method", place.method, None, ""
        yield *where, "time", "the stored time of the deepest scour", place.time.value, place.time.unit
        for symbol, value in place.values.items():
            yield *where, symbol, result.symbols[symbol], value.value, value.unit.removeprefix("1")


def _message(result: ScourResult, deepest: PlaceScour | None) -> str:
    left_out = "Long-term degradation is not included."
    if result.doubts:
        more = f" There are {len(result.doubts) - 1} more doubts." if len(result.doubts) > 1 else ""
        return f"This scour can't be relied on. {result.doubts[0]}{more} {left_out}"
    if not deepest:
        return f"No water passes a bridge or a pier, so no scour is found. {left_out}"
    where = ", ".join(filter(None, [deepest.bridge, deepest.place]))
    parts = [f"The deepest scour is {deepest.scour.value:.2f} {deepest.scour.unit}, at {where}."]
    if full := dict.fromkeys(each.bridge for each in result.places if "t" in each.values):
        parts.append(f"It includes pressure flow under {', '.join(full)}.")
    read = [f"Read the {len(result.warnings)} warning(s)."] if result.warnings else []
    return " ".join([*parts, left_out, *read])
