"""Boundary conditions, on the faces of the mesh's outline. Velocity and discharge are positive outwards."""

import math
from typing import NamedTuple

import numpy as np

from thalweg.solver.geometry import resistance_of
from thalweg.solver.grid import Grid
from thalweg.solver.jit import Array, Record, formula, kernel, single
from thalweg.solver.linear import System
from thalweg.solver.momentum import respond
from thalweg.solver.state import Flow, Physics, Scratch
from thalweg.solver.volumes import affordable, deliver, velocity_within
from thalweg.units import GRAVITY, WATER_VISCOSITY

INFLOW, LEVEL, RATING, NORMAL_DEPTH = range(4)
_SMOOTHEST = 1e-6  # stands in for an n of 0, to divide by

# An outer face that water can cross. With a level change d in its cell, its new velocity is
# predicted + response d, and its discharge is area x predicted + conductance d.
EDGE = np.dtype(
    [
        ("cell", "u4"),
        *[(name, "f8") for name in ("nx", "ny", "length", "distance", "arm_x", "arm_y", "sill", "n")],
        *[(name, "f8") for name in ("velocity", "discharge")],
        *[(name, "f8") for name in ("area", "predicted", "response", "conductance")],
    ],
    align=True,
)
OPEN_BOUNDARY = np.dtype(
    [("kind", "i8"), ("first_edge", "i8"), ("end_edge", "i8"), ("first_point", "i8"), ("end_point", "i8")],
    align=True,
)
WALL = np.dtype(
    [("cell", "u4"), ("nx", "f4"), ("ny", "f4"), ("length", "f4"), ("distance", "f4")], align=True
)


class Outline(NamedTuple):
    boundaries: Array  # OPEN_BOUNDARY
    edges: Array  # EDGE
    walls: Array  # WALL
    curve_x: Array  # every boundary's curve, end to end; for normal depth, one point holding the slope
    curve_y: Array


@kernel
def _points_up_to(values: Array, first: int, end: int, x: float) -> int:
    """The index after the last of `values[first:end]` that is at most `x`."""
    while first < end:
        middle = (first + end) // 2
        first, end = (middle + 1, end) if values[middle] <= x else (first, middle)
    return first


@kernel
def _look_up(outline: Outline, boundary: Record, x: float) -> tuple[float, float]:
    """A curve's value and slope. Its ends hold, but for a rating curve's top, which carries straight on."""
    xs, ys, first, end = outline.curve_x, outline.curve_y, boundary.first_point, boundary.end_point
    after = _points_up_to(xs, first, end, x)
    if after == first:
        return ys[first], 0.0
    if after == end and boundary.kind != RATING:
        return ys[end - 1], 0.0
    after = min(after, end - 1)
    slope = (ys[after] - ys[after - 1]) / (xs[after] - xs[after - 1])
    return ys[after - 1] + slope * (x - xs[after - 1]), slope


@kernel
def next_break(outline: Outline, time: float) -> float:
    """The next time at which a boundary series bends. No step may pass it, or a peak could be missed."""
    soonest = math.inf
    for boundary in outline.boundaries:
        if boundary.kind in (INFLOW, LEVEL):
            after = _points_up_to(outline.curve_x, boundary.first_point, boundary.end_point, time)
            if after < boundary.end_point:
                soonest = min(soonest, outline.curve_x[after])
    return soonest


@kernel
def drag_on_walls(walls: Array, flow: Flow, forces: Array) -> None:
    """Smooth-wall shear from the one-seventh power law, U/u* = 8.3 (y u*/nu)^(1/7)."""
    for wall in walls:
        cell, force = flow.cells[wall.cell], forces[wall.cell]
        along = cell.uy * wall.nx - cell.ux * wall.ny
        if along != 0:
            speed = abs(along)
            drag = (
                0.0246
                * speed
                / math.sqrt(math.sqrt(speed * wall.distance / WATER_VISCOSITY))
                * wall.length
                * cell.depth
            )
            force.x += drag * along * wall.ny
            force.y -= drag * along * wall.nx
            force.exchange += 2 * drag


