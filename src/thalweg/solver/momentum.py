"""The momentum equation along each face's normal:

    du/dt = advection + viscosity - g d(level)/dn - resistance |U| u

The slope and friction are implicit. That makes each face's flow linear in the level changes at its ends,
and putting it into the cells' volume equations gives the step's system: Casulli and Walters (2000),
doi:10.1002/(SICI)1097-0363(20000215)32:3<331::AID-FLD941>3.0.CO;2-C.
"""

import math

import numpy as np

from thalweg.solver.geometry import size_openings
from thalweg.solver.grid import Grid
from thalweg.solver.jit import Array, Real, Record, formula, kernel, positive, single
from thalweg.solver.ledges import felt_share, narrowing
from thalweg.solver.linear import System
from thalweg.solver.state import BATCH_SIZE, Flow, Openings, Physics
from thalweg.units import GRAVITY

# Advection is explicit up to this Courant number. Beyond it a face is given extra inertia, which keeps it
# stable and leaves a steady state as it is; the step control keeps that inertia from mattering.
EXPLICIT_COURANT = 0.75
# Beyond this Courant number a face's depth follows its upwind cell implicitly.
_EXPLICIT_SWEEP = 0.4
# Twice that of any spillway. Only a film with no friction gets there, and would otherwise run away.
_MOST_FROUDE = 30.0
# What the diffusion wave keeps of the true inertia. With none, still water would have no resistance at all.
TRACE_OF_INERTIA = 0.01


@kernel
def predict(
    grid: Grid,
    physics: Physics,
    flow: Flow,
    forces: Array,
    system: System,
    openings: Openings,
    batch: Record,
    step: float,
) -> None:
    """Express each opening's flow in the level changes at its ends, and add that to the cells' equations."""
    for first in range(0, len(openings.links), BATCH_SIZE):
        some = Openings(
            openings.details[first : first + BATCH_SIZE], openings.links[first : first + BATCH_SIZE]
        )
        count = np.uint64(len(some.links))
        _gather(grid, physics, flow, forces, some, batch)
        _drive(batch, count, single(physics.drying_depth), single(1 / step))
        if not physics.inertial:
            _drop_inertia(batch, count, single(1 / step))
        size_openings(grid, some.details, batch)
        _respond_all(batch, count)
        _assemble(grid, system, some, batch, single(step))


@formula
def _slope_along(grid: Grid, forces: Array, cell: int, face: Record) -> Real:
    """The cell's least-squares surface slope, along the face."""
    xx, xy, yy = grid.slope_fit[cell, 0], grid.slope_fit[cell, 1], grid.slope_fit[cell, 2]
    rise_x, rise_y = forces[cell].rise_x, forces[cell].rise_y
    return (xy * rise_x + yy * rise_y) * face.nx - (xx * rise_x + xy * rise_y) * face.ny


@formula
def _minmod(a: Real, b: Real) -> Real:
    return positive(min(a, b)) - positive(-max(a, b))


@kernel
def _gather(
    grid: Grid, physics: Physics, flow: Flow, forces: Array, openings: Openings, batch: Record
) -> None:
    for i in range(np.uint64(len(openings.links))):
        left, right, number = openings.links[i].left, openings.links[i].right, openings.details[i].face
        face, sill = grid.faces[number], grid.joints[number].sill
        nx, ny, left_level, right_level = face.nx, face.ny, flow.level[left], flow.level[right]
        batch.velocity[i], batch.n_squared[i] = flow.currents[number].velocity, physics.face_n_squared[number]
        batch.left_share[i], batch.nearness[i], batch.ledge[i] = face.left_share, face.nearness, face.ledge
        batch.over_left[i], batch.over_right[i] = left_level - sill, right_level - sill
        batch.rise[i] = right_level - left_level

        in_left, in_right = flow.cells[left], flow.cells[right]
        batch.left_depth[i], batch.right_depth[i] = in_left.depth, in_right.depth
        batch.across[i] = single(0.5) * ((in_left.uy + in_right.uy) * nx - (in_left.ux + in_right.ux) * ny)
        force, per_area = forces[left], grid.inverse_area[left]
        batch.left_push[i], batch.left_exchange[i] = (
            (force.x * nx + force.y * ny) * per_area,
            force.exchange * per_area,
        )
        force, per_area = forces[right], grid.inverse_area[right]
        batch.right_push[i], batch.right_exchange[i] = (
            (force.x * nx + force.y * ny) * per_area,
            force.exchange * per_area,
        )

        batch.skew_slope[i] = 0
        if face.skew != single(0):
            along = _minmod(_slope_along(grid, forces, left, face), _slope_along(grid, forces, right, face))
            batch.skew_slope[i] = face.skew * along


