"""The changes that a request may make to a case, and the ranges outside which one is surely a slip."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, NamedTuple

from pydantic import Field

from thalweg.errors import ConfigError
from thalweg.model import Boundary, Case, Condition, ExitLevel, Inflow, Material, NormalDepth, RatingCurve
from thalweg.model.case import MAX_MANNING_N
from thalweg.runtime.effects import Record
from thalweg.runtime.requests import Request
from thalweg.tools.inputs import Checking
from thalweg.units import HOUR, Quantity, UnitSystem, size_of

MAX_EDITS = 200

# Glass is 0.01 and dense forest 0.2. A larger number is most often Strickler's coefficient.
_SMOOTHEST, _ROUGHEST = 0.001, 1.0
_LARGEST_INFLOW = 1e6  # m3/s, three times the Amazon in flood
_BELOW_EXIT, _ABOVE_GROUND = 2.0, 20.0  # m


class Change(Record):
    target: str
    before: str
    after: str
    warning: str | None = None


class ManningEdit(Request):
    key: ClassVar[str] = "material"

    kind: Literal["manning_n"]
    material: int | str
    value: float

    def target(self, case: Case) -> Material:
        return case.material(self.material)

    def check_value(self, case: Case | None) -> None:
        is_blocked_out = case is not None and self.target(case).manning_n > _ROUGHEST
        highest = MAX_MANNING_N if is_blocked_out else _ROUGHEST
        _check_range("Manning's n", self.value, _SMOOTHEST, highest, "1")

    def apply(self, case: Case) -> tuple[Case, Change]:
        old = self.target(case)
        is_used = (case.cell_materials == case.materials.index(old)).any()
        change = Change(
            target=_label("material", old),
            before=f"n = {old.manning_n:g}",
            after=f"n = {self.value:g}",
            warning=None if is_used else f"No cell has {_label('material', old)}, so its n has no effect.",
        )
        return case.with_manning_n(self.material, self.value), change


class InflowEdit(Request):
    key: ClassVar[str] = "boundary"

    kind: Literal["inflow"]
    boundary: int | str
    value: float
    unit: Literal["m3/s", "ft3/s", "cms", "cfs"]

    def target(self, case: Case) -> Boundary:
        return _boundary(case, self.boundary, "an inlet", (Inflow,))

    def check_value(self, case: Case | None) -> None:
        _check_range("an inflow", self.value, 0, _LARGEST_INFLOW / size_of(self.unit, "discharge"), self.unit)

    def apply(self, case: Case) -> tuple[Case, Change]:
        edited = case.with_inflow(self.boundary, self.value, self.unit)
        return edited, _boundary_change(self.target(case), self.target(edited), case)


class ExitLevelEdit(Request):
    key: ClassVar[str] = "boundary"

    kind: Literal["exit_level"]
    boundary: int | str
    value: float
    unit: Literal["m", "ft"]

    def target(self, case: Case) -> Boundary:
        return _boundary(case, self.boundary, "an exit", (ExitLevel, RatingCurve, NormalDepth))

    def check_value(self, case: Case | None) -> None:
        """A level far from both the ground and the project's own is a depth, or in the wrong unit."""
        if case is None:
            return
        boundary, size = self.target(case), size_of(self.unit, "length")
        own = boundary.condition.level.y if isinstance(boundary.condition, ExitLevel | RatingCurve) else ()
        low = min([lowest_bed(case, boundary), *own]) - _BELOW_EXIT
        high = max([case.mesh.bed.max(), *own]) + _ABOVE_GROUND
        _check_range("this exit's water level", self.value, low / size, high / size, self.unit)

    def apply(self, case: Case) -> tuple[Case, Change]:
        edited = case.with_exit_level(self.boundary, self.value, self.unit)
        return edited, _boundary_change(self.target(case), self.target(edited), case)


