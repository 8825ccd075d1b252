"""HDF5 files: creating one so that a full disk is an error and no crash, and opening one to be read."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py

from thalweg.errors import FormatError
from thalweg.formats.paths import is_file

# What h5py and numpy raise when an item is absent, or is of another kind or shape than the format says.
DAMAGE = (OSError, RuntimeError, LookupError, ValueError, TypeError, AttributeError, OverflowError)

MAX_EXPANSION = 1100  # a dataset's size over its file's; zlib can't pack tighter than 1,032 to 1
_HARMLESS_BYTES = 100_000_000


def create_unbuffered(path: Path) -> Any:
    """A full disk must fail the write that meets it: HDF5 crashes if a buffer fails as its dataset closes."""
    access, creation = h5py.h5p.create(h5py.h5p.FILE_ACCESS), h5py.h5p.create(h5py.h5p.FILE_CREATE)
    access.set_sieve_buf_size(0)
    access.set_cache(0, 0, 0, 1.0)
    access.set_libver_bounds(h5py.h5f.LIBVER_V18, h5py.h5f.LIBVER_V18)
    ordered = h5py.h5p.CRT_ORDER_TRACKED | h5py.h5p.CRT_ORDER_INDEXED  # NetCDF-4 requires it
    creation.set_link_creation_order(ordered)
    creation.set_attr_creation_order(ordered)
    return h5py.File(h5py.h5f.create(os.fsencode(path), h5py.h5f.ACC_EXCL, fapl=access, fcpl=creation))


def close(file: Any) -> None:
    """Close an open HDF5 file, raising an OSError if its last write fails."""
    try:
        file.close()
    except RuntimeError as error:  # how h5py reports a last write that fails
        raise OSError("the disk is full or out of reach") from error


def abandon(file: Any) -> None:
    """Closing a file that met a full disk fails again, and the first error says more."""
    with suppress(OSError, RuntimeError):
        file.close()


@contextmanager
def reading(path: Path, failure: str, *, vetted: bool = False) -> Iterator[Any]:
    """The open file, which is vetted unless it has been. Any damage that is met is reported as `failure`."""
    if not is_file(path):
        raise FormatError("there is no such file", path)
    try:
        with h5py.File(path, "r") as file:
            if not vetted:
                vet(file, path)
            yield file
    except DAMAGE as error:
        raise FormatError(f"{failure} ({error})", path) from error


def vet(file: Any, path: Path) -> None:
    """Refuse a file that leads to others, or that declares more data than it could hold.

    Whoever opens this file may have no right to read the others. And HDF5 makes up the values that were never
    written, so reading a file of a few kilobytes could fill the memory.
    """
    largest = max(_HARMLESS_BYTES, MAX_EXPANSION * file.id.get_filesize())
    elsewhere = "is kept in another file, which Thalweg does not follow"

    def fault(name: bytes, link_type: int) -> str | None:
        shown = name.decode(errors="replace")
        if link_type != h5py.h5l.TYPE_HARD:
            return f"{shown} {elsewhere}"
        item = h5py.h5o.open(file.id, name)
        if not isinstance(item, h5py.h5d.DatasetID):
            return None
        storage = item.get_create_plist()
        if storage.get_layout() == h5py.h5d.VIRTUAL or storage.get_external_count():
            return f"{shown} {elsewhere}"
        size = math.prod(max(length, 1) for length in item.shape or ()) * item.get_type().get_size()
        if size > largest:
            return f"{shown} declares {size / 1e6:,.0f} MB, far more than the file holds; it is damaged"
        return None

    # Listed first, since h5py turns an error inside its visit into a SystemError.
    links: list[tuple[bytes, int]] = []
    file.id.links.visit(lambda name, link: links.append((name, link.type)), info=True)
    if cause := next(filter(None, (fault(*link) for link in links)), None):
        raise FormatError(cause, path)
