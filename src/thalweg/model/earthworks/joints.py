"""Where one embankment meets another.

Each ends within a cell, and so may part it from none of its neighbours. Together they cut it in two.
Likewise, a polygon that is too short to be an embankment may be a part of one.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from thalweg.model import polygons
from thalweg.model.arrays import Floats, Indices, Mask
from thalweg.model.coverage import cells_under, touching
from thalweg.model.earthworks.barriers import LONG, WITHIN, barriers_of, chained
from thalweg.model.earthworks.parting import parted
from thalweg.model.earthworks.samples import faces_of_cells
from thalweg.model.ground import Patch
from thalweg.model.mesh import Mesh

_TOUCHING = 0.05  # m
_NEAR = 2  # cells


class Joined(NamedTuple):
    """The embankments that a patch makes where its parts meet each other or earlier ones."""

    shape: Any
    faces: Indices  # those for which no one part's barrier can be relied on
    short: Any  # the polygons in it that have no barrier of their own

    def joint(self, mesh: Mesh, patches: Sequence[Patch]) -> tuple[str, tuple[int, ...]]:
        """As `Patch.joints`: the shape, and the faces that it parts and that none of its patches raises."""
        faces = parted(mesh, self.faces, self.shape, np.vstack([each.channel_points for each in patches]))
        own = (each for each in barriers_of(mesh, patches) if not each.is_joint)
        return self.shape.wkb_hex, tuple(np.setdiff1d(faces, chained(own)).tolist())


def joined(mesh: Mesh, patch: Patch, earlier: Sequence[Patch]) -> Joined | None:
    """What a patch joins among some earlier ones, if anything."""
    if not _is_solid(patch):
        return None
    parts = [_parts_of(each) for each in (patch, *filter(_is_solid, earlier))]
    shapes, tops = map(np.concatenate, zip(*parts, strict=True))
    is_line = shapely.area(shapes) == 0
    pairs, sizes = _in_long_rows(mesh, tops, is_line, len(parts[0][0]))
    if not pairs.size:
        return None

    is_kept = np.isin(np.arange(len(tops)), pairs)
    overlaps = shapely.intersection(*shapely.buffer(tops[pairs], _TOUCHING))
    joints, of = shapely.get_parts(overlaps, return_index=True)
    # Just within the polygons, so that the nearest place on them has their level.
    inner = np.where(is_line, shapes, shapely.buffer(shapes, -WITHIN, join_style="mitre"))
    ties = shapely.shortest_line(shapely.point_on_surface(joints), inner[pairs[:, of]]).ravel()
    shape = shapely.geometrycollections([*inner[is_kept], *ties])
    is_short = is_kept & ~is_line & (2 * shapely.minimum_bounding_radius(tops) <= LONG * sizes)
    around = shapely.union_all([*shapely.buffer(joints, _NEAR * sizes[pairs[0, of]]), *tops[is_short]])
    cells = np.intersect1d(cells_under(mesh, around), cells_under(mesh, shape))
    faces = faces_of_cells(mesh, cells)
    # One that lies wholly on a top has that level, which may be lower than the patch's.
    sides = shapely.linestrings(mesh.nodes[mesh.faces.nodes[faces]])
    faces = np.delete(faces, shapely.STRtree(sides).query(tops[is_kept], "covers")[1])
    return Joined(shape, faces, shapely.multipolygons(tops[is_short]))


def _in_long_rows(mesh: Mesh, tops: Any, is_line: Mask, new: int) -> tuple[Indices, Floats]:
    """The (2, pairs) tops that touch in a long row with one of the first `new`, and their cells' widths."""
    pairs = shapely.STRtree(tops).query(tops, "dwithin", _TOUCHING)
    pairs = pairs[:, pairs[0] < pairs[1]]
    pairs = pairs[:, ~shapely.covers(tops[pairs[1]], tops[pairs[0]])]  # as a pad does its houses
    rows, sizes = polygons.groups(pairs.T, len(tops)), np.zeros(len(tops))
    members = np.isin(rows, rows[pairs[0, pairs[0] < new]])
    top, cells = touching(mesh, tops[members])
    np.maximum.at(sizes, np.flatnonzero(members)[top], np.sqrt(mesh.areas[cells]))
    # A row of houses may touch and still be short, and then water finds its way round.
    wholes = shapely.geometrycollections(tops[np.argsort(rows)], indices=np.sort(rows))
    is_long = is_line | (2 * shapely.minimum_bounding_radius(wholes)[rows] > LONG * sizes)
    return pairs[:, np.isin(rows[pairs[0]], rows[is_long & (sizes > 0)])], sizes


def _is_solid(patch: Patch) -> bool:
    return patch.may_fill and bool(patch.line or not patch.terrain)


def _parts_of(patch: Patch) -> tuple[Any, Any]:
    """Its lines or its polygons, and the top of each."""
    if not patch.line:
        return (shapely.get_parts(patch.polygons),) * 2
    lines = shapely.force_2d(shapely.get_parts(patch.lines))
    middles = shapely.line_interpolate_point(lines, 0.5, normalized=True)
    half = np.median(shapely.distance(patch.polygons.boundary, middles))
    return lines, shapely.buffer(lines, half, cap_style="flat")
