"""Flow over levees, roads and weirs that are only a cell or two wide.

Interpolating between a deep pool and a thin sheet would let such a crest pass several times too much. So
water that climbs a ledge pays Bernoulli's head at the face, and water that falls off one passes through
critical depth. On smooth ground no face is a ledge, and none of this applies.
"""

import numpy as np

from thalweg.model.arrays import Floats, Indices
from thalweg.solver.jit import Real, formula, positive, single
from thalweg.units import GRAVITY


def find_ledges(bed: Floats, left: Indices, right: Indices, distance: Floats) -> Floats:
    """How much more the bed rises from left to right than the slope beyond its high side would suggest."""
    rise = bed[right] - bed[left]
    high, low = np.where(rise > 0, [right, left], [left, right])
    steepest_above = np.zeros(len(bed))
    np.maximum.at(steepest_above, low, np.abs(rise) / distance)
    ledges: Floats = np.sign(rise) * np.maximum(np.abs(rise) - 2 * steepest_above[high] * distance, 0)
    return ledges


@formula
def narrowing(ledge: Real, over_sill: Real) -> Real:
    """The depth on top of a ledge over the depth before it, and so the speed before over the speed on top."""
    return positive(over_sill) / (positive(over_sill) + abs(ledge))


@formula
def felt_share(ledge: Real, over_sill: Real, lower_depth: Real, drop: Real, velocity: Real) -> Real:
    """How much of the `drop` in level off a ledge the water on top feels: none below critical depth."""
    critical = min(over_sill, single(2 / 3) * over_sill + velocity * velocity * single(1 / (3 * GRAVITY)))
    unfelt = min(critical + abs(ledge) - lower_depth, abs(ledge), drop)
    return single(1) - positive(unfelt) / (drop + single(1e-20))
