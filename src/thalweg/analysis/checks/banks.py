"""Finds where a channel runs too deep because its banks cross the cells at an angle.

Advection carries one velocity for each cell. Water that zigzags over such a bank is mixed with the
floodplain's at every cell, and loses head that the real river keeps. That loss backs the water up.
"""

from typing import NamedTuple

import numpy as np

from thalweg.analysis.checks.findings import Finding, highest
from thalweg.analysis.checks.thresholds import Thresholds
from thalweg.analysis.places import brief
from thalweg.analysis.runoff import without_runoff
from thalweg.model import Frame, Mesh, Solution
from thalweg.model.arrays import Floats, Indices
from thalweg.model.walls import askew, wall_bearings, wall_shares
from thalweg.units import GRAVITY

NAME = "oblique_banks"

_BANK = 0.1  # of the greater mean depth: two cells that differ by more are on a bank
_SQUARE = 1e-3  # the sine of twice a face's angle to the map's axes
_ZIGZAG = 3  # cells: water that comes back over a bank within this distance never really left
# The rise, over what the mixing that is left in a result would give. Mixing has already evened out the
# speeds that drive it, and the slowed channel also wastes head on friction.
_AMPLIFICATION = 3.0
_SLIGHT = 0.1  # of the greatest loss: a cell that loses less is no place to mend
_REACH_DEPTHS, _REACH_CELLS = 50, 5  # a reach is a square that is at least this wide
_BACKWATER = 0.3  # of the depth: by Manning's law, a rise fades to 1/e where the surface is this much higher


class _Crossings(NamedTuple):
    """The faces that carry water from one wet cell to another."""

    source: Indices
    target: Indices
    flow: Floats  # m3/s


def check_banks(solution: Solution, limits: Thresholds) -> list[Finding]:
    """Warn of the reaches that such banks raise by over `max_bank_rise`, at the time of the peak.

    Only a run with full momentum, on a mesh that Thalweg built from a terrain, has this finding.
    """
    inputs = solution.read_inputs
    if not (solution.is_meshed and inputs and solution.read_face_flows) or inputs().diffusion_wave:
        return []
    flood = without_runoff(solution)
    index = _at_peak(flood)
    cells, rises = false_rises(solution.mesh, flood.frame(index), solution.read_face_flows(index))
    if not (is_high := rises > limits.max_bank_rise).any():
        return [Finding(NAME, "pass", "No bank that crosses the cells at an angle raises the water much.")]
    rise = brief(solution.units.quantity(round(rises.max(), 2), "length"))
    message = (
        "The mesh does not follow a channel's banks, and they cross its cells at an angle, which acts as "
        f"extra roughness. A rough estimate of the rise is {rise}; on meanders it is several times too much. "
        "Draw a breakline along the toe and the top of each bank, and compare. Smaller cells help little."
    )
    return [Finding(NAME, "warn", message, locations=highest(solution, cells[is_high], rises[is_high]))]


def _at_peak(solution: Solution) -> int:
    """The stored time nearest to that at which most of the water was highest."""
    peaks = solution.peaks
    if not (wet := peaks.depth > 0).any():
        return len(solution.times) - 1
    volumes = solution.mesh.storage_at(peaks.wse)[0][wet]
    time = peaks.time[wet][order := np.argsort(peaks.time[wet])]
    middle = time[np.searchsorted(volumes[order].cumsum(), volumes.sum() / 2)]
    return int(np.abs(solution.times - middle).argmin())


def false_rises(mesh: Mesh, frame: Frame, face_flows: Floats) -> tuple[Indices, Floats]:
    """For each reach with such a bank, the cell that loses most head, and the reach's rise in metres."""
    pairs = np.where(face_flows[:, None] > 0, mesh.faces.cells, mesh.faces.cells[:, ::-1])
    is_wet = np.append(frame.wet, False)[pairs]
    is_crossed = is_wet.all(axis=1) & (face_flows != 0)
    crossings = _Crossings(pairs[is_crossed, 0], pairs[is_crossed, 1], np.abs(face_flows[is_crossed]))
    losses = _losses(mesh, frame, crossings)
    if not losses.any():
        return np.zeros(0, int), np.zeros(0)
    is_exit = is_wet[:, 0] & (pairs[:, 1] < 0)
    leaving = _sums(pairs[is_exit, 0], np.abs(face_flows[is_exit]), mesh.cell_count)
    reaches, rises = _backwater(mesh, frame, crossings, losses, leaving)
    order = np.argsort(-losses)[: np.count_nonzero(losses > _SLIGHT * losses.max())]
    cells = order[np.unique(reaches[order], return_index=True)[1]]
    return cells, _AMPLIFICATION * rises[reaches[cells]]


