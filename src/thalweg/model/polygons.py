"""Geometry and topology of polygon meshes, as plain functions on arrays.

`cells` holds each polygon's node indices, counter-clockwise and padded with -1. A side is one edge of one
cell; a face is an edge of the mesh, with one side on the outline and two elsewhere.
"""

from typing import Any, NamedTuple

import numpy as np

from thalweg.model.arrays import Floats, Indices, Mask

GAP = 2e-7  # m, on each side of a line that cuts a polygon
_POLYGONS_AT_ONCE = 10_000  # bounds the memory that shapely takes


class Sides(NamedTuple):
    cell: Indices
    start: Indices
    end: Indices


class Faces(NamedTuple):
    """Walking from `nodes[:, 0]` to `nodes[:, 1]`, `cells[:, 0]` is on the left; -1 is outside the mesh."""

    nodes: Indices
    cells: Indices


def sides_of(cells: Indices) -> Sides:
    """Every side of every cell, in the order of the cells."""
    following = np.roll(cells, -1, axis=1)
    following = np.where(following < 0, cells[:, :1], following)
    real = cells >= 0
    return Sides(np.nonzero(real)[0].astype(np.int32), cells[real], following[real])


def edge_keys(start: Indices, end: Indices) -> Indices:
    """One sortable number for each edge, the same in both directions."""
    keys: Indices = np.minimum(start, end).astype(np.int64) << 32 | np.maximum(start, end)
    return keys


def faces_of(cells: Indices) -> Faces:
    """The faces, in the order of their edge keys."""
    sides = sides_of(cells)
    keys = edge_keys(sides.start, sides.end)
    order = np.argsort(keys, kind="stable")
    is_first = np.diff(keys[order], prepend=-1) != 0
    first = order[is_first]
    face_cells = np.full((len(first), 2), -1, dtype=np.int32)
    face_cells[:, 0] = sides.cell[first]
    face_cells[np.cumsum(is_first)[~is_first] - 1, 1] = sides.cell[order[~is_first]]
    return Faces(np.column_stack([sides.start[first], sides.end[first]]), face_cells)


def areas_and_centroids(nodes: Floats, cells: Indices) -> tuple[Floats, Floats]:
    """Signed areas (negative if clockwise) and area centroids."""
    # Measured from each cell's first node, so that map coordinates in the millions lose no digits.
    origin = nodes[cells[:, 0]]
    doubled_area, moment = np.zeros(len(cells)), np.zeros((len(cells), 2))
    for corner in range(2, cells.shape[1]):
        a, b = nodes[cells[:, corner - 1]] - origin, nodes[cells[:, corner]] - origin
        doubled = np.where(cells[:, corner] >= 0, a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0], 0.0)
        doubled_area += doubled
        moment += doubled[:, None] * (a + b)
    return doubled_area / 2, origin + moment / (3 * np.where(doubled_area == 0, 1, doubled_area)[:, None])


def at_centroids(nodes: Floats, cells: Indices, values: Floats) -> Floats:
    """Node values at each centroid, on a fan of triangles from the first node: SRH-2D's rule for the bed."""
    first = cells[:, 0]
    x, y = nodes.T
    px, py = (areas_and_centroids(nodes, cells)[1] - nodes[first]).T
    result, best = values[first], np.full(len(cells), -np.inf)
    for corner in range(2, cells.shape[1]):
        a, b = cells[:, corner - 1], cells[:, corner]
        ax, ay, bx, by = x[a] - x[first], y[a] - y[first], x[b] - x[first], y[b] - y[first]
        doubled_area = ax * by - ay * bx
        doubled_area[(b < 0) | (doubled_area <= 0)] = np.nan
        weight_a, weight_b = (px * by - py * bx) / doubled_area, (ax * py - ay * px) / doubled_area
        # The least weight is 0 or more only in the triangle that holds the centroid.
        least = np.minimum(np.minimum(weight_a, weight_b), 1 - weight_a - weight_b)
        rise = weight_a * (values[a] - values[first]) + weight_b * (values[b] - values[first])
        result, best = np.where(least > best, values[first] + rise, result), np.fmax(best, least)
    return result


def shapes_of(nodes: Floats, cells: Indices) -> Any:
    """The cells as Shapely polygons."""
    import shapely

    return shapely.polygons(nodes[np.where(cells < 0, cells[:, :1], cells)])


def without(shapes: Any, owners: Indices, parts: Any) -> Any:
    """Shapely polygons less some parts, each of which is taken from the polygon that `owners` numbers."""
    import shapely

    rest, order = shapes.copy(), np.argsort(owners)
    owners, parts = owners[order], parts[order]
    # A shape may meet several parts, which are taken from it one round at a time.
    rounds = np.arange(len(owners)) - np.searchsorted(owners, owners)
    for chosen in (rounds == each for each in range(rounds.max(initial=-1) + 1)):
        rest[owners[chosen]] = shapely.difference(rest[owners[chosen]], parts[chosen])
    return rest


def pieces_left(shapes: Any, cutters: Any) -> tuple[Indices, Any]:
    """What some lines or polygons leave of Shapely polygons, with the number of each piece's polygon."""
    import shapely

    shapes, parts = shapely.make_valid(shapes), shapely.buffer(shapely.get_parts(cutters), GAP, quad_segs=1)
    part, at = shapely.STRtree(shapes).query(parts, "intersects")
    pieces, of = shapely.get_parts(without(shapes, at, parts[part]), return_index=True)
    has_area = shapely.area(pieces) > 0
    return of[has_area], pieces[has_area]


def containing(nodes: Floats, cells: Indices, point: Floats) -> Mask:
    """Which of `cells` hold `point`, their outlines included. Each cell may have a point of its own."""
    import shapely

    points, inside = np.broadcast_to(point, (len(cells), 2)), np.zeros(len(cells), bool)
    for start in range(0, len(cells), _POLYGONS_AT_ONCE):
        batch = slice(start, start + _POLYGONS_AT_ONCE)
        shapes = shapes_of(nodes, cells[batch])
        # A point typed on an edge misses it by rounding, so allow about a millionth of a side's length.
        inside[batch] = shapely.dwithin(
            shapes, shapely.points(points[batch]), 2.5e-7 * shapely.length(shapes)
        )
    return inside


def groups(pairs: Indices, count: int) -> Indices:
    """A label for each of `count` cells or nodes, shared by those that `pairs` join."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(pairs), bool), pairs.T), shape=(count, count))
    labels: Indices = connected_components(graph, directed=False)[1]
    return labels
