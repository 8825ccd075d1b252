"""What is believed about an uncertain value. Every number is in the value's own unit, never a logarithm."""

import math
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np

from thalweg.errors import ConfigError
from thalweg.model.arrays import Floats


@dataclass(frozen=True)
class Distribution(ABC):
    type: ClassVar[str]

    def __post_init__(self) -> None:
        numbers = asdict(self)
        if any(math.isnan(each) or (math.isinf(each) and not self._is_open) for each in numbers.values()):
            raise ConfigError(f"a {self.type} distribution needs finite numbers")
        if "sd" in numbers and not (0 < numbers["sd"] < math.inf and math.isfinite(numbers["mean"])):
            raise ConfigError(f"a {self.type} distribution needs a finite mean, and an sd above 0")
        if "min" in numbers and numbers["min"] >= numbers["max"]:
            raise ConfigError(f"a {self.type} distribution's min must be below its max")

    @property
    def _is_open(self) -> bool:
        return isinstance(self, TruncatedNormal)

    @abstractmethod
    def quantile(self, probability: Floats) -> Floats:
        """The value that is not exceeded with each probability."""

    def __str__(self) -> str:
        numbers = (f"{name} {each:g}" for name, each in asdict(self).items() if math.isfinite(each))
        return ", ".join([self.type, *numbers])


@dataclass(frozen=True)
class Uniform(Distribution):
    type: ClassVar[str] = "uniform"
    min: float
    max: float

    def quantile(self, probability: Floats) -> Floats:
        return self.min + probability * (self.max - self.min)


@dataclass(frozen=True)
class Normal(Distribution):
    type: ClassVar[str] = "normal"
    mean: float
    sd: float

    def quantile(self, probability: Floats) -> Floats:
        return self.mean + self.sd * _standard_normal(probability)


@dataclass(frozen=True)
class TruncatedNormal(Distribution):
    """`mean` and `sd` are the normal's before it is cut. Either end may be left open."""

    type: ClassVar[str] = "truncated_normal"
    mean: float
    sd: float
    min: float = -math.inf
    max: float = math.inf

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.min <= self.mean <= self.max:
            raise ConfigError("a truncated_normal distribution's mean must lie from its min to its max")

    def quantile(self, probability: Floats) -> Floats:
        from scipy.special import ndtr

        low, high = ndtr((np.array([self.min, self.max]) - self.mean) / self.sd)
        return self.mean + self.sd * _standard_normal(low + probability * (high - low))


@dataclass(frozen=True)
class Lognormal(Distribution):
    """`mean` and `sd` are those of the value itself, not of its logarithm."""

    type: ClassVar[str] = "lognormal"
    mean: float
    sd: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mean <= 0:
            raise ConfigError("a lognormal's mean is that of the value, not of its logarithm, so is above 0")

    def quantile(self, probability: Floats) -> Floats:
        variance = 2 * math.log(math.hypot(1, self.sd / self.mean))
        return self.mean * np.exp(math.sqrt(variance) * _standard_normal(probability) - variance / 2)


@dataclass(frozen=True)
class Triangular(Distribution):
    type: ClassVar[str] = "triangular"
    min: float
    mode: float
    max: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.min <= self.mode <= self.max:
            raise ConfigError("a triangular distribution's mode must lie from its min to its max")

    def quantile(self, probability: Floats) -> Floats:
        width = self.max - self.min
        below_mode = (self.mode - self.min) / width
        rising = self.min + width * np.sqrt(probability * below_mode)
        falling = self.max - width * np.sqrt((1 - probability) * (1 - below_mode))
        values: Floats = np.where(probability < below_mode, rising, falling)
        return values


DISTRIBUTIONS: dict[str, type[Distribution]] = {
    each.type: each for each in (Uniform, Normal, TruncatedNormal, Lognormal, Triangular)
}


def _standard_normal(probability: Floats) -> Floats:
    from scipy.special import ndtri

    values: Floats = ndtri(probability)
    return values
