"""Boundary conditions as HEC-RAS states them, and their places on the mesh."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from thalweg.errors import ConfigError, UnsupportedFeatureError
from thalweg.formats.ras.geometry import Geometry
from thalweg.model import Boundary, Condition, Curve, ExitLevel, Inflow, Mesh, RatingCurve, Wall
from thalweg.model.arrays import Floats, Indices
from thalweg.model.sources import Rain, WaterSource
from thalweg.model.unsupported import Feature, Place, Unsupported
from thalweg.units import HOUR, UnitSystem

Kind = Literal["flow", "stage", "rating", "slope"]

_UNSET = -9999  # besides NaN and the largest single-precision number


@dataclass(frozen=True, eq=False)
class Forcing:
    """The condition on one BC line."""

    area: str
    line: str
    place: Place | None
    condition: Condition
    fills: bool = False  # "Use Initial Stage"
    faces: Indices | None = None  # in `Mesh.faces`, where the run recorded them


@dataclass
class Event:
    """What a flow file, or a plan HDF's record of one, puts on the model."""

    forcings: list[Forcing] = field(default_factory=list)
    refusals: list[Unsupported] = field(default_factory=list)
    rains: list[Rain] = field(default_factory=list)


@dataclass
class Placed:
    """An event's conditions, on the mesh."""

    boundaries: list[Boundary] = field(default_factory=list)
    filling: list[int] = field(default_factory=list)  # the ids of those with "Use Initial Stage"
    sources: list[WaterSource] = field(default_factory=list)
    refusals: list[Unsupported] = field(default_factory=list)


def condition_of(kind: Kind, rows: Floats, units: UnitSystem, duration: float) -> Condition:
    """The condition that a table gives: rows of (seconds, value) or (stage, flow), in the model's units."""
    length, discharge = units.size("length"), units.size("discharge")
    if kind == "rating":
        # Stages that pass no flow say only where it begins.
        rows = rows[max(np.count_nonzero(rows[:, 1] == 0) - 1, 0) :]
        return RatingCurve(curve_of(rows[:, ::-1] * (discharge, length)))
    if kind == "stage":
        return ExitLevel(covering_curve(rows, length, duration))
    return Inflow(covering_curve(rows, discharge, duration))


def covering_curve(rows: Floats, size: float, duration: float) -> Curve:
    """A series in SI, from rows of seconds and of values in a unit of this `size`. It must cover the run."""
    return curve_of(_covering(rows, duration) * (1, size))


def curve_of(rows: Floats) -> Curve:
    """The curve through (points, 2) rows."""
    return Curve(tuple(rows[:, 0].tolist()), tuple(rows[:, 1].tolist()))


def place_boundaries(event: Event, geometry: Geometry) -> Placed:
    """Put each condition on its BC line. One with none is a wall, and a flow inside an area is a source."""
    lines = {(line.area.casefold(), line.name.casefold()): line for line in geometry.bc_lines}
    forcings = {
        key: Forcing(line.area, line.name, None, Wall()) for key, line in lines.items() if len(line.faces)
    }
    placed, driven = Placed(), set()
    boundaries, sources, refusals = placed.boundaries, placed.sources, placed.refusals
    for forcing in event.forcings:
        key = forcing.area.casefold(), forcing.line.casefold()
        if key in driven:
            refusals.append(
                Unsupported("boundaries", f"a second condition on BC line {forcing.line}", forcing.place)
            )
        driven.add(key)
        forcings[key] = forcing
    for key, forcing in forcings.items():
        if (line := lines.get(key)) and len(line.cells):
            if isinstance(flow := forcing.condition, Inflow):
                sources.append(
                    WaterSource(len(sources) + 1, line.name, line.cells, line.shares, flow.discharge)
                )
            else:
                what = "an internal BC line that is not a flow"
                refusals.append(Unsupported("boundaries", what, forcing.place, (forcing.line,)))
            continue
        faces = lines[key].faces if forcing.faces is None and key in lines else forcing.faces
        if faces is not None and (not len(faces) or (geometry.mesh.faces.cells[faces, 1] >= 0).any()):
            if key in driven:
                # Only a flow is a source that can be left out. Without an exit, the river would be dammed.
                feature: Feature = "sources" if isinstance(forcing.condition, Inflow) else "boundaries"
                what = "an internal BC line that the geometry gives no cells"
                refusals.append(Unsupported(feature, what, forcing.place, (forcing.line,)))
            continue
        try:
            nodes = _node_path(geometry.mesh, faces)
        except UnsupportedFeatureError as error:
            if key in driven:
                refusals.append(Unsupported("boundaries", str(error), forcing.place, (forcing.line,)))
        else:
            boundaries.append(Boundary(len(boundaries) + 1, forcing.line, nodes, forcing.condition))
            placed.filling += [len(boundaries)] if forcing.fills else []
    return placed


def _covering(rows: Floats, duration: float) -> Floats:
    """The rows from the start of the run to the first gap after its end, since an edit may lengthen the run.

    HEC-RAS won't run on a series that falls short, so no value is held.
    """
    seconds, slack = rows[:, 0], 1e-6 * duration  # single precision
    if (np.diff(seconds) <= 0).any():
        raise ConfigError("the times of a series must rise")
    before, after = np.flatnonzero(seconds <= slack), np.flatnonzero(seconds >= duration - slack)
    if not (len(before) and len(after)):
        span = f"covers hours {seconds[0] / HOUR:g} to {seconds[-1] / HOUR:g}" if len(rows) else "is empty"
        raise UnsupportedFeatureError(f"a series that {span} in a run of {duration / HOUR:g} hours")
    rows = rows[before[-1] :]
    gaps = np.flatnonzero(~(np.abs(rows[:, 1]) < 1e30) | (rows[:, 1] == _UNSET))
    if len(gaps) and gaps[0] <= after[0] - before[-1]:
        raise UnsupportedFeatureError(
            f"a series with no value at hour {rows[gaps[0], 0] / HOUR:g} of the run"
        )
    return rows[: gaps[0]] if len(gaps) else rows


def _node_path(mesh: Mesh, faces: Indices | None) -> Indices:
    if faces is None:
        raise UnsupportedFeatureError("a condition on a BC line that the geometry HDF lacks")
    pairs, neighbours = mesh.faces.nodes[faces].tolist(), defaultdict(set)
    for a, b in pairs:
        neighbours[a].add(b)
        neighbours[b].add(a)
    # A line that rings its area has no end.
    path = [next((node for node, others in neighbours.items() if len(others) == 1), pairs[0][0])]
    while neighbours[path[-1]]:
        path.append(neighbours[path[-1]].pop())
        neighbours[path[-1]].remove(path[-2])
    if any(neighbours.values()):
        raise UnsupportedFeatureError("a BC line whose faces don't join up")
    return np.array(path)
