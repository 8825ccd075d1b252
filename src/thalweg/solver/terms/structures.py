"""Structures, which pass water between any two cells inside the implicit system.

Each link's discharge is linearised in the levels at both of its ends, as a face's is, so it can't chatter and
sets no limit on the step. One volume leaves one cell and enters the other. A link has no inertia:
with a face's, the flow over a low, slanting weir swings for ever.
"""

import math
from typing import NamedTuple

import numpy as np

from thalweg.model.structures.records import (
    BREACH,
    CULVERT,
    GATE,
    PUMP,
    STORAGE,
    WEIR,
    Records,
    curve_of,
    records_of,
)
from thalweg.solver.jit import Array, Record, formula, kernel
from thalweg.solver.parallel.partitioning import block_count
from thalweg.solver.parallel.team import Team
from thalweg.solver.scheme.linear import Matrix, System
from thalweg.solver.scheme.momentum import MAX_STIFFNESS
from thalweg.solver.scheme.volumes import add_outflow, limited_outflow
from thalweg.solver.state import COUPLING, OpenFaces, Partition
from thalweg.solver.terms import structure_laws as laws
from thalweg.solver.terms.context import Setup, Step
from thalweg.solver.terms.curves import Curves, look_up
from thalweg.solver.terms.structure_laws import Passing
from thalweg.units import GRAVITY

SERIES = ("discharge", "headwater", "tailwater", "regime")

_SMOOTH = 2e-3  # m: below about this drop, every law is linear in it
_ACTIVE = 1e-12  # m2: a cell with any conductance has its volume updated
_HELD = 1e6  # a storage area that is held at its level acts as one of this many times its area

_FLOW_FIELDS = (
    *("discharge", "predicted"),  # from headwater to tailwater; the second is the step's if the levels hold
    *("forward", "backward"),  # m2/s: its derivatives by the headwater's rise and by the tailwater's fall
    *("least", "most"),  # a flap or a free fall lets nothing flow back
    *("speed", "mixing", "velocity_head", "regime"),
)
_FLOW = np.dtype([(name, "f8") for name in _FLOW_FIELDS])


class Inputs(NamedTuple):
    records: Records  # with the grid's numbers for cells and faces
    curves: Curves  # one for each structure
    start_time: float  # s, after any warm-up
    order: Array  # of the links, by the earlier of their two cells
    room: Array  # COUPLING, for `matrix_with_links` to write in


