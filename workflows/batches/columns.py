"""Reads a column's cells as the workflow's input schema asks. Without a schema they stay text."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from workflows import jsontext
from workflows.errors import Invalid
from workflows.numbers import read_number
from workflows.schemas import Schema, is_decimal, resolve
from workflows.schemas.shapes import split_null

BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
NUMBERS = ("decimal", "integer", "number")


class Column:
    def __init__(self, name: str, cells: Iterable[str], input_schema: Schema) -> None:
        record = resolve(input_schema, input_schema)
        fields = record.get("properties", {})
        field = resolve(fields.get(name), input_schema)
        shape, self._nullable = split_null(field, input_schema)
        self.name = name
        self.is_allowed = name in fields or record.get("additionalProperties") is not False
        self._optional = name in fields and name not in record.get("required", [])
        self._type = "decimal" if is_decimal(field) or is_decimal(shape) else shape.get("type")
        self._decimal_mark = _decimal_mark(cells) if self._type in NUMBERS else None

    def leaves_out(self, cell: str) -> bool:
        """So that the field's default applies."""
        return self._optional and not cell.strip()

    def read(self, cell: str) -> Any:
        if self._nullable and not cell.strip():
            return None
        if self._type == "boolean":
            if (value := BOOLEANS.get(cell.strip().lower())) is None:
                raise Invalid(_("Write true or false."))
            return value
        if self._type not in NUMBERS:
            return cell
        whole = self._type == "integer"
        number = read_number(cell, decimal_mark=self._decimal_mark, whole=whole)
        if self._type == "decimal":
            return format(number, "f")
        return int(number) if whole else jsontext.parse(str(number))


def _decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the column's clear cells agree on. It settles the others, such as 10.500."""
    shown = set()
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark in ".," if _number(cell, mark) is not None]
            shown.update(marks if len(marks) == 1 else [])
    return shown.pop() if len(shown) == 1 else None


def _number(cell: str, mark: str) -> Decimal | None:
    try:
        return read_number(cell, decimal_mark=mark)
    except Invalid:
        return None
