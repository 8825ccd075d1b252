"""What a study asks to have solved."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from thalweg.errors import ConfigError, SolverError, ThalwegError, UnsupportedFeatureError
from thalweg.model import Case, Solution

Kind = Literal["manning_n", "inflow", "inflow_factor", "exit_level"]

# What a trial's own values can cause. Any other error, such as a full disk, ends the study.
FAILURES = (SolverError, ConfigError, UnsupportedFeatureError)


@dataclass(frozen=True)
class Value:
    """One parameter's value, in SI."""

    kind: Kind
    target: int  # the id of a material or boundary
    value: float

    def applied_to(self, case: Case) -> Case:
        if self.kind == "manning_n":
            return case.with_manning_n(self.target, self.value)
        if self.kind == "inflow":
            return case.with_inflow(self.target, self.value, "m3/s")
        if self.kind == "inflow_factor":
            return case.with_scaled_inflow(self.target, self.value)
        return case.with_exit_level(self.target, self.value, "m")


@dataclass(frozen=True)
class Trial:
    """One run, as plain data that can be stored or sent to another machine."""

    base: int  # which of the study's cases
    values: tuple[Value, ...]
    start: "Trial | None" = None  # a finished one to start from; `with_warm_starts` chooses it

    def case(self, bases: Sequence[Case]) -> Case:
        case = bases[self.base]
        for value in self.values:
            case = value.applied_to(case)
        return case


# Solves a batch, side by side where it can, and gives each trial's solution or failure in the batch's order.
Evaluate = Callable[[Sequence[Trial]], Iterator[Solution | ThalwegError]]
