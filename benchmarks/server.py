"""What a call costs on a running server, and how the server bears many clients.

python benchmarks/server.py

A gated call is set against one that the same server answers without the gate. It exits with 1 on a miss.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx2

from thalweg import write_project
from thalweg.demo import demo_case
from thalweg.runtime.credentials import credential
from thalweg.tools import CATALOGUE, open_gate
from thalweg.tools.schemas import definition

CLIENTS, CALLS = 20, 200
MAX_CALL_SECONDS, MAX_DEFINITION_CHARACTERS = 0.02, 20_000
CASE = "m/Meander.srhhydro"


@contextmanager
def server(workspace: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "thalweg", "serve", "--port", "0", "--workspace", str(workspace)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://\S+", process.stderr.readline())[0]
        finally:
            process.terminate()
    open_gate(workspace).jobs.runners.dismiss()


def client(address: str) -> httpx2.Client:
    headers = {"Authorization": f"Bearer {credential('agent')}"}
    return httpx2.Client(base_url=address, headers=headers, timeout=600, trust_env=False)


def seconds(web: httpx2.Client, address: str) -> list[float]:
    times = []
    for _ in range(CALLS):
        started = time.perf_counter()
        web.get(address).raise_for_status()
        times.append(time.perf_counter() - started)
    return times


def errors_in_a_session(address: str) -> list[str]:
    """One client inspects, validates, runs and lists."""
    calls = [
        ("inspect_project", {"case": CASE}),
        ("run_single_simulation?validate_only=true", {"case": CASE}),
        ("run_single_simulation?wait=true", {"case": CASE}),
        *[("list_jobs", {})] * 7,
    ]
    with client(address) as web:
        outcomes = [web.post(f"/tools/{tool}", json=request).json() for tool, request in calls]
    return [outcome["message"] for outcome in outcomes if outcome["status"] != "succeeded"]


def main() -> None:
    characters = len(json.dumps([definition(operation) for operation in CATALOGUE.values()]))
    print(f"{len(CATALOGUE)} tool definitions: {characters:,} characters")
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as folder:
        os.environ["THALWEG_HOME"] = home
        write_project(demo_case().with_settings(end_time=60), Path(folder, "m"))
        with server(Path(folder)) as address, client(address) as web:
            # The runner has finished starting once it has done a job.
            job = web.post("/tools/run_single_simulation?wait=true", json={"case": CASE}).json()
            assert job["status"] == "succeeded", job["message"]
            gated, bare = (
                seconds(web, f"/jobs/{job['job_id']}"),
                statistics.median(seconds(web, "/approvals")),
            )
            median, slow = statistics.median(gated), statistics.quantiles(gated, n=20)[-1]
            print(
                f"A gated call: {median * 1e3:.1f} ms ({slow * 1e3:.1f} ms at the 95th percentile),", end=" "
            )
            print(f"{median / bare:.1f} x an ungated one")
            started = time.perf_counter()
            with ThreadPoolExecutor(CLIENTS) as pool:
                errors = [
                    each for found in pool.map(errors_in_a_session, [address] * CLIENTS) for each in found
                ]
            took = time.perf_counter() - started
            print(
                f"{CLIENTS} clients, each with a job: {len(errors)} errors in {took:.1f} s", *errors, sep="\n"
            )
        print(f"The audit log is whole, with {open_gate(folder).audit.verify().records:,} records.")
    sys.exit(bool(errors) or median >= MAX_CALL_SECONDS or characters >= MAX_DEFINITION_CHARACTERS)


if __name__ == "__main__":
    main()
