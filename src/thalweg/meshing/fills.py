"""The crests of the roads and levees in a design surface, which would leak without breaklines."""

from collections.abc import Iterator
from math import ceil, sqrt

import numpy as np
import shapely
from rasterio import Affine, features
from scipy import ndimage

from thalweg.meshing.layout.segments import to_left, unit
from thalweg.model.earthworks.axes import axis_of
from thalweg.model.earthworks.barriers import LONG
from thalweg.model.guides import Breakline, DesignSurface
from thalweg.model.spatial import Surface

_LEAST_HEIGHT = 0.3  # m. Two surveys of the same ground may differ by less.
_LEVEL_TOP = 0.05  # m
_STEP, _MOST_STRIPS = 3, 200  # pixels between sections across a fill, and points on each side
_MOST_PIXELS = 16_000_000
_SLENDER = 25  # perimeter squared over area, where a strip is four times as long as it is wide


def crests_in(
    design: DesignSurface, before: Surface, after: Surface, outline: shapely.Geometry, cell_size: float
) -> Iterator[Breakline]:
    """The crest of each long strip of ground that the surface raises."""
    if not (area := design.shape & outline).area:
        return
    pixel = max(after.pixel, sqrt(area.envelope.area / _MOST_PIXELS))
    low, high = np.reshape(area.bounds, (2, 2))
    columns, rows = (ceil(each) for each in (high - low) / pixel)
    old, new = (each.grid(low[0], low[1], pixel, columns, rows) for each in (before, after))
    fills = ndimage.label(new > old + _LEAST_HEIGHT, np.ones((3, 3)))[0]
    for number, window in enumerate(ndimage.find_objects(fills), 1):
        if pixel * np.hypot(*fills[window].shape) <= LONG * cell_size:
            continue
        x, y = low + pixel * np.array([window[1].start, window[0].start])
        is_fill, place = fills[window] == number, Affine(pixel, 0, x, 0, pixel, y)
        squares = features.shapes(is_fill.astype(np.uint8), is_fill, transform=place)
        # The margin joins pixels that meet only at a corner, and the outline loses their steps.
        fill = shapely.union_all([shapely.geometry.shape(each).buffer(pixel, 1) for each, _ in squares])
        if (fill := fill.simplify(pixel)).length ** 2 > _SLENDER * fill.area:
            crests = (_on_crest(each, fill, after, pixel) for each in axis_of(fill))
            yield from (
                Breakline(each, design.label) for each in crests if (each & outline).length > cell_size
            )


def _on_crest(
    axis: shapely.LineString, fill: shapely.Geometry, ground: Surface, pixel: float
) -> shapely.LineString:
    """The axis moved sideways to the highest ground in the fill, since a berm may lie to one side of that."""
    stations = np.linspace(0, axis.length, int(axis.length / (_STEP * pixel)) + 2)
    path = shapely.get_coordinates(shapely.line_interpolate_point(axis, stations))
    span = max(fill.area / fill.length, pixel)  # half of its mean width, over which its direction is taken
    ahead, behind = (
        shapely.line_interpolate_point(axis, (stations + each).clip(0)) for each in (span, -span)
    )
    normals = to_left(unit(shapely.get_coordinates(ahead) - shapely.get_coordinates(behind)))
    reach = 2 * shapely.distance(fill.boundary, shapely.points(path)).max()
    offsets = np.linspace(-reach, reach, 2 * min(ceil(2 * reach / pixel), _MOST_STRIPS) + 1)
    points, middle = path[:, None] + offsets[:, None] * normals[:, None], len(offsets) // 2
    shapely.prepare(fill)
    runs = np.cumsum(~shapely.intersects_xy(fill, points[..., 0], points[..., 1]), axis=1)
    levels = np.nan_to_num(ground.at(points.reshape(-1, 2)).reshape(runs.shape), nan=-np.inf)
    levels[runs != runs[:, middle, None]] = -np.inf
    is_top = levels >= levels.max(axis=1, keepdims=True) - _LEVEL_TOP
    shifts = ndimage.median_filter((is_top * offsets).sum(axis=1) / is_top.sum(axis=1), 5, mode="nearest")
    crest = path + shifts[:, None] * normals
    return shapely.LineString([*crest[:-1], crest[0 if axis.is_closed else -1]]).simplify(pixel / 2)
