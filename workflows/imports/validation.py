"""Checks a whole file against a workflow, so that it starts all of its runs or none."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from workflows.errors import Invalid, Problem, Refused
from workflows.graphs import registry
from workflows.imports.columns import Column
from workflows.imports.formats.detect import read_table
from workflows.imports.tables import Checked, CheckedFile, Names, Options, Row, Table, squeeze
from workflows.lib import strict_json
from workflows.lib.currencies import may_be_in
from workflows.lib.json_schema import Schema, resolve
from workflows.models import Run
from workflows.runs.start import check_start, clashing_keys


class BadRows(Invalid):
    """`faults` says what is wrong with each bad row, by its number."""

    def __init__(self, faults: dict[int, str], total: int) -> None:
        self.faults, self.total = dict(sorted(faults.items())), total
        lines = [
            _("Row %(number)d: %(fault)s") % {"number": number, "fault": fault}
            for number, fault in self.faults.items()
        ]
        count = _("Nothing was started. Rows to correct: %(bad)d of %(total)d.")
        super().__init__("\n".join([*lines, count % {"bad": len(faults), "total": total}]))


def check_file(
    workflow: str,
    content: bytes,
    options: Options,
    *,
    own_runs: QuerySet[Run] | None = None,
    config: Any = None,
    progress: Callable[[Sequence[Row]], Iterable[Row]] = iter,
) -> CheckedFile:
    """Raises `BadRows`, or another `Refused`. A key held by a run outside `own_runs` clashes."""
    schema = registry.get(workflow).input_schema
    names = Names(resolve(schema, schema).get("properties", {}))
    table = read_table(content, names, options)
    key_column = _key_column(table, names, options.key)
    _require_columns(table, schema)
    columns = {
        name: Column(name, (row.cells.get(name) for row in table.rows), schema, options)
        for name in table.columns
    }
    currency = Column("currency", [], schema, options) if "currency" in names.fields else None

    rows, faults = [], {}
    row_of: dict[str, int] = {}
    for row in progress(table.rows):
        try:
            if row.fault:
                raise Invalid(row.fault)
            key = None if key_column is None else _key(row.cells.get(key_column))
            if key and (first := row_of.setdefault(key, row.number)) != row.number:
                message = _("The key “%(key)s” is also in row %(first)d.")
                raise Invalid(message % {"key": key[:80], "first": first})
            input = _input(row, columns, key_column, currency)
            input = {name: input[name] for name in names.fields if name in input} | input
            check_start(workflow, input, key=key, config=config)
            rows.append(Checked(row.number, key, input))
        except Refused as refusal:
            faults[row.number] = str(refusal)
    keyed = {row.key: row.input for row in rows if row.key}
    for key in clashing_keys(workflow, keyed, own_runs, config):
        message = _("The key “%(key)s” already belongs to a run with other input.")
        faults[row_of[key]] = message % {"key": key}
    if faults:
        raise BadRows(faults, len(table.rows))
    return CheckedFile(workflow, rows, table.notes, config or None)


def _key_column(table: Table, names: Names, asked: str | None) -> str | None:
    if asked is None or asked in table.columns or not table.rows:
        return asked
    for name in table.columns:
        if name == names.field(asked) or squeeze(name) == squeeze(asked):
            return name
    raise _no_column(asked, table)


def _require_columns(table: Table, schema: Schema) -> None:
    """Refuse a file that lacks a required column, with one message and not one for each row."""
    for name in resolve(schema, schema).get("required", []) if table.columns else []:
        if name not in table.columns:
            raise _no_column(name, table)


def _no_column(name: str, table: Table) -> Invalid:
    words = {"name": name[:80], "known": ", ".join(table.columns)[:300]}
    return Invalid(_("There is no column named “%(name)s”. The file has: %(known)s.") % words)


def _key(cell: Any) -> str:
    return str(cell).strip() if isinstance(cell, str) or type(cell) is int else ""


def _input(
    row: Row, columns: dict[str, Column], key_column: str | None, currency: Column | None
) -> dict[str, Any]:
    input, problems = {}, []
    code = currency and str(row.cells.get("currency") or currency.default or "").strip().upper()
    for name, cell in row.cells.items():
        column = columns[name]
        if (name == key_column and not column.is_allowed) or column.leaves_out(cell):
            continue
        try:
            input[name] = column.read(cell)
            if code and column.is_number and isinstance(cell, str):
                _require_currency(cell, code)
        except Refused as refusal:
            problems.append(Problem((name,), str(refusal)))
    if problems:
        raise Invalid(problems)
    # As it will be read back, without the marks that the readers put on numbers.
    strict_json.require_storable(input)
    return dict(strict_json.plain(input))


def _require_currency(cell: str, code: str) -> None:
    if not may_be_in(cell, code):
        message = _("“%(cell)s” is not in %(code)s. Give its currency in a “currency” column.")
        raise Invalid(message % {"cell": cell[:40], "code": code[:10]})
