"""What a job adds to a bare solve, how soon one stops, and how listing grows with the jobs stored.

python benchmarks/jobs.py [PROJECT.srhhydro]

The gate is called as a server calls it: in a process that stays, with a runner kept warm.
"""

import shutil
import statistics
import sys
import tempfile
import time
import timeit
from pathlib import Path

from thalweg.demo import demo_case
from thalweg.formats.srh import write_project
from thalweg.runtime.effects import Caller
from thalweg.runtime.gate import Gate
from thalweg.runtime.jobs.store import Job
from thalweg.tools import open_gate

AGENT, TOOL = Caller(name="http"), "run_single_simulation"


def seconds_besides_solving(gate: Gate, deck: Path) -> float:
    """From the call to the Outcome, less the time stepping, whose scatter would drown the rest."""
    start = time.perf_counter()
    outcome = gate.jobs.wait(gate.call(TOOL, {"case": str(deck)}, AGENT).job_id)
    return time.perf_counter() - start - outcome.metrics["solve_time"].value


def bare_seconds_besides_solving(deck: Path) -> float:
    from thalweg import open_case, simulate

    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        solution = simulate(open_case(deck), Path(folder, "result.nc"))
        return time.perf_counter() - start - solution.run.solve_time


def report_overhead(gate: Gate, deck: Path) -> None:
    pairs = [(seconds_besides_solving(gate, deck), bare_seconds_besides_solving(deck)) for _ in range(4)]
    job, bare = map(statistics.median, zip(*pairs[1:], strict=True))
    print(
        f"Besides stepping, a job takes {job:.2f} s and a bare solve {bare:.2f} s: {job - bare:.2f} s more."
    )
    print(f"A runner's first job takes {pairs[0][0]:.2f} s, since it loads the solver.")


def report_stopping(gate: Gate, deck: Path) -> str:
    job_id = gate.call(TOOL, {"case": str(deck)}, AGENT).job_id
    while not gate.jobs.get(job_id).result["progress"]:
        time.sleep(0.02)
    start = time.perf_counter()
    assert gate.jobs.cancel(job_id, AGENT).status == "cancelled"
    print(f"Cancelling takes {time.perf_counter() - start:.2f} s.")
    late = gate.jobs.wait(gate.call(TOOL, {"case": str(deck), "time_limit_seconds": 0.5}, AGENT).job_id)
    assert late.error_code == "limit_exceeded"
    ran = Job(gate.workspace, late.job_id).state().attempts[-1].seconds
    print(f"A time limit acts {ran - 0.5:.2f} s late.")
    return job_id


def report_listing(gate: Gate, job_id: str) -> None:
    model = Job(gate.workspace, job_id).state()

    def milliseconds(**request: str) -> float:
        return 1000 * min(timeit.repeat(lambda: gate.call("list_jobs", request, AGENT), number=1, repeat=3))

    for first, last in ((0, 100), (100, 10_000)):
        for number in range(first, last):
            job = Job(gate.workspace, f"20200101-000000-{number:08x}")
            job.private.mkdir()
            job.save(model.changed(job_id=job.id))
        page, running, search = milliseconds(), milliseconds(status="running"), milliseconds(status="failed")
        print(
            f"{last:>6,} jobs: a page {page:.0f} ms, those running {running:.0f} ms, a search {search:.0f} ms"
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        gate, model = open_gate(folder), Path(folder, "model")
        if given := next(map(Path, sys.argv[1:]), None):
            deck = shutil.copytree(given.parent, model) / given.name
        else:
            deck = write_project(demo_case(), model)
        with gate.jobs.runners.kept_warm():
            report_overhead(gate, deck)
            job_id = report_stopping(gate, deck)
        report_listing(gate, job_id)


if __name__ == "__main__":
    main()
