"""Turn a case's boundaries into the arrays that the boundary kernels read."""

import numpy as np

from thalweg.model import Boundary, Case, Curve, ExitLevel, Inflow, NormalDepth, RatingCurve, Wall
from thalweg.model.arrays import Indices
from thalweg.solver import edges
from thalweg.solver.edges import Outline
from thalweg.solver.grid import Numbering, face_frames, reach
from thalweg.solver.jit import Array


def open_boundaries(case: Case) -> list[Boundary]:
    """Those that water can cross, in the order of `Outline.boundaries`."""
    return [boundary for boundary in case.boundaries if _kind_and_curve(boundary)]


def build_outline(case: Case, numbering: Numbering) -> tuple[Outline, Indices]:
    """The outline, and the mesh's face for each of its edges."""
    mesh = case.mesh
    is_wall = mesh.faces.cells[:, 1] < 0
    rows: list[tuple[int, ...]] = []
    faces: list[int] = []
    xs: list[float] = []
    ys: list[float] = []
    for boundary in case.boundaries:
        along = mesh.faces_along(boundary.nodes)
        is_wall[along] = isinstance(boundary.condition, Wall)
        if found := _kind_and_curve(boundary):
            kind, curve = found
            rows.append((kind, len(faces), len(faces) + len(along), len(xs), len(xs) + len(curve.x)))
            faces.extend(along)
            xs.extend(curve.x)
            ys.extend(curve.y)
    open_faces = np.array(faces, dtype=int)
    wall_faces = np.flatnonzero(is_wall & (mesh.faces.cells[:, 1] < 0))
    outline = Outline(
        np.array(rows, edges.OPEN_BOUNDARY),
        _describe(case, numbering, open_faces, edges.EDGE),
        np.sort(_describe(case, numbering, wall_faces, edges.WALL), order="cell"),
        np.array(xs, dtype=float),
        np.array(ys, dtype=float),
    )
    return outline, open_faces


def _kind_and_curve(boundary: Boundary) -> tuple[int, Curve] | None:
    match boundary.condition:
        case Inflow(discharge):
            return edges.INFLOW, discharge
        case ExitLevel(level):
            return edges.LEVEL, level
        case RatingCurve(level):
            return edges.RATING, level
        case NormalDepth(slope):
            return edges.NORMAL_DEPTH, Curve.constant(slope)
    return None


def _describe(case: Case, numbering: Numbering, faces: Indices, record: np.dtype[np.void]) -> Array:
    mesh = case.mesh
    cells = mesh.faces.cells[faces, 0]
    middle, normal, length = face_frames(mesh, faces)
    arm = middle - mesh.centroids[cells]
    columns = {
        "cell": numbering.grid_cell[cells],
        "nx": normal[:, 0],
        "ny": normal[:, 1],
        "length": length,
        "distance": reach(arm, normal),
        "arm_x": arm[:, 0],
        "arm_y": arm[:, 1],
        "sill": mesh.bed[cells],
        "n": case.manning_n[cells],
    }
    rows = np.zeros(len(faces), record)
    for name in columns.keys() & set(record.names or ()):
        rows[name] = columns[name]
    return rows
