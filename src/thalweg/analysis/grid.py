"""Square pixels over a mesh, in the project's own coordinates."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from thalweg.analysis.raster import Raster
from thalweg.errors import ConfigError
from thalweg.model import Mesh
from thalweg.model.arrays import Floats, Indices
from thalweg.model.polygons import sides_of
from thalweg.model.spatial import Surface

MAX_PIXELS = 16_000_000
_USUAL_PIXELS = 4_000_000  # at most, unless a size is asked for
_PIXELS_ACROSS_CELL, _PIXELS_ACROSS_SPLIT_CELL = 4, 12
_ROUNDING = 1e-6  # of a pixel
_NEAR_ENOUGH = 0.2  # of a halving: cells are seldom of exactly their stated size


@dataclass(frozen=True, eq=False)
class Grid:
    """The pixels of a map. Lengths are in the mesh's own unit, and row 0 is the southernmost."""

    mesh: Mesh
    corner: Floats  # the south-western
    pixel_size: float
    width: int
    height: int

    @classmethod
    def over(cls, mesh: Mesh, pixel_size: float | None = None, splits_cells: bool = False) -> Self:
        """A grid that covers `mesh`. Its corners are multiples of the pixel size, so that two runs line up.

        `splits_cells` makes the default pixels finer, for a shore that runs through cells.
        """
        nodes = mesh.nodes[np.unique(mesh.cells[mesh.cells >= 0])] / mesh.unit_size
        low, high = nodes.min(axis=0), nodes.max(axis=0)
        area = float(np.prod(high - low))
        if pixel_size is None:
            across = _PIXELS_ACROSS_SPLIT_CELL if splits_cells else _PIXELS_ACROSS_CELL
            wanted = _round_sizes(_narrow_cell(mesh) / across)[0]
            pixel_size = max(wanted, _round_sizes(math.sqrt(area / _USUAL_PIXELS))[1])
        if not 0 < pixel_size <= (high - low).max():
            raise ConfigError(
                f"a pixel must be above 0 and at most {(high - low).max():.6g} {mesh.unit} wide"
            )
        if pixel_size**2 * MAX_PIXELS < np.prod(high - low + 2 * pixel_size):
            fitting = _round_sizes(1.01 * math.sqrt(area / MAX_PIXELS))[1]
            raise ConfigError(
                f"pixels of {pixel_size:g} {mesh.unit} would number over {MAX_PIXELS:,}; "
                f"try {fitting:g} {mesh.unit} or more"
            )
        first = np.floor(low / pixel_size)
        width, height = np.ceil(high / pixel_size) - first
        return cls(mesh, first * pixel_size, pixel_size, int(width), int(height))

    @classmethod
    def along(cls, mesh: Mesh, surface: Surface) -> Self:
        """A grid that covers `mesh` with a terrain's own pixels, halved or doubled as the cells need."""
        nodes = mesh.nodes[np.unique(mesh.cells[mesh.cells >= 0])]
        widest = math.sqrt(np.quantile(mesh.areas, 0.1)) / _PIXELS_ACROSS_CELL
        narrowest = math.sqrt(np.ptp(nodes, axis=0).prod() / _USUAL_PIXELS)
        return cls.around(mesh, nodes, surface, fitting_pixel(surface.pixel, narrowest, widest))

    @classmethod
    def around(cls, mesh: Mesh, points: Floats, surface: Surface, pixel: float) -> Self:
        """A grid that covers `points` and lines up with a terrain. They and `pixel` are in metres."""
        places = (points - surface.origin) / pixel
        first = np.floor(places.min(axis=0) + _ROUNDING)
        width, height = np.ceil(places.max(axis=0) - _ROUNDING) - first
        corner = (surface.origin + first * pixel) / mesh.unit_size
        return cls(mesh, corner, pixel / mesh.unit_size, int(width), int(height))

    def levels_of(self, surface: Surface) -> Floats:
        """The ground at each pixel's centre, in metres."""
        (x, y), size = self.corner * self.mesh.unit_size, self.pixel_size * self.mesh.unit_size
        return surface.grid(x, y, size, self.width, self.height).astype(float)

    def cells_among(self, cells: Indices) -> Indices:
        """The cell around each pixel's centre, or -1, for a grid that covers only these cells."""
        corners = self.mesh.cells[cells]
        used = np.unique(corners[corners >= 0])
        nodes = (self.mesh.nodes[used] / self.mesh.unit_size - self.corner) / self.pixel_size
        corners = np.where(corners < 0, -1, np.searchsorted(used, corners))
        return np.append(cells, -1)[Raster(nodes, corners, self.width, self.height).cell]

    @cached_property
    def cell(self) -> Indices:
        """The cell whose water is at each pixel's centre, or -1."""
        nodes = (self.mesh.nodes / self.mesh.unit_size - self.corner) / self.pixel_size
        around = Raster(nodes, self.mesh.cells, self.width, self.height).cell
        return self.mesh.hosted(around, lambda pixels: self.centres(pixels) * self.mesh.unit_size)

    def paint(self, cell_values: Floats) -> Floats:
        """Each pixel takes the value of its `cell`, or NaN."""
        return np.append(cell_values, np.nan)[self.cell]

    def centres(self, pixels: Indices) -> Floats:
        """The x and y of the centres of `pixels`, which are numbered row by row."""
        row, column = np.divmod(pixels, self.width)
        points: Floats = self.corner + (np.column_stack([column, row]) + 0.5) * self.pixel_size
        return points

    def sample(self, pixel_values: Floats, points: Floats) -> Floats:
        """The value of the pixel under each point, or of the nearest one off the grid."""
        column, row = np.moveaxis((points - self.corner) // self.pixel_size, -1, 0).astype(int)
        values: Floats = pixel_values[row.clip(0, self.height - 1), column.clip(0, self.width - 1)]
        return values


def fitting_pixel(pixel: float, narrowest: float, widest: float) -> float:
    """A pixel halved until it is no more than `widest`, and then doubled until it is at least `narrowest`."""
    pixel /= 2 ** max(math.ceil(math.log2(pixel / widest) - _NEAR_ENOUGH), 0)
    return float(pixel * 2 ** max(math.ceil(math.log2(narrowest / pixel)), 0))


def _narrow_cell(mesh: Mesh) -> float:
    """A width that all but a few slivers exceed."""
    sides = sides_of(mesh.cells)
    perimeters = np.bincount(sides.cell, np.hypot(*(mesh.nodes[sides.end] - mesh.nodes[sides.start]).T))
    return float(np.quantile(4 * mesh.areas / perimeters, 0.01)) / mesh.unit_size


def _round_sizes(size: float) -> tuple[float, float]:
    """The nearest round sizes below and above `size`: 1, 2 or 5 times a power of ten."""
    power = math.floor(math.log10(size))
    sizes = [float(f"{step}e{power}") for step in (0.5, 1, 2, 5, 10, 20)]
    return max(each for each in sizes if each <= size), min(each for each in sizes if each >= size)
