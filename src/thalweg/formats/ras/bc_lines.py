"""Where a geometry's BC lines lie on its mesh."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from thalweg.formats.ras import layout
from thalweg.formats.ras.layout import Area
from thalweg.model import Mesh
from thalweg.model.arrays import Floats, Indices, Mask
from thalweg.model.coverage import lengths_in

LEAST_COVER = 1e-3  # of a face's length; less is the rounding of single-precision stations


@dataclass(frozen=True, eq=False)
class BoundaryLine:
    name: str
    area: str
    faces: Indices  # in `Mesh.faces`, in order along the line; none if the line is internal
    # The cells that an internal line crosses, and the part of its length in each.
    cells: Indices = field(default_factory=lambda: np.empty(0, int))
    shares: Floats = field(default_factory=lambda: np.empty(0))


def read_bc_lines(
    file: Any, mesh: Mesh, areas: Sequence[Area], bends: Mapping[int, Floats] | None = None
) -> tuple[BoundaryLine, ...]:
    """The lines of an open HDF. Given the faces' `bends`, any that it has not yet placed are placed."""
    group = file.get(layout.BC_LINES, {})
    if "Attributes" not in group:
        return ()
    external = group["External Faces"][:] if "External Faces" in group else None
    by_name, lines = {area.name: area for area in areas}, []
    for number, row in enumerate(group["Attributes"][:]):
        name, area = layout.text(row["Name"]), by_name.get(layout.text(row["SA-2D"]))
        faces = np.empty(0, int)
        if area and is_internal(row):
            lines.append(BoundaryLine(name, area.name, faces, *_internal_cells(group, number, mesh, area)))
            continue
        if area and external is not None:
            listed = external[external["BC Line ID"] == number]
            faces = area.faces[listed["Face Index"][_is_covered(listed, group, number)]]
        if area and bends is not None and not len(faces):
            faces = faces_beside(_points(group, number) * mesh.unit_size, mesh, area, bends)
        lines.append(BoundaryLine(name, layout.text(row["SA-2D"]), faces))
    return tuple(lines)


def is_internal(attributes: Any) -> bool:
    """Whether a row of the lines' `Attributes` is of one inside its area."""
    return "Type" in attributes.dtype.names and layout.text(attributes["Type"]).startswith("Intern")


def _points(lines: Any, number: int) -> Floats:
    return np.asarray(layout.points(lines, "Polyline", number), float)


def _is_covered(faces: Any, lines: Any, number: int) -> Mask:
    """Which listed faces a BC line covers. One that ends at a corner also lists the face beyond it."""
    if "Station Start" not in faces.dtype.names:
        return np.ones(len(faces), bool)
    length, row = np.hypot(*np.diff(_points(lines, number), axis=0).T).sum(), lines["Attributes"][number]
    if "Length" in row.dtype.names and row["Length"] > 0:  # along the outline, as the stations are
        length = row["Length"]
    return _overlapping(faces["Station Start"], faces["Station End"], length)


def _overlapping(start: Floats, end: Floats, length: float) -> Mask:
    covered: Mask = np.minimum(end, length) - np.maximum(start, 0) > LEAST_COVER * (end - start)
    return covered


def _internal_cells(lines: Any, number: int, mesh: Mesh, area: Area) -> tuple[Indices, Floats]:
    table: Any = lines["Internal Cells"][:] if "Internal Cells" in lines else np.empty(0)
    is_listed = {"BC Line ID", "Cell Index", "Station Start", "Station End"} <= {*(table.dtype.names or ())}
    if is_listed and len(listed := table[table["BC Line ID"] == number]):
        # A line may cross a cell twice.
        cells, which = np.unique(listed["Cell Index"] + area.cell_offset, return_inverse=True)
        lengths = np.bincount(which, np.abs(listed["Station End"] - listed["Station Start"])).astype(float)
    else:
        cells, lengths = lengths_in(mesh, [shapely.LineString(_points(lines, number) * mesh.unit_size)])
    kept = (area.cells.start <= cells) & (cells < area.cells.stop) & (lengths > 0)
    return cells[kept], lengths[kept] / lengths[kept].sum()


def faces_beside(line: Floats, mesh: Mesh, area: Area, bends: Mapping[int, Floats]) -> Indices:
    """The faces of an area's outline between the places on it that are nearest to a line's ends."""
    outer = area.faces[mesh.faces.cells[area.faces, 1] < 0].tolist()
    starting_at = dict(zip(mesh.faces.nodes[outer, 0].tolist(), outer, strict=True))
    ring = outer[:1]
    while len(ring) < len(outer) and (face := starting_at[mesh.faces.nodes[ring[-1], 1]]) != ring[0]:
        ring.append(face)
    ends = mesh.nodes[mesh.faces.nodes[ring]]
    paths = [
        np.vstack([first, *bends.get(face, ()), last]) for face, (first, last) in zip(ring, ends, strict=True)
    ]
    lengths = np.array([np.hypot(*np.diff(path, axis=0).T).sum() for path in paths])
    outline, drawn, around = shapely.LineString(np.vstack(paths)), shapely.LineString(line), lengths.sum()
    first, middle, last = outline.project(drawn.interpolate([0, 0.5, 1], normalized=True))
    if (middle - first) % around > (last - first) % around:  # it was drawn clockwise
        first, last = last, first
    length = (last - first) % around
    # A line that rings the area has ends that meet, or pass each other.
    if drawn.length > around / 2 and length < drawn.length / 4:
        return np.array(ring)
    stops = (np.cumsum(lengths) - first) % around
    is_covered = _overlapping(stops - lengths, stops, length)
    is_covered |= _overlapping(stops - lengths + around, stops + around, length)
    faces: Indices = np.array(ring)[np.argsort(stops)][is_covered[np.argsort(stops)]]
    return faces
