import numpy as np
import pytest
import shapely
from scipy import ndimage
from shapely import LineString, box

from tests.meshing.surfaces import Pixels
from thalweg.meshing import build_mesh
from thalweg.meshing.channels import channels_through
from thalweg.model.guides import Breakline, BridgeWaterway, Waterway
from thalweg.model.spatial import SpatialReference

VALLEY = box(0, 0, 400, 200)
ENDS = [Waterway(LineString([(x, 0), (x, 200)]), "an end") for x in (0, 400)]
BRIDGE = BridgeWaterway(LineString([(200, 70), (200, 130)]), "the bridge")


def middle(x):
    return 100 + 30 * np.sin((x - 200) / 50)


COURSE = LineString([(x, middle(x)) for x in range(-20, 421, 2)])


def creek(x, y):
    """1.5 m deep, with toes 4 m and tops 7 m from its middle."""
    across = (y - middle(x)) / np.hypot(1, 0.6 * np.cos((x - 200) / 50))
    return 50 - 0.002 * x + np.interp(np.abs(across), [4, 7], [-1.5, 0])


def off_course(points):
    return shapely.distance(shapely.points(points), COURSE)


def mesh_of(ground, guides=ENDS, size=20, outline=VALLEY):
    return build_mesh(outline, size, guides, Pixels(ground), None, SpatialReference(None))


@pytest.mark.parametrize(
    "ground",
    [
        creek,
        lambda x, y: np.maximum(creek(x, y), 48.5),
        lambda x, y: np.where(np.abs(x - 200) < 2, 52, creek(x, y)),
        lambda x, y: np.where(np.hypot(x - 100, y - 170) < 20, 40, creek(x, y)),
        lambda x, y: np.where(np.abs(y - 100) > 101, np.nan, creek(x, y)),
    ],
    ids=["plain", "level water", "a road across it", "a quarry", "voids around"],
)
def test_a_creek_is_traced_from_end_to_end(ground):
    channel = channels_through(ENDS, VALLEY, Pixels(ground), 10)[0]
    assert np.ptp(channel.middles[channel.has_banks, 0]) > 370
    assert np.median(off_course(channel.middles)) < 0.5
    assert np.median(off_course(channel.toes.reshape(-1, 2))) == pytest.approx(4.4, abs=0.6)
    assert np.median(channel.widths) == pytest.approx(14, abs=1.2)


def test_a_creek_that_only_rain_feeds_is_traced_up_from_its_exit():
    (channel,) = channels_through(ENDS[1:], VALLEY, Pixels(creek), 20)
    assert channel.middles[channel.has_banks, 0].min() < 50


def test_a_tributary_with_an_inlet_comes_after_the_main_stream():
    def ground(x, y):
        ditch = 49.5 + 0.002 * (y - 100) + np.interp(np.abs(x - 300), [2, 4], [-1.2, 9])
        return np.where(y < middle(x), np.minimum(creek(x, y), ditch - 0.004 * (y - 100)), creek(x, y))

    inlet = Waterway(LineString([(280, 0), (320, 0)]), "the ditch")
    channels = channels_through([*ENDS, inlet], VALLEY, Pixels(ground), 10)
    assert sorted(np.median(each.widths) > 10 for each in channels) == [False, True]


@pytest.mark.parametrize("ground", [lambda x, y: 0 * x, lambda x, y: np.abs(y - 100) / 9 - x / 99])
def test_ground_with_no_banks_keeps_its_squares(ground):
    assert mesh_of(ground, [*ENDS, BRIDGE]).areas == pytest.approx(400)


def test_faces_follow_the_tops_of_a_creek_that_is_narrower_than_the_cells():
    mesh = mesh_of(creek, size=30)
    ends = mesh.nodes[mesh.faces.nodes]
    on_tops = (np.abs(off_course(ends) - 7) < 2).all(axis=1) & (off_course(ends.mean(axis=1)) > 4)
    assert shapely.length(shapely.linestrings(ends[on_tops])).sum() > 1.7 * (COURSE & VALLEY).length


def test_a_toe_is_not_raised_to_the_levee_above_it():
    def ground(x, y):
        return np.interp(np.abs(y - 80 - x / 10), [14, 15, 16, 18], [0, 3, 3, 2]) - x / 1000

    mesh = mesh_of(ground, size=8)
    offsets = np.abs(mesh.nodes[mesh.faces.nodes] @ (-0.1, 1) - 80)
    on_toes = (np.abs(offsets - 14) < 0.7).all(axis=1)
    assert on_toes.sum() > 80 and mesh.sills[on_toes].max() < 1.5


def beside_a_levee(x, y):
    """A ditch 3 m wide, with a levee on its left bank."""
    return 50 + np.interp(y - 80 - x / 10, [-1.5, -0.8, 0.8, 1.5, 2, 3, 4], [0, -1.5, -1.5, 0, 1, 1, 0])


@pytest.mark.parametrize("guides", [ENDS, [Breakline(LineString([(0, 78.3), (400, 118.3)]), "the low bank")]])
def test_a_line_on_one_bank_does_not_fill_the_ditch_to_the_levee_on_the_other(guides):
    mesh = mesh_of(beside_a_levee, guides, size=10)
    assert np.median([mesh.bed[mesh.cell_at(x, 80 + x / 10)] for x in range(5, 400, 10)]) < 48.7


def test_the_cells_beside_a_steep_bank_hold_no_deep_water_in_next_to_no_area():
    mesh = mesh_of(beside_a_levee, size=10)
    assert (mesh.storage_at(mesh.bed + 0.5)[0] / mesh.areas).min() > 0.00099


def test_a_bank_that_is_drawn_is_not_traced_again():
    lines = [Breakline(COURSE.offset_curve(each), "the banks") for each in (-6, 6)]
    assert mesh_of(creek, [*ENDS, *lines]).areas == pytest.approx(mesh_of(creek, lines).areas)


@pytest.mark.parametrize("ends", [ENDS, []])
def test_a_bridge_gets_about_four_cells_across_its_channel_on_both_sides(ends):
    def ground(x, y):
        return creek(x, y) - 2 * (np.hypot(x - 200, y - 100) < 3) * bool(ends)  # a scour hole

    mesh = mesh_of(ground, [*ends, BRIDGE])
    sizes = {x: np.sqrt(mesh.areas[mesh.cell_at(x, middle(x))]) for x in (20, 110, 200, 290, 380)}
    assert max(sizes[110], sizes[200], sizes[290]) < 14 / 3 and min(sizes[20], sizes[380]) > 14 / 2
    assert mesh.areas[mesh.cell_at(200, 72)] < 25


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 30))])
def test_any_rough_ground_gives_a_mesh_whose_areas_add_up(seed):
    random = np.random.default_rng(seed)
    bumps = ndimage.gaussian_filter(random.normal(size=(500, 300)), random.uniform(0.5, 12))
    bumps *= 10 ** random.uniform(-1.5, 0.5) / bumps.std()

    def ground(x, y):
        return creek(x, y) * (seed % 3 > 0) + bumps[x.astype(int) % 500, y.astype(int) % 300]

    outline = VALLEY - shapely.Point(random.uniform(0, 400), 100).buffer(random.uniform(1, 120))
    mesh = mesh_of(ground, [*ENDS, BRIDGE][: 2 + seed % 2], random.uniform(4, 50), outline)
    assert mesh.areas.min() > 0 and mesh.areas.sum() == pytest.approx(outline.area)
