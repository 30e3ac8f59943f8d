"""Reads JSON: a list of objects, an object that holds one such list, or one object a line."""

import contextlib
import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _

from workflows.errors import Invalid, Malformed, Refused
from workflows.imports.formats.lines import LINE, require_lines
from workflows.imports.names import Names
from workflows.imports.tables import (
    MOST_CELLS,
    MOST_ROWS,
    Row,
    Table,
    at_most,
    require_cells,
    require_rows,
)
from workflows.lib import strict_json
from workflows.lib.strict_json import MAX_BYTES

# With more objects and lists than this for each row that is allowed, we need not count the rows.
PARTS_OF_A_ROW = 10


def read_records(text: str, names: Names) -> Table:
    first, *others = (line for _number, line in islice(_filled(text), 2))
    read: Callable[[], Iterator[Row]]
    if others and len(first) <= MAX_BYTES and _is_whole(first):
        require_lines(text)
        size = sum(1 for _line in at_most(_filled(text)))
        read = partial(_by_line, text, names)
    else:
        _require_few_enough(text)
        records = _unwrapped(strict_json.read(text), names)
        size, read = len(records), partial(_by_record, records, names)
        require_rows(size)
    columns = {name: None for row in read() for name in row.cells}
    return Table({name: names.heading(name) for name in columns}, read, size)


def _require_few_enough(text: str) -> None:
    """Before the whole is built, which takes many times the memory of its text."""
    if (parts := text.count("{") + text.count("[")) <= MOST_ROWS and len(text) < MOST_CELLS:
        return
    require_rows(parts // PARTS_OF_A_ROW)
    require_cells(text.count(","))

    def longest_list(pairs: list[tuple[str, Any]]) -> int:
        return max((len(value) for _key, value in pairs if isinstance(value, list)), default=0)

    with contextlib.suppress(ValueError, RecursionError):
        outline = json.loads(text, object_pairs_hook=longest_list)
        require_rows(len(outline) if isinstance(outline, list) else outline)


def _filled(text: str) -> Iterator[tuple[int, str]]:
    lines = enumerate((found[1] for found in LINE.finditer(text)), 1)
    return ((number, line) for number, line in lines if line.strip())


def _by_record(records: list[Any], names: Names) -> Iterator[Row]:
    return (_row(number, each, names) for number, each in enumerate(records, 1))


def _is_whole(line: str) -> bool:
    try:
        strict_json.read(line)
    except Malformed:
        return False
    except Refused:
        pass
    return True


def _by_line(text: str, names: Names) -> Iterator[Row]:
    for number, line in _filled(text):
        try:
            _require_few_enough(line)
            yield _row(number, strict_json.read(line), names)
        except Refused as error:
            yield Row(number, {}, str(error))


def _unwrapped(whole: Any, names: Names) -> list[Any]:
    if isinstance(whole, list):
        return whole
    # An export often wraps its rows, as in {"orders": [...]}. One input may have a list too.
    lists = [value for value in whole.values() if isinstance(value, list)]
    if not names.fields or any(map(names.field, whole)) or not lists:
        return [whole]
    if len(lists) > 1:
        raise Invalid(_("The file holds several lists. Keep only the one with the rows."))
    return lists[0]


def _row(number: int, record: Any, names: Names) -> Row:
    if not isinstance(record, dict):
        return Row(number, {}, _("This must be a JSON object."))
    cells = {names.column(key, as_written=True): value for key, value in record.items()}
    if len(cells) < len(record):
        return Row(number, {}, _("Two of its keys name the same field."))
    return Row(number, cells)
