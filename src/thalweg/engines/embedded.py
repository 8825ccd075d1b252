"""Thalweg's own engine: runs the solver, and looks after progress, output and stopping."""

import json
import shutil
import tempfile
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from thalweg.engines import Cost, Progress, open_end
from thalweg.engines.checkpoints import Checkpoints
from thalweg.engines.reservoirs import storages_on_river
from thalweg.engines.run_warnings import run_warnings
from thalweg.engines.slivers import refuse_slivers
from thalweg.engines.spin_up import (
    Beginning,
    beginning_after_spin_up,
    beginning_without_spin_up,
    most_steps,
    spin_up_case,
)
from thalweg.engines.stranded import without_stranded_water
from thalweg.errors import ConfigError, SolverError, UnsupportedFeatureError, listing
from thalweg.formats import ugrid
from thalweg.formats.packed import PackedWriter
from thalweg.machine import core_count
from thalweg.model import Case, Frame, NormalDepth, Peaks, RunRecord, Solution
from thalweg.model.case_inputs import inputs_of
from thalweg.model.sources import check_sources
from thalweg.model.starts import starts_with_a_surge
from thalweg.model.steadiness import has_fallen, runs_to_equilibrium
from thalweg.model.unsupported import Unsupported
from thalweg.model.validity import first_shortcut

ENGINE = f"Thalweg {version('thalweg')} embedded engine"
MAX_VOLUME_ERROR = 1e-6  # %; rounding alone gives about 1e-12

_TYPICAL_SPEED = 1.0  # m/s
_SECONDS_A_CELL_STEP = 8e-8
_USUAL_FRAMES = 25
_STEPS_TO_SETTLE = 50  # for each cell across the mesh
_SPIN_UP_SHARE = 0.3  # of the progress bar


def simulate(
    case: Case,
    result: Path | str | None = None,
    *,
    threads: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    checkpoints: Path | None = None,
) -> Solution:
    """Solve a case with the embedded engine.

    Args:
        case: What to solve.
        result: The UGRID file to write. Without one, a temporary file lasts as long as the solution does.
        threads: The most threads to use; by default, one for each core. The result does not depend on it.
        progress: Called several times a second. An exception from it stops the run and leaves no result.
        checkpoints: A folder for the run's state. Given the same folder, a stopped run goes on from there.
    """
    check(case)
    threads = _thread_count(threads)
    with ExitStack() as temporary:
        if result is None:
            result = Path(tempfile.mkdtemp(prefix="thalweg-"), "result.nc")
            temporary.callback(shutil.rmtree, result.parent, ignore_errors=True)
        with ugrid.UgridWriter(
            result,
            case.mesh,
            name=case.title,
            engine=ENGINE,
            units=case.units,
            manning_n=case.manning_n,
            changes=case.changes,
            ground=case.ground,
            inputs=inputs_of(case),
        ) as writer:
            _Run(case, threads, progress or (lambda _: None), checkpoints).write(writer)
        solution = ugrid.read_solution(result, case.mesh.subgrid)
        weakref.finalize(solution.read_frame, temporary.pop_all().close)
    return solution


def simulate_into(
    case: Case, writer: PackedWriter, progress: Callable[[Progress], None], face_flows: bool = False
) -> None:
    """Solve one of a study's many cases on one thread, and store it through `writer`.

    The flows at its faces take room, so they are kept only if asked for, or if it has subgrid tables.
    """
    check(case)
    _Run(case, 1, progress, None).write(writer, face_flows or bool(case.mesh.subgrid))


def estimate(case: Case) -> Cost:
    """What a run may take, to within a few times: half the mesh wet, and water crossing a cell each step."""
    mesh, settings = case.mesh, case.settings
    step = min(float(np.sqrt(np.median(mesh.areas))) / _TYPICAL_SPEED, settings.max_step)
    steps = (settings.end_time - settings.start_time + settings.warm_up) / step
    to_settle = _STEPS_TO_SETTLE * mesh.cell_count**0.5
    if runs_to_equilibrium(case):
        steps = min(steps, to_settle) if settings.steady or settings.automatic_end else steps
    elif settings.start == "settled" and starts_with_a_surge(case):
        steps += to_settle
    return _cost(mesh.cell_count, steps, len(settings.output_times))


