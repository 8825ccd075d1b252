"""Runoff at a batch of inner faces: their sections and slopes, moved towards those of the `sheets`."""

import numpy as np

from thalweg.solver.jit import Array, Real, Record, formula, kernel, positive, single
from thalweg.solver.scheme import sheets
from thalweg.solver.scheme.geometry import centring_weight, has_tables, section_at
from thalweg.solver.scheme.grid import Grid
from thalweg.solver.scheme.tables import fetch_rows
from thalweg.solver.state import Flow, OpenFaces
from thalweg.units import GRAVITY

_GENTLEST = 0.1  # times the slope between two pools: the least that a sheet feels, so that a pool drains


@formula
def _is_from_left(batch: Record, i: int) -> Real:
    velocity = batch.velocity[i]
    return (velocity > single(0)) | ((velocity == single(0)) & (batch.over_left[i] >= batch.over_right[i]))


@formula
def _crossing(faces: OpenFaces, batch: Record, i: int) -> tuple[int, int]:
    """The cell that a face's water comes from, and the one beyond."""
    left, right = faces.couplings[i].left, faces.couplings[i].right
    return (left, right) if _is_from_left(batch, i) else (right, left)


@kernel
def gather(grid: Grid, flow: Flow, runoff: Array, faces: OpenFaces, batch: Record) -> None:
    """Find how far the water crosses each face as a sheet, and copy what that needs into the batch."""
    for i in range(np.uint64(len(faces.couplings))):
        number, (cell, beyond) = faces.details[i].face, _crossing(faces, batch, i)
        batch.sheet_share[i] = 0
        if not sheets.may_be_sheet(grid, cell):
            continue
        side, hillside = grid.hillsides.faces[number, np.uint8(cell > beyond)], grid.hillsides.cells[cell]
        batch.sheet_share[i] = sheets.sheet_share(grid, flow, runoff[cell], cell, side.deepest)
        if batch.sheet_share[i] == 0:
            continue
        batch.sheet_depth[i] = sheets.depth_at_face(grid, flow, runoff, grid.faces[number], cell, beyond)
        if has_tables(grid):
            batch.ground_slope[i], batch.steepest[i], batch.relief[i] = side.slope, side.steepest, side.relief
            batch.deepest[i], batch.held_below[i] = max(side.deepest, hillside.steep_depth), runoff[cell].fall
            batch.spread[i] = flow.wet_area[cell] * grid.inverse_area[cell]
            batch.uncovered[i] = sheets.uncovered(grid, flow, cell)
            batch.running[i] = sheets.runs_freely(grid, cell, _outlet(grid, flow, number, beyond))
            if not batch.running[i]:
                fetch_rows(grid.volumes, cell)
            if batch.over_sill[i] - batch.held_below[i] > batch.sheet_depth[i]:
                fetch_rows(grid.sections, number)


@formula
def _outlet(grid: Grid, flow: Flow, face: int, beyond: int) -> Real:
    return max(flow.level[beyond], grid.connections[face].sill)


@formula
def resize(grid: Grid, flow: Flow, faces: OpenFaces, batch: Record, count: np.uint64) -> None:
    """Move each face that has been gathered and sized towards the section and slope of its sheet."""
    if has_tables(grid):
        _read_tables(grid, flow, faces, batch)
        _blend_sections(batch, count)
        _follow_the_ground(batch, count)
    else:
        _deepen_between_flat_cells(batch, count)


@kernel
def _deepen_between_flat_cells(batch: Record, count: np.uint64) -> None:
    for i in range(count):
        left, right = batch.left_depth[i], batch.right_depth[i]
        growth = batch.sheet_depth[i] / ((left if _is_from_left(batch, i) else right) + single(1e-20))
        upwind = single(1) - centring_weight(batch.over_sill[i], batch.velocity[i], batch.rise[i])
        batch.depth[i] *= single(1) + batch.sheet_share[i] * upwind * max(growth - single(1), single(-0.5))
        batch.radius[i] = batch.depth[i]


@kernel
def _read_tables(grid: Grid, flow: Flow, faces: OpenFaces, batch: Record) -> None:
    """Find each sheet's section, which is never more than its pool's, and the share of it that is running."""
    for i in range(np.uint64(len(faces.couplings))):
        if batch.sheet_share[i] == 0:
            continue
        number, length = faces.details[i].face, batch.length[i]
        sill = grid.connections[number].sill
        level = sill + batch.over_sill[i]
        area, radius = sheets.spread_section(
            grid, number, length, sill, level - batch.held_below[i], batch.sheet_depth[i], batch.relief[i]
        )
        most_depth, most_radius = batch.depth[i], batch.radius[i]
        if batch.sheet_share[i] < 1:  # or else the face has been sized at the pool's level
            pool = section_at(grid, number, np.float64(length), sill, level)
            most_depth, most_radius = single(pool.area) / length, single(pool.radius)
        batch.sheet_depth[i], batch.sheet_radius[i] = min(area / length, most_depth), min(radius, most_radius)
        if (batch.running[i] == 0) & (batch.uncovered[i] > 0):
            cell, beyond = _crossing(faces, batch, i)
            batch.running[i] = sheets.running_share(grid, flow, cell, _outlet(grid, flow, number, beyond))


@formula
def _towards(start: Real, end: Real, share: Real) -> Real:
    """The whole way is exact, since a film may be less than the rounding of its pool."""
    return end if share == single(1) else start + share * (end - start)


@kernel
def _blend_sections(batch: Record, count: np.uint64) -> None:
    for i in range(count):
        share, depth, spread = batch.sheet_share[i], batch.depth[i], batch.spread[i]
        batch.depth[i] = _towards(depth, batch.sheet_depth[i], share)
        batch.radius[i] = _towards(batch.radius[i], batch.sheet_radius[i], share)
        # The sheet deepens by the pool's rise, spread over the whole cell, and meanwhile turns into a stream.
        fading = positive(depth - batch.sheet_depth[i]) / batch.deepest[i]
        fading = fading if (share > single(0)) & (share < single(1)) else single(0)
        batch.wet_share[i] = _towards(batch.wet_share[i], spread, share) + fading * spread


@kernel
def _follow_the_ground(batch: Record, count: np.uint64) -> None:
    """Add what the ground does to the slope between two pools, for the running water.

    Pools lie in their cells' lowest corners. So they are nearly level at the foot of a hill, and between
    cells of unlike shape they may be far steeper than the ground.
    """
    for i in range(count):
        gradient, running = batch.rise[i] * batch.inverse_distance[i], batch.running[i]
        slope = -gradient if _is_from_left(batch, i) else gradient
        steeper = min(positive(batch.ground_slope[i] * running / slope - single(1)), single(sheets.STEEPEST))
        gentler = running * positive(single(1) - max(batch.steepest[i] / slope, single(_GENTLEST)))
        extra = batch.sheet_share[i] * batch.uncovered[i] * (steeper - gentler)
        extra = extra if (slope > single(0)) & (batch.sheet_share[i] > single(0)) else single(0)
        batch.drive[i] -= extra * single(GRAVITY) * gradient
        batch.left_influence[i] *= single(1) + extra
        batch.right_influence[i] *= single(1) + extra
