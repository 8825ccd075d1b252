"""A workspace's runner processes as their clients see them: starting them, and keeping one warm.

A runner holds the lock of a numbered seat for as long as it lives.
"""

import os
import platform
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock

from thalweg.errors import LaunchError
from thalweg.outcome import Outcome
from thalweg.runtime.jobs.database import shared_url
from thalweg.runtime.jobs.ending import finish_if_idle
from thalweg.runtime.jobs.store import Job, locked, tickets
from thalweg.runtime.secrets import child_environment
from thalweg.runtime.workspace import Workspace, real, user_folder

IDLE_SECONDS = 10.0
START_SECONDS = 60.0  # after this, the process id of a starting runner may be another program's
WARM_SECONDS = 1.0

_INHERITED = (
    *("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR"),
    *("PYTHONHOME", "PYTHONUTF8", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHONDONTWRITEBYTECODE"),
    *("NUMBA_CACHE_DIR", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "LD_LIBRARY_PATH"),
)


class Runners:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.folder = workspace, workspace.state / "runners"
        self.catalogue = "thalweg.tools:CATALOGUE"  # what a new runner imports
        self.most = max(2, (os.cpu_count() or 1) // 4)  # two, so that a long job doesn't hold up all others
        self.idle_seconds = IDLE_SECONDS
        self.own_seat: str | None = None  # if this process is a runner

    def ensure(self, at_least: int = 0) -> None:
        """Start as many runners as the queue can use, unless those that people start on Postgres serve it."""
        if shared_url() or not (wanted := min(self.most, max(at_least, len(tickets(self.workspace))))):
            return
        with self.seating():
            if any(map(self._is_taken, self._seats("postgres"))):
                return
            free = [seat for seat in map(self._seat, range(self.most)) if not self._is_taken(seat)]
            for seat in free[: max(0, wanted - (self.most - len(free)))]:
                self._start(seat)

    @contextmanager
    def kept_warm(self) -> Iterator[None]:
        """Have a runner ready throughout the block. If the process dies, the runner still leaves."""
        over = threading.Event()

        def keep() -> None:
            while not over.is_set():
                with suppress(OSError):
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
        with suppress(OSError):
            flag.touch()
            while self.processes() and not self._has_work() and time.monotonic() < deadline:
                time.sleep(0.02)
            flag.unlink()

    def processes(self) -> list[int]:
        """The ids of the living runners that were started on demand on this machine."""
        return [pid for seat in map(self._seat, range(self.most)) if (pid := self._process(seat))]

    def is_dismissed(self) -> bool:
        return _age(self.folder / "dismissed") < START_SECONDS

    def is_kept_warm(self, seat: str) -> bool:
        return seat == self._seat(0) and _age(self.folder / "warm") < 5 * WARM_SECONDS

    @contextmanager
    def seating(self) -> Iterator[None]:
        """Held to take a seat or to try its lock, so that a look is never mistaken for a runner."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder / "seating"):
            yield

    def take_seat(self, seat: str | None) -> tuple[str, FileLock]:
        """The named seat, or the first free one."""
        with self.seating():
            kind = "on demand" if seat else "postgres" if shared_url() else "standing"
            seat = seat or next(each for each in map(self._seat, count()) if not self._is_taken(each))
            lock = FileLock(self.folder / f"{seat}.lock", thread_local=False)
            lock.acquire(0)
            (self.folder / f"{seat}.seat").write_text(kind, "utf-8")
        self.own_seat = seat
        return seat, lock

    def report_ready(self, seat: str) -> None:
        (self.folder / f"{seat}.starting").unlink(missing_ok=True)

    def empty_seats(self) -> list[str]:
        """Those that have had a runner, on any machine. The caller holds `seating`."""
        return [path.stem for path in self.folder.glob("*.seat") if not self._is_taken(path.stem)]

    def count_standing(self) -> int:
        """The living runners that people started, on any machine, besides this process."""
        with self.seating():
            seats = self._seats("standing", "postgres")
            return sum(self._is_taken(seat) for seat in seats if seat != self.own_seat)

    def fail_waiting_jobs(self, error: Exception) -> None:
        for ticket in tickets(self.workspace):
            with suppress(OSError):
                finish_if_idle(Job.of_ticket(self.workspace, ticket), Outcome.failure(error))

    def _has_work(self) -> bool:
        jobs = (Job.of_ticket(self.workspace, ticket) for ticket in tickets(self.workspace))
        return any(not job.state().outcome for job in jobs)

    def _seat(self, number: int) -> str:
        return f"{platform.node()}-{number}"

    def _seats(self, *kinds: str) -> list[str]:
        return [path.stem for path in self.folder.glob("*.seat") if path.read_text("utf-8") in kinds]

    def _is_taken(self, seat: str) -> bool:
        with locked(self.folder / f"{seat}.lock", 0) as free:
            is_starting = _age(self.folder / f"{seat}.starting") < START_SECONDS
            return not free or (is_starting and self._process(seat) is not None)

    def _process(self, seat: str) -> int | None:
        import psutil

        with suppress(OSError, ValueError, psutil.Error):
            path = self.folder / f"{seat}.pid"
            process = psutil.Process(int(path.read_text("utf-8")))
            is_same = process.create_time() < path.stat().st_mtime + 2  # ids are used again
            if is_same and process.status() != psutil.STATUS_ZOMBIE:
                return int(process.pid)
        return None

    def _start(self, seat: str) -> None:
        arguments = [str(self.workspace.root), self.catalogue, seat, str(self.idle_seconds), str(self.most)]
        (self.folder / f"{seat}.starting").touch()
        with (self.folder / f"{seat}.log").open("wb") as output:
            process = subprocess.Popen(
                # -P and the folder keep the workspace, where agents write, off the runner's import path.
                [sys.executable, "-P", "-m", "thalweg.runtime.jobs", *arguments],
                cwd=Path(sys.executable).anchor,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                **_detached(),
            )
        threading.Thread(target=self._reap, args=(process, seat), daemon=True).start()
        with suppress(OSError):  # on a full disk the runner is still needed, to say so
            (self.folder / f"{seat}.pid").write_text(str(process.pid), "utf-8")

    def _reap(self, process: subprocess.Popen[bytes], seat: str) -> None:
        """Jobs must not wait for ever on a runner that can't start."""
        if process.wait() == 1 and (self.folder / f"{seat}.starting").exists() and not self.processes():
            path = self.folder / f"{seat}.log"
            said = path.read_text("utf-8", errors="replace").strip().rpartition("\n")[2]
            self.fail_waiting_jobs(
                LaunchError(f"no runner could start: {said or 'is the disk full?'} ({path})")
            )

    def _environment(self) -> dict[str, str]:
        places = (real(Path(each)) for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each)
        safe = (str(place) for place in places if not place.is_relative_to(self.workspace.root))
        own = {"PYTHONPATH": os.pathsep.join(safe), "THALWEG_HOME": str(user_folder().absolute())}
        return child_environment(*_INHERITED) | own


def _detached() -> dict[str, Any]:
    """So that neither Ctrl-C nor a closed terminal reaches the runner."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def _age(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except OSError:
        return float("inf")
