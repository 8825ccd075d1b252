"""Solve a case for every member of a design, and sum up the floods cell by cell."""

import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from thalweg.analysis.own_terrain import heights_above_beds
from thalweg.errors import ConfigError, SolverError, ThalwegError
from thalweg.model import Case, Mesh, Solution
from thalweg.model.arrays import Floats, Mask
from thalweg.model.moments import NamedMoment, as_named_moment
from thalweg.studies.ensemble.calibrated import Calibrated
from thalweg.studies.ensemble.pixels import Pixels, PixelTally
from thalweg.studies.ensemble.sampling import Axis, Design, Method, Varied, design_members
from thalweg.studies.ensemble.store import DepthStore
from thalweg.studies.posterior import read_posterior
from thalweg.studies.trials import Evaluate, storing_only_the_end, usual_moment
from thalweg.units import UnitSystem

if TYPE_CHECKING:
    from thalweg.studies.calibration import Calibration

MAX_POINTS = 100
MAX_EXCEEDANCES = 9
EXCEEDANCE = (0.9, 0.5, 0.1)

Status = Literal["finished", "unsettled", "failed"]

_MEMBERS = {
    "latin_hypercube": "Latin hypercube samples",
    "monte_carlo": "Monte Carlo samples",
    "sobol": "Sobol samples",
    "grid": "members of a grid",
    "scenarios": "scenarios",
}


@dataclass(frozen=True)
class Site:
    """A point at which statistics are wanted."""

    name: str
    x: float  # in the project's coordinates
    y: float
    cell: int | None  # None outside the mesh


@dataclass(frozen=True)
class Questions:
    """Which depth of each member counts, and which statistics are wanted of them."""

    when: NamedMoment
    flood_depth: float  # m; a deeper cell is flooded
    exceedance: tuple[float, ...]  # falling; empty unless the members are samples
    sites: tuple[Site, ...]

    @property
    def rasters(self) -> list[str]:
        """The names of the GeoTIFFs, without their suffix: how often it floods, and then each level."""
        return ["flooding", *(f"level_{name}" for name in self.ranks(1))]

    def ranks(self, members: int) -> dict[str, int]:
        """Each statistic's place among the members' values in rising order, so it is always one of them."""
        reached = {
            f"exceeded_{100 * p:g}_percent".replace(".", "_"): max(0, members - 1 - int(p * members + 1e-9))
            for p in self.exceedance
        }
        return {"min": 0, **reached, "max": members - 1}


@dataclass(frozen=True, eq=False)
class Members:
    """A row for each member, in SI. A failed member's is NaN."""

    area: Floats  # flooded
    volume: Floats
    max_speed: Floats  # in the flooded cells
    depth: Floats  # (members, sites); 0 where dry, and NaN outside the mesh
    wse: Floats  # (members, sites); NaN where dry
    speed: Floats  # (members, sites); 0 where dry
    failures: dict[int, str]  # why, by row
    unsettled: set[int]  # rows of steady runs that were still changing at their end
    warnings: Counter[str]  # how many members gave each

    @property
    def finished(self) -> Mask:
        return ~np.isnan(self.area)

    def status(self, row: int) -> Status:
        return "failed" if row in self.failures else "unsettled" if row in self.unsettled else "finished"


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The floods of an ensemble's members. Arrays are in SI, and cover only the members that finished."""

    case: Case
    design: Design
    questions: Questions
    engine: str
    members: Members
    flooded: Floats  # in each cell, how many members flood it
    depths: dict[str, Floats]  # in each cell: min, max and such as exceeded_10_percent
    pixels: Pixels

    @property
    def mesh(self) -> Mesh:
        return self.case.mesh

    @property
    def units(self) -> UnitSystem:
        return self.case.units

    @property
    def count(self) -> int:
        return len(self.design.values)

    @property
    def finished(self) -> int:
        return self.count - len(self.members.failures)

    @property
    def probability(self) -> Floats:
        """Each cell's probability of flooding."""
        if not self.design.is_random:
            raise ConfigError("a grid or scenarios give no probability; `flooded` counts their members")
        return self.flooded / self.finished

    @property
    def measure(self) -> str:
        """What the share of members that flood a cell may be called."""
        return "Probability of flooding" if self.design.is_random else "Share of members that flood"

    @property
    def description(self) -> str:
        failed = len(self.members.failures)
        members = f"{self.count:,} {_MEMBERS[self.design.method]}" + f", {failed:,} failed" * bool(failed)
        depth = self.units.quantity(self.questions.flood_depth, "length")
        return (
            f"{members}; flooded where the {self.questions.when} depth is over {depth.value:.3g} {depth.unit}"
        )


