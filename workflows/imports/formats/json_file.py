"""Reads JSON: a list of objects, an object that holds one such list, or one object a line."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from workflows.errors import Invalid, Malformed, Refused
from workflows.imports.tables import Names, Row, Table, at_most
from workflows.lib import strict_json


def read_records(text: str, names: Names) -> Table:
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if len(filled) > 1 and _is_whole(filled[0][1]):
        rows = list(_by_line(list(at_most(filled)), names))
    else:
        records = _unwrapped(strict_json.read(text), names)
        rows = [_row(number, each, names) for number, each in enumerate(at_most(records), 1)]
    return Table(list({name: None for row in rows for name in row.cells}), rows)


def _is_whole(line: str) -> bool:
    try:
        strict_json.read(line)
    except Malformed:
        return False
    except Refused:
        pass
    return True


def _by_line(lines: list[tuple[int, str]], names: Names) -> Iterator[Row]:
    for number, line in lines:
        try:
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
    cells = {names.field(key) or key: value for key, value in record.items()}
    if len(cells) < len(record):
        return Row(number, {}, _("Two of its keys name the same field."))
    return Row(number, cells)
