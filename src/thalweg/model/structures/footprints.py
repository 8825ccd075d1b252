"""Piers and obstructions as the cells that feel their drag, and the valley on each side of a bridge."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thalweg.errors import ConfigError
from thalweg.model.arrays import Floats, Indices
from thalweg.model.coverage import cells_around, shares_in
from thalweg.model.mesh import Mesh
from thalweg.model.structures.kinds import Structure
from thalweg.model.structures.obstacles import Bridge, Obstruction, Pier
from thalweg.model.structures.spans import NO_DECK, station_under

SHARE = np.dtype([("cell", "i8"), ("weight", "f8")])
PIER = np.dtype(
    [
        *[(name, "i8") for name in ("structure", "cell")],  # its place among the structures; where it stands
        # In `Footprints.shares`: the shares of the cells that feel its drag, then its section's lengths.
        *[(name, "i8") for name in ("first", "first_in_section", "end")],
        *[(name, "f8") for name in ("drag_coefficient", "length", "top")],
        *[(name, "f8") for name in ("axis_x", "axis_y")],  # a unit vector, or nothing if it follows the flow
        ("skew_sine", "f8"),
        ("abreast", "f8"),  # the width of all the piers in its section, over its own
    ]
)
# A cell of an obstruction. Its drag is in 1/m.
OBSTRUCTED = np.dtype(
    [("structure", "i8"), ("cell", "i8"), *[(name, "f8") for name in ("drag", "bottom", "top")]]
)
# A point of a section beside a bridge, with the unit vector across that section.
VALLEY = np.dtype([("structure", "i8"), ("cell", "i8"), ("across_x", "f8"), ("across_y", "f8")])

_VALLEY_OFFSET = 2.0  # deck widths from a bridge's line, which is clear of its embankments
_VALLEY_REACH = 2.5  # of its length, each way from its middle
EDGE_OFFSET = 0.51  # deck widths from a bridge's line, which is just clear of its deck

# Of a pier's width: the radius over which its drag is spread. In fewer cells the drag would slow the very
# water from which it is worked out, and so would depend on their size.
_SPREAD = 3.0
_SECTION, _SAMPLES = 40.0, 160  # a pier's section reaches this many widths each way, and fades towards there
_DIRECTIONS = 12
_ABREAST = 0.15  # the tangent of the angle within which another pier is in that section


class Footprints(NamedTuple):
    """The cells that a case's obstacles act on or read, in the mesh's numbers."""

    piers: NDArray[Any]  # PIER
    shares: NDArray[Any]  # SHARE
    obstructed: NDArray[Any]  # OBSTRUCTED
    valleys: NDArray[Any]  # VALLEY


def footprints_of(mesh: Mesh, structures: Sequence[Structure]) -> Footprints:
    """The cells that the piers and obstructions among some structures act on."""
    groups = [(place, each) for place, each in enumerate(structures) if isinstance(each, Pier)]
    every = np.vstack(
        [np.zeros((0, 3)), *(np.insert(each.line, 2, max(each.width.y), axis=1) for _, each in groups)]
    )
    bridges = [each for each in structures if isinstance(each, Bridge)]
    piers, shares, count = np.zeros(len(every), PIER), [np.zeros(0, SHARE)], 0
    singles = ((place, each, index) for place, each in groups for index in range(len(each.line)))
    for row, (place, pier, index) in zip(piers, singles, strict=True):
        near, section = _place_pier(mesh, pier, index, bridges, every, row)
        row["structure"], row["first"], row["first_in_section"] = place, count, count + len(near)
        row["end"] = count = count + len(near) + len(section)
        shares += [near, section]
    obstructed, valleys = [np.zeros(0, OBSTRUCTED)], [np.zeros(0, VALLEY)]
    for place, each in enumerate(structures):
        if isinstance(each, Obstruction):
            obstructed.append(obstructed_by(mesh, each))
            obstructed[-1]["structure"] = place
        elif isinstance(each, Bridge):
            valleys.append(_valley_of(mesh, each))
            valleys[-1]["structure"] = place
    return Footprints(piers, *map(np.concatenate, (shares, obstructed, valleys)))


def _valley_of(mesh: Mesh, bridge: Bridge) -> NDArray[Any]:
    """Evenly spaced `VALLEY` points on two straight sections, one on each side of a bridge."""
    first, last = bridge.line[[0, -1]] @ (1, 1j)
    across = 1j * np.exp(1j * np.angle(last - first))
    along = (first + last) / 2 + (last - first) * np.linspace(-_VALLEY_REACH, _VALLEY_REACH, _SAMPLES)
    offset = _VALLEY_OFFSET * bridge.width * across
    found = _on_mesh(mesh, np.concatenate([along - offset, along + offset]))[1]
    rows = np.zeros(len(found), VALLEY)
    rows["cell"], rows["across_x"], rows["across_y"] = found, across.real, across.imag
    return rows


def edges_of(mesh: Mesh, bridge: Bridge, cells: Indices) -> Indices:
    """For each of some cells beside a bridge's line, the one at the deck's edge on that side."""
    import shapely

    centres = mesh.centroids[cells]
    to_line = shapely.shortest_line(shapely.points(centres), shapely.LineString(bridge.line))
    nearest = shapely.get_coordinates(to_line)[1::2] @ (1, 1j)
    away, offset = centres @ (1, 1j) - nearest, EDGE_OFFSET * bridge.width
    hits, found = _on_mesh(mesh, nearest + offset * np.exp(1j * np.angle(away)))
    edges = cells.copy()
    edges[hits] = found
    return np.where((abs(away) > 0) & (abs(away) < offset), edges, cells)


def obstructed_by(mesh: Mesh, obstruction: Obstruction) -> NDArray[Any]:
    """The `OBSTRUCTED` cells of a strip. One that it partly covers has that share of its drag."""
    import shapely

    line = shapely.LineString(obstruction.line)
    cells, covered = shares_in(mesh, line.buffer(obstruction.width / 2, cap_style="flat"))
    stations = np.append(0, np.cumsum(np.hypot(*np.diff(obstruction.line, axis=0).T)))
    along = shapely.line_locate_point(line, shapely.points(mesh.centroids[cells]))
    rows = np.zeros(len(cells), OBSTRUCTED)
    rows["cell"], rows["drag"] = cells, covered * obstruction.drag_coefficient / (2 * obstruction.width)
    rows["bottom"] = np.interp(along, stations, obstruction.bottom)
    rows["top"] = rows["bottom"] + obstruction.thickness
    return rows


def cell_of(mesh: Mesh, pier: Pier, point: Floats) -> int:
    """The cell in which one of some piers stands."""
    if (cell := mesh.cell_at(*point)) is None:
        raise ConfigError(
            f"{pier.target} at {mesh.reference.describe(*point)} is off the mesh; "
            "a pier that is a hole in the mesh needs no drag"
        )
    return cell


def _place_pier(
    mesh: Mesh, pier: Pier, index: int, bridges: Sequence[Bridge], every: Floats, row: Any
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Fill in one `PIER`, and return the `SHARE`s of its drag and of its section."""
    import shapely

    point, width, length = pier.line[index], max(pier.width.y), pier.length
    row["cell"], row["top"], row["skew_sine"] = cell_of(mesh, pier, point), NO_DECK, abs(np.sin(pier.skew))
    directions = np.exp(1j * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS)
    if pier.axes is not None and pier.axes[index].any():
        length = float(np.hypot(*pier.axes[index]))
        row["axis_x"], row["axis_y"] = pier.axes[index] / length
        directions = np.array([complex(-row["axis_y"], row["axis_x"])])
    for bridge in bridges:
        if (station := station_under(bridge, point)) is not None:
            row["top"], line = np.interp(station, *bridge.low_chord.T), shapely.LineString(bridge.line)
            ends = shapely.line_interpolate_point(line, [max(station - width, 0), station + width])
            along = np.diff(shapely.get_coordinates(ends) @ (1, 1j))
            directions = along / abs(along)
    row["drag_coefficient"], row["length"] = pier.drag_coefficient, length
    row["abreast"], section = _section_of(mesh, point, width, row["cell"], directions, every)
    radius = max(_SPREAD * width, length / 2)
    return _shares(*shares_in(mesh, shapely.Point(point).buffer(radius, quad_segs=4))), section


