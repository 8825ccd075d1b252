"""The crests of new embankments: their roughness, and whether they may pass over 15% too much water."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from thalweg.model.arrays import Floats, Indices
from thalweg.model.case_data import CREST_MATERIAL, CaseData, Crest
from thalweg.model.changes import rounded
from thalweg.model.coverage import cells_under
from thalweg.model.earthworks.barriers import is_slender
from thalweg.model.edits.base import AnyCase
from thalweg.model.edits.zones import place_among
from thalweg.model.ground import Patch
from thalweg.model.mesh import Mesh
from thalweg.model.source_shares import with_sources_spread
from thalweg.model.zoning import with_crest_of
from thalweg.units import GRAVITY

# Firm gravel, between asphalt and short grass. It gives a road of two lanes HDS-5's weir coefficient.
_CREST_N = 0.02
_WIDEST = 60.0  # m: wider fill than a motorway's is new land, whose cover only a zone can give
_LEAST_HEIGHT = 0.1  # m
_LEAST_HEAD = 0.3  # m: under this, 15% of the flow is within 3 cm of level
# g n^2 width / head^(4/3), at which a crest with no friction passes 15% more than the backwater curve from
# critical depth at its brink allows.
_FRICTION = 0.15
_FEW_CELLS = 0.4, 4  # widths of a crest, in flat cells, between which it has passed 15% too much
_SHOULDER = 0.75  # of the height of the fill beside it
_LEVEL_TOP = 0.05  # m: a fall across a crest that moves its headwater by under 3 cm
_MUCH = 0.25  # of a crest's faces


def crests_of(
    before: CaseData, after: CaseData, patches: Sequence[Patch], edit: Mapping[str, Any]
) -> Iterator[Crest]:
    """The embankments among the patches of an edit. The solver adds the friction of a level top."""
    mesh, banks = after.mesh, np.concatenate([shapely.get_parts(each.polygons) for each in patches])
    banks = banks if patches[0].line else banks[is_slender(banks)]
    faces = np.flatnonzero((mesh.sills > before.mesh.sills + _LEAST_HEIGHT) & (mesh.faces.cells[:, 1] >= 0))
    if mesh.subgrid:
        faces = np.intersect1d(faces, () if mesh.raised_faces is None else mesh.raised_faces).astype(int)
    if not (len(banks) and len(faces)):
        return
    width, beside = 2 * shapely.area(banks).sum() / shapely.length(banks).sum(), mesh.faces.cells[faces]
    is_thin = mesh.sills[faces] > mesh.bed[beside].max(axis=1) + _LEAST_HEIGHT
    # Water on a shoulder, which stands lower than the faces beside it, does not overtop.
    heights, highest = (mesh.sills - before.mesh.sills)[faces], np.zeros(mesh.cell_count)
    np.maximum.at(highest, beside, heights[:, None])
    top = faces[heights > _SHOULDER * highest[beside].max(axis=1)]
    cells = _cells_on_top(mesh, top, mesh.bed - before.mesh.bed, highest)
    points = _places_on_top(mesh, top, patches, banks, width)
    is_level = not any(each.terrain for each in patches)
    has_own_n = "n" in edit or (is_level and width <= _WIDEST and _stands_out(mesh, top, points, banks))
    if patches[0].height is not None:  # its top follows the old ground
        rises, runs = (np.diff(each[beside], axis=1)[:, 0] for each in (before.mesh.bed, mesh.centroids))
        is_level = bool(np.median(np.abs(rises) / np.hypot(*runs.T)) * width < _LEVEL_TOP)
    doubt = ""
    if after.settings.diffusion_wave:
        doubt = "the diffusion wave has no critical flow, so far too much may pass"
    elif not mesh.subgrid:
        if _FEW_CELLS[0] < width / np.sqrt(np.median(mesh.areas[beside])) < _FEW_CELLS[1]:
            doubt = "a crest that is so few flat cells wide may pass a quarter too much"
    elif not is_level and is_thin.mean() > _MUCH:
        n = edit.get("n", _CREST_N) if has_own_n else np.median(after.face_manning_n[faces[is_thin]])
        head = (GRAVITY * n**2 * width / _FRICTION) ** 0.75
        if head > _LEAST_HEAD:
            doubt = (
                "its crest is too narrow for the cells to feel its friction, so it may pass over 15% too "
                f"much at heads under {rounded(round(head, 1), 'length', after.units)}"
            )
    bare, waits_for = np.full(len(top), -1), edit if has_own_n else None
    yield Crest(top, mesh.sills[top], width * is_level, doubt, cells, points, bare, waits_for)


def with_crest_laid(case: AnyCase, edit: Mapping[str, Any]) -> AnyCase:
    """The case with a material on the crest that an edit has raised, which the edit's record then names."""
    if not (crest := next((each for each in case.crests if each.waits_for == edit), None)):
        return case
    materials, changes = list(case.materials), list(case.changes)
    name, n = (f"{CREST_MATERIAL} {edit['n']:g}", edit["n"]) if "n" in edit else (CREST_MATERIAL, _CREST_N)
    # A new embankment must not undo a calibration of those before it.
    is_known = any(each.name.strip().casefold() == name for each in materials)
    place = place_among(materials, name, None if is_known else n)
    words = f", with n = {materials[place].manning_n:g} on top as {materials[place].target}"
    at = next(at for at, each in enumerate(changes) if each.edit == edit and words not in each.after)
    changes[at] = replace(changes[at], after=changes[at].after + words)
    case = replace(case, materials=tuple(materials), changes=tuple(changes))
    return with_sources_spread(with_crest_of(case, crest, place))


