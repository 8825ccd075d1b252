import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from rasterio.warp import transform_geom

from tests.conftest import WINDOWS, need
from tests.synthetic import flood, slope
from thalweg import ConfigError, Frame, UnitSystem, make_maps, open_solution, summary_metrics
from thalweg.analysis.hazard import hazard
from thalweg.analysis.layers import layer_of
from thalweg.analysis.maps import map_figure
from thalweg.formats.exporting import export_results
from thalweg.model import Change

FOOT = 0.3048


def states(*depths_and_speeds):
    """The same water over every cell, one state an hour."""
    mesh = slope()
    frames = [
        Frame.at_level(mesh, mesh.bed + depth, np.tile([speed, 0.0], (mesh.cell_count, 1)))
        for depth, speed in depths_and_speeds
    ]
    frames = [replace(frame, depth=frame.depth.round(9)) for frame in frames]
    return replace(flood(mesh, levels=frames), read_frame=frames.__getitem__)


def terrain(path, levels, size=1.0):
    place = rasterio.Affine(size, 0, 0, 0, -size, size * len(levels))
    height, width = levels.shape
    with rasterio.open(path, "w", "GTiff", width, height, 1, transform=place, dtype="float64") as file:
        file.write(levels, 1)
    return path


def ramp():
    """The ground under `slope`."""
    return np.tile((np.arange(100) + 0.5) / 10, (40, 1))


def sampled(path, points):
    with rasterio.open(path) as file:
        rows, columns = rasterio.transform.rowcol(file.transform, *np.transpose(points))
        return file.read(1, masked=True).astype(float).filled(np.nan)[rows, columns]


def stored_area(path):
    """From the GeoPackage's geometry, not its attributes."""
    return shapely.area(shapely.from_wkb(pyogrio.raw.read(path, layer="outline")[2])).sum()


@pytest.mark.parametrize(
    ("depth", "speed", "expected"),
    [
        *[(0.3, 1.0, 1), (0.31, 0, 2), (0.2, 1.6, 2), (0.5, 1.2, 2), (0.51, 0, 3), (1.2, 0.5, 3)],
        *[(0.5, 1.3, 4), (1.21, 0, 4), (2.0, 0.5, 4), (0.01, 2.01, 5), (1.0, 1.01, 5), (2.01, 0, 5)],
        *[(4.0, 1.0, 5), (1.0, 4.0, 5), (4.01, 0, 6), (0.01, 4.01, 6), (2.0, 2.01, 6), (0, 0, np.nan)],
    ],
)
def test_hazard_on_each_side_of_each_limit(depth, speed, expected):
    np.testing.assert_equal(hazard(states((depth, speed)), 0), expected)


def test_peak_hazard_and_shear_never_pair_two_peaks():
    solution = replace(states((0.125, 1.5), (1.0, 0.1)), manning_n=np.full(41, 0.03))
    assert set(hazard(solution, None)) == {3}  # 1 m at 1.5 m/s would be H5
    assert layer_of(solution, "shear", None).values == pytest.approx(solution.field("shear", 0))
    deeper = replace(solution.peaks, depth=np.full(41, 2.5))
    assert set(hazard(replace(solution, read_peaks=lambda: deeper), None)) == {5}


@pytest.mark.parametrize("unit", ["m", "ft"])
def test_depth_follows_a_terrain_in_either_unit(tmp_path, unit):
    ground = terrain(tmp_path / "t.tif", (100 + ramp()) / (FOOT if unit == "ft" else 1))
    solution = flood(slope(datum=100), levels=(104.8,))
    maps = make_maps(solution, tmp_path, ["depth"], ["geotiff", "gpkg"], terrain=ground, pixel_size=1)
    depths = sampled(maps.files[0], [(x, 5) for x in (0.5, 20.5, 47.5, 48.5)])
    assert depths == pytest.approx([4.75, 2.75, 0.05, np.nan], nan_ok=True, abs=1e-5)
    assert (maps.terrain_unit, stored_area(maps.files[1])) == (unit, 48 * 40)
    assert any("reaches 4.75 m" in each for each in maps.warnings)


