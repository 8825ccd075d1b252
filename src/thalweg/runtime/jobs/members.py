"""A job's members as its own process sees them: it works on them with every core, and calls for help."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from thalweg.runtime.jobs.board import Board, Stopped, result_of
from thalweg.runtime.jobs.store import Job
from thalweg.runtime.operation import Context, Work

TEND_SECONDS, REVIEW_SECONDS = 0.02, 0.5
CALLS_A_RUNNER = 2  # one to answer, and one ready behind it
OPEN_A_TAKER = 8  # few, so that no step's cost grows with the batch


class Members:
    """One attempt's. `charge` takes the CPU seconds that other runners spend."""

    def __init__(
        self, job: Job, context: Context, work: Work, expected: int | None, charge: Callable[[float], None]
    ) -> None:
        self.job, self.context, self.work, self.charge = job, context, work, charge
        self._expected, self._batches = expected or 0, set[_Batch]()
        self._asked, self._solved, self._began = 0, 0, time.monotonic()

    def __call__(self, tasks: Sequence[str]) -> Iterator[Path]:
        missing = [task for task in dict.fromkeys(tasks) if not result_of(self.job.folder, task).exists()]
        self._asked += len(tasks)
        batch = _Batch(self, missing)
        self._batches.add(batch)
        try:
            batch.start()
            for task in tasks:
                result = result_of(self.job.folder, task)
                while True:
                    is_ready = result.exists()
                    batch.tend()
                    self._report(batch, len(missing))
                    if is_ready:
                        break
                    batch.wait()
                yield result
        finally:
            self._solved += len(missing)
            self._batches.discard(batch)
            batch.close()

    def close(self) -> None:
        """For a tool that ended without reading a batch to its end."""
        while self._batches:
            self._batches.pop().close()

    def _report(self, batch: "_Batch", missing: int) -> None:
        left = max(0.0, batch.left - batch.headway)
        total, done = max(self._expected, self._asked), self._asked - left
        message = f"{self._asked - batch.left:,} of {'about ' * (total > self._asked)}{total:,} runs done"
        if (solved := self._solved + missing - left) > 0 and total > done:
            message += f"; about {_in_words((time.monotonic() - self._began) / solved * (total - done))} left"
        self.context.report(done / total, message)


class _Batch:
    def __init__(self, members: Members, tasks: Sequence[str]) -> None:
        self._members, self._board = members, Board.create(members.job)
        self._unposted = deque(enumerate(tasks))
        self._closed, self._news = threading.Event(), threading.Event()
        self._fractions = [0.0] * min(members.context.gate.jobs.cores, len(tasks))  # of each thread's member
        self._threads: list[threading.Thread] = []
        self._error: BaseException | None = None
        self._calls, self._tend_at, self._review_at = 0, 0.0, 0.0
        self.left = len(tasks)

    def start(self) -> None:
        self.tend()
        for place in range(len(self._fractions)):
            thread = threading.Thread(target=self._work, args=(place,), daemon=True)
            thread.start()
            self._threads.append(thread)

    def wait(self) -> None:
        self._news.wait(TEND_SECONDS)

    @property
    def headway(self) -> float:
        """Of the members under way here, in members."""
        return sum(self._fractions)

    def tend(self) -> None:
        """Keep the board supplied, and take back what dead runners had."""
        if self._error:
            raise self._error
        board, moment, threads = self._board, time.monotonic(), len(self._fractions)
        if moment >= self._review_at and self.left:
            board.reopen_abandoned()
            self._calls = CALLS_A_RUNNER * self._members.context.gate.jobs.runners.count_standing()
            self._review_at = moment + max(REVIEW_SECONDS, 20 * (time.monotonic() - moment))
        if moment >= self._tend_at or self._news.is_set():
            self._news.clear()
            waiting = len(board.open())
            while self._unposted and waiting < OPEN_A_TAKER * (threads + self._calls):
                board.post(*self._unposted.popleft())
                waiting += 1
            self.left = min(self.left, len(self._unposted) + len({*board.open(), *board.taken()}))
            if self._calls:
                board.call_for(min(self._calls, waiting, self.left - threads))
            self._members.charge(board.collect_spent())
            self._tend_at = moment + TEND_SECONDS

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            self._members.charge(self._board.collect_spent())
            self._board.take_down()
            for thread in self._threads:
                thread.join()
            self._board.close()

    def _work(self, place: int) -> None:
        def heed(fraction: float | None, message: str) -> None:
            if self._closed.is_set() or self._members.job.cancel_flag.exists():
                raise Stopped("the job was stopped")
            self._fractions[place] = min(fraction or 0.0, 0.99)

        job_context = self._members.context
        try:
            while not self._closed.is_set():
                context = replace(job_context, report=heed, facts={})
                if self._board.work_on_next(self._members.work, context, is_guest=False):
                    job_context.facts.update(context.facts)  # one member speaks for all in the manifest
                    self._fractions[place] = 0.0
                    self._news.set()
                else:
                    self._closed.wait(TEND_SECONDS)
        except Stopped:
            pass  # the job's own thread learns why from its next report
        except BaseException as error:
            self._error = error


def _in_words(seconds: float) -> str:
    """Rounded, since each new wording is a line of the job's log."""
    if seconds < 90:
        return f"{max(5, 5 * round(seconds / 5))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
