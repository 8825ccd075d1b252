import numpy as np
import pytest

import thalweg
from tests.cases import compound

pytestmark = pytest.mark.slow


def run(folder, size, angle, more="", side=3, follows=False, **settings):
    case = thalweg.open_case(compound.write_model(folder, size, angle, more, side=side, follows=follows))
    return thalweg.simulate(case.with_settings(**settings), threads=1)


def found(solution, **limits):
    findings = thalweg.check_model(None, solution, thalweg.Thresholds(**limits)).findings
    return next((each for each in findings if each.name == "oblique_banks"), None)


@pytest.mark.parametrize(("size", "angle"), [(10, 30), (10, 45), (20, 30), (5, 30)])
def test_an_oblique_channel_warns_with_its_rise_its_place_and_the_remedy(tmp_path, size, angle):
    solution = run(tmp_path, size, angle)
    finding = found(solution)
    assert (finding.status, "breakline along the toe" in finding.message) == ("warn", True)
    assert 0.5 < finding.locations[0].value.value / compound.excess_depth(solution, angle, side=3) < 1.5
    start, left = compound.placed([[0, 0], [0, 1]], angle)
    offsets = (np.array([[each.x, each.y] for each in finding.locations]) - start) @ (left - start)
    assert np.abs(offsets - 50).max() < 10 + size
    assert found(solution, max_bank_rise=0.5).status == "pass"


@pytest.mark.parametrize("remedy", [{"more": compound.bank_lines(30)}, {"follows": True}])
def test_faces_along_the_banks_clear_the_warning(tmp_path, remedy):
    solution = run(tmp_path, 10, 30, **remedy)
    assert found(solution).status == "pass"
    assert not [each for each in thalweg.check_model(None, solution).findings if each.status == "warn"]


def test_the_jet_from_a_culvert_is_not_counted(tmp_path):
    road, barrel = compound.across(300, 30), compound.placed([[285, 50], [315, 50]], 30)
    crossing = f"""
[[edit]]
kind = "ground"
line = {road.tolist()}
width = "8 m"
level = "103.5 m"
side_slope = 2

[[edit]]
kind = "culvert"
name = "box"
line = {barrel.tolist()}
shape = "box"
span = "3 m"
rise = "2.5 m"
barrels = 4
inlet = "box_wingwalls_30_75"
"""
    assert found(run(tmp_path, 10, 30, compound.bank_lines(30) + crossing)).status == "pass"


def test_walls_need_no_remedy(tmp_path):
    assert found(run(tmp_path, 10, 30, side=0), max_bank_rise=0.01).status == "pass"


def test_water_that_really_crosses_a_bank_along_the_cells_is_not_counted(tmp_path):
    assert found(run(tmp_path, 10, 0), max_bank_rise=0.01).status == "pass"


def test_the_diffusion_wave_has_no_such_finding(tmp_path):
    assert found(run(tmp_path, 20, 30, diffusion_wave=True)) is None


def test_a_flood_is_judged_at_its_peak_and_not_after_it_has_gone(tmp_path):
    path = compound.write_model(tmp_path, 20, 30, '\n[[edit]]\nkind = "run"\nend = "6 h"\n', 120, 3, False)
    (tmp_path / "flood.csv").write_text("time (h),flow (m3/s)\n0,1\n1,120\n2,120\n3,1\n6,1\n")
    path.write_text(path.read_text().replace('flow = "120 m3/s"', 'flow = "flood.csv"'))
    assert found(thalweg.simulate(thalweg.open_case(path), threads=1)).status == "warn"
