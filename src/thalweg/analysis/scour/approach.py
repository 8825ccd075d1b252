"""The approach section, which lies across the flood before it closes in on a bridge."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from thalweg.analysis.hydraulics import CrossSection, Hydraulics, section_hydraulics
from thalweg.analysis.scour.opening import MOST_SKEW
from thalweg.analysis.section_lines import facing_downstream, lines_across
from thalweg.analysis.sections import Section
from thalweg.errors import ConfigError
from thalweg.model import Frame, Solution
from thalweg.model.arrays import Floats, Indices
from thalweg.model.spatial import Surface
from thalweg.model.structures.sides import length_of

_CLEAR_OF_INLET = 2  # cells
_SMOOTHEST = 1e-6  # Manning's n
_MISSED = 0.05  # of the flow through the opening


class Approach(NamedTuple):
    """An approach section, in metres."""

    section: CrossSection
    distance: float  # from the bridge, in a straight line
    width: float  # of all its water
    depth: float  # the greatest in its channel
    flow: float  # in its channel
    feeds_bridge: bool  # whether the bridge's strongest flow comes through that channel
    onward: Indices  # the cells down the strongest flow from that channel
    doubts: list[str]


class Arriving(NamedTuple):
    """The water in the channel or an overbank of an approach, in SI."""

    flow: float
    width: float  # square to the flow
    depth: float
    manning_n: float

    @property
    def conveyance(self) -> float:
        return float(self.width * self.depth ** (5 / 3) / self.manning_n)


def strongest_path(solution: Solution, cell: int, upstream: bool) -> Indices:
    """The cells from this one along the strongest flow, in a solution with one stored time."""
    assert solution.read_face_flows
    mesh, flows = solution.mesh, solution.read_face_flows(0) * (1 if upstream else -1)
    inner = (mesh.faces.cells[:, 1] >= 0) & (flows != 0)
    giver, taker = np.where(flows[:, None] > 0, mesh.faces.cells, mesh.faces.cells[:, ::-1])[inner].T
    frame = solution.frame()
    # A neighbour that gives a trickle is no way upstream, however strong its own flow.
    order = np.argsort(np.abs(flows[inner]) * (frame.depth * frame.speed)[giver])
    source = dict(zip(taker[order].tolist(), giver[order].tolist(), strict=True))
    path = {cell: None}
    while (cell := source.get(cell, cell)) not in path:
        path[cell] = None
    return np.array([*path])


def banks_of(solution: Solution, line: Floats, channel: Any, terrain: Surface | None) -> tuple[float, float]:
    """Where a line enters and leaves the polygon `channel`. With none, the ground gives the banks."""
    import shapely

    if channel is None:
        return section_hydraulics(solution, [CrossSection(line)], 0, terrain)[0].banks
    path = shapely.LineString(line)
    if not (inside := path.intersection(channel)).length:
        raise ConfigError("the channel's area misses its approach section")
    stations = shapely.line_locate_point(path, shapely.points(shapely.get_coordinates(inside)))
    return float(stations.min()), float(stations.max())


def laid_line(solution: Solution, path: Indices, span: float, deck_width: float, bridges: Indices) -> Floats:
    """A line across the flood, as far upstream as the road reaches into it from each side, on average.

    The flow closes in at about 45 degrees. The line is at least one `span` of the opening away. The flow is
    already contracted near another bridge, so the line goes above any close cell of `bridges`.
    """
    mesh, frame = solution.mesh, solution.frame()
    centres = mesh.centroids[path]
    away, last = np.hypot(*(centres - centres[0]).T), max(len(path) - 1 - _CLEAR_OF_INLET, 0)

    def line_at(distance: float) -> Floats:
        at = [min(int(np.append(away >= distance + deck_width / 2, True).argmax()), last)]
        return lines_across(solution, centres[at], path[at], frame.wet)[0]

    flooded = Section.along(mesh, line_at(span)).integral(frame.wet * frame.storage(mesh)[1] / mesh.areas)
    distance = max(span, (flooded - span) / 2)
    if above := np.flatnonzero(np.isin(path, bridges) & (away < 2 * distance)).max(initial=0):
        return laid_line(solution, path[above:], span, deck_width, bridges)
    return line_at(distance)


def drawn_line(solution: Solution, path: Indices, lines: Sequence[Floats]) -> Floats:
    """The nearest of some lines that the flow to a bridge crosses, turned to run from left to right."""
    crossed = (np.flatnonzero(np.isin(path, Section.along(solution.mesh, each).cells)) for each in lines)
    # A line in the first cell is at the bridge itself.
    places = [int(each.min(initial=len(path))) or len(path) for each in crossed]
    if min(places) == len(path):
        raise ConfigError("no line of the approach crosses the river upstream of the bridge")
    return facing_downstream(solution, [lines[int(np.argmin(places))]])[0]


def approach_on(
    solution: Solution, line: Floats, path: Indices, flow: float, channel: Any, terrain: Surface | None
) -> Approach:
    """The approach along a line. `flow` passes through the opening, and `path` leads up from there."""
    import shapely
    from shapely.ops import substring

    section, mesh = CrossSection(line, banks_of(solution, line, channel, terrain), "approach"), solution.mesh
    (water,), doubts = section_hydraulics(solution, [section], 0, terrain), []
    if water.whole.flow < (1 - _MISSED) * flow:
        doubts.append(
            f"its approach carries only {water.whole.flow / flow:.0%} of the flow through the opening. "
            "Draw one across the whole flood"
        )
    centres = shapely.points(mesh.centroids[path])
    between = substring(shapely.LineString(line), *water.banks)
    feeds = bool((shapely.distance(centres, between) <= np.sqrt(mesh.areas[path])).any())
    distance = float(shapely.LineString(line).distance(centres[0]))
    cells, frame = Section.along(mesh, shapely.get_coordinates(between)).cells, solution.frame()
    strongest = cells[np.nan_to_num(frame.depth * frame.speed)[cells].argmax()]
    onward = strongest_path(solution, int(strongest), upstream=False)
    sizes = water.whole.top_width, water.channel.greatest_depth, water.channel.flow
    return Approach(section, distance, *sizes, feeds, onward, doubts)


def arriving(
    solution: Solution, section: CrossSection, water: Hydraulics, frame: Frame
) -> list[Arriving | None]:
    """The left overbank, the channel and the right overbank. One that passes nothing downstream is None."""
    assert solution.manning_n is not None
    cut = Section.along(solution.mesh, section.path)
    edges = np.array([0, *water.banks, length_of(section.path)])
    depths = (frame.storage(solution.mesh)[0] / solution.mesh.areas)[cut.cells]
    runs = (cut.ends[:, 1] - cut.ends[:, 0]) @ (1, 1j)
    velocity = frame.velocity[cut.cells] @ (1, 1j) * np.exp(-1j * np.angle(runs))
    found: list[Arriving | None] = []
    for part, start, end in zip((water.left, water.channel, water.right), edges[:-1], edges[1:], strict=True):
        areas = np.diff(cut.stations.clip(start, end))[:, 0] * cut.shares * depths
        if part.flow <= 0 or not part.area or not areas.any():
            found.append(None)
            continue
        mean = areas @ velocity
        skew = min(np.arctan2(abs(mean.real), abs(mean.imag)), MOST_SKEW)
        n = max(float(np.average(solution.manning_n[cut.cells], weights=areas)), _SMOOTHEST)
        found.append(Arriving(part.flow, float(part.top_width * np.cos(skew)), part.area / part.top_width, n))
    return found
