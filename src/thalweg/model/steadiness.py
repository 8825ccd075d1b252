"""Whether a run is a steady flow, whose answer is its last state, or an event, whose answer is its peak."""

from dataclasses import replace

import numpy as np

from thalweg.model.boundaries import ExitLevel, Inflow
from thalweg.model.case import Case
from thalweg.model.solution import Frame, Solution

_LEVEL_POOL = 0.01  # m
_SURGE = 0.01  # m above the final level, in more than one wet cell of a hundred
_HELD = 1e-3  # of an inflow


def runs_to_equilibrium(case: Case) -> bool:
    """Many steady flows are modelled as unsteady runs with constant boundaries. So is a dam break."""
    conditions = [each.condition for each in case.boundaries]
    inflows = [each.discharge for each in conditions if isinstance(each, Inflow)]
    levels = [each.level for each in conditions if isinstance(each, ExitLevel)]
    is_held = all(each.is_constant for each in inflows + levels) and any(each.y[0] for each in inflows)
    return case.settings.steady or (is_held and not _releases_water(case))


def is_steady_flow(solution: Solution, case: Case | None) -> bool | None:
    """None if there is no case and the result doesn't tell. A flood that has passed also ends at rest."""
    if case:
        return runs_to_equilibrium(case)
    flows = [each.series["discharge"][1:] for each in solution.monitors if each.kind == "boundary"]
    inflows = [flow for flow in flows if len(flow) and flow[-1] >= 0 and flow.mean() > 0]
    if not inflows:
        return None
    if any(np.ptp(flow) > _HELD * flow.max() for flow in inflows):
        return False
    return None if has_fallen(replace(solution, read_peaks=None)) else True


def has_fallen(solution: Solution) -> bool:
    """Whether a flood or a surge stood above the final level."""
    peak = solution.peaks.depth
    return bool((peak - solution.frame().depth > _SURGE).sum() > (peak > 0).sum() / 100)


def _releases_water(case: Case) -> bool:
    """Whether any water starts above other water, or above dry ground."""
    if not isinstance(case.start, Frame) or not case.start.wet.any():
        return False
    return bool(np.nanmax(case.start.wse) - np.fmax(case.start.wse, case.mesh.bed).min() > _LEVEL_POOL)
