"""The members of an ensemble: samples, a grid or named scenarios, as a table of values."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Literal, Self, get_args

import numpy as np

from thalweg.errors import ConfigError, listing
from thalweg.model import Case
from thalweg.model.arrays import Floats
from thalweg.model.changes import Target
from thalweg.model.edits.free import FreeEdit, free_edit
from thalweg.studies.distributions import Distribution, Uniform
from thalweg.studies.ensemble.calibrated import Calibrated, described
from thalweg.studies.trials import Trial, with_value

MAX_MEMBERS = 20_000
MAX_PARAMETERS = 50
MAX_SCENARIOS = 100
# A distribution with more probability than this on impossible values describes something else.
NEGLIGIBLE = 1e-4
_TANGLED = 0.5  # a correlation past which two parameters' effects can't be told apart

Method = Literal["latin_hypercube", "monte_carlo", "sobol"]


@dataclass(frozen=True)
class Varied:
    """An edit with one number that an ensemble varies.

    Args:
        kind: The edit's kind, such as "manning_n", "inflow", "inflow_factor" or "exit_level".
        target: Its material or boundary, by id or name.
        values: The number's distribution, or its values for a grid or for scenarios, in `unit`.
        unit: Needed unless the number is a ratio, as n and factors are.
        fields: The edit's other fields, if it has any.
    """

    kind: str
    target: int | str | None
    values: Distribution | Sequence[float]
    unit: str | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Axis:
    """A varied number that has been checked against its case."""

    free: FreeEdit
    target: Target
    label: str
    values: Distribution | tuple[float, ...]
    case: Case = field(repr=False)
    source: str = ""  # what it is drawn from, where `values` gives only its bounds

    @classmethod
    def of(cls, varied: Varied, case: Case) -> Self:
        free = free_edit(varied.kind, varied.fields, varied.unit, varied.target)
        target, given = free.edit.target(case), varied.values
        free.edit.check_sampled(case)
        values = given if isinstance(given, Distribution) else tuple(map(float, given))
        what = free.number.name if len(free.edit.free_numbers()) > 1 else varied.kind
        axis = cls(free, target, f"{what} of {target.id_and_name}", values, case)
        tails = np.array([NEGLIGIBLE, 1 - NEGLIGIBLE])
        axis.check(values.quantile(tails) if isinstance(values, Distribution) else np.array(values))
        return axis

    @property
    def unit(self) -> str:
        return self.free.unit

    def check(self, values: Floats) -> None:
        """Hold `values`, in the axis's unit, to the range that the edit allows."""
        if not len(values):
            raise ConfigError(f"{self.label} has no values")
        try:
            for extreme in (values.min(), values.max()):  # either is NaN if any value is
                with_value(self.case, self.free, extreme)
        except ConfigError as error:
            advice = (
                f". Its distribution ({self.values}) reaches that far, and samples are never clipped: "
                "narrow it, or use truncated_normal with a min and max, or lognormal"
            )
            raise ConfigError(
                f"{self.label}: {error}{advice * isinstance(self.values, Distribution)}"
            ) from error


@dataclass(frozen=True, eq=False)
class Design:
    """The members of an ensemble, as a table of their parameters' values."""

    method: Method | Literal["grid", "scenarios"]
    axes: tuple[Axis, ...]
    values: Floats  # (members, axes), each in its axis's unit
    seed: int | None = None  # only samples have one
    names: tuple[str, ...] = ()  # only scenarios have them
    warnings: tuple[str, ...] = ()
    is_correlated: bool = False

    @property
    def is_random(self) -> bool:
        """Whether the members are samples. Only then is a share of them a probability."""
        return self.seed is not None

    def name(self, row: int) -> str | None:
        """A member's, if the members are scenarios."""
        return self.names[row] if self.names else None

    def trials(self) -> list[Trial]:
        parameters = tuple(axis.free for axis in self.axes)
        return [Trial(0, parameters, tuple(row)) for row in self.values.tolist()]


