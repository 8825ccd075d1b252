"""All that the scheme knows of the ground: what a cell holds, and what a face passes, at a level."""

import math
from typing import NamedTuple

import numpy as np

from thalweg.solver.jit import Array, Real, Record, formula, inverse_sixth_root, kernel, positive, single
from thalweg.solver.scheme.grid import Grid
from thalweg.solver.scheme.tables import cell_row_at, cell_row_holding, face_row_at, fetch_held, held_face_row
from thalweg.units import GRAVITY


class WettedFace(NamedTuple):
    """The part of a face that is under water, in m2 and m."""

    area: float
    width: float
    radius: float
    roughness: float  # n over the n of the face's material


@formula
def has_tables(grid: Grid) -> bool:
    """Whether the ground is in subgrid tables, rather than flat in each cell."""
    return grid.flat_cells == 0


@formula
def storage_at(grid: Grid, cell: int, level: float) -> tuple[Real, Real]:
    """A cell's volume and wet area. The area is that just above the level, so a dry cell can fill."""
    if level < grid.bed[cell]:
        return 0.0, 0.0
    if cell < grid.flat_cells:
        return grid.area[cell] * (level - grid.bed[cell]), grid.area[cell]
    row = cell_row_at(grid.volumes, cell, level)
    return row.volume + row.wet_area * (level - row.level), row.wet_area


@formula
def level_at(grid: Grid, cell: int, volume: float) -> Real:
    """The level at which a cell holds a volume."""
    if cell < grid.flat_cells:
        return grid.bed[cell] + volume / grid.area[cell]
    row = cell_row_holding(grid.volumes, cell, volume)
    return row.level + (volume - row.volume) / row.wet_area if volume > 0 else grid.bed[cell]


@formula
def section_at(grid: Grid, face: int, length: float, sill: float, level: float) -> WettedFace:
    """A face's flow section at a level. `length` and `sill` serve where there are no tables."""
    if level <= sill:
        return WettedFace(0.0, 0.0, 0.0, 1.0)
    if not has_tables(grid):
        return WettedFace(length * (level - sill), length, level - sill, 1.0)
    return section_from(face_row_at(grid.sections, face, level), sill, level)


@formula
def section_from(row: Record, sill: float, level: float) -> WettedFace:
    """A face's flow section at a level, given the row of its table for that level."""
    area, width, perimeter = _plausible(*_read_section(row, level), level - sill)
    return WettedFace(area, width, area / perimeter, np.float64(row.roughness))


@formula
def _read_section(row: Record, level: float) -> tuple[Real, Real, Real]:
    """The area, top width and perimeter."""
    above = level - row.level
    return row.area + row.width * above, row.width, row.perimeter + row.spread * above


@formula
def _plausible(area: Real, width: Real, perimeter: Real, height: Real) -> tuple[Real, Real, Real]:
    """A table's first step can pair a wide flow with next to no perimeter."""
    area = max(area, single(1e-12))
    mean_width = area / height
    return area, max(width, mean_width), max(perimeter, mean_width)


@formula
def resistance_of(n_squared: Real, radius: Real) -> Real:
    """Manning's law: friction slows the water by g n^2 R^(-4/3) times its speed squared."""
    root = inverse_sixth_root(radius)
    fourth = root * root * root * root
    return single(GRAVITY) * n_squared * fourth * fourth


@formula
def centring_weight(over_sill: Real, velocity: Real, rise: Real) -> Real:
    """1 where a face may be centred, falling to 0 where it must be upwind.

    Centring is unstable in rapid flow, and where the flood wave's cell Peclet number, (10/3) rise / depth,
    is large. The fall is gentle enough that a face never passes less water for a greater head.
    """
    share = over_sill / (over_sill + single(2 / GRAVITY) * velocity * velocity + single(10 / 3) * abs(rise))
    return share * share


@formula
def size_faces(grid: Grid, details: Array, batch: Record, count: np.uint64) -> None:
    """The flow area and top width of each face, over its length, and its hydraulic radius."""
    if has_tables(grid):
        _size_from_tables(grid, details, batch, count)
    else:
        _size_between_flat_cells(batch, count)


@kernel
def find_resistances(batch: Record, count: np.uint64) -> None:
    """The friction at each sized face."""
    for i in range(count):
        batch.resistance[i] = resistance_of(batch.n_squared[i], batch.radius[i])


@kernel
def _size_between_flat_cells(batch: Record, count: np.uint64) -> None:
    """Take the upwind depth over the sill, moving to the harmonic mean of the cells' where flow is slow.

    The upwind depth alone is first order, and chokes flow along an uneven bed. The harmonic mean still falls
    to zero as a crest emerges.
    """
    for i in range(count):
        over_sill, ridge = batch.over_sill[i], batch.ridge[i]
        left, right = positive(batch.left_depth[i] - ridge), positive(batch.right_depth[i] - ridge)
        centred = single(2) * left * right / (left + right + single(1e-20))
        depth = over_sill + centring_weight(over_sill, batch.velocity[i], batch.rise[i]) * (
            centred - over_sill
        )
        batch.depth[i], batch.radius[i], batch.wet_share[i] = depth, depth, single(1)
        batch.crest_depth[i] = over_sill


