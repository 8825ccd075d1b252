"""The process that runs jobs, one at a time. DBOS gives each to one runner, and takes back a dead one's.

Clients leave tickets in a folder and runners pass them to DBOS. So a client needs neither the database nor
the time to import its driver, and no crash can fall between storing a job and queueing it.
"""

import shutil
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING

from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID

from thalweg.errors import PlatformError, ThalwegError
from thalweg.runtime.jobs.execution import Execution
from thalweg.runtime.jobs.store import RESERVE_BYTES, Job, locked, tickets
from thalweg.runtime.logs import log
from thalweg.runtime.workspace import Workspace

if TYPE_CHECKING:
    from thalweg.runtime.gate import Gate

QUEUE = "jobs"
WORKFLOW_VERSION = "1"  # DBOS's default is a hash of the source, which would strand jobs at each upgrade
POLL_SECONDS, REVIEW_SECONDS = 0.03, 1.0


def database_url(workspace: Workspace) -> str:
    path = workspace.state / "jobs.sqlite"
    with closing(sqlite3.connect(path, timeout=30)) as database:
        database.execute("PRAGMA journal_mode=WAL")
    return f"sqlite:///{path}"


class Runner:
    """DBOS is one to a process, and so is this. `abandon` ends the process, to be rid of a stuck tool."""

    def __init__(
        self, gate: "Gate", seat: str | None = None, abandon: Callable[[], None] | None = None
    ) -> None:
        self._gate, self._workspace, self._runners = gate, gate.workspace, gate.jobs.runners
        self._seat, self._seat_lock = self._runners.take_seat(seat)
        self._abandon = abandon
        self._busy, self._leaving = threading.Lock(), threading.Event()
        self._execution: Execution | None = None
        self._passed_on: set[str] = set()

    def run(self, idle_seconds: float | None) -> None:
        try:
            self._launch()
            self._serve(idle_seconds)
        finally:
            self._leaving.set()
            while not self._busy.acquire(timeout=0.05):
                if execution := self._execution:
                    execution.hand_back()
            self._busy.release()
            DBOS.destroy(destroy_registry=True)
            self._seat_lock.release()

    def _launch(self) -> None:
        with locked(self._runners.folder / "database"):  # two that create its tables at once would clash
            DBOS(
                config={
                    "name": "thalweg",
                    "system_database_url": database_url(self._workspace),
                    "application_version": WORKFLOW_VERSION,
                    "executor_id": self._seat,
                    "serializer": DBOSPortableJSONSerializer(),
                    "log_level": "ERROR",
                }
            )

            # Execution counts crashes itself, since it knows which of them came after headway.
            @DBOS.workflow(name="job", max_recovery_attempts=None)
            def workflow(ticket: str) -> None:
                self._take_turn(ticket)

            self._workflow = workflow
            DBOS.launch()
            DBOS.register_queue(QUEUE, worker_concurrency=1)
        self._runners.report_ready(self._seat)

    def _serve(self, idle_seconds: float | None) -> None:
        needed_at, review_at = time.monotonic(), 0.0
        while self._runners.folder.exists():
            waiting, moment = tickets(self._workspace), time.monotonic()
            if waiting:
                needed_at = moment
                if moment >= review_at and not self._busy.locked():
                    self._review(waiting[0])
                    review_at = moment + REVIEW_SECONDS
                self._pass_on(waiting)
                if not self._busy.locked():
                    DBOS.wake_queue(QUEUE)
            elif idle_seconds is not None:
                is_spare = moment > needed_at + idle_seconds and not self._runners.is_kept_warm(self._seat)
                if is_spare or self._runners.is_dismissed():
                    return
            time.sleep(POLL_SECONDS * (1 + len(waiting) / 100))

    def _pass_on(self, waiting: list[str]) -> None:
        for ticket in waiting:
            if ticket not in self._passed_on and not self._disk_is_full():
                with SetWorkflowID(ticket):  # DBOS ignores an id that it has
                    DBOS.enqueue_workflow(QUEUE, self._workflow, ticket)
        self._passed_on = set(waiting)

    def _review(self, oldest: str) -> None:
        """Find out why jobs wait while this runner is free."""
        if self._disk_is_full():
            return
        with self._runners.seating():
            if empty := self._runners.empty_seats():
                DBOS.recover_workflows(empty)
        status = DBOS.get_workflow_status(oldest)
        if not status:
            self._passed_on.discard(oldest)
        elif status.status not in ("ENQUEUED", "PENDING"):  # its turn ended with no end on record
            job = Job.of_ticket(self._workspace, oldest)
            with locked(job.lock, 0) as idle:
                if idle and oldest in job.tickets():
                    job.renew_ticket()

    def _disk_is_full(self) -> bool:
        """If it is, the database can't give out jobs, so those that wait are failed."""
        if is_full := shutil.disk_usage(self._workspace.state).free < RESERVE_BYTES:
            self._runners.fail_waiting_jobs(
                PlatformError(f"the disk that holds {self._workspace.root} is full")
            )
        return is_full

    def _take_turn(self, ticket: str) -> None:
        job = Job.of_ticket(self._workspace, ticket)
        if ticket not in job.tickets():
            return
        with self._busy, locked(job.lock):
            if ticket not in job.tickets():
                return
            try:
                if not job.exists() or (state := job.state()).outcome:
                    job.dequeue()
                elif state.status == "running" or self._leaving.is_set():
                    # Behind the others, so that a job that kills runners holds up no queue, and so that
                    # a spell of crashes from some other cause isn't all blamed on one job.
                    job.enqueue(state.with_open_attempt(end="crashed"))
                else:
                    self._execution = Execution(self._gate, job, on_stuck=self._give_up)
                    self._execution.run()
            except (OSError, ThalwegError) as error:  # its own records can't be read or written
                log(self._workspace, "fault", "", error, job_id=job.id)
                job.dequeue()
            finally:
                self._execution = None

    def _give_up(self) -> None:
        if self._abandon:
            self._leaving.set()
            self._seat_lock.release()
            self._abandon()
