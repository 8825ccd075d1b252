"""The edit that lays materials on the mesh, from polygons or from a land-cover raster."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from thalweg.errors import ConfigError, blaming, listing
from thalweg.model.arrays import Floats, Indices
from thalweg.model.case_data import MAX_MANNING_N, CaseData, Material
from thalweg.model.changes import Target, rounded
from thalweg.model.coverage import shares_in
from thalweg.model.edits.base import AnyCase, Edit, Files, Reported, check_range
from thalweg.model.edits.fields import Area, FileName, Name, as_value_error
from thalweg.model.edits.places import areas_of, extent
from thalweg.model.edits.roughness import ROUGHEST, SMOOTHEST
from thalweg.model.source_shares import with_sources_spread
from thalweg.model.spatial import Surface

_PARTLY = 0.25  # of a zone's area: a mesh that misses it by more has only partly felt it
_MOST_MATERIALS = 10_000


class ZoneEdit(Edit):
    """Lay a material on an area, or materials from a land-cover raster.

    Give `name`, `area` and `n`; or `raster` and `table`. A later zone lies on top. Each name is a material,
    which `manning_n` and calibration can change. A name that the model already has adds to that material.

    With subgrid tables, a zone that is narrower than the cells is felt in proportion. A flat cell has the
    material at its centre.
    """

    key = "name"
    example = {"name": "forest", "area": [[500, 200], [900, 200], [900, 700], [500, 700]], "n": 0.12}

    kind: Literal["zone"] = "zone"
    name: Name | None = Field(None, description="Of the material.")
    area: Area | None = Field(None, description="Polygons. With `raster`, they limit where it is used.")
    n: float | None = Field(None, description="Manning's n, from 0.001 to 1.")
    raster: FileName | None = Field(None, description="Whole numbers for classes. Its voids change nothing.")
    table: FileName | None = Field(None, description="With the columns class, n and, if you like, name.")
    extreme: bool = Field(False, description="Allows any n from 0 to 1,000, as for buildings.")

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        faults = (
            ("table", self.raster and not self.table, "a raster needs a table of each class's n"),
            ("raster", self.table and not self.raster, "a table is for the classes of a raster"),
            ("n", self.raster and self.n is not None, "the table gives n, so leave this out"),
            (
                "name",
                not self.raster and not self.name,
                "give `name`, `area` and `n`; or `raster` and `table`",
            ),
            ("area", not self.raster and not self.area, "this is required; to change an n, use manning_n"),
        )
        for field, is_faulty, problem in faults:
            if is_faulty:
                with as_value_error(), blaming(field):
                    raise ConfigError(problem)
        return self

    def target(self, case: CaseData) -> Target:
        return Target("zone", None, self.name or self.raster or "")

    def parts(self, case: CaseData) -> list[Target]:
        return []  # each lies on those before it

    @blaming("n")
    def check(self, case: CaseData | None) -> None:
        if self.n is not None:
            self._check_n("Manning's n", self.n)
        elif case and self.name and not self.raster and _place_of(self.name, case.materials) is None:
            names = [each.name for each in case.materials]
            raise ConfigError(f"no material is named {self.name!r}, so this needs an n", names)

    def _check_n(self, what: str, n: float) -> None:
        check_range(what, n, *((0, MAX_MANNING_N) if self.extreme else (SMOOTHEST, ROUGHEST)))

    def _state(self, case: CaseData) -> str:
        return "none"

    def _edited(self, case: AnyCase, files: Files) -> Reported[AnyCase]:
        import shapely

        from thalweg.model.zoning import zoned

        mesh, area = case.mesh, None
        cells: Indices = np.arange(mesh.cell_count)
        if self.area:
            with blaming("area"):
                area = shapely.disjoint_subset_union_all(areas_of(self.area, mesh.reference, files))
                cells, shares = shares_in(mesh, area)
                place = mesh.reference.describe(*area.point_on_surface().coords[0][:2])
                if not len(cells):
                    raise ConfigError(f"the area at {place} misses the mesh. {extent(mesh)}")
            shapely.prepare(area)
        ground = files.surface(case.ground, mesh.reference) if case.ground and case.ground.terrain else None
        if self.raster:
            return self._from_raster(case, cells, area, ground, files)
        materials = list(case.materials)
        at = place_among(materials, self.name or "", self.n)
        edited, felt = zoned(
            case, cells, lambda points: np.where(shapely.intersects_xy(area, points), at, -1), ground
        )
        if not (felt.any() or any(shapely.intersects_xy(area, each.points).any() for each in case.crests)):
            with blaming("area"):
                raise ConfigError(
                    f"the area at {place} is too narrow to be felt; make it wider, or the cells smaller"
                )
        edited, warnings = _with_materials(edited, materials), list(_changed_n(case, materials))
        drawn = float(mesh.areas[cells] @ shares)
        ours, theirs = (rounded(each, "area", case.units) for each in (felt.sum(), drawn))
        if felt.any() and abs(felt.sum() - drawn) > _PARTLY * drawn:
            warnings.append(
                f"The cells are too large to follow the zone: they feel {ours}, for {theirs} as drawn."
            )
        return Reported(edited, warnings, f"n = {materials[at].manning_n:g} on {theirs}")

    def _from_raster(
        self, case: AnyCase, cells: Indices, area: Any, ground: Surface | None, files: Files
    ) -> Reported[AnyCase]:
        import shapely

        from thalweg.model.zoning import zoned

        with blaming("table"):
            table = files.land_cover(self.table or "")
        with blaming("raster"):
            raster = files.classes(self.raster or "", case.mesh.reference)
        materials, places, missing = list(case.materials), dict[float, int](), set[float]()

        def material_at(points: Floats) -> Indices:
            classes = raster.at(points)
            if area:
                classes[~shapely.intersects_xy(area, points)] = np.nan
            values, inverse = np.unique(classes, return_inverse=True)
            for value in values[~np.isnan(values)].tolist():
                if value not in table:
                    missing.add(value)
                elif value not in places:
                    name, n = table[value]
                    with blaming("table"):
                        self._check_n(f"in {self.table}, the n of class {value:g}", n)
                    places[value] = place_among(materials, name, n)
            return np.array([places.get(value, -1) for value in values.tolist()], int)[inverse]

        with blaming("raster"):
            edited, felt = zoned(case, cells, material_at, ground)
            if missing:
                classes = listing((f"{each:g}" for each in sorted(missing)), 30)
                raise ConfigError(f"{self.table} gives no n for the classes {classes}, which lie on the mesh")
            if not felt.any():
                raise ConfigError(f"{self.raster} has no class on the mesh. {extent(case.mesh)}")
        warnings = list(_changed_n(case, materials))
        if not area and (bare := 1 - felt.sum() / case.mesh.areas.sum()) > 0.005:
            warnings.append(f"{self.raster} has no class on {bare:.0%} of the mesh, which keeps its n.")
        names = listing(materials[at].name for at in sorted(set(places.values())))
        return Reported(_with_materials(edited, materials), warnings, f"the materials {names}")


def _with_materials(case: AnyCase, materials: list[Material]) -> AnyCase:
    return with_sources_spread(replace(case, materials=tuple(materials)))


def _place_of(name: str, materials: tuple[Material, ...] | list[Material]) -> int | None:
    return next(
        (at for at, each in enumerate(materials) if each.name.strip().casefold() == name.casefold()), None
    )


def place_among(materials: list[Material], name: str, n: float | None) -> int:
    """The place of the material with this name, which is added to the list or given this n."""
    if (at := _place_of(name, materials)) is None:
        assert n is not None, "a new material has been checked for one"
        if len(materials) >= _MOST_MATERIALS:
            raise ConfigError(f"a model may have at most {_MOST_MATERIALS:,} materials")
        materials.append(Material(max(each.id for each in materials) + 1, name, n))
        return len(materials) - 1
    if n is not None:
        materials[at] = replace(materials[at], manning_n=n)
    return at


def _changed_n(case: CaseData, materials: list[Material]) -> Iterator[str]:
    for old, new in zip(case.materials, materials, strict=False):
        if old != new:
            yield f"The n of {old.target} changes from {old.manning_n:g} to {new.manning_n:g} everywhere."