class Structures(NamedTuple):
    inputs: Inputs
    flows: Array  # _FLOW, for each link
    couplings: Array  # COUPLING, likewise
    switched_on: Array  # s: when the water started each pump or breach, or infinity while it has not
    readings: Array  # (structures, SERIES), after the last step

    @classmethod
    def build(cls, setup: Setup) -> "Structures":
        case, numbering = setup.case, setup.numbering
        records = records_of(case.mesh, case.manning_n, case.structures)
        links, cells = records.links, records.ends["cell"]
        on_mesh, on_face = cells < case.mesh.cell_count, links["face"] >= 0
        cells[on_mesh] = numbering.grid_cell[cells[on_mesh]]
        if on_face.any():
            order = np.argsort(numbering.mesh_face)
            links["face"][on_face] = order[
                np.searchsorted(numbering.mesh_face[order], links["face"][on_face])
            ]
        couplings, count = np.zeros(len(links), COUPLING), len(case.structures)
        couplings["left"], couplings["right"] = cells.T
        room = len(numbering.mesh_face) + len(links) * block_count(case.mesh.cell_count + count)
        inputs = Inputs(
            records,
            Curves.of([curve_of(each) for each in case.structures]),
            float(case.settings.start_time),
            np.argsort(cells.min(axis=1), kind="stable"),
            np.zeros(room if len(links) else 0, COUPLING),
        )
        return cls(
            inputs,
            np.zeros(len(links), _FLOW),
            couplings,
            np.array([-np.inf if getattr(each, "running", False) else np.inf for each in case.structures]),
            np.zeros((count, len(SERIES))),
        )

    def break_times(self) -> Array:
        structures, curves = self.inputs.records.structures, self.inputs.curves
        is_series = np.repeat(np.isin(structures["kind"], (GATE, STORAGE)), np.diff(curves.starts))
        breaches = structures[structures["kind"] == BREACH]
        return np.concatenate(
            [
                curves.x[is_series],
                breaches["time"],
                breaches["time"] + breaches["formation_time"],
                structures["idle_until"],
            ]
        )

    @kernel
    def add_forces(self, step: Step) -> None:
        """Draw each cell's velocity towards that of the water that a link pours into it."""
        ends, cells = self.inputs.records.ends, step.flow.cells
        for index, flow in enumerate(self.flows):
            side = 0 if flow.discharge > 0 else 1
            source, target, discharge = ends[index, side], ends[index, 1 - side], abs(flow.discharge)
            before, after, force = cells[source.cell], cells[target.cell], step.scratch.forces[target.cell]
            jet = (1 - flow.mixing) * flow.speed
            force.x += discharge * (flow.mixing * before.ux - jet * target.x - after.ux)
            force.y += discharge * (flow.mixing * before.uy - jet * target.y - after.uy)
            force.exchange += discharge

    @kernel
    def add_flows(self, step: Step) -> None:
        system = step.system
        for number, structure in enumerate(self.inputs.records.structures):
            for index in range(structure.first, structure.end):
                _linearise(self, step, number, index)
        for index, flow in enumerate(self.flows):
            coupling = self.couplings[index]
            coupling.forward, coupling.backward = step.length * flow.forward, step.length * flow.backward
            if flow.predicted != 0 or flow.forward != 0 or flow.backward != 0:
                system.residual[coupling.left] -= step.length * flow.predicted
                system.residual[coupling.right] += step.length * flow.predicted
                system.conductance[coupling.left] += coupling.forward + _ACTIVE
                system.conductance[coupling.right] += coupling.backward + _ACTIVE
        for number, structure in enumerate(self.inputs.records.structures):
            if structure.kind == STORAGE:
                system.residual[structure.cell] += step.length * _at_mid_step(self, step, number)
                system.conductance[structure.cell] += (
                    _HELD * structure.is_held * step.grid.area[structure.cell]
                )

    @kernel
    def move_water(self, step: Step) -> None:
        records, scratch = self.inputs.records, step.scratch
        for index, flow in enumerate(self.flows):
            coupling = self.couplings[index]
            extra = (
                flow.forward * scratch.change[coupling.left] - flow.backward * scratch.change[coupling.right]
            )
            flow.discharge = min(max(flow.predicted + extra, flow.least), flow.most)
            for side in range(2 if flow.discharge != 0 else 0):
                end, outflow = records.ends[index, side], flow.discharge * (1 - 2 * side)
                sweep = min(
                    abs(outflow) / (scratch.new_depth[end.cell] + 1e-20), 1.1 * flow.speed * end.width
                )
                add_outflow(
                    scratch.budgets[end.cell], outflow, math.copysign(sweep, outflow), end.arm_x, end.arm_y
                )
        for number, structure in enumerate(records.structures):
            if structure.kind == STORAGE:
                scratch.budgets[structure.cell].net_inflow += _at_mid_step(self, step, number)
        _hold_levels(self, step)

    @kernel
    def limit_outflows(self, step: Step, severity: float) -> None:
        budgets = step.scratch.budgets
        for index, flow in enumerate(self.flows):
            left, right, old = self.couplings[index].left, self.couplings[index].right, flow.discharge
            allowed = limited_outflow(
                step.flow, budgets, left if old > 0 else right, abs(old), step.length, severity
            )
            flow.discharge = math.copysign(allowed, old)
            budgets[left].net_inflow -= flow.discharge - old
            budgets[right].net_inflow += flow.discharge - old
        _hold_levels(self, step)

    @kernel
    def count_volumes(self, step: Step) -> None:
        """Count the storage areas' inflows, read every structure, and switch pumps and breaches."""
        for number, structure in enumerate(self.inputs.records.structures):
            reading = self.readings[number]
            if structure.kind == STORAGE:
                step.flow.clock[0].volume_in += step.length * _at_mid_step(self, step, number)
                reading[0], reading[3] = step.scratch.budgets[structure.cell].net_inflow, laws.STORING
                reading[1] = reading[2] = step.flow.level[structure.cell]
                continue
            _read(self, step, structure, reading)
            now, is_on = step.time + step.length, self.switched_on[number] < np.inf
            if structure.kind == PUMP:
                level = step.flow.level[self.couplings[structure.first].left]
                is_on = level >= structure.on_level or (is_on and level > structure.off_level)
            elif structure.kind == BREACH and now >= self.inputs.start_time:
                is_on = is_on or reading[1] >= structure.on_level or reading[2] >= structure.on_level
            self.switched_on[number] = min(self.switched_on[number], now) if is_on else np.inf


