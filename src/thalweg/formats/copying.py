"""What the writers of projects share: files that appear together or not at all, and the check of a copy."""

import os
import shutil
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

from thalweg.errors import ConfigError, PlatformError, UnsupportedFeatureError, listing
from thalweg.formats.paths import locate
from thalweg.model import Case
from thalweg.model.fingerprint import differences
from thalweg.model.unsupported import Unsupported

Contents = dict[str, bytes | Path]  # each new file's bytes, or the file to copy


def create_files(contents: Contents, folder: Path, undo: ExitStack) -> Path:
    """Create each file in `folder` and give the last one's path. Closing `undo` removes them all."""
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


def lost_changes(wanted: Case, written: Case, tolerance: float, *ignoring: str) -> list[str]:
    """The names of the parts of `wanted` that a project does not hold, if it reads as `written`.

    `tolerance` and `ignoring` are as for `fingerprint.differences`. Unsupported features are not compared.
    """
    # The name and units only label a result, and `settings.start` is a choice for one run.
    # A crest's level is in the ground, and `lost_friction` tells of the rest.
    ignored = ["name", "units", "settings.start", "unsupported", "crests", *ignoring]
    if wanted.pools:  # the start then follows from them and from the exits' levels
        ignored.append("start")
    return differences(wanted, written, tolerance, ignored)


def lost_friction(case: Case) -> tuple[str, ...]:
    """A sentence on the friction of any embankments, for which a vendor's project has no place."""
    if not any(each.width and each.standing(case.mesh).any() for each in case.crests):
        return ()
    return (
        "The friction across the top of each embankment that an edit made: the project has only its cells' "
        "n, so the flow over one that is overtopped will differ.",
    )


def features_beyond(case: Case, other: Case) -> list[Unsupported]:
    """The unsupported features that `case` has and `other` lacks."""
    extra = Counter(case.unsupported) - Counter(other.unsupported)
    return [each for each in case.unsupported if each in extra]


def refuse_to_remove(features: list[Unsupported], project: str) -> None:
    """Raise if there are any `features`, which were left out of a case and can't be taken out of its copy."""
    if features:
        raise UnsupportedFeatureError(
            f"Thalweg can't take {listing(features, 5)} out of a copy of {project}; "
            "remove that in the vendor's own program, or use a model file and the embedded engine"
        )
