import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

from tests.cases.bridges import bridge
from tests.cases.structures import flume, weir
from thalweg import ConfigError, apply_edits
from thalweg.model.edits import parse_edit
from thalweg.model.edits.free import free_edit
from thalweg.model.fingerprint import digest
from thalweg.model.guides import BridgeWaterway
from thalweg.model.structures.spans import crossings_of, decks_of, opening_of

CASE = flume(1, 1)
PIER = {"kind": "pier", "name": "pier", "point": [100, 15], "width": "2 m"}
JAM = {
    "kind": "obstruction",
    "name": "jam",
    "line": [[50, 0], [50, 40]],
    "width": "1 m",
    "drag_coefficient": 3,
}
BUILT = apply_edits(CASE, [bridge(2, 3), PIER, JAM])


def without(edit, *fields):
    return {key: value for key, value in edit.items() if key not in fields}


def decks(*edits):
    case = apply_edits(CASE, edits)
    return decks_of(case.mesh, case.structures, np.arange(len(case.mesh.faces.cells)))


def test_a_later_edit_changes_only_what_it_gives():
    edits = [
        {"kind": "bridge", "name": "BRIDGE", "deck": ["3 m", "12 ft"]},
        {"kind": "pier", "name": "pier", "shape": "square"},
        {"kind": "obstruction", "name": "jam", "drag_coefficient": 9},
    ]
    deck, pier, jam = (case := apply_edits(BUILT, edits)).structures
    assert (deck.width, *deck.low_chord[:, 1], *deck.deck[:, 1]) == pytest.approx((10, 2, 2, 3, 3.6576))
    assert (pier.drag_coefficient, pier.width.y, jam.drag_coefficient, jam.width) == (2, (2,), 9, 1)
    assert digest(BUILT) != digest(case) == digest(pickle.loads(pickle.dumps(case)))


@pytest.mark.parametrize("line", [[[100, 3], [100, 28]], [[104, 14], [104, 17]], [[82, 5], [118, 32]]])
def test_an_opening_has_its_lines_length_wherever_that_ends(line):
    strips = decks(bridge(1, 5, line=line) | {"low_chord": ["1 m", "3 m"]}).strips
    assert opening_of(strips) == pytest.approx(2 * np.hypot(*np.subtract(*line)), rel=1e-3)


def test_piers_behind_each_other_block_an_opening_once():
    columns = [PIER | {"name": str(x), "point": [x, 15]} for x in (97, 103)]
    beside = PIER | {"name": "beside", "point": [150, 30]}
    assert decks(bridge(2, 3), *columns, beside).spans["blockage"] == pytest.approx(2 / 40)


def test_a_gis_file_may_hold_many_piers(tmp_path):
    lines = [[[96, y], [104, y]] for y in (10, 20, 30)]
    crs = {"type": "name", "properties": {"name": "EPSG:32616"}}
    (tmp_path / "piers.geojson").write_text(
        json.dumps({"type": "MultiLineString", "coordinates": lines, "crs": crs})
    )
    case = replace(CASE, mesh=replace(CASE.mesh, crs="EPSG:32616"))
    (piers,) = apply_edits(
        case, [without(PIER, "point") | {"line": str(tmp_path / "piers.geojson")}]
    ).structures
    assert piers.line.tolist() == [[100, 10], [100, 20], [100, 30]] and (piers.axes == (8, 0)).all()
    assert piers.drag_coefficient == 1.33


def test_a_bridge_may_end_on_a_road_weirs_last_face():
    case = apply_edits(CASE, [weir(3, width=20), bridge(2, 3, line=[[100, 18], [100, 40]])])
    (crossing,) = crossings_of(case.mesh, case.structures).values()
    assert len(crossing.faces) == 2


def test_the_edges_of_a_deck_that_is_two_cells_wide_guide_the_mesh():
    guides = parse_edit(bridge(2, 3, width="30 m")).guides(CASE.mesh.reference, None)
    assert sorted(each.line.bounds for each in guides[:-1]) == [(x, 0, x, 40) for x in (85, 100, 115)]


def test_a_bridges_line_guides_the_mesh():
    guide, waterway = parse_edit(bridge(2, 3)).guides(CASE.mesh.reference, None)
    assert isinstance(waterway, BridgeWaterway) and waterway.line == guide.line
    assert list(guide.line.coords) == [(100, 0), (100, 40)]
    assert guide.cell_size == pytest.approx(10, rel=0.2)


def test_a_low_chord_in_the_ground_is_pointed_out():
    assert "no water can pass under" in apply_edits(CASE, [bridge(-1, 3)]).changes[-1].warning


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ([bridge(3, 2)], "deck of bridge bridge is under its low chord"),
        ([bridge(3, 3)], "must be above its low chord"),
        ([without(bridge(2, 3), "deck")], "needs deck"),
        ([bridge(2, 3, x=900)], "misses the mesh. The mesh spans"),
        ([bridge(2, 3, x=0)], "nowhere with cells on both sides"),
        ([bridge(2, 3) | {"deck": ["3 m"] * 3}], "each of its 2 points"),
        (
            [without(bridge(2, 3), "deck") | {"deck_profile": [["100 m", "3 m"], ["140 m", "3 m"]]}],
            "from 0 to",
        ),
        ([weir(3), bridge(2, 3)], "follow the same face"),
        ([bridge(2, 3), bridge(2, 3, x=102, name="twin")], "make them one bridge"),
        ([PIER | {"point": [100, 50]}], "off the mesh"),
        ([without(PIER, "point")], "needs point"),
        ([without(PIER, "width")], "needs width"),
        ([PIER | {"skew": "10 deg"}], "needs the pier's `length`"),
        ([without(PIER, "width") | {"widths": [["2 m", "1 m"], ["0 m", "1 m"]]}], "from the lowest level up"),
        ([without(PIER, "width") | {"widths": [["0 m", "-1 m"], ["2 m", "1 m"]]}], "can't be negative"),
        ([JAM | {"line": [[500, 0], [500, 9]]}], "misses the mesh"),
    ],
)
def test_what_cannot_be_built_is_refused(edits, message):
    with pytest.raises(ConfigError, match=message):
        apply_edits(CASE, edits)


@pytest.mark.parametrize("kind", ["bridge", "pier", "obstruction"])
def test_each_free_number_can_be_set_alone_and_read_back(kind):
    case = apply_edits(CASE, [bridge(2, 3), PIER | {"length": "8 m"}, JAM])
    units = {"ratio": "1", "length": "m", "angle": "deg", "weir_coefficient": "m^0.5/s"}
    (name,) = (each.name for each in case.structures if each.kind == kind)
    for field, number in parse_edit({"kind": kind, "name": name}).free_numbers().items():
        free = free_edit(kind, {"vary": field}, units[number.dimension], name)
        value = 0.9 * (free.value_in(case) or 0.5)
        edited = free.at(value).apply(case)
        assert free.value_in(edited) == pytest.approx(value) and digest(edited) != digest(case)
        assert edited.changes[-1].before != edited.changes[-1].after
