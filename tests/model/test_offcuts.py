"""Readings, sources and maps beside a levee that runs through cells."""

import numpy as np
import pytest
import rasterio
import shapely

from tests.cases.valleys import BASES, box, edited, valley
from thalweg import ConfigError, apply_edits, make_maps, open_solution, simulate
from thalweg.analysis.outline import outline_of_cells
from thalweg.formats.ugrid import write_ugrid
from thalweg.model import polygons
from thalweg.report.map_data import MapData
from thalweg.tools.readings import Readings

pytestmark = pytest.mark.slow

COURSE = shapely.LineString([(-10, 41), (70, 58), (130, 47), (210, 63)])
LINE = shapely.get_coordinates(COURSE).tolist()
SOUTH = shapely.Polygon([*LINE, (210, -10), (-10, -10)])
FORMS = {
    "line": {"kind": "ground", "line": LINE, "width": "1 m", "level": "102 m"},
    "area": {
        "kind": "ground",
        "area": shapely.get_coordinates(COURSE.buffer(0.5, 1)).tolist(),
        "level": "102 m",
    },
    "weir": {"kind": "weir", "name": "levee", "line": LINE, "crest": "102 m"},
}


def leveed(base, folder, form="line", *edits):
    return apply_edits(valley(base, folder, lambda x, y: 100 + 0 * x), [FORMS[form], *edits])


def flooded(base, folder, form="line", *edits):
    """With still water at 101.5 m to the south of the levee."""
    pool = {"kind": "pool", "level": "101.5 m", "area": shapely.get_coordinates(SOUTH).tolist()}
    return simulate(leveed(base, folder, form, pool, *edits), threads=1)


def beside(distance):
    """Points at a distance to the north of the levee, or to the south if it is negative."""
    x = np.arange(3.3, 200, 4)
    return np.column_stack([x, np.interp(x, *np.transpose(LINE)) + distance])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("base", BASES)
def test_a_point_has_the_water_of_its_own_side(tmp_path, base, form):
    solution = flooded(base, tmp_path, form)
    write_ugrid(solution, tmp_path / "result.nc")
    for result in (solution, open_solution(tmp_path / "result.nc")):
        assert {result.probe(*each).state for each in beside(1)} == {"dry"}
        levels = [result.probe(*each).wse for each in beside(-1)]
        assert [each and each.value for each in levels] == pytest.approx([101.5] * len(levels), abs=0.01)
    assert any(solution.mesh.cell_around(*each) != solution.mesh.cell_at(*each) for each in beside(-1))


def test_a_gauge_behind_a_levee_stays_dry(tmp_path):
    gauges = [{"kind": "gauge", "name": f"at {x}", "point": [x, y]} for x, y in beside(1)[::5].tolist()]
    solution = flooded("terrain", tmp_path, "line", *gauges)
    assert max(solution.monitor("gauge", each["name"]).series["depth"].max() for each in gauges) == 0


@pytest.mark.parametrize("form", ["line", "weir"])
@pytest.mark.parametrize("base", ["nodes", "terrain"])
def test_the_flood_s_raster_and_outline_stop_at_the_levee(tmp_path, base, form):
    make_maps(solution := flooded(base, tmp_path, form), tmp_path, ["wse"], ["geotiff"], pixel_size=0.5)
    with rasterio.open(tmp_path / "wse_peak.tif") as raster:
        north, south = (
            np.ma.concatenate([*raster.sample(beside(each), masked=True)]) for each in (1.5, -1.5)
        )
    assert north.mask.all()
    assert south.filled(0) == pytest.approx(101.5, abs=0.01)
    outline = shapely.multipolygons(outline_of_cells(solution.mesh, solution.frame().wet))
    assert not shapely.intersects_xy(outline, beside(1)).any()
    assert shapely.intersects_xy(outline, beside(-1)).all()


def test_the_report_s_map_draws_each_offcut_with_its_host(tmp_path):
    case = leveed("terrain", tmp_path)
    assert MapData(case.mesh, case.units).shown.tolist() == [*range(200), *case.mesh.offcuts.hosts]


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("place", ["point", "line", "area"])
def test_a_source_stays_on_its_side_of_a_levee_that_is_built_before_or_after_it(tmp_path, place, is_first):
    shapes = {
        "point": beside(1)[5].tolist(),
        "line": beside(1).tolist(),
        "area": [*beside(1).tolist(), *beside(6)[::-1].tolist()],
    }
    edits = [{"kind": "source", "name": "drain", "flow": "1 m3/s", place: shapes[place]}, FORMS["line"]]
    case = valley("terrain", tmp_path, lambda x, y: 100 + 0 * x)
    for edit in edits[:: 1 if is_first else -1]:
        case = apply_edits(case, [edit])
    solution = simulate(case, threads=1)
    assert solution.mesh.storage_at(solution.frame().wse)[0].sum() == pytest.approx(600, abs=0.5)
    assert {solution.probe(*each).state for each in beside(-1)} == {"dry"}


