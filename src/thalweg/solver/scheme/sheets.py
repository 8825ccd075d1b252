"""Runoff: a thin sheet of water that follows the ground, where tables alone would make it a level pool.

On a hillside, a cell's pool stands in its lowest corner, and is many times deeper than the real sheet. So a
face's section is the greater of two: that of the cell's water spread over the whole cell, and that under the
level at which the cell's lowest outlet, a sill or the water beyond, holds it back. It is never more than the
pool's. Still water is all held back, so it stays as it is.

Without rain, only water that runs freely down an even hill is taken so, while it is shallow beside the fall
across a cell. Level sections would favour the faces that tilt most, and so turn it sideways.

Rain deepens a sheet in the few cells that it crosses, so its depth is then carried to the face by
second-order upwinding, though never past the next cell's depth. That part applies to flat cells too.

`sheet_faces` applies all this to the inner faces.
"""

import math

import numpy as np

from thalweg.solver.jit import Array, Real, Record, formula, kernel, positive, single
from thalweg.solver.scheme.geometry import (
    section_at,
    storage_at,
)
from thalweg.solver.scheme.grid import Grid
from thalweg.solver.state import Flow, OpenFaces

# A sheet that starts in a cell leaves this much deeper than its mean: 0 at first, and 0.6 once steady.
_FROM_THE_TOP = 0.4
_LEAST_TRAVEL = 0.3  # of a cell's width: inflows from the sides tell nothing of the way ahead
_NO_WATER = 1e-4  # m over a cell's lowest sill, within which its faces may still be shut
STEEPEST = 50.0  # times the slope between two pools: the most that a sheet may feel
_MOST_GATHERED = 0.6  # of a sheet's outflow, into the faces that its pool reaches
# A cell's fall to its lowest outlet, over its height. That is 1 or more in a sheet, and little on a bank.
# A pool turns into a sheet over the whole range up to this, or it would pass less as it rose.
_FREE = 0.9
# The mean depth in the cell above, over a cell's own, under which it is the edge of a flood. From twice this
# it is a sheet. Without rain the cell above must be all but dry: a sheet that was only deeper than the one
# above would drain as a pool into the next, and that into the next, in a growing wave.
_SHORE, _SHORE_IN_RAIN = 0.003, 0.3


@formula
def has_sheets(grid: Grid) -> bool:
    """Whether shallow water is taken as runoff."""
    return len(grid.hillsides.cells) > 0


@formula
def _has_rain(grid: Grid, cell: int) -> bool:
    return bool(grid.hillsides.cells[cell].deepest > 0)


@formula
def _thinness(grid: Grid, flow: Flow, cell: int, deepest: Real) -> Real:
    """1 up to the mean depth `deepest`, and 0 from twice that."""
    margin = positive(single(2) * deepest - _free_depth(grid, flow, cell))
    return min(margin / (deepest + single(1e-20)), single(1))


@formula
def sheet_share(grid: Grid, flow: Flow, runoff: Record, cell: int, deepest: Real) -> Real:
    """How far a cell's water leaves as a sheet, by a face whose SIDE has this `deepest`."""
    hillside = grid.hillsides.cells[cell]
    share = _thinness(grid, flow, cell, deepest)
    if share < 1 and hillside.steep_depth > 0:
        pool = positive(single(flow.level[cell] - grid.bed[cell]) - hillside.lip)
        fall = runoff.fall / (min(hillside.height, pool) + single(1e-20))
        above = flow.cells[hillside.above].depth / (flow.cells[cell].depth + single(1e-20))
        shore = _SHORE_IN_RAIN if _has_rain(grid, cell) else _SHORE
        follows = _ramp(fall, 0.0, _FREE) * _ramp(above, shore, 2 * shore)
        share = max(share, follows * _thinness(grid, flow, cell, hillside.steep_depth))
    return share


@formula
def _ramp(value: Real, low: float, high: float) -> Real:
    return min(positive(value - single(low)) * single(1 / (high - low)), single(1))


@formula
def may_be_sheet(grid: Grid, cell: int) -> bool:
    return bool(grid.hillsides.cells[cell].deepest + grid.hillsides.cells[cell].steep_depth > 0)


@formula
def uncovered(grid: Grid, flow: Flow, cell: int) -> Real:
    """1 under a thin sheet, and 0 once the pool covers the cell, and so has the level at its centre."""
    covered = min(flow.cells[cell].depth / (grid.hillsides.cells[cell].height + single(1e-20)), single(1))
    return single(1) - covered * covered


