"""Which cells take a source's water, and how much each."""

from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np

from thalweg.model.arrays import Floats, Indices, Mask
from thalweg.model.case_data import CaseData
from thalweg.model.mesh import Mesh
from thalweg.model.sources import WaterSource

# Ground is a bank or a building if it rises by more than a kerb, and more steeply than a floodplain.
_STEP, _SLOPE = 0.5, 0.05  # m, and m/m
_BLOCKED_OUT = 1.0  # a larger n stands for a building

_Case = TypeVar("_Case", bound=CaseData)


@dataclass(frozen=True, eq=False)
class DrawnSource(WaterSource):
    """A source that keeps to its place, and to its side of embankments, those that are built after it too.

    Args:
        place: Its points, lines or polygons, as one Shapely geometry in metres.
        under: The cells around them, and their number, length or area in each.
        is_even: Whether it does not keep off banks and buildings.
    """

    place: Any = field(compare=False)
    under: tuple[Indices, Floats] = field(compare=False)
    is_even: bool = field(compare=False)

    def spread_on(self, case: CaseData) -> Self:
        mesh = case.mesh
        offcuts = mesh.offcuts_near(*self.place.bounds)
        cells, sizes = offcuts.reshared(self.place, *self.under) if offcuts else self.under
        if not self.is_even:
            if (is_open := case.manning_n[cells] <= _BLOCKED_OUT).any():
                cells, sizes = cells[is_open], sizes[is_open]
            is_low = on_low_ground(mesh, cells)
            cells, sizes = cells[is_low], sizes[is_low]
        return replace(self, cells=cells, shares=sizes / sizes.sum())


def with_sources_spread(case: _Case) -> _Case:
    """The case with sources that suit its present ground and roughness."""
    sources = (each.spread_on(case) if isinstance(each, DrawnSource) else each for each in case.sources)
    return replace(case, sources=tuple(sources))


def on_low_ground(mesh: Mesh, cells: Indices) -> Mask:
    """Which of some cells do not stand on a bank or a building above others of them."""
    from scipy.sparse import csr_array  # slow to import
    from scipy.sparse.csgraph import dijkstra

    place = np.full(mesh.cell_count + 1, -1)  # the last is for the outside
    place[cells] = np.arange(len(cells))
    pairs, beds = place[mesh.faces.cells], mesh.bed[cells]
    among = np.flatnonzero((pairs >= 0).all(axis=1))
    # Low ground behind a levee is no reason to move the water there.
    one, other = pairs[among[mesh.sills[among] <= beds[pairs[among]].max(axis=1) + _STEP]].T
    rises = _SLOPE * np.hypot(*(mesh.centroids[cells[one]] - mesh.centroids[cells[other]]).T)
    # The highest that each cell could be, if no slope among them were steeper, is a shortest path.
    count, datum = len(cells), beds.min() - 1
    starts, ends = np.r_[one, other, np.full(count, count)], np.r_[other, one, np.arange(count)]
    graph = csr_array((np.r_[rises, rises, beds - datum], (starts, ends)), shape=(count + 1, count + 1))
    gentle = datum + dijkstra(graph, indices=count)[:count]
    is_low: Mask = beds <= gentle + _STEP
    return is_low
