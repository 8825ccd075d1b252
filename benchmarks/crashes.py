"""Kill runners at random over a queue of simulations, and compare the results with undisturbed ones.

python benchmarks/crashes.py [KILLS [JOBS]]
"""

import json
import random
import sys
import tempfile
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

from thalweg.outcome import Outcome
from thalweg.runtime.effects import Caller
from thalweg.runtime.gate import Gate
from thalweg.runtime.jobs.records import Attempt, now
from thalweg.runtime.jobs.store import Job

AGENT = Caller(name="cli")


def trial(gate: Gate, tool: str, requests: list[dict], kills: int, seconds_between: float) -> list[Outcome]:
    """Each job's Outcome. Three kills in four hit a runner at work; the fourth may hit one starting."""
    chance, jobs, killed = random.Random(0), gate.jobs, {}
    ids = [gate.call(tool, request, AGENT).job_id for request in requests]

    def attempts(job_id: str) -> list[Attempt]:
        return Job(gate.workspace, job_id).state().attempts

    while len(killed) < kills:
        assert jobs.newest("pending") or jobs.newest("running"), f"the jobs ran out after {len(killed)} kills"
        working = [each.process for job_id in ids for each in attempts(job_id) if not each.end]
        victims = {*(jobs.runners.processes() if len(killed) % 4 == 3 else working)} - {*killed}
        time.sleep(chance.uniform(0, 2 * seconds_between) if victims else 0.05)
        with suppress(psutil.NoSuchProcess, IndexError):
            victim = psutil.Process(chance.choice(sorted(victims)))
            killed[victim.pid] = now()
            victim.kill()
    outcomes = [jobs.wait(job_id, 600) for job_id in ids]
    jobs.runners.dismiss()
    assert all(each.status == "succeeded" for each in outcomes), [each.message for each in outcomes]
    processes = psutil.process_iter(["cmdline"])
    left = [each for each in processes if str(gate.workspace.root) in (each.info["cmdline"] or ())]
    assert not left, f"processes were left: {left}"
    for job_id in ids:
        for earlier, later in pairwise(attempts(job_id)):
            assert killed.get(earlier.process, now()) < later.started, f"{job_id} ran twice at once"
    gate.audit.verify()
    return outcomes


def fields(gate: Gate, outcome: Outcome) -> list[bytes]:
    import h5py

    (result,) = (each.path for each in outcome.artifacts if each.kind == "result")
    with h5py.File(gate.workspace.root / result) as file:
        return [file[name][...].tobytes() for name in ("wse", "depth", "velocity_x", "velocity_y")]


def main(kills: int = 50, count: int = 20) -> None:
    from thalweg.demo import demo_case
    from thalweg.formats.srh import write_project
    from thalweg.tools import open_gate

    with tempfile.TemporaryDirectory() as folder:
        gate, case = open_gate(folder), demo_case()
        deck = str(write_project(case, Path(folder, "model")))
        edits = (
            {"kind": "manning_n", "material": case.materials[0].id, "value": 0.03 + number / 1000}
            for number in range(count)
        )
        requests = [{"case": deck, "threads": 1, "set": [edit]} for edit in edits]
        disturbed = trial(gate, "run_single_simulation", requests, kills, seconds_between=1.0)
        calm = trial(gate, "run_single_simulation", requests, kills=0, seconds_between=0)
        same = sum(fields(gate, a) == fields(gate, b) for a, b in zip(disturbed, calm, strict=True))
        manifests = (gate.jobs.folder(each.job_id) / "run_manifest.json" for each in disturbed)
        attempts = [attempt for path in manifests for attempt in json.loads(path.read_text())["attempts"]]
    crashed = sum(attempt["end"] == "crashed" for attempt in attempts)
    resumed = sum(attempt["checkpoint_time"] > 0 for attempt in attempts)
    print(f"{kills} kills cut {crashed} attempts short; {resumed} attempts began from a checkpoint.")
    print(f"{same} of {count} results are bit for bit those of undisturbed runs. No process was left.")
    sys.exit(same != count)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
