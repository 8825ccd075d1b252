"""Checks of a result: the run as a whole, and how it ended."""

from dataclasses import replace

import numpy as np

from thalweg.model import Case, Solution
from thalweg.model.arrays import Floats, Mask
from thalweg.model.steadiness import is_steady_flow
from thalweg.review.checks.findings import Finding, Status, stated, worst
from thalweg.review.checks.thresholds import DEFAULTS, Thresholds
from thalweg.review.checks.water import closed_edges, ponds, speeds
from thalweg.review.places import clock

_WINDOW = 0.1  # of the run: the end that must be at rest
_WIDEST_WINDOW = 0.26  # a change over more of the run than this may have ended long ago
# In water that is a metre deep or more on average. They shrink in proportion where it is shallower.
_LEVEL_CHANGE, _MIN_DEPTH = 0.01, 0.1


def check_solution(
    solution: Solution, case: Case | None = None, thresholds: Thresholds = DEFAULTS
) -> list[Finding]:
    limits = fitted_to(solution, thresholds)
    findings = [_finished(solution, case), _volume_error(solution, limits)]
    if not (solution.peaks.depth > 0).any():
        return [*findings, Finding("water", "fail", "No cell was ever wet, so nothing more can be checked.")]
    steady = is_steady_flow(solution, case)
    return [
        *findings,
        _settled(solution, case, steady, limits),
        _late_peak(solution, case, steady, limits),
        closed_edges(solution, case, bool(steady), limits),
        ponds(solution, case, bool(steady), limits),
        *speeds(solution, bool(steady), limits),
    ]


def cut_short(solution: Solution, case: Case | None) -> list[Finding]:
    """The findings which say that the run may have stopped before it had its answer."""
    limits, steady = fitted_to(solution, DEFAULTS), is_steady_flow(solution, case)
    findings = [
        _finished(solution, case),
        *(each(solution, case, steady, limits) for each in (_settled, _late_peak)),
    ]
    # A flow that is meant to be steady must be seen to rest.
    return [
        each
        for each in findings
        if each.status == "fail" or (steady and (each.name, each.status) == ("settled", "not_checked"))
    ]


def fitted_to(solution: Solution, limits: Thresholds) -> Thresholds:
    """With a value for each threshold that follows the depth."""
    volumes, areas = solution.mesh.storage_at(solution.peaks.wse)
    wet_area = areas[solution.peaks.depth > 0].sum()
    scale = float(f"{min(volumes.sum() / wet_area, 1):.1g}") if wet_area else 1
    return replace(
        limits,
        max_level_change=_LEVEL_CHANGE * scale
        if limits.max_level_change is None
        else limits.max_level_change,
        min_depth=_MIN_DEPTH * scale if limits.min_depth is None else limits.min_depth,
    )


def _finished(solution: Solution, case: Case | None) -> Finding:
    times, run = solution.times, solution.run
    last = clock(times[-1])
    if case is None:
        if run:
            return Finding("finished", "pass", f"The engine closed its record of the run, at {last}.")
        return Finding(
            "finished", "not_checked", f"The result ends at {last}; give its case to see if it should."
        )
    end = case.settings.end_time
    # An end between two output times is not stored by every engine.
    interval = times[-1] - times[-2] if len(times) > 1 else min(case.settings.output_interval, times[-1])
    if end - times[-1] <= 0.99 * interval:
        return Finding("finished", "pass", f"The result runs to {last}, and the case to {clock(end)}.")
    if run and run.settled:
        return Finding("finished", "pass", f"The run stopped at {last}, once the flow had settled.")
    return Finding("finished", "fail", f"The result ends at {last}, but the case runs to {clock(end)}.")


def _volume_error(solution: Solution, limits: Thresholds) -> Finding:
    threshold = stated(limits, solution.units, "max_volume_error")
    if not solution.run:
        message = "The result holds no volume balance; look in the engine's own log."
        return Finding("volume_error", "not_checked", message, threshold)
    error = abs(solution.run.volume_error)
    status: Status = "pass" if error <= limits.max_volume_error else "fail"
    return Finding("volume_error", status, f"The run lost or gained {error:.3g}% of its water.", threshold)


