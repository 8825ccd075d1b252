"""Tilts the water in each cell to the slope of the flow, keeping its volume.

A cell has one level, so on a terrain a steep stream would be drawn as a chain of pools, and a shallow flood
as stripes.
"""

import numpy as np

from thalweg.analysis.grid import Grid
from thalweg.model import Mesh
from thalweg.model.arrays import Floats, Indices
from thalweg.model.polygons import sides_of

_LEAST_FALL = 0.01  # m across a cell; water with less is left level
_SHEET_DEPTH = 0.2  # m over a whole cell: the engine takes water twice as deep as a level pool
_ITERATIONS, _CLOSE = 20, 1e-4  # the second in m


def surface_slopes(mesh: Mesh, sills: Floats, wse: Floats) -> Floats:
    """The water's slope along x and y in each cell, fitted to the cells that it joins.

    It is limited so that at no face is the water above or below all of those: Barth and Jespersen (1989),
    doi:10.2514/6.1989-366. So a pond below a weir stays level, as does the river that spills over it.
    """
    count, places = mesh.cell_count, mesh.centroids @ (1, 1j)
    first, second = mesh.faces.cells.T
    is_open = (second >= 0) & (np.maximum(wse[first], wse[second]) > sills)
    cell, other = np.append(first[is_open], second[is_open]), np.append(second[is_open], first[is_open])
    way, rise = places[other] - places[cell], wse[other] - wse[cell]
    x, y, gradient = way.real / np.abs(way), way.imag / np.abs(way), rise / np.abs(way)
    xx, xy, yy, gx, gy = (
        np.bincount(cell, each, count) for each in (x * x, x * y, y * y, gradient * x, gradient * y)
    )
    # A stream one cell wide tells nothing of the slope across it, which this then makes 0.
    damping = 0.01 * (1 - 4 * (xx * yy - xy**2) / (xx + yy).clip(min=1) ** 2)
    east, north = xx + damping, yy + damping
    slopes = (north * gx - xy * gy + 1j * (east * gy - xy * gx)) / (east * north - xy**2)

    above, below, share = np.zeros(count), np.zeros(count), np.ones(count)
    np.maximum.at(above, cell, rise)
    np.maximum.at(below, cell, -rise)
    middles = mesh.nodes[mesh.faces.nodes].mean(axis=1) @ (1, 1j)
    for side, middle in ((first, middles), (second[second >= 0], middles[second >= 0])):
        lift = (slopes[side].conj() * (middle - places[side])).real
        np.minimum.at(
            share, side, (np.where(lift > 0, above[side], below[side]) + 1e-9) / (np.abs(lift) + 1e-9)
        )
    return np.column_stack([slopes.real * share, slopes.imag * share])


def surface_lift(
    grid: Grid, sills: Floats, ground: Floats, wse: Floats, at_nodes: Floats | None = None
) -> Floats:
    """How far the tilted water is above its cell's level `wse` at each pixel, whose level is `ground`.

    `at_nodes`, the ground's level at the mesh's nodes, is given for a run with sheets of runoff. A shallow
    cell's level then gives the depth of its sheet, and not its volume.
    """
    mesh, lift = grid.mesh, np.zeros(ground.shape)
    slopes = surface_slopes(mesh, sills, wse)

    def tilt_at(points: Floats, cells: Indices) -> Floats:
        tilt: Floats = (slopes[cells] * (points - mesh.centroids[cells])).sum(axis=1)
        return tilt

    is_tilted = np.append(np.hypot(*slopes.T) * np.sqrt(mesh.areas) > _LEAST_FALL, False)
    pixels = np.flatnonzero(is_tilted[grid.cell] & ~np.isnan(ground))
    cells = grid.cell.flat[pixels]
    tilt = tilt_at(grid.centres(pixels) * mesh.unit_size, cells)
    level_depths = wse[cells] - ground.flat[pixels]
    depths, volumes = level_depths + tilt, _volumes(level_depths, cells, mesh.cell_count)
    deepest = np.full(mesh.cell_count, -np.inf)
    np.maximum.at(deepest, cells, depths)
    if at_nodes is not None:
        # On a slope the lowest ground is at a corner, and level water there may reach no pixel's centre.
        owners, corners = (sides := sides_of(mesh.cells)).cell, sides.start
        at_corners, most = (
            wse[owners] - at_nodes[corners] + tilt_at(mesh.nodes[corners], owners),
            deepest.copy(),
        )
        np.fmax.at(most, owners, at_corners)
        sheets = _volumes(depths + (wse - mesh.bed)[cells] - most[cells], cells, mesh.cell_count)
        volumes += _sheet_shares(mesh, wse) * (sheets - volumes).clip(min=0)
    lift.flat[pixels] = np.where(volumes[cells] > 0, tilt + _rises(depths, cells, deepest, volumes)[cells], 0)
    return lift


def _volumes(depths: Floats, cells: Indices, count: int) -> Floats:
    """The water in each cell, as the sum of its pixels' depths."""
    return np.bincount(cells, depths.clip(min=0), count).astype(float)


def _rises(depths: Floats, cells: Indices, deepest: Floats, volumes: Floats) -> Floats:
    """What must be added to the depths of each cell's pixels for them to hold its volume."""
    count = len(volumes)
    # Volume is convex in the level, so Newton's method finds it from any level that wets a pixel.
    rises = (_CLOSE - deepest).clip(0, np.finfo(float).max)
    for _ in range(_ITERATIONS):
        raised = depths + rises[cells]
        step = (_volumes(raised, cells, count) - volumes) / np.bincount(cells, raised > 0, count).clip(min=1)
        rises -= step
        if np.abs(step).max(initial=0) < _CLOSE:
            break
    return rises


def _sheet_shares(mesh: Mesh, wse: Floats) -> Floats:
    """How far each cell's water is a sheet: less as it deepens, and as it rises to the cell's mean ground."""
    assert mesh.subgrid, "a meshed model has its tables"
    mean = np.nan_to_num(mesh.storage_at(wse)[0]) / mesh.areas
    height = (mesh.subgrid.volumes.mean_levels(mesh.areas) - mesh.bed).clip(min=1e-9)
    shares: Floats = (2 - mean / _SHEET_DEPTH).clip(0, 1) * (1 - (mean / height).clip(max=1) ** 2)
    return shares
