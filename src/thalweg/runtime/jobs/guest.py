"""A runner's work on the members of other processes' jobs."""

import platform
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, NoReturn

from thalweg.errors import ThalwegError
from thalweg.runtime.jobs.board import Board, Stopped
from thalweg.runtime.jobs.execution import job_context, run_tool
from thalweg.runtime.jobs.store import Job
from thalweg.runtime.operation import Context, Work

if TYPE_CHECKING:
    from thalweg.runtime.gate import Gate

_JOBS_KEPT_READY = 4


class _Found(BaseException):
    """Ends a tool's run at the point where it says how its members are solved."""

    def __init__(self, work: Work) -> None:
        self.work = work


class Guest:
    """Works on one member for each core. Only the thread that has the runner's turn calls it."""

    def __init__(self, gate: "Gate", leaving: threading.Event) -> None:
        self._gate, self._leaving, self._cores = gate, leaving, gate.jobs.cores
        self._pool = ThreadPoolExecutor(self._cores)
        self._running: frozenset[Future[None]] = frozenset()
        self._declined: set[Board] = set()
        self._ready = lru_cache(_JOBS_KEPT_READY)(self._prepare)

    @property
    def is_busy(self) -> bool:
        return not all(each.done() for each in self._running)

    def answer(self, board: Board) -> None:
        """Begin a member as soon as a core is free. If this runner dies, the board has the member back."""
        if len(self._running) >= self._cores:
            self._running = frozenset(wait(self._running, return_when="FIRST_COMPLETED").not_done)
        if board in self._declined or not self._is_wanted(board):
            return
        try:
            board.check_version()
            self._running |= {self._pool.submit(self._work, board, *self._ready(board.job))}
        except Exception as error:
            self._decline(board, error)

    def finish(self) -> None:
        wait(self._running)

    def _prepare(self, job: Job) -> tuple[Work, Context]:
        def found(context: Context, work: Work, expected: int | None) -> NoReturn:
            raise _Found(work)

        spec = job.spec()
        context = job_context(self._gate, job, spec, before_publishing=_refuse, gather=found)
        try:
            run_tool(spec, context)
        except _Found as stop:
            return stop.work, context
        raise ThalwegError(f"its {spec.tool} has no members")

    def _work(self, board: Board, work: Work, context: Context) -> None:
        def heed(fraction: float | None, message: str) -> None:
            if not self._is_wanted(board):
                raise Stopped("the job was stopped")

        try:
            board.work_on_next(work, replace(context, report=heed, facts={}), is_guest=True)
        except Exception as error:
            self._decline(board, error)

    def _is_wanted(self, board: Board) -> bool:
        return board.is_up() and not self._leaving.is_set()

    def _decline(self, board: Board, error: Exception) -> None:
        """The fault may be this machine's alone. If not, the job's own process will meet it too."""
        if self._is_wanted(board) and board not in self._declined:
            self._declined.add(board)
            board.job.log(f"A runner on {platform.node()} leaves these runs to the others: {error}")


def _refuse(*paths: object) -> NoReturn:
    raise ThalwegError("only a job's own process may publish its files")
