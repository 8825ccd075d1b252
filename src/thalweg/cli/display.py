"""What the terminal shows. Progress and errors go to standard error, and results to standard output."""

import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich import progress as bars
from rich.console import Console
from rich.text import Text

if TYPE_CHECKING:
    from thalweg.engines import Progress
    from thalweg.outcome import Outcome
    from thalweg.units import Quantity

Listener = Callable[["Progress"], None]

_COMPILING = "Compiling the solver for this machine. This happens once, and takes up to a minute."
_LARGE_AREAS = {"m2": (1e6, "km2"), "ft2": (43_560, "acres")}


@contextmanager
def progress_bar(hidden: bool) -> Iterator[Listener]:
    console = Console(stderr=True, quiet=hidden)
    columns = (bars.TextColumn("{task.description}"), bars.BarColumn(), bars.TaskProgressColumn())
    bar = bars.Progress(
        *columns, bars.TimeElapsedColumn(), console=console, transient=True, disable=not console.is_terminal
    )
    task = bar.add_task("Reading", total=None)
    announced = False

    def show(progress: "Progress") -> None:
        nonlocal announced
        if progress.stage == "solving":
            bar.update(
                task, description=f"Solving {_clock(progress.time):>7}", total=1, completed=progress.fraction
            )
        elif not announced:
            announced = True
            bar.update(task, description="Compiling")
            console.print(Text(_COMPILING), soft_wrap=True)

    with bar:
        yield show


def show_json(outcome: "Outcome") -> None:
    # Plain ASCII survives any console's code page.
    sys.stdout.write(json.dumps(json.loads(outcome.model_dump_json())) + "\n")


def show_summary(outcome: "Outcome") -> None:
    good = outcome.status == "succeeded"
    console = Console(stderr=not good, soft_wrap=True)

    def line(label: str, text: str, label_style: str = "dim", style: str = "") -> None:
        # Names and paths are the user's: they may hold terminal codes, or letters that the console lacks.
        printable = "".join(each if each.isprintable() or each == "\n" else " " for each in text)
        printable = printable.encode(console.encoding, "replace").decode(console.encoding)
        console.print(Text.assemble((label, label_style), (printable, style)))

    if outcome.error_code:
        line(f"Error ({outcome.error_code}): ", outcome.message, "bold red")
    else:
        line("", outcome.message, style="bold")
    for label, text in _facts(outcome).items():
        line(f"  {label:<14}", text)
    for warning in outcome.result.get("warnings", ()):
        line(f"  {'Warning':<14}", warning, "bold yellow", "yellow")
    for artifact in outcome.artifacts:
        line(f"  {artifact.kind.capitalize():<14}", str(Path(artifact.path)), style="cyan")


def _facts(outcome: "Outcome") -> dict[str, str]:
    metrics, result = outcome.metrics, outcome.result
    if not metrics:
        return {}
    final_area, peak_area = _rounded(metrics["wet_area"]), _rounded(metrics["peak_wet_area"])
    return {
        "Engine": result["engine"],
        "Peak depth": _rounded(metrics["max_depth"]),
        "Peak speed": _rounded(metrics["max_speed"]),
        "Wet area": f"{final_area} at the end, {peak_area} at any time",
        "Volume error": f"{metrics['volume_error'].value:.1e} %",
        "Settled": "yes" if result["settled"] else "no, the flow was still changing at the end",
        "Model time": f"{_clock(result['end_time']['value'])}, in {result['steps']:,} steps",
    }


def _rounded(quantity: "Quantity") -> str:
    """At least three significant digits, in a unit that suits the size."""
    value, unit = quantity.value, quantity.unit
    size, larger = _LARGE_AREAS.get(unit, (math.inf, unit))
    if value >= size:
        value, unit = value / size, larger
    decimals = 2 - math.floor(math.log10(value)) if value > 0 else 0
    return f"{value:,.{min(max(decimals, 0), 6)}f} {unit}"


def _clock(seconds: float) -> str:
    return f"{seconds / 3600:.2f} h" if seconds >= 360 else f"{seconds:.1f} s"
