"""Estimates the ground under each pixel from subgrid tables.

A cell's table says how much of its ground lies below each level, but not where. Its pixels are ranked by the
ground along the cell's faces, and take the table's levels in that order. So the wet area and the volume are
the table's, and only the water's place within the cell is an estimate.
"""

import numpy as np

from thalweg.analysis.grid import Grid
from thalweg.analysis.wet_area import wet_areas
from thalweg.model import Mesh, Subgrid, Tables
from thalweg.model.arrays import Floats, Indices
from thalweg.model.polygons import areas_and_centroids, sides_of

_BATCH = 250_000  # pixels placed at once
_ALL_WET = 0.999  # of a cell; a stated area is in single precision


def tabled_rise(grid: Grid, subgrid: Subgrid, wse: Floats) -> Floats:
    """Each wet pixel's ground above its cell's lowest point, in m, and NaN for the dry ones."""
    mesh = grid.mesh
    wetted = np.where(np.isnan(wse), 0, wet_areas(mesh, wse))
    pixels = np.flatnonzero(np.append(wetted > 0, False)[grid.cell])
    cells = grid.cell.flat[pixels]
    order = np.lexsort((_likely_ground(grid, subgrid, pixels), cells))
    pixels, cells = pixels[order], cells[order]
    rank = np.arange(len(cells)) - np.searchsorted(cells, cells)

    # Pixels cover a cell's polygon, which differs from its stated area where a face bends.
    shares = wetted / areas_and_centroids(mesh.nodes, mesh.cells)[0]
    wanted = np.where(shares > _ALL_WET, 1, shares) * np.bincount(cells, minlength=mesh.cell_count)
    # What rounding takes from one cell goes to the next, so that the total is right.
    counts = np.diff(np.floor(np.cumsum(wanted) + 0.5), prepend=0)
    is_wet = rank < counts[cells]
    pixels, cells, rank = pixels[is_wet], cells[is_wet], rank[is_wet]

    # Each pixel stands for an equal band of its cell's wet area, and takes the band's mean level.
    band = (wetted / mesh.areas)[cells] / counts[cells]
    places, sums = _summed_rise(subgrid.volumes, mesh.areas)
    low, high = (np.interp(2 * cells + band * end, places, sums) for end in (rank, rank + 1))
    rise = np.full((grid.height, grid.width), np.nan)
    rise.flat[pixels] = np.clip((high - low) / band, 0, (wse - mesh.bed)[cells] * (1 - 1e-6))
    return rise


def _summed_rise(volumes: Tables, areas: Floats) -> tuple[Floats, Floats]:
    """Curves of the ground's rise, integrated over a cell's lowest part, against that part's share of it.

    Cell i's curve begins at 2i on the axis of shares, so that one interpolation serves them all.
    """
    (levels, held), firsts = volumes.rows.T, volumes.starts[:-1]
    cells = np.repeat(np.arange(len(areas)), np.diff(volumes.starts))
    is_last = np.diff(cells, append=-1) != 0
    steps = np.diff(levels, append=0)
    rows = np.flatnonzero(is_last | (steps > 0))  # single precision can make two rows' levels one
    cells, is_last, area = cells[rows], is_last[rows], areas[cells[rows]]
    slopes = np.diff(held, append=0)[rows] / np.where(is_last, 1, steps[rows])
    shares = np.where(is_last, 1, slopes / area).clip(0, 1)
    sums = shares * (levels[rows] - levels[firsts][cells]) - held[rows] / area
    starts = np.searchsorted(cells, np.arange(len(areas)))
    places = np.insert(2 * cells + shares, starts, 2 * np.arange(len(areas)))
    return np.maximum.accumulate(places), np.insert(sums, starts, 0)


def _likely_ground(grid: Grid, subgrid: Subgrid, pixels: Indices) -> Floats:
    """Each pixel's ground level, by inverse-distance weighting of the nearest point on each face."""
    mesh, sides = grid.mesh, sides_of(grid.mesh.cells)
    at_nodes, bulges = _face_profiles(mesh, subgrid)
    bulges = bulges[mesh.faces_along(np.column_stack([sides.start, sides.end]).ravel())[::2]]
    nodes, firsts = mesh.nodes @ [1, 1j], np.searchsorted(sides.cell, np.arange(mesh.cell_count + 1))
    ground = np.empty(len(pixels))
    for first in range(0, len(pixels), _BATCH):
        batch = pixels[first : first + _BATCH]
        cells, points = grid.cell.flat[batch], grid.centres(batch) @ [1, 1j] * mesh.unit_size
        total, weights = np.zeros((2, len(batch)))
        for corner in range(mesh.cells.shape[1]):
            has = np.flatnonzero(firsts[cells] + corner < firsts[cells + 1])
            side = firsts[cells[has]] + corner
            start, end = sides.start[side], sides.end[side]
            offset, face = points[has] - nodes[start], nodes[end] - nodes[start]
            along = np.clip((offset * face.conj()).real / (np.abs(face) ** 2 + 1e-20), 0, 1)
            level = at_nodes[start] + along * (at_nodes[end] - at_nodes[start] + (1 - along) * bulges[side])
            weight = 1 / (np.abs(offset - along * face) + 1e-9)
            total[has] += weight * level
            weights[has] += weight
        ground[first : first + _BATCH] = total / weights
    return ground


def _face_profiles(mesh: Mesh, subgrid: Subgrid) -> tuple[Floats, Floats]:
    """A level for each node, and for each face the size of the parabola that gives it its mean level."""
    (sills, tops, means), ends = subgrid.face_levels(), mesh.faces.nodes
    # A node lies on each of its faces, so above all their sills and below all their tops.
    low, high = np.full(len(mesh.nodes), sills.min()), np.full(len(mesh.nodes), tops.max())
    np.maximum.at(low, ends, sills[:, None])
    np.minimum.at(high, ends, tops[:, None])
    at_nodes = (low + high) / 2
    return at_nodes, 6 * (means - at_nodes[ends].mean(axis=1))
