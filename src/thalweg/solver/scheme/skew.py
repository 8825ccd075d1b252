"""Faces that are not square to the line between their two centroids.

Part of the rise from one centroid to the other is then the surface's slope along the face, and drives no
flow through it. That slope is fitted by least squares in each cell, and taken out: the non-orthogonal
correction of finite-volume methods.
"""

import numpy as np

from thalweg.solver.jit import Array, Real, Record, clamp, formula, kernel, positive, single
from thalweg.solver.scheme.grid import Grid
from thalweg.solver.state import Flow
from thalweg.units import GRAVITY

_THIN = 0.5  # of a neighbour's depth: in shallower water, a cell's fitted slope counts for less


@formula
def add_to_fits(grid: Grid, flow: Flow, forces: Array, coupling: Record, number: int, share: Real) -> None:
    """Add a share of the rise across one face to the least-squares sums of its two cells."""
    face, left, right = grid.faces[number], flow.cells[coupling.left].depth, flow.cells[coupling.right].depth
    left_level, right_level = flow.level[coupling.left], flow.level[coupling.right]
    for_left = for_right = rise = single(right_level - left_level)
    # A fall over a crest, or a dry bank, is no part of the water's surface. It fades out of the fit.
    most = positive(single(4 * (min(left_level, right_level) - grid.connections[number].sill)))
    if abs(rise) > most:
        # But a sheet of water on a hillside does follow the ground.
        ground = positive(abs(rise - right + left) - face.ridge - abs(face.bed_step))
        for_left = clamp(rise, most + ground * _same_sheet(left, right))
        for_right = clamp(rise, most + ground * _same_sheet(right, left))
    weight = share * face.fit_weight
    dx, dy = weight * (face.left_x - face.right_x), weight * (face.left_y - face.right_y)
    forces[coupling.left].rise_x += for_left * dx
    forces[coupling.left].rise_y += for_left * dy
    forces[coupling.right].rise_x += for_right * dx
    forces[coupling.right].rise_y += for_right * dy


@formula
def _same_sheet(depth: Real, neighbours_depth: Real) -> Real:
    """At least 1 if a neighbour is half as deep or more, and 0 if it is only a film on the bank."""
    return min(single(2) * neighbours_depth / (depth + single(1e-20)), single(1.5))


@formula
def slope_along(grid: Grid, flow: Flow, forces: Array, coupling: Record, face: Record) -> Real:
    """The surface's slope along a face, from the fits in its two cells."""
    a, b = _fitted_slope(grid, forces, coupling.left, face), _fitted_slope(grid, forces, coupling.right, face)
    if grid.slope_fit[coupling.left, 0] == 0 or grid.slope_fit[coupling.right, 0] == 0:
        return a + b  # one of them has no fit
    left, right = flow.cells[coupling.left], flow.cells[coupling.right]
    # A film's fit comes and goes as its faces open and shut. If that could cancel the slope of the deeper
    # water beside it, the water would spill into it in bursts.
    if left.depth < single(_THIN) * right.depth:
        a = b + (a - b) * left.depth / (single(_THIN) * right.depth)
    elif right.depth < single(_THIN) * left.depth:
        b = a + (b - a) * right.depth / (single(_THIN) * left.depth)
    if abs(face.skew) <= single(1):
        return _minmod(a, b)
    # The smaller slope is safe at jumps, but between slivers its bias would outweigh the true slope. So
    # subcritical flow moves to the mean there.
    speeds = left.ux * left.ux + left.uy * left.uy + right.ux * right.ux + right.uy * right.uy
    calm = positive(single(1) - single(2 / GRAVITY) * speeds / (left.depth + right.depth))
    limit = single(1) + single(10) * calm * (abs(face.skew) - single(1))
    return _minmod(single(0.5) * (a + b), limit * _minmod(a, b))


@formula
def _fitted_slope(grid: Grid, forces: Array, cell: int, face: Record) -> Real:
    xx, xy, yy = grid.slope_fit[cell, 0], grid.slope_fit[cell, 1], grid.slope_fit[cell, 2]
    rise_x, rise_y = forces[cell].rise_x, forces[cell].rise_y
    return (xy * rise_x + yy * rise_y) * face.nx - (xx * rise_x + xy * rise_y) * face.ny


@formula
def _minmod(a: Real, b: Real) -> Real:
    return positive(min(a, b)) - positive(-max(a, b))


@kernel
def correct_beds(batch: Record, count: np.uint64) -> None:
    """Take the slope along each face out of the step between its two flat beds too.

    Otherwise a thin sheet on a hillside would be dammed by cells that lie beside it but further uphill.
    """
    for i in range(count):
        step = batch.rise[i] - batch.right_depth[i] + batch.left_depth[i]
        square = step - batch.skew_slope[i] / batch.inverse_distance[i]
        batch.over_left[i] += positive(step) - positive(square)
        batch.over_right[i] += positive(-step) - positive(-square)


@formula
def over_relaxation(skew: Real) -> Real:
    """How many times more strongly a face responds to the step's changes of level.

    The correction is explicit, and is unstable in long steps unless the implicit part outweighs it. A steady
    flow has no changes, and so is the same whatever this is.
    """
    return max(abs(skew) + single(0.5), single(1))


@formula
def damping(skew: Real) -> Real:
    """The share of advection's rate at which a face is drawn towards the velocity of its cells.

    A face gives to its cells' velocities along the line to their centres, but takes their forces along its
    normal. Where the two differ, advection can make energy, and in small, deep cells friction is too weak to
    keep false eddies from growing. Uniform flow is the same whatever this is.
    """
    return min(single(0.5) * abs(skew), single(1))
