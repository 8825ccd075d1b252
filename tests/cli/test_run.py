"""The command, run as a user runs it."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

import thalweg
from tests.synthetic import slope
from thalweg.cli import runs

COMMAND = [sys.executable, "-m", "thalweg"]


def pond(**changes):
    """A slope that fills from its low end."""
    inlet = thalweg.Boundary(1, "inlet", np.arange(0, 55, 11), thalweg.Inflow(thalweg.Curve.constant(2)))
    materials, settings = (thalweg.Material(1, "grass", 0.03),), thalweg.Settings(600, 300)
    return replace(thalweg.Case("Pond", slope(), materials, np.zeros(41, int), (inlet,), settings), **changes)


@pytest.fixture
def deck(tmp_path):
    return thalweg.write_project(pond(), tmp_path / "project")


@pytest.fixture
def here(tmp_path):
    (tmp_path / "here").mkdir()
    return tmp_path / "here"


def command(folder, *arguments, **environment):
    return subprocess.run(
        [*COMMAND, *arguments], cwd=folder, capture_output=True, text=True, env=os.environ | environment
    )


def outcome_of(folder, *arguments, status=0):
    done = command(folder, *arguments, "--json")
    assert (done.returncode, done.stderr) == (status, "")
    return json.loads(done.stdout)


def test_json_names_each_output_and_gives_each_metric_its_unit(deck, here):
    outcome = outcome_of(here, "run", deck, "--xmdfc", "--threads", "1")
    assert (outcome["status"], outcome["error_code"]) == ("succeeded", None)
    assert "Thalweg" in outcome["result"]["engine"]
    assert outcome["metrics"]["wet_area"] == {"value": 800, "unit": "m2"}
    # 1,200 m3 over two steps of 400 m2, one a metre above the other.
    assert outcome["metrics"]["max_depth"] == {"value": pytest.approx(2, abs=0.01), "unit": "m"}
    files = {artifact["kind"]: here / artifact["path"] for artifact in outcome["artifacts"]}
    assert files.keys() == {"result", "xmdfc", "map"}
    assert set(files.values()) == set(here.glob("runs/Pond-*/*"))
    for artifact in outcome["artifacts"]:
        assert artifact["path"].startswith("runs/")
        assert artifact["sha256"] == hashlib.sha256(files[artifact["kind"]].read_bytes()).hexdigest()
    ours, theirs = thalweg.open_solution(files["result"]), thalweg.open_solution(files["xmdfc"], deck)
    assert theirs.frame().depth == pytest.approx(ours.frame().depth)


def test_the_summary_shows_a_name_as_it_is_written_on_any_console(deck, here):
    deck.write_bytes(deck.read_bytes().replace(b'"Pond"', '"[bold]Rhône [red]"'.encode()))
    done = command(here, "run", deck, PYTHONIOENCODING="ascii")
    assert done.returncode == 0, done.stderr
    assert "Solved [bold]Rh?ne [red]: 41 cells" in done.stdout
    for label in (
        "Engine",
        "Peak depth",
        "Wet area      800 m2",
        "Volume error",
        "Settled       no",
        "depth.png",
    ):
        assert label in done.stdout
    assert len(list(here.glob("runs/bold_Rhône_red-*/result.nc"))) == 1


def test_a_run_goes_on_from_an_earlier_result_and_never_replaces_it(deck, here):
    outcome_of(here, "run", deck, "--out", "first")
    before = (here / "first/result.nc").read_bytes()
    assert "exists already" in outcome_of(here, "run", deck, "--out", "first", status=2)["message"]
    assert (here / "first/result.nc").read_bytes() == before
    second = outcome_of(here, "run", deck, "--start-from", "first/result.nc", "--drying-depth", "0.5 mm")
    assert second["metrics"]["max_depth"]["value"] == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["absent.srhhydro"], "format_error", "absent.srhhydro"),
        (["DECK", "--threads", "none"], "config_error", "--threads"),
        (["DECK", "--start-from", "absent.nc"], "format_error", "absent.nc"),
        (["KE"], "unsupported_feature", "line"),
    ],
)
def test_a_refusal_is_an_outcome_and_leaves_nothing(deck, here, arguments, code, cause):
    with_ke = deck.with_name("ke.srhhydro")
    with_ke.write_bytes(deck.read_bytes().replace(b"PARABOLIC", b"KE"))
    outcome = outcome_of(here, "run", *({"DECK": deck, "KE": with_ke}.get(a, a) for a in arguments), status=2)
    assert (outcome["status"], outcome["error_code"]) == ("failed", code)
    assert cause in outcome["message"]
    assert not list(here.iterdir())


def test_people_get_errors_on_standard_error_without_markup(here):
    done = command(here, "run", "[red]absent.srhhydro")
    assert (done.returncode, done.stdout) == (2, "")
    assert "[red]absent.srhhydro" in done.stderr and "Traceback" not in done.stderr


def test_an_output_folder_that_cannot_be_made_fails(deck, here):
    assert outcome_of(here, "run", deck, "--out", deck / "below", status=1)["error_code"] == "platform_error"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows sends Ctrl-C only to a whole console")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_cancels_and_leaves_nothing(tmp_path, here, stop):
    endless = pond(settings=thalweg.Settings(9e8, 1e4))
    arguments = [*COMMAND, "run", thalweg.write_project(endless, tmp_path / "project"), "--json"]
    with subprocess.Popen(arguments, cwd=here, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            while process.poll() is None and not list(here.glob("runs/*/*")):
                time.sleep(0.02)
            process.send_signal(stop)
            output, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, json.loads(output)["status"], errors) == (1, "cancelled", b"")
    assert not list(here.iterdir())


def test_the_demo_writes_a_project_and_floods_its_valley(here):
    outcome = outcome_of(here, "demo", "--out", "demo")
    files = {artifact["kind"]: artifact["path"] for artifact in outcome["artifacts"]}
    assert files == {
        "case": "demo/project/Meander.srhhydro",
        "result": "demo/result.nc",
        "map": "demo/depth.png",
    }
    assert outcome["result"]["warnings"] == []
    assert abs(outcome["metrics"]["volume_error"]["value"]) < 1e-6
    case, solution = thalweg.open_case(here / files["case"]), thalweg.open_solution(here / files["result"])

    def flooded_share(name):
        zone = case.cell_materials == case.materials.index(case.material(name))
        return (solution.peaks.depth[zone] > 0).mean()

    assert flooded_share("channel") > 0.99 > flooded_share("pasture") > 0.4 > flooded_share("valley side")
    assert solution.monitor("line", 3).series["discharge"].max() > 100


@pytest.mark.parametrize(("typed", "metres"), [("0.5mm", 5e-4), (" 1E-2 FT ", 0.003048), (".1 m", 0.1)])
def test_a_drying_depth_is_read_with_its_unit(deck, typed, metres):
    assert runs.prepare_case(deck, None, typed).settings.drying_depth == pytest.approx(metres)


@pytest.mark.parametrize("typed", ["0.001", "0,5 mm", "1 s", "-1mm", "nan m", ""])
def test_a_doubtful_drying_depth_is_refused(deck, typed):
    with pytest.raises(thalweg.ConfigError, match=r"length|drying depth"):
        runs.prepare_case(deck, None, typed)


def test_runs_that_start_together_get_folders_of_their_own(here):
    first, second = runs.RunFolder(here, "same"), runs.RunFolder(here, "same")
    second.path = first.path
    with first, second:
        assert second.path.name == f"{first.path.name}-2"


def test_a_failed_run_removes_only_what_it_made(here):
    (here / "notes.txt").touch()
    for out in (here, here / "new" / "deeper"):
        with pytest.raises(thalweg.SolverError), runs.RunFolder(here, "demo", out) as folder:
            folder.add("case", thalweg.write_project(pond(), folder.reserve("project")))
            raise thalweg.SolverError
    assert list(here.iterdir()) == [here / "notes.txt"]


def test_a_finished_result_is_kept_when_a_later_output_fails(here, monkeypatch):
    def fill_the_disk(*_):
        raise thalweg.PlatformError("no space")

    monkeypatch.setattr(runs.srh, "write_xmdfc", fill_the_disk)
    with runs.RunFolder(here, "pond") as folder:
        outcome = runs.run_case(pond(), folder, xmdfc=True)
    assert (outcome.status, outcome.error_code) == ("failed", "platform_error")
    assert [(each.kind, (here / each.path).is_file()) for each in outcome.artifacts] == [("result", True)]
