"""A runner that was started on demand. People start theirs with `thalweg runner`."""

import os
import pkgutil
import sys
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import Timeout

from thalweg.runtime.gate import Gate
from thalweg.runtime.jobs.runner import Runner


def main(workspace: str, catalogue: str, seat: str, idle_seconds: str, most: str) -> None:
    gate = Gate(Path(workspace), pkgutil.resolve_name(catalogue))
    runners = gate.jobs.runners
    runners.catalogue, runners.idle_seconds, runners.most = catalogue, float(idle_seconds), int(most)

    def leave() -> None:
        """A job may have come while this runner still had its seat, so it sees to a successor."""
        for program in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                program.kill()
        with suppress(OSError):
            runners.ensure()
        os._exit(0)  # a thread can't be ended in any other way

    with suppress(Timeout):  # another runner has the seat
        Runner(gate, seat, abandon=leave).run(runners.idle_seconds)
        leave()


main(*sys.argv[1:])
