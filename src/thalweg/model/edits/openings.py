"""Edits that open a stretch of the mesh's edge, as an inlet or an exit."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from thalweg.errors import ConfigError, blaming, listing
from thalweg.model.arrays import Indices
from thalweg.model.boundaries import (
    Boundary,
    Condition,
    Exit,
    ExitLevel,
    Inflow,
    NormalDepth,
    RatingCurve,
    Wall,
    describe,
)
from thalweg.model.case_data import CaseData
from thalweg.model.changes import Target, rounded
from thalweg.model.edits.base import AnyCase, Edit, Files, Reported
from thalweg.model.edits.boundaries import check_exit_levels, check_inflows, with_pools_renewed
from thalweg.model.edits.fields import FileName, Flow, Free, Level, Line, Name, as_value_error
from thalweg.model.edits.places import curve_of, one_line
from thalweg.model.guides import BoundaryEnd, Guide, Waterway
from thalweg.model.spatial import SpatialReference

_MOSTLY = 0.5  # of a line: where less follows the edge, the boundary may be shorter than was meant


class _OpeningEdit(Edit):
    key = "name"
    values: ClassVar[tuple[str, ...]]  # the fields that give its condition, of which one is needed
    others: ClassVar[Any]  # the conditions of the opposite role

    name: Name = Field(description="A new name, or that of a boundary to change.")
    line: Line | None = Field(None, description="Along the mesh's edge, in either direction.")

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        with as_value_error():
            if len(self._given) > 1:
                with blaming(self._given[-1]):
                    raise ConfigError(f"give only one of {listing(self.values)}")
            if not (self._given or self.line):
                with blaming(self.values[0]):
                    raise ConfigError(f"give `line` and {self._needed}")
        return self

    @property
    def _given(self) -> list[str]:
        return [field for field in self.values if getattr(self, field) is not None]

    @property
    def _needed(self) -> str:
        return " or ".join(f"`{field}`" for field in self.values)

    def _existing(self, case: CaseData) -> Boundary | None:
        is_known = any(each.name.strip().casefold() == self.name.casefold() for each in case.boundaries)
        return case.boundary(self.name) if is_known else None

    def target(self, case: CaseData) -> Target:
        old = self._existing(case)
        if old and isinstance(old.condition, self.others):
            raise ConfigError(f"{old.target} is {old.condition.kind}, so give this {self.kind} another name")
        if any(each.name.casefold() == self.name.casefold() for each in case.sources):
            raise ConfigError(f"a source is named {self.name!r}, so give this {self.kind} another name")
        return Target(self.kind, None, old.name if old else self.name)

    def parts(self, case: CaseData) -> list[Target]:
        # One without a line must stay after the edit that drew the line.
        return [self.target(case)] if self.line else []

    def replacing(self, earlier: Self) -> Self:
        return self if self._given else earlier.model_copy(update={"line": self.line})

    def guides(self, reference: SpatialReference, files: Files) -> Iterator[Guide]:
        if self.line:
            with blaming("line"):
                line = one_line(self.line, reference, files)
            yield Waterway(line, label := f"the {self.kind} {self.name}")
            yield from (BoundaryEnd(end, f"an end of {label}") for end in line.boundary.geoms)

    @abstractmethod
    def _condition(self, case: CaseData, boundary: Boundary, files: Files) -> Condition:
        """What the given value says of `boundary`, which has its new place and its old condition."""

    def _edited(self, case: AnyCase, files: Files) -> Reported[AnyCase]:
        old, warnings = self._existing(case), list[str]()
        if not self._given and (not old or not isinstance(old.condition, Inflow | Exit)):
            with blaming(self.values[0]):
                raise ConfigError(f"a new {self.kind} needs {self._needed}")
        # SRH-2D numbers its monitor lines and its boundaries together.
        id = 1 + max([0, *(each.id for each in case.boundaries), *(each.id for each in case.monitor_lines)])
        new = old or Boundary(id, self.name, np.zeros(0, int), Wall())
        if self.line or not old:
            new = replace(new, nodes=self._nodes(case, old, files, warnings))
        if self._given:
            with blaming(self._given[0]):
                new = replace(new, condition=self._condition(case, new, files))
        kept = tuple(new if each is old else each for each in case.boundaries)
        edited = replace(case, boundaries=kept if old else (*kept, new))
        if isinstance(new.condition, ExitLevel) and max(new.condition.level.y) <= edited.lowest_bed(new):
            warnings.append(
                f"The level at {self.target(case)} is below its bed, so water falls freely there."
            )
        if edited.pools and not old and isinstance(new.condition, ExitLevel):
            edited = replace(edited, pools=replace(edited.pools, exits=(*edited.pools.exits, new.id)))
        return Reported(with_pools_renewed(edited), warnings)

    @blaming("line")
    def _nodes(self, case: CaseData, old: Boundary | None, files: Files, warnings: list[str]) -> Indices:
        from thalweg.model.edge import edge_along

        mesh, length = case.mesh, partial(rounded, dimension="length", units=case.units)
        if not self.line:
            names = [each.name for each in case.boundaries if not isinstance(each.condition, self.others)]
            raise ConfigError(f"no boundary is named {self.name!r}, so this needs a line", names)
        line = one_line(self.line, mesh.reference, files)
        nodes = edge_along(mesh, line)
        for other in (each for each in case.boundaries if each is not old):
            if len(shared := np.intersect1d(mesh.faces_along(nodes), mesh.faces_along(other.nodes))):
                place = mesh.reference.describe(*mesh.nodes[mesh.faces.nodes[shared[0]]].mean(axis=0))
                raise ConfigError(
                    f"the line overlaps {other.target} at {place}; shorten it, or give it that name"
                )
        if (found := _length(case, nodes)) < _MOSTLY * line.length:
            warnings.append(
                f"Only {length(found)} of the line's {length(line.length)} follows the mesh's edge."
            )
        return nodes

    def _state(self, case: CaseData) -> str:
        if not (boundary := self._existing(case)):
            return "none"
        length = rounded(_length(case, boundary.nodes), "length", case.units)
        return f"{describe(boundary.condition, case.units)} along {length} of the edge"


def _length(case: CaseData, nodes: Indices) -> float:
    return float(np.hypot(*np.diff(case.mesh.nodes[nodes], axis=0).T).sum())


class InletEdit(_OpeningEdit):
    """Let a flow in along a line on the mesh's edge.

    The flow is shared by conveyance, so it enters at the lowest ground first. The line may lie a little
    inside or outside the edge, and run past a corner. For water that enters inside the mesh, use `source`.
    """

    values, others = ("flow",), Exit
    example = {"name": "tributary", "line": [[900, 800], [1100, 800]], "flow": "20 m3/s"}

    kind: Literal["inlet"] = "inlet"
    flow: Flow | None = Field(None, description='Such as "20 m3/s", or the name of a table against time.')

    def _condition(self, case: CaseData, boundary: Boundary, files: Files) -> Condition:
        curve = curve_of(self.flow or "", "discharge", case, files)
        check_inflows(curve, case)
        return Inflow(curve)


class ExitEdit(_OpeningEdit):
    """Let water out along a line on the mesh's edge.

    Give one of `level`, `slope` and `rating`. At a level, water may also enter. Draw it as an inlet.
    """

    values, others = ("level", "slope", "rating"), Inflow
    example = {"name": "spill", "line": [[2300, -800], [2600, -800]], "slope": 0.001}

    kind: Literal["exit"] = "exit"
    level: Level | None = Field(None, description='Such as "98.5 m", or the name of a table against time.')
    slope: Annotated[float | None, Free("friction slope", "ratio")] = Field(
        None, gt=0, le=1, description="The friction slope for normal depth, as 0.01 for 1%."
    )
    rating: FileName | None = Field(None, description="A table of the water level against the outflow.")

    def _condition(self, case: CaseData, boundary: Boundary, files: Files) -> Condition:
        if self.slope is not None:
            old = boundary.condition
            return replace(old, slope=self.slope) if isinstance(old, NormalDepth) else NormalDepth(self.slope)
        if self.rating:
            curve = files.rating(self.rating)
            check_exit_levels(curve, case, boundary)
            return RatingCurve(curve)
        curve = curve_of(self.level or "", "length", case, files)
        check_exit_levels(curve, case, boundary)
        return ExitLevel(curve)

    def number_in(self, case: CaseData, field: str) -> float | None:
        old = self._existing(case)
        return old.condition.slope if old and isinstance(old.condition, NormalDepth) else None