def estimate_from_size(cells: float) -> Cost:
    """As `estimate`, for a mesh that is not built yet: a flow that settles, and a flood as long again."""
    return _cost(cells, 2 * _STEPS_TO_SETTLE * cells**0.5, _USUAL_FRAMES)


def _cost(cells: float, steps: float, frames: int) -> Cost:
    return Cost(steps * cells * _SECONDS_A_CELL_STEP, int(cells) * (200 + 56 * frames))


def check(case: Case) -> None:
    """Refuse a case that this engine would get wrong."""
    if case.unsupported:
        raise _refusal(case.unsupported)
    mesh = case.mesh
    refuse_slivers(mesh)
    open_end.refuse_endless(case)
    for line in case.monitor_lines:  # one may jump a pier's hole
        if not (mesh.faces_along(line.nodes) >= 0).any() or first_shortcut(mesh, line.nodes) is not None:
            raise ConfigError(f"node string {line.id} does not follow the mesh's faces")
    for boundary in case.boundaries:
        faces = mesh.faces_along(boundary.nodes)
        if not len(faces) or (faces < 0).any():
            raise ConfigError(f"node string {boundary.id} does not follow the mesh's faces")
        if (mesh.faces.cells[faces, 1] >= 0).any():
            raise UnsupportedFeatureError(f"boundary {boundary.id} lies inside the mesh, not on its outline")
        if isinstance(boundary.condition, NormalDepth) and not case.face_manning_n[faces].all():
            raise ConfigError(f"boundary {boundary.id} has no normal depth, since Manning's n is 0 beside it")
    if case.settings.diffusion_wave and not case.face_manning_n.all():
        raise ConfigError("the diffusion wave needs friction everywhere, but Manning's n is 0 in places")
    check_sources(case.sources, case.rains, case.losses, mesh.cell_count)
    for point in case.monitor_points:
        if mesh.cell_at(point.x, point.y) is None:
            raise ConfigError(f"monitor point {point.id} is off the mesh")


def _refusal(unsupported: Sequence[Unsupported]) -> UnsupportedFeatureError:
    """The error that names what can't be modelled, with the remedy if all of it can be left out."""
    message = f"Thalweg's engine can't model {listing(unsupported, 8)}"
    if not all(each.can_be_left_out for each in unsupported):
        return UnsupportedFeatureError(message)
    features = sorted({each.feature for each in unsupported})
    remedy = f"To run without them, use the edit leave_out (--leave-out): {', '.join(features)}"
    if set(features) & {"bridges", "culverts", "gates", "links", "obstructions", "weirs"}:
        remedy += ". A model file on this base can then declare each as a bridge, pier, culvert, weir or gate"
    error = UnsupportedFeatureError(f"{message}. {remedy}")
    error.choices = features
    return error


def _thread_count(asked: int | None) -> int:
    """The most threads that may be used. The solver takes fewer on a small mesh or a busy machine."""
    if asked is not None and asked < 1:
        raise ConfigError(f"a run needs at least one thread, not {asked}")
    return min(asked or core_count(), core_count())


class _Phase:
    """A simulation that is timed and watched: the spin-up, or the run itself."""

    def __init__(
        self, case: Case, threads: int, may_stop: bool, for_peaks: bool, on_compile: Callable[[], None]
    ) -> None:
        from thalweg.solver.equilibrium import Equilibrium
        from thalweg.solver.simulation import Simulation

        self.simulation = Simulation(case, threads, on_compile, for_peaks=for_peaks)
        self.equilibrium = Equilibrium(self.simulation, may_stop)
        self.solve_time = 0.0

    def advance(self, until: float) -> bool:
        """Take a few steps towards the time `until`. True if the flow is at rest and may stop."""
        started = time.perf_counter()
        self.simulation.advance(min(until, self.equilibrium.next_time))
        at_rest = self.equilibrium.observe()
        self.solve_time += time.perf_counter() - started
        return at_rest

    def state(self) -> dict[str, Any]:
        return self.simulation.state() | self.equilibrium.state() | {"solve_time": self.solve_time}

    def restore(self, saved: Mapping[str, Any]) -> None:
        self.simulation.restore(saved)
        self.equilibrium.restore(saved)
        self.solve_time = float(saved["solve_time"])


