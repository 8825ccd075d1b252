"""The loop over time steps. Every thread of a team runs this, on its own partition."""

import math
from typing import NamedTuple

import numpy as np

from thalweg.solver import gauges, step_control, terms
from thalweg.solver.gauges import Gauges
from thalweg.solver.jit import Array, formula, kernel, zero_bytes
from thalweg.solver.parallel.team import Team, barrier, contribute, total
from thalweg.solver.scheme import cells, fronts, levels, momentum, sheets, transport, turbulence, volumes
from thalweg.solver.scheme.grid import Grid
from thalweg.solver.scheme.linear import System
from thalweg.solver.state import Flow, OpenFaces, Partition, Physics, Scratch
from thalweg.solver.terms import Terms
from thalweg.solver.terms.context import Step
from thalweg.solver.terms.curves import index_after
from thalweg.solver.terms.structures import matrix_with_links

_SAME_MOMENT = 1e-3  # of a step
_REJECTED_ERROR = 10.0  # times the allowed one
_SHORTEST_STEP = 1e-7  # s; a run that needs less has diverged
_SOLVED_IN_EVENTS = 0.5  # of the error at peaks, since the trend carries a solve's noise into the next step
_GENTLE_PASSES = 10
_MAX_LIMITING_PASSES = 1000  # each follows a deficit at least one cell downstream


class State(NamedTuple):
    """All that one step hands to the next. A checkpoint holds every array in it, but for the inputs."""

    flow: Flow
    terms: Terms
    gauges: Gauges


class Model(NamedTuple):
    """All that a step works on. Outside `state`, an array is constant or is written before it is read."""

    grid: Grid
    physics: Physics
    break_times: Array  # s: no step may pass one, or a series' peak could be missed
    state: State
    scratch: Scratch
    system: System


@kernel
def advance(model: Model, part: Partition, team: Team, until: float, attempts: int) -> bool:
    """Try up to `attempts` steps, landing exactly on `until`. False means that the run has diverged."""
    grid, physics, break_times = model.grid, model.physics, model.break_times
    state, scratch, system = model.state, model.scratch, model.system
    flow, clock = state.flow, state.flow.clock[0]
    time, wanted, last_step, mean_depth = clock.time, clock.next_step, clock.last_step, clock.mean_depth
    for _attempt in range(attempts):
        if time >= until or not wanted >= _SHORTEST_STEP:
            break
        # A series point within rounding of the last stop or the next is the same moment.
        stop = break_times[index_after(break_times, 0, len(break_times) - 1, time + _SAME_MOMENT * wanted)]
        stop = until if stop > until - _SAME_MOMENT * wanted else stop
        parts = np.ceil((stop - time) / wanted * (1 - 1e-9))
        step = (stop - time) / parts

        context = Step(grid, physics, flow, scratch, system, time, step)
        inner, interface = _assemble(context, state.terms, part, team)
        matrix = matrix_with_links(state.terms.structures, system, part, team, inner, interface)
        count = levels.list_active(system, part, team, scratch.active)
        active = scratch.active[part.first_cell : part.blocks[-1].end_active]
        is_event = time >= physics.peaks_from
        allowed = step_control.tolerances(mean_depth, physics.film_depth, is_event)
        goal = count * min(allowed.level, _SOLVED_IN_EVENTS * allowed.at_peaks) ** 2
        converged = levels.solve(grid, flow, scratch, system, part, matrix, team, active, step, goal)
        squares, squares_at_peaks, overshoots = _estimate_errors(context, part, team, allowed.overshoot)
        scale = step / (step + last_step)
        error = scale * math.sqrt(squares / count) / allowed.level
        at_peaks = scale * math.sqrt(squares_at_peaks / count) / allowed.at_peaks
        if overshoots or not (converged and max(error, at_peaks) < _REJECTED_ERROR):
            wanted = 0.4 * step
            continue

        _move_water(context, state.terms, part, team, inner, interface)
        time, last_step = stop if parts == 1 else time + step, step
        measures = cells.update(grid, physics, flow, scratch, part, team, step, time)
        in_waves = scale * measures.wave_errors / count / allowed.in_waves
        error = step_control.worst_error(measures, error, at_peaks, in_waves, is_event)
        wanted = min(step_control.next_step(step, wanted, error, measures.exchange_rate), physics.max_step)
        mean_depth = measures.mean_depth
        if team.rank == 0:
            terms.count_volumes(state.terms, context)
            gauges.read(state.gauges, flow, grid.bed, state.terms, time)
            clock.steps += 1
        barrier(team)
    barrier(team)
    if team.rank == 0:
        clock.time, clock.next_step, clock.last_step, clock.mean_depth = time, wanted, last_step, mean_depth
    return bool(wanted >= _SHORTEST_STEP)


