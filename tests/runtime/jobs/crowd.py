"""A job of many members that know no hydraulics, runners that stay, and a throwaway Postgres."""

import glob
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.runtime.jobs.kit import until
from thalweg.errors import LaunchError
from thalweg.runtime.effects import Record
from thalweg.runtime.gate import Gate
from thalweg.runtime.jobs import run_runner
from thalweg.runtime.operation import Operation, Reply
from thalweg.runtime.requests import JobRequest

ROOT = Path(__file__).parents[3]


class CrowdRequest(JobRequest):
    count: int
    seconds: float = 0.0  # that a member takes
    diary: bool = True  # note each member's start and end in the workspace
    only_in: int | None = None  # the one process that can do a member


class Squares(Record):
    squares: list[int]


def run_crowd(request, context):
    def note(*words):
        if request.diary:
            with (context.workspace.root / "diary").open("a") as diary:
                diary.write(f"{os.getpid()} {' '.join(words)}\n")

    def work(task, member):
        if request.only_in not in (None, os.getpid()):
            raise LaunchError("the solver is not installed here")
        note("began", task)
        end = time.monotonic() + request.seconds
        try:
            while time.monotonic() < end:
                member.report(None, "squaring")
                time.sleep(0.01)
        finally:
            note("ended", task)
        member.output("square").write_text(str(int(task) ** 2))
        return member.output("square")

    results = context.members(work)([str(each) for each in range(request.count)])
    return Reply("Squared.", Squares(squares=[int(each.read_text()) for each in results]))


CATALOGUE = {
    "crowd": Operation(name="crowd", description="", request=CrowdRequest, result=Squares, run=run_crowd)
}


def diary(workspace, event):
    """Pairs of process and member."""
    lines = (workspace / "diary").read_text().splitlines() if (workspace / "diary").exists() else []
    return [(int(process), int(task)) for process, what, task in map(str.split, lines) if what == event]


@contextmanager
def standing_runners(gate, count, arguments=("-m", __name__)):
    command = [sys.executable, *arguments, str(gate.workspace.root)]
    processes = [subprocess.Popen(command, cwd=ROOT) for _ in range(count)]
    try:
        until(lambda: gate.jobs.runners.count_standing() == count)
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def postgres_programs():
    """Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)  # noqa: PTH207
    return found and Path(found).resolve().parent


@contextmanager
def postgres(password="a-long-password", durable=False):
    """The URL of a new server, which listens on a Unix socket alone."""
    user = "nobody" if os.geteuid() == 0 else None  # Postgres won't run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password)
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)

        def run(program, *arguments):
            command = [postgres_programs() / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "-U", "thalweg", "--auth=scram-sha-256", "--pwfile=password", "-E", "UTF8")
        options = f"-k {folder} -c listen_addresses= -c fsync={'on' if durable else 'off'}"
        run("pg_ctl", "-o", options, "-l", "log", "start")
        try:
            yield f"postgresql://thalweg:{password}@/postgres?host={folder}"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


if __name__ == "__main__":
    run_runner(Gate(Path(sys.argv[1]), CATALOGUE))
