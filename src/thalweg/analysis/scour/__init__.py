"""Scour at a result's bridges and piers by HEC-18, each place at its own worst stored time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from thalweg.analysis.hydraulics import section_hydraulics
from thalweg.analysis.places import brief
from thalweg.analysis.scour import approach as approaches
from thalweg.analysis.scour.abutments import ABUTMENTS, abutment_scour, relief_abutment_scour
from thalweg.analysis.scour.approach import Approach
from thalweg.analysis.scour.contraction import PARTS, contracted, contraction_scour
from thalweg.analysis.scour.equations import FINEST_D50
from thalweg.analysis.scour.estimates import Estimate
from thalweg.analysis.scour.opening import Opening, passing, without_overflow
from thalweg.analysis.scour.piers import (
    Single,
    blocked_width,
    cell_ahead,
    cell_before_deck,
    local_scour,
    meeting,
    singles_of,
    under_bridge,
)
from thalweg.analysis.series import structures_in
from thalweg.errors import ConfigError, UnsupportedFeatureError
from thalweg.model import Monitor, Solution
from thalweg.model.arrays import Floats, Indices
from thalweg.model.guides import ACROSS_CHANNEL, size_across
from thalweg.model.spatial import Surface
from thalweg.model.structures import REGIMES, Bridge, Pier
from thalweg.model.structures.sides import length_of
from thalweg.model.structures.sites import obstacle_at
from thalweg.model.structures.spans import crossing_of, station_under

NOT_INCLUDED = (
    "long-term degradation and channel migration",
    "debris, footings and pile groups",
    "dunes over 3 m high",
    "piers that are in the terrain or are holes in the mesh",
)

_RELIEF = "relief opening"
_COARSEST_D50 = 0.3  # m
_LOW_FLOW = 0.1  # of a bridge's greatest: at such times the water is too shallow for the equations
_MISSED = 0.03  # of a peak flow, or of an opening
_SHALLOWER = 0.8  # of the channel's depth: an opening that is deeper holds a channel
_FEWEST_CELLS = 2.5  # across a channel: fewer share the flow poorly between it and its overbanks
_COARSER = 1.7  # times the cells that a mesh from a terrain gives a channel
_NO_FLOW = 1e-6  # m3/s


class Crossed(NamedTuple):
    """A bridge's two sections, in metres."""

    opening: Opening
    banks: tuple[float, float]  # along the bridge's line
    way: float  # 1 if the water passes from the left of that line to its right, and otherwise -1
    approach: Approach
    is_relief: bool  # on a floodplain, away from the channel


@dataclass
class Scour:
    """The worst scour at each place, and the sections that it was worked out from."""

    estimates: list[Estimate] = field(default_factory=list)
    sections: dict[str, Crossed] = field(default_factory=dict)  # by the bridge's name
    doubts: list[str] = field(default_factory=list)  # beyond those of each estimate
    warnings: list[str] = field(default_factory=list)  # likewise

    def sentences(self, kind: Literal["doubts", "warnings"]) -> list[str]:
        """All of one kind, each with its place."""
        of_places = (f"{each.title}: {text}" for each in self.estimates for text in getattr(each, kind))
        return [f"At {each}." for each in (*getattr(self, kind), *of_places)]


def check_d50(d50: float) -> None:
    """Refuse a grain size, in metres, that the equations don't cover."""
    if d50 < FINEST_D50:
        raise ConfigError(
            "the equations hold from 0.2 mm up. A finer bed is cohesive, and its scour is not included; "
            "HEC-18 takes 0.2 mm as a cautious stand-in"
        )
    if d50 > _COARSEST_D50:
        raise ConfigError(f"{1e3 * d50:g} mm is a boulder, and the equations are for sand and gravel")


def has_obstacles(solution: Solution) -> bool:
    return any(each.site and each.site.kind in (Bridge.kind, Pier.kind) for each in structures_in(solution))


