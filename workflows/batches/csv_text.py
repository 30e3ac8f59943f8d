"""Reads comma-separated values in UTF-8."""

import csv
import io
from collections.abc import Iterator

from django.utils.translation import gettext as _

from workflows.batches.tables import Row, Table
from workflows.errors import Invalid
from workflows.jsontext import MAX_BYTES


def read_csv(content: bytes) -> Table:
    try:
        text = content.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        message = _("Line %(line)d is not UTF-8 text. Save the file as “CSV UTF-8”.")
        raise Invalid(message % {"line": line}) from None
    return Table.under_header(_rows(text))


def _rows(text: str) -> Iterator[Row]:
    # The default limit, 128 kB, is below what an input may hold.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    number = 0
    try:
        # Strict, or a quote left open would swallow the rows after it.
        for number, cells in enumerate(csv.reader(io.StringIO(text, newline=""), strict=True), 1):
            yield Row(number, cells)
    except csv.Error as error:
        message = _("Row %(number)d is not valid CSV (%(why)s). Check its quotes.")
        raise Invalid(message % {"number": number + 1, "why": error}) from None
