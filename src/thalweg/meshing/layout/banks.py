"""The lines along a channel's banks that faces follow.

A cell that straddles a bank's top lets water over it too soon, and through the neck of a meander. Water that
zigzags over a bank is also mixed with the overbank's at every cell, which acts as extra roughness. So faces
follow the tops, and in a prismatic channel the toes too. In one that is ragged or meanders, large cells miss
some real losses, and faces on the toes would leave the water too low.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage

from thalweg.meshing.layout.segments import Shapes, SizeAt, dot, norm, unit
from thalweg.model.arrays import Floats, Mask
from thalweg.model.structures.sides import length_of

# In cell sizes.
_NARROWEST = 0.07  # between the two banks
_APART = 0.4  # between a toe and its top. Where they are closer, faces follow only one.
_WIDE = 2.0  # That one is the toe in a channel that is wider than this.
_CLEARANCE = 0.8  # from the outline, a drawn breakline or another channel
_SHORTEST = 2.0
_DRIFT = 0.25  # from an axis of the map. Squares of one size already follow a bank that drifts less.

# Of a channel's width, if that is less than `_CLEARANCE`. So a line down its middle leaves its banks.
_CLEAR_SHARE = 1 / 3
_ASKEW = np.cos(np.radians(35))  # of a bank, to its channel
_REACH = 61  # sections, or about 15 widths
# The most in a prismatic reach: the standard deviation of its bed's width over the mean, and its sinuosity.
_EVEN, _SINUOSITY = 0.15, 1.05


class Channel(NamedTuple):
    """Evenly spaced sections across a stream, in metres."""

    middles: Floats
    toes: Floats  # (left and right, sections, x and y)
    tops: Floats
    has_banks: Mask  # elsewhere the toes and tops mean nothing

    @property
    def widths(self) -> Floats:
        return norm(self.tops[0] - self.tops[1])

    @property
    def bed_widths(self) -> Floats:
        return norm(self.toes[0] - self.toes[1])

    def moved(self, by: Floats) -> "Channel":
        return Channel(self.middles + by, self.toes + by, self.tops + by, self.has_banks)


def bank_lines(channels: Iterable[Channel], others: Shapes, size_at: SizeAt) -> Shapes:
    """The toes and the tops that have room. They give way to `others`, and to those of earlier channels."""
    lines: list[shapely.LineString] = []
    for channel in channels:
        taken, sizes = shapely.STRtree([*others, *lines]), size_at(channel.middles)
        is_wide, has_tops = (_steadied(channel.widths > each * sizes) for each in (_WIDE, _NARROWEST))
        has_toes = _steadied((channel.bed_widths > _NARROWEST * sizes) & _is_prismatic(channel))
        for toe, top in zip(channel.toes, channel.tops, strict=True):
            is_apart = _steadied(norm(top - toe) > _APART * sizes)
            has_toe = has_toes & (is_apart | is_wide)
            lines += _runs(channel, toe, has_toe, taken, sizes)
            lines += _runs(channel, top, has_tops & (is_apart | ~has_toe), taken, sizes)
    return np.array(lines, object)


def _runs(
    channel: Channel, points: Floats, has_room: Mask, taken: shapely.STRtree, sizes: Floats
) -> Iterator[shapely.LineString]:
    """The parts of a toe or a top that run along their channel, clear of other lines."""
    # On the inside of a tight bend a bank would double back.
    along = dot(*(unit(np.gradient(each, axis=0)) for each in (points, channel.middles)))
    is_kept = channel.has_banks & has_room & (along > _ASKEW)
    clearances = np.minimum(_CLEARANCE * sizes, _CLEAR_SHARE * channel.widths)
    is_kept[taken.query(shapely.points(points), "dwithin", clearances)[0]] = False
    for (run,) in ndimage.find_objects(ndimage.label(is_kept)[0]):
        line, size = points[run], sizes[run].min()
        is_on_squares = size == sizes[run].max() and np.ptp(line, axis=0).min() <= _DRIFT * size
        if length_of(line) > _SHORTEST * size and not is_on_squares:
            yield shapely.LineString(line)


def _is_prismatic(channel: Channel) -> Mask:
    """Where a bed keeps its width and its direction, as a canal's does."""
    widths, headings = channel.bed_widths, unit(np.gradient(channel.middles, axis=0))
    mean, squares, heading = (
        ndimage.uniform_filter1d(each, _REACH, 0) for each in (widths, widths**2, headings)
    )
    is_prismatic: Mask = (squares < (1 + _EVEN**2) * mean**2) & (_SINUOSITY * norm(heading) > 1)
    return is_prismatic


def _steadied(mask: Mask) -> Mask:
    """Without the flickers that would cut a line into scraps."""
    steady: Mask = ndimage.median_filter(mask, 15, mode="nearest")
    return steady
