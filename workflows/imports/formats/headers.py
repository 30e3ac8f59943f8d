"""Finds the table in the lines of a text file or a sheet, among titles, blanks and totals."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.utils.translation import gettext as _

from workflows.errors import Invalid
from workflows.imports.tables import Names, Options, Row, Table, at_most, squeeze

# The header is looked for among this many lines that are not blank.
TOP = 50
TOTALS = {"total", "totals", "sum", "grandtotal", "合计", "总计"}


class Line(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def likeness(line: Line, names: Names) -> int:
    """How many of the workflow's fields the line names."""
    return len({names.field(cell) for cell in line.filled} - {None})


def find_header(top: Sequence[Line], names: Names) -> Line:
    best = max(top, key=lambda line: likeness(line, names))
    if likeness(best, names):
        return best
    usual = Counter(len(line.filled) for line in top).most_common(1)[0][0]
    return next(line for line in top if len(line.filled) >= usual)


def table_from(lines: Iterable[Line], names: Names, options: Options) -> Table:
    filled = list(at_most((line for line in lines if any(line.cells)), spare=TOP))
    if not filled:
        raise Invalid(_("The file is empty. Its first row must name the columns."))
    header = _header(filled, names, options)
    above = [line for line in filled if line.number < header.number]
    body = [line for line in filled[len(above) + 1 :] if line.cells != header.cells]
    notes = [_("Skipped row %(number)d, above the header.") % {"number": n} for n, _c in above]
    if len(body) > 1 and _is_total(body[-1]):
        notes.append(_("Skipped row %(number)d, a total.") % {"number": body.pop().number})

    # Some programs end every row with a separator. A single longer row has slipped instead.
    widths = {len(line.cells) for line in body}
    padded = len(widths) == 1 and not any(any(line.cells[len(header.cells) :]) for line in body)
    width = max(len(header.cells), *widths) if padded else len(header.cells)
    columns = _columns(header, [line for line in body if len(line.cells) == width], names)
    return Table(
        list(columns.values()), [_row(line, columns, width) for line in at_most(body)], notes
    )


def _header(filled: list[Line], names: Names, options: Options) -> Line:
    if (chosen := options.header_row) is not None:
        if header := next((line for line in filled if line.number == chosen), None):
            return header
        raise Invalid(
            _("Row %(number)d is empty, so it cannot be the header.") % {"number": chosen}
        )
    header = find_header(filled[:TOP], names)
    for line in filled[: filled.index(header)]:
        if len(line.filled) >= max(len(header.filled), 3):
            message = _(
                "Row %(header)d looks like the header, but row %(number)d above it looks like "
                "data. Remove it, or name the header with %(control)s."
            )
            rows = {"header": header.number, "number": line.number}
            raise Invalid(message % {**rows, "control": options.control("header_row")})
    return header


def _columns(header: Line, body: list[Line], names: Names) -> dict[int, str]:
    columns = {place: names.column(cell) for place, cell in enumerate(header.cells) if cell}
    for place in set(range(len(header.cells))) - columns.keys():
        if any(line.cells[place] for line in body):
            raise Invalid(_("Column %(number)d has no name.") % {"number": place + 1})
    name, times = Counter(columns.values()).most_common(1)[0]
    if times > 1:
        raise Invalid(_("More than one column is named “%(name)s”.") % {"name": name[:80]})
    return columns


def _row(line: Line, columns: dict[int, str], width: int) -> Row:
    # A short row may be a file that was cut off in the middle of an amount.
    if not max(columns) < len(line.cells) <= width or any(line.cells[max(columns) + 1 :]):
        counts = {"cells": len(line.cells), "columns": max(columns) + 1}
        fault = _("The header has %(columns)d cells, and this row has %(cells)d.") % counts
        return Row(line.number, {}, fault)
    return Row(line.number, {name: line.cells[place] for place, name in columns.items()})


def _is_total(line: Line) -> bool:
    label, *rest = line.filled
    return squeeze(label) in TOTALS and all(any(char.isdigit() for char in cell) for cell in rest)
