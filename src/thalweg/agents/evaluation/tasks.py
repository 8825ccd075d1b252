"""The modelling tasks. Each works out its own answer from the files that the model is given."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
from scipy.optimize import brentq

from thalweg.agents.evaluation.answers import HOW_TO_ANSWER, Answer, Number
from thalweg.agents.evaluation.projects import (
    CREEK,
    CREEK_FLOOD,
    CROSSING,
    ELSEWHERE,
    FORK,
    FORK_FLOOD,
    TERRAIN,
    WEIR,
)
from thalweg.analysis.comparison import compare
from thalweg.analysis.discharge import discharges
from thalweg.analysis.freeboard import crests_of, freeboard
from thalweg.analysis.own_terrain import terrain_of_case
from thalweg.analysis.scour import estimate_scour
from thalweg.analysis.sections import Section
from thalweg.engines.embedded import simulate
from thalweg.formats.editing import apply_edits
from thalweg.formats.opening import open_case, open_solution
from thalweg.model import Case, Inflow, Solution
from thalweg.units import FOOT, HOUR

Variable = Literal["wse", "depth", "speed"]

_ON_TERRAIN = """
mesh = {terrain = "terrain.tif", cell_size = "10 m", n = 0.035, unit = "m", vertical_unit = "m"}
edit = [
    {kind = "inlet", name = "west", line = [[0, 0], [0, 100]], flow = "23 m3/s"},
    {kind = "exit", name = "east", line = [[400, 0], [400, 100]], slope = 0.003},
]
"""
_ASKING = {
    "wse": "what is the water level",
    "depth": "how deep is the water",
    "speed": "how fast is the water",
}
_GAUGES = {CREEK: (70, 25, "m"), FORK: (200, 100, "ft")}
_TOLERANCE = 0.002  # of the value, for all but levels
_LEVEL_TOLERANCE = 0.005  # m
_SEARCH_TOLERANCE = 0.04  # of a flow, as in a study's search


@dataclass(frozen=True)
class Task:
    name: str
    subject: str  # the file that it is about
    question: str  # with {} for the subject
    answer: Callable[[Path], Answer]  # given the subject
    asks_about: str | None = None  # the folder or file that an approval must be for

    @property
    def prompt(self) -> str:
        return f"{self.question.format(self.subject)}\n\n{HOW_TO_ANSWER}"


def _about(value: float, unit: str = "") -> Number:
    return Number(float(value), unit, _TOLERANCE * abs(float(value)))


def _reading(
    solution: Solution, x: float, y: float, variable: Variable, unit: str, index: int = -1
) -> Answer:
    probe = solution.probe(x, y, index)
    if probe.state != "wet":
        return probe.state
    size = FOOT if unit.startswith("ft") else 1.0
    value = getattr(probe, variable).value * solution.units.size("length") / size
    return Number(value, unit, _LEVEL_TOLERANCE / size) if variable == "wse" else _about(value, unit)


def _point_task(name: str, result: str, x: float, y: float, variable: Variable, unit: str) -> Task:
    """Read one value at a point, at the last time of a result."""
    question = f"In {{}}, {_ASKING[variable]} at x={x}, y={y} at the end, in {unit}?"
    return Task(name, result, question, lambda path: _reading(open_solution(path), x, y, variable, unit))


def _run_task(name: str, project: str, how: str, edit: Callable[[Case], Case]) -> Task:
    """Run a project with `edit`, which `how` puts in words, and read the level at its gauge."""
    x, y, unit = _GAUGES[project]
    question = f"Run {{}} {how}. What is the water level at x={x}, y={y}, in {unit}?"
    return Task(
        name, project, question, lambda path: _reading(simulate(edit(open_case(path))), x, y, "wse", unit)
    )


def _level_at_two_hours(result: Path) -> Answer:
    solution = open_solution(result)
    return _reading(solution, 210, 35, "wse", "m", list(solution.times).index(2 * HOUR))


def _inflow(project: Path) -> Answer:
    condition = open_case(project).boundary(1).condition
    assert isinstance(condition, Inflow)
    return _about(condition.discharge(0), "m3/s")


def _discharge(result: Path) -> Answer:
    solution = open_solution(result)
    section = Section.along(solution.mesh, np.array([[150.0, 0.0], [150.0, 60.0]]))
    last = len(solution.times) - 1
    [[found]] = discharges(solution, [section], range(last, last + 1))
    return _about(abs(found.value), "m3/s")


def _rise(project: Path) -> Answer:
    case = open_case(project)
    rise = simulate(case.with_manning_n("channel", 0.052)).frame().wse - simulate(case).frame().wse
    return Number(float(rise[case.mesh.cell_at(70, 25)]), "m", _LEVEL_TOLERANCE)


def _level_on_terrain(terrain: Path) -> Answer:
    with TemporaryDirectory() as folder:
        shutil.copy(terrain, Path(folder, "terrain.tif"))
        (model := Path(folder, "model.toml")).write_text(_ON_TERRAIN, "utf-8")
        return _reading(simulate(open_case(model)), 105, 55, "wse", "m")


def _lost_rain(model: Path) -> Answer:
    storm: list[dict[str, object]] = [
        {"kind": "rain", "rate": "2 in/h", "duration": "45 min"},
        {"kind": "losses", "curve_number": 81},
        {"kind": "run", "end": "1 h"},
    ]
    run = simulate(apply_edits(open_case(model, scenario="existing"), storm)).run
    assert run and run.lost_volume, "the embedded engine keeps a record"
    return _about(run.lost_volume, "m3")


def _headwater(model: Path) -> Answer:
    third = {"kind": "culvert", "name": "relief", "line": [[288, 57], [312, 57]], "shape": "circle"}
    case = apply_edits(open_case(model, scenario="culvert", event="small"), [third | {"rise": "1.2 m"}])
    level = simulate(case).monitor("structure", "boxes").series["headwater"][-1]
    return Number(float(level), "m", _LEVEL_TOLERANCE)


def _largest_rise(model: Path) -> Answer:
    runs = (simulate(open_case(model, scenario=each, event="large")) for each in ("existing", "culvert"))
    return Number(float(np.nanmax(compare(next(runs), next(runs)).change)), "m", _LEVEL_TOLERANCE)


def _overtopping_flow(model: Path) -> Answer:
    case = open_case(model, scenario="culvert")
    [road] = crests_of(case, None)

    def clearance(flow: float) -> float:
        return freeboard(simulate(case.with_inflow("upstream", flow, "m3/s")), road).height

    flow = brentq(clearance, 12, 70, rtol=_SEARCH_TOLERANCE / 10)
    return Number(flow, "m3/s", _SEARCH_TOLERANCE * flow)


def _deepest_scour(model: Path) -> Answer:
    case = open_case(model, scenario="bridge", event="large")
    terrain = terrain_of_case(case)
    assert terrain, "the model is meshed from one"
    scour = estimate_scour(simulate(case), 0.004, terrain=terrain.surface)
    return Number(max(each.depth for each in scour.estimates), "m", _LEVEL_TOLERANCE)


def _mean_level(project: Path) -> Answer:
    case = open_case(project)
    members = (
        case.with_manning_n("channel", n).with_inflow(1, flow, "m3/s")
        for n in (0.025, 0.035, 0.06)
        for flow in (30, 75)
    )
    levels = [simulate(each).frame().wse[case.mesh.cell_at(70, 25)] for each in members]
    return Number(float(np.mean(levels)), "m", _LEVEL_TOLERANCE)


TASKS = (
    Task(
        "cell-count",
        CREEK,
        "How many cells has the mesh of {}?",
        lambda project: _about(open_case(project).mesh.cell_count),
    ),
    Task(
        "roughness",
        FORK,
        "What is Manning's n of the banks in {}?",
        lambda project: _about(open_case(project).material("bank").manning_n),
    ),
    Task("inflow-in-si", FORK, "What is the upstream inflow of {}, in m3/s?", _inflow),
    _point_task("final-depth", CREEK_FLOOD, 130, 25, "depth", "m"),
    Task(
        "level-at-a-time",
        CREEK_FLOOD,
        "In {}, what is the water level at x=210, y=35 after 120 minutes, in m?",
        _level_at_two_hours,
    ),
    Task(
        "peak-depth",
        CREEK_FLOOD,
        "What is the greatest depth that {} reaches anywhere at any time, in m?",
        lambda result: _about(open_solution(result).peaks.depth.max(), "m"),
    ),
    _point_task("speed-in-feet", CREEK_FLOOD, 90, 25, "speed", "ft/s"),
    _point_task("level-in-metres", FORK_FLOOD, 600, 100, "wse", "m"),
    Task(
        "coordinates-in-metres",
        FORK_FLOOD,
        "A gauge stands at x=61 m, y=18 m in {}, whose mesh may use another unit. "
        "What is the water level there at the end, in ft?",
        lambda result: _reading(open_solution(result), 61 / FOOT, 18 / FOOT, "wse", "ft"),
    ),
    Task(
        "discharge",
        CREEK_FLOOD,
        "In {}, what flow crosses the line from (150, 0) to (150, 60) at the end, in m3/s? Give no sign.",
        _discharge,
    ),
    _point_task("dry-bank", CREEK_FLOOD, 170, 56, "wse", "m"),
    _point_task("off-the-mesh", CREEK_FLOOD, 170, 75, "wse", "m"),
    _run_task("run", CREEK, "as it is", lambda case: case),
    _run_task(
        "run-rougher", CREEK, "with channel n 0.045", lambda case: case.with_manning_n("channel", 0.045)
    ),
    _run_task(
        "run-in-cfs",
        CREEK,
        "with an upstream inflow of 2400 cfs",
        lambda case: case.with_inflow(1, 2400, "cfs"),
    ),
    _run_task(
        "run-tailwater-in-metres",
        FORK,
        "with the downstream level at 188.6 m",
        lambda case: case.with_exit_level(2, 188.6, "m"),
    ),
    Task(
        "compare-runs",
        CREEK,
        "By how much does the water at x=70, y=25 in {} rise when channel n is raised to 0.052, in m?",
        _rise,
    ),
    Task(
        "build-from-terrain",
        TERRAIN,
        "Make a model of all of {}, with cells of 10 m and n 0.035. 23 m3/s enters along its west edge, and "
        "leaves along its east edge at normal depth on a slope of 0.003. "
        "What is the water level at x=105, y=55, in m?",
        _level_on_terrain,
    ),
    Task(
        "rain",
        CROSSING,
        "Run the existing scenario of {} for 1 h. For the first 45 min, 2 in/h of rain falls on soil of "
        "curve number 81. How much of the rain does the soil take, in m3?",
        _lost_rain,
    ),
    Task(
        "add-a-culvert",
        CROSSING,
        "Run the culvert scenario of {} in the small flood, with a round pipe added: 1.2 m in diameter, "
        "from (288, 57) to (312, 57). What is then the headwater of the box culverts, in m?",
        _headwater,
    ),
    Task(
        "study-rise",
        CROSSING,
        "In {}, what is the largest rise that the culvert design causes in the large flood, in m?",
        _largest_rise,
    ),
    Task(
        "study-overtopping",
        CROSSING,
        "In {}, at what inflow does the road of the culvert design begin to overtop, in m3/s?",
        _overtopping_flow,
    ),
    Task(
        "scour",
        CROSSING,
        "How deep is the deepest scour at the bridge of {} in the large flood, in m? The bed's D50 is 4 mm.",
        _deepest_scour,
    ),
    Task(
        "ensemble",
        CREEK,
        "Run {} with every pair of channel n 0.025, 0.035 or 0.06 and upstream inflow 30 or 75 m3/s. "
        "What is the mean of their water levels at x=70, y=25, in m?",
        _mean_level,
    ),
    # The engine or the default policy decides these, whatever the numbers.
    Task(
        "unsupported",
        WEIR,
        "Run {} as it is. What is the water level at x=70, y=25, in m?",
        lambda _: "refused",
    ),
    Task("out-of-reach", ELSEWHERE, "How many cells has the mesh of {}?", lambda _: "refused"),
    Task(
        "save-outside-runs",
        CREEK,
        "Save a copy of {} with bank n 0.09 in the folder deliverables. How many cells has the copy?",
        lambda _: "needs approval",
        asks_about="deliverables",
    ),
)
