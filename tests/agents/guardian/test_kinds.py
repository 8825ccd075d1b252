"""The questions that only workers raise."""

import shutil

import pytest
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from tests.agents.guardian.kit import INTENT, REVIEWER, Scripted
from tests.agents.guardian.test_gate import GUARDED, outcomes
from tests.conftest import need
from thalweg.agents import WorkerDefinition, run_worker
from thalweg.agents.guardian import Guardian
from thalweg.runtime import confinement
from thalweg.runtime.effects import Caller
from thalweg.runtime.gate import Gate
from thalweg.runtime.rights import Rights
from thalweg.tools import WORKER_TOOLS, open_gate

WORKER = Caller(name="test").delegated(Rights(worker="plotter", default_rule="allowed"))


@pytest.fixture
def run(tmp_path, user_folder):
    """Runs a program that does nothing but fail."""
    need(not confinement.find_confinement().why_not, "bubblewrap")
    gate = Gate(tmp_path, WORKER_TOOLS)

    def run(model, kinds, **arguments):
        program = f"[programs.fail]\npath = '{shutil.which('false')}'"
        (user_folder / "policy.toml").write_text(f"{GUARDED}kinds = {kinds}\n{program}")
        reviewer = Guardian(lambda: INTENT, model)
        gate.call("run_command", {"program": "fail", **arguments}, WORKER, reviewer=reviewer)
        return outcomes(gate)[-1]

    return run


def test_a_retry_with_the_network_needs_both_kinds(run):
    model = Scripted()
    assert run(model, ["process"]) == "approved"
    assert run(model, ["process"], network=True) == "ineligible"
    assert run(model, ["process", "network"], network=True) == "approved"
    asked = [(each["kind"], each["retry"], each["command"]) for each in model.shown[-1]["requests"]]
    assert asked == [("process", False, [shutil.which("false")]), ("network", True, [shutil.which("false")])]


def test_an_unconfined_command_is_always_for_a_person(run, monkeypatch):
    monkeypatch.setattr(
        confinement, "find_confinement", lambda: confinement.Confinement(None, "it is absent")
    )
    assert run(Scripted(), ["filesystem", "process", "network"]) == "ineligible"


@pytest.mark.parametrize(("also", "outcome"), [([], "ineligible"), (["create_worker"], "approved")])
def test_creating_a_worker_stays_with_people_by_default(tmp_path, user_folder, also, outcome):
    (user_folder / "policy.toml").write_text(f"{GUARDED}also = {also}")
    parts = iter(
        [ToolCallPart("create_worker", {"name": "new", "instructions": "Count."}), TextPart("Done.")]
    )
    model, gate = FunctionModel(lambda *_: ModelResponse([next(parts)])), open_gate(tmp_path)
    lead = WorkerDefinition(name="lead", instructions="Lead.", tools={"create_worker": "allowed"})
    run_worker(lead, "Make a counter.", gate=gate, model=model, models={REVIEWER: Scripted()})
    assert outcomes(gate) == [outcome]
    assert any(tmp_path.glob("workers/new.*")) == bool(also)
