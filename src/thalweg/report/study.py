"""The report of a study."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from thalweg.analysis.freeboard import EMBANKMENT
from thalweg.analysis.layers import layer_of
from thalweg.analysis.places import brief
from thalweg.analysis.runoff import without_runoff
from thalweg.analysis.scour import NOT_INCLUDED
from thalweg.analysis.scour.estimates import SYMBOLS
from thalweg.analysis.wet_area import wet_areas
from thalweg.errors import counted
from thalweg.formats.workbook import Column, Value, Worksheet
from thalweg.report.comparison import NEW_WATER, change_on_map
from thalweg.report.inputs import case_marks, inputs_chapter, label
from thalweg.report.map_data import MOST_VALUES, MapData, MapLayer, Mark
from thalweg.report.page import Chapter, Chart, Headline, Report, Series, Style, Table, provenance, unit_text
from thalweg.report.run import engine_facts, sources_of
from thalweg.studies.scenarios import Study
from thalweg.studies.scenarios.runs import Run

_MOST_LAYERS = 24
_STYLES: tuple[Style, ...] = ("line", "dashed", "dotted")
_FACTS = ("Computed by", "Units", "Coordinate system")
_SYMBOLS = {"time", *SYMBOLS}  # of scour
_GREY = 6  # among the colours of a chart
_FIGURES = 4  # of the greatest flow or area in a column

_ON_ROADS = (
    "Freeboard is the least along each line, and negative where the water is the higher. An overtopping "
    "inflow is found by scaling an event. A hydrograph's is its peak, and a steady flow may overtop at less."
)
_ON_PIERS = (
    " A pier's flow is that which its width meets. Under a deck it has the bridge's levels, and elsewhere "
    "its headwater includes the velocity head."
)
_ON_GAUGES = " A dry gauge's freeboard is its height over the water in its cell, or else over the nearest."
_ON_SECTIONS = (
    "Left and right are as seen looking downstream, and flow downstream is positive. Banks are measured from "
    "a line's left end. Under a hydrograph, the values are those at each section's greatest stored flow."
)


def study_report(study: Study, tables: Mapping[str, Worksheet]) -> Report:
    """The report of a study, for `write_report`.

    Args:
        study: What `solve_study` gave.
        tables: What `study_tables` made of it.
    """
    guide, case, solution = study.guide, study.guide.case, study.guide.solution
    assert solution
    roads = [
        _table("Overtopping", tables["overtopping"]),
        _table("Freeboard", tables["freeboard"], without=("x", "y")),
        _table("Structures, at their greatest flows", tables["structures"]),
        _table("Gauges, at their peaks", tables["gauges"]),
    ]
    runs = _table("Every scenario under every event", tables["runs"], always=("Status",))
    sources = dict.fromkeys(file for each in study.runs for file in sources_of(solution, each.case))
    has_piers = any("pier" in row for row in tables["structures"].rows)
    on_roads = _ON_ROADS * bool(tables["freeboard"].rows) + _ON_PIERS * has_piers
    on_roads += _ON_GAUGES * bool(case.monitor_points)
    on_profiles = f"The highest water along the strongest flow of {guide.name}, which is dotted on the map."
    return Report(
        kind="Study report",
        title=case.name,
        summary=f"{counted(len(study.scenarios), 'scenario')} under {counted(len(study.events), 'event')} · "
        f"{case.mesh.cell_count:,} cells · computed by {solution.engine}",
        headlines=list(_headlines(study)),
        faults=study.faults,
        warnings=study.warnings,
        map=_map(study),
        chapters=[
            Chapter("Comparisons", tables=[_verdicts(study, tables["comparisons"])] if study.pairs else ()),
            Chapter("Profiles", on_profiles, list(_profiles(study))),
            Chapter("Structures and gauges", on_roads.strip(), tables=[each for each in roads if each.rows]),
            *_scour(study, tables),
            Chapter("Sections", _ON_SECTIONS, tables=list(_sections(study, tables))),
            Chapter("Runs", tables=[runs, _edits(study)]),
            replace(inputs_chapter(case), about=f"Those of {guide.name}."),
            provenance([each for each in engine_facts(solution) if each[0] in _FACTS], [*sources]),
        ],
    )


def _headlines(study: Study) -> Iterator[Headline]:
    statuses = Counter(each.status for each in study.runs)
    sound = statuses.pop("sound", 0)
    others = ", ".join(f"{count} {status}" for status, count in statuses.items())
    yield Headline("Sound runs", f"{sound} of {len(study.runs)}", others, "fail" if others else "pass")
    for scenario in study.scenarios[1:]:
        verdicts = Counter(each.verdict for each in study.pairs if each.proposed.scenario == scenario)
        title, of_all = (
            f"{scenario}, against {study.scenarios[0]}",
            f"of {counted(len(study.events), 'event')}",
        )
        rises, unclear = verdicts["rise"], verdicts["inconclusive"]
        if rises:
            yield Headline(
                title, "Rise", f"in {rises} {of_all}" + f"; {unclear} unclear" * bool(unclear), "fail"
            )
        elif unclear:
            yield Headline(title, "Unclear", f"in {unclear} {of_all}", "warn")
        else:
            yield Headline(title, "No rise", "in any event", "pass")


def _table(title: str, sheet: Worksheet, without: Sequence[str] = (), always: Sequence[str] = ()) -> Table:
    """A worksheet without its empty columns. The status is shown only if some run is not sound."""
    headings, columns, decimals, tones = [], [], [], list[str]()
    for at, (heading, places) in enumerate(sheet.columns):
        name, values = heading.partition(" (")[0], [row[at] for row in sheet.rows]
        shown = [each for each in values if each not in (None, "") and (name, each) != ("Status", "sound")]
        if name == "Status":
            tones = ["" if each == "sound" else "fail" for each in values]
        if name in always or (shown and name not in without):
            if places and heading.endswith(("2)", "3/s)")):
                digits = max(len(f"{abs(float(each or 0)):.0f}") for each in shown)
                places = int(np.clip(_FIGURES - digits, 0, places))
            headings.append(unit_text(heading))
            columns.append(values)
            decimals.append(places)
    # A run that failed has a blank row, which says nothing where no other run has one.
    rows = list(zip(*columns, strict=True)) if any(each is not None for each in decimals) or always else []
    return Table(title, headings, rows, wide=True, decimals=decimals, tones=tones)


def _verdicts(study: Study, sheet: Worksheet) -> Table:
    tolerance = brief(study.units.quantity(study.tolerance, "length"))
    title = f"Against {study.scenarios[0]}, allowing a rise of {tolerance}"
    return _table(title, sheet, without=("Tolerance", "x", "y"), always=("Verdict",))


def _scour(study: Study, tables: Mapping[str, Worksheet]) -> Iterator[Chapter]:
    if study.scour:
        depths = [
            _table(f"Deepest: {name}", own) for name, own in _parted(tables["scour"], "Scenario", "Bridge")
        ]
        about = f"By HEC-18. Not included: {'; '.join(NOT_INCLUDED)}."
        yield Chapter("Scour", about, tables=[*depths, *_scour_inputs(tables["scour_inputs"])])


def _scour_inputs(sheet: Worksheet) -> Iterator[Table]:
    """The warnings, and then each place's inputs, with a column for each event."""
    for name, own in _parted(sheet, "Scenario", "Bridge", "Place"):
        if told := [(event, kind, text) for event, _, kind, text, _, _ in own.rows if kind not in _SYMBOLS]:
            yield Table(f"Warnings: {name}", ("Event", "Kind", "What"), told, wide=True, folded=True)
        values = {(event, symbol): value for event, _, symbol, _, value, _ in own.rows}
        events = dict.fromkeys(event for event, _ in values)
        symbols = {symbol: (unit, words) for _, _, symbol, words, _, unit in own.rows if symbol in _SYMBOLS}
        rows = [
            [symbol, *(values.get((each, symbol)) for each in events), unit_text(str(unit)), words]
            for symbol, (unit, words) in symbols.items()
        ]
        headings = ["Symbol", *(str(each or "Value") for each in events), "Unit", "Meaning"]
        yield Table(f"Inputs: {name}", headings, rows, wide=True, folded=True)


