"""The banks of the channels that a model's edits dig, which are not in the terrain."""

from collections.abc import Iterator

import numpy as np
import shapely

from thalweg.meshing.layout.banks import Channel
from thalweg.meshing.layout.segments import to_left, unit
from thalweg.model.arrays import Floats, Mask
from thalweg.model.guides import Cut
from thalweg.model.spatial import Surface

_LEAST_DEPTH = 0.15  # m
_FEWEST = 8  # sections with banks
_TRIES = 3  # to find where a side slope meets the ground


def channels_cut(cut: Cut, outline: shapely.Geometry, surface: Surface) -> Iterator[Channel]:
    """A channel for each line. One that would be filled anywhere is an embankment, and has none."""
    step = max(cut.width / 4, surface.pixel)
    for line in shapely.get_parts(shapely.line_merge(shapely.force_2d(cut.shape) & outline.envelope)):
        stations = np.linspace(0, line.length, int(line.length / step) + 2)
        path = shapely.get_coordinates(shapely.line_interpolate_point(line, stations))
        if channel := _channel_along(path, cut, shapely.intersects_xy(outline, path), surface):
            yield channel


def _channel_along(path: Floats, cut: Cut, is_inside: Mask, surface: Surface) -> Channel | None:
    ground = surface.at(path)
    bed = cut.patch.applied(path, ground)
    if (bed > ground)[is_inside].any():
        return None
    sides = np.array([1, -1])[:, None, None] * to_left(unit(np.gradient(path, axis=0)))
    toes = tops = path + cut.width / 2 * sides
    for _ in range(_TRIES):
        heights = np.fmax(surface.at(tops.reshape(-1, 2)).reshape(2, -1) - bed, 0)
        tops = toes + cut.patch.side_slope * heights[..., None] * sides
    has_banks = is_inside & (bed < ground) & (heights.max(axis=0) > _LEAST_DEPTH)
    return Channel(path, toes, tops, has_banks) if has_banks.sum() >= _FEWEST else None
