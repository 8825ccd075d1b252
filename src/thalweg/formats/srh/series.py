"""Two-column series (.xys): hydrographs, level series and rating curves."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from thalweg.errors import FormatError
from thalweg.formats.srh.fields import Field, Row, cards_of, read_text
from thalweg.model import Curve

_STARTS_WITH_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,e+-]*(;|\"|$)|(nan|inf)\b", re.IGNORECASE)
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class Series(NamedTuple):
    """In the file's own units."""

    x: tuple[float, ...]
    y: tuple[float, ...]
    is_rating_curve: bool  # by its header

    def curve(self, x_size: float, y_size: float) -> Curve:
        return Curve(tuple(x * x_size for x in self.x), tuple(y * y_size for y in self.y))


def read_series(path: Path) -> Series:
    rows = [row for row in cards_of(read_text(path), path) if any(field.text.strip(",;") for field in row)]
    first = next((at for at, row in enumerate(rows) if _is_data(row)), None)
    if first is None:
        raise FormatError("the file holds no rows of two numbers", path)
    header, rows = rows[:first], rows[first:]
    x, y = zip(*map(_point, rows), strict=True)
    for row, before, value in zip(rows[1:], x, x[1:], strict=False):
        if value <= before:
            raise row[0].error(f"the first column must rise, but {value:g} follows {before:g}")
    for keyword, *values in header:
        counts = re.fullmatch(r"XY[S1-3]?", keyword.word) and len(values) > 1 and values[1].text.isdecimal()
        if counts and values[1].integer("the number of points") != len(x):
            raise keyword.error(f"the header promises {values[1]} points, but the file holds {len(x)}")
    return Series(x, y, any(row[0].word.startswith("RATING_CURVE") for row in header))


def _is_data(row: Row) -> bool:
    """A title may start with a number too ("100 year flood"), but goes on with a word."""
    return bool(_STARTS_WITH_NUMBER.match(row[0].text)) and not any(
        field.text.isalpha() and field.word not in ("NAN", "INF") for field in row[1:2]
    )


def _point(row: Row) -> tuple[float, float]:
    text = " ".join(field.text for field in row).replace('"', " ").strip(",; ")
    # A comma parts the columns only where nothing else does.
    cells = [cell.strip(",") for cell in re.split(r"[\s;]+", text) if cell.strip(",")]
    if len(cells) == 1:
        cells = cells[0].split(",")
    if len(cells) != 2:
        raise row[0].error(f"a row must hold two numbers, not '{text[:80]}'")
    return _number(cells[0], row[0]), _number(cells[1], row[0])


def _number(text: str, place: Field) -> float:
    if _COULD_BE_THOUSANDS.fullmatch(text):
        raise place.error(
            f"the comma in {text} could mark thousands or decimals; use a decimal point and no comma"
        )
    if text.count(",") == 1 and "." not in text:
        text = text.replace(",", ".")
    return replace(place, text=text).number("each value")
