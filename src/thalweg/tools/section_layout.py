"""The sections that a study is asked for: the model's own, a GIS file's, and those at a spacing."""

from pathlib import Path

import numpy as np
import shapely

from thalweg.analysis.sections import Section
from thalweg.errors import ConfigError
from thalweg.formats.editing import EditFiles
from thalweg.formats.model_file import ModelFile
from thalweg.formats.vectors import read_named_lines
from thalweg.model import Case
from thalweg.model.arrays import Floats
from thalweg.model.edits.fields import split_choice
from thalweg.model.edits.monitors import SectionEdit
from thalweg.model.edits.places import areas_of, extent, one_line
from thalweg.runtime.operation import Inputs
from thalweg.runtime.planner import Planner
from thalweg.studies.scenarios.reach import MAX_SECTIONS, Layout
from thalweg.tools.inputs import declare_file, edit_files
from thalweg.units import parse_quantity


def declare_places(sections: str | None, spacing: str | None, channel: str | None, planner: Planner) -> None:
    """Declare the files, and check what can be checked without a mesh."""
    for field, name in (("sections", sections), ("channel", channel)):
        with planner.checking(field):
            if name is not None:
                declare_file(split_choice(name)[0], planner)
    with planner.checking("spacing"):
        if spacing and parse_quantity(spacing, "length") <= 0:
            raise ConfigError("it must be more than 0")


def layout_of(
    case: Case, model: str, sections: str | None, spacing: str | None, channel: str | None, inputs: Inputs
) -> Layout:
    """The layout on a case of the model file `model`. The other arguments are the request's fields."""
    model_file = ModelFile(inputs.read(model))
    edits = [each for each in model_file.contents.all_edits().values() if isinstance(each, SectionEdit)]
    lines, area, files = _own_lines(case, edits, EditFiles(model_file.locate)), None, edit_files(inputs)
    with inputs.checking("sections"):
        if sections is not None:
            file, choice = split_choice(sections)
            drawn = read_named_lines(files.path(file), case.mesh.reference, choice, files.permit)
            if len(drawn) > MAX_SECTIONS:
                raise ConfigError(
                    f"it holds {len(drawn):,} lines, and a study may have {MAX_SECTIONS} sections"
                )
            for name, line in drawn:
                if not (np.ptp(line, axis=0).any() and len(Section.along(case.mesh, line).cells)):
                    raise ConfigError(
                        f"the line {name!r} of {Path(file).name} misses the mesh. {extent(case.mesh)}"
                    )
                if not np.array_equal(lines.get(name, ()), line):  # the model may name the same line
                    lines[_unused(name, lines)] = line
    with inputs.checking("channel"):
        if channel is not None:
            area = shapely.union_all(areas_of(channel, case.mesh.reference, files))
    return Layout(
        lines, parse_quantity(spacing, "length") if spacing else None, area, bool(sections or edits)
    )


def _own_lines(case: Case, edits: list[SectionEdit], files: EditFiles) -> dict[str, Floats]:
    """A project's monitor lines, and the sections of any scenario or event as they were drawn."""
    lines = dict[str, Floats]()
    drawn = [
        (each.name, np.array(one_line(each.line, case.mesh.reference, files).coords)[:, :2]) for each in edits
    ]
    monitored = [
        (each.name or f"line {each.id}", case.mesh.nodes[each.nodes])
        for each in case.monitor_lines
        if each.name not in dict(drawn)
    ]
    for name, line in [*monitored, *drawn]:
        if not np.array_equal(lines.get(name, ()), line):  # several scenarios may hold the same line
            lines[_unused(name, lines)] = line
    return lines


def _unused(name: str, taken: dict[str, Floats]) -> str:
    choices = (f"{name} ({number})" if number > 1 else name for number in range(1, len(taken) + 2))
    return next(each for each in choices if each not in taken)
