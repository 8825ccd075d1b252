"""Applying edits that may name files."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

from thalweg.errors import ThalwegError
from thalweg.formats.paths import Permit, is_file, locate
from thalweg.model import Case, Curve, Mesh
from thalweg.model.arrays import Floats, Indices
from thalweg.model.case_data import CaseData
from thalweg.model.edits import Edit, apply_in_turn, parse_edit
from thalweg.model.edits.base import Remarks, SeriesDimension, ShapeKind
from thalweg.model.edits.fields import split_choice
from thalweg.model.ground import Ground
from thalweg.model.rainfall import Rainfall, RainReading
from thalweg.model.spatial import Levels, SpatialReference, Surface
from thalweg.model.table_names import split_sheet


class EditFiles:
    """Reads the files that edits name, and keeps a list of them.

    Args:
        find: Gives the path of a file that an edit names, or refuses it.
        permit: Refuses, by raising, a sidecar or a tile that may not be opened.
    """

    def __init__(self, find: Callable[[str], Path], permit: Permit = lambda file: None) -> None:
        self._find, self._permit, self.read = find, permit, list[Path]()
        self._warnings, self._dated = list[str](), list[str]()

    def path(self, name: str) -> Path:
        self.read.append(self._find(name))
        return self.read[-1]

    def permit(self, file: Path) -> None:
        self._permit(file)
        if is_file(file):
            self.read.append(file)

    def _table(self, name: str) -> Path:
        file, sheet = split_sheet(name)
        return Path(f"{self.path(file)}|{sheet}") if sheet else self.path(file)

    def take_remarks(self) -> Remarks:
        remarks, self._warnings, self._dated = Remarks(tuple(self._warnings), tuple(self._dated)), [], []
        return remarks

    def series(self, name: str, dimension: SeriesDimension, time_zero: str) -> Curve:
        from thalweg.formats.series import series_in

        curve, is_dated, warnings = series_in(self._table(name), dimension, time_zero)
        self._warnings += warnings
        self._dated += [name] * is_dated
        return curve

    def shapes(self, name: str, kind: ShapeKind, reference: SpatialReference) -> tuple[Any, ...]:
        from thalweg.formats.vectors import read_shapes

        file, choice = split_choice(name)
        return read_shapes(self.path(file), kind, reference, choice, self.permit)

    def rain(self, name: str, reading: RainReading, mesh: Mesh, cells: Indices, shares: Floats) -> Rainfall:
        from thalweg.formats.rain import read_rain

        rainfall = read_rain(self._table(name), reading, mesh, cells, shares)
        self._dated += [name] * (rainfall.is_dated and not reading.from_date)
        return rainfall

    def rating(self, name: str) -> Curve:
        from thalweg.formats.lookups import read_rating

        return read_rating(self._table(name))

    def land_cover(self, name: str) -> dict[int, tuple[str, float]]:
        from thalweg.formats.lookups import read_land_cover

        return read_land_cover(self._table(name))

    def classes(self, name: str, reference: SpatialReference) -> Surface:
        from thalweg.formats.terrain import open_classes

        return open_classes(self.path(name), reference, self.permit)

    def second_terrain(self, name: str, unit: str | None, reference: SpatialReference) -> tuple[Any, Any]:
        from thalweg.formats.ground import second_terrain

        return second_terrain(self.path(name), unit, reference, self.permit)

    def surface(self, ground: Ground, reference: SpatialReference, filled: bool = True) -> Surface:
        from thalweg.formats.ground import open_ground

        return open_ground(ground, reference, self.permit, filled)

    def retabulate(self, mesh: Mesh, cells: Indices, surface: Surface) -> Mesh:
        from thalweg.meshing.tables import retabulate

        return retabulate(mesh, cells, surface)

    def cached_edit(
        self, mesh: Mesh, inputs: object, edit: Callable[[], tuple[Mesh, Any]]
    ) -> tuple[Mesh, Any]:
        from thalweg.meshing.edited import cached_edit

        return cached_edit(mesh, inputs, edit)

    def project_terrain(self, case: CaseData) -> Levels | None:
        from thalweg.formats.ground import project_levels

        return project_levels(case, self.permit)


def apply_edits(
    case: Case, edits: Iterable[Edit | Mapping[str, Any]], folder: str | PathLike[str] = "."
) -> Case:
    """A new case with these edits, applied in order and added to its `changes`.

    Args:
        case: The case to start from, which is left as it is.
        edits: Each is the fields of an edit, as in a model file: {"kind": "run", "end": "6 h"}.
        folder: Where the names of the edits' files start.
    """
    files = EditFiles(lambda name: locate(name, Path(folder)))
    edited = apply_with_files(case, list(map(parse_edit, edits)), files, _raise)
    assert edited, "a case was given"
    return edited


def apply_with_files(
    case: Case | None,
    edits: Sequence[Edit],
    files: EditFiles,
    on_error: Callable[[int, ThalwegError], None],
    of_ground: bool | None = None,
) -> Case | None:
    """As `apply_in_turn`, and the files that were read join those of the case's source."""
    edited = apply_in_turn(case, edits, files, on_error, of_ground)
    return edited and with_source_files(edited, files.read)


def with_source_files(case: Case, files: Sequence[Path]) -> Case:
    """The case, with these among the files that it was read from."""
    if not (case.source and files):
        return case
    return replace(
        case, source=replace(case.source, files=tuple(dict.fromkeys([*case.source.files, *files])))
    )


def _raise(index: int, error: ThalwegError) -> NoReturn:
    raise error
