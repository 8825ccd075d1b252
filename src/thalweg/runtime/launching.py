"""The one way to start an outside program: planned, allowlisted, confined, logged, and never left running."""

import json
import os
import platform
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from thalweg.errors import DeniedError, LaunchError, PlatformError
from thalweg.outcome import sha256_of
from thalweg.runtime import confinement, supervisor
from thalweg.runtime.confinement import Access
from thalweg.runtime.effects import Command
from thalweg.runtime.operation import Context
from thalweg.runtime.policy import Program, load_policy
from thalweg.runtime.processes import Python
from thalweg.runtime.secrets import child_environment

MAX_LOGGED_LINES = 5000  # of one program; after those, only its last lines are logged
MAX_LINE_BYTES = 1000  # a longer line counts as several
KEPT_LINES = 100  # from each end of the output

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 5
_SYSTEM_BY_MAGIC = {
    b"MZ": "Windows",
    b"\x7fELF": "Linux",
    b"\xcf\xfa\xed\xfe": "Darwin",
    b"\xca\xfe\xba\xbe": "Darwin",
}


@dataclass(frozen=True)
class Finished:
    status: int  # 128 plus the signal, if one ended it
    output: tuple[str, ...]  # the first and last lines of standard output and error


def check_startable(name: str, program: Program) -> None:
    """Raise the reason why this machine can't start a program. Nothing is started."""
    path, here = program.path, platform.system()
    try:
        if not path.is_file():
            raise LaunchError(f"the policy's program {name!r} is {path}, and there is no such file")
        with path.open("rb") as file:
            start = file.read(4)
    except OSError as error:
        raise LaunchError(f"{path} can't be read: {error.strerror}") from error
    made_for = next((system for magic, system in _SYSTEM_BY_MAGIC.items() if start.startswith(magic)), None)
    if made_for not in (None, here):
        raise PlatformError(f"{path} is a {made_for} program, and this machine runs {here}")
    if here == "Windows" and not made_for:  # Windows would hand a batch file, and its arguments, to a shell
        raise PlatformError(f"{path} is not a Windows executable")
    if not os.access(path, os.X_OK):
        raise LaunchError(f"{path} is not marked as executable")
    if absent := [folder for folder in program.needs if not folder.exists()]:
        raise LaunchError(f"the policy says that {name!r} needs {absent[0]}, which is absent")


def launch(
    context: Context,
    program: str,
    *arguments: str,
    folder: Path,
    watch: Callable[[], None] | None = None,
    access: Access | None = None,
    whole_paths: bool = False,
    libraries: bool = False,
    confined: confinement.Confinement | None = None,
) -> Finished:
    """Run one of the plan's commands to its end, in `folder`.

    `watch` is called ten times a second and must call `context.report`; if it raises, the program is ended.
    `access` replaces the default, which is to write in `folder` alone. With `whole_paths`, an argument that
    names a file in `folder` becomes its whole path, which no plan can know, and on Windows is quoted even
    without a space. With `libraries`, Linux looks for libraries in the program's `needs`. `confined` is for
    a caller that has already found out what this machine offers.
    """
    allowed = _allowed(context, program, arguments)
    watch = watch or (lambda: context.report(None, f"running {program}"))
    access = access or Access(writable=(folder,))
    access = replace(access, readable=(*access.readable, allowed.path, *allowed.needs))
    confined = confined or confinement.find_confinement()
    if confined.why_not and not context.effects.unconfined:  # it worked when the request was judged
        raise DeniedError(f"{confined.why_not}, and running unconfined was not approved; send a new request")
    files = {
        each: str(folder.absolute() / each) for each in arguments if whole_paths and (folder / each).is_file()
    }
    words = [str(allowed.path), *(files.get(each, each) for each in arguments)]
    command: str | list[str] = confined.wrap(words, folder, access)
    environment = child_environment()
    if sys.platform == "win32":  # which looks for libraries along PATH
        environment["PATH"] = os.pathsep.join([*map(str, allowed.needs), environment.get("PATH", "")])
        if whole_paths:
            command = quoted_line(words)
    elif libraries:
        environment["LD_LIBRARY_PATH"] = os.pathsep.join(map(str, allowed.needs))

    record: dict[str, object] = {"program": program, "path": str(allowed.path), "arguments": list(arguments)}
    record["sha256"] = sha256_of(allowed.path)
    context.facts["confinement"] = confined.name
    context.facts.setdefault("programs", []).append(record)
    how = f"unconfined, since {confined.why_not}" if confined.why_not else f"under {confined.name}"
    context.log(f"Starting {' '.join(words)} ({how})")
    finished = _run(command, folder, environment, watch, _Output(context.log))
    record["exit_status"] = finished.status

    complaints = (supervisor.COMPLAINT, confinement.COMPLAINT)
    if finished.status and len(finished.output) == 1 and finished.output[0].startswith(complaints):
        hint = "; if it uses files outside the system's folders, list them under `needs` in the policy"
        raise LaunchError(
            f"{allowed.path} could not be started: {finished.output[0]}{hint if confined.bubblewrap else ''}"
        )
    return finished


