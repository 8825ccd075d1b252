"""How far the highest water stays below a road, a levee or a bridge, where it comes closest."""

from collections.abc import Iterator
from itertools import count
from typing import Any, Literal, NamedTuple

import numpy as np

from thalweg.analysis.runoff import without_runoff
from thalweg.model import Case, Mesh, Solution
from thalweg.model.arrays import Floats, Indices
from thalweg.model.coverage import cells_around
from thalweg.model.ground import Patch
from thalweg.model.spatial import Surface
from thalweg.model.structures import Bridge, Weir

EMBANKMENT = "embankment"  # with its number, the name of fill that is drawn as a line or a slender polygon

_SAMPLES, _STEPS = 400, 12  # along a line, and outwards from it on each side
_SAME_LEVEL = 0.01  # m
_LEAST_HEIGHT = 0.3  # m
_FAR_BELOW = -1e6  # m


class Crest(NamedTuple):
    """A line of levels that water should stay below, in metres."""

    name: str
    part: Literal["crest", "deck", "low chord"]
    points: Floats
    levels: Floats
    beside: Indices  # (points, 2, steps): the cells on each side, the nearest first; -1 off the mesh


class Freeboard(NamedTuple):
    """A crest's level and the highest water beside it, which is NaN if none came near, in metres."""

    point: Floats
    level: float
    water: float

    @property
    def height(self) -> float:
        """Negative where the water is the higher."""
        return self.level - self.water


def crests_of(case: Case, terrain: Surface | None) -> list[Crest]:
    """Those of a case's weirs and bridges, and of the embankments that its edits lay."""
    crests = [*_of_structures(case, terrain), *_of_embankments(case, terrain)]
    return [each for each in crests if len(each.points)]


def freeboard(solution: Solution, crest: Crest) -> Freeboard:
    """The least freeboard along a crest, from the nearest wet cell on either side."""
    levels = np.append(without_runoff(solution).peaks.wse, np.nan)[crest.beside]
    nearest = np.take_along_axis(levels, np.isnan(levels).argmin(axis=2, keepdims=True), axis=2)
    water = np.fmax(*nearest[:, :, 0].T)
    at = crest.levels.argmin() if np.isnan(water).all() else np.nanargmin(crest.levels - water)
    return Freeboard(crest.points[at], float(crest.levels[at]), float(water[at]))


class _Line:
    """Points along a line, the ground under them, and the cells from `near` to a cell past `far` of it."""

    def __init__(self, mesh: Mesh, terrain: Surface | None, line: Any, near: float, far: float) -> None:
        import shapely

        self.stations = (np.arange(_SAMPLES) + 0.5) * line.length / _SAMPLES
        self.points, ahead = (
            shapely.get_coordinates(shapely.line_interpolate_point(line, self.stations + each))
            for each in (0, 0.1 * line.length / _SAMPLES)
        )
        under = cells_around(mesh, self.points)
        self.ground = terrain.at(self.points) if terrain else np.append(mesh.bed, np.nan)[under]
        far += float(np.sqrt(mesh.areas[under[under >= 0]].max(initial=0)))
        normals = (ahead - self.points)[:, ::-1] * [1, -1] / np.hypot(*(ahead - self.points).T)[:, None]
        offsets = np.outer([-1, 1], np.linspace(near + _SAME_LEVEL, far, _STEPS))
        places = self.points[:, None, None] + offsets[..., None] * normals[:, None, None]
        self._beside = cells_around(mesh, places.reshape(-1, 2)).reshape(_SAMPLES, 2, -1)

    def stands_out(self, mesh: Mesh, levels: Floats) -> bool:
        """Whether these levels are mostly well above the ground on both sides."""
        ground = np.append(mesh.bed, np.inf)[self._beside].min(axis=2).max(axis=1)
        return bool((levels > ground + _LEAST_HEIGHT).sum() > np.isfinite(ground).sum() / 2)

    def crest(self, name: str, part: Any, levels: Floats) -> Crest:
        """The crest that has these levels, without the points at which they are NaN."""
        kept = ~np.isnan(levels) & (self._beside >= 0).any(axis=(1, 2))
        return Crest(name, part, self.points[kept], levels[kept], self._beside[kept])


def _of_structures(case: Case, terrain: Surface | None) -> Iterator[Crest]:
    import shapely

    for each in case.structures:
        name = each.name or f"{each.kind} {each.id}"
        if isinstance(each, Weir):
            line = _Line(case.mesh, terrain, shapely.LineString(each.line), 0, 0)
            levels = np.interp(line.stations, *each.crest.T)
            yield line.crest(name, "crest", np.fmax(levels, line.ground) if each.on_ground else levels)
        elif isinstance(each, Bridge):
            line = _Line(case.mesh, terrain, shapely.LineString(each.line), each.width / 2, each.width / 2)
            chord, deck = each.levels_at(line.stations)
            yield line.crest(name, "low chord", np.where(chord > line.ground + _SAME_LEVEL, chord, np.nan))
            yield line.crest(name, "deck", np.fmax(deck, line.ground))


def _of_embankments(case: Case, terrain: Surface | None) -> Iterator[Crest]:
    patches = case.ground.patches if case.ground else ()
    banks = [(at, each) for at, each in enumerate(patches) if each.may_fill]
    lines = [(at, patch, line) for at, patch in banks for line in _lines_of(patch, case.mesh)]
    numbers = count(1)
    for at, patch, shape in lines:
        half = patch.polygons.boundary.distance(shape.interpolate(0.5, normalized=True))
        line = _Line(case.mesh, terrain, shape, half, half + patch.reach)
        levels = _top_of(patch, line, terrain)
        for later in patches[at + 1 :]:
            if later.may_cut and not later.terrain:  # a bridge's opening is no part of the road
                levels = np.where(later.applied(line.points, levels) < levels - _SAME_LEVEL, np.nan, levels)
        if patch.line or line.stands_out(case.mesh, levels):  # a polygon may as well be a ditch
            yield line.crest(f"{EMBANKMENT} {next(numbers)}", "crest", levels)


def _lines_of(patch: Patch, mesh: Mesh) -> list[Any]:
    """Those that an embankment was drawn along, or the middles of its long and slender polygons."""
    import shapely

    from thalweg.model.earthworks.axes import axes_of
    from thalweg.model.earthworks.barriers import LONG

    if patch.line:
        return list(shapely.get_parts(patch.lines))
    if patch.level is None:  # those that are raised by a height are buildings
        return []
    shortest = LONG * np.sqrt(np.median(mesh.areas))
    return [each for each in axes_of(patch.polygons) if each.length > shortest]


def _top_of(patch: Patch, line: _Line, terrain: Surface | None) -> Floats:
    """An embankment's level. One that is given as a height or a raster is known only from a terrain."""
    if patch.height is not None or patch.terrain:
        return line.ground if terrain else np.full(_SAMPLES, np.nan)
    return np.fmax(patch.applied(line.points, np.full(_SAMPLES, _FAR_BELOW)), line.ground)