@formula
def _free_depth(grid: Grid, flow: Flow, cell: int) -> Real:
    """A cell's mean depth, without the water in a hollow under its lowest sill."""
    return positive(flow.cells[cell].depth - grid.hillsides.cells[cell].hollow)


@kernel
def survey(grid: Grid, flow: Flow, runoff: Array, faces: OpenFaces) -> None:
    """Gather each cell's RUNOFF over its open faces."""
    for index in range(np.uint64(len(faces.couplings))):
        left, right, number = (
            faces.couplings[index].left,
            faces.couplings[index].right,
            faces.details[index].face,
        )
        if not (may_be_sheet(grid, left) or may_be_sheet(grid, right)):
            continue
        high, low = (left, right) if flow.level[left] > flow.level[right] else (right, left)
        face, sill = grid.faces[number], grid.connections[number].sill
        discharge = flow.faces[number].discharge
        add_outlet(runoff[high], flow.level[high], max(flow.level[low], sill))
        _add_stream(grid, flow, runoff[left], left, right, sill)
        _add_stream(grid, flow, runoff[right], right, left, sill)
        runoff[left].reached += _reached(grid, flow, left, grid.hillsides.faces[number, 0], sill)
        runoff[right].reached += _reached(grid, flow, right, grid.hillsides.faces[number, 1], sill)
        source, target = (left, right) if discharge > 0 else (right, left)
        runoff[source].outflow += abs(discharge)
        runoff[target].inflow += abs(discharge)
        gain = _free_depth(grid, flow, target) - _free_depth(grid, flow, source)
        runoff[target].deepening += abs(discharge) * gain
        runoff[target].travel_x += discharge * (face.left_x - face.right_x)
        runoff[target].travel_y += discharge * (face.left_y - face.right_y)


@formula
def _reached(grid: Grid, flow: Flow, cell: int, side: Record, sill: float) -> Real:
    """A face's share of a sheet's outflow, as far as the section under the cell's pool has room for it."""
    over_sill = positive(single(flow.level[cell] - sill))
    needed = single(4) * side.height * _free_depth(grid, flow, cell) + single(1e-20)
    return side.outlet * min(over_sill * over_sill / needed, single(1))


@formula
def _gathering(grid: Grid, runoff: Record, cell: int) -> Real:
    """How many times deeper a sheet leaves, where some of its way out is above the pool, and so is shut.

    The other faces take that part by Manning's law. Otherwise a cell with one low corner would hold too much.
    """
    shut = min(grid.hillsides.cells[cell].outlets - runoff.reached, single(_MOST_GATHERED))
    return (single(1) - shut) ** single(-0.6) if shut > single(1e-4) else single(1)


@formula
def _add_stream(grid: Grid, flow: Flow, runoff: Record, cell: int, beside: int, sill: float) -> None:
    """Note how deeply a stream in the cell `beside` covers this one. A sill up the hill counts against it."""
    over_sill, up_the_hill = single(flow.level[beside] - sill), single(sill - grid.bed[cell])
    if over_sill > up_the_hill:
        stream = single(1) - _thinness(grid, flow, beside, grid.hillsides.cells[beside].deepest)
        runoff.stream_depth = max(runoff.stream_depth, stream * over_sill - up_the_hill)


@formula
def add_outlet(runoff: Record, level: float, outlet: float) -> None:
    """Note that a cell whose pool is at `level` could drain down to the level `outlet`."""
    runoff.fall = max(runoff.fall, single(level - outlet))


@formula
def _deepening(grid: Grid, flow: Flow, runoff: Record, cell: int, arm_x: Real, arm_y: Real) -> Real:
    """How much deeper a sheet is at the end of an arm from its cell's centre, going by those that feed it."""
    if not _has_rain(grid, cell):
        return single(0)
    passing = max(runoff.inflow, runoff.outflow) + single(1e-30)
    own = single(1) - runoff.inflow / passing  # the share of the outflow that starts in the cell
    # The sheet is taken to deepen along its velocity. Both distances are along that, and times the speed.
    ux, uy = flow.cells[cell].ux, flow.cells[cell].uy
    behind = (runoff.travel_x * ux + runoff.travel_y * uy) / (runoff.inflow + single(1e-30))
    least = single(_LEAST_TRAVEL) * math.sqrt((ux * ux + uy * uy) * single(grid.area[cell])) + single(1e-20)
    ahead = (arm_x * ux + arm_y * uy) / max(behind, least)
    from_the_top = single(_FROM_THE_TOP) * own * own * _free_depth(grid, flow, cell)
    return runoff.deepening / passing * ahead + from_the_top


