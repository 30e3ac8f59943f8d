"""Reads text whose cells are separated by commas, semicolons, tabs or bars."""

import contextlib
import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice

from django.utils.translation import gettext as _

from workflows.errors import Invalid
from workflows.imports.formats.headers import TOP, find_header, likeness, table_from
from workflows.imports.formats.lines import LINE, Line, require_lines, unprotected
from workflows.imports.names import Names
from workflows.imports.tables import Options, Table, require_cells
from workflows.lib.strict_json import MAX_BYTES

SEPARATORS = ",;\t|"


def read_delimited(text: str, names: Names, options: Options) -> Table:
    # The default limit, 128 kB, is below what an input may hold.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    text = text.rstrip("\x1a")
    separator = max(SEPARATORS, key=lambda each: _fit(text[:MAX_BYTES], each, names, options))
    require_lines(text)
    require_cells(text.count(separator))
    return table_from(partial(_lines, text, separator, options), names, options, separator)


def _fit(text: str, separator: str, names: Names, options: Options) -> tuple[int, int]:
    """Score a separator: by the fields that its header names, then by the rows that fit it."""
    top: list[Line] = []
    with contextlib.suppress(Invalid):
        top += islice((line for line in _lines(text, separator, options) if any(line.cells)), TOP)
    if not top:
        return -1, 0
    header = find_header(top, names)
    alike = Counter(len(line.cells) for line in top)[len(header.cells)]
    return likeness(header, names), alike * (len(header.cells) - 1)


def _lines(text: str, separator: str, options: Options) -> Iterator[Line]:
    physical = (found[1] for found in LINE.finditer(text))
    for number, first in enumerate(physical, 1):
        further: list[str] = []
        if '"' not in first or options.quotes == "text":
            cells = first.split(separator)
        elif not (cells := _quoted(first, physical, further, separator)):
            message = _(
                "Row %(number)d is not valid CSV. Check its quotes. If they are part of the text, "
                "say so with %(control)s."
            )
            raise Invalid(message % {"number": number, "control": options.control("quotes")})
        spanned = [first, *further] if further and options.quotes != "csv" else []
        apart = [_alone(each, separator) for each in spanned]
        yield Line(number, [unprotected(cell) for cell in cells], apart)


def _quoted(first: str, physical: Iterator[str], further: list[str], separator: str) -> list[str]:
    """The cells of a row, or none if it has a fault. Adds each further line that it takes."""

    def source() -> Iterator[str]:
        yield f"{first}\n"
        for line in physical:
            further.append(line)
            yield f"{line}\n"

    try:
        # Strict, or a quote left open would swallow the rows after it.
        return next(csv.reader(source(), delimiter=separator, strict=True, skipinitialspace=True))
    except csv.Error:
        cells = _alone(first, separator)
        # In `"Oak" shelf` the quotes can only be text. In `"Oak, big" shelf` they could be either.
        is_plain = not further and all(_is_closed(cell) for cell in cells)
        return cells if is_plain else []


def _alone(line: str, separator: str) -> list[str]:
    """The cells of one line. Only quotes around a whole cell are taken for CSV's."""
    mark, space = re.escape(separator), " " if separator == "\t" else " \t"
    cell = rf'{mark}(?: *"((?:[^"]|"")*+)"[{space}]*(?={mark}|$)|([^{mark}]*))'
    found = re.findall(cell, separator + line)
    return [quoted.replace('""', '"') or plain for quoted, plain in found]


def _is_closed(cell: str) -> bool:
    return not cell.lstrip().startswith('"') or cell.count('"') > 1
