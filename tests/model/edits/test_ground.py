import json
import pickle
import re
import shutil

import numpy as np
import pytest
import shapely

from tests.cases.references import plan_and_result
from tests.cases.valleys import (
    BASES,
    box,
    edited,
    ground,
    joined,
    valley,
    weir_coefficient,
    write_raster,
    write_shapes,
)
from tests.conftest import symlink
from tests.tools.reach import Agent
from thalweg import ConfigError, FormatError, apply_edits, open_case, simulate
from thalweg.formats.editing import EditFiles
from thalweg.formats.ground import open_ground
from thalweg.model.earthworks.building import Earthworks
from thalweg.model.edits import KINDS
from thalweg.model.edits.free import free_edit
from thalweg.model.fingerprint import differences
from thalweg.model.ground import Ground
from thalweg.studies.trials import with_value

ACROSS = [[93, -5], [118, 105]]  # slanting, and on no node
TABLED = ("tables", "terrain")


def volumes(case):
    return [float(each.replace(",", "")) for each in re.findall(r"([\d.,]+) m3", case.changes[-1].after)]


def storage(mesh, level=110.0):
    return mesh.storage_at(np.full(mesh.cell_count, level))[0]


def rows(tables, item):
    return tables.rows[tables.starts[item] : tables.starts[item + 1]]


@pytest.mark.parametrize("base", BASES)
def test_a_thin_wall_holds_water_to_its_crest_and_no_higher(base, tmp_path):
    case = edited(valley(base, tmp_path), "ground", line=ACROSS, width="0.2 m", level="103 m")
    assert not joined(case.mesh, 102.99)
    assert joined(case.mesh, 103.01)
    faces = np.flatnonzero(case.mesh.sills == 103)
    lengths = np.hypot(*np.diff(case.mesh.nodes[case.mesh.faces.nodes[faces]], axis=1)[:, 0].T)
    assert base not in TABLED or lengths @ case.mesh.open_shares[faces] == pytest.approx(102.55, rel=0.04)
    assert volumes(case) == pytest.approx([0.2 * 102.55 * (103 - 100.97), 0], rel=0.05)


@pytest.mark.parametrize("base", BASES)
def test_a_wall_holds_whether_it_is_a_thin_polygon_or_runs_through_the_centres(base, tmp_path):
    case = valley(base, tmp_path)
    polygon = shapely.LineString(ACROSS).buffer(0.5, cap_style="flat").exterior.coords[:]
    assert not joined(edited(case, "ground", area=polygon, level="103 m").mesh, 102.99)
    central = edited(case, "ground", line=[[105, 0], [105, 100]], width="1 m", raise_="2 m").mesh
    assert not joined(central, 102.4)
    assert joined(central, 102.7)


@pytest.mark.parametrize("base", BASES)
def test_a_later_cut_opens_a_wall(base, tmp_path):
    case = edited(valley(base, tmp_path), "ground", line=ACROSS, width="0.2 m", level="103 m")
    case = edited(case, "ground", area=box(103, 35, 108, 65), level="101.5 m", earthwork="cut")
    assert joined(case.mesh, 101.51)
    assert not joined(case.mesh, 101.49)


@pytest.mark.parametrize("base", TABLED)
def test_a_slanting_ditch_opens_a_wide_crest(base, tmp_path):
    case = edited(valley(base, tmp_path), "ground", line=ACROSS, width="35 m", level="103 m")
    case = edited(case, "ground", line=[[60, 25], [150, 75]], width="3 m", level="101.2 m", earthwork="cut")
    assert joined(case.mesh, 101.25)


@pytest.mark.parametrize("base", BASES)
def test_no_change_changes_nothing(base, tmp_path):
    case = valley(base, tmp_path)
    for fields in ({"raise_": "0 m"}, {"level": "99 m", "earthwork": "fill"}):
        same = edited(case, "ground", line=ACROSS, width="15 m", **fields)
        assert not differences(case, same)
        assert "already" in same.changes[-1].warning


