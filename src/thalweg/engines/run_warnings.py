"""Where a run of the embedded engine went beyond what its project says, or fell short of it."""

from collections.abc import Iterator

import numpy as np

from thalweg.engines.slivers import check_wet_slivers
from thalweg.model import Case, Curve, ExitLevel, Monitor, Peaks, RatingCurve
from thalweg.model.arrays import Indices
from thalweg.model.case_data import CREST_MATERIAL, Crest, HotStart
from thalweg.model.solution import Began
from thalweg.model.sources import GreenAmpt
from thalweg.model.starts import Inlet, hydrographs, is_breach, to_its_end
from thalweg.model.steadiness import flood_cause, has_rain, missed_crest
from thalweg.model.structures import REGIMES, Breach, Obstruction
from thalweg.model.structures.footprints import obstructed_by
from thalweg.model.structures.links import taken_faces
from thalweg.model.structures.spans import crossing_of
from thalweg.units import HOUR

_SHORTFALL = 0.02  # of what an outflow asks for
_LEAST_HEAD = 0.02  # m: less may be the rain that runs off a crest
_ROUGHEST_CREST = 0.045  # Manning's n of long grass
_UNFINISHED = 0.1  # of its range: a series that ends so far from its start has not receded
_MISSED_RAIN = 0.005  # of a storm
_RESOLVED_STRIP = 6  # cells: across eight, SRH-2D follows an obstruction's drag law


def run_warnings(
    case: Case, steady: bool, start: Began, peaks: Peaks, monitors: tuple[Monitor, ...]
) -> Iterator[str]:
    """The warnings of a finished run. A run whose water lay on many sliver cells is refused here."""
    yield from case.source.warnings if case.source else ()
    if not (wet := peaks.depth > 0).any():
        yield "No cell was ever wet."
    yield from check_wet_slivers(case.mesh, wet)
    if case.settings.steady and not steady:
        yield f"The project is marked steady, but {flood_cause(case)}, so it was run as an event."
    if crest := missed_crest(case):
        yield str(crest)
    yield from dict.fromkeys(_overtopped_crests(case, peaks))
    yield from _rain_warnings(case)
    yield from _guessed_laws(case, steady, monitors)
    by_place = {(each.kind, each.id): each for each in monitors}
    for breach in (each for each in case.structures if isinstance(each, Breach)):
        yield from _never_began(case, breach, by_place["structure", breach.id])
    for inlet, curve in hydrographs(case).items():
        monitor = by_place[inlet.target.what, inlet.id]  # type: ignore[index]
        yield from _beyond_series(case, monitor, curve)
        yield from _shortfall(case, steady, monitor, curve)
        if case.settings.start == "settled" and start not in ("warm_up", "given"):
            yield from _starts_at_peak(case, start, inlet, curve)
    for monitor in (each for each in monitors if each.kind == "boundary"):
        match case.boundary(monitor.id).condition:
            case ExitLevel(curve):
                yield from _beyond_series(case, monitor, curve)
            case RatingCurve(curve):
                outflow = -monitor.series["discharge"]
                peak = float(outflow[-1] if steady else outflow.max())
                if peak > 1.001 * curve.x[-1]:
                    yield (
                        f"The outflow at boundary {monitor.id} reached "
                        f"{case.units.quantity(peak, 'discharge')}, above its rating curve, "
                        "whose last segment was extended."
                    )


def _overtopped_crests(case: Case, peaks: Peaks) -> Iterator[str]:
    mesh, under_weirs = case.mesh, taken_faces(case.structures)
    for crest in case.crests:
        highest = np.fmax(*peaks.wse[mesh.faces.cells[crest.faces]].T)
        heads = highest - np.maximum(crest.levels, mesh.sills[crest.faces])
        overtopped = crest.faces[(heads > _LEAST_HEAD) & ~np.isin(crest.faces, under_weirs)]
        if not len(overtopped):
            continue
        if crest.doubt:
            yield f"An embankment is overtopped, and {crest.doubt}. Where that matters, lay a `weir` on it."
        elif crest.width and (n := _borrowed_n(case, crest, overtopped)) > _ROUGHEST_CREST:
            yield (
                f"An embankment is overtopped, and its top has the land's n of {n:.2g}, which holds the "
                "water back. If it is paved or mown, give its `ground` edit an `n`, and write that edit "
                "after any `zone` there."
            )


def _borrowed_n(case: Case, crest: Crest, faces: Indices) -> float:
    """The usual n on some of a crest's faces, counting as 0 any material that was made for a crest."""
    own = [at for at, each in enumerate(case.materials) if each.name.startswith(CREST_MATERIAL)]
    is_own = np.isin(faces, crest.faces[np.isin(crest.materials, own)])
    return float(np.median(case.crest_manning_n[faces] * ~is_own))


def _guessed_laws(case: Case, steady: bool, monitors: tuple[Monitor, ...]) -> Iterator[str]:
    """Where one of SRH-2D's structures ran by a law that may not be SRH-2D's."""
    rows = slice(-1, None) if steady else slice(None)
    regimes = {each.id: each.series["regime"][rows] for each in monitors if each.kind == "structure"}
    if any(each.group == "links" and regimes[each.id].any() for each in case.structures):
        yield "SRH-2D's law for the weir of a link is not published, so FHWA's for a paved road was taken."
    for each in case.structures:
        if each.group == "obstructions" and REGIMES.index("overtopping") in regimes[each.id]:
            yield (
                f"Water rose over the top of {each.name}. Only the height below that had drag; "
                "what SRH-2D does there is not known."
            )
        if isinstance(each, Obstruction) and each.group and _cells_across(case, each) < _RESOLVED_STRIP:
            yield (
                f"{each.name} is under {_RESOLVED_STRIP} cells wide. SRH-2D then feels less of its drag, "
                "so a coefficient that was calibrated there holds back more water here."
            )


