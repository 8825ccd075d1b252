import os

import pytest

from tests.conftest import symlink
from tests.tools.reach import CASE, RESULT, XMDFC, contents, exit_level, inflow, manning
from thalweg import open_case, open_solution
from thalweg.formats import opening, paths

EDITS = [manning("channel", 0.04), inflow(1, 1000, "cfs"), exit_level("exit 2", 335, "ft")]


def rewrite(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_inspection_gives_what_an_edit_needs(agent):
    outcome = agent.get("inspect_project", case=CASE)
    summary = outcome.result
    assert summary["extent"] == {"unit": "m", "x": [0, 100], "y": [0, 40]}
    assert summary["materials"][1] == {"id": 2, "name": "bank", "manning_n": 0.06, "cells": 20}
    assert [each["kind"] for each in summary["boundaries"][:2]] == ["inflow", "exit_level"]
    assert summary["boundaries"][1]["condition"] == "102 m"
    assert outcome.metrics["area"].value == pytest.approx(4000)
    assert [each.name for each in agent.root.glob("runs/*/*")] == ["model.png"]


def test_an_edit_makes_a_new_project_and_says_what_it_replaced(agent):
    before = contents(agent.root / "m")
    outcome = agent.get("edit_project", case=CASE, set=EDITS)
    (artifact,) = outcome.artifacts
    assert artifact.kind == "case"
    assert artifact.path.startswith("runs/")
    edited = open_case(agent.root / artifact.path)
    assert [material.manning_n for material in edited.materials] == [0.04, 0.06, 10]
    assert edited.boundary(1).condition.discharge.y == pytest.approx([28.316846592])
    assert edited.boundary(2).condition.level.y == pytest.approx([102.108])
    assert "A constant replaced a series" in outcome.message
    assert contents(agent.root / "m") == before


def test_a_copy_holds_a_crests_material_and_says_that_its_friction_is_lost(agent):
    road = {"kind": "ground", "line": [[55, 0], [55, 40]], "width": "12 m", "level": "104 m"}
    outcome = agent.get("edit_project", case=CASE, set=[road])
    (lost,) = outcome.result["lost"]
    assert "friction across the top" in lost and lost in outcome.message
    copy = open_case(agent.root / outcome.artifacts[0].path)
    assert copy.manning_n[copy.mesh.cell_at(55, 15)] == copy.material("crest").manning_n == 0.02


def test_a_zone_that_is_blocked_out_takes_a_large_n_and_an_unused_one_is_pointed_out(agent):
    assert "No cell has material 3" in agent.get("edit_project", case=CASE, set=[manning(3, 100)]).message


def test_an_existing_file_is_overwritten_only_with_approval(agent):
    agent.get("edit_project", case=CASE, set=EDITS, out="runs/copy")
    first, request = (
        contents(agent.root / "runs"),
        {"case": CASE, "set": [manning(1, 0.05)], "out": "runs/copy"},
    )
    asked = agent.send("edit_project", request)
    assert asked.status == "needs_approval"
    assert contents(agent.root / "runs") == first
    agent.gate.decide(asked.result["approval"]["id"], True, by="a test")
    agent.get("edit_project", **request)
    assert open_case(agent.root / "runs/copy/Reach.srhhydro").material(1).manning_n == 0.05


def test_a_copy_outside_runs_needs_approval(agent):
    assert agent.send("edit_project", {"case": CASE, "set": EDITS, "out": "copy"}).status == "needs_approval"
    assert not (agent.root / "copy").exists()


def test_a_copy_never_lands_on_its_source_or_under_a_stray_override(agent):
    symlink(agent.root / "alias", agent.root / "m")
    (agent.root / "finer/Reach_DIP.dat").write_text("$DATAC total_simulation_time=1 $ENDC")
    assert "inputs" in agent.problems("edit_project", case=CASE, set=EDITS, out="alias")["out"]["message"]
    assert "DIP" in agent.problems("edit_project", case=CASE, set=EDITS, out="finer")["out"]["message"]


@pytest.mark.parametrize("way", ["dots", "whole path", "link"])
def test_a_name_in_a_deck_that_leads_out_is_denied_before_it_is_read(agent, way):
    mesh, outside = agent.root / "m/Reach.srhgeom", agent.root.parent / "outside.srhgeom"
    outside.write_text("confidential")
    mesh.unlink()
    if way == "link":
        symlink(mesh, outside)
    else:
        rewrite(agent.root / CASE, mesh.name, "..\\..\\outside.srhgeom" if way == "dots" else str(outside))
    for tool, request in [
        ("inspect_project", {"case": CASE}),
        ("edit_project", {"case": CASE, "set": EDITS}),
        ("run_single_simulation", {"case": CASE}),
        ("extract_result_metrics", {"result": XMDFC}),
    ]:
        outcome = agent.send(tool, request)
        assert outcome.error_code == "denied"
        assert "confidential" not in outcome.model_dump_json().lower()


def test_an_absent_file_is_named_with_its_line(agent):
    (agent.root / "m/Reach.srhgeom").unlink()
    message = agent.problems("inspect_project", case=CASE)["case"]["message"]
    assert "Reach.srhgeom is absent" in message
    assert "line" in message


def test_a_project_is_parsed_once_and_never_served_stale(agent, monkeypatch):
    control = agent.root / CASE

    def recall():
        return opening.recall_case(control, opening.case_files(control))

    assert recall() is not recall(), "a file this new could change again without its times showing it"
    monkeypatch.setattr(paths, "_SETTLING_NS", 0)
    assert recall() is recall()

    status = control.stat()
    control.with_name("draft").write_bytes(control.read_bytes().replace(b"0.03", b"0.05"))
    control.with_name("draft").replace(control)
    os.utime(control, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert control.stat().st_size == status.st_size
    assert recall().material(1).manning_n == 0.05

    control.with_name("Reach_DIP.dat").write_text("$DATAC total_simulation_time=1 $ENDC")
    assert recall().unsupported


def test_a_run_applies_its_edits_and_leaves_the_project_alone(agent):
    before = contents(agent.root / "m")
    outcome = agent.get("run_single_simulation", case=CASE, set=EDITS, start_from=RESULT, xmdfc=True)
    paths = {artifact.kind: agent.root / artifact.path for artifact in outcome.artifacts}
    solution = open_solution(paths["result"])
    assert set(solution.manning_n) == {0.04, 0.06}
    assert solution.monitor("boundary", 1).series["discharge"][-1] == pytest.approx(28.3168, rel=1e-4)
    assert open_solution(paths["xmdfc"], agent.root / CASE).engine == outcome.result["engine"]
    assert outcome.result["engine"] in outcome.message
    assert "A constant replaced a series" in outcome.result["warnings"][0]
    assert contents(agent.root / "m") == before


def test_a_run_does_not_overwrite_an_earlier_result_unasked(agent):
    request = {"case": CASE, "out": "runs/first"}
    assert "runs/first/result.nc" in [
        each.path for each in agent.get("run_single_simulation", **request).artifacts
    ]
    first = contents(agent.root / "runs")
    assert agent.send("run_single_simulation", request).status == "needs_approval"
    assert contents(agent.root / "runs") == first
