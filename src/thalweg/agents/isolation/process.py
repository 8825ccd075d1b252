"""The child's process, and the pipes to it."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from thalweg.agents.isolation.protocol import MAX_MESSAGE_BYTES, Message, parse
from thalweg.errors import LaunchError
from thalweg.runtime.secrets import child_environment

PATIENCE_SECONDS = 60  # all that is slow, such as a model or a job, is done by the parent


class ChildProcess:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process

    def exchange(self, answer: dict[str, Any]) -> Message:
        """Answer the child's last message, and wait for its next."""
        assert self.process.stdin and self.process.stdout
        timer, line = threading.Timer(PATIENCE_SECONDS, self.process.kill), b""
        timer.daemon = True
        timer.start()
        with suppress(OSError, ValueError):  # its pipes are closed, so it has no more to say
            self.process.stdin.write(json.dumps(answer).encode() + b"\n")
            self.process.stdin.flush()
            line = self.process.stdout.readline(MAX_MESSAGE_BYTES + 1)
        timer.cancel()
        return parse(line)


@contextmanager
def child_process() -> Iterator[ChildProcess]:
    """Leaving the block ends it."""
    # It imports from where we do, but never from the current folder, where a worker may have written.
    folders = [each for each in sys.path if Path(each).is_absolute()]
    try:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "thalweg.agents.isolation.child"],
            env=child_environment() | {"PYTHONPATH": os.pathsep.join(folders)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the parent, which then ends it
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise LaunchError(f"an isolated worker's process could not be started: {error}") from error
    try:
        yield ChildProcess(process)
    finally:
        process.kill()
        process.wait()
        for pipe in filter(None, (process.stdin, process.stdout)):
            with suppress(OSError):
                pipe.close()
