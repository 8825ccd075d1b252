"""Voronoi cells, cut by the outline and the breaklines.

The lines cut the diagram into pieces, and each piece goes to the nearest seed that no line hides from it. So
faces follow every line, whatever the seeds' places; those decide only how well shaped the cells are.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from thalweg.meshing.layout.graph import CREST, FREE, Graph, Rings, TangleError
from thalweg.meshing.layout.mending import Merger, triangulated
from thalweg.meshing.layout.noding import SNAP, noded
from thalweg.meshing.layout.quality import Outlines, lined_up
from thalweg.meshing.layout.seeds import Seeds
from thalweg.meshing.layout.segments import (
    EXACT,
    SegmentTree,
    SizeAt,
    along,
    cross,
    dot,
    norm,
    spans,
    to_left,
    unit,
)
from thalweg.meshing.layout.voronoi import Voronoi
from thalweg.model.arrays import Floats, Indices, Mask, least_of
from thalweg.model.polygons import edge_keys, groups

_SEEDS_TRIED = 8  # for a piece whose nearest seed is hidden
_LONGEST_RAY = 6.0  # in cell sizes; more than any piece is wide
_RAY_ROUNDS = 4


class Cells(NamedTuple):
    """The cells that are not plain squares."""

    rings: Rings
    is_cell: Mask  # the other rings bound holes, the outside, or squares
    centres: Floats


class Cutter:
    """Makes the cells of some seeds. `lines` holds the edges of the linework."""

    def __init__(self, outline: shapely.Geometry, lines: SegmentTree, seeds: Seeds, size_at: SizeAt) -> None:
        self._outline, self._lines, self._seeds, self._size_at = outline, lines, seeds, size_at
        self._nearest = KDTree(seeds.points)

    def cut(self, linework: Graph) -> Cells:
        """Sound cells whose faces follow the linework."""
        pieces, is_piece = self._pieces(linework)
        graph = self._straightened(self._dissolved(pieces, is_piece))
        rings, is_cell = self._traced(self._mended(graph))
        outlines = Outlines.of(rings, is_cell)
        seeds = self._seeds.points[self._nearest.query(outlines.centroids)[1]]
        return Cells(rings, is_cell, lined_up(rings, is_cell, outlines.centres(seeds)))

    def _traced(self, graph: Graph) -> tuple[Rings, Mask]:
        """A graph's rings, and which have on their left a part of the outline that squares don't fill."""
        rings = Rings(graph)
        longest = rings.segments[least_of(rings.ring, -rings.lengths)]
        middles = along(longest, 0.5)
        within = middles + unit(to_left(spans(longest))) * (EXACT / 10 * self._size_at(middles))[:, None]
        is_square = self._seeds.is_square[self._nearest.query(within)[1]]
        return rings, shapely.contains_xy(self._outline, within) & ~is_square

    def _pieces(self, linework: Graph) -> tuple[Rings, Mask]:
        """The Voronoi diagram and the lines together, as simple rings."""
        points = self._seeds.points
        voronoi = Voronoi(points, self._size_at(points))
        graph = Graph.of(voronoi.edges_of(~self._seeds.is_square), FREE)
        added = linework + Graph.of(voronoi.continuations(self._lines), FREE)
        for number in range(_RAY_ROUNDS):
            fresh = np.repeat([False, True], [len(graph.nodes), len(added.nodes)])
            graph = noded(graph + added, self._size_at, CREST, fresh, snap=number < _RAY_ROUNDS // 2)
            # A free edge with one ring on both sides parts nothing.
            left, right = Rings(graph).beside.T
            graph = graph.only((left != right) | (graph.kinds != FREE))
            rings, is_piece = self._traced(graph)
            if not (is_tangled := is_piece & ~rings.is_simple).any():
                return rings, is_piece
            added = Graph.of(self._rays(rings, is_tangled), FREE)
        raise TangleError(rings.segments[rings.starts[is_tangled.argmax()], 0])

    def _rays(self, rings: Rings, chosen: Mask) -> Floats:
        """Segments that halve rings' reflex corners. They tie a hole, or a line's end, to other edges."""
        arriving, leaving = unit(rings.arriving), unit(spans(rings.segments))
        is_end = (np.abs(cross(arriving, leaving)) < 1e-12) & (dot(arriving, leaving) < 0)
        corners = np.flatnonzero(chosen[rings.ring] & (is_end | (cross(arriving, leaving) < -SNAP)))
        starts, onward = rings.segments[corners, 0], unit(arriving[corners] - leaving[corners])
        rays = np.stack([starts, starts + _LONGEST_RAY * self._size_at(starts)[:, None] * onward], axis=1)
        shares = SegmentTree(rings.graph.segments, self._size_at).first_hit(rays)
        return np.stack([starts, along(rays, shares.clip(max=1))], axis=1)[np.isfinite(shares)]

    def _owners(self, rings: Rings, is_cell: Mask) -> Indices:
        """For each ring, the nearest seed in sight of it; or a negative number of its own."""
        shapes, points = rings.polygons(is_cell), self._seeds.points
        within = shapely.get_coordinates(shapely.centroid(shapes))
        is_outside = ~shapely.contains_xy(shapes, within)
        within[is_outside] = shapely.get_coordinates(shapely.point_on_surface(shapes[is_outside]))
        owners, cells = -1 - np.arange(len(rings)), np.flatnonzero(is_cell)
        for rank in range(1, min(_SEEDS_TRIED, len(points)) + 1):
            seeds = self._nearest.query(within, [rank])[1][:, 0]
            is_seen = self._lines.in_sight(within, points[seeds])
            owners[cells[is_seen]] = seeds[is_seen]
            cells, within = cells[~is_seen], within[~is_seen]
        return owners

    def _dissolved(self, pieces: Rings, is_piece: Mask) -> Graph:
        """Each seed's pieces as one cell, unless that would surround a hole or a breakline."""
        (left, right), count = pieces.beside.T, is_piece[pieces.beside].sum(axis=1)
        # The corners of squares stay, though only two of these edges may meet there.
        pinned = pieces.graph.pinned.copy()
        pinned[pieces.graph.edges[(count == 1) & (pieces.graph.kinds == FREE)]] = True
        graph = replace(pieces.graph, pinned=pinned)
        owners = self._owners(pieces, is_piece)
        is_inner = (owners[left] == owners[right]) & (graph.kinds == FREE)
        cell_of = groups(pieces.beside[is_inner], len(pieces))
        rings = Rings(graph.only(~is_inner))
        spoilt = cell_of[pieces.beside[~is_inner].ravel()[~rings.is_simple[rings.ring_of]]]
        return graph.only((count > 0) & (~is_inner | np.isin(cell_of[left], spoilt)))

    def _straightened(self, graph: Graph) -> Graph:
        """The graph with one face in place of two between the same cells, where nothing is in the way."""
        for _ in range(3):
            graph = graph.bypassing(graph.straight())
            nodes, sides = graph.passing()
            is_free = graph.kinds[sides[:, 0] // 2] == FREE
            nodes, ends = nodes[is_free], graph.edges.ravel()[sides[is_free] ^ 1]
            keys = edge_keys(*ends.T)
            can_go = ~np.isin(keys, edge_keys(*graph.edges.T))
            can_go &= np.isin(np.arange(len(keys)), np.unique(keys, return_index=True)[1])
            # Of two such nodes in a row, one goes at a time.
            can_go &= ~(np.isin(ends, nodes) & (ends < nodes[:, None])).any(axis=1)
            if not can_go.any():
                break
            corners = np.column_stack([nodes, ends])
            used = np.flatnonzero(graph.degrees)
            reach = SNAP / 10 * norm(spans(graph.nodes[ends]))
            triangles = shapely.polygons(graph.nodes[corners])
            triangle, found = shapely.STRtree(shapely.points(graph.nodes[used])).query(
                triangles, "dwithin", reach
            )
            can_go[triangle[(used[found, None] != corners[triangle]).all(axis=1)]] = False
            graph = graph.bypassing(np.isin(np.arange(len(graph.nodes)), nodes[can_go]))
        return graph.bypassing(graph.straight())

    def _mended(self, graph: Graph) -> Graph:
        """The graph with every cell sound, and as few small cells as its lines allow."""
        rings, is_cell = self._traced(graph)
        is_unsound = is_cell.copy()
        is_unsound[is_cell] = ~Outlines.of(rings, is_cell).are_sound()
        if is_unsound.any():
            rings, is_cell = self._traced(triangulated(rings, is_unsound))
        merger = Merger(rings, is_cell, self._size_at(rings.segments[rings.starts, 0]))
        merger.join_across(
            np.flatnonzero(~np.isin(edge_keys(*rings.graph.edges.T), edge_keys(*graph.edges.T)))
        )
        merger.join_small()
        graph = merger.graph
        return graph.bypassing(graph.straight())