@kernel
def _hold_levels(self: Structures, step: Step) -> None:
    for structure in self.inputs.records.structures:
        if structure.is_held:
            step.scratch.budgets[structure.cell].net_inflow = 0


@kernel
def matrix_with_links(
    self: Structures, system: System, part: Partition, team: Team, inner: OpenFaces, interface: OpenFaces
) -> Matrix:
    """A thread's matrix, with the links that lie within one of its blocks merged among the inner faces.

    The incomplete factors then hold those links, without which a drowned weir would double the iterations.
    Their own couplings are cleared, so that they count once. A barrier must follow.
    """
    faces, others = inner.couplings, self.couplings[: 0 if team.rank else len(self.couplings)]
    room = self.inputs.room[
        part.blocks[0].first_face + part.blocks[0].number * np.uint64(len(self.couplings)) :
    ]
    copied = count = 0
    for block in part.blocks:
        for index in self.inputs.order:
            link = self.couplings[index]
            left, right = min(link.left, link.right), max(link.left, link.right)
            if not (block.first_cell <= left and right < block.end_cell and link.forward + link.backward > 0):
                continue
            while copied < len(faces) and faces[copied].left <= left:
                room[count] = faces[copied]
                copied, count = copied + 1, count + 1
            merged, count = room[count], count + 1
            merged.left, merged.right = left, right
            merged.forward = link.forward if left == link.left else link.backward
            merged.backward = link.backward if left == link.left else link.forward
            system.upper_conductance[left] += merged.forward
            link.forward = link.backward = 0
    if not count:
        return Matrix(faces, interface.couplings, others)
    for index in range(copied, len(faces)):
        room[count + index - copied] = faces[index]
    return Matrix(room[: count + len(faces) - copied], interface.couplings, others)


@formula
def _is_idle(self: Structures, step: Step, number: int) -> bool:
    return bool(step.time + step.length / 2 < self.inputs.records.structures[number].idle_until)


@formula
def _at_mid_step(self: Structures, step: Step, number: int) -> float:
    """A structure's series in the middle of the step. A warm-up has its value at the start."""
    if _is_idle(self, step, number):
        return 0.0
    time = max(step.time + step.length / 2, self.inputs.start_time)
    return look_up(self.inputs.curves, number, time, False)[0]


@formula
def _progress(self: Structures, step: Step, number: int) -> float:
    """The share of its size that a breach has in the middle of the step. A warm-up has that at the start."""
    breach, time = self.inputs.records.structures[number], step.time + step.length / 2
    age = max(time, self.inputs.start_time) - min(breach.time, self.switched_on[number])
    if not age > 0:
        return 0.0
    return look_up(self.inputs.curves, number, age / max(breach.formation_time, 1e-9), False)[0]


@formula
def _approach(step: Step, end: Record) -> float:
    """The speed at which a cell's water moves towards a structure."""
    cell = step.flow.cells[end.cell]
    return float(max(cell.ux * end.x + cell.uy * end.y, 0.0))


@formula
def _velocity_head(step: Step, structure: Record, link: Record, end: Record) -> float:
    """What the approach adds to the head on a culvert or gate. Rapid flow adds only as much as critical."""
    if structure.kind != CULVERT and structure.kind != GATE:
        return 0.0
    depth = step.flow.level[end.cell] - step.grid.bed[end.cell]
    return float(link.approach * min(_approach(step, end) ** 2 / (2 * GRAVITY), 0.5 * depth))


