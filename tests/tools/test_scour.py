import json
import math
import re
import shutil
import uuid
from dataclasses import replace

import pytest

import thalweg
from tests.cases import bridged, compound
from tests.cases.crossing import read_table
from tests.cases.floodplains import Crossing
from tests.tools.reach import RESULT, Agent
from thalweg.analysis.scour import estimate_scour
from thalweg.errors import UnsupportedFeatureError
from thalweg.interfaces.cli.readings import show_scour
from thalweg.units import FOOT

REQUEST = {"result": "runs/flood/result.nc", "d50": "1 mm"}
HYDROGRAPH = """
[[edit]]
kind = "inflow"
boundary = "in"
series = "flood.csv"

[[edit]]
kind = "run"
end = "4 h"
output_interval = "{}"
"""
BRIDGE = """
[[edit]]
kind = "bridge"
name = "{}"
line = {}
width = "8 m"
low_chord = "105 m"
deck = "106 m"
"""


def solved(folder, **crossing):
    bridged.write_model(folder, **crossing)
    (folder / "flood.csv").write_text("time (h),flow (m3/s)\n0,30\n1.5,120\n3,30\n4,30\n")
    return run_in(folder)


def run_in(folder):
    agent = Agent(folder)
    agent.send("run_single_simulation", {"case": "model.toml", "threads": 1, "out": "runs/flood"})
    return agent


@pytest.fixture(scope="module")
def crossing(tmp_path_factory):
    return solved(tmp_path_factory.mktemp("crossing"))


def scour(agent, **more):
    """The Outcome, and the numbers of each place but the abutments."""
    outcome = agent.send("estimate_scour", REQUEST | more)
    return outcome, {place: each for place, each in numbers(outcome).items() if "abutment" not in place}


def numbers(outcome):
    places = outcome.result.get("places", [])
    return {
        each["place"]: {symbol: one["value"] for symbol, one in each["values"].items()} for each in places
    }


def resized(solution, name, **sizes):
    """The result, with other sizes for one structure, or with none."""
    monitors = [
        replace(each, site=replace(each.site, sizes=sizes and each.site.sizes | sizes))
        if each.name == name
        else each
        for each in solution.monitors
    ]
    return replace(solution, monitors=monitors)


def write_shape(agent, kind, points):
    (agent.root / f"{kind}.geojson").write_text(json.dumps({"type": kind, "coordinates": points}))
    return f"{kind}.geojson"


@pytest.mark.slow
def test_the_default_follows_a_hand_calculation(crossing, capsys):
    outcome, places = scour(crossing)
    assert outcome.status == "succeeded"
    assert "degradation is not included" in outcome.message
    assert outcome.result["reliable"]
    assert [each["method"] for each in outcome.result["places"]] == [
        "clear-water",
        "live-bed",
        "abutment, live-bed",
        "abutment, live-bed",
        "pier, round nose",
    ]
    left, channel, pier = places.values()

    # Manning's equation gives the depth at the bridge, and shares the flow at each section.
    solution = thalweg.open_solution(crossing.root / REQUEST["result"])
    level = solution.frame().wse[solution.mesh.cell_at(*compound.placed([[351, 51]])[0])]
    y0, y1 = compound.by_hand(120)[0], level - (100 - 351 * compound.SLOPE)
    assert y0 < y1 < y0 + 0.2
    conveyance = 20 * y1 ** (5 / 3) / 0.03
    q1 = 120 * conveyance / (conveyance + 100 * (y1 - 2) ** (5 / 3) / 0.06)
    q2 = 120 / (1 + 10 * (y0 - 2) ** (5 / 3) / 0.06 / (19 * y0 ** (5 / 3) / 0.03))
    # Each wall slopes across one pixel, so the tops of the banks are 21 m apart.
    by_hand = {"Q1": q1, "W1": 21, "y1": y1, "Q2": q2, "W2": 19, "y0": y0, "k1": 0.64}
    assert {symbol: channel[symbol] for symbol in by_hand} == pytest.approx(by_hand, rel=0.04)
    assert channel["ys"] == pytest.approx(y1 * (q2 / q1) ** (6 / 7) * (20 / 19) ** 0.64 - y0, abs=0.1)
    local = 2 * 1.1 * y0**0.35 * (q2 / (19 * y0) / math.sqrt(9.81 * y0)) ** 0.43
    assert pier["ys pier"] == pytest.approx(local, rel=0.05)
    assert pier["scoured bed"] == pytest.approx(99.6 - pier["ys pier"] - channel["ys"], abs=0.005)
    assert left["Q2"] + channel["Q2"] == pytest.approx(120, rel=1e-3)
    assert 59.5 * math.cos(math.radians(8)) < left["W1"] <= 59.5  # square to a flow that has begun to turn
    assert left["W2"] == pytest.approx(9.5, abs=0.1)

    rows = read_table(crossing.root / outcome.artifacts[0].path)
    for place, values in places.items():
        own = (each for each in rows if each["Place"] == place and each["Symbol"] in values)
        assert {each["Symbol"]: float(each["Value"]) for each in own} == values
    show_scour(outcome)
    assert "critical velocity" in capsys.readouterr().out


