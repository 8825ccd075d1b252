"""Small rivers drawn at random from what engineers model every day, and a judge of their runs."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import LinearNDInterpolator

from tests.cases.channels import SHAPES, rectangle
from tests.meshing.surfaces import Pixels, meshed
from thalweg import simulate
from thalweg.model import (
    Boundary,
    Case,
    Curve,
    ExitLevel,
    Inflow,
    Material,
    NormalDepth,
    RatingCurve,
    Settings,
)
from thalweg.units import HOUR

DRIVERS = ("steady flow", "flood on a base flow", "flood from nothing", "tide")
FEATURES = ("plain", "crest", "pond")


def _between(random, low, high):
    """Evenly spread over the orders of magnitude."""
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def ordinary_case(seed):
    random = np.random.default_rng(seed)
    shape, driver, feature = (str(random.choice(each)) for each in (SHAPES, DRIVERS, FEATURES))
    columns, rows, size = random.integers(12, 36), random.integers(2, 7), _between(random, 2, 100)
    length, width = columns * size, rows * size
    slope, n = _between(random, 1e-4, 0.1), _between(random, 0.01, 2)
    depth = _between(random, 0.01, 5)  # of uniform flow at the peak
    speed = min(depth ** (2 / 3) * slope**0.5 / n, 5)
    depth = (speed * n / slope**0.5) ** 1.5
    discharge = speed * depth * width

    mesh, sides = rectangle(length, width, columns, rows, shape, seed)
    column, row = np.divmod(np.arange(len(mesh.nodes)), rows + 1)
    ground = slope * (length - mesh.nodes[:, 0])
    ground += random.choice([0, 2]) * depth * random.random() * np.abs(2 * row / rows - 1)
    first = random.integers(3, columns - 6)
    within = (first <= column) & (column <= first + random.integers(0, 4))
    height = _between(random, 0.2, 3)
    ground += {"plain": 0, "crest": height, "pond": -height}[feature] * within
    mesh = mesh.with_node_bed(ground + 100)

    # Long enough to fill the pond and cross the reach a few times, on a clock of decimal hours.
    pond = height * min(length, 4 * size + height / slope) * (feature != "plain")
    crossing = (length * depth + pond) / (speed * depth)
    tick = max(round(crossing * _between(random, 1, 8) / HOUR / 20, 2), 0.01)
    if driver == "tide":
        tick = float(random.choice([0.1, 0.3, 0.7, 1.1]))
    hours = np.arange(21) * tick
    times = tuple(hours * HOUR)
    inflow, base = (
        Curve.constant(discharge),
        0.0 if driver == "flood from nothing" else random.uniform(0.05, 0.5),
    )
    if driver.startswith("flood"):
        rise = np.arange(21) / random.integers(2, 9)
        inflow = Curve(times, tuple(discharge * (base + (1 - base) * (rise * np.exp(1 - rise)) ** 3)))
    exits = (
        NormalDepth(slope),
        ExitLevel(Curve.constant(100 + depth * random.uniform(0.3, 1.5))),
        RatingCurve(Curve((0, discharge / 3, 2 * discharge), (100, 100 + depth / 2, 100 + 1.5 * depth))),
    )
    exit_ = exits[random.integers(3)]
    if driver == "tide":
        period = hours[-1] / random.uniform(1, 2)
        swing = _between(random, 0.2, 2) * np.sin(2 * np.pi * hours / period)
        exit_ = ExitLevel(Curve(times, tuple(100 + depth + swing)))
        inflow = Curve.constant(discharge * random.choice([0, base]))
    boundaries = (
        Boundary(1, "inlet", sides["west"], Inflow(inflow)),
        Boundary(2, "exit", sides["east"], exit_),
    )
    name = (
        f"{driver}, {feature}, {exit_.kind}: {columns} by {rows} {shape} of {size:.3g} m, "
        f"slope {slope:.2g}, n {n:.2g}, depth {depth:.2g} m"
    )
    settings = Settings(times[-1], tick * random.choice([1, 2, 5]) * HOUR)
    case = Case(name, mesh, (Material(1, "bed", n),), np.zeros(mesh.cell_count, int), boundaries, settings)
    return replace(case, start=str(random.choice(["dry", "automatic"])))


def on_tables(case):
    """The same river on subgrid tables, from a terrain of its ground with four pixels to a cell's side."""
    mesh = case.mesh
    between_nodes, far = LinearNDInterpolator(mesh.nodes, mesh.node_bed), mesh.nodes.max(axis=0) - 1e-6

    def ground(x, y):
        return between_nodes(np.clip(x, 1e-6, far[0]), np.clip(y, 1e-6, far[1]))

    terrain = Pixels(ground, float(np.sqrt(mesh.areas.mean()) / 4))
    mesh = meshed((mesh.nodes, mesh.cells, mesh.centroids), terrain)
    return replace(case, mesh=mesh, face_materials=np.zeros(len(mesh.faces.cells), int))


def with_a_fifth_of_the_step(case):
    """The case's own run, and one whose steps are at most a fifth of that run's mean."""
    own = simulate(case)
    step = (case.settings.end_time - case.settings.start_time) / own.run.steps
    return own, simulate(case.with_settings(max_step=step / 5))


def peak_error(own, fine):
    """The largest difference in peak depth, over the 0.01 m or 2% of the depth that is allowed."""
    return (np.abs(own.peaks.depth - fine.peaks.depth) / np.maximum(0.01, 0.02 * fine.peaks.depth)).max()
