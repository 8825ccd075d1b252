"""Make a graph's edges meet only at nodes, and close up the gaps that would give slivers.

Edges of the `rigid` kind, or a greater one, keep their places. Others give way to them and to each other.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from thalweg.meshing.layout.graph import Graph, TangleError
from thalweg.meshing.layout.segments import (
    EXACT,
    SegmentTree,
    SizeAt,
    along,
    chop,
    meeting,
    project,
)
from thalweg.model.arrays import Floats, Indices, Mask, least_of
from thalweg.model.polygons import edge_keys, groups

# Of the cell size: nearer nodes and edges are joined. It turns a face by two degrees, and moves a breakline
# by less than the tables search for its crest, in cells of up to 100 pixels.
SNAP = 0.03
# Snapping can undo itself where many lines crowd, so it stops after a few rounds. Exact noding then ends.
_SNAPPING_ROUNDS, _MOST_ROUNDS = 4, 30

# What holds a node in place. In a merger, the lesser gives way.
_MIDWAY, _LOOSE, _SLIDING, _FIXED = range(4)


def noded(graph: Graph, size_at: SizeAt, rigid: int, fresh: Mask | None = None, snap: bool = True) -> Graph:
    """The graph with a node wherever edges meet.

    Args:
        fresh: The nodes whose edges may meet others, if not all.
        snap: Whether to join what is within `SNAP`, and not only what touches.
    """
    fresh = np.ones(len(graph.nodes), bool) if fresh is None else fresh.copy()
    snapping_rounds = _SNAPPING_ROUNDS if snap else 0
    unmerged = np.ones(len(graph.nodes), bool)
    for number in range(_MOST_ROUNDS):
        tolerance = SNAP if number < snapping_rounds else EXACT
        graph, merged = _welded(graph, size_at, unmerged)
        if tolerance > EXACT:
            graph, snapped = _merged(graph, size_at, rigid, unmerged | merged)
            merged |= snapped
        graph, fresh = _split(graph, size_at, rigid, fresh | merged, tolerance)
        unmerged = fresh | np.pad(merged, (0, len(fresh) - len(merged)))
        if not unmerged.any():
            return graph
    raise TangleError(graph.nodes[unmerged.argmax()])


def _holds(graph: Graph, rigid: int) -> Indices:
    lines = graph.only(graph.kinds >= rigid)
    return np.select(
        [lines.straight(), (lines.degrees > 0) | graph.pinned, graph.straight()],
        [_SLIDING, _FIXED, _MIDWAY],
        _LOOSE,
    )


def _close_nodes(graph: Graph, size_at: SizeAt, among: Mask, tolerance: float) -> Indices:
    """Pairs of nodes within `tolerance` cell sizes, of which the first is `among` those given."""
    used = np.flatnonzero(graph.degrees)
    asked = used[among[used]]
    reach = tolerance * size_at(graph.nodes[asked])
    tree = KDTree(graph.nodes[used], balanced_tree=False, compact_nodes=False)
    distances, found = tree.query(graph.nodes[asked], 4, distance_upper_bound=reach.max(initial=0))
    row, column = np.nonzero(distances < reach[:, None])
    one, other = asked[row], used[found[row, column]]
    return np.column_stack([one[one != other], other[one != other]])


def _renamed(graph: Graph, names: Indices) -> Graph:
    pinned = np.bincount(names, graph.pinned, len(names)) > 0
    return replace(graph, edges=names[graph.edges], pinned=pinned).without_repeats()


def _welded(graph: Graph, size_at: SizeAt, among: Mask) -> tuple[Graph, Mask]:
    """The graph with one node for those that are in one place, and the nodes that took others' edges."""
    clusters = groups(_close_nodes(graph, size_at, among, EXACT), len(graph.nodes))
    kinds = np.zeros(len(graph.nodes))
    np.maximum.at(kinds, graph.edges.ravel(), graph.kinds.repeat(2).astype(float))
    names = least_of(clusters, -kinds)[clusters]
    return _renamed(graph, names), np.bincount(names, minlength=len(names)) > 1


def _merged(graph: Graph, size_at: SizeAt, rigid: int, among: Mask) -> tuple[Graph, Mask]:
    """The graph with nodes moved onto close ones, and the nodes that were part of any such pair."""
    pairs, holds = _close_nodes(graph, size_at, among, SNAP), _holds(graph, rigid)
    rank = (holds * 64 + graph.degrees.clip(max=63)) * len(holds) + np.arange(len(holds))
    mover, keeper = np.take_along_axis(pairs, rank[pairs].argsort(axis=1), axis=1).T
    is_on_one_line = np.isin(edge_keys(mover, keeper), edge_keys(*graph.edges[graph.kinds >= rigid].T))
    can_move = (holds[mover] < _SLIDING) | (holds[mover] == _SLIDING) & is_on_one_line
    mover, keeper = mover[can_move], keeper[can_move]
    # A node that moves takes none with it, or a row of close nodes would all end in one place.
    stays, names = ~np.isin(keeper, mover), np.arange(len(holds))
    names[mover[stays]] = keeper[stays]
    return _renamed(graph, names), np.isin(np.arange(len(names)), keeper)