@kernel
def _size_from_tables(grid: Grid, details: Array, batch: Record, count: np.uint64) -> None:
    """The loops that fetch are kept apart from those that calculate, which then run in SIMD."""
    for i in range(np.uint64(len(details))):
        face, connection = grid.faces[details[i].face], grid.connections[details[i].face]
        batch.length[i], batch.fall[i] = face.length, face.fall
        batch.drop[i] = grid.bed[connection.left] - grid.bed[connection.right]
        fetch_held(grid.sections, details[i].face)
    _find_heights(batch, count)
    for i in range(np.uint64(len(details))):
        level = grid.connections[details[i].face].sill + batch.height[i]
        row = held_face_row(grid.sections, details[i].face, level)
        batch.area[i], batch.width[i], batch.perimeter[i] = _read_section(row, level)
        batch.n_squared[i] *= row.roughness * row.roughness
    for i in range(count):
        height, length = batch.height[i], batch.length[i]
        area, width, perimeter = _plausible(batch.area[i], batch.width[i], batch.perimeter[i], height)
        batch.depth[i], batch.wet_share[i], batch.radius[i] = area / length, width / length, area / perimeter
        batch.crest_depth[i] = area / width * batch.over_sill[i] / height
        # A sill is a ridge where it stands above the mean ground of both cells.
        over_grounds = batch.left_depth[i] - batch.over_left[i], batch.right_depth[i] - batch.over_right[i]
        batch.ridge[i] = positive(min(over_grounds[0], over_grounds[1]))


@kernel
def _find_heights(batch: Record, count: np.uint64) -> None:
    """Take each section at the upwind level, moving to the mean of the two levels where flow is slow."""
    for i in range(count):
        over_sill, rise = batch.over_sill[i], batch.rise[i]
        way = single(1) if over_sill == batch.over_left[i] else single(-1)
        # Where the bed drops by more than the depth, the surface has come down with it before the face.
        drop, fall = way * batch.drop[i], way * batch.fall[i]
        drawdown = positive(-way * rise) * (single(1) - over_sill / max(drop, over_sill))
        # On a slope it has come down from the cell's centre, though by no more than the ground has.
        share = batch.left_share[i] if way > single(0) else single(1) - batch.left_share[i]
        # Rapid flow follows the ground whatever the level beyond it, and would ring if it felt that level.
        rapid = single(2 / GRAVITY) * batch.velocity[i] * batch.velocity[i] / over_sill
        sloping = share * min(max(-way * rise, rapid * fall), fall)
        drawdown = min(max(drawdown, sloping), single(0.5) * over_sill)
        constricted = max(drawdown, _bernoulli_drawdown(batch, i, way, share, fall))
        # Off a bed step, `drop_below_critical` already counts that fall. Twice would hold a weir back.
        step = positive(-way * batch.bed_step[i])
        constricted *= single(1) - step / max(drop, step, single(1e-20))
        upwind = over_sill - (constricted if batch.constricts[i] else drawdown)
        centred = single(0.5) * (positive(batch.over_left[i]) + positive(batch.over_right[i]))
        height = upwind + centring_weight(over_sill, batch.velocity[i], rise) * (centred - upwind)
        # A sheet needs only the section under its pool, which limits it.
        batch.height[i] = over_sill if batch.sheet_share[i] == single(1) else height


@formula
def _bernoulli_drawdown(batch: Record, i: int, way: Real, share: Real, fall: Real) -> Real:
    """The fall of the surface from the upwind centre to a face: the velocity head gained, and the friction.

    It goes no lower than the line between the two levels, or rapid flow would ring, nor than critical depth.
    `share` is the upwind cell's, of the distance between the centres, and `fall` is the ground's over it all.
    """
    velocity, across, over_sill = abs(batch.velocity[i]), batch.across[i], batch.over_sill[i]
    from_left, from_right = batch.left_velocity[i], -batch.right_velocity[i]
    approach = positive(from_left if way > single(0) else from_right)
    gained = positive(velocity * velocity - approach * approach) * single(0.5 / GRAVITY)
    drag = resistance_of(batch.n_squared[i], over_sill) * math.sqrt(velocity * velocity + across * across)
    friction = drag * velocity / (single(GRAVITY) * batch.inverse_distance[i])
    to_critical = single(1 / 3) * (over_sill - approach * approach * single(1 / GRAVITY))
    return min(gained + share * max(friction, fall), share * -way * batch.rise[i], to_critical)
