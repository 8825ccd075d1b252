"""One time step, and the choice of the next. Every thread of a team runs this, on its own share."""

import math
from typing import NamedTuple

import numpy as np

from thalweg.solver import edges, gauges, levels, momentum, transport, volumes
from thalweg.solver.edges import Outline
from thalweg.solver.gauges import Gauges
from thalweg.solver.grid import Grid
from thalweg.solver.jit import Array, formula, kernel
from thalweg.solver.linear import Matrix, System
from thalweg.solver.state import Flow, Openings, Physics, Scratch, Share
from thalweg.solver.team import Team, wait

# A step is as long as these three allow.
_LEVEL_ERROR = 0.004  # root mean square, over the mean depth or over 1 m if that is less
_HELD_BACK = 0.005  # the force of the faces' extra inertia, over the real forces
_COURANT = 9.0  # of the bulk of the flow

_GROWTH = 1.2
_REJECTED_ERROR = 10.0  # times the allowed one
_SHORTEST_STEP = 1e-7  # s; a run that needs less has diverged
_MAX_WITHHOLDING_PASSES = 1000  # each follows an overdraft at least one cell downstream


class Model(NamedTuple):
    grid: Grid
    physics: Physics
    outline: Outline
    flow: Flow
    scratch: Scratch
    system: System
    gauges: Gauges


@formula
def advance(model: Model, share: Share, team: Team, until: float, attempts: int) -> bool:
    """Try up to `attempts` steps, landing exactly on `until`. False means that the run has diverged."""
    grid, physics, outline, flow, scratch, system, _ = model
    clock = flow.clock[0]
    time, wanted, last_step, mean_depth = clock.time, clock.next_step, clock.last_step, clock.mean_depth
    for _attempt in range(attempts):
        if time >= until or not wanted >= _SHORTEST_STEP:
            break
        stop = min(until, edges.next_break(outline, time))
        parts = np.ceil((stop - time) / wanted * (1 - 1e-9))
        step = (stop - time) / parts

        inner, seam = _assemble(model, share, team, time, step)
        active = scratch.active[share.first_cell : levels.list_active(system, share, scratch.active)]
        matrix = Matrix(inner.links, seam.links)
        allowed = _LEVEL_ERROR * max(min(mean_depth, 1.0), 5 * physics.drying_depth)
        converged = levels.solve(grid, flow, scratch, system, share, matrix, team, active, step, allowed)
        error = levels.surprise(grid, flow, scratch, team, active, step) * step / (step + last_step) / allowed
        if not (converged and error < _REJECTED_ERROR):
            wanted = 0.4 * step
            continue

        _move_water(model, team, inner, seam, active, step)
        time, last_step = stop if parts == 1 else time + step, step
        mean_depth, rate, held_back = volumes.update_cells(
            grid, physics, flow, scratch, team, active, step, time
        )
        # The error grows as the step squared; aiming only half way to the goal keeps the steps from hunting.
        factor = max(1 / math.sqrt(math.sqrt(max(error, held_back / _HELD_BACK))), 0.5)
        wanted = min(_GROWTH * wanted, factor * step, _COURANT / rate, physics.max_step)
        if team.rank == 0:
            edges.count_volumes(outline.edges, clock, step)
            gauges.read(model.gauges, flow, grid.bed, outline.edges, time)
            clock.steps += 1
        wait(team)
    wait(team)
    if team.rank == 0:
        clock.time, clock.next_step, clock.last_step, clock.mean_depth = time, wanted, last_step, mean_depth
    return bool(wanted >= _SHORTEST_STEP)


@formula
def _clear(array: Array, share: Share) -> None:
    words = array[share.first_cell : share.end_cell].view(np.uint32)
    for index in range(np.uint64(len(words))):
        words[index] = 0


@kernel
def _assemble(model: Model, share: Share, team: Team, time: float, step: float) -> tuple[Openings, Openings]:
    """Build the step's equations. Nothing that a rejected step would need to undo is changed."""
    grid, physics, outline, flow, scratch, system, _ = model
    _clear(scratch.forces, share)
    _clear(scratch.budgets, share)
    for vector in (scratch.change, system.residual, system.leakage, system.onward):
        _clear(vector, share)
    inner, seam = transport.find_openings(grid, physics, flow, share)
    transport.exchange_momentum(grid, flow, scratch.forces, inner)
    wait(team)
    if team.rank == 0:
        transport.exchange_momentum(grid, flow, scratch.forces, seam)
        edges.drag_on_walls(outline.walls, flow, scratch.forces)
        edges.admit_momentum(outline, grid, flow, scratch.forces, time, step)
        edges.predict(outline, grid, physics, flow, scratch.forces, system, time, step)
        momentum.predict(grid, physics, flow, scratch.forces, system, seam, share.batch[0], step)
        for link in seam.links:
            system.onward[link.left] = 0  # the factors stop at the seam
    wait(team)
    momentum.predict(grid, physics, flow, scratch.forces, system, inner, share.batch[0], step)
    return inner, seam


@kernel
def _move_water(
    model: Model, team: Team, inner: Openings, seam: Openings, active: Array, step: float
) -> None:
    grid, _, outline, flow, scratch, _, _ = model
    volumes.move_water(grid, flow, scratch, inner, step)
    wait(team)
    if team.rank == 0:
        volumes.move_water(grid, flow, scratch, seam, step)
        edges.move_water(outline.edges, scratch)
    wait(team)
    for _pass in range(_MAX_WITHHOLDING_PASSES):
        if not volumes.any_overdrawn(grid, flow, scratch.budgets, team, active, step):
            break
        volumes.withhold(flow, scratch.budgets, inner, step)
        wait(team)
        if team.rank == 0:
            volumes.withhold(flow, scratch.budgets, seam, step)
            edges.withhold(outline.edges, flow, scratch.budgets, step)
        wait(team)