def test_a_point_on_a_wide_crest_reads_the_crest(tmp_path):
    road = {"line": [[97, -10], [104, 110]], "width": "22 m", "level": "102 m"}
    mesh = edited(valley("terrain", tmp_path, lambda x, y: 100 + 0 * x), "ground", **road).mesh
    assert mesh.bed[mesh.cell_at(101, 45)] == pytest.approx(102)
    assert mesh.bed[[mesh.cell_at(x, y) for x in (85, 116) for y in range(5, 100, 10)]] == pytest.approx(100)


def test_a_line_through_a_hill_cuts_nothing_off(tmp_path):
    case = valley("terrain", tmp_path, lambda x, y: np.where(x < 100, 100.0, 104))
    cells = apply_edits(case, [FORMS["line"]]).mesh.offcuts.cells
    assert case.mesh.centroids[cells, 0].max() < 120


@pytest.mark.parametrize("seed", range(12))
def test_rings_spurs_and_creeks_leave_every_point_with_its_own_side(tmp_path, seed):
    random = np.random.default_rng(seed)
    width, course = (
        random.choice([1, 4, 9]),
        np.column_stack([[-10, 60, 140, 210], random.uniform(28, 40, 4)]),
    )
    ring = shapely.Point(60, 72).buffer(random.uniform(18, 22), int(random.integers(1, 4))).exterior
    spur = [course[2], (random.uniform(120, 190), 110)]
    lines = [shapely.LineString(each) for each in (course, ring.coords, spur)]
    case = valley("terrain", tmp_path, lambda x, y: 100 - 1.5 * (np.abs(y - 20 - 3 * np.sin(x / 20)) < 2))
    for line in lines:
        points = shapely.get_coordinates(line).tolist()
        case = edited(case, "ground", line=points, width=f"{width} m", level="102 m")
    mesh = case.mesh
    is_open = (mesh.sills < 101.9) & (mesh.faces.cells[:, 1] >= 0)
    pools = polygons.groups(mesh.faces.cells[is_open], mesh.cell_count)

    tops = shapely.union_all(shapely.buffer(lines, width / 2 + 0.2, join_style="mitre"))
    points = random.uniform(0, [200, 100], (1500, 2))
    found = pools[[mesh.cell_at(*each) for each in points]]
    sides = [each for each in shapely.get_parts(shapely.box(0, 0, 200, 100) - tops) if each.area > 300]
    held = [set(found[shapely.contains_xy(each, points)]) for each in sides]
    assert [len(each) for each in held] == [1] * len(sides)
    assert len(set().union(*held)) == len(sides) >= 4


def test_a_gauge_beside_a_wall_on_flat_cells_reads_water_below_the_lifted_beds(tmp_path):
    pool = {"kind": "pool", "level": "100.4 m", "area": shapely.get_coordinates(SOUTH).tolist()}
    solution = simulate(leveed("nodes", tmp_path, "line", pool), threads=1)
    assert [solution.probe(*each).depth.value for each in beside(-3)] == pytest.approx([0.4] * 50, abs=0.01)


def test_a_median_that_is_narrower_than_the_cells_borrows_no_water_from_its_ends(tmp_path):
    walls = [FORMS["line"] | {"line": [[15, y], [185, y]]} for y in (47, 53)]
    case = apply_edits(valley("terrain", tmp_path, lambda x, y: 100 + 0 * x), walls)
    assert case.mesh.cell_at(101, 49) == case.mesh.cell_around(101, 49)
    assert "has no cell of its own" in case.changes[-1].warning
    for edit in (
        {"kind": "gauge", "point": [101, 49]},
        {"kind": "source", "point": [101, 49], "flow": "1 m3/s"},
        {"kind": "culvert", "line": [[101, 40], [101, 49]], "rise": "1 m"},
    ):
        with pytest.raises(ConfigError, match="has no cell of its own"):
            apply_edits(case, [edit | {"name": "median"}])


