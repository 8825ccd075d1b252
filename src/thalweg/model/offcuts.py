"""The parts of cells that lie across an embankment or a weir from the water that those cells hold.

On a mesh that was not made for it, a crest is held at the nearest faces. The ground between it and those
faces has the water of a neighbour on its own side, not that of the cell around it.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from thalweg.model import polygons
from thalweg.model.arrays import Floats, Indices, Mask

_SLIVER = 1e-3  # of a cell
_BANK = 0.3  # m
_DETOUR = 50  # m further to a host, to spare each metre by which it is higher
_FURTHEST = 3  # cells' widths from an offcut to its host


class Parting(NamedTuple):
    """A crest and the faces at which it is held, all in metres."""

    shape: str  # well-known binary, in hexadecimal
    faces: tuple[int, ...]
    floors: tuple[float, ...] = ()  # their sills without it, if it is of earth and so may be cut away
    # On flat cells, its outline at the toes. Beyond that, the cells that it lifted are not the ground.
    toes: str | None = None
    lifted: tuple[tuple[int, float], ...] = ()  # those cells, each with its bed before


class Offcuts(NamedTuple):
    """Polygons in metres, each with the cell that it lies in and the `host` whose water it has.

    One that has no host near it is stranded, as in a narrow median, and keeps the cell that it lies in.
    """

    shapes: Any
    cells: Indices
    hosts: Indices
    homes: Floats  # the middle of the piece whose water that cell holds, or NaN if it is all on the crest

    @classmethod
    def left_by(
        cls, partings: Sequence[Parting], nodes: Floats, corners: Indices, faces: polygons.Faces, bed: Floats
    ) -> Self:
        """Those of a mesh with these nodes, cells' corners, faces and beds."""
        import shapely

        shut = np.concatenate([each.faces for each in partings])
        near = _cells_around(corners, faces.nodes[shut])
        for _ in range(2):
            near = _cells_around(corners, corners[near])
        outlines = polygons.shapes_of(nodes, corners[near])
        crests = shapely.get_parts(shapely.from_wkb([each.shape for each in partings]))
        owners, pieces = polygons.pieces_left(outlines, crests)
        cells, shares = near[owners], shapely.area(pieces) / shapely.area(outlines)[owners]

        pairs = shapely.STRtree(pieces).query(pieces, "dwithin", polygons.GAP / 2)
        keys = polygons.edge_keys(*cells[pairs])
        inner = faces.cells[np.isin(faces.cells, near).all(axis=1)]
        is_across_face = np.isin(keys, polygons.edge_keys(*inner.T))
        is_shut = np.isin(keys, polygons.edge_keys(*faces.cells[shut].T))[is_across_face]
        pairs = pairs[:, is_across_face]

        is_own = _own_pieces(owners, shares > 1 - _SLIVER, pairs[:, ~is_shut], pairs[:, is_shut])
        middles, homes = shapely.get_coordinates(shapely.centroid(pieces)), np.full((len(near), 2), np.nan)
        homes[owners[is_own]] = middles[is_own]
        # The level of a host that is uphill would be drawn as deep water in the offcut.
        distances, falls = np.hypot(*np.subtract(*middles[pairs]).T), np.subtract(*bed[cells[pairs]])
        distances += (_DETOUR * falls).clip(0, 1.5 * distances)
        reaches = _FURTHEST * np.sqrt(shapely.area(outlines))[owners]

        def hosts_among(may_host: Mask) -> Indices:
            nearest = _nearest(may_host, pairs, distances)[1]
            return np.where(
                (nearest >= 0) & shapely.dwithin(pieces, pieces[nearest], reaches), cells[nearest], -1
            )

        lifting = [each for each in partings if each.toes]
        beds_before = {cell: level for each in lifting for cell, level in each.lifted}
        before = np.array([beds_before.get(cell, np.nan) for cell in cells.tolist()])
        is_lifted = ~np.isnan(before)
        hosts, unlifted = hosts_among(is_own), hosts_among(is_own & ~is_lifted)
        # Beyond the toes, a piece of a lifted cell goes with a neighbour, unless that lies below a bank.
        moved = np.flatnonzero((unlifted >= 0) & (bed[unlifted] > before - _BANK))
        banks = shapely.union_all(shapely.from_wkb([each.toes for each in lifting]))
        beyond, rest = shapely.difference(pieces[moved], banks), pieces.copy()
        rest[moved] = shapely.intersection(pieces[moved], banks)

        off = np.flatnonzero(~is_own & (hosts != cells))
        shapes, part = shapely.get_parts(np.append(rest[off], beyond), return_index=True)
        piece, hosts = np.append(off, moved)[part], np.append(hosts[off], unlifted[moved])[part]
        kept = shapely.area(shapes) > _SLIVER * shapely.area(outlines)[owners[piece]]
        piece, hosts = piece[kept], np.where(hosts < 0, cells[piece], hosts)[kept]
        return cls(shapes[kept], cells[piece], hosts, homes[owners[piece]])

    @property
    def stranded(self) -> Any:
        return self.shapes[self.hosts == self.cells]

    def hosted(self, cells: Indices, points_of: Callable[[Indices], Floats]) -> Indices:
        """The cells that some points lie in, but with its host for each point in an offcut.

        `points_of` gives the points, in metres, at some flat indices of `cells`.
        """
        import shapely

        chosen, found = np.flatnonzero(np.isin(cells, self.cells)), cells.copy()
        offcut, point = shapely.STRtree(shapely.points(points_of(chosen))).query(self.shapes, "intersects")
        found.flat[chosen[point]] = self.hosts[offcut]
        return found

    def reshared(self, place: Any, cells: Indices, sizes: Floats) -> tuple[Indices, Floats]:
        """The cells under points, lines or polygons, and their number, length or area in each.

        `cells` and `sizes` go by the cells' outlines. What lies in an offcut is moved to its host.
        """
        import shapely

        measure = (shapely.get_num_coordinates, shapely.length, shapely.area)[shapely.get_dimensions(place)]
        moved = measure(shapely.intersection(self.shapes, place))
        # What lies on a face is in two offcuts, but was counted in only one of their cells.
        moved = np.minimum(moved, np.bincount(cells, sizes, self.cells.max() + 1)[self.cells])
        totals = np.bincount(np.r_[cells, self.cells, self.hosts], np.r_[sizes, -moved, moved])
        kept = np.flatnonzero(totals > _SLIVER * np.bincount(cells, sizes, len(totals)))
        return kept, totals[kept].astype(float)


