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
from thalweg.solver.state import BATCH_SIZE, Batch, Flow, Openings, Physics
from thalweg.units import GRAVITY

# Advection is explicit up to this Courant number. Beyond it a face is given extra inertia, which keeps it
# stable and leaves a steady state as it is; the step control keeps that inertia from mattering.
EXPLICIT_COURANT = 0.75
# Beyond this Courant number a face's depth follows its upwind cell implicitly.
_EXPLICIT_SWEEP = 0.4


@kernel
def predict(
    grid: Grid,
    physics: Physics,
    flow: Flow,
    forces: Array,
    system: System,
    openings: Openings,
    batch: Batch,
    step: float,
) -> None:
    """Express each opening's flow in the level changes at its ends, and add that to the cells' equations."""
    for first in range(0, len(openings.links), BATCH_SIZE):
        some = Openings(
            openings.details[first : first + BATCH_SIZE], openings.links[first : first + BATCH_SIZE]
        )
        count = np.uint64(len(some.links))
        _gather(grid, physics, flow, forces, some, batch, single(1 / step))
        size_openings(batch, count)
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


@formula
def _gather(
    grid: Grid, physics: Physics, flow: Flow, forces: Array, openings: Openings, batch: Batch, per_step: Real
) -> None:
    drying_depth = single(physics.drying_depth)
    for i in range(np.uint64(len(openings.links))):
        link, number = openings.links[i], openings.details[i].face
        face, velocity = grid.faces[number], flow.currents[number].velocity
        left, right = flow.cells[link.left], flow.cells[link.right]
        on_left, on_right = forces[link.left], forces[link.right]

        left_level, right_level, sill = (
            flow.level[link.left],
            flow.level[link.right],
            grid.joints[number].sill,
        )
        over_left, over_right = single(left_level - sill), single(right_level - sill)
        over_sill = over_left if velocity > single(0) else over_right
        if velocity == single(0) or over_sill <= drying_depth:
            velocity, over_sill = single(0), max(over_left, over_right)

        rise = single(right_level - left_level)
        felt, squeeze = single(1), single(0)
        if face.ledge * velocity > single(0):
            squeeze = (single(1) - narrowing(face.ledge, over_sill) ** 2) * face.nearness * abs(velocity)
        elif face.ledge * rise > single(0):
            lower_depth = left.depth if rise > single(0) else right.depth
            felt = felt_share(face.ledge, over_sill, lower_depth, abs(rise), velocity)
        slope = felt * rise * face.nearness
        if face.skew != single(0):
            along_left = _slope_along(grid, forces, link.left, face)
            slope -= face.skew * _minmod(along_left, _slope_along(grid, forces, link.right, face))

        left_share, right_share = face.left_share, single(1) - face.left_share
        lightness = single(1) / (left_share * left.depth + right_share * right.depth)
        from_left, from_right = (
            left_share * grid.inverse_area[link.left],
            right_share * grid.inverse_area[link.right],
        )
        left_push = from_left * (on_left.x * face.nx + on_left.y * face.ny)
        right_push = from_right * (on_right.x * face.nx + on_right.y * face.ny)
        push = left_push + felt * right_push if rise < single(0) else felt * left_push + right_push
        exchange_rate = (from_left * on_left.exchange + from_right * on_right.exchange) * lightness
        across = single(0.5) * ((left.uy + right.uy) * face.nx - (left.ux + right.ux) * face.ny)
        # Rapid flow needs more, since gravity waves no longer damp it.
        rapid = min((velocity * velocity + across * across) * lightness * single(1 / GRAVITY), single(1))
        extra = (single(1) + single(1.5) * rapid) * positive(
            exchange_rate - single(EXPLICIT_COURANT) * per_step
        )

        batch.velocity[i], batch.across[i] = velocity, across
        batch.drive[i] = push * lightness - single(GRAVITY) * slope - single(0.5) * squeeze * velocity
        batch.inertia[i] = per_step + extra + squeeze
        batch.over_sill[i], batch.rise[i] = over_sill, rise
        batch.left_depth[i], batch.right_depth[i] = left.depth, right.depth
        batch.n_squared[i] = physics.face_n_squared[number]


@formula
def respond(velocity: Real, across: Real, drive: Real, resistance: Real, inertia: Real) -> tuple[Real, Real]:
    """The new velocity if the levels hold, and its derivative by the driving acceleration.

    Friction is linearised by Newton's method about the old velocity, so a steady state does not depend on
    the step. A face that has just opened has no friction to linearise, and solves for its speed instead.
    """
    speed = math.sqrt(velocity * velocity + across * across)
    drag = resistance * speed
    tangent = drag + resistance * velocity * velocity / (speed + single(1e-20))
    from_rest = math.sqrt(single(0.25) * inertia * inertia + resistance * abs(drive)) - single(0.5) * inertia
    mobility = single(1) / (inertia + (max(drag, from_rest) if velocity == single(0) else tangent))
    return velocity + (drive - drag * velocity) * mobility, mobility


@kernel
def _respond_all(batch: Batch, count: np.uint64) -> None:
    for i in range(count):
        batch.predicted[i], batch.mobility[i] = respond(
            batch.velocity[i], batch.across[i], batch.drive[i], batch.resistance[i], batch.inertia[i]
        )


@formula
def _assemble(grid: Grid, system: System, openings: Openings, batch: Batch, step: Real) -> None:
    for i in range(np.uint64(len(openings.links))):
        opening, link = openings.details[i], openings.links[i]
        left, right, face, depth = link.left, link.right, grid.faces[opening.face], batch.depth[i]
        span = step * face.length
        response = single(GRAVITY) * face.nearness * batch.mobility[i]
        conductance, swept = span * depth * response, span * batch.velocity[i]
        forward = conductance + positive(swept - single(_EXPLICIT_SWEEP) * single(grid.area[left]))
        backward = conductance + positive(-swept - single(_EXPLICIT_SWEEP) * single(grid.area[right]))
        carried = span * depth * batch.predicted[i]

        opening.velocity, opening.response = batch.predicted[i], response
        opening.carried, opening.depth = carried, depth
        link.forward, link.backward = forward, backward
        system.residual[left] -= carried
        system.residual[right] += carried
        system.leakage[left] += forward
        system.leakage[right] += backward
        system.onward[left] += forward
