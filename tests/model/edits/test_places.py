import numpy as np
import pytest
import shapely
from shapely.geometry import mapping

from tests.formats.gis_files import geojson
from tests.tools.reach import reach
from thalweg import ConfigError, apply_edits
from thalweg.model.edits import parse_edit
from thalweg.model.edits.base import NO_FILES
from thalweg.model.edits.places import areas_of
from thalweg.model.spatial import SpatialReference

FEET = SpatialReference(None, "ft")


def test_a_crossed_area_is_refused_with_the_place():
    with pytest.raises(ConfigError, match=r"crosses itself at x = -5\.00, y = 5\.00 ft"):
        areas_of([(0, 0), (-10, 10), (-10, 0), (0, 10)], FEET, NO_FILES)


def test_a_spike_is_mended():
    (area,) = areas_of([(0, 0), (10, 0), (15, 0), (10, 0), (10, 10), (0, 10)], FEET, NO_FILES)
    assert area.equals(shapely.box(0, 0, 3.048, 3.048))


def test_gauges_and_sections_come_from_files(tmp_path):
    points = [mapping(shapely.Point(x, 5)) for x in (15, 25)]
    pieces = [mapping(shapely.LineString([(50, y), (50, y + 20)])) for y in (20, 0)]
    geojson(tmp_path / "site.geojson", points[0], *pieces)
    edits = [
        {"kind": "gauge", "name": "a", "point": "site.geojson"},
        {"kind": "section", "name": "b", "line": "SITE.geojson"},
    ]
    case = apply_edits(reach(), edits, tmp_path)
    assert (case.monitor_points[0].x, case.monitor_points[0].y) == (15, 5)
    assert np.array_equal(case.mesh.nodes[case.monitor_lines[0].nodes[[0, -1]]], [(50, 0), (50, 40)])
    geojson(tmp_path / "site.geojson", *points)
    with pytest.raises(ConfigError, match="holds 2 points"):
        apply_edits(reach(), edits[:1], tmp_path)


def test_a_choice_of_layer_is_no_part_of_a_files_name():
    edit = parse_edit({"kind": "section", "name": "a", "line": "site.gpkg|roads|name=A/B"})
    assert edit.file_names() == {"line": "site.gpkg"}
    assert edit.with_file_names("../{}".format).line == "../site.gpkg|roads|name=A/B"
    assert parse_edit({"kind": "gauge", "name": "a", "point": "1.5,2.5"}).file_names() == {}
