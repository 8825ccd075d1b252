"""The plan of a mesh: its nodes and cells, from an outline, a cell size and guides.

`sizing` says how large cells are at each place, `banks` and `linework` give the lines that faces must follow,
`seeds` places the cells, and `cutting` makes them. All work from the outline's south-west corner, where map
coordinates in the millions lose no digits.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from thalweg.errors import ConfigError
from thalweg.meshing.layout.banks import Channel, bank_lines
from thalweg.meshing.layout.checks import check_cell_count, checked_outline, guides_on
from thalweg.meshing.layout.cutting import Cells, Cutter
from thalweg.meshing.layout.graph import CREST, WALL, TangleError
from thalweg.meshing.layout.lattice import Squares
from thalweg.meshing.layout.linework import linework
from thalweg.meshing.layout.seeds import place_seeds
from thalweg.meshing.layout.segments import EXACT, SegmentTree
from thalweg.meshing.layout.sizing import Sizing
from thalweg.meshing.layout.thinning import thinned_outline
from thalweg.meshing.ragged import ranges
from thalweg.model import polygons
from thalweg.model.arrays import Floats, Indices
from thalweg.model.guides import BoundaryEnd, Breakline, Guide, distinct
from thalweg.model.spatial import SpatialReference


class Layout(NamedTuple):
    """A mesh in plan, in metres."""

    nodes: Floats
    cells: Indices  # as `Mesh.cells`
    centres: Floats  # where each cell's level is computed
    crest_faces: Indices  # those of `polygons.faces_of(cells)` that lie along breaklines


def lay_out(
    outline: shapely.Geometry,
    cell_size: float,
    guides: Iterable[Guide],
    reference: SpatialReference,
    slack: float = np.inf,
    channels: Iterable[Channel] = (),
) -> Layout:
    """Voronoi cells that fill an outline. They are squares wherever nothing disturbs them.

    Args:
        outline: A polygon or multipolygon, in metres.
        cell_size: The width of the cells, in metres, where no guide makes them smaller.
        guides: What the faces must follow, and where cells are smaller. Their order does not matter.
        reference: The coordinate system in which errors give places.
        slack: The furthest that a breakline may move as its vertices are thinned, in metres.
        channels: Faces follow their banks, where no breakline is near.
    """
    if not 0 < cell_size < np.inf:
        raise ConfigError(f"the cell size must be more than 0, not {cell_size:g} m")
    outline, guides = checked_outline(outline, reference), distinct(guides)
    parts = guides_on(outline, guides, cell_size, reference)
    refinements = [(part, guide.cell_size) for guide, part in parts if guide.cell_size]
    check_cell_count(outline, cell_size, refinements, reference)

    origin = np.array(outline.bounds[:2])

    def moved(shapes: shapely.Geometry) -> shapely.Geometry:
        return shapely.transform(shapes, lambda points: points - origin)

    outline = moved(outline)
    sizing = Sizing(outline, cell_size, [(moved(part), size) for part, size in refinements])
    breaklines = shapely.get_parts([part for guide, part in parts if isinstance(guide, Breakline)])
    ends = shapely.get_coordinates([guide.shape for guide in guides if isinstance(guide, BoundaryEnd)])
    breaklines = moved(breaklines[shapely.length(breaklines) > 0])
    drawn = np.append(breaklines, outline.boundary)
    banks = bank_lines((each.moved(-origin) for each in channels), drawn, sizing.at)
    try:
        plan = _plan(outline, sizing, np.append(breaklines, banks), ends - origin, slack)
    except TangleError as error:
        raise ConfigError(
            f"no usable cells can be made at {reference.describe(*error.args[0] + origin)}, where the "
            "outline or breaklines are too tangled; simplify them there, or make the cells smaller"
        ) from error
    crests = _off_banks(plan, breaklines, banks) if len(banks) else plan.crest_faces
    return Layout(plan.nodes + origin, plan.cells, plan.centres + origin, crests)


def _off_banks(plan: Layout, breaklines: np.ndarray, banks: np.ndarray) -> Indices:
    """The crest faces that are on no traced bank. No one has said that a ridge near one is unbroken."""
    middles = plan.nodes[polygons.faces_of(plan.cells).nodes[plan.crest_faces]].mean(axis=1)
    nearest = shapely.STRtree(np.append(breaklines, banks)).nearest(shapely.points(middles))
    faces: Indices = plan.crest_faces[nearest < len(breaklines)]
    return faces


def _plan(
    outline: shapely.Geometry, sizing: Sizing, breaklines: np.ndarray, ends: Floats, slack: float
) -> Layout:
    outline = thinned_outline(outline, sizing.at)
    shapely.prepare(outline)
    graph = linework(outline, breaklines, ends, sizing.at, slack)
    lines = SegmentTree(graph.segments, sizing.at)
    seeds = place_seeds(outline, graph, lines, sizing)
    return _assembled(Cutter(outline, lines, seeds, sizing.at).cut(graph), seeds.squares)


def _assembled(cut: Cells, lattices: Sequence[Squares]) -> Layout:
    """One mesh of the cut cells and the squares, numbered from south to north."""
    rings, graph = cut.rings, cut.rings.graph
    counts, sides = rings.counts[cut.is_cell], cut.is_cell[rings.ring]
    used, corners = np.unique(rings.origins[sides], return_inverse=True)
    nodes, centres = [graph.nodes[used]], np.vstack([cut.centres, *(each.centres for each in lattices)])
    cells = np.full((len(centres), max(counts.max(), 4)), -1, np.int32)
    cells[np.arange(len(counts)).repeat(counts), ranges(np.zeros_like(counts), counts)] = corners

    tree, row = KDTree(nodes[0]), len(counts)
    for squares in lattices:
        points, quads = squares.nodes_and_cells()
        names = tree.query(points, distance_upper_bound=EXACT * squares.size)[1]
        is_new = names == len(used)
        names[is_new] = sum(map(len, nodes)) + np.arange(is_new.sum())
        nodes.append(points[is_new])
        cells[row : row + len(quads), :4], row = names[quads], row + len(quads)
    order = np.lexsort((centres[:, 0], centres[:, 1] // lattices[-1].size))
    cells, points = cells[order], np.vstack(nodes)

    # The faces that have one cell must be the outline's edges. Any other would be a gap or an overlap.
    faces = polygons.faces_of(cells)
    keys = polygons.edge_keys(*faces.nodes.T)
    walls, crests = (
        polygons.edge_keys(*np.searchsorted(used, graph.edges[graph.kinds == kind]).T)
        for kind in (WALL, CREST)
    )
    if len(strays := np.setxor1d(keys[faces.cells[:, 1] < 0], walls)):
        raise TangleError(points[strays[0] >> 32])
    return Layout(points, cells, centres[order], np.sort(np.searchsorted(keys, crests)))
