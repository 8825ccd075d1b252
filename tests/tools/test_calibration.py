import csv
import json
from contextlib import chdir
from datetime import datetime, timedelta

import openpyxl
import pytest

import thalweg
from tests.cases.reaches import ZONES, marks, reach
from tests.interfaces import clients
from thalweg.model import Curve
from thalweg.studies.calibration.findings import Findings

UPPER = {"kind": "manning_n", "material": "upper", "min": 0.02, "max": 0.08}


def survey(path, observations):
    path.write_text("".join(f"{each.x}, {each.y}, {each.value}\n" for each in observations))
    return path.name


def project(folder, case):
    """The project with a wrong n, and the case as it reads with the right one."""
    deck = thalweg.write_project(case.with_manning_n("upper", 0.03), folder / "reach")
    return str(deck), thalweg.open_case(deck).with_manning_n("upper", ZONES["upper"])


def test_events_give_a_project_and_a_result_each(agent):
    deck, truth = project(agent.root, reach(output_interval=3600.0))
    low = {
        "name": "=1+1 $x^$",
        "observations": survey(agent.root / "low.csv", marks(truth.with_inflow(1, 90, "m3/s"))),
        "set": [{"kind": "inflow", "boundary": 1, "value": 90, "unit": "m3/s"}],
    }
    table = survey(agent.root / "marks.csv", marks(truth))
    parameters = [UPPER | {"material": "unused"}, UPPER]
    outcome = agent.get("run_calibration", case=deck, observations=table, events=[low], parameters=parameters)
    unused, upper = outcome.result["parameters"]
    assert upper["value"] == pytest.approx(ZONES["upper"], rel=0.01)
    assert (unused["identifiable"], upper["identifiable"], upper["on_bound"]) == (False, True, False)
    assert outcome.metrics["rmse"].value < 0.005

    kinds = [each.kind for each in outcome.artifacts]
    assert kinds[:7] == ["case", "case", "result", "result", "findings", "history", "plot"]
    files = {each.kind: agent.root / each.path for each in outcome.artifacts}
    calibrated = thalweg.open_case(files["case"])
    assert calibrated.material("upper").manning_n == upper["value"]
    assert calibrated.boundary(1).condition.discharge.y == (90,)
    assert len(thalweg.open_solution(files["result"]).times) == 4
    assert thalweg.open_case(deck).material("upper").manning_n == 0.03
    findings = json.loads(files["findings"].read_text("utf-8"))
    assert (findings["version"], findings["parameters"]) == (1, outcome.result["parameters"])
    rows = list(csv.DictReader(files["history"].read_text("utf-8").splitlines()))
    assert (len(rows), rows[-1]["event"]) == (outcome.metrics["simulations"].value, "'=1+1 $x^$")


def test_a_calibration_reads_the_chosen_column_and_says_so(agent):
    deck, truth = project(agent.root, reach())
    rows = [f"{each.x},{each.y},{each.value - 0.6},{each.value}\n" for each in marks(truth)]
    (table := agent.root / "survey.csv").write_text("Easting,Northing,Elev,<Debris> Elev\n" + "".join(rows))
    request = {"case": deck, "observations": table.name, "parameters": [UPPER]}
    assert (
        "'Elev', '<Debris> Elev'" in agent.problems("run_calibration", **request)["observations"]["message"]
    )

    options = "--n", "upper=0.02:0.08", "--column", "WSE=<debris> elev", "--json"
    with chdir(agent.root):
        outcome = json.loads(clients.command("calibrate", deck, table.name, *options)[1])
    assert outcome["result"]["parameters"][0]["value"] == pytest.approx(ZONES["upper"], rel=0.01)
    assert "Took wse from '<Debris> Elev'." in outcome["message"]
    read = [(each["role"], each["title"]) for each in outcome["result"]["columns"]]
    assert read == [("x", "Easting"), ("y", "Northing"), ("wse", "<Debris> Elev")]
    files = {each["kind"]: agent.root / each["path"] for each in outcome["artifacts"]}
    findings = json.loads(files["findings"].read_text("utf-8"))
    assert findings["columns"] == outcome["result"]["columns"]
    assert "&lt;Debris&gt; Elev" in files["report"].read_text("utf-8")

    del findings["columns"]  # as the first release stored them
    files["findings"].write_text(json.dumps(findings))
    assert Findings.read(files["findings"]).columns == []

    free = [thalweg.Parameter("manning_n", "upper", 0.02, 0.08)]
    found = thalweg.calibrate(thalweg.open_case(deck), free, table, columns={"wse": "<Debris> Elev"})
    assert [(each.role, each.title) for each in found.columns] == read


def test_an_event_may_choose_its_own_columns(agent):
    deck, _ = project(agent.root, reach())
    (agent.root / "a.csv").write_text("x,y,z,Mud\n50,25,3,5.5\n")
    (agent.root / "b.csv").write_text("x,y,z,Seed\n50,25,3,5.5\n")
    events = [{"name": name, "observations": "b.csv"} for name in "12"]
    events[0]["columns"] = {"wse": "Seed"}
    request = {"observations": "a.csv", "columns": {"wse": "Mud"}, "events": events, "parameters": [UPPER]}
    problems = agent.problems("run_calibration", case=deck, **request)
    assert list(problems) == ["events[1].observations"]
    assert "no column 'Mud'" in problems["events[1].observations"]["message"]


