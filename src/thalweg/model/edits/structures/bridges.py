"""Edits of bridges, piers and obstructions."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from thalweg.errors import ConfigError, blaming
from thalweg.model.arrays import Floats
from thalweg.model.boundaries import Curve
from thalweg.model.case_data import CaseData
from thalweg.model.edits.base import Files
from thalweg.model.edits.fields import Free, Length, Line, Point, quantity
from thalweg.model.edits.places import extent, lines_of, one_line, points_of
from thalweg.model.edits.structures.base import StructureEdit, in_si, length_in, pairs_in_si, within
from thalweg.model.edits.structures.fields import Elevation, Elevations, Profile, Size, WeirCoefficient
from thalweg.model.guides import ACROSS_OPENING, Breakline, BridgeWaterway, Guide, size_across
from thalweg.model.spatial import SpatialReference
from thalweg.model.structures.footprints import cell_of, obstructed_by
from thalweg.model.structures.obstacles import PIER_DRAG, Bridge, Obstruction, Pier
from thalweg.model.structures.sides import length_of
from thalweg.model.structures.spans import crossing_of, crossings_of
from thalweg.units import parse_quantity

MAX_PIERS = 2000  # in one edit

_Shape = Literal[
    "circle", "round_nose", "square", "triangle_30", "triangle_60", "triangle_90", "triangle_120"
]
_LEVELS = "One level, or one for each end or each point of the line."
_TALL = 1000.0  # m
_SHORT_PROFILE = 0.1  # of a line: a profile that ends further than this from its ends has the wrong stations


def _line_of(edit: "BridgeEdit | ObstructionEdit", case: CaseData, own: Any, files: Files) -> Floats:
    """An edit's line in metres, or else its structure's."""
    with blaming("line"):
        return (
            np.array(one_line(edit.line, case.mesh.reference, files).coords)[:, :2] if edit.line else own.line
        )


def _levels_along(line: Floats, given: str | tuple[str, ...]) -> Floats:
    """The (points, 2) of station and level, from one level or one for each end or point of a line."""
    stations = np.append(0, np.cumsum(np.hypot(*np.diff(line, axis=0).T)))
    levels = [in_si(each) for each in ([given] * 2 if isinstance(given, str) else given)]
    if len(levels) not in (2, len(line)):
        raise ConfigError(f"give a level for each end of the line, or for each of its {len(line)} points")
    return np.column_stack([stations if len(levels) == len(line) else stations[[0, -1]], levels])


def _range(case: CaseData, lengths: Floats) -> str:
    low, high = length_in(case, lengths.min()), length_in(case, lengths.max())
    return f"{low}" if low == high else f"{low} to {high}"


def _only(values: Floats, what: str) -> float:
    if np.ptp(values) > 0:
        raise ConfigError(f"{what} varies, and one number would replace that")
    return float(values[0])


def _check_placed(case: CaseData, structure: Bridge | Obstruction) -> None:
    try:
        crossing_of(case.mesh, structure)
    except ConfigError as error:
        raise ConfigError(f"{error}. {extent(case.mesh)}") from error


class BridgeEdit(StructureEdit):
    """A bridge's deck, which does nothing until the water touches it, and then runs full and is overtopped.

    Its line may run either way, and stations start at its first point. Abutments and approach roads are
    ground, or a low chord that is in the ground. Piers have their own edit.
    """

    needs = ("line", "width")
    alternatives = (("low_chord", "low_chord_profile"), ("deck", "deck_profile"))
    example = {
        "name": "highway",
        "line": [[1200, -800], [1200, 800]],
        "width": "12 m",
        "low_chord": "101 m",
        "deck": "102.2 m",
    }

    kind: Literal["bridge"] = "bridge"
    line: Line | None = Field(None, description="Along the middle of the deck, across the stream.")
    low_chord: Annotated[Elevation | Elevations | None, Free("low chord", "length")] = Field(
        None, description=f"The underside of its girders. {_LEVELS}"
    )
    deck: Annotated[Elevation | Elevations | None, Free("deck", "length")] = Field(
        None, description=f"Its top, or that of a solid parapet. {_LEVELS}"
    )
    width: Annotated[Annotated[Length, within("1 mm", "1 km")] | None, Free("deck width", "length")] = Field(
        None, description="Of the deck, along the stream."
    )
    low_chord_profile: Profile | None = Field(
        None, description='In place of `low_chord`: [["0 m", "12 m"], ...] of station and level.'
    )
    deck_profile: Profile | None = Field(None, description="In place of `deck`, likewise.")
    coefficient: Annotated[WeirCoefficient | None, Free("weir coefficient", "weir_coefficient")] = Field(
        None, description='C for the flow over it; by default "1.44 m^0.5/s", which is "2.6 ft^0.5/s".'
    )
    entrance_loss: Annotated[float | None, Free("entrance loss", "ratio")] = Field(
        None, ge=0, le=10, description="In velocity heads; by default 0.5, an orifice's coefficient of 0.8."
    )
    n: Annotated[float | None, Free("n of the deck", "ratio")] = Field(
        None, ge=0, le=1, description="Manning's n of its underside; by default, that of the bed."
    )

    def guides(self, reference: SpatialReference, files: Files) -> Iterable[Guide]:
        import shapely

        with blaming("line"):
            if not self.line:
                return []
            line = one_line(self.line, reference, files)
        label, size = f"the bridge {self.name}", size_across(line.length, ACROSS_OPENING)
        reach = in_si(self.width) / 2 if self.width else 0
        # An opening takes hold of the flow at its edge. Cells that lie across that edge would round it off.
        edges = shapely.get_parts(shapely.offset_curve(line, [reach, -reach])) if reach >= size else ()
        sides = (Breakline(each, label) for each in edges if each.length)
        return [Breakline(line, label, size), *sides, BridgeWaterway(line, label)]

    def number_in(self, case: CaseData, field: str) -> float | None:
        if field in ("low_chord", "deck") and (own := self._own(case)):
            return _only(getattr(own, field)[:, 1], f"the {field.replace('_', ' ')} of {own.target}")
        return super().number_in(case, field)

    def check_sampled(self, case: CaseData) -> None:
        for field in self._given_levels():
            self.number_in(case, field)

    def _given_levels(self) -> list[str]:
        return [field for field in ("low_chord", "deck") if getattr(self, field) is not None]

    def _built(self, case: CaseData, own: Bridge | None, files: Files) -> Bridge:
        line = _line_of(self, case, own, files)
        fields = self._given("width", "coefficient", "entrance_loss", "n")
        fields["line"] = line
        fields |= {field: self._levels(case, own, line, field) for field in ("low_chord", "deck")}
        with blaming(
            [*self._given_levels(), "deck_profile" if self.deck_profile else "low_chord_profile"][0]
        ):
            bridge = replace(own, **fields) if own else Bridge(**self._new(case), **fields)
            if np.array_equal(bridge.deck, bridge.low_chord):
                raise ConfigError(f"the deck of {bridge.target} must be above its low chord")
        with blaming("line"):
            _check_placed(case, bridge)
            crossings_of(case.mesh, [*(each for each in case.structures if each is not own), bridge])
        return bridge

    def _levels(self, case: CaseData, own: Bridge | None, line: Floats, field: str) -> Floats:
        if profile := getattr(self, f"{field}_profile"):
            rows, length = pairs_in_si(profile, "length", "length"), length_of(line)
            if np.abs(rows[[0, -1], 0] - (0, length)).max() > _SHORT_PROFILE * length:
                with blaming(f"{field}_profile"):
                    raise ConfigError(f"its stations must run from 0 to the line's {length_in(case, length)}")
            return rows
        with blaming(field):
            if (given := getattr(self, field)) is not None:
                return _levels_along(line, given)
            if not own:
                raise ConfigError(f"bridge {self.name!r} is new, so it needs {field}")
            old: Floats = getattr(own, field)
            if self.line and np.ptp(old[:, 1]) > 0:
                raise ConfigError(f"{field} varies along the old line, so give it for the new one")
            return old

    def _described(self, case: CaseData, own: Bridge) -> str:
        size = f"{length_in(case, length_of(own.line))} long and {length_in(case, own.width)} wide"
        levels = f"low chord {_range(case, own.low_chord[:, 1])}, top {_range(case, own.deck[:, 1])}"
        coefficient = case.units.quantity(own.coefficient, "weir_coefficient")
        n = "" if own.n is None else f", n = {own.n:g}"
        return f"a deck {size}, {levels}, C = {coefficient}, entrance loss {own.entrance_loss:g}{n}"


class PierEdit(StructureEdit):
    """Like piers, as drag on the water around them. Leave out those that the mesh or the terrain holds.

    One that stands under a bridge ends at its low chord, and narrows its opening. Give a row of columns that
    stand close behind each other as one long pier.
    """

    alternatives = (("point", "line"), ("width", "widths"), ("line", "length"), ("line", "skew"))
    example = {"name": "piers", "point": [1200, 0], "width": "1.5 m"}

    kind: Literal["pier"] = "pier"
    point: Point | None = Field(None, description="Its centre. A GIS file may hold many.")
    line: Line | None = Field(
        None,
        description="In place of `point`: from its nose to its tail. Its skew then follows the flow. "
        "A GIS file may hold many.",
    )
    drag_coefficient: Annotated[float | None, Free("drag coefficient", "ratio")] = Field(
        None, ge=0, le=100, description="By default, that of its shape."
    )
    width: Annotated[Annotated[Length, within("1 mm", "100 m")] | None, Free("pier width", "length")] = Field(
        None, description="Across its axis, with any debris."
    )
    widths: Profile | None = Field(
        None, description='In place of `width`: [["96 m", "3 m"], ...] of level and width.'
    )
    shape: _Shape | None = Field(
        None,
        description="A triangle's number is the angle of its nose. By default a circle, or a round nose if "
        "the pier has a length.",
    )
    length: Annotated[Size | None, Free("pier length", "length")] = Field(
        None, description="From nose to tail; by default, its width."
    )
    skew: Annotated[Annotated[str, quantity("angle")] | None, Free("skew", "angle")] = Field(
        None, description='The angle between its axis and the flow, such as "15 deg".'
    )

    def number_in(self, case: CaseData, field: str) -> float | None:
        if field == "width" and (own := self._own(case)):
            return _only(np.array(own.width.y), f"the width of {own.target}")
        return super().number_in(case, field)

    def check_sampled(self, case: CaseData) -> None:
        if self.width is not None:
            self.number_in(case, "width")

    def _built(self, case: CaseData, own: Pier | None, files: Files) -> Pier:
        fields = self._place(case, files) | self._width() | self._given("length", "drag_coefficient")
        for field, blamed in (("line", "point"), ("width", "width")):
            if not own and field not in fields:
                with blaming(blamed):
                    raise ConfigError(f"pier {self.name!r} is new, so it needs {blamed}")
        if self.skew is not None:
            fields["skew"] = parse_quantity(self.skew, "angle")
        if self.shape or not own:
            usual = "round_nose" if self.line or self.length else "circle"
            fields.setdefault("drag_coefficient", PIER_DRAG[self.shape or usual])
        with blaming("widths"):
            pier = replace(own, **fields) if own else Pier(**self._new(case), **fields)
        with blaming("skew" if self.skew else "length"):
            if pier.axes is not None and (self.skew or self.length):
                raise ConfigError(f"the line of {pier.target} gives its length and its direction")
            if pier.axes is None and pier.skew and not pier.length:
                raise ConfigError("a skew needs the pier's `length`")
        with blaming("line" if self.line else "point"):
            for point in pier.line:
                cell_of(case.mesh, pier, point)
        return pier

    def _place(self, case: CaseData, files: Files) -> dict[str, Any]:
        with blaming("line" if self.line else "point"):
            if not (place := self.line or self.point):
                return {}
            shapes = (lines_of if self.line else points_of)(place, case.mesh.reference, files)
            if len(shapes) > MAX_PIERS:
                raise ConfigError(f"one edit may have {MAX_PIERS:,} piers, not {len(shapes):,}")
            noses, tails = np.array([(each.coords[0][:2], each.coords[-1][:2]) for each in shapes]).swapaxes(
                0, 1
            )
            if self.line and not (tails - noses).any(axis=1).all():
                raise ConfigError("a pier's line runs from its nose to its tail, not round its outline")
        return {"line": (noses + tails) / 2, "axes": tails - noses if self.line else None}

    def _width(self) -> dict[str, Any]:
        if not self.widths:
            return {"width": Curve.constant(in_si(self.width))} if self.width else {}
        levels, widths = pairs_in_si(self.widths, "length", "length").T
        with blaming("widths"):
            if (np.diff(levels) < 0).any():
                raise ConfigError("give a level and then a width in each row, from the lowest level up")
        # A repeated level is a step, as at the top of a footing.
        levels = levels + 1e-6 * np.arange(len(levels))
        return {"width": Curve(tuple(levels.tolist()), tuple(widths.tolist()))}

    def _described(self, case: CaseData, own: Pier) -> str:
        size = f"{len(own.line)} x {_range(case, np.array(own.width.y))} wide"
        if own.axes is not None:
            size += f" and {_range(case, np.hypot(*own.axes.T))} long"
        elif own.length:
            size += (
                f" and {length_in(case, own.length)} long, at {np.degrees(own.skew):g} degrees to the flow"
            )
        return f"{size}, with a drag coefficient of {own.drag_coefficient:g}"


class ObstructionEdit(StructureEdit):
    """A strip of drag, such as a log jam or a fence, as in SRH-2D. Its head loss is Cd U^2 / (2 g)."""

    needs = ("line", "width", "drag_coefficient")
    example = {"name": "jam", "line": [[900, -300], [900, 300]], "width": "5 m", "drag_coefficient": 4}

    kind: Literal["obstruction"] = "obstruction"
    line: Line | None = Field(None, description="Along the middle of the strip.")
    drag_coefficient: Annotated[float | None, Free("drag coefficient", "ratio")] = Field(
        None, ge=0, le=1e4, description="Cd, on its wet height times its length."
    )
    width: Size | None = Field(None, description="Of the strip, across its line.")
    bottom: Elevation | Elevations | None = Field(
        None, description=f"Its underside; by default, the lowest ground. {_LEVELS}"
    )
    thickness: Annotated[Size | None, Free("thickness", "length")] = Field(
        None, description="From there to its top. By default, no flood overtops it."
    )

    def _built(self, case: CaseData, own: Obstruction | None, files: Files) -> Obstruction:
        line = _line_of(self, case, own, files)
        fields: dict[str, Any] = {"line": line} if own else {"line": line, "thickness": _TALL}
        fields |= self._given("width", "thickness", "drag_coefficient")
        if self.line:
            fields["bottom"] = np.zeros(len(line))
        new = replace(own, **fields) if own else Obstruction(**self._new(case), **fields)
        with blaming("line"):
            _check_placed(case, new)
        if self.bottom is not None:
            with blaming("bottom"):
                stations = _levels_along(line, ("0 m",) * len(line))[:, 0]
                return replace(new, bottom=np.interp(stations, *_levels_along(line, self.bottom).T))
        lowest = case.mesh.bed[obstructed_by(case.mesh, new)["cell"]].min()
        return replace(new, bottom=np.full(len(line), lowest)) if self.line else new

    def _described(self, case: CaseData, own: Obstruction) -> str:
        size = f"{length_in(case, length_of(own.line))} long and {length_in(case, own.width)} wide"
        height = f"{length_in(case, own.thickness)} high from {_range(case, own.bottom)}"
        return f"a strip {size}, {height}, with a drag coefficient of {own.drag_coefficient:g}"
