"""The outline of the water, as shapely polygons in the project's coordinates."""

from typing import Any

import numpy as np

from thalweg.analysis.grid import Grid
from thalweg.model import Mesh
from thalweg.model.arrays import Mask
from thalweg.model.polygons import groups

_SNAP = 1e-4  # in the mesh's unit: closes the cracks that rounding leaves between polygons


def outline_of_cells(mesh: Mesh, wet: Mask) -> list[Any]:
    """One polygon for each group of `wet` cells that share faces. It stops at an embankment across them."""
    import shapely

    pools = _pools(mesh, wet)
    if not mesh.offcuts:
        return pools
    shapes, cells, hosts, _ = mesh.offcuts
    shapes = shapely.transform(shapes, lambda points: points / mesh.unit_size)
    lost, gained = (shapely.union_all(shapes[wet[a] & ~wet[b]]) for a, b in ((cells, hosts), (hosts, cells)))
    whole = shapely.union(
        shapely.multipolygons(pools).difference(lost, grid_size=_SNAP), gained, grid_size=_SNAP
    )
    return [each for each in shapely.get_parts(whole) if each.area]


def _pools(mesh: Mesh, wet: Mask) -> list[Any]:
    import shapely

    faces = mesh.faces
    left, right = np.append(wet, False)[faces.cells].T
    if not len(shore := np.flatnonzero(left != right)):
        return []
    wet_cell = np.where(left[shore], *faces.cells[shore].T)
    pool = np.unique(groups(faces.cells[left & right], mesh.cell_count)[wet_cell], return_inverse=True)[1]
    # Only the shore's faces become geometry, since a polygon for each cell would take far more memory.
    ends = mesh.nodes[faces.nodes[shore[np.argsort(pool)]].ravel()] / mesh.unit_size
    offsets = np.arange(0, len(ends) + 1, 2), np.append(0, np.bincount(pool).cumsum())
    shores = shapely.from_ragged_array(shapely.GeometryType.MULTILINESTRING, ends, offsets)
    shores = shapely.node(shapely.line_merge(shores))
    found, pool = shapely.get_parts(shapely.polygonize(shores[:, None]), return_index=True)
    # A shore encloses its pool and the pool's islands. The pool is the one with the largest outer ring.
    order = np.lexsort((shapely.area(shapely.polygons(shapely.get_exterior_ring(found))), pool))
    return list(found[order[np.diff(pool, append=-1) != 0]])


def outline_of_pixels(grid: Grid, wet: Mask) -> list[Any]:
    """One polygon for each group of `wet` pixels that share sides."""
    from rasterio import Affine, features
    from shapely.geometry import shape

    place = Affine(grid.pixel_size, 0, grid.corner[0], 0, grid.pixel_size, grid.corner[1])
    return [shape(each) for each, _ in features.shapes(wet.astype(np.uint8), wet, transform=place)]