def _parted(sheet: Worksheet, *by: str) -> Iterator[tuple[str, Worksheet]]:
    """A sheet's parts, each named by the columns that it drops, so that a narrow page shows the numbers."""
    titles = [each.heading for each in sheet.columns]
    kept = sorted(
        (at for at, each in enumerate(titles) if each not in by), key=lambda at: titles[at] == "Method"
    )
    parts: dict[str, list[Sequence[Value]]] = {}
    for row in sheet.rows:
        name = ", ".join(str(row[at]) for at in map(titles.index, by) if row[at])
        parts.setdefault(name, []).append([row[at] for at in kept])
    for name, rows in parts.items():
        yield name, sheet._replace(columns=[sheet.columns[at] for at in kept], rows=rows)


def _sections(study: Study, tables: Mapping[str, Worksheet]) -> Iterator[Table]:
    sheet = tables["sections"]
    if not study.reach.sections:
        return
    yield _table("Where they lie", tables["lines"], without=("WKT",))
    # An event's highest level need not come with its greatest flow.
    repeated = ("Highest level",) if all(each.solution.steady for each in study.runs if each.solution) else ()
    at = sheet.columns.index(Column("Section"))
    for section in study.reach.sections:
        own = sheet._replace(rows=[row for row in sheet.rows if row[at] in (section.name, "")])
        yield replace(_table(f"Section {section.name}", own, ("Section", *repeated)), folded=True)


