"""Reads the trail in small batches, and survives rows that were damaged or tampered with."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any
from uuid import UUID

from django.db import DatabaseError
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Length
from django.utils.timezone import make_aware

from approvals.audit.trail import START
from approvals.models import AuditEntry
from approvals.search.queries import find_runs
from workflows.models import Run

BATCH_ROWS = 500
BATCH_CHARACTERS = 2_000_000
DAMAGE = (
    DatabaseError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
)

Entries = QuerySet[AuditEntry]


@dataclass(frozen=True)
class Unreadable:
    number: Any
    hash: str


def select(since: date | None = None, until: date | None = None, workflow: str = "") -> Entries:
    """The days are those of the current time zone, and both are included."""
    entries: Entries = AuditEntry.objects.all()
    if since:
        entries = entries.filter(at__gte=moment(since, time.min))
    if until:
        entries = entries.filter(at__lte=moment(until, time.max))
    return entries.filter(workflow=workflow) if workflow else entries


def about_run(name: str) -> Q:
    """The entries of the runs that a search for this finds.

    A run's key must match whole words, so that tracing order 1001 does not bring in order 10011.
    """
    with contextlib.suppress(ValueError):
        # An entry outlives its run. A key may be a UUID too, and then the search finds it.
        if AuditEntry.objects.filter(run_id=UUID(name)).exists():
            return Q(run_id=UUID(name)) | find_runs(name).on("run_id")
    is_key = Run.objects.filter(key=name).exists()
    return find_runs(name, whole_words=is_key).on("run_id")


def batches(entries: Entries) -> Iterator[list[AuditEntry | Unreadable]]:
    """Oldest first, up to the entry that is last now. No cursor stays open between batches."""
    if (last := AuditEntry.objects.values_list("number", flat=True).last()) is None:
        return
    # `Value` keeps a number as it is stored, which in SQLite need not be a whole number.
    rest = entries.filter(number__lte=Value(last))
    while numbers := _first_few(rest):
        yield load(numbers)
        rest = entries.filter(number__gt=Value(numbers[-1]), number__lte=Value(last))


def load_all(entries: Entries) -> list[AuditEntry | Unreadable]:
    """For a few entries, such as those of one run."""
    try:
        return [*entries.all()]
    except DAMAGE:
        return [each for batch in batches(entries) for each in batch]


def load(numbers: list[Any]) -> list[AuditEntry | Unreadable]:
    """These entries, oldest first."""
    exact = [each if isinstance(each, int) else Value(each) for each in numbers]
    rows = AuditEntry.objects.filter(number__in=exact)
    try:
        found = list(rows)
        for each in found:
            each.hash_after(each.hash)  # Fails for content that no entry was ever written with.
    except DAMAGE:
        if len(numbers) > 1:
            return [each for number in sorted(numbers, key=_place) for each in load([number])]
        # Tells a damaged row from a lost database: in the second case this raises too.
        rows.exists()
        return [Unreadable(numbers[0], _stored_hash(rows))]
    return [*found]


def hashes_before(entries: list[AuditEntry]) -> dict[int, str]:
    """By each one's number, the hash of the entry before it. Empty if that cannot be read."""
    known = {0: START} | {each.number: each.hash for each in entries}
    lacking = [each.number - 1 for each in entries if each.number - 1 not in known]
    for start in range(0, len(lacking), BATCH_ROWS):
        some = AuditEntry.objects.filter(pk__in=lacking[start : start + BATCH_ROWS])
        with contextlib.suppress(*DAMAGE):
            known |= dict(some.values_list("number", "hash"))
    return {each.number: known.get(each.number - 1, "") for each in entries}


def moment(day: date, clock: time) -> datetime:
    # In another zone, the calendar's first and last days reach past those of UTC.
    return make_aware(datetime.combine(min(max(day, date(1, 1, 2)), date(9999, 12, 30)), clock))


def _first_few(entries: Entries) -> list[Any]:
    numbers, total = [], 0
    for number, size in entries.values_list("number", Length("data"))[:BATCH_ROWS]:
        numbers.append(number)
        if (total := total + (size or 0)) > BATCH_CHARACTERS:
            break
    return numbers


def _place(number: Any) -> float:
    return number if isinstance(number, int | float) else float("inf")


def _stored_hash(row: Entries) -> str:
    try:
        return str(row.values_list("hash", flat=True).get())
    except DAMAGE:
        return ""
