"""Finding the path of mesh faces that follows a line drawn over the mesh."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thalweg.errors import ConfigError
from thalweg.model.arrays import Floats, Indices
from thalweg.model.mesh import Mesh

_Points = NDArray[Any]  # complex, with y as the imaginary part

_ON_OUTLINE = 0.1  # of a cell's size: a point this near the outline, on either side, was meant to be on it


def trace_line(mesh: Mesh, line: Floats) -> Indices:
    """The nodes, in order, of the chain of faces that lies nearest to the part of `line` that is on the mesh.

    `line` is (points, 2), in metres. The chain goes round a hole, and along the outline where the line
    leaves the mesh and comes back.
    """
    nodes, path = mesh.nodes @ (1, 1j), list[int]()
    points = line @ (1, 1j)
    points = np.compress(np.append(True, np.diff(points) != 0), points)
    if len(points) < 2:
        raise ConfigError("a line needs two different points")
    stops = _stops(mesh, nodes, points)
    for (start, first), (end, last) in pairwise(stops):
        for node in _nearest_chain(mesh, nodes, start, end, first, last):
            if len(path) > 1 and node == path[-2]:  # a step out to a corner and back again
                path.pop()
            elif not path or node != path[-1]:
                path.append(node)
    if len(path) < 2:
        raise ConfigError("the line is shorter than a cell there" if stops else "the line misses the mesh")
    return np.array(path)


def _stops(mesh: Mesh, nodes: _Points, points: _Points) -> list[tuple[complex, int]]:
    """The line's points on the mesh and crossings of the outline, in order, each with a node beside it."""
    is_outer, stops = mesh.faces.cells[:, 1] < 0, []
    outline, sizes = mesh.faces.nodes[is_outer], np.sqrt(mesh.areas[mesh.faces.cells[is_outer, 0]])
    firsts, lasts = nodes[outline].T

    def add(point: complex, candidates: Indices) -> None:
        stops.append((point, int(candidates[np.abs(nodes[candidates] - point).argmin()])))

    for index, point in enumerate(points):
        gaps = _distances(point, firsts, lasts) / sizes
        if gaps.min() < _ON_OUTLINE:
            add(point, outline[gaps.argmin()])
        elif (cell := mesh.cell_around(point.real, point.imag)) is not None:
            add(point, mesh.cells[cell][mesh.cells[cell] >= 0])
        if index + 1 < len(points):
            # Seen from this segment, which then runs from 0 to 1 along the real axis.
            segment = points[index + 1] - point
            a, b = ((nodes[outline] - point) / segment).T
            astride = np.flatnonzero((a.imag > 0) != (b.imag > 0))
            a, b = a[astride], b[astride]
            shares = a.real + (b.real - a.real) * a.imag / (a.imag - b.imag)
            for share, face in sorted(zip(shares, astride, strict=True)):
                if 0 <= share <= 1:
                    add(point + share * segment, outline[face])
    return stops


def _distances(point: complex | _Points, start: complex | _Points, end: complex | _Points) -> Floats:
    """From a point to the segment between `start` and `end`. There may be many points, or many segments."""
    share = np.asarray((point - start) / (end - start)).real.clip(0, 1)
    return np.asarray(np.abs(start + share * (end - start) - point))


def _nearest_chain(
    mesh: Mesh, nodes: _Points, start: complex, end: complex, first: int, last: int
) -> list[int]:
    """The nodes from `first` to `last` that leave the least area between them and the segment."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import dijkstra

    if first == last or start == end:
        return [first, last]
    distances = _distances(nodes, start, end)
    reach = 2 * max(distances[first], distances[last], 0.01 * abs(end - start))
    while True:  # a narrow corridor is quick to search, and a wider one may be needed to pass a hole
        is_near = distances <= reach
        a, b = mesh.faces.nodes[is_near[mesh.faces.nodes].all(axis=1)].T
        lengths = np.abs(nodes[a] - nodes[b])
        costs = lengths * (distances[a] + distances[b] + 0.01 * lengths)
        graph = coo_array((costs, (a, b)), shape=(len(nodes),) * 2)
        previous = dijkstra(graph, directed=False, indices=last, return_predecessors=True)[1]
        if previous[first] >= 0:
            break
        if is_near.all():
            raise ConfigError("the line joins two parts of the mesh that share no face; draw one for each")
        reach *= 4
    chain = [first]
    while chain[-1] != last:
        chain.append(int(previous[chain[-1]]))
    return chain
