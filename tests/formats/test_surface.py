import numpy as np
import pytest
import shapely

from tests.formats.gis_files import SOUTH, UTM, WEST, moved, placed, plane, plane_on, raster, refusing
from thalweg.errors import ConfigError, DeniedError
from thalweg.formats.footprint import outline_of
from thalweg.formats.terrain import describe_terrain, open_classes, terrain_surface

CORNER = np.array([WEST, SOUTH])


def surface_of(*paths, **options):
    return terrain_surface(*describe_terrain(paths), **options)


def with_void(path, *voids):
    levels = plane_on(placed())
    for void in voids:
        levels[void] = np.nan
    return raster(path, levels)


def test_an_aligned_grid_is_the_pixels_themselves(tmp_path):
    levels = np.random.default_rng(0).uniform(10, 20, (40, 60)).astype("f4")
    grid = surface_of(raster(tmp_path / "a.tif", levels)).grid(WEST - 3, SOUTH, 1, 63, 40)
    assert np.array_equal(grid[::-1, 3:], levels)
    assert np.isnan(grid[:, :2]).all()


def test_a_folder_of_tiles_has_no_seams(tmp_path):
    for index, (x, y) in enumerate([(0, 40), (60, 40), (0, 80), (60, 80)]):
        raster(tmp_path / f"{index}{('.tif', '.asc')[index % 2]}", transform=placed(WEST + x, SOUTH + y))
    files, reference = describe_terrain([tmp_path])
    points = CORNER + np.random.default_rng(0).uniform((58, 38), (62, 42), (300, 2))
    assert terrain_surface(files, reference).at(points) == pytest.approx(plane(*points.T), abs=1e-4)
    assert outline_of(terrain_surface(files, reference), reference).equals(
        shapely.box(WEST, SOUTH, WEST + 120, SOUTH + 80)
    )
    with pytest.raises(DeniedError):
        describe_terrain([tmp_path], permit=refusing("3.prj"))


def test_a_later_finer_terrain_lies_on_top_and_its_voids_show_the_other(tmp_path):
    survey = np.full((20, 20), 199, "f4")
    survey[:4, :4] = np.nan
    top = raster(tmp_path / "survey.tif", survey, placed(WEST + 10.1, SOUTH + 20, 0.5))
    surface = surface_of(raster(tmp_path / "a.tif"), top)
    points = CORNER + np.array([[15, 15], [11, 19], [10, 15]])
    assert surface.at(points) == pytest.approx([199, *plane(*points[1:].T)])
    assert (surface.pixel, surface.origin) == (0.5, (WEST + 10.1, SOUTH + 10))
    x, y = np.meshgrid(np.arange(50) / 2 + 0.35, np.arange(50) / 2 + 0.25)
    expected = surface.at(CORNER + np.column_stack([x.ravel(), y.ravel()]))
    assert surface.grid(WEST + 0.1, SOUTH, 0.5, 50, 50).ravel() == pytest.approx(expected)


def test_only_pixels_that_touch_the_ground_are_filled(tmp_path):
    path = with_void(tmp_path / "a.tif", np.s_[10:12, 10:30], np.s_[20:23, 20:23])
    grid = surface_of(path).grid(WEST, SOUTH, 1, 60, 40)[::-1]
    assert np.argwhere(np.isnan(grid)).tolist() == [[21, 21]]
    assert np.nanmax(np.abs(grid - plane_on(placed()))) < 0.08
    assert np.isnan(surface_of(path, filled=False).grid(WEST, SOUTH, 1, 60, 40)).sum() == 49


def test_the_footprint_is_simple_and_has_levels_throughout(tmp_path):
    row, column = np.indices((40, 60))
    path = with_void(tmp_path / "a.tif", column > 25 + 0.7 * row, np.s_[20:22, 5:9])
    files, reference = describe_terrain([path])
    outline = outline_of(terrain_surface(files, reference), reference)
    assert not outline.interiors
    assert len(outline.exterior.coords) < 20  # its steps have 60 corners
    assert outline.area == pytest.approx((column <= 25 + 0.7 * row).sum(), rel=0.02)
    assert np.isfinite(surface_of(path).at(shapely.get_coordinates(outline.segmentize(0.1)))).all()


def test_an_enclosed_void_is_not_made_a_wall(tmp_path):
    with pytest.raises(ConfigError, match=r"encloses 1 void.*x = 636015.00, y = 4450025.00 m"):
        files, reference = describe_terrain([with_void(tmp_path / "a.tif", np.s_[10:20, 10:20])])
        outline_of(terrain_surface(files, reference), reference)


def test_classes_are_never_blended(tmp_path):
    classes = np.tile(np.array([11, 82, 0], "u1"), (3, 1))
    transform = placed(*moved([(WEST, SOUTH + 90)], 32616, 5070)[0], 30)
    surface = open_classes(raster(tmp_path / "a.img", classes, transform, "EPSG:5070", nodata=0), UTM)
    points = moved([(transform.c + x, transform.f - 45) for x in (29, 31, 61)], 5070, 32616)
    assert surface.at(points) == pytest.approx([11, 82, np.nan], nan_ok=True)
    assert set(np.nan_to_num(surface.grid(WEST, SOUTH, 2, 50, 50)).flat) == {0, 11, 82}
