"""A made-up river, in SI: meanders in a valley that falls towards +x, and a flood that tops their banks."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from thalweg.model import Curve, Material
from thalweg.model.arrays import Floats, Indices
from thalweg.units import HOUR

HALF_MAP = 790.0

_VALLEY_SLOPE = 0.0007
_BANK = 40.0  # from the centre line
_OXBOW = (935.0, 330.0)

MATERIALS = (
    Material(1, "channel", 0.03),
    Material(2, "point bar", 0.036),
    Material(3, "riverside woods", 0.1),
    Material(4, "pasture", 0.045),
    Material(5, "oxbow marsh", 0.07),
    Material(6, "valley side", 0.08),
)


class Course(NamedTuple):
    """A centre line, with a point every metre."""

    points: Floats
    heading: Floats

    def sections(self, offsets: Floats) -> Floats:
        """The places at some offsets to the left of each point, as (points, offsets, 2)."""
        leftward = np.column_stack([-np.sin(self.heading), np.cos(self.heading)])
        places: Floats = self.points[:, None] + offsets[:, None] * leftward[:, None]
        return places

    def locate(self, points: Floats) -> tuple[Floats, Floats]:
        """Each point's offset in metres to the left of the line, and the bend there, from -1 to 1 (left)."""
        distance, nearest = KDTree(self.points[::2]).query(points)
        (dx, dy), heading = (points - self.points[2 * nearest]).T, self.heading[2 * nearest]
        curvature = np.gradient(self.heading)
        # Pools and bars lie a little downstream of the bend that makes them.
        bend = np.tanh(200 * curvature[(2 * nearest - 50).clip(0)])
        return np.copysign(distance, dy * np.cos(heading) - dx * np.sin(heading)), bend


def flood() -> Curve:
    """A 12-hour hydrograph that peaks at 470 m3/s."""
    hours = np.linspace(0, 12, 25)
    discharge = np.round(60 + 410 * (hours / 5 * np.exp(1 - hours / 5)) ** 3)
    return Curve(tuple((hours * HOUR).tolist()), tuple(discharge.tolist()))


def meanders() -> Course:
    """A Kinoshita curve, whose third harmonic fattens and skews the bends, made straight at both ends."""
    length = 5700
    along = np.arange(length + 1.0)
    phase = 2 * np.pi * along / 1500 + 0.2 * np.sin(along / 610 + 0.6) - 0.7
    swing = 1.62 + 0.17 * np.sin(along / 540 + 2.6)
    heading = swing * np.sin(phase) + swing**3 * (np.cos(3 * phase) / 48 - np.sin(3 * phase) / 192)
    heading *= _ramp(along, 40, 520) * _ramp(length - along, 40, 520)
    points = np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]), axis=0)
    return Course(points - [points[0, 0], points[:, 1].mean()], heading)


def oxbow() -> Floats:
    """The middle of the lake in an old bend."""
    angle = np.linspace(-0.9, np.pi + 0.7, 600)
    x, y = _OXBOW
    return np.column_stack([x + 135 * np.cos(angle) + 20 * np.sin(angle), y + 125 * np.sin(angle)])


def ground_levels(points: Floats, river: Course) -> Floats:
    """The level at (n, 2) points."""
    offset, bend = river.locate(points)
    distance, inside = np.abs(offset), bend * np.sign(offset)
    levee = (0.75 - 0.3 * inside) * np.exp(-(((distance - 55) / 48) ** 2))
    scroll_bars = 0.3 * inside.clip(0) * np.cos((distance - 55) / 15) * _ramp(distance, 330, 120)
    swells = 0.34 * _hummocks(points, 520, seed=3) * _ramp(distance, 40, 160)
    lake = 2.6 * np.exp(-((_from_oxbow(points) / 36) ** 2))
    hills = into_hills(points)
    sides = 1.3 * _ramp(hills, -260, 40) + _ramp(hills, -30, 330) * (
        24 + 3.2 * _hummocks(points, 330, seed=8)
    )
    # The thalweg swings to the outside of each bend, and leaves a shallow bar on the inside.
    across = (offset / _BANK).clip(-1, 1)
    channel = (3.7 + 0.6 * bend**2) * (1 - across**2) ** 0.8 * (1 - 0.8 * bend * across)
    bed: Floats = 100 - _VALLEY_SLOPE * points[:, 0] + levee + scroll_bars + swells + sides - lake - channel
    return bed.round(3)


def land_cover(points: Floats, river: Course) -> Indices:
    """The place in `MATERIALS` of what covers each of (n, 2) points."""
    offset, bend = river.locate(points)
    zones = {
        "point bar": (np.abs(offset) < _BANK) & (offset * bend > 0.35 * _BANK),
        "channel": np.abs(offset) < _BANK,
        "oxbow marsh": _from_oxbow(points) < 55,
        "valley side": into_hills(points) > 0,
        "riverside woods": np.abs(offset) < 105 + 35 * _hummocks(points, 600, seed=5),
        "pasture": np.full(len(points), True),
    }
    names = [material.name for material in MATERIALS]
    return np.select(list(zones.values()), [names.index(name) for name in zones])


def _from_oxbow(points: Floats) -> Floats:
    distance: Floats = KDTree(oxbow()).query(points, distance_upper_bound=200)[0]
    return distance


def into_hills(points: Floats) -> Floats:
    """How far a point lies beyond the foot of the nearer valley side."""
    x, y = points.T
    north = 560 + 70 * np.sin(x / 330 + 3.3) + 24 * np.sin(x / 120)
    south = -540 + 75 * np.sin(x / 400 + 0.8) + 26 * np.sin(x / 135 + 2)
    beyond: Floats = np.maximum(y - north, south - y)
    return beyond


def _hummocks(points: Floats, wavelength: float, seed: int) -> Floats:
    """Smooth, irregular heights with a standard deviation of 1: a sum of waves in many directions."""
    number = np.arange(seed, seed + 14)
    angle, shortening = 2.39996 * number, np.geomspace(0.6, 2.8, len(number))
    waves = 2 * np.pi / wavelength * shortening * np.array([np.cos(angle), np.sin(angle)])
    amplitudes = np.sqrt(2) / shortening / np.linalg.norm(1 / shortening)
    heights: Floats = np.sin(points @ waves + number**2) @ amplitudes
    return heights


def _ramp(value: Floats, start: float, end: float) -> Floats:
    """Rises smoothly from 0 at `start` to 1 at `end`."""
    share = np.clip((value - start) / (end - start), 0, 1)
    eased: Floats = share**2 * (3 - 2 * share)
    return eased
