"""The cells that a shape reaches, and points that stand for the ground within cells and along faces."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import shapely

from thalweg.model.arrays import Floats, Indices
from thalweg.model.mesh import Mesh
from thalweg.model.polygons import without

ALONG_A_FACE = 64
_ACROSS_A_CELL, _MOST_POINTS = 8, 1_000_000
_SLIVER = 1e-6  # of a cell


class Samples(NamedTuple):
    """Points in the order of their cells or faces, each with the share of its owner that it stands for."""

    owners: Indices
    points: Floats
    shares: Floats


def faces_of_cells(mesh: Mesh, cells: Indices) -> Indices:
    return np.flatnonzero(np.isin(mesh.faces.cells, cells).any(axis=1))


def along_faces(mesh: Mesh, faces: Indices) -> Samples:
    """Evenly spaced points on each face."""
    start, end = mesh.nodes[mesh.faces.nodes[faces].T][:, :, None]
    points = start + (end - start) * (np.arange(ALONG_A_FACE)[:, None] + 0.5) / ALONG_A_FACE
    owners = np.repeat(faces, ALONG_A_FACE)
    return Samples(owners, points.reshape(-1, 2), np.full(len(owners), 1 / ALONG_A_FACE))


def within_cells(mesh: Mesh, cells: Indices, footprints: Iterable[Any]) -> Samples:
    """Points in each cell. Those in a footprint stand for just its area there, however thin it is."""
    owners, pieces = np.arange(len(cells)), mesh.outlines(cells)
    for footprint in footprints:
        parents, pieces = _split(pieces, footprint)
        owners = owners[parents]
    shares = shapely.area(pieces) / mesh.areas[cells[owners]]
    owners, pieces, shares = (each[shares > _SLIVER] for each in (owners, pieces, shares))
    shares /= np.bincount(owners, shares)[owners]
    piece, points = _lattice_in(pieces, int(np.clip(np.sqrt(_MOST_POINTS / len(cells)), 2, _ACROSS_A_CELL)))
    order = np.argsort(owners[piece], kind="stable")
    piece = piece[order]
    return Samples(cells[owners[piece]], points[order], (shares / np.bincount(piece))[piece])


def _split(shapes: Any, footprint: Any) -> tuple[Indices, Any]:
    """The shapes cut at the footprint's edge, with the number of the shape that each piece came from."""
    parts, rest = shapely.get_parts(footprint), shapes.copy()
    shapely.prepare(parts)
    part, cut = shapely.STRtree(shapes).query(parts, "intersects")
    on_edge = np.flatnonzero(~shapely.contains(parts[part], shapes[cut]))
    part, cut = part[on_edge], cut[on_edge]
    rest[cut] = shapely.make_valid(shapes[cut], method="structure", keep_collapsed=False)
    inside = shapely.intersection(rest[cut], parts[part])
    rest = without(rest, cut, parts[part])
    pieces, of = shapely.get_parts(np.append(rest, inside), return_index=True)
    has_area = shapely.area(pieces) > 0
    return np.append(np.arange(len(shapes)), cut)[of[has_area]], pieces[has_area]


def _lattice_in(shapes: Any, count: int) -> tuple[Indices, Floats]:
    """One point or more in each shape, with the number of its shape."""
    steps = (np.indices((count, count)).reshape(2, -1).T + 0.5) / count
    low, high = np.split(shapely.bounds(shapes)[:, None], 2, axis=2)
    points = low + steps * (high - low)
    inside = shapely.contains_xy(shapes[:, None], points[..., 0], points[..., 1])
    missed = np.flatnonzero(~inside.any(axis=1))
    points[missed, 0], inside[missed, 0] = (
        shapely.get_coordinates(shapely.point_on_surface(shapes[missed])),
        True,
    )
    return np.nonzero(inside)[0], points[inside]


def between_nodes(mesh: Mesh, levels: Floats, samples: Samples) -> Floats:
    """The nodes' levels at points within cells, weighted by the inverse square of the distance."""
    total, weight = np.zeros((2, len(samples.owners)))
    for nodes in (column[samples.owners] for column in mesh.cells.T):
        weights = (nodes >= 0) / (((mesh.nodes[nodes] - samples.points) ** 2).sum(axis=1) + 1e-12)
        total += weights * levels[nodes]
        weight += weights
    between: Floats = total / weight
    return between
