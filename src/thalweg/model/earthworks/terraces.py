"""Changing subgrid tables piece by piece, where there is no terrain or its pixels are too coarse.

A table that is linear between its rows describes terraces: so much of a cell or face lies at each row's
level. It does not say where they lie, so they are shared among sample points in the order of an estimate of
the ground. Each piece of a terrace then takes the change at its point, and the table is summed again. So a
table changes by as much as the ground does, and one in which no piece moves is kept as it is.
"""

from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from thalweg.model.arrays import Floats, Indices
from thalweg.model.earthworks.samples import Samples
from thalweg.model.subgrid import ROUGHNESS, SLOT_DEPTH, Subgrid, Tables, with_slots

_WETTED_WITHIN = 0.001  # m: the rise over which a flat top joins the wetted perimeter
_LEAST_BOTTOM = 1e-3  # of a cell
_DEPTHS = np.array([0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30])  # m


class Pieces(NamedTuple):
    """Pieces of terraces, in the order of their cells or faces and then of their levels."""

    owners: Indices
    samples: Indices  # the point at which each lies
    shares: Floats  # of its owner
    levels: Floats


def in_memory(subgrid: Subgrid | None) -> Subgrid:
    """Tables as plain data that can be changed, where a reader has left them in their file."""
    return Subgrid(**{field.name: getattr(subgrid, field.name) for field in fields(Subgrid)})


def pieces_of(tables: Tables, sizes: Floats, samples: Samples, estimate: Floats) -> Pieces:
    """The pieces of the samples' owners. `sizes` are all the cells' areas, or all the faces' lengths."""
    found = [(np.zeros(0, int), np.zeros(0), np.zeros(0))]
    for owner, span in _spans(samples.owners):
        levels, wet = _terraces(tables.of(owner), sizes[owner])
        order = span.start + np.argsort(estimate[span], kind="stable")
        dealt = samples.shares[order].cumsum()[:-1]
        edges = np.unique(np.concatenate([[0], wet, dealt]).round(9))
        middles = (edges[1:] + edges[:-1]) / 2
        found.append((order[dealt.searchsorted(middles)], np.diff(edges), levels[wet.searchsorted(middles)]))
    at, shares, levels = map(np.concatenate, zip(*found, strict=True))
    return Pieces(samples.owners[at], at, shares, levels)


def with_volumes(tables: Tables, areas: Floats, pieces: Pieces, moved: Floats) -> Tables:
    """The cells' tables with the pieces at the levels `moved`."""

    def table(cell: int, span: slice) -> Floats:
        new, shares, old = moved[span], pieces.shares[span], pieces.levels[span]
        # A sliver that is left below the rest would be a needle, whose level leaps at every drop of water.
        order, least = np.argsort(new), min(_LEAST_BOTTOM, shares[old == old.min()].sum() / 2)
        if (floor := new[order[shares[order].cumsum().searchsorted(least)]]) - new.min() <= SLOT_DEPTH:
            new = new.clip(min=floor)  # a deeper one gets a slot
        levels = np.unique(new)
        rows = np.column_stack([levels, _below(levels, new, areas[cell] * shares)])
        return with_slots(np.array([0, len(rows)]), rows, areas[[cell]])

    return _replacing(tables, pieces, moved, table)