def _section_of(
    mesh: Mesh, point: Floats, width: float, cell: int, directions: NDArray[Any], every: Floats
) -> tuple[float, NDArray[Any]]:
    """A pier's `abreast` and its section, along the direction in which piers block the most.

    `directions` are complex, and `every` has the x, y and width of all the piers.
    """
    centre, reach = complex(*point), _SECTION * width
    offsets = (2 * np.arange(_SAMPLES) + 1) / _SAMPLES - 1
    hits, found = _on_mesh(mesh, (centre + reach * directions[:, None] * offsets).ravel())
    way, sample = np.divmod(hits, _SAMPLES)
    lengths = (1 - np.abs(offsets[sample])) * 2 * reach / _SAMPLES

    others = (every[:, :2] @ (1, 1j) - centre) / directions[:, None]
    is_abreast = np.abs(others.imag) <= _ABREAST * np.abs(others.real) + 1e-6
    abreast = (is_abreast * (1 - np.abs(others.real) / reach).clip(min=0)) @ every[:, 2] / width
    depths = (mesh.bed[cell] + 2 * width - mesh.bed[found]).clip(0, 2 * width)  # of a likely flood
    best = np.argmax(abreast / (np.bincount(way, lengths * depths, len(directions)) + 1e-9))
    own, inverse = np.unique(found[way == best], return_inverse=True)
    return float(abreast[best]), _shares(own, np.bincount(inverse, lengths[way == best]).astype(float))


def _shares(cells: Indices, weights: Floats) -> NDArray[Any]:
    rows = np.zeros(len(cells), SHARE)
    rows["cell"], rows["weight"] = cells, weights
    return rows


def _on_mesh(mesh: Mesh, points: NDArray[Any]) -> tuple[Indices, Indices]:
    """Which of some complex points are on the mesh, and their cells."""
    cells = cells_around(mesh, np.column_stack([points.real, points.imag]))
    return np.flatnonzero(cells >= 0), cells[cells >= 0]