def _edits(study: Study) -> Table:
    """Each edit once, with the runs that it holds for."""
    holders: dict[tuple[str, str], dict[Run, None]] = {}
    for run in study.runs:
        for change in run.case.changes:
            holders.setdefault((change.target, change.after), {})[run] = None
    rows = [[study.in_words(runs), *change] for change, runs in holders.items()]
    return Table("Edits", ("In", "What", "Is"), rows, wide=True)


def _named(run: Run, name: str) -> str:
    return name if run.is_sound else f"{name} ({run.status})"


def _profiles(study: Study) -> Iterator[Chart]:
    """All the runs together, told apart by colour and dashes, and then each event's changes."""
    cells, units = study.reach.cells, study.units
    if len(cells) < 2:
        return
    size, across = units.size("length"), label("Distance downstream", "length", units)
    along = study.reach.distances / size
    scenarios, events = study.scenarios, study.events
    series = [Series("Bed", along, study.guide.case.mesh.bed[cells] / size, "ground")]
    for run in study.runs:
        levels = (
            without_runoff(run.solution).peaks.wse[cells] if run.solution else np.full(len(cells), np.nan)
        )
        colour, style = events.index(run.event), scenarios.index(run.scenario)
        if len(events) == 1 or len(scenarios) > len(_STYLES):
            colour, style = style, colour
        series.append(
            Series(_named(run, run.name), along, levels / size, _STYLES[style % len(_STYLES)], colour)
        )
    yield Chart("All runs", across, label("Level", "length", units), series, wide=True)
    for scenario in scenarios[1:]:
        changes = [
            Series(
                (pair.proposed.event or scenario) + " (in doubt)" * bool(pair.doubt),
                along,
                pair.comparison.change[cells] / size if pair.comparison else np.full(len(cells), np.nan),
            )
            for pair in study.pairs
            if pair.proposed.scenario == scenario
        ]
        changes.append(Series("Tolerance", along[[0, -1]], [study.tolerance / size] * 2, "dashed", _GREY))
        yield Chart(
            f"{scenario} less {scenarios[0]}", across, label("Change in level", "length", units), changes
        )


def _map(study: Study) -> dict[str, object]:
    guide, units, mesh = study.guide, study.units, study.guide.case.mesh
    assert guide.solution
    drawn, depth = MapData(mesh, units), layer_of(without_runoff(guide.solution), "depth", None)
    title, areas = _named(guide, f"Depth: {guide.name}"), wet_areas(mesh, guide.solution.peaks.wse)
    layers = [MapLayer(title, depth.unit, depth.colours, [depth.values[drawn.shown]], wet_areas=areas)]
    room = min(_MOST_LAYERS, MOST_VALUES // (len(drawn.shown) * (2 if mesh.subgrid else 1)))
    for pair in study.pairs[:room]:
        if found := pair.comparison:
            title = f"Change: {pair.proposed.name}" + " (in doubt)" * bool(pair.doubt)
            layers.append(replace(change_on_map(found, drawn), label=title))
    if study.pairs:
        drawn.note(NEW_WATER)
    if len(study.pairs) > room:
        drawn.note(f"The first {room} comparisons are mapped here, and all of them in the GeoTIFFs.")
    return drawn.with_layers(layers, marks=_marks(study))


def _marks(study: Study) -> list[Mark]:
    """The flow path and the sections, and then what any scenario holds, each once."""
    marks = [Mark("", study.reach.path, is_faint=True)] if len(study.reach.path) else []
    marks += [Mark(each.name, each.path[::-1]) for each in study.reach.sections]
    for run in study.runs:
        marks += case_marks(replace(run.case, monitor_lines=()))
        marks += [
            Mark(each.name, each.points[::10]) for each in run.crests if each.name.startswith(EMBANKMENT)
        ]
    return [*{(each.label, each.points.tobytes()): each for each in marks}.values()]
