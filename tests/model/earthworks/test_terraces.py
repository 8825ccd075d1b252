"""Tables that are changed piece by piece."""

import numpy as np
import pytest

from thalweg.model.earthworks.terraces import Pieces, with_volumes
from thalweg.model.subgrid import Tables

FLAT = Tables(np.array([0, 2]), np.array([[100.0, 0], [101, 100]]))


@pytest.mark.parametrize(("share", "bed"), [(1e-6, 100.1), (0.01, 100)])
def test_a_sliver_that_fill_misses_leaves_no_needle_in_its_cell(share, bed):
    pieces = Pieces(np.zeros(3, int), np.arange(3), np.array([share, 0.5 - share, 0.5]), np.full(3, 100.0))
    tables = with_volumes(FLAT, np.array([100.0]), pieces, np.array([100, 100.1, 102]))
    assert tables.rows[0, 0] == bed
