"""The faces that stand for buildings, and for the gaps between them, where cells are too large to show them.

A face is one section, and the narrowest section most often lies inside a cell. So sections are drawn through
each small building and across the gaps between them. As for a barrier, the faces whose centres a section
parts stand for it. Together they keep its open width, so a gap stays a gap and a street stays open.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import shapely

from thalweg.model.arrays import Floats, Indices
from thalweg.model.coverage import cells_under, touching
from thalweg.model.earthworks.barriers import links_of
from thalweg.model.earthworks.samples import faces_of_cells
from thalweg.model.ground import Patch
from thalweg.model.mesh import CONSTRICTION, Mesh
from thalweg.model.spatial import Levels

FEW_CELLS = 4  # a building that covers fewer may cover none whole
_WIDE = 2.0  # cells: in a wider gap, the cells' own flow has the loss
_REACH = 6  # cells: a building bears on no face that is further off
_LEAST_HEIGHT = 0.1  # m
_USUAL_HEIGHT = 3.0  # m, of a building that is given by its level
_LEAST_OPEN = 0.01  # of a face, so that rain drains from a cell that buildings shut in
_LEAST_BLOCKED = 0.02  # of a face's approach
_NEAR = 1e-3  # m
_ROUND_WALLS = 32  # points


class _Sections(NamedTuple):
    """Lines through buildings."""

    lines: Any
    extended: Any  # far enough to pass the ends of their faces
    buildings: Indices  # one that each passes through


def constrictions(
    mesh: Mesh, patches: Sequence[Patch], crests: Indices, edited: Indices, ground: Levels | None
) -> Any:
    """The `CONSTRICTION`s of a mesh with subgrid tables, or None for none.

    Args:
        mesh: Its tables hold all the patches, and its constrictions all but the last edit's.
        patches: In the order in which they were laid.
        crests: The faces that stand for barriers, whose sills are their crests already.
        edited: The cells under the last edit. Only the faces near them are found anew.
        ground: The levels beside the buildings, if there is a terrain.
    """
    if not any(map(_may_be_buildings, patches)):
        return None
    near = _around(mesh, edited, _REACH)
    faces, cells = faces_of_cells(mesh, near), mesh.outlines(_around(mesh, near, _REACH))
    new = _of_small_ones(mesh, patches, _buildings(patches, shapely.STRtree(cells)), ground)
    old = np.zeros(0, CONSTRICTION) if mesh.constrictions is None else mesh.constrictions
    found = np.append(old[~np.isin(old["face"], faces)], new[np.isin(new["face"], faces)])
    # An embankment's cells that hold a channel stand for that alone, and their faces are narrowed already.
    channels = cells_under(mesh, shapely.multipoints(np.vstack([each.channel_points for each in patches])))
    found = found[~np.isin(found["face"], np.append(crests, faces_of_cells(mesh, channels)))]
    return found[found["face"].argsort()] if len(found) else None


def _around(mesh: Mesh, cells: Indices, rings: int) -> Indices:
    for _ in range(rings):
        cells = np.setdiff1d(mesh.faces.cells[faces_of_cells(mesh, cells)], -1)
    return cells


def _may_be_buildings(patch: Patch) -> bool:
    return patch.may_fill and not (patch.line or patch.terrain)


def _of_small_ones(mesh: Mesh, patches: Sequence[Patch], buildings: Any, ground: Levels | None) -> Any:
    """The constrictions of those among some buildings that are too small for their cells."""
    building, cells = touching(mesh, buildings)
    sizes, floors = np.zeros(len(buildings)), np.full(len(buildings), np.inf)
    np.maximum.at(sizes, building, np.sqrt(mesh.areas[cells]))
    np.minimum.at(floors, building, mesh.bed[cells])
    kept = np.flatnonzero(sizes)
    kept = kept[_heights(patches, buildings[kept], floors[kept]) > _LEAST_HEIGHT]
    buildings, sizes = buildings[kept], sizes[kept]
    is_small = shapely.area(buildings) < FEW_CELLS * sizes**2
    is_small |= np.linalg.norm(np.diff(_axes_of(buildings), axis=2), axis=3).min(axis=(1, 2)) < sizes
    if not is_small.any():
        return np.zeros(0, CONSTRICTION)
    site = _Site(mesh, buildings, cells, ground)
    return _constrictions(mesh, patches, site, buildings[is_small], sizes[is_small])


def shut_gaps(mesh: Mesh, polygons: Any, crests: Indices) -> Floats:
    """The middles of the narrow gaps between some polygons that the faces of barriers lie across."""
    sides = shapely.linestrings(mesh.nodes[mesh.faces.nodes[crests]])
    face, near = shapely.STRtree(polygons).query(sides, "dwithin", shapely.length(sides))
    sizes = np.zeros(len(polygons))
    np.maximum.at(sizes, near, np.sqrt(mesh.areas[mesh.faces.cells[crests[face], 0]]))
    polygons, sizes = polygons[sizes > 0], sizes[sizes > 0]
    pairs, walls = _walls(polygons, sizes)
    middles, across = walls.mean(axis=0), walls[1] - walls[0]
    ways = middles[:, None] + np.stack([across[:, ::-1] * (1, -1), across[:, ::-1] * (-1, 1)], axis=1) / 2
    paths = _drawn_out(ways, sizes[pairs].max(axis=0))
    shut: Floats = middles[np.unique(shapely.STRtree(sides).query(paths, "intersects")[0])]
    return shut


def _constrictions(mesh: Mesh, patches: Sequence[Patch], site: "_Site", buildings: Any, sizes: Floats) -> Any:
    """Those of some small buildings, whose cells are `sizes` wide."""
    through, across = site.narrowed(_axes(buildings, sizes)), site.narrowed(_gaps(buildings, sizes), True)
    # A face goes to the narrowest gap that it stands for, or else to the axis that leaves it least.
    faces, owners = np.append(across[0], through[0]), np.append(across[2], through[2])
    openings = np.append(across[1], through[1])
    order = np.append(np.arange(len(across[0])), len(across[0]) + through[1].argsort())
    chosen = order[np.unique(faces[order], return_index=True)[1]]
    faces, openings, owners = faces[chosen], openings[chosen], buildings[owners[chosen]]

    found, lengths = np.zeros(len(faces), CONSTRICTION), shapely.length(site.sides(faces))
    found["face"], found["clear"] = faces, site.clear(site.sides(faces)) / lengths
    found["opening"] = np.maximum(openings / lengths, _LEAST_OPEN)
    porosities = np.maximum(site.porosities(mesh.faces.cells[faces]), found["clear"][:, None]).clip(
        min=_LEAST_OPEN
    )
    found["approach"] = porosities.max(axis=1)
    if (
        mesh.subgrid and not mesh.subgrid.is_upwind
    ):  # the solver takes the head that water gains in such a face
        heads = found["clear"].clip(min=_LEAST_OPEN) ** -2 - porosities.min(axis=1) ** -2
        found["taken"] = heads * found["opening"] ** 2
    found["floor"] = np.fmax(mesh.sills[faces], site.floors(faces))
    found["top"] = found["floor"] + _heights(patches, owners, found["floor"])
    found["length"] = np.minimum(np.sqrt(shapely.area(owners)), shapely.length(links_of(mesh, faces)))
    is_narrowed = found["opening"] < (1 - _LEAST_BLOCKED) * found["approach"]
    return found[is_narrowed & (found["clear"] > _LEAST_OPEN) & (found["top"] > found["floor"])]


class _Site:
    """Buildings on a mesh, and the inner faces near them."""

    def __init__(self, mesh: Mesh, buildings: Any, cells: Indices, ground: Levels | None) -> None:
        faces = faces_of_cells(mesh, _around(mesh, cells, 1))
        faces = faces[mesh.faces.cells[faces, 1] >= 0]
        self._mesh, self._faces, self._ground = mesh, faces, ground
        self._buildings, self._links = shapely.STRtree(buildings), shapely.STRtree(links_of(mesh, faces))

    def sides(self, faces: Indices) -> Any:
        return shapely.linestrings(self._mesh.nodes[self._mesh.faces.nodes[faces]])

    def clear(self, lines: Any) -> Floats:
        """The length of each line that is outside the buildings."""
        line, inside = self._covered(lines)
        lengths: Floats = shapely.length(lines) - np.bincount(line, shapely.length(inside), len(lines))
        return lengths.clip(min=0)

    def floors(self, faces: Indices) -> Floats:
        """The lowest ground at the walls of the buildings in each face's cells. Unknown ones are NaN."""
        lows, floors = np.full(len(self._buildings), np.nan), np.full(2 * len(faces), np.nan)
        if self._ground:
            walls = shapely.buffer(self._buildings.geometries, _NEAR, join_style="mitre")
            walls = shapely.segmentize(walls, shapely.length(walls) / _ROUND_WALLS)
            points, building = shapely.get_coordinates(walls, return_index=True)
            np.fmin.at(lows, building, self._ground(points))
        cells = self._mesh.outlines(self._mesh.faces.cells[faces].ravel())
        cell, building = self._buildings.query(cells, "intersects")
        np.fmin.at(floors, cell, lows[building])
        lowest: Floats = np.fmin(floors[::2], floors[1::2])
        return lowest

    def porosities(self, cells: Indices) -> Floats:
        """The share of each cell that is outside the buildings."""
        distinct, at = np.unique(cells, return_inverse=True)
        cell, inside = self._covered(shapely.make_valid(self._mesh.outlines(distinct)))
        shares: Floats = np.bincount(cell, shapely.area(inside), len(distinct)) / self._mesh.areas[distinct]
        return 1 - shares[at].reshape(cells.shape)

    def narrowed(self, sections: _Sections, are_gaps: bool = False) -> tuple[Indices, Floats, Indices]:
        """The faces that stand for some sections, the width that each leaves open, and a building by it."""
        section, at = self._links.query(sections.lines, "intersects")
        faces, lines = self._faces[at], sections.extended[section]
        ends = shapely.points(self._mesh.nodes[self._mesh.faces.nodes[faces]])
        first, last = np.sort(shapely.line_locate_point(lines[:, None], ends), axis=1).T
        first, last = first - _NEAR, last + _NEAR  # a face may be square to its line
        sides = self.sides(faces)
        due = last - first - self._built_between(sections.extended, section, first, last)
        if not are_gaps:  # faces that zigzag beside a building are no narrower for that
            due *= shapely.length(sides) / (last - first)
        # Where a face is itself narrower than its part of the section, the others make up for it.
        clear = self.clear(sides)
        spare, short = (clear - due).clip(min=0), (due - clear).clip(min=0)
        given = np.bincount(section, short) / np.bincount(section, spare).clip(min=_NEAR)
        return faces, np.minimum(clear, due + spare * given[section]), sections.buildings[section]

    def _built_between(self, lines: Any, line: Indices, first: Floats, last: Floats) -> Floats:
        """The length within buildings, between two stations on each of the lines numbered `line`."""
        owners, inside = self._covered(lines)
        pieces, of = shapely.get_parts(inside, return_index=True)
        is_line = shapely.length(pieces) > 0
        pieces, owners = pieces[is_line], owners[of[is_line]]
        # With the lines end to end, one running total serves them all.
        origins = np.append(0, np.cumsum(shapely.length(lines) + 1))
        ends = np.column_stack([shapely.get_point(pieces, each) for each in (0, -1)])
        spans = np.sort(shapely.line_locate_point(lines[owners, None], ends), axis=1) + origins[owners, None]
        spans = spans[spans[:, 0].argsort()]
        totals = np.append(0, np.cumsum(spans[:, 1] - spans[:, 0])).repeat(2)
        stations = np.concatenate([[-1], spans.ravel(), origins[-1:]])
        built: Floats = np.diff(np.interp(origins[line] + [first, last], stations, totals), axis=0)[0]
        return built

    def _covered(self, shapes: Any) -> tuple[Indices, Any]:
        """The parts of some shapes that are within buildings, with the number of each one's shape."""
        shape, building = self._buildings.query(shapes, "intersects")
        return shape, shapely.intersection(shapes[shape], self._buildings.geometries[building])


