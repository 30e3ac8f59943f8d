"""Reads text whose cells are separated by commas, semicolons, tabs or bars."""

import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from django.utils.translation import gettext as _

from workflows.errors import Invalid
from workflows.imports.formats.headers import TOP, Line, find_header, likeness, table_from
from workflows.imports.tables import Names, Options, Table
from workflows.lib.strict_json import MAX_BYTES

SEPARATORS = ",;\t|"
# How a CSV file tells Excel to keep a cell's leading zeros.
KEPT_AS_TEXT = re.compile(r'="([^"]*)"')


def read_delimited(text: str, names: Names, options: Options) -> Table:
    # The default limit, 128 kB, is below what an input may hold.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    text = re.sub(r"\r*\n|\r", "\n", text).rstrip("\x1a")
    separator = max(SEPARATORS, key=lambda each: _fit(text, each, names))
    return table_from(_lines(text, separator), names, options)


def _fit(text: str, separator: str, names: Names) -> tuple[int, int]:
    """Score a separator: by the fields that its header names, then by the rows that fit it."""
    top: list[Line] = []
    with contextlib.suppress(Invalid):
        top += islice(
            (line for line in _lines(text[:MAX_BYTES], separator) if any(line.cells)), TOP
        )
    if not top:
        return -1, 0
    header = find_header(top, names)
    alike = Counter(len(line.cells) for line in top)[len(header.cells)]
    return likeness(header, names), alike * (len(header.cells) - 1)


def _lines(text: str, separator: str) -> Iterator[Line]:
    # Strict, or a quote left open would swallow the rows after it.
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield Line(number, [_cell(cell.strip()) for cell in cells])
    except csv.Error as error:
        message = _("Row %(number)d is not valid CSV (%(why)s). Check its quotes.")
        raise Invalid(message % {"number": number + 1, "why": error}) from None


def _cell(text: str) -> str:
    return kept[1] if text[:1] == "=" and (kept := KEPT_AS_TEXT.fullmatch(text)) else text
