"""The streams that pass through a model's inlets, exits and bridges, as rough paths on the terrain.

Water takes the way whose highest point is lowest. Those ways are the branches of a minimum spanning tree, so
a stream is followed through pools and over roads, with no need to fill the terrain first.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from thalweg.model.arrays import Floats, Indices
from thalweg.model.guides import BridgeWaterway, Waterway
from thalweg.model.spatial import Surface

_MOST_BLOCKS, _MOST_IN_BOX = 300_000, 4_000_000  # in the outline, and in the box around it
_WINDOW = 1024  # pixels along the side of what is read at once
# Of the ground that is a few blocks away. This keeps a path to the middle of level water.
_PULL, _PULL_BLOCKS = 0.05, 2.0


class Stream(NamedTuple):
    """A path in metres, which is within `spacing` of the lowest ground."""

    path: Floats
    spacing: float


class _Blocks(NamedTuple):
    """The lowest ground in each square block of pixels. It is NaN outside the outline."""

    levels: Floats  # (rows, columns), from the south-west
    corner: Floats
    spacing: float

    def centres(self, blocks: Indices) -> Floats:
        rows, columns = np.divmod(blocks, self.levels.shape[1])
        centres: Floats = self.corner + (np.column_stack([columns, rows]) + 0.5) * self.spacing
        return centres

    def near(self, shape: shapely.Geometry) -> Indices:
        """Those on a line or beside it, since it may run along the outline."""
        points = shapely.get_coordinates(shapely.segmentize(shape, self.spacing))
        around = np.array([*product((-1, 0, 1), repeat=2)])[:, None] + (points - self.corner) // self.spacing
        blocks = np.ravel_multi_index(around.astype(int).T[::-1], self.levels.shape, mode="clip")
        return np.unique(blocks[~np.isnan(self.levels.flat[blocks])])


def streams_through(
    waterways: Sequence[Waterway], outline: shapely.Geometry, surface: Surface, cell_size: float
) -> Iterator[Stream]:
    """The main stream, and then each that joins it. None shares a part with another."""
    if not waterways:
        return
    blocks, box = _lowest_ground(outline, surface, cell_size), outline.envelope.buffer(cell_size)
    lines = [(each, near) for each in waterways if len(near := blocks.near(each.line & box))]
    if lines:
        yield from (Stream(blocks.centres(path), blocks.spacing) for path in _stems(blocks, lines))


def _stems(blocks: _Blocks, lines: Sequence[tuple[Waterway, Indices]]) -> Iterator[Indices]:
    """For the blocks of each waterway, the path from the head of their greatest stream to where it ends."""
    ends = (near for each, near in lines if not isinstance(each, BridgeWaterway))
    openings = [near[blocks.levels.flat[near].argmin()] for near in ends]
    order, below = _drainage(blocks.levels, openings)
    # A river that comes in at an inlet drains more than all the model does.
    areas = _accumulated(np.where(np.isin(np.arange(len(below)), openings), len(below), 1.0), order, below)
    above = np.full(len(below), -1)  # the greatest of the blocks that drain to each
    ascending = order[np.argsort(areas[order], kind="stable")]
    above[below[ascending]] = ascending

    is_taken = np.arange(len(below)) == len(below) - 1
    starts = (int(near[areas[near].argmax()]) for _, near in lines)
    for block in sorted(starts, key=lambda each: -areas[each]):
        while above[block] >= 0:
            block = above[block]
        path = []
        while not is_taken[block]:
            path.append(block)
            is_taken[block], block = True, below[block]
        if len(path) > 1:
            yield np.array(path)


def _lowest_ground(outline: shapely.Geometry, surface: Surface, cell_size: float) -> _Blocks:
    least = max(sqrt(outline.area / _MOST_BLOCKS), sqrt(outline.envelope.area / _MOST_IN_BOX))
    side = max(int(cell_size / 3 / surface.pixel), ceil(least / surface.pixel))  # in pixels
    spacing, (low, high) = side * surface.pixel, np.reshape(outline.bounds, (2, 2))
    corner = surface.origin + (low - surface.origin) // surface.pixel * surface.pixel
    levels = np.full(np.ceil((high - corner) / spacing).astype(int)[::-1], np.nan)
    count = ceil(_WINDOW / side)
    for row, column in product(*(range(0, each, count) for each in levels.shape)):
        window, (x, y) = levels[row:, column:][:count, :count], corner + np.array([column, row]) * spacing
        rows, columns = window.shape
        if outline.intersects(shapely.box(x, y, x + columns * spacing, y + rows * spacing)):
            pixels = surface.grid(x, y, surface.pixel, columns * side, rows * side)
            least_in = np.fmin.reduce(pixels.reshape(rows, side, columns, side), axis=(1, 3))
            centres = np.meshgrid(
                x + (np.arange(columns) + 0.5) * spacing, y + (np.arange(rows) + 0.5) * spacing
            )
            window[:] = np.where(shapely.contains_xy(outline, *centres), least_in, np.nan)
    return _Blocks(levels, corner, spacing)


def _drainage(levels: Floats, openings: Sequence[int]) -> tuple[Indices, Indices]:
    """The blocks from the outlets up, and the next below each. One more, at the end, is the sea.

    Each part of the outline drains to the lowest of its `openings`, or else to its lowest block.
    """
    filled, sea = np.where(np.isnan(levels), np.nanmax(levels), levels), levels.size
    heights = (levels + _PULL * (ndimage.gaussian_filter(filled, _PULL_BLOCKS) - levels)).ravel()
    heights += 1 - np.nanmin(heights)  # an edge must weigh more than nothing
    blocks = np.where(np.isnan(levels), -1, np.arange(sea).reshape(levels.shape))
    pairs = np.hstack(
        [
            np.stack([one, other])[:, (one >= 0) & (other >= 0)]
            for one, other in (
                (blocks[:, 1:], blocks[:, :-1]),
                (blocks[1:], blocks[:-1]),
                (blocks[1:, 1:], blocks[:-1, :-1]),
                (blocks[1:, :-1], blocks[:-1, 1:]),
            )
        ]
    )
    # The way to the sea is dearer than any other, so the tree takes it only once from each part.
    inside = blocks[blocks >= 0]
    to_sea = heights[inside] + np.nanmax(heights) * np.where(np.isin(inside, openings), 1, 2)
    weights = np.append(heights[pairs].mean(axis=0), to_sea)
    pairs = np.hstack([pairs, [inside, np.full(len(inside), sea)]])
    tree = csgraph.minimum_spanning_tree(sparse.csr_array((weights, pairs.astype(np.int32)), (sea + 1,) * 2))
    order, below = csgraph.breadth_first_order(tree, sea, directed=False)
    return order[1:], below


def _accumulated(areas: Floats, order: Indices, below: Indices) -> Floats:
    """Each block's area, with that of all which drain through it."""
    sums = areas.tolist()
    for block, lower in zip(order[::-1].tolist(), below[order[::-1]].tolist(), strict=True):
        sums[lower] += sums[block]
    return np.array(sums)
