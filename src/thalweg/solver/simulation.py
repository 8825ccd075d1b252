"""A running case: the solver's interface to the rest of Thalweg."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from thalweg.errors import SolverError
from thalweg.model import Case, Frame, Monitor, Peaks
from thalweg.model.arrays import Floats
from thalweg.model.case_data import HotStart
from thalweg.model.solution import FLOOD_DEPTH
from thalweg.model.structures.links import storages_in
from thalweg.model.structures.spans import decks_of
from thalweg.solver import state
from thalweg.solver.failure import IMPOSSIBLE_SPEED, diverged
from thalweg.solver.gauges import Stations
from thalweg.solver.hillsides import describe_hillsides
from thalweg.solver.jit import Array
from thalweg.solver.native.loading import load
from thalweg.solver.native.packing import pack
from thalweg.solver.parallel.partitioning import Partitioner, block_count
from thalweg.solver.parallel.team import form_team, run_together
from thalweg.solver.parallel.throttle import Throttle
from thalweg.solver.scheme.cross_slopes import fit_cross_slopes
from thalweg.solver.scheme.grid import Grid, build_grid
from thalweg.solver.scheme.linear import System
from thalweg.solver.start import starting_frame
from thalweg.solver.state import Flow, Physics, Scratch
from thalweg.solver.stepping import Model, State, advance
from thalweg.solver.terms import break_times, build_terms, soils
from thalweg.solver.terms.context import Setup
from thalweg.solver.terms.curves import Curves
from thalweg.solver.terms.structure_grid import stored_at_start, with_structures
from thalweg.solver.terraces import crest_roughnesses, mark_terraces

_CELL_STEPS_A_CALL = 2_000_000  # about a third of a second
_FEWEST_STEPS = 100  # in a run, however calm
_FEWEST_STEPS_IN_AN_EVENT = 1000  # since errors that are small in each step add up by its peak
_MOST_FORCED_WORK = 200_000_000  # cells times those steps: a flood needs that many anyway to cross a big mesh
_MATCHING_STEPS, _MATCHING_STEP = 3, 1e-5  # how many, and how long in seconds
# An event takes none of these from its spin-up.
_RUN_RECORDS = ("flow.clock", "flow.peaks", "flow.flooding", "gauges.", "terms.rainfall.")
_WET_THROUGH = 0.01  # of the rain: a soil's losses have no further than this to fall
_RAIN_DRYING_DEPTH = 5e-5  # m. Runoff is often only a few millimetres deep.


class Simulation:
    """A case that is advanced step by step, on up to `threads` threads.

    With `for_peaks`, as in an event, the steps are short enough to get the peaks right. `on_compile` is
    called often while the kernels compile.
    """

    def __init__(
        self,
        case: Case,
        threads: int = 1,
        on_compile: Callable[[], None] = lambda: None,
        *,
        for_peaks: bool = True,
    ) -> None:
        self.case, self._for_peaks = case, for_peaks
        grid, self._numbering = build_grid(case.mesh)
        mark_terraces(case.mesh, grid, self._numbering)
        grid, start = with_structures(grid, self._numbering, case), starting_frame(case)
        hillsides, sides = describe_hillsides(case, grid, self._numbering)
        grid = grid._replace(
            hillsides=hillsides, decks=decks_of(case.mesh, case.structures, self._numbering.mesh_face)
        )
        terms = build_terms(Setup(case, self._numbering, start, sides))
        self._stations = Stations(case, self._numbering, terms.boundaries.faces["mesh_face"])
        self._flow = self._starting_flow(grid, start)
        count = len(grid.area)
        scratch = Scratch(
            np.zeros(count, state.FORCE),
            np.zeros(count, state.BUDGET),
            np.zeros(count if case.settings.smagorinsky_coefficient else 0, state.STRAIN),
            np.zeros(len(hillsides.cells), state.RUNOFF),
            np.zeros(count * any(map(len, terms.obstacles.inputs.footprints)), "f4"),
            *(np.zeros(count, kind) for kind in ("f4", "f4", "f4", "f4", "u4")),
        )
        work = np.zeros((len(System._fields) - 2, count), "f4")
        system = System(grid.inverse_area.copy(), self._flow.wet_area, *work)
        self._state = State(self._flow, terms, self._stations.gauges)
        physics = self._physics(grid)
        self._model = Model(grid, physics, break_times(terms), self._state, scratch, system)
        self._packed = pack(self._model)
        self._partitioner = Partitioner(grid.connections, count)
        self._throttle = Throttle(min(threads, block_count(count)))
        self._attempts = int(np.clip(_CELL_STEPS_A_CALL // count, 2, 25))
        example = (self._model, self._partitioner.partitions(1)[0], form_team(1, 1)[0], 0.0, 0)
        self._advance = load(advance, example, on_compile)
        if isinstance(start, HotStart) and start.face_flows is not None:
            self._match_flows(start.face_flows)

    @property
    def time(self) -> float:
        """Seconds, on the case's clock."""
        return float(self._flow.clock["time"][0])

    @property
    def steps(self) -> int:
        return int(self._flow.clock["steps"][0])

    @property
    def volume(self) -> float:
        """All the water in the model, in m3, with the films that no frame shows."""
        return float(self._flow.volume.sum())

    @property
    def throughput(self) -> float:
        """The volume in m3 that has come in so far, or that has left if that is more."""
        return float(max(self._flow.clock["volume_in"][0], self._flow.clock["volume_out"][0]))

    @property
    def volume_error(self) -> float:
        """Water made or lost, in percent of all that was there or came in."""
        clock = self._flow.clock[0]
        supplied = clock["first_volume"] + clock["volume_in"]
        return float(100 * abs(self.volume + clock["volume_out"] - supplied) / (supplied or 1))

    @property
    def rain_and_losses(self) -> tuple[float, float]:
        """The volumes in m3 that have fallen as rain so far, and that the soil has taken."""
        totals = self._state.terms.rainfall.totals[0]
        return float(totals["rain"]), float(totals["lost"])

    def inner_flows(self) -> Floats:
        """The discharge in m3/s of each source and storage inflow, and then any rain's less its losses."""
        terms = self._state.terms
        excess = terms.rainfall.totals["rain_rate"] - terms.rainfall.totals["loss_rate"]
        stored = [each.inflow(self.time) for each in storages_in(self.case.structures)]
        rain = excess if self.case.rains or self.case.losses else []
        return np.hstack([terms.sources.discharges, stored, rain])

    def is_wetting_soil(self) -> bool:
        """Whether it is raining on soil that will yet let more of the rain run off."""
        rainfall = self._state.terms.rainfall
        table, soaked = rainfall.inputs.soils, rainfall.wetting["fallen"]
        rain = rainfall.rain[table["cell"]] / self._flow.clock["last_step"]
        soaked = soaked + rainfall.wetting["submerged"] * (rainfall.wetting["soaked"] - soaked)
        return bool((soils.loss_rates(table, soaked, rain) - table["rate"] > _WET_THROUGH * rain).any())

    def advance(self, until: float) -> None:
        """Take a few steps towards the time `until`, and return soon enough to report progress or to stop.

        After an exception, a step may be half done. Only `restore` makes the simulation usable again.
        """
        start = self.case.settings.start_time
        is_warming = self.time < start
        until = min(until, start) if is_warming else until
        if self._max_step() != self._model.physics.max_step:
            physics = self._model.physics._replace(max_step=self._max_step())
            self._model = self._model._replace(physics=physics)
            self._packed = pack(self._model)
        if not self._attempt_steps(float(until)):
            change = np.abs(self._model.scratch.change)
            raise self._diverged("the levels could not be solved even with a tiny step", change)
        speed = self._flow.peaks["speed"]
        if not speed.max() < IMPOSSIBLE_SPEED:
            raise self._diverged(f"the water moved faster than {IMPOSSIBLE_SPEED:g} m/s", speed)
        if is_warming and self.time >= start:
            _begin_peaks(self._flow, self._model.grid, start)

    def begin_from(self, earlier: Mapping[str, Array]) -> None:
        """Take over the flow in the `state` of another simulation, on the same mesh and open boundaries."""
        for name, array in self.state().items():
            if not name.startswith(_RUN_RECORDS):
                array[...] = earlier[name]
        self._flow.clock["mean_depth"] = earlier["flow.clock"]["mean_depth"]
        self._flow.clock["first_volume"] = self.volume
        _begin_peaks(self._flow, self._model.grid, self.case.settings.start_time)

    def frame(self) -> Frame:
        """The levels and velocities now."""
        order = self._numbering.grid_cell
        cells = self._flow.cells[order]
        level = (self._flow.level - self._flow.drawdown)[order]
        velocity = np.column_stack([cells["ux"], cells["uy"]])
        frame = Frame.at_level(self.case.mesh, self._where_wet(level), velocity)
        if not self.case.rains:
            return frame
        pools = self._flow.level[order]
        return replace(frame, pool_levels=np.where(pools > self.case.mesh.bed, pools, np.nan))

    def face_flows(self) -> Floats:
        """The discharge in m3/s through each of the mesh's faces, out of its first cell."""
        flows, outer = np.zeros(len(self.case.mesh.faces.cells)), self._state.terms.boundaries.faces
        flows[self._numbering.mesh_face] = self._face_signs() * self._flow.faces["discharge"]
        flows[outer["mesh_face"]] = outer["discharge"]
        return flows

    def peaks(self) -> Peaks:
        """Each cell's maxima so far."""

        def peak(name: str) -> Floats:
            values: Floats = self._flow.peaks[name][self._numbering.grid_cell].astype(float)
            return values

        wse = self._where_wet(peak("level"))
        depth = np.nan_to_num(wse - self.case.mesh.bed)
        time, speed_time = (np.where(depth > 0, peak(name), np.nan) for name in ("time", "speed_time"))
        others = {name: peak(name) for name in ("unit_discharge", "discharge_depth")}
        others["shear"], others["froude"] = np.cbrt(peak("shear_cubed")), np.sqrt(peak("froude_squared"))
        flooding = self._flow.flooding[self._numbering.grid_cell]
        others["arrival"] = flooding["arrival"].copy()
        others["duration"] = flooding["duration"] + np.nan_to_num(self.time - flooding["since"])
        return Peaks(wse, depth, peak("speed"), time, speed_time, **others)

    def monitors(self) -> tuple[Monitor, ...]:
        """The series so far at each monitor point, monitor line, open boundary and source."""
        return self._stations.monitors(self._state.terms.structures.switched_on)

    def state(self) -> dict[str, Array]:
        """The arrays of `State`, by name. They are the simulation's own, not copies."""
        return dict(_arrays_in(self._state))

    def restore(self, saved: Mapping[str, Array]) -> None:
        """Go back to a saved `state` of the same case."""
        for name, array in self.state().items():
            array[...] = saved[name]

    def _face_signs(self) -> Array:
        """1 for each inner face whose normal points out of its first cell in the mesh, and otherwise -1."""
        left = self._numbering.mesh_cell[self._model.grid.connections["left"]]
        return np.where(left == self.case.mesh.faces.cells[self._numbering.mesh_face, 0], 1, -1)

    def _match_flows(self, flows: Floats) -> None:
        """Give the faces the velocities that pass these `face_flows`, so that a settled start stays settled.

        A face's flow area depends a little on its velocity. Trial steps, which are undone, measure it.
        """
        inner, outer = self._flow.faces, self._state.terms.boundaries.faces
        wanted = self._face_signs() * flows[self._numbering.mesh_face], flows[outer["mesh_face"]]
        start, fastest = (
            {name: array.copy() for name, array in self.state().items()},
            2 * self._flow.peaks["speed"].max(),
        )
        self._partitioner.cut(self._flow.volume)
        for _ in range(_MATCHING_STEPS):
            self._run_team(self.time + _MATCHING_STEP, 1)
            tried = inner.copy(), outer.copy()
            self.restore(start)
            for faces, trial, discharge in zip((inner, outer), tried, wanted, strict=True):
                is_open = trial["discharge"] * trial["velocity"] > 0
                velocity = discharge[is_open] * trial["velocity"][is_open] / trial["discharge"][is_open]
                faces["velocity"][is_open] = velocity.clip(-fastest, fastest)
                faces["discharge"][is_open] = discharge[is_open]

    def _attempt_steps(self, until: float) -> bool:
        """Try the same number of steps after each cut of the blocks, however the throttle divides them."""
        self._partitioner.cut(self._flow.volume)
        self._stations.make_room(self._attempts)
        left = self._attempts
        while left and self.time < until:
            attempts = min(left, self._throttle.attempts)
            if not self._run_team(until, attempts):
                return False
            left -= attempts
        return True

    def _run_team(self, until: float, attempts: int) -> bool:
        threads, began = self._throttle.threads, perf_counter()
        parts = self._partitioner.partitions(threads)
        is_sound, kept_waiting = run_together(
            lambda member: self._advance(
                self._packed, pack(parts[member.rank]), pack(member), until, attempts
            ),
            form_team(threads, block_count(len(self._flow.volume))),
        )
        self._throttle.report(perf_counter() - began, kept_waiting)
        return is_sound

    def _where_wet(self, level: Floats) -> Floats:
        return np.where(level - self.case.mesh.bed > self.case.settings.drying_depth, level, np.nan)

    def _diverged(self, symptom: str, badness: Array) -> SolverError:
        order = self._numbering.mesh_cell
        cell = int(order[np.argmax(np.nan_to_num(badness[: len(order)], nan=np.inf))])
        return diverged(self.case, self.time, cell, symptom)

    def _max_step(self) -> float:
        """The longest step now, in seconds. It grows with the run, once that has passed an automatic end."""
        settings = self.case.settings
        in_an_event = min(_FEWEST_STEPS_IN_AN_EVENT, _MOST_FORCED_WORK // self.case.mesh.cell_count)
        fewest = max(_FEWEST_STEPS, in_an_event * self._for_peaks)
        return float(
            min(settings.max_step, (max(settings.end_time, self.time) - settings.start_time) / fewest)
        )

    def _physics(self, grid: Grid) -> Physics:
        settings, n = self.case.settings, self.case.manning_n[self._numbering.mesh_cell]
        # The two half cells resist in series.
        share = grid.faces["left_share"]
        n_squared = share * n[grid.connections["left"]] ** 2 + (1 - share) * n[grid.connections["right"]] ** 2
        if self.case.face_materials is not None:
            n_squared = self.case.face_manning_n[self._numbering.mesh_face] ** 2
        diffusive = self._diffusive_cells()
        return Physics(
            cell_n=np.pad(n, (0, len(grid.area) - len(n))).astype("f4"),
            face_n_squared=n_squared.astype("f4"),
            crest_roughnesses=crest_roughnesses(self.case, self._numbering),
            eddy_coefficient=float(settings.eddy_coefficient),
            smagorinsky_coefficient=float(settings.smagorinsky_coefficient),
            drying_depth=min(float(settings.drying_depth), _RAIN_DRYING_DEPTH if self.case.rains else np.inf),
            film_depth=float(settings.drying_depth),
            flood_depth=FLOOD_DEPTH,
            max_step=self._max_step(),
            peaks_from=float(settings.start_time) if self._for_peaks else np.inf,
            has_rain=bool(self.case.rains),
            inertial=not settings.diffusion_wave,
            diffusive=diffusive,
            cross_slopes=fit_cross_slopes(
                self.case.mesh,
                grid,
                self._numbering,
                (np.full(len(n), True) if settings.diffusion_wave else diffusive) & settings.cross_slopes,
            ),
        )

    def _diffusive_cells(self) -> Array:
        cells = np.zeros(self.case.mesh.cell_count, bool)
        for area in self.case.settings.areas:
            cells[area.first_cell : area.end_cell] = area.diffusion_wave
        is_mixed = cells.any() and not self.case.settings.diffusion_wave
        return cells[self._numbering.mesh_cell] if is_mixed else np.zeros(0, bool)

    def _starting_flow(self, grid: Grid, frame: Frame) -> Flow:
        order, count, settings = self._numbering.mesh_cell, len(grid.area), self.case.settings
        level = np.where(frame.wet, frame.wse, self.case.mesh.bed)
        on_mesh = np.array([level, *self.case.mesh.storage_at(level)])[:, order]
        level, volume, wet_area = np.hstack([on_mesh, stored_at_start(self.case)]).copy(order="C")
        ux, uy = np.pad(frame.velocity[order], ((0, count - len(order)), (0, 0))).T
        depth = volume / grid.area
        cells, peaks = np.zeros(count, state.CELL), np.zeros(count, state.PEAK)
        cells["depth"], cells["ux"], cells["uy"] = depth, ux, uy

        flows = np.zeros(len(grid.faces), state.FACE_FLOW)
        left, right, faces = grid.connections["left"], grid.connections["right"], grid.faces
        qx, qy = depth * ux, depth * uy
        unit_discharge = ((qx[left] + qx[right]) * faces["nx"] + (qy[left] + qy[right]) * faces["ny"]) / 2
        flows["velocity"] = 2 * unit_discharge / np.maximum(depth[left] + depth[right], 1e-30)
        flows["discharge"] = unit_discharge * faces["length"]

        clock = np.zeros(1, state.CLOCK)
        clock["time"] = settings.start_time - settings.warm_up
        clock["mean_depth"] = frame.depth.sum() / max(frame.wet.sum(), 1)
        clock["first_volume"] = volume.sum()
        # Short enough for any wave in the smallest cell; the step control soon lengthens it.
        clock["next_step"] = clock["last_step"] = np.clip(
            0.01 * grid.area.min() ** 0.5, 1e-5, settings.max_step
        )
        trend, lag, drawdown = np.zeros((3, count), "f4")
        records = peaks, np.zeros(count, state.FLOODING), clock
        flow = Flow(volume, level, wet_area.astype("f4"), cells, flows, trend, lag, drawdown, *records)
        _begin_peaks(flow, grid, settings.start_time)
        return flow


def _arrays_in(group: Any, prefix: str = "") -> Iterator[tuple[str, Array]]:
    """Each array in nested named tuples, with its dotted name. Inputs, such as curves, are left out."""
    for name, value in group._asdict().items():
        if name == "inputs" or isinstance(value, Curves):
            continue
        if isinstance(value, np.ndarray):
            yield prefix + name, value
        elif isinstance(value, tuple):
            yield from _arrays_in(value, f"{prefix}{name}.")


def _begin_peaks(flow: Flow, grid: Grid, time: float) -> None:
    level = flow.level - flow.drawdown
    flow.peaks["level"], flow.peaks["time"], flow.peaks["speed_time"] = level, time, time
    flow.flooding["arrival"] = flow.flooding["since"] = np.where(level > grid.bed + FLOOD_DEPTH, time, np.nan)
    flow.flooding["duration"] = 0
    flow.peaks["speed"] = np.hypot(flow.cells["ux"], flow.cells["uy"])
    for name in ("unit_discharge", "discharge_depth", "shear_cubed", "froude_squared"):
        flow.peaks[name] = 0
