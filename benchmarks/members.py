"""An ensemble on every core, as a job, against one single-core run of the same project.

python benchmarks/members.py PROJECT MATERIAL [MEMBERS]

The members' n lies within a tenth of the project's own, so that they cost what the single run does.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from thalweg import open_case, simulate
from thalweg.machine import core_count
from thalweg.runtime.effects import Caller
from thalweg.tools import open_gate


def single_seconds(project: Path) -> float:
    start = time.perf_counter()
    simulate(open_case(project), threads=1)
    return time.perf_counter() - start


def main(project: Path, material: str, members: int) -> None:
    single_seconds(project)  # loads the solver
    singles = [single_seconds(project) for _ in range(2)]
    n = open_case(project).material(material).manning_n
    spread = {"type": "uniform", "min": 0.9 * n, "max": 1.1 * n}
    parameters = [{"kind": "manning_n", "material": material, "distribution": spread}]
    request = {"case": str(project), "parameters": parameters, "samples": members}
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        outcome = open_gate(Path(folder)).call(
            "run_ensemble", request, Caller(name="benchmark", is_person=True), attached=True
        )
        study = time.perf_counter() - start
    assert outcome.status == "succeeded", outcome.message
    single = statistics.median([*singles, single_seconds(project)])
    print(f"One run on one core: {single:.2f} s. {members} members on {core_count()} cores: {study:.1f} s.")
    print(f"That is {study / single:.1f} single runs; the ideal is {members / core_count():g}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2], int(sys.argv[3]) if len(sys.argv) > 3 else 100)
