"""The tool make_maps, which draws a result as pictures, rasters and a flood outline."""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BeforeValidator, Field

from thalweg.errors import ConfigError, FormatError
from thalweg.formats import ras
from thalweg.formats.model_file import ModelFile, is_model_file
from thalweg.formats.paths import Permit, read_bytes
from thalweg.formats.terrain import Terrain, is_remote
from thalweg.model.edits.fields import FileName
from thalweg.runtime.effects import Record
from thalweg.runtime.operation import Context, Inputs, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.runtime.requests import Request
from thalweg.runtime.workspace import MANIFEST_FILE, real
from thalweg.tools.inputs import read_case
from thalweg.tools.results import RequestedMoment, index_of, open_result, permit_of, seconds_for
from thalweg.tools.values import Length
from thalweg.units import LevelUnit, respelled

if TYPE_CHECKING:
    from thalweg.analysis.atlas import Atlas

_KINDS = {".png": "map", ".tif": "raster", ".gpkg": "outline", ".geojson": "outline"}
_PNG_BYTES, _PIXEL_BYTES = 2_000_000, 4  # on the high side
_CELL_SECONDS, _PIXEL_SECONDS = 2e-6, 2e-7  # for each file
_MAX_MANIFEST_BYTES = 10_000_000


class MapsRequest(Request):
    result: FileName = Field(title="A result of Thalweg, SRH-2D or HEC-RAS.")
    case: FileName | None = Field(None, title="The result's project, if it is not found by itself.")
    layers: list[Literal["depth", "wse", "speed", "shear", "hazard", "arrival", "duration"]] = Field(
        [], title="What to map, with commas between. Default: all."
    )
    time: RequestedMoment = Field("peak", title="Or a stored time, such as 6h.")
    formats: list[Literal["png", "geotiff", "gpkg", "geojson"]] = Field(
        [], title="With commas between. Default: all but geojson."
    )
    terrain: FileName | None = Field(
        None,
        description="Default: the model's own; or 'tables'.",
        title="A terrain's file; or `tables`, for none. Default: the model's own.",
    )
    terrain_unit: Annotated[LevelUnit, BeforeValidator(respelled)] | None = Field(
        None, title="The terrain's vertical unit. Default: what fits the model."
    )
    crs: str | None = Field(
        None,
        description="EPSG:n or WKT.",
        title="EPSG:2965, a .prj file, or unknown. Default: the project's.",
    )
    pixel_size: float | None = Field(None, title="In the mesh's unit. Default: by the size of its cells.")
    min_depth: Length | None = Field(
        None, title="Leave off cells with less. Default: 0.05m with rain, else 0."
    )
    out: FileName | None = Field(None, title="A folder for the outputs. Default: a new one in runs/.")


class MapsResult(Record):
    engine: str
    time: str
    crs: str | None  # its name
    terrain: str | None
    terrain_unit: str | None
    warnings: list[str]


def _plan(request: MapsRequest, planner: Planner) -> None:
    atlas = _open(request, planner)
    names = atlas.names.values() if atlas and not planner.problems else ()
    if atlas and names:
        pixels = atlas.grid.width * atlas.grid.height
        sizes = (_PIXEL_BYTES * pixels if name.endswith(".tif") else _PNG_BYTES for name in names)
        planner.spend(disk_bytes=sum(sizes))
        seconds = seconds_for(atlas.solution, _CELL_SECONDS * len(names), all_times=atlas.index is None)
        planner.takes(seconds + _PIXEL_SECONDS * pixels * len(names))
    planner.write_out(request.out, names)


@tool(MapsResult, _plan)
def make_maps(request: MapsRequest, context: Context) -> Reply:
    """Flood maps (png, geotiff) and the flood outline (gpkg, geojson). Hazard is H1 to H6."""
    atlas = _open(request, context)
    assert atlas, "a run stops at its first problem"
    drafts = context.drafts(request.out)
    maps = atlas.write(drafts.folder)
    files = drafts.publish((_KINDS[path.suffix], path) for path in maps.files)
    solution = atlas.solution
    terrain = context.workspace.show(maps.terrain) if maps.terrain else None
    result = MapsResult.taken_from(maps, engine=solution.engine, terrain=terrain)
    when = "each cell's peak" if atlas.index is None else maps.time
    place = f", in {maps.crs}" if maps.crs else "" if atlas.formats == ["png"] else ", with no CRS"
    ground = f", on the terrain {result.terrain}" if result.terrain else ""
    message = f"Mapped {solution.name} at {when}, as computed by {solution.engine}{ground}{place}."
    return Reply(message, result, maps.metrics, files)


def _open(request: MapsRequest, inputs: Inputs) -> "Atlas | None":
    from thalweg.analysis.atlas import TABLES, Atlas  # Pillow is slow to import
    from thalweg.analysis.basis import Basis, choose_basis

    solution = open_result(inputs, request.result, request.case)
    index, basis, permit = None, Basis(), permit_of(inputs)
    with inputs.checking("terrain"):
        given = None if request.terrain is None or request.terrain == TABLES else inputs.read(request.terrain)
        if solution and request.terrain != TABLES:
            project, known = (
                partial(_project_terrain, request, inputs, permit),
                _case_terrain(request, inputs),
            )
            basis = choose_basis(solution, given, request.terrain_unit, project, permit, known)
    if solution is None:
        return None
    with inputs.checking("time"):
        index = index_of(request.time, solution)
    choices = request.model_dump(include={"layers", "formats", "crs", "pixel_size"})
    least = request.min_depth.metres if request.min_depth else None
    return Atlas(solution, index, basis=basis, min_depth=least, checking=inputs.checking, **choices)


def _case_terrain(request: MapsRequest, inputs: Inputs) -> list[Path]:
    ground = read_case(inputs, request.case).ground if request.case else None
    return [Path(each.path) for each in ground.files] if ground else []


def _project_terrain(request: MapsRequest, inputs: Inputs, permit: Permit) -> Terrain:
    project = inputs.read(request.case or request.result)
    if is_model_file(project):
        if (base := ModelFile(project).base) is None:
            raise ConfigError("this result doesn't record the terrain that its model was meshed from")
        project = base
    elif not ras.is_control_file(project):
        project = _project_of_run(project.with_name(MANIFEST_FILE), permit)
    return ras.project_terrain(project, permit)


def _project_of_run(manifest: Path, permit: Permit) -> Path:
    """The HEC-RAS project among the inputs that a run's manifest lists. The result itself names none."""
    permit(manifest)
    with suppress(FormatError, ValueError, LookupError, TypeError, RecursionError):
        for each in json.loads(read_bytes(manifest, _MAX_MANIFEST_BYTES))["inputs"]:
            # A path is from the run's workspace, which holds runs/ and the run's folder in that.
            project: Path = real(manifest).parents[2] / each["path"]
            if ras.is_control_file(project) and not is_remote(each["path"]):
                return project
    raise ConfigError("this result doesn't say which project it is of; give that as the case")
