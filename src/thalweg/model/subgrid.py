"""The ground inside cells and along faces, as tables against the water level."""

from dataclasses import dataclass, field

import numpy as np

from thalweg.model.arrays import Floats, Indices

# The columns of a cell's rows, and of a face's.
LEVEL, VOLUME = 0, 1
AREA, PERIMETER, ROUGHNESS = 1, 2, 3

_SLOT = 0.002  # of a cell's area
SLOT_DEPTH, _SLIVER = 0.2, 2.0  # m and m2


@dataclass(frozen=True, eq=False)
class Tables:
    """A table of one row or more for each item, end to end. The first column is the level, and rises."""

    starts: Indices  # (items + 1,)
    rows: Floats

    def of(self, item: int) -> Floats:
        """One item's rows."""
        return self.rows[self.starts[item] : self.starts[item + 1]]

    def mean_levels(self, sizes: Floats) -> Floats:
        """The mean level of each item's ground, given the cells' areas or the faces' lengths."""
        levels, held = self.rows[self.starts[1:] - 1, :2].T
        means: Floats = levels - held / sizes.clip(1e-9)
        return means

    def row_at(self, level: Floats) -> Indices:
        """Each item's last row that is not above its level, or else its first."""
        levels, row, high = self.rows[:, 0], self.starts[:-1], self.starts[1:] - 1
        # Bisection needs no array as long as the tables.
        while (row < high).any():
            middle = (row + high + 1) // 2
            is_below = levels[middle] <= level
            row, high = np.where(is_below, middle, row), np.where(is_below, high, middle - 1)
        return row

    def at(self, level: Floats, last_slope: Floats) -> tuple[Floats, Floats]:
        """Each item's second column at its level, and its slope, which is `last_slope` above the table."""
        starts, levels, values = self.starts, self.rows[:, 0], self.rows[:, 1]
        level = np.fmax(level, levels[starts[:-1]])
        row = self.row_at(level)
        above = np.minimum(row + 1, starts[1:] - 1)
        rise = np.where(above > row, levels[above] - levels[row], 1)
        slope = np.where(above > row, (values[above] - values[row]) / rise, last_slope)
        return values[row] + slope * (level - levels[row]), slope


@dataclass(frozen=True, eq=False)
class Subgrid:
    """A mesh's subgrid tables, in SI. Values are linear between rows, with vertical walls above the last."""

    centres: Floats  # (cells, 2): where each cell's level is computed
    volumes: Tables  # level, volume; the first row is the cell's bed, and 0
    # For each of `Mesh.faces`: level, flow area and wetted perimeter. The first row is the face's sill, with
    # no area. HEC-RAS's have a fourth column, of n over the n of the face's material.
    sections: Tables
    face_lengths: Floats  # more than from node to node where a face bends
    # The faces that were given a crest's level, which they keep when the ground beside them is edited.
    crest_faces: Indices | None = field(default=None, compare=False)
    # Whether faces take their level from upwind on a slope, as HEC-RAS's do. That runs low by half of the
    # fall across a cell, which a model that was calibrated there allows for.
    is_upwind: bool = field(default=True, compare=False)

    @property
    def bed(self) -> Floats:
        """Each cell's lowest point."""
        levels: Floats = self.volumes.rows[self.volumes.starts[:-1], 0]
        return levels

    def falls(self, areas: Floats, faces: Indices, left: Indices, right: Indices, share: Floats) -> Floats:
        """The ground's fall from each left centre to the right one, as far as it leads up to the face.

        It is no steeper than twice the higher cell's slope, so a drop beyond the face does not count.
        `share` is the left cell's, of the distance between the centres.
        """
        fall = self.bed[left] - self.bed[right]
        higher, share = np.where(fall > 0, left, right), np.where(fall > 0, share, 1 - share)
        to_face = (
            self.volumes.mean_levels(areas)[higher] - self.sections.mean_levels(self.face_lengths)[faces]
        )
        falls: Floats = np.sign(fall) * np.clip(2 * to_face / share, 0, np.abs(fall))
        return falls

    def face_levels(self) -> tuple[Floats, Floats, Floats]:
        """The lowest, highest and mean level of the ground along each face."""
        starts, rows = self.sections.starts, self.sections.rows
        # A table may go on above the ground, where this no longer changes.
        means = rows[:, 0] - rows[:, 1] / np.repeat(self.face_lengths.clip(1e-9), np.diff(starts))
        mean = self.sections.mean_levels(self.face_lengths)
        is_over = np.abs(means - np.repeat(mean, np.diff(starts))) < 1e-9
        tops = np.minimum.reduceat(np.where(is_over, rows[:, 0], np.inf), starts[:-1])
        return rows[starts[:-1], 0], tops, mean


def with_slots(starts: Indices, rows: Floats, areas: Floats) -> Floats:
    """The rows of cells' tables, with a least width for deep water in a sliver, as at the foot of a wall.

    With next to no storage, its level would swing at any step. This is Preissmann's slot.
    """
    (levels, held), counts = rows.T, np.diff(starts)
    depths = levels - np.repeat(levels[starts[:-1]], counts)
    slots = _SLOT * np.repeat(areas, counts) * depths
    in_sliver = (depths > SLOT_DEPTH) & (held < np.minimum(slots, _SLIVER * depths))
    needs_slot = np.logical_or.reduceat(in_sliver, starts[:-1])
    return np.column_stack([levels, np.maximum(held, slots * np.repeat(needs_slot, counts))])
