"""Where a structure meets the water: the cells along each of its two sides."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from thalweg.errors import ConfigError
from thalweg.model.arrays import Floats, Indices
from thalweg.model.mesh import Mesh
from thalweg.model.tracing import trace_line

_SAMPLES = 24  # across a barrel's end
_BEYOND = 0.01  # m: an end that lies on a face belongs to the cell outside the barrel
_ON_LINE = 0.01  # of a face's length


@dataclass(frozen=True, eq=False)
class Side:
    """One side of a structure: a row of cells, or a storage area.

    Stations run across the flow. On a weir they are the crest's, and the two sides' need not line up. At the
    end of a culvert, gate or pump only their proportions count.

    Args:
        cells: The mesh's cell beside each stretch, or -1 where there is none.
        stations: In metres, rising. Stretch i lies from `stations[i]` to `stations[i + 1]`.
        faces: The face by which each stretch's water leaves its cell, if it leaves by one.
        storage: The id of a storage area, which then lies along the whole side.
    """

    cells: Indices
    stations: Floats
    faces: Indices | None = None
    storage: int | None = None

    def __post_init__(self) -> None:
        if len(self.stations) != len(self.cells) + 1 or not (np.diff(self.stations) >= 0).all():
            raise ConfigError("a structure's side needs rising stations, one more than it has cells")

    @classmethod
    def of_cells(cls, *cells: int) -> Self:
        """An end that shares its flow equally among some cells."""
        return cls(np.array(cells), np.arange(len(cells) + 1.0))

    @classmethod
    def of_storage(cls, id: int) -> Self:
        return cls(np.zeros(0, int), np.zeros(1), storage=id)


def length_of(line: Floats) -> float:
    return float(np.hypot(*np.diff(line, axis=0).T).sum())


def end_directions(line: Floats) -> tuple[Floats, Floats]:
    """The unit vectors along a line at its first point and at its last."""
    steps = np.diff(line, axis=0)
    steps = steps[steps.any(axis=1)]
    if not len(steps):
        return np.zeros(2), np.zeros(2)
    return steps[0] / np.hypot(*steps[0]), steps[-1] / np.hypot(*steps[-1])


def direction_at(line: Floats, station: float) -> Floats:
    """The unit vector along a line, at a station."""
    ends = np.cumsum(np.hypot(*np.diff(line, axis=0).T))
    at = int(np.searchsorted(ends, np.clip(station, 1e-9, length_of(line) - 1e-9)))
    return end_directions(line[at : at + 2])[0]


def crossings(path: Floats, line: Floats) -> int:
    """How many more times `path` crosses `line` from its left to its right than it crosses back."""

    def is_left(points: Floats, of: Floats) -> Indices:
        along, offset = np.diff(of, axis=0), points[:, None] - of[:-1]
        return (along[:, 0] * offset[..., 1] > along[:, 1] * offset[..., 0]).astype(int)

    to_the_right = -np.diff(is_left(path, line), axis=0)
    return int(to_the_right[np.diff(is_left(line, path), axis=0).T != 0].sum())


def sides_along(mesh: Mesh, line: Floats) -> tuple[Side, Side]:
    """The cells to the left and to the right of the chain of faces that follows a line, given in metres."""
    path = trace_line(mesh, line)
    faces, stations = mesh.faces_along(path), stations_of(mesh.nodes[path], line)
    cells = mesh.faces.cells[faces]
    # The chain ends only near the line's ends, perhaps along the outline, but the crest keeps its length.
    for end, inward, station in ((0, 1, 0.0), (-1, -1, length_of(line))):
        if mesh.cell_around(*line[end]) is not None:
            stations[end] = station
        if len(faces) > 1 and cells[end, 1] < 0 <= cells[end + inward, 1]:
            stations[end + inward] = stations[end]
    left, right = np.where(mesh.faces.nodes[faces, 0] == path[:-1], cells.T, cells.T[::-1])
    return Side(left, stations, faces), Side(right, stations, faces)


def stations_of(points: Floats, line: Floats) -> Floats:
    """The rising stations on a line of a chain of points beside it. A zigzag counts as the line's length."""
    import shapely

    drawn, nodes = shapely.LineString(line), shapely.points(points)
    stations = shapely.line_locate_point(drawn, nodes)
    if drawn.is_closed:  # its two ends are one place
        stations = np.unwrap(stations, period=drawn.length)
        stations = (stations - drawn.length * (stations.mean() // drawn.length)).clip(0, drawn.length)
    # A face that is square to the line takes some of its neighbours' length, or it would pass no water.
    is_off = shapely.distance(drawn, nodes) > _ON_LINE * length_of(points) / (len(points) - 1)
    zigzags = is_off[:-2] | is_off[1:-1] | is_off[2:]
    stations[1:-1] += zigzags * np.diff(stations, 2) / 4
    return np.maximum.accumulate(stations)


def end_of(mesh: Mesh, line: Floats, is_outlet: bool, width: float) -> Side:
    """The cells across `width` metres at one end of a line that runs along the flow."""
    outward = end_directions(line)[1] if is_outlet else -end_directions(line)[0]
    across = np.array([-outward[1], outward[0]]) * (1 if is_outlet else -1)
    middle = line[-1 if is_outlet else 0] + _BEYOND * outward
    mesh.check_not_stranded(*middle)
    offsets = width * ((np.arange(_SAMPLES) + 0.5) / _SAMPLES - 0.5) if width else [0.0]
    found = [mesh.cell_at(*(middle + offset * across)) for offset in offsets]
    cells = np.array([cell for cell in found if cell is not None], int)
    if not len(cells):
        which = "last" if is_outlet else "first"
        raise ConfigError(f"the line's {which} point ({mesh.reference.describe(*middle)}) is off the mesh")
    firsts = np.flatnonzero(np.diff(cells, prepend=-1))
    return Side(cells[firsts], np.append(firsts, len(cells)).astype(float))
