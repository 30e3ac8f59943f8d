"""Writes the trail as CSV or JSON Lines, a batch at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from approvals.audit.queries import Entries, Unreadable, batches
from approvals.models import AuditEntry
from workflows.lib import csv_export, strict_json
from workflows.models import Run

# The parts of `data` that get a column of their own as well, to filter by.
LIFTED = ("action", "comment")
COLUMNS = (
    *("number", "at", "actor", "route", "event", "workflow", "run", "approval"),
    *(*LIFTED, "data", "hash", "key"),
)


@dataclass(frozen=True)
class Format:
    content_type: str
    write: Callable[[Entries], Iterator[bytes]]


def as_json_lines(entries: Entries) -> Iterator[bytes]:
    """Each line is the text that was hashed, with the hash added as its last field."""
    for batch in batches(entries):
        yield "".join(strict_json.dumps(_fields(each)) + "\n" for each in batch).encode()


def as_csv(entries: Entries) -> Iterator[bytes]:
    return csv_export.write_csv(COLUMNS, (row for each in batches(entries) for row in _rows(each)))


def _rows(batch: list[AuditEntry | Unreadable]) -> Iterator[list[Any]]:
    run_ids = {each.run_id for each in batch if isinstance(each, AuditEntry)}
    keys = {str(pk): key for pk, key in Run.objects.filter(pk__in=run_ids).values_list("pk", "key")}
    for fields in map(_fields, batch):
        yield _row(fields | {"key": keys.get(fields.get("run", ""))})


def _fields(entry: AuditEntry | Unreadable) -> dict[str, Any]:
    if isinstance(entry, Unreadable):
        return {"number": entry.number, "event": "unreadable", "hash": entry.hash}
    return {**entry.content(), "hash": entry.hash}


def _row(fields: dict[str, Any]) -> list[Any]:
    data = fields["data"] if isinstance(fields.get("data"), dict) else {}
    return [(data if name in LIFTED else fields).get(name) for name in COLUMNS]


FORMATS = {
    "csv": Format(csv_export.CONTENT_TYPE, as_csv),
    "jsonl": Format("application/jsonl; charset=utf-8", as_json_lines),
}