@pytest.mark.parametrize("base", TABLED)
def test_tables_lose_the_volume_of_fill_and_keep_the_rest_to_the_bit(base, tmp_path):
    case = valley(base, tmp_path)
    new = edited(case, "ground", area=box(43, 12, 67, 38), raise_="2 m")
    assert volumes(new) == pytest.approx([24 * 26 * 2, 0], rel=1e-4)
    assert (storage(case.mesh) - storage(new.mesh)).sum() == pytest.approx(24 * 26 * 2, rel=1e-3)
    x, y = case.mesh.centroids.T
    is_under = (abs(x - 55) < 15) & (abs(y - 25) < 15)
    for cell in np.flatnonzero(~is_under):
        assert np.array_equal(rows(case.mesh.subgrid.volumes, cell), rows(new.mesh.subgrid.volumes, cell))
    for face in np.flatnonzero(~is_under[case.mesh.faces.cells].all(axis=1)):
        assert np.array_equal(rows(case.mesh.subgrid.sections, face), rows(new.mesh.subgrid.sections, face))


def test_a_channel_has_the_same_conveyance_as_a_line_and_as_an_area(tmp_path):
    case = valley("terrain", tmp_path)
    places = {"line": [[0, 25], [200, 25]], "width": "4 m"}, {"area": box(0, 23, 200, 27)}
    meshes = [edited(case, "ground", **place, raise_="-1 m").mesh for place in places]
    for face in (
        case.mesh.faces_along(np.array([2, 3])).item(),
        case.mesh.faces_along(np.array([57, 58])).item(),
    ):
        levels = meshes[0].sills[face] + np.array([0.3, 0.9, 1.1, 1.5, 3])
        tables = [rows(mesh.subgrid.sections, face).T for mesh in meshes]
        ours, theirs = (
            np.interp(levels, z, a) ** (5 / 3) / np.interp(levels, z, p) ** (2 / 3) for z, a, p in tables
        )
        assert ours == pytest.approx(theirs, rel=0.05)


def test_tables_with_no_terrain_change_as_those_with_one(tmp_path):
    edit = {"area": box(43, 22, 87, 56), "level": "100.9 m"}
    ours, theirs = (edited(valley(base, tmp_path), "ground", **edit).mesh for base in TABLED)
    for level in (100.8, 101.0, 101.5):
        assert storage(ours, level) == pytest.approx(storage(theirs, level), abs=0.6)
        areas = (
            mesh.subgrid.sections.at(np.full(len(mesh.sills), level), mesh.subgrid.face_lengths)[0]
            for mesh in (ours, theirs)
        )
        assert next(areas) == pytest.approx(next(areas), abs=0.06)


def test_overlapping_buildings_raise_the_ground_once(tmp_path):
    houses = [shapely.box(40, 10, 60, 30), shapely.box(50, 10, 70, 30), shapely.box(900, 0, 910, 10)]
    name = write_shapes(tmp_path / "houses.gpkg", houses)
    case = edited(valley("terrain", tmp_path), "ground", tmp_path, area=name, raise_="3 m")
    assert volumes(case) == pytest.approx([30 * 20 * 3, 0], rel=1e-4)
    assert "1 of 2 shapes lie off the mesh" in case.changes[-1].warning


def test_an_embankment_leaves_a_hill_and_an_area_is_graded(tmp_path):
    case, place = valley("terrain", tmp_path), {"line": [[100, 0], [100, 100]], "width": "20 m"}
    bank = edited(case, "ground", **place, level="101 m")
    assert volumes(bank) == pytest.approx([252, 0], rel=0.03)
    assert "already higher along 50%" in bank.changes[-1].warning
    road = edited(case, "ground", **place, level="101 m", earthwork="both")
    pad = edited(case, "ground", area=box(90, 0, 110, 100), level="101 m")
    assert volumes(road) == volumes(pad) == pytest.approx([252, 252], rel=0.03)
    ditch = edited(case, "ground", **place, level="100 m")
    assert volumes(ditch) == pytest.approx([0, 2000], rel=0.01)
    assert "this is a cut" in ditch.changes[-1].warning
    with pytest.raises(ConfigError, match=r"above the level along 8\d% of the line"):
        edited(case, "ground", **place, level="100.65 m")


