"""Write a new file so that it appears whole or not at all, and never in another's place."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from thalweg import windows
from thalweg.errors import ConfigError, PlatformError


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Report a full disk, a read-only folder and the like as a `PlatformError`."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise PlatformError(f"{path} could not be written: {cause}") from error


def refuse_if_taken(path: Path) -> None:
    """Raise a `ConfigError` if anything is at `path`, even a broken link."""
    if os.path.lexists(path):
        raise ConfigError(f"{path} exists already and is left as it is; choose another place")


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Give the name of a draft beside `path`. It is removed afterwards, unless it has been published."""
    refuse_if_taken(path)
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.parent / f".{uuid.uuid4().hex[:12]}.partial"
    try:
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def publish(draft: Path, path: Path) -> None:
    """Give a draft the name `path`, unless that has been taken meanwhile."""
    refuse_if_taken(path)
    # Claiming the name first stops two writers from replacing each other's file.
    path.touch(exist_ok=False)
    windows.replace(draft, path)


@contextmanager
def new_file(path: Path | str) -> Iterator[Path]:
    """Give a draft to write, and publish it as `path` if the block ends well."""
    path = Path(path)
    with draft_of(path) as draft, writing_to(path):
        yield draft
        publish(draft, path)
