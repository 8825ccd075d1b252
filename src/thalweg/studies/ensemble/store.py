"""Every member's depth in every cell, kept on disk so that memory stays the same for any number."""

from typing import IO

import numpy as np
from numpy.typing import NDArray

from thalweg.model.arrays import Floats

BYTES_A_VALUE = 4
_VALUES_AT_ONCE = 2**21


class DepthStore:
    """Depths are added member by member and ranked cell by cell, so they are stored in slabs by cell."""

    def __init__(self, file: IO[bytes], cells: int) -> None:
        self._file, self._cells = file, cells
        self._slab = np.empty((max(1, _VALUES_AT_ONCE // cells), cells), np.float32)
        self._count = 0

    def add(self, depth: Floats) -> None:
        self._slab[self._count % len(self._slab)] = depth
        self._count += 1
        if self._count % len(self._slab) == 0:
            self._file.write(self._slab.T.tobytes())

    def ranked(self, ranks: list[int]) -> Floats:
        """(ranks, cells): each cell's depths in rising order, at these places."""
        slabs, waiting = divmod(self._count, len(self._slab))
        found, step = np.empty((len(ranks), self._cells)), max(1, _VALUES_AT_ONCE // self._count)
        for first in range(0, self._cells, step):
            end = min(first + step, self._cells)
            stored = (self._read(slab, first, end) for slab in range(slabs))
            block = np.hstack([*stored, self._slab[:waiting, first:end].T])
            block.sort(axis=1)
            found[:, first:end] = block[:, ranks].T
        return found

    def _read(self, slab: int, first: int, end: int) -> NDArray[np.float32]:
        """A stored slab's depths in the cells from `first` up to `end`, with a row for each."""
        size = len(self._slab) * BYTES_A_VALUE  # of one cell's row
        self._file.seek((slab * self._cells + first) * size)
        return np.frombuffer(self._file.read((end - first) * size), np.float32).reshape(end - first, -1)
