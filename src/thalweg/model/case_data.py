"""The parts of a case. Edits are written against these, and `Case` adds shorthand for the usual edits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from thalweg.errors import ConfigError, listing
from thalweg.model.arrays import Floats, Indices, Mask
from thalweg.model.blends import Blends
from thalweg.model.boundaries import Boundary, ExitLevel, Inflow, NormalDepth, RatingCurve
from thalweg.model.changes import Change, Target
from thalweg.model.ground import Ground
from thalweg.model.guides import Guide
from thalweg.model.mesh import Mesh
from thalweg.model.settings import Settings
from thalweg.model.solution import Frame, Monitor, Solution
from thalweg.model.sources import Losses, Rain, WaterSource, totals
from thalweg.model.structures import Structure
from thalweg.model.structures.reach import pool_behind
from thalweg.model.unsupported import Unsupported
from thalweg.units import UnitSystem

# Modellers block out buildings with n of 10 or 100; anything larger is a slip.
MAX_MANNING_N = 1000.0
CREST_MATERIAL = "crest"  # the name of the material that a `ground` edit lays on an embankment
_SAMPLES = 9
_CUT = 0.1  # m


@dataclass(frozen=True)
class Material:
    """A kind of ground, and its roughness."""

    id: int
    name: str
    manning_n: float

    def __post_init__(self) -> None:
        if not 0 <= self.manning_n <= MAX_MANNING_N:
            raise ConfigError(
                f"Manning's n of material {self.id} must be from 0 to {MAX_MANNING_N:g}, not {self.manning_n}"
            )

    @property
    def target(self) -> Target:
        return Target("material", self.id, self.name)


@dataclass(frozen=True)
class MonitorPoint:
    """A gauge: a point, in metres, where a run records a series."""

    id: int
    x: float
    y: float
    name: str = field(default="", compare=False)


@dataclass(frozen=True, eq=False)
class MonitorLine:
    """A section where a run records a series. Discharge is positive from left to right, walking along it."""

    id: int
    nodes: Indices
    name: str = field(default="", compare=False)


@dataclass(frozen=True)
class Source:
    """Where a case was read from."""

    format: str
    path: Path  # the control file
    files: tuple[Path, ...]  # every file that was read, the control file first
    warnings: tuple[str, ...] = ()  # on how they were read, such as unit labels that conflict


@dataclass(frozen=True, eq=False)
class HotStart(Frame):
    """The last state of an earlier result."""

    in_flood: bool = False  # it is an event's, which had not come to rest
    face_flows: Floats | None = None  # m3/s out of each face's first cell, where the result holds them
    structures: tuple[Monitor, ...] = field(default=(), compare=False)  # for those that later edits add


@dataclass(frozen=True, eq=False)
class StillWater(Frame):
    """A start from still water. It keeps the levels that were asked for, so that it can follow new ground."""

    levels: Floats  # m: one for the whole mesh, or one for each cell with NaN where dry


Start = Literal["dry", "automatic"] | Frame


@dataclass(frozen=True, eq=False)
class Pools:
    """A start from still water, part of which stands at the first level of some exits."""

    levels: Floats  # each cell's, or NaN
    exits: tuple[int, ...]

    def start(
        self, mesh: Mesh, boundaries: Sequence[Boundary], structures: Sequence[Structure] = ()
    ) -> Start:
        """The water at the start, with the pool behind each of the exits at that exit's first level."""
        levels = self.levels.copy()
        for boundary in boundaries:
            if boundary.id in self.exits and isinstance(boundary.condition, ExitLevel):
                first = boundary.condition.level(0)
                pool = pool_behind(mesh, structures, boundary.nodes, first, 0)
                levels[pool] = np.fmax(levels[pool], first)
        frame = Frame.at_level(mesh, levels)
        return frame if frame.wet.any() else "dry"


