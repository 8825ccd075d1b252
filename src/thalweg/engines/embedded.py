"""Thalweg's own engine: runs the solver, and looks after progress, output and stopping."""

import shutil
import tempfile
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from thalweg.engines import Cost, Progress
from thalweg.engines.checkpoints import Checkpoints
from thalweg.engines.slivers import refuse_slivers, sliver_warning
from thalweg.errors import ConfigError, SolverError, UnsupportedFeatureError, listing
from thalweg.formats import ugrid
from thalweg.formats.packed import PackedWriter
from thalweg.machine import core_count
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
_TYPICAL_SPEED = 1.0  # m/s
_SECONDS_A_CELL_STEP = 8e-8
_STEPS_TO_SETTLE = 50  # for each cell across the mesh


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
    stops the run and leaves no result. Given the same `checkpoints` folder, a stopped run goes on.
    """
    check(case)
    threads = _thread_count(case, threads)
    with ExitStack() as temporary:
        if result is None:
            result = Path(tempfile.mkdtemp(prefix="thalweg-"), "result.nc")
            temporary.callback(shutil.rmtree, result.parent, ignore_errors=True)
        with ugrid.UgridWriter(
            result, case.mesh, name=case.name, engine=ENGINE, units=case.units, manning_n=case.manning_n
        ) as writer:
            _Run(case, threads, progress or (lambda _: None), checkpoints).write(writer)
        solution = ugrid.read_solution(result)
        weakref.finalize(solution.read_frame, temporary.pop_all().close)
    return solution


def simulate_into(case: Case, writer: PackedWriter, progress: Callable[[Progress], None]) -> None:
    """Solve one of a study's many cases, on one thread."""
    check(case)
    _Run(case, 1, progress, None).write(writer)


def estimate(case: Case) -> Cost:
    """What a run may take, to within a few times: half the mesh wet, and water crossing a cell each step."""
    mesh, settings = case.mesh, case.settings
    step = min(float(np.sqrt(np.median(mesh.areas))) / _TYPICAL_SPEED, settings.max_step)
    steps = (settings.end_time - settings.start_time + settings.warm_up) / step
    if settings.steady:
        steps = min(steps, _STEPS_TO_SETTLE * mesh.cell_count**0.5)
    frames = len(settings.output_times)
    return Cost(steps * mesh.cell_count * _SECONDS_A_CELL_STEP, mesh.cell_count * (200 + 56 * frames))


def check(case: Case) -> None:
    """Refuse a case that this engine would get wrong."""
    if case.unsupported:
        raise UnsupportedFeatureError(f"Thalweg's engine can't model {listing(case.unsupported, 8)}")
    mesh = case.mesh
    refuse_slivers(mesh)
    paths: list[Boundary | MonitorLine] = [*case.boundaries, *case.monitor_lines]
    for path in paths:
        if len(path.nodes) < 2 or (mesh.faces_along(path.nodes) < 0).any():
            raise ConfigError(f"node string {path.id} does not follow the mesh's faces")
    for boundary in case.boundaries:
        faces = mesh.faces_along(boundary.nodes)
        if (mesh.faces.cells[faces, 1] >= 0).any():
            raise UnsupportedFeatureError(f"boundary {boundary.id} lies inside the mesh, not on its outline")
        if isinstance(boundary.condition, NormalDepth) and not case.face_manning_n[faces].all():
            raise ConfigError(f"boundary {boundary.id} has no normal depth, since Manning's n is 0 beside it")
    if case.settings.diffusion_wave and not case.face_manning_n.all():
        raise ConfigError("the diffusion wave needs friction everywhere, but Manning's n is 0 in places")
    for point in case.monitor_points:
        if mesh.cell_at(point.x, point.y) is None:
            raise ConfigError(f"monitor point {point.id} is off the mesh")


def _thread_count(case: Case, asked: int | None) -> int:
    if asked is None:
        asked = min(max(case.mesh.cell_count // _CELLS_A_THREAD, 1), _MOST_DEFAULT_THREADS)
    if asked < 1:
        raise ConfigError(f"a run needs at least one thread, not {asked}")
    return min(asked, core_count())


class _Run:
    def __init__(
        self, case: Case, threads: int, report: Callable[[Progress], None], checkpoints: Path | None
    ):
        from thalweg.solver.equilibrium import Equilibrium
        from thalweg.solver.simulation import Simulation

        self._case, self._report, self._solve_time = case, report, 0.0
        compiling = Progress("compiling", 0.0, case.settings.start_time)
        self._simulation = Simulation(case, threads, lambda: report(compiling))
        self._equilibrium = Equilibrium(self._simulation)
        self._checkpoints = Checkpoints(checkpoints, case, ENGINE) if checkpoints else None

    def write(self, writer: ugrid.UgridWriter | PackedWriter) -> None:
        simulation, stored = self._simulation, self._resume(writer)
        for output_time in self._case.settings.output_times[stored:]:
            at_rest = self._solve_until(output_time)
            frame = simulation.frame()
            face_flows = simulation.face_flows() if self._case.mesh.subgrid else None
            writer.append(simulation.time, frame, face_flows)
            if at_rest:
                break
            if self._checkpoints:
                self._checkpoints.add_frame(simulation.time, frame, face_flows)
        error = simulation.volume_error
        if not error < MAX_VOLUME_ERROR:
            raise SolverError(f"The run lost track of {error:.3g}% of its water.")
        monitors = simulation.monitors()
        warnings = tuple(_warnings(simulation, monitors))
        record = RunRecord(simulation.steps, self._solve_time, error, self._equilibrium.settled(), warnings)
        writer.finish(simulation.peaks(), monitors, record)

    def _resume(self, writer: ugrid.UgridWriter | PackedWriter) -> int:
        """Go on from the last checkpoint, if there is one. Returns the number of frames before it."""
        if not (self._checkpoints and (saved := self._checkpoints.last_state())):
            return 0
        for name, array in self._simulation.state().items():
            array[...] = saved[name]
        self._equilibrium.restore(saved)
        self._solve_time = float(saved["solve_time"])
        for stored in self._checkpoints.frames():
            writer.append(*stored)
        return int(saved["frames"])

    def _solve_until(self, output_time: float) -> bool:
        """True if a steady run reached equilibrium on the way."""
        simulation, settings = self._simulation, self._case.settings
        while simulation.time < output_time:
            if self._checkpoints and self._checkpoints.is_due:
                state = simulation.state() | self._equilibrium.state()
                self._checkpoints.save(state | {"solve_time": self._solve_time})
            started = time.perf_counter()
            simulation.advance(output_time)
            at_rest = self._equilibrium.reached() and settings.steady
            self._solve_time += time.perf_counter() - started
            duration = settings.end_time - settings.start_time + settings.warm_up
            fraction = 1 - (settings.end_time - simulation.time) / duration
            self._report(Progress("solving", 1.0 if at_rest else fraction, simulation.time))
            if at_rest:
                return True
        return False


def _warnings(simulation: "Simulation", monitors: tuple[Monitor, ...]) -> Iterator[str]:
    """Where the run went beyond what the project says."""
    case = simulation.case
    yield from case.source.warnings if case.source else ()
    if not (wet := simulation.peaks().depth > 0).any():
        yield "No cell was ever wet."
    if slivers := sliver_warning(case.mesh, wet):
        refuse_slivers(case.mesh, wet)
        yield slivers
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
