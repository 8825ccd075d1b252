"""Where things are in HEC-RAS's HDF files, and how to open one. The layout decides, never the version."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from thalweg.model.arrays import Indices

AREAS = "Geometry/2D Flow Areas"
BC_LINES = "Geometry/Boundary Condition Lines"
BOUNDARY_CONDITIONS = "Event Conditions/Unsteady/Boundary Conditions"
PLAN_INFORMATION = "Plan Data/Plan Information"
PLAN_PARAMETERS = "Plan Data/Plan Parameters"
RUN_SUMMARY = "Results/Unsteady/Summary"
# Our own attribute, on a copy without results: they showed that the plan starts as its boundaries say.
START_CHECKED = "Thalweg Start Checked"
# Likewise: the unit of length that they were in, which the file's own labels may not tell.
RUN_UNIT = "Thalweg Run Unit"
MESSAGES = "Results/Summary/Compute Messages (text)"
STEP_TIMES = "Results/Unsteady/Output/Output Blocks/Computation Block/Global/Time"
_BASE_OUTPUT = "Results/Unsteady/Output/Output Blocks/Base Output"
TIME_SERIES = f"{_BASE_OUTPUT}/Unsteady Time Series"
HYDROGRAPHS = "Results/Unsteady/Output/Output Blocks/DSS Hydrograph Output/Unsteady Time Series"
AREA_SERIES = f"{TIME_SERIES}/2D Flow Areas"
AREA_SUMMARIES = f"{_BASE_OUTPUT}/Summary Output/2D Flow Areas"


@dataclass(frozen=True, eq=False)
class Extent:
    """A 2D area's part of the mesh. Its cell `i` is the mesh's `cell_offset + i`, and likewise its nodes."""

    name: str
    cell_offset: int
    cell_count: int  # real cells; the ghosts follow them in the file
    node_offset: int

    @property
    def cells(self) -> slice:
        return slice(self.cell_offset, self.cell_offset + self.cell_count)


@dataclass(frozen=True, eq=False)
class Area(Extent):
    """A 2D flow area."""

    faces: Indices  # for each of HEC-RAS's face numbers, its place in `Mesh.faces`
    default_n: float


def reading(path: Path, *, vetted: bool = False) -> AbstractContextManager[Any]:
    """The open file. It is checked for links and false sizes, unless it has been `vetted` before."""
    from thalweg.formats import hdf5  # h5py is slow to import

    failure = "this is not a HEC-RAS HDF file, or it is damaged or still being written"
    return hdf5.reading(path, failure, vetted=vetted)


def text(value: Any) -> str:
    """A stored string, without its padding."""
    if isinstance(value, np.ndarray):
        value = value.flat[0] if value.size else ""
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip("\0 \r\n")


def attribute(file: Any, place: str, name: str) -> str:
    """An attribute as text; empty if it or its place is absent."""
    return text(file[place].attrs.get(name, "")) if place in file else ""


def attribute_in(path: Path, place: str, name: str) -> str:
    """As `attribute`, of a file that is not open."""
    with reading(path) as file:
        return attribute(file, place, name)


def points(group: Any, kind: str, number: int, values: str = "Points") -> Any:
    """One item's rows of a ragged table, such as the points of a `Polyline`, as they are stored."""
    first, count = group[f"{kind} Info"][number][:2]
    return group[f"{kind} {values}"][first : first + count]


def area_names(file: Any) -> list[str]:
    """The 2D areas, in HEC-RAS's order."""
    if f"{AREAS}/Attributes" in file:
        return [text(name) for name in file[f"{AREAS}/Attributes"]["Name"]]
    return [text(name) for name in file.get(f"{AREAS}/Names", ())]
