"""Fields over time, whichever engine or file they came from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from thalweg.errors import ConfigError, listing
from thalweg.model.arrays import Floats, Mask
from thalweg.model.changes import Change, Target
from thalweg.model.ground import Ground
from thalweg.model.inputs import Inputs
from thalweg.model.mesh import Mesh
from thalweg.model.settling import Settling, measure_stored
from thalweg.model.site import Site
from thalweg.units import GRAVITY, WATER_DENSITY, Dimension, Quantity, UnitSystem

VARIABLES: dict[str, Dimension] = {
    "wse": "length",
    "depth": "length",
    "speed": "speed",
    "velocity_x": "speed",
    "velocity_y": "speed",
    "froude": "ratio",
    "shear": "stress",
}

Began = Literal["as_written", "settled", "unsettled", "warm_up", "given"]
STARTS: dict[Began, str] = {
    "as_written": "the project's own start",
    "settled": "a settled base flow",
    "unsettled": "a base flow that had not settled",
    "warm_up": "the project's warm-up",
    "given": "the water that was given",
}
# What each series of a monitor measures.
SERIES: dict[str, Dimension] = {**VARIABLES, "discharge": "discharge"}
SERIES |= {"headwater": "length", "tailwater": "length", "regime": "ratio"}

FLOOD_DEPTH = 0.05  # m: deeper water floods a cell. Rain wets every cell, but seldom as deeply.

_CACHED_BYTES = 100e6
_MONITOR_KINDS = {"gauge": "point", "section": "line"}


@dataclass(frozen=True, eq=False)
class Frame:
    """Every cell at one time, in SI. Where dry, `wse` is NaN and the rest are 0."""

    wse: Floats
    depth: Floats
    velocity: Floats  # (cells, 2)
    # After rain, the level at which each cell would hold all its water, films too, or NaN. `wse` gives the
    # real depth of runoff, which is less.
    pool_levels: Floats | None = field(default=None, kw_only=True, compare=False)

    @classmethod
    def at_level(cls, mesh: Mesh, level: float | Floats, velocity: Floats | None = None) -> Self:
        wet = level > mesh.bed
        moving = np.zeros((mesh.cell_count, 2)) if velocity is None else np.where(wet[:, None], velocity, 0.0)
        return cls(np.where(wet, level, np.nan), np.where(wet, level - mesh.bed, 0.0), moving)

    @property
    def wet(self) -> Mask:
        return self.depth > 0

    @property
    def velocity_x(self) -> Floats:
        return self.velocity[:, 0]

    @property
    def velocity_y(self) -> Floats:
        return self.velocity[:, 1]

    @property
    def speed(self) -> Floats:
        return np.hypot(self.velocity_x, self.velocity_y)

    def storage(self, mesh: Mesh) -> tuple[Floats, Floats]:
        """Each cell's volume and wet area, in m3 and m2. Runoff covers more ground than its pool would."""
        if self.pool_levels is None:
            return mesh.storage_at(self.wse)
        volume, pool_area = mesh.storage_at(self.pool_levels)
        sheet_area = np.minimum(volume / np.where(self.wet, self.depth, np.inf), mesh.areas)
        return volume, np.maximum(pool_area, sheet_area) * self.wet

    def with_mean_depth(self, mesh: Mesh) -> Self:
        """The frame with each cell's mean depth, which Froude numbers and shear need.

        It differs only with subgrid tables, where `depth` is measured at a cell's lowest point.
        """
        if not mesh.subgrid:
            return self
        volume, wet_area = self.storage(mesh)
        return replace(self, depth=np.divide(volume, wet_area, out=np.zeros_like(volume), where=wet_area > 0))

    @property
    def froude(self) -> Floats:
        return self.speed / np.sqrt(GRAVITY * np.where(self.wet, self.depth, 1.0))

    def shear(self, manning_n: Floats) -> Floats:
        """The bed shear stress in pascals by Manning's law, given each cell's n."""
        depth = np.where(self.wet, self.depth, 1)
        return WATER_DENSITY * GRAVITY * (manning_n * self.speed) ** 2 / np.cbrt(depth)


