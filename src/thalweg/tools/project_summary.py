"""What inspect_project says of a case."""

from pathlib import Path

import numpy as np

from thalweg.analysis import features
from thalweg.formats.model_file import ModelFile, is_model_file
from thalweg.model import Case
from thalweg.model.boundaries import Inflow, describe
from thalweg.model.case_inputs import losses_input, rain_input
from thalweg.model.changes import Change
from thalweg.model.guides import Breakline, Refinement
from thalweg.model.sources import Losses, Rain, WaterSource
from thalweg.model.structures import Structure
from thalweg.runtime.effects import Record
from thalweg.runtime.operation import Context
from thalweg.units import HOUR, Quantity

MAX_LISTED = 100

_LISTS = (
    *("materials", "boundaries", "sources", "rains", "losses", "structures"),
    *("monitor_points", "monitor_lines", "unsupported", "changes"),
)


class Extent(Record):
    unit: str
    x: tuple[float, float]
    y: tuple[float, float]


class MeshSummary(Record):
    cells: int
    faces: int
    smallest_cell: Quantity  # the square root of its area
    median_cell: Quantity
    largest_cell: Quantity
    subgrid_tables: bool
    crs: str | None  # its name
    terrain: list[str]  # the files that its tables were built from
    breaklines: int
    refinements: int


class MaterialSummary(Record):
    id: int
    name: str
    manning_n: float
    cells: int


class BoundarySummary(Record):
    id: int
    name: str
    kind: str
    condition: str
    lowest_bed: Quantity | None  # None where the project's ground is absent
    ends: list[tuple[float, float]]


class SourceSummary(Record):
    id: int
    name: str
    flow: str
    cells: int
    x: float
    y: float


class RainSummary(Record):
    rain: str
    area: Quantity


class LossesSummary(Record):
    method: str
    parameters: str
    area: Quantity


class StructureSummary(Record):
    id: int
    name: str
    kind: str
    ends: list[tuple[float, float]]


class MonitorPointSummary(Record):
    id: int
    name: str
    x: float
    y: float


class ProjectSummary(Record):
    name: str
    units: str
    extent: Extent
    mesh: MeshSummary
    steady: bool
    start: str
    start_time: Quantity
    end_time: Quantity
    until_settled: bool  # nobody chose the end, so the run goes on past it if need be
    output_interval: Quantity
    materials: list[MaterialSummary]
    boundaries: list[BoundarySummary]
    sources: list[SourceSummary]
    rain: list[RainSummary]
    losses: list[LossesSummary]
    structures: list[StructureSummary]
    monitor_points: list[MonitorPointSummary]
    monitor_lines: list[int]
    monitor_line_names: dict[int, str]  # of those that have one
    unsupported: list[str]  # what stops the embedded engine
    can_be_left_out: list[str]  # the features among those that a leave_out edit takes
    scenarios: list[str]
    events: list[str]
    changes: list[Change]  # what a model file does to its base
    warnings: list[str]
    files: list[str]
    left_out: dict[str, int]  # how many more each list has


