"""The members of an ensemble: samples, a grid or named scenarios, as a table of values."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, Self, get_args

import numpy as np

from thalweg.errors import ConfigError, listing
from thalweg.model import Case, ExitLevel, Inflow
from thalweg.model.arrays import Floats
from thalweg.model.case import MAX_MANNING_N
from thalweg.studies.distributions import Distribution
from thalweg.studies.trials import Kind, Trial, Value
from thalweg.units import size_of

MAX_MEMBERS = 20_000
MAX_PARAMETERS = 50
MAX_SCENARIOS = 100
# A distribution with more probability than this on impossible values describes something else.
NEGLIGIBLE = 1e-4

Method = Literal["latin_hypercube", "monte_carlo", "sobol"]


@dataclass(frozen=True)
class Varied:
    """A parameter with its distribution, or with its values for a grid or for scenarios.

    `inflow` and `exit_level` are constants in `unit`. `inflow_factor` multiplies an inlet's own discharge.
    """

    kind: Kind
    target: int | str  # a material or boundary, by id or name
    values: Distribution | Sequence[float]
    unit: str | None = None


@dataclass(frozen=True)
class Axis:
    """A parameter that has been checked against its case."""

    kind: Kind
    target: int
    label: str
    unit: str
    size: float  # of `unit`, in SI
    values: Distribution | tuple[float, ...]
    warning: str | None

    @classmethod
    def of(cls, varied: Varied, case: Case) -> Self:
        kind, given = varied.kind, varied.values
        if kind not in get_args(Kind):
            raise ConfigError(f"there is no kind {kind!r}; choose from {listing(get_args(Kind))}")
        target = case.material(varied.target) if kind == "manning_n" else case.boundary(varied.target)
        label = f"{kind} of {target.id} ({target.name})" if target.name else f"{kind} of {target.id}"
        values = given if isinstance(given, Distribution) else tuple(map(float, given))
        Value(kind, target.id, 1.0).applied_to(case)  # refuses the wrong sort of boundary
        axis = cls(kind, target.id, label, *_unit(varied), values, _caveat(kind, target.id, label, case))
        axis.check(axis.extremes)
        return axis

    @property
    def extremes(self) -> Floats:
        """The least and greatest values that have a real chance."""
        if isinstance(self.values, Distribution):
            return self.values.quantile(np.array([NEGLIGIBLE, 1 - NEGLIGIBLE]))
        if not self.values:
            raise ConfigError(f"{self.label} has no values")
        return np.array([np.min(self.values), np.max(self.values)])

    @property
    def advice(self) -> str:
        """What to do about a distribution that reaches too far."""
        if not isinstance(self.values, Distribution):
            return ""
        return (
            f". Its distribution ({self.values}) reaches that far, and samples are never clipped: "
            "narrow it, or use truncated_normal with a min and max, or lognormal"
        )

    def check(self, values: Floats) -> None:
        legal, rule = np.isfinite(values), "finite"
        if self.kind == "manning_n":
            legal, rule = (values > 0) & (values <= MAX_MANNING_N), f"above 0 and at most {MAX_MANNING_N:g}"
        elif self.kind != "exit_level":
            legal, rule = legal & (values >= 0), "finite and not negative"
        if not legal.all():
            raise ConfigError(f"{self.label} must be {rule}, not {values[~legal][0]:.3g}{self.advice}")


@dataclass(frozen=True, eq=False)
class Design:
    method: Method | Literal["grid", "scenarios"]
    axes: tuple[Axis, ...]
    values: Floats  # (members, axes), each in its axis's unit
    seed: int | None = None  # only samples have one
    names: tuple[str, ...] = ()  # only scenarios have them

    @property
    def is_random(self) -> bool:
        """Only then is a share of the members a probability."""
        return self.seed is not None

    def trials(self) -> list[Trial]:
        return [
            Trial(0, tuple(Value(a.kind, a.target, v * a.size) for a, v in zip(self.axes, row, strict=True)))
            for row in self.values.tolist()
        ]


def design_members(
    axes: Sequence[Axis],
    samples: int | None = None,
    method: Method | None = None,
    seed: int | None = None,
    scenarios: Sequence[str] = (),
) -> Design:
    """Distributions are sampled. Lists of values make a grid, unless `scenarios` names their places."""
    axes = tuple(axes)
    if not 1 <= len(axes) <= MAX_PARAMETERS:
        raise ConfigError(f"an ensemble varies from 1 to {MAX_PARAMETERS} parameters, not {len(axes)}")
    if len({(axis.kind == "manning_n", axis.target) for axis in axes}) < len(axes):
        raise ConfigError("two parameters change the same material or boundary; keep one")
    lists = [axis.values for axis in axes if isinstance(axis.values, tuple)]
    if not lists and not scenarios:
        return _sample(axes, samples, method or "latin_hypercube", 0 if seed is None else seed)
    if len(lists) < len(axes):
        raise ConfigError("give every parameter a distribution, or for a grid or scenarios every one values")
    if samples is not None or method is not None:
        raise ConfigError("samples and method are for distributions; a grid or scenarios take neither")
    return _name(axes, lists, tuple(scenarios)) if scenarios else _cross(axes, lists)


def _sample(axes: tuple[Axis, ...], count: int | None, method: Method, seed: int) -> Design:
    if count is None or not 2 <= count <= MAX_MEMBERS:
        raise ConfigError(f"give samples, a number of members from 2 to {MAX_MEMBERS:,}")
    if seed < 0:
        raise ConfigError("a seed can't be negative")
    # Probabilities of exactly 0 and 1 have no finite quantile.
    table = _unit_cube(method, count, len(axes), np.random.default_rng(seed)).clip(1e-12, 1 - 1e-12)
    for axis, column in zip(axes, table.T, strict=True):
        assert isinstance(axis.values, Distribution)
        column[:] = axis.values.quantile(column)
        axis.check(column)
    return Design(method, axes, table, seed)


def _unit_cube(method: Method, count: int, dimensions: int, random: np.random.Generator) -> Floats:
    if method == "monte_carlo":
        return random.random((count, dimensions))
    if method == "latin_hypercube":
        strata = random.permuted(np.tile(np.arange(count)[:, None], dimensions), axis=0)
        points: Floats = (strata + random.random(strata.shape)) / count
        return points
    if method == "sobol":
        from scipy.stats import qmc

        points = qmc.Sobol(dimensions, seed=random).random_base2(math.ceil(math.log2(count)))
        return points[:count]
    raise ConfigError(f"there is no method {method!r}; choose from {listing(get_args(Method))}")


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


def _unit(varied: Varied) -> tuple[str, float]:
    if varied.kind in ("manning_n", "inflow_factor"):
        if varied.unit not in (None, "1"):
            raise ConfigError(f"{varied.kind} takes no unit")
        return "1", 1.0
    is_flow = varied.kind == "inflow"
    if varied.unit is None:
        raise ConfigError(f"{varied.kind} needs a unit, such as {'m3/s or cfs' if is_flow else 'm or ft'}")
    return varied.unit, size_of(varied.unit, "discharge" if is_flow else "length")


def _caveat(kind: Kind, target: int, label: str, case: Case) -> str | None:
    if kind == "manning_n":
        place = case.materials.index(case.material(target))
        in_use = case.cell_materials if case.face_materials is None else case.face_materials
        return None if place in in_use else f"The {label} has no effect, since the mesh lacks that material."
    condition = case.boundary(target).condition
    if kind == "inflow" and isinstance(condition, Inflow) and not condition.discharge.is_constant:
        raise ConfigError(
            f"the {label} would replace a hydrograph with a constant; scale it with the kind inflow_factor"
        )
    if kind == "exit_level" and not (isinstance(condition, ExitLevel) and condition.level.is_constant):
        return f"The {label} is a constant, in place of the project's varying level there."
    return None
