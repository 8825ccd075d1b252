"""All that the scheme knows of the ground: what a cell holds, and what a face passes, at a level."""

import numpy as np

from thalweg.solver.grid import Grid
from thalweg.solver.jit import Real, Record, formula, inverse_sixth_root, kernel, single
from thalweg.units import GRAVITY


@formula
def volume_at(grid: Grid, cell: int, level: float) -> Real:
    return grid.area[cell] * max(level - grid.bed[cell], 0.0)


@formula
def wet_area_at(grid: Grid, cell: int, level: float) -> Real:
    """The derivative of the volume, taken from above so that a dry cell can fill."""
    return grid.area[cell] if level >= grid.bed[cell] else 0.0


@formula
def level_at(grid: Grid, cell: int, volume: float) -> Real:
    return grid.bed[cell] + volume / grid.area[cell]


@formula
def resistance_of(n_squared: Real, radius: Real) -> Real:
    """Manning's law: friction slows the water by g n^2 R^(-4/3) times its speed squared."""
    root = inverse_sixth_root(radius)
    fourth = root * root * root * root
    return single(GRAVITY) * n_squared * fourth * fourth


@formula
def _calm(over_sill: Real, velocity: Real, rise: Real) -> Real:
    """1 where a face may be centred, falling to 0 where it must be upwind.

    Centring is unstable in rapid flow, and where the flood wave's cell Peclet number, (10/3) rise / depth,
    is large. The fall is gentle enough that a face never passes less water for a greater head.
    """
    share = over_sill / (over_sill + single(2 / GRAVITY) * velocity * velocity + single(10 / 3) * abs(rise))
    return share * share


@kernel
def size_openings(batch: Record, count: np.uint64) -> None:
    """The depth that water crosses each face at, and the friction there.

    The upwind depth over the sill is safe but first order, and chokes flow along an uneven bed. Calm flow
    moves to the harmonic mean of the cells' depths, which still falls to zero as a crest emerges.
    """
    for i in range(count):
        left, right, over_sill = batch.left_depth[i], batch.right_depth[i], batch.over_sill[i]
        centred = single(2) * left * right / (left + right)
        batch.depth[i] = over_sill + _calm(over_sill, batch.velocity[i], batch.rise[i]) * (
            centred - over_sill
        )
    for i in range(count):
        batch.resistance[i] = resistance_of(batch.n_squared[i], batch.depth[i])