def test_a_section_that_ends_within_a_wet_cell_behind_the_levee_says_so(tmp_path):
    solution = flooded("terrain", tmp_path)
    x, y = next(each for each in beside(1) if solution.frame().wet[solution.mesh.cell_around(*each)])
    (reading,) = Readings(solution, len(solution.times) - 1, []).lines([("valley", [[x, 0], [x, y]])])
    assert "ends in water" in reading.warnings[0]


def test_on_a_hillside_an_offcut_does_not_take_the_level_of_a_cell_above_it(tmp_path):
    berm = {"kind": "ground", "line": [[30, 10], [120, 75]], "width": "1 m", "raise": "1 m"}
    mesh = apply_edits(valley("terrain", tmp_path, lambda x, y: 120 - 0.08 * x), [berm]).mesh
    assert (mesh.bed[mesh.offcuts.hosts] - mesh.bed[mesh.offcuts.cells]).max() < 0.1


def test_a_side_slope_on_flat_cells_does_not_read_the_depth_at_its_toe(tmp_path):
    road = {"line": [[101, -10], [101, 110]], "width": "3 m", "level": "104 m", "side_slope": 1}
    mesh = edited(valley("nodes", tmp_path, lambda x, y: 100 + 0 * x), "ground", **road).mesh
    assert mesh.bed[[mesh.cell_at(x, 45) for x in (104, 108)]] == pytest.approx([102, 100])


@pytest.mark.parametrize("base", ["nodes", "terrain"])
@pytest.mark.parametrize("level", [100, 101.5])
def test_a_cut_takes_the_offcuts_too_unless_it_only_lowers_the_crest(tmp_path, base, level):
    gap = {"area": [[60, 0], [140, 0], [140, 100], [60, 100]], "level": f"{level} m", "earthwork": "cut"}
    mesh = edited(leveed(base, tmp_path), "ground", **gap).mesh
    x = mesh.centroids[mesh.offcuts.cells, 0]
    assert (np.abs(x - 100) < 25).any() == (level > 100)
    assert (x < 40).any()


@pytest.mark.parametrize("base", ["nodes", "triangles", "terrain"])
@pytest.mark.parametrize("later", ["lowered between hills", "dredged under a weir", "sloped"])
def test_the_dry_side_stays_dry(tmp_path, base, later):
    first, *rest = {
        "lowered between hills": [{**FORMS["line"], "level": each} for each in ("103 m", "102 m")],
        "dredged under a weir": [
            FORMS["weir"],
            {"kind": "ground", "area": box(50, 5, 150, 95), "raise": "-0.2 m"},
        ],
        "sloped": [FORMS["line"] | {"side_slope": 2}],
    }[later]
    rest = [each | {"earthwork": "cut"} if "level" in each else each for each in rest]
    case = apply_edits(valley(base, tmp_path, lambda x, y: 100 + (np.abs(x - 100) - 70).clip(0) / 8), [first])
    pool = {"kind": "pool", "level": "101.5 m", "area": shapely.get_coordinates(SOUTH).tolist()}
    solution = simulate(apply_edits(case, [*rest, pool]), threads=1)
    assert solution.probe(100, 20).state == "wet"
    assert {solution.probe(*each).state for distance in (1, 3) for each in beside(distance)} == {"dry"}


def test_each_flat_cell_in_a_bridge_s_opening_reads_its_own_water(tmp_path):
    road = {"kind": "ground", "line": [[100, -10], [100, 110]], "width": "4 m", "level": "104 m"}
    opening = {"kind": "ground", "area": box(70, 28, 130, 72), "level": "100 m", "earthwork": "cut"}
    mesh = apply_edits(valley("nodes", tmp_path, lambda x, y: 100 + 0 * x), [road, opening]).mesh
    points = [(x, y) for x in (92, 100.5, 108) for y in (35, 45, 55, 65)]
    assert [mesh.cell_at(*each) for each in points] == [mesh.cell_around(*each) for each in points]


@pytest.mark.parametrize("is_filled_later", [False, True])
def test_high_ground_beside_a_wall_on_flat_cells_does_not_take_the_depth_below_it(tmp_path, is_filled_later):
    wall = {"kind": "ground", "line": [[-10, 50.5], [210, 50.5]], "width": "1 m", "level": "104 m"}
    bank = {"kind": "ground", "area": box(-10, 39, 210, 51), "level": "102.5 m", "earthwork": "fill"}
    edits = [wall, bank] if is_filled_later else [bank, wall]
    mesh = apply_edits(valley("nodes", tmp_path, lambda x, y: 100 + 0 * x), edits).mesh
    assert mesh.bed[mesh.cell_at(95, 43)] > 102
