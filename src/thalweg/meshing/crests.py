"""The crest that a breakline was drawn along.

No one draws a line exactly on a levee's highest pixels. So the ground is searched across the line, and where
a ridge is near, the line takes its level. A bank, which falls on one side only, and a channel are left alone.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import KDTree

from thalweg.meshing.ragged import Ragged, ranges
from thalweg.meshing.windows import Window, members, read_window, window_numbers
from thalweg.model.arrays import Floats, Indices, Mask
from thalweg.model.spatial import Surface

# In pixels from the line: the furthest that a crest may be, and that its far side is looked for.
_REACH, _LOOK = 3, 10
_REACH_SHARE = 0.25  # of a cell's width: on fine pixels the reach grows to this, or to twice itself
# Beyond a crest the ground falls by this much (m), or by this share of the climb to it, if that is less.
_FALL, _FALL_SHARE = 0.15, 0.2
_ROUNDING = 0.01  # m; a smaller fall is no ridge
_OTHER_BANK = 1 / 3  # a line is in a channel if the ground on its other side climbs by this share too
_LONGEST_GAP = 30  # pixels of line along which a corner may hide its crest
_STATIONS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Crests:
    """Short, equal steps along the faces that lie on breaklines."""

    starts: Indices  # each face's first station
    places: Floats
    normals: Floats
    lengths: Floats
    levels: Floats  # of the crest, or of the ground where there is none
    offsets: Floats  # to the crest along the normal, in metres; NaN where there is none

    @property
    def profiles(self) -> Ragged:
        return Ragged(self.starts, np.column_stack([self.lengths, self.levels, self.levels, self.levels]))

    @cached_property
    def _on_crests(self) -> tuple[Indices, KDTree, float]:
        """The stations that have a crest, a tree of their places, and the furthest that any of them fills."""
        stations = np.flatnonzero(~np.isnan(self.offsets))
        reach = (np.abs(self.offsets) + self.lengths)[stations].max(initial=0)
        return stations, KDTree(self.places[stations]), reach

    def widen(self, window: Window) -> None:
        """Fill the ground from each crest to its line, or the cell behind would hold water from in front."""
        stations, tree, reach = self._on_crests
        half = np.array(window.levels.shape[::-1]) * window.spacing / 2
        near = stations[tree.query_ball_point(window.corner + half, half.max() + reach, p=np.inf)]
        if not len(near):
            return
        places = (self.places[near] - window.corner) / window.spacing
        normals, levels = self.normals[near], self.levels[near]
        offsets, lengths = self.offsets[near] / window.spacing, self.lengths[near] / window.spacing
        tangents = normals[:, ::-1] * (1, -1)
        for along in np.linspace(-0.5, 0.5, int(2 * lengths.max()) + 2):
            for across in np.linspace(0, 1, int(2 * np.abs(offsets).max()) + 2):
                points = (
                    places + (along * lengths)[:, None] * tangents + (across * offsets)[:, None] * normals
                )
                _raise(window.levels, points, levels)
        # Those points can miss a pixel whose corner alone the line cuts.
        ends = places - lengths[:, None] / 2 * tangents, places + lengths[:, None] / 2 * tangents
        for axis in (0, 1):
            line = np.round(places[:, axis])
            crosses = (ends[0][:, axis] - line) * (ends[1][:, axis] - line) < -1e-9
            steps = (line - places[:, axis])[crosses] / tangents[crosses, axis]
            for nudge in (-1e-6, 1e-6):
                points = places[crosses] + (steps + nudge)[:, None] * tangents[crosses]
                _raise(window.levels, points, levels[crosses])


def _raise(ground: Floats, points: Floats, levels: Floats) -> None:
    is_inside = ((points >= 0) & (points < ground.shape[::-1])).all(axis=1)
    columns, rows = points[is_inside].astype(int).T
    with np.errstate(invalid="ignore"):
        np.maximum.at(ground, (rows, columns), levels[is_inside])


def find_crests(lines: Ragged, widths: Floats, surface: Surface) -> Crests:
    """Search across each line. `widths` are those of the cells beside it, in metres."""
    firsts = ranges(lines.starts[:-1], lines.counts - 1)
    line = np.repeat(np.arange(len(widths)), lines.counts - 1)
    steps = lines.rows[firsts + 1] - lines.rows[firsts]
    lengths = np.hypot(*steps.T)
    counts = np.ceil(lengths / np.minimum(surface.pixel / 2, widths[line] / 4)).astype(np.int64)
    part = np.repeat(np.arange(len(counts)), counts)
    shares = (ranges(np.zeros_like(counts), counts) + 0.5) / counts[part]
    places = lines.rows[firsts[part]] + shares[:, None] * steps[part]
    normals = steps[part, ::-1] * (-1, 1) / lengths[part, None]
    levels, offsets = np.empty(len(part)), np.empty(len(part))
    for first in range(0, len(part), _STATIONS_AT_ONCE):
        some = slice(first, first + _STATIONS_AT_ONCE)
        levels[some], offsets[some] = _search(places[some], normals[some], widths[line[part[some]]], surface)
    starts = np.searchsorted(line[part], np.arange(len(widths) + 1))
    crests = Crests(starts, places, normals, lengths[part] / counts[part], levels, offsets)
    _close_false_gaps(crests, _neighbours(lines, starts), surface)
    return crests


def _search(places: Floats, normals: Floats, widths: Floats, surface: Surface) -> tuple[Floats, Floats]:
    """The level at each place, and the offset to its crest."""
    steps = np.arange(-_LOOK, _LOOK + 1)
    pixels = np.floor((places - surface.origin)[:, None] / surface.pixel + steps[:, None] * normals[:, None])
    # A path that moves by columns and rows in turn can't slip between the corners of a slanting levee.
    pixels = np.repeat(pixels, 2, axis=1)
    pixels = np.stack([pixels[:, 1:, 0], pixels[:, :-1, 1]], axis=2)
    centres = surface.origin + (pixels + 0.5) * surface.pixel
    ground = surface.at(centres.reshape(-1, 2)).reshape(len(places), -1)
    away = np.arange(-2 * _LOOK, 2 * _LOOK + 1) / 2
    half_width = widths[:, None] / 2 / surface.pixel
    reach = (2 * half_width).clip(1.5, np.clip(2 * _REACH_SHARE * half_width, _REACH, 2 * _REACH))
    ground[np.abs(away) > np.maximum(half_width, reach + 2)] = np.nan

    # The nearest of equal tops, so that a flat crest is not widened.
    ranks = np.where((np.abs(away) <= reach) & ~np.isnan(ground), ground - 1e-6 * np.abs(away), -np.inf)
    peak = ranks.argmax(axis=1)
    top, offset = ground[np.arange(len(peak)), peak], away[peak]
    # The path zigzags, which on ground that slopes along the line would look like ridges.
    tangents = normals[:, ::-1] * (1, -1)
    along = ((centres - places[:, None]) * tangents[:, None]).sum(axis=2)
    ground -= along * _slope_along(places, normals, tangents, surface)[:, None]
    is_crest = _is_ridge(ground, away, reach, ground[np.arange(len(peak)), peak], offset)
    on_line = surface.at(places)  # this has an edit's wall, however thin
    levels = np.where(is_crest, np.fmax(top, on_line), on_line)
    return levels, np.where(is_crest & (top >= levels - _FALL), offset * surface.pixel, np.nan)


def _slope_along(places: Floats, normals: Floats, tangents: Floats, surface: Surface) -> Floats:
    """The median of three slopes: on the line, and well to each side of it."""
    beside = places + np.multiply.outer([-_REACH, 0, _REACH], normals * surface.pixel)
    ahead, behind = (surface.at((beside + way * surface.pixel * tangents).reshape(-1, 2)) for way in (1, -1))
    slopes: Floats = np.median(np.nan_to_num(ahead - behind).reshape(3, -1), axis=0) / (2 * surface.pixel)
    return slopes


def _is_ridge(ground: Floats, away: Floats, reach: Floats, top: Floats, offset: Floats) -> Mask:
    def lowest(where: Mask) -> Floats:
        levels: Floats = np.fmin.reduce(np.where(where, ground, np.nan), axis=1)
        return levels

    here = ground[:, len(away) // 2]
    fall = top - np.maximum(lowest(away < offset[:, None]), lowest(away > offset[:, None]))
    climb = top - lowest(np.abs(away) <= 1)
    behind = (away * offset[:, None] < 0) & (np.abs(away) <= reach)
    other_bank = np.fmax.reduce(np.where(behind, ground, -np.inf), axis=1) - here
    trough = np.nan_to_num(here - lowest(away * (away - offset[:, None]) < 0))
    # The line is in a channel, or across one from the ridge, and not just on a rough crest.
    is_channel = np.maximum(other_bank, trough) > np.maximum(_OTHER_BANK * (top - here), _FALL)
    is_ridge: Mask = (fall > np.clip(_FALL_SHARE * climb, _ROUNDING, _FALL)) & ~is_channel
    return is_ridge


def _neighbours(lines: Ragged, starts: Indices) -> sparse.csr_array:
    """Which stations are next to each other, along a face or across a node."""
    count = starts[-1]
    stations = np.concatenate([starts[:-1], starts[1:] - 1])
    nodes = lines.rows[np.concatenate([lines.starts[:-1], lines.starts[1:] - 1])]
    nodes = np.unique(nodes @ [1, 1j], return_inverse=True)[1]
    inner = np.setdiff1d(np.arange(count), starts)
    joints = np.concatenate([nodes, np.tile(len(nodes) + inner, 2)])
    stations = np.concatenate([stations, inner - 1, inner])
    at = sparse.csr_array((np.ones(len(joints), bool), (stations, joints)), (count, len(nodes) + count))
    return sparse.csr_array(at @ at.T)


def _close_false_gaps(crests: Crests, neighbours: sparse.csr_array, surface: Surface) -> None:
    """Carry a crest past bends, junctions and the terrain's edge, where the search can miss it.

    A short dip in a crest is raised as far as the pixels themselves join its two ends. So a real gap
    stays open.
    """
    levels, offsets, (high, low) = crests.levels.copy(), crests.offsets.copy(), neighbours.nonzero()
    is_crest, to_crest = ~np.isnan(offsets), offsets[:, None] * crests.normals
    drops = is_crest[high] & (levels[high] - levels[low] > np.where(is_crest[low], _FALL, _ROUNDING))
    steps, tops = crests.lengths / surface.pixel, crests.places + np.nan_to_num(to_crest)
    high, low = high[drops], low[drops]
    for drop, window in _with_windows(crests.places[high], surface):
        start = high[drop]
        for run in _dips(neighbours, start, low[drop], levels, is_crest, steps):
            ends = [
                each for each in (start, run[-1]) if is_crest[each] and levels[each] > levels[start] - _FALL
            ]
            dip, top = crests.levels[run].min() + _ROUNDING, levels[ends].min()
            if dip >= top:
                continue
            places = np.array([tops[start], (tops if len(ends) == 2 else crests.places)[run[-1]]])
            level = _joining_level(window, places, crests.places[run], dip, top)
            for place, station in enumerate(run):
                if level > crests.levels[station] + _ROUNDING:
                    nearer = start if 2 * place < len(run) else ends[-1]
                    crests.levels[station] = level
                    crests.offsets[station] = to_crest[nearer] @ crests.normals[station]


def _with_windows(places: Floats, surface: Surface) -> Iterator[tuple[int, Window]]:
    """Each place's number, and ground that holds any dip from it. Those nearby share one reading."""
    if not len(places):
        return
    numbers = window_numbers(places, np.full(len(places), surface.pixel))
    margin = (_LONGEST_GAP + 2 * _LOOK) * surface.pixel
    for some in members(numbers, numbers.max() + 1):
        window = read_window(
            surface, np.vstack([places[some] - margin, places[some] + margin]), surface.pixel
        )
        for each in some:
            yield each, window


