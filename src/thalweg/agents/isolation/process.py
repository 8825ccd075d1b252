"""The child's process, and the pipes to it."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from thalweg.agents.isolation.protocol import MAX_MESSAGE_BYTES, Message, parse
from thalweg.errors import LaunchError
from thalweg.runtime.processes import Python
from thalweg.runtime.secrets import child_environment

TIMEOUT_SECONDS = 60  # all that is slow, such as a model or a job, is done by the parent


@contextmanager
def child_process() -> Iterator[Callable[[dict[str, Any]], Message]]:
    """Start a child for the block. Gives a function that answers it and returns its next message."""
    # It imports from where we do, but never from the current folder, where a worker may have written.
    folders = [each for each in sys.path if Path(each).is_absolute()]
    try:
        process = Python(
            ["-P", "-m", "thalweg.agents.isolation.child"],
            env=child_environment() | {"PYTHONPATH": os.pathsep.join(folders)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
    except OSError as error:
        raise LaunchError(f"an isolated worker's process could not be started: {error}") from error
    try:
        yield partial(_exchange, process)
    finally:
        process.end()
        for pipe in filter(None, (process.stdin, process.stdout)):
            with suppress(OSError):
                pipe.close()


def _exchange(process: Python, answer: dict[str, Any]) -> Message:
    assert process.stdin and process.stdout
    timer, line = threading.Timer(TIMEOUT_SECONDS, process.end), b""
    timer.daemon = True
    timer.start()
    with suppress(OSError, ValueError):  # its pipes are closed, so it has no more to say
        process.stdin.write(json.dumps(answer).encode() + b"\n")
        process.stdin.flush()
        line = process.stdout.readline(MAX_MESSAGE_BYTES + 1)
    timer.cancel()
    return parse(line)