def test_a_crest_varies_along_its_line(tmp_path):
    case, line = valley("terrain", tmp_path), [[100, 0], [100, 20], [100, 100]]
    name = write_shapes(tmp_path / "crest.gpkg", [shapely.LineString([(100, 0, 103), (100, 100, 104)])])
    points = np.array([[100, 10.0], [100, 60]])
    for fields in (
        {"line": line, "level": ["103 m", "104 m"]},
        {"line": line, "level": ["103 m", "103.2 m", "104 m"]},
        {"line": name},
    ):
        new = edited(case, "ground", tmp_path, width="1 m", **fields)
        assert open_ground(new.ground, new.mesh.reference).at(points) == pytest.approx([103.1, 103.6])
        assert joined(new.mesh, 103.05)
        assert not joined(new.mesh, 102.99)


@pytest.mark.parametrize("base", TABLED)
def test_side_slopes_add_their_volume(base, tmp_path):
    case = valley(base, tmp_path, lambda x, y: 100 + 0 * x)
    for height in ({"level": "102 m"}, {"raise_": "2 m"}):
        new = edited(case, "ground", line=[[100, -20], [100, 120]], width="4 m", side_slope=3, **height)
        assert volumes(new) == pytest.approx([100 * (4 + 6) * 2, 0], rel=0.02)


@pytest.mark.parametrize("base", BASES)
def test_a_second_terrain_is_laid_where_it_has_levels(base, tmp_path):
    case, levels = valley(base, tmp_path), np.full((60, 60), 103, "f4")
    levels[20:40, 20:40] = -9999
    name = write_raster(tmp_path / "design.tif", levels, (70, 20), nodata=-9999)
    new = edited(case, "ground", tmp_path, terrain=name)
    assert new.mesh.bed[new.mesh.cell_at(84, 33)] == pytest.approx(103)
    assert volumes(new)[0] == pytest.approx(3600 * 2.2 - 400 * 2.4, rel=0.04)
    assert new.mesh.bed[new.mesh.cell_at(25, 35)] == case.mesh.bed[case.mesh.cell_at(25, 35)]


def test_a_second_terrain_in_the_other_unit_is_refused_until_that_is_given(tmp_path):
    case = valley("nodes", shape=lambda x, y: ground(x, y) - 90)
    name = write_raster(tmp_path / "feet.tif", np.full((40, 40), 11 / 0.3048, "f4"), (70, 20))
    with pytest.raises(ConfigError, match="only one were in feet"):
        edited(case, "ground", tmp_path, terrain=name)
    new = edited(case, "ground", tmp_path, terrain=name, vertical_unit="ft").mesh
    assert new.bed[new.cell_at(85, 35)] == pytest.approx(11)


def test_what_flat_cells_cannot_feel_is_refused_or_measured():
    case = valley("nodes")
    with pytest.raises(ConfigError, match=r"at x = 4\d.*too narrow for the cells"):
        edited(case, "ground", area=box(42, 42, 48, 48), raise_="3 m")
    warning = edited(case, "ground", area=box(48, 48, 52, 52), raise_="3 m").changes[-1].warning
    assert re.search(r"they hold \d+ m3, for 48 m3 as drawn", warning)
    with pytest.raises(ConfigError, match="too large to carry this cut"):
        edited(case, "ground", line=[[0, 20], [200, 23]], width="2 m", raise_="-1 m")
    ditch = edited(case, "ground", line=[[0, 25], [200, 26.5]], width="12 m", raise_="-1 m")
    assert re.search(r"at \d of its 21 faces the bed stays higher, by up to 0.5 m", ditch.changes[-1].warning)


@pytest.mark.parametrize("base", TABLED)
def test_tables_carry_a_ditch_that_is_narrower_than_their_cells(base, tmp_path):
    case = edited(valley(base, tmp_path), "ground", line=[[0, 23], [200, 27]], width="0.4 m", level="99 m")
    case = edited(case, "ground", area=box(50, 28, 100, 60), raise_="1 m")
    assert joined(case.mesh, 99.01, (1, 23), (199, 27))
    assert storage(case.mesh, 100.0).sum() == pytest.approx(0.4 * 200, rel=0.01)
    assert "too large" not in case.changes[0].warning


