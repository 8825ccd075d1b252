"""The edit that starts a run with still water."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from thalweg.errors import ConfigError, blaming
from thalweg.model.arrays import Floats, Indices, Mask
from thalweg.model.boundaries import ExitLevel
from thalweg.model.case_data import CaseData, Pools, StillWater
from thalweg.model.changes import Target, rounded
from thalweg.model.coverage import shares_in
from thalweg.model.edits.base import AnyCase, Edit, Files, Reported
from thalweg.model.edits.boundaries import with_pools_renewed
from thalweg.model.edits.fields import Area, Length
from thalweg.model.edits.places import areas_of, extent
from thalweg.model.mesh import Mesh
from thalweg.model.solution import Frame
from thalweg.model.structures import Storage, Weir
from thalweg.model.structures.reach import ways_of
from thalweg.units import parse_quantity

_ABOVE_GROUND = 100.0  # m: a higher level is most often in a wrong unit


class PoolEdit(Edit):
    """Start with still water in an area.

    It fills each cell whose centre is in the area and whose bed is below the level. A later pool replaces an
    earlier one where they overlap. Water that no ground holds back runs off at once, as when a dam fails.
    """

    example = {"level": "101 m", "area": [[800, 300], [1200, 300], [1200, 600], [800, 600]]}

    kind: Literal["pool"] = "pool"
    level: Length = Field(description="Of the water.")
    area: Area | None = Field(None, description="By default, the whole mesh.")

    def target(self, case: CaseData) -> Target:
        return Target("pool", None, f"at {self.level}")

    def parts(self, case: CaseData) -> list[Target]:
        return []  # each lies on those before it

    @blaming("level")
    def check(self, case: CaseData | None) -> None:
        if case and parse_quantity(self.level, "length") > case.mesh.bed.max() + _ABOVE_GROUND:
            top = rounded(case.mesh.bed.max(), "length", case.units)
            raise ConfigError(
                f"{self.level} is far above all the ground, which reaches {top}; check its unit"
            )

    def _state(self, case: CaseData) -> str:
        return "none"

    def _edited(self, case: AnyCase, files: Files) -> Reported[AnyCase]:
        mesh, level, inside = case.mesh, parse_quantity(self.level, "length"), self._cells(case.mesh, files)
        wet, warnings = inside & (mesh.bed < level), []
        if not wet.any():
            lowest = rounded(mesh.bed[inside].min(), "length", case.units)
            with blaming("level"):
                raise ConfigError(
                    f"the ground there is at {lowest} or higher, so {self.level} holds no water"
                )
        edited = _with_still_water(case, inside, level)
        if len(spills := _spilling(edited, wet, level)):
            place = mesh.reference.describe(*mesh.centroids[spills[0]])
            warnings.append(
                f"No ground holds the pool at {len(spills):,} faces, first at {place}, so it runs off."
            )
        volume = mesh.storage_at(np.where(wet, level, np.nan))[0].sum()
        state = f"{rounded(volume, 'volume', case.units)} in {wet.sum():,} cells"
        return Reported(edited, warnings, state)

    @blaming("area")
    def _cells(self, mesh: Mesh, files: Files) -> Mask:
        import shapely

        if self.area is None:
            return np.ones(mesh.cell_count, bool)
        area = shapely.union_all(areas_of(self.area, mesh.reference, files))
        shapely.prepare(area)
        inside: Mask = shapely.intersects_xy(area, mesh.centres)
        if mesh.offcuts:
            # A centre that an embankment cuts off says nothing of its cell's side.
            shapes, cells, _, homes = mesh.offcuts
            is_off = shapely.intersects_xy(shapes, mesh.centres[cells]) & ~np.isnan(homes[:, 0])
            inside[cells[is_off]] = shapely.intersects_xy(area, homes[is_off])
        if not inside.any():
            place = mesh.reference.describe(*area.point_on_surface().coords[0][:2])
            if len(shares_in(mesh, area)[0]):
                raise ConfigError(f"the area at {place} holds no cell's centre; make it larger")
            raise ConfigError(f"the area at {place} misses the mesh. {extent(mesh)}")
        return inside


def _spilling(case: CaseData, wet: Mask, level: float) -> Indices:
    """The pool's cell at each face where no sill or weir, and no water as high, holds it back."""
    assert isinstance(case.start, Frame)
    walls = [each for each in case.structures if isinstance(each, Weir | Storage)]
    ways = ways_of(case.mesh, walls).on(case.mesh)
    first, second = ways.pairs[ways.sills < level].T
    cells: Indices = first[wet[first] & ~(case.start.wse[second] >= level)]
    return cells


def _with_still_water(case: AnyCase, cells: Mask, level: float) -> AnyCase:
    """The case with these cells starting at rest at a level, and the others as they did."""

    def laid_on(levels: Floats | float) -> Floats:
        return np.where(cells, level, levels)

    start, pools = case.start, case.pools
    if not pools and start == "automatic":
        exits = tuple(each.id for each in case.boundaries if isinstance(each.condition, ExitLevel))
        pools = Pools(np.full(len(cells), np.nan), exits)
    if pools:
        return with_pools_renewed(replace(case, pools=replace(pools, levels=laid_on(pools.levels))))
    if isinstance(start, str | StillWater):
        levels = laid_on(np.nan if isinstance(start, str) else start.levels)
        return replace(case, start=StillWater(**vars(Frame.at_level(case.mesh, levels)), levels=levels))
    moving = np.where(cells[:, None], 0.0, start.velocity)
    return replace(case, start=Frame.at_level(case.mesh, laid_on(start.wse), moving))
