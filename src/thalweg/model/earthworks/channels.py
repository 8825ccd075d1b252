"""Channels that run beside an embankment, in the cells that it cuts in two.

Such a cell most often stands for the piece with its centre. But a channel that winds in and out of those
pieces would be dammed, so its own piece comes first.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import shapely

from thalweg.model.arrays import Floats, Mask, least_of
from thalweg.model.coverage import cells_under
from thalweg.model.earthworks.barriers import nearest_on
from thalweg.model.earthworks.parting import has_centre, pieces_left
from thalweg.model.mesh import Mesh
from thalweg.model.spatial import Levels

_LEAST_DEPTH = 0.3  # m
_FAR_BANK = np.linspace(0, 8, 65)  # cells from the channel. A wider one can spare the part that is cut off.
_STEP = 1 / 32  # of a cell
_INSIDE = 1e-3  # m, from a piece's edge to a point that is surely in it


class Channels(NamedTuple):
    """Points on the beds of channels, with no more than one in a cell."""

    points: Floats
    is_moved: Mask  # whether that cell's centre is across the embankment
    has_rival: Mask  # whether another channel passes through that cell, across the embankment


def channels_beside(
    mesh: Mesh, shape: Any, before: Levels, applied: Callable[[Floats, Floats], Floats]
) -> Channels:
    """Those in the cells that a line or polygons cut. `applied` turns points' old levels into new ones."""
    cells, pieces = pieces_left(mesh, cells_under(mesh, shape.buffer(_INSIDE).boundary), shape)
    sizes = np.sqrt(mesh.areas[cells])
    rims = shapely.segmentize(shapely.buffer(pieces, -_INSIDE, join_style="mitre"), _STEP * sizes)
    points, piece = shapely.get_coordinates(rims, return_index=True)
    old, old_lows = before(points), np.full(len(pieces), np.inf)
    new = applied(points, old)
    np.fmin.at(old_lows, piece, old)

    lowest = least_of(piece, new)
    piece, points, lows = piece[lowest], points[lowest], new[lowest]
    feet = nearest_on(shape, points)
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
    centred = has_centre(mesh, cells, pieces)
    is_moved = ~centred[piece[found]] & np.isin(cells[piece[found]], cells[centred])
    return Channels(points[found], is_moved, counts[cells[piece[found]]] > 1)


def _is_in_channel(sections: Floats, near_banks: Floats) -> Mask:
    """Whether the first point of each section lies between two banks, in the lower half of their channel."""
    tops = sections[:, 0] + _LEAST_DEPTH
    # A void counts as a bank, since the terrain's edge may hide one.
    is_past = ~(np.maximum.accumulate(sections, axis=1) <= tops[:, None])
    beds = np.where(is_past, np.inf, sections).min(axis=1)
    is_in: Mask = is_past[:, -1] & (near_banks > tops) & (near_banks + beds > 2 * sections[:, 0])
    return is_in
