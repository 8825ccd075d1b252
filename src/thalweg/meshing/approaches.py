"""Small cells in the channel above and below a bridge.

A bridge's scour depends on how the flood is shared between the channel and its overbanks, both in the opening
and at the approach. That takes several cells across the channel.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from thalweg.meshing.layout.banks import Channel
from thalweg.meshing.layout.segments import norm, unit
from thalweg.model.guides import ACROSS_CHANNEL, BridgeWaterway, Refinement, size_across

_LONGEST = 40  # widths of the channel, each way


def refinements_at(
    bridge: BridgeWaterway, channels: Sequence[Channel], outline: shapely.Geometry
) -> Iterator[Refinement]:
    """The refinement of a bridge's opening, and of each channel that passes through it.

    Either side may be upstream, and the approach may be half the flood's width away.
    """
    line = shapely.force_2d(bridge.line)
    ends = shapely.get_coordinates(line)[[0, -1]]
    middle, across = ends.mean(axis=0), unit(ends[1] - ends[0])
    road = shapely.LineString(middle + np.outer([-1, 1], across) * outline.length).intersection(outline)
    length = max(road.length / 2, 2 * line.length)
    for channel in channels:
        path, distances = shapely.LineString(channel.middles), norm(channel.middles - middle)
        widths = channel.widths[channel.has_banks & (distances < length)]
        if len(widths) and path.intersects(line):
            width = float(np.median(widths))
            reach = path & shapely.Point(middle).buffer(min(length, line.length + _LONGEST * width))
            area = (reach | line).simplify(width / 4).buffer(width, quad_segs=2)
            yield Refinement(area, size_across(width, ACROSS_CHANNEL), bridge.label)
