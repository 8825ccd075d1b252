"""A batch of a job's members, posted where every runner can take them.

A member is a file, which moves from open/ to taken/ and is removed once its result is in the job's
checkpoint. Its taker holds its lock meanwhile, so a taken member with a free lock has lost its runner.
"""

import hashlib
import os
import shutil
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

from thalweg.errors import ThalwegError
from thalweg.runtime.jobs.store import CHECKPOINT, Job, locked, names_in
from thalweg.runtime.operation import Context, Work
from thalweg.runtime.workspace import Workspace

MEMBERS = "members"


class Stopped(ThalwegError):
    """Unwinds a tool or a member. Why it was stopped is kept by whoever stopped it."""


def result_of(job_folder: Path, task: str) -> Path:
    """Another version of Thalweg might give another answer, so its results have other names."""
    name = hashlib.sha256(f"{_version()} {task}".encode()).hexdigest()[:32]
    return job_folder / CHECKPOINT / MEMBERS / name


def calls(workspace: Workspace) -> list[str]:
    """Tickets, named <job_id>.<board>.<serial>, that each ask a runner to take one member."""
    return sorted(name for name in names_in(workspace.state / "calls") if name.count(".") == 2)


def withdraw(workspace: Workspace, call: str) -> None:
    (workspace.state / "calls" / call).unlink(missing_ok=True)


def clear_boards(job: Job) -> None:
    """Which stops every member of the job that still runs, anywhere."""
    for name in names_in(job.private / MEMBERS):
        Board(job, name).close()


@dataclass(frozen=True)
class Board:
    job: Job
    name: str

    @classmethod
    def create(cls, job: Job) -> Self:
        board = cls(job, uuid.uuid4().hex[:8])
        for part in ("open", "taken", "locks", "spent"):
            (board._folder / part).mkdir(parents=True)
        (board._folder / "version").write_text(_version(), "utf-8")
        board._scratch.mkdir(parents=True)
        (job.workspace.state / "calls").mkdir(exist_ok=True)
        return board

    @classmethod
    def of_call(cls, workspace: Workspace, call: str) -> Self:
        return cls(Job.of_ticket(workspace, call), call.split(".")[1])

    def is_up(self) -> bool:
        return (self._folder / "version").exists() and not self.job.cancel_flag.exists()

    def check_version(self) -> None:
        if (theirs := (self._folder / "version").read_text("utf-8")) != _version():
            raise ThalwegError(f"it has Thalweg {_version()}, and the job runs on {theirs}")

    def take_down(self) -> None:
        """Other runners stop their members when they see this."""
        (self._folder / "version").unlink(missing_ok=True)

    def close(self) -> None:
        self.take_down()
        for call in self._calls():
            withdraw(self.job.workspace, call)
        for folder in (self._folder, self._scratch):
            shutil.rmtree(folder, ignore_errors=True)

    def post(self, number: int, task: str) -> None:
        draft = self._folder / "draft"
        draft.write_text(task, "utf-8")
        draft.replace(self._folder / "open" / f"{number:09}")

    def open(self) -> list[str]:
        return sorted(names_in(self._folder / "open"))

    def taken(self) -> list[str]:
        return names_in(self._folder / "taken")

    def call_for(self, count: int) -> None:
        """Have so many calls waiting. Each that is answered is replaced, behind any job that came since."""
        for _ in range(count - len(self._calls())):
            name = f"{self.job.id}.{self.name}.{uuid.uuid4().hex[:12]}"
            (self.job.workspace.state / "calls" / name).touch()

    def reopen_abandoned(self) -> None:
        for member in self.taken():
            with locked(self._folder / "locks" / member, 0) as free, suppress(FileNotFoundError):
                if free:
                    (self._folder / "taken" / member).rename(self._folder / "open" / member)

    def collect_spent(self) -> float:
        """The seconds that other runners have spent since the last time."""
        seconds = 0.0
        for name in names_in(self._folder / "spent"):
            seconds += int(name.partition("-")[0]) / 1e6
            (self._folder / "spent" / name).unlink()
        return seconds

    def work_on_next(self, work: Work, context: Context, *, is_guest: bool) -> bool:
        """Take the first open member and see it through. False if there is none."""
        for member in self.open():
            lock, taken = self._folder / "locks" / member, self._folder / "taken" / member
            with locked(lock, 0) as free:
                try:
                    if not free:
                        continue
                    (self._folder / "open" / member).rename(taken)
                except FileNotFoundError:  # another was quicker
                    continue
                self._work(work, taken.read_text("utf-8"), context, is_guest)
                taken.unlink(missing_ok=True)
            with suppress(OSError):  # Windows refuses while another runner tries the lock
                lock.unlink()
            return True
        return False

    def _work(self, work: Work, task: str, context: Context, is_guest: bool) -> None:
        if (result := result_of(self.job.folder, task)).exists():
            return
        began, serial = time.monotonic(), uuid.uuid4().hex[:12]
        scratch = self._scratch / serial
        scratch.mkdir()
        try:
            draft = work(task, replace(context, folder=scratch, log=lambda line: None))
            if is_guest:  # a member has one core, so the time that it took stands for its CPU time
                (self._folder / "spent" / f"{round(1e6 * (time.monotonic() - began))}-{serial}").touch()
            with draft.open("r+b") as file:
                os.fsync(file.fileno())  # a resume trusts any result that has its name
            draft.replace(result)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    @property
    def _folder(self) -> Path:
        return self.job.private / MEMBERS / self.name

    @property
    def _scratch(self) -> Path:
        """Beside the results, so that one becomes the other by a rename."""
        return self.job.folder / CHECKPOINT / MEMBERS / f"scratch-{self.name}"

    def _calls(self) -> list[str]:
        return [each for each in calls(self.job.workspace) if each.startswith(f"{self.job.id}.{self.name}.")]


@cache
def _version() -> str:
    from importlib.metadata import version

    return version("thalweg")
