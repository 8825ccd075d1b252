"""Flow over levees, roads and weirs that are only a cell or two wide, or only a line of nodes.

Interpolating between a deep pool and a thin sheet would let such a crest pass several times too much. So
water that climbs one pays Bernoulli's head at the face and can't pass more than critical flow, and water
that falls off one passes through critical depth.

A bed step is a sudden rise from one cell's bed to the next. A ridge is a sill that stands above both. On
smooth ground there are neither, and none of this applies.
"""

import math

import numpy as np

from thalweg.model import Mesh
from thalweg.model.arrays import Floats, Indices
from thalweg.solver.jit import Array, Real, Record, formula, kernel, positive, single
from thalweg.units import GRAVITY

_LEAST_CLIMB = 0.02  # of the depth over a sill, for it to choke the flow
NEARLY_CRITICAL = 0.9
_SUBCRITICAL = 0.4  # the approach's Froude number, squared, beyond which choking fades out


def find_bed_steps(mesh: Mesh, bed: Floats, left: Indices, right: Indices) -> Floats:
    """How much more the bed rises from each left cell to its right than the slope beyond would suggest."""
    rise, distance = (
        bed[right] - bed[left],
        np.hypot(*(mesh.centroids[right] - mesh.centroids[left]).T),
    )
    high, low = np.where(rise > 0, [right, left], [left, right])
    steepest_above = np.zeros(mesh.cell_count)
    np.maximum.at(steepest_above, low, np.abs(rise) / distance)
    # A cell at the mesh's edge may have no neighbour above it, but its nodes show that the slope goes on.
    if mesh.node_bed is not None and not mesh.subgrid:
        for corner in mesh.cells.T:
            slope = (mesh.node_bed[corner] - bed) / np.hypot(*(mesh.nodes[corner] - mesh.centroids).T)
            np.fmax(steepest_above, slope, out=steepest_above, where=corner >= 0)
    steps: Floats = np.sign(rise) * np.maximum(np.abs(rise) - 2 * steepest_above[high] * distance, 0)
    return steps


@formula
def effective_ridge(ridge: Real, over_sill: Real) -> Real:
    """A ridge's height as it acts on the flow. It fades out once it is drowned by over twice its height."""
    return ridge * min(single(2) * ridge / (positive(over_sill) + single(1e-20)), single(1))


@formula
def narrowing(climb: Real, over_sill: Real) -> Real:
    """The depth on top of a crest over the depth before it, and so the speed before over the speed on top."""
    on_top = positive(over_sill) + single(1e-20)
    return on_top / (on_top + climb)


@formula
def drop_below_critical(
    bed_step: Real, over_sill: Real, lower_depth: Real, drop: Real, velocity: Real
) -> Real:
    """The part of the `drop` in level off a bed step that is below critical depth, and is not felt on top."""
    critical = min(over_sill, single(2 / 3) * over_sill + velocity * velocity * single(1 / (3 * GRAVITY)))
    return positive(min(critical + abs(bed_step) - lower_depth, abs(bed_step), drop))


@kernel
def take_friction(roughnesses: Array, details: Array, batch: Record) -> None:
    """Take from the head on each embankment what friction loses across its top, which few cells would miss.

    This is within 2% of the flow of the backwater curve from critical depth at the brink, at any friction.
    """
    for i in range(np.uint64(len(details))):
        roughness, head = roughnesses[details[i].face], batch.crest_depth[i]
        if roughness > 0 and head > 0:
            friction = GRAVITY * roughness / np.float64(head) ** (4 / 3)
            batch.crest_depth[i] = head / (1 + 1.28 * friction + 0.3 * math.sqrt(friction)) ** (1 / 3)


@kernel
def choke(batch: Record, count: np.uint64) -> None:
    """Hold the flow onto each crest to a broad-crested weir's, which depends only on the head upstream."""
    for i in range(count):
        velocity, depth, across = batch.velocity[i], batch.depth[i], batch.across[i]
        from_left = velocity > single(0) if velocity != single(0) else batch.rise[i] < single(0)
        way = single(1) if from_left else single(-1)
        if batch.ridge[i] + positive(way * batch.bed_step[i]) <= single(_LEAST_CLIMB) * batch.over_sill[i]:
            continue
        pool = batch.left_depth[i] if from_left else batch.right_depth[i]
        approach = batch.left_velocity[i] if from_left else -batch.right_velocity[i]
        approach = max(approach, abs(velocity) * depth / (pool + single(1e-20)))
        head = batch.crest_depth[i] + approach * approach * single(0.5 / GRAVITY)
        celerity = batch.wet_share[i] * math.sqrt(single(2 / 3 * GRAVITY) * head)
        critical = single(2 / 3) * head * celerity / depth
        froude_squared = (approach * approach + across * across) / (single(GRAVITY) * pool + single(1e-20))
        critical *= single(1) + positive(froude_squared - single(_SUBCRITICAL))
        # The prediction alone can't tell: in a long step it is huge even between two calm ponds.
        # So the water must be fast already, or fall freely, as when it first tops the crest.
        is_free = -way * batch.rise[i] > single(1 / 3) * batch.over_sill[i]
        is_fast = abs(velocity) > single(NEARLY_CRITICAL) * critical
        if (is_fast or is_free) and way * batch.predicted[i] > critical:
            batch.predicted[i], batch.mobility[i], batch.celerity[i] = (
                way * critical,
                single(0),
                way * celerity,
            )
