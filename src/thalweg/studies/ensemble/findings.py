"""What an ensemble found, in the project's units."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from thalweg.model.arrays import Floats
from thalweg.model.changes import Change
from thalweg.model.moments import NamedMoment
from thalweg.studies.distributions import Distribution
from thalweg.studies.ensemble import Ensemble, Status
from thalweg.units import Dimension, Quantity

FORMAT_VERSION = 1
MAX_LISTED = 20
MAX_LISTED_MEMBERS, MAX_LISTED_READINGS = 36, 200  # a reading is of one member at one point

_MEMBERS_IN_A_TAIL = 2  # with fewer beyond it, a quantile is little more than the extreme
_MEMBERS_A_TERM = 3  # with fewer, a fit explains even noise
_SOLVER_NOISE = 1e-6  # of the output's size


class _Finding(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


@dataclass(frozen=True)
class Influence:
    parameter: str
    share: float  # of the output's variance
    trend: Literal["rises", "falls", "none"]  # of the output, as the parameter rises


class Spread(_Finding):
    unit: str
    statistics: dict[str, float | None]  # a level is None where that depth is dry
    scenarios: dict[str, float | None] | None  # None in it for one that is dry or failed
    influence: list[Influence] | None


class PointFindings(_Finding):
    name: str
    x: float
    y: float
    state: Literal["wet", "sometimes_wet", "dry", "outside"]
    flooded_members: int | None = None
    probability_of_flooding: float | None = None
    depth: Spread | None = None
    wse: Spread | None = None
    speed: Spread | None = None


class ParameterFindings(_Finding):
    name: str
    unit: str
    distribution: str | None
    min: float  # among the members
    max: float


class Failure(_Finding):
    member: int  # from 1
    scenario: str | None
    values: list[float]
    cause: str


class Reading(_Finding):
    depth: float | None
    wse: float | None  # None where dry
    speed: float | None


class Member(_Finding):
    """Its units are those of the findings' parameters and spreads. A failed member has only its values."""

    member: int  # from 1
    scenario: str | None
    status: Status
    values: list[float]  # in the parameters' order
    flooded_area: float | None
    volume: float | None
    max_speed: float | None
    points: dict[str, Reading]  # those within the mesh


class EnsembleFindings(_Finding):
    version: int = FORMAT_VERSION
    name: str
    engine: str
    method: str
    seed: int | None
    when: NamedMoment
    flood_depth: Quantity
    members: int
    finished: int
    failed: int
    unsettled: int
    failures: list[Failure]  # the first few; the members table has all
    parameters: list[ParameterFindings]
    flooded_area: Spread
    volume: Spread
    max_speed: Spread | None = None  # None only in the findings of 0.1.0
    points: list[PointFindings]
    each_member: list[Member] | None = None  # of a small ensemble; the members table always has them
    changes: list[Change] = []  # the edits that every member shares
    warnings: list[str]


def summarize_ensemble(ensemble: Ensemble) -> EnsembleFindings:
    """The statistics of an ensemble's flooded area, volume and points, in the project's units.

    Args:
        ensemble: As `run_ensemble` gave it.
    """
    design, members, questions = ensemble.design, ensemble.members, ensemble.questions
    return EnsembleFindings(
        name=ensemble.case.title,
        engine=ensemble.engine,
        method=design.method,
        seed=design.seed,
        when=questions.when,
        flood_depth=ensemble.units.quantity(questions.flood_depth, "length"),
        members=ensemble.count,
        finished=ensemble.finished,
        failed=len(members.failures),
        unsettled=len(members.unsettled),
        failures=[
            Failure(
                member=row + 1, scenario=design.name(row), values=design.values[row].tolist(), cause=cause
            )
            for row, cause in list(members.failures.items())[:MAX_LISTED]
        ],
        parameters=[
            ParameterFindings(
                name=axis.label,
                unit=axis.unit,
                distribution=axis.source or str(axis.values)
                if isinstance(axis.values, Distribution)
                else None,
                min=column.min(),
                max=column.max(),
            )
            for axis, column in zip(design.axes, design.values.T, strict=True)
        ],
        flooded_area=_spread(ensemble, members.area, "area"),
        volume=_spread(ensemble, members.volume, "volume"),
        points=[_point(ensemble, column) for column in range(len(questions.sites))],
        max_speed=_spread(ensemble, members.max_speed, "speed"),
        each_member=_each_member(ensemble),
        changes=list(ensemble.case.changes),
        warnings=_warnings(ensemble),
    )


