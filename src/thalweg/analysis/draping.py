"""Drapes the cells' water over ground that is finer than the mesh: a terrain, or subgrid tables."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from thalweg.analysis.grid import Grid
from thalweg.analysis.hazard import excess_depths
from thalweg.analysis.hypsometry import tabled_rise
from thalweg.analysis.layers import TIMINGS, cell_values
from thalweg.analysis.own_terrain import Earthworks, OwnTerrain
from thalweg.analysis.pools import beyond_crests
from thalweg.analysis.sloping import surface_lift
from thalweg.analysis.statistics import wet_fields
from thalweg.analysis.timing import Timing, timing_above
from thalweg.errors import ConfigError
from thalweg.formats.gis import Crs
from thalweg.formats.terrain import FOREIGN_GAP, SUSPECT_GAP, Terrain, fitting_unit
from thalweg.model import Solution
from thalweg.model.arrays import Floats, Mask
from thalweg.units import size_of

_BATCH = 250_000  # pixels sampled at once
# How far the water on a terrain may be from that in the subgrid tables: a share of it, and a depth (m) over
# the wet cells. A table joins its rows by straight lines, and so holds a little more than the ground does.
_VOLUME_SHARE, _VOLUME_DEPTH = 0.05, 0.03


@dataclass(frozen=True, eq=False)
class Drape:
    """The wet pixels of a solution at the stored time `index`, or at its peak if that is None."""

    solution: Solution
    index: int | None
    grid: Grid
    rise: Floats  # m, of each pixel's ground above its cell's bed; NaN where dry
    terrain: Path | None = None  # without one, the ground is the subgrid tables'
    terrain_unit: str | None = None
    warnings: tuple[str, ...] = ()
    ground: Floats | None = None  # m, the terrain's level at each pixel
    lift: Floats | None = None  # m, of tilted water above its cell's level; `rise` allows for it

    @property
    def wet(self) -> Mask:
        return ~np.isnan(self.rise)

    @property
    def basis(self) -> str:
        return "the terrain" if self.terrain else "the subgrid tables"

    @cached_property
    def volume(self) -> float:
        """The volume of water in the pixels, in m3."""
        depths = self.pixel_values("depth", cell_values(self.solution, "depth", self.index))
        return float(np.nansum(depths)) * (self.grid.pixel_size * self.grid.mesh.unit_size) ** 2

    @cached_property
    def _timing(self) -> Timing:
        cells, rises = self.grid.cell[self.wet], self.rise[self.wet]
        lowest = np.full(self.grid.mesh.cell_count, np.inf)
        np.minimum.at(lowest, cells, rises)
        return timing_above(self.solution, cells, rises - lowest[cells].clip(min=0))

    def pixel_values(self, name: str, in_cells: Floats) -> Floats:
        """The layer `name` in each wet pixel, in SI. Speeds and shear are those of its cell."""
        if name in TIMINGS:
            values = np.full(self.rise.shape, np.nan)
            values[self.wet] = getattr(self._timing, name)
            return values
        if name == "depth":
            return self.grid.paint(in_cells) - self.rise
        if name == "wse" and self.lift is not None:
            return np.where(self.wet, self.grid.paint(in_cells) + self.lift, np.nan)
        if name == "hazard":
            excesses = excess_depths(self.solution, self.index)
            return np.where(self.wet, 1 + sum(self.grid.paint(each) > self.rise for each in excesses), np.nan)
        return np.where(self.wet, self.grid.paint(in_cells), np.nan)


def drape_on_tables(solution: Solution, index: int | None, grid: Grid) -> Drape | None:
    """The water on the ground that subgrid tables imply, or None for a mesh without them."""
    if not (subgrid := solution.mesh.subgrid):
        return None
    return Drape(solution, index, grid, tabled_rise(grid, subgrid, cell_values(solution, "wse", index)))


def drape_on_surface(solution: Solution, index: int | None, grid: Grid, terrain: OwnTerrain) -> Drape:
    """The water on the ground that its model was meshed from, tilted in each cell as the flow is."""
    ground = grid.levels_of(terrain.surface)
    at_nodes = None if solution.pool_levels is None else terrain.surface.at(solution.mesh.nodes)
    lift = surface_lift(grid, solution.sills, ground, cell_values(solution, "wse", index), at_nodes)
    # Water that is tilted over the ground is as deep as level water over ground that is tilted the other way.
    drape = replace(_draped(solution, index, grid, ground - lift), ground=ground, lift=lift)
    return replace(
        drape, terrain=terrain.path, terrain_unit=terrain.unit, warnings=(*terrain.notes, *drape.warnings)
    )


def drape_on_terrain(
    solution: Solution,
    index: int | None,
    grid: Grid,
    terrain: Terrain,
    unit: str | None,
    crs: Crs | None,
    earthworks: Earthworks | None = None,
) -> Drape:
    """The water on any terrain, with the `earthworks` of the model's edits laid on it.

    `unit` is that of the terrain's levels, and `crs` is the mesh's. Either may be None if unknown.
    """
    ground = np.full((grid.height, grid.width), np.nan)
    inside = np.flatnonzero(grid.cell >= 0)
    for start in range(0, len(inside), _BATCH):
        pixels = inside[start : start + _BATCH]
        ground.flat[pixels] = terrain.sample(grid.centres(pixels), crs.wkt if crs else None)
    unit, warnings = _vertical_unit(grid, ground, terrain, unit)
    ground *= size_of(unit, "length")
    if earthworks:
        ground.flat[inside] = earthworks(grid.centres(inside) * grid.mesh.unit_size, ground.flat[inside])
    drape = _draped(solution, index, grid, ground)
    return replace(drape, terrain=terrain.path, terrain_unit=unit, warnings=(*warnings, *drape.warnings))


def _draped(solution: Solution, index: int | None, grid: Grid, ground: Floats) -> Drape:
    """The water on each pixel's `ground`. It is level in each wet cell, and never spreads to a dry one."""
    water, warnings = wet_fields(solution, ["wse", "depth"], index), []
    rise = ground - grid.paint(water["wse"] - water["depth"])
    depth = grid.paint(water["depth"])
    if (bare := np.isnan(ground) & (depth > 0)).any():
        tabled = drape_on_tables(solution, index, grid)
        rise[bare] = tabled.rise[bare] if tabled else 0
        warnings.append(
            f"The terrain has no level under {100 * bare.sum() / (depth > 0).sum():.3g}% of the water; "
            f"{tabled.basis if tabled else 'the beds of the cells'} stand in there."
        )
    is_low = depth > rise
    if solution.mesh.subgrid:  # the tables count every hollow of a cell, so the run did put water in each
        is_wet = is_low & ~beyond_crests(grid.mesh, solution.sills, grid.cell, ground, water["wse"])
    else:
        is_wet = _reached(grid, is_low)
    return Drape(solution, index, grid, np.where(is_wet, rise, np.nan), None, None, tuple(warnings), ground)


