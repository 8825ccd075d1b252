"""The momentum equation along each face's normal:

    du/dt = advection + viscosity - g d(level)/dn - resistance |U| u

The slope and friction are implicit. That makes each face's flow linear in the level changes at its ends,
and putting it into the cells' volume equations gives the step's system: Casulli and Walters (2000),
doi:10.1002/(SICI)1097-0363(20000215)32:3<331::AID-FLD941>3.0.CO;2-C.
"""

import math

import numpy as np

from thalweg.solver.jit import Array, Real, Record, clamp, formula, kernel, positive, single
from thalweg.solver.scheme import crests, cross_slopes, decks, sheet_faces, sheets, skew, waves
from thalweg.solver.scheme.geometry import find_resistances, has_tables, size_faces
from thalweg.solver.scheme.grid import Grid
from thalweg.solver.scheme.linear import System
from thalweg.solver.state import BATCH_SIZE, SIMD_RUN, Flow, OpenFaces, Physics, Scratch
from thalweg.units import GRAVITY

# Advection is explicit up to this Courant number. Beyond it a face is given extra inertia, which keeps it
# stable and leaves a steady state as it is; the step control keeps that inertia from mattering.
EXPLICIT_COURANT = 0.75
# Beyond this Courant number a face's depth follows its upwind cell implicitly.
_EXPLICIT_SWEEP = 0.4
# The highest Froude number, twice that on any spillway. Only a film with no friction gets there,
# and would otherwise run away.
MAX_FROUDE = 30.0
_RAPID_FROUDE = 2.0
_SMOOTHING = 0.15  # of advection's rate: with less, a dam break's tongue on triangles outruns its exact speed
# A gravity wave's Courant number, squared. Beyond it, single precision can't keep a pond level, so the face
# is given the inertia that holds it there. Like the rest, that leaves a steady state as it is.
MAX_STIFFNESS = 1e5
# What the diffusion wave keeps of the true inertia. With none, still water would have no resistance at all.
DIFFUSION_WAVE_INERTIA = 0.01
_NO_RIDGE = -1e30  # m: so low that the face is never choked