@pytest.mark.parametrize("base", BASES)
def test_a_wet_start_follows_the_ground(base, tmp_path):
    case = valley(base, tmp_path).starting_at_level(100.6, "m")
    case = edited(case, "ground", area=box(0, 0, 40, 30), level="100 m")
    case = edited(case, "ground", area=box(160, 40, 200, 60), raise_="2 m")
    assert case.start.depth[case.mesh.cell_at(15, 15)] == pytest.approx(0.6)
    assert case.start.depth[case.mesh.cell_at(185, 45)] == 0


@pytest.mark.slow
@pytest.mark.parametrize("base", ["triangles", *TABLED])
def test_still_water_stays_behind_a_thin_wall(base, tmp_path):
    case = edited(valley(base, tmp_path), "ground", line=[[103, 0], [103, 100]], width="0.2 m", level="103 m")
    case = edited(case, "pool", level="102.9 m", area=box(0, 0, 103, 100))
    frame = simulate(case, threads=1).frame()
    assert not frame.wet[case.mesh.centroids[:, 0] > 103].any()
    assert frame.speed.max() < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("base", ["triangles", "tables"])
def test_a_slanting_crest_passes_the_flow_of_a_weir_of_its_own_length(base, tmp_path):
    assert weir_coefficient(base, tmp_path, 1, slant=0.5) == pytest.approx(1.705, rel=0.08)


def test_the_order_of_edits_around_the_ground_does_not_matter(tmp_path):
    ground = [
        {"kind": "ground", "area": box(20, 40, 40, 60), "raise": "3 m"},
        {"kind": "ground", "area": box(100, 70, 140, 100), "level": "99 m"},
    ]
    others = [
        {"kind": "source", "name": "spring", "area": box(10, 40, 60, 60), "flow": "1 m3/s"},
        {"kind": "pool", "area": box(100, 70, 140, 100), "level": "100 m"},
        {"kind": "zone", "name": "hedge", "area": box(95, 60, 118, 83), "n": 0.2},
        {"kind": "culvert", "name": "drain", "line": [[125, 85], [175, 55]], "rise": "1 m"},
    ]
    case = valley("terrain", tmp_path)
    first = apply_edits(case, ground + others)
    assert not differences(first, apply_edits(case, others + ground))
    assert len(first.sources[0].cells) == 6
    later = apply_edits(apply_edits(case, others[:1]), ground)
    assert np.array_equal(later.sources[0].cells, first.sources[0].cells)


def test_fill_over_a_weir_says_that_its_crest_still_holds(tmp_path):
    line = [[100, 0], [100, 100]]
    case = edited(valley("terrain", tmp_path), "weir", name="road", line=line, crest="102 m")
    level, higher = (edited(case, "ground", line=line, width="4 m", level=f"{z} m") for z in (102, 103))
    assert level.changes[-1].warning is None
    assert "still spills over weir road" in higher.changes[-1].warning


def test_a_crest_that_shuts_in_the_end_of_a_culvert_says_so(tmp_path):
    case = edited(valley("tables", tmp_path), "culvert", name="pipe", line=[[91, 45], [125, 45]], rise="1 m")
    narrow, wide = (
        edited(case, "ground", line=[[100, 0], [100, 100]], width=f"{width} m", level="103 m")
        for width in (12, 16)
    )
    assert narrow.changes[-1].warning is None
    assert "covers an end of culvert pipe" in wide.changes[-1].warning


def test_buildings_that_are_smaller_than_flat_cells_are_counted(tmp_path):
    houses = [shapely.box(51, y, 59, y + 12) for y in (10, 25)] + [shapely.box(100, 10, 130, 40)]
    name = write_shapes(tmp_path / "houses.gpkg", houses)
    case = edited(valley("nodes", tmp_path), "ground", tmp_path, area=name, raise_="3 m")
    assert "2 of 3 shapes cover under 4 cells" in case.changes[-1].warning


