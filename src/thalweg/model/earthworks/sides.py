"""Where an edit's embankments part a mesh's cells, and where its cuts join them again."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely

from thalweg.model.arrays import Indices
from thalweg.model.earthworks.barriers import barriers_of, chained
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
        crest = shapely.force_2d(shapely.geometrycollections(shapes)).wkb_hex
        parting = Parting(crest, tuple(faces.tolist()), tuple(old.sills[faces].tolist()))
        if not new.subgrid:
            is_beside = np.isin(new.cells, new.faces.nodes[faces]).any(axis=1)
            cells = np.flatnonzero(is_beside & (new.bed > old.bed + _LIFT))
            lifted = tuple(zip(cells.tolist(), old.bed[cells].tolist(), strict=True))
            parting = parting._replace(toes=_out_to_toes(old, new, patch, faces).wkb_hex, lifted=lifted)
        yield parting


def _out_to_toes(old: Mesh, new: Mesh, patch: Patch, faces: Indices) -> Any:
    """The part of an embankment that is near some faces, with its side slopes."""
    sides = shapely.linestrings(new.nodes[new.faces.nodes[faces]])
    tops = shapely.intersection(patch.polygons, shapely.buffer(sides, 2 * shapely.length(sides), quad_segs=1))
    runs = patch.side_slope * (new.sills - old.sills)[faces].clip(min=0)
    return shapely.union_all(shapely.buffer(tops, runs, quad_segs=2))


def _after_cuts(parting: Parting, old: Mesh, new: Mesh, patches: Sequence[Patch]) -> Parting:
    if not parting.floors:
        return parting
    # A lifted cell that is filled or cut again stands for that new ground.
    lifted = tuple(each for each in parting.lifted if abs(new.bed[each[0]] - old.bed[each[0]]) < _LIFT)
    parting = parting._replace(lifted=lifted)
    faces, floors = np.array(parting.faces), np.array(parting.floors)
    is_kept = new.sills[faces] >= np.minimum(floors + _GONE, old.sills[faces] - BED_ROUNDING)
    if is_kept.all():
        return parting
    # A cut may only have lowered the crest beside the faces that are kept.
    standing = np.flatnonzero(np.isin(new.cells, new.faces.nodes[faces[is_kept]]).any(axis=1))
    gap = shapely.union_all([each.polygons for each in patches])
    gap -= shapely.union_all(shapely.make_valid(new.outlines(standing)))
    left = shapely.get_parts(shapely.difference(shapely.get_parts(shapely.from_wkb(parting.shape)), gap))
    shape = shapely.geometrycollections([*left[~shapely.is_empty(left)]] or [shapely.Point()]).wkb_hex
    return parting._replace(
        shape=shape, faces=tuple(faces[is_kept].tolist()), floors=tuple(floors[is_kept].tolist())
    )
