"""The flow through a face of an open boundary. Velocity and discharge are positive outwards."""

import math

import numpy as np

from thalweg.solver.jit import Array, Record, formula, kernel, single
from thalweg.solver.scheme import sheets
from thalweg.solver.scheme.crests import NEARLY_CRITICAL
from thalweg.solver.scheme.geometry import WettedFace, has_tables, resistance_of, section_at
from thalweg.solver.scheme.grid import Grid
from thalweg.solver.scheme.momentum import DIFFUSION_WAVE_INERTIA, predict_velocity
from thalweg.solver.state import Flow, Physics
from thalweg.solver.terms.context import Step
from thalweg.units import GRAVITY

_SMOOTHEST = 1e-6  # stands in for an n of 0, to divide by

# An outer face that water can cross. With a level change d in its cell, its new velocity is
# predicted + response d, and its discharge is area x predicted + conductance d.
BOUNDARY_FACE = np.dtype(
    [
        ("cell", "u4"),
        ("mesh_face", "u4"),
        ("section", "u4"),  # its place in the grid's table
        *[(name, "f8") for name in ("nx", "ny", "length", "distance", "arm_x", "arm_y", "sill", "n")],
        *[(name, "f8") for name in ("slope", "relief", "deepest")],  # its SIDE
        ("offset", "f8"),  # of the ground at an inlet's face, over its flat cell's bed
        *[(name, "f8") for name in ("velocity", "discharge")],
        *[(name, "f8") for name in ("area", "predicted", "response", "conductance")],
    ],
    align=True,
)


@formula
def section_of(grid: Grid, face: Record, level: float) -> WettedFace:
    """A boundary face's flow section at a level."""
    return section_at(grid, face.section, face.length, face.sill, level)


@kernel
def _for_runoff(face: Record, step: Step, section: WettedFace, outlet: float) -> tuple[WettedFace, float]:
    """The section of an outflow that may be runoff, and how fast its area grows with the cell's level, in m.

    `outlet` is the level beyond the face.
    """
    grid, flow, runoff, cell = step.grid, step.flow, step.scratch.runoff, face.cell
    level = flow.level[cell]
    sheets.add_outlet(runoff[cell], level, max(outlet, face.sill))
    share = np.float64(sheets.sheet_share(grid, flow, runoff[cell], cell, face.deepest))
    depth = np.float64(sheets.depth_at_exit(grid, flow, runoff, cell, face.arm_x, face.arm_y))
    held = level - runoff[cell].fall
    if has_tables(grid):
        area, radius = sheets.spread_section(
            grid, face.section, face.length, face.sill, held, depth, face.relief
        )
        pool = section_of(grid, face, level)
        area, radius = min(area, pool.area), min(radius, pool.radius)
        # Taken as shallow, a section's radius is its mean depth.
        sheet = WettedFace(
            area, pool.width * (area / pool.area) * (pool.radius / radius), radius, pool.roughness
        )
    else:
        gain = (depth - flow.cells[cell].depth) * sheets.running_share(grid, flow, cell, outlet)
        sheet = section_of(grid, face, level + gain)
    blended = WettedFace(
        section.area + share * (sheet.area - section.area),
        section.width + share * (sheet.width - section.width),
        section.radius + share * (sheet.radius - section.radius),
        section.roughness,
    )
    spread = face.length * flow.wet_area[cell] / grid.area[cell]
    return blended, section.width + share * (spread - section.width)


@formula
def close(face: Record) -> None:
    """Let no water through a face in this step."""
    face.area = face.predicted = face.response = face.conductance = 0.0


@formula
def _uniform_speed(face: Record, section: WettedFace) -> float:
    """The speed of uniform flow through a section on a slope of 1, by Manning's law."""
    return float(section.radius ** (2 / 3) / max(face.n * section.roughness, _SMOOTHEST))


@kernel
def _critical_discharge(faces: Array, grid: Grid, level: float) -> float:
    discharge = 0.0
    for face in faces:
        section = section_of(grid, face, level)
        if section.area > 0:
            discharge += section.area * math.sqrt(GRAVITY * section.area / section.width)
    return discharge


@kernel
def _inlet_level(faces: Array, grid: Grid, flow: Flow, discharge: float) -> float:
    """The one level across an inlet: the mean of its cells', but never below critical for the discharge."""
    wet = weighted = 0.0
    low = math.inf
    for face in faces:
        level = flow.level[face.cell] + face.offset
        area = section_of(grid, face, level).area
        wet, weighted, low = wet + area, weighted + area * level, min(low, face.sill)
    low = weighted / wet if wet > 0 else low
    if _critical_discharge(faces, grid, low) >= discharge:
        return low
    span = 1e-3
    while _critical_discharge(faces, grid, low + span) < discharge:
        span *= 2
    for _ in range(24):
        span /= 2
        if _critical_discharge(faces, grid, low + span) < discharge:
            low += span
    return low + span


@kernel
def share_inflow(faces: Array, grid: Grid, flow: Flow, discharge: float) -> None:
    """Share an inflow, in m3/s, among an inlet's faces by their conveyance."""
    level, conveyance = _inlet_level(faces, grid, flow, discharge), 0.0
    for face in faces:
        section = section_of(grid, face, level)
        face.area, face.predicted = section.area, _uniform_speed(face, section)
        conveyance += face.area * face.predicted
    for face in faces:
        face.predicted *= -discharge / conveyance if conveyance > 0 else 0.0
        face.velocity, face.discharge = face.predicted, face.area * face.predicted
        face.response = face.conductance = 0.0


