"""Channels that a model's own edits dig at an angle to the cells."""

import numpy as np
import pytest
from scipy.optimize import brentq

from tests.cases.compound import placed
from tests.cases.valleys import write_raster
from thalweg import open_case, simulate

ANGLE, SLOPE, N = 30, 0.001, 0.03


def line(*places):
    return placed(places, ANGLE).tolist()


def opened(folder, cut, flow=10, follows="true"):
    """A plane that falls from 102 m, with a line along it from its inlet to its exit."""
    x, y = np.meshgrid(np.arange(1, 500, 2), np.arange(1, 360, 2))
    along = ((x - 100 + 1j * (y - 20)) * np.exp(-1j * np.radians(ANGLE))).real
    write_raster(folder / "terrain.tif", 102 - SLOPE * along, pixel=2.0)
    (folder / "model.toml").write_text(f"""
edit = [
    {{kind = "ground", line = {line([0, 47], [400, 47])}, {cut}}},
    {{kind = "inlet", name = "in", line = {line([0, 0], [0, 100])}, flow = "{flow} m3/s"}},
    {{kind = "exit", name = "out", line = {line([400, 0], [400, 100])}, slope = {SLOPE}}},
]
[mesh]
terrain = "terrain.tif"
outline = {line([0, 0], [400, 0], [400, 100], [0, 100])}
cell_size = "10 m"
n = {N}
vertical_unit = "m"
follow_channels = {follows}
""")
    return open_case(folder / "model.toml")


@pytest.mark.slow
@pytest.mark.parametrize("bed", ['level = ["100 m", "99.6 m"]', 'raise = "-2 m"'])
@pytest.mark.parametrize(("width", "side", "flow"), [(14, 3, 40), (4, 2, 12), (8, 0, 18)])
def test_a_cut_channel_flows_at_its_normal_depth(tmp_path, bed, width, side, flow):
    case = opened(tmp_path, f'width = "{width} m", side_slope = {side}, {bed}', flow)
    ground = (np.abs(np.arange(-19.95, 20, 0.1)) - width / 2).clip(0) / (side + 1e-9)
    depth = brentq(lambda h: 0.1 * SLOPE**0.5 / N * np.sum((h - ground).clip(0) ** (5 / 3)) - flow, 0, 2)
    levels = simulate(case).frame().wse
    for distance in (100, 380):
        level = levels[case.mesh.cell_at(*line([distance, 47.1])[0])]
        assert level - (100 - SLOPE * distance) == pytest.approx(depth, abs=0.04)


@pytest.mark.slow
def test_an_embankment_has_no_banks_to_follow(tmp_path):
    road = 'width = "14 m", side_slope = 3, level = "101.9 m"'  # which runs into the higher ground
    assert np.array_equal(*(opened(tmp_path, road, 1, each).mesh.nodes for each in ("true", "false")))