def test_one_reply_names_every_fault(agent):
    deck, _ = project(agent.root, reach())
    (agent.root / "far.csv").write_text("50, 25, 5\n9000, 25, 5\n")
    parameters = [UPPER | {"max": 35}, UPPER | {"min": 0.09}, UPPER | {"unit": "m"}]
    problems = agent.problems("run_calibration", case=deck, observations="far.csv", parameters=parameters)
    assert set(problems) == {"observations", "parameters[0]", "parameters[1]", "parameters[2].unit"}
    assert "line 2" in problems["observations"]["message"]
    assert "observations" in agent.problems("run_calibration", case=deck, parameters=[UPPER])


def test_a_job_whose_every_trial_fails_has_no_best(agent, monkeypatch):
    def fail(*arguments):
        raise thalweg.SolverError("unstable")

    deck, truth = project(agent.root, reach())
    table = survey(agent.root / "marks.csv", marks(truth))
    monkeypatch.setattr("thalweg.tools.trials.solve_packed", fail)
    outcome = agent.send("run_calibration", {"case": deck, "observations": table, "parameters": [UPPER]})
    assert (outcome.status, outcome.error_code) == ("failed", "solver_error")
    assert "unstable" in outcome.message and "parameters" not in outcome.result
    assert "case" not in [each.kind for each in outcome.artifacts]


def test_the_command_takes_marks_of_a_passing_flood_as_peaks(tmp_path):
    deck, truth = project(tmp_path, reach(Curve((0.0, 3600.0, 14400.0), (50.0, 300.0, 50.0))))
    table = survey(tmp_path / "marks.csv", marks(truth, when="peak"))
    with chdir(tmp_path):
        status, output, _ = clients.command(
            "calibrate", deck, table, "--n", "Upper = .02:.08", "--out", "fit"
        )
        refused, _, complaint = clients.command("calibrate", deck, table, "--n", "upper=0,02:0,08")
    assert status == 0 and "n of upper = 0.05" in output
    calibrated = thalweg.open_case(next(tmp_path.glob("fit/project/*.srhhydro")))
    assert calibrated.material("upper").manning_n == pytest.approx(ZONES["upper"], rel=0.01)
    assert refused and "decimal points" in complaint


def test_a_calibration_may_start_as_written(agent):
    deck, truth = project(agent.root, reach(Curve((0, 7200, 14400), (100, 200, 100))))
    table = survey(agent.root / "marks.csv", marks(truth, when="peak"))
    request = {"case": deck, "observations": table, "parameters": [UPPER], "max_simulations": 6}
    outcome = agent.get("run_calibration", start="as_written", **request)
    assert any("surge" in each for each in outcome.result["warnings"])
    assert any("give `start`" in each for each in outcome.result["warnings"])


def test_an_edit_that_the_project_cannot_hold_gives_a_model_file(agent):
    deck, truth = project(agent.root, reach(Curve((0, 7200, 14400), (100, 200, 100))))
    table = survey(agent.root / "marks.csv", marks(truth, when="peak"))
    request = {"case": deck, "observations": table, "parameters": [UPPER], "max_simulations": 6}
    outcome = agent.get(
        "run_calibration", set=[{"kind": "run", "max_step": "9 s"}], out="runs/fit", **request
    )
    calibrated = thalweg.open_case(agent.root / "runs/fit/project/model.toml")
    assert calibrated.settings.max_step == 9
    assert calibrated.material(UPPER["material"]).manning_n == outcome.result["parameters"][0]["value"]
    assert any("is a model file" in each for each in outcome.result["warnings"])


@pytest.mark.slow
def test_a_workbook_s_dated_flows_and_gauge_heights(agent):
    deck, truth = project(agent.root, reach())
    mark, flow = marks(truth)[0], truth.boundary(1).condition.discharge.y[0]
    end = datetime(2023, 7, 1, 6) + timedelta(seconds=truth.settings.end_time)
    times = [datetime(2023, 7, 1, 5), end - timedelta(minutes=5), end]
    sheets = {
        "Flows": [["Time (UTC)", "Flow (L/s)"], *([each, flow * 1000] for each in times)],
        "Gauge": [["Time (UTC)", "Gage height (m)"], *zip(times, [1, "Eqp", mark.value - 2], strict=True)],
    }
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(agent.root / "record.xlsx")
    edits = [
        {"kind": "inflow", "boundary": 1, "value": "record.xlsx|Flows"},
        {"kind": "calendar", "time_zero": "2023-07-01 01:00 CDT"},
    ]
    columns = {"x": str(mark.x), "y": str(mark.y), "datum": "2 m"}
    request = {"observations": "record.xlsx|gauge", "columns": columns, "set": edits, "parameters": [UPPER]}
    outcome = agent.get("run_calibration", case=deck, **request)
    assert outcome.result["parameters"][0]["value"] == pytest.approx(ZONES["upper"], rel=0.01)
    assert "1 outside the run and 1 with no reading" in " ".join(outcome.result["warnings"])
    calibrated = thalweg.open_case(agent.root / outcome.artifacts[0].path)
    assert calibrated.boundary(1).condition.discharge.y[-1] == pytest.approx(flow)
