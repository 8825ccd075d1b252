"""The programs that can solve a case."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Progress:
    stage: Literal["compiling", "solving"]
    fraction: float
    time: float  # s, on the model's clock
