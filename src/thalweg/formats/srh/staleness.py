"""SRH-2D's results hold no mesh, so those of an older mesh must be told by their size and their bed."""

from pathlib import Path

import numpy as np

from thalweg.errors import FormatError
from thalweg.model import Case
from thalweg.model.arrays import Floats

VENDOR = "SRH-2D"
NO_VALUE = -999.0  # the level of dry ground
_BED_TOLERANCE = 0.005  # m; single precision keeps a level of 4000 m to 0.0002 m


def stale(path: Path, case: Case, evidence: str) -> FormatError:
    project = case.source.path.name if case.source else case.name
    return FormatError(f"this result is stale, or belongs to another mesh than {project}: {evidence}", path)


def check_bed(path: Path, case: Case, bed: Floats, *, exact: bool) -> None:
    """`bed` is what the result implies in each cell, or NaN. It is `exact` unless it was interpolated."""
    mesh = case.mesh
    low = high = mesh.bed
    if mesh.node_bed is not None:
        # Any level between a cell's corners will do, since versions may differ in how they pick one.
        corners = mesh.node_bed[np.where(mesh.cells < 0, mesh.cells[:, :1], mesh.cells)]
        low, high = np.minimum(low, corners.min(axis=1)), np.maximum(high, corners.max(axis=1))
    # Sediment and bridge decks move the bed or cap the depth in some of the cells.
    is_strict = exact and not case.unsupported
    misses = np.fmax(np.fmax(low - bed, bed - high), 0)
    wrong = np.count_nonzero(misses > (_BED_TOLERANCE if is_strict else 0.1))
    if wrong > (0 if is_strict else np.count_nonzero(~np.isnan(bed)) / 2):
        worst = int(misses.argmax())
        theirs, ours = (case.units.quantity(levels[worst], "length") for levels in (bed, mesh.bed))
        where = f"{wrong:,} cells, such as {mesh.describe_cell(worst)}"
        raise stale(path, case, f"its bed differs in {where}, where it is {theirs} and not {ours}")