@kernel
def _drive(batch: Record, count: np.uint64, drying_depth: Real, per_step: Real) -> None:
    """Each face's upwind level, the acceleration that is known before the step, and its inertia."""
    for i in range(count):
        velocity, over_left, over_right = batch.velocity[i], batch.over_left[i], batch.over_right[i]
        upwind = over_left if velocity > single(0) else over_right
        moves = (velocity != single(0)) & (upwind > drying_depth)
        batch.velocity[i] = velocity if moves else single(0)
        batch.over_sill[i] = upwind if moves else max(over_left, over_right)
    for i in range(count):
        velocity, rise, ledge, over_sill = (
            batch.velocity[i],
            batch.rise[i],
            batch.ledge[i],
            batch.over_sill[i],
        )
        left_depth, right_depth, nearness = batch.left_depth[i], batch.right_depth[i], batch.nearness[i]
        climbs, falls = ledge * velocity > single(0), ledge * rise > single(0)
        kept = narrowing(ledge, over_sill)
        squeeze = (single(1) - kept * kept) * nearness * abs(velocity) if climbs else single(0)
        felt = felt_share(
            ledge, over_sill, left_depth if rise > single(0) else right_depth, abs(rise), velocity
        )
        felt = felt if falls & ~climbs else single(1)

        left_share, right_share = batch.left_share[i], single(1) - batch.left_share[i]
        lightness = single(1) / (left_share * left_depth + right_share * right_depth)
        left_push, right_push = left_share * batch.left_push[i], right_share * batch.right_push[i]
        push = left_push + felt * right_push if rise < single(0) else felt * left_push + right_push
        slope = felt * rise * nearness - batch.skew_slope[i]
        batch.drive[i] = push * lightness - single(GRAVITY) * slope - single(0.5) * squeeze * velocity

        rate = (left_share * batch.left_exchange[i] + right_share * batch.right_exchange[i]) * lightness
        # Rapid flow needs more inertia, since gravity waves no longer damp it.
        speed_squared = velocity * velocity + batch.across[i] * batch.across[i]
        rapid = min(speed_squared * lightness * single(1 / GRAVITY), single(1))
        extra = (single(1) + single(1.5) * rapid) * positive(rate - single(EXPLICIT_COURANT) * per_step)
        batch.inertia[i] = per_step + extra + squeeze


@kernel
def _drop_inertia(batch: Record, count: np.uint64, per_step: Real) -> None:
    for i in range(count):
        batch.drive[i] = single(GRAVITY) * (batch.skew_slope[i] - batch.rise[i] * batch.nearness[i])
        batch.inertia[i] = single(TRACE_OF_INERTIA) * per_step


@formula
def respond(velocity: Real, across: Real, drive: Real, resistance: Real, inertia: Real) -> tuple[Real, Real]:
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
def _respond_all(batch: Record, count: np.uint64) -> None:
    for i in range(count):
        predicted, batch.mobility[i] = respond(
            batch.velocity[i], batch.across[i], batch.drive[i], batch.resistance[i], batch.inertia[i]
        )
        fastest = single(_MOST_FROUDE) * math.sqrt(single(GRAVITY) * batch.over_sill[i])
        batch.predicted[i] = min(max(predicted, -fastest), fastest)


@formula
def _assemble(grid: Grid, system: System, openings: Openings, batch: Record, step: Real) -> None:
    for i in range(np.uint64(len(openings.links))):
        opening, link = openings.details[i], openings.links[i]
        left, right, face, depth = link.left, link.right, grid.faces[opening.face], batch.depth[i]
        span = step * face.length
        response = single(GRAVITY) * face.nearness * batch.mobility[i]
        conductance, swept = span * depth * response, span * batch.wet_share[i] * batch.velocity[i]
        forward = conductance + positive(swept - single(_EXPLICIT_SWEEP) * system.storage[left])
        backward = conductance + positive(-swept - single(_EXPLICIT_SWEEP) * system.storage[right])
        carried = span * depth * batch.predicted[i]

        opening.velocity, opening.response = batch.predicted[i], response
        opening.carried, opening.depth = carried, depth
        link.forward, link.backward = forward, backward
        system.residual[left] -= carried
        system.residual[right] += carried
        system.leakage[left] += forward
        system.leakage[right] += backward
        system.onward[left] += forward
