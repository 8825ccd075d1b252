"""Bridge decks in whole models."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.cases.bridges import backwater, bridge, ras_answers, ras_levels, ras_reach, walled_flume
from tests.cases.structures import flume, series_of, solved, steady_flow, with_levels
from tests.solver.scheme.test_tables import with_tables
from thalweg import apply_edits
from thalweg.model.structures import REGIMES
from thalweg.units import GRAVITY


def under(deck, flow, tailwater, **options):
    """A flume that is 40 m wide, with next to no friction."""
    case = flume(flow, tailwater, **{"n": 0.005, "end_time": 4000} | options)
    return apply_edits(case.starting_at_level(tailwater, "m"), [deck])


def between_abutments(low_chord, top):
    """A bridge across that flume, whose opening is the middle 10 m."""
    deck = {key: value for key, value in bridge(0, 9).items() if key not in ("low_chord", "deck")}
    for field, inside, outside in (("low_chord", low_chord, -1), ("deck", top, 9)):
        rows = [(0, outside), (15, outside), (15, inside), (25, inside), (25, outside), (40, outside)]
        deck[f"{field}_profile"] = [[f"{station} m", f"{level} m"] for station, level in rows]
    return deck


def levels(case):
    """The steady levels near the flume's two ends."""
    wse, x = solved(case).frame().wse, case.mesh.centroids[:, 0]
    return wse[x < 40].mean(), wse[x > 160].mean()


def regime(found):
    return REGIMES[int(found.regime)]


@pytest.mark.parametrize("shape", ["quads", "triangles"])
def test_a_deck_that_is_clear_of_the_water_changes_nothing(shape):
    case = flume(60, 1.5, shape=shape, end_time=600).starting_at_level(1.5, "m")
    plain, bridged = solved(case), solved(apply_edits(case, [bridge(3, 4, line=[[80, 0], [120, 40]])]))
    assert np.array_equal(plain.frame().wse, bridged.frame().wse) and plain.steps == bridged.steps
    assert REGIMES[int(series_of(bridged, "bridge")["regime"][-1])] == "open flow"


def test_a_full_opening_in_deep_water_is_an_orifice():
    case = under(bridge(0.5, 30), 40, 20)
    headwater, tailwater = levels(case)
    assert 40 / (20 * np.sqrt(2 * GRAVITY * (headwater - tailwater))) == pytest.approx(0.82, abs=0.02)
    assert regime(steady_flow(case, "bridge")) == "pressure flow"


def test_a_free_outlet_is_a_sluice():
    headwater = levels(under(bridge(1, 9), 160, 0.8))[0]
    energy = headwater + (4 / headwater) ** 2 / (2 * GRAVITY)
    assert 0.61 * np.sqrt(2 * GRAVITY * (energy - 0.61)) == pytest.approx(4, rel=0.01)


@pytest.mark.parametrize("size", [40, 5])
def test_a_sluice_between_abutments_has_the_pools_energy_and_no_more(size):
    headwater = levels(under(between_abutments(2, 9), 90, 0.9, size=size, end_time=1500))[0]
    energy = headwater + (90 / 40 / headwater) ** 2 / (2 * GRAVITY)
    assert 0.61 * 20 * np.sqrt(2 * GRAVITY * (energy - 0.61 * 2)) == pytest.approx(90, rel=0.01)


def test_a_solid_deck_is_a_weir():
    found = steady_flow(under(bridge(-1, 4), 20, 1, end_time=8000), "bridge")
    assert 1.44 * 40 * (found.headwater - 4) ** 1.5 == pytest.approx(20, rel=0.01)
    assert regime(found) == "overtopping"


def test_a_deck_between_abutments_spills_once_the_pool_is_over_it():
    """The water at the bridge's line is drawn down to under the deck's top."""
    case = under(between_abutments(1.5, 2.6), 60, 1, size=5, end_time=2000)
    pool, found = levels(case)[0], steady_flow(case, "bridge")
    assert 60 - 15 * found.speed == pytest.approx(1.44 * 10 * (pool - 2.6) ** 1.5, rel=0.15)


def test_a_long_deck_adds_the_friction_of_a_full_conduit():
    def rise(width):
        return np.subtract(*levels(under(bridge(1, 30, width=width), 40, 10, n=0.02)))

    assert rise("110 m") - rise("10 m") == pytest.approx(100 * 0.02**2 / 0.5 ** (4 / 3), rel=0.02)


