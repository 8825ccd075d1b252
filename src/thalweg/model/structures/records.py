"""Structures as the arrays of records that the solver's kernels read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thalweg.model.arrays import Floats
from thalweg.model.boundaries import Curve
from thalweg.model.mesh import Mesh
from thalweg.model.structures.barrels import DISCHARGES, TAILWATERS, Rating, rating_of
from thalweg.model.structures.kinds import Breach, Culvert, Gate, Passage, Pump, Storage, Structure, Weir
from thalweg.model.structures.links import Link, beds_of, crest_of, links_of, storages_in
from thalweg.model.structures.obstacles import Bridge, Obstruction, Pier
from thalweg.model.structures.sides import direction_at, end_directions

WEIR, BREACH, CULVERT, GATE, PUMP, STORAGE, OBSTACLE = range(7)

_NUMBERS = (
    "idle_until",
    *("coefficient", "drowned_coefficient", "weir_coefficient", "design_head"),
    "count",  # of barrels or gates
    *("width", "height"),  # of a gate, or of a breach's bottom and from there to the crest
    *("station", "top", "slope_before", "slope_after", "time", "formation_time"),  # of a breach
    *("on_level", "off_level"),  # of a pump; the first also sets off a breach
)
# A structure has the links from `first` up to `end`. A culvert has two ratings, of which one is in reverse.
STRUCTURE = np.dtype(
    [
        *[(name, "i8") for name in ("kind", "first", "end", "rating", "cell")],
        *[(name, "f8") for name in _NUMBERS],
        *[(name, "?") for name in ("flap", "is_held")],
    ],
    align=True,
)
END = np.dtype(
    [
        ("cell", "i8"),
        *[(name, "f8") for name in ("x", "y")],  # the unit vector from the cell into the structure
        *[(name, "f8") for name in ("arm_x", "arm_y")],  # from the cell's centre to where the water leaves it
        ("width", "f8"),  # of the cell, across the flow
    ],
    align=True,
)
LINK = np.dtype(
    [
        ("breach", "i8"),
        *[(name, "i8") for name in ("first_piece", "end_piece")],
        ("face", "i8"),  # whose place it takes, or -1
        ("length", "f8"),  # of its crest, or else its share of the structure's flow
        ("sill", "f8"),
        ("floor", "f8"),  # the higher of its cells' beds
        ("approach", "f8"),  # 1 if the approaching flow counts, and otherwise 0
        ("friction", "f8"),  # n squared times the distance between its cells, for the flow over its crest
    ],
    align=True,
)
PIECE = np.dtype([(name, "f8") for name in ("start", "end", "start_level", "end_level")])
_SHAPES = (DISCHARGES, TAILWATERS, DISCHARGES, (TAILWATERS, DISCHARGES), DISCHARGES, TAILWATERS)
RATING = np.dtype([(name, "f8", shape) for name, shape in zip(Rating._fields, _SHAPES, strict=True)])


class Records(NamedTuple):
    """All that is constant in a case's structures. Cells and faces have the mesh's numbers."""

    structures: NDArray[Any]  # STRUCTURE
    links: NDArray[Any]  # LINK
    ends: NDArray[Any]  # END, (links, 2): on the side of the headwater, and of the tailwater
    pieces: NDArray[Any]  # PIECE: the links' crests
    ratings: NDArray[Any]  # RATING


def curve_of(structure: Structure) -> Curve:
    """The one curve that a structure's law reads."""
    match structure:
        case Gate(opening=curve) | Pump(flow=curve) | Breach(progression=curve) | Storage(inflow=curve):
            return curve
    return Curve.constant(0)


