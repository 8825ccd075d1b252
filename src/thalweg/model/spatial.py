"""Where a model lies on the map, and the ground's level there."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from thalweg.model.arrays import Floats
from thalweg.units import size_of

Levels = Callable[[Floats], Floats]  # of the ground at (n, 2) points, all in metres; NaN in voids


class SpatialReference(NamedTuple):
    """A model's coordinate system. Inside Thalweg, a place is its map coordinates times `size`."""

    crs: str | None  # as WKT
    unit: str = "m"

    @property
    def size(self) -> float:
        """Metres in one unit of the map coordinates."""
        return size_of(self.unit, "length")

    def describe(self, x: float, y: float) -> str:
        """A place given in metres, as a user would find it on a map."""
        return f"x = {x / self.size:.2f}, y = {y / self.size:.2f} {self.unit}"


class Surface(Protocol):
    """The ground's level at any place. Places and levels are in metres, and a void is NaN."""

    @property
    def pixel(self) -> float:
        """The width of the finest pixels."""

    @property
    def origin(self) -> tuple[float, float]:
        """A corner of one of those pixels. A grid that is aligned with it reads them as they are."""

    def grid(self, x: float, y: float, spacing: float, columns: int, rows: int) -> NDArray[np.float32]:
        """The levels at the centres of (rows, columns) squares, eastward and northward of corner (x, y)."""

    def at(self, points: Floats) -> Floats:
        """The levels at (n, 2) points."""
