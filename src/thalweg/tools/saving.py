"""Saving an edited case, as a copy of its project or as a model file."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from thalweg.errors import ConfigError
from thalweg.formats import saving
from thalweg.formats.model_file import Contents, ModelFile, Variant, is_model_file, model_text
from thalweg.formats.model_file.contents import MAX_VARIANTS
from thalweg.formats.paths import locate
from thalweg.model import Case
from thalweg.model.edits import Edit, as_one_list
from thalweg.runtime.operation import Drafts, Inputs
from thalweg.runtime.planner import Planner
from thalweg.tools.inputs import CaseRequest

MODEL_FILE = "model.toml"

_BYTES_A_SECOND, _SECONDS_A_CELL = 50e6, 2e-5  # of copying a project and reading the copy back


def destination(out: str | None) -> tuple[str | None, str]:
    """The folder that a request's `out` stands for, and the name that a model file gets there."""
    path = Path(out or "")
    return (str(path.parent), path.name) if is_model_file(path) else (out, MODEL_FILE)


def plan_copy(case: Case, planner: Planner) -> None:
    """Declare what a copy of the case's project reads, and the room and time that it takes."""
    files = saving.copied_files(case, partial(planner.read, optional=True))
    size = sum(file.stat().st_size for file in files)
    planner.spend(disk_bytes=size)
    planner.takes(size / _BYTES_A_SECOND + case.mesh.cell_count * _SECONDS_A_CELL)


def contents_of(source: CaseRequest, edits: Sequence[Edit], case: Case, inputs: Inputs) -> Contents:
    """A model that opens as `case`, which is `source` with `edits`. Its files are named by whole paths.

    A chosen event or scenario becomes part of the model, and the other events go. So do the other scenarios
    if one was chosen. An event applies before a scenario, so none can follow one that is part of the model.
    """
    original = inputs.workspace.locate(source.case)
    contents = Contents(base=str(original))
    if is_model_file(original):
        contents = ModelFile(inputs.read(source.case)).contents
        contents = contents.with_file_names(lambda each: str(locate(each, original.parent)))
    chosen = [edit for _, variant in contents.chosen(source.scenario, source.event) for edit in variant.edit]
    changes = {"edit": as_one_list([*contents.edit, *chosen, *_located(edits, inputs)], case)}
    if source.scenario is not None or source.event is not None:
        changes["event"] = []
    if source.scenario is not None:
        changes["scenario"] = []
    return contents.model_copy(update=changes)


def with_variants(contents: Contents, key: str, added: Sequence[Variant], inputs: Inputs) -> Contents:
    """The model with more of `key`, which is scenario or event. One of the same name is replaced in place."""
    variants = {each.name.casefold(): each for each in getattr(contents, key)}
    if len({each.name.casefold() for each in added}) < len(added):
        raise ConfigError("two of these have one name, or differ only in letter case")
    for each in added:
        variants[each.name.casefold()] = each.model_copy(update={"edit": _located(each.edit, inputs)})
    if len(variants) > MAX_VARIANTS:
        raise ConfigError(f"a model may have at most {MAX_VARIANTS} {key}s")
    return contents.model_copy(update={key: [*variants.values()]})


def _located(edits: Sequence[Edit], inputs: Inputs) -> list[Edit]:
    return [edit.with_file_names(lambda each: str(inputs.workspace.locate(each))) for edit in edits]


def draft_contents(contents: Contents, drafts: Drafts, name: str) -> Path:
    """Draft a model file at `name`."""
    draft, folder = drafts.folder / name, ((drafts.out or drafts.folder) / name).parent
    draft.parent.mkdir(exist_ok=True)
    draft.write_text(model_text(contents, folder), "utf-8")
    return draft
