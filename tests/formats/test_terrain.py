import tracemalloc

import h5py
import numpy as np
import pytest
import rasterio
from rasterio.warp import transform

from thalweg.errors import DeniedError, FormatError, UnsupportedFeatureError
from thalweg.formats.terrain import open_terrain

UTM = rasterio.CRS.from_epsg(32616)


def tiff(path, levels, west=0.0, north=10.0, **options):
    levels = np.asarray(levels, "f4")
    place = rasterio.Affine(1, 0, west, 0, -1, north)
    shape = {"height": len(levels), "width": levels.shape[1], "count": 1, "dtype": "float32"}
    with rasterio.open(path, "w", driver="GTiff", transform=place, nodata=-99, **shape, **options) as file:
        file.write(levels, 1)
    return path


def vrt(folder, *names, extra=""):
    sources = "".join(
        f"<ComplexSource><SourceFilename>{name}</SourceFilename>{extra}</ComplexSource>" for name in names
    )
    (folder / "t.vrt").write_text(
        f"<VRTDataset><GeoTransform>0,1,0,10,0,-1</GeoTransform><VRTRasterBand>{sources}</VRTRasterBand>"
        "</VRTDataset>"
    )
    return folder / "t.vrt"


def index(folder, *names):
    with h5py.File(folder / "Terrain.hdf", "w") as file:
        for priority, name in enumerate(names):
            file.create_group(f"Terrain/{9 - priority}").attrs.update(File=np.bytes_(name), Priority=priority)
    return folder / "Terrain.hdf"


@pytest.fixture
def layers(tmp_path):
    tiff(tmp_path / "land.tif", np.full((10, 10), 5))
    tiff(tmp_path / "channel.tif", np.where(np.arange(10) < 3, 1, -99) * np.ones((10, 1)))
    return tmp_path


def test_a_plane_is_exact_across_windows_in_bounded_memory(tmp_path):
    x = np.arange(4000) + 0.5
    terrain = open_terrain(tiff(tmp_path / "a.tif", x + 2 * (2000 - x[:2000, None]), north=2000))
    points = np.random.default_rng(1).uniform(1, (3999, 1999), (2000, 2))
    tracemalloc.start()
    levels = terrain.sample(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert levels == pytest.approx(points @ (1, 2))
    assert peak < 40e6  # the whole is 64 MB in double precision


def test_the_uppermost_raster_with_a_value_wins(layers):
    points = np.array([[1, 5], [2.5, 5], [3.5, 5], [10, 10], [11, 5]])
    for path in (index(layers, "CHANNEL.tif", ".\\land.tif"), vrt(layers, "land.tif", "channel.tif")):
        assert open_terrain(path).sample(points) == pytest.approx([1, 1, 5, 5, np.nan], nan_ok=True)


def test_a_mosaic_places_and_scales_its_rasters(layers):
    rects = (
        '<SrcRect xOff="0" yOff="0" xSize="5" ySize="10"/><DstRect xOff="20" yOff="0" xSize="10" ySize="10"/>'
    )
    terrain = open_terrain(vrt(layers, "land.tif", extra=rects + "<ScaleRatio>2</ScaleRatio>"))
    levels = terrain.sample(np.array([[5, 5], [29, 5], [35, 5]]))
    assert levels == pytest.approx([np.nan, 10, np.nan], nan_ok=True)


def test_points_are_projected_into_the_rasters_crs(tmp_path):
    terrain = open_terrain(tiff(tmp_path / "a.tif", np.tile(np.arange(10), (10, 1)), 6e5, 4.4e6, crs=UTM))
    other = rasterio.CRS.from_epsg(2965)
    point = np.array(transform(UTM, other, [6e5 + 4.5], [4.4e6 - 5])).T
    assert terrain.sample(point, other.to_wkt()) == pytest.approx([4], abs=0.01)


def test_no_raster_is_opened_without_leave(layers):
    def permit(file):
        if file.name == "land.tif":
            raise DeniedError("no")

    (layers / "land.tif").write_text("opening this would be another error")
    for path in (vrt(layers, "land.tif"), index(layers, "land.tif")):
        with pytest.raises(DeniedError):
            open_terrain(path, permit)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("/vsimem/land.tif", "not a local file"),
        ("file://land.tif", "not a local file"),
        ("GTIFF_DIR:1:land.tif", "absent"),
        ("disguised.tif", "not a GeoTIFF"),
    ],
)
def test_a_mosaic_leads_only_to_local_geotiffs(layers, name, cause):
    vrt(layers, "land.tif").rename(layers / "disguised.tif")
    for path in (vrt(layers, name), index(layers, name)):
        with pytest.raises(FormatError, match=cause):
            open_terrain(path)


def test_what_would_change_the_ground_is_refused(layers):
    with pytest.raises(FormatError, match="LUT"):
        open_terrain(vrt(layers, "land.tif", extra="<LUT>0:1</LUT>"))
    with h5py.File(index(layers, "land.tif"), "a") as file:
        file.create_group("Modifications/Levee")
    for path in (layers / "Terrain.hdf", vrt(layers, "land.tif").rename(layers / "Terrain.vrt")):
        with pytest.raises(UnsupportedFeatureError, match="Levee"):
            open_terrain(path)


def test_an_index_that_links_to_another_file_is_refused(layers):
    with h5py.File(index(layers, "land.tif"), "a") as file:
        file["Terrain/other"] = h5py.ExternalLink("private.hdf", "/")
    with pytest.raises(FormatError, match="kept in another file"):
        open_terrain(layers / "Terrain.hdf")
