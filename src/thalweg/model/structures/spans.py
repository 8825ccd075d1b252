"""A bridge as the faces that follow its line, each cut into strips of level ground under a level deck."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thalweg.errors import ConfigError
from thalweg.model.arrays import Floats, Indices
from thalweg.model.mesh import Mesh
from thalweg.model.structures.gaps import gap_strips
from thalweg.model.structures.kinds import Structure
from thalweg.model.structures.links import taken_faces
from thalweg.model.structures.obstacles import Bridge, Obstruction, Pier
from thalweg.model.structures.sides import end_directions, length_of, sides_along, stations_of
from thalweg.model.tracing import trace_line

NO_DECK = 1e9  # m: the low chord and the top of a strip that lies beyond a deck's end

STRIP = np.dtype([(name, "f8") for name in ("width", "ground", "low_chord", "top")])
SPAN = np.dtype(
    [
        *[(name, "i8") for name in ("first_strip", "end_strip")],
        *[(name, "f8") for name in ("width", "coefficient", "entrance_loss")],  # the bridge's
        ("n", "f8"),  # of its underside, or -1 for the bed's
        ("blockage", "f8"),  # the share of its opening that piers fill
        *[(name, "f8") for name in ("along_x", "along_y")],  # the direction of the bridge's line there
        # Each step sets these two, for the whole bridge.
        ("skew_cosine", "f8"),
        ("constriction", "f8"),  # 1 less the valley's mean speed over the speed at the bridge's line
    ]
)

MOST_BLOCKAGE = 0.5  # of a section, by piers
_CHORD_STEP, _MOST_STEPS = 0.05, 8  # a deck that slopes within a face is cut into steps of this many metres
_MOST_GROUND_STEPS = 12
_AT_END = 0.01  # m
_SHARED = 0.5  # of a face: two structures that each cover more of it lie on each other


class Crossing(NamedTuple):
    """The inner faces that follow a structure's line."""

    faces: Indices
    headwater: Indices  # the cell on the left of each
    stations: Floats  # (faces, 2); the first and the last face may reach beyond the line
    covered: Floats  # the share of each face that the line covers


class Decks(NamedTuple):
    """All the decks of a case. A span is the part of one that lies along one face."""

    span_of_face: NDArray[Any]  # or -1; empty with no bridges
    spans: NDArray[Any]  # SPAN
    strips: NDArray[Any]  # STRIP

    @classmethod
    def none(cls) -> "Decks":
        return cls(np.zeros(0, "i4"), np.zeros(0, SPAN), np.zeros(0, STRIP))


def crossing_of(mesh: Mesh, structure: Bridge | Obstruction) -> Crossing:
    """The faces along a line, which is drawn out by a cell so that they reach past both of its ends."""
    line = structure.line
    cells = (mesh.cell_around(*point) for point in line[[0, -1]])
    before, after = (1e-3 if cell is None else float(np.sqrt(mesh.areas[cell])) for cell in cells)
    first, last = end_directions(line)
    near, far = (
        np.vstack([line[0] - by * before * first, line, line[-1] + by * after * last]) for by in (1, 4)
    )
    left, right = sides_along(mesh, near)
    assert left.faces is not None
    # The sides' stations are stretched to the ends of the drawn-out line, which are not the deck's.
    points = mesh.nodes[trace_line(mesh, near)]
    along, true = left.stations - before, stations_of(points, far) - 4 * before
    for end, nodes in ((0, slice(2)), (-1, slice(-2, None))):
        if min(*left.cells[nodes], *right.cells[nodes]) >= 0 and mesh.cell_around(*near[end]) is not None:
            along[nodes] = true[nodes]
    # A face that zigzags away from a node at the deck's end takes none of the opening.
    for end, station in ((0, 0.0), (-1, length_of(line))):
        along[np.hypot(*(points - line[end]).T) < _AT_END] = station
    along = np.maximum.accumulate(along)
    stations = np.column_stack([along[:-1], along[1:]])
    covered = np.diff(stations.clip(0, length_of(line)))[:, 0] / np.diff(stations)[:, 0].clip(min=1e-9)
    kept = (left.cells >= 0) & (right.cells >= 0) & (covered > 1e-6)
    if not kept.any():
        raise ConfigError(f"{structure.target} lies nowhere with cells on both sides")
    return Crossing(left.faces[kept], left.cells[kept], stations[kept], covered[kept])