def _cells_on_top(mesh: Mesh, faces: Indices, rises: Floats, heights: Floats) -> Indices:
    """The cells beside a crest's faces that have risen by most of its height there."""
    pairs = mesh.faces.cells[faces]
    is_on_top = rises[pairs] > _SHOULDER * heights[pairs]
    if not mesh.subgrid:
        # The thin flow onto a flat cell has half of its friction from the cell on the slope before it.
        is_on_top |= is_on_top[:, ::-1] & (rises[pairs] > _MUCH * heights[pairs])
    return np.unique(pairs[is_on_top])


def _places_on_top(mesh: Mesh, faces: Indices, patches: Sequence[Patch], banks: Any, width: float) -> Floats:
    """The place in the middle half of the banks' tops that is nearest to each face."""
    if patches[0].line:
        cores = shapely.buffer([each.lines for each in patches], width / 4, cap_style="flat")
    else:
        cores = shapely.buffer(banks, -width / 4)
        cores = np.where(shapely.is_empty(cores), banks, cores)
    middles = shapely.points(mesh.nodes[mesh.faces.nodes[faces]].mean(axis=1))
    nearest = cores[shapely.STRtree(cores).nearest(middles)]
    shapely.prepare(nearest)
    points: Floats = shapely.get_coordinates(shapely.shortest_line(nearest, middles))[::2]
    return points


def _stands_out(mesh: Mesh, faces: Indices, points: Floats, banks: Any) -> bool:
    """Whether some of a top is well above the ground beside it. Fill in a channel or a ditch is not."""
    size = np.sqrt(np.median(mesh.areas[mesh.faces.cells[faces]]))
    tops = shapely.union_all(banks)
    around = np.setdiff1d(cells_under(mesh, tops.buffer(2 * size)), mesh.faces.cells[faces])
    around = around[~shapely.intersects_xy(tops, mesh.centres[around])]
    if not len(around):
        return False
    levels = mesh.subgrid.volumes.mean_levels(mesh.areas) if mesh.subgrid else mesh.bed
    beside = levels[around[KDTree(mesh.centres[around]).query(points)[1]]]
    return bool((mesh.sills[faces] > beside + _LEAST_HEIGHT).mean() > _MUCH)
