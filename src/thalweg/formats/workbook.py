"""Tables to hand over, as CSV files and as one workbook. Text in them is never taken for a formula."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from thalweg.formats.staging import new_file
from thalweg.formats.tables import write_rows

FORMAT_VERSION = 1

Value = str | float | None

_WIDEST = 60  # characters


class Column(NamedTuple):
    heading: str
    decimals: int | None = None  # of a number; None for text


class Worksheet(NamedTuple):
    """A table whose numbers are already rounded, and in the units of its headings."""

    name: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Value]]


def write_worksheet(sheet: Worksheet, path: Path) -> Path:
    """Save one table as CSV, with the mark by which Excel knows UTF-8."""
    write_rows(path, [[each.heading for each in sheet.columns], *sheet.rows])
    return path


def write_workbook(sheets: Sequence[Worksheet], path: Path) -> Path:
    """Save tables as the sheets of an .xlsx file."""
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font

    book = Workbook()
    book.remove(book.active)
    book.properties.creator, book.properties.version = "Thalweg", str(FORMAT_VERSION)
    for sheet in sheets:
        page = book.create_sheet(sheet.name.capitalize())
        page.freeze_panes = "A2"
        for place, column in enumerate(sheet.columns, 1):
            heading = page.cell(1, place, column.heading)
            heading.font, heading.alignment = Font(bold=True), Alignment(wrap_text=True, vertical="top")
            values = [row[place - 1] for row in sheet.rows]
            widest = max(len(str(each)) for each in [*column.heading.split(), *values])
            page.column_dimensions[heading.column_letter].width = min(widest + 3, _WIDEST)
            for line, value in enumerate(values, 2):
                cell = page.cell(line, place)
                if isinstance(value, str):
                    cell.value = "".join(each if each.isprintable() else " " for each in value)
                    cell.data_type, cell.quotePrefix = "s", True
                else:
                    cell.value, cell.number_format = value, f"{0:.{column.decimals or 0}f}"
    with new_file(path) as draft:
        book.save(draft)
    return path
