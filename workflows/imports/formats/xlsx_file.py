"""Reads an xlsx workbook. Each cell is taken as Excel shows it, without its styling."""

import contextlib
import io
import re
import warnings
import zipfile
from bisect import bisect
from collections.abc import Iterator
from datetime import date, datetime, time
from itertools import islice
from typing import Any

import openpyxl
from django.utils.translation import gettext as _
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from workflows.errors import Invalid, Refused
from workflows.imports.formats.headers import TOP, find_header, likeness, table_from
from workflows.imports.formats.lines import Line, unprotected
from workflows.imports.formats.number_formats import as_shown, exact
from workflows.imports.names import Names
from workflows.imports.tables import (
    Merged,
    Options,
    Table,
    Unreadable,
    at_most,
    require_cells,
    require_size,
)

# A program that writes formulas, but cannot work them out, saves 0 and asks Excel to do it.
UNCALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"')
# The filled cells of each row, by column.
Grid = dict[int, dict[int, str]]


class Parser(WorkSheetParser):
    """openpyxl's own readers pad each row to its last cell, and hide formulas and hidden rows."""

    def __init__(self, book: Any, sheet: Any, is_uncalculated: bool) -> None:
        super().__init__(
            sheet._get_source(),
            sheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        self.hidden: set[int] = set()
        self._is_uncalculated = is_uncalculated
        self._formats = [_number_format(book, style.numFmtId) for style in book._cell_styles]

    def parse_cell(self, element: Any) -> Any:
        """Its column and its text."""
        cell = super().parse_cell(element)
        value, is_text = cell["value"], element.get("t") == "str"
        is_unsaved = (value is None and not is_text) or (self._is_uncalculated and value == 0)
        if is_unsaved and element.find(FORMULA_TAG) is not None:
            fault = _(
                "Cell %(cell)s is a formula with no saved result. Open the workbook and save it."
            )
            return cell["column"], _unreadable("=", fault, cell["row"], cell["column"])
        return cell["column"], _text(value, self._formats[cell["style_id"] or 0])

    def rows(self) -> Iterator[tuple[int, dict[int, str]]]:
        for number, cells in self.parse():
            look = self.row_dimensions.pop(str(number), {})
            if look.get("hidden") in ("1", "true") or float(look.get("ht", 1)) == 0:
                self.hidden.add(number)
            if filled := {column: text for column, text in cells if text}:
                yield number, filled


def read_workbook(content: bytes, names: Names, options: Options) -> Table:
    with _reading():
        archive = zipfile.ZipFile(io.BytesIO(content))
        require_size(sum(each.file_size for each in archive.infolist()))
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        settings = (archive.read(each) for each in archive.namelist() if "workbook" in each)
        is_uncalculated = any(map(UNCALCULATED.search, settings))
        sheet, notes = _choose_sheet(book, names, options)
        parser = Parser(book, sheet, is_uncalculated)
        grid = dict(at_most(parser.rows(), spare=3 * TOP))
        _spread(grid, parser.merged_cells.mergeCell if parser.merged_cells else [])
    # Columns that hold nothing are left out, however far apart the others stand.
    columns = sorted({column for cells in grid.values() for column in cells})
    require_cells(len(columns) * len(grid))
    table = table_from(lambda: _lines(grid, columns, parser.hidden), names, options)
    table.notes[:0] = notes
    return table


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions.
            yield
    except Refused:
        raise
    except Exception:
        raise Invalid(
            _("This is not a readable xlsx workbook. Save it again, or as CSV.")
        ) from None


def _choose_sheet(book: Any, names: Names, options: Options) -> tuple[Any, list[str]]:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if (chosen := options.sheet) is None:
        visible = [title for title, sheet in sheets.items() if sheet.sheet_state == "visible"]
        tops = {title: _top(book, sheets[title]) for title in visible}
        fits = {t: likeness(find_header(top, names), names) for t, top in tops.items() if top}
        best = [title for title, fit in fits.items() if fit == max(fits.values())] or visible[:1]
        if len(best) > 1:
            message = _(
                "More than one sheet could be meant: %(sheets)s. Choose one with %(control)s."
            )
            raise Invalid(
                message % {"sheets": ", ".join(best), "control": options.control("sheet")}
            )
        chosen = best[0]
    if chosen not in sheets:
        words = {"name": chosen[:80], "known": ", ".join(sheets)}
        raise Invalid(_("There is no sheet named “%(name)s”. Choose from: %(known)s.") % words)
    others = [title for title, sheet in sheets.items() if title != chosen and _top(book, sheet, 1)]
    note = _("Read the sheet “%(name)s”, and not: %(others)s.")
    return sheets[chosen], [note % {"name": chosen, "others": ", ".join(others)}] if others else []


def _top(book: Any, sheet: Any, most: int = TOP) -> list[Line]:
    grid = dict(islice(Parser(book, sheet, False).rows(), most))
    return list(_lines(grid, sorted({column for row in grid.values() for column in row}), set()))


def _lines(grid: Grid, columns: list[int], hidden: set[int]) -> Iterator[Line]:
    for number, cells in grid.items():
        yield Line(number, [cells.get(each, "") for each in columns], is_hidden=number in hidden)


def _spread(grid: Grid, merges: list[Any]) -> None:
    """Give each row of a merged cell the value that it shows. Only the first holds it."""
    columns, covered = sorted({column for cells in grid.values() for column in cells}), 0
    for merge in merges:
        top = grid.get(merge.min_row, {}).get(merge.min_col, "")
        beside = columns[bisect(columns, merge.min_col) : bisect(columns, merge.max_col)]
        require_cells(covered := covered + (merge.max_row - merge.min_row + 1) * (len(beside) + 1))
        for number in (each for each in range(merge.min_row, merge.max_row + 1) if each in grid):
            if number > merge.min_row:
                grid[number][merge.min_col] = below = Merged(top)
                below.top = top
            for column in beside:
                fault = _(
                    "Cell %(cell)s is merged with one to its left. Give each a value of its own."
                )
                grid[number][column] = _unreadable("", fault, number, column)


def _unreadable(text: str, fault: str, row: int, column: int) -> Unreadable:
    cell = Unreadable(text)
    cell.fault = fault % {"cell": f"{get_column_letter(column)}{row}"}
    return cell


def _number_format(book: Any, number: int) -> str:
    if number >= BUILTIN_FORMATS_MAX_SIZE:
        return str(book._number_formats[number - BUILTIN_FORMATS_MAX_SIZE])
    # Excel shows the reader's own currency in these, whatever sign their definition has.
    return BUILTIN_FORMATS.get(number, "General").replace('"$"', "")


def _text(value: Any, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return exact(value, number_format)
    if isinstance(value, datetime) and value.time() == time() and "h" not in number_format.lower():
        return value.date().isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    text = "" if value is None else str(value).replace("_x000D_", "").replace("\r\n", "\n")
    return as_shown(unprotected(text), number_format)
