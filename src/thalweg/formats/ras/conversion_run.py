"""A plan's boundaries, start and warm-up, in the terms that an SRH-2D project has."""

from dataclasses import replace

import numpy as np

from thalweg.model import Case, Condition, Curve, ExitLevel, Frame, Inflow, RatingCurve, Settings
from thalweg.units import HOUR


def srh_run(case: Case) -> tuple[Case, list[str]]:
    """The case with a run that SRH-2D can be given, and what that changes."""
    old, lost = case.settings, []
    if old.diffusion_wave:
        lost.append("The diffusion-wave equations: SRH-2D solves full momentum.")
    if not old.eddy_coefficient:
        lost.append(f"Flow without mixing: the project has SRH-2D's usual {Settings.eddy_coefficient}.")
    if old.warm_up:
        lost.append(
            f"The warm-up as a phase of its own: it is the project's first {old.warm_up / HOUR:g} h, so "
            "every time is that much later than the plan's. Inflows ramp up in it, and exit levels hold."
        )
    start = case.start
    if isinstance(start, Frame):
        is_wet = bool(start.wet.any())
        has_pool = any(isinstance(each.condition, ExitLevel | RatingCurve) for each in case.boundaries)
        start = "automatic" if is_wet and has_pool else "dry"
        if is_wet:
            instead = "with still water behind each exit, at its first level" if has_pool else "dry"
            lost.append(f"The plan's starting water levels: the project starts {instead}.")
    settings = Settings(
        end_time=old.end_time - old.start_time + old.warm_up,
        output_interval=old.output_interval,
        eddy_coefficient=old.eddy_coefficient or Settings.eddy_coefficient,
    )
    boundaries = tuple(replace(each, condition=_delayed(each.condition, old)) for each in case.boundaries)
    return replace(case, boundaries=boundaries, settings=settings, start=start), lost


def _delayed(condition: Condition, plan: Settings) -> Condition:
    match condition:
        case Inflow(discharge):
            return Inflow(_after_warm_up(discharge, plan, plan.warm_up * plan.ramp_fraction))
        case ExitLevel(level):
            return ExitLevel(_after_warm_up(level, plan, ramp=0))
    return condition


def _after_warm_up(series: Curve, plan: Settings, ramp: float) -> Curve:
    """The series over the plan's window, on a clock that starts with the warm-up."""
    first = series(plan.start_time)
    points = {0.0: 0.0} | {ramp: first, plan.warm_up: first}
    times = np.array(series.x)
    within = times[(times > plan.start_time) & (times < plan.end_time)]
    times = np.append(within, plan.end_time)
    values = np.interp(times, series.x, series.y)
    points |= zip((times - plan.start_time + plan.warm_up).tolist(), values.tolist(), strict=True)
    return Curve(tuple(points), tuple(points.values()))
