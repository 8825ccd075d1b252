import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.runtime.jobs.crowd import CATALOGUE, diary, standing_runners
from tests.runtime.jobs.kit import PERSON, manifest_of, until
from thalweg.errors import ConfigError, PlatformError
from thalweg.runtime.gate import Gate
from thalweg.runtime.jobs import run_runner
from thalweg.runtime.jobs.execution import Execution
from thalweg.runtime.jobs.store import Job, job_ids, locked

pytestmark = pytest.mark.usefixtures("no_runner")


def crowd_gate(folder):
    gate = Gate(folder, CATALOGUE)
    gate.jobs.cores = 2
    return gate


def take_turn(gate, job_id, report=lambda fraction, message: None):
    """As a runner would, but in this process."""
    job = Job(gate.workspace, job_id)
    with locked(job.lock):
        job.dequeue()
        return Execution(gate, job, report).run()


def attached(gate, **request):
    return gate.call("crowd", request, PERSON, attached=True)


@pytest.fixture(scope="module")
def helped(tmp_path_factory):
    """A gate with one standing runner, and that runner's process."""
    gate = crowd_gate(tmp_path_factory.mktemp("helped"))
    with standing_runners(gate, 1) as (runner,):
        yield gate, runner


def test_members_run_side_by_side_and_come_back_in_order(tmp_path):
    gate, reports = crowd_gate(tmp_path), []
    job_id = gate.call("crowd", {"count": 40, "seconds": 0.01}, PERSON).job_id
    outcome = take_turn(gate, job_id, lambda *report: reports.append(report))
    assert outcome.result["squares"] == [each**2 for each in range(40)]
    assert [line.split()[1] for line in (tmp_path / "diary").read_text().splitlines()[:2]] == ["began"] * 2
    assert any(0 < fraction < 1 and "of 40 runs done; about" in message for fraction, message in reports)
    assert not (gate.jobs.folder(job_id) / "checkpoint").exists()


def test_a_resumed_job_repeats_no_finished_member(tmp_path):
    gate = crowd_gate(tmp_path)
    job = Job(gate.workspace, gate.call("crowd", {"count": 20, "seconds": 0.02}, PERSON).job_id)
    cancelled = take_turn(gate, job.id, lambda fraction, _: fraction > 0.4 and job.cancel_flag.touch())
    assert cancelled.status == "cancelled"
    kept = len(list((job.folder / "checkpoint" / "members").iterdir()))
    (tmp_path / "diary").unlink()
    gate.jobs.resume(job.id, PERSON)
    assert take_turn(gate, job.id).result["squares"] == [each**2 for each in range(20)]
    assert 0 < kept < 20
    assert len(diary(tmp_path, "began")) == 20 - kept


def test_an_error_that_is_no_result_ends_the_job(tmp_path):
    assert attached(crowd_gate(tmp_path), count=5, only_in=0).error_code == "launch_error"


def test_cancelling_reaches_the_members_of_every_runner(helped):
    gate, runner = helped
    root = gate.workspace.root
    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(attached, gate, count=500, seconds=100)
        try:
            until(lambda: {os.getpid(), runner.pid} == {process for process, _ in diary(root, "began")})
        finally:
            gate.jobs.cancel(job_ids(gate.workspace)[0], PERSON)
    assert outcome.result().status == "cancelled"
    until(lambda: sorted(diary(root, "began")) == sorted(diary(root, "ended")), seconds=10)


def test_the_time_of_other_runners_is_charged_to_the_job(helped, monkeypatch):
    gate, _ = helped
    monkeypatch.setattr(gate.jobs, "cores", 0)
    outcome = attached(gate, count=4, seconds=0.2, diary=False)
    assert outcome.result["squares"] == [0, 1, 4, 9]
    assert manifest_of(gate, outcome)["attempts"][0]["cpu_seconds"] >= 0.8


def test_a_runner_that_cannot_do_the_members_leaves_them_to_the_others(helped):
    gate, _ = helped
    outcome = attached(gate, count=30, seconds=0.05, only_in=os.getpid(), diary=False)
    assert outcome.result["squares"] == [each**2 for each in range(30)]
    assert sum("not installed here" in line for line in gate.jobs.log_tail(outcome.job_id)) == 1


def test_the_members_of_a_killed_runner_are_taken_over(helped):
    gate, runner = helped
    root = gate.workspace.root
    (root / "diary").unlink(missing_ok=True)
    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(attached, gate, count=6, seconds=0.4)
        until(lambda: outcome.done() or runner.pid in dict(diary(root, "began")))
        runner.kill()
    assert outcome.result().result["squares"] == [each**2 for each in range(6)]
    assert runner.pid in dict(diary(root, "began"))


@pytest.mark.parametrize(
    ("url", "error"),
    [
        ("mysql://me:hunter2-secret@/x", ConfigError),
        ("postgresql://me:hunter2-secret%zz@/x?host={folder}", ConfigError),
        ("postgresql://me:hunter2-secret@/x?host={folder}", PlatformError),
    ],
)
def test_a_bad_database_url_is_refused_without_being_shown(tmp_path, monkeypatch, url, error):
    monkeypatch.setenv("THALWEG_DATABASE_URL", url.format(folder=tmp_path))
    with pytest.raises(error, match="THALWEG_DATABASE_URL") as caught:
        run_runner(crowd_gate(tmp_path))
    assert "hunter2" not in str(caught.value)
    assert caught.value.__suppress_context__