@kernel
def share_withdrawal(faces: Array, grid: Grid, physics: Physics, flow: Flow, discharge: float) -> None:
    """Share an outflow, in m3/s, by conveyance. No face takes more than would fall freely off it."""
    conveyance = 0.0
    for face in faces:
        close(face)
        level = flow.level[face.cell] + face.offset
        if level - face.sill > physics.drying_depth:
            section = section_of(grid, face, level)
            face.area, face.predicted = section.area, _uniform_speed(face, section)
            conveyance += face.area * face.predicted
    for face in faces:
        if face.area > 0:
            width = section_of(grid, face, flow.level[face.cell] + face.offset).width
            critical = math.sqrt(GRAVITY * face.area / width)
            face.predicted *= discharge / conveyance
            if face.predicted > critical:
                face.predicted, face.conductance = critical, 1.5 * critical * width
                face.response = 0.5 * critical * width / face.area


@kernel
def hold_level(face: Record, step: Step, outside: float, stiffness: float) -> None:
    """Apply the momentum equation between a cell's centroid and the level `outside`, held on its face.

    That level rises by `stiffness` metres for each m/s by which the outflow quickens.
    """
    grid, physics, flow = step.grid, step.physics, step.flow
    cell, force, level = flow.cells[face.cell], step.scratch.forces[face.cell], flow.level[face.cell]
    velocity = face.velocity
    upwind = level if velocity > 0 else outside
    if velocity == 0 or upwind - face.sill <= physics.drying_depth:
        velocity, upwind = 0.0, max(level, outside)
    if upwind - face.sill <= physics.drying_depth:
        close(face)
        return
    section = section_of(grid, face, upwind)
    growth, sheet_fall, drop = section.width, 0.0, level - outside
    if sheets.has_sheets(grid) and upwind == level:
        section, growth = _for_runoff(face, step, section, outside)
        running = sheets.sheet_share(grid, flow, step.scratch.runoff[face.cell], face.cell, face.deepest)
        running *= sheets.running_share(grid, flow, face.cell, outside)
        sheet_fall = running * face.slope * face.distance
    depth, inertia, drive = section.area / section.width, DIFFUSION_WAVE_INERTIA / step.length, 0.0
    inertial = physics.inertial and not (len(physics.diffusive) > 0 and physics.diffusive[face.cell])
    if inertial:
        inverse_volume = 1 / (grid.area[face.cell] * max(cell.depth, section.area / face.length))
        drive = (force.x * face.nx + force.y * face.ny) * inverse_volume
        inertia = max(1 / step.length, force.exchange * inverse_volume)
    # Water falls freely off the edge once the level outside is below critical, and then no longer feels it.
    critical = ((max(velocity, 0.0) * depth) ** 2 / GRAVITY) ** (1 / 3) if inertial else 0.0
    if upwind == level and outside < level - max(depth - critical, 0.0):
        outside = level - max(depth - critical, 0.0)
        stiffness = 2 / 3 * critical / velocity if 0 < critical < depth else 0.0
    # Runoff feels the slope of the ground right up to the edge.
    fall = max(level, face.sill) - outside
    steepening = min(sheet_fall / drop, sheets.STEEPEST) if sheet_fall > drop > 0 else 1.0
    drive += GRAVITY * (max(fall, sheet_fall) if sheet_fall > 0 else fall) / face.distance
    inertia += GRAVITY / face.distance * stiffness
    across = cell.uy * face.nx - cell.ux * face.ny
    resistance = resistance_of(single((face.n * section.roughness) ** 2), single(section.radius))
    face.predicted, mobility = predict_velocity(
        single(velocity), single(across), single(drive), resistance, single(inertia)
    )
    face.area = section.area
    # Water pours in no faster than critical flow, or its own momentum would speed it up without end.
    # In a long step the prediction is huge even in calm water, so it must be fast already, or fall far.
    celerity = math.sqrt(GRAVITY * depth)
    is_pouring = outside - level > depth / 3 or -velocity > NEARLY_CRITICAL * celerity
    if velocity <= 0 and face.predicted < -celerity and is_pouring:
        face.predicted, mobility = -celerity, 0.0
    face.response = steepening * GRAVITY / face.distance * mobility
    face.conductance = face.area * face.response + growth * max(velocity, 0.0)


@kernel
def flow_uniformly(face: Record, step: Step, slope: float) -> None:
    """Let water out through a face as uniform flow on a friction slope."""
    grid, physics, flow = step.grid, step.physics, step.flow
    if flow.level[face.cell] - face.sill <= physics.drying_depth:
        close(face)
        return
    over_sill = flow.level[face.cell] - face.sill
    # A face's table is for the ground at the face, where the surface has fallen from the cell's centre.
    fall = min(slope * face.distance, 0.5 * over_sill) if has_tables(grid) else 0.0
    section = section_of(grid, face, flow.level[face.cell] - fall)
    growth = section.width
    if sheets.has_sheets(grid):
        section, growth = _for_runoff(face, step, section, flow.level[face.cell] - 2 * slope * face.distance)
    face.area, face.predicted = section.area, math.sqrt(slope) * _uniform_speed(face, section)
    face.response = 2 / 3 * face.predicted * growth / section.area
    face.conductance = 5 / 3 * growth * face.predicted
