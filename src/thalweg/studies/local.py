"""Solving a study's trials in this process, with Thalweg's own engine."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from thalweg.engines import Progress, core_count
from thalweg.errors import ConfigError, ThalwegError
from thalweg.model import Case, Solution
from thalweg.studies.trials import Evaluate, Trial


def local_evaluator(bases: Sequence[Case], workers: int | None = None) -> Evaluate:
    """One trial to a core, or `workers` at a time. The kernels release the GIL, so threads do."""
    from thalweg.engines import embedded

    if workers is not None and workers < 1:
        raise ConfigError(f"a study needs at least one worker, not {workers}")
    count = workers or core_count()

    def evaluate(trials: Sequence[Trial]) -> Iterator[Solution | ThalwegError]:
        abandoned = threading.Event()

        def heed(progress: Progress) -> None:
            if abandoned.is_set():
                raise ThalwegError("the study was stopped")

        def solve(trial: Trial) -> Solution | ThalwegError:
            try:
                return embedded.simulate(trial.case(bases), threads=1, progress=heed)
            except ThalwegError as error:
                return error

        with ThreadPoolExecutor(count) as pool:
            # Only a few are solved ahead of the reader, so results never pile up.
            started = (pool.submit(solve, trial) for trial in trials)
            ahead: deque[Future[Solution | ThalwegError]] = deque(islice(started, 3 * count))
            try:
                while ahead:
                    yield ahead.popleft().result()
                    ahead.extend(islice(started, 1))
            finally:
                abandoned.set()
                pool.shutdown(cancel_futures=True)

    return evaluate
