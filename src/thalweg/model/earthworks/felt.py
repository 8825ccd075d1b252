"""How much of some earthworks a mesh feels, so that none is lost in silence."""

from collections.abc import Iterator

import numpy as np
import shapely

from thalweg.errors import ConfigError
from thalweg.model.arrays import Floats, Indices, Mask
from thalweg.model.changes import rounded
from thalweg.model.coverage import touching
from thalweg.model.earthworks.barriers import chained
from thalweg.model.earthworks.building import Built, Earthworks
from thalweg.model.earthworks.constrictions import FEW_CELLS, shut_gaps
from thalweg.model.earthworks.samples import faces_of_cells
from thalweg.model.mesh import BED_ROUNDING, Mesh
from thalweg.units import UnitSystem

_PARTLY = 0.25  # of a volume or a depth: a mesh that misses it by more has only partly felt it
_REMEDY = "make it wider, or the cells smaller there"
_UNEVEN = 2.0  # m along one face, as at a channel's bank
_AT_A_CROSSING = 3  # cells or faces that may hold a channel which only passes under an embankment
_NOTCH = 0.5  # m, from the mean ground of a face down to its sill
_TALL = 1.0  # m of fill, as of a building
_MANY = 0.1  # of the footprints' area: less is a few sheds
_LONGER = 0.15  # a weir that is this much too long lowers its head by a tenth
_LEAST_SILL = 0.05  # m: a lower step in a channel's bed is not worth a warning


def volumes(built: Built, rises: Floats) -> tuple[float, float]:
    """The fill and the cut in m3, from the rise at each sample."""
    return float(built.areas @ rises.clip(min=0)), float(built.areas @ (-rises).clip(min=0))


def shortfalls(works: Earthworks, built: Built, rises: Floats, units: UnitSystem) -> Iterator[str]:
    """A sentence for each way in which the mesh differs from what was drawn. If it feels none, an error."""
    is_changed = _changed_cells(works, built.mesh)
    parts, moving = shapely.get_parts(works.footprint), built.points[np.abs(rises) > BED_ROUNDING]
    part, cells = touching(works.mesh, parts)
    unfelt = np.delete(parts, part[is_changed[cells]])
    part, at = shapely.STRtree(shapely.points(moving if len(unfelt) else moving[:0])).query(
        unfelt, "intersects"
    )
    if len(lost := np.unique(part)):
        place = works.mesh.reference.describe(*moving[at[0]])
        if not is_changed.any():
            raise ConfigError(f"the new ground at {place} is too narrow for the cells to feel; {_REMEDY}")
        yield f"{len(lost):,} of {len(parts):,} shapes are too narrow to be felt, first at {place}."
    if not works.mesh.subgrid:
        yield from _on_flat_cells(works, built, rises, units)
        yield from _small_buildings(works, built, rises)
    elif works.barriers:
        yield from _shut_gaps(works)
    yield from _shared_cells(works)
    yield from _blocked_channels(works, built.mesh, units)


def estimated_faces(works: Earthworks, new: Mesh, units: UnitSystem) -> Iterator[str]:
    """Sentences on uneven faces that are partly changed, whose tables don't say which part is low."""
    old = works.mesh
    assert old.subgrid and new.subgrid
    lows, highs, means = old.subgrid.face_levels()
    crests = chained(works.barriers)
    if len(notched := crests[(means - lows)[crests] > _NOTCH]) > _AT_A_CROSSING:
        place = old.reference.describe(*old.nodes[old.faces.nodes[notched[0]]].mean(axis=0))
        yield (
            f"The embankment closes {len(notched):,} faces that may hold a channel, first at {place}. "
            "Without the project's terrain, one that runs beside it can't be told from one that it crosses."
        )
    faces = np.flatnonzero((highs - lows > _UNEVEN) & (new.subgrid.face_levels()[2] != means))
    faces = np.setdiff1d(faces, crests)
    ends = old.nodes[old.faces.nodes[faces]]
    if (is_partial := ~shapely.contains(works.footprint, shapely.linestrings(ends))).any():
        relief = np.where(is_partial, (highs - lows)[faces], 0)
        yield (
            f"The new ground covers part of {is_partial.sum():,} uneven faces, whose tables don't say which "
            f"part is low, so that is estimated. One spans {rounded(relief.max(), 'length', units)}, "
            f"at {old.reference.describe(*ends[relief.argmax()].mean(axis=0))}."
        )


