"""Dividing the mesh among a team's threads."""

from itertools import pairwise

import numpy as np

from thalweg.solver.grid import Grid
from thalweg.solver.jit import Array
from thalweg.solver.state import BATCH, LINK, OPENING, Openings, Share

_DRY_CELL_COST = 0.12  # of a wet one
_SAMPLES = 4096  # cells looked at to find where the water is


def _room_for(count: int) -> Openings:
    return Openings(np.zeros(count, OPENING), np.zeros(count, LINK))


class Sharing:
    def __init__(self, grid: Grid, threads: int) -> None:
        self._left, self._right = grid.joints["left"], grid.joints["right"]
        self._first_faces = np.searchsorted(self._left, np.arange(len(grid.area) + 1))
        self._bandwidth = int((self._right - self._left).max(initial=0))
        self._room = _room_for(len(grid.joints))
        self._batches = [np.zeros(1, BATCH) for _ in range(threads)]

    def shares(self, volume: Array) -> list[Share]:
        """Equal work for each thread, given where the water is now."""
        bounds = [0, *self._cuts(volume), len(volume)]
        no_faces = np.zeros(0, "u4")
        seam = np.unique(np.concatenate([no_faces, *(self._faces_across(cut) for cut in bounds[1:-1])]))
        shares = []
        for (first, end), batch in zip(pairwise(bounds), self._batches, strict=True):
            faces = slice(self._first_faces[first], self._first_faces[end])
            limits = np.array([first, end, faces.start, faces.stop], np.uint64)
            inner = Openings(self._room.details[faces], self._room.links[faces])
            shares.append(Share(*limits, seam, inner, _room_for(len(seam)), batch))  # type: ignore[call-arg]
            seam = no_faces
        return shares

    def _cuts(self, volume: Array) -> list[int]:
        threads = len(self._batches)
        if threads == 1:
            return []
        stride = max(len(volume) // _SAMPLES, 1)
        work = np.cumsum(np.where(volume[::stride] > 0, 1.0, _DRY_CELL_COST))
        return [int(np.searchsorted(work, work[-1] * rank / threads)) * stride for rank in range(1, threads)]

    def _faces_across(self, cut: int) -> Array:
        near = np.arange(self._first_faces[max(cut - self._bandwidth, 0)], self._first_faces[cut], dtype="u4")
        across: Array = near[self._right[near] >= cut]
        return across