def _buildings(patches: Sequence[Patch], cells: Any) -> Any:
    """The raised polygons on a tree of cells, less what has been cut away and pads that others stand on."""
    shapes, heights = np.zeros(0, object), np.zeros(0)
    for patch in patches:
        if patch.may_cut:
            shapely.prepare(patch.polygons)
            # A building is gone if it is graded to a level, or dug down by over half of its height.
            is_cut = shapely.intersects(patch.polygons, shapes) & (heights < -2 * (patch.height or -np.inf))
            shapes[is_cut] = shapely.difference(shapes[is_cut], patch.polygons)
        if _may_be_buildings(patch):
            parts = shapely.get_parts(patch.polygons)
            parts = parts[np.unique(cells.query(parts)[0])]
            shapes = np.append(shapes, parts)
            heights = np.append(heights, np.full(len(parts), patch.height or _USUAL_HEIGHT))
    shapes = np.delete(shapes, shapely.STRtree(shapes).query(shapes, "contains_properly")[0])
    parts = shapely.get_parts(shapely.disjoint_subset_union_all(shapes))
    return parts[shapely.area(parts) > _NEAR**2]


def _heights(patches: Sequence[Patch], buildings: Any, floors: Floats) -> Floats:
    """How far each building stands over the ground beside it, which is at `floors`."""
    inside = shapely.get_coordinates(shapely.point_on_surface(buildings))
    corners, of = shapely.get_coordinates(buildings, return_index=True)
    westmost = np.lexsort((corners[:, 0], of))[np.unique(of, return_index=True)[1]]
    points, levels = np.vstack([inside, corners[westmost] - (_NEAR, 0)]), np.tile(floors, 2)
    for patch in (each for each in patches if not (each.terrain or each.voids_only or each.line)):
        levels = (replace(patch, side_slope=0, reach=0) if patch.reach else patch).applied(points, levels)
    return levels[: len(floors)] - levels[len(floors) :]


