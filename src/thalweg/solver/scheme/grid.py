"""The mesh as the kernels want it: renumbered for locality, with each face's metrics worked out."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from thalweg.model import Mesh
from thalweg.model.arrays import Floats, Indices
from thalweg.model.structures.spans import Decks
from thalweg.model.walls import askew, wall_bearings, wall_shares
from thalweg.solver.jit import Array
from thalweg.solver.scheme.crests import find_bed_steps
from thalweg.solver.scheme.tables import Table, section_table, volume_table

# A face between two cells. Its normal points from left to right, and left < right.
CONNECTION = np.dtype([("left", "u4"), ("right", "u4"), ("sill", "f8")], align=True)
FACE = np.dtype(
    [
        ("nx", "f4"),
        ("ny", "f4"),
        ("length", "f4"),
        ("inverse_distance", "f4"),  # 1 / the distance between the centroids, along the normal
        ("left_share", "f4"),  # of that distance
        ("skew", "f4"),  # the centroids' offset along the face / that distance
        ("bed_step", "f4"),  # the part of the bed's rise that is a step, not a slope
        ("ridge", "f4"),  # the height of the sill over the higher bed
        ("fall", "f4"),  # of the ground from left to right, where the surface may fall with it inside a cell
        ("wall_cos", "f4"),  # of twice the bearing of a wall in its cells; both are 0 where there is none
        ("wall_sin", "f4"),
        ("fit_weight", "f4"),  # in the cells' least-squares slopes; 0 where neither needs one
        ("left_x", "f4"),  # from the left centroid to the middle of the face
        ("left_y", "f4"),
        ("right_x", "f4"),
        ("right_y", "f4"),
    ],
    align=True,
)
# A cell's ground as runoff feels it, in metres.
HILLSIDE = np.dtype(
    [
        ("height", "f4"),  # of its mean ground over its lowest point
        ("lip", "f4"),  # the height of its lowest sill
        ("hollow", "f4"),  # the volume under that sill, over the whole area
        ("relief", "f4"),  # the depth of the notch in which runoff leaves it
        ("deepest", "f4"),  # the mean depth up to which its water is runoff. At twice this it is a stream.
        ("steep_depth", "f4"),  # the same for any water that runs freely down an even hill, rain or no rain
        ("above", "u4"),  # the highest cell beside it
        ("outlets", "f4"),  # the sum of its inner faces' `outlet`
    ]
)
# A face from one of its cells.
SIDE = np.dtype(
    [
        ("slope", "f4"),  # of that cell's ground, down to the face
        ("steepest", "f4"),  # the greatest slope that a sheet feels across it
        ("outlet", "f4"),  # its share of an even sheet's outflow from the cell
        ("height", "f4"),  # of its mean ground over its sill
        ("relief", "f4"),  # these two are as in a HILLSIDE
        ("deepest", "f4"),
    ]
)

# Below this, skew changes a face's slope by less than the mesh's own rounding does.
_NEGLIGIBLE_SKEW = 1e-3
# Of a centroid's distance from a face's middle. Only a concave cell or an absurd sliver comes closer.
_MIN_DISTANCE = 1e-3
_IN_LINE = 1e-6  # the determinant of a slope fit, over its trace squared


class Hillsides(NamedTuple):
    """What runoff needs to know of the ground."""

    cells: Array  # HILLSIDE
    faces: Array  # (faces, 2) SIDE: from the left, and from the right

    @classmethod
    def none(cls) -> "Hillsides":
        return cls(np.zeros(0, HILLSIDE), np.zeros((0, 2), SIDE))


class Grid(NamedTuple):
    """A mesh's constant geometry, in metres."""

    area: Array
    inverse_area: Array
    bed: Array
    slope_fit: Array  # (cells, 3): xx, xy and yy of the inverse least-squares matrix
    connections: Array  # CONNECTION, sorted by left cell
    faces: Array  # FACE, in the same order
    volumes: Table
    sections: Table  # of those faces, and then of the outer ones
    hillsides: Hillsides
    decks: Decks
    flat_cells: int  # how many come before the first that has a table of volumes
    is_built: bool  # whether its tables follow a terrain by our own rules, and not by HEC-RAS's


