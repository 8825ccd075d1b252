"""The crests of the roads and levees in a design surface, which would leak without breaklines."""

from collections.abc import Iterator
from math import ceil, sqrt
from typing import Any

import numpy as np
import shapely
from rasterio import Affine, features
from scipy import ndimage
from shapely.ops import substring

from thalweg.model.arrays import Floats, Indices, Mask
from thalweg.model.earthworks.axes import axis_of
from thalweg.model.guides import Breakline, DesignSurface
from thalweg.model.spatial import Surface

_LEAST_HEIGHT = 0.3  # m. Two surveys of the same ground may differ by less.
_WIDEST = 2  # cells: no cell reaches across a wider crest, and a shorter one is a mound
_ONWARD = 4  # widths of a strip
_MOST_PIXELS = 16_000_000
_SLENDER = 25  # perimeter squared over area, where a strip is four times as long as it is wide


def crests_in(
    design: DesignSurface, before: Surface, after: Surface, outline: shapely.Geometry, cell_size: float
) -> Iterator[Breakline]:
    """The crest of each long strip of ground that the surface raises."""
    if not (area := design.shape & outline).area:
        return
    pixel = max(after.pixel, sqrt(area.envelope.area / _MOST_PIXELS))
    reach = ceil(_WIDEST * cell_size / pixel)
    low, high = np.reshape(area.bounds, (2, 2)) + pixel * reach * np.array([[-1], [1]])
    columns, rows = (ceil(each) for each in (high - low) / pixel)
    old, new = (each.grid(low[0], low[1], pixel, columns, rows) for each in (before, after))
    tops = ndimage.label(_on_crests(old, new, reach), np.ones((3, 3)))[0]
    for number, window in enumerate(ndimage.find_objects(tops), 1):
        if pixel * np.hypot(*tops[window].shape) <= _WIDEST * cell_size:
            continue
        x, y = low + pixel * np.array([window[1].start, window[0].start])
        is_top, place = tops[window] == number, Affine(pixel, 0, x, 0, pixel, y)
        squares = features.shapes(is_top.astype(np.uint8), is_top, transform=place)
        # The margin joins pixels that meet only at a corner, and the outline loses their steps.
        top = shapely.union_all([shapely.geometry.shape(each).buffer(pixel, 1) for each, _ in squares])
        if (top := top.simplify(pixel)).length ** 2 > _SLENDER * top.area:
            crests = _drawn_out(axis_of(top), 2 * top.area / top.length)
            yield from (
                Breakline(each, design.label) for each in crests if (each & outline).length > cell_size
            )


def _on_crests(old: Floats, new: Floats, reach: int) -> Mask:
    """The narrow fill from which the ground falls both ways, along a row, a column or a diagonal."""
    is_narrow = ndimage.white_tophat(np.nan_to_num(new - old).clip(min=0), reach) > _LEAST_HEIGHT
    new = np.where(ndimage.maximum_filter(np.isnan(new), 5), np.nan, new)  # levels beside a void are made up
    ways = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])
    is_crest: Mask = is_narrow & np.any(
        [_falls(new, way, reach) & _falls(new, -way, reach) for way in ways], 0
    )
    return is_crest


def _falls(levels: Floats, way: Indices, reach: int) -> Mask:
    """Whether the ground falls one way from each pixel, within `reach`, before it rises or has a void."""
    highest, lowest, span, falls = levels, levels, 1, np.zeros(levels.shape, bool)
    while (shift := min(span, reach - span)) > 0:  # each pass doubles the distance
        highest = np.maximum(highest, np.roll(highest, shift * way, (0, 1)))
        lowest = np.minimum(lowest, np.roll(lowest, shift * way, (0, 1)))
        falls |= (highest < levels + _LEAST_HEIGHT) & (lowest < levels - _LEAST_HEIGHT)
        span += shift
    return falls


def _drawn_out(axes: Any, width: float) -> Iterator[shapely.LineString]:
    """The axes of a strip, with their free ends led straight on. Those bend, and stop short."""
    ends = shapely.get_coordinates([shapely.get_point(axes, at) for at in (0, -1)]) @ (1, 1j)
    _, place, counts = np.unique(ends, return_inverse=True, return_counts=True)
    for axis, are_free in zip(axes, (counts[place] == 1).reshape(2, -1).T, strict=True):
        for is_free in are_free:
            if is_free and axis.length > 3 * width:
                rest = substring(axis, width, axis.length)
                first, behind = shapely.get_coordinates(shapely.line_interpolate_point(rest, [0, width]))
                axis = shapely.LineString([first + _ONWARD * (first - behind), *rest.coords])
            axis = axis.reverse()
        yield axis