def _settled(solution: Solution, case: Case | None, steady: bool | None, limits: Thresholds) -> Finding:
    threshold = stated(limits, solution.units, "max_level_change", "ignored_area", "max_imbalance")
    if steady is False:
        return Finding("settled", "not_applicable", "The flow is not meant to be steady.", threshold)
    finding = replace(_ending(solution, case, limits), threshold=threshold)
    if steady is None and finding.status != "pass":
        message = "The flow is not seen to end at rest; give the case, which tells whether it should."
        return Finding("settled", "not_checked", message, threshold)
    return finding


def _ending(solution: Solution, case: Case | None, limits: Thresholds) -> Finding:
    """Whether the flow was at rest by the end."""
    imbalance = _imbalance(solution)
    if imbalance > limits.max_imbalance:
        return Finding("settled", "fail", f"At the end, inflow and outflow still differ by {imbalance:.3g}%.")
    times, duration = solution.times, _duration(solution, case)
    if len(times) > 1:
        earlier = int(np.abs(times[:-1] - (times[-1] - _WINDOW * duration)).argmin())
        gap = times[-1] - times[earlier]
        change = solution.frame().depth - solution.frame(earlier).depth
        moving = np.abs(change) > limits.max_level_change
        share = _share(solution, moving)
        message = f"Over the last {clock(gap)}, the level changed in {share:.3g}% of the wet area."
        if share <= limits.ignored_area:
            return Finding("settled", "pass", message)
        if gap <= _WIDEST_WINDOW * duration:
            return _with_places(
                Finding("settled", "fail", f"{message} Run it for longer."), solution, moving, change
            )
    if solution.run and solution.run.settled:
        return Finding("settled", "pass", "The engine found the flow steady at the end.")
    return Finding(
        "settled", "not_checked", "Too few times are stored near the end to see if the flow rests."
    )


def _late_peak(solution: Solution, case: Case | None, steady: bool | None, limits: Thresholds) -> Finding:
    name = "peak_at_end"
    threshold = stated(limits, solution.units, "max_level_change", "ignored_area", "max_rising_area")
    if steady:
        return Finding(name, "not_applicable", "A steady flow has no peak to miss.", threshold)
    times, last = solution.times, solution.frame()
    assert limits.max_level_change is not None
    highest = last.wet & (last.depth >= solution.peaks.depth - limits.max_level_change / 10)
    if (solution.run and solution.run.settled) or _share(solution, highest) <= limits.ignored_area:
        return Finding(name, "pass", "The water had stopped rising by the end.", threshold)
    if len(times) == 1:
        return Finding(name, "not_checked", "One stored time can't show if the water was rising.", threshold)
    gap, rise = times[-1] - times[-2], last.depth - solution.frame(-2).depth
    # Times that are stored close together must not hide a steady climb.
    rising = highest & (rise * max(1, _WINDOW * _duration(solution, case) / gap) > limits.max_level_change)
    share = _share(solution, rising)
    if share <= limits.ignored_area:
        return Finding(name, "pass", "The water had stopped rising by the end.", threshold)
    message = (
        f"{share:.3g}% of the wet area is highest at the last time, and rose in the {clock(gap)} before it. "
        "The peak may be yet to come: run it for longer."
    )
    finding = Finding(name, "fail" if share > limits.max_rising_area else "warn", message, threshold)
    return _with_places(finding, solution, rising, rise)


def _imbalance(solution: Solution) -> float:
    """The net flow through the boundaries at the end, in % of the inflow. 0 if they were not recorded."""
    flows = np.array([each.series["discharge"][-1] for each in solution.monitors if each.kind == "boundary"])
    inflow = flows[flows > 0].sum()
    return float(100 * abs(flows.sum()) / inflow) if inflow else 0.0


def _duration(solution: Solution, case: Case | None) -> float:
    return float(solution.times[-1] - min(case.settings.start_time if case else 0, solution.times[0]))


def _share(solution: Solution, cells: Mask) -> float:
    """In % of the area that was ever wet."""
    areas = solution.mesh.storage_at(solution.peaks.wse)[1] * (solution.peaks.depth > 0)
    return float(100 * areas[cells].sum() / max(areas.sum(), 1e-30))


def _with_places(finding: Finding, solution: Solution, cells: Mask, change: Floats) -> Finding:
    values, unit = change[cells] / solution.units.size("length"), solution.units.unit("length")
    return replace(
        finding, locations=worst(solution.mesh, np.flatnonzero(cells), values, unit, np.abs(values))
    )