def run_ensemble(
    case: Case,
    parameters: Sequence[Varied] = (),
    *,
    calibration: "Calibration | Path | str | None" = None,
    samples: int | None = None,
    method: Method | None = None,
    seed: int | None = None,
    scenarios: Sequence[str] = (),
    points: Mapping[str, tuple[float, float]] | None = None,
    exceedance: Sequence[float] | None = None,
    flood_depth: float = 0.0,
    when: NamedMoment | None = None,
    evaluate: Evaluate | None = None,
) -> Ensemble:
    """Solve a case for samples of its parameters, a grid of their values, or named scenarios.

    A failed member is recorded and left out. If all fail, that is a `SolverError`.

    Args:
        case: The model that every member starts from.
        parameters: What varies. All have distributions, or all have values.
        calibration: What `calibrate` gave, or a calibration.json. Its parameters vary too, as it found them.
        samples: How many members to draw from the distributions.
        method: How to draw them: "latin_hypercube" (the default), "monte_carlo" or "sobol".
        seed: Of the draws; 0 by default.
        scenarios: Names. The first takes each parameter's first value, and so on.
        points: Places to give statistics at, by name, in the project's coordinates.
        exceedance: The probabilities whose depths are wanted; 0.9, 0.5 and 0.1 by default.
        flood_depth: In metres. A deeper cell is flooded.
        when: Which depth counts: "peak" or "last". By default, "last" for a steady flow.
        evaluate: Solves the members, in place of Thalweg's engine on this machine's cores.
    """
    calibrated, axes = None, [Axis.of(each, case) for each in parameters]
    if calibration is not None:
        fit = (
            read_posterior(Path(calibration))
            if isinstance(calibration, Path | str)
            else calibration.posterior
        )
        calibrated = Calibrated.of(fit, case, [axis.free for axis in axes])
    design = design_members(axes, samples, method, seed, scenarios, calibrated)
    questions = pose_questions(case, design, points or {}, exceedance, flood_depth, when)
    if evaluate is None:
        from thalweg.studies.local import local_evaluator

        evaluate = local_evaluator([storing_only_the_end(case)], final_only=questions.when == "last")
    return solve_members(case, design, questions, evaluate)


def pose_questions(
    case: Case,
    design: Design,
    points: Mapping[str, tuple[float, float]],
    exceedance: Sequence[float] | None,
    flood_depth: float,
    when: NamedMoment | None,
) -> Questions:
    """Check what `run_ensemble` was asked for, and fill in the defaults. Arguments are as there."""
    if exceedance is None:
        exceedance = EXCEEDANCE if design.is_random else ()
    if exceedance and not design.is_random:
        raise ConfigError("exceedance needs distributions, since a grid or scenarios have no probabilities")
    if len(exceedance) > MAX_EXCEEDANCES or not all(1e-4 <= each <= 1 - 1e-4 for each in exceedance):
        raise ConfigError(f"exceedance is up to {MAX_EXCEEDANCES} probabilities from 0.0001 to 0.9999")
    if not 0 <= flood_depth < np.inf:
        raise ConfigError("flood_depth must be finite and not negative")
    if len(points) > MAX_POINTS:
        raise ConfigError(f"there may be at most {MAX_POINTS} points")
    mesh, size = case.mesh, case.mesh.unit_size
    sites = tuple(Site(name, x, y, mesh.cell_at(x * size, y * size)) for name, (x, y) in points.items())
    when = as_named_moment(when or usual_moment(case))
    return Questions(when, flood_depth, tuple(sorted(set(exceedance), reverse=True)), sites)


def solve_members(
    case: Case, design: Design, questions: Questions, evaluate: Evaluate, scratch: Path | None = None
) -> Ensemble:
    """Solve every member with `evaluate`. The depths wait in a temporary file, in `scratch` if given."""
    count, cells = len(design.values), case.mesh.cell_count
    area, volume, max_speed = np.full((3, count), np.nan)
    depth_at, wse_at, speed_at = np.full((3, count, len(questions.sites)), np.nan)
    members = Members(area, volume, max_speed, depth_at, wse_at, speed_at, {}, set(), Counter())
    flooded, tally, engine = np.zeros(cells), None, ""
    with tempfile.TemporaryFile(prefix="thalweg-", dir=scratch) as file:
        store = DepthStore(file, cells)
        for row, solution in zip(range(count), evaluate(design.trials()), strict=True):
            if isinstance(solution, ThalwegError):
                members.failures[row] = str(solution)
                continue
            depth = _record(members, row, solution, questions)
            store.add(depth)
            flooded += depth > questions.flood_depth
            tally, engine = tally or PixelTally(case, solution, questions.flood_depth), solution.engine
            tally.add(solution.mesh, depth)
        if tally is None:
            raise SolverError(f"all {count:,} members failed. The first: {members.failures[0]}")
        ranks = questions.ranks(count - len(members.failures))
        depths = dict(zip(ranks, store.ranked(list(ranks.values())), strict=True))
    return Ensemble(case, design, questions, engine, members, flooded, depths, tally.pixels(ranks, depths))


def _record(members: Members, row: int, solution: Solution, questions: Questions) -> Floats:
    """Fill in a member's row, and give its depth in each cell."""
    water = solution.peaks if questions.when == "peak" else solution.frame()
    volumes, wet_areas = solution.mesh.storage_at(water.wse)  # a parameter may have changed the ground
    is_flooded, speed = water.depth > questions.flood_depth, water.speed
    members.area[row] = wet_areas[is_flooded].sum()
    members.max_speed[row] = speed[is_flooded].max(initial=0)
    members.volume[row] = volumes.sum()
    mesh, sites = solution.mesh, questions.sites
    # The member may have an embankment that the case has not.
    found = (mesh.cell_at(each.x * mesh.unit_size, each.y * mesh.unit_size) for each in sites)
    cells = {column: cell for column, cell in enumerate(found) if cell is not None}
    points = mesh.unit_size * np.array([(sites[column].x, sites[column].y) for column in cells])
    heights = heights_above_beds(solution.ground, mesh, points, [*cells.values()])
    for (column, cell), height in zip(cells.items(), heights, strict=True):
        depth = water.depth[cell] - height  # a cell's own is at its lowest point
        reading = (depth, water.wse[cell], speed[cell]) if depth > 0 else (0, np.nan, 0)
        members.depth[row, column], members.wse[row, column], members.speed[row, column] = reading
    if (questions.when == "last" or solution.steady) and solution.settled is False:
        members.unsettled.add(row)
    members.warnings.update(set(solution.all_warnings))
    return water.depth
