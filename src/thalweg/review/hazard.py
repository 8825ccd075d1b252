"""Flood hazard classes H1 to H6, from Australian Disaster Resilience Guideline 7-3, tables 1 and 2."""

from math import inf
from typing import NamedTuple

import numpy as np

from thalweg.model import Solution
from thalweg.model.arrays import Floats


class HazardClass(NamedTuple):
    """Water belongs to the first class whose three limits it keeps. The limits are inclusive, and in SI."""

    name: str
    depth: float
    speed: float
    product: float  # of depth and speed
    meaning: str


CLASSES = (
    HazardClass("H1", 0.3, 2.0, 0.3, "Generally safe"),
    HazardClass("H2", 0.5, 2.0, 0.6, "Unsafe for small vehicles"),
    HazardClass("H3", 1.2, 2.0, 0.6, "Unsafe for vehicles, children, the elderly"),
    HazardClass("H4", 2.0, 2.0, 1.0, "Unsafe for all vehicles and people"),
    HazardClass("H5", 4.0, 4.0, 4.0, "Buildings may be damaged"),
    HazardClass("H6", inf, inf, inf, "Any building may fail"),
)


def hazard_class(depth: Floats, speed: Floats | float) -> Floats:
    """1 to 6 for depths and speeds in SI, and NaN where dry."""
    product = depth * speed
    passed = sum((depth > each.depth) | (speed > each.speed) | (product > each.product) for each in CLASSES)
    return np.where(depth > 0, 1.0 + passed, np.nan)


def hazard(solution: Solution, index: int | None) -> Floats:
    """Each cell's class at a stored time or, with no `index`, its worst.

    The deepest water is seldom the fastest, so the two peaks are never multiplied. But each alone proves a
    class, and the engine may have caught it between stored times.
    """
    if index is not None:
        frame = solution.frame(index)
        return hazard_class(frame.depth, frame.speed)
    peaks = solution.peaks
    film = np.minimum(peaks.depth, 1e-9)
    worst = np.fmax(hazard_class(peaks.depth, 0.0), hazard_class(film, peaks.speed))
    for stored in range(len(solution.times)):
        worst = np.fmax(worst, hazard(solution, stored))
    return worst
