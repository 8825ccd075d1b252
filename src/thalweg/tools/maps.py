"""make_maps."""

import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from thalweg.formats.terrain import open_terrain
from thalweg.runtime.effects import Record
from thalweg.runtime.operation import Context, Inputs, Operation, Reply
from thalweg.runtime.planner import Planner
from thalweg.runtime.requests import Request
from thalweg.tools.inputs import Checking, strictly
from thalweg.tools.results import Moment, index_of, open_result

if TYPE_CHECKING:
    from thalweg.review.atlas import Atlas

_KINDS = {".png": "map", ".tif": "raster", ".gpkg": "outline", ".geojson": "outline"}
_PNG_BYTES, _PIXEL_BYTES = 2_000_000, 4  # on the high side


class MapsRequest(Request):
    result: str
    case: str | None = None
    layers: list[Literal["depth", "wse", "speed", "shear", "hazard"]] = []
    time: Moment = "peak"
    formats: list[Literal["png", "geotiff", "gpkg", "geojson"]] = []
    terrain: str | None = None
    terrain_unit: Literal["m", "ft"] | None = None
    crs: str | None = Field(None, description="EPSG:n or WKT.")
    pixel_size: float | None = None
    out: str | None = None


class MapsResult(Record):
    engine: str
    time: str
    crs: str | None  # its name
    terrain_unit: str | None
    warnings: list[str]


def plan(request: MapsRequest, planner: Planner) -> None:
    atlas = _open(request, planner, planner.checking)
    names = atlas.names.values() if atlas and not planner.problems else ()
    if atlas and names:
        raster_bytes = _PIXEL_BYTES * atlas.grid.width * atlas.grid.height
        planner.spend(disk_bytes=sum(raster_bytes if name.endswith(".tif") else _PNG_BYTES for name in names))
    if request.out is not None:
        with planner.checking("out"):
            folder = planner.workspace.locate(request.out)
            planner.judge.check_write(folder, size=None)
            for name in names:
                planner.write(folder / name)


def run(request: MapsRequest, context: Context) -> Reply:
    atlas = _open(request, context, strictly)
    assert atlas, "a run stops at its first problem"
    if request.out is None:
        maps = atlas.write(context.folder)
    else:
        context.workspace.runs.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".maps-", dir=context.workspace.runs) as scratch:
            maps = atlas.write(Path(scratch))
            maps.files = [context.publish(draft, Path(request.out, draft.name)) for draft in maps.files]
    solution = atlas.solution
    result = MapsResult(
        engine=solution.engine,
        time=maps.time,
        crs=maps.crs,
        terrain_unit=maps.terrain_unit,
        warnings=maps.warnings,
    )
    when = "each cell's peak" if atlas.index is None else maps.time
    place = f", in {maps.crs}" if maps.crs else "" if atlas.formats == ["png"] else ", with no CRS"
    message = f"Mapped {solution.name} at {when}, as computed by {solution.engine}{place}."
    return Reply(message, result, maps.metrics, [(_KINDS[path.suffix], path) for path in maps.files])


def _open(request: MapsRequest, inputs: Inputs, checking: Checking) -> "Atlas | None":
    from thalweg.review.atlas import Atlas  # matplotlib is slow to import

    solution = open_result(request.result, request.case, inputs, checking)
    terrain = index = None
    with checking("terrain"):
        if request.terrain is not None:
            terrain = open_terrain(inputs.read(request.terrain), partial(inputs.read, optional=True))
    if solution is None:
        return None
    with checking("time"):
        index = index_of(request.time, solution)
    choices = request.model_dump(include={"layers", "formats", "terrain_unit", "crs", "pixel_size"})
    return Atlas(solution, index, terrain=terrain, checking=checking, **choices)


MAKE_MAPS = Operation(
    name="make_maps",
    description="Flood maps (png, geotiff) and the flood outline (gpkg, geojson). Hazard is H1 to H6.",
    request=MapsRequest,
    result=MapsResult,
    plan=plan,
    run=run,
)