def _cells_across(case: Case, strip: Obstruction) -> float:
    return len(obstructed_by(case.mesh, strip)) / len(crossing_of(case.mesh, strip).faces)


def _never_began(case: Case, breach: Breach, monitor: Monitor) -> Iterator[str]:
    """The maps of a breach that never began must not be taken for those of its flood."""
    if not (monitor.site and monitor.site.began is None and len(monitor.times)):
        return
    if np.isinf(breach.level):
        cause = f"the run ended before {breach.time / HOUR:g} h"
    elif np.isnan(highest := np.fmax.reduce([*monitor.series["headwater"], *monitor.series["tailwater"]])):
        cause = "no water reached it"
    else:
        reached, needed = (case.units.quantity(each, "length") for each in (float(highest), breach.level))
        cause = f"the water beside it reached {reached}, and it begins at {needed}"
    yield f"Breach {breach.name} never began: {cause}."


def _rain_warnings(case: Case) -> Iterator[str]:
    settings = case.settings
    began, end = settings.start_time - settings.warm_up, settings.end_time
    for rain in case.rains:
        if rain.breaks_off and (settings.automatic_end or rain.times[-1] < end * (1 - 1e-6)):
            yield (
                f"The rain's file ends at {rain.times[-1] / HOUR:.4g} h, before the run does, and no rain "
                "fell after that. If the storm was over, give the edit the file's duration."
            )
        if len(changes := rain.changes()) < 2:  # it has no beginning, or no end
            continue
        areas, first, last = rain.areas_under(case.mesh.areas), changes[0], changes[-1]
        whole = rain.depths_between(first, last) @ areas
        spans = {
            "before the run starts": (first, min(began, last)),
            "after the run ends": (max(end, first), last),
        }
        for when, (start, stop) in spans.items():
            if stop > start and (missed := rain.depths_between(start, stop) @ areas) > _MISSED_RAIN * whole:
                yield f"{100 * missed / whole:.3g}% of the rain falls {when}, and is left out."
    if not has_rain(case) and not all(isinstance(each, GreenAmpt) for each in case.losses):
        yield "No rain falls during the run, so the losses that act only on rain took nothing."
    if case.losses and isinstance(case.start, HotStart):
        yield "The run took its water from an earlier result, but its soil began as dry as its losses say."


def _beyond_series(case: Case, monitor: Monitor, curve: Curve) -> Iterator[str]:
    end = monitor.times[-1]
    if not _breaks_off(curve):
        end = min(end, case.settings.end_time)  # an automatic end is passed on purpose
    slack = 1e-6 * end
    if len(curve.x) > 1 and (curve.x[0] > case.settings.start_time + slack or curve.x[-1] < end - slack):
        yield (
            f"The series of {monitor.kind} {monitor.id} covers only {curve.x[0] / HOUR:g} to "
            f"{curve.x[-1] / HOUR:g} h; its end values were held beyond that."
        )


def _breaks_off(curve: Curve) -> bool:
    """Whether a series ends in mid-flood, so that holding its last value makes a flood without end."""
    values = np.array(curve.y)
    return bool(np.ptp(values[-2:]) and abs(values[-1] - values[0]) > _UNFINISHED * np.ptp(values))


def _shortfall(case: Case, steady: bool, monitor: Monitor, curve: Curve) -> Iterator[str]:
    """Warn if an inflow that takes water out got less than it asked for."""
    times = np.append(case.settings.start_time, monitor.times)
    rows = slice(-1, None) if steady else slice(None)
    spans, flows = np.diff(times)[rows], monitor.series["discharge"][rows]
    wanted = np.interp(times[1:][rows] - spans / 2, curve.x, curve.y)
    asked, taken = (-spans @ each.clip(max=0) for each in (wanted, flows))
    # A gauge's rounding below zero is no outlet.
    if asked - taken > _SHORTFALL * asked and asked > 1e-4 * spans @ np.abs(wanted):
        yield (
            f"{monitor.kind.capitalize()} {monitor.id} took out only {abs(taken) / asked:.0%} of the water "
            "that its series asks for, since no more reached it."
        )


def _starts_at_peak(case: Case, start: Began, inlet: Inlet, curve: Curve) -> Iterator[str]:
    """A hydrograph that starts at its peak may be a breach or a recession, so say which it was taken for."""
    values, place = to_its_end(curve, case.settings.start_time), f"{inlet.target.what} {inlet.id}"
    if is_breach(case, inlet):
        yield (
            f"The inflow at {place} starts near its peak and falls faster than a river recedes, "
            "so it was taken for a sudden release, and its front is in the peaks. If the river was already "
            "in flood, begin its series before the rise."
        )
    elif start != "as_written" and values[0] > max(values.max() / 2, 2 * values[-1], 0):
        yield (
            f"The inflow at {place} starts near its peak, and was taken for a river that was "
            'already in flood. If it is a sudden release, begin its series at 0 or set start to "as_written".'
        )
