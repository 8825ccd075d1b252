"""Results as named columns, and as CSV."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from thalweg.formats.staging import new_file
from thalweg.model import VARIABLES, Frame, Solution
from thalweg.model.arrays import Floats
from thalweg.units import Dimension, UnitSystem

_ROWS_AT_ONCE = 50_000


def column(name: str, si_values: Floats, dimension: Dimension, units: UnitSystem) -> dict[str, Floats]:
    """Values in `units`, under a name that ends in their unit, such as speed_ft_per_s."""
    unit = units.unit(dimension).replace("/", "_per_")
    return {name if dimension == "ratio" else f"{name}_{unit}": si_values / units.size(dimension)}


def cell_columns(solution: Solution, frame: Frame) -> dict[str, Floats]:
    """A column each for the bed, every variable of `frame` and any Manning's n, in the project's units."""
    columns = column("bed", solution.mesh.bed, "length", solution.units)
    mean = frame.with_mean_depth(solution.mesh)
    for name, dimension in VARIABLES.items():
        if name != "shear":
            values = mean.froude if name == "froude" else getattr(frame, name)
            columns |= column(name, values, dimension, solution.units)
    if (n := solution.manning_n) is not None:
        columns |= column("shear", mean.shear(n), "stress", solution.units) | {"manning_n": n}
    return columns


def computed_by(solution: Solution) -> str:
    """The engine, and any features that the run left out, for files that hold no warnings."""
    features = [each.edit["feature"] for each in solution.changes if each.edit.get("kind") == "leave_out"]
    return f"{solution.engine}, leaving out {' and '.join(features)}" if features else solution.engine


def as_text(text: str) -> str:
    """The text on one line, escaped so that no spreadsheet takes it for a formula."""
    text = "".join(each if each.isprintable() else " " for each in text).strip()
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def write_rows(path: Path, rows: Iterable[Iterable[object]], encoding: str = "utf-8-sig") -> None:
    """Save a small table as CSV, by default with the mark by which Excel knows UTF-8. Text stays text."""
    with new_file(path) as draft, draft.open("w", encoding=encoding, newline="") as file:
        # Text is always quoted, for spreadsheets that split at semicolons.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows([as_text(each) if isinstance(each, str) else each for each in row] for row in rows)


def write_csv(solution: Solution, path: Path | str) -> None:
    """Write a row for each cell at each time. The level of a dry cell is empty."""
    mesh, quoted = solution.mesh, io.StringIO()
    # Always quoted, for spreadsheets that split at semicolons.
    csv.writer(quoted, quoting=csv.QUOTE_ALL).writerow([as_text(computed_by(solution))])
    engine = quoted.getvalue()
    ids = np.arange(1, mesh.cell_count + 1) if mesh.cell_ids is None else mesh.cell_ids
    x, y = mesh.centroids.T / mesh.unit_size
    with new_file(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        for index, time in enumerate(solution.times):
            columns = {"cell": ids, f"x_{mesh.unit}": x, f"y_{mesh.unit}": y}
            columns |= cell_columns(solution, solution.frame(index))
            if not index:
                csv.writer(file).writerow(["time_s", *columns, "engine"])
            layout = f"{time:.12g},%d,%.12g,%.12g," + "%.9g," * (len(columns) - 3)
            for start in range(0, mesh.cell_count, _ROWS_AT_ONCE):
                rows = zip(
                    *(each[start : start + _ROWS_AT_ONCE].tolist() for each in columns.values()), strict=True
                )
                file.writelines((layout % row).replace("nan", "") + engine for row in rows)
