"""What a solution says at the place and time of each observation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from thalweg.errors import ConfigError, listing
from thalweg.model import Case, Frame, Mesh, MonitorPoint, Peaks, Solution
from thalweg.model.arrays import Floats, Mask
from thalweg.model.edits.places import extent
from thalweg.model.moments import Moment
from thalweg.model.observations import Observation
from thalweg.model.steadiness import runs_to_equilibrium
from thalweg.studies.trials import storing_only_the_end

_SERIES = ("depth", "velocity_x", "velocity_y")
_Place = tuple[float, float]


class Reading(NamedTuple):
    values: Floats  # SI; where dry, what stands in for the value
    dry: Mask


class Comparison:
    """One case's observations, placed on its mesh."""

    def __init__(self, case: Case, observations: Sequence[Observation], embedded: bool = True) -> None:
        if not observations:
            raise ConfigError(f"there are no observations for {case.name}")
        self._ground, self._observations = case.ground, observations
        self._placed = _placed(case, observations)
        # The way to a steady state is no history, so only its end can be compared.
        is_steady = (case.settings.steady or case.settings.automatic_end) and runs_to_equilibrium(case)
        self._moments: list[Moment] = ["last" if is_steady else each.when for each in observations]
        for observation, moment in zip(observations, self._moments, strict=True):
            _check_moment(case, observation, moment, embedded)
        timed = (at for at, moment in enumerate(self._moments) if not isinstance(moment, str))
        self._gauged = {(observations[at].x, observations[at].y): at for at in timed}
        self._monitors: dict[_Place, int] = {}
        self.full = self.lean = case
        if embedded and self._gauged:
            first = 1 + max((point.id for point in case.monitor_points), default=0)
            self._monitors = {place: id for id, place in enumerate(self._gauged, first)}
            added = (MonitorPoint(id, *place) for place, id in self._monitors.items())
            self.full = self.lean = replace(case, monitor_points=(*case.monitor_points, *added))
        elif embedded:
            self.lean = storing_only_the_end(case)

    def read(self, solution: Solution) -> Reading:
        # A trial may have built an embankment between a mark and its cell.
        cells, heights = (
            self._placed if solution.ground == self._ground else _placed(solution, self._observations)
        )
        frame, series, last = (
            lru_cache(2)(solution.frame),
            self._series(solution, cells),
            len(solution.times) - 1,
        )
        values, dry = np.zeros(len(cells)), np.zeros(len(cells), bool)
        # By time, so that each stored frame is read once.
        order = [np.inf if isinstance(moment, str) else moment for moment in self._moments]
        for index in sorted(range(len(values)), key=order.__getitem__):
            observation, cell, moment = self._observations[index], cells[index], self._moments[index]
            water: Frame | Peaks
            if isinstance(moment, str):
                water = solution.peaks if moment == "peak" else frame(last)
                here = _in_cell(water, cell, observation.variable)
            else:
                here = _at_time(
                    series[observation.x, observation.y],
                    solution.mesh.bed[cell],
                    moment,
                    observation.variable,
                )
            dry[index] = here is None
            if here is None:
                if not isinstance(moment, str):
                    water = frame(int(np.abs(solution.times - moment).argmin()))
                here = _stand_in(observation, solution.mesh, cell, water.wse)
            if height := heights[index]:
                here -= height
                dry[index] |= here <= 0
            values[index] = max(here, 0) if height and observation.value == 0 else here
        return Reading(values, dry)

    def _series(self, solution: Solution, cells: Sequence[int]) -> dict[_Place, list[Floats]]:
        """Times, and then each of `_SERIES`, for each gauged place. `cells` are those of the observations."""
        if self._monitors or not self._gauged:
            monitors = {place: solution.monitor("point", id) for place, id in self._monitors.items()}
            return {
                place: [at.times, *(at.series[name] for name in _SERIES)] for place, at in monitors.items()
            }
        gauged = [cells[at] for at in self._gauged.values()]
        frames = map(solution.frame, range(len(solution.times)))
        stored = np.array([[getattr(frame, name)[gauged] for name in _SERIES] for frame in frames])
        return {place: [solution.times, *stored[..., column].T] for column, place in enumerate(self._gauged)}


def _at_time(series: list[Floats], bed: float, time: float, variable: str) -> float | None:
    depth, x, y = (float(np.interp(time, series[0], each)) for each in series[1:])
    here = {"wse": bed + depth, "depth": depth, "speed": np.hypot(x, y)}
    return float((here | {"velocity_x": x, "velocity_y": y})[variable]) if depth > 0 else None


def _stand_in(observation: Observation, mesh: Mesh, cell: int, levels: Floats) -> float:
    """At a dry point, the level of the nearest water, up to the ground.

    That meets the true level as the point wets, and until then tells the search which way to go.
    """
    was_dry_too = observation.variable == "depth" and observation.value == 0
    if was_dry_too or observation.variable not in ("wse", "depth"):
        return 0.0
    level = bed = float(mesh.bed[cell])
    if len(wet := np.flatnonzero(np.isfinite(levels))):
        distances = np.hypot(*(mesh.centroids[wet] - (observation.x, observation.y)).T)
        level = min(bed, float(levels[wet[distances.argmin()]]))
    return level if observation.variable == "wse" else level - bed


def _label(observation: Observation) -> str:
    name, place = observation.name, observation.place
    return f"{name} ({place})" if name not in place and place else place or name


def _in_cell(water: Frame | Peaks, cell: int, variable: str) -> float | None:
    if water.depth[cell] <= 0:
        return None
    if isinstance(water, Frame):  # a frame works its speed out for every cell that it has
        water, cell = Frame(water.wse[[cell]], water.depth[[cell]], water.velocity[[cell]]), 0
    return float(getattr(water, variable)[cell])


def _placed(case: Case | Solution, observations: Sequence[Observation]) -> tuple[list[int], Floats]:
    """Each observation's cell, and its `_heights`."""
    cell_at = cache(case.mesh.cell_at)
    cells = [cell_at(each.x, each.y) for each in observations]
    if outside := [_label(each) for each, cell in zip(observations, cells, strict=True) if cell is None]:
        raise ConfigError(f"observations lie outside the mesh: {listing(outside, 5)}. {extent(case.mesh)}")
    found = [cell for cell in cells if cell is not None]
    return found, _heights(case, observations, found)


def _heights(case: Case | Solution, observations: Sequence[Observation], cells: list[int]) -> Floats:
    """How far the ground under each observed depth is above its cell's bed. It is 0 without a terrain."""
    is_depth = np.array([each.variable == "depth" for each in observations])
    if not is_depth.any():
        return np.zeros(len(cells))
    from thalweg.analysis.own_terrain import heights_above_beds

    points = np.array([(each.x, each.y) for each in observations])
    heights: Floats = heights_above_beds(case.ground, case.mesh, points, cells) * is_depth
    return heights


def _check_moment(case: Case, observation: Observation, moment: Moment, embedded: bool) -> None:
    if moment == "peak" and observation.variable.startswith("velocity"):
        raise ConfigError(f"{_label(observation)}: a velocity has no peak; give a time, or the peak speed")
    if not isinstance(moment, str):
        first = case.settings.start_time if embedded else case.settings.output_times[0]
        if not first <= moment <= case.settings.end_time:
            raise ConfigError(
                f"{_label(observation)} is at {moment:g} s, "
                f"but the run has results from {first:g} to {case.settings.end_time:g} s"
            )
