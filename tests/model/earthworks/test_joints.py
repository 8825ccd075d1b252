"""Levees that are drawn in several reaches, on a mesh that was not made for them."""

import numpy as np
import pytest
import shapely
from shapely.ops import substring

from tests.cases.valleys import BASES, box, edited, joined, valley
from tests.model.earthworks.test_channels import X, creek, middle

pytestmark = pytest.mark.slow

LEVEE = shapely.LineString(np.column_stack([X, middle(X) + 6]))


def reach(case, first, last, form):
    line = substring(LEVEE, first, last, normalized=True)
    if form == "line":
        return edited(case, "ground", line=shapely.get_coordinates(line).tolist(), width="3 m", level="103 m")
    area = shapely.get_coordinates(line.buffer(1.5, cap_style="square", quad_segs=1))
    return edited(case, "ground", area=area.tolist(), level="103 m")


@pytest.mark.parametrize("seed", range(8))
def test_reaches_of_any_length_and_form_hold_as_one_and_leave_the_creek_open(tmp_path, seed):
    random, case = np.random.default_rng(seed), valley("terrain", tmp_path, creek)
    ends = np.concatenate([[0], np.sort(random.uniform(0.1, 0.9, 4)), [1]])
    for at in random.permutation(5):
        case = reach(case, *ends[at : at + 2], random.choice(["line", "area"]))
    assert not joined(case.mesh, 102.99, (100, 1), (100, 99))
    assert joined(case.mesh, 99, *[(x, middle(x) - 1) for x in (1, 199)])


@pytest.mark.parametrize("base", BASES)
def test_polygons_that_overlap_within_a_cell_hold_on_every_base(tmp_path, base):
    case = valley(base, tmp_path)
    for south, north in ((-5, 56), (54, 105)):
        case = edited(case, "ground", area=box(102, south, 104, north), level="103 m")
    assert not joined(case.mesh, 102.99)


def test_a_wall_that_ends_at_the_edge_of_a_road_holds(tmp_path):
    road = {"line": [[-5, 59], [205, 59]], "width": "9 m", "level": "103 m"}
    wall = {"line": [[102, -5], [102, 54.5]], "width": "1 m", "level": "103 m"}
    case = edited(edited(valley("terrain", tmp_path), "ground", **road), "ground", **wall)
    assert not joined(case.mesh, 102.99, (1, 20), (199, 20))


def test_a_high_levee_takes_no_more_of_a_spillway_than_the_face_at_their_joint(tmp_path):
    case = edited(
        valley("terrain", tmp_path), "ground", line=[[102, -5], [102, 52]], width="2 m", level="102 m"
    )
    mesh = edited(case, "ground", line=[[102, 52], [102, 105]], width="2 m", level="104 m").mesh
    assert np.isclose(mesh.sills, 102).sum() == 5


def test_a_levee_that_ends_on_a_low_pad_does_not_run_on_across_it(tmp_path):
    case = edited(valley("terrain", tmp_path), "ground", area=box(55, 45, 145, 105), level="102 m")
    mesh = edited(case, "ground", area=box(102, -5, 104, 52), level="104 m").mesh
    assert mesh.nodes[mesh.faces.nodes[mesh.sills > 103], 1].max() <= 60


@pytest.mark.parametrize("base", ["tables", "terrain"])
@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (1, 2, 0)])
def test_a_short_spillway_keeps_its_level_between_higher_reaches(tmp_path, base, order):
    case, reaches = valley(base, tmp_path), [(35, 65, 102), (-5, 35, 104), (65, 105, 104)]
    for south, north, level in (reaches[at] for at in order):
        case = edited(case, "ground", area=box(102, south, 104, north), level=f"{level} m")
    assert joined(case.mesh, 102.01) and not joined(case.mesh, 101.99)


@pytest.mark.parametrize("south", range(41, 60, 3))
def test_a_gap_between_two_lines_is_open_or_has_a_warning(tmp_path, south):
    case = valley("terrain", tmp_path)
    for ends in ((-5, south), (south + 6, 105)):
        case = edited(case, "ground", line=[[102 + y / 4, y] for y in ends], width="2 m", level="103 m")
    assert joined(case.mesh, 102) or "may be shut" in case.changes[-1].warning


@pytest.mark.parametrize("west", [101, 104, 107])
@pytest.mark.parametrize(("lap", "is_open"), [(1.5, False), (3.5, True)])
def test_a_low_spur_opens_a_levee_only_if_it_goes_right_through(tmp_path, west, lap, is_open):
    case = edited(valley("terrain", tmp_path), "ground", area=box(west, -5, west + 3, 105), level="104 m")
    for spur in box(50, 38, west + lap, 63), box(west + 3 - lap, 38, 160, 63):
        assert joined(edited(case, "ground", area=spur, level="102 m").mesh, 103.9) == is_open


@pytest.mark.parametrize("joint", [51, 55, 58])
def test_reaches_that_meet_on_a_lower_road_hold_to_their_own_crest(tmp_path, joint):
    road = {"line": [[-5, joint], [205, joint]], "width": "14 m", "level": "101.5 m"}
    case = edited(valley("terrain", tmp_path), "ground", **road)
    for south, north in ((-5, joint), (joint, 105)):
        case = edited(case, "ground", area=box(102, south, 104, north), level="104 m")
    assert not joined(case.mesh, 103.99)