def obstacles_in(solution: Solution) -> list[tuple[Bridge | Pier, Monitor]]:
    """A result's bridges and groups of piers. There is at least one."""
    found = []
    for monitor in structures_in(solution):
        if monitor.site and monitor.site.kind in (Bridge.kind, Pier.kind):
            if not (obstacle := obstacle_at(monitor.site, monitor.id, monitor.name)):
                raise UnsupportedFeatureError(
                    "this result holds no sizes of its bridges and piers; run it again"
                )
            found.append((obstacle, monitor))
    if not (found and solution.read_face_flows and solution.manning_n is not None):
        raise UnsupportedFeatureError(
            "scour needs a result of Thalweg's own engine, with a `bridge` or a `pier` in its model"
        )
    return found


def estimate_scour(
    solution: Solution,
    d50: float,
    approach: Sequence[Floats] = (),
    channel: Any = None,
    terrain: Surface | None = None,
) -> Scour:
    """The scour at every bridge and pier. Whether the run is sound is not judged here.

    Args:
        solution: A result of the embedded engine.
        d50: The bed's median grain size, in metres.
        approach: Lines in metres, of which each bridge takes the nearest upstream. By default one is laid.
        channel: A shapely polygon in metres, whose edges are the banks. By default the ground gives them.
        terrain: The ground that the mesh was made from.
    """
    check_d50(d50)
    obstacles, scour = obstacles_in(solution), Scour()
    groups = (each for each, _ in obstacles if isinstance(each, Pier))
    piers = [pier for group in groups for pier in singles_of(solution, group, terrain)]
    every = [pier.name for pier in piers]
    decks = {
        each: crossing_of(solution.mesh, each).faces for each, _ in obstacles if isinstance(each, Bridge)
    }
    for bridge, monitor in obstacles:
        if not isinstance(bridge, Bridge):
            continue
        stations = [station_under(bridge, each.point) for each in piers]
        own = [(pier, at) for pier, at in zip(piers, stations, strict=True) if at is not None]
        piers = [pier for pier, at in zip(piers, stations, strict=True) if at is None]
        name, opening = f"bridge {bridge.name or bridge.id}", Opening.of(solution, bridge, monitor, terrain)
        flows = {at: float(opening.face_flows(solution, at).sum()) for at in solution.peak_indices}
        peak = max(flows, key=lambda at: abs(flows[at]))
        scour.doubts += [f"{name}: {each}" for each in _missed(solution, monitor, flows[peak])]
        if abs(flows[peak]) < _NO_FLOW or not opening.is_open.any():
            scour.warnings.append(f"{name}: no water passes under it")
            continue
        others = solution.mesh.faces.cells[[at for each in decks if each is not bridge for at in decks[each]]]
        try:
            crossed = _crossed(solution.only([peak]), opening, others, approach, channel, terrain)
        except ConfigError as error:
            raise ConfigError(f"{name}: {error}") from error
        scour.sections[name] = crossed
        scour.warnings += [f"{name}: {each}" for each in _cautions(solution, crossed)]
        doubts = *crossed.approach.doubts, *_coarse_channel(solution, crossed)
        scour.doubts += [f"{name}: {each}" for each in doubts]
        times = (at for at, flow in flows.items() if flow / flows[peak] >= _LOW_FLOW)
        found = _worst(
            each for at in times for each in _at_bridge(solution, at, name, crossed, own, d50, terrain)
        )
        scour.estimates += found
        for place in sorted({*ABUTMENTS.values()} - {each.place for each in found}):
            scour.warnings.append(f"{name}, {place}: the flow does not close in on it, so no scour is given")
    if piers:
        scour.estimates += _worst(
            each for at in solution.peak_indices for each in _alone(solution, at, piers)
        )
    wet = {each.place for each in scour.estimates}
    scour.warnings += [f"{name}: the flood does not reach it" for name in every if name not in wet]
    return scour


def _worst(estimates: Iterable[Estimate]) -> list[Estimate]:
    """The deepest at each place, with the parts of the opening first. Among equals, the one of most flow."""

    def severity(one: Estimate) -> tuple[float, float]:
        # An abutment's depth is measured from the channel's bed at one time, and its overbank's at another.
        depth = -one.values["scoured bed"] if one.place in ABUTMENTS.values() else one.depth
        return depth, one.values.get("Q2", 0)

    worst: dict[str, Estimate] = {}
    for each in estimates:
        worst[each.place] = max(worst.get(each.place, each), each, key=severity)
    first = *PARTS, _RELIEF, *ABUTMENTS.values()
    return sorted(worst.values(), key=lambda each: (*first, each.place).index(each.place))


