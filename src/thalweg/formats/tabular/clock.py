"""Puts a table's times on the model's clock, whether they are numbers, hours and minutes, or dates."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise

import numpy as np

from thalweg.errors import ConfigError, ThalwegError
from thalweg.formats.tabular.cells import Numbers, dates, duration, is_blank, readings, shown
from thalweg.formats.tabular.sheet import Row
from thalweg.formats.tabular.table import Table
from thalweg.formats.tabular.titles import title_of
from thalweg.model.arrays import Floats
from thalweg.model.time_zones import HOURS_FROM_UTC, in_utc, split_time, split_title, zone_named, zone_of_zero
from thalweg.units import HOUR

_ZERO = re.compile(r'\W*time zero\W+(.*?)[\s,;"]*', re.IGNORECASE)
_ZONE = re.compile(r'\W*(?:time ?zone|tz)[\s:=,;"]+(.*?)[\s,;"]*', re.IGNORECASE)
_ZONES = HOURS_FROM_UTC.keys() - {"WEST", "Z"}  # which may be a bank and a flag
_PEOPLE = {
    *("by", "who", "initials", "init", "person", "staff", "crew", "party", "team", "agency", "source"),
    *("surveyor", "surveyors", "observer", "operator", "collector", "recorder", "technician", "inspector"),
    *("engineer", "hydrographer", "checked", "vermesser", "bearbeiter"),
}


def zone_column(table: Table) -> int | None:
    """The column of each row's time zone, known by its title or else by its cells."""
    named = (at for at in range(len(table.titles)) if _holds_zones(table, at))
    return next(iter([*table.where(lambda each: each.quantity == "zone"), *named]), None)


def _holds_zones(table: Table, at: int) -> bool:
    """Whether most of a column's cells name zones, and are not the initials of people."""
    if table.rows[0].cell(at) not in _ZONES or table.titles[at].words & _PEOPLE:
        return False
    cells = [cell for row in table.rows if not is_blank(cell := row.cell(at))]
    return 2 * sum(cell in _ZONES for cell in cells) > len(cells)


def join_date(table: Table, columns: Sequence[int], layout: str = "") -> None:
    """Gather into the first of some columns a date and its hour, or the parts that `layout` arranges."""
    for row in (row for row in table.rows if len(row.cells) > columns[0]):
        parts = ["" if is_blank(cell := row.cell(at)) else str(cell).removesuffix(".0") for at in columns]
        if any(parts[1:]):
            parts[0] = parts[0].removesuffix(" 00:00:00")  # a workbook's dates all have a time of day
        row.cells[columns[0]] = (layout.format(*parts) if layout else " ".join(parts)).strip()
    titles = " ".join(table.titles[at].text for at in columns)
    table.titles[columns[0]] = title_of(titles)._replace(quantity="date")


def put_oldest_first(table: Table, at: int) -> None:
    """Turn a table round if each of the times in a column is earlier than the one above it."""
    if any(len(row.cells) <= at for row in table.rows):
        return
    with suppress(ThalwegError):  # a time that can't be read is named when the table is
        numbers = Numbers((row.cells[at] for row in table.rows), table.separator)
        clock = Clock(table, [at], numbers, "", zone_column(table))
        clock.count_from(None)
        if all(above > below for above, below in pairwise(clock.seconds(row, at) for row in table.rows)):
            table.rows.reverse()