@pytest.mark.parametrize(("size", "shape"), [(40, "quads"), (10, "triangles"), (4, "quads")])
@pytest.mark.parametrize("top", [9, 2.1])
def test_the_size_of_the_cells_does_not_matter(size, shape, top):
    usual, other = (
        levels(under(bridge(1.2, top), 100, 2, **each)) for each in ({}, {"size": size, "shape": shape})
    )
    assert np.subtract(*other) == pytest.approx(np.subtract(*usual), rel=0.06)


def test_an_opening_may_be_narrower_than_a_cell():
    rows = [(0, -1), (13, -1), (13, 1), (19, 1), (19, -1), (40, -1)]
    deck = {key: value for key, value in bridge(0, 30).items() if key != "low_chord"}
    deck["low_chord_profile"] = [[f"{station} m", f"{level} m"] for station, level in rows]
    for size in (40, 10):
        drop = np.subtract(*levels(under(deck, 12, 10, size=size)))
        assert 12 / (6 * np.sqrt(2 * GRAVITY * drop)) == pytest.approx(0.83, abs=0.03)


def test_a_slanting_deck_has_its_lines_length_and_not_its_faces():
    found = steady_flow(
        under(bridge(-1, 4, line=[[80, 0], [120, 40]]), 20, 1, size=5, end_time=6000), "bridge"
    )
    assert 1.44 * 40 * 2**0.5 * (found.headwater - 4) ** 1.5 == pytest.approx(20, rel=0.02)


@pytest.mark.parametrize(("low_chord", "flow", "tailwater"), [(1, 100, 4), (1, 160, 0.8)])
def test_a_skewed_deck_has_its_opening_square_to_the_flow(low_chord, flow, tailwater):
    square, skewed = (
        np.subtract(*levels(under(bridge(low_chord, 9, line=line), flow, tailwater, size=5, end_time=1500)))
        for line in ([[100, 0], [100, 40]], [[85, 0], [115, 40]])
    )
    assert skewed == pytest.approx(square, rel=0.15)  # with the area along its line, it would be a third less


