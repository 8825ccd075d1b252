"""The one table of engines, which every tool that solves a case goes through."""

import platform
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from thalweg.engines import Cost, Progress
from thalweg.errors import ThalwegError
from thalweg.model import Case, Solution
from thalweg.model.changes import Change
from thalweg.model.ground import Ground
from thalweg.runtime.confinement import find_confinement
from thalweg.runtime.effects import Record
from thalweg.runtime.judge import Judge
from thalweg.runtime.launching import check_startable, launch
from thalweg.runtime.operation import Context, Inputs, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.runtime.requests import Request

if TYPE_CHECKING:
    from thalweg.engines import hecras

EngineName = Literal["embedded", "srh2d", "hecras"]


def case_for(name: EngineName, case: Case) -> Case:
    """The case as an engine runs it. For SRH-2D a meshed model is exported, with a warning of its losses."""
    if not (name == "srh2d" and case.is_meshed):
        return case
    from thalweg.engines.srh2d import EXPORT
    from thalweg.formats.meshed_export import export_to_srh

    conversion = export_to_srh(case)
    warning = " ".join(
        ["SRH-2D ran an export of the model, which has lost these.", *conversion.lost, *conversion.warnings]
    )
    export = Change("the mesh", "subgrid tables", "triangles and quads for SRH-2D", warning=warning)
    source = case.source and replace(case.source, format=EXPORT)
    return replace(conversion.case, changes=(*case.changes, export), source=source)


def plan_engine(name: EngineName, case: Case, planner: Planner) -> None:
    """Check the case for an engine, and declare the programs and the spend of one run."""
    planner.spend(*ENGINES[name].plan(case, planner))


def solve(name: EngineName, case: Case, context: Context, result: Path, *, threads: int | None) -> Solution:
    """Solve a case in a job, leaving a UGRID file at `result`."""
    if case.ground:
        case = replace(case, ground=original_ground(case, context))
    solution = ENGINES[name].solve(case, context, result, threads)
    context.facts["engine"] = solution.engine
    return solution


def original_ground(case: Case, context: Context) -> Ground | None:
    """The ground for a result to name. A job's copies of its files may be cleaned away."""
    originals = {str(copy): str(original) for original, copy in context.snapshot.items()}
    return case.ground and case.ground.with_files(
        lambda file: replace(file, path=originals.get(file.path, file.path))
    )


def _report(context: Context, progress: Progress) -> None:
    context.report(progress.fraction, progress.stage)


def _plan_embedded(case: Case, planner: Planner) -> Cost:
    from thalweg.engines import embedded

    try:
        embedded.check(case)
    except ThalwegError as error:
        with planner.checking(error.field or "engine"):
            raise
    return embedded.estimate(case)


def _solve_embedded(case: Case, context: Context, result: Path, threads: int | None) -> Solution:
    from thalweg.engines import embedded

    context.facts["engine"] = embedded.ENGINE  # for the manifest of a run that fails
    progress, checkpoints = partial(_report, context), context.folder / "checkpoint"
    return embedded.simulate(case, result, threads=threads, progress=progress, checkpoints=checkpoints)


def _declare(commands: Mapping[str, tuple[str, ...]], planner: Planner) -> None:
    for program, arguments in commands.items():
        with planner.checking("engine"):
            check_startable(program, planner.execute(program, *arguments))


def _plan_srh2d(case: Case, planner: Planner) -> Cost:
    from thalweg.engines import srh2d

    _declare(srh2d.commands(case), planner)
    srh2d.check(case)
    return srh2d.estimate(case)


def _solve_srh2d(case: Case, context: Context, result: Path, threads: int | None) -> Solution:
    from thalweg.engines import srh2d

    context.facts["engine"] = "SRH-2D"
    return srh2d.simulate(
        case,
        result,
        folder=context.folder / f"{result.stem}_srh2d",
        launch=partial(launch, context),
        versions={name: program.version for name, program in context.judge.policy.programs.items()},
        progress=partial(_report, context),
    )


def _hecras_programs(judge: Judge) -> tuple[str, ...]:
    """Ras.exe if the policy names it, as it must on Windows. The solver comes last."""
    is_ras_exe = "hecras" in judge.policy.programs or platform.system() == "Windows"
    return ("hecras",) if is_ras_exe else ("hecras_geometry", "hecras_unsteady")


def _hecras_run(case: Case, inputs: Inputs) -> "hecras.Run":
    from thalweg.engines import hecras

    hecras.check(case)
    name = _hecras_programs(inputs.judge)[-1]
    program = inputs.judge.program(name)
    return hecras.plan_run(case, name, program.path, program.version, partial(inputs.read, optional=True))


def _plan_hecras(case: Case, planner: Planner) -> Cost:
    from thalweg.engines import hecras

    run = _hecras_run(case, planner)
    _declare(run.commands, planner)
    return hecras.estimate(case, run)


def _solve_hecras(case: Case, context: Context, result: Path, threads: int | None) -> Solution:
    from thalweg.engines import hecras

    context.facts["engine"] = "HEC-RAS"
    run = _hecras_run(case, context)
    return hecras.simulate(
        case,
        run,
        result,
        folder=context.folder / f"{result.stem}_hecras",
        launch=partial(launch, context, whole_paths=not run.prepared, libraries=bool(run.prepared)),
        progress=partial(_report, context),
    )


class Engine(NamedTuple):
    description: str
    plan: Callable[[Case, Planner], Cost]  # checks the case, declares the programs, and gives one run's cost
    solve: Callable[[Case, Context, Path, int | None], Solution]
    programs: Callable[[Judge], tuple[str, ...]] = lambda judge: ()  # that the policy must list


_VENDORS = "The vendor's {}, as installed by the user. Starting it usually needs approval."

ENGINES: dict[EngineName, Engine] = {
    "embedded": Engine(
        "Thalweg's own solver. It refuses what it can't model, by name.", _plan_embedded, _solve_embedded
    ),
    "srh2d": Engine(_VENDORS.format("SRH-2D"), _plan_srh2d, _solve_srh2d, lambda _: ("srh2d_pre", "srh2d")),
    "hecras": Engine(_VENDORS.format("HEC-RAS"), _plan_hecras, _solve_hecras, _hecras_programs),
}


class ListEnginesRequest(Request):
    pass


class EngineStatus(Record):
    name: EngineName
    description: str
    available: bool
    why_not: list[str]


class EngineList(Record):
    platform: str
    engines: list[EngineStatus]
    confinement: str  # of outside programs
    why_unconfined: str | None


def _status(name: EngineName, judge: Judge) -> EngineStatus:
    engine, why_not = ENGINES[name], []
    for program in engine.programs(judge):
        try:
            check_startable(program, judge.program(program))
        except ThalwegError as error:
            why_not.append(str(error))
    return EngineStatus(name=name, description=engine.description, available=not why_not, why_not=why_not)


@tool(EngineList, read_only=True)
def list_engines(request: ListEnginesRequest, context: Context) -> Reply:
    """Which engines can run on this machine, and why the others can't. Starts no solver."""
    engines, confinement = [_status(name, context.judge) for name in ENGINES], find_confinement()
    message = " ".join(
        f"{each.name} can run." if each.available else f"{each.name} can't run: {each.why_not[0]}."
        for each in engines
    )
    result = EngineList(
        platform=platform.system(),
        engines=engines,
        confinement=confinement.name,
        why_unconfined=confinement.why_not or None,
    )
    return Reply(message, result)
