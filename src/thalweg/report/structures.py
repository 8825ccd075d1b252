"""The chapters on a run's structures: a table of their peaks, and the flow and levels of each."""

from collections.abc import Iterator

import numpy as np

from thalweg.analysis.features import structures_of
from thalweg.analysis.series import peak_of, regime_at, structures_in
from thalweg.model import Monitor, Solution
from thalweg.model.structures import REGIMES
from thalweg.report.inputs import clock, label
from thalweg.report.map_data import Mark
from thalweg.report.page import Cell, Chapter, Chart, Series, Table, number

_ABOUT = (
    "A flow is positive from the headwater to the tailwater. The headwater is at a culvert's inlet, at a "
    "deck's upstream edge, and on the left of a weir, walking along its line."
)
_OF_PIERS = (
    " The flow of piers is what meets them. Under a deck they have the bridge's levels, and elsewhere their "
    "headwater includes the velocity head."
)


def structures_chapters(solution: Solution) -> list[Chapter]:
    """The chapters for any result. There are none if it holds no structure's series."""
    if not (monitors := structures_in(solution)):
        return []
    has_speeds = any("speed" in each.series for each in monitors)  # the maps don't show them
    rows = [_row(solution, each, has_speeds) for each in monitors]
    title = "In the steady flow" if solution.steady else "At the peak of each"
    table = Table(title, [*rows[0]], [[*row.values()] for row in rows], wide=True)
    # The page has room for only so many charts.
    monitors.sort(key=lambda each: -np.abs(each.series["discharge"]).max())
    charts = [chart for each in monitors for chart in _charts(solution, each)]
    about = _ABOUT + _OF_PIERS * any(each.site and each.site.kind == "pier" for each in monitors)
    return [Chapter("Structures", about, tables=[table]), Chapter("Structures in time", charts=charts)]


def structure_marks(solution: Solution) -> list[Mark]:
    """The structures that a result records, to show on its map."""
    return [Mark(each.name, each.points) for each in structures_of(solution)]


def _name(monitor: Monitor) -> str:
    return monitor.name or f"Structure {monitor.id}"


def _own_levels(solution: Solution, monitor: Monitor) -> dict[str, float]:
    levels = monitor.site.levels if monitor.site else {}
    return {name: level / solution.units.size("length") for name, level in levels.items()}


def _row(solution: Solution, monitor: Monitor, has_speeds: bool) -> dict[str, Cell]:
    """A structure's cells in the table, by their headings."""
    at, series, units = peak_of(solution, monitor), monitor.series, solution.units
    size, (tick, unit) = units.size("length"), clock(solution.times[-1])
    row: dict[str, Cell] = {
        "Name": _name(monitor),
        "Kind": monitor.site.kind if monitor.site else "",
        "Regime": regime_at(monitor, at) or "",
        label("Flow", "discharge", units): float(f"{series['discharge'][at] / units.size('discharge'):.4g}"),
        label("Headwater", "length", units): round(float(series["headwater"][at]) / size, 3),
        label("Tailwater", "length", units): round(float(series["tailwater"][at]) / size, 3),
    }
    if not solution.steady:
        highest = float(np.fmax.reduce([*series["headwater"], *series["tailwater"]]))
        row[f"At ({unit})"] = float(f"{monitor.times[at] / tick:.4g}")
        row[label("Highest level", "length", units)] = round(highest / size, 3)
    own = (f"{name} {number(level)}" for name, level in _own_levels(solution, monitor).items())
    row[label("Its own levels", "length", units)] = ", ".join(own)
    if has_speeds:
        speed = round(float(series["speed"][at]) / units.size("speed"), 2) if "speed" in series else None
        row[label("Speed under the deck", "speed", units)] = "" if speed is None else speed
    return row


def _charts(solution: Solution, monitor: Monitor) -> Iterator[Chart]:
    """A structure's flow, in a colour for each regime, and its levels."""
    units, (size, unit), series = solution.units, clock(solution.times[-1]), monitor.series
    times, flows = monitor.times / size, series["discharge"] / units.size("discharge")
    parts = [Series("Flow", times, flows)]
    if "regime" in series:
        shown = {name: series["regime"] == place for place, name in enumerate(REGIMES)}
        # Each stretch begins where the one before it ends, so that the line has no gaps.
        parts = [
            Series(name.capitalize(), times, np.where(during | np.append(during[1:], False), flows, np.nan))
            for name, during in shown.items()
            if during.any()
        ]
    yield Chart(f"{_name(monitor)}: flow", f"Time ({unit})", label("Flow", "discharge", units), parts)

    sides = {"Headwater": "headwater", "Tailwater": "tailwater"}
    if monitor.site and monitor.site.kind == "storage":
        sides = {"Level": "headwater"}
    levels = [Series(words, times, series[name] / units.size("length")) for words, name in sides.items()]
    for name, level in _own_levels(solution, monitor).items():
        levels.append(Series(name.capitalize(), times[[0, -1]], [level, level], "dashed"))
    yield Chart(f"{_name(monitor)}: levels", f"Time ({unit})", label("Level", "length", units), levels)
