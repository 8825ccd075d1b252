"""The middles of embankments that are drawn as polygons."""

import numpy as np
import pytest
import shapely

from tests.cases.valleys import box, edited, valley, write_raster
from thalweg import open_case
from thalweg.analysis.freeboard import crests_of
from thalweg.model.earthworks.axes import axes_of

LINES = {
    "straight": "LINESTRING (0 0, 300 170)",
    "bent": "LINESTRING (0 0, 100 0, 130 90, 260 60)",
    "ring": "LINESTRING (0 0, 100 0, 100 80, 0 80, 0 0)",
    "tee": "MULTILINESTRING ((0 0, 200 0), (90 0, 110 120))",
}


@pytest.mark.parametrize("name", LINES)
def test_the_axis_is_the_line_that_a_polygon_was_drawn_around(name):
    line = shapely.from_wkt(LINES[name])
    found = shapely.multilinestrings([*axes_of(line.buffer(3, cap_style="flat"))])
    assert found.within(line.buffer(2.5)) and line.within(found.buffer(9))


def test_a_house_has_none():
    assert not [*axes_of(shapely.box(0, 0, 30, 10))]


def test_a_meshed_model_follows_it_and_has_its_crest_unless_it_is_short_or_off_the_mesh(tmp_path):
    write_raster(tmp_path / "terrain.tif", np.full((100, 100), 50, "f4"))
    fill = '{{kind = "ground", area = {}, level = "52 m"}}'.format
    areas = box(43, -5, 47, 105), box(70, 20, 71, 50), box(99, 80, 300, 82)
    mesh = 'terrain = "terrain.tif"\ncell_size = "10 m"\nvertical_unit = "m"'
    (tmp_path / "model.toml").write_text(f"edit = [{', '.join(map(fill, areas))}]\n[mesh]\n{mesh}")
    case = open_case(tmp_path / "model.toml")
    assert len(case.guides) == 1
    assert case.mesh.nodes[case.mesh.faces.nodes[case.mesh.sills > 51.9], 0] == pytest.approx(45, abs=0.01)
    assert crests_of(case, None)[0].levels == pytest.approx(52)


def test_a_ditch_and_a_long_building_have_no_crest(tmp_path):
    case = edited(valley("terrain", tmp_path), "ground", area=box(5, 47, 195, 53), level="98 m")
    assert not crests_of(edited(case, "ground", area=box(5, 77, 195, 83), raise_="4 m"), None)