class OffcutFinder:
    """Finds the offcuts of a few partings at a time, since each edit asks only about its own place."""

    def __init__(
        self, partings: Sequence[Parting], nodes: Floats, corners: Indices, faces: polygons.Faces, bed: Floats
    ) -> None:
        self._partings, self._mesh = partings, (nodes, corners, faces, bed)
        self._found: dict[tuple[int, ...], Offcuts] = {}
        self._low, self._high = np.zeros((2, len(partings), 2))
        for at, each in enumerate(partings):
            ends = nodes[faces.nodes[[*each.faces]]]
            margin = 2 * _FURTHEST * np.abs(np.diff(ends, axis=1)).max()
            self._low[at], self._high[at] = ends.min(axis=(0, 1)) - margin, ends.max(axis=(0, 1)) + margin

    def near(self, *box: float) -> Offcuts | None:
        """Those of the partings near a box, if there are any."""
        near = tuple(np.flatnonzero(((self._low <= box[2:]) & (self._high >= box[:2])).all(axis=1)).tolist())
        if not near:
            return None
        if near not in self._found:
            self._found[near] = Offcuts.left_by([self._partings[at] for at in near], *self._mesh)
        return self._found[near] if len(self._found[near].cells) else None


def _cells_around(corners: Indices, nodes: Indices) -> Indices:
    return np.flatnonzero(np.isin(corners, nodes[nodes >= 0]).any(axis=1))


def _own_pieces(owners: Indices, is_whole: Mask, joined: Indices, parted: Indices) -> Mask:
    """The pieces whose water their cells hold. Pairs of them touch across open faces, or across shut ones.

    Of two pieces of a cell, or two that touch across a shut face, only one can be so. It is that which is
    fewer open faces from a cell that is not cut.
    """
    steps = _nearest(is_whole, joined, np.ones(joined.shape[1]))[0]
    is_behind = (steps > 1) & np.isin(np.arange(len(steps)), parted[0, is_whole[parted[1]]])
    # A row of offcuts is joined to the rest round the crest's end, so no way may lead along it.
    joined = joined[:, ~is_behind[joined].any(axis=0)]
    steps = _nearest(is_whole, joined, np.ones(joined.shape[1]))[0]
    in_cell, across = np.full(owners.max() + 1, np.inf), np.full(len(steps), np.inf)
    np.minimum.at(in_cell, owners, steps)
    np.minimum.at(across, parted[0], steps[parted[1]])
    is_best = (steps <= in_cell[owners]) & (steps <= across)
    is_own: Mask = (steps <= 1) | (is_best & np.isin(np.arange(len(steps)), joined))
    return is_own


def _nearest(is_start: Mask, pairs: Indices, lengths: Floats) -> tuple[Floats, Indices]:
    """Each piece's distance from the nearest start by way of some pairs, and that start, or -1."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    graph = csr_array((lengths, tuple(pairs.astype(np.int32))), shape=(len(is_start),) * 2)
    starts = np.flatnonzero(is_start)
    distances, _, nearest = dijkstra(graph, indices=starts, min_only=True, return_predecessors=True)
    return distances, nearest.clip(min=-1)