class Numbering(NamedTuple):
    """The maps between the project's numbering and the grid's."""

    mesh_cell: Indices  # for each grid cell
    grid_cell: Indices  # for each mesh cell
    mesh_face: Indices  # for each grid face
    outer_faces: Indices  # in the mesh's order


def build_grid(mesh: Mesh) -> tuple[Grid, Numbering]:
    """Renumber a mesh, and work out its faces' metrics and its tables."""
    numbering = _renumber(mesh)
    pairs = numbering.grid_cell[mesh.faces.cells[numbering.mesh_face]]
    left, right = pairs.min(axis=1), pairs.max(axis=1)
    bed, centres = mesh.bed[numbering.mesh_cell].astype(float), centres_of(mesh)[numbering.mesh_cell]

    connections = np.zeros(len(left), CONNECTION)
    connections["left"], connections["right"], connections["sill"] = (
        left,
        right,
        mesh.sills[numbering.mesh_face],
    )

    middle, normal, length = face_frames(mesh, numbering.mesh_face)
    normal[pairs[:, 0] != left] *= -1
    if mesh.open_shares is not None:
        length *= mesh.open_shares[numbering.mesh_face]
    faces = _face_metrics(normal, length, middle - centres[left], middle - centres[right])
    is_built = bool(mesh.subgrid and not mesh.subgrid.is_upwind)
    if not mesh.subgrid:
        faces["bed_step"] = find_bed_steps(
            mesh, mesh.bed, numbering.mesh_cell[left], numbering.mesh_cell[right]
        )
        faces["ridge"] = connections["sill"] - np.maximum(bed[left], bed[right])
    elif is_built:
        pair = numbering.mesh_cell[left], numbering.mesh_cell[right]
        faces["fall"] = mesh.subgrid.falls(mesh.areas, numbering.mesh_face, *pair, faces["left_share"])
        _mark_walls(mesh, faces, *pair)
    slope_fit = _slope_fit(mesh.cell_count, connections, faces)
    if mesh.subgrid and not mesh.subgrid.is_upwind:
        # Here a triangle is a scrap between larger cells. Its fit would mostly give a face's own rise back
        # to it, which keeps false eddies going, so its faces take their neighbours' slopes.
        slope_fit[(mesh.cells[numbering.mesh_cell] >= 0).sum(axis=1) == 3] = 0
    needs_slope = np.zeros(mesh.cell_count, bool)
    needs_slope[pairs[faces["skew"] != 0]] = True
    faces["fit_weight"] *= needs_slope[left] | needs_slope[right]
    area = mesh.areas[numbering.mesh_cell]
    every_face = np.concatenate([numbering.mesh_face, numbering.outer_faces])
    tables = volume_table(mesh, numbering.mesh_cell), section_table(mesh, every_face)
    cells = area, (1 / area).astype("f4"), bed, slope_fit
    flat_cells = 0 if mesh.subgrid else mesh.cell_count
    bare = Hillsides.none(), Decks.none()
    grid = Grid(*cells, connections, faces, *tables, *bare, flat_cells, is_built)
    return grid, numbering


def centres_of(mesh: Mesh) -> Floats:
    """Where each cell's level is computed."""
    return mesh.subgrid.centres if mesh.subgrid else mesh.centroids


def face_frames(mesh: Mesh, faces: Indices) -> tuple[Floats, Floats, Floats]:
    """The middle, the unit normal out of the first cell, and the length of each face."""
    start, end = mesh.nodes[mesh.faces.nodes[faces].T]
    along = end - start
    length = np.hypot(*along.T)
    return (start + end) / 2, np.column_stack([along[:, 1], -along[:, 0]]) / length[:, None], length


