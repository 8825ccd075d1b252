"""What a calibration found, in the project's units."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from thalweg.errors import ConfigError, listing
from thalweg.model import Case
from thalweg.model.moments import Moment
from thalweg.model.observations import OBSERVED, Observed
from thalweg.studies.calibration.comparison import Reading
from thalweg.studies.calibration.confidence import Confidence, Position, estimate_confidence, is_poor_fit
from thalweg.studies.calibration.problem import Problem, events_of
from thalweg.studies.calibration.runs import Run
from thalweg.studies.posterior import Fitted, Posterior, state_of
from thalweg.studies.saved import CALIBRATION_VERSION, read_findings
from thalweg.units import Quantity

_ON_BOUND = 0.002  # of the range
_ENTANGLED = 0.9  # correlation


@dataclass(frozen=True)
class Estimate:
    """One fitted parameter, in `unit`."""

    name: str
    kind: str
    value: float  # what the calibrated case holds; a finding only if `identifiable`
    unit: str
    identifiable: bool
    interval: tuple[float, float]  # 95%, cut off at the bounds
    on_bound: bool
    bounds: tuple[float, float]
    start: float

    def __str__(self) -> str:
        if not self.identifiable:
            return f"{self.name} is not determined by these observations"
        note = "held by its bound" if self.on_bound else "95%: " + " to ".join(map(self.shown, self.interval))
        return f"{self.name} = {self.shown(self.value)} ({note})"

    def shown(self, value: float) -> str:
        return f"{value:.3g}" if self.unit == "1" else str(Quantity(value, self.unit))


@dataclass(frozen=True)
class Residual:
    """One observation against the calibrated run, in `unit` and the project's coordinates."""

    event: str
    name: str
    x: float
    y: float
    variable: Observed
    when: Moment
    unit: str
    observed: float
    simulated: float | None  # None where the model is dry
    residual: float  # simulated less observed; where dry, the penalty
    uncertainty: float
    weight: float


@dataclass(frozen=True)
class ColumnRead:
    event: str
    role: str  # such as wse, x or time
    title: str


@dataclass(frozen=True, eq=False)
class Findings:
    """What a calibration.json of any version holds."""

    parameters: list[Estimate]
    correlations: list[list[float]]
    residuals: Annotated[list[Residual], Field(min_length=1)]
    rmse: Quantity  # of levels and depths; of speeds if there are none of those
    converged: bool
    warnings: list[str]
    history: list[Run] = field(repr=False)
    columns: list[ColumnRead] = field(default_factory=list)  # none unless a table was read

    @staticmethod
    def read(path: Path) -> "Findings":
        return read_findings(path, Findings, CALIBRATION_VERSION)

    @property
    def events(self) -> list[str]:
        return list(dict.fromkeys(each.event for each in self.residuals))

    @property
    def gauges(self) -> list[list[Residual]]:
        """The residuals of each gauge that has several readings, in order of time."""
        gauges: dict[object, list[Residual]] = {}
        for each in self.residuals:
            if not isinstance(each.when, str):
                gauges.setdefault((each.event, each.x, each.y, each.variable), []).append(each)
        return [sorted(each, key=attrgetter("when")) for each in gauges.values() if len(each) > 1]


@dataclass(frozen=True, eq=False, kw_only=True)
class Calibration(Findings):
    """What a calibration found, in the project's units. `case` is the calibrated model."""

    cases: tuple[Case, ...] = field(repr=False)  # each event's, with the fitted values
    posterior: Posterior = field(repr=False)  # which an ensemble draws from

    @property
    def case(self) -> Case:
        return self.cases[0]

    @property
    def simulations(self) -> int:
        return len(self.history)

    def __str__(self) -> str:
        state = "Calibrated in" if self.converged else "Not converged after"
        rmse = f"{self.rmse.value:.3g} {self.rmse.unit}"
        estimates = "; ".join(map(str, self.parameters))
        advice = " Read the warnings." if self.warnings else ""
        values = (each for each in self.columns if each.role in (*OBSERVED, "value"))
        sources = dict.fromkeys(f"{each.role} from {each.title!r}" for each in values)
        read = f" Took {listing(sources, 5)}." if sources else ""
        return f"{state} {self.simulations} simulations, with an RMSE of {rmse}: {estimates}.{read}{advice}"


def findings(
    problem: Problem, best: Position, reading: Reading, history: list[Run], warnings: Sequence[str]
) -> Calibration:
    """Sum up a search that ended at `best`, where the calibrated runs gave `reading`."""
    errors = reading.values - problem.observed
    confidence = estimate_confidence(problem, best.slopes, errors * problem.precision)
    estimates, residuals = list(_estimates(problem, best, confidence)), list(_residuals(problem, reading))
    counted = problem.precision > 0
    is_length = counted & [OBSERVED[each.variable] == "length" for each in problem.observations]
    rmse = np.sqrt(np.mean(errors[is_length if is_length.any() else counted] ** 2))
    doubts, cases = list(_about_the_fit(problem, best, residuals, history)), problem.cases(best.point)
    fitted = list(_fitted(problem, estimates, cases))
    return Calibration(
        parameters=estimates,
        correlations=confidence.correlations.round(4).tolist(),
        residuals=residuals,
        rmse=problem.events[0].case.units.quantity(rmse, "length" if is_length.any() else "speed"),
        converged=best.converged,
        warnings=[
            *doubts,
            *_about_parameters(estimates, confidence),
            *warnings,
            *(each.note for each in problem.observations if each.note),
        ],
        history=history,
        cases=cases,
        posterior=Posterior(parameters=fitted, precision=confidence.precision.tolist(), doubts=doubts),
        columns=[
            ColumnRead(event.name, *column)
            for event in problem.events
            for column in dict.fromkeys(column for each in event.observations for column in each.columns)
        ],
    )


