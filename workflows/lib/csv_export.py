"""Writes CSV that Excel opens as UTF-8, and in which no cell becomes a formula."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from workflows.lib import strict_json
from workflows.lib.values import column_text

CONTENT_TYPE = "text/csv; charset=utf-8"
# Without this mark, Excel reads the file in the machine's own code page.
BYTE_ORDER_MARK = "\ufeff"
# Excel spills the rest of a longer cell into new rows, where any of it could start a formula.
LONGEST_CELL = 32_000
CUT = "…[cut]"
CHUNK_CHARACTERS = 64 * 1024

FORMULA_SIGNS = "=+-@＝＋－＠"
NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
# Where the list separator is a semicolon, Excel starts a cell after one and after a line end.
INNER_START = re.compile(rf'([;\t\r\n])(?=[ "]*[{re.escape(FORMULA_SIGNS)}])')


def write_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[bytes]:
    """The file in chunks. Rows are read as they are needed."""
    buffer = io.StringIO()
    buffer.write(BYTE_ORDER_MARK)
    writer = csv.writer(buffer)
    writer.writerow(map(cell, header))
    for row in rows:
        writer.writerow(map(cell, row))
        if buffer.tell() >= CHUNK_CHARACTERS:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def cell(value: Any) -> str:
    """An apostrophe goes before whatever a spreadsheet might calculate."""
    text = INNER_START.sub(r"\1'", column_text(_text(value)))
    if _starts_a_formula(text) and not NEGATIVE_NUMBER.fullmatch(text):
        text = "'" + text
    # Excel counts in UTF-16 units.
    if len(units := text.encode("utf-16-le")) > 2 * LONGEST_CELL:
        return units[: 2 * LONGEST_CELL].decode("utf-16-le", errors="ignore") + CUT
    return text


def _text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds")
    if isinstance(value, Decimal):
        return format(value, "f")
    return strict_json.dumps(value) if isinstance(value, dict | list | bool) else str(value)


def _starts_a_formula(text: str) -> bool:
    for character in text:
        if not character.isspace() and unicodedata.category(character) not in ("Cc", "Cf"):
            return character in FORMULA_SIGNS
    return False
