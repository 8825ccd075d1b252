"""Edits of the water that enters or leaves inside the mesh."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from thalweg.errors import ConfigError, blaming, listing
from thalweg.model.arrays import Floats, Indices
from thalweg.model.boundaries import Inflow, describe
from thalweg.model.case_data import CaseData
from thalweg.model.changes import Target
from thalweg.model.coverage import lengths_in, shares_in
from thalweg.model.edits.base import AnyCase, Edit, Files, check_range
from thalweg.model.edits.fields import Area, Flow, Free, Line, Name, Point, names_file
from thalweg.model.edits.places import areas_of, curve_of, extent, lines_of, points_of
from thalweg.model.mesh import Mesh
from thalweg.model.source_shares import DrawnSource
from thalweg.model.sources import WaterSource
from thalweg.units import parse_quantity

_LARGEST_FLOW = 1e6  # m3/s, three times the Amazon in flood
_PLACES = ("area", "point", "line")


class SourceEdit(Edit):
    """Put water in, or take it out, inside the mesh.

    All the flow enters, shared by area or by length, and with no momentum. Cells that stand on a bank or a
    building above the rest of the place get none. For a source that the case already has, give only what
    changes.
    """

    key = "name"
    example = {"name": "outfall", "point": [971, 457], "flow": "5 m3/s"}

    kind: Literal["source"] = "source"
    name: Name = Field(description="For its series, and for later edits.")
    area: Area | None = Field(None, description="Where the water enters. It may be smaller than a cell.")
    point: Point | None = Field(
        None, description="In place of `area`. Several points share the flow equally."
    )
    line: Line | None = Field(None, description="In place of `area`.")
    flow: Annotated[Flow | None, Free("source flow", "discharge", raises_water=True)] = Field(
        None, description='Such as "19.7 m3/s", or a table against time. A negative flow takes water out.'
    )
    even: bool = Field(False, description="Spreads the flow over banks and buildings too.")

    @model_validator(mode="after")
    def _check_one_place(self) -> Self:
        if sum(getattr(self, field) is not None for field in _PLACES) > 1:
            raise ValueError("give only one of area, point and line")
        if self.even and not self._place:
            raise ValueError("`even` needs the area or line to spread the flow over")
        return self

    @property
    def _place(self) -> str | None:
        """The field that gives the place."""
        return next((field for field in _PLACES if getattr(self, field) is not None), None)

    def _own(self, case: CaseData) -> WaterSource | None:
        return next((each for each in case.sources if each.name.casefold() == self.name.casefold()), None)

    def target(self, case: CaseData) -> Target:
        own = self._own(case)
        return Target("source", None, own.name if own else self.name)

    def replacing(self, earlier: Self) -> Self:
        placed = self if self._place else earlier
        return placed.model_copy(update={"flow": self.flow or earlier.flow})

    def check(self, case: CaseData | None) -> None:
        if self.flow and not names_file(self.flow):
            _check_flow(parse_quantity(self.flow, "discharge"))
        if case is None:
            return
        if any(each.name.casefold() == self.name.casefold() for each in case.boundaries):
            with blaming("name"):
                raise ConfigError(f"a boundary is named {self.name!r}; change it with inflow, or rename this")
        if not self._own(case) and not (self._place and self.flow):
            names = [each.name for each in case.sources]
            others = f"; the case has {listing(names)}" if names else ""
            with blaming("flow" if self._place else "area"):
                raise ConfigError(
                    f"source {self.name!r} is new, so it needs a flow, and an area, point or line{others}",
                    names,
                )
        if not (self._place or self.flow):
            raise ConfigError("give the source a new flow, or a new area, point or line")

    def number_in(self, case: CaseData, field: str) -> float | None:
        own = self._own(case)
        if own and not own.discharge.is_constant:
            raise ConfigError(
                f"{self.target(case)} follows a series, which a constant would replace; "
                "a hydrograph can be scaled with inflow_factor"
            )
        return own.discharge.y[0] if own else None

    def check_sampled(self, case: CaseData) -> None:
        self.number_in(case, "flow")

    def _edited(self, case: AnyCase, files: Files) -> AnyCase:
        own = self._own(case)
        with blaming("flow"):
            flow = (
                own.discharge if own and not self.flow else curve_of(str(self.flow), "discharge", case, files)
            )
        _check_flow(max(flow.y, key=abs))
        if own and not self._place:
            new = replace(own, discharge=flow)
        else:
            id = own.id if own else 1 + max((each.id for each in case.sources), default=0)
            with blaming(self._place or ""):
                place, cells, sizes = self._located(case.mesh, files)
            name, is_even = own.name if own else self.name, self.even or self.point is not None
            new = DrawnSource(id, name, cells, sizes / sizes.sum(), flow, place, (cells, sizes), is_even)
            new = new.spread_on(case)
        kept = tuple(new if each is own else each for each in case.sources)
        return replace(case, sources=kept if own else (*kept, new))

    def _located(self, mesh: Mesh, files: Files) -> tuple[Any, Indices, Floats]:
        """Its place, the cells around that, and the number of points, the length or the area in each."""
        import shapely

        if self.point is not None:
            place = shapely.multipoints(points_of(self.point, mesh.reference, files))
            return place, *_at_points(mesh, shapely.get_coordinates(place))
        if self.line is not None:
            lines = lines_of(self.line, mesh.reference, files)
            place, (cells, sizes) = shapely.multilinestrings(lines), lengths_in(mesh, lines)
        else:
            assert self.area is not None
            place = shapely.disjoint_subset_union_all(areas_of(self.area, mesh.reference, files))
            cells, shares = shares_in(mesh, place)
            sizes = shares * mesh.areas[cells]
        if not len(cells):
            raise ConfigError(f"the {self._place} is off the mesh. {extent(mesh)}")
        return place, cells, sizes

    def _state(self, case: CaseData) -> str:
        if not (own := self._own(case)):
            return "none"
        flow, area = describe(Inflow(own.discharge), case.units), case.mesh.areas[own.cells].sum()
        if len(own.cells) == 1:
            return f"{flow} in {case.mesh.describe_cell(int(own.cells[0]))}"
        return f"{flow} over {len(own.cells):,} cells of {case.units.quantity(area, 'area')} in all"

    def _warnings(self, before: CaseData, after: CaseData) -> Iterator[str]:
        own = self._own(before)
        if own and not own.discharge.is_constant and self.flow and not names_file(self.flow):
            yield f"A constant replaced the series at {self.target(before)}."


@blaming("flow")
def _check_flow(flow: float) -> None:
    check_range("a source's flow", flow, -_LARGEST_FLOW, _LARGEST_FLOW, "m3/s")


def _at_points(mesh: Mesh, points: Floats) -> tuple[Indices, Floats]:
    found = []
    for x, y in points:
        if (cell := mesh.cell_around(x, y)) is None:
            raise ConfigError(f"the point at {mesh.reference.describe(x, y)} is off the mesh. {extent(mesh)}")
        mesh.check_not_stranded(x, y)
        found.append(cell)
    cells, counts = np.unique(found, return_counts=True)
    return cells, counts.astype(float)