def summarise(case: Case, path: Path, context: Context) -> ProjectSummary:
    """The summary of a case that was read from `path`."""
    model = ModelFile(path).contents if is_model_file(path) else None
    mesh, settings, size = case.mesh, case.settings, case.mesh.unit_size
    files = case.source.files if case.source else ()
    counts = {name: len(getattr(case, name)) for name in _LISTS} | {"files": len(files)}
    cells = np.bincount(case.cell_materials, minlength=len(case.materials))
    x, y = (np.round([axis.min() / size, axis.max() / size], 6).tolist() for axis in mesh.nodes.T)
    return ProjectSummary(
        name=case.name,
        units=case.units,
        extent=Extent(unit=mesh.unit, x=x, y=y),
        mesh=_mesh(case, context),
        steady=settings.steady,
        start=case.start if isinstance(case.start, str) else "given levels",
        start_time=Quantity(settings.start_time / HOUR, "h"),
        end_time=Quantity(settings.end_time / HOUR, "h"),
        until_settled=settings.automatic_end,
        output_interval=Quantity(settings.output_interval / HOUR, "h"),
        materials=[
            MaterialSummary.taken_from(each, cells=int(count))
            for each, count in zip(case.materials[:MAX_LISTED], cells, strict=False)
        ],
        boundaries=_boundaries(case),
        sources=[_source(case, each) for each in case.sources[:MAX_LISTED]],
        rain=[_rain(case, each) for each in case.rains[:MAX_LISTED]],
        losses=[_losses(case, each) for each in case.losses[:MAX_LISTED]],
        structures=[_structure(case, each) for each in case.structures[:MAX_LISTED]],
        monitor_points=[
            MonitorPointSummary.taken_from(each, x=round(each.x / size, 6), y=round(each.y / size, 6))
            for each in case.monitor_points[:MAX_LISTED]
        ],
        monitor_lines=[each.id for each in case.monitor_lines[:MAX_LISTED]],
        monitor_line_names={each.id: each.name for each in case.monitor_lines[:MAX_LISTED] if each.name},
        unsupported=list(map(str, case.unsupported[:MAX_LISTED])),
        can_be_left_out=sorted({each.feature for each in case.unsupported if each.can_be_left_out}),
        scenarios=[each.name for each in model.scenario] if model else [],
        events=[each.name for each in model.event] if model else [],
        changes=list(case.changes[:MAX_LISTED]),
        warnings=list(case.source.warnings if case.source else ()),
        files=[context.workspace.show(file) for file in files[:MAX_LISTED]],
        left_out={name: count - MAX_LISTED for name, count in counts.items() if count > MAX_LISTED},
    )


def _mesh(case: Case, context: Context) -> MeshSummary:
    mesh, guides = case.mesh, case.guides or ()
    least, usual, most = (Quantity(float(f"{each:.4g}"), mesh.unit) for each in features.cell_widths(mesh))
    terrain = case.ground.terrain if case.ground else ()
    return MeshSummary(
        cells=mesh.cell_count,
        faces=len(mesh.faces.nodes),
        smallest_cell=least,
        median_cell=usual,
        largest_cell=most,
        subgrid_tables=mesh.subgrid is not None,
        crs=features.crs_name(mesh),
        terrain=[context.workspace.show(Path(each.path)) for each in terrain[:MAX_LISTED]],
        breaklines=sum(isinstance(each, Breakline) for each in guides),
        refinements=sum(isinstance(each, Refinement) for each in guides),
    )


def _boundaries(case: Case) -> list[BoundarySummary]:
    return [
        BoundarySummary(
            id=each.id,
            name=each.name,
            kind=each.condition.kind,
            condition=describe(each.condition, case.units),
            lowest_bed=None if np.isnan(bed := case.lowest_bed(each)) else case.units.quantity(bed, "length"),
            ends=np.round(case.mesh.nodes[each.nodes[[0, -1]]] / case.mesh.unit_size, 6).tolist(),
        )
        for each in case.boundaries[:MAX_LISTED]
    ]


def _structure(case: Case, structure: Structure) -> StructureSummary:
    line = structure.line / case.mesh.unit_size
    ends = np.round(line[[0, -1]], 6).tolist() if len(line) else []
    return StructureSummary.taken_from(structure, ends=ends)


def _source(case: Case, source: WaterSource) -> SourceSummary:
    x, y = np.round(features.source_place(case, source) / case.mesh.unit_size, 2).tolist()
    flow = describe(Inflow(source.discharge), case.units)
    return SourceSummary(id=source.id, name=source.name, flow=flow, cells=len(source.cells), x=x, y=y)


def _rain(case: Case, rain: Rain) -> RainSummary:
    given, units = rain_input(case, rain), case.units
    return RainSummary(rain=features.rain_in_words(given, units), area=units.quantity(given.area, "area"))


def _losses(case: Case, losses: Losses) -> LossesSummary:
    given = losses_input(case, losses)
    method, values = features.losses_in_words(given, case.units)
    area = case.units.quantity(given.area, "area")
    return LossesSummary(method=method, parameters=values, area=area)
