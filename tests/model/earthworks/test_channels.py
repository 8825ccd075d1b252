"""Embankments and buildings beside a creek that shares their cells."""

import numpy as np
import pytest
import shapely

from tests.cases.valleys import box, edited, joined, valley, write_raster, write_shapes
from thalweg import apply_edits, open_case, simulate

pytestmark = pytest.mark.slow

X = np.linspace(-20, 220, 61)


def middle(x, swing=12, phase=0):
    return 50 + swing * np.sin(x / 35 + phase)


def creek(x, y, swing=12, phase=0):
    """6 m wide and 1.5 m deep, in level ground at 100 m."""
    return np.interp(np.abs(y - middle(x, swing, phase)), [1.5, 3], [98.5, 100])


def beside(near, far, form, x=X, **course):
    """The fields of an embankment whose edges are these distances north of the creek's middle."""
    near, far = (np.column_stack([x, middle(x, **course) + each]) for each in (near, far))
    if form == "line":
        return {"line": ((near + far) / 2).tolist(), "width": f"{0.9 * (far - near)[0, 1]:.2f} m"}
    return {"area": [*near.tolist(), *far[::-1].tolist()]}


@pytest.mark.parametrize("form", ["line", "area"])
@pytest.mark.parametrize("edges", [(4, 5), (4, 16), (0, 6)])
def test_an_embankment_leaves_the_creek_beside_it_open(tmp_path, form, edges):
    mesh = edited(valley("terrain", tmp_path, creek), "ground", **beside(*edges, form), level="102 m").mesh
    ends = [(x, middle(x) - 1) for x in (1, 199)]
    assert joined(mesh, 99, *ends)
    assert not joined(mesh, 101.99, ends[0], (1, 99))


@pytest.mark.parametrize("seed", range(12))
def test_on_any_mesh_it_parts_the_land_and_not_the_creek(tmp_path, seed):
    random = np.random.default_rng(seed)
    course = {"swing": random.uniform(0, 18), "phase": random.uniform(0, 6)}
    x, y = np.meshgrid(np.arange(400) / 2 + 0.25, np.arange(280) / 2 + 0.25)
    write_raster(tmp_path / "terrain.tif", creek(x, y, **course) + random.random(x.shape) / 10, pixel=0.5)
    edit = f'{{kind = "refine", area = {box(90, 20, 110, 40)}, cell_size = "6 m"}}'
    mesh = f'terrain = "terrain.tif"\ncell_size = "{random.uniform(8, 30):.1f} m"\nvertical_unit = "m"'
    (tmp_path / "model.toml").write_text(f"edit = [{edit}]\n[mesh]\n{mesh}")
    near = random.uniform(3, 8)
    place = beside(near, near + 10 ** random.uniform(-0.5, 1.3), random.choice(["line", "area"]), **course)
    case = edited(open_case(tmp_path / "model.toml"), "ground", **place, level="102 m")

    ends = [(x, middle(x, **course)) for x in (1, 199)]
    assert joined(case.mesh, 99, *ends)
    assert not joined(case.mesh, 101.99, (1, 1), (1, 139))


@pytest.mark.parametrize("what", ["embankment", "houses"])
def test_a_creek_within_its_banks_feels_nothing_on_them(tmp_path, what):
    case = apply_edits(
        valley("terrain", tmp_path, lambda x, y: creek(x, y, 3) - x / 500),
        [
            {"kind": "inlet", "name": "in", "line": [[0, 40], [0, 60]], "flow": "3 m3/s"},
            {"kind": "exit", "name": "out", "line": [[200, 0], [200, 100]], "slope": 0.002},
            {"kind": "run", "end": "1 h"},
        ],
    )
    houses = [shapely.box(x, y, x + 5, y + 5) for x in range(42, 160, 13) for y in [middle(x, 3) + 3.6]]
    place = {"area": write_shapes(tmp_path / "houses.gpkg", houses)}
    place = place if what == "houses" else beside(3.5, 7, "area", np.linspace(43, 157, 20), swing=3)
    built = edited(case, "ground", tmp_path, **place, raise_="3 m")
    before, after = (simulate(each).frame().wse[case.mesh.cell_at(25, 52)] for each in (case, built))
    assert before < 99.9 and after == pytest.approx(before, abs=0.002)


def test_a_road_across_the_creek_dams_it(tmp_path):
    road = {"line": [[60, -10], [130, 110]], "width": "3 m", "level": "102 m"}
    case = edited(valley("terrain", tmp_path, creek), "ground", **road)
    assert not joined(case.mesh, 101.99) and not case.changes[-1].warning


def test_ditches_on_both_sides_get_a_warning(tmp_path):
    case = valley("terrain", tmp_path, lambda x, y: np.where(np.abs(np.abs(y - 55) - 3) < 1, 99.0, 100))
    case = edited(case, "ground", line=[[-5, 55.2], [205, 55.2]], width="2 m", level="102 m")
    assert "20 cells hold a channel on each side" in case.changes[-1].warning


def test_tables_with_no_terrain_get_a_warning(tmp_path):
    case = edited(valley("tables", tmp_path, creek), "ground", **beside(4, 5, "line"), level="102 m")
    assert "may hold a channel" in case.changes[-1].warning


def test_a_later_cut_finds_the_faces_that_were_raised(tmp_path):
    case = edited(valley("terrain", tmp_path, creek), "ground", **beside(4, 5, "line"), level="102 m")
    mesh = edited(case, "ground", area=box(-30, 0, 230, 100), level="100 m", earthwork="cut").mesh
    assert mesh.sills.max() == pytest.approx(100)


def test_land_that_stands_for_the_creek_gets_a_warning(tmp_path):
    case = edited(valley("terrain", tmp_path, creek), "ground", **beside(3, 4, "line"), level="102 m")
    assert "lie mostly behind the embankment" in case.changes[-1].warning