def normal_distance(arm: Floats, normal: Floats) -> Floats:
    """The distance from a centroid to a face along its normal, kept positive for concave cells."""
    distance: Floats = np.maximum((arm * normal).sum(axis=1), _MIN_DISTANCE * np.hypot(*arm.T))
    return distance


def _renumber(mesh: Mesh) -> Numbering:
    """Reverse Cuthill-McKee order keeps neighbours close in memory, and threads' interfaces short."""
    inner = np.flatnonzero(mesh.faces.cells[:, 1] >= 0)
    pairs = mesh.faces.cells[inner]
    graph = coo_array((np.ones(len(inner), np.int8), pairs.T), shape=(mesh.cell_count,) * 2).tocsr()
    mesh_cell = reverse_cuthill_mckee(graph + graph.T, symmetric_mode=True)
    grid_cell = np.empty_like(mesh_cell)
    grid_cell[mesh_cell] = np.arange(mesh.cell_count)
    order = np.argsort(grid_cell[pairs].min(axis=1), kind="stable")
    return Numbering(
        mesh_cell, grid_cell, inner[order].astype(np.uint32), np.flatnonzero(mesh.faces.cells[:, 1] < 0)
    )


def _face_metrics(normal: Floats, length: Floats, left_arm: Floats, right_arm: Floats) -> Array:
    left_distance, right_distance = normal_distance(left_arm, normal), normal_distance(right_arm, -normal)
    distance = left_distance + right_distance
    offset = left_arm - right_arm
    skew = (offset[:, 1] * normal[:, 0] - offset[:, 0] * normal[:, 1]) / distance

    faces = np.zeros(len(length), FACE)
    faces["nx"], faces["ny"] = normal.T
    faces["length"], faces["inverse_distance"], faces["left_share"] = (
        length,
        1 / distance,
        left_distance / distance,
    )
    faces["skew"] = np.where(np.abs(skew) < _NEGLIGIBLE_SKEW, 0, skew)
    faces["fit_weight"] = np.sqrt(length / distance)
    faces["left_x"], faces["left_y"] = left_arm.T
    faces["right_x"], faces["right_y"] = right_arm.T
    return faces


def _mark_walls(mesh: Mesh, faces: Array, left: Indices, right: Indices) -> None:
    """Give each face the wall of its steeper cell. Doubling a bearing makes its two ways the same."""
    shares = wall_shares(mesh)
    if not len(at := np.flatnonzero((shares[left] > 0) | (shares[right] > 0))):
        return
    steeper = np.where(shares[left[at]] > shares[right[at]], left[at], right[at])
    bearings = wall_bearings(mesh)[steeper]
    shares = shares[steeper] * askew(bearings, np.arctan2(faces["ny"][at], faces["nx"][at]))
    faces["wall_cos"][at], faces["wall_sin"][at] = (
        shares * np.cos(2 * bearings),
        shares * np.sin(2 * bearings),
    )


def _slope_fit(cell_count: int, connections: Array, faces: Array) -> Array:
    """Invert each cell's sum of w d d' over the offsets d to its neighbours."""
    dx, dy = faces["left_x"] - faces["right_x"], faces["left_y"] - faces["right_y"]
    weight = faces["fit_weight"].astype(float)
    xx, xy, yy = (
        np.bincount(connections["left"], term, cell_count)
        + np.bincount(connections["right"], term, cell_count)
        for term in (weight * dx * dx, weight * dx * dy, weight * dy * dy)
    )
    # Neighbours in one line say nothing of the slope across it, so such a cell has no fit.
    determinant = xx * yy - xy * xy
    is_fitted = determinant > _IN_LINE * (xx + yy) ** 2
    fit: Array = np.column_stack([yy, -xy, xx]) / np.where(is_fitted, determinant, np.inf)[:, None]
    return fit.astype("f4")
