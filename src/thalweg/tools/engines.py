"""The one table of engines, which every tool that solves a case goes through."""

from pathlib import Path
from typing import Literal

from thalweg.engines import Progress
from thalweg.model import Case, Solution
from thalweg.runtime.operation import Context
from thalweg.runtime.planner import Planner

EngineName = Literal["embedded", "srh2d"]


def plan_engine(name: EngineName, case: Case, planner: Planner) -> None:
    """Check the case for an engine, and declare the programs and the spend of one run."""
    from thalweg.engines import embedded

    embedded.check(case)
    cost = embedded.estimate(case)
    planner.spend(cost.cpu_seconds, cost.disk_bytes)


def solve(name: EngineName, case: Case, context: Context, result: Path, *, threads: int | None) -> Solution:
    """Solve a case in a job, leaving a UGRID file at `result`."""
    from thalweg.engines import embedded

    def report(progress: Progress) -> None:
        context.report(progress.fraction, progress.stage)

    context.facts["engine"] = embedded.ENGINE
    checkpoints = context.folder / "checkpoint"
    return embedded.simulate(case, result, threads=threads, progress=report, checkpoints=checkpoints)
