"""An ensemble's floods on pixels, which follow the ground within cells as a single run's maps do."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from thalweg.analysis.basis import choose_basis
from thalweg.analysis.draping import Drape
from thalweg.analysis.grid import Grid
from thalweg.errors import ConfigError
from thalweg.formats import gis
from thalweg.model import Case, Frame, Mesh, Solution
from thalweg.model.arrays import Floats, Mask

_SAME_LEVEL = 1e-4  # m


@dataclass(frozen=True, eq=False)
class Pixels:
    """Rows run north, and a pixel off the mesh is NaN."""

    grid: Grid
    crs: gis.Crs | None
    flooded: Floats  # how many members flood each pixel
    levels: dict[str, NDArray[np.float32]]  # m, by statistic; NaN where that is no flood
    drape: Drape | None  # of the highest water; None where whole cells are coloured
    warnings: tuple[str, ...]


def moved_ground(mesh: Mesh, other: Mesh) -> Mask:
    """The cells whose ground differs between a case's mesh and a member's."""
    moved: Mask = mesh.bed != other.bed
    if mesh.subgrid and other.subgrid and mesh.subgrid is not other.subgrid:
        before, after = (each.volumes.mean_levels(mesh.areas) for each in (mesh.subgrid, other.subgrid))
        moved |= np.abs(after - before) > _SAME_LEVEL
    return moved


class PixelTally:
    """Counts the members that flood each pixel, from each one's own map.

    Levels are ranked by cell, since keeping every member's level in every pixel would take gigabytes.
    """

    def __init__(self, case: Case, member: Solution, flood_depth: float) -> None:
        """`member` is any one's result, for its structures' crests."""
        self._member = replace(member, mesh=case.mesh, ground=case.ground, path=None)
        self._pool_levels = member.pool_levels  # read now, while its file is there
        self._basis, self._flood_depth = choose_basis(self._member), flood_depth
        self._crs, self._warnings = _crs_of(case.mesh)
        self._grid = self._basis.grid(case.mesh, None)
        self._is_draped = bool(self._basis.own or case.mesh.subgrid)
        self._moved = np.zeros(case.mesh.cell_count, bool)
        # These are by cell where whole cells are coloured, and else by pixel.
        shape = self._grid.cell.shape if self._is_draped else self._moved.shape
        self._flooded = np.zeros(shape)
        self._lowest, self._highest = np.full((2, *shape), np.nan)

    def add(self, mesh: Mesh, depth: Floats) -> None:
        """Count a member, which had this mesh and this depth in each cell."""
        self._moved |= moved_ground(self._grid.mesh, mesh)
        drape = self._drape(depth)
        over_ground = drape.pixel_values("depth", depth) if drape else depth
        is_flooded = over_ground > self._flood_depth
        level = np.where(is_flooded, self._levels(depth, drape), np.nan)
        self._flooded += is_flooded
        self._lowest, self._highest = np.fmin(self._lowest, level), np.fmax(self._highest, level)

    def pixels(self, ranks: Mapping[str, int], depths: Mapping[str, Floats]) -> Pixels:
        """The maps, given each statistic's rank among the members and its depth in each cell."""
        grid, count, levels, drape = self._grid, ranks["max"] + 1, {}, None
        is_mapped = np.append(~self._moved, False)[grid.cell]

        def mapped(values: Floats) -> Floats:
            return np.where(is_mapped, values if self._is_draped else grid.paint(values), np.nan)

        for name, rank in ranks.items():
            drape, needed = self._drape(depths[name]), count - rank
            level = self._levels(depths[name], drape).clip(self._lowest, self._highest)
            cases = [self._flooded < needed, self._flooded == needed, np.full(level.shape, needed == 1)]
            level = np.select(cases, [np.nan, self._lowest, self._highest], level)
            levels[name] = mapped(level).astype(np.float32)
        warnings = [*self._basis.warnings, *self._warnings]
        if moved := self._moved.sum():
            warnings.append(f"The ground of {moved:,} cell(s) varies, so the GeoTIFFs leave them blank.")
        return Pixels(grid, self._crs, mapped(self._flooded), levels, drape, tuple(warnings))

    def _drape(self, depth: Floats) -> Drape | None:
        """A steady flow with this depth in each cell, laid on the ground."""
        member, mesh = self._member, self._grid.mesh
        if not self._is_draped:
            return None
        frame = replace(Frame.at_level(mesh, mesh.bed + depth), pool_levels=self._pool_levels)
        steady = replace(member, read_frame=lambda _: frame, steady=True)
        return self._basis.drape(steady, None, self._grid, self._crs)

    def _levels(self, depth: Floats, drape: Drape | None) -> Floats:
        """The water's surface, whether or not it is above the ground."""
        level = self._grid.mesh.bed + depth
        return self._grid.paint(level) + (0 if drape.lift is None else drape.lift) if drape else level


def _crs_of(mesh: Mesh) -> tuple[gis.Crs | None, list[str]]:
    try:
        return gis.read_crs(mesh.crs, mesh.unit) if mesh.crs else None, []
    except ConfigError as error:
        return None, [f"The GeoTIFFs carry no CRS, since the project's can't be used: {error}."]
