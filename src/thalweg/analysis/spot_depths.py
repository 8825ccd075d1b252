"""The ground and the depth at points of a meshed model. A cell's own are those of its lowest point."""

import numpy as np

from thalweg.analysis.draping import drape_on_surface
from thalweg.analysis.grid import Grid
from thalweg.analysis.layers import cell_values
from thalweg.analysis.own_terrain import OwnTerrain
from thalweg.analysis.runoff import without_runoff
from thalweg.model import Solution
from thalweg.model.arrays import Floats


class SpotDepths:
    """The pixels of a solution's depth map, at the stored time `index` or, with None, at its peak."""

    def __init__(self, solution: Solution, index: int | None, terrain: OwnTerrain) -> None:
        flood, self._grid = without_runoff(solution), Grid.along(solution.mesh, terrain.surface)
        drape = drape_on_surface(flood, index, self._grid, terrain)
        assert drape.ground is not None
        depths = np.nan_to_num(drape.pixel_values("depth", cell_values(flood, "depth", index)))
        is_known = (self._grid.cell >= 0) & ~np.isnan(drape.ground)
        self._layers = {"ground": np.where(is_known, drape.ground, np.nan), "depth_over_ground": depths}

    def at(self, point: Floats) -> dict[str, float]:
        """The `ground` and the `depth_over_ground` at a point, all in metres. Empty where the map is."""
        place = point / self._grid.mesh.unit_size
        values = {name: float(self._grid.sample(pixels, place)) for name, pixels in self._layers.items()}
        return {} if np.isnan(values["ground"]) else values