def _missed(solution: Solution, monitor: Monitor, stored_peak: float) -> Iterator[str]:
    """What the solver recorded at a bridge through an event, and the stored times don't show."""
    if solution.steady:
        return
    flows = monitor.series["discharge"] * (np.sign(stored_peak) or 1)
    again = "Run it again with a shorter output_interval"
    if abs(stored_peak) + _NO_FLOW < (1 - _MISSED) * (peak := np.abs(flows).max()):
        yield f"the stored times hold only {abs(stored_peak) / peak:.0%} of its peak flow. {again}"
    if -flows.min() > _LOW_FLOW * peak + _NO_FLOW:
        yield "its flow also runs the other way, and only the stronger way is included"
    is_full = monitor.series["regime"] >= REGIMES.index("pressure flow")
    if is_full.any() and not (np.interp(solution.times, monitor.times, is_full) > 0.5).any():
        yield f"it is in pressure flow only between the stored times, so that scour is not included. {again}"


def _cautions(solution: Solution, crossed: Crossed) -> Iterator[str]:
    """What was assumed of a bridge's opening, and how much of it the mesh closes."""
    opening = crossed.opening
    if crossed.is_relief:
        yield "it is off the channel, so its water is taken as clear"
    if opening.shut > _MISSED * opening.width[opening.is_open].sum():
        shut = brief(solution.units.quantity(opening.shut, "length"))
        yield f"the mesh closes {shut} of its opening, which is left out of W"


def _coarse_channel(solution: Solution, crossed: Crossed) -> Iterator[str]:
    """A doubt if the approach has an overbank, and too few cells across its channel."""
    opening, approach = crossed.opening, crossed.approach
    assert approach.section.banks
    width, beside = float(np.ptp(approach.section.banks)), opening.crossing.headwater
    if approach.width <= width * (1 + _MISSED) or crossed.is_relief:
        return
    cells = np.append(approach.onward[0], beside[np.isin(beside, approach.onward)])
    size, wanted = float(np.sqrt(solution.mesh.areas[cells].max())), size_across(width, ACROSS_CHANNEL)
    across = round(width / size, 1)
    if across < _FEWEST_CELLS or size > _COARSER * wanted:
        share = "third" if across < _FEWEST_CELLS else "sixth"
        finer = brief(solution.units.quantity(min(wanted, width / 4), "length"))
        yield (
            f"its channel is only {across} cells wide, so the scour there may be a {share} too "
            f"shallow. Refine it to {finer}, from the approach to the bridge"
        )


def _crossed(
    moment: Solution,
    opening: Opening,
    others: Indices,
    lines: Sequence[Floats],
    channel: Any,
    terrain: Surface | None,
) -> Crossed:
    """Place the sections and their banks at the one stored time of `moment`. They serve for all times.

    `others` are the cells beside the other bridges.
    """
    import shapely

    way = float(np.sign(opening.face_flows(moment, 0).sum()))
    water, bridge = passing(moment, opening, 0, moment.frame(), way), opening.bridge
    strongest = opening.face[(water.flow / opening.width).argmax()]
    before, after = opening.cells(moment, way)
    path = approaches.strongest_path(moment, int(before[strongest]), upstream=True)
    span = float(opening.width[water.depth > 0].sum())
    if lines:
        line = approaches.drawn_line(moment, path, lines)
    else:
        line = approaches.laid_line(moment, path, span, bridge.width, others)
    approach = approaches.approach_on(moment, line, path, float(water.flow.sum()), channel, terrain)
    if not lines and approach.distance < span / 2:
        approach.doubts.append("the model ends too close upstream of it for an approach section")
    if lines and approach.distance < min(span, approach.width - span) / 2:
        approach.doubts.append(
            "its approach is so close that the flow has begun to contract. Draw it further up"
        )
    is_followed = (np.isin(before, approach.onward) & np.isin(after, approach.onward)).any()
    is_bypassed = not is_followed and water.flow.sum() < (1 - _MISSED) * approach.flow
    if channel is None:
        deepest = (water.headwater - opening.ground)[water.depth > 0].max(initial=0)
        # One sign alone may mislead: at an abutment, the strongest flow can come off the floodplain.
        signs = is_bypassed, not approach.feeds_bridge, deepest < _SHALLOWER * approach.depth
        is_relief = sum(map(bool, signs)) > 1
    else:
        is_relief = not shapely.LineString(bridge.line).intersection(channel).length
    if is_bypassed and not is_relief:
        approach.doubts.append(
            "it takes only a part of its approach's channel, which the live-bed equation needs whole. "
            "Make one bridge of spans that adjoin, or draw an approach across each arm of the river"
        )
    banks = (
        (0.0, length_of(bridge.line))
        if is_relief
        else approaches.banks_of(moment, bridge.line, channel, terrain)
    )
    return Crossed(opening, banks, way, approach, is_relief)


