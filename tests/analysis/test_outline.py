from dataclasses import replace

import numpy as np
import pytest
import shapely

from tests.synthetic import slope
from thalweg.analysis.grid import Grid
from thalweg.analysis.outline import outline_of_cells, outline_of_pixels


@pytest.mark.parametrize("seed", range(5))
def test_outlines_are_valid_and_hold_just_the_wet_part(seed):
    mesh = slope(20, 20)
    grid, wet = Grid.over(mesh, 2.5), np.random.default_rng(seed).random(mesh.cell_count) < 0.65
    wet[-1] = wet[-2]
    for polygons in (outline_of_cells(mesh, wet), outline_of_pixels(grid, wet[grid.cell])):
        assert shapely.is_valid(polygons).all()
        assert shapely.area(polygons).sum() == pytest.approx(mesh.areas[wet].sum())
        assert (shapely.contains_xy(shapely.multipolygons(polygons), mesh.centroids) == wet).all()


def test_a_wall_of_doubled_nodes_leaves_the_outline_whole():
    mesh = slope()
    inner = mesh.cell_at(55, 25)
    cells = mesh.cells.copy()
    doubled, cells[inner, 0] = cells[inner, 0], len(mesh.nodes)
    walled = replace(mesh, nodes=np.vstack([mesh.nodes, mesh.nodes[doubled]]), cells=cells, node_bed=None)
    (polygon,) = outline_of_cells(walled, np.ones(mesh.cell_count, bool))
    assert (polygon.is_valid, polygon.area) == (True, pytest.approx(mesh.areas.sum()))
