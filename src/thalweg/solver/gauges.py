"""Time series at monitor points, monitor lines, open boundaries, sources and structures."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thalweg.model import Case, Monitor
from thalweg.model.arrays import Floats, Indices, Mask
from thalweg.model.settings import LONGEST_OVERRUN
from thalweg.model.site import Site
from thalweg.model.structures import Breach, Bridge, Obstruction, Pier, Structure
from thalweg.model.structures.sites import share_across, sites_of
from thalweg.model.structures.spans import station_under
from thalweg.solver.jit import Array, kernel
from thalweg.solver.scheme.grid import Numbering
from thalweg.solver.state import Flow
from thalweg.solver.terms import Terms
from thalweg.solver.terms.boundaries import open_boundaries
from thalweg.solver.terms.obstacles import BRIDGE_SERIES
from thalweg.solver.terms.structures import SERIES

MAX_READINGS = 5000
_ONE_WAY = 0.5  # a net flow of less than this share of the flow both ways is a tide's, with no upstream
_LATE_READINGS = 500  # beyond an automatic end, for each factor of e in the time
_SPARE_ROWS = 2000  # the fewest steps between two thinnings
_MOST_SERIES = 2500  # that keep their extremes, each of which adds a row to every other series


class Gauges(NamedTuple):
    """Raw readings: a row for each step, until `Stations` thins them."""

    cells: Array  # in the grid's numbering
    faces: Array
    start_time: float
    rows_used: Array  # one number
    times: Array
    cell_readings: Array  # (rows, cells, 3): depth, ux, uy
    discharges: Array  # (rows, inner faces, then boundary faces, then sources)
    structures: Array  # (rows, structures, BRIDGE_SERIES), of which only a bridge has the last


@kernel
def read(gauges: Gauges, flow: Flow, bed: Array, terms: Terms, time: float) -> None:
    """Record every gauge after a step that ended at `time`."""
    if time < gauges.start_time:
        return
    row = min(gauges.rows_used[0], len(gauges.times) - 1)
    gauges.rows_used[0], gauges.times[row] = row + 1, time
    readings, discharges = gauges.cell_readings[row], gauges.discharges[row]
    for index, cell in enumerate(gauges.cells):
        readings[index, 0] = flow.level[cell] - flow.drawdown[cell] - bed[cell]
        readings[index, 1], readings[index, 2] = flow.cells[cell].ux, flow.cells[cell].uy
    for index, face in enumerate(gauges.faces):
        discharges[index] = flow.faces[face].discharge
    for index, outer in enumerate(terms.boundaries.faces):
        discharges[len(gauges.faces) + index] = outer.discharge
    for index, discharge in enumerate(terms.sources.discharges):
        discharges[len(gauges.faces) + len(terms.boundaries.faces) + index] = discharge
    for index in range(len(terms.structures.readings)):
        for series in range(len(SERIES)):
            gauges.structures[row, index, series] = terms.structures.readings[index, series]
    for index in terms.obstacles.inputs.numbers:
        for series in range(len(BRIDGE_SERIES)):
            gauges.structures[row, index, series] = terms.obstacles.readings[index, series]


def _series_of(structure: Structure, readings: Floats, durations: Floats) -> dict[str, Floats]:
    """A structure's series. The headwater of an obstacle is upstream, whichever way its line was drawn.

    A vendor's bridge keeps the sides that its project names, which its culverts share.
    """
    series = dict(zip(BRIDGE_SERIES if isinstance(structure, Bridge) else SERIES, readings, strict=False))
    flows = series["discharge"]
    may_turn = isinstance(structure, Obstruction) or (isinstance(structure, Bridge) and not structure.group)
    if may_turn and -flows @ durations > _ONE_WAY * np.abs(flows) @ durations:
        series |= {"discharge": 0 - flows, "headwater": series["tailwater"], "tailwater": series["headwater"]}
    return series


def _decks_over(pier: Pier, structures: Sequence[Structure]) -> list[int]:
    """The places among `structures` of the bridges that a pier stands under."""
    return [
        at
        for at, each in enumerate(structures)
        if isinstance(each, Bridge) and any(station_under(each, point) is not None for point in pier.line)
    ]


def _levels_under(decks: Sequence[dict[str, Floats]], is_dry: Mask) -> dict[str, Floats]:
    """A pier's levels, from the series of the decks over it.

    A deck's whole loss falls on one chain of faces, and the pier's own cell may be on either side of that.
    """
    sides = np.array([(each["headwater"], each["tailwater"]) for each in decks])
    is_reversed = np.array([each["discharge"] < 0 for each in decks])
    above, below = np.where(is_reversed[:, None], sides[:, ::-1], sides).swapaxes(0, 1)
    levels = {"headwater": np.fmax.reduce(above), "tailwater": np.fmin.reduce(below)}
    return {name: np.where(is_dry, np.nan, each) for name, each in levels.items()}


class Stations:
    """Places the gauges that a case asks for, and turns their readings into its monitors."""

    def __init__(self, case: Case, numbering: Numbering, open_faces: Indices) -> None:
        mesh = case.mesh
        self._case, self._numbering = case, numbering
        self._sites = sites_of(mesh, case.structures)
        piers = ((at, each) for at, each in enumerate(case.structures) if isinstance(each, Pier))
        self._decks = {at: decks for at, each in piers if (decks := _decks_over(each, case.structures))}
        self._point_cells = [mesh.cell_at(point.x, point.y) for point in case.monitor_points]
        paths = [line.nodes for line in case.monitor_lines] + [each.nodes for each in open_boundaries(case)]
        watched = np.concatenate([open_faces, *(mesh.faces_along(path) for path in paths)])
        watched = watched[watched >= 0]
        beside = mesh.faces.cells[watched].ravel()
        self._cells = np.union1d(beside[beside >= 0], np.array(self._point_cells, int))
        inner = np.flatnonzero(np.isin(numbering.mesh_face, watched))
        self._columns = {face: index for index, face in enumerate([*numbering.mesh_face[inner], *open_faces])}

        settings = case.settings
        rows = MAX_READINGS + 2 + int(_LATE_READINGS * math.log(LONGEST_OVERRUN)) * settings.automatic_end
        monitors = len(self._point_cells) + len(paths) + len(case.sources) + len(case.structures)
        series = len(BRIDGE_SERIES) * monitors  # no monitor has more than a bridge
        rows += 2 * min(series, _MOST_SERIES) + _SPARE_ROWS
        self.gauges = Gauges(
            numbering.grid_cell[self._cells].astype("u4"),
            inner.astype("u4"),
            float(settings.start_time),
            np.zeros(1, "i8"),
            np.zeros(rows),
            np.zeros((rows, len(self._cells), 3), "f4"),
            np.zeros((rows, len(self._columns) + len(case.sources)), "f4"),
            np.zeros((rows, len(case.structures), len(BRIDGE_SERIES)), "f4"),
        )

    def make_room(self, steps: int) -> None:
        """Thin the readings, if there is no room for so many more steps."""
        gauges = self.gauges
        if gauges.rows_used[0] + steps > len(gauges.times):
            kept = self._kept_rows(self._at_every_row(self._sites))
            for array in (gauges.times, gauges.cell_readings, gauges.discharges, gauges.structures):
                array[: len(kept)] = array[kept]
            gauges.rows_used[0] = len(kept)

    def monitors(self, switched_on: Array) -> tuple[Monitor, ...]:
        """The series so far at each monitor point, monitor line, open boundary, source and structure.

        `switched_on` is the time at which the water set off each structure.
        """
        now = self.gauges.times[: self.gauges.rows_used[0]].max(initial=-np.inf)
        monitors = self._at_every_row(self._dated_sites(switched_on, now))
        kept = self._kept_rows(monitors)
        times = self.gauges.times[kept]
        return tuple(
            replace(each, times=times, series={name: values[kept] for name, values in each.series.items()})
            for each in monitors
        )

    def _kept_rows(self, monitors: tuple[Monitor, ...]) -> Indices:
        """The last in each of `MAX_READINGS` equal spans of the run, and those with any series' extremes."""
        settings, times = self._case.settings, self.gauges.times[: self.gauges.rows_used[0]]
        shares = (times - settings.start_time) / (settings.end_time - settings.start_time)
        spans = np.floor(MAX_READINGS * shares.clip(max=1) + _LATE_READINGS * np.log(shares.clip(min=1)))
        is_kept = np.diff(spans, append=np.inf) > 0
        series = [values for each in monitors for values in each.series.values()]
        for values in series[-_MOST_SERIES:]:  # points come first, and are the ones to go without
            if not np.isnan(values).all():
                is_kept[[np.nanargmin(values), np.nanargmax(values)]] = True
        return np.flatnonzero(is_kept)

    def _at_every_row(self, sites: Sequence[Site]) -> tuple[Monitor, ...]:
        structures = self.gauges.structures[: self.gauges.rows_used[0]].astype(float).transpose(1, 2, 0)
        case, times = self._case, self.gauges.times[: self.gauges.rows_used[0]]
        durations = np.diff(times, prepend=case.settings.start_time)  # the latest rows are not yet thinned
        points = zip(case.monitor_points, self._point_cells, strict=True)
        given = self.gauges.discharges[: len(times), len(self._columns) :].astype(float).T
        series = [_series_of(*each, durations) for each in zip(case.structures, structures, strict=True)]
        for at, decks in self._decks.items():
            series[at] |= _levels_under([series[each] for each in decks], np.isnan(series[at]["headwater"]))
        return (
            *(Monitor("point", point.id, times, self._at_point(cell)) for point, cell in points),
            *(Monitor("line", line.id, times, self._on_path(line.nodes)) for line in case.monitor_lines),
            *(
                Monitor("boundary", each.id, times, self._on_path(each.nodes, inward=True))
                for each in open_boundaries(case)
            ),
            *(
                Monitor("source", each.id, times, {"discharge": given[at]})
                for at, each in enumerate(case.sources)
            ),
            *(
                Monitor("structure", each.id, times, own, site=site)
                for each, own, site in zip(case.structures, series, sites, strict=True)
            ),
        )

    def _dated_sites(self, switched_on: Array, now: float) -> list[Site]:
        """The structures' sites, each with the time at which it began if it is a breach."""
        sites = list(self._sites)
        for place, each in enumerate(self._case.structures):
            if isinstance(each, Breach) and (began := min(each.time, switched_on[place])) <= now:
                sites[place] = replace(sites[place], began=float(began))
        return sites

    def _readings(self, cells: Indices) -> Floats:
        """Depth, ux and uy, each (times, cells), and zero where dry."""
        readings = self.gauges.cell_readings[: self.gauges.rows_used[0], np.searchsorted(self._cells, cells)]
        wet = readings[..., :1] > self._case.settings.drying_depth
        return np.moveaxis(np.where(wet, readings, 0.0).astype(float), -1, 0)

    def _at_point(self, cell: int | None) -> dict[str, Floats]:
        depth, ux, uy = self._readings(np.array([cell]))[..., 0]
        wse = np.where(depth > 0, self._case.mesh.bed[cell] + depth, np.nan)
        return {"wse": wse, "depth": depth, "velocity_x": ux, "velocity_y": uy}

    def _on_path(self, path: Indices, inward: bool = False) -> dict[str, Floats]:
        """The discharge across a path of nodes, and the mean level along it."""
        mesh = self._case.mesh
        faces = mesh.faces_along(path)
        joined = faces >= 0  # a line may jump a hole, such as a pier
        faces, starts, lengths = (
            faces[joined],
            path[:-1][joined],
            np.hypot(*np.diff(mesh.nodes[path], axis=0).T)[joined],
        )
        first, second = mesh.faces.cells[faces].T
        grid_cell = self._numbering.grid_cell
        leaves_first = np.where((second < 0) | (grid_cell[first] < grid_cell[second]), 1, -1)
        signs = leaves_first * (-1 if inward else np.where(mesh.faces.nodes[faces, 0] == starts, 1, -1))
        passable = np.array([face in self._columns for face in faces], bool)
        columns = [self._columns[face] for face in faces[passable]]
        discharge = self.gauges.discharges[: self.gauges.rows_used[0], columns] @ signs[passable].astype(
            float
        )
        if not inward:
            crossing = np.array([share_across(mesh, each, mesh.nodes[path]) for each in self._sites])
            discharge += self.gauges.structures[: len(discharge), :, 0] @ crossing

        cells = np.concatenate([first, np.where(second < 0, first, second)])
        depth = self._readings(cells)[0]
        # By flow area, so that a film on the bank does not count as much as the channel.
        areas = depth * np.tile(lengths, 2)
        with np.errstate(invalid="ignore"):
            wse = (areas * (mesh.bed[cells] + depth)).sum(axis=1) / areas.sum(axis=1)
        return {"discharge": discharge, "wse": wse}
