"""What a calibration leaves uncertain, as one joint distribution that an ensemble can draw from.

It is the calibration's own linear estimate: a normal in the parameters' shares of their ranges, cut off at
their bounds. Where the observations tell nothing, it is flat between them.
"""

from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from thalweg.errors import FormatError
from thalweg.model import Case
from thalweg.model.arrays import Floats
from thalweg.model.edits.free import FreeEdit, free_edit
from thalweg.studies.saved import CALIBRATION_VERSION, is_calibration, read_findings
from thalweg.studies.trials import with_value

_SWEEPS = 40
_FLAT = 1e-6  # a precision that makes no difference between the bounds


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)


class Fitted(_Stored):
    """One parameter of a calibration, with all that is needed to apply it again."""

    name: str
    kind: str
    fields: dict[str, Any]
    unit: str
    min: float
    max: float
    value: float
    identifiable: bool
    on_bound: bool
    before: list[str]  # `state_of` in each event, as the calibration found it
    after: list[str]  # and as it left it

    @property
    def free(self) -> FreeEdit:
        return free_edit(self.kind, self.fields, self.unit)

    @property
    def share(self) -> float:
        ends = np.array([self.min, self.value, self.max])
        low, value, high = np.log(ends) if self.unit == "1" else ends
        return float((value - low) / (high - low))

    def at(self, shares: Floats) -> Floats:
        """The values at these shares of the range. A ratio's scale is logarithmic, as in the search."""
        if self.unit == "1":
            return np.clip(self.min * (self.max / self.min) ** shares, self.min, self.max)
        return np.clip(self.min + (self.max - self.min) * shares, self.min, self.max)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (
            not self.min <= self.value <= self.max
            or self.min == self.max
            or (self.unit == "1" and self.min <= 0)
        ):
            raise ValueError("its value and its bounds don't agree")
        return self


class Posterior(_Stored):
    parameters: list[Fitted] = Field(min_length=1, max_length=50)
    precision: list[list[float]]  # of the shares, from the observations alone; it may be singular
    doubts: list[str]  # about the fit as a whole

    @model_validator(mode="after")
    def _check(self) -> Self:
        count = len(self.parameters)
        if [len(row) for row in self.precision] != [count] * count:
            raise ValueError("the precision needs a row and a column for each parameter")
        strengths = np.linalg.eigvalsh(self.precision)
        if strengths[0] < -1e-9 * abs(strengths[-1]):
            raise ValueError("the precision is negative")
        return self

    def draw(self, probabilities: Floats, random: np.random.Generator) -> Floats:
        """A row of values for each row of `probabilities`, which has a column for each parameter.

        Each row is a Gibbs chain of its own. Steps along the normal's principal axes follow a narrow ridge,
        and those along the parameters leave a corner. The last take `probabilities`, for their strata.
        """
        precision, centre = np.array(self.precision), np.array([each.share for each in self.parameters])
        count, size = len(probabilities), len(centre)
        shares = np.tile(centre, (count, 1))
        principal = np.linalg.eigh(precision).eigenvectors.T
        for direction in [*principal, *np.eye(size)] * _SWEEPS:
            _step(shares, direction, precision, centre, random.random(count))
        for direction, column in zip(principal, probabilities.T, strict=True):
            _step(shares, direction, precision, centre, column)
        return np.column_stack(
            [each.at(column) for each, column in zip(self.parameters, shares.T, strict=True)]
        )


class _Findings(_Stored):
    posterior: Posterior | None = None


def read_posterior(path: Path) -> Posterior:
    """From the calibration.json at `path`."""
    if not is_calibration(path):
        raise FormatError("these are not a calibration's findings; give its calibration.json", path)
    found = read_findings(path, _Findings, CALIBRATION_VERSION)
    if found.posterior is None:
        raise FormatError(
            "Thalweg 0.1.0 did not save how the parameters vary together; calibrate again", path
        )
    return found.posterior


def state_of(case: Case, free: FreeEdit, value: float) -> str:
    """What the case holds of a parameter's target, in words. `value` is any that the parameter may take."""
    change = with_value(case, free, value).changes[-1]
    bed = f", on a mean bed of {case.mesh.bed.mean():.6f} m" if free.edit.shapes_ground else ""
    return change.before + bed


def _step(
    shares: Floats, direction: Floats, precision: Floats, centre: Floats, probabilities: Floats
) -> None:
    """Move each row to its quantile of the distribution along the line through it."""
    from scipy.special import ndtr, ndtri

    pull = precision @ direction
    strength = max(float(direction @ pull), _FLAT)
    mean, sd = (centre - shares) @ pull / strength, strength**-0.5
    moving = np.abs(direction) > 1e-12
    ends = (np.array([0.0, 1.0])[:, None, None] - shares[:, moving]) / direction[moving]
    low, high = ends.min(axis=0).max(axis=1), ends.max(axis=0).min(axis=1)
    below, above = ndtr((low - mean) / sd), ndtr((high - mean) / sd)
    distance = np.clip(mean + sd * ndtri(below + probabilities * (above - below)), low, high)
    np.clip(shares + distance[:, None] * direction, 0, 1, out=shares)