def quoted_line(words: Sequence[str]) -> str:
    """A Windows command line with all but the options in quotes. No file's name there can hold a quote."""
    return " ".join(word if word.startswith("-") else f'"{word}"' for word in words)


def _allowed(context: Context, name: str, arguments: tuple[str, ...]) -> Program:
    """Judged by the policy as it is now, since a job may have waited long in the queue."""
    program = replace(context.judge, policy=load_policy(context.judge.policy_path)).program(name)
    if Command(program=name, path=program.path, arguments=arguments) not in context.effects.commands:
        raise DeniedError(f"starting {' '.join([str(program.path), *arguments])} was not in the plan")
    check_startable(name, program)
    return program


class _Output:
    """Read on a thread of its own, and logged on the caller's, in bounded memory."""

    def __init__(self, log: Callable[[str], None]) -> None:
        self._log, self._count = log, 0
        self._unlogged: deque[str] = deque()
        self.first: list[str] = []
        self.last: deque[str] = deque(maxlen=KEPT_LINES)

    def read(self, stream: IO[bytes]) -> None:
        with stream:
            while chunk := stream.readline(MAX_LINE_BYTES):
                if line := chunk.decode(errors="replace").rstrip():
                    self._count += 1
                    (self.first if self._count <= KEPT_LINES else self.last).append(line)
                    if self._count <= MAX_LOGGED_LINES:
                        self._unlogged.append(line)

    def log_news(self) -> None:
        while self._unlogged:
            self._log(self._unlogged.popleft())

    def log_rest(self) -> None:
        beyond = self._count - MAX_LOGGED_LINES
        if beyond > KEPT_LINES:
            self._unlogged.append(f"({beyond - KEPT_LINES:,} lines left out)")
        if beyond > 0:
            self._unlogged.extend(list(self.last)[-beyond:])
        self.log_news()

    def kept(self) -> tuple[str, ...]:
        gap = self._count - len(self.first) - len(self.last)
        return (*self.first, *([f"({gap:,} lines left out)"] if gap else []), *self.last)


def _run(
    command: str | list[str], folder: Path, env: dict[str, str], watch: Callable[[], None], output: _Output
) -> Finished:
    """Run a command under the supervisor. However this ends, so do the program and its descendants.

    Bubblewrap's --die-with-parent follows the thread that started it. That is the supervisor's main thread,
    so it does not matter which of ours calls this.
    """
    watch()
    try:
        process = Python(
            ["-I", "-S", supervisor.__file__],
            cwd=folder,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        raise LaunchError(f"no process could be started in {folder}: {error}") from error
    assert process.stdin
    reader = threading.Thread(target=output.read, args=(process.stdout,), daemon=True)
    try:
        reader.start()
        process.stdin.write(json.dumps(command).encode() + b"\n")
        process.stdin.flush()
        while not _has_ended(process, _POLL_SECONDS):
            output.log_news()
            watch()
    finally:
        with suppress(OSError):
            process.stdin.close()
        if not _has_ended(process, _GRACE_SECONDS):
            process.end()
        reader.join(_GRACE_SECONDS)
        output.log_rest()
    return Finished(process.returncode, output.kept())


def _has_ended(process: Python, seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None
