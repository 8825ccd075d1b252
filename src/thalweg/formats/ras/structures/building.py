"""From what a project states to structures. Each part that can't be run is refused by name."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from thalweg.errors import ConfigError, UnsupportedFeatureError, listing
from thalweg.formats.ras.boundaries import curve_of
from thalweg.formats.ras.geometry import Geometry
from thalweg.formats.ras.plan import Plan
from thalweg.formats.ras.structures import breaches, bridges, controls, culverts
from thalweg.formats.ras.structures.placing import Crossing, Water, crossing_of, end_in
from thalweg.formats.ras.structures.stated import (
    Connection,
    CulvertGroup,
    GateGroup,
    PumpStation,
    StatedBridge,
    StorageArea,
)
from thalweg.formats.ras.text import Block
from thalweg.model.arrays import Floats
from thalweg.model.structures import Breach, Culvert, Gate, Pump, Side, Storage, Structure, Weir
from thalweg.model.structures.links import taken_faces
from thalweg.model.structures.obstacles import Bridge, Pier
from thalweg.model.unsupported import Feature, Place, Unsupported
from thalweg.units import GRAVITY, UnitSystem, size_of

_Kind = TypeVar("_Kind", bound=Structure)

_CRITICAL = (2 / 3) ** 1.5 * GRAVITY**0.5  # m^0.5/s: the weir coefficient of critical flow
_USUAL_ORIFICE = 0.8

# Where our method is not HEC-RAS's. Each is followed by the names of the structures.
_BRIDGE = "Thalweg solves a bridge's deck and piers in the 2D flow, and not by HEC-RAS's bridge methods"
_SHAPED = "An ogee or sharp crest keeps one weir coefficient at every head, and drowns as a broad crest does"
_OGEE = (
    "An ogee crest drowns as a broad crest does, and its design head is taken to be its spillway height, "
    "as HEC-RAS 6.5's results imply"
)
_OVERFLOW = "Flow over a crest is that of a broad-crested weir, where HEC-RAS would use its 2D equations"
_PIPING = "A piping breach is cut down from the crest, to the same size in the same time, so it opens later"
_GROWTH = "A breach reaches its full depth and width together, and not by the plan's ratio of growth"
_SLOPES = "A breach's sides have their final slope from the start, where HEC-RAS's flatten as it grows"
_TWO_N = "A culvert with another n for its bottom has one composite n, that of its full barrel"
_CONTROL = (
    "An HDF doesn't say if a culvert is held to inlet or outlet control, so the higher headwater governs"
)
_GRADUAL = "A pump starts and stops at once, and is off until the water first reaches its on level"


class Builder:
    """Gathers the structures of one plan. Storage areas must be added first."""

    def __init__(
        self, geometry: Geometry, plan: Plan | None, flows: Block | None, bends: Mapping[int, Floats]
    ) -> None:
        self.structures: list[Structure] = []
        self.refusals: list[Unsupported] = []
        self._mesh, self._units, self._plan, self._bends = geometry.mesh, geometry.units, plan, bends
        self._size, self._controls = self._mesh.unit_size, controls.Controls(flows, plan, geometry.units)
        self._waters: dict[str, Water] = {each.name.casefold(): each for each in geometry.areas}
        self._remarks: dict[str, list[str]] = defaultdict(list)
        self._taken: set[int] = set()  # the faces that weirs have

    @property
    def warnings(self) -> list[str]:
        """A sentence for each of our methods that is not HEC-RAS's, with every structure that has it."""
        return [f"{text}: {listing(names, len(names))}." for text, names in self._remarks.items()]

    def add_storage(self, area: StorageArea) -> None:
        with self._refusing("storage_areas", "storage area", area.name, area.place):
            _refuse(self._controls.unread(controls.STORAGE_AREA, area.name))
            level, inflow = self._controls.water(area.name)
            rows = area.volumes[np.isfinite(area.volumes).all(axis=1)]
            rows = rows[max(np.count_nonzero(rows[:, 1] == 0) - 1, 0) :]  # it may be empty at several levels
            if len(rows) < 2:
                raise ConfigError("it needs its volume at two levels or more")
            unit = 1000 if self._units is UnitSystem.SI else size_of("acre-ft", "volume")
            fields = {"line": area.outline * self._size, "volume": curve_of(rows * (self._size, unit))}
            storage = self._add(
                Storage, area.name, area.name, level=level, inflow=inflow, idle_until=self._opens(), **fields
            )
            self._waters[area.name.casefold()] = storage.id

    def add_connection(self, connection: Connection, breached: list[Block]) -> None:
        name, place, bridge = connection.name, connection.place, connection.bridge
        with self._refusing("bridges" if bridge else "structures", "connection", name, place):
            _refuse(connection.unread + self._controls.unread(controls.CONNECTION, name))
            crest = connection.crest[: 0 if bridge else None]
            waters = self._water(connection.areas[0]), self._water(connection.areas[1])
            crossing = crossing_of(self._mesh, connection.line, crest, waters, self._bends)
            has_parts = bool(connection.gates or connection.culverts or breached)
            if bridge:
                _refuse(bridge.unread + ["a breach"] * len(breached[:1]))
                self._add_bridge(name, f"{name}: bridge" if has_parts else name, bridge, crossing)
            else:
                weir = self._add_weir(f"{name}: weir" if has_parts else name, connection, crossing)
                for number, block in enumerate(breached, 1):
                    part = f"{name}: breach {number}" if len(breached) > 1 else f"{name}: breach"
                    with self._refusing("breaches", "breach", part, block.entries[0].place):
                        self._add_breach(part, block, weir, crossing)
            for gates in connection.gates:
                with self._refusing("gates", "gate", f"{name}: {gates.name}", place):
                    self._add_gates(connection, gates, crossing)
            for group in connection.culverts:
                with self._refusing("culverts", "culvert", f"{name}: {group.name}", place):
                    self._add_culverts(connection, group, crossing)

    def add_pumps(self, station: PumpStation) -> None:
        with self._refusing("pumps", "pump station", station.name, station.place):
            extras = {
                "an end in a 1D reach or a pipe network": not all(station.areas),
                "a reference level away from its inlet": station.has_reference,
                "a highest level in its line": station.has_high_point,
            }
            unread = station.unread + self._controls.unread(controls.PUMP_STATION, station.name)
            _refuse([name for name, has in extras.items() if has] + unread)
            waters = self._water(station.areas[0]), self._water(station.areas[1])
            for pump in station.pumps:
                line = (pump.line if len(pump.line) > 1 else np.array([station.point] * 2)) * self._size
                if np.isnan([pump.on_level, pump.off_level]).any():
                    raise ConfigError(f"{pump.name} needs an on level and an off level")
                headwater, tailwater = (self._pump_end(waters[end], pump.line, end) for end in (0, 1))
                flows = pump.flows[np.argsort(pump.flows[:, 0])] * (self._size, self._units.size("discharge"))
                made = self._add(
                    Pump,
                    f"{station.name}: {pump.name}",
                    station.name,
                    line=line,
                    headwater=headwater,
                    tailwater=tailwater,
                    flow=curve_of(flows),
                    on_level=pump.on_level * self._size,
                    off_level=pump.off_level * self._size,
                    idle_until=self._opens(waters),
                )
                self._remark(_GRADUAL, made, pump.is_gradual)

    def _add_weir(self, name: str, connection: Connection, crossing: Crossing) -> Weir:
        is_2d = connection.is_2d and crossing.waters[0] is crossing.waters[1]
        if not (len(connection.crest) and (is_2d or connection.coefficient >= 0)):
            raise ConfigError("its weir needs a crest and a coefficient")
        is_ogee = connection.is_ogee and not is_2d
        design_head = connection.design_height if is_ogee and connection.design_height > 0 else 0.0
        headwater, tailwater = map(self._without_taken, crossing.sides)
        weir = self._add(
            Weir,
            name,
            connection.name,
            line=crossing.line,
            headwater=headwater,
            tailwater=tailwater,
            crest=crossing.profile(connection.crest),
            coefficient=_CRITICAL if is_2d else connection.coefficient * self._size**0.5,
            design_head=design_head * self._size,
            approach=is_2d,
            on_ground=is_2d,
            idle_until=self._opens(crossing.waters),
        )
        self._taken.update(taken_faces([weir]).tolist())
        self._remark(_OVERFLOW, weir, is_2d)
        self._remark(_OGEE if design_head else _SHAPED, weir, is_ogee)
        return weir

    def _without_taken(self, side: Side) -> Side:
        """Where two weirs meet, both may end on one face, which the first then keeps."""
        if side.faces is None:
            return side
        return replace(
            side, cells=np.where([each in self._taken for each in side.faces.tolist()], -1, side.cells)
        )

    def _add_breach(self, name: str, block: Block, weir: Weir, crossing: Crossing) -> None:
        assert self._plan
        fields = breaches.breach_fields(block, crossing, self._size, self._plan.start)
        if not (
            0 <= fields["station"] <= crossing.span and fields["bottom"] < weir.crest_at(fields["station"])
        ):
            raise ConfigError("it lies beyond its weir, or above it")
        breach = self._add(Breach, name, weir.group, weir=weir.id, **fields)
        self._remark(_PIPING, breach, breaches.is_piping(block))
        self._remark(_GROWTH, breach, breaches.has_growth_ratio(block))
        self._remark(_SLOPES, breach, any(breach.side_slopes))

    def _add_gates(self, connection: Connection, gates: GateGroup, crossing: Crossing) -> None:
        if gates.method != 0:
            raise UnsupportedFeatureError("a type other than the sluice")
        if abs(gates.head_reference) > 0:
            raise UnsupportedFeatureError("a head that is not measured from its sill")
        numbers = gates.width, gates.height, gates.coefficient, gates.weir_coefficient
        if not all(each > 0 for each in numbers) or np.isnan(gates.invert):
            raise ConfigError("it needs a width, a height, an invert and its coefficients")
        gate = self._add(
            Gate,
            f"{connection.name}: {gates.name}",
            connection.name,
            invert=gates.invert * self._size,
            width=gates.width * self._size,
            height=gates.height * self._size,
            opening=self._controls.opening(connection.name, gates.name),
            gates=len(gates.openings),
            coefficient=gates.coefficient,
            drowned_coefficient=gates.orifice_coefficient
            if gates.orifice_coefficient > 0
            else _USUAL_ORIFICE,
            weir_coefficient=gates.weir_coefficient * self._size**0.5,
            **self._through(crossing, gates, gates.width * self._size, connection.width * self._size),
        )
        self._remark(_SHAPED, gate, gates.is_shaped)

    def _add_culverts(self, connection: Connection, group: CulvertGroup, crossing: Crossing) -> None:
        if connection.has_flaps:
            raise UnsupportedFeatureError("flap gates")
        barrel = culverts.barrel_of(group, self._size)
        fields = self._through(crossing, group, barrel.span, barrel.length)
        name = f"{connection.name}: {group.name}"
        culvert = self._add(
            Culvert, name, connection.name, barrel=barrel, barrels=len(group.openings), **fields
        )
        self._remark(_TWO_N, culvert, culverts.has_two_n(group))
        self._remark(_CONTROL, culvert, bool(np.isnan(group.control)))

    def _through(
        self, crossing: Crossing, group: GateGroup | CulvertGroup, width: float, length: float
    ) -> dict[str, Any]:
        """The fields that place a group of gates or culverts."""
        line, headwater, tailwater = crossing.ends(group.openings, width, length)
        ends = {"line": line, "headwater": headwater, "tailwater": tailwater}
        return {**ends, "approach": False, "idle_until": self._opens(crossing.waters)}

    def _add_bridge(self, group: str, name: str, bridge: StatedBridge, crossing: Crossing) -> None:
        if crossing.waters[0] is not crossing.waters[1]:
            raise UnsupportedFeatureError("a bridge between two areas")
        if not (bridge.tops or bridge.piers):
            raise ConfigError("its bridge has neither a deck nor piers")
        made: list[Structure] = []
        if bridge.tops:
            made.append(self._add(Bridge, name, group, **bridges.deck_fields(bridge, crossing)))
        for number, fields in enumerate(bridges.pier_fields(bridge, crossing), 1):
            made.append(self._add(Pier, f"{group} piers {number}", group, **fields))
        self._remark(_BRIDGE, made[0], True)

    def _pump_end(self, water: Water, line: Floats, end: int) -> Side:
        if isinstance(water, int):
            return Side.of_storage(water)
        if len(line) < 2 or not (side := end_in(self._mesh, water, line * self._size, bool(end), 0)):
            raise ConfigError(f"it has a pump whose line does not end in 2D area {water.name}")
        return side

    def _water(self, name: str) -> Water:
        if name.casefold() not in self._waters:
            raise ConfigError(f"it leads to {name or 'nothing'}, which is absent or can't be run")
        return self._waters[name.casefold()]

    def _opens(self, waters: tuple[Water, Water] | None = None) -> float:
        """When a structure begins to work. Each 2D area ramps up alone, and only then are they joined."""
        if not (self._plan and self._plan.warm_up()):
            return -np.inf
        inside = waters[0] if waters and waters[0] is waters[1] else None
        return 0.0 - (
            self._plan.hold if inside is None or isinstance(inside, int) else self._plan.warm_up(inside.name)
        )

    def _add(self, kind: type[_Kind], name: str, group: str, **fields: Any) -> _Kind:
        made = kind(id=len(self.structures) + 1, name=name, group=group, **fields)
        self.structures.append(made)
        return made

    def _remark(self, text: str, structure: Structure, applies: bool) -> None:
        if applies:
            self._remarks[text].append(structure.name)

    @contextmanager
    def _refusing(self, feature: Feature, what: str, name: str, place: Place) -> Iterator[None]:
        """Turn what stops a part from being built into a refusal, and undo whatever the part had added."""
        count = len(self.structures)
        try:
            yield
        except (ConfigError, UnsupportedFeatureError) as error:
            undone = {each.name for each in self.structures[count:]}
            del self.structures[count:]
            kept = {
                text: [each for each in names if each not in undone] for text, names in self._remarks.items()
            }
            self._remarks = defaultdict(list, {text: names for text, names in kept.items() if names})
            cause = f"with {error}" if isinstance(error, UnsupportedFeatureError) else f"since {error}"
            self.refusals.append(Unsupported(feature, f"the {what} {name}, {cause}", place))


def _refuse(unread: list[str]) -> None:
    if unread:
        raise UnsupportedFeatureError(" and ".join(unread))