def with_sections(tables: Tables, lengths: Floats, pieces: Pieces, moved: Floats, is_flat: bool) -> Tables:
    """The faces' tables with the pieces at `moved`, where they lie flat or else keep their slopes."""

    def table(face: int, span: slice) -> Floats:
        old, new, shares = tables.of(face), moved[span], pieces.shares[span]
        rise = new - pieces.levels[span]
        flat, perimeters = (rise != 0) & is_flat, np.maximum.accumulate(old[:, 2])
        # Each piece owns a stretch of the old perimeter, which gets wet as it did before, but `rise` later.
        own, before = perimeters[-1] * shares, perimeters[-1] * (shares.cumsum() - shares)
        wetted = np.where(flat, new + _WETTED_WITHIN, np.interp(before + own, perimeters, old[:, 0]) + rise)
        top = max(wetted.max(), new.max() + _WETTED_WITHIN)
        levels = np.unique(np.concatenate([new, wetted[flat], old[:, 0], [top]]).clip(new.min(), top))
        sloping = (np.interp(levels[:, None] - rise, old[:, 0], perimeters, left=0) - before).clip(0, own)
        level = lengths[face] * shares * ((levels[:, None] - new) / _WETTED_WITHIN).clip(0, 1)
        areas = _below(levels, new, lengths[face] * shares)
        least = areas / (levels - levels[0]).clip(min=1e-12)  # no hydraulic radius exceeds the depth
        perimeter = np.maximum(np.where(flat, level, sloping).sum(axis=1), least)
        were = levels - (0 if is_flat else rise @ shares)
        roughness = [np.interp(were, old[:, 0], column) for column in old.T[ROUGHNESS:]]
        return np.column_stack([levels, areas, perimeter, *roughness])

    return _replacing(tables, pieces, moved, table)


def with_strips(tables: Tables, lengths: Floats, pieces: Pieces, moved: Floats) -> Tables:
    """As `with_sections`, for tables made from a terrain, whose conveyance is the sum of their strips'."""

    def table(face: int, span: slice) -> Floats:
        new, widths = moved[span], lengths[face] * pieces.shares[span]
        floors = np.unique(new)
        # Conveyance bends most just above the lowest ground, the highest, and the top of the tallest step.
        marks = floors[[0, -1, int(np.diff(floors, prepend=floors[0]).argmax())]]
        levels = np.union1d(floors, marks[:, None] + _DEPTHS)
        depths = (levels[1:, None] - new).clip(min=0)
        areas = depths @ widths
        perimeters = areas * (areas / (depths ** (5 / 3) @ widths)) ** 1.5
        return np.column_stack([levels, np.append(0, areas), [perimeters[0], *perimeters]])

    return _replacing(tables, pieces, moved, table)


def _terraces(rows: Floats, size: float) -> tuple[Floats, Floats]:
    """The levels of a table's terraces, and the share that lies at or below each."""
    levels, values = rows[np.diff(rows[:, 0], prepend=-np.inf) > 0, :2].T
    rises = np.diff(levels)
    wet = np.diff(values) / rises / size
    if (np.diff(wet) < -1e-9).any():  # from rounding in the file; pooling the rows keeps their total
        from scipy.optimize import isotonic_regression

        wet = isotonic_regression(wet, weights=rises).x
    return levels, np.append(np.maximum.accumulate(wet).clip(0, 1), 1)


def _below(levels: Floats, floors: Floats, sizes: Floats) -> Floats:
    """The volume or the flow area below each level, over flat pieces of these sizes."""
    below: Floats = (levels[:, None] - floors).clip(min=0) @ sizes
    return below


def _spans(owners: Indices) -> Iterator[tuple[int, slice]]:
    firsts = np.flatnonzero(np.diff(owners, prepend=-1, append=-1)).tolist()
    return ((int(owners[first]), slice(first, end)) for first, end in pairwise(firsts))


def _replacing(
    tables: Tables, pieces: Pieces, moved: Floats, table: Callable[[int, slice], Floats]
) -> Tables:
    """The tables with a new one for each owner of a piece that has moved."""
    has_moved, counts = moved != pieces.levels, np.diff(tables.starts)
    if not has_moved.any():
        return tables
    parts, copied = [], 0
    for owner, span in _spans(pieces.owners):
        if has_moved[span].any():
            parts += [tables.rows[copied : tables.starts[owner]], table(owner, span)]
            counts[owner], copied = len(parts[-1]), tables.starts[owner + 1]
    rows = np.concatenate([*parts, tables.rows[copied:]])
    return replace(tables, starts=np.append(0, counts.cumsum()), rows=rows)
