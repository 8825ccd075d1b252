"""Cross-sections: the cells under a line drawn across a mesh, and stations along it."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from thalweg.errors import ConfigError
from thalweg.model import Mesh
from thalweg.model.arrays import Floats, Indices
from thalweg.model.polygons import Sides, sides_of

# A line within this share of the smallest cell's width of a face lies on it: typed coordinates are rounded.
_TOLERANCE = 0.01
# A line that crosses the mesh's outline at over 3 degrees is clear of it within this many tolerances.
_CLEAR = 20


class _Spans(NamedTuple):
    """The stretches of a straight line that lie in each cell, in order, as distances (m) along it."""

    start: Floats
    end: Floats
    cell: Indices

    def cells_at(self, distances: Floats) -> Indices:
        """The cell at each distance along the line, or -1 off the mesh."""
        span = np.searchsorted(self.start, distances, side="right") - 1
        return np.where(distances < np.append(self.end, -np.inf)[span], np.append(self.cell, -1)[span], -1)


@dataclass(frozen=True, eq=False)
class Section:
    """The part of a polyline that is on a mesh, in pieces that each lie in one cell. Lengths are metres."""

    mesh: Mesh
    path: Floats  # the whole polyline
    cells: Indices
    ends: Floats  # (pieces, 2, 2): where each starts and ends
    stations: Floats  # (pieces, 2): the distances of those ends along the polyline
    shares: Floats  # a stretch along a face is two pieces, one in each cell, of half a share each
    length_outside: float
    beyond: list[int]  # the cells just past the line's two ends, where those are on the mesh

    @classmethod
    def along(cls, mesh: Mesh, path: Floats) -> Self:
        """The section along a polyline, whose vertices `path` holds as (n, 2), in metres."""
        _distances(path)
        path = path[np.append(True, np.diff(path, axis=0).any(axis=1))]
        margin = float(np.sqrt(mesh.areas.min()))
        near = mesh.cells_in_box(*path.min(axis=0) - margin, *path.max(axis=0) + margin)
        sides = sides_of(mesh.cells[near])
        sides = sides._replace(cell=near[sides.cell])
        offset = _TOLERANCE * margin
        cuts = [_cut(mesh.nodes, sides, a, b, offset) for a, b in pairwise(path)]
        cells, ends = map(np.concatenate, zip(*cuts, strict=True))
        count = (cells >= 0).sum(axis=1)
        piece, side = np.nonzero(cells >= 0)
        outside = float(_lengths(ends[count == 0]).sum())
        past = (
            mesh.cell_around(*(end + 2 * offset * (end - last) / np.hypot(*(end - last))))
            for end, last in (path[:2], path[:-3:-1])
        )
        beyond = [cell for cell in past if cell is not None]
        reached = np.append(0, np.cumsum(_lengths(ends)))
        return cls(
            mesh,
            path,
            cells[piece, side],
            ends[piece],
            np.column_stack([reached[piece], reached[piece + 1]]),
            1 / count[piece],
            outside * (outside > offset),
            beyond,
        )

    def integral(self, values: Floats) -> float:
        """The integral along the line of `values`, which has one value for each cell of the mesh."""
        return float(self.shares * values[self.cells] @ _lengths(self.ends))


def stations_along(path: Floats, count: int) -> tuple[Floats, Floats]:
    """`count` evenly spaced distances along a polyline, and the point at each, in the unit of `path`."""
    distances = np.linspace(0, _distances(path)[-1], count)
    return distances, points_at(path, distances)


def points_at(path: Floats, stations: Floats) -> Floats:
    """The points that lie at some distances along a polyline."""
    reached = _distances(path)
    return np.column_stack([np.interp(stations, reached, axis) for axis in path.T])


def _distances(path: Floats) -> Floats:
    reached = np.append(0, np.cumsum(np.hypot(*np.diff(path, axis=0).T)))
    if not 0 < reached[-1] < np.inf:
        raise ConfigError("a line needs at least two different points")
    return reached


def _lengths(ends: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    return lengths


def _cut(nodes: Floats, sides: Sides, a: Floats, b: Floats, offset: float) -> tuple[Indices, Floats]:
    """The cells to the left and right of each piece of a segment (-1 off the mesh), and the piece's ends."""
    length = float(np.hypot(*(b - a)))
    ahead = (b - a) / length
    axes = np.column_stack([ahead, [ahead[1], -ahead[0]]])
    start, end = ((nodes[ends] - a) @ axes for ends in (sides.start, sides.end))
    # Lines shifted to each side find both cells along a face, and the one cell along the mesh's outline.
    traces = [_spans(sides.cell, start - [0, shift], end - [0, shift]) for shift in (-offset, 0, offset)]
    breaks = np.concatenate([[0, length], *(edge for spans in traces for edge in (spans.start, spans.end))])
    breaks = np.unique(breaks.clip(0, length))
    middles = (breaks[:-1] + breaks[1:]) / 2
    points = a + breaks[:, None] * ahead
    left, middle, right = (spans.cells_at(middles) for spans in traces)
    cells = np.column_stack([np.where(left < 0, middle, left), right])
    # A line that crosses the outline is also close beside it for a short way, which is off the mesh.
    is_beside = (middle < 0) & (cells >= 0).any(axis=1)
    for first, after in np.flatnonzero(np.diff(is_beside, prepend=False, append=False)).reshape(-1, 2):
        crosses = first > 0 and after < len(middle) and (middle[first - 1] < 0) != (middle[after] < 0)
        if crosses and breaks[after] - breaks[first] < _CLEAR * offset:
            cells[first:after] = -1
    return cells, np.stack([points[:-1], points[1:]], axis=1)


def _spans(cell: Indices, start: Floats, end: Floats) -> _Spans:
    """Where a line is in each cell. `start` and `end` are the cells' sides, as (along, to the right)."""
    crosses = (start[:, 1] > 0) != (end[:, 1] > 0)
    cell, (x0, y0), (x1, y1) = cell[crosses], start[crosses].T, end[crosses].T
    places = (x0 * y1 - x1 * y0) / (y1 - y0)
    by_cell = np.lexsort((places, cell))
    # A line leaves a polygon as often as it enters, so each cell's crossings pair up.
    enters, leaves = places[by_cell].reshape(-1, 2).T
    order = np.lexsort((leaves, enters))
    return _Spans(enters[order], leaves[order], cell[by_cell][::2][order])
