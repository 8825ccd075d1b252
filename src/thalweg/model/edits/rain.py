"""Edits of rain."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from thalweg.errors import ConfigError, blaming
from thalweg.model.arrays import Floats, Indices
from thalweg.model.case_data import CaseData
from thalweg.model.changes import Target
from thalweg.model.coverage import shares_in
from thalweg.model.edits.base import AnyCase, Edit, Files, Option
from thalweg.model.edits.fields import (
    FILE_OR_VALUE,
    Area,
    Duration,
    Free,
    Name,
    as_value_error,
    names_file,
    varying,
)
from thalweg.model.edits.places import Place, areas_of, extent
from thalweg.model.mesh import Mesh
from thalweg.model.rainfall import Interval, RainReading, describe_rain, summary
from thalweg.model.sources import Rain
from thalweg.units import HOUR, parse_quantity

_HEAVIEST = 3.0 / HOUR  # m/s; the record for one minute is about 2.3 m/h
_LATEST_START = 31 * 24 * HOUR  # of dated rain in a run with no set end; a later one is a slip of the date
_FOR_FILES = ("variable", "interval", "cumulative", "from_date", "missing")


def _date_text(value: object) -> str:
    """TOML has dates of its own."""
    with suppress(ValueError):
        when = datetime.fromisoformat(value.isoformat() if isinstance(value, date) else str(value))
        if when.tzinfo is None:
            return when.isoformat(" ")
    raise ValueError('write a date as "2024-02-01 13:30", in the time zone of the file and without naming it')


def covered_cells(mesh: Mesh, area: Place | None, files: Files) -> tuple[Indices, Floats]:
    """The cells under an edit's `area`, and the share of each. With no area, it is all of every cell."""
    if area is None:
        return np.arange(mesh.cell_count), np.ones(mesh.cell_count)
    with blaming("area"):
        cells, shares = shares_in(mesh, areas_of(area, mesh.reference, files))
        if not len(cells):
            raise ConfigError(f"the area is off the mesh. {extent(mesh)}")
    return cells, shares


class _RainEdit(Edit):
    def target(self, case: CaseData) -> Target:
        return Target("rain", None, "on the mesh")

    def _state(self, case: CaseData) -> str:
        return summary([describe_rain(each, case.mesh, case.units) for each in case.rains])


