"""Pools that start below their spill level. Their storage is for the flood, so a spin-up must not fill it."""

import numpy as np

from thalweg.model import Case, ExitLevel, Frame, RatingCurve
from thalweg.model.arrays import Floats
from thalweg.model.boundaries import Exit
from thalweg.model.polygons import groups
from thalweg.model.starts import during_run, inflow_curves
from thalweg.model.structures.links import storages_in
from thalweg.model.structures.reach import links_to_given_levels, ways_of

_NEGLIGIBLE = 0.05  # of the event's inflow: a scour hole or a ditch holds less
_SAME_LEVEL = 0.01  # m


def fills_a_reservoir(case: Case, spun_up: Frame) -> bool:
    """Whether the state `spun_up` has filled storage that the project's start had left for the flood."""
    start, mesh, time = case.start, case.mesh, case.settings.start_time
    has_exit = any(isinstance(each.condition, Exit) for each in case.boundaries)
    if not (has_exit and isinstance(start, Frame) and start.wet.any()):
        return False
    spills = _spill_levels(case)
    # What lies under an exit's level would fill from there.
    held = [each.condition.level(time) for each in case.boundaries if isinstance(each.condition, ExitLevel)]
    has_room = spills > np.maximum(start.wse, max(held, default=-np.inf))
    before, after = (mesh.storage_at(wse)[0] for wse in (start.wse, np.minimum(spun_up.wse, spills)))
    taken = (after - before)[np.isin(spills, spills[has_room])].sum()
    return bool(taken > _NEGLIGIBLE * _inflow_volume(case) > 0)


def storages_on_river(case: Case, spun_up: Frame) -> set[int]:
    """The ids of the shut storage areas that the water of `spun_up` would pass through, or that join those.

    The spin-up has then dammed the river, and its state is no base flow.
    """
    count, storages = case.mesh.cell_count, storages_in(case.structures)
    if not (links := links_to_given_levels(case.mesh, case.structures)):
        return set()
    ways = ways_of(case.mesh, case.structures, case.settings.start_time)
    levels = np.append(np.fmax(spun_up.wse, case.mesh.bed), [each.level for each in storages])
    is_shut = np.isin(ways.pairs, [each.cells for each in links]).all(axis=1) & (ways.pairs >= count).any(
        axis=1
    )
    (sources, targets), sills = ways.pairs[is_shut].T, ways.sills[is_shut]
    enters = (levels[sources] > np.maximum(sills, levels[targets])) & (targets >= count)
    # Each way in, against each way out of the same area.
    leaves = levels[sources[enters], None] > np.maximum(sills, levels[targets]) + _SAME_LEVEL
    passed = targets[enters][(leaves & (targets[enters, None] == sources)).any(axis=1)] - count
    chains = groups(ways.pairs[(ways.pairs >= count).all(axis=1)] - count, len(storages))
    return {each.id for each, chain in zip(storages, chains, strict=True) if chain in chains[passed]}


def _inflow_volume(case: Case) -> float:
    start, end = case.settings.start_time, case.settings.end_time
    rain = sum(each.depths_between(start, end) @ each.areas_under(case.mesh.areas) for each in case.rains)
    return float(rain) + sum(
        float(np.trapezoid(during_run(case, each).clip(min=0), np.clip([start, *each.x, end], start, end)))
        for each in inflow_curves(case)
    )


def _spill_levels(case: Case) -> Floats:
    """The level at which each cell's water would spill towards an exit, or infinity if it never would."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

    mesh, ways = case.mesh, ways_of(case.mesh, case.structures, case.settings.start_time)
    pairs, sills, outside = [ways.pairs], [ways.sills], ways.size
    for boundary in (each for each in case.boundaries if isinstance(each.condition, Exit)):
        faces, condition, crest = mesh.faces_along(boundary.nodes), boundary.condition, -np.inf
        if isinstance(condition, RatingCurve) and condition.level.x[0] <= 0:
            crest = condition.level(0)
        pairs.append(np.column_stack([mesh.faces.cells[faces, 0], np.full(len(faces), outside)]))
        sills.append(mesh.sills[faces].clip(min=crest))
    # The way out with the lowest highest sill follows the least spanning tree. Weights are ranks from 1,
    # and two cells that share several faces are joined by the lowest.
    levels, ranks = np.unique(np.concatenate(sills), return_inverse=True)
    order = np.argsort(ranks)
    ends, first = np.unique(np.sort(np.concatenate(pairs))[order], axis=0, return_index=True)
    graph = coo_array((ranks[order][first] + 1.0, ends.T), shape=(outside + 1, outside + 1))
    tree = minimum_spanning_tree(graph)
    reached, parents = breadth_first_order(tree, outside, directed=False)
    cells, spills = reached[1:], np.append(np.full(outside, np.inf), -np.inf)
    spills[cells] = levels[(tree + tree.T)[cells, parents[cells]].astype(int) - 1]
    for cell, parent in zip(cells.tolist(), parents[cells].tolist(), strict=True):
        spills[cell] = max(spills[cell], spills[parent])
    return spills[: mesh.cell_count]
