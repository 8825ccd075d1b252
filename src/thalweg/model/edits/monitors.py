"""Edits that add places where a run records a series."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from thalweg.errors import ConfigError, blaming
from thalweg.model.case_data import CaseData, MonitorLine, MonitorPoint
from thalweg.model.changes import Target
from thalweg.model.edits.base import AnyCase, Edit, Files, Option
from thalweg.model.edits.fields import Line, Name, Point
from thalweg.model.edits.places import extent, one_line, one_point
from thalweg.model.tracing import trace_line


def _named(name: str, monitors: Sequence[MonitorPoint | MonitorLine]) -> bool:
    return any(each.name.casefold() == name.casefold() for each in monitors)


@blaming("name")
def _new_id(name: str, monitors: Sequence[MonitorPoint | MonitorLine], taken: Sequence[int] = ()) -> int:
    if _named(name, monitors):
        raise ConfigError(f"there is one named {name!r} already")
    return 1 + max([0, *taken, *(each.id for each in monitors)])


class GaugeEdit(Edit):
    """Record the level, depth and velocity at a point, at every step.

    The series are those of the cell that holds it: `solution.monitor("point", name)`.
    """

    key = "name"
    options = (Option("gauge", "NAME=X,Y", "Record a series at a point.", "point"),)
    example = {"name": "oxbow", "point": [971, 457]}

    kind: Literal["gauge"] = "gauge"
    name: Name = Field(description="For the series.")
    point: Point = Field(description="[x, y], in the mesh's unit, or a GIS file.")

    def target(self, case: CaseData) -> Target:
        return Target("gauge", None, self.name)

    def _edited(self, case: AnyCase, files: Files) -> AnyCase:
        with blaming("point"):
            x, y = one_point(self.point, case.mesh.reference, files).coords[0][:2]
            if case.mesh.cell_around(x, y) is None:
                raise ConfigError(f"the point is off the mesh. {extent(case.mesh)}")
            case.mesh.check_not_stranded(x, y)
        point = MonitorPoint(_new_id(self.name, case.monitor_points), x, y, self.name)
        return replace(case, monitor_points=(*case.monitor_points, point))

    def _state(self, case: CaseData) -> str:
        size = case.mesh.unit_size
        points = [each for each in case.monitor_points if each.name == self.name]
        return f"x = {points[0].x / size:.10g}, y = {points[0].y / size:.10g}" if points else "none"


class SectionEdit(Edit):
    """Record the discharge and the mean level across a line, at every step.

    The series, `solution.monitor("line", name)`, are the solver's own flows through the faces nearest to the
    line, which may run past the mesh's edge. Discharge is positive from left to right, walking along the
    line: draw it from the right bank to the left, looking downstream.
    """

    key = "name"
    options = (Option("section", "'NAME=X,Y X,Y'", "Record the discharge across a line.", "line"),)
    example = {"name": "valley", "line": [[1500, -800], [1500, 800]]}

    kind: Literal["section"] = "section"
    name: Name = Field(description="For the series.")
    line: Line = Field(description="[[x, y], ...], in the mesh's unit, or a GIS file.")

    def target(self, case: CaseData) -> Target:
        return Target("section", None, self.name)

    def _edited(self, case: AnyCase, files: Files) -> AnyCase:
        with blaming("line"):
            line = one_line(self.line, case.mesh.reference, files)
            try:
                nodes = trace_line(case.mesh, np.array(line.coords)[:, :2])
            except ConfigError as error:
                raise ConfigError(f"{error}. {extent(case.mesh)}") from error
        # SRH-2D numbers its monitor lines and its boundaries together.
        id = _new_id(self.name, case.monitor_lines, [each.id for each in case.boundaries])
        return replace(case, monitor_lines=(*case.monitor_lines, MonitorLine(id, nodes, self.name)))

    def _state(self, case: CaseData) -> str:
        lines = [each for each in case.monitor_lines if each.name == self.name]
        return f"a line along {len(lines[0].nodes) - 1} faces" if lines else "none"
