"""Reading a model file, and making a case of it. Every error names the file and the line."""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import pairwise, product
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from pydantic import ValidationError

from thalweg.errors import FormatError, ThalwegError, listing
from thalweg.formats.editing import EditFiles, apply_with_files, with_source_files
from thalweg.formats.model_file.contents import FORMAT_VERSION, Contents, Variant
from thalweg.formats.model_file.lines import Lines, tokens
from thalweg.formats.paths import is_file, locate, read_bytes
from thalweg.model import Case
from thalweg.model.edits import Edit
from thalweg.model.guides import Guide
from thalweg.model.spatial import SpatialReference
from thalweg.strict import FieldFault, KeyPath, faults_in, field_name
from thalweg.units import UnitSystem

if TYPE_CHECKING:
    from thalweg.formats.model_file.meshed import Site

MAX_BYTES = 1_000_000
MAX_NESTING = 32

GuidesOf = Callable[[SpatialReference], Iterable[Guide]]

_FAULTS_SHOWN = 10
_NO_BASE = (
    "name the project to start from, above the first [[table]], as in base = 'River.srhhydro'; "
    "or else give a terrain under [mesh]"
)
_TOO_DEEP = f"a model file may nest at most {MAX_NESTING} deep"
_WORDS = {"kind": str.lower, "start": str.lower, "units": str.upper}  # values that may be in any letter case


def is_model_file(path: Path) -> bool:
    """Whether `path` is named as a model file is. The file is not opened."""
    return path.suffix.lower() == ".toml"


