"""Finding a table's header among titles and comments, and choosing the columns to read."""

import re
from dataclasses import dataclass
from pathlib import Path

from thalweg.errors import ConfigError, FormatError, listing
from thalweg.formats.observations.cells import count_numbers, readings, shown
from thalweg.formats.observations.columns import Column, column_of
from thalweg.formats.observations.sheet import Row, Sheet
from thalweg.model.observations import OBSERVED, Observed

_HEADER_HINT = "begin the table with a header such as: name, x, y, wse (m)"
_LONE_V = re.compile(r"(?<![a-z])v(?![a-z]|[ _]?y)", re.IGNORECASE)
_VALUE_HINT = "name it wse, depth, speed, u or v"


@dataclass(frozen=True)
class Layout:
    columns: list[Column]
    places: dict[str, int]  # the column of each role; an uncertainty may be "uncertainty of depth"
    rows: list[Row]  # every row that must give an observation
    notes: list[Row]  # titles and comments


def find_layout(sheet: Sheet, variable: Observed | None, path: Path) -> Layout:
    first = next((at for at, row in enumerate(sheet.rows) if row.is_data), len(sheet.rows))
    headers = [at for at, row in enumerate(sheet.rows[: min(first, 1000)]) if _is_header(row)]
    if headers:
        at = max(headers, key=lambda at: (not sheet.rows[at].comment, at))
        header, above, below = sheet.rows[at], sheet.rows[:at], sheet.rows[at + 1 :]
        columns, below = _titled(header, below)
    else:
        # A first row with one spoilt cell must not pass for a title.
        at = next((at for at, row in enumerate(sheet.rows[:first]) if _could_be_data(row)), first)
        above, below = sheet.rows[:at], sheet.rows[at:]
        columns = _untitled(sheet, first, at, path)
        header = sheet.rows[first]
    # Tables that were joined end to end repeat their header.
    rows = [row for row in below if not row.comment and not (headers and row.cells == header.cells)]
    if not rows:
        raise FormatError("the table has a header and no rows", path, header.line)
    try:
        places = _places(columns, rows, variable)
    except ConfigError as error:
        raise FormatError(str(error), path, header.line) from error
    _check_rows(columns, places, rows, sheet.separator, path)
    for row in sheet.rows:
        if places.get("name") == 0 and re.match(r"#\d", row.comment) and count_numbers(row.cells[1:]) >= 3:
            raise FormatError(
                f"{shown(row.comment)} could be a name or a comment; remove the #, or put a space after it",
                path,
                row.line,
            )
    return Layout(columns, places, rows, above + [row for row in below if row.comment])


def _is_header(row: Row) -> bool:
    return {"x", "y"} <= {column_of(cell).role for cell in row.cells}


def _could_be_data(row: Row) -> bool:
    filled = [cell for cell in row.cells if cell != ""]
    return not row.comment and count_numbers(filled) >= max(2, len(filled) - 2)


def _titled(header: Row, below: list[Row]) -> tuple[list[Column], list[Row]]:
    """Units may have a row of their own."""
    titles = list(map(str, header.cells))
    if below and len(units := below[0].cells) <= len(titles) and not count_numbers(units):
        found = [column_of(f"x {cell}") for cell in units]
        if any(each.unit for each in found) and not (below[0].comment and len(units) < len(titles)):
            titles[: len(units)] = [f"{title} ({unit})" for title, unit in zip(titles, units, strict=False)]
            below = below[1:]
    return list(map(column_of, titles)), below


def _untitled(sheet: Sheet, first: int, start: int, path: Path) -> list[Column]:
    if first == len(sheet.rows):
        raise FormatError(f"no row holds x, y and a value; {_HEADER_HINT}", path)
    row = sheet.rows[first]
    filled = [at for at, cell in enumerate(row.cells) if cell != ""]
    for above in sheet.rows[max(0, start - 3) : start]:
        titles = [cell for cell in above.cells if cell != ""]
        is_prose = (above.comment or sheet.separator == " ") and not any(
            column_of(each).role for each in titles
        )
        if len(titles) == len(filled) and not is_prose:
            raise FormatError(
                f"no columns are named x and y among {listing(map(shown, titles))}; "
                "name them so, and give them in the model's coordinates",
                path,
                above.line,
            )
    is_named = not readings(row.cells[filled[0]])
    roles = ["name"] * is_named + ["x", "y", "value"]
    if len(filled) != len(roles):
        raise FormatError(
            f"{shown(row.text)} is not plainly x, y and a value; {_HEADER_HINT}", path, row.line
        )
    titled = dict(zip(filled, roles, strict=True))
    return [column_of(titled.get(at, "")) for at in range(filled[-1] + 1)]