def stranded_ground(old: Mesh, new: Mesh, units: UnitSystem) -> Iterator[str]:
    """A sentence if new embankments leave over a cell's worth of ground with no cell of its own."""
    faces = [face for each in new.partings if each not in old.partings for face in each.faces]
    if not faces:
        return
    around = shapely.multipoints(new.nodes[new.faces.nodes[faces].ravel()]).envelope
    before, after = (each.offcuts_near(*around.bounds) for each in (old, new))
    if not after:
        return
    areas = shapely.area(after.stranded)
    area = areas.sum() - (shapely.area(before.stranded).sum() if before else 0)
    if area > np.median(new.areas[after.cells]):
        place = new.reference.describe(*after.stranded[areas.argmax()].point_on_surface().coords[0])
        yield (
            f"{rounded(area, 'area', units)} of ground behind the embankment has no cell of its own, as at "
            f"{place}. It shows the water beside it; make the cells there much narrower than that strip."
        )


def _changed_cells(works: Earthworks, new: Mesh) -> Mask:
    """The cells whose storage or whose faces' ground differs."""
    old = works.mesh
    is_changed = np.abs(_mean_ground(new) - _mean_ground(old)) > 1e-9
    faces = new.sills != old.sills
    if old.subgrid and new.subgrid:
        faces |= np.abs(new.subgrid.face_levels()[2] - old.subgrid.face_levels()[2]) > 1e-9
    beside = old.faces.cells[faces]
    is_changed[beside[beside >= 0]] = True
    changed: Mask = is_changed
    return changed


def _mean_ground(mesh: Mesh) -> Floats:
    return mesh.subgrid.volumes.mean_levels(mesh.areas) if mesh.subgrid else mesh.bed


def _on_flat_cells(works: Earthworks, built: Built, rises: Floats, units: UnitSystem) -> Iterator[str]:
    new = built.mesh
    changes = (new.bed - works.mesh.bed) * new.areas
    held = changes.clip(min=0).sum(), (-changes).clip(min=0).sum()
    drawn = volumes(built, rises)
    for word, ours, theirs in zip(("fill", "cut"), held, drawn, strict=True):
        if abs(ours - theirs) > _PARTLY * sum(drawn) + 1e-6:
            felt, meant = (rounded(each, "volume", units) for each in (ours, theirs))
            yield f"The cells are too large to follow this {word}: they hold {felt}, for {meant} as drawn."
    if new.open_shares is not None and (stepped := _excess(new, chained(works.barriers))) > _LONGER:
        yield (
            f"The faces that hold the crest are {stepped:.0%} longer than it. Thalweg's engine allows for "
            "that, but a copy of the project does not."
        )
    faces = chained(works.barriers)
    faces = faces[new.sills[faces] > works.mesh.sills[faces]]
    drops = new.sills[faces] - new.bed[new.faces.cells[faces]].max(axis=1)
    if count := np.count_nonzero(drops > _LEAST_SILL):
        yield (
            f"At {count:,} faces the crest is one line of nodes. It holds in Thalweg's engine, but SRH-2D's "
            f"would spill over it up to {rounded(drops.max(), 'length', units)} lower."
        )


def _excess(mesh: Mesh, faces: Indices) -> float:
    """The share by which some faces are longer than the crest that they stand for."""
    assert mesh.open_shares is not None
    lengths = np.hypot(*np.diff(mesh.nodes[mesh.faces.nodes[faces]], axis=1)[:, 0].T)
    return float(lengths.sum() / (lengths @ mesh.open_shares[faces])) - 1 if len(faces) else 0.0


