"""When each row was observed."""

import re
from pathlib import Path

from thalweg.errors import ConfigError, FormatError
from thalweg.formats.observations.cells import Dates, Numbers, clock, dates, is_blank, readings, shown
from thalweg.formats.observations.layout import Layout
from thalweg.formats.observations.sheet import Row
from thalweg.model import Settings
from thalweg.model.observations import When
from thalweg.units import HOUR, size_of

_ZERO = re.compile(r'\W*time zero\W+(.*?)[\s,;"]*', re.IGNORECASE)


class Times:
    def __init__(self, layout: Layout, numbers: Numbers, settings: Settings, path: Path) -> None:
        self._layout, self._numbers, self._settings = layout, numbers, settings
        self._places = [layout.places[role] for role in ("date", "time") if role in layout.places]
        zeros = {row.line: match[1] for row in layout.notes if (match := _ZERO.fullmatch(row.text[:200]))}
        self._dates = Dates([*zeros.values(), *map(self._text, layout.rows)])
        self._zero = None
        for line, text in zeros.items():
            try:
                if self._zero:
                    raise ConfigError("time zero is given twice")
                self._zero = self._dates.read(text)
            except ConfigError as error:
                raise FormatError(str(error), path, line) from error
        places = {(row.cells[layout.places["x"]], row.cells[layout.places["y"]]) for row in layout.rows}
        self._is_survey = len(places) == len(layout.rows)

    def of(self, row: Row, otherwise: When, is_mark: bool) -> When:
        if not self._places:
            return otherwise
        text = self._text(row)
        if text.lower() in ("final", "peak"):
            return "final" if text.lower() == "final" else "peak"
        if is_mark and self._is_survey and (dates(text) or not text):
            return otherwise  # the day on which a mark was surveyed
        seconds, settings = self._seconds(row, text), self._settings
        # The slack lets a rounded time, such as 0.1667 h, mean the end.
        if not settings.start_time - 1 <= seconds <= settings.end_time + 1:
            raise ConfigError(
                f"{shown(text)} is at {seconds / HOUR:g} h, outside the run "
                f"({settings.start_time / HOUR:g} to {settings.end_time / HOUR:g} h); "
                "times are hours unless the header says otherwise, as in time (s)"
            )
        return min(max(seconds, settings.start_time), settings.end_time)

    def _text(self, row: Row) -> str:
        parts = [str(row.cells[at]) for at in self._places if not is_blank(row.cells[at])]
        if len(parts) == 2:
            parts[0] = parts[0].removesuffix(" 00:00:00")  # a workbook's dates all have a time of day
        return " ".join(parts)

    def _seconds(self, row: Row, text: str) -> float:
        if not text:
            raise ConfigError("the time is empty; write hours, a date, final or peak")
        if "time" in self._layout.places and len(self._places) == 1:
            column, cell = self._layout.columns[self._places[0]], row.cells[self._places[0]]
            if readings(cell):
                if column.unread:
                    raise ConfigError(
                        f"{shown(column.title)} has a unit that is not known; use s, min, h or d"
                    )
                return self._numbers.read(cell, "the time") * size_of(column.unit or "h", "time")
            if (elapsed := clock(text)) is not None:
                return elapsed.total_seconds()
        if dates(text) and not self._zero:
            raise ConfigError(
                f"{shown(text)} is a date, and the model's clock has none; give hours, or add a line such as "
                "'# time zero: 2024-02-01 00:00'. If it is only the day of the survey, rename the column"
            )
        moment = self._dates.read(text)
        assert self._zero, "only a date gets this far"
        return (moment - self._zero).total_seconds()
