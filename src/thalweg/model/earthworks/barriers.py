"""The faces that stand for an embankment or a wall which is thinner than the cells.

A cell has one level, so water that enters it on one side of a wall leaves on the other. The wall is therefore
moved to the nearest faces: those between cells whose centres it parts. Every path across it meets one.

With subgrid tables, a cell that lies mostly on a crest is filled to it. Left as a pit between raised faces,
it would make two weirs of one. Left open at a low corner, it would let water up with no loss of head.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from thalweg.model.arrays import Floats, Indices, Mask
from thalweg.model.coverage import cells_under, shares_in, touching
from thalweg.model.earthworks.hollows import ON_TOP
from thalweg.model.earthworks.parting import NUDGE, parted
from thalweg.model.earthworks.samples import faces_of_cells
from thalweg.model.ground import Patch
from thalweg.model.mesh import BED_ROUNDING, Mesh

# In cells. Water finds its way round a shorter polygon, such as a house, so that need only narrow the faces.
LONG = 4
_SLENDER = 8  # a polygon that is this many times as long as it is wide is an embankment
_LEAST_OPEN = 0.05  # of a face that is square to the crest, which must still drain the cells beside it
_WINDING = 16  # so is one whose half perimeter, squared, is this many times its area, such as a ring
_ON_SLOPES = 0.55  # as `ON_TOP`, where side slopes fill much of the rest of the cell
_STRAIGHT = 0.99  # a face that is this well in line with its crest follows it
_BACK = 0.1  # m: from a line's end, this far along it gives its direction
WITHIN = 1e-4  # m: a point this far into a polygon is in it, despite rounding
_NO_CHANNELS = np.zeros((0, 2))


class Barrier(NamedTuple):
    """A line or a polygon, and the faces that stand for it."""

    shape: Any
    faces: Indices
    on_top: Indices | None = None  # if given, the faces are no chain, but those of these cells on its crest
    edges: Any = None  # of an embankment's top, which give the direction of its crest
    on_breaklines: Indices | None = None  # the faces that the mesh laid along any line
    is_joint: bool = False  # so that its crest may be an earlier edit's
    standing: Any = None  # the part that holds its crest, where a cut takes some of its width

    @property
    def is_chain(self) -> bool:
        return self.on_top is None

    def nearest(self, points: Floats) -> Floats:
        """The place on the barrier that is nearest to each point."""
        places = nearest_on(self.shape, points)
        if self.standing is not None:
            moved = nearest_on(self.standing, places)
            is_beside = np.hypot(*(moved - places).T) < 2 * self.shape.area / self.shape.length
            places[is_beside] = moved[is_beside]
        return places

    def lapped_by(self, cut: Any) -> "Barrier":
        """The barrier with what still stands of it, if it is a polygon that a cut does not sever."""
        if self.is_joint or not (self.shape.area and self.shape.intersects(cut)):
            return self
        left = self.shape - cut.buffer(WITHIN)
        before, after = (shapely.get_parts(each) for each in (self.shape, left))
        has_rings = len(shapely.get_rings(before)) <= len(shapely.get_rings(after))
        is_whole = len(before) == len(after) and has_rings
        return self._replace(standing=left) if is_whole and left.area else self

    def stood_for(self, faces: Indices, points: Floats) -> Floats:
        """As `nearest`, for points on faces. On a breakline that goes on past the end, a point stays."""
        places = self.nearest(points)
        if self.on_breaklines is not None:
            ways = points - places
            behind = shapely.points(places - _BACK * ways / np.hypot(*ways.T).clip(min=WITHIN)[:, None])
            is_ahead = shapely.dwithin(self.shape, behind, _BACK * np.sqrt(1 - _STRAIGHT**2))
            is_ahead &= np.isin(faces, self.on_breaklines)
            places[is_ahead] = points[is_ahead]
        return places

    def spans(self, ends: Floats) -> Floats:
        """The length of the barrier that faces stand for, from their ends as (faces, 2, 2)."""
        if self.edges is not None:
            edges = self.edges[shapely.STRtree(self.edges).nearest(shapely.points(ends.mean(axis=1)))]
            ways = np.diff(shapely.get_coordinates(edges).reshape(-1, 2, 2), axis=1)[:, 0]
            along: Floats = np.abs((ways * (ends[:, 1] - ends[:, 0])).sum(axis=1)) / np.hypot(*ways.T)
            return along
        places = self.nearest(ends.reshape(-1, 2)).reshape(ends.shape)
        spans: Floats = np.hypot(*(places[:, 1] - places[:, 0]).T)
        return spans


def barriers_of(mesh: Mesh, patches: Iterable[Patch]) -> list[Barrier]:
    """The barriers that some patches raise on a mesh."""
    found = list[Barrier]()
    for patch in (each for each in patches if each.may_fill):
        found += (_clear_of_channels(mesh, each, patch.channel_points) for each in _barriers(mesh, patch))
        found += (
            Barrier(shapely.from_wkb(shape), np.array(faces, int), is_joint=True)
            for shape, faces in patch.joints
        )
    return [barrier for barrier in found if len(barrier.faces)]


def chained(barriers: Iterable[Barrier]) -> Indices:
    """Every face that stands for one of the barriers."""
    return np.unique(np.concatenate([np.zeros(0, int), *(barrier.faces for barrier in barriers)]))


def onto_barriers(barriers: Iterable[Barrier], faces: Indices, points: Floats) -> Floats:
    """Points on faces, with each whose face is in a barrier's chain moved to the nearest place on that."""
    moved = points.copy()
    for barrier in (each for each in barriers if each.is_chain):
        chosen = np.isin(faces, barrier.faces)
        moved[chosen] = barrier.stood_for(faces[chosen], points[chosen])
    return moved


