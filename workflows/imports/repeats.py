"""Recognises the rows that have been started before, whatever file, key or person they came with.

A run's *mark* is a digest of its natural key, or in a workflow with none, of its input. Marks are
given when an import needs them, so starting a run by other means costs nothing more.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q

from workflows.graphs.workflow import Workflow
from workflows.imports.names import LINES, type_of
from workflows.imports.tables import Checked
from workflows.lib.values import same
from workflows.models import BatchRow, Run

CHUNK = 500
IMPORT_LOCKS = 0x494D5052
FRACTION = re.compile(r"-?\d+\.\d+")
Kind = BatchRow.Kind


@dataclass(frozen=True)
class Verdict:
    kind: BatchRow.Kind
    # The runs that the row had before, each the last of those sent in one another's place.
    earlier: Sequence[Run] = ()


class Marker:
    def __init__(self, workflow: Workflow) -> None:
        self.workflow, self.natural_key = workflow.name, workflow.natural_key
        schema, fields = workflow.input_schema, workflow.input_fields
        self._decimals = {name for name in fields if type_of(schema, name) == "decimal"}
        self._defaults = {
            n: f["default"] for n, f in fields.items() if isinstance(f, dict) and "default" in f
        }
        # So that marks from before the workflow declared its key can be told, and given afresh.
        self._prefix = _digest(self.natural_key)[:8]

    def mark(self, input: Any) -> str:
        own = input.get(self.natural_key) if self.natural_key and isinstance(input, dict) else None
        is_keyed = own not in (None, "")
        return self._prefix + _digest(_id(own) if is_keyed else [self.content(input)])[:32]

    def content(self, input: Any) -> Any:
        """The input, without what depends only on how its file was saved."""
        if not isinstance(input, dict):
            return _plain(input)
        given = {name: value for name, value in input.items() if value not in (None, "")}
        if (
            isinstance(lines := given.get(LINES), list)
            and len(lines) == 1
            and isinstance(lines[0], dict)
        ):
            # An order of one row is the same order, combined or not.
            given = {
                k: v for k, v in given.items() if k != LINES or lines[0] != without_lines(input)
            }
        for name in self._decimals & given.keys():
            given[name] = _number(given[name])
        return _plain(
            {name: v for name, v in given.items() if not same(v, self._defaults.get(name))}
        )

    def mark_stored_runs(self) -> None:
        runs = Run.objects.filter(workflow=self.workflow).order_by()
        # "g" comes after every hex digit, in any collation.
        for stale in (Q(mark__lt=self._prefix), Q(mark__gt=self._prefix + "g")):
            while found := list(runs.filter(stale).values_list("pk", "input")[:CHUNK]):
                with transaction.atomic(savepoint=False):
                    for pk, input in found:
                        runs.filter(pk=pk).update(mark=self.mark(input))

    def judge(self, rows: Sequence[Checked], config: Any, *, again: bool = False) -> list[Verdict]:
        """For a few hundred rows. With `again`, only a row's key can make it a repeat."""
        runs = Run.objects.filter(workflow=self.workflow).order_by()
        runs = runs.only(
            "key",
            "title",
            "mark",
            "input",
            "config",
            "status",
            "replaces",
            "requester",
            "created_at",
            "erased_at",
        )
        by_key = runs.by_key([row.key for row in rows if row.key])
        alike = runs.filter(mark__in=[] if again else {row.mark for row in rows}, forked_from=None)
        if not self.natural_key:
            # Two people may well ask for the same thing. Only a file's rows can be a file's again.
            alike = alike.filter(Exists(BatchRow.objects.filter(run=OuterRef("pk"))))
        by_mark = defaultdict(list)
        for run in sorted(alike, key=lambda run: (run.created_at, run.pk)):
            by_mark[run.mark].append(run)
        found = [self._earlier(row, by_key.get(row.key), by_mark[row.mark]) for row in rows]
        latest = _latest(runs, [run for each in found for run in each])
        chains = (list(dict.fromkeys(latest[run] for run in each)) for each in found)
        return [self._verdict(row, each, config) for row, each in zip(rows, chains, strict=True)]

    def lock(self) -> None:
        """Until the transaction ends, no other import of this workflow starts a run."""
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                number = int(_digest(self.workflow)[:7], 16)
                cursor.execute("SELECT pg_advisory_xact_lock(%s, %s)", [IMPORT_LOCKS, number])

    def _earlier(self, row: Checked, keyed: Run | None, alike: list[Run]) -> list[Run]:
        if self.natural_key:
            return [*alike, *filter(None, [keyed])]
        if keyed:
            return [keyed]
        # Where both have keys, it may be only those that tell two rows apart.
        others = [run for run in alike if not (row.key and run.key and row.key not in row.text)]
        return others[row.occurrence - 1 : row.occurrence]

    def _verdict(self, row: Checked, earlier: list[Run], config: Any) -> Verdict:
        if not earlier:
            return Verdict(Kind.NEW)
        now = [self.content(row.input), config]
        # Nothing is left of an erased run to differ from.
        alike = [
            run for run in earlier if run.erased_at or [self.content(run.input), run.config] == now
        ]
        earlier.sort(key=lambda run: run not in alike)
        return Verdict(Kind.REPEATED if alike else Kind.CHANGED, earlier)


def _latest(runs: Any, firsts: list[Run]) -> dict[Run, Run]:
    latest = {run: run for run in firsts}
    while later := {run.replaces_id: run for run in runs.filter(replaces__in={*latest.values()})}:
        latest = {first: later.get(last.pk, last) for first, last in latest.items()}
    return latest


def without_lines(order: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in order.items() if name != LINES}


def _id(own: Any) -> str:
    """A program that takes ids for numbers writes 17 as 17.0."""
    return re.sub(r"^(\d+)\.0+$", r"\1", str(own).strip())


def _plain(value: Any) -> Any:
    """A JSON file has the number 5 where a CSV file has the text."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items() if each not in (None, "")}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    text = value if isinstance(value, str) else json.dumps(value)
    return text.rstrip("0").rstrip(".") if FRACTION.fullmatch(text) else text


def _number(value: Any) -> Any:
    try:
        return format(Decimal(str(value)), "f")
    except InvalidOperation:
        return value


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
