"""The report of an ensemble."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from thalweg.analysis.checks import check_model
from thalweg.analysis.layers import CHANCE, LAYERS
from thalweg.errors import FormatError
from thalweg.formats import ugrid
from thalweg.model import Case
from thalweg.model.arrays import Floats
from thalweg.report import run
from thalweg.report.inputs import case_marks, edits_chapter, ensemble_inputs_chapter
from thalweg.report.map_data import WHOLE_CELLS, MapData, MapLayer, Mark
from thalweg.report.page import Cell, Chapter, Chart, Headline, Report, Series, Table, provenance, unit_text
from thalweg.studies.ensemble.findings import FORMAT_VERSION, EnsembleFindings, Spread
from thalweg.studies.saved import read_findings
from thalweg.units import Quantity

_FIRST_PARAMETER = 3  # its column in the members table


def ensemble_report(findings: Path, statistics: Path, members: Path, case: Case | None = None) -> Report:
    """The report of an ensemble, from its ensemble.json, ensemble.nc and members.csv, and any base `case`."""
    found = read_findings(findings, EnsembleFindings, FORMAT_VERSION)
    stored = ugrid.read_cell_fields(statistics)
    mesh, fields = stored.mesh, stored.fields
    drawn, area = MapData(mesh, stored.units), found.flooded_area
    # The file has no subgrid tables, but a HEC-RAS mesh states its areas, and a meshed model its terrain.
    if mesh.stated_areas is not None or (stored.ground and stored.ground.terrain):
        drawn.note(WHOLE_CELLS)
    marks = [Mark(each.name, np.array([[each.x, each.y]]) * mesh.unit_size) for each in found.points]
    values = _read_members(members, len(found.parameters) + 1)
    ends = {"Least flooded area": values[:, -1].min(), "Greatest flooded area": values[:, -1].max()}
    facts: list[tuple[str, Cell]] = [
        ("Computed by", found.engine),
        ("Method", found.method),
        ("Seed", "none" if found.seed is None else str(found.seed)),
    ]
    files = [("Findings", findings), ("Statistics", statistics), ("Members", members)]
    files += [("Project", each) for each in case.source.files] if case and case.source else []
    return Report(
        kind="Ensemble report",
        title=found.name or "Ensemble",
        summary=f"{found.members:,} members · flooded where the {found.when} depth is over "
        f"{found.flood_depth} · computed by {found.engine}",
        headlines=[
            *(Headline.of(words, Quantity(value, area.unit)) for words, value in ends.items()),
            Headline("Finished", f"{found.finished:,}", f"of {found.members:,}"),
            Headline("Failed", f"{found.failed:,}", tone="fail" if found.failed else ""),
            Headline("Unsettled", f"{found.unsettled:,}", tone="warn" if found.unsettled else ""),
        ],
        warnings=found.warnings,
        map=drawn.with_layers(
            list(_layers(found, {name: each[drawn.shown] for name, each in fields.items()})),
            marks=[*marks, *(case_marks(case) if case else ())],
        ),
        chapters=[
            Chapter("Results", charts=list(_charts(found, values)), tables=list(_result_tables(found))),
            Chapter("Members", tables=_member_tables(found)),
            *([_checks_chapter(case)] if case else ()),
            edits_chapter(stored.changes),
            ensemble_inputs_chapter(stored, case),
            provenance(facts, files),
        ],
    )


def _checks_chapter(case: Case) -> Chapter:
    about = "Of the project only: the members' results are not kept, and so are not checked."
    return Chapter("Checks", about, checks=run.worst_first(check_model(case).findings))


def _read_members(path: Path, count: int) -> Floats:
    """For each member that did not fail, its parameters and then its flooded area."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [row for row in list(csv.reader(file))[1:] if row and row[2] != "failed"]
        return np.array([row[_FIRST_PARAMETER:] for row in rows])[:, range(count)].astype(float)
    except (ValueError, IndexError, csv.Error) as error:
        raise FormatError(
            f"this is not the members table as the ensemble wrote it ({error})", path
        ) from error


