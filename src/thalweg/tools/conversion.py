"""The tool convert_ras_to_srh, which makes an SRH-2D project from a HEC-RAS or a meshed model."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from thalweg.errors import ConfigError, listing
from thalweg.formats import ras, srh
from thalweg.formats.meshed_export import export_to_srh
from thalweg.formats.ras.conversion import Conversion
from thalweg.formats.ras.conversion import convert_ras_to_srh as convert_ras
from thalweg.formats.terrain import open_terrain
from thalweg.model import Case, Condition, Curve, ExitLevel, Inflow, NormalDepth
from thalweg.model.boundaries import describe
from thalweg.model.edits.fields import FileName
from thalweg.runtime.effects import Record
from thalweg.runtime.operation import Context, Inputs, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.runtime.requests import Request
from thalweg.tools.inputs import read_case
from thalweg.tools.project_summary import MAX_LISTED
from thalweg.units import DischargeUnit, LevelUnit, Quantity, dimension_of, respelled, size_of

_CELL_BYTES, _CELL_SECONDS = 150, 4e-5


class LineValue(Request):
    line: str
    value: float
    unit: Annotated[Literal[DischargeUnit, LevelUnit, "slope"], BeforeValidator(respelled)]

    @property
    def condition(self) -> Condition:
        if self.unit == "slope":
            return NormalDepth(self.value)
        if dimension_of(self.unit) == "length":
            return ExitLevel(Curve.constant(self.value * size_of(self.unit, "length")))
        if self.value < 0:
            raise ConfigError("an inflow can't be negative")
        return Inflow(Curve.constant(self.value * size_of(self.unit, "discharge")))


class ConvertRequest(Request):
    source: FileName = Field(title="A HEC-RAS project, plan or geometry HDF; or a meshed model.")
    scenario: str | None = Field(None, title="The name of one of the model file's scenarios.")
    event: str | None = Field(None, title="The name of one of the model file's events.")
    terrain: FileName | None = Field(None, description=".tif, .vrt or .hdf; default: the geometry's.")
    terrain_unit: Annotated[LevelUnit, BeforeValidator(respelled)] | None = Field(
        None, title="The terrain's vertical unit. Default: what fits the model."
    )
    area: str | None = Field(None, title="Which 2D area, if there are several.")
    split: bool = Field(
        False, description="To triangles and quads.", title="Cut cells into triangles and quads."
    )
    boundaries: list[LineValue] = Field(
        [], max_length=MAX_LISTED, title="A BC line's value: inlet=300m3/s, exit=2m or exit=0.001slope."
    )
    accept_losses: bool = Field(False, description="Convert though a channel or structure is lost.")
    out: FileName | None = Field(None, title="A folder for the outputs. Default: a new one in runs/.")


class NodeString(Record):
    id: int
    name: str
    condition: str


class ConvertResult(Record):
    case: str
    area: str
    terrain: str
    terrain_unit: str
    boundaries: list[NodeString]
    largest_bed_shift_at: str
    lost: list[str]
    placeholders: list[str]
    warnings: list[str]


class _Source(NamedTuple):
    case: Case
    terrain: Path | None
    conditions: dict[str, Condition]  # by BC line


def _plan(request: ConvertRequest, planner: Planner) -> None:
    """A long conversion is left to its job, so the plan declares every file that it might use."""
    source, conversion = _open(request, planner), None
    if source:
        planner.takes(_CELL_SECONDS * source.case.mesh.cell_count)
        with planner.checking(""):
            if planner.is_long:
                _declare_terrain(source, planner)
            else:
                conversion = _convert(request, source, planner)
        planner.spend(disk_bytes=_CELL_BYTES * (conversion or source).case.mesh.cell_count)
    if request.out is not None:
        with planner.checking("out"):
            planner.write_in(request.out, ())  # first, since naming the files looks into the folder
            if conversion:
                folder = planner.workspace.locate(request.out)
                planner.write_in(request.out, srh.project_names(conversion.case, folder))
            elif source and planner.is_long:
                planner.write_in(request.out, srh.possible_names(source.case))


@tool(ConvertResult, _plan)
def convert_ras_to_srh(request: ConvertRequest, context: Context) -> Reply:
    """Make an SRH-2D project from a HEC-RAS or meshed model. Read what was lost."""
    source = _open(request, context)
    assert source, "a run stops at its first problem"
    conversion, drafts = _convert(request, source, context), context.drafts(request.out)
    case, shift, show = conversion.case, conversion.bed_shift, context.workspace.show
    if drafts.out:
        srh.project_names(case, drafts.out)  # refuses a folder whose files would override the project's
    ((_, control),) = drafts.publish([("case", srh.write_project(case, drafts.folder))])
    result = ConvertResult(
        case=show(control),
        area=conversion.area,
        terrain=show(conversion.terrain),
        terrain_unit=conversion.terrain_unit,
        boundaries=[
            NodeString(id=each.id, name=each.name, condition=describe(each.condition, case.units))
            for each in case.boundaries[:MAX_LISTED]
        ],
        largest_bed_shift_at=case.mesh.describe_cell(shift.cell),
        lost=_shortened(conversion.left_out + conversion.lost),
        placeholders=_shortened(conversion.placeholders),
        warnings=_shortened(conversion.warnings),
    )
    median, highest, lowest = (case.units.quantity(each, "length") for each in shift[:3])
    whose = "the model's" if source.case.is_meshed else "HEC-RAS's"
    message = (
        f"Wrote {result.case}: {case.mesh.cell_count:,} cells. Their beds lie a median {median.value:.3f} "
        f"{median.unit} above {whose} cell minima, from {lowest.value:.3f} to {highest.value:.3f}."
    )
    if conversion.left_out:
        message += f" Left out, and bound to change the answer: {listing(conversion.left_out, 5)}."
    if source.case.is_meshed:
        message += " ".join(["", f"{len(conversion.lost)} kinds of detail are lost.", *conversion.warnings])
    if conversion.placeholders:
        message += " It holds placeholders: set them before you use its results."
    metrics = {"median_bed_shift": median, "max_bed_shift": highest, "min_bed_shift": lowest}
    cells = {"cells": Quantity(case.mesh.cell_count, "1")}
    return Reply(message, result, cells | metrics, [("case", control)])


def _open(request: ConvertRequest, inputs: Inputs) -> _Source | None:
    case = terrain = conditions = None
    with inputs.checking("source"):
        case = read_case(inputs, request.source, request.scenario, request.event)
    with inputs.checking("terrain"):
        terrain = None if request.terrain is None else inputs.read(request.terrain)
    with inputs.checking("boundaries"):
        conditions = {each.line: each.condition for each in request.boundaries}
    for name in ("terrain", "terrain_unit", "area", "boundaries"):
        with inputs.checking(name):
            if case and case.is_meshed and getattr(request, name):
                raise ConfigError(f"{name} is for a HEC-RAS model; a meshed one takes it from its model file")
    if case is None or conditions is None or (terrain is None and request.terrain is not None):
        return None
    return _Source(case, terrain, conditions)


def _declare_terrain(source: _Source, planner: Planner) -> None:
    """Opening a terrain declares each of its files, and reads none of its levels."""
    permit = partial(planner.read, optional=True)
    if source.terrain:
        open_terrain(source.terrain, permit)
    elif source.case.source and not source.case.is_meshed:
        ras.project_terrain(source.case.source.path, permit)


def _convert(request: ConvertRequest, source: _Source, inputs: Inputs) -> Conversion:
    if source.case.is_meshed:
        return export_to_srh(source.case, accept_losses=request.accept_losses)
    choices = request.model_dump(include={"area", "split", "terrain_unit", "accept_losses"})
    permit = partial(inputs.read, optional=True)
    return convert_ras(source.case, source.terrain, conditions=source.conditions, permit=permit, **choices)


def _shortened(lines: tuple[str, ...]) -> list[str]:
    extra = len(lines) - MAX_LISTED
    return [*lines[:MAX_LISTED], *([f"And {extra:,} more."] if extra > 0 else [])]