def crossings_of(mesh: Mesh, structures: Sequence[Structure]) -> dict[Bridge, Crossing]:
    """Each bridge's own faces. Where two structures meet on a face, it goes to the one that covers more."""
    found = {each: crossing_of(mesh, each) for each in structures if isinstance(each, Bridge)}
    owners: dict[int, tuple[float, Structure]] = {
        face: (1.0, each) for each in (structures if found else ()) for face in taken_faces([each]).tolist()
    }
    for bridge, crossing in found.items():
        for face, covered in zip(crossing.faces.tolist(), crossing.covered, strict=True):
            share, other = owners.get(face, (0.0, bridge))
            if other is not bridge and min(share, covered) > _SHARED + 1e-6:
                where = mesh.reference.describe(*mesh.nodes[mesh.faces.nodes[face]].mean(axis=0))
                raise ConfigError(
                    f"{other.target} and {bridge.target} follow the same face, at {where}; end one where "
                    "the other begins, or make them one bridge, with its low chord in the ground where "
                    "it is solid"
                )
            if covered > share:
                owners[face] = covered, bridge
    for bridge, crossing in found.items():
        is_own = np.array([owners[face][1] is bridge for face in crossing.faces.tolist()])
        if not is_own.any():
            raise ConfigError(f"other structures take every face of {bridge.target}; use finer cells")
        found[bridge] = Crossing(*(each[is_own] for each in crossing))
    return found


def decks_of(mesh: Mesh, structures: Sequence[Structure], faces: Indices) -> Decks:
    """The spans of bridges and then of gaps between buildings, for the mesh's `faces` in that order."""
    bridges = _bridge_decks(mesh, structures, faces)
    if (gaps := mesh.constrictions) is None or not mesh.subgrid:
        return bridges
    widths, ground, roofs = gap_strips(mesh.subgrid.sections, mesh.subgrid.face_lengths, gaps)
    ground = np.maximum(ground, mesh.sills[gaps["face"], None])
    roofs = np.maximum(roofs, ground)
    strips, spans = np.zeros(widths.shape, STRIP), np.zeros(len(widths), SPAN)
    strips["width"], strips["ground"], strips["top"] = widths, ground, roofs.clip(max=NO_DECK)
    strips["low_chord"] = np.where(roofs < NO_DECK, ground, NO_DECK)
    starts = len(bridges.strips) + widths.shape[1] * np.arange(len(spans) + 1)
    spans["first_strip"], spans["end_strip"] = starts[:-1], starts[1:]
    blocked = 1 - gaps["opening"] / gaps["approach"]
    spans["entrance_loss"] = (Bridge.entrance_loss - gaps["taken"] / blocked).clip(min=0)
    spans["width"], spans["coefficient"] = gaps["length"], Bridge.coefficient
    spans["n"], spans["skew_cosine"] = -1, 1
    span_of_face = np.full(len(mesh.faces.cells), -1, "i4")
    span_of_face[gaps["face"]] = len(bridges.spans) + np.arange(len(spans))
    span_of_face = span_of_face[faces]
    if len(bridges.spans):
        span_of_face = np.where(bridges.span_of_face < 0, span_of_face, bridges.span_of_face)
    return Decks(span_of_face, np.append(bridges.spans, spans), np.append(bridges.strips, strips))


def _bridge_decks(mesh: Mesh, structures: Sequence[Structure], faces: Indices) -> Decks:
    if not (crossings := crossings_of(mesh, structures)):
        return Decks.none()
    span_of_face = np.full(len(mesh.faces.cells), -1, "i4")
    spans, strips, count = list[tuple[float, ...]](), [], 0
    for bridge, crossing in crossings.items():
        own = strips_of(mesh, bridge, crossing)
        blockage = _blockage(mesh, bridge, structures, np.concatenate(own))
        numbers = bridge.width, bridge.coefficient, bridge.entrance_loss, -1 if bridge.n is None else bridge.n
        directions = _directions_at(bridge.line, crossing.stations.mean(axis=1))
        for face, along, direction in zip(crossing.faces, own, directions, strict=True):
            span_of_face[face] = len(spans)
            spans.append((count, count + len(along), *numbers, blockage, *direction, 1.0, 0.0))
            count += len(along)
        strips += own
    return Decks(span_of_face[faces], np.array(spans, SPAN), np.concatenate(strips))


def strips_of(mesh: Mesh, bridge: Bridge, crossing: Crossing) -> list[NDArray[Any]]:
    """The `STRIP`s of each face.

    A table does not say where along a face its ground lies. The lowest is put under the highest low chord,
    as a channel is under its opening, and the highest beyond the deck's ends.
    """
    found = []
    for face, (start, end) in zip(crossing.faces, crossing.stations, strict=True):
        widths, chords, tops = _deck_between(bridge, start, end)
        order = np.lexsort((-chords, chords == NO_DECK))
        deck_ends = np.cumsum(widths[order])
        shares, levels = _ground_along(mesh, face)
        cuts = np.union1d(np.append(0, deck_ends), shares[:-1] * deck_ends[-1])
        middles = (cuts[:-1] + cuts[1:]) / 2
        piece = order[np.searchsorted(deck_ends, middles)]
        strips = np.zeros(len(middles), STRIP)
        strips["width"], strips["low_chord"], strips["top"] = np.diff(cuts), chords[piece], tops[piece]
        strips["ground"] = levels[np.searchsorted(shares[:-1] * deck_ends[-1], middles)]
        found.append(strips[strips["width"] > 1e-6])
    return found


