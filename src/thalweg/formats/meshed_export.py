"""A meshed model as a case that `srh.write_project` can write, with an account of what changed."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from thalweg.errors import ConfigError, UnsupportedFeatureError, listing
from thalweg.formats.copying import lost_friction
from thalweg.formats.ground import open_ground
from thalweg.formats.ras.conversion import BedShift, Conversion
from thalweg.formats.ras.conversion_mesh import lost_ground, plain_mesh
from thalweg.formats.ras.conversion_run import lost_inside
from thalweg.model import Boundary, Case, Curve, Frame, Inflow, Mesh, NormalDepth, Settings
from thalweg.model.arrays import Floats, Indices
from thalweg.model.clock import automatic_settings
from thalweg.model.spatial import Surface
from thalweg.model.steadiness import runs_to_equilibrium
from thalweg.units import HOUR

_COARSER = (
    "Without subgrid tables its water levels will differ from the model's, and are usually higher. "
    "Compare a run of each, and use smaller cells until they agree."
)


def export_to_srh(case: Case, *, accept_losses: bool = False) -> Conversion:
    """Convert a meshed model to a case of triangles and quads, which `write_project` writes for SRH-2D.

    Args:
        case: One whose model file has a [mesh] table.
        accept_losses: Convert even if a source, rain, a structure or the like is lost, which makes the
            project another flood.
    """
    if not (case.is_meshed and case.ground and case.ground.terrain):
        raise ConfigError(f"{case.name} was not meshed from a terrain")
    if (left_out := [*lost_inside(case), *_lost_water(case)]) and not accept_losses:
        raise UnsupportedFeatureError(
            f"an SRH-2D project would be another flood than {case.title}, since it would lack "
            f"{listing(left_out, 5)}. Let water in at an inlet; or, to write the project without them, use "
            "convert with accept_losses (--accept-losses)"
        )
    source, terrain = case.mesh, case.ground.terrain[0]
    cells = np.arange(source.cell_count)
    mesh, parents, numbers = plain_mesh(source, cells, True, "change the cell size or the outline there")
    levels = _node_levels(mesh, parents, source, numbers, open_ground(case.ground, source.reference))
    mesh = mesh.with_node_bed(levels)
    settings, run_losses = _run(case)
    plain = Case(
        case.title,
        mesh,
        case.materials,
        case.cell_materials[parents],
        tuple(_plain_boundary(each, numbers) for each in case.boundaries),
        settings,
        case.start if isinstance(case.start, str) else "dry",
        case.monitor_points,
        tuple(replace(each, nodes=numbers[each.nodes]) for each in case.monitor_lines),
        units=case.units,
    )
    detail = [f"The {each}." for each in lost_ground(source, cells, levels[numbers[:-1]])]
    return Conversion(
        plain,
        case.name,
        Path(terrain.path),
        "m" if terrain.unit_size == 1 else "ft",
        BedShift.of(mesh, source, parents),
        tuple(left_out),
        (*_mesh_losses(case, mesh), *detail, *run_losses),
        (),
        (_COARSER,),
    )


def _lost_water(case: Case) -> Iterator[str]:
    yield from map(str, case.unsupported)
    if isinstance(case.start, Frame) and case.start.wet.any():
        yield f"the water that it starts with, in {case.start.wet.sum():,} cells"
    for each in case.boundaries:
        if isinstance(each.condition, Inflow) and min(each.condition.discharge.y) < 0:
            yield f"the water that {each.target} takes out"


def _node_levels(mesh: Mesh, parents: Indices, source: Mesh, numbers: Indices, surface: Surface) -> Floats:
    """The ground at each node. One on a breakline is raised to the crest that the faces there hold."""
    assert source.subgrid, "a meshed model has its tables"
    levels = surface.at(mesh.nodes)
    sills, _, means = source.subgrid.face_levels()
    ends = numbers[source.faces.nodes]
    # The outline may run along the terrain's very edge, where it has no level.
    nearby = np.full(len(levels), -np.inf)
    np.maximum.at(nearby, mesh.cells[:, 0], source.bed[parents])
    np.maximum.at(nearby, ends, means[:, None])
    levels = np.where(np.isnan(levels), nearby, levels)
    np.maximum.at(levels, ends, sills[:, None])
    return levels


def _plain_boundary(boundary: Boundary, numbers: Indices) -> Boundary:
    match condition := boundary.condition:
        case NormalDepth(slope):
            condition = NormalDepth(slope)
        case Inflow(flow):
            condition = Inflow(Curve(flow.x, tuple(max(each, 0.0) for each in flow.y)))
    return replace(boundary, nodes=numbers[boundary.nodes], condition=condition)


def _run(case: Case) -> tuple[Settings, list[str]]:
    """A run that SRH-2D can be given, and what that changes."""
    old, lost = case.settings, []
    is_steady = runs_to_equilibrium(case)
    new = Settings(
        old.end_time,
        old.output_interval,
        start_time=old.start_time,
        steady=is_steady,
        eddy_coefficient=old.eddy_coefficient or Settings.eddy_coefficient,
    )
    if old.automatic_end:
        new = replace(new, end_time=old.end_time + automatic_settings(case.mesh).end_time)
        lost.append(f"Running until the flow settles: the project ends at {new.end_time / HOUR:.4g} h.")
    if not is_steady and old.start == "settled":
        lost.append("Any spin-up to a base flow: SRH-2D starts as the project is written.")
    names = ("eddy_coefficient", "smagorinsky_coefficient", "diffusion_wave", "drying_depth", "max_step")
    lost += [
        f"The setting {name} = {getattr(old, name)}: the project has SRH-2D's usual one."
        for name in names
        if getattr(old, name) != getattr(new, name)
    ]
    lost += [
        f"The choice of one water level along {each.target}."
        for each in case.boundaries
        if isinstance(each.condition, NormalDepth) and each.condition.one_level
    ]
    return new, lost


def _mesh_losses(case: Case, mesh: Mesh) -> Iterator[str]:
    source = case.mesh
    yield "Subgrid tables: the ground runs straight from node to node."
    if source.constrictions is not None:
        yield "The gaps between buildings that are smaller than the cells, and the head that is lost in them."
    if count := int(((source.cells >= 0).sum(axis=1) > 4).sum()):
        yield f"{count:,} cells of over four sides: they are cut up, which gives {mesh.cell_count:,} in all."
    sides = source.faces.cells
    cell_n = case.manning_n[np.where(sides < 0, sides[:, :1], sides)]
    if count := int((~np.isclose(cell_n, case.face_manning_n[:, None])).any(axis=1).sum()):
        yield f"Manning's n by face: {count:,} of {len(sides):,} faces differ from a cell beside them."
    yield from lost_friction(case)
    if source.crs:
        yield "The projection: coordinates are unchanged, but SRH-2D's files don't name it."
    if names := [
        f"{each.name} is node string {at}" for at, each in enumerate(case.boundaries, 1) if each.name
    ]:
        yield f"The names of boundaries: {listing(names)}."
