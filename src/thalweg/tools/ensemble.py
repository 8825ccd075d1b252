"""run_ensemble: one case, solved over samples, a grid or named scenarios."""

from typing import Annotated, Literal

from pydantic import Field

from thalweg.runtime.requests import JobRequest, Request
from thalweg.tools.engines import EngineName
from thalweg.tools.values import Length


class DistributionRequest(Request):
    type: Literal["uniform", "normal", "truncated_normal", "lognormal", "triangular"]
    min: float | None = None
    max: float | None = None
    mode: float | None = None
    mean: float | None = None
    sd: float | None = None


class EnsembleParameter(Request):
    kind: Literal["manning_n", "inflow", "inflow_factor", "exit_level"]
    material: int | str | None = None
    boundary: int | str | None = None
    unit: str | None = None
    distribution: DistributionRequest | None = None
    values: list[float] | None = Field(None, description="For a grid, or scenarios.")


class Point(Request):
    name: Annotated[str, Field(max_length=100)] = ""
    x: float
    y: float


class EnsembleRequest(JobRequest):
    case: str
    engine: EngineName = "embedded"
    parameters: list[EnsembleParameter] = []
    samples: int | None = None
    method: Literal["monte_carlo", "latin_hypercube", "sobol"] | None = None
    seed: int | None = None
    scenarios: list[str] = Field([], description="Names. Each parameter has one of its values for each.")
    points: list[Point] = []
    exceedance: list[float] | None = None
    flood_depth: Length | None = None
    when: Literal["peak", "final"] | None = None
    out: str | None = None
