"""A workspace's runner processes as their clients see them: starting them, and keeping one ready.

Each runner holds the lock of a numbered slot for as long as it lives, which bounds their number.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from thalweg.errors import LaunchError, ThalwegError
from thalweg.outcome import Outcome
from thalweg.runtime.jobs.ending import finish_if_idle
from thalweg.runtime.jobs.store import Job, locked
from thalweg.runtime.processes import Python
from thalweg.runtime.secrets import child_environment
from thalweg.runtime.workspace import Workspace, real, user_folder

START_SECONDS = 60.0  # after this, the process id of a starting runner may be another program's
WARM_SECONDS = 1.0

_INHERITED = (
    *("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR"),
    *("PYTHONHOME", "PYTHONUTF8", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHONDONTWRITEBYTECODE"),
    *("NUMBA_CACHE_DIR", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "LD_LIBRARY_PATH", "DASK_CONFIG"),
    "THALWEG_CACHE",
)


class Runners:
    """Starts a workspace's runners on demand, and tells each when to leave."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.folder = workspace, workspace.state / "runners"
        self.catalogue = "thalweg.tools:CATALOGUE"  # what a new runner imports
        self.most = max(2, (os.cpu_count() or 1) // 4)  # two, so that a long job doesn't hold up all others
        self.idle_seconds = 10.0

    def ensure(self, at_least: int = 0) -> None:
        """Start as many runners as the queue can use. If none can start, the waiting jobs fail."""
        if not (wanted := min(self.most, max(at_least, len(Job.queued(self.workspace))))):
            return
        try:
            with self._assigning():
                free = [slot for slot in range(self.most) if not self._is_taken(slot)]
                for slot in free[: max(0, wanted - (self.most - len(free)))]:
                    self._start(slot)
        except OSError as error:
            if not self.processes():
                self.fail_waiting_jobs(error)

    @contextmanager
    def kept_warm(self) -> Iterator[None]:
        """Have a runner ready throughout the block. If the process dies, the runner still leaves."""
        over = threading.Event()

        def keep() -> None:
            while not over.is_set():
                with suppress(OSError, ThalwegError):
                    self.ensure(at_least=1)
                    (self.folder / "warm").touch()
                over.wait(WARM_SECONDS)

        keeper = threading.Thread(target=keep, daemon=True)
        keeper.start()
        try:
            yield
        finally:
            over.set()
            keeper.join()
            self.dismiss()

    def dismiss(self, seconds: float = 10.0) -> None:
        """If no job is left, have the runners that were started on demand leave, and wait for that."""
        deadline, flag = time.monotonic() + seconds, self.folder / "dismissed"
        with suppress(OSError, ThalwegError):
            flag.touch()
            while self.processes() and not Job.queued(self.workspace) and time.monotonic() < deadline:
                time.sleep(0.02)
            flag.unlink()

    def processes(self) -> list[int]:
        """The ids of the living runners that were started on demand on this machine."""
        return [pid for slot in range(self.most) if (pid := self._process(slot))]

    def is_spare(self, slot: int, idle_seconds: float) -> bool:
        """Whether the runner in a slot should leave, having had no work for so long."""
        is_kept_warm = slot == 0 and _age(self.folder / "warm") < 5 * WARM_SECONDS
        is_dismissed = _age(self.folder / "dismissed") < START_SECONDS
        return is_dismissed or (idle_seconds > self.idle_seconds and not is_kept_warm)

    @contextmanager
    def occupy(self, slot: int | None = None) -> Iterator[FileLock]:
        """Hold a slot, or the first free one, for the block. Raises `Timeout` if it is taken."""
        with self._assigning():
            slot = next(each for each in count() if not self._is_taken(each)) if slot is None else slot
            lock = FileLock(self.folder / f"{slot}.lock", thread_local=False)
            lock.acquire(0)
            (self.folder / f"{slot}.starting").unlink(missing_ok=True)
        try:
            yield lock
        finally:
            lock.release()

    def fail_waiting_jobs(self, error: Exception) -> None:
        """End every queued job that no process is running, with this error."""
        for job in Job.queued(self.workspace):
            with suppress(OSError, ThalwegError):
                finish_if_idle(job, Outcome.failure(error))

    @contextmanager
    def _assigning(self) -> Iterator[None]:
        """Held to take a slot or to try its lock, so that a look is never mistaken for a runner."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder / "slots.lock"):
            yield

    def _is_taken(self, slot: int) -> bool:
        with locked(self.folder / f"{slot}.lock", 0) as free:
            is_starting = _age(self.folder / f"{slot}.starting") < START_SECONDS
            return not free or (is_starting and self._process(slot) is not None)

    def _process(self, slot: int) -> int | None:
        import psutil

        with suppress(OSError, ValueError, psutil.Error):
            path = self.folder / f"{slot}.pid"
            process = psutil.Process(int(path.read_text("utf-8")))
            is_same = process.create_time() < path.stat().st_mtime + 2  # ids are used again
            if is_same and process.status() != psutil.STATUS_ZOMBIE:
                return int(process.pid)
        return None

    def _start(self, slot: int) -> None:
        arguments = map(str, (self.workspace.root, self.catalogue, slot, self.idle_seconds, self.most))
        (self.folder / f"{slot}.starting").touch()
        with (self.folder / f"{slot}.log").open("wb") as output:
            process = Python(
                # -P and the folder keep the workspace, where agents write, off the runner's import path.
                ["-P", "-m", "thalweg.runtime.runner", *arguments],
                cwd=Path(sys.executable).anchor,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        threading.Thread(target=self._reap, args=(process, slot), daemon=True).start()
        with suppress(OSError):  # on a full disk the runner is still needed, to say so
            (self.folder / f"{slot}.pid").write_text(str(process.pid), "utf-8")

    def _reap(self, process: Python, slot: int) -> None:
        """Jobs must not wait for ever on a runner that can't start."""
        if process.wait() == 1 and (self.folder / f"{slot}.starting").exists() and not self.processes():
            path = self.folder / f"{slot}.log"
            said = path.read_text("utf-8", "replace").strip().rpartition("\n")[2] or "is the disk full?"
            self.fail_waiting_jobs(LaunchError(f"no runner could start: {said} ({path})"))

    def _environment(self) -> dict[str, str]:
        places = (real(Path(each)) for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each)
        safe = (str(place) for place in places if not place.is_relative_to(self.workspace.root))
        own = {"PYTHONPATH": os.pathsep.join(safe), "THALWEG_HOME": str(user_folder().absolute())}
        return child_environment(*_INHERITED) | own


def _age(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except OSError:
        return float("inf")
