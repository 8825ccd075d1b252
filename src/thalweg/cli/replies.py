"""However a command ends, it ends in one Outcome and the exit status that goes with it."""

import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

from thalweg.errors import ConfigError, FormatError, PlatformError, ThalwegError, UnsupportedFeatureError

if TYPE_CHECKING:
    from thalweg.cli.display import Listener
    from thalweg.engines import Progress
    from thalweg.outcome import Outcome

_INVALID_REQUEST = (ConfigError.code, FormatError.code, UnsupportedFeatureError.code)


class _Interruption:
    """Remembers Ctrl-C, since a library may swallow the KeyboardInterrupt or turn it into another error."""

    def __init__(self) -> None:
        self.asked = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)

    def raise_if_asked(self) -> None:
        if self.asked:
            raise KeyboardInterrupt

    def _on_signal(self, *_: object) -> None:
        self.asked = True
        # A second Ctrl-C must not cut short the clearing up after the first.
        if not isinstance(sys.exception(), KeyboardInterrupt):
            raise KeyboardInterrupt


def reply(act: Callable[["Listener"], "Outcome"], as_json: bool) -> NoReturn:
    """Do what a command does, with a progress bar for people, and report how it went."""
    interruption = _Interruption()
    try:
        from thalweg.cli.display import progress_bar

        with progress_bar(hidden=as_json) as show:

            def listener(progress: "Progress") -> None:
                interruption.raise_if_asked()
                show(progress)

            outcome = act(listener)
    except (Exception, KeyboardInterrupt) as error:
        outcome = outcome_of(KeyboardInterrupt() if interruption.asked else error)
    finish(outcome, as_json)


def finish(outcome: "Outcome", as_json: bool) -> NoReturn:
    from thalweg.cli.display import show_json, show_summary

    (show_json if as_json else show_summary)(outcome)
    if outcome.status == "cancelled":
        # Kernels may still be compiling on another thread, and Python can't shut down safely around them.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(1)
    if outcome.status == "succeeded":
        sys.exit(0)
    sys.exit(2 if outcome.error_code in _INVALID_REQUEST else 1)


def outcome_of(error: BaseException) -> "Outcome":
    from thalweg.outcome import Outcome

    if isinstance(error, KeyboardInterrupt):
        return Outcome(status="cancelled", message="Stopped before the end.")
    if isinstance(error, ThalwegError):
        return Outcome.failure(error)
    if isinstance(error, MemoryError):
        return Outcome.failure(PlatformError("this machine ran out of memory"))
    traceback.print_exception(error)
    return Outcome.failure(ThalwegError(f"Thalweg met a fault of its own: {error!r}"))
