"""How much a step damps an event's waves.

A slope that leads the water in time damps its waves. The implicit one is that of the step's end, so it would
wear a seiche down and hold a tide's front back. A steady flow is the same whatever the lead.
"""

import numpy as np

from thalweg.solver.jit import Array, Real, Record, kernel, single
from thalweg.solver.scheme.geometry import centring_weight
from thalweg.solver.state import OpenFaces
from thalweg.units import GRAVITY

# The shares of a step that are taken off the lead, where inertia rules and where friction does. With 1 and
# 0.5 the slope would be centred in time, but nothing would damp the waves that the step is too long for.
_FOR_INERTIA, _FOR_FRICTION = 0.7, 0.4
_RINGING = 12.0  # with 8, a V-shaped channel that is two triangles wide still rings


@kernel
def shorten_lead(trend: Array, faces: OpenFaces, batch: Record, step: Real) -> None:
    """Take each face's slope back from the step's end by the levels' trend, as Newmark's method does."""
    per_step = single(1) / step
    for i in range(np.uint64(len(faces.couplings))):
        left, right = trend[faces.couplings[i].left], trend[faces.couplings[i].right]
        tilting = right * batch.right_influence[i] - left * batch.left_influence[i]
        unsteadiness = batch.mobility[i] * min(batch.inertia[i], per_step)
        share = single(_FOR_FRICTION) + single(_FOR_INERTIA - _FOR_FRICTION) * unsteadiness
        # A face that has just opened may have a cell whose trend is from long ago.
        back = share * step if batch.velocity[i] != single(0) else single(0)
        batch.predicted[i] += batch.mobility[i] * single(GRAVITY) * batch.inverse_distance[i] * back * tilting


@kernel
def damp_ringing(batch: Record, count: np.uint64, step: Real) -> None:
    """Lengthen the lead between flat cells of unlike depth, by a time that does not depend on the step.

    A face's harmonic mean depth follows the shallower cell, even downstream, and so the flow feeds waves
    that are a few cells long. This is a viscosity for those waves, of the order of speed times cell size.
    """
    for i in range(count):
        velocity, over_sill = batch.velocity[i], batch.over_sill[i]
        contrast = (batch.left_depth[i] - batch.right_depth[i]) / (batch.left_depth[i] + batch.right_depth[i])
        feeding = centring_weight(over_sill, velocity, batch.rise[i]) * contrast * contrast * abs(velocity)
        lead = single(_RINGING / GRAVITY) * feeding / (batch.inverse_distance[i] * over_sill)
        # Where friction rules, there are no such waves.
        gain = single(1) + lead / step * batch.mobility[i] * batch.inertia[i]
        batch.left_influence[i] *= gain
        batch.right_influence[i] *= gain