class RainEdit(_RainEdit):
    """Let rain fall on the mesh, or on an area of it.

    Where it falls, it takes the place of earlier rain, at all times, unless `add` is true. So an event's
    storm replaces the model's.
    """

    options = (Option("rain", "RATE", "Let rain fall, as in 10mm/h or storm.csv.", "rate"),)
    example = {"rate": "10.8 mm/h", "duration": "90 min"}

    kind: Literal["rain"] = "rain"
    rate: Annotated[str, varying("intensity"), FILE_OR_VALUE, Free("rain rate", "intensity", True)] = Field(
        description='A constant such as "10.8 mm/h", a table of intensities or depths, or a NetCDF grid.'
    )
    area: Area | None = Field(None, description="Where it falls. By default, everywhere.")
    start: Duration | None = Field(
        None,
        description="When it begins, on the model's clock. By default, at its dates or the start of the run.",
    )
    duration: Duration | None = Field(
        None, description="How long it lasts. By default, a constant never stops and a file runs to its end."
    )
    add: bool = Field(False, description="Adds it to earlier rain.")
    variable: Name | None = Field(None, description="The grid's variable or the table's column, if in doubt.")
    interval: Interval | None = Field(
        None, description="Whether each value is for the interval ending at its time, or starting there."
    )
    cumulative: bool | None = Field(None, description="Whether the file's depths are running totals.")
    from_date: Annotated[str, BeforeValidator(_date_text)] | None = Field(
        None, description='Where to begin in a file that has dates, as in "2024-02-01 13:00".'
    )
    missing: Literal["dry"] | None = Field(
        None, description='"dry" says that no rain fell where the file has no value.'
    )

    @model_validator(mode="after")
    def _check_fields_fit(self) -> Self:
        for field in () if names_file(self.rate) else _FOR_FILES:
            if getattr(self, field) is not None:
                with as_value_error(), blaming(field):
                    raise ConfigError("this is for a table or a grid, and the rate is a constant")
        return self

    def parts(self, case: CaseData) -> list[Target]:
        return [self.target(case)] if self.area is None and not self.add else []

    def check(self, case: CaseData | None) -> None:
        with blaming("rate"):
            if not names_file(self.rate):
                _check_rate(parse_quantity(self.rate, "intensity"))
        with blaming("duration"):
            if self._seconds <= 0:
                raise ConfigError("rain must last longer than 0 s")

    def number_in(self, case: CaseData, field: str) -> float | None:
        if self.add or self.area is not None or not case.rains:
            return None
        rain, *others = case.rains
        if others or rain.rates.size > 1 or (np.isfinite(rain.times[-1]) and not self.duration):
            raise ConfigError(
                "the case has a storm, which a constant would replace; scale it with rain_factor"
                + ("" if self.duration else ", or give the constant a duration")
            )
        return float(rain.rates[0, 0])

    def check_sampled(self, case: CaseData) -> None:
        self.number_in(case, "rate")

    @property
    def _seconds(self) -> float:
        return parse_quantity(self.duration, "time") if self.duration else np.inf

    def _edited(self, case: AnyCase, files: Files) -> AnyCase:
        cells, shares = covered_cells(case.mesh, self.area, files)
        with blaming("rate"):
            rain = self._rain(case, cells, shares, files)
        earlier = case.rains if self.add else _beside(case.rains, cells, shares, case.mesh.cell_count)
        return replace(case, rains=(*earlier, rain))

    def _rain(self, case: CaseData, cells: Indices, shares: Floats, files: Files) -> Rain:
        start = parse_quantity(self.start, "time") if self.start else case.settings.start_time
        if not names_file(self.rate):
            rate = parse_quantity(self.rate, "intensity")
            if not (self.start or self.duration):
                return Rain.constant(rate, cells, shares)
            return Rain.uniform(np.array([start, start + self._seconds]), np.array([rate]), cells, shares)
        from_date = datetime.fromisoformat(self.from_date) if self.from_date else None
        is_dry = self.missing == "dry"
        time_zero = "" if self.from_date or self.start else case.settings.time_zero
        reading = RainReading(
            self.variable, self.interval, self.cumulative, from_date, self._seconds, is_dry, time_zero
        )
        rain, is_dated, is_on_calendar = files.rain(self.rate, reading, case.mesh, cells, shares)
        latest = _LATEST_START if case.settings.automatic_end else case.settings.end_time
        if is_on_calendar and rain.times[0] >= latest:
            raise ConfigError(
                f"{self.rate} begins {rain.times[0] / HOUR:,.6g} h after time zero, too late for the run; "
                "correct the calendar or the run's end, or give this edit a start"
            )
        # A table of hours is already on the model's clock.
        zero = start if (is_dated and not is_on_calendar) or self.start else 0.0
        end = max(rain.times[0], 0) + self._seconds
        count = np.searchsorted(rain.times[:-1], end)
        # A record on the calendar says nothing of the hours after it, even if it ends dry.
        is_cut_short = rain.breaks_off or (is_on_calendar and not case.settings.automatic_end)
        rain = replace(
            rain,
            times=rain.times[: count + 1].clip(max=end) + zero,
            rates=rain.rates[:count],
            breaks_off=bool(is_cut_short and end > rain.times[-1] * (1 + 1e-6)),
        )
        _check_rate(rain.rates.max(), f"in {self.rate}, ")
        return rain

    def _warnings(self, before: CaseData, after: CaseData) -> Iterator[str]:
        if not after.rains[-1].rates.any() and names_file(self.rate):
            yield f"{self.rate} puts no rain on the mesh."


class RainFactorEdit(_RainEdit):
    """Multiply all the rain that the case has, at every time."""

    options = (Option("rain-factor", "FACTOR", "Scale the rain, as in 1.2."),)
    example = {"value": 1.2}

    kind: Literal["rain_factor"] = "rain_factor"
    value: Annotated[float, Free("rain factor", "ratio", raises_water=True)] = Field(
        description="The factor."
    )

    def parts(self, case: CaseData) -> list[Target]:
        return []  # factors multiply, so none replaces another

    @blaming("value")
    def check(self, case: CaseData | None) -> None:
        if self.value < 0:
            raise ConfigError(f"a factor of rain can't be negative, and this is {self.value:g}")
        if case and not case.rains:
            raise ConfigError("the case has no rain to scale; put this after the edit that gives the rain")
        for rain in case.rains if case else ():
            _check_rate(self.value * rain.rates.max())

    def number_in(self, case: CaseData, field: str) -> float:
        return 1.0

    def _edited(self, case: AnyCase, files: Files) -> AnyCase:
        return replace(case, rains=tuple(replace(each, rates=each.rates * self.value) for each in case.rains))


def _check_rate(rate: float, where: str = "") -> None:
    if not 0 <= rate <= _HEAVIEST:
        cause = "can't be negative" if rate < 0 else "is heavier than any on record; check its unit"
        raise ConfigError(f"{where}rain of {rate * 1000 * HOUR:,.6g} mm/h {cause}")


def _beside(rains: Sequence[Rain], cells: Indices, shares: Floats, cell_count: int) -> Iterator[Rain]:
    """What is left of some rains outside these shares of some cells.

    In a cell that both cover in part, they are taken to lie side by side, as two catchments do.
    """
    room = 1 - np.bincount(cells, shares, cell_count)

    covers = (np.bincount(each.cells, each.shares, cell_count) for each in rains)
    covered = sum(covers, np.zeros(cell_count)).clip(max=1)
    for rain in rains:
        left = rain.shares * (room[rain.cells] / covered[rain.cells].clip(min=1e-12)).clip(max=1)
        if (kept := left > 1e-9).any():
            yield replace(rain, cells=rain.cells[kept], series=rain.series[kept], shares=left[kept])
