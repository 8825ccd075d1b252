"""new_model: a model file over a terrain."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from thalweg.errors import ConfigError, ThalwegError, blaming
from thalweg.formats.model_file import Contents
from thalweg.formats.model_file.contents import DEFAULT_N, MeshTable
from thalweg.formats.model_file.template import guessed_boundaries, template
from thalweg.formats.model_file.writer import relative_name
from thalweg.meshing.valleys import valleys_across
from thalweg.meshing.voids import refuse_voids
from thalweg.model.edits import Edit
from thalweg.model.edits.fields import FILE_OR_VALUE, Area, FileName, Flow, Length, named_files
from thalweg.model.guides import Guide
from thalweg.runtime.effects import Record
from thalweg.runtime.operation import Context, Inputs, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.runtime.requests import Request
from thalweg.tools.edits import Edits, plan_edits, with_edits
from thalweg.tools.inputs import declare_file, edit_files
from thalweg.tools.saving import destination
from thalweg.units import LevelUnit, Quantity, respelled

if TYPE_CHECKING:
    from thalweg.formats.model_file.meshed import Site

# Names of files and folders that don't tell one model from another.
_COMMON_NAME = re.compile(
    r"([\W_\d]|model|terrains?|dem|dtm|dsm|lidar|elevation|ground|tiles|outline|area|gis|data|inputs?|project)*",
    re.IGNORECASE,
)

_Unit = Annotated[LevelUnit, BeforeValidator(respelled)]
_POINTS = {"type": "array", "items": {"type": "array", "items": {"type": "number"}}}
_Outline = Annotated[Area, FILE_OR_VALUE, WithJsonSchema({"anyOf": [{"type": "string"}, _POINTS]})]


class NewModelRequest(Request):
    terrain: FileName = Field(description="A GeoTIFF, .asc, .img or .vrt, or a folder of tiles.")
    cell_size: Length = Field(description='As in "10 m".', title="The width of the cells, as in 10m.")
    outline: _Outline | None = Field(
        None,
        description="A GIS file or [[x, y], ...]. Default: all the terrain.",
        title="The area to mesh. Default: all the terrain.",
    )
    n: Annotated[float, Field(ge=0.001, le=1)] = Field(DEFAULT_N, title="Manning's n outside any zone.")
    flow: Flow | None = Field(
        None,
        description="Adds an inlet and an exit where valleys cross the outline.",
        title="A flow or its table. An inlet and an exit are put where valleys cross the outline.",
    )
    vertical_unit: _Unit | None = Field(None, title="Of the terrain's levels, if it states none.")
    crs: str | None = Field(None, title="The coordinate system to model in, if not the terrain's own.")
    set: Edits = []
    out: FileName | None = Field(
        None, description="A .toml to write, if not under runs/.", title="The model file to write."
    )

    @property
    def mesh(self) -> MeshTable:
        return MeshTable.model_validate(self.model_dump(include=set(MeshTable.model_fields)))


class NewModel(Record):
    case: str
    guessed: list[dict[str, Any]]  # an inlet and an exit, which are in use only if a flow was given
    warnings: list[str]


def _plan(request: NewModelRequest, planner: Planner) -> None:
    if site := _site(request, planner):
        guides: list[Guide] = []
        with suppress(ThalwegError):  # the run gives the same error
            guides += (
                each for edit in request.set for each in edit.guides(site.reference, edit_files(planner))
            )
        planner.takes(site.meshing(guides).seconds)
    plan_edits(request.set, planner)
    if flow := named_files(request).get("flow"):
        with planner.checking("flow"):
            declare_file(flow, planner)
    out, name = destination(request.out)
    planner.write_out(out, [name])


@tool(NewModel, _plan)
def new_model(request: NewModelRequest, context: Context) -> Reply:
    """Start a model file from a terrain, and mesh it. Then see it with inspect_project."""
    site, files = _site(request, context), edit_files(context)
    assert site, "a run stops at its first problem"
    valleys = valleys_across(site.outline, site.surface, site.cell_size)
    if request.flow and len(valleys) < 2:
        raise ConfigError(
            "only one valley crosses the outline, so an inlet can't be placed; "
            "leave out the flow, and add an inlet or a source"
        )
    drawn = {each.kind for each in request.set}
    flow = request.flow or f"100 {site.units.unit('discharge')}"
    guessed = [each for each in guessed_boundaries(valleys, site.reference, flow) if each.kind not in drawn]
    edits = [*request.set, *(guessed if request.flow else ())]
    out, name = destination(request.out)
    drafts = context.drafts(out)
    draft = drafts.folder / name
    guides = [guide for each in edits for guide in each.guides(site.reference, files)]
    guides += (guide for each in edits for guide in each.ground_guides(site.reference, site.ground, files))
    case = site.case(draft, guides)
    case = with_edits(case, edits, context) or case

    def whole(name: str) -> str:
        return str(context.workspace.locate(name))

    contents = Contents(
        name=_name(request, context.workspace.root), mesh=site.settled_table(), edit=request.set
    )
    folder = drafts.out or drafts.folder
    guessed = [each.with_file_names(lambda name: relative_name(whole(name), folder)) for each in guessed]
    draft.write_text(
        template(contents.with_file_names(whole), folder, site.reference.unit, guessed, bool(request.flow)),
        "utf-8",
    )
    published = drafts.publish([("case", draft)])
    warnings = [*site.warnings(), *(each.warning for each in case.changes if each.warning)]
    result = NewModel(
        case=context.workspace.show(published[0][1]), guessed=[*map(Edit.fields, guessed)], warnings=warnings
    )
    metrics = {
        "cells": Quantity(case.mesh.cell_count, "1"),
        "area": case.units.quantity(case.mesh.areas.sum(), "area"),
    }
    return Reply(
        f"Wrote {result.case}, with {case.mesh.cell_count:,} cells. {_next_step(request, guessed)}",
        result,
        metrics,
        published,
    )


def _site(request: NewModelRequest, inputs: Inputs) -> "Site | None":
    from thalweg.formats.model_file.meshed import Site  # GIS libraries are slow to import

    try:
        site = Site(request.mesh, edit_files(inputs))
        with blaming("outline"):
            refuse_voids(site.surface, site.outline, site.reference)
        return site if site.cell_size else None
    except ThalwegError as error:
        with inputs.checking(error.field or "terrain"):
            raise
    return None


def _name(request: NewModelRequest, workspace: Path) -> str:
    """The first name that tells: of the model file, the terrain, the outline, or a folder around them."""
    files = [Path(destination(request.out)[1]), Path(request.terrain)]
    files += [Path(request.outline.partition("|")[0])] if isinstance(request.outline, str) else []
    names = [*(each.stem for each in files), *(each.name for each in files[1].parents[:2]), workspace.name]
    return next((each for each in names if not _COMMON_NAME.fullmatch(each)), files[1].stem)[:100]


def _next_step(request: NewModelRequest, guessed: list[Edit]) -> str:
    if request.flow and guessed:
        places = " and the ".join(each.kind for each in guessed)
        return f"The place of the {places} is a guess from the terrain, so inspect it before you run it."
    if request.set:
        return "Inspect it, then run it."
    return (
        "It has no water yet. Make it again with a flow, to use the inlet and the exit that it holds as "
        "comments. Or add an edit of the kind inlet, source, rain or pool."
    )
