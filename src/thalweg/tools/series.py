"""What the engine recorded at gauges, sections, boundaries and structures, as replies give it."""

import numpy as np

from thalweg.analysis.series import peak_of, regime_at, structures_in
from thalweg.errors import ConfigError, listing
from thalweg.model import Monitor, Solution
from thalweg.model.solution import SERIES
from thalweg.runtime.effects import Record
from thalweg.units import HOUR, Quantity

MAX_MONITORS = 50
_ROWS = 100  # of a series, besides those at its peak and at its changes of regime


class MonitorReading(Record):
    """What the engine itself recorded at one place and time."""

    kind: str
    id: int
    name: str
    time: Quantity
    values: dict[str, Quantity]
    structure: str | None = None  # its kind
    regime: str | None = None


class SeriesReading(Record):
    """One place's record through the run. Its units are given once, to keep the reply short."""

    name: str
    units: dict[str, str]
    rows: list[dict[str, float | str]]


def monitor_readings(solution: Solution, index: int | None) -> list[MonitorReading]:
    """The records nearest to the stored time `index`, or at each one's peak if that is None."""
    return [_reading(solution, each, index) for each in solution.monitors[:MAX_MONITORS] if len(each.times)]


def structure_peaks(solution: Solution) -> list[MonitorReading]:
    """Each structure's record at its greatest flow."""
    return [_reading(solution, each, None) for each in structures_in(solution)[:MAX_MONITORS]]


def _reading(solution: Solution, monitor: Monitor, index: int | None) -> MonitorReading:
    at = (
        peak_of(solution, monitor)
        if index is None
        else int(np.abs(monitor.times - solution.times[index]).argmin())
    )
    return MonitorReading.taken_from(
        monitor,
        time=Quantity(float(monitor.times[at] / HOUR), "h"),
        values=_values(solution, monitor, at),
        structure=monitor.site.kind if monitor.site else None,
        regime=regime_at(monitor, at),
    )


def _values(solution: Solution, monitor: Monitor, at: int) -> dict[str, Quantity]:
    return {
        name: solution.units.quantity(values[at], SERIES[name])
        for name, values in monitor.series.items()
        if name != "regime" and not np.isnan(values[at])
    }


def _rounded(value: float) -> float:
    return float(f"{value:.7g}")


def monitor_named(solution: Solution, name: str) -> Monitor:
    """The series of that name, in any letter case. A structure's comes before any other's."""
    recorded = [each for each in solution.monitors if len(each.times)]
    for monitor in [*structures_in(solution), *recorded]:
        if name.strip().casefold() in (monitor.name.casefold(), f"{monitor.kind} {monitor.id}"):
            return monitor
    names = [each.name or f"{each.kind} {each.id}" for each in recorded]
    remedy = f"choose from {listing(names)}" if names else "this result holds none"
    raise ConfigError(f"there is no series for {name!r}; {remedy}", names)


def series_reading(solution: Solution, name: str) -> SeriesReading:
    """A series at evenly spaced times, at its peak, and at its first changes of regime."""
    monitor = monitor_named(solution, name)
    even = np.searchsorted(monitor.times, np.linspace(monitor.times[0], monitor.times[-1], _ROWS))
    changes = 1 + np.flatnonzero(np.diff(monitor.series.get("regime", np.zeros(1))))[:_ROWS]
    rows = []
    for at in np.unique([*even, *changes, peak_of(solution, monitor)]):
        row: dict[str, float | str] = {"time": _rounded(float(monitor.times[at]) / HOUR)}
        if regime := regime_at(monitor, at):
            row["regime"] = regime
        rows.append(row | {key: _rounded(each.value) for key, each in _values(solution, monitor, at).items()})
    units = {key: solution.units.unit(SERIES[key]) for key in monitor.series if key != "regime"}
    return SeriesReading(name=monitor.name or name, units={"time": "h"} | units, rows=rows)
