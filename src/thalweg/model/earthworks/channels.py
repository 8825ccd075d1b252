"""Channels that run beside an embankment, in the cells that it cuts in two.

Such a cell has one level, so it stands for only one of its pieces. That is most often the piece with its
centre. But a channel that winds in and out of those pieces would be dammed, so its own piece comes first.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import shapely

from thalweg.model.arrays import Floats, Indices, Mask, least_of
from thalweg.model.earthworks.samples import cell_polygons, cells_under
from thalweg.model.mesh import Mesh
from thalweg.model.spatial import Levels

_LEAST_DEPTH = 0.3  # m
_FAR_BANK = np.linspace(0, 8, 65)  # cells from the channel. A wider one can spare the part that is cut off.
_STEP = 1 / 32  # of a cell
_GAP, _INSIDE = 2e-4, 1e-3  # m: between the pieces, and from a piece's edge to a point that is surely in it


class Channels(NamedTuple):
    """Points on the beds of channels, with no more than one in a cell."""

    points: Floats
    has_rival: Mask  # whether another channel passes through that cell, across the embankment


def channels_beside(
    mesh: Mesh, shape: Any, before: Levels, applied: Callable[[Floats, Floats], Floats]
) -> Channels:
    """Those in the cells that a line or polygons cut. `applied` turns points' old levels into new ones."""
    cells, pieces = _pieces(mesh, cells_under(mesh, shape if shape.area == 0 else shape.boundary), shape)
    sizes = np.sqrt(mesh.areas[cells])
    rims = shapely.segmentize(shapely.buffer(pieces, -_INSIDE, join_style="mitre"), _STEP * sizes)
    points, piece = shapely.get_coordinates(rims, return_index=True)
    old, old_lows = before(points), np.full(len(pieces), np.inf)
    new = applied(points, old)
    np.fmin.at(old_lows, piece, old)

    lowest = least_of(piece, new)
    piece, points, lows = piece[lowest], points[lowest], new[lowest]
    shapely.prepare(shape)
    feet = shapely.get_coordinates(shapely.shortest_line(shape, shapely.points(points)))[::2]
    away = (points - feet) * (sizes[piece] / np.hypot(*(points - feet).T))[:, None]
    beyond = (points[:, None] + _FAR_BANK[:, None] * away[:, None]).reshape(-1, 2)
    sections = applied(beyond, before(beyond)).reshape(-1, len(_FAR_BANK))
    is_clear = _is_in_channel(sections, before(feet))

    # Fill may cover a part of the channel. It still runs beside the fill if it is not on the far side too.
    first = least_of(cells[piece], lows)
    is_other = ~np.isin(np.arange(len(pieces)), piece[first])
    far_side = np.full(mesh.cell_count, np.nan)
    np.fmin.at(far_side, cells[is_other], old_lows[is_other])
    is_one_sided = _is_in_channel(sections, far_side[cells[piece]])
    found = first[(is_clear | is_one_sided)[first]]
    counts = np.bincount(cells[piece], is_clear, mesh.cell_count)
    return Channels(points[found], counts[cells[piece[found]]] > 1)


def _is_in_channel(sections: Floats, near_banks: Floats) -> Mask:
    """Whether the first point of each section lies between two banks, in the lower half of their channel."""
    tops = sections[:, 0] + _LEAST_DEPTH
    is_past = ~(
        np.maximum.accumulate(sections, axis=1) <= tops[:, None]
    )  # the terrain's edge may hide a bank
    beds = np.where(is_past, np.inf, sections).min(axis=1)
    is_in: Mask = is_past[:, -1] & (near_banks > tops) & (near_banks + beds > 2 * sections[:, 0])
    return is_in


def is_parted(mesh: Mesh, faces: Indices, shape: Any, points: Floats) -> Mask:
    """Whether a shape parts the pieces that the cells at inner faces stand for. `points` are channels'."""
    cells, pieces = _pieces(mesh, np.unique(mesh.faces.cells[faces]), shape)
    has_channel = shapely.intersects(shapely.multipoints(points), pieces)
    has_centre = shapely.intersects_xy(pieces, mesh.centres[cells])
    best = least_of(cells, -(2 * has_channel + has_centre + shapely.area(pieces) / mesh.areas[cells] / 2))
    own = np.full(mesh.cell_count, None)
    own[cells[best]] = pieces[best]
    parted: Mask = ~shapely.dwithin(*own[mesh.faces.cells[faces].T], _GAP / 10)
    return parted


def _pieces(mesh: Mesh, cells: Indices, shape: Any) -> tuple[Indices, Any]:
    """What a shape leaves of some cells, with each piece's cell."""
    rest = shapely.difference(shapely.make_valid(cell_polygons(mesh, cells)), shape.buffer(_GAP))
    pieces, of = shapely.get_parts(rest, return_index=True)
    has_area = shapely.area(pieces) > 0
    return cells[of[has_area]], pieces[has_area]