@kernel
def _critical_level(edges: Array, discharge: float) -> float:
    """The level at which the discharge would cross these edges at the speed of a wave."""
    low = math.inf
    for edge in edges:
        low = min(low, edge.sill)
    high = math.inf
    for edge in edges:
        high = min(high, edge.sill + ((discharge / edge.length) ** 2 / GRAVITY) ** (1 / 3))
    # Capacity is convex in the level, so Newton's method comes straight down to the root.
    for _ in range(30):
        capacity = growth = 0.0
        for edge in edges:
            depth = max(high - edge.sill, 0.0)
            celerity = math.sqrt(GRAVITY * depth)
            capacity += edge.length * depth * celerity
            growth += 1.5 * edge.length * celerity
        if capacity <= discharge * (1 + 1e-6):
            break
        high -= (capacity - discharge) / growth
    return high


@kernel
def _share_inflow(edges: Array, flow: Flow, discharge: float) -> None:
    """Share by conveyance under one level across the inlet: the cells' mean, but never below critical."""
    wet = level = 0.0
    for edge in edges:
        area = edge.length * max(flow.level[edge.cell] - edge.sill, 0.0)
        wet += area
        level += area * flow.level[edge.cell]
    level = max(level / wet if wet > 0 else -math.inf, _critical_level(edges, discharge))
    conveyance = 0.0
    for edge in edges:
        depth = max(level - edge.sill, 0.0)
        edge.area = edge.length * depth
        edge.predicted = depth ** (2 / 3) / max(edge.n, _SMOOTHEST)
        conveyance += edge.area * edge.predicted
    for edge in edges:
        edge.predicted *= -discharge / conveyance if conveyance > 0 else 0.0
        edge.velocity, edge.discharge = edge.predicted, edge.area * edge.predicted
        edge.response = edge.conductance = 0.0


@kernel
def admit_momentum(outline: Outline, flow: Flow, forces: Array, time: float, step: float) -> None:
    """Set the inflows, and add the momentum of all water that enters to its cell."""
    for boundary in outline.boundaries:
        edges = outline.edges[boundary.first_edge : boundary.end_edge]
        if boundary.kind == INFLOW:
            _share_inflow(edges, flow, _look_up(outline, boundary, time + step / 2)[0])
        inflow, area = 0.0, 1e-300
        for edge in edges:
            inflow -= edge.discharge
            area += edge.area
        for edge in edges:
            cell, force = flow.cells[edge.cell], forces[edge.cell]
            if edge.discharge < 0:
                # Water behind a level has the boundary's mean speed; its own would let an eddy feed itself.
                speed = max(inflow / area, 0.0) if boundary.kind == LEVEL else -edge.velocity
                force.x += edge.discharge * (speed * edge.nx + cell.ux)
                force.y += edge.discharge * (speed * edge.ny + cell.uy)
                force.exchange -= edge.discharge


@formula
def _close(edge: Record) -> None:
    edge.area = edge.predicted = edge.response = edge.conductance = 0.0


@kernel
def _hold_level(
    edge: Record,
    grid: Grid,
    physics: Physics,
    flow: Flow,
    forces: Array,
    outside: float,
    stiffness: float,
    step: float,
) -> None:
    """The momentum equation between a centroid and a level on the edge.

    That level rises by `stiffness` for each m/s by which the outflow quickens.
    """
    cell, force, level = flow.cells[edge.cell], forces[edge.cell], flow.level[edge.cell]
    velocity, inside = edge.velocity, level - edge.sill
    depth = inside if velocity > 0 else outside - edge.sill
    if velocity == 0 or depth <= physics.drying_depth:
        velocity, depth = 0.0, max(inside, outside - edge.sill)
    if depth <= physics.drying_depth:
        _close(edge)
        return
    # Water falls freely off the edge once the level outside is below critical, and then no longer feels it.
    critical = ((max(velocity, 0.0) * inside) ** 2 / GRAVITY) ** (1 / 3)
    brink = edge.sill + min(critical, inside)
    if outside < brink:
        outside = brink
        stiffness = 2 / 3 * critical / velocity if 0 < critical < inside else 0.0
    lightness = 1 / (grid.area[edge.cell] * max(cell.depth, depth))
    drive = (force.x * edge.nx + force.y * edge.ny) * lightness + GRAVITY * (level - outside) / edge.distance
    inertia = max(1 / step, force.exchange * lightness) + GRAVITY / edge.distance * stiffness
    across = cell.uy * edge.nx - cell.ux * edge.ny
    resistance = resistance_of(single(edge.n**2), single(depth))
    edge.predicted, mobility = respond(
        single(velocity), single(across), single(drive), resistance, single(inertia)
    )
    edge.area = edge.length * depth
    if velocity <= 0 and edge.predicted < -math.sqrt(GRAVITY * depth):
        edge.predicted, mobility = -math.sqrt(GRAVITY * depth), 0.0
    edge.response = GRAVITY / edge.distance * mobility
    edge.conductance = edge.area * edge.response + edge.length * max(velocity, 0.0)


