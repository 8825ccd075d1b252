"""The cells that points, lines and polygons lie in. Shapes are Shapely's, in metres."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from thalweg.model.arrays import Floats, Indices
from thalweg.model.mesh import Mesh

_CELLS_AT_ONCE = 50_000  # bounds the memory that Shapely takes
_LEAST_SHARE = 1e-9  # of a cell or a line: less than this only touches


def touching(mesh: Mesh, shapes: Any) -> tuple[Indices, Indices]:
    """The shape's number and the cell, for each pair of them that overlap or touch."""
    numbers, cells = np.hstack([(shape, cells) for shape, cells, _ in _batches(mesh, shapes)])
    return numbers, cells


def cells_under(mesh: Mesh, shape: Any) -> Indices:
    """The cells that a shape covers or touches."""
    import shapely

    return np.unique(touching(mesh, shapely.get_parts(shape))[1])


def cells_around(mesh: Mesh, points: Floats) -> Indices:
    """The cell around each of (n, 2) points, or -1."""
    import shapely

    found, (point, cells) = np.full(len(points), -1), touching(mesh, shapely.points(points))
    found[point] = cells
    return found


def shares_in(mesh: Mesh, area: Any) -> tuple[Indices, Floats]:
    """The cells that an area covers, in order, and the share of each one's area that it covers.

    `area` is a polygon, or several, which count once where they overlap.
    """
    import shapely

    parts, shares = _disjoint(shapely.get_parts(area)), np.zeros(mesh.cell_count)
    shapely.prepare(parts)
    for part, cells, outlines in _batches(mesh, parts):
        covered, is_cut = np.ones(len(cells)), ~shapely.contains(parts[part], outlines)
        cut = shapely.make_valid(outlines[is_cut])
        covered[is_cut] = shapely.area(shapely.intersection(cut, parts[part[is_cut]])) / shapely.area(cut)
        np.add.at(shares, cells, covered)
    found = np.flatnonzero(shares > _LEAST_SHARE)
    return found, shares[found].clip(max=1)


def lengths_in(mesh: Mesh, lines: Sequence[Any]) -> tuple[Indices, Floats]:
    """The cells that some lines cross, and the length in each. Two cells share a length on a face."""
    import shapely

    parts, lengths = np.array(lines, object), np.zeros(mesh.cell_count)
    for part, cells, outlines in _batches(mesh, parts):
        crossed = shapely.make_valid(outlines)
        pieces = shapely.intersection(crossed, parts[part])
        on_faces = shapely.length(shapely.intersection(pieces, shapely.boundary(crossed)))
        np.add.at(lengths, cells, shapely.length(pieces) - on_faces / 2)
    found = np.flatnonzero(lengths > _LEAST_SHARE * lengths.sum())
    return found, lengths[found]


def _batches(mesh: Mesh, shapes: Any) -> Iterator[tuple[Indices, Indices, Any]]:
    """As `touching`, a part of the mesh at a time, and with the cells' outlines."""
    import shapely

    near = mesh.cells_in_box(*shapely.total_bounds(shapes)) if len(shapes) else np.zeros(0, int)
    for batch in np.array_split(near, len(near) // _CELLS_AT_ONCE + 1):
        outlines = mesh.outlines(batch)
        shape, at = shapely.STRtree(outlines).query(shapes, "intersects")
        yield shape, batch[at], outlines[at]


def _disjoint(parts: Any) -> Any:
    """Polygons that cover the same ground and don't overlap. Only those that meet another are merged."""
    import shapely

    one, other = shapely.STRtree(parts).query(parts, "intersects")
    meets = np.isin(np.arange(len(parts)), one[one != other])
    return np.concatenate([parts[~meets], shapely.get_parts(shapely.union_all(parts[meets]))])