def volume_misfit(drape: Drape) -> str | None:
    """A warning if the volume on the terrain differs too much from that in the subgrid tables."""
    solution, mesh = drape.solution, drape.solution.mesh
    if not (mesh.subgrid and drape.terrain) or drape.lift is not None:  # a model's own terrain is known
        return None
    wse = cell_values(solution, "wse", drape.index)
    tabled = float(mesh.storage_at(wse)[0].sum())
    allowed = _VOLUME_SHARE * tabled + _VOLUME_DEPTH * mesh.areas[~np.isnan(wse)].sum()
    if abs(drape.volume - tabled) <= allowed:
        return None
    ours, theirs = (solution.units.quantity(each, "volume") for each in (drape.volume, tabled))
    return (
        f"{drape.terrain.name} holds {ours} of water where the result holds {theirs}, so it may not be "
        "the ground that the run used"
    )


def _vertical_unit(grid: Grid, ground: Floats, terrain: Terrain, stated: str | None) -> tuple[str, list[str]]:
    """The unit that puts the terrain on the mesh's bed, and any warnings. Few rasters state theirs."""
    mesh, known = grid.mesh, ~np.isnan(ground)
    if not known.any():
        raise ConfigError(
            f"{terrain.path} has no ground under the mesh; are the two in one coordinate system?"
        )
    cells, levels = grid.cell[known], ground[known]
    low, high = np.full(mesh.cell_count, np.inf), np.full(mesh.cell_count, -np.inf)
    np.minimum.at(low, cells, levels)
    np.maximum.at(high, cells, levels)
    covered = low <= high
    bed, low, high = mesh.bed[covered], low[covered], high[covered]
    sizes = {unit: size_of(unit, "length") for unit in ([stated] if stated else ["m", "ft"])}
    gaps = {unit: np.median(np.abs(bed - bed.clip(low * size, high * size))) for unit, size in sizes.items()}
    expected = stated or terrain.unit or mesh.unit
    taken = fitting_unit(gaps, expected)
    gap = f"read in {taken}, is typically {gaps[taken] / mesh.unit_size:.2f} {mesh.unit} from the model's bed"
    if gaps[taken] > FOREIGN_GAP:
        raise ConfigError(f"{terrain.path}, {gap}, so depths would be wrong; is it on another datum or unit?")
    warnings = [f"The terrain, {gap}."] if gaps[taken] > SUSPECT_GAP else []
    if taken != expected:
        warnings.append(f"The terrain was read in {taken}, not {expected}: only that fits the model's bed.")
    return taken, warnings


def _reached(grid: Grid, is_low: Mask) -> Mask:
    """The low pixels in the largest pool that touches each cell. A hollow behind a levee stays dry."""
    from scipy.ndimage import label

    pools, count = label(is_low)
    pool = pools[is_low]
    sizes, cells = np.bincount(pool), grid.cell[is_low]
    largest = np.zeros(grid.mesh.cell_count, sizes.dtype)
    np.maximum.at(largest, cells, sizes[pool])
    is_fed = np.zeros(count + 1, bool)
    is_fed[pool[sizes[pool] == largest[cells]]] = True
    reached: Mask = is_fed[pools]
    return reached