def _dips(
    neighbours: sparse.csr_array, start: int, first: int, levels: Floats, is_crest: Mask, steps: Floats
) -> Iterator[list[int]]:
    """Each short run of stations from `first`, away from `start`, to as high a crest or a line's end."""
    seen, runs = {start, first}, deque([([first], 0.0)])
    while runs:
        run, length = runs.popleft()
        last = run[-1]
        beside = neighbours.indices[neighbours.indptr[last] : neighbours.indptr[last + 1]]  # with itself
        if len(beside) == 2 or (is_crest[last] and levels[last] > levels[start] - _FALL):
            yield run
        elif length < _LONGEST_GAP:
            onward = set(beside) - seen
            seen |= onward
            runs.extend(([*run, each], length + steps[each]) for each in sorted(onward))


def _joining_level(window: Window, ends: Floats, between: Floats, least: float, most: float) -> float:
    """The highest level at which an unbroken chain of pixels joins two places, near the points between.

    It is at most `most`, and minus infinity unless it is over `least`.
    """
    points, margin = np.vstack([ends, between]), _REACH * window.spacing
    window = window.around(np.vstack([points - margin, points + margin]))
    # A crest's offset is known to half a pixel, so any pixel beside an end will do.
    pixels = ((ends - window.corner) / window.spacing).astype(int)
    around = [np.s_[row - 1 : row + 2, column - 1 : column + 2] for column, row in pixels]

    # A levee that reaches the terrain's edge is closed there. The last pixel before a void is made up.
    ground = np.where(ndimage.maximum_filter(np.isnan(window.levels), 3), np.inf, window.levels)

    def are_parted(level: float) -> bool:
        chains = ndimage.label(ground >= level, np.ones((3, 3)))[0]
        return (set(chains[around[0]].flat) - {0}).isdisjoint(chains[around[1]].flat)

    levels = np.unique(np.minimum(ground[ground > least], most, dtype=float))
    count = bisect_left(levels, True, key=are_parted)
    return float(levels[count - 1]) if count else -np.inf
