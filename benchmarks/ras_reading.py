"""The memory that a summary of a 2 GB plan HDF takes, and the time to read a mesh and its maxima.

python -m benchmarks.ras_reading [--rashdf PYTHON] [PLAN.hdf ...]

PYTHON is an interpreter that has rashdf. Each reader is timed in its own process, after its imports, on a
generated plan and on any that are named. Memory is read from /proc, so that figure needs Linux.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.formats.ras.plan_files import write_plan

MOST_MEMORY = 500  # MB

_SUMMARY = """
from thalweg.runtime.effects import Caller
from thalweg.tools import open_gate
outcome = open_gate(path.parent).call("extract_result_metrics", {"result": path.name}, Caller(name="cli"))
assert outcome.status == "succeeded", outcome.message
print(int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6)
"""
_THALWEG = """
from thalweg import open_solution
def read():
    solution = open_solution(path)
    return solution.mesh, solution.peaks
"""
# The least that gives the same: cell outlines, and the two maxima as plain tables.
_RASHDF = """
from rashdf import RasGeomHdf, RasPlanHdf
def read():
    with RasGeomHdf(path) as geometry, RasPlanHdf(path) as plan:
        return geometry.mesh_cell_polygons(), plan.mesh_max_ws(), plan.mesh_max_face_v()
"""
_TIMING = "import timeit; print(min(timeit.repeat(read, number=1, repeat=3)))"


def measure(python: str, script: str, path: Path) -> float:
    script = f"import sys; from pathlib import Path; path = Path(sys.argv[1])\n{script}"
    return float(subprocess.run([python, "-c", script, path], check=True, stdout=subprocess.PIPE).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rashdf", metavar="PYTHON")
    parser.add_argument("plans", nargs="*", type=Path)
    options, met = parser.parse_args(), True
    with tempfile.TemporaryDirectory() as folder:
        if options.rashdf:
            for path in [write_plan(Path(folder, "small.p01.hdf"), 100, 100, table_rows=12), *options.plans]:
                ours = measure(sys.executable, _THALWEG + _TIMING, path)
                theirs = measure(options.rashdf, _RASHDF + _TIMING, path)
                print(f"{path.name}: {ours:.3f} s, rashdf {theirs:.3f} s, {theirs / ours:.1f} times as fast")
                met &= ours < theirs
        path = write_plan(Path(folder, "large.p01.hdf"), 1000, 500, times=335, table_rows=12)
        memory = measure(sys.executable, _SUMMARY, path)
        print(f"A summary of {path.stat().st_size / 1e9:.2f} GB, 500,000 cells, took {memory:.0f} MB.")
    sys.exit(0 if met and memory < MOST_MEMORY else "A target was missed.")


if __name__ == "__main__":
    main()
