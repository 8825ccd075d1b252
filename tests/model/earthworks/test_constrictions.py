"""Buildings and the gaps between them, on cells that are too large to show them."""

import numpy as np
import pytest
import shapely
from shapely import affinity

from tests.cases.suburbs import LAYOUTS, depth_above, row, suburb, unconstricted
from tests.cases.valleys import box, edited, joined, valley, weir_coefficient, write_shapes
from thalweg import simulate
from thalweg.formats.meshed_export import export_to_srh
from thalweg.model.fingerprint import digest


def built(case, folder, houses):
    (folder / "houses.gpkg").unlink(missing_ok=True)
    return edited(case, "ground", folder, area=write_shapes(folder / "houses.gpkg", houses), raise_="4 m")


def open_width(mesh, x):
    """Of the line of faces at `x`."""
    shares = np.ones(len(mesh.sills))
    if mesh.constrictions is not None:
        shares[mesh.constrictions["face"]] = mesh.constrictions["opening"]
    return 10 * shares[(mesh.nodes[mesh.faces.nodes, 0] == x).all(axis=1)].sum()


def narrowest(mesh):
    return min(open_width(mesh, x) for x in (50, 60))


@pytest.mark.parametrize("base", ["tables", "terrain"])
def test_a_row_between_faces_leaves_just_its_gaps_open(tmp_path, base):
    houses = row(51)
    clear = shapely.LineString([(55, 0), (55, 100)]).difference(shapely.union_all(houses)).length
    mesh = built(valley(base, tmp_path), tmp_path, houses).mesh
    assert narrowest(mesh) == pytest.approx(clear, abs=0.5)
    assert mesh.constrictions["top"] - mesh.constrictions["floor"] == pytest.approx(4)


def test_a_shed_within_one_cell_takes_its_width(tmp_path):
    mesh = built(valley("terrain", tmp_path), tmp_path, [shapely.box(51, 41, 54, 44)]).mesh
    assert narrowest(mesh) == pytest.approx(97, abs=0.01)


def test_houses_count_together_in_several_edits_and_on_a_pad(tmp_path):
    case = edited(valley("terrain", tmp_path), "ground", area=box(15, 5, 105, 95), raise_="0.5 m")
    for south in (31, 45):
        case = edited(case, "ground", area=box(51, south, 59, south + 12), raise_="3 m")
    assert narrowest(case.mesh) == pytest.approx(76, abs=0.2)


@pytest.mark.parametrize("removal", [{"raise_": "-4 m"}, {"level": "100 m"}])
def test_a_house_that_is_taken_away_resists_nothing(tmp_path, removal):
    case = built(valley("terrain", tmp_path), tmp_path, [shapely.box(51, 41, 59, 53)])
    assert edited(case, "ground", area=box(51, 41, 59, 53), **removal).mesh.constrictions is None


def test_a_later_edit_keeps_the_gaps_both_near_it_and_far_off(tmp_path):
    case, houses = valley("terrain", tmp_path), [each for x in range(11, 190, 22) for each in row(x, turn=9)]
    later = built(built(case, tmp_path, houses[:5] + houses[6:]), tmp_path, houses[5:6]).mesh.constrictions
    at_once = built(case, tmp_path, houses).mesh.constrictions
    assert np.array(later.tolist()) == pytest.approx(np.array(at_once.tolist()), abs=1e-3)


def test_gaps_are_cached_and_in_the_digest_and_an_export_lists_their_loss(tmp_path):
    case, cached = (suburb(tmp_path, LAYOUTS["row"], 10) for _ in range(2))
    assert digest(cached) == digest(case) != digest(unconstricted(case))
    assert any("gaps between buildings" in each for each in export_to_srh(case).lost)


@pytest.mark.parametrize(("gap", "is_shut"), [(1, True), (3, False)])
def test_a_gap_that_a_long_building_shuts_is_reported(tmp_path, gap, is_shut):
    terraces = shapely.box(51, -60, 59, 19), shapely.box(51, 19 + gap, 59, 120)
    case = suburb(tmp_path, [affinity.rotate(each, 25, (55, 30)) for each in terraces], 10)
    assert joined(case.mesh, 101, (1, 30), (119, 30)) != is_shut
    assert ("may be shut" in (case.changes[0].warning or "")) == is_shut


@pytest.mark.slow
@pytest.mark.parametrize("as_area", ["level", "raise"])
def test_a_thin_wall_that_is_drawn_as_a_polygon_is_a_weir_and_no_building(tmp_path, as_area):
    assert weir_coefficient("terrain", tmp_path, 1, 0.2, as_area) == pytest.approx(1.705, rel=0.05)


def test_still_water_stays_still_among_houses(tmp_path):
    case = built(valley("terrain", tmp_path), tmp_path, row(61, turn=20))
    frame = simulate(edited(case, "pool", level="101.5 m"), threads=1).frame()
    assert frame.wse[frame.depth > 0] == pytest.approx(101.5, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["row", "row at 45 degrees", "street"])
def test_coarse_cells_hold_back_as_much_as_fine_ones(tmp_path, layout):
    fine, *coarse = (depth_above(suburb(tmp_path, LAYOUTS[layout], size)) for size in (1.5, 10, 20))
    assert coarse == pytest.approx([fine, fine], rel=0.15)
