"""Where an edit's embankments part a mesh's cells, and where its cuts join them again."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely

from thalweg.model.arrays import Indices
from thalweg.model.earthworks.barriers import barriers_of, chained
from thalweg.model.earthworks.samples import faces_of_cells
from thalweg.model.ground import Patch
from thalweg.model.mesh import BED_ROUNDING, Mesh
from thalweg.model.offcuts import Parting

_LIFT = 0.1  # m: a flat cell that rose by less still stands for its ground
_GONE = 0.3  # m: a crest that is cut to within this of the old ground parts nothing


def partings_after(old: Mesh, new: Mesh, patches: Sequence[Patch]) -> Iterator[Parting]:
    """All those of a mesh on which some patches have been built."""
    yield from (_after_cuts(each, old, new, patches) for each in old.partings)
    is_raised = new.sills > old.sills + BED_ROUNDING  # in a hillside, a barrier raises no face
    is_raised[[face for each in old.partings for face in each.faces]] = True  # two crests may share one
    for patch in patches:
        barriers = barriers_of(old, [patch])
        if not len(faces := (chain := chained(barriers))[is_raised[chain]]):
            continue
        # With a line's whole width, since a point on the crest belongs to neither side.
        shapes = [each.shape for each in barriers] + [patch.polygons] * bool(patch.line)
        if not new.subgrid:
            shapes += _side_slopes(old, new, patch, faces) if patch.side_slope else []
            # The flat cells that rose with a crest no longer stand for the ground beside it.
            is_lifted = np.isin(new.cells, new.faces.nodes[faces]).any(axis=1) & (new.bed > old.bed + _LIFT)
            faces = np.union1d(faces, faces_of_cells(new, np.flatnonzero(is_lifted)))
        yield Parting.at(shapely.force_2d(shapely.geometrycollections(shapes)), faces, old.sills)


def _side_slopes(old: Mesh, new: Mesh, patch: Patch, faces: Indices) -> list[Any]:
    """The embankment out to its toes. A flat cell beyond those would give its own depth to a slope."""
    sides = shapely.linestrings(new.nodes[new.faces.nodes[faces]])
    tops = shapely.intersection(patch.polygons, shapely.buffer(sides, shapely.length(sides), quad_segs=1))
    runs = patch.side_slope * (new.sills - old.sills)[faces]
    return [*shapely.get_parts(shapely.union_all(shapely.buffer(tops, runs, quad_segs=2)))]


def _after_cuts(parting: Parting, old: Mesh, new: Mesh, patches: Sequence[Patch]) -> Parting:
    faces, floors = np.array(parting.faces), np.array(parting.floors)
    is_kept = new.sills[faces] >= np.minimum(floors + _GONE, old.sills[faces] - BED_ROUNDING)
    if is_kept.all():
        return parting
    cut = shapely.union_all([each.polygons for each in patches])
    left = shapely.get_parts(shapely.difference(shapely.get_parts(shapely.from_wkb(parting.shape)), cut))
    shape = shapely.geometrycollections([*left[~shapely.is_empty(left)]] or [shapely.Point()])
    return Parting(shape.wkb_hex, tuple(faces[is_kept].tolist()), tuple(floors[is_kept].tolist()))
