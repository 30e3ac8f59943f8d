"""Checks a whole file against a workflow, so that it starts all of its runs or none."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from django.utils.translation import gettext as _

from workflows.errors import Invalid, Refused
from workflows.graphs import registry
from workflows.graphs.workflow import Workflow
from workflows.imports import preview
from workflows.imports.cautions import Cautions
from workflows.imports.formats.detect import read_table
from workflows.imports.ids import NAMED_AS_AN_ID, Ids
from workflows.imports.names import LINES, Names, NoColumn, Unmatched, squeeze
from workflows.imports.repeats import Marker
from workflows.imports.rows import Order, Reader
from workflows.imports.suggestions import likely_columns
from workflows.imports.tables import Checked, Options, Row, Table
from workflows.lib import strict_json
from workflows.lib.json_schema import resolve
from workflows.lib.phrasebook import phrasebook_of
from workflows.runs.start import check_start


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


@dataclass(frozen=True)
class CheckedFile:
    workflow: str
    rows: list[Checked]
    notes: list[str]
    # As `preview.first_rows` gives them.
    preview: list[list[Any]] = field(default_factory=list)
    # LangGraph's, for each of its runs.
    config: Any = None
    # Whether rows that have been started before are wanted once more, unless they have keys.
    again: bool = False
    digest: str = ""


def open_table(workflow: Workflow, content: bytes, options: Options) -> Table:
    schema = workflow.input_schema
    asked = options.key and (Names(schema, options.map).field(options.key) or options.key)
    return read_table(content, Names(schema, options.map, asked or workflow.natural_key), options)


def check_file(
    workflow: str,
    content: bytes | Table,
    options: Options,
    *,
    config: Any = None,
    again: bool = False,
    progress: Callable[[Table], Iterable[Row]] = iter,
) -> CheckedFile:
    """Raises `BadRows`, or another `Refused`. It does not look at what has been started before."""
    served = registry.get(workflow)
    table = content if isinstance(content, Table) else open_table(served, content, options)
    check = FileCheck(served, table, options, config or None, again)
    rows = list(check.rows(progress(table)))
    if faults := check.all_faults():
        raise BadRows(faults, table.size)
    dropped = preview.unused(served.inputs, [*table.columns, LINES], rows)
    notes = [*table.notes, *check.notes(dropped)]
    shown = preview.first_rows(served.inputs, rows, dropped)
    return CheckedFile(workflow, rows, notes, shown, config or None, again, table.digest)


class FileCheck:
    def __init__(
        self, workflow: Workflow, table: Table, options: Options, config: Any, again: bool
    ) -> None:
        self.workflow, self.table, self.config = workflow, table, config
        self.record = resolve(workflow.input_schema, workflow.input_schema)
        self.natural_key = None if again else workflow.natural_key
        self.only = {self._column(name): wanted for name, wanted in options.only.items()}
        self.options = replace(options, sum=[self._column(name) for name in options.sum])
        self._require_columns()
        asked = options.key or (self.natural_key if self.natural_key in table.columns else None)
        self.key = asked and self._column(asked)
        self.reader = Reader(table, workflow.input_schema, self.options, self.key)
        self._require_sense()
        self.marker, self.faults, self.left_out = Marker(workflow), dict[int, str](), 0
        fields = self.workflow.input_fields
        ids = {self.key, self.natural_key, *filter(NAMED_AS_AN_ID.search, fields)}
        texts = (
            name
            for name in table.columns
            if name in ids and not self.reader.columns[name].is_number
        )
        self.ids = {name: Ids() for name in texts}
        self.cautions = Cautions(table, options)

    def rows(self, given: Iterable[Row]) -> Iterator[Checked]:
        first_with, times = dict[tuple[str, str], int](), Counter[str]()
        for number, key, input in self._inputs(given):
            try:
                mark, own = self.marker.mark(input), str(input.get(self.natural_key or "") or "")
                for place in {("key", key or ""), ("own", own)}:
                    if place[1] and (first := first_with.setdefault(place, number)) != number:
                        raise self._twice(place[1], first)
                check_start(self.workflow.name, input, key=key, config=self.config)
            except Refused as refusal:
                self._refuse(number, refusal)
            else:
                times[mark] += 1
                self.cautions.twice += [number] * (times[mark] > 1 and not key)
                yield Checked(number, key, strict_json.dumps(input), mark, times[mark])

    def all_faults(self) -> dict[int, str]:
        return {
            n: fault for each in self.ids.values() for n, fault in each.faults().items()
        } | self.faults

    def notes(self, dropped: Collection[str]) -> Iterator[str]:
        """Raises `Unmatched` if every row would run on the workflow's defaults."""
        columns, fields = self.table.columns, self.workflow.input_fields
        ignored = ", ".join(columns.get(name, name) for name in dropped if name != self.key)[:1000]
        if dropped and all(
            name in dropped or (name == self.key and name not in fields) for name in columns
        ):
            message = _(
                "The workflow uses none of the file's columns: %(columns)s. "
                "Its fields are: %(fields)s."
            )
            raise Unmatched(message % {"columns": ignored, "fields": ", ".join(fields)[:300]})
        yield from self._choices()
        if ignored:
            yield _("The workflow does not use these columns: %(columns)s.") % {"columns": ignored}
        for name in (each for each in fields if each not in (*columns, *self.options.set)):
            if isinstance(fields[name], dict) and fields[name].get("default") is not None:
                words = {"name": name, "value": strict_json.dumps(fields[name]["default"])[:80]}
                yield (
                    _("No column gives “%(name)s”, so each row has its default, %(value)s.") % words
                )
        for name, heading in likely_columns(self.workflow, self.table, self.options).items():
            if name not in fields:
                message = _(
                    "Take care: no column is read as “%(name)s”, which the workflow goes by. "
                    "If “%(heading)s” holds it, use %(control)s."
                )
                control = self.options.control("map")
                yield message % {"name": name, "heading": heading[:80], "control": control}
        yield from self.cautions.notes()

    def _choices(self) -> Iterator[str]:
        """They may be remembered ones, which the person has not seen this time."""
        options = self.options
        if read := [f"{name} ← {heading}" for name, heading in options.map.items()]:
            yield _("Read from other columns: %(fields)s.") % {"fields": ", ".join(read)}
        if given := [f"{name} = {value}" for name, value in options.set.items()]:
            yield _("Given to every row: %(fields)s.") % {"fields": ", ".join(given)}
        if wanted := [f"{heading} = {value}" for heading, value in options.only.items()]:
            message = _("Read only the rows with %(cells)s. Rows left out: %(count)d.")
            yield message % {"cells": ", ".join(wanted), "count": self.left_out}
        if options.combine:
            yield _("Rows with the same %(key)s were combined.") % {"key": self.key}
        if options.sum:
            yield _("Added up over those rows: %(fields)s.") % {"fields": ", ".join(options.sum)}

    def _inputs(self, given: Iterable[Row]) -> Iterator[tuple[int, str | None, dict[str, Any]]]:
        orders: dict[str | None, Order] = {}
        for row in given:
            # An order's later lines leave its status empty.
            follows = self.options.combine and str(row.cells.get(self.key or "")) in orders
            tested = (
                each for each in self.only.items() if not (follows and _has(row, each[0], ""))
            )
            if not row.fault and not all(_has(row, *each) for each in tested):
                self.left_out += 1
                continue
            try:
                faults = (ids.fault_in(row.number, row.cells.get(n)) for n, ids in self.ids.items())
                if fault := row.fault or next(filter(None, faults), ""):
                    raise Invalid(fault)
                key = self.reader.key_of(row)
                self.cautions.see(row)
                if not (self.options.combine and key):
                    yield row.number, key, self.reader.input_of(row)
                    continue
                order = orders.setdefault(key, Order(row.number))
                line = self.reader.input_of(row, follows=order.first if order.lines else None)
                order.add(line, self.reader, self.table, self.options)
            except Refused as refusal:
                self._refuse(row.number, refusal)
        for key, order in orders.items():
            if order.is_in_doubt:
                self.cautions.repeated_amounts.append(order.number)
            if order.number not in self.faults:
                yield order.number, key, order.input(self.options)

    def _refuse(self, number: int, refusal: Refused) -> None:
        """In the reader's language, and by the file's own headings."""
        said, say = [], phrasebook_of(self.workflow.name, "fault").say
        for each in (
            refusal.problems if isinstance(refusal, Invalid) else Invalid(str(refusal)).problems
        ):
            top = [self.table.columns.get(str(name), name) for name in each.path[:1]]
            said.append(str(replace(each, path=(*top, *each.path[1:]), message=say(each.message))))
        self.faults[number] = " ".join(said)

    def _twice(self, key: str, first: int) -> Invalid:
        message = _(
            "The key “%(key)s” is also in row %(first)d. If they are lines of one order, "
            "use %(control)s."
        )
        words = {"key": key[:80], "first": first, "control": self.options.control("combine")}
        return Invalid(message % words)

    def _column(self, asked: str) -> str:
        """By its name or by its heading."""
        if asked in self.table.columns or not self.table.size:
            return asked
        titled = Names(self.workflow.input_schema, {}).field(asked)
        for name, heading in self.table.columns.items():
            if name == titled or squeeze(asked) in (squeeze(name), squeeze(heading)):
                return name
        raise NoColumn(asked, self.table.columns.values())

    def _require_columns(self) -> None:
        """Refuse a file that lacks a column, with one message and not one for each row."""
        columns, made = self.table.columns, [*self.options.set, *[LINES] * self.options.combine]
        for name in [*self.options.map, *self.record.get("required", [])] if columns else []:
            if name not in (*columns, *made):
                taken = {squeeze(heading): field for field, heading in self.options.map.items()}
                if name not in self.options.map and (other := taken.get(squeeze(name))):
                    message = _("The column for “%(name)s” is being read as “%(other)s”.")
                    raise Invalid(message % {"name": name, "other": other})
                raise NoColumn(self.options.map.get(name, name), columns.values())

    def _require_sense(self) -> None:
        options, control = self.options, self.options.control
        if both := next((name for name in options.set if name in self.table.columns), None):
            raise Invalid(
                _("The file has a column for “%(name)s”, so it cannot be given one value.")
                % {"name": both}
            )
        if options.combine and not self.key and self.table.size:
            raise Invalid(
                _("To combine rows, name their key with %(control)s.") % {"control": control("key")}
            )
        if options.combine and LINES in self.table.columns:
            raise Invalid(
                _("Rename the column “rows”, as combined rows are listed under that name.")
            )
        are_numbers = all(
            name in self.reader.columns and self.reader.columns[name].is_number
            for name in options.sum
        )
        if options.sum and not (options.combine and are_numbers):
            raise Invalid(_("Only a number can be added up, and only where rows are combined."))


def _has(row: Row, column: str, wanted: str) -> bool:
    cell = row.cells.get(column)
    text = cell if isinstance(cell, str) else strict_json.dumps(cell)
    return text.strip().casefold() == wanted.strip().casefold()
