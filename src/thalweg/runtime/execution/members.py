"""A job's members: independent tasks that run side by side, and whose results are its checkpoint."""

import hashlib
import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Protocol

from thalweg import windows
from thalweg.runtime.operation import Task, Work
from thalweg.runtime.progress import Report, Stopped

_POLL_SECONDS = 0.05

Finished = tuple[bytes, float]  # a member's result, and the CPU seconds that it took outside this process


class Pool(Protocol):
    """Where members run."""

    def capacity(self) -> int:
        """How many members it can run at once, just now."""

    def start(self, task: str, earlier: bytes | None) -> Future[Finished]: ...

    def partly_done(self) -> float:
        """The sum of the fractions done of the members that are under way, if it knows them."""

    def close(self) -> None:
        """Stop the members that are under way, and drop those that wait."""


class LocalPool:
    """Runs members on `cores` threads of this process."""

    def __init__(self, work: Work, cores: int) -> None:
        self._work, self._cores, self._threads = work, cores, ThreadPoolExecutor(cores)
        self._fractions: dict[str, float] = {}
        self._is_closed = False

    def capacity(self) -> int:
        return self._cores

    def start(self, task: str, earlier: bytes | None) -> Future[Finished]:
        return self._threads.submit(self._run, task, earlier)

    def partly_done(self) -> float:
        return sum(self._fractions.copy().values())

    def close(self) -> None:
        self._is_closed = True
        self._threads.shutdown(cancel_futures=True)

    def _run(self, task: str, earlier: bytes | None) -> Finished:
        def report(fraction: float | None, message: str) -> None:
            if self._is_closed:
                raise Stopped("the job was stopped")
            self._fractions[task] = min(fraction or 0.0, 0.99)

        try:
            return self._work(task, earlier, report), 0.0
        finally:
            self._fractions.pop(task, None)


class Members:
    """One attempt's members. Their results are kept in `folder`, so that no later attempt repeats them.

    `expected` is the likely number of tasks in all, and `charge` takes the CPU seconds spent elsewhere.
    """

    def __init__(
        self, folder: Path, pool: Pool, report: Report, expected: int | None, charge: Callable[[float], None]
    ) -> None:
        self._folder, self._pool, self._report, self._charge = folder, pool, report, charge
        self._running: dict[Future[Finished], Path] = {}
        self._expected, self._asked, self._solved, self._began = expected or 0, 0, 0, time.monotonic()
        windows.check_length(self._result("").with_suffix(".partial"))
        folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, tasks: Sequence[Task]) -> Iterator[Path]:
        """Yield the file that holds each task's result, in the tasks' order."""
        waiting = deque(task for task in dict.fromkeys(tasks) if not self._result(task.text).exists())
        self._asked += len(tasks)
        for task in tasks:
            result = self._result(task.text)
            self._advance(waiting, 0)
            while not result.exists():
                self._advance(waiting, _POLL_SECONDS)
            yield result

    def close(self) -> None:
        """Stop the members that are under way, and keep the results of those that finished."""
        self._pool.close()
        for future in list(self._running):
            if future.done() and not future.cancelled() and not future.exception():
                self._save(future)

    def _advance(self, waiting: deque[Task], seconds: float) -> None:
        capacity = self._pool.capacity()
        # Enough are started to keep every core busy, and few enough that results never pile up in memory.
        while waiting and len(self._running) < 2 * capacity + 4:
            text, after = waiting.popleft()
            earlier = self._result(after).read_bytes() if after else None
            self._running[self._pool.start(text, earlier)] = self._result(text)
        for future in wait(self._running, seconds, "FIRST_COMPLETED").done:
            self._save(future)
        self._report_progress(len(waiting) + len(self._running), capacity)

    def _save(self, future: Future[Finished]) -> None:
        path, (result, seconds) = self._running.pop(future), future.result()
        self._charge(seconds)
        draft = path.with_suffix(".partial")
        with draft.open("wb") as file:
            file.write(result)
            file.flush()
            os.fsync(file.fileno())  # a resume trusts any result that has its name
        windows.replace(draft, path)
        self._solved += 1

    def _report_progress(self, left: int, capacity: int) -> None:
        total, whole, part = max(self._expected, self._asked), self._asked - left, self._pool.partly_done()
        message = f"{whole:,} of {'about ' * (total > self._asked)}{total:,} runs done"
        if not capacity:
            message += "; waiting for the cluster to have a worker"
        elif self._solved + part > 0 and total > whole + part:
            pace = (time.monotonic() - self._began) / (self._solved + part)
            message += f"; about {_in_words(pace * (total - whole - part))} left"
        self._report((whole + part) / total, message)

    def _result(self, task: str) -> Path:
        """Another version of Thalweg might give another answer, so its results have other names."""
        return self._folder / hashlib.sha256(f"{thalweg_version()} {task}".encode()).hexdigest()[:32]


@cache
def thalweg_version() -> str:
    """The installed version, which a cluster's workers must share."""
    return version("thalweg")


def _in_words(seconds: float) -> str:
    """Rounded, since each new wording is a line of the job's log."""
    if seconds < 90:
        return f"{max(5, 5 * round(seconds / 5))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
