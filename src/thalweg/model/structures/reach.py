"""Where water can get to, once structures stand on a mesh."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thalweg.model import polygons
from thalweg.model.arrays import Floats, Indices, Mask
from thalweg.model.boundaries import Curve
from thalweg.model.mesh import Mesh
from thalweg.model.solution import Monitor
from thalweg.model.structures.kinds import REGIMES, Breach, Culvert, Gate, Pump, Storage, Structure, Weir
from thalweg.model.structures.links import Link, beds_of, links_of, storages_in, taken_faces


class Ways(NamedTuple):
    """The ways from one cell to another, each in one direction. Storage areas follow the mesh's cells."""

    pairs: Indices  # (ways, 2): from and to
    sills: Floats
    size: int  # the number of cells and storage areas

    def on(self, mesh: Mesh) -> "Ways":
        """Those that neither begin nor end in a storage area."""
        kept = self.pairs.max(axis=1) < mesh.cell_count
        return Ways(self.pairs[kept], self.sills[kept], mesh.cell_count)


def ways_of(mesh: Mesh, structures: Sequence[Structure], time: float | None = None) -> Ways:
    """The inner faces that no weir has taken, and the structures.

    With a `time` in seconds, only those that gravity can then drive water through.
    """
    is_open = mesh.faces.cells[:, 1] >= 0
    is_open[taken_faces(structures)] = False
    beds, pairs, sills = beds_of(mesh, structures), [], []
    for link in links_of(mesh, structures):
        structure = structures[link.structure]
        if time is None or _is_open(structure, time):
            is_one_way = isinstance(structure, Pump) or getattr(structure, "flap", False)
            pairs += [link.cells] if is_one_way else [link.cells, link.cells[::-1]]
            lowest = beds[link.cells[0]] if isinstance(structure, Pump) else beds[[*link.cells]].max()
            sills += [max(link.sill, lowest)] * (1 if is_one_way else 2)
    faces = mesh.faces.cells[is_open]
    every = np.concatenate([faces, faces[:, ::-1], np.array(pairs, faces.dtype).reshape(-1, 2)])
    return Ways(every, np.concatenate([mesh.sills[is_open], mesh.sills[is_open], sills]), len(beds))


def _is_open(structure: Structure, time: float) -> bool:
    match structure:
        case Gate(opening=opening):
            return opening(time) > 0
        case Culvert(barrel=barrel):
            return not barrel.is_blocked
        case Breach():
            return structure.time < time
    return isinstance(structure, Weir)


def pool_behind(
    mesh: Mesh, structures: Sequence[Structure], path: Indices, level: float, time: float
) -> Mask:
    """As `Mesh.pool_behind`, but weirs and flaps keep water out, and open culverts and gates let it in."""
    if not structures:
        return mesh.pool_behind(path, level)
    two_way = [each for each in structures if not getattr(each, "flap", False)]
    ways, faces = ways_of(mesh, two_way, time).on(mesh), mesh.faces_along(path)
    pools = polygons.groups(ways.pairs[ways.sills < level], mesh.cell_count)
    return np.isin(pools, pools[mesh.faces.cells[faces[mesh.sills[faces] < level], 0]])


def changing(structures: Sequence[Structure], start: float, end: float) -> list[Structure]:
    """The gates that move, and the breaches that may form, between two times in seconds."""

    def changes(structure: Structure) -> bool:
        match structure:
            case Gate(opening=opening, height=height):
                return bool(np.ptp(opening.between(start, end).clip(max=height)) > 0)
            case Breach(time=time, level=level):
                return (time <= end or level < np.inf) and time + structure.formation_time >= start
        return False

    return list(filter(changes, structures))


def drains_storage(mesh: Mesh, structures: Sequence[Structure], time: float) -> bool:
    """Whether a storage area starts with water over the sill of a structure that is open at `time`."""
    storages = storages_in(structures)
    if not any(each.level > each.bottom for each in storages):
        return False
    ways = ways_of(mesh, structures, time)
    levels = np.append(np.full(mesh.cell_count, -np.inf), [each.level for each in storages])
    return bool((levels[ways.pairs[:, 0]] > ways.sills).any())


def after(
    structures: Sequence[Structure], monitors: Iterable[Monitor], start_time: float = 0.0
) -> tuple[Structure, ...]:
    """The structures as a run that recorded these `monitors` left them, for one that begins at `start_time`.

    Storage areas keep their levels, pumps stay on, and breaches go on from the size that they had reached.
    """
    last = {each.name.casefold() or each.id: each for each in monitors if each.kind == "structure"}

    def later(structure: Structure) -> Structure:
        own = last.get(structure.name.casefold()) or last.get(structure.id)
        if not (own and len(own.times)) or (own.site and own.site.kind != structure.kind):
            return structure
        match structure:
            case Storage():
                return replace(structure, level=float(own.series["headwater"][-1]))
            case Pump() if "regime" in own.series:
                return replace(structure, running=bool(own.series["regime"][-1] == REGIMES.index("pumping")))
            case Breach() if (began := _began(own)) is not None:
                return replace(structure, time=start_time - float(own.times[-1] - began), level=np.inf)
        return structure

    return tuple(map(later, structures))


def _began(breach: Monitor) -> float | None:
    """When a breach began. A vendor's result shows that only by its flow."""
    if breach.site:
        return breach.site.began
    return next(iter(breach.times[breach.series["discharge"] != 0]), None)


def links_to_given_levels(mesh: Mesh, structures: Sequence[Structure]) -> list[Link]:
    """The links that fill or drain a storage area whose level at the start is given."""
    given = {mesh.cell_count + at for at, each in enumerate(storages_in(structures)) if each.level > -np.inf}
    return [each for each in links_of(mesh, structures) if given & {*each.cells}] if given else []


def held_at(
    mesh: Mesh, structures: Sequence[Structure], time: float, on_river: Collection[int] = ()
) -> tuple[Structure, ...]:
    """The structures for a spin-up: gates as they are at `time`, no new breach, and no storage inflow.

    A storage area that was given a level is shut off, so that the event finds it there. If its id is among
    those `on_river`, it is open, and held at that level.
    """
    cells = {mesh.cell_count + at for at, each in enumerate(storages_in(structures)) if each.id in on_river}
    links = links_to_given_levels(mesh, structures)
    shut = {structures[each.structure] for each in links if not cells & {*each.cells}}

    def held(structure: Structure) -> Structure:
        is_idle = structure.idle_until > time or structure in shut
        structure = replace(structure, idle_until=np.inf if is_idle else -np.inf)
        match structure:
            case Gate(opening=opening):
                return replace(structure, opening=Curve.constant(opening(time)))
            case Breach() if structure.time >= time:
                return replace(structure, time=np.inf, level=np.inf)
            case Storage():
                is_held = structure.id in on_river and structure.level > -np.inf
                return replace(structure, inflow=Curve.constant(0), is_held=is_held)
        return structure

    return tuple(map(held, structures))
