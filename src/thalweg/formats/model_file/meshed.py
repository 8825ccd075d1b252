"""The base of a model file that has a [mesh] table: a terrain, meshed."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from thalweg.errors import ConfigError, blaming
from thalweg.formats.editing import EditFiles
from thalweg.formats.footprint import outline_of
from thalweg.formats.ground import covers_void, with_patches
from thalweg.formats.model_file.contents import DEFAULT_N, MeshTable
from thalweg.formats.terrain import assumptions, describe_terrain, placement, terrain_surface
from thalweg.meshing import build_mesh, is_built
from thalweg.meshing.layout.checks import check_cell_count
from thalweg.meshing.layout.sizing import estimate_cells
from thalweg.model import Case, Material
from thalweg.model.case_data import Source
from thalweg.model.clock import automatic_settings
from thalweg.model.earthworks.barriers import LONG
from thalweg.model.edits.places import areas_of
from thalweg.model.ground import Ground, Patch
from thalweg.model.guides import Axis, Breakline, Cut, Guide, Refinement, Waterway, distinct
from thalweg.model.spatial import Surface
from thalweg.units import UnitSystem, parse_quantity, split_quantity

_SECONDS_A_CELL, _SECONDS_A_PIXEL = 5e-5, 4e-7


class Meshing(NamedTuple):
    """About how large a mesh will be, and how long it takes to build."""

    cells: float
    seconds: float


class Site:
    """The terrain and the outline that a [mesh] table names. An error's `field` is the key at fault."""

    def __init__(self, table: MeshTable, files: EditFiles) -> None:
        self._table, self._files = table, files
        # Whoever sizes the cells of a terrain with no coordinate system in feet has one in feet.
        typed = split_quantity(table.cell_size, "length").unit
        unit = table.unit or (typed if typed in ("m", "ft") else None)
        vertical = table.vertical_unit
        with blaming("terrain"):
            paths = list(map(files.path, table.terrain))
            self.terrain, self.reference = describe_terrain(
                paths,
                vertical[0] if vertical and len(vertical) == 1 else vertical,
                files.permit,
                unit=unit,
                crs=table.crs,
            )
            self.surface = terrain_surface(self.terrain, self.reference, files.permit)
        self.ground = Ground(tuple(self.terrain))

    def fill_voids(self, patches: Iterable[Patch]) -> None:
        """Lay those patches that cover a void. The others stay out of the mesh's key in the cache."""
        needed = [each for each in patches if covers_void(each, self.surface, self.reference)]
        self.ground = self.ground.with_patches(*needed)

    @property
    def units(self) -> UnitSystem:
        """Those of the terrain's levels."""
        return UnitSystem.SI if self.terrain[0].unit_size == 1 else UnitSystem.US

    @cached_property
    def outline(self) -> Any:
        """The polygons to mesh, in metres."""
        import shapely

        if self._table.outline is None:
            filled = [each.polygons for each in self.ground.patches]
            with blaming("terrain"):
                return outline_of(self.surface, self.reference, filled)
        with blaming("outline"):
            return shapely.union_all(areas_of(self._table.outline, self.reference, self._files))

    @cached_property
    def cell_size(self) -> float:
        """In metres. One that would give too many cells is refused."""
        size, outline = parse_quantity(self._table.cell_size, "length"), self.outline
        with blaming("cell_size"):
            if size <= 0:
                raise ConfigError(f"the cell size must be more than 0, not {self._table.cell_size}")
            check_cell_count(outline, size, (), self.reference)
        return size

    def warnings(self) -> list[str]:
        """What had to be assumed."""
        unchosen = f"No n is given under [mesh], so {DEFAULT_N:g} holds outside any zone."
        assumed = [] if self._table.vertical_unit else assumptions(self.terrain, self._files.permit)
        if not (self._table.crs or self._table.unit):
            assumed += placement(self.terrain, self.reference, self._files.permit)
        return [*assumed, *[unchosen] * (self._table.n is None)]

    def settled_table(self) -> MeshTable:
        """The table, with any unit that had to be assumed written in it."""
        table, sizes = self._table, {each.unit_size for each in self.terrain}
        if not table.vertical_unit and len(sizes) == 1 and assumptions(self.terrain, self._files.permit):
            table = table.model_copy(update={"vertical_unit": [self.units.unit("length")]})
        return table if self.reference.crs else table.model_copy(update={"unit": self.reference.unit})

    def meshing(self, guides: Iterable[Guide]) -> Meshing:
        """What it takes to build the mesh."""
        sized = (each for each in guides if isinstance(each, Breakline | Refinement))
        finer = [(each.shape, each.cell_size) for each in sized if each.cell_size]
        cells = sum(estimate_cells(self.outline, self.cell_size, finer).values())
        pixels = self.outline.area / self.surface.pixel**2
        return Meshing(cells, cells * _SECONDS_A_CELL + pixels * _SECONDS_A_PIXEL)

    def is_meshed(self, guides: Iterable[Guide]) -> bool:
        """Whether its mesh is in the cache."""
        return is_built(self.outline, self.cell_size, self._followed(guides), self._key, self.reference)

    def _followed(self, guides: Iterable[Guide]) -> tuple[Guide, ...]:
        return distinct(filter(self._is_followed, guides))

    def _is_followed(self, guide: Guide) -> bool:
        if isinstance(guide, Axis):
            return bool((guide.line & self.outline).length > LONG * self.cell_size)
        return self._table.follow_channels or not isinstance(guide, Waterway | Cut)

    @property
    def _key(self) -> str:
        contents = self.ground.with_files(lambda file: replace(file, path=""))
        return json.dumps([contents.to_json(), self._table.unit, self._table.crs])

    def case(self, path: Path, guides: Iterable[Guide]) -> Case:
        """The dry, closed mesh that the edits of the model file at `path` start from."""
        table, guides = self._table, self._followed(guides)

        def patched(*more: Patch) -> Surface:
            patches = *self.ground.patches, *more
            return with_patches(self.surface, patches, self.reference, self._files.permit)

        with blaming("terrain" if table.outline is None else "outline"):
            mesh = build_mesh(
                self.outline, self.cell_size, guides, patched(), self._key, self.reference, patched
            )
        return Case(
            name=path.stem,
            mesh=mesh,
            materials=(Material(1, "default", table.n or DEFAULT_N),),
            cell_materials=np.zeros(mesh.cell_count, np.int32),
            face_materials=np.zeros(len(mesh.faces.cells), np.int32),
            boundaries=(),
            settings=automatic_settings(mesh),
            units=self.units,
            source=Source("terrain", path, (path, *dict.fromkeys(self._files.read)), tuple(self.warnings())),
            ground=self.ground,
            guides=guides,
        )
