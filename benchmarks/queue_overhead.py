"""What the queue costs a member, for 1,000 and 10,000 members that do nothing.

python -m benchmarks.queue_overhead [COUNT ...]

"Own" members are done by the job's own process. "Sent" ones each go through the queue to one of two other
runners. Postgres is a throwaway server on a Unix socket, with fsync on.
"""

import os
import sys
import tempfile
import time
from contextlib import nullcontext, suppress
from pathlib import Path

import psutil

from tests.runtime.jobs.crowd import CATALOGUE, postgres, standing_runners
from tests.runtime.jobs.kit import PERSON
from thalweg.runtime.gate import Gate


def server_seconds(url: str | None) -> float:
    if not url:
        return 0.0
    pid = Path(url.partition("host=")[2], "data", "postmaster.pid").read_text().split()[0]
    server, seconds = psutil.Process(int(pid)), 0.0
    for process in (server, *server.children()):
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def study_seconds(gate: Gate, count: int) -> float:
    start = time.perf_counter()
    outcome = gate.call("crowd", {"count": count, "diary": False}, PERSON, attached=True)
    assert len(outcome.result["squares"]) == count
    return time.perf_counter() - start


def report(name: str, counts: list[int], runners: int, url: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        gate = Gate(Path(folder), CATALOGUE)
        if runners:
            gate.jobs.cores = 0
        with standing_runners(gate, runners) if runners else nullcontext():
            study_seconds(gate, 20)
            costs = []
            for count in counts:
                before = server_seconds(url)
                costs.append(study_seconds(gate, count) / count)
                server = f"; Postgres's CPU {1e3 * (server_seconds(url) - before) / count:.2f} ms"
                print(f"{name}, {count:,} members: {1e3 * costs[-1]:.2f} ms each{server if url else ''}")
            print(f"{name}: a member of the largest costs {costs[-1] / costs[0]:.2f} of one of the smallest")
            if url:
                report_idling(gate, url, runners)


def report_idling(gate: Gate, url: str, runners: int, seconds: float = 3.0) -> None:
    """Runners with free cores ask the database for work for as long as any job is unfinished."""
    before = server_seconds(url)
    gate.jobs.wait(gate.call("crowd", {"count": 1, "seconds": seconds, "diary": False}, PERSON).job_id)
    share = (server_seconds(url) - before) / seconds / (runners - 1)  # one has the job
    print(f"A runner that waits for work takes {share:.2%} of one of Postgres's cores")


def main() -> None:
    counts = [int(each) for each in sys.argv[1:]] or [1000, 10_000]
    os.environ.pop("THALWEG_DATABASE_URL", None)
    report("Own", counts, runners=0)
    report("Sent, SQLite", counts, runners=2)
    with postgres(durable=True) as url:
        os.environ["THALWEG_DATABASE_URL"] = url
        report("Sent, Postgres", counts, runners=2, url=url)


if __name__ == "__main__":
    main()
