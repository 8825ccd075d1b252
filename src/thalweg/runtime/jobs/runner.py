"""The process that runs jobs, one at a time. DBOS gives each to one runner, and takes back a dead one's.

Clients leave tickets in a folder and runners pass them to DBOS. So a client needs neither the database nor
the time to import its driver, and no crash can fall between storing a job and queueing it.
A job with members leaves calls in the same way, and a runner that is given one takes a member.
"""

import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID
from filelock import FileLock, Timeout

from thalweg.errors import PlatformError, ThalwegError
from thalweg.runtime.jobs.board import Board, calls, withdraw
from thalweg.runtime.jobs.database import check_reachable, database_settings, shared_url
from thalweg.runtime.jobs.execution import Execution
from thalweg.runtime.jobs.guest import Guest
from thalweg.runtime.jobs.store import RESERVE_BYTES, Job, locked, tickets
from thalweg.runtime.logs import log

if TYPE_CHECKING:
    from thalweg.runtime.gate import Gate

QUEUE = "jobs"
WORKFLOW_VERSION = "1"  # DBOS's default is a hash of the source, which would strand jobs at each upgrade
POLL_SECONDS, REVIEW_SECONDS = 0.03, 1.0


class Runner:
    """DBOS is one to a process, and so is this. `abandon` ends the process, to be rid of a stuck tool."""

    def __init__(
        self, gate: "Gate", seat: str | None = None, abandon: Callable[[], None] | None = None
    ) -> None:
        self._gate, self._workspace, self._runners = gate, gate.workspace, gate.jobs.runners
        check_reachable()
        self._seat, self._seat_lock = self._runners.take_seat(seat)
        self._abandon = abandon
        self._busy, self._leaving = threading.Lock(), threading.Event()
        self._execution: Execution | None = None
        self._passed_on: set[str] = set()
        self._guest = Guest(gate, self._leaving)
        # One runner passes on every call; were all to do so, the database's load would grow as their square.
        name = "calls-postgres" if shared_url() else "calls"
        self._passes_calls = FileLock(self._runners.folder / name, thread_local=False)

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
            self._guest.finish()
            DBOS.destroy(destroy_registry=True)
            self._passes_calls.release()
            self._seat_lock.release()

    def _launch(self) -> None:
        with locked(self._runners.folder / "database"):  # two that create its tables at once would clash
            url, schema = database_settings(self._workspace)
            DBOS(
                config={
                    "name": "thalweg",
                    "system_database_url": url,
                    "dbos_system_schema": schema,
                    "sys_db_pool_size": 3,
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

            @DBOS.workflow(name="member", max_recovery_attempts=None)
            def member_workflow(call: str) -> None:
                self._answer(call)

            self._job_workflow, self._member_workflow = workflow, member_workflow
            DBOS.launch()
            DBOS.register_queue(QUEUE, worker_concurrency=1)
        self._runners.report_ready(self._seat)

    def _serve(self, idle_seconds: float | None) -> None:
        needed_at, review_at = time.monotonic(), 0.0
        while self._runners.folder.exists():
            waiting, asking, moment = tickets(self._workspace), calls(self._workspace), time.monotonic()
            if waiting or asking or self._guest.is_busy:
                needed_at = moment
                if moment >= review_at and not self._busy.locked():
                    self._review(waiting)
                    review_at = moment + max(REVIEW_SECONDS, 20 * (time.monotonic() - moment))
                self._pass_on(waiting, asking)
                if not self._busy.locked():
                    DBOS.wake_queue(QUEUE)
            elif idle_seconds is not None:
                is_spare = moment > needed_at + idle_seconds and not self._runners.is_kept_warm(self._seat)
                if is_spare or self._runners.is_dismissed():
                    return
            time.sleep(POLL_SECONDS * (1 + len(waiting) / 100))

    def _pass_on(self, waiting: list[str], asking: list[str]) -> None:
        turns: dict[str, Callable[[str], None]] = dict.fromkeys(waiting, self._job_workflow)
        with suppress(Timeout):
            if asking and (self._passes_calls.is_locked or self._passes_calls.acquire(0)):
                turns |= dict.fromkeys(asking, self._member_workflow)
        for ticket, workflow in turns.items():
            if ticket not in self._passed_on and not self._disk_is_full():
                with SetWorkflowID(ticket):  # DBOS ignores an id that it has
                    DBOS.enqueue_workflow(QUEUE, workflow, ticket)
        self._passed_on = set(turns)

    def _review(self, waiting: list[str]) -> None:
        """Find out why jobs wait while this runner is free."""
        if self._disk_is_full():
            return
        with self._runners.seating():
            if empty := self._runners.empty_seats():
                DBOS.recover_workflows(empty)
        if not waiting:
            return
        oldest = waiting[0]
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

    def _answer(self, call: str) -> None:
        try:
            self._guest.answer(Board.of_call(self._workspace, call))
        finally:
            withdraw(self._workspace, call)

    def _take_turn(self, ticket: str) -> None:
        job = Job.of_ticket(self._workspace, ticket)
        if ticket not in job.tickets():
            return
        self._guest.finish()  # or the job would be charged for the members of another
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
