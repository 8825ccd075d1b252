import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import thalweg
from tests.cases import compound
from tests.cases.crossing import read_table, worst_gap
from tests.runtime.execution.test_members import start_cluster
from tests.runtime.jobs.kit import PERSON, take_turn
from tests.studies.test_local import reach
from tests.tools.reach import CASE, Agent, inflow, manning
from thalweg.errors import SolverError
from thalweg.model import MonitorLine
from thalweg.tools import trials

# A short wall along the stream disturbs nothing. Its upstream end is 2.4 m above the channel's bed.
FLOODS = """
[[scenario]]
name = "existing"

[[scenario]]
name = "=wall<b>"
edit = [{kind = "weir", name = "@wall", line = [[400, 110], [415, 110]], crest = "102.1 m"}]

[[event]]
name = "small"
edit = [{kind = "inflow", boundary = "in", value = "50 m3/s"}]

[[event]]
name = "large"
edit = [{kind = "inflow", boundary = "in", value = "150 m3/s"}]
"""
REQUEST = {"case": "model.toml", "out": "runs/out"}


@pytest.fixture
def modeller(tmp_path):
    compound.write_model(tmp_path, size=15, more=FLOODS)
    return Agent(tmp_path)


def table(agent, name, **wanted):
    rows = read_table(agent.root / f"runs/out/tables/{name}.csv")
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def write_features(path, kind, shapes):
    features = [
        {"type": "Feature", "properties": {"Name": name}, "geometry": {"type": kind, "coordinates": points}}
        for name, points in shapes
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path.name


@pytest.mark.slow
def test_the_tables_follow_mannings_equation(modeller):
    lines = [("down", compound.across(450)[::-1].tolist()), ("up", compound.across(150).tolist())]
    sections = write_features(modeller.root / "xs.geojson", "LineString", lines)
    banks = compound.placed([[0, 40], [600, 40], [600, 60], [0, 60], [0, 40]]).tolist()
    channel = write_features(modeller.root / "channel.geojson", "Polygon", [("", [banks])])
    result = modeller.get("run_study", **REQUEST, sections=sections, channel=channel).result

    assert [each["Section"] for each in table(modeller, "lines")] == ["up", "down"]
    assert worst_gap(modeller.root / "runs/out") < 0.001
    depth, parts = compound.by_hand(150)
    whole, *rows = table(modeller, "sections", Scenario="existing", Event="large", Section="down")
    assert float(whole["Level (m)"]) == pytest.approx(99.55 + depth, abs=0.02)
    for row, (area, flow) in zip(rows, parts.values(), strict=True):
        assert float(row["Flow (m3/s)"]) == pytest.approx(flow, abs=0.03 * 150)
        assert float(row["Area (m2)"]) == pytest.approx(area, rel=0.03)
    (large,) = table(modeller, "freeboard", Event="large", To="crest")
    assert float(large["Freeboard (m)"]) == pytest.approx(2.4 - depth, abs=0.02)
    assert compound.by_hand(result["overtopping"][0]["inflow"]["value"])[0] == pytest.approx(2.4, abs=0.02)

    for run in result["runs"]:
        outflow = thalweg.open_solution(modeller.root / run["result"]).monitor("boundary", "out")
        assert outflow.series["discharge"][-1] == pytest.approx(-run["inflow"]["value"], rel=1e-3)


@pytest.mark.slow
def test_a_check_warns_once_for_all_its_runs(tmp_path):
    floods = FLOODS[FLOODS.index("[[event]]") :].replace("150 m3/s", "100 m3/s")
    compound.write_model(tmp_path, 15, 30, floods, side=3, follows=False)
    warnings = Agent(tmp_path).get("run_study", **REQUEST).result["warnings"]
    (banks,) = (each for each in warnings if "cross its cells at an angle" in each)
    assert banks.startswith("Every run: ") and banks.endswith("These figures are for large.")


@pytest.mark.slow
def test_names_stay_text(modeller):
    modeller.get("run_study", **REQUEST)
    assert table(modeller, "structures")[0]["Scenario"] == "'=wall<b>"
    sheet = openpyxl.load_workbook(modeller.root / "runs/out/study.xlsx")["Structures"]
    assert [(sheet[at].value, sheet[at].data_type) for at in ("A2", "D2")] == [
        ("=wall<b>", "s"),
        ("@wall", "s"),
    ]
    assert sheet["G2"].data_type == "n"
    assert "wall<b>" not in (modeller.root / "runs/out/report.html").read_text("utf-8")


@pytest.mark.slow
def test_a_run_that_fails_is_no_success_anywhere_and_leaves_no_older_result(modeller, monkeypatch):
    modeller.get("run_study", **REQUEST)
    solve = trials.solve_packed

    def failing(case, *others):
        if case.variant == "existing, small":
            raise SolverError("It blew up.")
        return solve(case, *others)

    monkeypatch.setattr(trials, "solve_packed", failing)
    modeller.gate.decide(modeller.send("run_study", REQUEST).result["approval"]["id"], True, by="terminal")
    outcome = modeller.send("run_study", REQUEST)

    assert (outcome.status, outcome.error_code, outcome.result["sound"]) == ("failed", "solver_error", False)
    assert "existing, small: FAILED. It blew up." in outcome.message
    assert [each["result"] is None for each in outcome.result["runs"]] == [True, False, False, False]
    assert outcome.result["comparisons"][0]["verdict"] == "inconclusive"
    assert not [*modeller.root.glob("runs/out/results/1_*"), *modeller.root.glob("runs/out/changes/*small*")]
    (row,) = table(modeller, "sections", Scenario="existing", Event="small")
    assert (row["Status"], row["Flow (m3/s)"]) == ("failed", "")
    page = (modeller.root / "runs/out/report.html").read_text("utf-8")
    assert "3 of 4" in page and "It blew up." in page and "existing, small (failed)" in page


@pytest.mark.slow
def test_a_run_that_has_not_settled_gives_no_verdict_and_no_overtopping_flow(modeller):
    model = modeller.root / "model.toml"
    model.write_text(model.read_text().replace('"150 m3/s"}', '"150 m3/s"}, {kind = "run", end = "5 min"}'))
    outcome = modeller.send("run_study", REQUEST)

    assert outcome.status == "failed"
    assert [each["status"] for each in outcome.result["runs"]] == ["sound", "not settled"] * 2
    assert [each["verdict"] for each in outcome.result["comparisons"]] == ["no_rise", "inconclusive"]
    assert outcome.result["overtopping"][0]["finding"].startswith("not known")
    for name in ("sections", "runs", "freeboard", "profiles", "structures"):
        assert {each["Status"] for each in table(modeller, name, Event="large")} == {"not settled"}


@pytest.mark.slow
def test_a_hydrograph_is_read_at_its_peak(tmp_path):
    (tmp_path / "flood.csv").write_text("time (h),flow (m3/s)\n0,20\n1,120\n1.5,120\n2,20\n")
    events = """
        [[event]]
        name = "flood"
        edit = [
            {kind = "inflow", boundary = "in", series = "flood.csv"},
            {kind = "run", end = "3 h", output_interval = "0.5 h"},
        ]"""
    compound.write_model(tmp_path, size=15, more=events)
    modeller = Agent(tmp_path)
    assert modeller.get("run_study", **REQUEST, spacing="200 m").result["comparisons"] == []
    for row in table(modeller, "sections", Part="whole"):
        assert (float(row["Flow (m3/s)"]), float(row["Time (h)"])) == pytest.approx((120, 1.5), rel=0.01)
        assert 0 <= float(row["Highest level (m)"]) - float(row["Level (m)"]) < 0.01
    assert [each["Section"] for each in table(modeller, "lines")] == ["200 m", "400 m"]


@pytest.mark.slow
def test_a_resumed_study_repeats_no_run(modeller, monkeypatch):
    gate, solve, solved = modeller.gate, trials.solve_packed, []
    gate.jobs.cores = 1

    def counting(case, *others):
        if len(solved) == 2 and not resumed:
            raise OSError("the disk is gone")
        solved.append(case.variant)
        return solve(case, *others)

    monkeypatch.setattr(trials, "solve_packed", counting)
    resumed = False
    stopped = gate.call("run_study", REQUEST, PERSON, attached=True)
    assert stopped.status == "failed" and not (modeller.root / "runs/out").exists()
    resumed = True
    gate.call("resume_job", {"job_id": stopped.job_id}, PERSON)
    assert take_turn(gate, stopped.job_id).status == "succeeded"
    assert (solved.count("existing, small"), solved.count("existing, large")) == (1, 1)


@pytest.mark.slow
def test_a_cluster_gives_the_local_tables(modeller):
    modeller.get("run_study", case="model.toml", out="runs/here")
    with start_cluster() as cluster:
        sent = modeller.gate.call(
            "run_study", REQUEST | {"cluster": cluster.scheduler_address}, PERSON, attached=True
        )
        assert cluster.workers[0].state.executed_count > 2, sent.message
    for name in ("sections.csv", "overtopping.csv"):
        here, there = (
            Path(modeller.root, "runs", each, "tables", name).read_bytes() for each in ("here", "out")
        )
        assert here == there


@pytest.mark.slow
def test_a_project_without_subgrid_tables_has_the_solvers_own_flows(agent):
    base = thalweg.write_project(reach(), agent.root / "river")
    (agent.root / "model.toml").write_text(f"base = 'river/{base.name}'\n")
    (run,) = agent.get("run_study", **REQUEST).result["runs"]
    assert thalweg.open_solution(agent.root / run["result"]).read_face_flows
    assert worst_gap(agent.root / "runs/out") < 0.001


@pytest.mark.slow
def test_a_projects_monitor_line_does_not_stand_in_for_the_usual_sections(agent):
    case = reach()
    across = np.flatnonzero(
        np.isclose(case.mesh.nodes[:, 0], np.sort(case.mesh.nodes[:, 0])[-len(case.mesh.nodes) // 4])
    )
    base = thalweg.write_project(replace(case, monitor_lines=(MonitorLine(9, across),)), agent.root / "river")
    (agent.root / "model.toml").write_text(f"base = 'river/{base.name}'\n")
    agent.get("run_study", **REQUEST)
    names = [each["Section"] for each in table(agent, "lines")]
    assert len(names) > 8 and sum(name.startswith("line") for name in names) == 1


@pytest.mark.slow
def test_every_fault_of_a_request_is_named_before_anything_runs(modeller):
    far = write_features(modeller.root / "far.geojson", "LineString", [("A", [[5000, 0], [5000, 400]])])
    problems = modeller.problems("run_study", **REQUEST, sections=far, spacing="0 m", tolerance="-1 cm")
    assert problems.keys() == {"sections", "spacing", "tolerance"}
    assert "the line 'A' of far.geojson misses the mesh" in problems["sections"]["message"]


@pytest.mark.slow
def test_a_model_with_no_water_fails_and_still_has_its_report(tmp_path):
    model = compound.write_model(tmp_path, size=15, more='[[edit]]\nkind = "run"\nend = "1 min"')
    model.write_text(model.read_text().replace("120 m3/s", "0 m3/s"))
    outcome = Agent(tmp_path).send("run_study", REQUEST)
    assert outcome.status == "failed" and "NOT SOUND. No cell was ever wet" in outcome.message
    assert "report" in [each.kind for each in outcome.artifacts]


def test_a_project_or_too_many_runs_is_refused(agent):
    assert "needs a model file" in agent.problems("run_study", case=CASE)["case"]["message"]
    variants = "".join(f'[[{kind}]]\nname = "{n}"\n' for kind in ("scenario", "event") for n in range(15))
    (agent.root / "many.toml").write_text(f"base = '{CASE}'\n{variants}")
    assert "225 runs" in agent.problems("run_study", case="many.toml")["case"]["message"]


WALL = {"kind": "weir", "name": "wall", "line": [[400, 110], [415, 110]], "crest": "102.1 m"}


def flood_of(name, flow, *more):
    return {"name": name, "edit": [inflow("in", flow), *more]}


@pytest.mark.slow
def test_an_agent_adds_the_designs_and_floods_and_a_storm_does_not_stop_the_search(tmp_path):
    compound.write_model(tmp_path, size=15)
    agent, section = (
        Agent(tmp_path),
        {"kind": "section", "name": "mine", "line": compound.across(200).tolist()},
    )
    storm = flood_of("storm", 5, {"kind": "rain", "rate": "20 mm/h", "duration": "10 min"})
    saved = agent.get(
        "edit_project",
        case="model.toml",
        add_scenarios=[{"name": "existing"}, {"name": "wall", "edit": [WALL, section]}],
        add_events=[storm, flood_of("large", 150)],
    )
    result = agent.get("run_study", case=saved.result["case"], out="runs/out").result

    assert [(each["scenario"], each["event"]) for each in result["comparisons"]] == [
        ("wall", "storm"),
        ("wall", "large"),
    ]
    assert [each["Section"] for each in table(agent, "lines")] == ["mine"]
    (wall,) = result["overtopping"]
    assert (wall["finding"], wall["scaled_event"]) == ("overtops", "large")
    assert table(agent, "overtopping")[0]["Scaled event"] == "large"
    assert compound.by_hand(wall["inflow"]["value"])[0] == pytest.approx(2.4, abs=0.02)


@pytest.mark.slow
def test_a_flood_that_is_clear_under_another_tailwater_gives_no_overtopping_flow(tmp_path):
    compound.write_model(tmp_path, size=15)
    agent, backwater = Agent(tmp_path), {"kind": "exit_level", "boundary": "out", "value": "102.3 m"}
    floods = [flood_of("low", 50), flood_of("high", 51, backwater)]
    case = agent.get("edit_project", case="model.toml", set=[WALL], add_events=floods).result["case"]
    (wall,) = agent.send("run_study", {"case": case}).result["overtopping"]
    assert wall["finding"].startswith("overtops") and (wall["inflow"], wall["clear_at"]) == (None, None)


def test_added_variants_replace_those_of_their_names_and_keep_their_files(agent):
    (agent.root / "flood.csv").write_text("time (h),flow (m3/s)\n0,20\n1,30\n")
    events = [{"name": "flood", "edit": [{"kind": "inflow", "boundary": 1, "series": "flood.csv"}]}]
    scenarios = [{"name": "rough"}, {"name": "last"}]
    first = agent.get("edit_project", case=CASE, add_scenarios=scenarios, add_events=events).result["case"]
    rough = {"name": "Rough", "edit": [manning("channel", 0.05)]}
    second = agent.get("edit_project", case=first, add_scenarios=[rough], out="runs/deep/er/model.toml")

    assert "Its scenarios are Rough, last. Its events are flood." in second.message
    case = thalweg.open_case(agent.root / second.result["case"], scenario="rough", event="flood")
    assert case.manning_n.min() == 0.05 and max(case.boundaries[0].condition.discharge.y) == 30


def test_every_fault_of_added_variants_is_named(agent):
    problems = agent.problems(
        "edit_project",
        case=CASE,
        add_scenarios=[{"name": "a", "edit": [manning("reeds", 0.05)]}, {"name": "A"}],
        add_events=[{"name": "flood", "edit": [inflow(9, 5)]}],
    )
    assert problems.keys() == {
        "add_scenarios",
        "add_scenarios[0].edit[0].material",
        "add_events[0].edit[0].boundary",
    }
    assert "format" in agent.problems("edit_project", case=CASE, format="project", add_events=[{"name": "a"}])


@pytest.mark.slow
def test_an_earlier_studys_other_results_are_kept_and_told_of(tmp_path):
    compound.write_model(tmp_path, size=20)
    (older := tmp_path / "runs/out/results/2_bridge.nc").parent.mkdir(parents=True)
    older.touch()
    warnings = Agent(tmp_path).get("run_study", **REQUEST).result["warnings"]
    assert "1 file of an earlier study" in warnings[0] and older.exists()


@pytest.mark.slow
def test_a_gauge_in_a_dry_cell_has_its_freeboard_over_the_nearest_water(tmp_path):
    (house,), (river,) = (compound.placed([[307, y]]).tolist() for y in (112, 52))
    gauges = "".join(
        f'[[edit]]\nkind = "gauge"\nname = "{name}"\npoint = {point}\n'
        for name, point in (("house", house), ("river", river))
    )
    compound.write_model(tmp_path, flow=30, more=gauges)
    agent = Agent(tmp_path)
    agent.send("run_study", REQUEST)
    dry, wet = table(agent, "gauges")
    clear = float(dry["Ground (m)"]) - float(wet["Level (m)"])
    assert float(dry["Freeboard (m)"]) == pytest.approx(clear, abs=0.01) and clear > 0.3
    assert float(dry["Nearest water (m)"]) == pytest.approx(57, abs=5)
    assert dry["Level (m)"] == wet["Nearest water (m)"] == ""
