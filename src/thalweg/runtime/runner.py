"""The process that runs a workspace's queued jobs, one at a time.

A runner takes a job by taking its lock. The system frees the lock if the runner dies, so a job that is marked
as running while its lock is free has crashed.
"""

import os
import pkgutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from thalweg.errors import ThalwegError
from thalweg.runtime.execution.attempts import Execution
from thalweg.runtime.gate import Gate
from thalweg.runtime.jobs.store import Job, locked
from thalweg.runtime.logs import log
from thalweg.runtime.processes import end_descendants

POLL_SECONDS = 0.03


def run_runner(gate: Gate) -> None:
    """Run the workspace's jobs in this process until Ctrl-C, which hands its job back to the queue."""
    with gate.jobs.runners.occupy():
        _serve(gate, lambda idle_seconds: False, on_stuck=lambda: None)


def _serve(gate: Gate, should_leave: Callable[[float], bool], on_stuck: Callable[[], None]) -> None:
    """Take jobs in turn. `should_leave` is given the seconds for which the queue has been empty."""
    needed_at = time.monotonic()
    while gate.jobs.runners.folder.exists():
        queued = Job.queued(gate.workspace)
        had_turn = any(_take_turn(gate, job, on_stuck) for job in queued)
        if queued:  # a job that another runner has may still need this one, if that one dies
            needed_at = time.monotonic()
        elif should_leave(time.monotonic() - needed_at):
            return
        if not had_turn:
            time.sleep(POLL_SECONDS)


def _take_turn(gate: Gate, job: Job, on_stuck: Callable[[], None]) -> bool:
    """Run a job, and return True; or return False if another process has it."""
    with locked(job.lock, 0) as is_free:
        if not is_free or not job.meets("queued IS NOT NULL"):
            return False
        try:
            if (state := job.state()).status == "running":
                # Behind the others, so that a job that kills runners holds up no queue, and so that
                # a spell of crashes from some other cause isn't all blamed on one job.
                job.release_space()  # the disk may be full
                job.enqueue(state.with_open_attempt(end="crashed"))
                with suppress(OSError):
                    job.reserve_space()
            else:
                Execution(gate, job, on_stuck=on_stuck).run()
        except (OSError, ThalwegError) as error:  # its own records can't be read or written
            log(gate.workspace, "fault", "", error, job_id=job.id)
            job.dequeue()
    return True


def _run_on_demand(workspace: str, catalogue: str, slot: str, idle_seconds: str, most: str) -> None:
    """The life of a runner that a client started. It leaves when idle, or when its tool won't stop."""
    gate = Gate(Path(workspace), pkgutil.resolve_name(catalogue))
    runners = gate.jobs.runners
    runners.catalogue, runners.idle_seconds, runners.most = catalogue, float(idle_seconds), int(most)

    def leave() -> None:
        end_descendants(os.getpid())
        lock.release()
        if runners.folder.exists():
            runners.ensure()  # a job may have come while this runner still held its slot
        os._exit(0)  # a stuck tool can't be ended in any other way

    with suppress(Timeout), runners.occupy(int(slot)) as lock:  # another runner may have the slot
        _serve(gate, lambda idle: runners.is_spare(int(slot), idle), on_stuck=leave)
        leave()


if __name__ == "__main__":
    _run_on_demand(*sys.argv[1:])
