"""The tool check_model, which looks for faults in a project, a result or both."""

from pydantic import Field

from thalweg.analysis.checks import Checks, Finding, Thresholds
from thalweg.analysis.checks import check_model as run_checks
from thalweg.analysis.checks.inputs import mismatches
from thalweg.analysis.own_terrain import OwnTerrain, own_terrain
from thalweg.errors import ConfigError, ThalwegError, listing
from thalweg.model import Case, Solution
from thalweg.model.edits.fields import FileName
from thalweg.runtime.effects import Record
from thalweg.runtime.operation import Context, Inputs, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.runtime.requests import Request
from thalweg.tools.inputs import read_case
from thalweg.tools.results import open_result_and_case, permit_of, seconds_for
from thalweg.units import Quantity

_CELL_SECONDS = 4e-6


class Limit(Request):
    name: str
    value: float
    unit: str | None = None


class CheckRequest(Request):
    case: FileName | None = Field(None, title="The result's project, which some checks need.")
    result: FileName | None = Field(None, title="A project, or a result.")
    scenario: str | None = Field(None, title="The name of one of the model file's scenarios.")
    event: str | None = Field(None, title="The name of one of the model file's events.")
    thresholds: list[Limit] = Field(
        [],
        max_length=50,
        description="Named as in the reply.",
        title="Change a limit, as in max_froude=3 or max_speed=25ft/s.",
    )


class CheckResult(Record):
    name: str
    finished: bool | None  # None without a result, or if nothing tells
    sound: bool | None  # None if no check failed, but some could not be made
    coordinate_unit: str
    findings: list[Finding]
    thresholds: dict[str, Quantity]
    warnings: list[str]


def _plan(request: CheckRequest, planner: Planner) -> None:
    solution, case = _open(request, planner)
    _terrain(solution, case, planner)
    if solution:
        planner.takes(seconds_for(solution, _CELL_SECONDS))
    elif case:
        planner.takes(_CELL_SECONDS * case.mesh.cell_count)
    _thresholds(request, planner)


@tool(CheckResult, _plan, read_only=True)
def check_model(request: CheckRequest, context: Context) -> Reply:
    """Check a case, a result or both for faults, with places. Read `finished` and `sound`."""
    solution, case = _open(request, context)
    subject = solution or case
    assert subject, "a run stops at its first problem"
    terrain, notes = _terrain(solution, case, context)
    checks = run_checks(case, solution, _thresholds(request, context), terrain)
    result = CheckResult.taken_from(
        checks,
        name=subject.name,
        coordinate_unit=subject.mesh.unit,
        thresholds=checks.thresholds.quantities(subject.units),
        warnings=[*_warnings(solution, case), *notes],
    )
    return Reply(_message(subject.name, checks, has_result=solution is not None), result)


def _open(request: CheckRequest, inputs: Inputs) -> tuple[Solution | None, Case | None]:
    if request.result is not None:
        return open_result_and_case(inputs, request.result, request.case, request.scenario, request.event)
    with inputs.checking("case"):
        if request.case is None:
            raise ConfigError("give a case, a result or both")
        return None, read_case(inputs, request.case, request.scenario, request.event)
    return None, None


def _terrain(
    solution: Solution | None, case: Case | None, inputs: Inputs
) -> tuple[OwnTerrain | None, tuple[str, ...]]:
    """The ground that a result without its case records, and what there is to say of finding it."""
    try:
        terrain = own_terrain(solution, permit_of(inputs)) if solution and not case else None
    except ThalwegError as error:
        return None, (f"The terrain was not used: {error}.",)
    return terrain, terrain.notes if terrain else ()


def _thresholds(request: CheckRequest, inputs: Inputs) -> Thresholds:
    thresholds = Thresholds()
    for index, limit in enumerate(request.thresholds):
        with inputs.checking(f"thresholds[{index}]"):
            thresholds = thresholds.with_value(limit.name, limit.value, limit.unit)
    return thresholds


def _warnings(solution: Solution | None, case: Case | None) -> list[str]:
    warnings = [*(case.source.warnings if case and case.source else ())]
    if case and case.unsupported:
        warnings.append(
            f"The checks know nothing of these parts of the project: {listing(case.unsupported, 5)}"
        )
    if solution:
        warnings += [*solution.all_warnings, *(mismatches(solution, case) if case else ())]
    return list(dict.fromkeys(warnings))


def _message(name: str, checks: Checks, has_result: bool) -> str:
    finished = {True: "finished", False: "did not finish", None: "may or may not have finished"}
    sound = {
        True: "No check failed",
        False: "It is not sound",
        None: "No check failed, but it is not shown to be sound",
    }
    parts = [f"{name} {finished[checks.finished]}" if has_result else f"{name} was checked without a result"]
    parts.append(sound[checks.sound])
    for label, status in (("Failed", "fail"), ("Warnings", "warn"), ("Not checked", "not_checked")):
        if names := [each.name for each in checks.findings if each.status == status]:
            parts.append(f"{label}: {listing(names)}")
    return ". ".join(parts) + "."
