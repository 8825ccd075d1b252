"""Whole models around a bridge, piers or an obstruction."""

import csv
from dataclasses import replace

import numpy as np
import rasterio

from tests.cases.structures import series_of, solved
from thalweg import apply_edits, open_case
from thalweg.units import GRAVITY

# The inflow of data/field/bridge-1d, every five minutes.
RAS_FLOWS = np.repeat(
    (3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 23, *range(25, 75, 5)),
    (6, 1, 1, 5, 1, 1, 1, 5, 1, 1, 1, 1, 4, *[1] * 16, 16),
)

RAS_REACH = """\
version = 1

[mesh]
terrain = "reach.tif"
vertical_unit = "m"
cell_size = "{size} m"
follow_channels = {follows}
n = 0.03

[[edit]]
kind = "inlet"
name = "inlet"
line = [[0, 0], [0, 30]]
flow = "flood.csv"

[[edit]]
kind = "exit"
name = "exit"
line = [[1000, 0], [1000, 30]]
slope = 0.005

[[edit]]
kind = "bridge"
name = "bridge"
line = [[500, 10], [500, 20]]
width = "20 m"
low_chord = "-2.2 m"
deck = "-1 m"
coefficient = "1.4 m^0.5/s"

[[edit]]
kind = "run"
end = "5 h"
"""

WALLED_FLUME = """\
version = 1
mesh = {{terrain = "wall.tif", vertical_unit = "m", cell_size = "{size} m", n = 0.01}}
edit = [
    {{kind = "inlet", name = "inlet", line = [[0, 0], [0, 60]], flow = "40 m3/s"}},
    {{kind = "exit", name = "exit", line = [[300, 0], [300, 60]], level = "4 m"}},
    {{kind = "breakline", line = [[150, 0], [150, 60]]}},
    {{kind = "bridge", name = "bridge", line = {line}, width = "2 m", low_chord = "2 m", deck = "9 m"}},
]
"""


def bridge(low_chord, deck, x=100, span=40, **fields):
    """The edit of a bridge across a flume."""
    levels = {"low_chord": f"{low_chord} m", "deck": f"{deck} m"}
    return (
        {"kind": "bridge", "name": "bridge", "line": [[x, 0], [x, span]], "width": "10 m"} | levels | fields
    )


def ras_reach(folder, size, follows=True):
    """The reach of data/field/bridge-1d under its flood, meshed from a terrain that holds its road.

    As in HEC-RAS, each face of the bridge has the ground of the section that is 15 m from it.
    """
    x, y = np.meshgrid(np.arange(0.25, 1000, 0.5), np.arange(0.25, 30, 0.5))
    is_channel = np.abs(y - 15) < 5
    fall = np.interp(x, (0, 475, 490, 510, 525, 1000), (0, 2.375, 2.375, 2.625, 2.625, 5))
    bed = np.where((np.abs(x - 500) < 10) & ~is_channel, -1, -fall - is_channel)
    transform = rasterio.Affine(0.5, 0, 0, 0, -0.5, 30)
    with rasterio.open(folder / "reach.tif", "w", "GTiff", 2000, 60, 1, None, transform, "float32") as file:
        file.write(bed, 1)
    rows = "".join(f"{5 * at},{flow}\n" for at, flow in enumerate(RAS_FLOWS))
    (folder / "flood.csv").write_text(f"time (min),flow (m3/s)\n{rows}")
    (folder / "reach.toml").write_text(RAS_REACH.format(size=size, follows=str(follows).lower()))
    return open_case(folder / "reach.toml")


def walled_flume(folder, size, ends):
    """A terrain that is 60 m wide, with a thin wall whose gap of 10 m has a deck between two `ends`."""
    x, y = np.meshgrid(np.arange(0.25, 300, 0.5), np.arange(0.25, 60, 0.5))
    transform = rasterio.Affine(0.5, 0, 0, 0, -0.5, 60)
    with rasterio.open(folder / "wall.tif", "w", "GTiff", 600, 120, 1, None, transform, "float32") as file:
        file.write(9.0 * (np.abs(x - 150) < 1) * (np.abs(y - 30) > 5), 1)
    (folder / "wall.toml").write_text(WALLED_FLUME.format(size=size, line=[[150, each] for each in ends]))
    return open_case(folder / "wall.toml").starting_at_level(4, "m").with_settings(end_time=2500)


def ras_levels(case):
    """The bridge's series in each minute, with the channel's levels at stations "525" and "475".

    A gauge reads its cell's centre, so each level is on a line through the cells around the station.
    """
    x, y = case.mesh.subgrid.centres.T
    cells = np.unique([case.mesh.cell_at(along, 15.1) for along in np.arange(420.1, 580)])
    cells = cells[np.argsort(x[cells])]
    gauges = [{"kind": "gauge", "name": str(cell), "point": [x[cell], y[cell]]} for cell in cells]
    simulation = solved(apply_edits(case, gauges), for_peaks=True)
    series = series_of(simulation, "bridge")
    times = series.pop("times")
    levels = np.array([each.series["wse"] for each in simulation.monitors() if each.kind == "point"])
    series["525"], series["475"] = np.transpose([np.interp((475, 525), x[cells], each) for each in levels.T])
    return {name: np.interp(60 * np.arange(301), times, values) for name, values in series.items()}


def ras_answers(data):
    """HEC-RAS's times, headwaters and drops."""
    with (data / "field/bridge-1d/gauges.csv").open() as file:
        rows = np.array([row[8:10] for row in list(csv.reader(file))[3:]], float)
    return 60.0 * np.arange(len(rows)), rows[:, 1], rows[:, 1] - rows[:, 0]


def backwater(case, edits):
    """How much some edits raise the water in the first tenth of a flume."""
    x = case.mesh.centroids[:, 0]
    plain, edited = (solved(each).frame().wse for each in (case, apply_edits(case, edits)))
    return (edited - plain)[x < 0.1 * case.mesh.nodes[:, 0].max()].mean()


def momentum_backwater(drag_coefficient, blockage, depth, speed):
    """The rise that balances the drag of piers, at the speed in the gaps between them."""
    force = drag_coefficient * blockage / (1 - blockage) ** 2 * speed**2 / (2 * GRAVITY)
    return force / (1 - speed**2 / (GRAVITY * depth))


def yarnell(shape_factor, blockage, depth, speed):
    """Yarnell's rise. His factor is 0.9 for a round nose, and 1.25 for a square one."""
    froude_squared = speed**2 / (GRAVITY * depth)
    return (
        (shape_factor * (shape_factor + 5 * froude_squared - 0.6) * (blockage + 15 * blockage**4))
        * froude_squared
        * depth
    )


def rise_through_strip(drag_coefficient, unit_discharge, tailwater):
    """The exact rise in level through a strip of drag on a flat bed with no friction."""
    critical = unit_discharge**2 / GRAVITY  # the cube of that depth
    constant = tailwater**3 / 3 - critical * tailwater + drag_coefficient * critical / 2
    return np.roots([1 / 3, 0, -critical, -constant]).real.max() - tailwater


def with_drag(case, drag_coefficient):
    """A case whose one obstruction has another drag."""
    return replace(case, structures=(replace(*case.structures, drag_coefficient=drag_coefficient),))
