"""Reads an xlsx workbook. Each cell is taken as Excel shows it, without its styling."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import Decimal
from itertools import islice
from typing import Any

import openpyxl
from django.utils.translation import gettext as _

from workflows.errors import Invalid, Refused
from workflows.imports.formats.headers import TOP, Line, find_header, likeness, table_from
from workflows.imports.tables import Exact, Names, Options, Table, at_most, require_size

# Excel's own limit. A sheet can claim more, to be padded out with empty rows.
LAST_ROW = 2**20


def read_workbook(content: bytes, names: Names, options: Options) -> Table:
    try:
        require_size(
            sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(content)).infolist())
        )
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions.
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheet = _choose_sheet(book, names, options)
            lines = list(at_most(_lines(sheet), spare=TOP))
    except Refused:
        raise
    except Exception:
        raise Invalid(
            _("This is not a readable xlsx workbook. Save it again, or as CSV.")
        ) from None
    width = max((len(line.cells) for line in lines), default=0)
    require_size(width * len(lines))
    padded = (Line(number, cells + [""] * (width - len(cells))) for number, cells in lines)
    return table_from(padded, names, options)


def _choose_sheet(book: Any, names: Names, options: Options) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if (chosen := options.sheet) is None:
        tops = {title: list(islice(_lines(sheet), TOP)) for title, sheet in sheets.items()}
        fits = {t: likeness(find_header(top, names), names) for t, top in tops.items() if top}
        best = [title for title, fit in fits.items() if fit == max(fits.values())] or [*sheets][:1]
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
    return sheets[chosen]


def _lines(sheet: Any) -> Iterator[Line]:
    # Some programs store a wrong size, and the rows beyond it would be lost.
    sheet.reset_dimensions()
    for number, row in enumerate(islice(sheet.iter_rows(), LAST_ROW), 1):
        cells = [_text(cell.value, cell.number_format or "") for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Line(number, cells)


def _text(value: Any, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return Exact(_number(value, number_format))
    if isinstance(value, datetime) and value.time() == time() and "h" not in number_format.lower():
        return value.date().isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    return "" if value is None else str(value).replace("_x000D_", "").replace("\r\n", "\n").strip()


def _number(value: float, number_format: str) -> str:
    # Excel works to 15 digits. Further ones are the noise of binary fractions.
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    if re.fullmatch("0{2,}", number_format) and number == int(number):
        return f"{int(number):0{len(number_format)}d}"
    shown = re.search(r"0\.(0+)", number_format)
    places = max(len(shown[1]) if shown else 0, -int(number.as_tuple().exponent), 0)
    return f"{number:.{places}f}"
