"""Reads a column's cells as the workflow's input schema asks. Without a schema they stay text."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _

from workflows.errors import Invalid
from workflows.imports.names import NUMBERS, type_of
from workflows.imports.tables import Exact, Merged, Options, Unreadable
from workflows.lib import strict_json
from workflows.lib.json_schema import Schema, resolve
from workflows.lib.json_schema.shapes import split_null
from workflows.lib.numbers import LONGEST, Ambiguous, read_number
from workflows.lib.strict_json import Written

BOOLEANS = {"true": True, "yes": True, "1": True, "是": True}
BOOLEANS |= {"false": False, "no": False, "0": False, "否": False}


class Column:
    def __init__(
        self, name: str, cells: Callable[[], Iterable[Any]], input_schema: Schema, options: Options
    ) -> None:
        record = resolve(input_schema, input_schema)
        fields = record.get("properties", {})
        field = resolve(fields.get(name), input_schema)
        _shape, self._nullable = split_null(field, input_schema)
        self.name = name
        self.default = field.get("default")
        self.is_declared = name in fields
        self.is_allowed = name in fields or record.get("additionalProperties") is not False
        self._optional = name in fields and name not in record.get("required", [])
        self._type = type_of(input_schema, name)
        self.is_number = self._type in NUMBERS
        self._options, self._mark = options, options.decimal_mark
        self._cells = cells

    @cached_property
    def _shown_marks(self) -> set[tuple[str, bool]]:
        return _marks_shown(self._cells())

    def leaves_out(self, cell: Any) -> bool:
        """Whether the cell gives no value, so that the field's default applies."""
        is_empty = _is_blank(cell) or (cell is None and not self._nullable)
        return self._optional and is_empty and not isinstance(cell, Unreadable)

    def read(self, cell: Any) -> Any:
        if isinstance(cell, Unreadable) and (cell or self.is_declared):
            raise Invalid(cell.fault)
        if isinstance(cell, Merged):
            if self.is_number and cell:
                raise Invalid(
                    _("This cell is merged with the one above, so it may be a shared total.")
                )
            return self.read(cell.top)
        if self._type == "decimal" and type(cell) in (int, Written):
            cell = Exact(getattr(cell, "text", cell))
        if not isinstance(cell, str):
            return cell
        if self._nullable and _is_blank(cell):
            return None
        if self._type == "boolean":
            if (value := BOOLEANS.get(cell.strip().lower())) is None:
                raise Invalid(_("Write true or false."))
            return value
        if self._type in ("array", "object"):
            return strict_json.parse(cell)
        if not self.is_number:
            return as_text(cell)
        number = self._number(cell)
        if self._type == "decimal":
            return format(number, "f")
        return int(number) if self._type == "integer" else strict_json.parse(str(number))

    def _number(self, cell: str) -> Decimal:
        whole = self._type == "integer"
        try:
            mark = "." if isinstance(cell, Exact) else self._mark
            return read_number(cell, decimal_mark=mark, whole=whole)
        except Ambiguous as doubt:
            # The smaller reading is the one that could pass a review limit, so it takes more: not
            # just the same mark in the column's other cells, but three or more decimals too.
            used = "." if "." in cell or "．" in cell else ","
            marks = {mark for mark, _long in self._shown_marks}
            if len(marks) == 1 and (used not in marks or (used, True) in self._shown_marks):
                return read_number(cell, decimal_mark=marks.pop(), whole=whole)
            advice = _("Or name the file's decimal mark with %(control)s.")
            advice %= {"control": self._options.control("decimal_mark")}
            raise Invalid(f"{doubt} {advice}") from None


def as_text(cell: str) -> str:
    cell = cell.top if isinstance(cell, Merged) else cell
    return getattr(cell, "shown", "") or str(cell)


def _is_blank(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.strip()


def _marks_shown(cells: Iterable[Any]) -> set[tuple[str, bool]]:
    """The decimal mark of each cell that can be read in one way only, and if it has 3 decimals."""
    shown = set()
    # Only where the marks stand matters, so few cells differ.
    texts = (each for each in cells if type(each) is str and not each.isdecimal())
    for cell in {re.sub("[1-9]", "1", each[:LONGEST]) for each in texts}:
        readings = {mark: number for mark in ".," if (number := _number(cell, mark)) is not None}
        if len(readings) == 1:
            ((mark, number),) = readings.items()
            shown.add((mark, int(number.as_tuple().exponent) <= -3))
    return shown


def _number(cell: str, mark: str) -> Decimal | None:
    try:
        return read_number(cell, decimal_mark=mark)
    except Invalid:
        return None
