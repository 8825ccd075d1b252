"""One run, from a project to a folder of outputs and its Outcome. Nothing here prints."""

import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Self

from thalweg.engines import Progress, embedded
from thalweg.errors import ConfigError, ThalwegError
from thalweg.formats import srh
from thalweg.formats.opening import open_case, open_solution
from thalweg.formats.staging import refuse_if_taken, writing_to
from thalweg.model import Case, Solution
from thalweg.outcome import Artifact, Outcome
from thalweg.review.metrics import summary_metrics
from thalweg.units import Quantity, size_of


class RunFolder:
    """Where a run's outputs go. A run that is cancelled, or fails before it has a result, leaves nothing."""

    def __init__(self, workspace: Path, name: str, out: Path | None = None) -> None:
        self._workspace, self._is_chosen = workspace, out is not None
        self.path = out or workspace / "runs" / f"{_file_name(name)}-{datetime.now():%Y%m%d-%H%M%S}"
        self._outputs: list[tuple[str, Path]] = []

    def __enter__(self) -> Self:
        with writing_to(self.path):
            if self.path.is_file():
                raise ConfigError(f"{self.path} is a file; name a folder for the outputs")
            self._new_parents = [each for each in self.path.parents if not each.exists()]
            self._is_new = not (self._is_chosen and self.path.exists())
            if self._is_chosen:
                self.path.mkdir(parents=True, exist_ok=True)
            else:
                self.path = _make_unused(self.path)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        has_result = any(output == "result" for output, _ in self._outputs)
        if kind is None or (has_result and kind is not KeyboardInterrupt):
            return
        with suppress(OSError):
            for _kind, path in self._outputs:
                own = self.path / path.relative_to(self.path).parts[0]
                shutil.rmtree(own) if own.is_dir() else own.unlink()
            for folder in [self.path] * self._is_new + self._new_parents:
                folder.rmdir()

    def reserve(self, name: str) -> Path:
        """The path for an output. Ask before the work starts, so that a clash costs no time."""
        refuse_if_taken(self.path / name)
        return self.path / name

    def add(self, kind: str, path: Path) -> None:
        self._outputs.append((kind, path))

    def artifacts(self) -> list[Artifact]:
        return [Artifact.of(kind, path, self._workspace) for kind, path in self._outputs]


def prepare_case(path: Path, start_from: Path | None, drying_depth: str | None) -> Case:
    case = open_case(path)
    if drying_depth is not None:
        case = case.with_settings(drying_depth=_length(drying_depth))
    if start_from is not None:
        case = case.starting_from(open_solution(start_from, case))
    embedded.check(case)
    return case


def write_demo(folder: RunFolder) -> Case:
    """The demo as a user's project would come: read back from its files."""
    from thalweg.demo import demo_case

    project = folder.reserve("project")
    control_file = project / srh.write_project(demo_case(), project).name
    folder.add("case", control_file)
    return open_case(control_file)


def run_case(
    case: Case,
    folder: RunFolder,
    *,
    threads: int | None = None,
    xmdfc: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Outcome:
    result, picture = folder.reserve("result.nc"), folder.reserve("depth.png")
    for_sms = folder.reserve(f"{_file_name(case.name)}_XMDFC.h5") if xmdfc else None
    solution = embedded.simulate(case, result, threads=threads, progress=progress)
    folder.add("result", result)
    try:
        if for_sms:
            srh.write_xmdfc(solution, for_sms)
            folder.add("xmdfc", for_sms)
        from thalweg.review.maps import draw_depth_map

        folder.add("map", draw_depth_map(solution, picture))
    except ThalwegError as error:
        return Outcome.failure(error).model_copy(update={"artifacts": folder.artifacts()})
    return _success(case, solution, folder.artifacts())


def _success(case: Case, solution: Solution, artifacts: list[Artifact]) -> Outcome:
    run = solution.run
    assert run, "the embedded engine records every run"
    message = f"Solved {case.name}: {case.mesh.cell_count:,} cells in {run.solve_time:.2f} s."
    if case.settings.steady and not run.settled:
        message += " The run is steady, but had not settled by its end time."
    return Outcome(
        status="succeeded",
        message=message,
        artifacts=artifacts,
        metrics=summary_metrics(solution),
        result={
            "name": case.name,
            "engine": solution.engine,
            "steady": case.settings.steady,
            "settled": bool(run.settled),
            "steps": int(run.steps),
            "end_time": asdict(Quantity(float(solution.times[-1]), "s")),
            "warnings": list(run.warnings),
        },
    )


def _make_unused(wanted: Path) -> Path:
    """Runs that start in the same second each get a folder of their own."""
    folder, numbers = wanted, count(2)
    wanted.parent.mkdir(parents=True, exist_ok=True)
    while True:
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
        folder = wanted.with_name(f"{wanted.name}-{next(numbers)}")


def _file_name(name: str) -> str:
    """A project's name is free text, and may hold slashes or what Windows forbids."""
    return re.sub(r"[^\w-]+", "_", name).strip("_-")[:50] or "case"


def _length(text: str) -> float:
    typed = re.fullmatch(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*([a-z]+)", text.strip().lower())
    if not typed:
        raise ConfigError(
            f"{text!r} is not a length; give a number, with a decimal point, and its unit: 0.5mm"
        )
    return float(typed[1]) * size_of(typed[2], "length")
