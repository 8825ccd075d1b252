"""run_calibration: the parameter values that best fit observations, and how well those determine them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from thalweg.runtime.requests import JobRequest, Request
from thalweg.tools.edits import Edits
from thalweg.tools.engines import EngineName

When = Literal["final", "peak"]


class FreeParameter(Request):
    kind: Literal["manning_n", "inflow", "exit_level"]
    material: int | str | None = None
    boundary: int | str | None = None
    min: float
    max: float
    start: float | None = None
    unit: Literal["m3/s", "ft3/s", "cms", "cfs", "m", "ft"] | None = None
    event: str | None = Field(None, description="If for one event only.")

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        wanted = {"material"} if self.kind == "manning_n" else {"boundary", "unit"}
        if {key for key in ("material", "boundary", "unit") if getattr(self, key) is not None} != wanted:
            keys = "a material, and no boundary or unit" if "material" in wanted else "a boundary and a unit"
            raise ValueError(f"{self.kind} takes {keys}")
        return self


class FloodEvent(Request):
    name: str
    observations: str
    case: str | None = None
    set: Edits = []


class CalibrationRequest(JobRequest):
    case: str
    observations: str | None = Field(None, description="A table of x, y and values. Or give events.")
    parameters: list[FreeParameter] = Field(min_length=1, max_length=50)
    events: list[FloodEvent] = Field([], max_length=20)
    variable: Literal["wse", "depth", "speed", "velocity_x", "velocity_y"] | None = None
    when: When | None = Field(None, description="Default: peak if a boundary varies in time.")
    method: Literal["local", "global"] = "local"
    max_simulations: Annotated[int, Field(ge=1, le=100_000)] | None = None
    engine: EngineName = "embedded"
    out: str | None = None