def _axes_of(buildings: Any) -> Floats:
    """The ends of the two axes of each building's least rectangle, as (buildings, 2, 2, 2)."""
    boxes = shapely.get_coordinates(shapely.oriented_envelope(buildings)).reshape(-1, 5, 2)
    middles = (boxes[:, 1:] + boxes[:, :-1]) / 2
    return np.stack([middles[:, ::2], middles[:, 1::2]], axis=1)


def _axes(buildings: Any, sizes: Floats) -> _Sections:
    """Both axes of each building. `sizes` are the widths of their cells."""
    axes, owners = _axes_of(buildings).reshape(-1, 2, 2), np.arange(len(buildings)).repeat(2)
    # Half a cell more at each end parts some centres, however small the building is.
    return _Sections(_drawn_out(axes, sizes[owners] / 2), _drawn_out(axes, 2 * sizes[owners]), owners)


def _gaps(buildings: Any, sizes: Floats) -> _Sections:
    """A line through each narrow gap, between the middles of its two buildings. The narrowest is first."""
    pairs, walls = _walls(buildings, np.minimum(_WIDE * sizes, np.sqrt(shapely.area(buildings))))
    centres = shapely.get_coordinates(shapely.point_on_surface(buildings))[pairs]
    points = np.stack([centres[0], *walls, centres[1]], axis=1)
    return _Sections(shapely.linestrings(points), _drawn_out(points, sizes[pairs].max(axis=0)), pairs[0])