@pytest.mark.slow
def test_abutments_near_the_channel_amplify_its_contraction(crossing):
    found = numbers(scour(crossing)[0])
    channel, left, right = (found[each] for each in ("channel", "left abutment", "right abutment"))
    assert (left["Bf"], left["Le"], right["Bf"], right["Le"]) == pytest.approx((60, 50, 40, 40), abs=1)
    ratio = channel["Q2"] / channel["W2"] / (channel["Q1"] / channel["W1"])
    assert 1.2 < ratio < 1.4  # where the curve is from 1.72 to 1.76
    by_hand = 1.74 * channel["y1"] * ratio ** (6 / 7) - channel["y0"]
    assert left["ys"] == right["ys"] == pytest.approx(by_hand, abs=0.08)
    assert channel["ys"] < left["ys spill-through"] < left["ys"]


@pytest.mark.slow
@pytest.mark.parametrize("turned", [False, True])
def test_an_abutment_that_is_set_back_is_in_its_overbanks_clear_water(tmp_path, turned):
    outcome = scour(solved(tmp_path, end=90, turned=turned), d50="0.3 mm")[0]
    found = numbers(outcome)
    overbank, left = found["left overbank"], found["left abutment"]
    assert (left["Bf"], left["Le"], left["bed"]) == pytest.approx((60, 30, 101.6), rel=0.03)
    unit_flow = overbank["Q2"] / overbank["W2"] / FOOT**2
    assert left["yc"] / FOOT == pytest.approx((unit_flow / 11.17 / (0.3 / 304.8) ** (1 / 3)) ** (6 / 7), 0.01)
    assert left["ys"] == pytest.approx(left["alpha"] * left["yc"] - overbank["y0"], abs=0.005)
    assert left["scoured bed channel"] == found["right abutment"]["scoured bed"] < left["scoured bed"]


@pytest.mark.slow
def test_an_abutment_on_a_dry_floodplain_has_no_scour(tmp_path):
    low = '[[edit]]\nkind = "inflow"\nboundary = "in"\nvalue = "30 m3/s"\n'
    outcome = scour(solved(tmp_path, more=low))[0]
    assert "left abutment" not in numbers(outcome)
    assert any("left abutment: the flow does not" in each for each in outcome.result["warnings"])


@pytest.mark.slow
def test_a_study_gives_the_same_scour_in_its_tables_and_its_report(crossing):
    outcome = crossing.send("run_study", {"case": "model.toml", "d50": "0.2 mm", "out": "runs/study"})
    assert outcome.status == "succeeded"
    alone, folder = numbers(scour(crossing, d50="0.2 mm")[0]), crossing.root / "runs/study"
    depths = {each["Place"]: float(each["Scour (m)"]) for each in read_table(folder / "tables/scour.csv")}
    assert depths == pytest.approx({place: each["ys"] for place, each in alone.items()}, abs=0.01)
    inputs = read_table(folder / "tables/scour_inputs.csv")
    assert {each["Symbol"] for each in inputs if each["Place"] == "channel"} == {"time", *alone["channel"]}
    page = (folder / "report.html").read_text("utf-8")
    titles = re.findall(r"<summary>Inputs: .*, (.*)</summary>", page)
    assert titles == [*depths] and page.count(">median grain size<") <= len(titles)
    (summary,) = outcome.result["scour"]
    assert summary["reliable"] and summary["deepest"]["value"] == pytest.approx(
        max(depths.values()), abs=0.01
    )
    told = [each["Meaning"] for each in inputs if each["Symbol"] == "warning"]
    assert told and all(any(each in text for text in outcome.result["warnings"]) for each in told)

    again = {"case": "model.toml", "out": "runs/study"}
    crossing.gate.decide(crossing.send("run_study", again).result["approval"]["id"], True, by="terminal")
    crossing.get("run_study", **again)
    assert not (folder / "tables/scour.csv").exists()


