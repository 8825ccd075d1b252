"""A calibration as files: its findings, its history and a page of plots."""

import json
from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from thalweg.analysis.places import typeset
from thalweg.formats.staging import new_file
from thalweg.formats.tables import write_rows
from thalweg.studies.calibration.findings import Calibration, Estimate, Residual
from thalweg.studies.saved import CALIBRATION, CALIBRATION_VERSION
from thalweg.units import HOUR

_BLUE, _GREY, _RED = "#1f68af", "#8a939e", "#c0392b"
_MOST_NAMED, _MOST_GAUGES = 25, 6


def write_findings(calibration: Calibration, path: Path) -> None:
    """Write all that a calibration found, as JSON."""
    found = {each.name: getattr(calibration, each.name) for each in fields(calibration)}
    del found["cases"]
    found["posterior"] = calibration.posterior.model_dump()
    content = {"format": CALIBRATION, "version": CALIBRATION_VERSION, **found}
    with new_file(path) as draft:
        draft.write_text(json.dumps(content, default=asdict, indent=1), encoding="utf-8")


def write_history(calibration: Calibration, path: Path) -> None:
    """Write each simulation's values and misfit, as CSV."""
    names = [each.name + ("" if each.unit == "1" else f" ({each.unit})") for each in calibration.parameters]
    runs = enumerate(calibration.history, 1)
    rows = ([number, run.event, *run.values, run.misfit, run.dry, run.error] for number, run in runs)
    write_rows(path, [["simulation", "event", *names, "misfit", "dry", "error"], *rows], "utf-8")


def draw_calibration(calibration: Calibration, path: Path) -> None:
    """Draw a PNG of the estimates, the search, the residuals and the first few gauges."""
    series = calibration.gauges[:_MOST_GAUGES]
    heights = [max(3, 0.6 * len(calibration.parameters)), 3, *[2.4] * len(series)]
    figure = Figure(figsize=(11, sum(heights)), dpi=130, layout="constrained")
    grid = figure.add_gridspec(len(heights), 2, height_ratios=heights)
    _draw_estimates(figure.add_subplot(grid[0, 0]), calibration.parameters)
    _draw_search(figure.add_subplot(grid[0, 1]), calibration)
    _draw_residuals(figure.add_subplot(grid[1, :]), calibration)
    for row, readings in enumerate(series, 2):
        _draw_gauge(figure.add_subplot(grid[row, :]), readings)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    with new_file(path) as draft:
        figure.savefig(draft, format="png")


def _plain(text: str) -> str:
    """A label that is short, and that Matplotlib never takes for mathematics."""
    return " ".join(text.split())[:40].replace("$", r"\$")


def _draw_estimates(axes: Axes, estimates: Sequence[Estimate]) -> None:
    for row, each in enumerate(estimates):
        low, value, high = np.interp([each.interval[0], each.value, each.interval[1]], each.bounds, (0, 1))
        colour = _GREY if not each.identifiable else _RED if each.on_bound else _BLUE
        axes.plot([0, 1], [row, row], color=_GREY, linewidth=0.6)
        axes.plot([low, high], [row, row], color=colour, linewidth=7, alpha=0.4, solid_capstyle="butt")
        if each.identifiable:
            axes.plot(value, row, "o", color=colour)
        words = each.shown(each.value) if each.identifiable else "not determined"
        place = (value if each.identifiable else 0.5, row)
        axes.annotate(words, place, (0, 7), textcoords="offset points", ha="center", color=colour)
        for end, bound in enumerate(each.bounds):
            axes.annotate(f"{bound:g}", (end, row), (0, -14), textcoords="offset points", ha="center", size=8)
    axes.set_yticks(range(len(estimates)), [_plain(each.name) for each in estimates])
    axes.set(xlim=(-0.1, 1.1), ylim=(len(estimates) - 0.4, -0.6), xticks=[])
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.set_title("Values and 95% intervals, between the bounds", loc="left")


def _draw_search(axes: Axes, calibration: Calibration) -> None:
    runs = list(enumerate(calibration.history, 1))
    for event in dict.fromkeys(run.event for _, run in runs):
        solved = [(number, run.misfit) for number, run in runs if run.event == event and not run.error]
        axes.plot(*zip(*solved, strict=True), "o", markersize=4, label=_plain(event))
    if failed := [number for number, run in runs if run.error]:
        axes.plot(failed, [0] * len(failed), "x", color=_RED, clip_on=False, label="failed")
    if len(axes.lines) > 1:
        axes.legend(frameon=False)
    axes.axhline(1, color=_GREY, linewidth=0.8, linestyle=":")
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="Simulation", ylabel="RMS residual / uncertainty", ylim=(0, None))
    axes.set_title("The search", loc="left")


def _draw_residuals(axes: Axes, calibration: Calibration) -> None:
    residuals = calibration.residuals
    # Levels and speeds share an axis only as multiples of their uncertainty.
    is_mixed = len({each.unit for each in residuals}) > 1
    values, spread = np.array([(each.residual, each.uncertainty) for each in residuals]).T
    if is_mixed:
        values, spread = values / spread, np.ones(len(values))
    places, dry = np.arange(1, len(values) + 1), np.array([each.simulated is None for each in residuals])
    band = np.append(spread, spread[-1])
    edges = np.arange(len(band)) + 0.5
    axes.fill_between(edges, -band, band, step="post", color=_GREY, alpha=0.2, lw=0, label="uncertainty")
    axes.axhline(0, color=_GREY, linewidth=0.8)
    fitted = np.array([each.weight > 0 for each in residuals])
    axes.plot(places[fitted & ~dry], values[fitted & ~dry], "o", color=_BLUE, markersize=4)
    if (fitted & dry).any():
        axes.plot(places[fitted & dry], values[fitted & dry], "x", color=_RED, label="dry in the model")
    if not fitted.all():
        axes.plot(places[~fitted], values[~fitted], "o", color=_GREY, fillstyle="none", label="not fitted")
    if len(values) <= _MOST_NAMED:
        axes.set_xticks(places, [_plain(each.name) for each in residuals], rotation=30, ha="right")
    else:
        axes.set_xlabel("Observation")
    axes.margins(y=0.3)
    axes.legend(frameon=False, ncols=3)
    axes.set_ylabel("Residual / uncertainty" if is_mixed else f"Residual ({typeset(residuals[0].unit)})")
    rmse = calibration.rmse
    axes.set_title(f"Simulated less observed: RMSE {rmse.value:.3g} {typeset(rmse.unit)}", loc="left")


def _draw_gauge(axes: Axes, readings: Sequence[Residual]) -> None:
    hours, first = [float(each.when) / HOUR for each in readings], readings[0]
    axes.plot(hours, [each.observed for each in readings], "o", color=_GREY, markersize=4, label="observed")
    axes.plot(hours, np.array([each.simulated for each in readings], float), color=_BLUE, label="simulated")
    axes.legend(frameon=False)
    axes.set(xlabel="Time (h)", ylabel=f"{first.variable} ({typeset(first.unit)})")
    axes.set_title(f"{_plain(first.name)}, {_plain(first.event)}", loc="left")
