"""What every kind of edit has in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Generic, Literal, NamedTuple, NoReturn, Protocol, Self, TypeVar, cast

from pydantic import ValidationError

from thalweg.errors import ConfigError, blaming
from thalweg.model.arrays import Floats, Indices
from thalweg.model.boundaries import Curve
from thalweg.model.case_data import CaseData
from thalweg.model.changes import Change, Target
from thalweg.model.clock import with_fitted_times
from thalweg.model.edits.fields import Free, marks, named_files, renamed_files
from thalweg.model.ground import Ground, Patch
from thalweg.model.guides import Guide
from thalweg.model.mesh import Mesh
from thalweg.model.rainfall import Rainfall, RainReading
from thalweg.model.spatial import Levels, SpatialReference, Surface
from thalweg.strict import Strict, faults_in, field_name
from thalweg.units import Quantity

SeriesDimension = Literal["discharge", "length"]
ShapeKind = Literal["point", "line", "area"]
AnyCase = TypeVar("AnyCase", bound=CaseData)


class Remarks(NamedTuple):
    warnings: tuple[str, ...] = ()
    dated_files: tuple[str, ...] = ()  # whose dates were put on the clock


class Files(Protocol):
    """Reads the files that edits name. The caller supplies it, so that it can judge each file first."""

    def series(self, name: str, dimension: SeriesDimension, time_zero: str) -> Curve:
        """A table of values against time, in SI."""

    def take_remarks(self) -> Remarks:
        """What came of reading tables since this was last called."""

    def shapes(self, name: str, kind: ShapeKind, reference: SpatialReference) -> tuple[Any, ...]:
        """The Shapely geometries in a GIS file, in metres."""

    def rain(self, name: str, reading: RainReading, mesh: Mesh, cells: Indices, shares: Floats) -> Rainfall:
        """The rain that a table or a grid puts on these shares of some cells."""

    def rating(self, name: str) -> Curve:
        """A table of the water level against the outflow, in SI."""

    def land_cover(self, name: str) -> dict[int, tuple[str, float]]:
        """A table of the name and the n of each class."""

    def classes(self, name: str, reference: SpatialReference) -> Surface:
        """A raster of whole numbers, such as the classes of a land cover."""

    def second_terrain(self, name: str, unit: str | None, reference: SpatialReference) -> tuple[Any, Any]:
        """The `TerrainFile`s of a terrain whose levels are in `unit`, and the polygons that it covers."""

    def surface(self, ground: Ground, reference: SpatialReference, filled: bool = True) -> Surface:
        """The levels of a ground that has a terrain. Unless `filled`, even its smallest voids stay."""

    def retabulate(self, mesh: Mesh, cells: Indices, surface: Surface) -> Mesh:
        """The mesh with the subgrid tables of some cells, and of their faces, made again."""

    def cached_edit(
        self, mesh: Mesh, inputs: object, edit: Callable[[], tuple[Mesh, Any]]
    ) -> tuple[Mesh, Any]:
        """The new mesh and the record that `edit` gives, from the cache if it has had these inputs before."""

    def project_terrain(self, case: CaseData) -> Levels | None:
        """The terrain that a HEC-RAS project's tables were made from, if it is there."""


class _NoFiles:
    def take_remarks(self) -> Remarks:
        return Remarks()

    def project_terrain(self, case: CaseData) -> None:
        return None

    def __getattr__(self, method: str) -> Callable[..., NoReturn]:
        def refuse(name: object, *_: object) -> NoReturn:
            file = name if isinstance(name, str) else "its terrain"
            raise ConfigError(f"to read {file}, give the edit to thalweg.apply_edits")

        return refuse


NO_FILES = cast(Files, _NoFiles())


class Reported(NamedTuple, Generic[AnyCase]):
    """An edited case with what only the making of it could show, such as a volume of fill."""

    case: AnyCase
    warnings: Sequence[str] = ()
    state: str = ""  # of the target afterwards, in place of `Edit._state`


class Option(NamedTuple):
    """A command-line option that makes an edit.

    Its text is `KEY=VALUE`, or the value alone if the kind has no key. The value goes to `field`.
    """

    name: str
    metavar: str
    help: str
    field: str = "value"


