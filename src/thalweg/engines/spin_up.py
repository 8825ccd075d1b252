"""The run that comes before an event, to bring its base flow to rest."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thalweg.engines.reservoirs import fills_a_reservoir
from thalweg.model import Boundary, Case, Curve, ExitLevel, Frame, Inflow, RatingCurve, starts
from thalweg.model.boundaries import Exit
from thalweg.model.settling import MAX_IMBALANCE, Settling
from thalweg.model.solution import Began
from thalweg.model.sources import Rain
from thalweg.model.starts import NO_BASE_FLOW_WARNING, SURGE_WARNING, base_flow_at, standing_level
from thalweg.model.structures.reach import held_at, pool_behind
from thalweg.units import HOUR

# In the time that a gravity wave takes to cross the mesh.
_LONGEST = 1000
_SHORTEST_STEP, _LONGEST_STEP = 0.01, 0.25  # between these, a wave in the pool crosses once a step
_RAMP_POINTS = 25
_FEWEST_STEPS, _STEPS_A_CELL_ACROSS = 5000, 100
_SHALLOWEST = 0.01  # m
_FILLING = 50.0  # % of the inflow that stays in the model


class Beginning(NamedTuple):
    """How a run began, and what to warn of."""

    start: Began
    spin_up: float = 0.0  # s; 0 unless the run takes over the spin-up's last state
    warnings: Sequence[str] = ()


def beginning_without_spin_up(case: Case, steady: bool) -> Beginning:
    """How a run begins from its own start. A `steady` flow's peaks hold no surge, however it begins."""
    if case.settings.warm_up:
        return Beginning("warm_up")
    if starts.is_start_given(case):
        return _given(case) if not steady and starts.has_way_out(case) else Beginning("given")
    start: Began = "given" if starts.releases_water(case) else "as_written"
    return Beginning(start, warnings=[SURGE_WARNING] * (not steady and starts.starts_with_a_surge(case)))


def beginning_after_spin_up(case: Case, last: Frame, settling: Settling, seconds: float) -> Beginning:
    """How an event begins, given the `last` state of a spin-up that ran for `seconds`."""
    if fills_a_reservoir(case, last):
        return _given(case)
    if not (fault := settling.fault(case.units)):
        return Beginning("settled", seconds)
    warning = f"The base flow had not settled after a spin-up of {seconds / HOUR:.3g} h: {fault}."
    imbalance = settling.imbalance or 0
    # Such a flow has only been filling the model, and would take storage that the flood should find.
    if imbalance > _FILLING:
        return Beginning("as_written", warnings=[warning, NO_BASE_FLOW_WARNING])
    # A flow that balances but never rests, as behind a pier that sheds eddies, is a true base flow.
    unbalanced = [NO_BASE_FLOW_WARNING] * (imbalance > MAX_IMBALANCE)
    return Beginning("unsettled", seconds, [f"{warning} The event began from there.", *unbalanced])


def _given(case: Case) -> Beginning:
    warning = NO_BASE_FLOW_WARNING if case.settings.start == "settled" else SURGE_WARNING
    return Beginning("given", warnings=[warning] * starts.has_dry_inlet(case))


def spin_up_case(case: Case, on_river: Collection[int] = ()) -> Case:
    """The case whose inflows and levels rise to their first values too slowly to surge, and hold them.

    `on_river` has the ids of the storage areas that the base flow runs through.
    """
    settings, start = case.settings, _still_start(case)
    inlet, pool = _depths(case)
    crossing, quickest = (starts.crossing_time(case.mesh, each) for each in (inlet or pool, max(inlet, pool)))
    end = _LONGEST * crossing
    step = float(np.clip(quickest, _SHORTEST_STEP * crossing, _LONGEST_STEP * crossing))
    shares = np.linspace(0, 1, _RAMP_POINTS)

    def ramp(first: float, last: float) -> Curve:
        values = first + (last - first) * (1 - np.cos(np.pi * shares)) / 2
        return Curve(tuple((starts.GRADUAL_CROSSINGS * crossing * shares).tolist()), tuple(values.tolist()))

    def eased(boundary: Boundary) -> Boundary:
        match boundary.condition:
            case Inflow():
                return replace(boundary, condition=Inflow(ramp(0, base_flow_at(case, boundary))))
            case ExitLevel(level):
                standing = standing_level(case.mesh, start, boundary)
                return replace(boundary, condition=ExitLevel(ramp(standing, level(settings.start_time))))
        return boundary

    return replace(
        case,
        boundaries=tuple(map(eased, case.boundaries)),
        sources=tuple(replace(each, discharge=ramp(0, base_flow_at(case, each))) for each in case.sources),
        # The storm has yet to come, and must find the soil as its losses describe it. With a rain of 0,
        # shallow water is already runoff, so the base flow does not shift when the event begins.
        rains=tuple(Rain.constant(0.0, each.cells[:1]) for each in case.rains[:1]),
        losses=(),
        structures=held_at(case.mesh, case.structures, settings.start_time, on_river),
        # Its clock and step are its own, so that runs of any length and step begin alike.
        settings=settings.chosen(start_time=0.0, end_time=end, output_interval=end, max_step=step),
        start=start,
        pools=None,
        monitor_points=(),
        monitor_lines=(),
    )


def most_steps(case: Case) -> int:
    """The number of steps after which a spin-up is given up."""
    return max(_FEWEST_STEPS, int(_STEPS_A_CELL_ACROSS * case.mesh.cell_count**0.5))


def _still_start(case: Case) -> Frame:
    """The project's still water, with each exit's own pool where that is at rest."""
    mesh, levels = case.mesh, np.full(case.mesh.cell_count, np.nan)
    exits = [(each, _held_level(case, each)) for each in case.boundaries if isinstance(each.condition, Exit)]
    for boundary, level in exits:
        pool = pool_behind(mesh, case.structures, boundary.nodes, level, case.settings.start_time)
        lower = (mesh.faces_along(each.nodes) for each, other in exits if other < level)
        if not any(pool[mesh.faces.cells[faces, 0]].any() for faces in lower):
            levels[pool] = level
    if isinstance(case.start, Frame) and not starts.starts_from_exits(case):
        levels = np.fmax(levels, case.start.wse)
    return Frame.at_level(mesh, levels)


def _held_level(case: Case, boundary: Boundary) -> float:
    """The level up to which an exit holds still water."""
    match boundary.condition:
        case ExitLevel(level):
            return level(case.settings.start_time)
        case RatingCurve(level):
            return level(0)
    return -np.inf


def _depths(case: Case) -> tuple[float, float]:
    """The critical depth of the strongest inflow, which may be 0, and the depth at the deepest exit."""
    mesh, exits = case.mesh, [_SHALLOWEST]
    inlets = [
        starts.critical_depth(mesh, each, base_flow_at(case, each)) for each in starts.hydrographs(case)
    ]
    for boundary in case.boundaries:
        if isinstance(boundary.condition, ExitLevel):
            level = boundary.condition.level(case.settings.start_time)
            exits.append(level - standing_level(mesh, None, boundary))
    return max(inlets, default=0.0), max(exits)