class ModelFile:
    """A model file that has been read and checked, but whose base and tables have not been opened."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._text = read_bytes(path, MAX_BYTES).decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise FormatError("a model file must be saved as UTF-8", path, line) from error
        data = self._folded(self._parsed(), ())
        self._refuse_later_version(data)
        if "base" not in data and "mesh" not in data:
            raise self._error(FieldFault(("base",), _NO_BASE, []))
        try:
            self.contents = Contents.model_validate(data)
        except ValidationError as error:
            raise self._error(*map(_explained, faults_in(error, Contents, data))) from error
        if faults := list(self._slips()):
            raise self._error(*faults)

    @property
    def base(self) -> Path | None:
        """The project that it edits, unless it meshes a terrain."""
        return None if self.contents.base is None else self.locate(self.contents.base)

    def locate(self, name: str) -> Path:
        """The path of a file that the model names."""
        return locate(name, self.path.parent)

    def named_files(self) -> list[Path]:
        """The files that its mesh and its edits name, in any scenario or event."""
        mesh, edits = self.contents.mesh, self.contents.all_edits().values()
        names = [
            *(mesh.file_names() if mesh else ()),
            *(name for each in edits for name in each.file_names().values()),
        ]
        return [self.locate(name) for name in dict.fromkeys(names)]

    def case(
        self,
        open_base: Callable[[Path], Case],
        scenario: str | None,
        event: str | None,
        more_guides: GuidesOf | None = None,
    ) -> Case:
        """The base, which `open_base` reads, with the model's edits and those of a scenario and an event.

        A terrain's mesh follows the guides of every scenario and event, and any that `more_guides` gives.
        """
        contents, chosen = self.contents, self.contents.chosen(scenario, event)
        if contents.mesh:
            site, guides = self.site(more_guides)
            with self._blaming("mesh"):
                case = site.case(self.path, guides)
        elif self.base and is_file(self.base):
            case = with_source_files(open_base(self.base), [self.path])
        else:
            raise self._error(FieldFault(("base",), f"there is no file {contents.base}", []))
        case = replace(
            case,
            name=contents.name or case.name,
            units=UnitSystem(contents.units or case.units),
            variant=", ".join(variant.name for _, variant in reversed(chosen)),
        )
        lists = [((), contents.edit), *((place, variant.edit) for place, variant in chosen)]
        for of_ground, (place, edits) in product((True, False), lists):
            case = self._edited(case, (*place, "edit"), edits, of_ground)
        if contents.event and event is None and case.source:
            names = listing(each.name for each in contents.event)
            warning = f"None of the model's events was chosen ({names}), so none of their flows applies."
            case = replace(case, source=replace(case.source, warnings=(*case.source.warnings, warning)))
        return case

    def site(self, more_guides: GuidesOf | None = None) -> "tuple[Site, list[Guide]]":
        """What its [mesh] table names, and the guides that the mesh must follow. Nothing is meshed yet."""
        from thalweg.formats.model_file.meshed import Site  # GIS libraries are slow to import

        assert self.contents.mesh, "only a model with no base has a site"
        files = EditFiles(self.locate)
        with self._blaming("mesh"):
            site = Site(self.contents.mesh, files)
        guides = list(more_guides(site.reference)) if more_guides else []
        for place, edit in self.contents.all_edits().items():
            with self._blaming(*place):
                guides += edit.guides(site.reference, files)
                guides += edit.ground_guides(site.reference, site.ground, files)
        for index, edit in enumerate(self.contents.edit):  # a scenario's can't, since all share the mesh
            with self._blaming("edit", index):
                site.fill_voids(edit.void_fills(site.reference, site.ground, files))
        return site, guides

    @contextmanager
    def _blaming(self, *place: str | int) -> Iterator[None]:
        """Give an error in the block the line of a table, or of the key in it that the error names."""
        try:
            yield
        except ThalwegError as error:
            at = (*place, error.field) if error.field else place
            raise self._error(FieldFault(at, str(error), list(error.choices))) from error

    def _edited(self, case: Case, place: KeyPath, edits: Sequence[Edit], of_ground: bool) -> Case:
        def refuse(index: int, error: ThalwegError) -> NoReturn:
            with self._blaming(*place, index):
                raise error

        return apply_with_files(case, edits, EditFiles(self.locate), refuse, of_ground) or case

    def _parsed(self) -> dict[str, Any]:
        depth = dots = 0
        for token, line in tokens(self._text):
            # TOML would take "old\new.csv" for two lines.
            if token.startswith('"') and re.search(r'\\(?!["\\]|u[0-9a-fA-F]{4})', token.replace("\\\\", "")):
                raise FormatError(
                    f"put {token[:200]} in 'single quotes', which keep backslashes", self.path, line
                )
            # The parser's memory grows with the square of a dotted key's length.
            depth += (token in ("[", "{")) - (token in ("]", "}"))
            dots = 0 if token in (",", "=", "\n") else dots + (token[0] not in "\"'") * token.count(".")
            if max(depth, dots) > MAX_NESTING:
                raise FormatError(_TOO_DEEP, self.path, line)
        try:
            return tomllib.loads(self._text)
        except ValueError as error:
            cause, _, place = str(error).partition(" (at ")
            found = re.match(r"line (\d+)", place)
            line = int(found[1]) if found else self._text.rstrip().count("\n") + 1
            hint = 'text, and a number with its unit, go in straight quotes, as in end = "6 h"'
            if "immutable" in cause:
                hint = "`edit = [...]` can't go on as `[[edit]]`, so add to the list"
            advice = "" if "overwrite" in cause or "twice" in cause else f"; {hint}"
            raise FormatError(f"this is not TOML: {cause.lower()}{advice}", self.path, line) from error

    def _folded(self, data: Any, place: KeyPath) -> Any:
        """The data with its keys, and the words that have a usual letter case, in that case."""
        if isinstance(data, list):
            return [self._folded(item, (*place, index)) for index, item in enumerate(data)]
        if not isinstance(data, dict):
            return _WORDS[place[-1]](data) if isinstance(data, str) and place[-1] in _WORDS else data
        folded = {}
        for key, value in data.items():
            if key.lower() in folded:
                cause = "this is given twice, in different letter cases"
                raise self._error(FieldFault((*place, key.lower()), cause, []))
            folded[key.lower()] = self._folded(value, (*place, key.lower()))
        return folded

    def _refuse_later_version(self, data: dict[str, Any]) -> None:
        if isinstance(version := data.get("version"), int) and version > FORMAT_VERSION:
            cause = f"this Thalweg reads model files up to version {FORMAT_VERSION}; upgrade Thalweg"
            raise self._error(FieldFault(("version",), cause, []))

    def _slips(self) -> Iterator[FieldFault]:
        """What is well formed, and yet can't be what its author meant."""
        contents = self.contents
        if contents.base is not None and contents.mesh:
            yield FieldFault(("mesh",), "a model has a `base` or a [mesh], not both", [])
        elif is_model_file(Path(contents.base or "")):
            yield FieldFault(("base",), "a base is an SRH-2D or HEC-RAS project, not another model file", [])
        variants: dict[KeyPath, Variant] = {}
        for key, listed in (("scenario", contents.scenario), ("event", contents.event)):
            names = [each.name.casefold() for each in listed]
            for index, variant in enumerate(listed):
                variants[key, index] = variant
                if names.index(names[index]) < index:
                    yield FieldFault(
                        (key, index, "name"), f"an earlier {key} is named {variant.name!r} too", []
                    )
        # In TOML, an [[edit]] under a [[scenario]] is not that scenario's. It would apply to them all.
        if contents.edit and any(not each.edit for each in variants.values()):
            tables = [*variants, *(("edit", index) for index in range(len(contents.edit)))]
            tables.sort(key=lambda place: self._lines.of(place) or 0)
            for above, below in pairwise(tables):
                if below[0] == "edit" and above in variants and not variants[above].edit:
                    cause = (
                        f"this [[edit]] would apply to every {above[0]}, not just {variants[above].name!r}. "
                        f"Write [[{above[0]}.edit]], or else move it above the first [[{above[0]}]]"
                    )
                    yield FieldFault(below, cause, [])

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self._text)

    def _error(self, *faults: FieldFault) -> FormatError:
        """One error for all of `faults`, in the order of their lines."""
        (line, first), *rest = sorted(
            ((self._lines.of(each.place), each) for each in faults), key=lambda at: at[0] or 0
        )
        causes = [f"{field_name(first.place)}: {first.message}"]
        causes += [f"Line {at or 1}: {field_name(each.place)}: {each.message}" for at, each in rest]
        error = FormatError(". ".join(causes[:_FAULTS_SHOWN]), self.path, line or 1)
        error.choices = first.choices
        return error


def _explained(fault: FieldFault) -> FieldFault:
    """A fault of form, in the words of a model file and with its legal choices spelt out."""
    message = fault.message
    if message == "Input should be a valid list" and fault.place[0] == "mesh":
        message = "this is text, so put it in quotes"
    elif message == "Input should be a valid list":
        message = (
            f"write [[{'.'.join(part for part in fault.place if isinstance(part, str))}]], with two brackets"
        )
    elif message == "Input should be a valid string":
        message = "this is text, so put it in quotes"
    elif message == "Input should be a valid number" or fault.place == ("version",):
        message += ", without quotes"
    elif fault.place == ("mesh",):
        message = "write [mesh], with one bracket, and under it a terrain and a cell_size"
    elif fault.choices and fault.choices[0] not in message:
        message += f"; choose from {listing(fault.choices, 100)}"
    return fault._replace(message=message)