@pytest.mark.slow
def test_feet_and_a_line_drawn_the_other_way_give_the_same_scour(crossing, tmp_path):
    metres, (outcome, feet) = scour(crossing)[1], scour(solved(tmp_path, units="US", turned=True))
    assert outcome.metrics["max_scour"].unit == "ft"
    assert {name: each["ys"] * FOOT for name, each in feet.items()} == pytest.approx(
        {name: each["ys"] for name, each in metres.items()}, abs=0.002
    )
    left, channel, pier = feet.values()
    clear = (0.0077 * left["Q2"] ** 2 / ((1.25 / 304.8) ** (2 / 3) * left["W2"] ** 2)) ** (3 / 7)
    assert left["y2 clear"] == pytest.approx(clear, rel=0.005)
    live = (
        channel["y1"] * (channel["Q2"] / channel["Q1"]) ** (6 / 7) * (channel["W1"] / channel["W2"]) ** 0.64
    )
    assert channel["ys"] == pytest.approx(live - channel["y0"], abs=0.005)
    froude = pier["V1"] / math.sqrt(32.2 * pier["y1"])
    assert pier["ys pier"] == pytest.approx(
        2.2 * pier["a"] ** 0.65 * pier["y1"] ** 0.35 * froude**0.43, rel=1e-3
    )


@pytest.mark.slow
def test_a_coarse_bed_is_clear_water(crossing):
    outcome, places = scour(crossing, d50="1 in")
    assert outcome.result["places"][1]["method"] == "clear-water"
    assert places["channel"]["V1"] < places["channel"]["Vc"]
    assert places["channel"]["ys"] == pytest.approx(
        places["channel"]["y2 clear"] - places["channel"]["y0"], abs=0.002
    )


@pytest.mark.slow
def test_a_drawn_approach_and_channel_are_used(crossing):
    channel = compound.placed([[0, 40], [600, 40], [600, 60], [0, 60], [0, 40]]).tolist()
    drawn = {
        "approach": write_shape(crossing, "LineString", compound.across(255)[::-1].tolist()),
        "channel": write_shape(crossing, "Polygon", [channel]),
    }
    outcome, places = scour(crossing, **drawn)
    assert outcome.result["sections"][0]["approach"] == compound.across(255).tolist()
    assert (places["channel"]["W1"], places["channel"]["W2"]) == pytest.approx((20, 19), abs=0.1)  # a strip

    below = write_shape(crossing, "LineString", compound.across(500).tolist())
    assert "upstream of the bridge" in scour(crossing, approach=below)[0].message
    short = write_shape(crossing, "LineString", compound.placed([[255, 65], [255, 35]]).tolist())
    outcome = scour(crossing, approach=short)[0]
    assert (outcome.status, "across the whole flood" in outcome.message) == ("failed", True)
    outcome = scour(crossing, approach=write_shape(crossing, "LineString", compound.across(385).tolist()))[0]
    assert (outcome.status, "begun to contract" in outcome.message) == ("failed", True)


@pytest.mark.slow
def test_pressure_flow_takes_only_the_water_under_the_deck(tmp_path):
    agent = solved(tmp_path, low_chord=101.5, deck=101.9)
    outcome, places = scour(agent)
    assert "pressure flow under bridge span" in outcome.message
    channel = places["channel"]
    series = thalweg.open_solution(tmp_path / REQUEST["result"]).monitor("structure", "span").series
    assert channel["Q2"] == pytest.approx(series["speed"][-1] * 19 * 1.9, rel=0.03)
    assert channel["Q2"] < 110
    assert channel["ht"] == pytest.approx(series["headwater"][-1] - 101.5, abs=0.03)
    assert channel["ht"] - channel["hw"] == pytest.approx(0.4, abs=0.002)
    assert channel["ys"] == pytest.approx(channel["y2 live"] + channel["t"] - channel["y0"], abs=0.003)
    assert channel["y0"] == pytest.approx(1.9, abs=0.1)
    assert numbers(outcome)["right abutment"]["ys"] >= channel["ys"]
    assert any("not made for pressure flow" in each for each in outcome.result["warnings"])


