"""An immutable polygon mesh with its bed."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from thalweg.errors import ConfigError
from thalweg.model import polygons
from thalweg.model.arrays import Floats, Indices, Mask
from thalweg.model.offcuts import OffcutFinder, Offcuts, Parting
from thalweg.model.spatial import SpatialReference
from thalweg.model.subgrid import Subgrid
from thalweg.units import size_of, standard_unit

BED_ROUNDING = 0.003  # m: surveys give levels to a hundredth of a foot


def off_tables(bed: Floats, subgrid: Subgrid) -> Mask:
    """The cells whose bed is not where their table begins."""
    return ~(np.abs(bed - subgrid.bed) <= BED_ROUNDING)


def _disagreeing(nodes: Floats, cells: Indices, bed: Floats, node_bed: Floats) -> Mask:
    """A cell's bed may be its nodes' level at its centroid, their mean, or anything between."""
    central = polygons.at_centroids(nodes, cells, node_bed)
    mean = node_bed[cells].mean(axis=1, where=cells >= 0)
    outside: Mask = np.abs(bed - (central + mean) / 2) > np.abs(central - mean) / 2 + BED_ROUNDING
    return outside


CONSTRICTION = np.dtype(
    [
        ("face", "i8"),
        # Shares of its length: outside the buildings, open in its wider cell, and open where narrowest.
        *[(name, "f8") for name in ("clear", "approach", "opening")],
        ("taken", "f8"),  # the opening's velocity heads that the face loses already, by its own narrowness
        ("floor", "f8"),  # the lowest ground at the buildings' walls, or the face's sill if that is higher
        ("top", "f8"),  # the level of their roofs
        ("length", "f8"),  # of the opening, along the flow
    ]
)


@dataclass(frozen=True, eq=False)
class Mesh:
    """A polygon mesh and its ground.

    A run reads the cells' beds and any subgrid tables, and a saved project holds the nodes' beds or the
    tables. So a mesh is refused unless they all describe the same ground.

    Args:
        nodes: The x and y of each node, in metres.
        cells: Each cell's nodes, zero-based, counter-clockwise and padded with -1.
        bed: Each cell's bed level in metres. With `subgrid`, it is the cell's lowest point.
        node_bed: Each node's bed level in metres.
        unit: The unit of the project's own coordinates, in which places are given and reported.
        crs: The coordinate system, as WKT.
        cell_ids: The project's number for each cell, if not 1, 2, 3...
        stated_areas: Each cell's area in m2, where cells have curved sides that `cells` leaves out.
        subgrid: Tables of the ground within each cell and face.
        open_shares: The share of each face's length that passes water, if not all. Faces that zigzag along a
            crest pass only the crest's own length.
        raised_faces: Those that edits of the ground have raised to a crest, on a mesh with subgrid tables.
        constrictions: A `CONSTRICTION` for each face that stands for a building, or a gap between two.
        partings: The embankments and weirs that edits have laid across its cells.
    """

    nodes: Floats
    cells: Indices
    bed: Floats
    node_bed: Floats | None = None
    unit: str = "m"
    crs: str | None = None
    cell_ids: Indices | None = None
    stated_areas: Floats | None = None
    subgrid: Subgrid | None = None
    open_shares: Floats | None = field(default=None, compare=False)  # it follows from edits of the ground
    constrictions: NDArray[Any] | None = None
    raised_faces: Indices | None = field(default=None, compare=False)  # it follows from them too
    partings: tuple[Parting, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "unit", standard_unit(self.unit, "length"))
        for array in (self.nodes, self.cells, self.bed, self.node_bed):
            if array is not None:
                array.setflags(write=False)
        remedy = "change the ground with Mesh.with_node_bed, or give node_bed=None to set the cells alone"
        if self.subgrid:
            if self.subgrid.bed.shape != self.bed.shape:
                raise ConfigError("the subgrid tables are for a mesh with another number of cells")
            remedy = "the tables hold the ground, so change it in HEC-RAS, or convert the model first"
            self._refuse_beds(off_tables(self.bed, self.subgrid), "subgrid tables", remedy)
        if self.node_bed is not None:
            self._refuse_beds(_disagreeing(self.nodes, self.cells, self.bed, self.node_bed), "nodes'", remedy)

    def _refuse_beds(self, disagree: Mask, others: str, remedy: str) -> None:
        if disagree.any():
            raise ConfigError(
                f"the beds of {disagree.sum():,} cell(s) disagree with their {others}, first at "
                f"{self.describe_cell(int(disagree.argmax()))}; {remedy}"
            )

    def with_node_bed(self, levels: Floats) -> Self:
        """The mesh on new ground. The cells' beds follow the nodes'.

        Args:
            levels: Each node's bed level, in metres.
        """
        levels = np.array(levels, dtype=float)
        if self.subgrid:
            raise ConfigError("this mesh's ground is in its subgrid tables, so its nodes can't change it")
        if levels.shape != (len(self.nodes),) or not np.isfinite(levels).all():
            raise ConfigError(f"give one finite level for each of {len(self.nodes):,} nodes")
        mesh = replace(self, bed=polygons.at_centroids(self.nodes, self.cells, levels), node_bed=None)
        # Set afterwards, since the beds agree and comparing them is slow on a large mesh.
        levels.setflags(write=False)
        object.__setattr__(mesh, "node_bed", levels)
        return mesh

    def with_partings(self, partings: Iterable[Parting]) -> Self:
        """The mesh with these embankments and weirs across its cells."""
        if (kept := tuple(dict.fromkeys(each for each in partings if each.faces))) == self.partings:
            return self
        mesh = copy(self)  # this keeps its faces, which are slow to find
        vars(mesh).pop("_finder", None)
        object.__setattr__(mesh, "partings", kept)
        return mesh

    @property
    def cell_count(self) -> int:
        return len(self.cells)

    @property
    def unit_size(self) -> float:
        """Metres in one unit of the project's coordinates."""
        return size_of(self.unit, "length")

    @property
    def reference(self) -> SpatialReference:
        return SpatialReference(self.crs, self.unit)

    @property
    def areas(self) -> Floats:
        return self._areas_and_centroids[0] if self.stated_areas is None else self.stated_areas

    @property
    def centroids(self) -> Floats:
        return self._areas_and_centroids[1]

    @property
    def centres(self) -> Floats:
        """Where each cell's level is computed."""
        return self.subgrid.centres if self.subgrid else self.centroids

    @cached_property
    def faces(self) -> polygons.Faces:
        return polygons.faces_of(self.cells)

    @cached_property
    def sills(self) -> Floats:
        """The level that water must pass to cross each face."""
        first, second = self.faces.cells.T
        sills: Floats = np.maximum(self.bed[first], self.bed[np.where(second < 0, first, second)])
        if self.subgrid:
            sills = np.maximum(sills, self.subgrid.sections.rows[self.subgrid.sections.starts[:-1], 0])
        elif self.node_bed is not None:
            # A levee on one line of nodes stands above the cells on both sides of it.
            crests = self.node_bed[self.faces.nodes].min(axis=1)
            sills = np.where(second < 0, sills, np.maximum(sills, crests))
        return sills

    @cached_property
    def skews(self) -> Floats:
        """Each face's skew: the distance between its two centroids along it, over the distance across it."""
        (start, end), (first, second) = self.faces.nodes.T, self.faces.cells.T
        x, y = (self.nodes[end] - self.nodes[start]).T
        dx, dy = (self.centroids[second] - self.centroids[first]).T
        skews: Floats = np.abs(x * dx + y * dy) / (np.abs(x * dy - y * dx) + 1e-20) * (second >= 0)
        return skews.astype(np.float32)

    @property
    def offcuts(self) -> Offcuts | None:
        """The parts of its cells that the `partings` cut off, if there are any."""
        return self.offcuts_near(-np.inf, -np.inf, np.inf, np.inf)

    def offcuts_near(self, *box: float) -> Offcuts | None:
        """As `offcuts`, but quicker, and sure only within a box: west, south, east and north in metres."""
        return self._finder.near(*box) if self.partings else None

    def hosted(self, cells: Indices, points_of: Callable[[Indices], Floats]) -> Indices:
        """As `cell_at`, for many points that lie in known cells.

        Args:
            cells: The cell around each point, or -1.
            points_of: Gives the points, in metres, at some flat indices of `cells`.
        """
        return self.offcuts.hosted(cells, points_of) if self.offcuts else cells

    def pool_behind(self, path: Indices, level: float) -> Mask:
        """The cells that still water at a level reaches from a path of nodes. A levee keeps it out."""
        is_open, faces = self.sills < level, self.faces_along(path)
        pairs = self.faces.cells[is_open & (self.faces.cells[:, 1] >= 0)]
        pools = polygons.groups(pairs, self.cell_count)
        return np.isin(pools, pools[self.faces.cells[faces[is_open[faces]], 0]])

    def storage_at(self, level: Floats) -> tuple[Floats, Floats]:
        """Each cell's volume (m3) and surface area (m2) at its `level` in metres, which is NaN where dry."""
        level = np.fmax(level, self.bed)
        if not self.subgrid:
            return self.areas * (level - self.bed), self.areas
        return self.subgrid.volumes.at(level, self.areas)

    def faces_along(self, path: Indices) -> Indices:
        """The face between each node of `path` and the next; -1 where no face joins them."""
        wanted = polygons.edge_keys(path[:-1], path[1:])
        found = np.searchsorted(self._face_keys, wanted).clip(max=len(self._face_keys) - 1)
        return np.where(self._face_keys[found] == wanted, found, -1)

    def cell_at(self, x: float, y: float) -> int | None:
        """The cell whose water is at a point given in metres, or None if it is off the mesh.

        It is the cell around the point, unless an embankment or a weir cuts the point off from that.
        """
        cell, offcuts = self.cell_around(x, y), self.offcuts_near(x, y, x, y)
        if cell is None or not offcuts:
            return cell
        return int(offcuts.hosted(np.array([cell]), lambda at: np.array([[x, y]])[at])[0])

    def check_not_stranded(self, x: float, y: float) -> None:
        """Refuse a point, in metres, that embankments cut off from every cell near it."""
        import shapely

        if (offcuts := self.offcuts_near(x, y, x, y)) and shapely.intersects_xy(offcuts.stranded, x, y).any():
            raise ConfigError(
                f"the point at {self.reference.describe(x, y)} lies on a strip behind an embankment that has "
                "no cell of its own; move it, or make the cells there much narrower than the strip"
            )

    def cell_around(self, x: float, y: float) -> int | None:
        """The cell whose outline holds a point given in metres, or None if it is off the mesh."""
        point = np.array([x, y], dtype=float)
        if not np.isfinite(point).all():
            raise ConfigError(f"({x}, {y}) is not a point")
        near = self.cells_in_box(x, y, x, y)
        hits = near[polygons.containing(self.nodes, self.cells[near], point)]
        return int(hits[0]) if len(hits) else None

    def cells_in_box(self, west: float, south: float, east: float, north: float) -> Indices:
        """The cells that may reach into a box, whose sides are given in metres."""
        low, high = self._cell_boxes
        return np.flatnonzero((low[0] <= east) & (west <= high[0]) & (low[1] <= north) & (south <= high[1]))

    def outlines(self, cells: Indices) -> Any:
        """Some cells as Shapely polygons, in metres."""
        return polygons.shapes_of(self.nodes, self.cells[cells])

    def describe_cell(self, cell: int) -> str:
        """A cell as the project's author knows it: by the project's id and coordinates."""
        number = cell + 1 if self.cell_ids is None else self.cell_ids[cell]
        x, y = self.centroids[cell] / self.unit_size
        return f"cell {number} (x = {x:.2f}, y = {y:.2f} {self.unit})"

    @cached_property
    def _areas_and_centroids(self) -> tuple[Floats, Floats]:
        return polygons.areas_and_centroids(self.nodes, self.cells)

    @cached_property
    def _finder(self) -> OffcutFinder:
        return OffcutFinder(self.partings, self.nodes, self.cells, self.faces, self.bed)

    @cached_property
    def _face_keys(self) -> Indices:
        return polygons.edge_keys(*self.faces.nodes.T)

    @cached_property
    def _cell_boxes(self) -> tuple[Floats, Floats]:
        corners = np.where(self.cells < 0, self.cells[:, :1], self.cells)
        low = np.array([axis[corners].min(axis=1) for axis in self.nodes.T])
        high = np.array([axis[corners].max(axis=1) for axis in self.nodes.T])
        margin = 1e-6 * (high - low)
        return low - margin, high + margin