class _Run:
    """One case from its spin-up, or its last checkpoint, to its stored result."""

    def __init__(
        self, case: Case, threads: int, report: Callable[[Progress], None], checkpoints: Path | None
    ):
        self._case, self._threads, self._report = case, threads, report
        self._steady, self._surges = runs_to_equilibrium(case), starts_with_a_surge(case)
        self._spins_up = self._surges and not self._steady and case.settings.start == "settled"
        self._checkpoints = Checkpoints(checkpoints, case, ENGINE) if checkpoints else None
        self._beginning = beginning_without_spin_up(case, self._steady)

    @cached_property
    def _main(self) -> _Phase:
        """The run itself. It is made on first use, so that it is never in memory beside the spin-up."""
        may_stop = self._case.settings.steady or self._case.settings.automatic_end
        return self._phase(self._case, may_stop, for_peaks=not self._steady)

    def write(self, writer: ugrid.UgridWriter | PackedWriter, keeps_flows: bool = True) -> None:
        stored = self._begin(writer)
        case, simulation = self._case, self._main.simulation
        times = open_end.output_times(case.settings)
        for output_time in times[stored:]:
            is_last = self._solve_until(output_time) or output_time == times[-1] or self._is_over()
            frame = self._last_frame() if is_last else simulation.frame()
            face_flows = simulation.face_flows()
            writer.append(simulation.time, frame, face_flows if keeps_flows else None)
            if is_last:
                self._finish(writer, frame)
                break
            if self._checkpoints:
                self._checkpoints.add_frame(simulation.time, frame, face_flows)

    def _is_over(self) -> bool:
        """Whether a run has passed an automatic end, and need not go on."""
        simulation, equilibrium = self._main.simulation, self._main.equilibrium
        if simulation.time < self._case.settings.end_time or equilibrium.is_wetting_soil():
            return False
        return open_end.is_over(
            self._case,
            self._steady,
            simulation.time,
            simulation.steps,
            equilibrium.settling(),
            equilibrium.rise(self._steady),
            simulation.monitors(),
        )

    def _last_frame(self) -> Frame:
        """The final state. A settled steady flow's leaves out ponds that only the start's surge filled."""
        case, simulation = self._case, self._main.simulation
        frame = simulation.frame()
        if not (self._steady and self._surges and case.settings.start == "settled"):
            return frame
        if self._main.equilibrium.settling().fault(case.units):
            return frame
        drained = without_stranded_water(case, frame, simulation.face_flows())
        if drained is not frame:
            area = case.mesh.storage_at(frame.wse)[1][drained.depth < frame.depth].sum()
            note = (
                f"The surge of the start left {case.units.quantity(area, 'area')} of ponds that the steady "
                "flow can't reach. They are left out of the last state, but not of earlier times."
            )
            self._beginning = self._beginning._replace(warnings=[note])
        return drained

    def _finish(self, writer: ugrid.UgridWriter | PackedWriter, last: Frame) -> None:
        case, simulation = self._case, self._main.simulation
        if not (volume_error := simulation.volume_error) < MAX_VOLUME_ERROR:
            raise SolverError(f"The run lost track of {volume_error:.3g}% of its water.")
        settling = self._main.equilibrium.settling()  # first, since it needs much memory for a moment
        tracked = simulation.peaks()
        peaks = Peaks.of(last, simulation.time) if self._steady else tracked
        peaks = replace(peaks, arrival=tracked.arrival, duration=tracked.duration)
        names = case.monitor_names
        monitors = tuple(
            replace(each, name=names.get((each.kind, each.id), "")) for each in simulation.monitors()
        )
        start, spin_up, doubts = self._beginning
        rain, lost = simulation.rain_and_losses if case.rains or case.losses else (None, None)
        record = RunRecord(
            steps=simulation.steps,
            solve_time=self._main.solve_time,
            volume_error=volume_error,
            settled=not settling.fault(case.units),
            warnings=(*doubts, *run_warnings(case, self._steady, start, peaks, monitors)),
            start=start,
            spin_up=spin_up,
            overshot=has_fallen(tracked, last),
            boundary_values=case.boundary_values,
            rain_volume=rain,
            lost_volume=lost,
        )
        writer.finish(peaks, monitors, record, self._steady, settling)

    def _phase(self, case: Case, may_stop: bool, for_peaks: bool) -> _Phase:
        compiling = Progress("compiling", 0.0, self._case.settings.start_time)
        return _Phase(case, self._threads, may_stop, for_peaks, lambda: self._report(compiling))

    def _begin(self, writer: ugrid.UgridWriter | PackedWriter) -> int:
        """Go on from the last checkpoint, or else spin up. Returns the number of frames already stored."""
        saved = self._checkpoints.last_state() if self._checkpoints else None
        if self._checkpoints and saved and "beginning" in saved:
            self._main.restore(saved)
            self._beginning = Beginning(*json.loads(str(saved["beginning"])))
            for stored in self._checkpoints.frames():
                writer.append(*stored)
            return int(saved["frames"])
        if self._spins_up:
            self._beginning, base_flow, solve_time = self._spin_up(saved)
            self._main.solve_time = solve_time
            if base_flow:
                self._main.simulation.begin_from(base_flow)
        return 0

    def _spin_up(self, saved: Mapping[str, Any] | None) -> tuple[Beginning, Mapping[str, Any] | None, float]:
        """How the event begins, the state that it takes over if any, and the seconds that solving took."""
        on_river = sorted(saved["on_river"]) if saved and "on_river" in saved else []
        phase = self._settled_base_flow(on_river, saved)
        if not on_river and (on_river := sorted(storages_on_river(self._case, phase.simulation.frame()))):
            del phase
            phase = self._settled_base_flow(on_river, None)
        simulation, settling = phase.simulation, phase.equilibrium.settling()
        beginning = beginning_after_spin_up(self._case, simulation.frame(), settling, simulation.time)
        return beginning, simulation.state() if beginning.spin_up else None, phase.solve_time

    def _settled_base_flow(self, on_river: list[int], saved: Mapping[str, Any] | None) -> _Phase:
        """A spin-up at its end, in which the storage areas with these ids were open."""
        case = spin_up_case(self._case, on_river)
        phase = self._phase(case, may_stop=True, for_peaks=False)
        end, most = case.settings.end_time, most_steps(case)
        simulation, at_rest = phase.simulation, False
        if saved:
            phase.restore(saved)
        while not at_rest and simulation.time < end and simulation.steps < most:
            if self._checkpoints and self._checkpoints.is_due:
                self._checkpoints.save(phase.state() | {"on_river": on_river})
            try:
                at_rest = phase.advance(end)
            except SolverError as error:
                raise SolverError(f"In the spin-up of the base flow, before the start: {error}") from error
            # Most flows settle within a tenth of the steps that are allowed.
            fraction = _SPIN_UP_SHARE * simulation.steps / (simulation.steps + most / 10)
            self._report(Progress("spinning up", fraction, self._case.settings.start_time))
        return phase

    def _solve_until(self, output_time: float) -> bool:
        """Advance to an output time. True if a steady run reached equilibrium on the way."""
        simulation, settings = self._main.simulation, self._case.settings
        duration = settings.end_time - settings.start_time + settings.warm_up
        share = 1 - _SPIN_UP_SHARE * self._spins_up
        while simulation.time < output_time:
            if self._checkpoints and self._checkpoints.is_due:
                self._checkpoints.save(self._main.state() | {"beginning": json.dumps(self._beginning)})
            at_rest = self._main.advance(output_time)
            fraction = 1 - share * (settings.end_time - simulation.time) / duration
            self._report(Progress("solving", 1.0 if at_rest else min(fraction, 1.0), simulation.time))
            if at_rest:
                return True
        return False