@pytest.mark.slow
def test_pressure_flow_starts_when_the_decks_upstream_edge_is_drowned(crossing):
    solution = thalweg.open_solution(crossing.root / REQUEST["result"])
    cells = [solution.mesh.cell_at(*each) for each in compound.placed([[399, 51], [381, 51]])]
    at_line, at_edge = solution.frame().wse[cells]
    assert at_edge > at_line + 0.02
    low_chord = [[0, at_edge - 0.01], [30, at_edge - 0.01]]
    channel = estimate_scour(resized(solution, "span", width=40, low_chord=low_chord), 0.001).estimates[1]
    assert channel.method == "live-bed, pressure flow"
    assert channel.values["ht"] == pytest.approx(0.01, abs=0.01)


@pytest.mark.slow
def test_an_overbank_is_in_clear_water_though_its_soil_could_move(crossing):
    outcome, places = scour(crossing, d50="0.2 mm")
    left = places["left overbank"]
    assert left["V1"] > left["Vc"]
    assert left["y2 clear"] > left["y2 live"]
    assert left["ys"] == pytest.approx(left["y2 clear"] - left["y0"], abs=0.002)
    assert any("bare soil" in each for each in outcome.result["warnings"])


@pytest.mark.slow
def test_a_piers_own_drag_does_not_slow_the_water_that_meets_it(tmp_path):
    _, channel, pier = scour(solved(tmp_path, pier="point = [500, 66]\ndrag_coefficient = 3"))[1].values()
    assert pier["V1"] >= 0.99 * channel["Q2"] / (channel["W2"] + channel["Wp"]) / channel["y0"]


@pytest.mark.slow
def test_the_approach_is_laid_above_a_bridge_that_is_close_upstream(crossing, tmp_path):
    def placed(*points):
        return compound.placed(points).tolist()

    bank = '[[edit]]\nkind = "ground"\nline = {}\nwidth = "8 m"\nlevel = "108 m"\n'
    more = bank.format(placed([350, 0], [350, 40])) + bank.format(placed([350, 70], [350, 120]))
    outcome = scour(solved(tmp_path, more=more + BRIDGE.format("rail", placed([350, 40], [350, 70]))))[0]
    road, rail = (each["approach"][0][0] for each in outcome.result["sections"])
    assert road == pytest.approx(rail, abs=10)
    assert outcome.result["places"][1]["scour"]["value"] >= scour(crossing)[1]["channel"]["ys"]


@pytest.mark.slow
def test_two_bridges_that_share_a_channel_are_not_relied_on(tmp_path):
    model = bridged.write_model(
        tmp_path, more=BRIDGE.format("other", compound.placed([[400, 50], [400, 70]]).tolist())
    )
    whole, half = (str(compound.placed([[400, 40], [400, end]]).tolist()) for end in (70, 50))
    model.write_text(model.read_text().replace(whole, half))
    outcome = scour(run_in(tmp_path))[0]
    assert (outcome.status, "only a part of its approach's channel" in outcome.message) == ("failed", True)


@pytest.mark.slow
@pytest.mark.parametrize(("start", "level"), [(390, 101.6), (200, 99.8)], ids=["shallow", "on a deep ditch"])
def test_a_relief_bridge_is_in_clear_water(tmp_path, start, level):
    cut = compound.placed([[start, 108], [800 - start, 108], [800 - start, 120], [start, 120]]).tolist()
    line = compound.placed([[400, 108], [400, 120]]).tolist()
    more = f'[[edit]]\nkind = "ground"\narea = {cut}\nlevel = "{level} m"\n' + BRIDGE.format("relief", line)
    outcome, places = scour(solved(tmp_path, more=more), d50="0.3 mm")
    relief, *ends = outcome.result["places"][-3:]
    assert [each["method"] for each in ends] == ["abutment, clear-water"] * 2
    assert (outcome.status, relief["place"], relief["method"]) == (
        "succeeded",
        "relief opening",
        "clear-water",
    )
    assert sum(each.get("Q2", 0) for each in places.values()) == pytest.approx(120, rel=0.01)