class Clock:
    """Reads the times in some columns of a table.

    Args:
        numbers: Reads those that are numbers.
        model_zero: The model's time zero, for a table that states none.
        zone_at: The column of each row's time zone.
        zone: That of times that name none.
    """

    def __init__(
        self,
        table: Table,
        columns: list[int],
        numbers: Numbers,
        model_zero: str,
        zone_at: int | None,
        zone: str = "",
    ) -> None:
        self._table, self._columns, self._numbers, self._zone_at = table, columns, numbers, zone_at
        zeros = [(row, match[1]) for row in table.notes if (match := _ZERO.fullmatch(row.text[:200]))]
        if len(zeros) > 1:
            raise table.error("time zero is given twice", zeros[1][0])
        self._zero_row = zeros[0][0] if zeros else None
        self.zero: str = zeros[0][1] if zeros else model_zero
        self._is_models = bool(model_zero and not zeros)
        titled = [split_title(table.titles[at].text)[1] for at in columns]
        self._noted = [match[1] for row in table.notes if (match := _ZONE.fullmatch(row.text[:200]))]
        self._usual_zone = next(filter(None, [zone, *titled, *self._noted]), "")
        self._stamps = [self.stamp(row, at) for row in table.rows for at in columns]
        self._zones = {zone for _, zone in self._stamps}
        found = [dates(text) for text, _ in self._stamps]
        self.is_dated = any(found)
        self.is_daily = all(
            each and all(f"{date:%H%M}" == "0000" for date in each.values()) for each in found
        )
        found.append(dates(split_time(self.zero)[0]))
        self._orders = {order for each in found if len(each) == 1 for order in each}

    def count_from(self, date: datetime | None) -> None:
        """Before any date is read, put time zero at `date` in the table's own zone, or at its first date."""
        self.zero = f"{date:%Y-%m-%d %H:%M:%S}" if date else " ".join(self._stamps[0]).strip()
        self._is_models = False

    def stamp(self, row: Row, at: int) -> tuple[str, str]:
        """A row's time as text, and its zone: the time's own, or else the row's, or else the table's."""
        text, zone = split_time("" if is_blank(row.cells[at]) else str(row.cells[at]))
        cell = "" if self._zone_at is None else row.cell(self._zone_at)
        return text, zone or ("" if is_blank(cell) else str(cell)) or self._usual_zone

    def rising(self) -> Floats:
        """A row of seconds for each column. The last must rise."""
        table = self._table
        times = np.array(table.each(lambda row: [self.seconds(row, at) for at in self._columns])).T
        if len(backward := np.flatnonzero(np.diff(times[-1]) <= 0)):
            row = table.rows[backward[0] + 1]
            cause = f"the time {shown(row.cells[self._columns[-1]])} is no later than the one before"
            raise table.error(f"{cause}; sort the rows by time, and give each time once", row)
        return times

    def seconds(self, row: Row, at: int) -> float:
        """A row's time, in seconds from time zero."""
        cell, title, (text, zone) = row.cells[at], self._table.titles[at], self.stamp(row, at)
        if title.quantity == "date" or (self.is_dated and not readings(cell)):
            return self._since_zero(text, zone)
        with self._table.blamed():
            size = title.size("time")
        if size == HOUR and (elapsed := duration(text)) is not None:
            if zone and {*self._zones, split_time(self.zero)[1]} - {zone, ""}:
                raise ConfigError(f"{shown(text)} is one of times in several zones; give each its date")
            return elapsed.total_seconds()
        if size == HOUR and re.fullmatch(r"0(?!000)\d{3}", text):
            raise ConfigError(
                f"the time {shown(cell)} could be hours and minutes; write 1:30 or 1.5 for 0130"
            )
        if title.is_clock:
            raise ConfigError(
                f"the time {shown(cell)} is not hours and minutes, as its heading says; write 1:30"
            )
        return self._numbers.read(cell, "the time") * size

    def date_at(self, seconds: float) -> str:
        """A time on the model's clock as a date, in the zone of time zero."""
        return f"{self._zero[0] + timedelta(seconds=seconds):%Y-%m-%d %H:%M}"

    def _since_zero(self, text: str, zone: str) -> float:
        moment = self._date(text)
        if not self.zero:
            raise ConfigError(
                f"{shown(text)} is a date, and the model's clock has none; give hours, or the edit calendar "
                "(--time-zero), or a line such as '# time zero: 2024-02-01 00:00'. "
                "If it is only the day of a survey, rename the column"
            )
        zero, zero_zone = self._zero
        if zone == zero_zone and not zone_named(zone):
            return (moment - zero).total_seconds()  # one clock, whichever it is
        if not zone:
            raise ConfigError(
                f"{shown(text)} has no time zone, and time zero or other times have; "
                "add one, as in time (UTC) or a line '# time zone: UTC'"
            )
        return (in_utc(moment, zone) - in_utc(zero, zero_zone)).total_seconds()

    def _date(self, text: str) -> datetime:
        """The table's other dates settle the order of day and month in 01/02/2024."""
        if not (found := dates(text)):
            raise ConfigError(f"{shown(text)} is not a date; write one such as 2024-02-01 13:30")
        orders = self._orders if len(set(found.values())) > 1 else [*found][:1]
        if len(orders) != 1:
            choices = f"{found['day']:%Y-%m-%d} or {found['month']:%Y-%m-%d}"
            raise ConfigError(f"{shown(text)} could have the day or the month first; write {choices}")
        return found[min(orders)]

    @cached_property
    def _zero(self) -> tuple[datetime, str]:
        text, zone = split_time(self.zero)
        with self._table.blamed(self._zero_row):
            zero = self._date(text)
            if zone or not any(self._zones):
                return zero, zone
            # Were the model's zone taken from each table, two agencies' records would be hours apart.
            if self._is_models:
                raise ConfigError(
                    "these times have a zone, and the model's time zero has none; give the edit calendar "
                    f"(--time-zero) one, as in '{zero:%Y-%m-%d %H:%M} {max(self._zones)}'"
                )
            if self._noted:
                return zero, self._noted[0]
            zoned = [(self._date(text), zone) for text, zone in self._stamps if zone and dates(text)]
            known = [each for each in zoned if zone_named(each[1])]  # the rest are refused at their own rows
            return zero, zone_of_zero(zero, known or zoned) if zoned else ""