@kernel
def _flow_uniformly(edge: Record, physics: Physics, flow: Flow, slope: float) -> None:
    depth = flow.level[edge.cell] - edge.sill
    if depth <= physics.drying_depth:
        _close(edge)
        return
    edge.area = edge.length * depth
    edge.predicted = math.sqrt(slope) * depth ** (2 / 3) / max(edge.n, _SMOOTHEST)
    edge.response = 2 / 3 * edge.predicted / depth
    edge.conductance = 5 / 3 * edge.length * edge.predicted


@kernel
def predict(
    outline: Outline,
    grid: Grid,
    physics: Physics,
    flow: Flow,
    forces: Array,
    system: System,
    time: float,
    step: float,
) -> None:
    """Express each edge's flow in its cell's change of level, and add that to the cell's equation."""
    for boundary in outline.boundaries:
        edges = outline.edges[boundary.first_edge : boundary.end_edge]
        if boundary.kind == LEVEL:
            outside = _look_up(outline, boundary, time + step)[0]
            for edge in edges:
                _hold_level(edge, grid, physics, flow, forces, outside, 0.0, step)
        elif boundary.kind == RATING:
            outflow = area = 0.0
            for edge in edges:
                outflow += edge.discharge
                area += edge.length * max(flow.level[edge.cell] - edge.sill, 0.0)
            outside, slope = _look_up(outline, boundary, outflow)
            for edge in edges:
                _hold_level(edge, grid, physics, flow, forces, outside, slope * area, step)
                if edge.predicted < 0:  # a rating curve only lets water out
                    _close(edge)
        elif boundary.kind == NORMAL_DEPTH:
            for edge in edges:
                _flow_uniformly(edge, physics, flow, outline.curve_y[boundary.first_point])
        for edge in edges:
            system.residual[edge.cell] -= step * edge.area * edge.predicted
            system.leakage[edge.cell] += step * edge.conductance


@kernel
def move_water(edges: Array, flow: Flow, scratch: Scratch) -> None:
    for edge in edges:
        change = scratch.change[edge.cell]
        edge.velocity = edge.predicted + edge.response * change
        edge.discharge = edge.area * edge.predicted + edge.conductance * change
        within = velocity_within(edge.velocity, edge.area / edge.length, flow.cells[edge.cell].depth + change)
        deliver(scratch.budgets[edge.cell], edge.discharge, within * edge.length, edge.arm_x, edge.arm_y)


@kernel
def withhold(edges: Array, flow: Flow, budgets: Array, step: float) -> None:
    for edge in edges:
        if edge.discharge > 0:
            allowed = affordable(flow, budgets, edge.cell, edge.discharge, step)
            budgets[edge.cell].net_inflow += edge.discharge - allowed
            edge.velocity *= allowed / edge.discharge
            edge.discharge = allowed


@kernel
def count_volumes(edges: Array, clock: Record, step: float) -> None:
    for edge in edges:
        clock.volume_in += step * max(-edge.discharge, 0.0)
        clock.volume_out += step * max(edge.discharge, 0.0)
