"""HDF5 files: creating one so that a full disk is an error and no crash, and vetting one to be read."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py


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
    try:
        file.close()
    except RuntimeError as error:  # how h5py reports a last write that fails
        raise OSError("the disk is full or out of reach") from error


def abandon(file: Any) -> None:
    """Closing a file that met a full disk fails again, and the first error says more."""
    with suppress(OSError, RuntimeError):
        file.close()


def kept_elsewhere(file: Any) -> str | None:
    """HDF5 can fetch data from other files, which whoever opens this one may have no right to read."""

    def if_elsewhere(name: bytes, link: Any) -> bytes | None:
        if link.type != h5py.h5l.TYPE_HARD:
            return name
        item = h5py.h5o.open(file.id, name)
        if not isinstance(item, h5py.h5d.DatasetID):
            return None
        storage = item.get_create_plist()
        return name if storage.get_layout() == h5py.h5d.VIRTUAL or storage.get_external_count() else None

    name = file.id.links.visit(if_elsewhere, info=True)
    return name.decode(errors="replace") if name else None