def test_the_jet_from_between_abutments_expands_all_at_once():
    def drop(low_chord):
        return np.subtract(*levels(under(between_abutments(low_chord, 9), 40, 4, size=5, end_time=2000)))

    def by_hand(height):
        share = 10 * height / (40 * 4)
        return (0.5 * (1 - share) + (1 - share) ** 2) * (4 / height) ** 2 / (2 * GRAVITY)

    assert drop(2) - drop(8) == pytest.approx(by_hand(2) - by_hand(4), rel=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(("size", "ends"), [(30, (0, 60)), (30, (25, 35)), (4, (25, 35))])
def test_a_gap_in_the_terrain_and_its_deck_lose_their_head_once(tmp_path, size, ends):
    case, share = walled_flume(tmp_path, size, ends), 20 / 240
    wse, x = solved(case).frame().wse, case.mesh.centroids[:, 0]
    by_hand = (0.5 * (1 - share) + (1 - share) ** 2) * 2**2 / (2 * GRAVITY)
    assert wse[x < 60].mean() - wse[x > 270].mean() == pytest.approx(by_hand, rel=0.1)


def test_the_headwater_is_upstream_whichever_way_the_line_is_drawn():
    one, other = (
        steady_flow(under(bridge(1, 9, line=line), 80, 3, size=20), "bridge")
        for line in ([[100, 0], [100, 40]], [[100, 40], [100, 0]])
    )
    assert vars(other) == pytest.approx(vars(one))
    assert one.discharge > 0 and one.headwater > one.tailwater + 0.1


def test_the_levels_and_the_regime_are_those_at_the_edges_of_the_deck():
    def case(low_chord):
        return under(bridge(low_chord, 9, width="50 m"), 80, 1.5, n=0.05, end_time=2000)

    wse, mesh = solved(case(8)).frame().wse, case(8).mesh
    before, beside, after = (wse[mesh.cell_at(x, 15)] for x in (75, 95, 125))
    found = steady_flow(case((before + beside) / 2), "bridge")
    assert before > beside + 0.02 and regime(found) == "pressure flow"
    assert (found.headwater, found.tailwater) == pytest.approx((before, after), abs=1e-3)


def test_the_speed_under_a_deck_is_that_in_its_opening():
    clear, full, drowned = (
        steady_flow(under(bridge(*deck), 80, 3, size=20), "bridge") for deck in ((5, 6), (1, 6), (1, 2))
    )
    assert (clear.speed, full.speed) == pytest.approx((80 / 120, 80 / 40), rel=0.01)
    # Two ways of 40 m2 share the flow by their losses, of 0.28 velocity heads under and 0.19 over.
    assert drowned.speed == pytest.approx(2 / (1 + np.sqrt(0.28 / 0.19)), rel=0.03)


def test_water_goes_round_a_deck_that_spans_only_part_of_the_stream():
    found = steady_flow(under(bridge(1, 9, span=20), 60, 2, n=0.02), "bridge")
    assert 10 < found.discharge < 27


@pytest.mark.parametrize("diffusion_wave", [False, True])
def test_tables_give_the_flat_cells_answer(diffusion_wave):
    flat, tabled = (flume(40, 3, diffusion_wave=each, end_time=4000) for each in (False, diffusion_wave))
    rises = [
        backwater(case.starting_at_level(3, "m"), [bridge(0.6, 3.1)]) for case in (flat, with_tables(tabled))
    ]
    assert rises[1] == pytest.approx(rises[0], rel=0.02)


def test_the_headwater_rises_smoothly_through_all_three_regimes():
    found = [
        steady_flow(under(bridge(1.2, 1.8), flow, 0.8 + flow / 200, n=0.02, size=20), "bridge")
        for flow in range(20, 200, 10)
    ]
    steps = np.diff([each.headwater for each in found])
    assert steps.min() > 0 and steps.max() < 0.2
    assert list(dict.fromkeys(map(regime, found))) == ["open flow", "pressure flow", "overtopping"]


@pytest.mark.slow
@settings(max_examples=25)
@given(tailwater=st.floats(0.3, 4), flow=st.floats(2, 150), shape=st.sampled_from(["quads", "triangles"]))
def test_a_steady_flow_is_steady_and_a_greater_one_needs_more_head(tailwater, flow, shape):
    less, more = (
        steady_flow(under(bridge(1, 2), each, tailwater, n=0.03, size=20, shape=shape), "bridge")
        for each in (flow, 1.1 * flow)
    )
    assert less.discharge == pytest.approx(flow, rel=2e-3) and more.headwater > less.headwater


@pytest.mark.parametrize("level", [0.5, 1.2, 4])
def test_still_water_stays_still(level):
    case = flume(bed=lambda x, y: 0.4 - x / 200 + y / 100, shape="triangles", end_time=3000)
    assert solved(apply_edits(with_levels(case, level, level), [bridge(1, 2)])).peaks().speed.max() < 1e-6


@pytest.mark.parametrize("deck", [(0.3, 9), (-1, 2.9), (1, 2)])
@pytest.mark.parametrize("way", [1, -1])
def test_two_ponds_come_to_one_level_without_chatter_or_a_shorter_step(deck, way):
    case = flume(end_time=20_000)
    case = with_levels(case, 3.01 + 0.01 * way, 3.01 - 0.01 * way)
    plain, bridged = solved(case), solved(apply_edits(case, [bridge(*deck)]))
    series = series_of(bridged, "bridge")
    assert bridged.frame().wse == pytest.approx(3.01, abs=1e-4)
    assert abs(series["discharge"][0]) > 0.01
    assert np.abs(series["discharge"][series["times"] > 5000]).max() < 1e-3
    assert bridged.steps <= 1.1 * plain.steps


def test_running_dry_gives_only_what_was_there():
    case = with_levels(flume(bed=lambda x, y: np.where(x < 100, 2, 0)), 3, np.nan)
    simulation = solved(apply_edits(case, [bridge(2.2, 2.7)]))
    assert simulation.frame().depth[case.mesh.centroids[:, 0] > 100] == pytest.approx(1, abs=0.005)
    assert simulation.steps <= solved(case).steps


@pytest.mark.slow
def test_hec_rass_drop_as_a_flood_rises_on_cells_wider_than_the_opening(data, tmp_path):
    """docs/validation.md has the two bands of flow in which it is further off, and why."""
    drops, found = ras_answers(data)[2], ras_levels(ras_reach(tmp_path, 25, follows=False))
    ours = found["525"] - found["475"]
    for minute in (60, 140, 160, 176, 186, 190, 220, 228, 300):
        assert ours[minute] == pytest.approx(drops[minute], abs=0.1, rel=0.2)
    assert np.diff(ours[60:]).min() > -0.003 and np.diff(ours[60:]).max() < 1.2 * np.diff(drops).max()


@pytest.mark.slow
def test_hec_rass_drop_where_the_bridge_refines_its_channel(data, tmp_path):
    """Uses field/bridge-1d. These cells show the jet, whose level wavers, so only the headwater is smooth."""
    drops, found = ras_answers(data)[2], ras_levels(ras_reach(tmp_path, 25))
    for minute in (60, 140, 160, 176, 186, 190, 220, 228, 300):
        assert found["525"][minute] - found["475"][minute] == pytest.approx(drops[minute], abs=0.1, rel=0.2)
    assert np.diff(found["525"][60:]).min() > -0.003
