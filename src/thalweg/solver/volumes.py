"""Moving the water. Each face's discharge leaves one cell and enters another, so volume is exact."""

import math
from typing import NamedTuple

import numpy as np

from thalweg.solver.geometry import level_at
from thalweg.solver.grid import Grid
from thalweg.solver.jit import Array, Real, Record, formula, inverse_sixth_root, kernel, positive, single
from thalweg.solver.momentum import EXPLICIT_COURANT
from thalweg.solver.state import Flow, Openings, Physics, Scratch
from thalweg.solver.team import Team, total
from thalweg.units import GRAVITY, WATER_VISCOSITY

_ROUNDING = 1e-16  # m of depth


class Pace(NamedTuple):
    """What a step found that bears on the length of the next."""

    mean_depth: float
    exchange_rate: float  # 1/s: how fast the bulk of the flow passes through its cells
    held_back: float  # the force of the faces' extra inertia, over the real forces


@formula
def deliver(budget: Record, discharge: Real, arm_x: Real, arm_y: Real) -> None:
    """Book a discharge that leaves a cell through a face at `arm` from its centroid."""
    budget.net_inflow -= discharge
    budget.moment_x += single(discharge) * arm_x
    budget.moment_y += single(discharge) * arm_y


@formula
def _carry(budgets: Array, link: Record, face: Record, discharge: Real) -> None:
    deliver(budgets[link.left], discharge, face.left_x, face.left_y)
    deliver(budgets[link.right], -discharge, face.right_x, face.right_y)


@kernel
def move_water(grid: Grid, flow: Flow, scratch: Scratch, openings: Openings, step: float) -> None:
    per_step = single(1 / step)
    for index in range(np.uint64(len(openings.links))):
        opening, link = openings.details[index], openings.links[index]
        left, right = scratch.change[link.left], scratch.change[link.right]
        discharge = (opening.carried + link.forward * left - link.backward * right) * per_step
        current = flow.currents[opening.face]
        current.velocity, current.discharge = opening.velocity + opening.response * (left - right), discharge
        _carry(scratch.budgets, link, grid.faces[opening.face], discharge)


@kernel
def any_overdrawn(grid: Grid, flow: Flow, budgets: Array, team: Team, active: Array, step: float) -> bool:
    count = 0
    for cell in active:
        count += flow.volume[cell] + step * budgets[cell].net_inflow < -_ROUNDING * grid.area[cell]
    return total(team, float(count)) > 0


@formula
def affordable(flow: Flow, budgets: Array, cell: int, outflow: Real, step: float) -> Real:
    """As much of one face's outflow as leaves the cell's volume at or above zero."""
    balance = flow.volume[cell] + step * budgets[cell].net_inflow
    # The margin covers rounding to single precision.
    return outflow if balance >= 0 else max((outflow + balance / step) * (1 - 1e-6), 0.0)


@kernel
def withhold(grid: Grid, flow: Flow, budgets: Array, openings: Openings, step: float) -> None:
    """Cut the outflow of cells that the solver's tolerance has left overdrawn. No water is made or lost."""
    for index in range(np.uint64(len(openings.links))):
        link, face = openings.links[index], openings.details[index].face
        current = flow.currents[face]
        old = np.float64(current.discharge)
        allowed = affordable(flow, budgets, link.left if old > 0 else link.right, abs(old), step)
        if allowed < abs(old):
            current.discharge = math.copysign(allowed, old)
            current.velocity *= allowed / abs(old)
            _carry(budgets, link, grid.faces[face], current.discharge - old)


@formula
def _carrying_depth(depth: Real, deepest_face: Real) -> Real:
    """The depth that turns a cell's unit discharge into its velocity.

    It is the cell's own, but tends to the face's at a front, where a film would otherwise race ahead.
    """
    excess = positive(deepest_face - depth)
    return depth + excess * excess / (depth + excess)


@kernel
def update_cells(
    grid: Grid,
    physics: Physics,
    flow: Flow,
    scratch: Scratch,
    team: Team,
    active: Array,
    step: float,
    time: float,
) -> Pace:
    """Take the step: each cell's volume, level, velocity, eddy viscosity and maxima."""
    per_step, eddy_coefficient = single(1 / step), single(physics.eddy_coefficient)
    depths = exchanged = rates = held_back = acting = single(0)
    for cell in active:
        state, budget, force = flow.cells[cell], scratch.budgets[cell], scratch.forces[cell]
        volume = max(flow.volume[cell] + step * budget.net_inflow, 0.0)  # only rounding is cut off here
        level, depth = level_at(grid, cell, volume), single(volume) * grid.inverse_area[cell]
        solved = max(scratch.change[cell], -state.depth)
        flow.trend[cell] = (solved - flow.lag[cell]) * per_step
        flow.lag[cell] = solved + single(flow.level[cell] - level)
        flow.volume[cell], flow.level[cell], state.depth = volume, level, depth
        depths += depth
        if level - grid.bed[cell] <= physics.drying_depth:
            state.ux = state.uy = state.eddy_viscosity = single(0)
            continue

        per_volume = grid.inverse_area[cell] / _carrying_depth(depth, force.deepest_face)
        ux, uy = budget.moment_x * per_volume, budget.moment_y * per_volume
        jolt = abs(ux - state.ux) + abs(uy - state.uy)
        speed = math.sqrt(ux * ux + uy * uy)
        shear_velocity = single(math.sqrt(GRAVITY)) * physics.cell_n[cell] * speed * inverse_sixth_root(depth)
        state.ux, state.uy = ux, uy
        state.eddy_viscosity = single(WATER_VISCOSITY) + eddy_coefficient * shear_velocity * depth
        peak = flow.peaks[cell]
        peak.speed = max(peak.speed, speed)
        if level > peak.level:
            peak.level, peak.time = level, time

        rate, inertia = force.exchange * per_volume, single(volume) * per_step
        exchanged += force.exchange
        rates += force.exchange * rate * rate
        held_back += positive(force.exchange - single(EXPLICIT_COURANT) * inertia) * jolt
        acting += abs(force.x) + abs(force.y) + shear_velocity**2 * single(grid.area[cell]) + inertia * jolt
    return Pace(
        _ratio(team, depths, single(len(active))),
        math.sqrt(_ratio(team, rates, exchanged)),
        _ratio(team, held_back, acting),
    )


@kernel
def _ratio(team: Team, above: Real, below: Real) -> float:
    return total(team, np.float64(above)) / max(total(team, np.float64(below)), 1e-300)
