"""Fitting a patch to a mesh: how far its side slopes reach, and how it meets the mesh's edge."""

from dataclasses import replace

import numpy as np
import shapely

from thalweg.model.coverage import cells_under
from thalweg.model.ground import Patch
from thalweg.model.mesh import Mesh
from thalweg.model.nearest import Nearest

_AT_EDGE = 0.05  # of a cut's width


def with_reach(patch: Patch, mesh: Mesh) -> Patch:
    """The patch with a reach that takes in all of its side slopes, and little more."""
    if not patch.side_slope or patch.height is not None:
        return replace(patch, reach=patch.side_slope * abs(patch.height or 0))
    highs = mesh.subgrid.volumes.rows[mesh.subgrid.volumes.starts[1:] - 1, 0] if mesh.subgrid else mesh.bed
    tops = (
        [patch.level]
        if patch.level is not None
        else shapely.get_coordinates(patch.lines, include_z=True)[:, 2]
    )
    relief = max(np.max(tops) - mesh.bed.min(), highs.max() - np.min(tops))
    widest = replace(patch, reach=float(patch.side_slope * relief))
    cells = cells_under(mesh, widest.footprint)
    points, sizes = mesh.centroids[cells], np.sqrt(mesh.areas[cells])
    shapely.prepare(patch.polygons)
    is_met = np.zeros(len(cells), bool)
    for levels in (mesh.bed[cells], highs[cells]):
        is_met |= widest.applied(points, levels) != levels
    furthest = Nearest(patch.polygons.boundary)(
        points[is_met & ~shapely.intersects_xy(patch.polygons, points)]
    )[0].max(initial=0)
    return replace(patch, reach=float(min(widest.reach, furthest + 2 * sizes.max(initial=0))))


def with_ends_open(patch: Patch, mesh: Mesh) -> Patch:
    """The patch, with a cut carried on through the mesh's edge where its line ends there.

    Its square end would leave a corner of the old ground, as a weir across an inlet or an exit.
    """
    if not patch.line or patch.may_fill:
        return patch
    top, width = patch.polygons, patch.polygons.area / patch.lines.length
    lines = shapely.get_parts(patch.lines)
    for line in (*lines, *shapely.reverse(lines)):
        end, behind = shapely.get_coordinates(shapely.line_interpolate_point(line, [0, _AT_EDGE * width]))
        onward = shapely.LineString([end, end + (end - behind) / _AT_EDGE]).buffer(
            width / 2, cap_style="flat"
        )
        corners = shapely.get_coordinates(onward)
        far = corners[(corners - end) @ (end - behind) > _AT_EDGE * width**2 / 2]
        # Past a small hole, such as a pump house, it would cut ground that is meant to stay.
        if all(mesh.cell_around(*each) is None for each in (2 * end - behind, *far)):
            top |= onward
    return replace(patch, top=top.wkb_hex)


def past_the_edge(patch: Patch, mesh: Mesh) -> Patch:
    """The patch, carried a little beyond the mesh where it meets the edge, whose faces read pixels there."""
    outer = np.flatnonzero(mesh.faces.cells[:, 1] < 0)
    shapely.prepare(patch.polygons)
    sides = shapely.linestrings(mesh.nodes[mesh.faces.nodes[outer]])
    if patch.line or not (meets := shapely.intersects(patch.polygons, sides)).any():
        return patch
    widths = np.sqrt(mesh.areas[mesh.faces.cells[outer[meets], 0]]) / 2
    bands = shapely.union_all(
        shapely.buffer(shapely.intersection(sides[meets], patch.polygons), widths, cap_style="flat")
    )
    beyond = bands - shapely.union_all(shapely.make_valid(mesh.outlines(cells_under(mesh, bands))))
    return patch if beyond.is_empty else replace(patch, top=(patch.polygons | beyond).wkb_hex)
