"""A job's life, in this process."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.runtime.jobs.kit import (
    AGENT,
    PERSON,
    ChainRequest,
    ends_of,
    expected,
    gate_in,
    manifest_of,
    take_turn,
    until,
)
from tests.runtime.workers import box, chain, rights
from thalweg.errors import PlatformError
from thalweg.outcome import Outcome, sha256_of
from thalweg.runtime.execution import attempts, snapshot
from thalweg.runtime.gate import Gate
from thalweg.runtime.jobs import control
from thalweg.runtime.jobs.store import Job
from thalweg.runtime.progress import Stopped

pytestmark = pytest.mark.usefixtures("no_runner")


def run(gate, caller=AGENT, **arguments):
    return gate.call("chain", arguments, caller, attached=True)


def ask(gate, tool, job, caller=AGENT, **arguments):
    return gate.call(tool, {"job_id": job.job_id, **arguments}, caller)


def approved(gate, **arguments):
    gate.decide(gate.call("chain", arguments, AGENT).result["approval"]["id"], True, "a test")
    return gate.call("chain", arguments, AGENT)


def test_a_run_leaves_a_manifest_and_an_audit_record(gate):
    outcome = run(gate, steps=3)
    manifest, root = manifest_of(gate, outcome), gate.workspace.root
    assert outcome.result["digest"] == expected(3)
    assert (manifest["status"], manifest["request"]["steps"]) == ("succeeded", 3)
    assert [each["path"] for each in manifest["inputs"]] == ["model/deck.txt", "shared/seed.txt"]
    for each in manifest["inputs"] + manifest["artifacts"]:
        assert sha256_of(root / each["path"]) == each["sha256"]
    assert {"thalweg", "python"} <= set(manifest["versions"])
    kept = {path.name for path in gate.jobs.folder(outcome.job_id).iterdir()}
    assert kept == {"inputs", "job.json", "log.txt", "result.txt", "run_manifest.json"}
    (record,) = (each for each in gate.audit.records() if each["event"] == "job")
    assert (record["status"], record["trace_id"]) == ("succeeded", outcome.trace_id)


def test_a_failure_is_not_retried_and_leaves_its_cause_and_no_secret(gate, monkeypatch):
    monkeypatch.setenv("RIVER_TOKEN", "swordfish-1234")
    outcome = run(gate, fault="wrong", note="it is swordfish-1234")
    failure = manifest_of(gate, outcome)["failure"]
    assert (outcome.status, outcome.error_code, ends_of(gate, outcome)) == (
        "failed",
        "solver_error",
        ["failed"],
    )
    assert "uphill" in failure["cause"] and any("note: it is" in line for line in failure["log_tail"])
    assert not any("swordfish" in path.read_text() for path in gate.workspace.runs.glob("*/*.*"))


def test_a_transient_error_is_retried(gate, monkeypatch):
    monkeypatch.setattr(attempts, "RETRY_DELAYS", [0.01])
    assert ends_of(gate, run(gate, fault="busy")) == ["retried", "succeeded"]


@pytest.mark.parametrize(
    "name", ["../shared/seed.txt", "../../{here}/shared/seed.txt", "{root}/shared/seed.txt"]
)
def test_a_job_runs_from_its_snapshot(gate, name):
    root = gate.workspace.root
    (root / "model/deck.txt").write_text(name.format(here=root.name, root=root))
    job = gate.call("chain", {}, AGENT)
    shutil.rmtree(root / "model")
    (root / "shared/seed.txt").write_text("another")
    assert take_turn(gate, job.job_id).result["digest"] == expected(1)


def test_a_changed_snapshot_is_refused(gate):
    job = gate.call("chain", {}, AGENT)
    (gate.jobs.folder(job.job_id) / "inputs/shared/seed.txt").write_text("another")
    assert "has been changed" in take_turn(gate, job.job_id).message


def test_the_public_folder_decides_nothing(gate):
    job = gate.call("chain", {}, AGENT)
    folder = gate.jobs.folder(job.job_id)
    (folder / "job.json").write_text(json.dumps({"request": {"steps": 2}}))
    assert take_turn(gate, job.job_id).result["digest"] == expected(1)
    copy = shutil.copytree(folder, folder.with_name("20200101-000000-00000000"))
    assert gate.call("resume_job", {"job_id": copy.name}, AGENT).error_code == "config_error"


@pytest.mark.parametrize("job_id", ["", ".", "../jobs", "a\0b", "20200101-000000-00000000"])
def test_an_unknown_id_is_an_invalid_request(gate, job_id):
    assert gate.call("get_job", {"job_id": job_id}, AGENT).result["problems"][0]["field"] == "job_id"


def test_a_copied_workspace_does_not_run_the_originals_jobs(gate, tmp_path_factory):
    job = gate.call("chain", {"out": "out.txt"}, PERSON)
    copy = shutil.copytree(gate.workspace.root, tmp_path_factory.mktemp("copy"), dirs_exist_ok=True)
    assert "has moved" in take_turn(gate_in(copy), job.job_id).message


def test_an_input_that_changes_just_after_approval_starts_nothing(gate, monkeypatch):
    def take(*arguments, take=snapshot.take):
        (gate.workspace.root / "shared/seed.txt").write_text("another")
        return take(*arguments)

    monkeypatch.setattr(snapshot, "take", take)
    assert approved(gate, out="out.txt").error_code == "denied"
    assert not gate.jobs.newest() and not list(gate.workspace.runs.iterdir())


def test_a_file_edited_while_its_overwrite_was_queued_is_kept(gate):
    (out := gate.workspace.root / "out.txt").write_text("old")
    job = approved(gate, out="out.txt")
    out.write_text("new work")
    assert (take_turn(gate, job.job_id).error_code, out.read_text()) == ("denied", "new work")


def test_a_key_starts_one_job_for_concurrent_callers_and_refuses_another_request(gate):
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: gate.call("chain", {"idempotency_key": "a"}, AGENT), range(8)))
    assert {each.job_id for each in replies} == {each.job_id for each in gate.jobs.newest()}
    assert len(gate.jobs.newest()) == 1
    assert gate.call("chain", {"idempotency_key": "a", "steps": 2}, AGENT).error_code == "config_error"


def test_a_key_finds_its_job_after_an_upgrade_that_gives_the_tool_a_field(gate):
    class Later(ChainRequest):
        start: str = "settled"

    first = run(gate, idempotency_key="a")
    upgraded = Gate(gate.workspace.root, {"chain": replace(gate.catalogue["chain"], request=Later)})
    assert run(upgraded, idempotency_key="a").job_id == first.job_id
    assert run(upgraded, idempotency_key="a", start="as_written").error_code == "config_error"


def test_a_key_finds_its_job_once_the_outputs_exist(gate):
    first, again = (run(gate, out="runs/out.txt", idempotency_key="a") for _ in range(2))
    assert (again.status, again.job_id) == ("succeeded", first.job_id)


def test_a_pending_job_is_cancelled_with_a_manifest(gate):
    outcome = ask(gate, "cancel_job", gate.call("chain", {}, AGENT))
    assert (outcome.status, ends_of(gate, outcome)) == ("cancelled", [])


def test_a_cancelled_job_resumes_from_its_checkpoint(gate):
    job = gate.call("chain", {"steps": 3, "fault": "stall"}, AGENT)
    with ThreadPoolExecutor() as pool:
        pool.submit(take_turn, gate, job.job_id)
        until(lambda: ask(gate, "get_job", job).result["progress"])
        ask(gate, "cancel_job", job)
    assert ask(gate, "get_job", job).status == "cancelled"
    assert ask(gate, "resume_job", job).status == "pending"
    outcome = take_turn(gate, job.job_id)
    assert outcome.result["digest"] == expected(3) and outcome.result["first_step"] == 1
    assert ends_of(gate, outcome) == ["cancelled", "succeeded"]
    assert ask(gate, "resume_job", job).error_code == "config_error"


def test_a_job_that_failed_after_publishing_can_be_resumed(gate):
    job = run(gate, fault="late", out="runs/out.txt")
    assert (job.status, ask(gate, "resume_job", job).status) == ("failed", "pending")
    assert take_turn(gate, job.job_id).status == "succeeded"


def test_ctrl_c_cancels_an_attached_job(gate):
    def interrupt(fraction, message):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stop:
        gate.call("chain", {}, PERSON, attached=True, report=interrupt)
    (job,) = gate.jobs.newest()
    assert stop.value.outcome.job_id == list(gate.audit.records())[-1]["job_id"] == job.job_id
    assert ends_of(gate, gate.jobs.get(job.job_id)) == ["cancelled"]


def test_an_agent_cannot_control_a_persons_job_or_restart_an_approved_one(gate):
    persons, granted = gate.call("chain", {}, PERSON), approved(gate, out="out.txt")
    assert ask(gate, "cancel_job", persons).error_code == "denied"
    for job in (persons, granted):
        assert ask(gate, "cancel_job", job, PERSON).status == "cancelled"
        assert ask(gate, "resume_job", job).error_code == "denied"
        assert ask(gate, "resume_job", job, PERSON).status == "pending"


def test_the_limits_stop_a_job_and_resuming_does_not_renew_the_budget(gate, user_folder):
    (user_folder / "policy.toml").write_text("[budget]\ndisk_gb = 0.002")
    assert "time limit" in run(gate, steps=999, pause=0.02, time_limit_seconds=0.1).message
    assert "0.002 GB" in run(gate, fault="fill").message
    (user_folder / "policy.toml").write_text("[budget]\ncpu_hours = 0.00005")
    spent = run(gate, fault="spin")
    assert spent.error_code == "limit_exceeded" and "CPU" in spent.message
    assert ask(gate, "resume_job", spent).error_code == "limit_exceeded"
    assert ask(gate, "resume_job", spent, PERSON).status == "pending"


def test_an_approved_excess_raises_the_limit(gate):
    outcome = take_turn(gate, approved(gate, hours=10.0).job_id)
    assert manifest_of(gate, outcome)["limits"]["cpu_seconds"] == 30 * 3600


def test_listing_filters_and_pages(gate):
    ids = [run(gate, fault=fault).job_id for fault in (None, "wrong", None, None)]
    first = gate.call("list_jobs", {"status": "succeeded", "limit": 2}, AGENT).result
    rest = gate.call("list_jobs", {"status": "succeeded", "before": first["next_before"]}, AGENT).result
    assert [each["job_id"] for each in first["jobs"] + rest["jobs"]] == [ids[3], ids[2], ids[0]]
    assert rest["next_before"] is None


def test_waiting_gives_up_on_time_and_the_log_can_be_read(gate):
    job = gate.call("chain", {}, AGENT)
    assert ask(gate, "wait_for_job", job, timeout_seconds=0.05).status == "pending"
    assert "Submitted by cli" in ask(gate, "get_job", job, log_lines=5).result["log"][0]


def test_the_summary_notices_changed_and_missing_files(gate):
    job = run(gate)
    (gate.jobs.folder(job.job_id) / "result.txt").write_text("x" * 64)
    (gate.jobs.folder(job.job_id) / "log.txt").unlink()
    states = {
        each["kind"]: each["state"] for each in ask(gate, "summarize_artifacts", job).result["artifacts"]
    }
    assert states == {"result": "changed", "log": "missing", "manifest": "intact"}


def test_a_cancel_does_not_end_a_job_that_has_been_resumed_since(gate, monkeypatch):
    job, finish_if_idle = gate.call("chain", {}, AGENT), control.finish_if_idle

    def after_a_resume(*arguments):
        monkeypatch.setattr(control, "finish_if_idle", finish_if_idle)
        assert take_turn(gate, job.job_id).status == "cancelled"
        gate.jobs.resume(job.job_id, PERSON)
        finish_if_idle(*arguments)

    monkeypatch.setattr(control, "finish_if_idle", after_a_resume)
    assert ask(gate, "cancel_job", job).status == "pending"
    assert take_turn(gate, job.job_id).status == "succeeded"


@pytest.mark.parametrize(("moved", "status", "names"), [(0, "cancelled", []), (1, "succeeded", ["a", "b"])])
def test_a_cancel_leaves_all_of_the_outputs_or_none(gate, moved, status, names):
    def publish(request, context):
        for number, name in enumerate("ab"):
            if number == moved:
                Job(gate.workspace, context.folder.name).request_cancel()
                with pytest.raises(Stopped):
                    until(lambda: context.report(None, "waiting for the cancel"))
            context.output(name).write_text(name)
            context.publish(context.output(name), f"out/{name}")
        return Outcome(status="succeeded", message="Saved.")

    tool = replace(
        gate.catalogue["chain"], plan=lambda _, planner: planner.write_in("out", "ab"), run=publish
    )
    assert run(Gate(gate.workspace.root, {"chain": tool}), PERSON).status == status
    assert sorted(path.name for path in gate.workspace.root.glob("out/*")) == names


def test_a_worker_reads_the_copies_in_anothers_job_only_if_its_sandboxes_hold_the_originals(gate):
    copy = gate.jobs.folder(run(gate, PERSON).job_id) / "inputs/model/deck.txt"
    for folders, may_read in ((["runs", "model"], False), (["runs", "model", "shared"], True)):
        judge = gate.judge(chain(rights(*map(box, folders))))
        assert (judge.may_read(copy), judge.may_read(copy.parents[2] / "result.txt")) == (may_read, True)


def test_a_job_whose_success_was_not_recorded_keeps_its_checkpoint(gate, monkeypatch):
    def failing_at_the_end(job, state, save=Job.save):
        if state.outcome:
            raise PlatformError("the ledger is out of reach")
        save(job, state)

    job = gate.call("chain", {"steps": 5}, AGENT)
    with monkeypatch.context() as patch, pytest.raises(PlatformError):
        patch.setattr(Job, "save", failing_at_the_end)
        take_turn(gate, job.job_id)
    result = take_turn(gate, job.job_id).result
    assert (result["first_step"], result["digest"]) == (5, expected(5))
