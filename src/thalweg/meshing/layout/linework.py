"""The outline and the breaklines as one graph, in which lines that nearly meet do meet."""

from dataclasses import replace

import numpy as np
import shapely
from shapely.ops import substring

from thalweg.meshing.layout.graph import CREST, WALL, Graph
from thalweg.meshing.layout.noding import SNAP, noded
from thalweg.meshing.layout.segments import (
    SegmentTree,
    Shapes,
    SizeAt,
    along,
    chop,
    dot,
    norm,
    segments_of,
    unit,
)
from thalweg.meshing.layout.thinning import thinned_lines
from thalweg.model.arrays import Floats, least_of

# Of the cell size: a breakline that ends this near another line is led on to it. If the gap is real, the
# faces across it have the gap's ground, and pass its water.
_GAP = 0.5


def linework(
    outline: shapely.Geometry, breaklines: Shapes, ends: Floats, size_at: SizeAt, slack: float
) -> Graph:
    """The lines that faces must follow. The outline has a node near each of `ends`."""
    walls = Graph.of(segments_of(shapely.get_rings(shapely.get_parts(outline)))[0], WALL)
    graph = noded(_with_ends(walls, ends, size_at), size_at, WALL, snap=False)
    if not len(breaklines):
        return graph
    lines = thinned_lines(chains_of(shapely.union_all(breaklines)), size_at, slack)
    # Lines that run together are joined at their nodes, so they need one in each cell.
    graph += Graph.of(chop(segments_of(lines)[0], size_at, 1)[0], CREST)
    graph = _inside(noded(noded(graph, size_at, WALL, snap=False), size_at, WALL), outline)
    graph = _inside(noded(graph + Graph.of(_links(graph, size_at), CREST), size_at, WALL), outline)
    return graph.bypassing(graph.straight())


def chains_of(lines: shapely.Geometry) -> Shapes:
    """Lines joined end to end wherever just two meet."""
    chains: Shapes = shapely.get_parts(shapely.line_merge(lines))
    return chains


def _with_ends(walls: Graph, ends: Floats, size_at: SizeAt) -> Graph:
    """The outline, and a pinned node on it for each end that is not at a corner already."""
    found = SegmentTree(walls.segments, size_at).nearest(ends, size_at(ends))
    segments, reach = walls.segments[found.segment], SNAP / 10 * size_at(found.foot)
    is_new = norm(segments - found.foot[:, None]).min(axis=1) > reach
    # An edge from the segment's start to the new node falls together with the segment, and splits it.
    marks = Graph.of(np.stack([segments[is_new, 0], found.foot[is_new]], axis=1), WALL)
    pinned = np.zeros(len(walls.nodes), bool)
    pinned[walls.edges[found.segment][norm(segments - found.foot[:, None]) <= reach[:, None]]] = True
    return replace(walls, pinned=pinned) + replace(
        marks, pinned=np.isin(marks.nodes @ [1, 1j], found.foot @ [1, 1j])
    )


def _inside(graph: Graph, outline: shapely.Geometry) -> Graph:
    return graph.only((graph.kinds == WALL) | shapely.contains_xy(outline, along(graph.segments, 0.5)))


def _links(graph: Graph, size_at: SizeAt) -> Floats:
    """A segment from each open end of a breakline to the nearest line that is close, and not behind it."""
    crests = graph.segments[graph.kinds == CREST]
    chains = chains_of(shapely.multilinestrings(crests))
    chains = np.concatenate([chains, shapely.reverse(chains)])
    tips = shapely.get_coordinates(shapely.get_point(chains, 0))
    is_open = np.isin(tips @ [1, 1j], graph.nodes[graph.degrees == 1] @ [1, 1j])
    chains, tips = chains[is_open], tips[is_open]
    sizes = size_at(tips)
    tails = np.array([substring(chain, 0, size) for chain, size in zip(chains, sizes, strict=True)], object)
    onward = unit(tips - shapely.get_coordinates(shapely.line_interpolate_point(chains, sizes / 4)))

    others = shapely.linestrings(graph.segments)
    tip, other = shapely.STRtree(others).query(shapely.points(tips), "dwithin", _GAP * sizes)
    links = shapely.get_coordinates(shapely.shortest_line(shapely.points(tips[tip]), others[other]))
    feet = links[1::2]
    is_own = shapely.dwithin(tails[tip], shapely.points(feet), SNAP * sizes[tip])
    fits = ~is_own & (dot(unit(feet - tips[tip]), onward[tip]) > -0.2)
    tip, feet = tip[fits], feet[fits]
    best = least_of(tip, norm(feet - tips[tip]))
    return np.stack([tips[tip[best]], feet[best]], axis=1)