def _places(columns: list[Column], rows: list[Row], variable: Observed | None) -> dict[str, int]:
    found: dict[str, list[int]] = {}
    for at, column in enumerate(columns):
        if column.role:
            found.setdefault(f"{column.role} of {column.of}" if column.of else column.role, []).append(at)
    _choose_values(found, columns, rows, variable)
    places = {}
    for role, several in found.items():
        several = [at for at in several if columns[at].is_measured] or several
        if len(several) > 1 and role != "name":
            titles = listing(shown(columns[at].title) for at in several)
            raise ConfigError(f"several columns could give {role} ({titles}); rename all but one")
        column = columns[several[0]]
        if column.unread and role not in ("name", "date", "time", "weight", "variable", "unit"):
            raise ConfigError(
                f"{shown(column.title)} has a unit that is not known; use m, cm, mm, ft, in, m/s, ft/s or deg"
            )
        places[role] = several[0]
    _check_spelling(columns, places, variable)
    return places


def _check_spelling(columns: list[Column], places: dict[str, int], variable: Observed | None) -> None:
    """Other columns are passed over, but a misspelt one would take its measurements with it."""
    for at, column in enumerate(columns):
        role = "wse" if column.resembles == "elevation" else column.resembles
        is_wanted = role not in OBSERVED or variable in (None, role)
        if role and is_wanted and role not in places and at not in places.values():
            raise ConfigError(
                f"{shown(column.title)} looks like a misspelling of {column.resembles}; "
                "correct it, or give it another name if it is not to be read"
            )


def _choose_values(
    found: dict[str, list[int]], columns: list[Column], rows: list[Row], variable: Observed | None
) -> None:
    """Leave in `found` only the columns of values that are to be read."""
    elevation = found.pop("elevation", None)
    if "velocity_x" not in found and variable != "velocity_y":
        lone = [at for at in found.get("velocity_y", ()) if _LONE_V.search(columns[at].title)]
        if lone:  # with no U beside it, V is the engineer's speed
            found.setdefault("speed", []).extend(found.pop("velocity_y"))
    if elevation and "wse" not in found and variable in (None, "wse"):
        if variable is None and found.keys() & {*OBSERVED, "value"}:
            title = shown(columns[elevation[0]].title)
            raise ConfigError(f"{title} could be the water's level or the bed's; rename it wse or bed")
        if "value" not in found:
            found["wse"] = elevation
    offered = [role for role in OBSERVED if role in found]
    if "speed" not in offered or variable not in (None, "velocity_x", "velocity_y"):
        found.pop("angle", None)
    for role in offered:
        if variable not in (None, role) and not (role == "speed" and "angle" in found):
            del found[role]
    if found.keys() & OBSERVED.keys():
        found.pop("value", None)
        found.pop("variable", None)
    elif offered:
        raise ConfigError(f"the table gives {listing(offered)}, and no {variable}")
    elif "value" not in found:
        cells = rows[0].cells[: len(columns)]
        spare = [at for at, cell in enumerate(cells) if not columns[at].role and readings(cell)]
        if variable is None or len(spare) != 1:
            titles = listing(shown(each.title) for each in columns if each.title)
            raise ConfigError(f"none of {titles} is known as a column of values; {_VALUE_HINT}")
        found["value"] = spare


def _check_rows(
    columns: list[Column], places: dict[str, int], rows: list[Row], separator: str, path: Path
) -> None:
    """A cell too many or too few would move a number into its neighbour's column."""
    titled = max(at for at, column in enumerate(columns) if column.title or at in places.values()) + 1
    least = titled if separator == " " else max(places.values()) + 1
    most = max(len(columns), min(len(row.cells) for row in rows))
    for row in rows:
        # In a text file, a number with no title may be the rest of one that a comma has cut in two.
        spilt = separator != "" and any(cell != "" for cell in row.cells[titled:])
        if spilt or len(row.cells) < least or (separator == "," and len(row.cells) > most):
            raise FormatError(
                f"{shown(row.text)} has {len(row.cells)} cell(s) where the table has {titled} columns; "
                "put quotes round a cell that holds the separator, or # before a line that is a note",
                path,
                row.line,
            )
