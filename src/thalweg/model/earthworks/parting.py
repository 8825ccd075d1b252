"""The pieces that an embankment leaves of cells, and the faces at which it parts them.

A cell has one level, so it stands for only one of its pieces: that with a channel, or else that with its
centre, or else the largest. Water may pass between two cells only if those pieces touch.
"""

from typing import Any

import numpy as np
import shapely

from thalweg.model import polygons
from thalweg.model.arrays import Floats, Indices, Mask, least_of
from thalweg.model.mesh import Mesh

NUDGE = np.array([3.1e-6, 1.7e-6])  # m: puts a centre that is just on a line to one side of it


def pieces_left(mesh: Mesh, cells: Indices, shape: Any) -> tuple[Indices, Any]:
    """What a shape leaves of some cells, with each piece's cell."""
    of, pieces = polygons.pieces_left(mesh.outlines(cells), shape)
    return cells[of], pieces


def parted(mesh: Mesh, faces: Indices, shape: Any, channels: Floats) -> Indices:
    """The inner faces, among some, at which a shape parts the cells. `channels` are points in those."""
    faces = faces[mesh.faces.cells[faces, 1] >= 0]
    cells, pieces = pieces_left(mesh, np.unique(mesh.faces.cells[faces]), shape)
    has_channel = np.zeros(len(pieces), bool)
    has_channel[shapely.STRtree(pieces).query(shapely.points(channels), "intersects")[1]] = True
    ranks = 2 * has_channel + has_centre(mesh, cells, pieces) + shapely.area(pieces) / mesh.areas[cells] / 2
    own, best = np.full(mesh.cell_count, None), least_of(cells, -ranks)
    own[cells[best]] = pieces[best]
    found: Indices = faces[~shapely.dwithin(*own[mesh.faces.cells[faces].T], polygons.GAP / 2)]
    return found


def has_centre(mesh: Mesh, cells: Indices, pieces: Any) -> Mask:
    found: Mask = shapely.intersects_xy(pieces, mesh.centres[cells] + NUDGE)
    return found
