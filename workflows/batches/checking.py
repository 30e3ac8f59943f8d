"""Checks a whole table against a workflow, so that a file starts all of its runs or none."""

from typing import Any

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from workflows import registry
from workflows.batches.columns import Column
from workflows.batches.tables import Row, Table
from workflows.errors import Invalid, Problem, Refused
from workflows.models import Run
from workflows.starting import clashing_keys, draft_run


class BadRows(Invalid):
    """`faults` says what is wrong with each bad row, by its number."""

    def __init__(self, faults: dict[int, str], total: int) -> None:
        self.faults = dict(sorted(faults.items()))
        lines = [
            _("Row %(number)d: %(fault)s") % {"number": number, "fault": fault}
            for number, fault in self.faults.items()
        ]
        count = _("Nothing was started. Rows to correct: %(bad)d of %(total)d.")
        super().__init__("\n".join([*lines, count % {"bad": len(faults), "total": total}]))


def draft_runs(
    workflow: str, table: Table, *, key_column: str | None = None, requester: User | None = None
) -> list[Run]:
    """One checked draft for each row, for `start_batch`. Raises `BadRows`, or another `Invalid`."""
    schema = registry.get(workflow).input_schema
    if key_column is not None and key_column not in table.columns:
        words = {"name": key_column[:80], "known": ", ".join(table.columns)[:300]}
        raise Invalid(_("There is no column named “%(name)s”. Choose from: %(known)s.") % words)
    aligned = [row.cells for row in table.rows if len(row.cells) == len(table.columns)]
    columns = [
        Column(name, [cells[place] for cells in aligned], schema)
        for place, name in enumerate(table.columns)
    ]
    drafts, faults = [], {}
    row_of: dict[str, int] = {}
    for row in table.rows:
        try:
            cells = _cells(row, table)
            key = None if key_column is None else cells[key_column].strip()
            if key and (first := row_of.setdefault(key, row.number)) != row.number:
                message = _("The key “%(key)s” is also in row %(first)d.")
                raise Invalid(message % {"key": key[:80], "first": first})
            input = _input(cells, columns, key_column)
            drafts.append(draft_run(workflow, input, key=key, requester=requester))
        except Refused as refusal:
            faults[row.number] = str(refusal)
    for key in clashing_keys(drafts):
        message = _("The key “%(key)s” already belongs to a run with other input.")
        faults[row_of[key]] = message % {"key": key}
    if faults:
        raise BadRows(faults, len(table.rows))
    return drafts


def _cells(row: Row, table: Table) -> dict[str, str]:
    if len(row.cells) != len(table.columns):
        counts = {"cells": len(row.cells), "columns": len(table.columns)}
        raise Invalid(_("The header has %(columns)d cells, and this row has %(cells)d.") % counts)
    return dict(zip(table.columns, row.cells, strict=True))


def _input(cells: dict[str, str], columns: list[Column], key_column: str | None) -> dict[str, Any]:
    input, problems = {}, []
    for column in columns:
        cell = cells[column.name]
        only_the_key = column.name == key_column and not column.is_allowed
        if not (only_the_key or column.leaves_out(cell)):
            try:
                input[column.name] = column.read(cell)
            except Invalid as refusal:
                problems.append(Problem((column.name,), str(refusal)))
    if problems:
        raise Invalid(problems)
    return input
