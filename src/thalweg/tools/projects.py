"""inspect_project and edit_project."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema

from thalweg.errors import ConfigError, DeniedError, PlatformError, counted, listing
from thalweg.formats import saving
from thalweg.formats.copying import lost_friction
from thalweg.formats.editing import apply_with_files
from thalweg.formats.meshed_export import export_to_srh
from thalweg.formats.model_file import Contents, Variant, is_model_file
from thalweg.formats.model_file.contents import MAX_VARIANTS
from thalweg.model import Case
from thalweg.model.changes import Change
from thalweg.model.edits.fields import FileName
from thalweg.runtime.effects import Record
from thalweg.runtime.operation import Context, Inputs, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.tools.edits import Edits, with_edits
from thalweg.tools.inputs import CaseRequest, edit_files
from thalweg.tools.project_summary import ProjectSummary, summarise
from thalweg.tools.saving import (
    contents_of,
    destination,
    draft_contents,
    plan_copy,
    with_variants,
)
from thalweg.tools.slow_meshing import slow_meshing
from thalweg.units import Quantity

MAP_FILE = "model.png"


class InspectRequest(CaseRequest):
    map: bool = Field(True, title="Draw the mesh, with all that is on it.")


def _variants(description: str) -> Any:
    items = {"type": "object", "additionalProperties": True}
    return WithJsonSchema({"type": "array", "items": items, "description": description})


_Variants = Annotated[list[Variant], Field(max_length=MAX_VARIANTS)]


class EditRequest(CaseRequest):
    set: Edits = []
    add_scenarios: Annotated[
        _Variants, _variants('Designs: [{"name":"existing"},{"name":"new","edit":[edits]}].')
    ] = Field([], title="A design for a study, with its name and its list of edits.")
    add_events: Annotated[_Variants, _variants("Floods, likewise.")] = Field([], title="A flood, likewise.")
    format: Literal["project", "model"] | None = Field(
        None,
        description="A copy in the vendor's format, or a model file. Default: as `case`, or as `out`.",
        title="A copy of the project, or a model file over it.",
    )
    out: FileName | None = Field(
        None, description="A folder, if not a new one under runs/; or a .toml to write."
    )

    @property
    def saves_model(self) -> bool:
        if self.format:
            return self.format == "model"
        return self.adds_variants or is_model_file(Path(self.case)) or is_model_file(Path(self.out or ""))

    @property
    def adds_variants(self) -> bool:
        return bool(self.add_scenarios or self.add_events)


class EditResult(Record):
    case: str
    changes: list[Change]
    lost: list[str] = []  # what a meshed model holds and its SRH-2D project can't


def _plan_inspection(request: InspectRequest, planner: Planner) -> None:
    if not slow_meshing(request, planner):
        request.checked(planner)


@tool(ProjectSummary, _plan_inspection, read_only=True)
def inspect_project(request: InspectRequest, context: Context) -> Reply:
    """Describe and draw a project: mesh, times, materials, boundaries, rain, unsupported features."""
    case = request.opened(context)
    mesh, quantity = case.mesh, case.units.quantity
    parts = [
        f"{mesh.cell_count:,} cells",
        counted(len(case.materials), "material"),
        counted(len(case.boundaries), "boundary", "boundaries"),
        *([counted(len(case.sources), "source")] if case.sources else ()),
        *([counted(len(case.structures), "structure")] if case.structures else ()),
        *(["rain with losses" if case.losses else "rain"] if case.rains else ()),
    ]
    message = f"{case.title}: {', '.join(parts[:-1])} and {parts[-1]}."
    if case.unsupported:
        message += " It holds features that the embedded engine can't model."
    metrics = {
        "cells": Quantity(mesh.cell_count, "1"),
        "area": quantity(mesh.areas.sum(), "area"),
    }
    if math.isfinite(lowest := mesh.bed.min()):  # a HEC-RAS geometry may have neither tables nor terrain
        metrics |= {"min_bed": quantity(lowest, "length"), "max_bed": quantity(mesh.bed.max(), "length")}
    summary = summarise(case, context.read(request.case), context)
    return Reply(message, summary, metrics, _draw(case, context, summary.warnings) if request.map else ())


def _draw(case: Case, context: Context, warnings: list[str]) -> list[tuple[str, Path]]:
    from thalweg.analysis.model_map import draw_model  # Pillow is slow to import

    try:
        if context.judge.is_protected(context.folder):
            raise DeniedError("the policy protects runs/")
        return [("map", draw_model(case, context.output(MAP_FILE)))]
    except (OSError, DeniedError, PlatformError) as error:  # as in a folder that may only be read
        warnings.append(f"The picture could not be saved: {error}")
        return []


def _plan_edit(request: EditRequest, planner: Planner) -> None:
    case = _edited(request, planner)
    out, name = destination(request.out)
    is_sound = False
    if case and request.adds_variants:
        _check_variants(request, case, planner)
    with planner.checking("case"):
        if case and not request.saves_model:
            case = _as_project(case)[0]
            plan_copy(case, planner)
            is_sound = True
    with planner.checking("case" if out is None else "out"):
        folder = planner.workspace.runs if out is None else planner.workspace.locate(out)
        if out is not None:
            planner.judge.check_write(folder, size=None)
        # This drafts the copy, so a change that its format can't hold is refused here.
        names = saving.project_names(case, folder) if case and is_sound else [name] * request.saves_model
        for each in names if out is not None else ():
            planner.write(folder / each)


@tool(EditResult, _plan_edit)
def edit_project(request: EditRequest, context: Context) -> Reply:
    """Save edits as a copy of the project, or as a model file. The original never changes."""
    case = _edited(request, context)
    assert case, "a run stops at its first problem"
    out, name = destination(request.out)
    drafts = context.drafts(out)
    lost: tuple[str, ...] = ()
    held = ""
    if request.saves_model:
        contents = _contents(request, case, context)
        draft, held = draft_contents(contents, drafts, name), _held(contents) * request.adds_variants
    else:
        project, lost = _as_project(case)
        draft = saving.write_project(project, drafts.folder)
    files = drafts.publish([("case", draft)])
    shown = context.workspace.show(files[0][1])
    warnings = [*(each.warning for each in case.changes), not request.saves_model and saving.lost_names(case)]
    warnings += ["It is an SRH-2D project, which has lost these.", *lost] if lost else []
    message = " ".join(
        [f"Wrote {shown}; the original is unchanged.{held}", *(each for each in warnings if each)]
    )
    return Reply(message, EditResult(case=shown, changes=list(case.changes), lost=list(lost)), files=files)


def _contents(request: EditRequest, case: Case, inputs: Inputs) -> Contents:
    contents = contents_of(request, request.set, case, inputs)
    for key, added in (("scenario", request.add_scenarios), ("event", request.add_events)):
        with inputs.checking(f"add_{key}s"):
            contents = with_variants(contents, key, added, inputs)
    return contents


def _held(contents: Contents) -> str:
    lists = (("scenarios", contents.scenario), ("events", contents.event))
    held = "".join(f" Its {key} are {listing(each.name for each in found)}." for key, found in lists if found)
    return f"{held} A study compares each scenario with the first."


def _check_variants(request: EditRequest, case: Case, planner: Planner) -> None:
    """Try each on the case. A scenario is tried after the first event, since it may scale that one's rain."""
    for index, event in enumerate(request.add_events):
        with_edits(case, event.edit, planner, f"add_events[{index}].edit")
    events = _contents(request, case, planner).event
    if events and request.add_scenarios:
        case = apply_with_files(case, events[0].edit, edit_files(planner), lambda *told_above: None) or case
    for index, scenario in enumerate(request.add_scenarios):
        with_edits(case, scenario.edit, planner, f"add_scenarios[{index}].edit")


def _as_project(case: Case) -> tuple[Case, tuple[str, ...]]:
    """The case to write in a vendor's format, and what it has lost on the way."""
    if not case.is_meshed:
        return case, lost_friction(case)
    conversion = export_to_srh(case)
    return conversion.case, (*conversion.lost, *conversion.warnings)


def _edited(request: EditRequest, inputs: Inputs) -> Case | None:
    with inputs.checking("format"):
        if request.format == "project" and is_model_file(Path(request.out or "")):
            raise ConfigError("a copy of a project goes in a folder, but `out` names a model file")
        if request.format == "project" and request.adds_variants:
            raise ConfigError("only a model file can hold scenarios and events")
    return with_edits(request.checked(inputs), request.set, inputs)