def test_a_level_or_a_height_may_vary_unless_each_run_would_build_on_the_last(tmp_path):
    case, place = valley("terrain", tmp_path), {"line": ACROSS, "width": "2 m"}
    level = free_edit("ground", place | {"earthwork": "fill"}, "ft")
    assert level.value_in(case) is None
    built = with_value(case, level, 103 / 0.3048)
    assert joined(built.mesh, 103.01) and not joined(built.mesh, 102.99)
    height = free_edit("ground", {"area": box(0, 0, 50, 50), "vary": "raise"}, "m")
    assert volumes(with_value(case, height, 2)) == pytest.approx([5000, 0])
    with pytest.raises(ConfigError, match="each run would build on that"):
        level.value_in(built)
    with pytest.raises(ConfigError, match="needs an `earthwork`"):
        free_edit("ground", place, "m").edit.check_sampled(case)


@pytest.mark.slow
@pytest.mark.parametrize("outline", ["", f"outline = {box(0, 0, 100, 60)}"])
def test_a_models_own_edit_fills_a_void(tmp_path, outline):
    levels = np.full((60, 100), 50, "f4")
    levels[20:40, 30:60] = -9999
    write_raster(tmp_path / "terrain.tif", levels, nodata=-9999)

    def opened(area):
        edit = f'[[edit]]\nkind = "ground"\narea = {area}\nlevel = "48 m"'
        (tmp_path / "a.toml").write_text(
            f'[mesh]\nterrain = "terrain.tif"\ncell_size = "10 m"\n{outline}\n{edit}'
        )
        return open_case(tmp_path / "a.toml")

    case = opened(box(28, 18, 62, 42))
    assert storage(case.mesh, 50.0).sum() == pytest.approx(34 * 24 * 2, rel=0.01)
    assert open_ground(case.ground, case.mesh.reference).at(np.array([[45.0, 30]])) == pytest.approx(48)
    assert "voids" in case.changes[0].after
    with pytest.raises(FormatError, match=r"void inside the outline, at x = 5\d"):
        opened(box(28, 18, 50, 42))


def test_an_edit_of_a_terrain_is_built_once(tmp_path, monkeypatch):
    case, edit = valley("terrain", tmp_path), {"line": ACROSS, "width": "3 m", "side_slope": 2}
    built = edited(case, "ground", **edit, level="103 m")
    assert differences(built, edited(case, "ground", **edit, level="103.5 m"))
    monkeypatch.delattr(Earthworks, "on_terrain")
    recalled = edited(case, "ground", **edit, level="103 m")
    assert not differences(built, recalled)
    assert (recalled.ground, recalled.changes) == (built.ground, built.changes)
    assert np.array_equal(recalled.mesh.open_shares, built.mesh.open_shares)


def test_a_projects_terrain_says_which_part_of_a_face_is_low(tmp_path, monkeypatch):
    def ditched(x, y):  # the ground around would put the low part of a face on its southern side
        return 100 + y / 10 - 3 * (abs(y - 48) < 1)

    case, fill = valley("tables", tmp_path, ditched), {"area": box(95, 46, 105, 50), "level": "106 m"}
    face = np.hypot(*(case.mesh.nodes[case.mesh.faces.nodes].mean(axis=1) - (100, 45)).T).argmin()
    estimated = edited(case, "ground", **fill)
    assert estimated.mesh.sills[face] < 103 and "estimated" in estimated.changes[-1].warning
    terrain = open_ground(valley("terrain", tmp_path, ditched).ground, case.mesh.reference)
    monkeypatch.setattr(EditFiles, "project_terrain", lambda self, case: terrain.at)
    assert edited(case, "ground", **fill).mesh.sills[face] >= 104  # as the uncovered part is


def test_an_edited_ground_is_stored_and_sent_whole(tmp_path):
    case = edited(valley("terrain", tmp_path), "ground", line=ACROSS, width="2 m", level=["103 m", "104 m"])
    stored = Ground.from_json(json.loads(json.dumps(case.ground.to_json())))
    assert stored == case.ground == pickle.loads(pickle.dumps(case)).ground
    grid = open_ground(stored, case.mesh.reference).grid(100, 40, 1, 10, 1)[0]
    assert list(grid > 103) == [False] * 2 + [True] * 2 + [False] * 6


def test_an_embankment_is_a_breakline_and_a_channel_is_not():
    def guides(**fields):
        return list(
            KINDS["ground"]
            .of(line=ACROSS, width="2 m", **fields)
            .guides(valley("nodes").mesh.reference, None)
        )

    assert guides(level="103 m")[0].line.equals(shapely.LineString(ACROSS))
    assert not guides(level="99 m", earthwork="cut") + guides(**{"raise": "-1 m"})


