"""A study's trials as the members of one job.

Another runner gets the study's cases by running the tool from the top until it calls `job_evaluator`.
So a tool calls that once, before it writes anything, with cases that depend on its request and inputs alone.
"""

import hashlib
from collections.abc import Iterator, Sequence

from thalweg.errors import SolverError, ThalwegError
from thalweg.formats import ugrid
from thalweg.model import Case, Solution
from thalweg.runtime.operation import Context
from thalweg.runtime.planner import Planner
from thalweg.studies.trials import Evaluate, Trial
from thalweg.tools.engines import EngineName, plan_engine, solve


def plan_trials(engine: EngineName, bases: Sequence[Case], count: int, planner: Planner) -> None:
    """Check the cases, and declare the programs and the spend of `count` runs in all."""
    for base in bases:
        plan_engine(engine, base, planner, runs=count / len(bases))


def job_evaluator(
    engine: EngineName, bases: Sequence[Case], context: Context, expected: int | None = None
) -> Evaluate:
    """`expected` is the likely number of runs in all, for the estimate of a study of several batches."""

    def evaluate(trials: Sequence[Trial]) -> Iterator[Solution | ThalwegError]:
        for trial in trials:
            path = (
                context.output("checkpoint") / f"{hashlib.sha256(repr(trial).encode()).hexdigest()[:20]}.nc"
            )
            path.parent.mkdir(exist_ok=True)
            try:
                if not path.exists():
                    solve(engine, trial.case(bases), context, path, threads=1)
            except SolverError as error:
                yield error
            else:
                yield ugrid.read_solution(path)

    return evaluate
