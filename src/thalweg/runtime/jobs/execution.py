"""One turn at a job, in a runner or in its caller's process: attempts, progress, limits and cancellation."""

import errno
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thalweg.errors import ConfigError, LimitError, PlatformError, ThalwegError
from thalweg.outcome import Outcome, sha256_of
from thalweg.runtime.jobs import snapshot, usage
from thalweg.runtime.jobs.board import Stopped, clear_boards
from thalweg.runtime.jobs.ending import cancellation, finish
from thalweg.runtime.jobs.members import Members
from thalweg.runtime.jobs.records import Attempt, Spec, now
from thalweg.runtime.jobs.store import CHECKPOINT, Job
from thalweg.runtime.judge import Judge
from thalweg.runtime.logs import log
from thalweg.runtime.operation import Context, Gather, Report, Work, ignore_progress
from thalweg.runtime.policy import load_policy
from thalweg.runtime.secrets import redact

if TYPE_CHECKING:
    from thalweg.runtime.gate import Gate

RETRY_DELAYS = (0.5, 2.0, 8.0)
MAX_CRASHES = 10  # in a row, with no new checkpoint between them
GRACE_SECONDS = 1.2  # for a tool to stop by itself
WATCH_SECONDS, MEASURE_SECONDS, LOG_SECONDS = 0.1, 0.3, 10.0

_TRANSIENT = {errno.EAGAIN, errno.EBUSY, errno.EMFILE, errno.ENFILE, errno.ESTALE, errno.ETIMEDOUT}
_WINDOWS_FILE_IN_USE = (32, 33)


@dataclass(frozen=True, kw_only=True)
class JobContext(Context):
    before_publishing: Callable[[Path, Path], None]
    gather: Callable[[Context, Work, int | None], Gather]

    def members(self, work: Work, expected: int | None = None) -> Gather:
        return self.gather(self, work, expected)

    def publish(self, draft: Path, name: str | Path) -> Path:
        self.before_publishing(draft, self.workspace.locate(name).resolve())
        return super().publish(draft, name)


def job_context(gate: "Gate", job: Job, spec: Spec, **hooks: Any) -> JobContext:
    judge = Judge(job.workspace, load_policy(spec.policy_path), spec.policy_path, spec.caller)
    copies = {each.source: job.folder / each.kept_as for each in spec.inputs}
    return JobContext(gate, judge, spec.effects, spec.trace_id, job.folder, snapshot=copies, **hooks)


def run_tool(spec: Spec, context: Context) -> Outcome:
    if not (operation := context.gate.catalogue.get(spec.tool)):
        raise ConfigError(f"this runner has no tool {spec.tool}")
    reply = operation.run(operation.request.model_validate(spec.arguments), context)
    return reply if isinstance(reply, Outcome) else reply.outcome(context.workspace)


def is_transient(error: BaseException | None) -> bool:
    """A busy file or a dropped connection may clear up. A wrong model or a full disk won't."""
    if isinstance(error, OSError):
        in_use = getattr(error, "winerror", None) in _WINDOWS_FILE_IN_USE
        return in_use or error.errno in _TRANSIENT or isinstance(error, ConnectionError)
    return error is not None and is_transient(error.__cause__)


