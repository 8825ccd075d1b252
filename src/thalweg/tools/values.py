"""Values that several requests take."""

from typing import Literal

from thalweg.runtime.requests import Request
from thalweg.units import size_of


class Length(Request):
    value: float
    unit: Literal["m", "ft", "mm", "cm", "in"]

    @property
    def metres(self) -> float:
        return self.value * size_of(self.unit, "length")


class Time(Request):
    value: float
    unit: Literal["s", "min", "h", "d"]

    @property
    def seconds(self) -> float:
        return self.value * size_of(self.unit, "time")
