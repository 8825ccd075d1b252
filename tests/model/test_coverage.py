"""The cells that shapes lie in."""

import numpy as np
import pytest
import shapely

from tests.cases.channels import channel
from thalweg.model.coverage import cells_around, cells_under, lengths_in, shares_in

MESH = channel(100, 40, 10, 4, "quads", end_time=1).mesh


def test_overlapping_areas_count_once_in_each_cell():
    areas = (shapely.box(5, 5, 25, 20), shapely.box(15, 5, 40, 20), shapely.box(-9, 35, 2, 50))
    cells, shares = shares_in(MESH, areas)
    assert (len(cells), shares.max()) == (9, 1)
    assert shares @ MESH.areas[cells] == pytest.approx(35 * 15 + 2 * 5)


def test_two_cells_share_a_line_on_their_face():
    cells, lengths = lengths_in(MESH, [shapely.LineString([(10, 0), (10, 4)])])
    assert (MESH.centroids[cells].tolist(), lengths.tolist()) == ([[5, 5], [15, 5]], [2, 2])


def test_what_is_off_the_mesh_has_no_cell():
    assert cells_around(MESH, np.array([[15, 25], [-1, 5]])).tolist() == [MESH.cell_at(15, 25), -1]
    assert not len(cells_under(MESH, shapely.Polygon()))
    assert not len(cells_under(MESH, shapely.MultiPoint()))
