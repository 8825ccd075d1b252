"""Edits of weirs, levees, dams and roads, and of their breaches."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from thalweg.errors import ConfigError, blaming
from thalweg.model.arrays import Floats
from thalweg.model.case_data import CaseData
from thalweg.model.edits.base import AnyCase, Files
from thalweg.model.edits.fields import Duration, Free, Length, Line, Name, Point
from thalweg.model.edits.places import extent, one_line, one_point
from thalweg.model.edits.structures.base import (
    PassageEdit,
    StructureEdit,
    in_si,
    length_in,
    named,
    pairs_in_si,
    within,
)
from thalweg.model.edits.structures.fields import Elevation, Elevations, Profile, WeirCoefficient
from thalweg.model.guides import Breakline, Guide
from thalweg.model.offcuts import Parting
from thalweg.model.source_shares import with_sources_spread
from thalweg.model.spatial import SpatialReference
from thalweg.model.structures import Breach, Side, Weir
from thalweg.model.structures.links import links_of, taken_faces
from thalweg.model.structures.sides import length_of, sides_along
from thalweg.units import HOUR, LevelUnit, respelled, size_of

_OVERHANG = 0.1  # m of a breach beyond its weir, which is rounding
_MISFIT = 0.05  # of a weir's length: a profile that differs by more was made for another line
_GREATEST_C = 2.3  # m^0.5/s
_OFF_CREST = 5  # cells: a breach's point that is further from its weir is a slip


class WeirEdit(PassageEdit):
    """A weir, levee, dam or road, whose crest takes the place of the faces along its line.

    Q = C L H^1.5, less as the tailwater drowns it. Its headwater is on the left, walking along the line: draw
    it from the right bank to the left, looking downstream. Water passes either way. A weir into or out of a
    storage area lies along the mesh's outline.
    """

    needs = ("line",)
    alternatives = (("crest", "profile", "on_ground"),)
    example = {"name": "road", "line": [[1500, -800], [1500, 800]], "crest": "100.5 m"}

    kind: Literal["weir"] = "weir"
    line: Line | None = Field(None, description="Along the crest. End it in ground that stays dry.")
    coefficient: Annotated[WeirCoefficient | None, Free("weir coefficient", "weir_coefficient")] = Field(
        None, description='C; by default "1.6 m^0.5/s", which is "2.9 ft^0.5/s".'
    )
    crest: Annotated[Elevation | Elevations | None, Free("crest", "length")] = Field(
        None,
        description="One level, or one for each end or each point of the line. By default, the line's Z.",
    )
    profile: Profile | None = Field(
        None, description='In place of `crest`: [["0 m", "12 m"], ...] of station and level.'
    )
    on_ground: Literal[True] | None = Field(
        None, description="In place of `crest`: the crest is the ground along the line."
    )
    vertical_unit: Annotated[LevelUnit, BeforeValidator(respelled)] | None = Field(
        None, description="Of the line's Z; by default, the terrain's or the mesh's."
    )

    def guides(self, reference: SpatialReference, files: Files) -> Iterable[Guide]:
        if self.line is None or self.from_storage or self.to_storage:
            return ()
        with blaming("line"):
            return [Breakline(one_line(self.line, reference, files), f"the weir {self.name}")]

    def number_in(self, case: CaseData, field: str) -> float | None:
        if field == "crest" and (own := self._own(case)):
            if np.ptp(own.crest[:, 1]) > 0:
                raise ConfigError(
                    f"the crest of {own.target} varies along it, and one level would replace that"
                )
            return float(own.crest[0, 1])
        return super().number_in(case, field)

    def check_sampled(self, case: CaseData) -> None:
        if self.crest is not None:
            self.number_in(case, "crest")

    def _edited(self, case: AnyCase, files: Files) -> AnyCase:
        import shapely

        case = super()._edited(case, files)
        if not self.line:
            return case
        weir, mesh = self._own(case), case.mesh
        parting = Parting(shapely.LineString(weir.line).wkb_hex, tuple(taken_faces([weir]).tolist()))
        return with_sources_spread(replace(case, mesh=mesh.with_partings([*mesh.partings, parting])))

    def _built(self, case: CaseData, own: Weir | None, files: Files) -> Weir:
        line = self._line(case, own, files)
        if own and not (self.line or self.from_storage or self.to_storage):
            sides = own.headwater, own.tailwater
        else:
            with blaming("line"):
                sides = self._sides(case, line, self._storages(case, own))
        with blaming("profile" if self.profile else "crest"):
            crest = self._crest(case, own, line, sides, files)
            fields = self._given("coefficient")
            fields |= {"line": line, "headwater": sides[0], "tailwater": sides[1], "crest": crest}
            return replace(own, **fields) if own else Weir(**self._new(case), **fields)

    def _sides(self, case: CaseData, line: Floats, storages: list[Side | None]) -> tuple[Side, Side]:
        headwater, tailwater = storages
        if headwater and tailwater:
            return headwater, tailwater
        try:
            left, right = sides_along(case.mesh, line)
        except ConfigError as error:
            raise ConfigError(f"{error}. {extent(case.mesh)}") from error
        is_inner = (left.cells >= 0) & (right.cells >= 0)
        if not (headwater or tailwater):
            if not is_inner.any():
                raise ConfigError("the line follows the mesh's outline, so name a storage area beyond it")
            return left, right
        if is_inner.any():
            raise ConfigError("a weir into or out of a storage area must follow the mesh's outline")
        edge = replace(left, cells=np.maximum(left.cells, right.cells))
        return headwater or edge, tailwater or edge

    def _crest(
        self, case: CaseData, own: Weir | None, line: Floats, sides: tuple[Side, Side], files: Files
    ) -> Floats:
        stations = np.append(0, np.cumsum(np.hypot(*np.diff(line, axis=0).T)))
        if self.profile:
            crest = pairs_in_si(self.profile, "length", "length")
            if crest[:, 0].min() >= stations[-1] or crest[:, 0].max() <= 0:
                length = length_in(case, stations[-1])
                raise ConfigError(
                    f"the stations miss the line, which runs from 0 at its first point to {length}"
                )
            return crest
        if self.on_ground:
            return _ground_along(case, sides)
        if self.crest is not None:
            levels = [
                in_si(each) for each in ([self.crest] * 2 if isinstance(self.crest, str) else self.crest)
            ]
            if len(levels) not in (2, len(line)):
                raise ConfigError(
                    f"give a level for each end of the line, or for each of its {len(line)} points"
                )
            return np.column_stack([stations if len(levels) == len(line) else stations[[0, -1]], levels])
        points = np.array(one_line(self.line, case.mesh.reference, files).coords) if self.line else line
        if points.shape[1] == 3 and points[:, 2].any():
            terrain = case.ground.terrain if case.ground else ()
            usual = terrain[-1].unit_size if terrain else case.mesh.unit_size
            unit = size_of(self.vertical_unit, "length") if self.vertical_unit else usual
            return np.column_stack([stations, unit * points[:, 2]])
        if own and (self.line is None or np.ptp(own.crest[:, 1]) == 0):
            return (
                own.crest
                if self.line is None
                else np.column_stack([stations[[0, -1]], own.crest[[0, -1], 1]])
            )
        raise ConfigError("the line has no Z, so give `crest`, `profile` or `on_ground`")

    def _described(self, case: CaseData, own: Weir) -> str:
        low, high = (length_in(case, each) for each in (own.crest[:, 1].min(), own.crest[:, 1].max()))
        level = f"at {low}" if low == high else f"from {low} to {high}"
        coefficient = case.units.quantity(own.coefficient, "weir_coefficient")
        return f"a crest {length_in(case, length_of(own.line))} long {level}, with C = {coefficient}"

    def _warnings(self, before: CaseData, after: CaseData) -> Iterator[str]:
        yield from super()._warnings(before, after)
        if not (own := self._own(after)):
            return
        ends, length = own.crest[[0, -1], 0], length_of(own.line)
        if self.profile and np.abs(ends - (0, length)).max() > _MISFIT * length:
            first, last, whole = (length_in(after, each) for each in (*ends, length))
            yield (
                f"The profile of {own.target} runs from {first} to {last}, and its line from 0 to {whole}. "
                "Its end levels hold beyond it, and what is off the line is left out."
            )
        if self.coefficient and own.coefficient > _GREATEST_C:
            yield f"C of {own.target} is more than even an ogee has. Check its unit."


def _ground_along(case: CaseData, sides: tuple[Side, Side]) -> Floats:
    """A crest in steps, at the sill of each face."""
    side = next((each for each in sides if each.faces is not None), None)
    if side is None or side.faces is None:
        raise ConfigError("this weir follows no faces of the mesh, so give its crest")
    return np.column_stack([side.stations.repeat(2)[1:-1], case.mesh.sills[side.faces].repeat(2)])


class BreachEdit(StructureEdit):
    """A breach of a weir, levee or dam, which begins at a time or when the water reaches a level.

    It is a trapezoid that deepens and widens evenly from the crest. It passes through the slopes of an
    embankment, but does not scour the ground beyond its toes.
    """

    needs = ("weir", "width", "bottom", "formation_time")
    alternatives = (("point", "station"), ("time", "level"))
    example = {
        "name": "washout",
        "weir": "road",
        "width": "30 m",
        "bottom": "99 m",
        "formation_time": "1 h",
        "level": "100.8 m",
    }

    kind: Literal["breach"] = "breach"
    weir: Name | None = Field(None, description="The weir's name.")
    point: Point | None = Field(None, description="Of its middle. By default, the middle of the weir.")
    station: Length | None = Field(None, description="In place of `point`: the distance along the weir.")
    width: Annotated[Annotated[Length, within("0 m", "100 km")] | None, Free("breach width", "length")] = (
        Field(None, description="Of its bottom, when it is fully formed.")
    )
    formation_time: Annotated[
        Annotated[Duration, within("0 s", "365 d")] | None, Free("formation time", "time")
    ] = Field(None, description="From its beginning to its full size.")
    bottom: Annotated[Elevation | None, Free("breach bottom", "length")] = Field(
        None, description="Its last level."
    )
    level: Annotated[Elevation | None, Free("breach level", "length")] = Field(
        None, description="It begins when the water on either side reaches this."
    )
    time: Annotated[Duration | None, Free("breach time", "time")] = Field(
        None, description="In place of `level`: when it begins, on the clock of the boundaries' series."
    )
    side_slope: Annotated[float | None, Free("side slope", "ratio")] = Field(
        None, ge=0, le=100, description="The run for each unit of rise; by default 0."
    )
    coefficient: Annotated[WeirCoefficient | None, Free("breach coefficient", "weir_coefficient")] = Field(
        None, description='C; by default "1.44 m^0.5/s", which is "2.6 ft^0.5/s".'
    )

    def number_in(self, case: CaseData, field: str) -> float | None:
        own = self._own(case)
        return own.side_slopes[0] if own and field == "side_slope" else super().number_in(case, field)

    def _built(self, case: CaseData, own: Breach | None, files: Files) -> Breach:
        import shapely

        with blaming("weir"):
            weir = named(case, Weir, self.weir) if self.weir else _weir_of(case, own)
        fields: dict[str, Any] = {} if own and own.weir == weir.id else {"station": length_of(weir.line) / 2}
        if self.time or self.level:
            fields |= {"time": np.inf, "level": np.inf}
        elif not own:
            with blaming("level"):
                raise ConfigError(f"breach {self.name!r} is new, so it needs a time or a level to begin at")
        fields |= self._given("station", "width", "bottom", "formation_time", "time", "level", "coefficient")
        if self.side_slope is not None:
            fields["side_slopes"] = self.side_slope, self.side_slope
        line = shapely.LineString(weir.line)
        if self.point is not None:
            with blaming("point"):
                point = one_point(self.point, case.mesh.reference, files)
                if (gap := line.distance(point)) > _OFF_CREST * np.sqrt(case.mesh.areas.max()):
                    raise ConfigError(f"the point is {length_in(case, gap)} from {weir.target}")
            fields["station"] = line.project(point)
        station = fields.get("station", own.station if own else 0.0)
        fields |= {"weir": weir.id, "line": np.array(line.interpolate(station).coords), "group": weir.group}
        breach = replace(own, **fields) if own else Breach(**self._new(case), **fields)
        if breach.bottom >= (top := weir.crest_at(station)):
            with blaming("bottom"):
                raise ConfigError(
                    f"the bottom must be below the crest, which is at {length_in(case, top)} there"
                )
        if not (breach.width or any(breach.side_slopes)):
            with blaming("width"):
                raise ConfigError("a breach with no width needs a `side_slope`")
        return breach

    def _described(self, case: CaseData, own: Breach) -> str:
        begins = (
            f"at {own.time / HOUR:g} h"
            if np.isfinite(own.time)
            else f"at a level of {length_in(case, own.level)}"
        )
        size = f"{length_in(case, own.width)} wide down to {length_in(case, own.bottom)}"
        place = f"{length_in(case, own.station)} along {_weir_of(case, own).target}"
        coefficient = case.units.quantity(own.coefficient, "weir_coefficient")
        shape = f"sides of {max(own.side_slopes):g} to 1 and C = {coefficient}"
        return f"{size}, {place}, with {shape}, forming over {own.formation_time / HOUR:g} h {begins}"

    def _warnings(self, before: CaseData, after: CaseData) -> Iterator[str]:
        if not (own := self._own(after)):
            return
        links = [
            each for each in links_of(after.mesh, after.structures, only=own) if each.breach == each.structure
        ]
        yield from super()._warnings(before, after)
        first, last = own.extent(_weir_of(after, own))
        start, end = min(each.start for each in links), max(each.end for each in links)
        if first < start - _OVERHANG or last > end + _OVERHANG:
            yield f"The end of its weir cuts {own.target} short."


def _weir_of(case: CaseData, breach: Breach | None) -> Weir:
    assert breach, "a new one needs a weir"
    return next(each for each in case.structures if isinstance(each, Weir) and each.id == breach.weir)