@dataclass(frozen=True, eq=False)
class Crest:
    """The faces on top of an embankment that an edit has made."""

    faces: Indices
    levels: Floats  # m
    width: float  # m: of its top, or 0 if that may slope
    doubt: str  # why too much water may pass, of which a run that overtops it warns
    cells: Indices  # those whose n the water on top feels
    points: Floats  # the place on its top that each face stands for
    materials: Indices  # there, since it may be narrower than the cells; -1 where the face's own serves
    waits_for: Mapping[str, Any] | None = field(compare=False)  # the edit that has yet to lay its material

    def standing(self, mesh: Mesh) -> Mask:
        """Whether each face is still on the crest, and has not been cut away by a later edit."""
        is_standing: Mask = mesh.sills[self.faces] > self.levels - _CUT
        return is_standing


@dataclass(frozen=True, eq=False)
class CaseData:
    """Everything that one simulation needs. It is immutable, and in SI."""

    name: str
    mesh: Mesh
    materials: tuple[Material, ...]
    cell_materials: Indices  # each cell's place in `materials`
    boundaries: tuple[Boundary, ...]
    settings: Settings
    start: Start = "dry"
    monitor_points: tuple[MonitorPoint, ...] = ()
    monitor_lines: tuple[MonitorLine, ...] = ()
    face_materials: Indices | None = None  # for each of `mesh.faces`; a mesh with subgrid tables needs them
    units: UnitSystem = UnitSystem.SI  # for results and reports
    source: Source | None = field(default=None, compare=False)
    unsupported: tuple[Unsupported, ...] = ()  # what the project holds and the case can't
    crests: tuple[Crest, ...] = field(default=(), kw_only=True)
    pools: Pools | None = None  # what `start` was made from, if it must follow a new exit level
    changes: tuple[Change, ...] = field(default=(), compare=False)  # the edits that were applied, in order
    variant: str = field(default="", compare=False)  # the names of a model file's chosen scenario and event
    sources: tuple[WaterSource, ...] = ()
    rains: tuple[Rain, ...] = ()
    losses: tuple[Losses, ...] = ()
    structures: tuple[Structure, ...] = ()
    blends: Blends | None = None  # the faces that lie on several materials
    # The mesh holds all that these two do to the flow. Maps and later edits need them.
    ground: Ground | None = field(default=None, compare=False)
    guides: tuple[Guide, ...] | None = field(default=None, compare=False)  # None unless Thalweg made the mesh
    # Where to read the files that a study's parameters name. None if its machines have no files.
    study_files: Mapping[str, Path] | None = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        # A start gives levels, so its depths follow when the mesh is replaced by one on other ground.
        if isinstance(start := self.start, Frame):
            if start.wse.shape != self.mesh.bed.shape:
                raise ConfigError(
                    "the start is for a mesh with another number of cells; set it after the mesh"
                )
            levels = start.levels if isinstance(start, StillWater) else start.wse
            laid = Frame.at_level(self.mesh, levels, start.velocity)
            if not np.array_equal(laid.depth, start.depth):
                object.__setattr__(self, "start", replace(start, **vars(laid)))

    @property
    def title(self) -> str:
        """What results call the case."""
        return f"{self.name} ({self.variant})" if self.variant else self.name

    @property
    def is_meshed(self) -> bool:
        """Whether Thalweg made the mesh from a terrain, and not a vendor's program."""
        return self.guides is not None

    @property
    def last_change(self) -> float:
        """The time in seconds at which the last of its series ends, or minus infinity if all are constant."""
        curves = [each.discharge for each in self.sources]
        curves += [curve for each in self.structures for curve in each.series]
        for boundary in self.boundaries:
            match boundary.condition:
                case Inflow(curve) | ExitLevel(curve):
                    curves.append(curve)
        ends = [curve.x[-1] for curve in curves if not curve.is_constant]
        ends += [rain.times[np.isfinite(rain.times)].max(initial=-np.inf) for rain in self.rains]
        return float(max(ends, default=-np.inf))

    @property
    def monitor_names(self) -> dict[tuple[str, int], str]:
        """The names of the gauges, sections, boundaries, sources and structures, by kind and id."""
        kinds = {"point": self.monitor_points, "line": self.monitor_lines, "boundary": self.boundaries}
        kinds |= {"source": self.sources, "structure": self.structures}
        return {(kind, each.id): each.name for kind, monitors in kinds.items() for each in monitors}  # type: ignore[attr-defined]

    @property
    def manning_n(self) -> Floats:
        """Each cell's n."""
        return np.array([material.manning_n for material in self.materials])[self.cell_materials]

    @property
    def face_manning_n(self) -> Floats:
        """The n of each face's own material, or of its blend, or else of the cell on its left."""
        own = self.face_materials
        if own is None:
            own = self.cell_materials[self.mesh.faces.cells[:, 0]]
        of_materials = np.array([material.manning_n for material in self.materials])
        of_faces: Floats = of_materials[own]
        if self.blends:
            of_faces[self.blends.faces] = self.blends.manning_n(of_materials)
        return of_faces

    @property
    def crest_manning_n(self) -> Floats:
        """Each face's n; or, where it stands for a crest, that of the crest's own top."""
        of_faces, of_materials = self.face_manning_n, np.array([each.manning_n for each in self.materials])
        for crest in self.crests:
            has_own = crest.standing(self.mesh) & (crest.materials >= 0)
            of_faces[crest.faces[has_own]] = of_materials[crest.materials[has_own]]
        return of_faces

    @property
    def boundary_values(self) -> dict[str, list[float]]:
        """Samples of the boundaries, sources, rain and losses. A result keeps them, to detect a change."""
        at = np.linspace(self.settings.start_time, self.settings.end_time, _SAMPLES)
        found = totals(self.sources, self.rains, self.losses, self.mesh.areas, at)
        for boundary in self.boundaries:
            match boundary.condition:
                case Inflow(curve) | ExitLevel(curve):
                    values = [*map(curve, at), curve.between(at[0], at[-1]).max()]
                case RatingCurve(curve):
                    values = [*map(curve, np.linspace(0, curve.x[-1], _SAMPLES)), curve.x[-1]]
                case NormalDepth(slope):
                    values = [slope]
                case _:
                    continue
            found[str(boundary.id)] = list(map(float, values))
        return found

    def material(self, key: int | str) -> Material:
        """The material with this id, or with this name in any letter case."""
        return _find("material", key, self.materials)

    def boundary(self, key: int | str) -> Boundary:
        """The boundary with this id, or with this name in any letter case."""
        return _find("boundary", key, self.boundaries)

    def lowest_bed(self, boundary: Boundary) -> float:
        """The lowest bed along a boundary, in metres; or of the whole mesh, if it follows no face."""
        faces = self.mesh.faces_along(boundary.nodes)
        beds = self.mesh.bed[self.mesh.faces.cells[faces[faces >= 0], 0]]
        return float((beds if len(beds) else self.mesh.bed).min())

    def labelled(self, solution: Solution) -> Solution:
        """A solution of this case, with its title, units, changes, ground and monitors' names."""
        names = self.monitor_names
        # HEC-RAS's stored structures have their own names, and other ids than the case's.
        named = tuple(
            each
            if each.kind == "structure" and each.name
            else replace(each, name=names.get((each.kind, each.id), ""))
            for each in solution.monitors
        )
        solution = replace(solution, ground=self.ground or solution.ground)
        return replace(solution, name=self.title, units=self.units, changes=self.changes, monitors=named)


_Named = TypeVar("_Named", Material, Boundary)


def _find(what: str, key: int | str, items: Sequence[_Named]) -> _Named:
    text = str(key).strip().casefold()
    named = [item for item in items if isinstance(key, str) and item.name.strip().casefold() == text]
    found = named or [item for item in items if str(item.id) == text]
    if len(found) == 1:
        return found[0]
    choices = [f"{item.id} ({item.name})" for item in found or items]
    problem = f"several of kind {what} are named" if found else f"there is no {what}"
    raise ConfigError(f"{problem} {key!r}; choose from {listing(choices)}", choices)
