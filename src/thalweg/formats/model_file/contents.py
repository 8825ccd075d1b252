"""What a model file holds."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field

from thalweg.errors import ConfigError, blaming, listing
from thalweg.model.edits import AnyEdit, Edit
from thalweg.model.edits.fields import Area, Length, Name, named_files, renamed_files
from thalweg.strict import KeyPath, Strict
from thalweg.units import LevelUnit, respelled

FORMAT_VERSION = 1
DEFAULT_N = 0.04
MAX_TERRAINS = 10_000
MAX_EDITS = 1000  # in one list
MAX_VARIANTS = 200  # scenarios, and likewise events

_Edits = Annotated[list[AnyEdit], Field(max_length=MAX_EDITS)]
_LevelUnit = Annotated[LevelUnit, BeforeValidator(respelled)]


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


class Variant(Strict):
    """A named list of edits: a scenario, which is a design, or an event, which is a flood."""

    name: Name
    edit: _Edits = []


class MeshTable(Strict):
    """A terrain to mesh, which is the base of a model that has no project."""

    terrain: Annotated[list[str], Field(min_length=1, max_length=MAX_TERRAINS), BeforeValidator(_listed)]
    outline: Area | None = None
    cell_size: Length
    n: Annotated[float, Field(ge=0.001, le=1)] | None = None
    follow_channels: bool = True
    vertical_unit: Annotated[list[_LevelUnit], BeforeValidator(_listed)] | None = None
    # Of a terrain that has no coordinate system of its own.
    crs: str | None = None
    unit: _LevelUnit | None = None

    def file_names(self) -> list[str]:
        return [*self.terrain, *named_files(self).values()]

    def with_file_names(self, renamed: Callable[[str], str]) -> Self:
        return self.model_copy(
            update={"terrain": [*map(renamed, self.terrain)], **renamed_files(self, renamed)}
        )


class Contents(Strict):
    """A base project or a terrain, the edits that always apply, and the scenarios and events."""

    version: Literal[1] = 1
    name: Name | None = None
    units: Literal["SI", "US"] | None = None
    base: str | None = None
    mesh: MeshTable | None = None
    edit: _Edits = []
    scenario: list[Variant] = Field(default=[], max_length=MAX_VARIANTS)
    event: list[Variant] = Field(default=[], max_length=MAX_VARIANTS)

    def chosen(self, scenario: str | None, event: str | None) -> list[tuple[KeyPath, Variant]]:
        """The named event and scenario, each with its place in the file, in the order in which they apply.

        The scenario comes last, so that it can scale the event's flood.
        """
        found: list[tuple[KeyPath, Variant]] = []
        for key, name, variants in (("event", event, self.event), ("scenario", scenario, self.scenario)):
            names = [each.name for each in variants]
            if name is not None:
                with blaming(key):
                    index = _index(key, name, names)
                found.append(((key, index), variants[index]))
        return found

    def all_edits(self) -> dict[KeyPath, Edit]:
        """The edits of the model and of every scenario and event, by their places in the file."""
        lists: dict[KeyPath, list[Edit]] = {(): self.edit}
        for key, variants in (("scenario", self.scenario), ("event", self.event)):
            lists |= {(key, index): variant.edit for index, variant in enumerate(variants)}
        return {(*at, "edit", index): edit for at, edits in lists.items() for index, edit in enumerate(edits)}

    def with_file_names(self, renamed: Callable[[str], str]) -> Self:
        """The same model, with each file's name as it is spelt from another folder."""

        def moved(edits: Sequence[Edit]) -> dict[str, list[Edit]]:
            return {"edit": [each.with_file_names(renamed) for each in edits]}

        scenario, event = (
            [each.model_copy(update=moved(each.edit)) for each in variants]
            for variants in (self.scenario, self.event)
        )
        base = {
            "base": self.base and renamed(self.base),
            "mesh": self.mesh and self.mesh.with_file_names(renamed),
        }
        return self.model_copy(update=base | {"scenario": scenario, "event": event} | moved(self.edit))


def _index(what: str, name: str, names: Sequence[str]) -> int:
    folded = [each.casefold() for each in names]
    if name.strip().casefold() not in folded:
        raise ConfigError(f"the model has no {what} {name!r}; choose from {listing(names)}", names)
    return folded.index(name.strip().casefold())