@dataclass(frozen=True, eq=False)
class Peaks:
    """Each cell's maxima, in SI. Where never wet, `wse` and `time` are NaN and the rest are 0."""

    wse: Floats
    depth: Floats
    speed: Floats
    time: Floats  # of the peak level
    speed_time: Floats | None = None  # of the peak speed, where the result tells
    unit_discharge: Floats | None = None  # depth times speed, where the engine tracked it
    discharge_depth: Floats | None = None  # the depth at that moment
    shear: Floats | None = None  # Pa, where the engine tracked it
    froude: Floats | None = None
    arrival: Floats | None = None  # when the depth first passed `FLOOD_DEPTH`, or NaN; where it was tracked
    duration: Floats | None = None  # s above that depth, in all

    @classmethod
    def of(cls, frame: Frame, time: float) -> Self:
        """The peaks of a flow that stays as it is in `frame`, dated `time` seconds."""
        when = np.where(frame.wet, time, np.nan)
        return cls(frame.wse, frame.depth, frame.speed, when, when)


@dataclass(frozen=True, eq=False)
class Monitor:
    """Time series in SI: wse, depth, velocity_x and velocity_y at a point; discharge and wse on a line.

    The discharge of a boundary or a source is positive into the mesh. A structure has discharge, headwater,
    tailwater and regime, which is an index of `structures.REGIMES`.
    """

    kind: Literal["point", "line", "boundary", "source", "structure"]
    id: int
    times: Floats
    series: dict[str, Floats]
    name: str = ""
    site: Site | None = None  # of a structure that Thalweg's engine ran


@dataclass(frozen=True)
class RunRecord:
    """What the engine says of its own run."""

    steps: int
    solve_time: float  # s, without reading, compiling or writing
    volume_error: float  # % of all the water that was there or came in
    settled: bool
    warnings: tuple[str, ...] = ()
    start: Began | None = None  # None where the engine doesn't say
    spin_up: float = 0.0  # s of base flow that came before the start
    overshot: bool | None = None  # whether the water ever stood above its final level
    boundary_values: dict[str, list[float]] | None = None  # `Case.boundary_values`
    rain_volume: float | None = None  # m3 that fell on the mesh; None with neither rain nor losses
    lost_volume: float | None = None  # m3 that the soil took


@dataclass(frozen=True)
class Probe:
    """The water at one point, in the project's units. Only a wet point has values."""

    state: Literal["wet", "dry", "outside"]
    bed: Quantity | None = None
    wse: Quantity | None = None
    depth: Quantity | None = None
    speed: Quantity | None = None
    velocity_x: Quantity | None = None
    velocity_y: Quantity | None = None
    froude: Quantity | None = None
    shear: Quantity | None = None
    peak_time: Quantity | None = None  # of the level
    peak_speed_time: Quantity | None = None
    name: str = ""
    x: float | None = None
    y: float | None = None


