"""The values of edits' fields, whether typed or in a file: shapes in metres, and curves in SI.

Shapes are shapely's. Each is valid and has one part, and keeps any Z as its file gives it.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from thalweg.errors import ConfigError
from thalweg.model.boundaries import Curve
from thalweg.model.case_data import CaseData
from thalweg.model.edits.base import Files, SeriesDimension, ShapeKind
from thalweg.model.edits.fields import names_file
from thalweg.model.mesh import Mesh
from thalweg.model.spatial import SpatialReference
from thalweg.units import parse_quantity

Place = str | Sequence[float] | Sequence[Sequence[float]]  # the value of a Point, Line or Area

_SLIP = 1e-3  # of an area: a loop this small is a slip of the hand that drew it, and is mended


def curve_of(value: str, dimension: SeriesDimension, case: CaseData, files: Files) -> Curve:
    """The values in SI, against time, of a `Flow` or a `Level`."""
    if names_file(value):
        return files.series(value, dimension, case.settings.time_zero)
    return Curve.constant(parse_quantity(value, dimension))


def points_of(value: Place, reference: SpatialReference, files: Files) -> tuple[Any, ...]:
    """The points that a `Point` gives. There is at least one."""
    return _shapes(value, "point", reference, files)


def lines_of(value: Place, reference: SpatialReference, files: Files) -> tuple[Any, ...]:
    """The lines that a `Line` gives, each in the direction that it was drawn. There is at least one."""
    import shapely

    lines = [line for line in _shapes(value, "line", reference, files) if line.length]
    if not lines:
        raise ConfigError(f"{_subject(value, 'line')} has no length")
    return tuple(shapely.remove_repeated_points(lines))


def areas_of(value: Place, reference: SpatialReference, files: Files) -> tuple[Any, ...]:
    """The polygons that an `Area` gives, which may overlap and have holes. There is at least one."""
    import shapely

    areas = np.array(_shapes(value, "area", reference, files), object)
    for index in np.flatnonzero(~shapely.is_valid(areas)):
        areas[index] = _mended(areas[index], _subject(value, "area"), reference)
    if not (parts := [part for part in shapely.get_parts(areas) if part.area]):
        raise ConfigError(f"{_subject(value, 'area')} encloses nothing")
    return tuple(parts)


def one_point(value: Place, reference: SpatialReference, files: Files) -> Any:
    """The only point that a `Point` gives."""
    return _only(points_of(value, reference, files), value, "points")


def one_line(value: Place, reference: SpatialReference, files: Files) -> Any:
    """The only line that a `Line` gives. Pieces that follow on from each other are joined."""
    import shapely

    lines = lines_of(value, reference, files)
    if len(lines) > 1:
        lines = tuple(shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines), directed=True)))
    return _only(lines, value, "lines")


def extent(mesh: Mesh) -> str:
    """A sentence on where the mesh lies, for a message about a place that is off it."""
    x, y = (f"{axis.min():.10g} to {axis.max():.10g}" for axis in mesh.nodes.T / mesh.unit_size)
    return f"The mesh spans x {x} and y {y} {mesh.unit}"


def _shapes(value: Place, kind: ShapeKind, reference: SpatialReference, files: Files) -> tuple[Any, ...]:
    import shapely

    if isinstance(value, str):
        return tuple(files.shapes(value, kind, reference))
    make = {"point": shapely.Point, "line": shapely.LineString, "area": shapely.Polygon}[kind]
    return (make(np.array(value, float) * reference.size),)


def _subject(value: Place, kind: str) -> str:
    return f"the {kind} in {value}" if isinstance(value, str) else f"the {kind}"


def _only(shapes: Sequence[Any], value: Place, kinds: str) -> Any:
    if len(shapes) > 1:
        raise ConfigError(
            f'{value} holds {len(shapes):,} {kinds}, but one is needed; choose, as in "{value}|FIELD=VALUE"'
        )
    return shapes[0]


def _mended(area: Any, subject: str, reference: SpatialReference) -> Any:
    """A polygon that touches itself or has a spike, made valid. One that truly crosses itself is refused."""
    import shapely

    mended = shapely.make_valid(area, method="structure", keep_collapsed=False)
    if abs(mended.area - area.area) <= _SLIP * mended.area:
        return mended
    reason, x, y = re.split(r"\[| (?=[-\d])|\]", shapely.is_valid_reason(area))[:3]
    fault = "crosses itself" if "intersection" in reason else f"is not valid ({reason.lower()})"
    raise ConfigError(f"{subject} {fault} at {reference.describe(float(x), float(y))}")
