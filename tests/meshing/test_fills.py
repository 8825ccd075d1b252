"""Roads and levees that are given as a second terrain."""

import numpy as np
import pytest

from tests.cases.valleys import joined, write_raster
from thalweg import open_case

pytestmark = pytest.mark.slow

X, Y = np.meshgrid(np.arange(200) + 0.5, np.arange(140) + 0.5)
GROUND = 100 + X / 300 - 1.5 * (np.abs(X - 120) < 4)


def opened(folder, design, scenario="design"):
    write_raster(folder / "terrain.tif", GROUND)
    write_raster(folder / "design.tif", design)
    (folder / "model.toml").write_text("""
[mesh]
terrain = "terrain.tif"
cell_size = "20 m"
vertical_unit = "m"
[[scenario]]
name = "existing"
[[scenario]]
name = "design"
edit = [{kind = "ground", terrain = "design.tif", vertical_unit = "m"}]
""")
    return open_case(folder / "model.toml", scenario=scenario).mesh


@pytest.mark.parametrize(("width", "side_slope"), [(3, 2), (1.5, 0.01), (8, 3)])
@pytest.mark.parametrize("course", [50 + 0.3 * X, 70 + 25 * np.sin(X / 40)], ids=["straight", "winding"])
def test_a_levee_holds_to_its_crest(tmp_path, course, width, side_slope):
    levee = 102.5 - (np.abs(Y - course) - width / 2).clip(0) / side_slope
    mesh = opened(tmp_path, np.maximum(GROUND, levee))
    assert not joined(mesh, 102.4, (100, 1), (100, 139))
    assert np.array_equal(opened(tmp_path, np.maximum(GROUND, levee), "existing").nodes, mesh.nodes)


def test_a_berm_on_one_side_does_not_draw_the_line_off_the_crest(tmp_path):
    across = Y - 45 - 0.2 * X
    berm = np.where((across > 0) & (across < 25), 101.2, 0)
    mesh = opened(tmp_path, np.maximum(GROUND, np.maximum(berm, 102.5 - (np.abs(across) - 1.5).clip(0) / 2)))
    assert not joined(mesh, 102.4, (100, 1), (100, 139))


def test_a_pad_and_the_noise_of_a_survey_leave_the_squares(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.15, X.shape)
    assert opened(tmp_path, GROUND + noise + 2 * (np.hypot(X - 60, Y - 70) < 45)).cell_count == 10 * 7


@pytest.mark.parametrize("berm", [10, 45])
def test_a_levee_with_a_berm_a_pad_and_a_spillway_holds_to_the_spillway(tmp_path, berm):
    across = Y - 60 - 15 * np.sin(X / 50)
    levee = 102.8 - 0.6 * (np.abs(X - 60) < 15) - (np.abs(across) - 2).clip(0) / 2
    is_low_fill = ((across > 0) & (across < berm)) | ((across < 0) & (across > -40) & (np.abs(X - 160) < 20))
    mesh = opened(tmp_path, np.maximum(GROUND, np.maximum(levee, 101.3 * is_low_fill)))
    assert not joined(mesh, 102.1, (100, 1), (100, 139))
    assert joined(mesh, 102.3, (100, 1), (100, 139))


def test_a_higher_road_just_behind_a_levee_does_not_hide_it(tmp_path):
    across = Y - 40 - 0.2 * X
    road = np.where(np.abs(X - 100) < 65, 103.5 - (np.abs(across - 17) - 4).clip(0), 0)
    mesh = opened(tmp_path, np.maximum(GROUND, np.maximum(road, 102.5 - (np.abs(across) - 1.5).clip(0) / 2)))
    assert not joined(mesh, 102.4, (100, 1), (100, 139))
    assert not joined(mesh, 102.4, (100, 1), (100, 68))