def records_of(mesh: Mesh, manning_n: Floats, structures: Sequence[Structure]) -> Records:
    """The records of some structures, on a mesh whose cells have these n."""
    links, by_id = links_of(mesh, structures), {each.id: each for each in structures}
    rows, ratings = np.zeros(len(structures), STRUCTURE), list[Rating]()
    starts = np.searchsorted([link.structure for link in links], np.arange(len(rows) + 1))
    rows["first"], rows["end"] = starts[:-1], starts[1:]
    rows["idle_until"] = [each.idle_until for each in structures]
    for row, structure in zip(rows, structures, strict=True):
        for name, value in _numbers_of(structure, by_id).items():
            row[name] = value
        if isinstance(structure, Culvert) and not structure.barrel.is_blocked:
            row["rating"] = len(ratings)
            ratings += [rating_of(structure.barrel), rating_of(structure.barrel, not structure.flap)]
    rows["cell"][rows["kind"] == STORAGE] = mesh.cell_count + np.arange(len(storages_in(structures)))

    made, ends = np.zeros(len(links), LINK), np.zeros((len(links), 2), END)
    pieces, beds = list[tuple[float, ...]](), beds_of(mesh, structures)
    for row, pair, link in zip(made, ends, links, strict=True):
        owner = structures[link.structure]
        passage = by_id[owner.weir] if isinstance(owner, Breach) else owner
        assert isinstance(passage, Passage)
        row["first_piece"] = len(pieces)
        if isinstance(passage, Weir):
            pieces += map(tuple, crest_of(mesh, passage, link))
        row["end_piece"], row["breach"], row["face"] = len(pieces), link.breach, link.face
        row["length"], row["sill"], row["floor"] = link.end - link.start, link.sill, beds[[*link.cells]].max()
        row["approach"] = passage.approach and not (
            isinstance(passage, Weir) and max(link.cells) >= mesh.cell_count
        )
        pair[:] = [_end_of(mesh, passage, link, side) for side in (0, 1)]
        if isinstance(passage, Weir) and max(link.cells) < mesh.cell_count:
            distance, width = (
                np.abs(pair["arm_x"] * pair["x"] + pair["arm_y"] * pair["y"]).sum(),
                pair["width"].min(),
            )
            row["friction"] = (
                (manning_n[[*link.cells]] ** 2).mean() * distance * min(row["length"] / width, 1) ** 2
            )
    return Records(
        rows, made, ends, np.array(pieces, PIECE), np.array([tuple(each) for each in ratings], RATING)
    )


def _numbers_of(structure: Structure, by_id: dict[int, Structure]) -> dict[str, float]:
    def own(*names: str) -> dict[str, float]:
        return {name: getattr(structure, name) for name in names}

    match structure:
        case Weir():
            return {"kind": WEIR, **own("coefficient", "design_head")}
        case Breach(side_slopes=(before, after)):
            weir = by_id[structure.weir]
            assert isinstance(weir, Weir)
            top = weir.crest_at(structure.station)
            shape = {
                "top": top,
                "height": max(top - structure.bottom, 0),
                "slope_before": before,
                "slope_after": after,
            }
            timing = {"on_level": structure.level, **own("time", "formation_time")}
            return {"kind": BREACH, **own("coefficient", "station", "width"), **shape, **timing}
        case Culvert(barrel=barrel):
            return {"kind": CULVERT, "count": structure.barrels * (not barrel.is_blocked), **own("flap")}
        case Gate():
            coefficients = own("coefficient", "drowned_coefficient", "weir_coefficient")
            return {"kind": GATE, "count": structure.gates, **coefficients, **own("width", "height", "flap")}
        case Pump():
            return {"kind": PUMP, **own("on_level", "off_level")}
        case Storage():
            return {"kind": STORAGE, **own("is_held")}
        case Bridge() | Pier() | Obstruction():  # they have no links, and a term of their own
            return {"kind": OBSTACLE}
    raise TypeError(f"the solver has no law for {structure.target}")


def _end_of(mesh: Mesh, passage: Passage, link: Link, side: int) -> tuple[float, ...]:
    """An `END`. Water that has no face to leave by leaves as if by one, half a cell from the centre."""
    cell, face, sign = link.cells[side], link.faces[side], 1 - 2 * side
    if cell >= mesh.cell_count:
        return cell, 0, 0, 0, 0, 0
    width = float(np.sqrt(mesh.areas[cell]))
    if isinstance(passage, Weir):
        along = direction_at(passage.line, (link.start + link.end) / 2)
        direction = sign * np.array([along[1], -along[0]])
    else:
        direction = sign * end_directions(passage.line)[side]
    if face < 0:
        return cell, *direction, *(direction * width / 2), width
    first, last = mesh.nodes[mesh.faces.nodes[face]]
    (dx, dy), centre = last - first, (mesh.subgrid.centres if mesh.subgrid else mesh.centroids)[cell]
    width = float(np.hypot(dx, dy))
    outward = np.array([dy, -dx]) / width * (1 if mesh.faces.cells[face, 0] == cell else -1)
    return cell, *outward, *((first + last) / 2 - centre), width
