"""The text of a new model file, with comments that say what to do next."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from thalweg.formats.model_file.contents import Contents
from thalweg.formats.model_file.writer import edit_table, model_text
from thalweg.meshing.valleys import Valley
from thalweg.model.edits import KINDS, Edit
from thalweg.model.spatial import SpatialReference

_USUAL_SLOPE, _FLATTEST, _STEEPEST = 0.001, 1e-5, 0.2

_HEAD = """\
# `thalweg inspect` draws this model, and `thalweg run` floods it.
# Paths start at this file's folder. Coordinates are in {unit}, and a GIS file's name may take their place.
"""
_NOTES = {
    "inlet": 'Where water enters. The flow may be a table, such as "flood.csv".',
    "exit": "Where it leaves, at normal depth on a slope; or give a level or rating. Other edges are walls.",
}
_NO_WATER = "## The model has no water yet. Remove the single # from each line below, and give the flow.\n"
_GUESSED = "The line is a guess, from where a valley crosses the outline. Check it."
_TAIL = """\
## More kinds of edit: rain, losses, source, pool, zone, ground, breakline, refine, gauge, section.
## The cells follow the river's banks. Draw a breakline along each levee and road that holds water back.
## The run goes on until it settles, unless a run edit gives it an end.
"""


def guessed_boundaries(valleys: Sequence[Valley], reference: SpatialReference, flow: str) -> list[Edit]:
    """An inlet with this flow in the second of the valleys, if there are two, and an exit in the first."""
    lines = [np.round(each.line / reference.size, 1) for each in valleys]
    slope = _USUAL_SLOPE
    if len(valleys) > 1:
        *run, fall = valleys[1].bottom - valleys[0].bottom
        slope = float(f"{np.clip(fall / np.hypot(*run), _FLATTEST, _STEEPEST):.2g}")
    inlets = [KINDS["inlet"].of(name="upstream", line=line, flow=flow) for line in lines[1:]]
    return [*inlets, *(KINDS["exit"].of(name="downstream", line=line, slope=slope) for line in lines[:1])]


def template(contents: Contents, folder: Path, unit: str, guessed: Sequence[Edit], use_guesses: bool) -> str:
    """A model file for `folder`, in coordinates of `unit`. Unless they are used, the guesses are comments."""
    parts = [_HEAD.format(unit=unit) + model_text(contents, folder)]
    if guessed and not use_guesses:
        parts.append(_NO_WATER)
    for edit in guessed:
        lines = edit_table("edit", edit).splitlines(keepends=True)
        table = "".join(line if use_guesses else f"# {line}" for line in lines)
        parts.append(f"## {_NOTES[edit.kind]}\n## {_GUESSED}\n{table}")
    return "\n".join([*parts, _TAIL])
