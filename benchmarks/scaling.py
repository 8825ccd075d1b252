"""How a step's time and memory grow with the mesh, and what a second thread gives.

    python -m benchmarks.scaling

The model is a wide, wholly wet river with an uneven bed. Cells stay 10 m square, so a larger mesh is a
larger river. Each size is timed in turn, several times over, so that a busy machine slows them alike.
"""

import statistics
import time
import tracemalloc
from dataclasses import replace

import numpy as np

import thalweg
from tests.cases.channels import channel
from thalweg.model import Curve, Frame, Inflow, NormalDepth
from thalweg.solver.simulation import Simulation

SLOPE, N, DEPTH, SIZE = 5e-4, 0.035, 2.0, 10.0
SPEED = DEPTH ** (2 / 3) * SLOPE**0.5 / N
STEP = 5.0  # s; the same for every size


def river(cells, end_time=1e6):
    rows = round((cells / 2) ** 0.5)
    columns = cells // rows
    sides = {"west": Inflow(Curve.constant(SPEED * DEPTH * rows * SIZE)), "east": NormalDepth(SLOPE)}
    case = channel(
        *(columns * SIZE, rows * SIZE, columns, rows),
        bed=lambda x, y: -SLOPE * x + 0.4 * np.sin(x / 70) * np.sin(y / 45),
        n=N,
        end_time=end_time,
        sides=sides,
        max_step=STEP,
    )
    level = DEPTH - SLOPE * case.mesh.centroids[:, 0]
    return replace(case, start=Frame.at_level(case.mesh, level, np.array([SPEED, 0.0])))


def seconds_a_step(simulation, steps=40):
    first, started = simulation.steps, time.perf_counter()
    while simulation.steps < first + steps:
        simulation.advance(simulation.case.settings.end_time)
    return (time.perf_counter() - started) / (simulation.steps - first)


def main():
    runs = {key: Simulation(river(key[0]), key[1]) for key in ((20_000, 1), (200_000, 1), (200_000, 2))}
    rounds = [{key: seconds_a_step(simulation, 50) for key, simulation in runs.items()} for _ in range(8)][1:]
    for key in runs:
        typical = statistics.median(r[key] for r in rounds)
        print(f"{key[0]:,} cells, {key[1]} thread(s): {1e3 * typical:.1f} ms a step")
    growth = statistics.median(r[200_000, 1] / r[20_000, 1] for r in rounds)
    gain = statistics.median(r[200_000, 1] / r[200_000, 2] for r in rounds)
    print(f"Ten times the cells: {growth:.1f} times the cost (target at most 13)")
    print(f"Two threads: {gain:.2f} times as fast (target at least 1.5)")

    runs.clear()
    tracemalloc.start()
    case = river(1_000_000, end_time=300)
    record = thalweg.simulate(case).run
    peak = tracemalloc.get_traced_memory()[1] / case.mesh.cell_count
    print(f"{case.mesh.cell_count:,} cells: {record.steps} steps in {record.solve_time:.0f} s")
    print(f"Peak memory, with the mesh and the output: {peak:.0f} bytes a cell (target at most 1,000)")


if __name__ == "__main__":
    main()
