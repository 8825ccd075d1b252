"""The report of a calibration."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np

from thalweg.analysis.checks import check_model
from thalweg.model import Case, Solution
from thalweg.model.solution import remembering
from thalweg.report import run
from thalweg.report.inputs import case_marks, edits_chapter, run_inputs_chapter
from thalweg.report.map_data import Mark
from thalweg.report.page import Cell, Chapter, Chart, Headline, Report, Series, Source, Table, provenance
from thalweg.studies.calibration.findings import ColumnRead, Estimate, Findings, Residual
from thalweg.units import HOUR, Quantity

_MOST_HEADLINED = 3
_GREY = 6  # among the charts' colours
_WORDS = {"wse": "Level", "depth": "Depth", "speed": "Speed"}


def calibration_report(
    findings: Path, solutions: Sequence[Solution], cases: Sequence[Case] = (), saved: Sequence[Path] = ()
) -> Report:
    """The report of the calibration.json at `findings`, with each event's calibrated result and any cases.

    `saved` are the calibrated projects' files, if the `cases` were read from the original ones.
    """
    found, solutions = Findings.read(findings), [remembering(each) for each in solutions]
    events = list(zip_longest(found.events, solutions, cases))
    name, solution, case = events[0]
    checks = [
        run.checks_chapter(
            "Checks" if len(events) == 1 else f"Checks of {event}", check_model(project, result), project
        )
        for event, result, project in events
    ]
    profile, path = run.profile_of(solution)
    marks = [*_marks(found.residuals, name, solution), *(case_marks(case) if case else ()), *path]
    state = "Calibrated in" if found.converged else "Not converged after"
    shown = f" · the map, profile and inputs are of {name}" if len(events) > 1 else ""
    unfitted = sum(not each.weight for each in found.residuals)
    observed = f"{len(found.residuals) - unfitted:,} observations"
    observed += f", and {unfitted:,} of weight 0" * bool(unfitted)
    return Report(
        kind="Calibration report",
        title=solution.name or "Calibration",
        summary=f"{state} {len(found.history):,} simulations · {observed} · "
        f"computed by {solution.engine}{shown}",
        headlines=[
            Headline.of("RMSE of those fitted" if unfitted else "RMSE", found.rmse),
            *map(_headline, found.parameters[:_MOST_HEADLINED]),
            Headline("Converged", *(("yes", "", "pass") if found.converged else ("no", "", "fail"))),
            run.verdict(checks),
        ],
        warnings=list(dict.fromkeys([*found.warnings, *run.warnings_of(solution, case)])),
        map=run.flood_map(solution, marks),
        chapters=[
            Chapter(
                "Parameters", "A value is a finding only if it is determined.", tables=[_estimates(found)]
            ),
            Chapter(
                "Fit",
                "A residual is the simulated value less the observed one.",
                [*_fit_charts(found), *map(_gauge, found.gauges), *profile],
                [*_columns(found.columns), _residuals(found.residuals)],
            ),
            *checks,
            edits_chapter(solution.changes),
            run_inputs_chapter(solution, case),
            provenance(run.engine_facts(solution), _sources(findings, solutions, cases, saved)),
        ],
    )


def _sources(
    findings: Path, solutions: Sequence[Solution], cases: Sequence[Case], saved: Sequence[Path]
) -> list[Source]:
    results = [("Calibrated result", each.path) for each in solutions if each.path]
    role = "Project before calibration" if saved else "Project"
    read = dict.fromkeys((role, file) for each in cases if each.source for file in each.source.files)
    return [("Findings", findings), *results, *(("Calibrated project", each) for each in saved), *read]


def _headline(estimate: Estimate) -> Headline:
    if not estimate.identifiable:
        return Headline(estimate.name, "not determined", tone="warn")
    value = Headline.of(estimate.name, Quantity(estimate.value, estimate.unit))
    return value._replace(unit=f"{value.unit} on its bound", tone="warn") if estimate.on_bound else value


def _marks(residuals: Sequence[Residual], event: str, solution: Solution) -> list[Mark]:
    """A mark at each place observed in `event`, labelled with its worst residual."""
    worst = {(each.x, each.y): each for each in sorted(residuals, key=_misfit) if each.event == event}
    return [
        Mark(
            f"{_name(each)}: " + ("dry" if each.simulated is None else f"{each.residual:+z.2f} {each.unit}"),
            np.array([place]) * solution.mesh.unit_size,
        )
        for place, each in sorted(worst.items(), key=lambda item: _misfit(item[1]), reverse=True)
    ]


def _name(residual: Residual) -> str:
    return residual.name if residual.weight else f"{residual.name} (not fitted)"


def _misfit(residual: Residual) -> tuple[bool, float]:
    """For sorting. An observation of weight 0 counts for less than any that was fitted."""
    return residual.weight > 0, abs(residual.residual) / (residual.uncertainty or 1)


def _estimates(found: Findings) -> Table:
    rows = [
        [
            each.name,
            each.shown(each.value),
            " to ".join(map(each.shown, each.interval)),
            " to ".join(map(each.shown, each.bounds)),
            each.shown(each.start),
            "not determined" if not each.identifiable else "on its bound" if each.on_bound else "determined",
        ]
        for each in found.parameters
    ]
    return Table(
        "Fitted values", ("Parameter", "Value", "95% interval", "Bounds", "Start", "State"), rows, True
    )


def _columns(columns: Sequence[ColumnRead]) -> Iterator[Table]:
    if rows := [[each.title, each.role, each.event] for each in columns]:
        yield Table("Columns that were read", ("Column", "Read as", "Event"), rows)


def _residuals(residuals: Sequence[Residual]) -> Table:
    is_weighted = len({each.weight for each in residuals}) > 1
    rows: list[list[Cell]] = [
        [
            _name(each) + (" (dry in the model)" if each.simulated is None else ""),
            each.event,
            f"{_WORDS.get(each.variable, each.variable)} ({each.unit})",
            each.when if isinstance(each.when, str) else f"{each.when / HOUR:.4g} h",
            *(
                "none" if value is None else f"{value:,.3f}"
                for value in (each.observed, each.simulated, each.residual, each.uncertainty)
            ),
            *[each.weight] * is_weighted,
        ]
        for each in sorted(residuals, key=_misfit, reverse=True)
    ]
    columns = ("Name", "Event", "Variable", "When", "Observed", "Simulated", "Residual", "Uncertainty")
    return Table("Observations, the worst first", [*columns, *["Weight"] * is_weighted], rows, wide=True)


def _dots(
    name: str, x: Sequence[float], y: Sequence[float], residuals: Sequence[Residual], colour: int
) -> Iterator[Series]:
    """A dot for each of `residuals`. Those of weight 0 are a series of their own, in grey."""
    fitted = np.array([each.weight > 0 for each in residuals])
    for words, among, pen in (name, fitted, colour), ("Not fitted", ~fitted, _GREY):
        if among.any():
            yield Series(words, np.compress(among, x), np.compress(among, y), "dots", pen)


def _fit_charts(found: Findings) -> Iterator[Chart]:
    for variable, unit in dict.fromkeys((each.variable, each.unit) for each in found.residuals):
        alike = sorted(
            (each for each in found.residuals if each.variable == variable), key=lambda r: r.observed
        )
        observed, words = [each.observed for each in alike], _WORDS.get(variable, variable).lower()
        margins = np.array([each.uncertainty for each in alike])
        band = np.concatenate([margins, [np.nan], -margins])
        series = [
            *_dots("Residual", observed, [each.residual for each in alike], alike, colour=0),
            Series("Uncertainty", [*observed, observed[0], *observed], band, "dashed", 1),
        ]
        yield Chart(f"Residuals of {words}", f"Observed {words} ({unit})", f"Residual ({unit})", series)
    numbers = range(1, len(found.history) + 1)
    searches = [
        Series(
            event,
            numbers,
            np.array([r.misfit if r.event == event else None for r in found.history], float),
            "dots",
        )
        for event in found.events
    ]
    yield Chart("The search", "Simulation", "RMS residual / uncertainty", searches)


def _gauge(readings: Sequence[Residual]) -> Chart:
    hours, first = [float(each.when) / HOUR for each in readings], readings[0]
    series = [
        Series("Simulated", hours, np.array([each.simulated for each in readings], float)),
        *_dots("Observed", hours, [each.observed for each in readings], readings, colour=1),
    ]
    what = f"{_WORDS.get(first.variable, first.variable)} ({first.unit})"
    return Chart(f"{first.name}, {first.event}", "Time (h)", what, series)