def _at_bridge(
    solution: Solution,
    index: int,
    name: str,
    crossed: Crossed,
    piers: Sequence[tuple[Single, float]],
    d50: float,
    terrain: Surface | None,
) -> Iterator[Estimate]:
    """The scour in each part of an opening, at its abutments, and at its piers with their stations."""
    opening, section = crossed.opening, crossed.approach.section
    frame, time = solution.frame(index), float(solution.times[index])
    storage = frame.storage(solution.mesh)
    ahead = [
        (pier, at, cell_before_deck(solution, pier, frame, opening, at, crossed.way)) for pier, at in piers
    ]
    wet = [(pier, at, met) for pier, at, cell in ahead if (met := meeting(pier, cell, frame, storage))]
    water = passing(solution, opening, index, frame, crossed.way)
    heights = [water.depth[np.abs(opening.station - at).argmin()] for _, at, _ in wet]
    water = without_overflow(opening, water, time, blocked_width(wet) * float(np.mean(heights or 0)))
    (upstream,) = section_hydraulics(solution, [section], index, terrain)

    def part_at(stations: Any) -> Any:
        # A line whose headwater is on its left runs from the right bank to the left.
        return 1 - int(crossed.way) * (np.searchsorted(crossed.banks, stations) - 1)

    arriving = approaches.arriving(solution, section, upstream, frame)
    # A floodplain brings a relief opening no sediment.
    supply = [None] * len(PARTS) if crossed.is_relief else arriving
    parts, part_of = dict[int, Estimate](), part_at(opening.station)
    for part in range(len(PARTS)):
        blocked = blocked_width([each for each in wet if part_at(each[1]) == part])
        if values := contracted(opening, water, part_of == part, blocked):
            parts[part] = contraction_scour(name, part, time, values, supply, d50)
    if crossed.is_relief:
        for each in parts.values():
            yield replace(each, place=_RELIEF)
            yield from relief_abutment_scour(each, arriving)
    else:
        yield from parts.values()
        yield from abutment_scour(opening, water, crossed.way, part_of, parts, arriving)
    lowered = np.array([parts[at].depth if at in parts else 0 for at in range(len(PARTS))])
    for pier, station, met in wet:
        speed, thalweg = under_bridge(opening, water, station, part_of == part_at(station))
        # A pier at a bank stands in both parts.
        contraction = float(lowered[part_at(station + np.array([-1, 1]) * met.width)].max())
        faster = met._replace(speed=max(met.speed, speed))
        yield local_scour(
            name, pier, time, faster, thalweg | {"ys contraction": contraction, "skew": water.skew}
        )


def _alone(solution: Solution, index: int, piers: Sequence[Single]) -> Iterator[Estimate]:
    """The scour at piers that are under no bridge, at one stored time."""
    frame = solution.frame(index)
    storage = frame.storage(solution.mesh)
    for pier in piers:
        if met := meeting(pier, cell_ahead(solution, pier, frame), frame, storage):
            yield local_scour("", pier, float(solution.times[index]), met, {})
