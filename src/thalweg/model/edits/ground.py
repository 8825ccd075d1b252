"""The edit of the ground: fill, cut, buildings and second terrains."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypedDict

import numpy as np
from pydantic import BeforeValidator, Discriminator, Field, Strict, Tag, create_model, model_validator

from thalweg.errors import ConfigError, blaming
from thalweg.model.arrays import Floats, Indices
from thalweg.model.blends import Blends
from thalweg.model.case_data import CaseData
from thalweg.model.changes import Target, rounded
from thalweg.model.coverage import touching
from thalweg.model.earthworks.hollows import is_shut_in
from thalweg.model.edits.base import AnyCase, Edit, Files, Reported, check_range
from thalweg.model.edits.boundaries import with_pools_renewed
from thalweg.model.edits.fields import MAX_POINTS, Area, FileName, Free, Length, Line, as_value_error
from thalweg.model.edits.places import areas_of, extent, lines_of
from thalweg.model.edits.roughness import ROUGHEST, SMOOTHEST
from thalweg.model.ground import Earthwork, Ground, Patch
from thalweg.model.guides import Axis, Breakline, Cut, DesignSurface, Guide
from thalweg.model.mesh import Mesh
from thalweg.model.source_shares import with_sources_spread
from thalweg.model.spatial import Levels, SpatialReference
from thalweg.model.structures import Passage, Weir
from thalweg.model.structures.links import taken_faces
from thalweg.units import FOOT, LevelUnit, parse_quantity, respelled, size_of

if TYPE_CHECKING:
    from thalweg.model.earthworks.building import Built, Earthworks

_ROUNDING = 1e-6  # m: a node that was drawn on a shape's edge lies within it
_BELOW_GROUND, _ABOVE_GROUND = 15.0, 100.0  # m: a level beyond these is most often a height, or in feet
_OVER_WEIR = 0.05  # m: fill that is higher than this over a weir's crest was meant to raise it
_OVER_END = 0.3  # m of fill, which is in the way of a culvert
_LEAST_GAP = 2.0  # m: a terrain that is nearer than this to the old ground is in the right unit
# The shares of a line along which the ground may be above its level, with no warning, and with no doubt.
_SOME, _MOST = 0.25, 0.75

_Levels = Annotated[
    Annotated[Length, Tag("one")]
    | Annotated[tuple[Length, ...], Strict(False), Field(min_length=2, max_length=MAX_POINTS), Tag("list")],
    Discriminator(lambda value: "list" if isinstance(value, list | tuple) else "one"),
]

if TYPE_CHECKING:
    _Raising = Edit
else:  # `raise` is a keyword, so a class's body can't declare it
    _RAISE = Field(None, description='A height to add, as for buildings: "3 m". A negative one digs.')
    _Height = Annotated[Length | None, Free("ground raise", "length")]
    _Raising = create_model("_Raising", __base__=Edit, **{"raise": (_Height, _RAISE)})


class _Record(TypedDict):
    """What building an edit shows, as data that the cache can keep."""

    patches: list[dict[str, Any]]  # the fields that were fitted to the mesh; none if the ground is unchanged
    warnings: list[str]
    state: str


class GroundEdit(_Raising):
    """Fill or cut the ground in an area or along a line.

    Give `area`, or `line` and `width`; then `level`, `raise` or `terrain`. An area is set to its level, by
    both fill and cut. A line is an embankment, which leaves higher ground as it is; but if its level is
    nowhere above the ground, it is a cut. `earthwork` overrides both rules. Shapes that overlap count once.

    An embankment or wall that is thinner than the cells raises an unbroken chain of faces to its crest. The
    change's record gives the volumes of fill and cut.

    An embankment's top is the material `crest`, with an n of 0.02, in place of the land's. A `zone` that is
    written after it lies on top.
    """

    shapes_ground = True
    example = {"line": [[1400, -300], [1400, -700]], "width": "8 m", "level": "103 m"}

    kind: Literal["ground"] = "ground"
    area: Area | None = Field(None, description="Polygons. With `terrain`, by default all that it covers.")
    line: Line | None = Field(None, description="The middle of an embankment, a wall or a channel.")
    width: Length | None = Field(None, description="Of the line's crest or bed.")
    level: Annotated[_Levels | None, Free("ground level", "length")] = Field(
        None,
        description="The new level. For a line it may be a list, with one for each end or for each point, "
        "or be left out if the line has Z.",
    )
    terrain: FileName | None = Field(
        None, description="A raster of the new levels. Its voids change nothing."
    )
    vertical_unit: Annotated[LevelUnit, BeforeValidator(respelled)] | None = Field(
        None, description="Of the line's Z or the terrain's levels, where the usual one would be wrong."
    )
    earthwork: Earthwork | None = Field(None, description="Whether the ground may only rise, or only fall.")
    side_slope: float = Field(
        0,
        ge=0,
        le=100,
        description="The run for each unit of rise, as 3 for 1 in 3. At 0 the sides are walls.",
    )
    n: float | None = Field(
        None, description="Manning's n of an embankment's top: 0.015 if it is paved, or 0.03 for short grass."
    )

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        given = [field for field in ("level", "raise", "terrain") if getattr(self, field) is not None]
        faults = (
            ("line", self.area and self.line, "give `area` or `line`, not both"),
            ("area", not (self.area or self.line or self.terrain), "give `area`, or `line` and `width`"),
            ("width", self.line and not self.width, "a line needs a width"),
            ("width", self.width and not self.line, "only a line has a width"),
            ("width", self.width and parse_quantity(self.width, "length") <= 0, "it must be more than 0"),
            ("".join(given[-1:]), len(given) > 1, "give only one of `level`, `raise` and `terrain`"),
            ("level", not given and not isinstance(self.line, str), "give `level`, `raise` or `terrain`"),
            ("level", isinstance(self.level, tuple) and not self.line, "only a line takes a list of levels"),
            ("earthwork", self.earthwork and given == ["raise"], "the sign of `raise` says this"),
            ("side_slope", self.side_slope and self.terrain, "a terrain has its own slopes"),
            ("vertical_unit", self.vertical_unit and given and not self.terrain, "a level has its own unit"),
        )
        for field, is_faulty, problem in faults:
            if is_faulty:
                with as_value_error(), blaming(field):
                    raise ConfigError(problem)
        return self

    @property
    def _height(self) -> float | None:
        text = getattr(self, "raise")
        return None if text is None else parse_quantity(text, "length")

    @property
    def _place(self) -> str:
        """The field that says where the ground changes."""
        return "line" if self.line else "area" if self.area else "terrain"

    def target(self, case: CaseData) -> Target:
        place = getattr(self, self._place)
        where = place if isinstance(place, str) else "x = {:.10g}, y = {:.10g}".format(*place[0])
        return Target("ground", None, f"{'along the line from' if self.line else 'in the area of'} {where}")

    def parts(self, case: CaseData) -> list[Target]:
        return []  # each lies on those before it

    def guides(self, reference: SpatialReference, files: Files) -> Iterator[Guide]:
        from thalweg.model.earthworks.axes import axes_of

        if self.earthwork == "cut" or (self._height is not None and self._height <= 0):
            return
        place = self.line or self.area
        label = f"the embankment {place}" if isinstance(place, str) else "an embankment"
        with blaming(self._place):
            if self.line:
                yield from (Breakline(line, label) for line in lines_of(self.line, reference, files))
            elif self.area and not self.terrain:
                yield from (Axis(line, label) for line in axes_of(areas_of(self.area, reference, files)))

    def ground_guides(self, reference: SpatialReference, ground: Ground, files: Files) -> Iterator[Guide]:
        may_dig = self.earthwork in (None, "cut") and (self._height or 0) <= 0
        with blaming(self._place):
            if self.terrain and not self.line:
                (patch,) = self._patches(reference, ground, files)
                yield DesignSurface(patch, f"the terrain {self.terrain}")
            elif self.width and may_dig and not self.terrain:
                width, earthwork = parse_quantity(self.width, "length"), self.earthwork or "both"
                for patch in self._patches(reference, ground, files):
                    yield Cut(replace(patch, earthwork=earthwork), "a cut", width)

    def void_fills(self, reference: SpatialReference, ground: Ground, files: Files) -> list[Patch]:
        if self._height is not None:
            return []
        with blaming(self._place):
            patches = self._patches(reference, ground, files)
        return [replace(each, side_slope=0, voids_only=True) for each in patches]

    @classmethod
    def free_field(cls, given: set[str]) -> str | None:
        return None if given & {"level", "raise", "terrain"} else "level"

    def number_in(self, case: CaseData, field: str) -> None:
        """The case keeps no such number. One that a study would vary in vain is refused."""
        if field == "level" and self.line and not self.earthwork:
            with blaming("earthwork"):
                raise ConfigError(
                    "a level that varies along a line needs an `earthwork`, or a low embankment would "
                    "become a channel",
                    ["fill", "cut", "both"],
                )
        place = self.fields()[self._place]
        is_built = any(
            each.edit.get("kind") == self.kind and each.edit.get(self._place) == place
            for each in case.changes
        )
        if is_built and (field == "raise" or self.earthwork in ("fill", "cut") or self.side_slope):
            raise ConfigError(
                f"the model already changes the {self.target(case)}, and each run would build on that; "
                "take that edit out, and leave a breakline in its place if the model is meshed"
            )

    def check_sampled(self, case: CaseData) -> None:
        self.number_in(case, "level" if self._height is None else "raise")

    @blaming("n")
    def check(self, case: CaseData | None) -> None:
        if self.n is not None:
            check_range("Manning's n", self.n, SMOOTHEST, ROUGHEST)

    def surfaced(self, case: AnyCase) -> AnyCase:
        from thalweg.model.edits.overtopping import with_crest_laid

        return with_crest_laid(case, self.fields())

    def _state(self, case: CaseData) -> str:
        return "none"

    def _edited(self, case: AnyCase, files: Files) -> Reported[AnyCase]:
        from thalweg.model.earthworks.sides import partings_after
        from thalweg.model.edits.overtopping import crests_of

        ground, reference = case.ground or Ground(), case.mesh.reference
        with blaming(self._place):
            drawn = self._patches(reference, ground, files)
        build = partial(self._built, case, drawn, files)
        if _has_terrain(case):
            wanted = ground.with_patches(*drawn).with_files(lambda file: replace(file, path=""))
            inputs = wanted.to_json(), self.fields(), case.units, tuple(reference)
            mesh, record = files.cached_edit(case.mesh, inputs, build)
        else:
            mesh, record = build()
        if not record["patches"]:
            return Reported(case, record["warnings"], record["state"])
        laid = [replace(each, **fields) for each, fields in zip(drawn, record["patches"], strict=True)]
        ground, mesh = ground.with_patches(*laid), mesh.with_partings(partings_after(case.mesh, mesh, laid))
        edited = replace(case, mesh=mesh, ground=ground)
        if (blends := case.blends) and ground.terrain:
            surface = files.surface(ground, reference)
            edited = replace(edited, blends=Blends.on(mesh, blends.faces, blends.materials, surface))
        crests = tuple(crests_of(case, edited, laid, self.fields()))
        if self.n is not None and not crests:
            with blaming("n"):
                raise ConfigError("this is for an embankment's top, and the edit raises none; use a `zone`")
        edited = replace(edited, crests=case.crests + crests)
        state = ", ".join([*self._design(), record["state"]])
        return Reported(with_sources_spread(with_pools_renewed(edited)), record["warnings"], state)

    def _design(self) -> list[str]:
        """Its level and its size, as they were given."""
        level = " to ".join(self.level) if isinstance(self.level, tuple) else self.level
        parts = {
            "at {}": level,
            "raised by {}": getattr(self, "raise"),
            "{} wide": self.width,
            "sides of 1 in {:g}": self.side_slope,
        }
        return [words.format(value) for words, value in parts.items() if value]

    def _built(self, case: CaseData, patches: list[Patch], files: Files) -> tuple[Mesh, _Record]:
        from thalweg.model.earthworks.felt import estimated_faces, shortfalls, volumes

        has_own_tables = bool(case.mesh.subgrid) and not _has_terrain(case)
        terrain = files.project_terrain(case) if has_own_tables else None
        with blaming(self._place):
            works = _earthworks(case, patches, terrain, files)
            warnings = list(_off_mesh(works))
            built = _build(case, works, files)
            if not len(built.points):
                raise ConfigError(f"the new ground only touches the mesh's edge. {extent(case.mesh)}")
        if self._height is None and not self.earthwork:
            earthwork = self._meant(works, built, warnings, case)
            if earthwork != patches[0].earthwork:
                patches = [replace(each, earthwork=earthwork) for each in patches]
                works = _earthworks(case, patches, terrain, files)
                built = _build(case, works, files)
        rises = works.applied(built.points, built.levels) - built.levels
        with blaming(self._place):
            warnings += shortfalls(works, built, rises, case.units)
        if has_own_tables and not terrain:
            warnings += estimated_faces(works, built.mesh, case.units)
        fill, cut = (rounded(each, "volume", case.units) for each in volumes(built, rises))
        state = f"{fill} of fill and {cut} of cut"
        if any(old.voids_only and old.top == new.top for old in works.earlier for new in patches):
            state += ", and levels for the terrain's voids"
        elif not rises.any() and (_has_terrain(case) or np.array_equal(built.mesh.sills, case.mesh.sills)):
            warnings.append("The ground is already as this would leave it.")
            return case.mesh, _Record(patches=[], warnings=warnings, state=state)
        fitted = [
            {name: getattr(each, name) for name in ("top", "earthwork", "reach", "channels", "joints")}
            for each in works.patches
        ]
        return built.mesh, _Record(patches=fitted, warnings=warnings, state=state)

    def _warnings(self, before: CaseData, after: CaseData) -> Iterator[str]:
        from thalweg.model.earthworks.felt import stranded_ground

        yield from stranded_ground(before.mesh, after.mesh, after.units)
        # Structures are already there only if this edit is a request's.
        for each in after.structures:
            if isinstance(each, Weir):
                faces = taken_faces([each])
                highest = np.maximum(before.mesh.sills[faces], each.crest[:, 1].max())
                if (after.mesh.sills[faces] > highest + _OVER_WEIR).any():
                    yield f"Water still spills over {each.target} at its own crest, unless that is raised."
            elif isinstance(each, Passage):
                ends = [side.cells for side in (each.headwater, each.tailwater) if side.storage is None]
                if any(_is_covered(before.mesh, after.mesh, end) for end in ends):
                    yield f"The crest covers an end of {each.target}, and blocks it unless it is lengthened."

    def _meant(self, works: "Earthworks", built: "Built", warnings: list[str], case: CaseData) -> Earthwork:
        """The earthwork of an edit that names none. A level that is surely a slip is refused."""
        graded = replace(works, patches=[replace(each, earthwork="both") for each in works.patches])
        levels = graded.applied(built.points, built.levels)
        rises, length = levels - built.levels, partial(rounded, dimension="length", units=case.units)
        new = levels[rises != 0]
        with blaming("terrain" if self.terrain else "level"):
            _check_levels(new, case)
            if self.terrain and not self.vertical_unit:
                _check_unit(new, built.levels[rises != 0])
        if not self.line or self.terrain:
            return "both"
        if not (rises > 0).any() and len(new):
            deepest = length(-rises.min())
            warnings.append(f"The level is nowhere above the ground, so this is a cut, up to {deepest} deep.")
            return "cut"
        higher = built.areas[rises < 0].sum() / built.areas.sum() if len(new) else 0
        if higher > _MOST:
            with blaming("earthwork"):
                raise ConfigError(
                    f"the ground is above the level along {higher:.0%} of the line, and below it elsewhere; "
                    "say whether to fill (an embankment), cut (a channel) or do both (a road)",
                    ["fill", "cut", "both"],
                )
        if higher > _SOME:
            warnings.append(
                f"The ground is already higher along {higher:.0%} of the line, and is left so. "
                'To cut it too, set earthwork to "both".'
            )
        return "fill"

    def _patches(self, reference: SpatialReference, ground: Ground, files: Files) -> list[Patch]:
        import shapely

        own_unit = ground.terrain[-1].unit_size if ground.terrain else reference.size
        unit = size_of(self.vertical_unit, "length") if self.vertical_unit else own_unit
        default: Earthwork = "fill" if self.line and not self.terrain else "both"
        patch = Patch(
            "", height=self._height, earthwork=self.earthwork or default, side_slope=self.side_slope
        )
        if isinstance(self.level, str):
            patch = replace(patch, level=parse_quantity(self.level, "length"))
        if self.terrain:
            with blaming("terrain"):
                terrain, covered = files.second_terrain(self.terrain, self.vertical_unit, reference)
            patch = replace(patch, terrain=terrain)
        if not self.line:
            areas = areas_of(self.area, reference, files) if self.area else [covered]
            return [replace(patch, top=_stored(shapely.buffer(areas, _ROUNDING, join_style="mitre")))]
        lines = lines_of(self.line, reference, files)
        if patch.level is None and patch.height is None and not self.terrain:
            with blaming("level"):
                drawn = self._crests(lines, unit)
        else:
            drawn = [shapely.line_merge(shapely.force_2d(shapely.multilinestrings(lines)))]
        half = parse_quantity(self.width or "", "length") / 2
        tops = shapely.buffer(shapely.buffer(drawn, half, cap_style="flat"), _ROUNDING, join_style="mitre")
        return [
            replace(patch, top=_stored([top]), line=line.wkb_hex)
            for top, line in zip(tops, drawn, strict=True)
        ]

    def _crests(self, lines: Sequence[Any], unit: float) -> list[Any]:
        """The lines with their levels as Z, in metres."""
        import shapely

        if not isinstance(self.level, tuple):
            crests = [shapely.get_coordinates(line, include_z=True) * (1, 1, unit) for line in lines]
            if not all(np.isfinite(each).all() and each[:, 2].any() for each in crests):
                raise ConfigError(f"a line in {self.line} has no Z, so give `level`, `raise` or `terrain`")
            return list(map(shapely.linestrings, crests))
        if len(lines) > 1:
            raise ConfigError(f"a list of levels is for one line, and {self.line} holds {len(lines):,}")
        points, levels = (
            shapely.get_coordinates(lines[0]),
            [parse_quantity(each, "length") for each in self.level],
        )
        if len(levels) == len(points):
            return [shapely.linestrings(*points.T, levels)]
        if len(levels) != 2:
            raise ConfigError(f"give a level for each end, or for each of the line's {len(points):,} points")
        stations = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())
        return [shapely.linestrings(*points.T, np.interp(stations, stations[[0, -1]], levels))]


def _is_covered(old: Mesh, new: Mesh, cells: Indices) -> bool:
    """Whether the cells at the end of a culvert have been raised onto a crest."""
    is_filled = new.raised_faces is not None and new.bed[cells].min() > old.bed[cells].min() + _OVER_END
    return bool(is_filled or is_shut_in(new, cells) > is_shut_in(old, cells))


def _check_levels(levels: Floats, case: CaseData) -> None:
    low, high = case.mesh.bed.min(), case.mesh.bed.max()
    if len(levels) and not low - _BELOW_GROUND <= levels.min() <= levels.max() <= high + _ABOVE_GROUND:
        new, old = (
            " to ".join(str(rounded(each, "length", case.units)) for each in span)
            for span in (dict.fromkeys([levels.min(), levels.max()]), (low, high))
        )
        raise ConfigError(
            f"the new ground would be at {new}, and the model's lies from {old}; check the unit and datum, "
            "use `raise` for a height, or give `earthwork` if this is meant"
        )


def _check_unit(new: Floats, old: Floats) -> None:
    """Refuse a terrain that would meet the old ground far better in the other unit."""
    if len(new):
        gap, *others = (np.median(np.abs(new * ratio - old)) for ratio in (1, FOOT, 1 / FOOT))
        if gap > _LEAST_GAP and min(others) < gap / 10:
            raise ConfigError(
                f"it lies {gap:,.1f} m from the model's ground, as it would if only one were in feet; "
                "give `vertical_unit`"
            )


def _has_terrain(case: CaseData) -> bool:
    return bool(case.ground and case.ground.terrain)


def _stored(polygons: Sequence[Any]) -> str:
    import shapely

    return str(shapely.force_2d(shapely.disjoint_subset_union_all(polygons)).wkb_hex)


def _earthworks(
    case: CaseData, patches: Sequence[Patch], terrain: Levels | None, files: Files
) -> "Earthworks":
    """The patches as they fit the case's mesh. `terrain` is that of a vendor's project."""
    from thalweg.model.earthworks.building import Earthworks
    from thalweg.model.earthworks.fitting import past_the_edge, with_ends_open, with_reach

    mesh, ground = case.mesh, case.ground or Ground()
    second = files.surface(Ground(patches[0].terrain), mesh.reference, False) if patches[0].terrain else None
    patches = [with_reach(with_ends_open(patch, mesh), mesh) for patch in patches]
    if _has_terrain(case):
        patches = [past_the_edge(patch, mesh) for patch in patches]
        surveyed = replace(ground, patches=tuple(each for each in ground.patches if each.terrain))
        terrain = files.surface(surveyed, mesh.reference).at
    return Earthworks(mesh, patches, ground.patches, second, terrain).fitted()


def _off_mesh(works: "Earthworks") -> Iterator[str]:
    import shapely

    parts, mesh = shapely.get_parts(works.footprint), works.mesh
    off = np.setdiff1d(np.arange(len(parts)), touching(mesh, parts)[0])
    if len(off):
        place = mesh.reference.describe(*parts[off[0]].point_on_surface().coords[0])
        if len(off) == len(parts):
            raise ConfigError(f"the new ground, at {place}, misses the mesh. {extent(mesh)}")
        yield f"{len(off):,} of {len(parts):,} shapes lie off the mesh, first at {place}."


def _build(case: CaseData, works: "Earthworks", files: Files) -> "Built":
    if not case.mesh.subgrid:
        return works.on_beds()
    if not (case.ground and _has_terrain(case)):
        return works.on_tables()
    grounds = case.ground, case.ground.with_patches(*works.patches)
    before, after = (files.surface(each, case.mesh.reference) for each in grounds)
    return works.on_terrain(before, after, files.retabulate)
