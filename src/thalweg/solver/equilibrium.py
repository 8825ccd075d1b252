"""Whether the flow has stopped changing."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from thalweg.model import ExitLevel, Frame, Inflow
from thalweg.solver.simulation import Simulation

# The state is compared with that of a window earlier. A window is a share of the time so far, so a slow
# drift is never mistaken for rest merely because the steps are short.
_WINDOW = 0.1
_FEWEST_STEPS = 25
_STORAGE = 2e-4  # the volume that cells gained or lost, over the volume that passed through
_LEVEL = 0.01  # the largest change of level, over the mean depth or over 1 m if that is less
_FLICKERING = 5e-4  # the share of wet cells that may change by more: a few on the shore never rest
_VELOCITY = 0.005  # the mean change of velocity, over the mean speed
_STILL = 1e-6  # m and m/s: less than this is rest, where nothing passes through


class _Moment(NamedTuple):
    time: float
    steps: int
    throughput: float
    frame: Frame


class Equilibrium:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._earlier = self._latest = self._now()
        self._last_change = _last_boundary_change(simulation)

    def reached(self) -> bool:
        """Call after each advance. True once a whole window has been steady and no boundary will change."""
        simulation, latest = self._simulation, self._latest
        elapsed = simulation.time - simulation.case.settings.start_time
        if (
            simulation.steps - latest.steps < _FEWEST_STEPS
            or simulation.time - latest.time < _WINDOW * elapsed
        ):
            return False
        self._earlier, self._latest = latest, self._now()
        return latest.time >= self._last_change and self._is_steady(latest, self._latest)

    def settled(self) -> bool:
        """Whether the flow was steady over the last window or two."""
        return self._is_steady(self._earlier, self._now())

    def state(self) -> dict[str, Any]:
        moments = (self._earlier, self._latest)
        return {
            "window_clocks": np.array([moment[:3] for moment in moments]),
            "window_frames": np.array(
                [np.column_stack([each.frame.wse, each.frame.velocity]) for each in moments]
            ),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        mesh = self._simulation.case.mesh
        self._earlier, self._latest = (
            _Moment(time, int(steps), throughput, Frame.at_level(mesh, columns[:, 0], columns[:, 1:]))
            for (time, steps, throughput), columns in zip(
                state["window_clocks"], state["window_frames"], strict=True
            )
        )

    def _now(self) -> _Moment:
        simulation = self._simulation
        return _Moment(simulation.time, simulation.steps, simulation.throughput, simulation.frame())

    def _is_steady(self, then: _Moment, now: _Moment) -> bool:
        areas, wet = self._simulation.case.mesh.areas, now.frame.wet
        moved = np.abs(now.frame.depth - then.frame.depth)
        volumes = areas * now.frame.depth
        swerved = np.hypot(*(now.frame.velocity - then.frame.velocity).T)
        depth_scale = min(now.frame.depth[wet].mean(), 1.0) if wet.any() else 0.0
        restless = max(_LEVEL * depth_scale, 2 * self._simulation.case.settings.drying_depth)
        return bool(
            (areas * moved).sum() <= _STORAGE * (now.throughput - then.throughput) + _STILL * areas[wet].sum()
            and (moved > restless).sum() <= _FLICKERING * wet.sum()
            and (volumes * swerved).sum() <= (volumes * (_VELOCITY * now.frame.speed + _STILL)).sum()
        )


def _last_boundary_change(simulation: Simulation) -> float:
    """The time after which every boundary holds its value until the end of the run."""
    latest = -np.inf
    for boundary in simulation.case.boundaries:
        match boundary.condition:
            case Inflow(curve) | ExitLevel(curve):
                times = np.array(curve.x, float)
                changing = (np.diff(curve.y) != 0) & (times[:-1] < simulation.case.settings.end_time)
                latest = times[1:][changing].max(initial=latest)
    return float(latest)