@kernel
def predict(
    grid: Grid,
    physics: Physics,
    flow: Flow,
    scratch: Scratch,
    system: System,
    faces: OpenFaces,
    batch: Record,
    step: float,
) -> None:
    """Express each face's flow in the level changes at its ends, and add that to the cells' equations."""
    for first in range(0, len(faces.couplings), BATCH_SIZE):
        some = OpenFaces(
            faces.details[first : first + BATCH_SIZE], faces.couplings[first : first + BATCH_SIZE]
        )
        count = np.uint64(-(-len(some.couplings) // SIMD_RUN) * SIMD_RUN)
        _gather(grid, physics, flow, scratch.forces, some, batch)
        if not has_tables(grid):
            skew.correct_beds(batch, count)
        _find_upwind(batch, count, single(physics.drying_depth))
        _drive(batch, count, single(1 / step))
        if not physics.inertial:
            for i in range(count):
                _drop_inertia(batch, i, single(1 / step))
        for j in range(len(some.couplings) if len(physics.diffusive) else 0):
            if physics.diffusive[some.couplings[j].left]:
                _drop_inertia(batch, np.uint64(j), single(1 / step))
        if sheets.has_sheets(grid):
            sheet_faces.gather(grid, flow, scratch.runoff, some, batch)
        size_faces(grid, some.details, batch, count)
        if sheets.has_sheets(grid):
            sheet_faces.resize(grid, flow, some, batch, count)
        find_resistances(batch, count)
        if grid.is_built:
            _add_constrictions(batch, count)
        if len(scratch.drags):
            _add_drags(scratch.drags, some, batch)
        if len(physics.cross_slopes.starts):
            cross_slopes.set_across(physics.cross_slopes, grid, flow.level, some.details, batch)
        _predict_velocities(batch, count, single(step))
        if physics.inertial and physics.peaks_from < math.inf:  # damping only helps a steady flow to settle
            waves.shorten_lead(flow.trend, some, batch, single(step))
            if not has_tables(grid):
                waves.damp_ringing(batch, count, single(step))
        for j in range(len(some.couplings) if len(physics.diffusive) else 0):
            if physics.diffusive[some.couplings[j].left]:
                batch.ridge[j] = _NO_RIDGE
        if len(grid.decks.spans):
            decks.restrict(grid, flow, some, batch)
        if len(physics.crest_roughnesses):
            crests.take_friction(physics.crest_roughnesses, some.details, batch)
        if physics.inertial:
            crests.choke(batch, count)
        _assemble(grid, system, some, batch, single(step))


@kernel
def _gather(grid: Grid, physics: Physics, flow: Flow, forces: Array, faces: OpenFaces, batch: Record) -> None:
    """Copy what the faces need from their cells into the batch."""
    for i in range(np.uint64(len(faces.couplings))):
        left, right, number = faces.couplings[i].left, faces.couplings[i].right, faces.details[i].face
        face, sill = grid.faces[number], grid.connections[number].sill
        nx, ny, left_level, right_level = face.nx, face.ny, flow.level[left], flow.level[right]
        batch.velocity[i], batch.n_squared[i] = flow.faces[number].velocity, physics.face_n_squared[number]
        batch.left_share[i], batch.inverse_distance[i], batch.bed_step[i] = (
            face.left_share,
            face.inverse_distance,
            face.bed_step,
        )
        batch.ridge[i], batch.constricts[i] = face.ridge, grid.is_built
        batch.over_left[i], batch.over_right[i] = left_level - sill, right_level - sill
        batch.rise[i] = right_level - left_level

        in_left, in_right = flow.cells[left], flow.cells[right]
        batch.left_depth[i], batch.right_depth[i] = in_left.depth, in_right.depth
        batch.across[i] = single(0.5) * ((in_left.uy + in_right.uy) * nx - (in_left.ux + in_right.ux) * ny)
        batch.left_velocity[i] = in_left.ux * nx + in_left.uy * ny
        batch.right_velocity[i] = in_right.ux * nx + in_right.uy * ny
        force, per_area = forces[left], grid.inverse_area[left]
        batch.left_force[i], batch.left_exchange[i] = (
            (force.x * nx + force.y * ny) * per_area,
            force.exchange * per_area,
        )
        force, per_area = forces[right], grid.inverse_area[right]
        batch.right_force[i], batch.right_exchange[i] = (
            (force.x * nx + force.y * ny) * per_area,
            force.exchange * per_area,
        )

        batch.skew_slope[i] = 0
        batch.skew_damping[i] = skew.damping(face.skew) if has_tables(grid) else single(0)
        if face.skew != single(0):
            batch.skew_slope[i] = face.skew * skew.slope_along(grid, flow, forces, faces.couplings[i], face)


@kernel
def _find_upwind(batch: Record, count: np.uint64, drying_depth: Real) -> None:
    for i in range(count):
        velocity, over_left, over_right = batch.velocity[i], batch.over_left[i], batch.over_right[i]
        upwind = over_left if velocity > single(0) else over_right
        moves = (velocity != single(0)) & (upwind > drying_depth)
        batch.velocity[i] = velocity if moves else single(0)
        batch.over_sill[i] = upwind if moves else max(over_left, over_right, single(1e-3) * drying_depth)
        batch.ridge[i] = crests.effective_ridge(batch.ridge[i], batch.over_sill[i])


@kernel
def _drive(batch: Record, count: np.uint64, per_step: Real) -> None:
    """Each face's acceleration that is known before the step, and its inertia."""
    for i in range(count):
        velocity, rise, bed_step = batch.velocity[i], batch.rise[i], batch.bed_step[i]
        left_depth, right_depth, inverse_distance = (
            batch.left_depth[i],
            batch.right_depth[i],
            batch.inverse_distance[i],
        )
        climbs, falls = bed_step * velocity > single(0), bed_step * rise > single(0)
        kept = crests.narrowing(batch.ridge[i] + (abs(bed_step) if climbs else single(0)), batch.over_sill[i])
        contraction = (single(1) - kept * kept) * inverse_distance * abs(velocity)
        lower_depth = left_depth if rise > single(0) else right_depth
        free_drop = crests.drop_below_critical(bed_step, batch.over_sill[i], lower_depth, abs(rise), velocity)
        free_drop = free_drop if falls & ~climbs else single(0)
        acting = single(1) - free_drop / (abs(rise) + single(1e-20))
        # A pool that is filling below a free fall must not hold the fall back.
        is_free = (free_drop > single(0)) & (free_drop < abs(bed_step))
        batch.left_influence[i] = single(0) if is_free & (rise > single(0)) else single(1)
        batch.right_influence[i] = single(0) if is_free & (rise < single(0)) else single(1)

        left_share, right_share = batch.left_share[i], single(1) - batch.left_share[i]
        inverse_depth = single(1) / (left_share * left_depth + right_share * right_depth)
        left_force, right_force = left_share * batch.left_force[i], right_share * batch.right_force[i]
        force = left_force + acting * right_force if rise < single(0) else acting * left_force + right_force
        slope = acting * rise * inverse_distance - batch.skew_slope[i]
        batch.drive[i] = (
            force * inverse_depth - single(GRAVITY) * slope - single(0.5) * contraction * velocity
        )

        rate = (left_share * batch.left_exchange[i] + right_share * batch.right_exchange[i]) * inverse_depth
        speed_squared = velocity * velocity + batch.across[i] * batch.across[i]
        froude_squared = speed_squared * inverse_depth * single(1 / GRAVITY)
        # Rapid flow needs more inertia, since gravity waves no longer damp it.
        rapid = min(froude_squared, single(1))
        extra = (single(1) + single(1.5) * rapid) * positive(rate - single(EXPLICIT_COURANT) * per_step)
        batch.inertia[i] = per_step + extra + contraction
        batch.scaling[i] = min(single(_RAPID_FROUDE) / math.sqrt(froude_squared + single(1e-20)), single(1))

        # Advection reaches a face only through its cells, which can't see faces that zigzag. In rapid
        # flow, and on skewed faces, that grows unless each face is drawn towards its cells.
        left_pull = left_share * batch.left_exchange[i] * (batch.left_velocity[i] - velocity)
        right_pull = right_share * batch.right_exchange[i] * (batch.right_velocity[i] - velocity)
        weight = single(1) - batch.scaling[i]
        damping = single(_SMOOTHING) * weight * weight + batch.skew_damping[i]
        batch.drive[i] += damping * (left_pull + right_pull) * inverse_depth


@formula
def _drop_inertia(batch: Record, i: int | np.uint64, per_step: Real) -> None:
    """The diffusion wave: the surface slope alone drives the flow."""
    batch.drive[i] = single(GRAVITY) * (batch.skew_slope[i] - batch.rise[i] * batch.inverse_distance[i])
    batch.inertia[i] = single(DIFFUSION_WAVE_INERTIA) * per_step
    batch.left_influence[i] = batch.right_influence[i] = single(1)
    batch.constricts[i] = single(0)


@kernel
def _add_constrictions(batch: Record, count: np.uint64) -> None:
    """Take the velocity head that water gains in a face with a smaller section than both of its cells.

    Advection sees only the cells' velocities, and so misses it. The flow widens again within half a cell,
    which is taken as too abrupt to give that head back.
    """
    for i in range(count):
        velocity, in_cells = batch.velocity[i], min(batch.left_depth[i], batch.right_depth[i])
        kept = batch.depth[i] / in_cells if batch.depth[i] < in_cells else single(1)
        rate = batch.constricts[i] * (single(1) - kept * kept) * batch.inverse_distance[i] * abs(velocity)
        batch.drive[i] -= single(0.5) * rate * velocity
        batch.inertia[i] += rate


@kernel
def _add_drags(drags: Array, faces: OpenFaces, batch: Record) -> None:
    """Piers and obstructions resist as friction does, in each half cell."""
    for i in range(np.uint64(len(faces.couplings))):
        left, right = drags[faces.couplings[i].left], drags[faces.couplings[i].right]
        batch.resistance[i] += right + batch.left_share[i] * (left - right)


@formula
def predict_velocity(
    velocity: Real, across: Real, drive: Real, resistance: Real, inertia: Real
) -> tuple[Real, Real]:
    """The new velocity if the levels hold, and its derivative by the driving acceleration.

    Friction is linearised by Newton's method about the old velocity, so a steady state does not depend on
    the step. Slow water has next to no friction to linearise, and gets that of the speed it would reach.
    """
    speed = math.sqrt(velocity * velocity + across * across)
    drag = resistance * speed
    tangent = drag + resistance * velocity * velocity / (speed + single(1e-20))
    from_rest = math.sqrt(single(0.25) * inertia * inertia + resistance * abs(drive)) - single(0.5) * inertia
    mobility = single(1) / (inertia + max(tangent, from_rest))
    return velocity + (drive - drag * velocity) * mobility, mobility


@kernel
def _predict_velocities(batch: Record, count: np.uint64, step: Real) -> None:
    for i in range(count):
        velocity, across, resistance = batch.velocity[i], batch.across[i], batch.resistance[i]
        wave_squared, inverse_distance = single(GRAVITY) * batch.over_sill[i], batch.inverse_distance[i]
        inertia = max(
            batch.inertia[i],
            step * wave_squared * inverse_distance * inverse_distance * single(1 / MAX_STIFFNESS),
        )
        predicted, mobility = predict_velocity(velocity, across, batch.drive[i], resistance, inertia)
        batch.predicted[i] = clamp(predicted, single(MAX_FROUDE) * math.sqrt(wave_squared))
        batch.mobility[i] = mobility
        # A face that has just opened must also pass less as its cell drains, or it would empty the cell.
        velocity = velocity if velocity != single(0) else batch.predicted[i]
        # Deeper water has less friction too. Where friction rules, this is the flood wave's 5/3 of the speed.
        gain = single(4 / 3) * mobility * resistance * math.sqrt(velocity * velocity + across * across)
        batch.celerity[i] = batch.wet_share[i] * velocity * (single(1) + gain)
        # `gain` is then 2/3, so half of the celerity is implicit and the face has its depth of mid-step.
        # That of the step's start would hold a rising flood back.
        batch.least_implicit[i] = single(0.75) * gain


@formula
def _implicit_part(swept: Real, storage: Real, least: Real) -> Real:
    """How much of the area that a flood wave sweeps through a face in a step is implicit, in m2.

    `storage` is the wet area of the cell that the wave leaves, and `least` the smallest share.
    """
    return max(swept - single(_EXPLICIT_SWEEP) * storage, least * positive(swept))


@formula
def _assemble(grid: Grid, system: System, faces: OpenFaces, batch: Record, step: Real) -> None:
    for i in range(np.uint64(len(faces.couplings))):
        opened, coupling = faces.details[i], faces.couplings[i]
        left, right, face, depth = coupling.left, coupling.right, grid.faces[opened.face], batch.depth[i]
        response = (
            single(GRAVITY) * face.inverse_distance * batch.mobility[i] * skew.over_relaxation(face.skew)
        )
        to_left, to_right = response * batch.left_influence[i], response * batch.right_influence[i]
        section, swept = step * face.length * depth, step * face.length * batch.celerity[i]
        least = batch.least_implicit[i]
        forward = section * to_left + _implicit_part(swept, system.storage[left], least)
        backward = section * to_right + _implicit_part(-swept, system.storage[right], least)
        carried = section * batch.predicted[i]

        opened.velocity, opened.left_response, opened.right_response = (
            batch.predicted[i],
            to_left,
            to_right,
        )
        opened.carried, opened.depth, opened.scaling = carried, depth, batch.scaling[i]
        coupling.forward, coupling.backward = forward, backward
        system.residual[left] -= carried
        system.residual[right] += carried
        system.conductance[left] += forward
        system.conductance[right] += backward
        system.upper_conductance[left] += forward