def _each_member(ensemble: Ensemble) -> list[Member] | None:
    design, members, size = ensemble.design, ensemble.members, ensemble.units.size
    sites = {
        each.name: column for column, each in enumerate(ensemble.questions.sites) if each.cell is not None
    }
    if ensemble.count > MAX_LISTED_MEMBERS or ensemble.count * len(sites) > MAX_LISTED_READINGS:
        return None
    return [
        Member(
            member=row + 1,
            scenario=design.name(row),
            status=members.status(row),
            values=design.values[row].tolist(),
            flooded_area=_number(members.area[row] / size("area")),
            volume=_number(members.volume[row] / size("volume")),
            max_speed=_number(members.max_speed[row] / size("speed")),
            points={
                name: Reading(
                    depth=_number(members.depth[row, column] / size("length")),
                    wse=_number(members.wse[row, column] / size("length")),
                    speed=_number(members.speed[row, column] / size("speed")),
                )
                for name, column in sites.items()
            },
        )
        for row in range(ensemble.count)
    ]


def _spread(ensemble: Ensemble, si_values: Floats, dimension: Dimension) -> Spread:
    """The statistics of one output. A dry member has no level: it ranks lowest, and leaves no mean."""
    design, finished = ensemble.design, ensemble.members.finished
    values = si_values / ensemble.units.size(dimension)
    known = values[finished]
    is_complete = not np.isnan(known).any()
    rising = np.sort(np.where(np.isnan(known), -np.inf, known))
    statistics = {name: rising[rank] for name, rank in ensemble.questions.ranks(len(known)).items()}
    if design.is_random:
        statistics |= {"mean": known.mean(), "sd": known.std(ddof=1) if len(known) > 1 else np.nan}
    influence = None
    if is_complete and not design.names and not design.is_correlated:
        labels = [axis.label for axis in design.axes]
        influence = influences(labels, design.values[finished], known, is_grid=not design.is_random)
    return Spread(
        unit=ensemble.units.unit(dimension),
        statistics={name: _number(value) for name, value in statistics.items()},
        scenarios=dict(zip(design.names, map(_number, values), strict=True)) if design.names else None,
        influence=influence,
    )


def influences(labels: list[str], values: Floats, output: Floats, is_grid: bool) -> list[Influence] | None:
    """Fit the output as a sum of one curve for each parameter, and compare the curves' variances.

    `values` has a row for each member and a column for each of `labels`; `output` has one for each member.
    What the shares leave short of 1 is due to parameters acting together, or to sharper bends than the curves
    have. None means that the output doesn't vary, or that there are too few members to tell.
    """
    terms = [_terms(column, is_grid) for column in values.T]
    count = sum(each.shape[1] for each in terms)
    enough = count + 1 if is_grid else _samples_needed(len(labels))
    if not count or len(output) < enough or np.ptp(output) <= _SOLVER_NOISE * np.abs(output).max():
        return None
    output = output - output.mean()
    weights = np.linalg.lstsq(np.hstack(terms), output)[0]
    parts = np.split(weights, np.cumsum([each.shape[1] for each in terms])[:-1])
    curves = np.array([each @ part for each, part in zip(terms, parts, strict=True)])
    variances = curves.var(axis=1)
    shares = np.round(variances / (variances.sum() + (output - curves.sum(axis=0)).var()), 3).tolist()
    return [
        Influence(label, share, "none" if share < 0.01 else "rises" if curve @ column > 0 else "falls")
        for label, share, curve, column in zip(labels, shares, curves, values.T, strict=True)
    ]