@kernel
def _estimate_errors(
    context: Step, part: Partition, team: Team, overshoot: float
) -> tuple[float, float, bool]:
    """The whole mesh's sums of `levels.error_estimates`, and whether any level overshoots behind a front."""
    grid, physics, flow, scratch, _, time, step = context
    is_event = time >= physics.peaks_from
    for block in part.blocks:
        squares, squares_at_peaks, rise = levels.error_estimates(
            grid, physics, flow, scratch, block, step, is_event
        )
        contribute(team, block, 0, squares)
        contribute(team, block, 1, squares_at_peaks)
        contribute(team, block, 2, rise > overshoot)
    barrier(team)
    squares, squares_at_peaks = total(team, 0), total(team, 1)
    if not total(team, 2):
        return squares, squares_at_peaks, False
    for block in part.blocks:
        contribute(
            team, block, 0, fronts.overshoots(grid, physics, flow, scratch.change, block, step, overshoot)
        )
    barrier(team)
    return squares, squares_at_peaks, total(team, 0) > 0


@formula
def _clear(array: Array, part: Partition) -> None:
    own = array[part.first_cell : part.end_cell]
    zero_bytes(own.ctypes.data, len(own) * own.itemsize)


@kernel
def _assemble(context: Step, all_terms: Terms, part: Partition, team: Team) -> tuple[OpenFaces, OpenFaces]:
    """Build the step's equations. The flow is left as it is, so a rejected step can be tried again."""
    grid, physics, flow, scratch, system, _, step = context
    _clear(scratch.forces, part)
    _clear(scratch.budgets, part)
    for vector in (
        scratch.change,
        scratch.linearised_at,
        system.residual,
        system.conductance,
        system.upper_conductance,
    ):
        _clear(vector, part)
    inner, interface = transport.find_open_faces(grid, physics, flow, part)
    transport.exchange_momentum(grid, physics, flow, scratch.forces, inner)
    if len(scratch.strains):
        _clear(scratch.strains, part)
        turbulence.add_strains(grid, flow, scratch.strains, inner)
    if sheets.has_sheets(grid):
        _clear(scratch.runoff, part)
        sheets.survey(grid, flow, scratch.runoff, inner)
    barrier(team)
    if team.rank == 0:
        transport.exchange_momentum(grid, physics, flow, scratch.forces, interface)
        if len(scratch.strains):
            turbulence.add_strains(grid, flow, scratch.strains, interface)
        if sheets.has_sheets(grid):
            sheets.survey(grid, flow, scratch.runoff, interface)
        terms.add_forces(all_terms, context)
        terms.add_flows(all_terms, context)
        momentum.predict(grid, physics, flow, scratch, system, interface, part.batch[0], step)
        for coupling in interface.couplings:
            system.upper_conductance[coupling.left] = 0  # the factors stop at the interface
    barrier(team)
    momentum.predict(grid, physics, flow, scratch, system, inner, part.batch[0], step)
    return inner, interface


@kernel
def _move_water(
    context: Step, all_terms: Terms, part: Partition, team: Team, inner: OpenFaces, interface: OpenFaces
) -> None:
    """Book every flow of the solved step, and cut those that would leave a cell with a negative volume."""
    grid, _, flow, scratch, _, _, step = context
    volumes.move_water(grid, flow, scratch, inner, step)
    barrier(team)
    if team.rank == 0:
        volumes.move_water(grid, flow, scratch, interface, step)
        terms.move_water(all_terms, context)
    barrier(team)
    for tried in range(_MAX_LIMITING_PASSES):
        if not volumes.any_negative(grid, flow, scratch, part, team, step):
            break
        # A deficit can be passed round an eddy for ever, so later passes cut ever deeper.
        severity = 2.0 ** min(max(tried - _GENTLE_PASSES, 0), 60)
        volumes.limit_outflows(flow, scratch.budgets, inner, step, severity)
        barrier(team)
        if team.rank == 0:
            volumes.limit_outflows(flow, scratch.budgets, interface, step, severity)
            terms.limit_outflows(all_terms, context, severity)
        barrier(team)
