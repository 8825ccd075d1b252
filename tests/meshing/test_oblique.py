"""A compound channel that runs at an angle to the cells, against Manning's equation."""

import pytest

import thalweg
from tests.cases import compound
from tests.cases.creeks import Creek

pytestmark = pytest.mark.slow

IN_BANK, OVERBANK = 50, 120


def excess_depth(folder, size, angle, flow, side=0, more="", follows=False, **settings):
    model = compound.write_model(folder, size, angle, more, flow, side, follows)
    solution = thalweg.simulate(thalweg.open_case(model).with_settings(**settings), threads=1)
    return compound.excess_depth(solution, angle, flow, side)


@pytest.mark.parametrize("flow", [IN_BANK, OVERBANK])
@pytest.mark.parametrize(
    ("side", "size", "angle"), [(0, 10, 30), (1, 10, 45), (3, 40, 30), (3, 5, 10), (6, 10, 30)]
)
def test_by_default_a_channel_is_near_its_normal_depth_at_any_angle(tmp_path, side, size, angle, flow):
    assert abs(excess_depth(tmp_path, size, angle, flow, side, follows=True)) < 0.05


def test_by_default_a_meandering_creek_has_one_level_on_small_cells_and_large(tmp_path):
    creek = Creek(levee=0.4, flood=3)
    creek.write_terrain(tmp_path)
    fine = creek.level(tmp_path, 5)
    assert [creek.level(tmp_path, size) for size in (12, 40)] == pytest.approx([fine, fine], abs=0.05)
    assert creek.level(tmp_path, 40, follows=False) < fine - 0.1


@pytest.mark.parametrize("flow", [IN_BANK, OVERBANK])
@pytest.mark.parametrize(("size", "angle"), [(10, 10), (10, 30), (10, 45), (5, 30)])
def test_on_squares_a_channel_between_walls_is_near_its_normal_depth_at_any_angle(
    tmp_path, size, angle, flow
):
    assert 0 < excess_depth(tmp_path, size, angle, flow) < 0.07


@pytest.mark.parametrize("angle", [10, 30, 45])
def test_breaklines_inside_its_walls_keep_it_there(tmp_path, angle):
    assert abs(excess_depth(tmp_path, 10, angle, OVERBANK, more=compound.bank_lines(angle, [8]))) < 0.05


@pytest.mark.parametrize("flow", [IN_BANK, OVERBANK])
def test_breaklines_on_sloping_banks_give_its_normal_depth(tmp_path, flow):
    assert abs(excess_depth(tmp_path, 10, 30, flow, 3, compound.bank_lines(30))) < 0.02


def test_friction_alone_gives_an_oblique_channel_its_normal_depth(tmp_path):
    assert abs(excess_depth(tmp_path, 10, 30, OVERBANK, diffusion_wave=True)) < 0.03
