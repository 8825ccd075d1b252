"""The volume equation in each cell, solved for the change of level:

    volume(level + change) - volume(level) = step x net inflow(change)

It is linear but for the kink where a cell runs dry, and Newton's method solves it: Casulli (2009),
doi:10.1002/fld.1896.
"""

import numpy as np

from thalweg.solver.jit import Array, Real, Record, formula, kernel, single
from thalweg.solver.parallel.team import Team, barrier, contribute, total
from thalweg.solver.scheme import linear
from thalweg.solver.scheme.geometry import has_tables, storage_at
from thalweg.solver.scheme.grid import Grid
from thalweg.solver.scheme.linear import Matrix, System
from thalweg.solver.scheme.tables import hold_cell_row
from thalweg.solver.state import Flow, Partition, Physics, Scratch

_MAX_NEWTON_STEPS = 12
# The residual, as a depth, over the expected change of level or a third of the step's allowed error if that
# is less. It can be this loose because volumes move by the faces' discharges, and the next step takes it up.
_TOLERANCE = 0.2
_SINGLE_PRECISION = 1e-6  # the most that a residual can be asked to fall
_ROUNDING = 1e-13  # m
_LEAST_WET_SHARE = 0.02  # of a cell's area, when its residual is turned into a level
_BRIEF_STEP = 1e-3  # s


@kernel
def list_active(system: System, part: Partition, team: Team, room: Array) -> float:
    """List each block's cells whose volume can change in `room`, and return how many the whole mesh has."""
    end = part.first_cell
    for block in part.blocks:
        block.first_active = end
        for cell in range(block.first_cell, block.end_cell):
            room[end] = cell
            end += np.uint64((system.conductance[cell] != 0) | (system.residual[cell] != 0))
        block.end_active = end
        contribute(team, block, 0, end - block.first_active)
    barrier(team)
    return max(total(team, 0), 1.0)


@formula
def _expected_change(flow: Flow, scratch: Scratch, cell: int, step: Real) -> Real:
    # Just short of dry, since Newton's method must start from the wet side of the kink.
    return max(flow.lag[cell] + step * flow.trend[cell], single(0.999) * scratch.change_to_dry[cell])


@kernel
def solve(
    grid: Grid,
    flow: Flow,
    scratch: Scratch,
    system: System,
    part: Partition,
    matrix: Matrix,
    team: Team,
    active: Array,
    step: float,
    allowed_squares: float,
) -> bool:
    """Fill in each cell's change of level, and say whether that converged.

    `allowed_squares` is the step's allowed error, squared and summed over the active cells.
    """
    change, residual = scratch.change, system.residual
    for cell in active:
        before = flow.level[cell]
        scratch.change_to_dry[cell] = grid.bed[cell] - before
        change[cell] = scratch.linearised_at[cell] = _expected_change(flow, scratch, cell, single(step))
        after = before + change[cell]
        if cell >= grid.flat_cells:
            hold_cell_row(grid.volumes, cell, after)
        volume, wet_area = storage_at(grid, cell, after)
        system.storage[cell] = wet_area
        residual[cell] += system.storage[cell] * (after - before) - (
            volume - storage_at(grid, cell, before)[0]
        )
        if has_tables(grid):
            system.weight[cell] = single(1) / single(max(wet_area, _LEAST_WET_SHARE * grid.area[cell]))
    linear.factorise(system, part, matrix.inner)
    linear.multiply(system, part, matrix, team, change, system.trial_image)
    for index in range(part.first_cell, part.end_cell):
        residual[index] -= system.trial_image[index]

    residual_norm = linear.residual_norm(system, part, team)
    is_stiff = linear.is_stiff(system, part, team)
    scale = min(linear.dot(part, team, change, change), allowed_squares / 9)
    goal = max(_TOLERANCE**2 * scale, _SINGLE_PRECISION**2 * residual_norm, _ROUNDING**2)
    for newton_step in range(_MAX_NEWTON_STEPS):
        if not residual_norm > goal:
            break
        if newton_step > 0:
            linear.factorise(system, part, matrix.inner)
        linear.solve(system, part, matrix, team, change, goal)
        if is_stiff:
            hidden = linear.check_residual(system, part, matrix, team, change, scratch.linearised_at)
            if hidden > allowed_squares / 9:
                return False
        _linearise_again(grid, flow, scratch, system, active)
        residual_norm = linear.residual_norm(system, part, team)
    return residual_norm <= goal


@kernel
def _linearise_again(grid: Grid, flow: Flow, scratch: Scratch, system: System, active: Array) -> None:
    """Charge the residual with what the linearised storage got wrong."""
    for cell in active:
        after = flow.level[cell] + scratch.change[cell]
        volume, wet_area = storage_at(grid, cell, after)
        if single(wet_area) != system.storage[cell]:
            before = flow.level[cell] + scratch.linearised_at[cell]
            gained = volume - storage_at(grid, cell, before)[0]
            system.residual[cell] -= gained - system.storage[cell] * (after - before)
            system.storage[cell] = wet_area
        scratch.linearised_at[cell] = scratch.change[cell]


@formula
def error_weight(grid: Grid, flow: Flow, cell: int) -> Real:
    """How much an error in a cell's level counts under rain, which leaves a puddle in every cell.

    A tiny puddle counts as little as it does in the residual, and a sheet moves less than its pool.
    """
    puddle = flow.wet_area[cell] * grid.inverse_area[cell] * single(1 / _LEAST_WET_SHARE)
    return min(puddle, single(1) - flow.drawdown[cell] / single(flow.level[cell] - grid.bed[cell] + 1e-20))


@kernel
def error_estimates(
    grid: Grid, physics: Physics, flow: Flow, scratch: Scratch, block: Record, step: float, is_event: bool
) -> tuple[float, float, float]:
    """Estimate a block's error in the step, as each level's distance from where its trend pointed.

    Returns the sum of its squares in m2, that sum over an event's cells that have never been higher, and the
    greatest rise in m. The same pass notes each cell's new depth.
    """
    squares = at_peaks = rise = 0.0
    for cell in scratch.active[block.first_active : block.end_active]:
        level, change = flow.level[cell], max(scratch.change[cell], scratch.change_to_dry[cell])
        scratch.new_depth[cell] = storage_at(grid, cell, level + change)[0] * grid.inverse_area[cell]
        error = change - _expected_change(flow, scratch, cell, single(step))
        if physics.has_rain:
            error *= error_weight(grid, flow, cell)
        elif has_tables(grid) and step < _BRIEF_STEP:
            # A tiny puddle's level is hardly solved, so its error would not fall with the step.
            error *= step / _BRIEF_STEP
        squares += error * error
        if is_event and level - flow.drawdown[cell] >= flow.peaks[cell].level:
            at_peaks += error * error
        rise = max(rise, change)
    return squares, at_peaks, rise
