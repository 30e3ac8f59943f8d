"""Makes inputs from a table's rows: one from each, or one from all that share a key."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import MAX_PREC, Decimal, localcontext
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from workflows.errors import Invalid, Problem, Refused
from workflows.imports.columns import Column, as_text
from workflows.imports.names import LINES, is_a_total, is_of_a_line
from workflows.imports.tables import Merged, Options, Row, Table, Unreadable
from workflows.lib import strict_json
from workflows.lib.currencies import stands_for
from workflows.lib.json_schema import Schema, resolve
from workflows.lib.json_schema.messages import message as schema_message
from workflows.lib.numbers import currency_marks


class Reader:
    def __init__(self, table: Table, schema: Schema, options: Options, key: str | None) -> None:
        self._table, self._options, self._key = table, options, key
        self._fields = resolve(schema, schema).get("properties", {})
        self.columns = {
            name: Column(name, partial(_cells, table, name), schema, options)
            for name in dict.fromkeys([*table.columns, *options.set, "currency"])
        }

    def key_of(self, row: Row) -> str | None:
        if self._key is None:
            return None
        if isinstance(cell := row.cells.get(self._key), Unreadable):
            raise Invalid(cell.fault)
        return as_text(cell).strip() if isinstance(cell, str) else str(cell) * (type(cell) is int)

    def input_of(self, row: Row, *, follows: dict[str, Any] | None = None) -> dict[str, Any]:
        """`follows` is the first row of its order. A later one may leave its fields empty."""
        cells, input, problems = {**row.cells, **self._options.set}, {}, []
        code = self._currency(cells.get("currency") or (follows or {}).get("currency"))
        for name, cell in cells.items():
            column = self.columns[name]
            is_left = follows is not None and column.is_declared and _says_nothing(cell)
            if is_left or (name == self._key and not column.is_allowed) or column.leaves_out(cell):
                continue
            try:
                input[name] = column.read(cell)
                if code and column.is_number and isinstance(cell, str):
                    self._require_currency(cell, code)
            except Refused as refusal:
                problems.append(Problem((name,), str(refusal)))
        if problems:
            raise Invalid(problems)
        # As it will be read back, without the marks that the readers put on numbers.
        strict_json.require_storable(input)
        plain = strict_json.plain(input)
        return {name: plain[name] for name in self._fields if name in plain} | dict(plain)

    def _currency(self, cell: Any) -> str:
        known = "currency" in self._fields and (cell or self.columns["currency"].default)
        return str(known or "").strip().upper()

    def _require_currency(self, cell: str, code: str) -> None:
        in_format = getattr(cell, "marks", ())
        if not all(stands_for(mark, code) for mark in in_format or currency_marks(cell)):
            message = _(
                "“%(cell)s” is not in %(code)s. Give its currency in a “currency” column, or for "
                "all rows with %(control)s."
            )
            shown, control = " ".join([*in_format[:1], cell[:40]]), self._options.control("set")
            raise Invalid(message % {"cell": shown, "code": code[:10], "control": control})


@dataclass
class Order:
    """The rows with one key. They are kept as JSON, which is far smaller."""

    number: int
    lines: list[str] = field(default_factory=list)
    # Whether a later row repeats a number whose heading does not call it a total.
    is_in_doubt: bool = False

    @property
    def first(self) -> dict[str, Any]:
        return dict(json.loads(self.lines[0]))

    def add(self, line: dict[str, Any], reader: Reader, table: Table, options: Options) -> None:
        """Raises `Invalid` if the line gives the order another amount or currency."""
        first = self.first if self.lines else line
        for name in (each for each in line if reader.columns[each].is_number):
            if line[name] is not None and type(line[name]) not in (str, int, float):
                raise Invalid([Problem((name,), schema_message("type", "number"))])
        for name in (each for each in line if each not in options.sum and self.lines):
            is_number, heading = reader.columns[name].is_number, table.columns.get(name, name)
            if is_number and (is_of_a_line(heading) or not _equal(line[name], first.get(name))):
                message = _(
                    "This may be one line's share, and not the total of the order that begins in "
                    "row %(first)d. To add up its lines, use %(control)s."
                )
            elif name == "currency" and str(line[name]).upper() != str(first.get(name)).upper():
                message = _("This is not as in row %(first)d, where the order begins.")
            else:
                self.is_in_doubt |= is_number and not is_a_total(heading)
                continue
            words = {"first": self.number, "control": options.control("sum")}
            raise Invalid([Problem((name,), message % words)])
        self.lines.append(strict_json.dumps(line))

    def input(self, options: Options) -> dict[str, Any]:
        lines = [json.loads(each) for each in self.lines]
        sums = {
            name: _sum([line[name] for line in lines if line.get(name)]) for name in options.sum
        }
        return {**lines[0], **{name: each for name, each in sums.items() if each}, LINES: lines}


def _cells(table: Table, name: str) -> Iterator[Any]:
    return (row.cells.get(name) for row in table)


def _says_nothing(cell: Any) -> bool:
    return cell is None or isinstance(cell, Merged) or (type(cell) is str and not cell)


def _equal(one: Any, other: Any) -> bool:
    return None not in (one, other) and Decimal(str(one)) == Decimal(str(other))


def _sum(numbers: list[Any]) -> Any:
    """In the type that they have. Exact decimals are text."""
    with localcontext(prec=MAX_PREC):
        total = sum(Decimal(str(each)) for each in numbers)
    is_text = any(isinstance(each, str) for each in numbers)
    return numbers and (format(total, "f") if is_text else strict_json.parse(str(total)))