def _split(graph: Graph, size_at: SizeAt, rigid: int, fresh: Mask, tolerance: float) -> tuple[Graph, Mask]:
    """Split edges where they cross or pass a node. Also returns the nodes that need another look."""
    pairs = _close_edges(graph, size_at, fresh, tolerance)
    nodes, edges, holds = graph.nodes.copy(), graph.edges, _holds(graph, rigid)

    # Each end of each edge of a pair, against the other edge.
    node, edge = edges[pairs].ravel(), pairs[:, ::-1].repeat(2, axis=1).ravel()
    shares, distances = project(nodes[node], nodes[edges[edge]])
    is_rigid, sizes = graph.kinds[edge] >= rigid, size_at(nodes[node])
    may_snap = np.where(is_rigid, holds[node] < _SLIDING, True)
    touches = distances < np.where(may_snap, tolerance, EXACT / 2) * sizes
    touches &= (shares > 0) & (shares < 1) & (node != edges[edge, 0]) & (node != edges[edge, 1])
    if tolerance == EXACT:
        touches &= (
            distances < EXACT / 2 * sizes
        )  # under the welding distance, or splits could undo each other
    found = np.flatnonzero(touches)
    # A node joins one edge in each round, and a rigid one first.
    found = found[least_of(node[found], distances[found] / sizes[found] - is_rigid[found])]
    moved = found[is_rigid[found] & may_snap[found]]
    nodes[node[moved]] = along(graph.nodes[edges[edge[moved]]], shares[moved])

    is_apart = (edges[pairs[:, 0], :, None] != edges[pairs[:, 1], None, :]).all(axis=(1, 2))
    is_touching = touches.reshape(-1, 4).any(axis=1)
    others = pairs[is_apart & ~is_touching]
    # The new node lies on the greater kind of edge, where rounding can't bend it.
    others = np.take_along_axis(others, np.argsort(-graph.kinds[others], axis=1, kind="stable"), axis=1)
    on_both = np.column_stack(meeting(*graph.nodes[edges[others.T]]))
    crosses = (np.abs(on_both - 0.5) < 0.5).all(axis=1)
    others, on_both = others[crosses], on_both[crosses]
    crossings = along(graph.nodes[edges[others[:, 0]]], on_both[:, 0])

    again = np.pad(np.zeros(len(nodes), bool), (0, len(crossings)), constant_values=True)
    again[edges[pairs[is_touching]]] = True
    new = len(nodes) + np.arange(len(crossings))
    graph = replace(graph, nodes=np.vstack([nodes, crossings]), pinned=np.pad(graph.pinned, (0, len(new))))
    cuts = (
        np.append(edge[found], others),
        np.append(shares[found], on_both),
        np.append(node[found], new.repeat(2)),
    )
    return _cut(graph, *cuts), again


def _close_edges(graph: Graph, size_at: SizeAt, fresh: Mask, tolerance: float) -> Indices:
    """Pairs of edges that may be within `tolerance` cell sizes, of which at least one has a fresh node."""
    segments, asked = graph.segments, np.flatnonzero(fresh[graph.edges].any(axis=1))
    if not len(asked):
        return np.zeros((0, 2), int)
    pieces, source = chop(segments, size_at, 3)
    piece, found = SegmentTree(segments[asked], size_at, 2 * tolerance).near(pieces)
    keys = np.unique(edge_keys(source[piece], asked[found]), return_counts=True)[0]
    one, other = keys >> 32, keys & 0xFFFFFFFF
    return np.column_stack([one[one != other], other[one != other]])


def _cut(graph: Graph, edge: Indices, share: Floats, node: Indices) -> Graph:
    """The graph with each `edge` led through its `node`, at a `share` of its length."""
    count = len(graph.edges)
    edge = np.concatenate([np.arange(count), edge, np.arange(count)])
    node = np.concatenate([graph.edges[:, 0], node, graph.edges[:, 1]])
    order = np.lexsort((np.concatenate([np.zeros(count), share, np.ones(count)]), edge))
    edge, node = edge[order], node[order]
    is_piece = edge[:-1] == edge[1:]
    edges = np.column_stack([node[:-1], node[1:]])[is_piece]
    return replace(graph, edges=edges, kinds=graph.kinds[edge[1:][is_piece]]).without_repeats()
