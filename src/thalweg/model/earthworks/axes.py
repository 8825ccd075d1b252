"""The lines along the middle of embankments that are drawn as polygons."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from thalweg.model.earthworks.barriers import is_slender

_SPUR = 2  # widths: a branch that is shorter only leads into a corner
_MOST_SIDES = 4000  # that are added, since the time for the triangles grows faster than their number


def axes_of(polygons: Any) -> Iterator[Any]:
    """Those of the slender ones among some polygons. They end about a width short of the polygons' ends."""
    parts = shapely.get_parts(polygons)
    for part in parts[is_slender(parts) & (shapely.area(parts) > 0)]:
        yield from axis_of(part)


def axis_of(polygon: Any) -> Any:
    """The lines along the middle of one polygon and of its branches."""
    width = 2 * polygon.area / polygon.length
    lines = _chordal_axis(polygon.simplify(width / 20).segmentize(max(width, polygon.length / _MOST_SIDES)))
    ends = shapely.get_coordinates([shapely.get_point(lines, at) for at in (0, -1)]) @ (1, 1j)
    _, place, counts = np.unique(ends, return_inverse=True, return_counts=True)
    is_spur = (counts[place] == 1).reshape(2, -1).any(axis=0) & (shapely.length(lines) < _SPUR * width)
    return shapely.simplify(_merged(lines[~is_spur]), width / 10)


def _chordal_axis(polygon: Any) -> Any:
    """The lines through the middles of the inner sides of the triangles that fill a polygon."""
    triangles = shapely.get_coordinates(shapely.constrained_delaunay_triangles(polygon)).reshape(-1, 4, 2)
    middles = (triangles[:, 1:] + triangles[:, :-1]) / 2
    _, side, counts = np.unique(middles @ (1, 1j), return_inverse=True, return_counts=True)
    is_inner = counts[side].reshape(-1, 3) == 2
    hubs = (middles * is_inner[..., None]).sum(axis=1) / is_inner.sum(axis=1).clip(min=1)[:, None]
    triangle, at = np.nonzero(is_inner & (is_inner.sum(axis=1) > 1)[:, None])
    return _merged(shapely.linestrings(np.stack([hubs[triangle], middles[triangle, at]], axis=1)))


def _merged(lines: Any) -> Any:
    return shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines)))
