"""Flow over embankments that are about as wide as their cells."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from tests.cases.valleys import (
    backwater,
    box,
    edited,
    embanked,
    flow_error,
    headwater,
    joined,
    road_coefficient,
    valley,
)
from thalweg import apply_edits, open_case, simulate
from thalweg.errors import ConfigError
from thalweg.model.fingerprint import digest
from thalweg.solver.scheme.grid import build_grid
from thalweg.solver.terraces import crest_roughnesses

ACROSS = {"line": [[100, 0], [100, 100]], "level": "103 m"}
ROAD = {"kind": "ground", "width": "6 m", **ACROSS}
FOREST = {"kind": "zone", "name": "forest", "area": box(-10, -10, 210, 110), "n": 0.1}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("base", "width", "slant", "as_area", "side_slope"),
    [
        ("own", 18, 0.5, None, 0),
        ("own", 13, 0.1, None, 3),
        ("terrain", 18, 0, None, 0),
        ("tables", 12, 1, None, 0),
        ("upwind", 10, 0, None, 0),
        ("terrain", 5, 0.5, "level", 0),
        ("terrain", 14, 0.8, "raise", 0),
    ],
)
def test_a_crest_passes_the_flow_of_a_hand_calculation(tmp_path, base, width, slant, as_area, side_slope):
    assert abs(flow_error(base, tmp_path, width, slant, as_area, side_slope)) < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("base", ["own", "upwind", "nodes", "triangles"])
@pytest.mark.parametrize("width", [6, 12])
def test_a_rough_crest_has_its_friction_with_or_without_a_cell_on_top(tmp_path, base, width):
    assert abs(flow_error(base, tmp_path, width, 0, n=0.04)) < 0.04


@pytest.mark.slow
def test_a_raise_on_level_ground_has_that_friction_too(tmp_path):
    assert abs(flow_error("terrain", tmp_path, 6, 0, "raise", n=0.04)) < 0.04


def test_a_cut_through_an_embankment_has_none_of_its_friction(tmp_path):
    case = edited(valley("tables", tmp_path), "ground", width="6 m", **ACROSS)
    opened = edited(case, "ground", area=box(80, 40, 120, 60), level="100.5 m")
    whole, cut = (crest_roughnesses(each, build_grid(each.mesh)[1]) for each in (case, opened))
    assert digest(case) != digest(replace(case, crests=()))
    assert whole.max() == pytest.approx(6 * 0.02**2, rel=0.1)
    assert np.count_nonzero(whole) - np.count_nonzero(cut) == 2


@pytest.mark.slow
@pytest.mark.parametrize("base", ["own", "terrain", "upwind"])
def test_a_drowned_crest_loses_the_head_of_a_hand_calculation(tmp_path, base):
    level = headwater(embanked(base, tmp_path, 17, 0.3, tailwater=102.5))
    assert level - 102.5 == pytest.approx(backwater(17, 0.3, 102.5) - 102.5, rel=0.25)


def test_a_cut_through_an_embankment_takes_the_fill_of_its_cells_too(tmp_path):
    case = edited(valley("tables", tmp_path), "ground", width="16 m", **ACROSS)
    assert case.mesh.bed[case.mesh.cell_around(91, 45)] == pytest.approx(103)
    opened = edited(case, "ground", area=box(92, 40, 108, 60), level="100.5 m").mesh
    assert not joined(case.mesh, 102.9)
    assert joined(opened, 101.1)


def test_a_ring_is_an_embankment_too(tmp_path):
    case, ring = valley("tables", tmp_path), shapely.Point(100, 50).buffer(35).exterior.buffer(4)
    opened = ring - shapely.box(100, 49.99, 200, 50.01)
    mesh = edited(case, "ground", area=shapely.get_coordinates(opened).tolist(), level="103 m").mesh
    on_top = mesh.bed > 102.99
    assert on_top.any()
    assert mesh.sills[on_top[mesh.faces.cells[:, 0]]].min() == pytest.approx(103)


def test_a_crest_whose_flow_may_be_far_out_is_noted(tmp_path):
    def causes(case, width, top=ACROSS):
        return [each.doubt for each in edited(case, "ground", width=f"{width} m", **top).crests if each.doubt]

    case = valley("tables", tmp_path)
    raised = {"line": ACROSS["line"], "raise_": "2 m"}
    assert causes(case, 1, raised) == causes(case, 8, raised) == causes(case, 18, raised) == []
    steep = valley("tables", tmp_path, lambda x, y: 101 - x / 50)
    assert causes(steep, 8) == causes(steep, 6, raised) == []
    assert "heads under 0.8 m" in causes(steep, 8, raised | {"n": 0.04})[0]
    diffusive = replace(case, settings=replace(case.settings, diffusion_wave=True))
    assert "no critical flow" in causes(diffusive, 18)[0]
    assert "a quarter too much" in causes(valley("nodes"), 12)[0]


@pytest.mark.slow
@pytest.mark.parametrize(("inflow", "count"), [("0.1 m3/s", 0), ("60 m3/s", 1)])
def test_only_a_run_that_overtops_such_a_crest_names_the_weir_edit(tmp_path, inflow, count):
    case = edited(embanked("nodes", tmp_path, 12, 0, tailwater=101.5), "inflow", boundary="in", value=inflow)
    assert case.crests and not any("`weir`" in (each.warning or "") for each in case.changes)
    assert sum("lay a `weir`" in each for each in simulate(case, threads=1).run.warnings) == count


@pytest.mark.slow
@pytest.mark.parametrize(("zones", "count"), [([], 0), ([FOREST], 1)])
def test_a_run_says_when_a_later_zone_has_made_an_overtopped_crest_rough(tmp_path, zones, count):
    case = apply_edits(embanked("own", tmp_path, 8, 0, n=0.05), zones)
    warnings = simulate(case, threads=1).run.warnings
    assert sum("the land's n of 0.1" in each for each in warnings) == len(warnings) == count


@pytest.mark.slow
@pytest.mark.parametrize("width", [4, 6])
def test_a_paved_road_that_is_narrower_than_its_cells_has_its_own_n(tmp_path, width):
    road = {"name": "paving", "area": box(101 - width / 2, -50, 101 + width / 2, 150), "n": 0.015}
    solution = simulate(
        edited(embanked("own", tmp_path, width, 0, n=0.04, land_n=0.08), "zone", **road), threads=1
    )
    assert solution.probe(95, 55).wse.value == pytest.approx(backwater(width, 0), abs=0.03)
    assert not any("overtopped" in each for each in solution.run.warnings)


@pytest.mark.slow
@pytest.mark.parametrize("base", ["own", "upwind", "nodes", "triangles"])
@pytest.mark.parametrize(("width", "land_n"), [(4, 0.07), (8, 0.15), (18, 0.1)])
def test_a_road_through_a_forest_has_the_weir_coefficient_of_a_road(tmp_path, base, width, land_n):
    """HDS-5 gives a gravel road 2.9 in US units at this head."""
    assert road_coefficient(base, tmp_path, width, land_n) == pytest.approx(2.9, rel=0.1)


def n_on_top(case):
    return {float(n) for each in case.crests for n in case.crest_manning_n[each.faces]}


@pytest.mark.parametrize("base", ["nodes", "tables", "terrain"])
def test_a_crest_lies_on_earlier_zones_and_under_later_ones(tmp_path, base):
    case = valley(base, tmp_path)
    grass = {"kind": "zone", "name": "verge", "area": box(98, -10, 102, 110), "n": 0.03}
    assert n_on_top(apply_edits(case, [FOREST, ROAD])) == {0.02}
    assert n_on_top(apply_edits(case, [FOREST, ROAD | {"n": 0.015}])) == {0.015}
    assert n_on_top(apply_edits(case, [ROAD, FOREST])) == {0.1}
    assert n_on_top(apply_edits(case, [FOREST, ROAD, grass])) == {0.03}


@pytest.mark.parametrize("base", ["tables", "terrain"])
def test_water_along_the_toe_does_not_feel_the_crest(tmp_path, base):
    case = apply_edits(valley(base, tmp_path), [FOREST, ROAD | {"side_slope": 3}])
    assert case.face_manning_n[case.mesh.sills < 102.5] == pytest.approx(0.1)


def test_the_crest_is_a_material_that_the_record_names_and_that_a_later_bank_shares(tmp_path):
    other = ROAD | {"line": [[50, 0], [50, 100]]}
    edits = [ROAD, {"kind": "manning_n", "material": "crest", "value": 0.03}, other]
    case = apply_edits(valley("nodes"), edits)
    first, second, changed = case.changes
    assert first.after.endswith("with n = 0.02 on top as material 2 (crest)")
    assert second.after.endswith("with n = 0.03 on top as material 2 (crest)")
    assert n_on_top(case) == {0.03} and not changed.warning


def test_a_scenarios_crest_covers_the_models_zones_and_leaves_their_ids(tmp_path):
    valley("terrain", tmp_path)
    (tmp_path / "model.toml").write_text(
        f"""version = 1
        edit = [{{kind = "zone", name = "forest", area = {FOREST["area"]}, n = 0.1}}]
        mesh = {{terrain = "terrain.tif", cell_size = "10 m", n = 0.04, unit = "m", vertical_unit = "m"}}
        [[scenario]]
        name = "existing"
        [[scenario]]
        name = "road"
        edit = [{{kind = "ground", line = {ROAD["line"]}, width = "6 m", level = "103 m"}}]
        """
    )
    existing, road = (open_case(tmp_path / "model.toml", scenario=each) for each in ("existing", "road"))
    assert n_on_top(road) == {0.02} and road.materials[:-1] == existing.materials
    assert existing.face_manning_n == pytest.approx(0.1)


@pytest.mark.parametrize("base", ["nodes", "tables", "terrain"])
def test_fill_in_a_channel_keeps_the_channels_n(tmp_path, base):
    case = valley(base, tmp_path, lambda x, y: np.where(np.abs(y - 50) < 15, 98.0, 101) + 0 * x)
    filled = edited(case, "ground", line=[[0, 50], [200, 50]], width="30 m", level="99 m")
    assert filled.crests and filled.materials == case.materials


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (ROAD | {"n": 40}, "must be from"),
        (ROAD | {"width": "20 m", "level": "99 m", "n": 0.02}, "raises none"),
        ({"kind": "ground", "area": box(50, 20, 100, 70), "level": "103 m", "n": 0.02}, "use a `zone`"),
    ],
)
def test_an_n_that_no_crest_can_take_is_refused(edit, cause):
    with pytest.raises(ConfigError, match=cause) as caught:
        apply_edits(valley("nodes"), [edit])
    assert caught.value.field == "n"