def test_hazard_follows_the_terrain(tmp_path):
    mesh = slope()
    still = replace(flood(mesh, levels=(5.0,)), read_frame=lambda _: Frame.at_level(mesh, 5.0))
    ground = terrain(tmp_path / "t.tif", ramp())
    maps = make_maps(still, tmp_path, ["hazard"], ["geotiff", "png"], terrain=ground, pixel_size=1)
    assert sampled(maps.files[0], [(x + 0.5, 5) for x in (49, 46, 41, 35, 25, 5)]).tolist() == [
        1,
        2,
        3,
        4,
        5,
        6,
    ]


def test_a_hollow_behind_a_levee_stays_dry(tmp_path):
    levels = ramp()
    levels[:, 45:47], levels[:, 47:70] = 9, 3
    ground = terrain(tmp_path / "t.tif", levels)
    maps = make_maps(flood(slope()), tmp_path, ["depth"], ["geotiff"], terrain=ground, pixel_size=1)
    assert np.isnan(sampled(maps.files[0], [(44.5, 5), (48.5, 5), (60, 5)])).tolist() == [False, True, True]


def test_a_terrain_on_another_datum_is_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(ConfigError, match="another datum"):
        make_maps(flood(slope()), tmp_path / "out", terrain=terrain(tmp_path / "t.tif", ramp() + 30))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"crs": "EPSG:2965"}, "US survey foot, but the mesh's coordinates are in m"),
        ({"crs": "EPSG:4326"}, "not a projection"),
        ({"crs": "EPSG:1"}, "not a known code"),
        ({"crs": "site.prj"}, "not a known code"),
        ({"formats": ["geojson"]}, "needs a CRS"),
        ({"formats": ["geojson"], "crs": 'LOCAL_CS["site",UNIT["metre",1]]'}, "local coordinates"),
        ({"pixel_size": 0.001}, "try 0.02 m"),
        ({"pixel_size": 1e-300}, "try 0.02 m"),
        ({"pixel_size": 0}, "above 0"),
        ({"layers": ["shear"]}, "Manning"),
    ],
)
def test_refusals(tmp_path, choices, cause):
    with pytest.raises(ConfigError, match=cause):
        make_maps(flood(slope()), tmp_path, **choices)


@pytest.mark.parametrize("code", [2965, 2222, None])  # US survey feet, international feet
def test_a_crs_labels_coordinates_and_never_moves_them(tmp_path, code):
    mesh = slope(unit="ft")
    mesh = replace(mesh, nodes=(mesh.nodes + np.array([4e5, 1.8e6])) * FOOT)
    maps = make_maps(flood(mesh, units=UnitSystem.US), tmp_path, ["wse"], ["geotiff"], crs=code and str(code))
    with rasterio.open(maps.files[0]) as file:
        assert file.bounds == pytest.approx((4e5, 1.8e6, 4e5 + 100, 1.8e6 + 40), abs=1e-6)
        assert (file.crs and file.crs.to_epsg(), file.units) == (code, ("ft",))
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
    assert any("No CRS" in each for each in maps.warnings) == (code is None)


@pytest.mark.parametrize("name", ["<script>$x^$", "=SUM(A1)'; --", "[1]"])
def test_gdal_reads_the_outline_and_names_stay_text(tmp_path, name):
    if WINDOWS and not shutil.which("ogrinfo"):
        pytest.skip("needs GDAL's ogrinfo for Windows; Wine can't wait for Linux's")
    need(shutil.which("ogrinfo"), "GDAL's ogrinfo")
    formats = ["png", "geotiff", "gpkg", "geojson"]
    _, tiff, gpkg, geojson = make_maps(
        flood(slope(), name=name), tmp_path, ["depth"], formats, crs="26916"
    ).files
    listed = subprocess.run(["ogrinfo", "-al", gpkg], capture_output=True, text=True, check=True)
    assert not listed.stderr
    assert all(each in listed.stdout for each in (f"= {name}\n", "UTM zone 16N", "area (Real) = 2000"))
    with rasterio.open(tiff) as file:
        assert file.tags()["model"] == name
    (feature,) = json.loads(geojson.read_text())["features"]
    back = transform_geom("EPSG:4326", "EPSG:26916", feature["geometry"])["coordinates"]
    assert (feature["properties"]["model"], shapely.Polygon(back[0]).area) == (
        name,
        pytest.approx(2000, abs=0.1),
    )