@pytest.mark.parametrize(
    ("fields", "field", "cause"),
    [
        ({"area": box(300, 0, 310, 10), "raise_": "1 m"}, "area", "x = 305.00.*misses the mesh"),
        ({"line": ACROSS, "width": "2 m", "level": "2 m"}, "level", "use `raise` for a height"),
        ({"area": box(0, 0, 50, 50), "level": "335 m"}, "level", "check the unit"),
        ({"line": ACROSS, "level": "103 m"}, "width", "needs a width"),
        ({"line": ACROSS, "width": "2 m", "level": ["1 m"] * 3}, "level", "each of the line's 2 points"),
        ({"area": box(0, 0, 9, 9), "level": "9 m", "raise_": "1 m"}, "raise", "only one"),
        ({"area": box(0, 0, 9, 9), "raise_": 1}, "raise", "unit"),
    ],
)
def test_a_slip_is_refused_at_its_field(fields, field, cause):
    with pytest.raises(ConfigError, match=cause) as caught:
        edited(valley("nodes"), "ground", **fields)
    assert caught.value.field == field


@pytest.mark.slow
def test_hec_ras_tables_change_by_as_much_as_the_ground(data):
    """Uses ras/muncie-si-507."""
    case = plan_and_result(data, "muncie-si-507")[0]
    mesh, (x, y) = case.mesh, case.mesh.centroids.mean(axis=0)
    new = edited(case, "ground", area=box(x - 150, y - 150, x + 150, y + 150), raise_="0.01 m").mesh
    lost = storage(mesh, 400.0) - storage(new, 400.0)
    assert lost.sum() == pytest.approx(900, rel=0.02)
    assert 0 <= (new.sills - mesh.sills).min() <= (new.sills - mesh.sills).max() < 0.0101
    for face in np.flatnonzero(np.isclose(new.sills - mesh.sills, 0.01)):
        old, now = rows(mesh.subgrid.sections, face), rows(new.subgrid.sections, face)
        assert np.interp(old[-1, 0] + 0.01, now[:, 0], now[:, 2]) == pytest.approx(old[-1, 2], rel=0.01)


@pytest.mark.slow
def test_the_gate_judges_the_terrain_that_a_hec_ras_edit_reads(data, tmp_path):
    """Uses ras/backwater-507."""
    root = shutil.copytree(
        data / "ras/backwater-507/HEC-RAS-2D", tmp_path / "work", copy_function=shutil.copyfile
    )
    root.chmod(0o700)
    (root / "Terrain").chmod(0o700)
    mesh = open_case(root / "backwater_curve.prj").mesh
    x, y = (mesh.centroids.mean(axis=0) / mesh.unit_size).tolist()
    area = box(x, y, x + 70, y + 30)
    edit = f'[[edit]]\nkind = "ground"\narea = {area}\nraise = "0.1 m"'
    (root / "model.toml").write_text(f'base = "backwater_curve.prj"\n{edit}')
    assert "Terrain.hdf" in [each.name for each in open_case(root / "model.toml").source.files]
    (root / "Terrain").rename(tmp_path / "elsewhere")
    assert open_case(root / "model.toml").changes
    symlink(root / "Terrain", tmp_path / "elsewhere")
    varied = {
        "kind": "ground",
        "area": area,
        "unit": "m",
        "distribution": {"type": "uniform", "min": 0, "max": 1},
    }
    for tool, request in (
        ("inspect_project", {"case": "model.toml"}),
        ("run_ensemble", {"case": "backwater_curve.prj", "samples": 2, "parameters": [varied]}),
    ):
        assert "Terrain.hdf is outside the workspace" in Agent(root).send(tool, request).message


def test_the_record_gives_the_design_beside_its_volumes(tmp_path):
    road = {"line": ACROSS, "width": "8 m", "level": ["103 m", "104 m"], "side_slope": 2}
    after = edited(valley("tables", tmp_path), "ground", **road).changes[-1].after
    assert after.startswith("at 103 m to 104 m, 8 m wide, sides of 1 in 2, ")
