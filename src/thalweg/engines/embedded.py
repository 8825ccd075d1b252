"""Thalweg's own engine: runs the solver, and looks after progress, output and stopping."""

import os
import shutil
import tempfile
import time
import weakref
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from thalweg.engines import Progress
from thalweg.errors import ConfigError, SolverError, UnsupportedFeatureError, listing
from thalweg.formats import ugrid
from thalweg.model import (
    Boundary,
    Case,
    ExitLevel,
    Inflow,
    Monitor,
    MonitorLine,
    NormalDepth,
    RatingCurve,
    RunRecord,
    Solution,
)
from thalweg.units import HOUR

if TYPE_CHECKING:
    from thalweg.solver.simulation import Simulation

ENGINE = f"Thalweg {version('thalweg')} embedded engine"
MAX_VOLUME_ERROR = 1e-6  # %; rounding alone gives about 1e-12

_CELLS_A_THREAD = 8000  # with fewer, a thread mostly waits
_MOST_DEFAULT_THREADS = 8  # by then memory is the limit


def simulate(
    case: Case,
    result: Path | str | None = None,
    *,
    threads: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    checkpoints: Path | None = None,
) -> Solution:
    """Solve a case, streaming it to the UGRID file `result`.

    With no `result`, a temporary file lasts as long as the solution does. An exception from `progress`
    stops the run and leaves no file.
    """
    check(case)
    if result is not None:
        return _run(case, Path(result), _thread_count(case, threads), progress or (lambda _: None))
    folder = tempfile.mkdtemp(prefix="thalweg-")
    try:
        solution = simulate(case, Path(folder, "result.nc"), threads=threads, progress=progress)
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(solution.read_frame, shutil.rmtree, folder, ignore_errors=True)
    return solution


def check(case: Case) -> None:
    """Refuse a case that this engine would get wrong."""
    if case.unsupported:
        raise UnsupportedFeatureError(f"Thalweg's engine can't model {listing(case.unsupported, 8)}")
    mesh = case.mesh
    paths: list[Boundary | MonitorLine] = [*case.boundaries, *case.monitor_lines]
    for path in paths:
        if len(path.nodes) < 2 or (mesh.faces_along(path.nodes) < 0).any():
            raise ConfigError(f"node string {path.id} does not follow the mesh's faces")
    for boundary in case.boundaries:
        beside, beyond = mesh.faces.cells[mesh.faces_along(boundary.nodes)].T
        if (beyond >= 0).any():
            raise UnsupportedFeatureError(f"boundary {boundary.id} lies inside the mesh, not on its outline")
        if isinstance(boundary.condition, NormalDepth) and not case.manning_n[beside].all():
            raise ConfigError(f"boundary {boundary.id} has no normal depth, since Manning's n is 0 beside it")
    for point in case.monitor_points:
        if mesh.cell_at(point.x, point.y) is None:
            raise ConfigError(f"monitor point {point.id} is off the mesh")


def _thread_count(case: Case, asked: int | None) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if asked is None:
        asked = min(max(case.mesh.cell_count // _CELLS_A_THREAD, 1), _MOST_DEFAULT_THREADS)
    if asked < 1:
        raise ConfigError(f"a run needs at least one thread, not {asked}")
    return min(asked, cores)


def _run(case: Case, result: Path, threads: int, report: Callable[[Progress], None]) -> Solution:
    from thalweg.solver.equilibrium import Equilibrium
    from thalweg.solver.simulation import Simulation

    settings = case.settings
    with ugrid.UgridWriter(
        result, case.mesh, name=case.name, engine=ENGINE, units=case.units, manning_n=case.manning_n
    ) as writer:
        simulation = Simulation(
            case, threads, lambda: report(Progress("compiling", 0.0, settings.start_time))
        )
        equilibrium = Equilibrium(simulation)
        solve_time, stopped = 0.0, False
        for output_time in settings.output_times:
            started = time.perf_counter()
            while simulation.time < output_time and not stopped:
                simulation.advance(output_time)
                stopped = equilibrium.reached() and settings.steady
                fraction = (simulation.time - settings.start_time) / (settings.end_time - settings.start_time)
                report(Progress("solving", 1.0 if stopped else fraction, simulation.time))
            solve_time += time.perf_counter() - started
            writer.append(simulation.time, simulation.frame())
            if stopped:
                break
        if not simulation.volume_error < MAX_VOLUME_ERROR:
            raise SolverError(f"The run lost track of {simulation.volume_error:.3g}% of its water.")
        monitors = simulation.monitors()
        warnings = tuple(_warnings(simulation, monitors))
        record = RunRecord(
            simulation.steps, solve_time, simulation.volume_error, equilibrium.settled(), warnings
        )
        writer.finish(simulation.peaks(), monitors, record)
    return ugrid.read_solution(result)


def _warnings(simulation: "Simulation", monitors: tuple[Monitor, ...]) -> Iterator[str]:
    """Where the run went beyond what the project says."""
    case = simulation.case
    if not simulation.peaks().depth.any():
        yield "No cell was ever wet."
    for monitor in (each for each in monitors if each.kind == "boundary"):
        match case.boundary(monitor.id).condition:
            case Inflow(curve) | ExitLevel(curve) if len(curve.x) > 1:
                slack = 1e-6 * simulation.time
                if curve.x[0] > case.settings.start_time + slack or curve.x[-1] < simulation.time - slack:
                    yield (
                        f"The series of boundary {monitor.id} covers only {curve.x[0] / HOUR:g} to "
                        f"{curve.x[-1] / HOUR:g} h; its end values were held beyond that."
                    )
            case RatingCurve(curve):
                outflow = -monitor.series["discharge"]
                peak = float(outflow[-1] if case.settings.steady else outflow.max())
                if peak > 1.001 * curve.x[-1]:
                    yield (
                        f"The outflow at boundary {monitor.id} reached "
                        f"{case.units.quantity(peak, 'discharge')}, above its rating curve, "
                        "whose last segment was extended."
                    )