def test_a_dry_result_gives_empty_maps_and_says_so(tmp_path):
    formats = ["png", "geotiff", "gpkg", "geojson"]
    maps = make_maps(flood(slope(), levels=(0.0,)), tmp_path, ["hazard"], formats, crs="26916")
    assert maps.metrics["outline_area"].value == 0
    assert "Every cell is dry, so the maps are empty." in maps.warnings


def test_muncie_is_placed_cell_for_cell(data, tmp_path):
    solution = open_solution(data / "srh/muncie/Muncie_XMDFC.h5")
    maps = make_maps(solution, tmp_path, ["depth"], ["geotiff", "gpkg"], time=solution.times[-1], crs="2965")
    expected, found = (
        layer_of(solution, "depth", -1).values,
        sampled(maps.files[0], solution.mesh.centroids / FOOT),
    )
    assert np.isclose(found, expected, equal_nan=True).mean() > 0.999
    assert np.nanmax(found) <= np.nanmax(expected)
    assert stored_area(maps.files[1]) == pytest.approx(summary_metrics(solution)["wet_area"].value)


@pytest.mark.parametrize("plan", ["muncie-si-507/Muncie2DOnly_SI.p01.hdf", "tiny-505/temp.p01.hdf"])
def test_a_subgrid_map_has_the_area_and_volume_of_the_tables(data, tmp_path, plan):
    solution = open_solution(data / "ras" / plan)
    maps = make_maps(solution, tmp_path, ["depth"], ["geotiff", "gpkg"], time=solution.times[-1])
    with rasterio.open(maps.files[0]) as file:
        depths, pixel = file.read(1, masked=True).astype(float), file.res[0] ** 2
    stated = summary_metrics(solution)
    assert stored_area(maps.files[1]) == depths.count() * pixel
    assert depths.count() * pixel == pytest.approx(stated["wet_area"].value, rel=0.01)
    assert depths.sum() * pixel == pytest.approx(stated["volume"].value, rel=0.01)


def test_the_shear_map_shows_the_tracked_peak_in_the_projects_unit(tmp_path):
    stored = replace(states((1.0, 0.5)), manning_n=np.full(slope().cell_count, 0.03), units=UnitSystem.US)
    pascals = np.full(stored.mesh.cell_count, 95.7605)  # 2 lbf/ft2; the stored time has 2.2 Pa
    tracked = replace(stored, read_peaks=lambda: replace(stored.peaks, shear=pascals))
    maps = make_maps(tracked, tmp_path, ["shear"], ["geotiff"])
    assert sampled(maps.files[0], [(15, 15)]) == pytest.approx([2], rel=1e-5)
    assert maps.metrics["max_shear"].value == pytest.approx(2, rel=1e-5)


def test_maps_and_tables_name_what_the_run_left_out(tmp_path):
    change = Change(
        "feature bridges", "a bridge", "left out", edit={"kind": "leave_out", "feature": "bridges"}
    )
    solution, words = replace(states((1.0, 0.5)), changes=(change,)), "a test, leaving out bridges"
    raster, outline = make_maps(solution, tmp_path, ["depth"], ["geotiff", "gpkg"]).files
    with rasterio.open(raster) as file:
        assert file.tags()["engine"] == words
    assert pyogrio.raw.read(outline, columns=["engine"])[3][0].tolist() == [words]
    assert words in export_results(solution, "csv", tmp_path).read_text()
    figure = map_figure(solution, layer_of(solution, "depth", None))
    assert f"Computed by {words}" in figure.texts