@formula
def depth_at_face(grid: Grid, flow: Flow, runoff: Array, face: Record, cell: int, beyond: int) -> Real:
    arm_x, arm_y = (face.left_x, face.left_y) if cell < beyond else (face.right_x, face.right_y)
    depth, behind = _free_depth(grid, flow, cell), _deepening(grid, flow, runoff[cell], cell, arm_x, arm_y)
    ahead = _free_depth(grid, flow, beyond) - depth
    # It must not thin to nothing, or a dry cell beyond would never be wetted.
    gain = min(abs(behind), abs(ahead), single(0.5) * depth)
    depth += math.copysign(gain, ahead) if behind * ahead > single(0) else single(0)
    return depth * _gathering(grid, runoff[cell], cell)


@formula
def depth_at_exit(grid: Grid, flow: Flow, runoff: Array, cell: int, arm_x: Real, arm_y: Real) -> Real:
    """The sheet's mean depth where it leaves the mesh, at the end of an arm from its cell's centre."""
    depth, gain = _free_depth(grid, flow, cell), _deepening(grid, flow, runoff[cell], cell, arm_x, arm_y)
    return (depth + min(positive(gain), single(0.5) * depth)) * _gathering(grid, runoff[cell], cell)


@formula
def spread_section(
    grid: Grid, face: int, length: Real, sill: float, held: float, depth: Real, relief: Real
) -> tuple[Real, Real]:
    """A face's flow area and radius, for a sheet of this mean `depth` that is `held` up to a level.

    `relief` is the depth of a notch in the face, into which the sheet gathers. The pool may limit both.
    """
    area = max(length * depth, single(1e-12))
    radius = max(depth, math.sqrt(single(0.5) * depth * relief), single(1e-9))
    if held - sill <= depth:
        return area, radius
    backwater = section_at(grid, face, np.float64(length), sill, held)
    return max(area, single(backwater.area)), max(radius, single(backwater.radius))


@formula
def runs_freely(grid: Grid, cell: int, outlet: float) -> bool:
    """Whether all of a cell's free water stands above the level `outlet`."""
    return bool(single(outlet - grid.bed[cell]) <= grid.hillsides.cells[cell].lip)


@formula
def running_share(grid: Grid, flow: Flow, cell: int, outlet: float) -> Real:
    """The share of a cell's free water that stands above the level `outlet`."""
    if runs_freely(grid, cell, outlet):
        return single(1)
    running = flow.volume[cell] - storage_at(grid, cell, min(outlet, flow.level[cell]))[0]
    running = positive(single(running)) * grid.inverse_area[cell]
    return min(running / (_free_depth(grid, flow, cell) + single(1e-30)), single(1))


@formula
def drawdown(grid: Grid, flow: Flow, runoff: Record, cell: int, rise: Real) -> Real:
    """How far the water over a cell's lowest point really is below its pool, which has had this `rise`."""
    hillside, pool = grid.hillsides.cells[cell], single(flow.level[cell] - grid.bed[cell])
    depth, half = _free_depth(grid, flow, cell), single(0.5) * hillside.relief
    running = hillside.lip + (depth + half if depth > half else single(2) * math.sqrt(depth * half))
    # The fall is that before the rise. As great a share of the pool is still free to drain.
    before = pool - rise - hillside.lip
    fall = runoff.fall + rise * (runoff.fall / before if before > single(_NO_WATER) else single(1))
    gap = positive(min(fall, pool - max(running, runoff.stream_depth)))
    return gap * uncovered(grid, flow, cell) * _thinness(grid, flow, cell, hillside.deepest)


@formula
def wet_share(grid: Grid, flow: Flow, cell: int) -> Real:
    """The share of a cell's area that is under water, whether that is a pool or a sheet."""
    depth = single(flow.level[cell] - flow.drawdown[cell] - grid.bed[cell])
    pool = single(storage_at(grid, cell, flow.level[cell])[1]) * grid.inverse_area[cell]
    return min(max(pool, flow.cells[cell].depth / (depth + single(1e-30))), single(1))
