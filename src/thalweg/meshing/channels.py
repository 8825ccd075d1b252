"""A stream's channel and banks, from cross-sections of the terrain.

The bankfull level is the lowest above which a section's mean depth falls, as water spreads over a bank.
"""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy import ndimage

from thalweg.meshing.layout.banks import Channel
from thalweg.meshing.layout.segments import norm, to_left, unit
from thalweg.meshing.streams import Stream, streams_through
from thalweg.model.arrays import Floats
from thalweg.model.guides import Waterway
from thalweg.model.spatial import Surface

_REACH = 20  # cells on each side of a stream. The banks of a wider channel hold little of its flow.
_WIDEST = 16  # half-widths on each side, once the width is known
_MOST_STRIPS = 400  # on each side
_SURVEYS, _SECTIONS_AT_ONCE = 3, 500
# The mean depth falls by this much (m) and this share as water spreads over a bank. Rough ground makes less.
_FALL, _FALL_SHARE = 0.15, 0.1
_TOE, _TOP = 0.15, 0.99  # of the bankfull depth
_FEWEST = 8  # sections with banks


def channels_through(
    waterways: Sequence[Waterway], outline: shapely.Geometry, surface: Surface, cell_size: float
) -> list[Channel]:
    """The channel of each stream that has banks, with the main stream's first."""
    streams = streams_through(waterways, outline, surface, cell_size)
    return [channel for each in streams if (channel := _channel_of(each, surface, _REACH * cell_size))]


def _channel_of(stream: Stream, surface: Surface, reach: float) -> Channel | None:
    """Each survey gives a truer line for the next to cross, and a truer scale, which is half the width."""
    path, scale, channel = stream.path, stream.spacing, None
    for _ in range(_SURVEYS):
        path = _evened(path, max(scale / 2, surface.pixel), scale)
        if not (channel := _surveyed(path, surface, reach, 1.5 * scale)):
            return None
        width = float(np.median(channel.widths[channel.has_banks]))
        path, scale = channel.middles, max(width / 2, scale / 3, surface.pixel)
        reach = min(reach, _WIDEST * scale)
    return channel


def _evened(path: Floats, step: float, blur: float) -> Floats:
    """Points about a `step` apart on a path, smoothed over a distance of `blur`."""
    for _ in range(2):  # smoothing shortens it most where it was ragged
        distances = np.append(0, norm(np.diff(path, axis=0)).cumsum())
        wanted = np.linspace(0, distances[-1], int(distances[-1] / step) + 2)
        path = np.column_stack([np.interp(wanted, distances, each) for each in path.T])
        # Mirrored through its ends, it keeps its length and its direction there.
        margin = int(3 * blur / step) + 1
        longer = np.pad(path, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
        path = ndimage.gaussian_filter1d(longer, blur / step / np.sqrt(2), axis=0)[margin:-margin]
    return path


def _surveyed(path: Floats, surface: Surface, reach: float, search: float) -> Channel | None:
    """The channel whose bed is within `search` of a path, from sections that go `reach` to each side."""
    count = min(int(2 * reach / surface.pixel) + 1, _MOST_STRIPS)
    offsets, normals = np.linspace(-reach, reach, 2 * count + 1), to_left(unit(np.gradient(path, axis=0)))
    found = []
    for first in range(0, len(path), _SECTIONS_AT_ONCE):
        some = slice(first, first + _SECTIONS_AT_ONCE)
        points = path[some, None] + offsets[:, None] * normals[some, None]
        found.append(_banks(surface.at(points.reshape(-1, 2)).reshape(points.shape[:2]), offsets, search))
    banks = np.hstack(found)
    left_top, right_top = banks[2:]
    widths, at = left_top - right_top, np.flatnonzero(~np.isnan(left_top))
    # One that is twice as wide or narrow as those within its reach is at a pond, or lies along the stream.
    usual = ndimage.median_filter(
        widths[at], int(2 * reach / norm(path[1] - path[0]).clip(surface.pixel / 2)) + 1
    )
    if len(at := at[(widths[at] < 2 * usual) & (2 * widths[at] > usual)]) < _FEWEST:
        return None
    # A bank is led across a short gap, such as the mouth of a ditch.
    sections = np.arange(len(path))
    has_banks = ndimage.median_filter(np.isin(sections, at), 7, mode="nearest")
    banks = np.array(
        [np.interp(sections, at, ndimage.median_filter(each[at], 5, mode="nearest")) for each in banks]
    )
    banks = ndimage.gaussian_filter1d(banks, 1.5, axis=1, mode="nearest")
    toes, tops = (path + each[..., None] * normals for each in (banks[:2], banks[2:]))
    middles = np.where(has_banks[:, None], (toes + tops).mean(axis=0) / 2, path)
    return Channel(middles, toes, tops, has_banks) if has_banks.any() else None


def _banks(ground: Floats, offsets: Floats, search: float) -> Floats:
    """The offsets of the left and right toes, and then of the tops, in each section. With no banks, NaN.

    `ground` is (sections, strips), from the right to the left.
    """
    sections, strips = np.arange(len(ground)), np.arange(len(offsets))
    # A void is a wall.
    ground = np.where(np.isnan(ground), np.nanmax(ground, initial=0) + 1, ground)
    deepest = np.where(np.abs(offsets) <= search, ground, np.inf).argmin(axis=1)[:, None]
    # The level that water from there must reach to cover each strip.
    sills = np.maximum(
        np.maximum.accumulate(np.where(strips >= deepest, ground, -np.inf), axis=1),
        np.maximum.accumulate(np.where(strips <= deepest, ground, -np.inf)[:, ::-1], axis=1)[:, ::-1],
    )
    order = sills.argsort(axis=1)
    levels, beds = (np.take_along_axis(each, order, axis=1) for each in (sills, ground))
    mean_depths = levels - beds.cumsum(axis=1) / (strips + 1)
    greatest = np.maximum.accumulate(mean_depths, axis=1)
    has_spread = greatest - mean_depths > np.maximum(_FALL, _FALL_SHARE * greatest)
    full = (greatest >= greatest[sections, has_spread.argmax(axis=1), None]).argmax(axis=1)
    bed, depth = levels[:, 0], levels[sections, full] - levels[:, 0]

    def edges(share: float) -> list[Floats]:
        is_wet = sills <= (bed + share * depth)[:, None]
        return [offsets[-1 - is_wet[:, ::-1].argmax(axis=1)], offsets[is_wet.argmax(axis=1)]]

    return np.where(has_spread.any(axis=1), [*edges(_TOE), *edges(_TOP)], np.nan)
