"""The tool compare_results, which maps the change between two results and judges the rise."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from thalweg.analysis.comparison import NO_RISE, Comparison, Differences, compare
from thalweg.analysis.comparison.moments import levels_to_compare
from thalweg.analysis.comparison.outputs import change_figure, extent_figure, write_comparison
from thalweg.analysis.comparison.shores import Shores, Terrains
from thalweg.errors import ConfigError
from thalweg.model.edits.fields import FileName
from thalweg.runtime.effects import Record
from thalweg.runtime.operation import Context, Inputs, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.runtime.requests import Request
from thalweg.tools.report import REPORT_FILE
from thalweg.tools.results import RequestedMoment, open_result_and_case, seconds_for, terrain_at_hand
from thalweg.tools.values import Length, Time

_FILES = ("level_change.png", "extent_change.png", "comparison.json", REPORT_FILE)
_SUFFIXES = ("", "_case", "_scenario", "_event")  # of each result's fields
_DISK_BYTES, _CELL_SECONDS = 10e6, 1.2e-5


class CompareRequest(Request):
    existing: FileName = Field(title="The result to measure from.")
    proposed: FileName = Field(title="The result to judge.")
    existing_case: FileName | None = Field(None, title="The existing result's project.")
    proposed_case: FileName | None = Field(None, title="The proposed result's project.")
    existing_scenario: str | None = Field(None, title="If the existing case is a model file.")
    existing_event: str | None = Field(None, title="If the existing case is a model file.")
    proposed_scenario: str | None = Field(None, title="If the proposed case is a model file.")
    proposed_event: str | None = Field(None, title="If the proposed case is a model file.")
    time: RequestedMoment | None = Field(
        None,
        description="Default: last if steady, else peak.",
        title="Or a stored time. Default: last if steady, else peak.",
    )
    tolerance: Length | None = Field(None, title="The rise that is allowed. Default: 0.01ft.")
    wet_depth: Length | None = Field(
        None, title="A shallower cell counts as dry. Default: 1cm, or 5cm with rain."
    )
    out: FileName | None = Field(None, title="A folder for the outputs. Default: a new one in runs/.")


class CompareResult(Record):
    coordinate_unit: str
    differences: Differences


def _plan(request: CompareRequest, planner: Planner) -> None:
    _compare(request, planner)
    planner.spend(disk_bytes=_DISK_BYTES)
    planner.write_out(request.out, _FILES)


@tool(CompareResult, _plan)
def compare_results(request: CompareRequest, context: Context) -> Reply:
    """Map proposed less existing level; judge a rise over 0.01 ft. Two engines give RMSE instead."""
    comparison, terrains = _compare(request, context)
    assert comparison, "a run stops at its first problem"
    drafts = context.drafts(request.out)
    files = drafts.publish(_write(comparison, Shores.of(comparison, terrains), drafts.folder))
    result = CompareResult(coordinate_unit=comparison.mesh.unit, differences=comparison.differences)
    return Reply(result.differences.summary, result, files=files)


def _write(comparison: Comparison, shores: Shores, folder: Path) -> Iterator[tuple[str, Path]]:
    from thalweg.analysis.sheet import save_map
    from thalweg.report import comparison_report, write_report

    level, extent, findings, report = (folder / name for name in _FILES)
    yield "map", save_map(change_figure(comparison, shores), level)
    yield "map", save_map(extent_figure(comparison, shores), extent)
    yield "comparison", write_comparison(comparison, findings)
    yield "report", write_report(comparison_report(comparison, shores), report)


def _compare(request: CompareRequest, inputs: Inputs) -> tuple[Comparison | None, Terrains]:
    """None if there was a problem. A plan leaves a long comparison to its job, and gives None too."""
    (existing, one), (proposed, other) = (
        open_result_and_case(inputs, *(getattr(request, role + each) for each in _SUFFIXES), field=role)
        for role in ("existing", "proposed")
    )
    lengths = {"tolerance": NO_RISE}
    for field in ("tolerance", "wet_depth"):
        with inputs.checking(field):
            if length := getattr(request, field):
                if length.value < 0:
                    raise ConfigError("it can't be negative")
                lengths[field] = length.metres
    if not (existing and proposed):
        return None, (None, None)
    terrains = terrain_at_hand(existing, inputs), terrain_at_hand(proposed, inputs)
    when = request.time.seconds if isinstance(request.time, Time) else request.time
    if isinstance(inputs, Planner):
        inputs.takes(sum(seconds_for(each, _CELL_SECONDS) for each in (existing, proposed)))
        with inputs.checking("time"):
            if isinstance(when, float):
                levels_to_compare(existing, proposed, when)
        if inputs.problems or inputs.is_long:
            return None, terrains
    with inputs.checking("proposed"):
        limits = lengths["tolerance"], lengths.get("wet_depth")
        return compare(existing, proposed, when, *limits, (one, other)), terrains
    return None, terrains