@formula
def _passing(
    self: Structures, step: Step, number: int, index: int, side: int, level: float, drop: float
) -> Passing:
    """A link's law, for flow from one `side`, where the water has this level."""
    records = self.inputs.records
    structure, link, source = records.structures[number], records.links[index], records.ends[index, side]
    depth = step.flow.level[source.cell] - step.grid.bed[source.cell]
    if (
        not (level > link.sill and depth > 0)
        or (structure.flap and side == 1)
        or _is_idle(self, step, number)
    ):
        return laws.nothing()
    if structure.kind == WEIR or structure.kind == BREACH:
        progress = _progress(self, step, link.breach) if link.breach >= 0 else 0.0
        pieces, breach = records.pieces[link.first_piece : link.end_piece], records.structures[link.breach]
        area, power = laws.wetted_crest(pieces, level, link.floor, breach, progress, structure.kind == BREACH)
        mean_depth = np.float64(step.flow.cells[source.cell].depth)
        return laws.weir(link, structure, area, power, drop, mean_depth, _approach(step, source))
    passing, count = laws.nothing(), structure.count
    if structure.kind == CULVERT and count > 0:
        passing = laws.culvert(records.ratings[structure.rating + side], level, level - link.sill, drop)
    elif structure.kind == GATE:
        passing = laws.gate(
            structure, min(_at_mid_step(self, step, number), structure.height), level - link.sill, drop
        )
    elif structure.kind == PUMP and self.switched_on[number] < np.inf:
        passing, count = laws.pump(self.inputs.curves, number, drop), 1.0
    return laws.drawn(passing, count * link.length, depth, step.grid.area[source.cell])


@formula
def _linearise(self: Structures, step: Step, number: int, index: int) -> None:
    """Express a link's discharge in the changes of level at its ends."""
    records, flow, levels = self.inputs.records, self.flows[index], step.flow.level
    structure, link = records.structures[number], records.links[index]
    first, second = records.ends[index, 0], records.ends[index, 1]
    flow.velocity_head = _velocity_head(step, structure, link, first)
    headwater = levels[first.cell] + flow.velocity_head
    tailwater = levels[second.cell] + _velocity_head(step, structure, link, second)
    if structure.kind == PUMP:
        side, level, drop, share = 0, headwater, headwater - tailwater, 1.0
    else:
        difference = headwater - tailwater
        side, level = (0, headwater) if difference >= 0 else (1, tailwater)
        drop = math.sqrt(difference * difference + _SMOOTH**2)
        share = difference / drop
    passing = _passing(self, step, number, index, side, level, drop)

    # Single precision can't solve a stiffer link, so one moves only part of the way to its law in a step.
    # That leaves a steady flow as it is.
    least_area = min(step.grid.area[first.cell], step.grid.area[second.cell])
    response = min(MAX_STIFFNESS * least_area / (step.length * passing.by_drop + 1e-20), 1.0)
    flow.predicted = flow.discharge + response * (share * passing.discharge - flow.discharge)
    by_lower = response * passing.by_drop
    by_higher = by_lower + abs(share) * passing.by_level
    flow.forward, flow.backward = (by_lower, by_higher) if side else (by_higher, by_lower)
    is_one_way = structure.flap or structure.kind == PUMP or not passing.by_drop > 0
    flow.least = 0.0 if is_one_way and side == 0 else -np.inf
    flow.most = 0.0 if is_one_way and side == 1 else np.inf
    flow.speed, flow.mixing, flow.regime = passing.speed, passing.mixing, passing.regime


@formula
def _read(self: Structures, step: Step, structure: Record, reading: Array) -> None:
    """Sum up a structure's links. Levels are weighted by their flows, and the regime is the greatest's."""
    records, level, bed = self.inputs.records, step.flow.level, step.grid.bed
    reading[0], reading[3], greatest = 0.0, laws.NO_FLOW, 1e-9
    for index in range(structure.first, structure.end):
        flow, face, coupling = self.flows[index], records.links[index].face, self.couplings[index]
        reading[0] += flow.discharge
        if abs(flow.discharge) > greatest:
            reading[3], greatest = flow.regime, abs(flow.discharge)
        if face >= 0:  # for sections, and the stored flows; the next step clears it
            step.flow.faces[face].discharge += (
                flow.discharge if coupling.left < coupling.right else -flow.discharge
            )
    for side in range(2):
        total = weights = 0.0
        for index in range(structure.first, structure.end):
            flow, cell = self.flows[index], records.ends[index, side].cell
            depth = level[cell] - bed[cell]
            if depth > step.physics.drying_depth or flow.regime != laws.NO_FLOW:
                weight = abs(flow.discharge) + 1e-6 * depth * records.links[index].length
                total += weight * (level[cell] + (flow.velocity_head if side == 0 else 0.0))
                weights += weight
        reading[1 + side] = total / weights if weights > 0 else np.nan
