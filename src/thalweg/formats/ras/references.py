"""A geometry's reference lines and points, as sections and gauges."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from thalweg.errors import ConfigError
from thalweg.formats.ras import layout
from thalweg.formats.ras.text import Block
from thalweg.model import Mesh, MonitorLine, MonitorPoint
from thalweg.model.arrays import Floats
from thalweg.model.tracing import trace_line

_Named = list[tuple[str, Floats]]


class References(NamedTuple):
    points: tuple[MonitorPoint, ...]
    lines: tuple[MonitorLine, ...]
    warnings: list[str]  # on those that can't be recorded


def read_references(file: Any, text: Block | None, mesh: Mesh) -> References:
    """Those in a geometry's text, if there is one, or else in its open HDF. Their ids follow their order."""
    stated_points, stated_lines = _in_text(text) if text else _in_hdf(file)
    points, lines, warnings = [], [], []
    for id, (name, point) in enumerate(stated_points, 1):
        x, y = (point * mesh.unit_size).tolist()
        if np.isfinite(point).all() and mesh.cell_at(x, y) is not None:
            points.append(MonitorPoint(id, x, y, name))
        else:
            warnings.append(f"Reference point {name} is not recorded: it is in no 2D area.")
    for id, (name, line) in enumerate(stated_lines, 1):
        try:
            # HEC-RAS counts the flow from the right of a line to its left.
            drawn = line[np.isfinite(line).all(axis=1)][::-1] * mesh.unit_size
            lines.append(MonitorLine(id, trace_line(mesh, drawn), name))
        except ConfigError as error:
            warnings.append(f"Reference line {name} is not recorded: {error}.")
    return References(tuple(points), tuple(lines), warnings)


def _in_text(text: Block) -> tuple[_Named, _Named]:
    points = [
        (each.entries[0].value, np.array(each.need("Reference Point Position").numbers(2)))
        for each in text.split("Reference Point Name")
    ]
    lines = [
        (each.entries[0].value, each.need("Reference Line Arc").table(16, 2))
        for each in text.split("Reference Line Name")
    ]
    return points, lines


def _in_hdf(file: Any) -> tuple[_Named, _Named]:
    def named(kind: str, read: Callable[[Any, int], Any]) -> _Named:
        group = file.get(f"Geometry/Reference {kind}", {})
        names = group["Attributes"]["Name"] if "Attributes" in group else ()
        return [(layout.text(name), np.asarray(read(group, at), float)) for at, name in enumerate(names)]

    points = named("Points", lambda group, at: group["Points"][at])
    return points, named("Lines", lambda group, at: layout.points(group, "Polyline", at))
