"""The demo's river as an SRH-2D modeller would mesh it: a ribbon of quadrilaterals set in triangles."""

import numpy as np
from scipy.spatial import Delaunay

from thalweg.demo.valley import (
    HALF_MAP,
    MATERIALS,
    Course,
    flood,
    ground_levels,
    into_hills,
    land_cover,
    meanders,
    oxbow,
)
from thalweg.formats.srh import at_centroids
from thalweg.model import (
    Boundary,
    Case,
    Inflow,
    Mesh,
    MonitorLine,
    MonitorPoint,
    NormalDepth,
    Settings,
    polygons,
)
from thalweg.model.arrays import Floats, Indices
from thalweg.units import HOUR

_CHANNEL_SLOPE = 0.00036  # the river is about twice as long as its valley
_OFFSETS = np.array([-51, -39, -29, -19.5, -10, 0, 10, 19.5, 29, 39, 51])  # of the ribbon's nodes
_RIBBON_STEP = 25.0
_TRIANGLE_SIDE = 24.0


def demo_case() -> Case:
    """The demo's river under a 12-hour flood that peaks at 470 m3/s. It is the same case every time."""
    river = meanders()
    nodes, cells, ribbon = _mesh_around(river)
    node_bed = ground_levels(nodes, river)
    mesh = Mesh(nodes, cells, at_centroids(nodes, cells, node_bed), node_bed)
    midstream = nodes[ribbon[:, len(_OFFSETS) // 2]]
    gauges = [midstream[len(ribbon) // 2], midstream[-20], oxbow()[300]]
    return Case(
        name="Meander",
        mesh=mesh,
        materials=MATERIALS,
        cell_materials=land_cover(mesh.centroids, river),
        boundaries=(
            Boundary(1, "upstream", _valley_end(nodes, 0.0), Inflow(flood())),
            Boundary(2, "downstream", _valley_end(nodes, nodes[:, 0].max()), NormalDepth(_CHANNEL_SLOPE)),
        ),
        settings=Settings(end_time=12 * HOUR, output_interval=HOUR, source_step=5.0),
        monitor_points=tuple(MonitorPoint(id, *(at.round() + 3).tolist()) for id, at in enumerate(gauges, 1)),
        monitor_lines=(MonitorLine(3, ribbon[len(ribbon) // 2]),),
    )


def _mesh_around(river: Course) -> tuple[Floats, Indices, Indices]:
    """The mesh's nodes and cells, and the indices of the channel's nodes by station and offset."""
    stations = np.linspace(0, len(river.points) - 1, round(len(river.points) / _RIBBON_STEP)).astype(int)
    sections = river.sections(_OFFSETS)[stations]
    ribbon = np.arange(sections.size // 2).reshape(sections.shape[:2])
    quads = np.stack([ribbon[:-1, :-1], ribbon[1:, :-1], ribbon[1:, 1:], ribbon[:-1, 1:]], axis=-1)

    rim, inner = _floodplain_nodes(river, sections)
    nodes = np.vstack([sections.reshape(-1, 2), rim, inner])
    movable = np.arange(len(nodes)) >= len(nodes) - len(inner)
    corners = np.concatenate([ribbon[:, 0], ribbon[:, -1], np.arange(ribbon.size, len(nodes))])
    for _ in range(5):
        triangles = corners[Delaunay(nodes[corners]).simplices]
        triangles = triangles[np.abs(river.locate(nodes[triangles].mean(axis=1))[0]) > _OFFSETS[-1]]
        # Moving each node towards its larger triangles evens out the seam along the ribbon.
        for _ in range(4):
            areas, middles = polygons.areas_and_centroids(nodes, triangles)
            x, y, weight = (
                np.bincount(triangles.ravel(), (areas * each).repeat(3)) for each in (*middles.T, 1)
            )
            nodes[movable] = np.column_stack([x, y])[movable] / weight[movable, None]
    cells = np.vstack([quads.reshape(-1, 4), np.pad(triangles, ((0, 0), (0, 1)), constant_values=-1)])
    return nodes.round(2), cells, ribbon


def _floodplain_nodes(river: Course, sections: Floats) -> tuple[Floats, Floats]:
    """Evenly spaced nodes on the map's rim, and a triangular lattice inside it, both clear of the ribbon."""

    def spaced(start: float, end: float, step: float = _TRIANGLE_SIDE) -> Floats:
        return np.linspace(start, end, round(abs(end - start) / step) + 1)

    x, y = np.meshgrid(
        spaced(0, river.points[-1, 0], _TRIANGLE_SIDE * np.sqrt(0.75)),
        spaced(-HALF_MAP, HALF_MAP, _TRIANGLE_SIDE / 2),
    )
    grid = np.stack([x, y], axis=-1)
    row, column = np.indices(x.shape)
    lattice = grid[2:-2, 1:-1][(row + column)[2:-2, 1:-1] % 2 == 0]
    rim = [grid[0], grid[-1]]
    for section in (sections[0], sections[-1]):
        for (end, bank), edge in ((section[0], -HALF_MAP), (section[-1], HALF_MAP)):
            across = spaced(bank, edge)[1:-1]
            rim.append(np.column_stack([np.full(len(across), end), across]))
    clear = np.abs(river.locate(lattice)[0]) > _OFFSETS[-1] + 0.3 * _TRIANGLE_SIDE
    return np.vstack(rim), lattice[clear]


def _valley_end(nodes: Floats, x: float) -> Indices:
    """The nodes across the valley floor at one end of the map."""
    across = np.flatnonzero((nodes[:, 0] == x) & (into_hills(nodes) < 60))
    return across[np.argsort(nodes[across, 1])]