class Edit(Strict):
    """One typed change to a case, which checks, applies and describes itself.

    A new kind is one subclass in this package, with a `kind` field of one word. Its docstring and its fields'
    descriptions are its reference, and every door and study then has it.
    """

    key: ClassVar[str] = ""  # the field that says which part of the case is changed
    shapes_ground: ClassVar[bool] = False  # such edits apply first, since all others stand on the ground
    sets_clock: ClassVar[bool] = False  # such an edit applies next, before any dated table is read
    options: ClassVar[tuple[Option, ...]] = ()
    example: ClassVar[dict[str, Any]]  # its fields for the reference, as they would suit the demo's river

    kind: str

    @classmethod
    def of(cls, **fields: object) -> Self:
        """An edit of this kind. Unlike the constructor, it reports a faulty field as a `ConfigError`."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            place, message, choices = faults_in(error, cls, fields)[0]
            with blaming(field_name(place)):
                raise ConfigError(f"{field_name(place)}: {message}".removeprefix(": "), choices) from error

    @abstractmethod
    def target(self, case: CaseData) -> Target:
        """The part of `case` that this changes. Raises a `ConfigError` if it has no such part."""

    def parts(self, case: CaseData) -> list[Target]:
        """What this sets, and so what no other edit of its kind may set in the same list."""
        return [self.target(case)]

    def replacing(self, earlier: Self) -> Self:
        """One edit that does what `earlier` and then this one do to the same target."""
        return self

    def check(self, case: CaseData | None) -> None:
        """Refuse values that are surely a slip. Without a case, only those that are so in any case."""

    def guides(self, reference: SpatialReference, files: Files) -> Iterable[Guide]:
        """What a mesh that is made from a terrain must follow for this edit."""
        return ()

    def ground_guides(self, reference: SpatialReference, ground: Ground, files: Files) -> Iterable[Guide]:
        """As `guides`, for those that depend on the terrain that is to be meshed."""
        return ()

    def void_fills(self, reference: SpatialReference, ground: Ground, files: Files) -> Iterable[Patch]:
        """The levels that this edit would give to any voids in a terrain that is to be meshed."""
        return ()

    @abstractmethod
    def _edited(self, case: AnyCase, files: Files) -> AnyCase | Reported[AnyCase]:
        """The case with this change, which has been checked."""

    @abstractmethod
    def _state(self, case: CaseData) -> str:
        """The target as it stands in `case`, in words and in the case's units."""

    def _warnings(self, before: CaseData, after: CaseData) -> Iterator[str]:
        """Sentences on effects that the edit's author may not expect."""
        yield from ()

    def apply(self, case: AnyCase, files: Files = NO_FILES) -> AnyCase:
        """A new case with this change, which is added to its `changes`. An error names its `field`."""
        return self.surfaced(self.built(case, files))

    def surfaced(self, case: AnyCase) -> AnyCase:
        """The case with any material that belongs on what this has `built`.

        The ground is shaped before all else, but materials lie in the order in which they are written.
        """
        return case

    def built(self, case: AnyCase, files: Files) -> AnyCase:
        """As `apply`, but for what `surfaced` adds."""
        with blaming(self.key):
            target = self.target(case)
        self.check(case)
        files.take_remarks()  # those of an edit that failed
        made = self._edited(case, files)
        edited, warnings, state = made if isinstance(made, Reported) else Reported(made)
        edited, remarks = with_fitted_times(edited), files.take_remarks()
        if remarks.dated_files:
            dated = tuple(dict.fromkeys(edited.settings.dated_files + remarks.dated_files))
            edited = replace(edited, settings=replace(edited.settings, dated_files=dated))
        warning = " ".join([*remarks.warnings, *warnings, *self._warnings(case, edited)]) or None
        change = Change(str(target), self._state(case), state or self._state(edited), warning, self.fields())
        return replace(edited, changes=(*case.changes, change))

    @classmethod
    def field_names(cls) -> list[str]:
        return [name for name in cls.model_fields if name != "kind"]

    def fields(self) -> dict[str, Any]:
        """The edit as plain data, without the fields that were left at their defaults."""
        return {"kind": self.kind} | self.model_dump(mode="json", exclude_defaults=True)

    def file_names(self) -> dict[str, str]:
        """The files that the edit names, by field."""
        return named_files(self)

    def with_file_names(self, renamed: Callable[[str], str]) -> Self:
        """The same edit, with each file's name as it is spelt from another folder."""
        return self.model_copy(update=renamed_files(self, renamed))

    @classmethod
    def free_numbers(cls) -> dict[str, Free]:
        """The fields that a calibration or an ensemble may vary. The first is the usual one."""
        return {field: mark for field, mark in marks(cls) if isinstance(mark, Free)}

    @classmethod
    def free_field(cls, given: set[str]) -> str | None:
        """The number that varies when these fields are given: the first that they leave out."""
        return next((each for each in cls.free_numbers() if each not in given), None)

    def number_in(self, case: CaseData, field: str) -> float | None:
        """What `case` has now for a free number, in SI, or None if it has no such number.

        Raises a `ConfigError` if the case has a series there, which a single number would replace.
        """
        return None

    def check_sampled(self, case: CaseData) -> None:
        """Refuse to be sampled where that is surely a slip."""


def check_range(what: str, value: float, low: float, high: float, unit: str = "1") -> None:
    """Refuse a `value` outside `low` to `high`, all in `unit`. `what` names it in the message."""
    if not low <= value <= high:
        legal = f"from {Quantity(low, unit)} to {Quantity(high, unit)}"
        raise ConfigError(f"{what} must be {legal}, not {value:g}")