@dataclass(frozen=True, eq=False)
class Solution:
    """The water in each cell of a mesh at each stored time, with its peaks and series. Arrays are in SI.

    Frames are read when they are asked for, and no file stays open between reads.
    """

    mesh: Mesh
    times: Floats  # s
    read_frame: Callable[[int], Frame]
    engine: str  # who computed it, in words
    units: UnitSystem = UnitSystem.SI
    name: str = ""
    path: Path | None = None
    manning_n: Floats | None = None
    read_peaks: Callable[[], Peaks] | None = None  # where the engine tracked them at every step
    monitors: tuple[Monitor, ...] = ()
    run: RunRecord | None = None
    # m3/s through each of `Mesh.faces`, out of its first cell. With subgrid tables, a frame doesn't tell.
    read_face_flows: Callable[[int], Floats] | None = None
    started: datetime | None = None  # the date at time 0, where the model has one
    warnings: tuple[str, ...] = ()  # about the file and how it is read; the run's are in `run`
    steady: bool | None = None  # a steady flow, or else an event; None if nothing tells
    read_settling: Callable[[], Settling] | None = None  # where more is known than the frames show
    changes: tuple[Change, ...] = ()  # the edits that made its case
    ground: Ground | None = None  # the terrain and its patches, where the case had any
    read_inputs: Callable[[], Inputs] | None = None  # where Thalweg made the run, and recorded them

    @property
    def is_meshed(self) -> bool:
        """Whether it is known that Thalweg made the mesh from a terrain."""
        return self.read_inputs is not None and self.read_inputs().breaklines is not None

    @property
    def pool_levels(self) -> Floats | None:
        """`Frame.pool_levels` at the last time."""
        return self.frame().pool_levels

    @property
    def left_out(self) -> tuple[str, ...]:
        """What the project holds and the run did without, in words."""
        return tuple(each.before for each in self.changes if each.edit.get("kind") == "leave_out")

    @property
    def stored_warnings(self) -> tuple[str, ...]:
        """The edits' warnings, the file's and the run's: those that can't be worked out from the frames."""
        of_edits = (each.warning for each in self.changes if each.warning)
        return (*of_edits, *self.warnings, *(self.run.warnings if self.run else ()))

    @property
    def all_warnings(self) -> tuple[str, ...]:
        """`stored_warnings`, and one for a steady flow that had not settled."""
        warnings = self.stored_warnings
        if self.steady and (fault := self.settling.fault(self.units)):
            unsettled = f"The flow had not settled by the end: {fault}. Its last state is not yet its answer"
            return (*warnings, f"{unsettled}; run it for longer.")
        return warnings

    @cached_property
    def sills(self) -> Floats:
        """The level that water had to pass at each face, which is a weir's crest where one stood."""
        crests = np.full(len(self.mesh.sills), np.inf)
        for site in (each.site for each in self.monitors if each.site):
            if site.kind == "weir" or site.began is not None:
                np.minimum.at(crests, site.faces, site.sills)
        return np.where(crests < np.inf, crests, self.mesh.sills)

    @cached_property
    def settling(self) -> Settling:
        return self.read_settling() if self.read_settling else measure_stored(self)

    @property
    def settled(self) -> bool | None:
        """Whether the flow was at rest by the end. None if too few times are stored to see."""
        if self.settling.fault(self.units):
            return False
        return True if self.settling.level_change is not None or (self.run and self.run.settled) else None

    @property
    def peak_indices(self) -> range:
        """The stored times that count towards a peak. The way to a steady flow is no part of its answer."""
        return range(len(self.times) - 1 if self.steady else 0, len(self.times))

    def peak_frames(self) -> Iterator[Frame]:
        """The water that counts towards a peak of what depends on depth and speed together."""
        yield from map(self.frame, self.peak_indices)
        if strongest := self.strongest_flow():
            yield strongest

    def strongest_flow(self) -> Frame | None:
        """Each cell when its depth times speed was greatest, if the engine tracked that through an event.

        The flow's direction is not tracked, so it is given along x. Water that never moved is left out.
        """
        peaks = self.peaks if self.read_peaks else None
        if peaks is None or peaks.unit_discharge is None or peaks.discharge_depth is None:
            return None
        # Rounding must not lift either above its own peak.
        depth = np.minimum(peaks.discharge_depth, peaks.depth)
        speed = np.minimum(peaks.unit_discharge / np.where(depth > 0, depth, np.inf), peaks.speed)
        return Frame.at_level(self.mesh, self.mesh.bed + depth, np.outer(speed, [1, 0]))

    def frame(self, index: int = -1) -> Frame:
        """The water at the stored time of this index; by default, the last."""
        count = len(self.times)
        if not -count <= index < count:
            raise ConfigError(f"there is no stored time {index}; the result has {count}, counted from 0")
        return self.read_frame(index % count)

    def only(self, indices: Sequence[int]) -> Self:
        """The solution with only these stored times, counted from 0. Tracked peaks stay as they are."""
        flows = self.read_face_flows
        return replace(
            self,
            times=self.times[list(indices)],
            read_frame=lambda at: self.frame(indices[at]),
            read_face_flows=(lambda at: flows(indices[at])) if flows else None,
            read_settling=lambda: self.settling,
        )

    def field(self, variable: str, index: int = -1) -> Floats:
        """One variable in every cell, in SI.

        Args:
            variable: One of `VARIABLES`, such as "wse", "depth", "speed" or "shear".
            index: Of the stored time; by default, the last.
        """
        if variable not in VARIABLES:
            raise ConfigError(
                f"there is no variable {variable!r}; choose from {listing(VARIABLES)}", VARIABLES
            )
        frame = self.frame(index)
        if variable in ("froude", "shear"):
            frame = frame.with_mean_depth(self.mesh)
        if variable != "shear":
            values: Floats = getattr(frame, variable)
            return values
        if self.manning_n is None:
            raise ConfigError(
                "shear needs Manning's n, which this result does not hold; open it with its case"
            )
        return frame.shear(self.manning_n)

    @cached_property
    def peaks(self) -> Peaks:
        """A steady flow's last state. An event's maxima, at every step if tracked, else the stored times."""
        if self.steady:
            return Peaks.of(self.frame(), self.times[-1])
        if self.read_peaks:
            return self.read_peaks()
        wse, when, speed_when = np.full((3, self.mesh.cell_count), np.nan)
        depth, speed = np.zeros((2, self.mesh.cell_count))
        for index, time in enumerate(self.times):
            frame = self.frame(index)
            when[frame.depth > depth] = time
            speed_when[(frame.speed > speed) | (frame.wet & (depth == 0))] = time
            wse, depth, speed = np.fmax([wse, depth, speed], [frame.wse, frame.depth, frame.speed])
        return Peaks(wse, depth, speed, when, speed_when)

    def probe(self, x: float, y: float, index: int = -1) -> Probe:
        """The water in the cell that holds a point, in the project's units.

        Args:
            x: In the project's coordinates.
            y: In the project's coordinates.
            index: Of the stored time; by default, the last.
        """
        cell = self.mesh.cell_at(x * self.mesh.unit_size, y * self.mesh.unit_size)
        if cell is None:
            return Probe("outside", x=x, y=y)
        frame = self.frame(index)
        bed = self.units.quantity(self.mesh.bed[cell], "length")
        if not frame.wet[cell]:
            return Probe("dry", bed, x=x, y=y)
        names = ("wse", "depth", "speed", "velocity_x", "velocity_y")
        values: dict[str, Any] = {
            name: self.units.quantity(getattr(frame, name)[cell], VARIABLES[name]) for name in names
        }
        return replace(Probe("wet", bed, x=x, y=y), **values)

    def monitor(self, kind: str, key: int | str) -> Monitor:
        """The series that the run recorded at one place, in SI.

        Args:
            kind: "point" or "gauge", "line" or "section", "boundary", "source" or "structure".
            key: Its id, or its name in any letter case. A structure's parts, such as "Dam: weir" and
                "Dam: Gate #1", are added up under the name "Dam".
        """
        alike = [each for each in self.monitors if each.kind == _MONITOR_KINDS.get(kind, kind)]
        text = str(key).strip().casefold()
        named = [each for each in alike if isinstance(key, str) and text and each.name.casefold() == text]
        found = named or [each for each in alike if str(each.id) == text]
        if len(found) == 1:
            return found[0]
        parts = [each for each in alike if each.name.casefold().startswith(f"{text}: ")]
        if kind == "structure" and parts and not found:
            return _whole(parts)
        choices = [str(Target(each.kind, each.id, each.name)) for each in found or self.monitors]
        problem = "several series are for" if found else "there is no series for"
        raise ConfigError(f"{problem} {kind} {key}; choose from {listing(choices)}", choices)


def _whole(parts: Sequence[Monitor]) -> Monitor:
    """The discharge of a structure's parts, with the other series of the wet part that passes most."""
    shared = [name for name in parts[0].series if all(name in each.series for each in parts)]
    stacked = {name: np.array([each.series[name] for each in parts]) for name in shared}
    flows, times = stacked["discharge"], np.arange(len(parts[0].times))
    greatest = np.where(np.isnan(stacked["headwater"]), -1, np.abs(flows)).argmax(axis=0)
    series = {name: rows[greatest, times] for name, rows in stacked.items()} | {
        "discharge": flows.sum(axis=0)
    }
    return replace(parts[0], series=series, name=parts[0].name.rpartition(": ")[0])


def remembering(solution: Solution) -> Solution:
    """The solution with a cache of up to 100 MB of frames, for callers that read them several times."""
    room = max(1, int(_CACHED_BYTES / 32 / solution.mesh.cell_count))
    return replace(solution, read_frame=lru_cache(room)(solution.read_frame))