def _shut_gaps(works: Earthworks) -> Iterator[str]:
    """Gaps beside long shapes, whose faces are raised whole."""
    mesh, lines = works.mesh, (each for each in works.near if each.line and each.may_fill)
    fills = [each.polygons for each in lines if not each.is_below(works.patches[0])]
    parts = shapely.get_parts(shapely.union_all([works.footprint, *fills]) if fills else works.footprint)
    if len(shut := shut_gaps(mesh, parts, chained([*works.barriers, *works.earlier_barriers]))):
        yield (
            f"{len(shut):,} gap(s) beside long shapes are narrower than the cells and may be shut, first at "
            f"{mesh.reference.describe(*shut[0])}; make the cells smaller there."
        )


def _shared_cells(works: Earthworks) -> Iterator[str]:
    """Cells that hold a channel and an embankment, and can't stand for both of its sides."""
    if not works.channels:
        return
    points, is_moved, has_rival = map(np.concatenate, zip(*works.channels, strict=True))
    for is_so, text in (
        (is_moved, "lie mostly behind the embankment, but carry the flow of a channel before it"),
        (has_rival, "hold a channel on each side of the embankment, and block the shallower"),
    ):
        if is_so.sum() > _AT_A_CROSSING:
            yield (
                f"{is_so.sum():,} cells {text}, first at {works.mesh.reference.describe(*points[is_so][0])}. "
                "A mesh that is made with this edit, or with a breakline on its crest, has none."
            )


def _small_buildings(works: Earthworks, built: Built, rises: Floats) -> Iterator[str]:
    """Tall shapes that are smaller than their cells, which flat cells either miss or join together."""
    mesh, tall = works.mesh, shapely.points(built.points[rises > _TALL])
    if works.patches[0].line or works.patches[0].terrain or not len(tall):
        return
    parts = shapely.get_parts(works.footprint)
    is_house = np.isin(np.arange(len(parts)), shapely.STRtree(tall).query(parts, "intersects")[0])
    for barrier in works.barriers:
        shapely.prepare(barrier.shape)
        is_house &= ~shapely.intersects(barrier.shape, parts)
    part, cells = touching(mesh, parts)
    is_small = shapely.area(parts)[part] < FEW_CELLS * mesh.areas[cells]
    small, areas = np.unique(part[is_small & is_house[part]]), shapely.area(parts)
    if areas[small].sum() > _MANY * areas[np.unique(part)].sum():
        place = mesh.reference.describe(*parts[small[0]].point_on_surface().coords[0])
        yield (
            f"{len(small):,} of {len(parts):,} shapes cover under {FEW_CELLS} cells, first at {place}. Flat "
            "cells can't show the gaps between them; make the cells smaller there."
        )


def _blocked_channels(works: Earthworks, new: Mesh, units: UnitSystem) -> Iterator[str]:
    """Faces that stand above the bed of a channel that was cut across them. If most do, an error."""
    old, lines = works.mesh, [patch.lines for patch in works.patches if patch.line and patch.may_cut]
    if not lines:
        return
    faces = faces_of_cells(old, works.cells)
    shapes, channel = shapely.linestrings(old.nodes[old.faces.nodes[faces]]), shapely.union_all(lines)
    shapely.prepare(channel)
    is_crossed = shapely.intersects(channel, shapes)
    faces, crossings = faces[is_crossed], shapely.intersection(shapes[is_crossed], channel)
    points = shapely.get_coordinates(shapely.point_on_surface(crossings))
    wanted = works.applied(points, old.sills[faces])
    steps, depths = new.sills[faces] - wanted, old.sills[faces] - wanted
    is_blocked = steps > np.maximum(_LEAST_SILL, _PARTLY * depths)
    if is_blocked.any():
        worst = np.where(is_blocked, steps, 0).argmax()
        problem = (
            f"cells are too large to carry this cut: at {is_blocked.sum():,} of its {len(faces):,} faces "
            f"the bed stays higher, by up to {rounded(steps[worst], 'length', units)} at "
            f"{old.reference.describe(*points[worst])}"
        )
        if np.count_nonzero(is_blocked & (steps > depths / 2)) > np.count_nonzero(depths > 0) / 2:
            raise ConfigError(f"the {problem}; {_REMEDY}")
        yield f"The {problem}."