def _words(statistic: str) -> str:
    return statistic.replace("_percent", "%").replace("_", " ", 1).replace("_", ".")


def _layers(found: EnsembleFindings, fields: Mapping[str, Floats]) -> Iterator[MapLayer]:
    share = 100 * fields["flooded_members"] / found.finished
    words = "Chance of flooding" if "probability_of_flooding" in fields else "Members that flood"
    yield MapLayer(words, "%", CHANCE, [np.where(share > 0, share, np.nan)], (0, 100))
    depths = {name.removeprefix("depth_"): each for name, each in fields.items() if name.startswith("depth_")}
    scale = (0.0, max(float(each.max()) for each in depths.values()))
    for name, depth in depths.items():
        wet, colours = np.where(depth > 0, depth, np.nan), LAYERS["depth"].colours
        yield MapLayer(f"Depth, {_words(name)}", found.flood_depth.unit, colours, [wet], scale)


def _charts(found: EnsembleFindings, values: Floats) -> Iterator[Chart]:
    areas, what = values[:, -1], f"Flooded area ({unit_text(found.flooded_area.unit)})"
    reached = Series("Members", np.sort(areas), 100 * np.arange(len(areas), 0, -1) / len(areas))
    yield Chart("How often an area is reached", what, "Members that reach it (%)", [reached])
    for parameter, column in zip(found.parameters, values.T, strict=False):
        order = np.argsort(column)
        across = parameter.name + ("" if parameter.unit == "1" else f" ({unit_text(parameter.unit)})")
        members = Series("Members", column[order], areas[order], "dots")
        yield Chart(f"Flooded area against {parameter.name}", across, what, [members])


def _rounded(value: float | None, unit: str) -> float | None:
    """Levels and depths keep three decimals, and all else four figures."""
    return value and (round(value, 3) if unit in ("m", "ft") else float(f"{value:.4g}"))


def _result_tables(found: EnsembleFindings) -> Iterator[Table]:
    named: list[tuple[str, Spread | None]] = [("Flooded area", found.flooded_area), ("Volume", found.volume)]
    named.append(("Greatest speed", found.max_speed))
    for point in found.points:
        named += [(f"Depth at {point.name}", point.depth), (f"Level at {point.name}", point.wse)]
        named.append((f"Speed at {point.name}", point.speed))
    spreads = [(f"{name} ({unit_text(each.unit)})", each) for name, each in named if each]
    statistics = list(found.flooded_area.statistics)
    rows: list[list[Cell]] = [
        [name, *(_rounded(each.statistics.get(key), each.unit) for key in statistics)]
        for name, each in spreads
    ]
    yield Table("Spread", ["", *map(_words, statistics)], rows, wide=True)
    rows = [
        [scenario, name, _rounded(value, each.unit)]
        for name, each in spreads
        for scenario, value in (each.scenarios or {}).items()
    ]
    yield Table("Scenarios", ("Scenario", "Output", "Value"), rows, wide=True)
    rows = [
        [name, cause.parameter, cause.trend, round(100 * cause.share)]
        for name, each in spreads
        for cause in each.influence or ()
    ]
    yield Table("Influence", ("Output", "Parameter", "Trend", "Share of the variance (%)"), rows, wide=True)
    rows = [
        [each.name, each.state.replace("_", " "), each.x, each.y, each.flooded_members]
        for each in found.points
    ]
    yield Table("Points", ("Name", "State", "x", "y", "Members that flood"), rows, wide=True)


def _member_tables(found: EnsembleFindings) -> Sequence[Table]:
    parameters: list[list[Cell]] = [
        [
            each.name,
            each.distribution or "listed values",
            unit_text(each.unit),
            *(_rounded(end, each.unit) for end in (each.min, each.max)),
        ]
        for each in found.parameters
    ]
    failures = [[str(each.member), each.scenario or "", each.cause] for each in found.failures]
    return [
        Table("What varies", ("Parameter", "Drawn from", "Unit", "Least", "Greatest"), parameters, wide=True),
        Table("The first failures", ("Member", "Scenario", "Cause"), failures, wide=True),
    ]