def _walls(buildings: Any, reaches: Floats) -> tuple[Indices, Floats]:
    """The (2, gaps) buildings within reach of each other, nearest first, and where each faces the other."""
    tree = shapely.STRtree(buildings)
    pairs = tree.query(buildings, "dwithin", reaches)
    pairs = np.unique(np.sort(pairs[:, pairs[0] != pairs[1]], axis=0), axis=1)
    widths = shapely.distance(*buildings[pairs]).clip(min=_NEAR)
    # Between parallel walls the middle is wanted, and not just any of the nearest places.
    middles = shapely.centroid(shapely.intersection(*shapely.buffer(buildings[pairs], 0.55 * widths)))
    is_own = np.bincount(tree.query(middles, "dwithin", 0.7 * widths)[0], minlength=len(widths)) == 2
    order = np.flatnonzero(is_own)[widths[is_own].argsort()]
    pairs, middles = pairs[:, order], middles[order]
    walls = shapely.get_coordinates(shapely.shortest_line(buildings[pairs], middles))[::2].reshape(2, -1, 2)
    return pairs, walls


def _drawn_out(points: Floats, lengths: Floats) -> Any:
    """Lines through (lines, points, 2), each longer at both ends in its overall direction."""
    ways = points[:, -1:] - points[:, :1]
    ways *= lengths[:, None, None] / np.linalg.norm(ways, axis=2, keepdims=True).clip(min=_NEAR**2)
    return shapely.linestrings(np.hstack([points[:, :1] - ways, points, points[:, -1:] + ways]))