def open_shares(old: Mesh, new: Mesh, barriers: Sequence[Barrier]) -> Floats | None:
    """The new mesh's `open_shares`. A face that was raised to a crest passes only its own part of that.

    A chain that zigzags along a crest would else be a longer weir, by up to 41% on square cells.
    """
    shares = np.ones(len(old.sills)) if old.open_shares is None else old.open_shares.copy()
    is_raised = new.sills > old.sills + BED_ROUNDING
    on_top = [cell for each in barriers if each.on_top is not None for cell in each.on_top]
    # Between two cells on top, water flows as over any level ground.
    is_raised &= ~np.isin(old.faces.cells, on_top).all(axis=1) & (old.faces.cells[:, 1] >= 0)
    for barrier in barriers:
        faces = barrier.faces[is_raised[barrier.faces]]
        ends = old.nodes[old.faces.nodes[faces]]
        shares[faces] = (barrier.spans(ends) / np.hypot(*(ends[:, 1] - ends[:, 0]).T)).clip(_LEAST_OPEN, 1)
    shares[shares > _STRAIGHT] = 1
    return shares if (shares < 1).any() else None


def links_of(mesh: Mesh, faces: Indices) -> Any:
    """The line between the centres on the two sides of each inner face."""
    return shapely.linestrings(mesh.centres[mesh.faces.cells[faces]] + NUDGE)


def is_slender(polygons: Any) -> Mask:
    """Whether each polygon has the shape of an embankment."""
    lengths, areas = 2 * shapely.minimum_bounding_radius(polygons), shapely.area(polygons)
    slender: Mask = (lengths**2 > _SLENDER * areas) | ((shapely.length(polygons) / 2) ** 2 > _WINDING * areas)
    return slender


def nearest_on(shape: Any, points: Floats) -> Floats:
    """The place on a shape that is nearest to each point."""
    parts, spots = shapely.get_parts(shape), shapely.points(points)
    shapely.prepare(parts)
    closest = parts[shapely.STRtree(parts).nearest(spots) if len(parts) > 1 else 0]
    places: Floats = shapely.get_coordinates(shapely.shortest_line(closest, spots))[::2]
    return places


def _barriers(mesh: Mesh, patch: Patch) -> Iterator[Barrier]:
    if patch.line:
        faces = faces_of_cells(mesh, cells_under(mesh, patch.lines))
        laid = mesh.subgrid.crest_faces if mesh.subgrid else None
        yield Barrier(patch.lines, faces[_is_crossed(mesh, faces, patch.lines)], on_breaklines=laid)
        if mesh.subgrid:
            yield _top(mesh, patch.polygons, patch.side_slope)
    elif not patch.terrain:
        parts = shapely.get_parts(patch.polygons)
        part, cells = touching(mesh, parts)
        is_long = 2 * shapely.minimum_bounding_radius(parts)[part] > LONG * np.sqrt(mesh.areas[cells])
        part, cells = part[is_long], cells[is_long]
        shapely.prepare(parts)
        is_edge = ~shapely.contains(parts[part], mesh.outlines(cells))
        part, cells = part[is_edge], cells[is_edge]
        rest = shapely.difference(shapely.make_valid(mesh.outlines(cells)), parts[part])
        is_split = shapely.get_num_geometries(rest) > 1
        if mesh.subgrid and (is_bank := is_slender(parts)[part]).any():
            top = _top(mesh, shapely.multipolygons(parts[np.unique(part[is_bank])]), patch.side_slope)
            # By pieces, since a cell whose centre is on the bank would be a pit between two crests.
            faces = parted(mesh, faces_of_cells(mesh, cells[is_bank]), top.shape, _NO_CHANNELS)
            yield from (top._replace(faces=faces, on_top=None), top)
            is_split &= ~is_bank
        if is_split.any():
            shape = shapely.multipolygons(parts[np.unique(part[is_split])]).buffer(-WITHIN)
            faces = faces_of_cells(mesh, cells[is_split])
            yield Barrier(shape, faces[_is_crossed(mesh, faces, shape)])


def _clear_of_channels(mesh: Mesh, barrier: Barrier, points: Floats) -> Barrier:
    """The barrier, led along the far side of the cells in which a channel passes these points."""
    if not len(points):
        return barrier
    cells = np.intersect1d(cells_under(mesh, shapely.multipoints(points)), cells_under(mesh, barrier.shape))
    if barrier.on_top is not None:
        on_top = np.setdiff1d(barrier.on_top, cells)
        return barrier._replace(faces=faces_of_cells(mesh, on_top), on_top=on_top)
    faces = faces_of_cells(mesh, cells)
    others = np.setdiff1d(barrier.faces, faces)
    return barrier._replace(faces=np.union1d(others, parted(mesh, faces, barrier.shape, points)))


def _top(mesh: Mesh, crest: Any, side_slope: float) -> Barrier:
    """The barrier of the cells that lie mostly on a crest."""
    cells, shares = shares_in(mesh, crest)
    on_top = cells[shares > (_ON_SLOPES if side_slope else ON_TOP)]
    rings = shapely.get_rings(shapely.simplify(shapely.get_parts(crest), WITHIN))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    edges = shapely.linestrings(np.stack([points[:-1], points[1:]], axis=1)[ring[:-1] == ring[1:]])
    return Barrier(crest.buffer(-WITHIN), faces_of_cells(mesh, on_top), on_top, edges)


def _is_crossed(mesh: Mesh, faces: Indices, shape: Any) -> Mask:
    """Whether the shape lies between the centres on the two sides of each face."""
    shapely.prepare(shape)
    is_crossed: Mask = shapely.intersects(shape, links_of(mesh, faces))
    is_crossed &= mesh.faces.cells[faces, 1] >= 0
    return is_crossed