def _estimates(problem: Problem, best: Position, confidence: Confidence) -> Iterator[Estimate]:
    for index, parameter in enumerate(problem.parameters):
        share, margin = float(best.point[index]), float(confidence.margins[index])
        what, target = parameter.free.number.name, parameter.free.edit.target(problem.first_cases[index])
        event = f" in {parameter.event}" if parameter.event else ""
        yield Estimate(
            name=f"{what} of {target.name or target.id}{event}",
            kind=parameter.kind,
            value=parameter.at(share),
            unit=parameter.free.unit,
            identifiable=bool(confidence.identifiable[index]),
            interval=(parameter.at(share - margin), parameter.at(share + margin)),
            on_bound=min(share, 1 - share) < _ON_BOUND,
            bounds=(parameter.min, parameter.max),
            start=parameter.at(problem.start[index]),
        )


def _fitted(problem: Problem, estimates: Sequence[Estimate], cases: Sequence[Case]) -> Iterator[Fitted]:
    for parameter, found in zip(problem.parameters, estimates, strict=True):
        free, events = parameter.free, events_of(parameter, problem.events)
        fields = free.edit.model_dump(
            mode="json", exclude={"kind", "unit", free.field}, exclude_defaults=True
        )
        after = []
        for event in events:
            with suppress(ConfigError):  # the edit can't be made twice, so an ensemble can't make it there
                after.append(state_of(cases[problem.events.index(event)], free, found.value))
        yield Fitted(
            name=found.name,
            kind=found.kind,
            fields=fields | {"vary": free.field},
            unit=free.unit,
            min=parameter.min,
            max=parameter.max,
            value=found.value,
            identifiable=found.identifiable,
            on_bound=found.on_bound,
            before=[state_of(each.case, free, found.value) for each in events],
            after=after,
        )


def _residuals(problem: Problem, reading: Reading) -> Iterator[Residual]:
    units = problem.events[0].case.units
    placed = ((event, each) for event in problem.events for each in event.observations)
    for index, (event, each) in enumerate(placed):
        size, value = units.size(OBSERVED[each.variable]), float(reading.values[index])
        yield Residual(
            event=event.name,
            name=each.name,
            x=each.x / event.case.mesh.unit_size,
            y=each.y / event.case.mesh.unit_size,
            variable=each.variable,
            when=each.when,
            unit=units.unit(OBSERVED[each.variable]),
            observed=each.value / size,
            simulated=None if reading.dry[index] else value / size,
            residual=(value - each.value) / size,
            uncertainty=float(problem.uncertainty[index]) / size,
            weight=each.weight,
        )


def _about_the_fit(
    problem: Problem, best: Position, residuals: Sequence[Residual], history: Sequence[Run]
) -> Iterator[str]:
    if not best.converged:
        yield "The search ran out of simulations; these are the best values so far. Raise max_simulations."
    squares, count = float(best.residuals @ best.residuals), problem.fitted_count
    if is_poor_fit(squares, count):
        worst = residuals[int(np.abs(best.residuals).argmax())]
        yield (
            f"The residuals are {(squares / count) ** 0.5:.1f} times their uncertainty; the worst is "
            f"{worst.name}, at {worst.residual:+.3g} {worst.unit}. Check the datum, the units and the model."
        )
    if dry := dict.fromkeys(each.name for each in residuals if each.simulated is None):
        yield f"Dry in the calibrated run, and penalised by the nearest water's level: {listing(dry)}."
    elif dry_runs := sum(run.dry > 0 for run in history):
        yield f"Observations were dry, and penalised, in {dry_runs} trials; none is in the calibrated run."
    if failed := [run.error for run in history if run.error]:
        yield f"{len(failed)} of {len(history)} simulations failed, and may have barred the way: {failed[0]}"


def _about_parameters(estimates: Sequence[Estimate], confidence: Confidence) -> Iterator[str]:
    for index, each in enumerate(estimates):
        value, (low, high) = each.shown(each.value), map(each.shown, each.interval)
        if not each.identifiable:
            yield (
                f"The {each.name} could be anywhere from {low} to {high}. "
                f"The project's {value} stays as near the start as the data allow, and is not a finding."
            )
        if each.on_bound:
            yield f"The {each.name} is on its bound of {value}; the best fit may lie beyond."
        for other, correlation in zip(estimates[:index], confidence.correlations[index], strict=False):
            if abs(correlation) > _ENTANGLED:
                yield f"The {other.name} and the {each.name} offset each other (r = {correlation:.2f})."