def design_members(
    axes: Sequence[Axis],
    samples: int | None = None,
    method: Method | None = None,
    seed: int | None = None,
    scenarios: Sequence[str] = (),
    calibrated: Calibrated | None = None,
) -> Design:
    """Samples of distributions, a grid of lists of values, or the lists paired by `scenarios`.

    What was `calibrated` comes first, and is drawn together.
    """
    if calibrated and (scenarios or any(isinstance(axis.values, tuple) for axis in axes)):
        raise ConfigError("a calibration is sampled, so it can't be mixed with a grid or scenarios")
    axes = (*(_fitted_axes(calibrated) if calibrated else ()), *axes)
    if not 1 <= len(axes) <= MAX_PARAMETERS:
        raise ConfigError(f"an ensemble varies from 1 to {MAX_PARAMETERS} parameters, not {len(axes)}")
    if len({(axis.target, axis.free.field) for axis in axes}) < len(axes):
        raise ConfigError("two parameters change the same material or boundary; keep one")
    lists = [axis.values for axis in axes if isinstance(axis.values, tuple)]
    if not lists and not scenarios:
        return _sample(axes, samples, method or "latin_hypercube", 0 if seed is None else seed, calibrated)
    if not lists:
        raise ConfigError(
            "scenarios name the places in lists of values, and no parameter has one; for a model file's "
            "scenario, give --model-scenario, or `scenario` in a request"
        )
    if len(lists) < len(axes):
        raise ConfigError("give every parameter a distribution, or for a grid or scenarios every one values")
    if samples is not None or method is not None:
        raise ConfigError("samples and method are for distributions; a grid or scenarios take neither")
    return _name(axes, lists, tuple(scenarios)) if scenarios else _cross(axes, lists)


def _fitted_axes(calibrated: Calibrated) -> Iterator[Axis]:
    for each in (calibrated.posterior.parameters[index] for index in calibrated.applied):
        varied = Varied(each.kind, None, Uniform(each.min, each.max), each.unit, each.fields)
        yield replace(Axis.of(varied, calibrated.case), source=described(each))


def _sample(
    axes: tuple[Axis, ...], count: int | None, method: Method, seed: int, calibrated: Calibrated | None
) -> Design:
    if count is None or not 2 <= count <= MAX_MEMBERS:
        raise ConfigError(f"give samples, a number of members from 2 to {MAX_MEMBERS:,}")
    if seed < 0:
        raise ConfigError("a seed can't be negative")
    random, own = np.random.default_rng(seed), [axis for axis in axes if not axis.source]
    drawn = len(calibrated.posterior.parameters) if calibrated else 0
    # Probabilities of exactly 0 and 1 have no finite quantile.
    cube = _unit_cube(method, count, drawn + len(own), random).clip(1e-12, 1 - 1e-12)
    table = cube[:, drawn:]
    for axis, column in zip(own, table.T, strict=True):
        assert isinstance(axis.values, Distribution)
        column[:] = axis.values.quantile(column)
        axis.check(column)
    if calibrated is None:
        return Design(method, axes, table, seed)
    fitted = calibrated.posterior.draw(cube[:, :drawn], random)[:, calibrated.applied]
    is_correlated = bool(np.triu(np.abs(np.atleast_2d(np.corrcoef(fitted.T))) > _TANGLED, 1).any())
    return Design(method, axes, np.hstack([fitted, table]), seed, (), calibrated.warnings, is_correlated)


def _unit_cube(method: Method, count: int, dimensions: int, random: np.random.Generator) -> Floats:
    """`count` points whose coordinates are probabilities."""
    from scipy.stats import qmc

    points: Floats
    if method == "monte_carlo":
        points = random.random((count, dimensions))
    elif method == "latin_hypercube":
        points = qmc.LatinHypercube(dimensions, seed=random).random(count)
    elif method == "sobol":
        points = qmc.Sobol(dimensions, seed=random).random_base2(math.ceil(math.log2(count)))[:count]
    else:
        raise ConfigError(f"there is no method {method!r}; choose from {listing(get_args(Method))}")
    return points


def _cross(axes: tuple[Axis, ...], lists: list[tuple[float, ...]]) -> Design:
    count = math.prod(map(len, lists))
    if count > MAX_MEMBERS:
        raise ConfigError(f"this grid has {count:,} members, and the limit is {MAX_MEMBERS:,}")
    for axis, values in zip(axes, lists, strict=True):
        if len(set(values)) < len(values):
            raise ConfigError(f"{axis.label} repeats a value; to pair values by their place, name scenarios")
    return Design("grid", axes, np.array(list(product(*lists))))


def _name(axes: tuple[Axis, ...], lists: list[tuple[float, ...]], names: tuple[str, ...]) -> Design:
    if len(names) > MAX_SCENARIOS:
        raise ConfigError(f"there may be at most {MAX_SCENARIOS} scenarios")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ConfigError(f"two scenarios are named {repeated[0]!r}")
    for axis, values in zip(axes, lists, strict=True):
        if len(values) != len(names):
            raise ConfigError(f"{axis.label} has {len(values)} values for {len(names)} scenarios")
    return Design("scenarios", axes, np.array(lists).T, names=names)
