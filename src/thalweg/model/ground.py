"""A model's ground as plain data: its terrain's files, and the patches that edits have laid on them."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from thalweg.errors import ConfigError
from thalweg.model.arrays import Floats
from thalweg.model.spatial import Surface

if TYPE_CHECKING:
    from thalweg.model.nearest import Nearest

VERSION = 1  # of the JSON
_CLEARLY = 0.1  # m

Earthwork = Literal["fill", "cut", "both"]


@dataclass(frozen=True)
class TerrainFile:
    """One file of a terrain. Its content identifies it, so a model that is moved keeps its digest."""

    path: str = field(compare=False, repr=False)
    digest: str
    unit_size: float  # metres in one unit of its levels


@dataclass(frozen=True)
class Patch:
    """New ground within some polygons. All is in metres, and shapes are well-known binary in hexadecimal.

    Args:
        top: The polygons.
        line: The lines along their middle, if they were drawn so.
        level: The new level. Without it or one of the next two, there is one line, whose Z gives the level.
        terrain: Or the files that give the level. The old ground stays in their voids.
        height: Or the distance by which the ground is raised.
        earthwork: Whether the ground may only rise to the new level, only fall to it, or do both.
        side_slope: The run for each unit of rise from the polygons to the old ground; 0 is a wall.
        reach: How far beyond the polygons the side slopes may extend.
        voids_only: Whether it leaves the ground as it is wherever there is a level.
        channels: Points in channels that share cells with its embankments, and that those must not dam.
        joints: Embankments that it is a part of, each with the faces that it must raise besides its own.
    """

    top: str
    line: str | None = None
    level: float | None = None
    terrain: tuple[TerrainFile, ...] = ()
    height: float | None = None
    earthwork: Earthwork = "both"
    side_slope: float = 0.0
    reach: float = 0.0
    voids_only: bool = False
    channels: str | None = None
    joints: tuple[tuple[str, tuple[int, ...]], ...] = ()

    def __post_init__(self) -> None:
        # JSON gives lists.
        object.__setattr__(self, "joints", tuple((shape, tuple(faces)) for shape, faces in self.joints))

    def __getstate__(self) -> dict[str, Any]:
        """The fields alone, since the shapes and indexes that are made from them are far larger."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def polygons(self) -> Any:
        import shapely

        return shapely.from_wkb(self.top)

    @cached_property
    def lines(self) -> Any:
        import shapely

        return shapely.from_wkb(self.line)

    @cached_property
    def channel_points(self) -> Floats:
        import shapely

        points: Floats = shapely.get_coordinates(shapely.from_wkb(self.channels))
        return points

    def is_below(self, other: "Patch") -> bool:
        """Whether its top is clearly the lower. That is not known of one that follows the ground."""
        return bool(self._mean_level < other._mean_level - _CLEARLY)

    @cached_property
    def _mean_level(self) -> float:
        import shapely

        if self.level is not None or self.height is not None or self.terrain:
            return np.nan if self.level is None else self.level
        return float(shapely.get_coordinates(self.lines, include_z=True)[:, 2].mean())

    @property
    def may_fill(self) -> bool:
        return not self.voids_only and (self.earthwork != "cut" if self.height is None else self.height > 0)

    @property
    def may_cut(self) -> bool:
        return not self.voids_only and (self.earthwork != "fill" if self.height is None else self.height < 0)

    @cached_property
    def footprint(self) -> Any:
        """The polygons outside which the ground stays as it is."""
        return self.polygons.buffer(self.reach) if self.reach else self.polygons

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        """The footprint's west, south, east and north."""
        west, south, east, north = self.footprint.bounds
        return west, south, east, north

    def applied(self, points: Floats, levels: Floats, terrain: Surface | None = None) -> Floats:
        """The ground at (n, 2) points, where it was at `levels`. `terrain` is the patch's own, opened."""
        import shapely

        shapely.prepare(self.footprint)
        boxed = np.flatnonzero(((points >= self.bounds[:2]) & (points <= self.bounds[2:])).all(axis=1))
        inside = boxed[shapely.intersects_xy(self.footprint, points[boxed])]
        if not len(inside):
            return levels
        old, drop = levels[inside], self._drops(points[inside])
        if self.height is not None:
            new = old + np.sign(self.height) * np.maximum(abs(self.height) - drop, 0)
        else:
            top = terrain.at(points[inside]) if terrain else self._top_levels(points[inside])
            floor = top - drop if self.may_fill else -np.inf
            ceiling = top + drop if self.may_cut else np.inf
            # The top covers a void in the old ground, but a side slope has nothing there to meet.
            new = np.where(np.isnan(old), np.where(drop == 0, top, np.nan), np.clip(old, floor, ceiling))
            new = np.where(np.isnan(top), old, new)
        levels = levels.copy()
        levels[inside] = new
        return levels

    @cached_property
    def _nearest_crest(self) -> "Nearest":
        from thalweg.model.nearest import Nearest

        return Nearest(self.lines)

    @cached_property
    def _nearest_edge(self) -> "Nearest":
        from thalweg.model.nearest import Nearest

        return Nearest(self.polygons.boundary)

    def _top_levels(self, points: Floats) -> Floats:
        import shapely

        if self.level is not None:
            return np.full(len(points), self.level)
        x, y, z = shapely.get_coordinates(self.lines, include_z=True).T
        stations = np.append(0, np.hypot(np.diff(x), np.diff(y)).cumsum())
        levels: Floats = np.interp(self._nearest_crest(points)[1], stations, z)
        return levels

    def _drops(self, points: Floats) -> Floats:
        """How far a side slope has fallen, or risen, from the top at each point."""
        import shapely

        drops = np.zeros(len(points))
        if self.side_slope:
            shapely.prepare(self.polygons)
            beside = ~shapely.intersects_xy(self.polygons, points)
            drops[beside] = self._nearest_edge(points[beside])[0] / self.side_slope
        return drops


@dataclass(frozen=True)
class Ground:
    """The ground that a mesh stands on.

    Args:
        terrain: Later files lie on top. A project that holds its own beds or tables has none.
        patches: In the order in which they were laid.
    """

    terrain: tuple[TerrainFile, ...] = ()
    patches: tuple[Patch, ...] = ()

    @property
    def files(self) -> tuple[TerrainFile, ...]:
        """Every terrain file, those of the patches too."""
        return (*self.terrain, *(file for patch in self.patches for file in patch.terrain))

    def with_patches(self, *patches: Patch) -> Self:
        return replace(self, patches=(*self.patches, *patches))

    def with_files(self, changed: Callable[[TerrainFile], TerrainFile]) -> Self:
        """The same ground with each of its files changed, as when they have been moved."""
        patches = (replace(each, terrain=tuple(map(changed, each.terrain))) for each in self.patches)
        return replace(self, terrain=tuple(map(changed, self.terrain)), patches=tuple(patches))

    def to_json(self) -> dict[str, Any]:
        """The ground as data that `json.dumps` takes."""
        return {"version": VERSION, **asdict(self)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        """The ground that `to_json` gave."""

        def files(owner: dict[str, Any]) -> tuple[TerrainFile, ...]:
            return tuple(TerrainFile(**each) for each in owner["terrain"])

        if data["version"] > VERSION:
            raise ConfigError("the ground was stored by a later version of Thalweg")
        return cls(files(data), tuple(Patch(**each | {"terrain": files(each)}) for each in data["patches"]))