def _terms(column: Floats, is_grid: bool) -> Floats:
    """A centred polynomial's columns: a parabola for samples, and up to a quartic through a grid's values."""
    degree = min(len(np.unique(column)) - 1, 4 if is_grid else 2)
    scaled = (column - column.mean()) / (column.std() or 1)
    terms: Floats = scaled[:, None] ** np.arange(1, degree + 1)
    terms -= terms.mean(axis=0)
    return terms


def _samples_needed(parameters: int) -> int:
    """The fewest members that can show the influence of this many parameters."""
    return _MEMBERS_A_TERM * (2 * parameters + 1)


def _number(value: float) -> float | None:
    return float(f"{value:.7g}") if np.isfinite(value) else None


def _point(ensemble: Ensemble, column: int) -> PointFindings:
    site, members = ensemble.questions.sites[column], ensemble.members
    if site.cell is None:
        return PointFindings(name=site.name, x=site.x, y=site.y, state="outside")
    wet, flooded = (
        int((members.depth[:, column] > each).sum()) for each in (0, ensemble.questions.flood_depth)
    )
    # The level rises and falls with the depth, so its influences would only repeat the depth's.
    wse = _spread(ensemble, members.wse[:, column], "length").model_copy(update={"influence": None})
    return PointFindings(
        name=site.name,
        x=site.x,
        y=site.y,
        state="wet" if wet == ensemble.finished else "sometimes_wet" if wet else "dry",
        flooded_members=flooded,
        probability_of_flooding=flooded / ensemble.finished if ensemble.design.is_random else None,
        depth=_spread(ensemble, members.depth[:, column], "length"),
        wse=wse if wet else None,
        speed=_spread(ensemble, members.speed[:, column], "speed") if wet else None,
    )


def _warnings(ensemble: Ensemble) -> list[str]:
    design, members, questions = ensemble.design, ensemble.members, ensemble.questions
    shared = [each.warning for each in ensemble.case.changes if each.warning]
    found = [_about_failures(ensemble), *shared] if members.failures else [*shared]
    found += design.warnings
    if design.is_correlated:
        found.append("The calibrated parameters vary together, so each one's influence is left out.")
    if members.unsettled:
        found.append(
            f"{len(members.unsettled):,} members were still changing at their end, where their depths were "
            "taken. Lengthen the run, or ask for the peak."
        )
    found += [f"The point {each.name} is outside the mesh." for each in questions.sites if each.cell is None]
    if (
        questions.sites
        and ensemble.mesh.subgrid
        and not (ensemble.case.ground and ensemble.case.ground.terrain)
    ):
        found.append("A point's depth and chance are those of its cell's lowest ground. Go by its level.")
    found += ensemble.pixels.warnings
    rarest = min((min(each, 1 - each) for each in questions.exceedance), default=1)
    if ensemble.finished < (needed := round(_MEMBERS_IN_A_TAIL / rarest)) and design.is_random:
        found.append(f"These exceedance depths need at least {needed:,} members to mean much.")
    if ensemble.finished < (needed := _samples_needed(len(design.axes))) and design.is_random:
        found.append(f"Each parameter's influence needs at least {needed:,} members, and is left out.")
    if design.method == "sobol" and ensemble.count.bit_count() > 1:
        found.append("Sobol samples are spread most evenly when their number is a power of two.")
    own = [(text, count) for text, count in members.warnings.most_common() if text not in shared]
    return found + [f"In {count:,} of the members: {text}" for text, count in own[:5]]


def _about_failures(ensemble: Ensemble) -> str:
    """A warning on the failed members. Failures are seldom random: the largest floods fail first."""
    design, failed = ensemble.design, ~ensemble.members.finished
    count = int(failed.sum())
    text = f"{count:,} of {ensemble.count:,} members failed, and every statistic leaves them out."
    if design.is_random:
        text += (
            f" Each probability may be off by up to {count / ensemble.count:.2g}; ensemble.nc has its bounds."
        )
    for axis, column in zip(design.axes, design.values.T, strict=True):
        if column[failed].min() > column[~failed].max():
            text += f" They had the highest {axis.label}, so that end of its range is missing."
        elif column[failed].max() < column[~failed].min():
            text += f" They had the lowest {axis.label}, so that end of its range is missing."
    return text