@pytest.mark.slow
def test_faces_that_follow_a_bridge_in_steps_do_not_speed_up_its_flow(data, tmp_path):
    shutil.copytree(data / "srh/savannah-1zone", tmp_path / "project")
    pier = '[[edit]]\nkind = "pier"\nname = "bent"\npoint = [380, 268]\nwidth = "1.5 m"\n'
    run = '[[edit]]\nkind = "run"\nsteady = true\nend = "12 h"\n'
    edits = BRIDGE.format("span", [[380, 150], [380, 380]]) + pier + run
    (tmp_path / "model.toml").write_text(f'base = "project/savana_SI.srhhydro"\n{edits}')
    channel, pier = scour(run_in(tmp_path))[1].values()
    mean = channel["Q2"] / channel["W2"] / channel["y0"]
    assert channel["skew"] > 35
    assert (pier["V1"], pier["V thalweg"]) == pytest.approx((mean, mean), rel=0.2)


@pytest.mark.slow
def test_a_skewed_pier_takes_its_angle_from_the_flow(tmp_path):
    line = compound.placed([[397, 49], [403, 51]]).tolist()
    pier = scour(solved(tmp_path, pier=f'line = {line}\nshape = "square"'))[1]["pier bent"]
    assert pier["theta"] == pytest.approx(math.degrees(math.atan(1 / 3)), abs=3)
    assert (pier["K1"], pier["K2"]) == pytest.approx((1, 2.0), abs=0.15)


@pytest.mark.slow
def test_banks_that_cut_across_the_cells_get_a_warning(tmp_path):
    outcome, places = scour(solved(tmp_path, angle=30))
    is_off = abs(places["channel"]["Q1"] / places["channel"]["Q1 Manning"] - 1) > 0.1
    assert any("breaklines" in each for each in outcome.result["warnings"]) == is_off
    assert places["channel"]["Q1 Manning"] == pytest.approx(92, rel=0.05)


@pytest.mark.slow
def test_an_event_is_read_at_its_worst_time_and_a_missed_peak_fails(crossing, tmp_path):
    outcome, places = scour(solved(tmp_path / "often", more=HYDROGRAPH.format("10 min")))
    assert outcome.status == "succeeded"
    assert outcome.result["places"][-1]["time"]["value"] == pytest.approx(1.6, abs=0.2)
    assert places["pier bent"]["ys"] == pytest.approx(scour(crossing)[1]["pier bent"]["ys"], rel=0.1)
    outcome = scour(solved(tmp_path / "seldom", more=HYDROGRAPH.format("1 h")))[0]
    assert (outcome.status, "output_interval" in outcome.message) == ("failed", True)


@pytest.mark.slow
def test_a_run_that_has_not_settled_fails_and_its_table_says_so(tmp_path):
    agent = solved(tmp_path, more='[[edit]]\nkind = "run"\nend = "10 min"\nsteady = true\n')
    outcome = scour(agent)[0]
    assert (outcome.status, outcome.error_code, outcome.metrics) == ("failed", "solver_error", {})
    assert {each["Status"] for each in read_table(tmp_path / outcome.artifacts[0].path)} == {"NOT RELIABLE"}


@pytest.mark.slow
def test_a_result_without_its_terrain_is_not_relied_on(tmp_path):
    agent = solved(tmp_path)
    before = scour(agent)[1]
    shutil.move(tmp_path / "terrain.tif", tmp_path / "gone")
    outcome, after = scour(agent)
    assert (outcome.status, "terrain" in outcome.message) == ("failed", True)
    assert after["pier bent"]["ys"] == pytest.approx(before["pier bent"]["ys"], rel=0.1)


@pytest.mark.slow
def test_what_the_pier_equation_does_not_cover_is_a_doubt(crossing):
    solution = thalweg.open_solution(crossing.root / REQUEST["result"])
    footing = resized(solution, "bent", width=[[98.5, 98.6], [3, 1]])
    assert "complex piers" in estimate_scour(footing, 0.001).estimates[-1].doubts[0]
    with pytest.raises(UnsupportedFeatureError, match="run it again"):
        estimate_scour(resized(solution, "bent"), 0.001)

    torrent = replace(solution.frame(), velocity=3 * solution.frame().velocity)
    piers = [each for each in solution.monitors if each.name != "span"]
    (alone,) = estimate_scour(
        replace(solution, read_frame=lambda _: torrent, monitors=piers), 0.001
    ).estimates
    assert "supercritical" in alone.doubts[0]
    assert "contraction scour is not included" in alone.warnings[0]


