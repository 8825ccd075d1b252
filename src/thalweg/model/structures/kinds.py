"""The kinds of structure. All are plain data in SI, and those of one case share one series of ids."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from thalweg.errors import ConfigError
from thalweg.model.arrays import Floats
from thalweg.model.boundaries import Curve
from thalweg.model.changes import Target
from thalweg.model.structures.barrels import Barrel
from thalweg.model.structures.sides import Side

# What a structure's series "regime" means, by its number.
REGIMES = (
    "no flow",
    "free weir flow",
    "drowned weir flow",
    "inlet control",
    "outlet control",
    "free gate flow",
    "drowned gate flow",
    "pumping",
    "storing",
    "open flow",
    "pressure flow",
    "overtopping",
)

_EVEN, _NO_FLOW = Curve((0.0, 1.0), (0.0, 1.0)), Curve.constant(0)


@dataclass(frozen=True, eq=False, kw_only=True)
class Structure:
    """Something that passes or holds water apart from the mesh's own faces and cells.

    Args:
        line: Its (points, 2) on the map, in metres: along a weir, from inlet to outlet, or round a storage.
        group: The name of a whole that it is part of, such as a HEC-RAS connection.
        idle_until: In seconds. Before then it passes nothing, and a storage area takes no inflow.
    """

    kind: ClassVar[str]
    id: int
    name: str = field(compare=False)
    line: Floats
    group: str = field(default="", compare=False)
    idle_until: float = -np.inf

    @property
    def target(self) -> Target:
        return Target(self.kind, None, self.name)

    @property
    def series(self) -> tuple[Curve, ...]:
        """Its inputs against time."""
        return ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Passage(Structure):
    """A structure between two sides. Its discharge is positive from `headwater` to `tailwater`.

    Args:
        approach: Whether the approaching flow's velocity counts. Without it the two levels alone set the
            discharge, as in HEC-RAS's connections.
    """

    headwater: Side
    tailwater: Side
    approach: bool = True


@dataclass(frozen=True, eq=False, kw_only=True)
class Weir(Passage):
    """A weir, levee, dam or road. Its headwater is on the left, walking along its line.

    Where both sides name the same face, the weir takes that face's place. Other faces stay open.

    Args:
        crest: (points, 2) of station and level. A repeated station is a step, and the end levels hold.
        coefficient: C of Q = C L H^1.5, in m^0.5/s.
        design_head: Of an ogee crest, which has its `coefficient` only at this head; or else 0.
        on_ground: Whether ground that stands above the crest, in part of a face's subgrid table, counts.
    """

    kind = "weir"
    crest: Floats
    coefficient: float = 1.6
    design_head: float = 0.0
    on_ground: bool = True

    def __post_init__(self) -> None:
        if not (len(self.crest) and np.isfinite(self.crest).all() and (np.diff(self.crest[:, 0]) >= 0).all()):
            raise ConfigError(f"the crest of {self.target} needs finite levels, at stations that never fall")

    def crest_at(self, station: float) -> float:
        return float(np.interp(station, *self.crest.T))


@dataclass(frozen=True, eq=False, kw_only=True)
class Breach(Structure):
    """A trapezoidal notch that grows down from a weir's crest, and outward from one station.

    It begins at `time` or when the water beside it reaches `level`, whichever comes first.

    Args:
        weir: The weir's id.
        width: Of its bottom, when it is fully formed.
        bottom: The level of its bottom then.
        side_slopes: Horizontal over vertical, towards the weir's start and towards its end.
        progression: The share of its size against the share of its `formation_time`.
    """

    kind = "breach"
    weir: int
    station: float
    width: float
    bottom: float
    formation_time: float
    time: float = np.inf
    level: float = np.inf
    side_slopes: tuple[float, float] = (0.0, 0.0)
    coefficient: float = 1.44
    progression: Curve = _EVEN

    @property
    def series(self) -> tuple[Curve, ...]:
        """Its progress, if it begins at a known time."""
        end = self.time + max(self.formation_time, 1e-3)
        return (Curve((self.time, end), (0.0, 1.0)),) if np.isfinite(self.time) else ()

    def extent(self, weir: Weir) -> tuple[float, float]:
        """The stations of its two ends at the crest, when it is fully formed."""
        depth = max(weir.crest_at(self.station) - self.bottom, 0)
        before, after = (self.width / 2 + slope * depth for slope in self.side_slopes)
        return self.station - before, self.station + after


@dataclass(frozen=True, eq=False, kw_only=True)
class Culvert(Passage):
    """Some like barrels, side by side. With a `flap`, no water flows back."""

    kind = "culvert"
    barrel: Barrel
    barrels: int = 1
    flap: bool = False

    @property
    def size(self) -> tuple[float, float]:
        """The width and the height of all its openings."""
        return self.barrels * self.barrel.span, self.barrel.rise

    @property
    def inverts(self) -> tuple[float, float]:
        """The levels of its floor, with any fill, at its inlet and its outlet."""
        barrel = self.barrel
        return barrel.inlet_invert + barrel.buried, barrel.outlet_invert + barrel.buried


@dataclass(frozen=True, eq=False, kw_only=True)
class Gate(Passage):
    """Some like sluice gates, side by side.

    Args:
        width: Of each gate.
        height: The most that it can open.
        opening: Its lip's height over the `invert`, against time.
        coefficient: C of Q = C W B sqrt(2 g H), in free flow.
        drowned_coefficient: C of Q = C W B sqrt(2 g drop).
        weir_coefficient: In m^0.5/s, for water that is under the lip.
    """

    kind = "gate"
    invert: float
    width: float
    height: float
    opening: Curve
    gates: int = 1
    coefficient: float = 0.6
    drowned_coefficient: float = 0.8
    weir_coefficient: float = 1.6
    flap: bool = False

    @property
    def series(self) -> tuple[Curve, ...]:
        return (self.opening,)

    @property
    def size(self) -> tuple[float, float]:
        """The width and the height of all its openings."""
        return self.gates * self.width, self.height

    @property
    def inverts(self) -> tuple[float, float]:
        return self.invert, self.invert


@dataclass(frozen=True, eq=False, kw_only=True)
class Pump(Passage):
    """A pump, which starts when its headwater reaches `on_level` and stops when that falls to `off_level`.

    Args:
        flow: Its discharge against the lift from headwater to tailwater. The end values hold.
        running: Whether it is on at the start.
    """

    kind = "pump"
    flow: Curve
    on_level: float
    off_level: float
    running: bool = False

    def __post_init__(self) -> None:
        if min(self.flow.y) < 0 or (np.diff(self.flow.y) > 0).any():
            raise ConfigError(f"the flow of {self.target} can't be negative, or grow with the lift")
        if self.off_level > self.on_level:
            raise ConfigError(f"the off level of {self.target} is above its on level")


@dataclass(frozen=True, eq=False, kw_only=True)
class Storage(Structure):
    """A level pool off the mesh, which other structures fill and drain.

    Args:
        volume: In m3 against level, from 0 at its bottom. Above the last level, the last area goes on.
        level: At the start; by default it is empty.
        inflow: In m3/s against time, from outside the model.
        is_held: Whether it stays at its level whatever enters or leaves. That is only for a spin-up.
    """

    kind = "storage"
    volume: Curve
    level: float = -np.inf
    inflow: Curve = _NO_FLOW
    is_held: bool = False

    def __post_init__(self) -> None:
        if len(self.volume.x) < 2 or self.volume.y[0] != 0 or (np.diff(self.volume.y) <= 0).any():
            raise ConfigError(
                f"the volume of {self.target} must start at 0, and grow from each level to the next"
            )
        if min(self.inflow.y) < 0:
            raise ConfigError(f"the inflow of {self.target} can't be negative; take water out with a pump")

    @property
    def series(self) -> tuple[Curve, ...]:
        return (self.inflow,)

    @property
    def bottom(self) -> float:
        return self.volume.x[0]

    @property
    def top_area(self) -> float:
        return (self.volume.y[-1] - self.volume.y[-2]) / (self.volume.x[-1] - self.volume.x[-2])

    def volume_at(self, level: float) -> float:
        return self.volume(level) + self.top_area * max(level - self.volume.x[-1], 0)
