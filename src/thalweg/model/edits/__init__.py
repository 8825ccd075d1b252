"""Edits: the typed changes to a case that model files, requests, options and Python all share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Union

from pydantic import Field

from thalweg.errors import ConfigError, ThalwegError, blaming, listing
from thalweg.model.case_data import CaseData
from thalweg.model.edits import (  # noqa: F401 - they declare the kinds
    boundaries,
    calendar,
    ground,
    losses,
    meshing,
    monitors,
    omissions,
    openings,
    pools,
    rain,
    roughness,
    run,
    sources,
    structures,
    zones,
)
from thalweg.model.edits.base import AnyCase, Edit, Files

__all__ = ["KINDS", "AnyEdit", "Edit", "Files", "apply_in_turn", "as_one_list", "kind_named", "parse_edit"]


def _kinds_under(parent: Any) -> Iterator[tuple[str, type[Edit]]]:
    for child in parent.__subclasses__():
        if isinstance(kind := child.model_fields["kind"].default, str):
            yield kind, child
        yield from _kinds_under(child)


KINDS = dict(sorted(_kinds_under(Edit)))

if TYPE_CHECKING:
    AnyEdit = Edit
else:
    AnyEdit = Annotated[Union[*KINDS.values()], Field(discriminator="kind")]


def kind_named(kind: object) -> type[Edit]:
    """The class of the edits whose `kind` is this word."""
    if not isinstance(kind, str) or kind not in KINDS:
        raise ConfigError(f"there is no kind {kind!r}; choose from {listing(KINDS, 100)}", KINDS)
    return KINDS[kind]


def parse_edit(edit: Edit | Mapping[str, Any]) -> Edit:
    """An edit from its fields, as a request or a model file gives them."""
    return edit if isinstance(edit, Edit) else kind_named(edit.get("kind")).of(**edit)


def apply_in_turn(
    case: AnyCase | None,
    edits: Sequence[Edit],
    files: Files,
    on_error: Callable[[int, ThalwegError], None],
    of_ground: bool | None = None,
) -> AnyCase | None:
    """The case with each sound edit of one list. Without a case, only the edits' values are checked.

    `on_error` is given each faulty edit's index and error. If it does not raise, the other edits still apply.
    The ground is shaped first, and then the calendar is set. With `of_ground`, only the shaping is done, or
    the rest, which includes the materials of new ground.
    """
    firsts: dict[object, int] = {}
    shaping = [(True, *each) for each in enumerate(edits) if each[1].shapes_ground]
    rest = [(False, *each) for each in sorted(enumerate(edits), key=lambda each: not each[1].sets_clock)]
    for is_shaping, index, edit in shaping + rest:
        if of_ground not in (None, is_shaping):
            continue
        known = None
        try:
            with blaming(edit.key):
                for part in edit.parts(case) if case else ():
                    if (first := firsts.setdefault((edit.kind, part), index)) != index:
                        raise ConfigError(f"edit {first + 1} of this list already changes {part}; keep one")
            known = case
        except ThalwegError as error:
            on_error(index, error)
        try:
            if edit.shapes_ground and not is_shaping:
                case = known and edit.surfaced(known)
            elif known:
                case = edit.built(known, files)
            else:
                edit.check(None)
        except ThalwegError as error:
            on_error(index, error)
    return case


def as_one_list(edits: Sequence[Edit], case: CaseData) -> list[Edit]:
    """Several lists that were applied in turn to give `case`, as one list that sets nothing twice."""
    kept: dict[object, Edit] = {}
    for index, edit in enumerate(edits):
        # All edits of a kind that has no key, such as `run`, become one.
        key = (edit.kind, edit.key and edit.target(case)) if edit.parts(case) else index
        kept[key] = edit.replacing(kept.pop(key)) if key in kept else edit
    return list(kept.values())


class EditOption(NamedTuple):
    """A command's option, as a kind of edit declares it in an `Option`."""

    kind: type[Edit]
    name: str
    metavar: str
    help: str
    field: str

    def parse(self, text: str) -> dict[str, Any]:
        """The fields of the edit that the option's text makes. Faulty text is a `ConfigError`."""
        fields: dict[str, object] = {self.field: text.strip()}
        if self.kind.key not in ("", self.field):
            key, _, value = text.rpartition("=")
            if not key.strip():
                raise ConfigError(f"give {self.metavar}, not {text!r}")
            fields = {self.kind.key: key.strip(), self.field: value.strip()}
        if self.kind.model_fields[self.field].annotation is float:
            with suppress(ValueError):
                fields[self.field] = float(str(fields[self.field]))
        return self.kind.of(**fields).fields()


def edit_options() -> list[EditOption]:
    """The options of every kind of edit."""
    return [EditOption(kind, *option) for kind in KINDS.values() for option in kind.options]