Edit = Annotated[ManningEdit | InflowEdit | ExitLevelEdit, Field(discriminator="kind")]
Edits = Annotated[
    list[Edit], Field(max_length=MAX_EDITS, description="Materials and boundaries by id or name.")
]


class Edited(NamedTuple):
    case: Case | None
    changes: list[Change]


def apply_edits(case: Case | None, edits: Sequence[Edit], checking: Checking) -> Edited:
    """The case with each sound edit of a request's `set`. Without a case, only ranges are checked."""
    changes: list[Change] = []
    first_edits: dict[tuple[str, int], int] = {}
    for index, edit in enumerate(edits):
        known = None
        with checking(f"set[{index}].{edit.key}"):
            if case:
                target = edit.target(case)
                if (first := first_edits.setdefault((edit.key, target.id), index)) != index:
                    raise ConfigError(f"set[{first}] already changes {_label(edit.key, target)}; keep one")
                known = case
        with checking(f"set[{index}].value"):
            edit.check_value(known)
            if known:
                case, change = edit.apply(known)
                changes.append(change)
    return Edited(case, changes)


def describe(condition: Condition, units: UnitSystem) -> str:
    """A boundary's condition in a few words, with a series given by its range."""
    match condition:
        case Inflow(curve) | ExitLevel(curve) | RatingCurve(curve):
            low, high = (
                units.quantity(value, "discharge" if isinstance(condition, Inflow) else "length")
                for value in (min(curve.y), max(curve.y))
            )
            if isinstance(condition, RatingCurve):
                least, most = (units.quantity(curve.x[end], "discharge") for end in (0, -1))
                return f"a rating curve from {low} at {least} to {high} at {most}"
            span = f"{curve.x[0] / HOUR:g} h to {curve.x[-1] / HOUR:g} h"
            return str(low) if curve.is_constant else f"a series from {span}, between {low} and {high}"
        case NormalDepth(slope):
            return f"normal depth on a slope of {slope:g}"
    return condition.kind


def lowest_bed(case: Case, boundary: Boundary) -> float:
    """Of the cells along a boundary, or of the whole mesh if the boundary follows no face."""
    mesh = case.mesh
    faces = mesh.faces_along(boundary.nodes)
    beds = mesh.bed[mesh.faces.cells[faces[faces >= 0], 0]]
    return float((beds if len(beds) else mesh.bed).min())


def _boundary(case: Case, key: int | str, role: str, kinds: tuple[type, ...]) -> Boundary:
    fitting = [f"{each.id} ({each.name})" for each in case.boundaries if isinstance(each.condition, kinds)]
    try:
        found = case.boundary(key)
    except ConfigError as error:
        raise ConfigError(str(error), fitting) from error
    if not isinstance(found.condition, kinds):
        raise ConfigError(f"{_label('boundary', found)} is {found.condition.kind}, not {role}", fitting)
    return found


def _boundary_change(old: Boundary, new: Boundary, case: Case) -> Change:
    target, warnings = _label("boundary", old), []
    before, after = (describe(each.condition, case.units) for each in (old, new))
    match old.condition:
        case Inflow(curve) | ExitLevel(curve) if curve.is_constant:
            pass
        case _:
            warnings.append(f"A constant replaced {before} at {target}.")
    if isinstance(new.condition, ExitLevel) and new.condition.level.y[0] <= lowest_bed(case, new):
        warnings.append(f"The level at {target} is below its bed, so water falls freely there.")
    return Change(target=target, before=before, after=after, warning=" ".join(warnings) or None)


def _label(what: str, item: Material | Boundary) -> str:
    return f"{what} {item.id} ({item.name})" if item.name else f"{what} {item.id}"


def _check_range(what: str, value: float, low: float, high: float, unit: str) -> None:
    if not low <= value <= high:
        legal = f"from {Quantity(low, unit)} to {Quantity(high, unit)}"
        raise ConfigError(f"{what} must be {legal}, not {value:g}")