class Execution:
    """Its maker holds the job's lock. The tool runs on the calling thread, and a second thread watches it.

    `on_stuck` is called, on that second thread, once the job has been ended over a tool that won't stop.
    """

    def __init__(
        self,
        gate: "Gate",
        job: Job,
        report: Report = ignore_progress,
        on_stuck: Callable[[], None] | None = None,
    ) -> None:
        self._gate, self._job, self._listener, self._on_stuck = gate, job, report, on_stuck
        self._spec, self._state = job.spec(), job.state()
        self._facts: dict[str, Any] = {}
        self._guard = threading.RLock()  # of the state
        self._stopping, self._done = threading.Event(), threading.Event()
        self._verdict: Outcome | None = None  # why it is stopping; none if the job is to be handed back
        self._progress: tuple[float | None, str] = (self._state.progress, "Starting.")
        self._began, self._cpu_at_start, self._logged = time.monotonic(), 0.0, ("", 0.0)
        self._cpu_elsewhere = 0.0  # that other runners spent on its members

    def run(self) -> Outcome:
        watcher = threading.Thread(target=self._watch, daemon=True)
        try:
            watcher.start()
            return self._end(self._attempts())
        except KeyboardInterrupt:
            self._stop(cancellation())
            self._end(self._verdict)
            raise
        finally:
            self._done.set()

    def hand_back(self) -> None:
        """Stop at the next chance, and leave the job in the queue."""
        self._stop(None)

    def _attempts(self) -> Outcome | None:
        delays = iter(RETRY_DELAYS)
        while True:
            try:
                return self._attempt()
            except (Exception, SystemExit) as error:
                if self._stopping.is_set():
                    return self._verdict
                if not isinstance(error, ThalwegError | OSError):
                    log(self._job.workspace, "fault", self._spec.trace_id, error)
                if not is_transient(error) or (delay := next(delays, None)) is None:
                    return Outcome.failure(error)
                self._job.log(f"Trying again in {delay:g} s: {error}")
                self._account(ended=now(), end="retried", cause=redact(str(error)))
            if self._stopping.wait(delay):
                return self._verdict

    def _attempt(self) -> Outcome:
        job, spec = self._job, self._spec
        self._begin()
        clear_boards(job)
        snapshot.restore(job, spec, self._state)
        with ExitStack() as stack:

            def gather(context: Context, work: Work, expected: int | None) -> Gather:
                return stack.enter_context(closing(Members(job, context, work, expected, self._charge)))

            context = job_context(
                self._gate,
                job,
                spec,
                report=self._report,
                log=job.log,
                facts=self._facts,
                before_publishing=self._note_published,
                gather=gather,
            )
            return run_tool(spec, context)

    def _begin(self) -> None:
        saved = usage.last_change(self._job.folder / CHECKPOINT)
        crashes = [each for each in self._state.recent_attempts if each.end == "crashed"]
        if sum(each.checkpoint_time == saved for each in crashes) >= MAX_CRASHES:
            raise PlatformError(
                f"the job's runner died {MAX_CRASHES} times with no headway; the machine may lack the memory"
            )
        self._check()
        with self._guard:
            self._raise_if_stopping()
            self._began, self._cpu_at_start = time.monotonic(), self._cpu_seconds()
            attempts = [*self._state.attempts, Attempt(started=now(), checkpoint_time=saved)]
            self._state = self._state.changed(status="running", message="Starting.", attempts=attempts)
            self._job.save(self._state)
        self._job.log(f"Attempt {len(attempts)} started{' from a checkpoint' if saved else ''}.")

    def _report(self, fraction: float | None, message: str) -> None:
        self._raise_if_stopping()
        self._progress = (None if fraction is None else min(1.0, max(0.0, float(fraction))), message)
        self._listener(fraction, message)

    def _note_published(self, draft: Path, target: Path) -> None:
        """So that an attempt after a crash can tell this job's files from those that others put there."""
        digest = sha256_of(draft)
        with self._guard:
            self._raise_if_stopping()
            known = self._state.published
            self._state = self._state.changed(published=known | {target: [*known.get(target, ()), digest]})
            self._job.save(self._state)

    def _raise_if_stopping(self) -> None:
        if self._stopping.is_set():
            raise Stopped("the job was stopped")

    def _stop(self, verdict: Outcome | None) -> None:
        with self._guard:
            if not self._stopping.is_set():
                self._verdict = verdict
                self._stopping.set()

    def _watch(self) -> None:
        measure_at = time.monotonic() + WATCH_SECONDS
        while not self._stopping.is_set():
            if self._done.wait(WATCH_SECONDS):
                return
            self._check()
            if (start := time.monotonic()) >= measure_at:
                self._measure()
                # A folder of very many files is measured less often.
                measure_at = start + max(MEASURE_SECONDS, 20 * (time.monotonic() - start))
        if not self._done.wait(GRACE_SECONDS) and self._on_stuck:
            with self._guard:
                if not self._done.is_set():
                    self._end(self._verdict)
                    self._on_stuck()

    def _check(self) -> None:
        with self._guard:
            limit = self._state.limits.seconds
            spent = sum(
                each.seconds if each.end else time.monotonic() - self._began
                for each in self._state.recent_attempts
            )
        if self._job.cancel_flag.exists():
            self._stop(cancellation())
        elif limit and spent > limit:
            self._exceeded(f"time limit of {limit:g} s")

    def _measure(self) -> None:
        limits, (fraction, message) = self._state.limits, self._progress
        with self._guard:
            if self._done.is_set():
                return
            self._account()
            self._state = self._state.changed(progress=fraction, message=redact(message))
            with suppress(OSError):  # if the disk is full, the tool will find out
                self._job.save(self._state)
            if message != self._logged[0] or time.monotonic() > self._logged[1] + LOG_SECONDS:
                self._job.log(message if fraction is None else f"{fraction:.0%} {message}")
                self._logged = (message, time.monotonic())
        if limits.cpu_seconds and self._state.cpu_seconds > limits.cpu_seconds:
            self._exceeded(f"budget of {limits.cpu_seconds / 3600:.3g} CPU hours")
        elif limits.disk_bytes and usage.disk_bytes(self._job.folder) > limits.disk_bytes:
            self._exceeded(f"budget of {limits.disk_bytes / 1e9:.3g} GB")

    def _exceeded(self, limit: str) -> None:
        self._stop(Outcome.failure(LimitError(f"the job was stopped at its {limit}")))

    def _charge(self, seconds: float) -> None:
        self._cpu_elsewhere += seconds

    def _cpu_seconds(self) -> float:
        return self._cpu_elsewhere + usage.cpu_seconds(with_programs=bool(self._spec.effects.commands))

    def _account(self, **fields: Any) -> None:
        with self._guard:
            # Windows forgets a program's time when it ends, so the figure may never fall.
            noted = [each.cpu_seconds for each in self._state.attempts if not each.end]
            self._state = self._state.with_open_attempt(
                seconds=round(time.monotonic() - self._began, 3),
                cpu_seconds=round(max([self._cpu_seconds() - self._cpu_at_start, *noted]), 3),
                **fields,
            )

    def _end(self, outcome: Outcome | None) -> Outcome:
        """Only the first call counts."""
        with self._guard:
            if not self._done.is_set():
                if outcome:
                    self._account()
                    finish(self._job, self._state, outcome, dict(self._facts))
                else:
                    self._account(ended=now(), end="interrupted")
                    self._job.enqueue(self._state)
                self._done.set()
            return self._job.state().as_outcome()
