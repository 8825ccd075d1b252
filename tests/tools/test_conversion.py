import shutil

import numpy as np
import pytest
import rasterio

import thalweg
from thalweg.formats.ras.conversion_mesh import split_cells
from thalweg.model import polygons

PLAN, GEOMETRY = "r/backwater_curve.p01.hdf", "r/backwater_curve.g01.hdf"


@pytest.fixture
def backwater(agent, data):
    shutil.copytree(data / "ras/backwater-507/HEC-RAS-2D", agent.root / "r", copy_function=shutil.copyfile)
    return agent


@pytest.fixture(scope="module")
def muncie(data):
    folder = data / "ras/muncie-si-507"
    return thalweg.open_case(folder / "Muncie2DOnly_SI.p01.hdf"), folder / "subterrain_exported.tif"


def altered(terrain, folder, change):
    with rasterio.open(terrain) as old, rasterio.open(folder / "t.tif", "w", **old.profile) as new:
        new.write(change(old.read(masked=True)).filled(old.nodata))
    return folder / "t.tif"


def test_backwater_converted_agrees_with_its_direct_run(backwater):
    reply, root = backwater.get("convert_ras_to_srh", source=PLAN, out="runs/srh"), backwater.root
    direct, converted = (
        thalweg.simulate(thalweg.open_case(root / name), root / f"{number}.nc").frame().wse
        for number, name in enumerate((PLAN, reply.result["case"]))
    )
    assert np.abs(converted - direct).max() < 0.02
    assert reply.metrics["max_bed_shift"].value < 0.001
    assert not reply.result["placeholders"]


def test_muncie_converts_split_and_runs_through_its_warm_up(muncie, tmp_path):
    source, conversion = muncie[0], thalweg.convert_ras_to_srh(*muncie, split=True)
    case = thalweg.open_case(thalweg.write_project(conversion.case, tmp_path))
    assert case.mesh.cells.shape[1] == 4
    assert case.mesh.bed == pytest.approx(conversion.case.mesh.bed)
    assert case.settings.end_time == pytest.approx(source.settings.end_time + source.settings.warm_up)
    old, new = (
        next(each.condition.discharge for each in one.boundaries if each.condition.kind == "inflow")
        for one in (source, case)
    )
    assert (new(0), new(source.settings.warm_up + 5000)) == pytest.approx((0, old(5000)))
    assert "diffusion-wave" in " ".join(conversion.lost)
    assert "too coarse" in " ".join(conversion.warnings)
    assert thalweg.simulate(case, tmp_path / "result.nc").frame().depth.max() > 1


def test_a_terrain_in_feet_gives_the_same_bed(muncie, tmp_path):
    case, terrain = muncie
    conversion = thalweg.convert_ras_to_srh(case, altered(terrain, tmp_path, lambda z: z / 0.3048))
    assert conversion.terrain_unit == "ft"
    assert conversion.case.mesh.bed == pytest.approx(thalweg.convert_ras_to_srh(*muncie).case.mesh.bed)


@pytest.mark.parametrize(
    ("change", "cause"),
    [(lambda z: z + 30, "another datum"), (lambda z: np.ma.masked_less(z, 282), "NoData")],
)
def test_a_terrain_that_does_not_fit_is_refused(muncie, tmp_path, change, cause):
    with pytest.raises(thalweg.ThalwegError, match=cause):
        thalweg.convert_ras_to_srh(muncie[0], altered(muncie[1], tmp_path, change))


def test_a_geometry_alone_names_its_placeholders(backwater):
    inlet = {"line": "INLET", "value": 300, "unit": "m3/s"}
    reply = backwater.get("convert_ras_to_srh", source=GEOMETRY, boundaries=[inlet])
    assert "placeholders" in reply.message
    assert "outlet" in reply.result["placeholders"][0]
    case = thalweg.open_case(backwater.root / reply.result["case"])
    assert sorted(each.condition.kind for each in case.boundaries) == ["inflow", "wall"]


def test_several_areas_need_a_choice(data):
    case = thalweg.open_case(data / "ras/two-areas-500/baldeagle_multi2d.hdf")
    with pytest.raises(thalweg.ConfigError, match="one area") as refusal:
        thalweg.convert_ras_to_srh(case)
    with pytest.raises(thalweg.ConfigError, match=r"Terrain\.hdf, which is absent"):
        thalweg.convert_ras_to_srh(case, area=refusal.value.choices[1])


def test_a_mosaic_cannot_reach_outside_the_workspace(backwater):
    root, name = backwater.root, "Terrain.Terrain.constant_slope_channel.tif"
    shutil.copyfile(root / "r/Terrain" / name, root.parent / name)
    (root / "t.vrt").write_text((root / "r/Terrain/Terrain.vrt").read_text().replace(name, f"../{name}"))
    assert backwater.send("convert_ras_to_srh", {"source": PLAN, "terrain": "t.vrt"}).error_code == "denied"


def test_splitting_keeps_the_area_of_a_cell_with_corners_in_line():
    nodes = np.array([[0, 0], [1, 0], [2, 0], [2, 1], [2, 2], [0, 2.0]])
    nodes, cells, parents = split_cells(nodes, np.arange(6)[None])
    areas = polygons.areas_and_centroids(nodes, cells)[0]
    assert (areas.sum(), parents.max()) == (4, 0)
    assert areas.min() >= 0.5