def opening_of(strips: NDArray[Any]) -> float:
    """The area in m2 between the ground and the low chord."""
    heights = (strips["low_chord"] - strips["ground"]).clip(min=0) * (strips["low_chord"] < NO_DECK)
    return float(strips["width"] @ heights)


def station_under(bridge: Bridge, point: Floats) -> float | None:
    """The station of a point that lies under a bridge's deck."""
    import shapely

    line, place = shapely.LineString(bridge.line), shapely.Point(point)
    is_under = line.buffer(bridge.width / 2 + 1e-3, cap_style="flat").contains(place)
    return float(line.project(place)) if is_under else None


def _directions_at(line: Floats, stations: Floats) -> Floats:
    """The unit vectors along a line at some stations."""
    legs = np.diff(line, axis=0)
    legs = legs[legs.any(axis=1)]
    lengths = np.hypot(*legs.T)
    directions: Floats = (legs / lengths[:, None])[np.searchsorted(np.cumsum(lengths)[:-1], stations)]
    return directions


def _deck_between(bridge: Bridge, start: float, end: float) -> tuple[Floats, Floats, Floats]:
    """The width, low chord and top of each level piece of a deck between two stations."""
    length = length_of(bridge.line)
    bends = np.concatenate([bridge.low_chord[:, 0], bridge.deck[:, 0], [start, end, 0, length]])
    cuts = [start]
    for first, last in pairwise(np.unique(bends.clip(start, end))):
        rise = np.ptp(bridge.levels_at(first + (last - first) * np.array([1e-6, 1 - 1e-6])), axis=1).max()
        cuts += np.linspace(first, last, 2 + min(int(rise / _CHORD_STEP), _MOST_STEPS - 1))[1:].tolist()
    middles = np.add(cuts[:-1], cuts[1:]) / 2
    chords, tops = np.where((middles > 0) & (middles < length), bridge.levels_at(middles), NO_DECK)
    return np.diff(cuts), chords, np.maximum(chords, tops)


def _ground_along(mesh: Mesh, face: int) -> tuple[Floats, Floats]:
    """A face's ground as rising steps: the share of the face up to the end of each, and its level."""
    sill = mesh.sills[face]
    if not mesh.subgrid:
        # On a slope the sill is half a cell's fall above the ground, which would take that from the opening.
        level = sill if mesh.node_bed is None else mesh.node_bed[mesh.faces.nodes[face]].mean()
        return np.ones(1), np.clip([level], mesh.bed[mesh.faces.cells[face]].min(), sill)
    sections = mesh.subgrid.sections
    levels, areas = sections.rows[sections.starts[face] : sections.starts[face + 1], :2].T
    wet = np.diff(areas) / np.diff(levels).clip(min=1e-9) / mesh.subgrid.face_lengths[face]
    shares = np.append(np.maximum.accumulate(wet).clip(max=1), 1)
    if len(shares) > _MOST_GROUND_STEPS:  # merged at their mean level, which keeps the area above them
        sums = np.append(0, np.cumsum(np.diff(shares, prepend=0) * levels))
        even = np.linspace(0, 1, _MOST_GROUND_STEPS + 1)
        shares, levels = even[1:], np.diff(np.interp(even, np.append(0, shares), sums)) * _MOST_GROUND_STEPS
    return shares, np.maximum(levels, sill)


def _blockage(mesh: Mesh, bridge: Bridge, structures: Sequence[Structure], strips: NDArray[Any]) -> float:
    """The share of a bridge's opening that piers fill. Those that stand behind each other count once."""
    found = []
    for pier in (each for each in structures if isinstance(each, Pier)):
        for point in pier.line:
            station, cell = station_under(bridge, point), mesh.cell_at(*point)
            if station is not None and cell is not None:
                levels = np.linspace(mesh.bed[cell], np.interp(station, *bridge.low_chord.T), 9)
                width = np.interp(levels, pier.width.x, pier.width.y).mean()
                found.append((station - width / 2, station + width / 2, max(levels[-1] - levels[0], 0)))
    area, reached = 0.0, -np.inf
    for first, last, height in sorted(found):
        area, reached = area + max(last - max(first, reached), 0) * height, max(reached, last)
    return min(area / max(opening_of(strips), 1e-9), MOST_BLOCKAGE)