def _sums(groups: Indices, values: Floats, count: int) -> Floats:
    return np.bincount(groups, values, count).astype(float, copy=False)


def _losses(mesh: Mesh, frame: Frame, crossings: _Crossings) -> Floats:
    """The head that each cell's outflow loses by zigzagging over a bank, times that flow, in m4/s."""
    source, target, flow = crossings
    depth, speed, count = frame.storage(mesh)[0] / mesh.areas, frame.speed, mesh.cell_count
    deepening = depth[target] - depth[source]
    # Along a stream the deeper water is the slower. Across a bank it is the faster.
    on_bank = flow * (deepening * (speed[target] - speed[source]) > 0)
    # The solver makes up for this beside a wall.
    on_bank *= 1 - wall_shares(mesh)[[source, target]].max(axis=0)
    # Water that meets a bank, as at a road or beyond a culvert, really does lose head.
    bearings = wall_bearings(mesh)[np.where(deepening > 0, source, target)]
    headings = np.angle((frame.velocity[source] + frame.velocity[target]) @ (1, 1j))
    normals = np.angle((mesh.centres[target] - mesh.centres[source]) @ (1, 1j))
    on_bank *= np.cos(2 * (headings - bearings)).clip(0) * askew(bearings, normals)
    # Cells that are not plain squares were shaped to follow a bank.
    on_bank *= np.abs(np.sin(2 * normals)) < _SQUARE
    on_bank *= np.abs(deepening) > _BANK * np.maximum(depth[source], depth[target])

    def nearby(values: Floats) -> Floats:
        sums = _sums(source, values, count)
        for _ in range(_ZIGZAG):
            sums = sums + _sums(source, sums[target], count) + _sums(target, sums[source], count)
        return sums

    # A flow that only leaves the channel, or only joins it, is real.
    joining, spilling = (nearby(on_bank * (way * deepening).clip(0)) for way in (1, -1))
    zigzag = 2 * np.minimum(joining, spilling) / (joining + spilling + 1e-30)
    heads = ((frame.velocity[source] - frame.velocity[target]) ** 2).sum(axis=1) / (2 * GRAVITY)
    losses: Floats = zigzag * _sums(source, on_bank * heads, count)
    return losses


def _backwater(
    mesh: Mesh, frame: Frame, crossings: _Crossings, losses: Floats, leaving: Floats
) -> tuple[Indices, Floats]:
    """Each cell's reach, and each reach's rise: its own loss, and what is left of the rise downstream."""
    from scipy.sparse import coo_array, diags_array
    from scipy.sparse.linalg import spsolve

    source, target, flow = crossings
    moving = frame.storage(mesh)[0] * frame.speed
    side = max(
        _REACH_DEPTHS * np.average(frame.depth, weights=moving),
        _REACH_CELLS * np.sqrt(np.average(mesh.areas, weights=moving)),
    )
    reaches = np.unique((mesh.centroids // side) @ (1, 1j), return_inverse=True)[1]
    count = reaches.max() + 1

    def in_reaches(values: Floats) -> Floats:
        return _sums(reaches, values, count)

    depths = in_reaches(moving * frame.with_mean_depth(mesh).depth) / (in_reaches(moving) + 1e-30)
    falls = _sums(reaches[source], flow * (frame.wse[source] - frame.wse[target]), count)
    lost = in_reaches(losses)
    # The loss is part of the fall, which bounds the rise in a pool that nothing leaves.
    fading = np.maximum(falls, lost) / (_BACKWATER * depths + 1e-6) + 1e-9
    onward = coo_array((flow, (reaches[source], reaches[target])), shape=(count, count))
    balance = diags_array(onward.sum(axis=1) + in_reaches(leaving) + fading) - onward
    return reaches, spsolve(balance.tocsc(), lost)
