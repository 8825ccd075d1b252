import os
import shutil

import pytest

from tests.runtime.jobs.kit import AGENT, PERSON
from thalweg.runtime import stamps

pytestmark = pytest.mark.usefixtures("no_runner")


def run(gate, **arguments):
    call = ("chain", {"out": "Ö.txt", **arguments}, PERSON)
    if (outcome := gate.call(*call, attached=True)).status == "needs_approval":
        gate.decide(outcome.result["approval"]["id"], True, "a test")
        return gate.call(*call, attached=True)
    return outcome


@pytest.mark.parametrize("tool", ["get_job", "wait_for_job", "cancel_job"])
def test_a_job_says_what_became_of_a_file_and_does_not_offer_it(gate, tool):
    first, path = run(gate), gate.workspace.root / "Ö.txt"

    def fate():
        outcome = gate.call(tool, {"job_id": first.job_id}, AGENT)
        assert [each.kind for each in outcome.artifacts] == ["log", "manifest"]
        assert [each["path"] for each in outcome.result["lost_files"]] == ["Ö.txt"]
        return outcome.message.removeprefix("Chained. Since the job ended: Ö.txt was ")

    run(gate, steps=2)
    last = run(gate, steps=3)
    assert fate() == f"replaced by job {last.job_id}."
    path.write_text("x" * path.stat().st_size)
    assert fate() == "changed."
    path.unlink()
    assert fate() == "removed."


def test_a_file_is_read_again_only_when_its_time_changes(gate, monkeypatch):
    outcome, hashed, sha256_of = run(gate), [], stamps.sha256_of
    monkeypatch.setattr(stamps, "sha256_of", lambda path: hashed.append(path.name) or sha256_of(path))
    assert (gate.jobs.get(outcome.job_id), hashed) == (outcome, [])
    os.utime(gate.workspace.root / "Ö.txt", (1, 1))
    assert [gate.jobs.get(outcome.job_id) for _ in range(2)] == [outcome] * 2
    assert hashed == ["Ö.txt"]


def test_a_job_whose_results_went_with_its_folder_has_failed_until_they_are_back(gate, tmp_path):
    request = {"idempotency_key": "a"}
    done, elsewhere = gate.call("chain", request, PERSON, attached=True), run(gate)
    about = {"job_id": done.job_id}
    gate.workspace.runs.rename(tmp_path / "aside")
    replies = [gate.call(tool, about, AGENT) for tool in ("get_job", "wait_for_job", "cancel_job")]
    for outcome in (*replies, gate.call("chain", request, PERSON)):
        assert (outcome.status, outcome.error_code, outcome.artifacts) == ("failed", "format_error", [])
        assert outcome.message.replace("\\", "/").startswith(f"runs/{done.job_id}: ")
        assert "Restore the folder" in outcome.message
    assert gate.call("summarize_artifacts", about, AGENT).result["job_status"] == "failed"
    assert "send its request again" in gate.call("resume_job", about, PERSON).message
    for status, job in {"failed": done, "succeeded": elsewhere}.items():
        assert [each.job_id for each in gate.jobs.newest(status)] == [job.job_id]

    (tmp_path / "aside").rename(gate.workspace.runs)
    assert gate.jobs.get(done.job_id) == done


def test_the_list_doubts_a_job_that_has_lost_a_result(gate):
    run(gate)
    (gate.workspace.root / "Ö.txt").write_text("another's")
    assert gate.call("list_jobs", {}, AGENT).result["jobs"][0]["doubt"] == "files replaced"
    (gate.workspace.root / "Ö.txt").unlink()
    (job,) = gate.call("list_jobs", {}, AGENT).result["jobs"]
    assert (job["status"], job["doubt"]) == ("succeeded", "files removed")


def test_a_job_stops_when_its_folder_is_removed(gate):
    def remove(fraction, message):
        shutil.rmtree(gate.workspace.runs, ignore_errors=True)

    outcome = gate.call("chain", {"fault": "spin"}, PERSON, attached=True, report=remove)
    assert f"{outcome.job_id}: the job's folder was removed before the job ended" in outcome.message
