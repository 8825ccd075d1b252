import numpy as np
import pytest

import thalweg
from thalweg.demo import demo_case


@pytest.fixture(scope="module")
def case():
    return demo_case()


def test_the_cells_tile_the_valley(case):
    mesh = case.mesh
    assert 10_000 < mesh.cell_count < 20_000
    assert mesh.areas.min() > 0
    assert mesh.areas.sum() == pytest.approx(np.ptp(mesh.nodes, axis=0).prod())
    # One piece with no hole, and no node that hangs on another cell's side.
    assert len(mesh.nodes) - len(mesh.faces.nodes) + mesh.cell_count == 1


def test_the_mesh_would_pass_a_review(case):
    mesh = case.mesh
    pairs = mesh.areas[mesh.faces.cells[mesh.faces.cells[:, 1] >= 0]]
    assert (pairs.max(axis=1) / pairs.min(axis=1)).max() < 2
    for count, smallest, largest in [(3, 20, 120), (4, 80, 100)]:
        corners = mesh.nodes[mesh.cells[(mesh.cells >= 0).sum(axis=1) == count, :count]] @ [1, 1j]
        back, ahead = np.roll(corners, 1, axis=1) - corners, np.roll(corners, -1, axis=1) - corners
        angles = np.angle(back / ahead, deg=True)
        assert smallest < angles.min() and angles.max() < largest


def test_every_zone_has_cells_and_every_gauge_is_on_the_mesh(case):
    assert np.bincount(case.cell_materials, minlength=len(case.materials)).min() > 100
    assert None not in [case.mesh.cell_at(point.x, point.y) for point in case.monitor_points]


def test_the_project_is_the_same_every_time(case, tmp_path):
    def written(case, name):
        folder = thalweg.write_project(case, tmp_path / name).parent
        return {file.name: file.read_bytes() for file in folder.iterdir()}

    assert written(case, "first") == written(demo_case(), "second")
