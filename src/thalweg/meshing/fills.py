"""The crests of the roads and levees in a design surface, which would leak without breaklines."""

from collections.abc import Iterator
from math import ceil, sqrt

import numpy as np
import shapely
from rasterio import Affine, features
from scipy import ndimage

from thalweg.model.earthworks.axes import axis_of
from thalweg.model.earthworks.barriers import LONG
from thalweg.model.guides import Breakline, DesignSurface
from thalweg.model.spatial import Surface

_LEAST_HEIGHT = 0.3  # m. Two surveys of the same ground may differ by less.
_MOST_PIXELS = 16_000_000
_SLENDER = 25  # perimeter squared over area, where a strip is four times as long as it is wide


def crests_in(
    design: DesignSurface, before: Surface, after: Surface, outline: shapely.Geometry, cell_size: float
) -> Iterator[Breakline]:
    """The middle of each long strip of ground that the surface raises. The tables find the crest near it."""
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
            lines = axis_of(fill)
            is_kept = shapely.length(shapely.intersection(lines, outline)) > cell_size
            yield from (Breakline(each, design.label) for each in lines[is_kept])