@pytest.mark.parametrize(("d50", "cause"), [("0.05 mm", "cohesive"), ("2 m", "boulder"), ("2", "no unit")])
def test_a_grain_size_outside_the_equations_is_refused(agent, d50, cause):
    outcome = agent.send("estimate_scour", {"result": RESULT, "d50": d50})
    assert outcome.is_invalid_request
    assert cause in outcome.message


def test_a_result_with_no_bridge_is_refused(agent):
    assert "`bridge` or a `pier`" in agent.send("estimate_scour", {"result": RESULT, "d50": "1 mm"}).message


@pytest.mark.slow
@pytest.mark.parametrize("turned", [False, True])
def test_a_pier_meets_the_headwater_on_either_side_of_its_decks_line(tmp_path, turned):
    before, after = (compound.placed([[bridged.AT + by, y]])[0].tolist() for by, y in ((-0.1, 45), (3.5, 55)))
    other = f'[[edit]]\nkind = "pier"\nname = "aft"\nwidth = "1 m"\npoint = {after}\n'
    agent = solved(tmp_path, low_chord=101.5, turned=turned, pier=f"point = {before}", more=other)
    solution, places = thalweg.open_solution(tmp_path / REQUEST["result"]), scour(agent)[1]
    span = solution.monitor("structure", "span").series
    assert span["headwater"][-1] > span["tailwater"][-1] + 0.3
    for name in ("bent", "aft"):
        own, values = solution.monitor("structure", name).series, places[f"pier {name}"]
        assert values["bed"] + values["y1"] == pytest.approx(span["headwater"][-1], abs=0.05)
        assert [own[each][-1] for each in ("headwater", "tailwater")] == [
            span[each][-1] for each in ("headwater", "tailwater")
        ]


@pytest.mark.slow
def test_on_a_phone_the_depths_of_scour_are_in_sight(crossing, page):
    folder = f"runs/phone-{uuid.uuid4()}"
    crossing.get("run_study", case="model.toml", d50="1 mm", out=folder)
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((crossing.root / folder / "report.html").as_uri())
    table = page.locator("table", has_text="Deepest:")
    for part in table.locator("caption"), table.locator("th", has_text="Scour (m)"):
        assert part.evaluate("each => each.getBoundingClientRect().right") <= 390


@pytest.mark.slow
def test_a_bridge_refines_its_channel_and_without_that_coarse_cells_give_no_scour(crossing, tmp_path):
    model = bridged.write_model(tmp_path / "refined")
    text = model.read_text().replace('cell_size = "10 m"', 'cell_size = "20 m"')
    model.write_text(text)
    outcome, places = scour(run_in(model.parent))
    assert outcome.result["reliable"]
    assert places["channel"]["ys"] == pytest.approx(scour(crossing)[1]["channel"]["ys"], abs=0.1)

    model = bridged.write_model(tmp_path / "squares")
    model.write_text(text.replace("follow_channels = true", "follow_channels = false"))
    outcome = scour(run_in(model.parent))[0]
    assert not outcome.result["reliable"]
    assert any("a third too shallow" in each for each in outcome.result["doubts"])


@pytest.mark.slow
@pytest.mark.parametrize("angle", [0, 45])
def test_the_default_mesh_gives_the_scour_of_fine_cells_at_any_angle(tmp_path, angle):
    # On 14 squares across this channel, `benchmarks.scour` gives 1.33 m. Four gave 1.16 m at 45 degrees.
    assert Crossing.drawn(1).scour(tmp_path, angle) == pytest.approx(1.33, abs=0.08)


@pytest.mark.slow
def test_four_cells_across_a_wide_channel_give_no_reliable_scour(tmp_path):
    model = bridged.write_model(tmp_path)
    text = model.read_text().replace("follow_channels = true", "follow_channels = false")
    model.write_text(text.replace('cell_size = "10 m"', 'cell_size = "5 m"'))
    outcome = scour(run_in(tmp_path))[0]
    assert any("a sixth too shallow" in each for each in outcome.result["doubts"])
