"""Writing a case as a new project: whole, or not at all."""

import math
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import astuple, fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from thalweg.errors import ConfigError, PlatformError, UnsupportedFeatureError, listing
from thalweg.formats.paths import is_file, locate
from thalweg.formats.srh.compose import composed
from thalweg.formats.srh.patch import Contents, patched
from thalweg.formats.srh.reader import FORMAT, Project, read_case, read_project
from thalweg.model import Case, Condition, Curve, ExitLevel, Inflow, RatingCurve


def write_project(case: Case, folder: str | PathLike[str]) -> Path:
    """Write `case` into `folder`, and give the new control file.

    A case that was read from an SRH-2D project becomes a copy of that project, with only the changed values
    patched. Any other case becomes a new project. No existing file is overwritten.
    """
    original, contents = _draft(case)
    with ExitStack() as undo:
        control = _create(contents, Path(folder).absolute(), undo)
        written = read_case(control)
        if len(written.unsupported) > len(case.unsupported):
            raise ConfigError(f"the project in {folder} would also take on {listing(written.unsupported)}")
        if original and (lost := list(_lost_changes(original.case, case, written))):
            raise UnsupportedFeatureError(
                f"a copy of {original.deck.path.name} can't hold the change to {listing(lost)}"
            )
        undo.pop_all()
    return control


def project_names(case: Case, folder: Path) -> list[str]:
    """What `write_project` would name its files, the control file last, for a copy bound for `folder`."""
    names = list(_draft(case)[1])
    override = locate(f"{case.name}_DIP.dat", folder)
    if is_file(override) and override.stat().st_size and override not in (folder / name for name in names):
        raise ConfigError(f"{override} would override the new project's settings; choose another folder")
    return names


def _draft(case: Case) -> tuple[Project | None, Contents]:
    original = read_project(case.source.path) if case.source and case.source.format == FORMAT else None
    return original, patched(original, case) if original else composed(case)


def _create(contents: Contents, folder: Path, undo: ExitStack) -> Path:
    """Make each file, leave its removal with `undo`, and give the last."""
    for name in contents:
        if os.path.lexists(existing := locate(name, folder)):
            raise ConfigError(f"{existing} already exists; choose another folder")
        if not Path(os.path.realpath(folder / name)).is_relative_to(os.path.realpath(folder)):
            raise ConfigError(f"{folder / name} leads out of {folder} through a link")
    try:
        for name, content in contents.items():
            path = folder / name
            for parent in reversed(path.parents):
                if not parent.exists():
                    parent.mkdir(exist_ok=True)  # another writer may be making a sibling of `folder`
                    undo.callback(_remove_if_empty, parent)
            with path.open("xb") as file:
                undo.callback(path.unlink)
                if isinstance(content, bytes):
                    file.write(content)
                else:
                    with content.open("rb") as source:
                        shutil.copyfileobj(source, file)
    except OSError as error:
        raise PlatformError(f"can't write the project into {folder}: {error}") from error
    return path


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _lost_changes(original: Case, wanted: Case, written: Case) -> Iterator[str]:
    """Whatever `wanted` changes in `original` that the written project does not say."""
    before, meant, after = _facts(original), _facts(wanted), _facts(written)
    for name, value in meant.items():
        if not _same(value, before.get(name)) and not _same(value, after.get(name)):
            yield name
    if wanted.unsupported != original.unsupported:
        yield "the features that Thalweg does not model"


def _facts(case: Case) -> dict[str, Any]:
    mesh, settings = case.mesh, case.settings
    return {
        "the name": case.name,
        "the mesh": (mesh.nodes, mesh.cells, mesh.unit, mesh.crs),
        "the bed": (mesh.bed, mesh.node_bed),
        "the materials": [(material.id, material.name) for material in case.materials],
        "the cells' materials": case.cell_materials,
        "the boundaries": [(each.id, each.name, each.nodes) for each in case.boundaries],
        "the start": case.start,
        "the monitor points": [astuple(point) for point in case.monitor_points],
        "the monitor lines": [(line.id, line.nodes) for line in case.monitor_lines],
        "the output unit": case.units,
        **{f"n of material {material.id}": material.manning_n for material in case.materials},
        **{f"boundary {each.id}": _essence(each.condition) for each in case.boundaries},
        **{field.name: getattr(settings, field.name) for field in fields(settings)},
    }


def _essence(condition: Condition) -> tuple[Any, ...]:
    """A series that never varies is the same thing as a constant."""
    match condition:
        case Inflow(Curve() as curve) | ExitLevel(Curve() as curve) if curve.is_constant:
            return condition.kind, curve.y[0]
        case Inflow(curve) | ExitLevel(curve) | RatingCurve(curve):
            return condition.kind, curve.x, curve.y
    return condition.kind, *astuple(condition)


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_same, one, other))
    if isinstance(one, np.ndarray) or isinstance(other, np.ndarray):
        return np.array_equal(one, other)
    if isinstance(one, int | float) and isinstance(other, int | float):
        return math.isclose(one, other, rel_tol=1e-13)  # the digits that are written
    return bool(one == other)
