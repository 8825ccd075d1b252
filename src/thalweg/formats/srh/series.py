"""Two-column series (.xys): hydrographs, level series and rating curves."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from thalweg.errors import FormatError
from thalweg.formats.srh.fields import Field, cards_of, read_text
from thalweg.model import Curve

_NUMERIC = re.compile(r"[+-]?(\.?\d[\d.e+-]*|nan|inf)", re.IGNORECASE)
_PARTED_WITHOUT_COMMA = re.compile(r"[\d.] [\d.+-]|;")
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class Series(NamedTuple):
    """In the file's own units."""

    x: tuple[float, ...]
    y: tuple[float, ...]
    is_rating_curve: bool  # by its header

    def curve(self, x_size: float, y_size: float) -> Curve:
        return Curve(tuple(x * x_size for x in self.x), tuple(y * y_size for y in self.y))


class _Line(NamedTuple):
    place: Field
    text: str

    @property
    def words(self) -> list[str]:
        return re.findall(r'[^\s,;"]+', self.text)

    @property
    def is_data(self) -> bool:
        """A title may start with a number too ("100 year flood"), but goes on with a word."""
        return all(_NUMERIC.fullmatch(word) for word in self.words[:2])

    @property
    def could_be_data(self) -> bool:
        """A first row with one spoilt cell must not pass for a title."""
        words = self.words
        return bool(_NUMERIC.fullmatch(words[-1]) or (len(words) == 2 and _NUMERIC.fullmatch(words[0])))


def read_series(path: Path) -> Series:
    lines = [_Line(row[0], " ".join(field.text for field in row)) for row in cards_of(read_text(path), path)]
    lines = [line for line in lines if line.words]
    first = next((at for at, line in enumerate(lines) if line.is_data), None)
    if first is None:
        raise FormatError("the file holds no rows of two numbers", path)
    header, rows = lines[:first], lines[first:]
    # Commas part the columns only in a file where nothing else does.
    separator = r'[\s;"]+' if any(_PARTED_WITHOUT_COMMA.search(row.text) for row in rows) else r'[\s,;"]+'
    x, y = zip(*(_point(row, separator) for row in rows), strict=True)
    for row, before, value in zip(rows[1:], x, x[1:], strict=False):
        if value <= before:
            raise row.place.error(f"the first column must rise, but {value:g} follows {before:g}")
    _check_header(header, len(rows))
    return Series(x, y, any(line.place.word.startswith("RATING_CURVE") for line in header))


def _check_header(header: list[_Line], count: int) -> None:
    for line in header:
        words = line.words
        if re.fullmatch("XY[S1-3]?", line.place.word):
            if len(words) > 2 and words[2].isdecimal() and words[2].lstrip("0") != str(count):
                raise line.place.error(f"the header promises {words[2]} points, but the file holds {count}")
        elif line is header[-1] and line.place.word != "RATING_CURVE" and line.could_be_data:
            raise line.place.error(
                f"'{line.text[:80]}' is not two numbers; if it is a title, put // before it"
            )


def _point(row: _Line, separator: str) -> tuple[float, float]:
    cells = [cell.strip(",") for cell in re.split(separator, row.text) if cell.strip(",")]
    if len(cells) != 2:
        raise row.place.error(f"a row must hold two numbers, not '{row.text[:80]}'")
    return _number(cells[0], row.place), _number(cells[1], row.place)


def _number(text: str, place: Field) -> float:
    if _COULD_BE_THOUSANDS.fullmatch(text):
        raise place.error(
            f"the comma in {text} could mark thousands or decimals; use a decimal point and no comma"
        )
    if text.count(",") == 1 and "." not in text:
        text = text.replace(",", ".")
    return replace(place, text=text).number("each value")
