"""The one change that the trail allows: taking data out of an entry.

The entry keeps its hash, so every later hash and every kept head still holds. As its content no
longer gives that hash, a new `data.erased` entry lists its *seal*: a digest of the previous hash,
what is left of it, and its own hash. Its data names that entry, under `erased`.
"""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from django.db import models

from approvals.audit import queries, trail
from approvals.models import AuditEntry
from workflows.db.user_model import User
from workflows.lib import strict_json
from workflows.models import Run

EVENT = "data.erased"


def seal_of(entry: AuditEntry, previous: str) -> str:
    text = previous + strict_json.dumps(entry.content()) + entry.hash
    return hashlib.sha256(text.encode()).hexdigest()


def erased_by(entry: AuditEntry | queries.Unreadable) -> int | None:
    """The number of the erasure that it names. Whether that is true is for `Seals` to say."""
    if isinstance(entry, AuditEntry) and isinstance(entry.data, dict) and entry.event != EVENT:
        number = entry.data.get("erased")
        return number if type(number) is int and entry.number < number < 2**63 else None
    return None


class Seals:
    """Checks some entries against their hashes, or if they were erased, against their seals."""

    def __init__(self, entries: Iterable[AuditEntry | queries.Unreadable]) -> None:
        named = list({number for each in entries if (number := erased_by(each))})
        self._listed = {
            each.number: each.data.get("entries")
            for each in (queries.load(named) if named else [])
            if isinstance(each, AuditEntry) and each.event == EVENT and isinstance(each.data, dict)
        }

    def vouch_for(self, entry: AuditEntry, previous: str) -> bool:
        if (number := erased_by(entry)) is None:
            return entry.hash_after(previous) == entry.hash
        listed = self._listed.get(number)
        return isinstance(listed, dict) and listed.get(str(entry.number)) == seal_of(
            entry, previous
        )


def rewrite(
    changes: Mapping[AuditEntry, dict[str, Any]],
    actor: User | None,
    about: dict[str, Any],
    run: Run | None = None,
) -> None:
    """Give these entries their new data, and record that. Call it in a transaction.

    An entry that had been tampered with is erased too, but gets no seal, so it goes on failing.
    """
    trail.lock()
    number, seals = trail.next_number(), Seals(changes)
    before = queries.hashes_before(list(changes))
    listed: dict[str, str | None] = {}
    for entry, data in changes.items():
        was_sound = seals.vouch_for(entry, previous := before[entry.number])
        entry.data = data | {"erased": number}
        listed[str(entry.number)] = seal_of(entry, previous) if was_sound else None
    # The database's triggers let an entry be changed only while this is the last one.
    trail.record(EVENT, actor, run=run, data=about | {"entries": listed})
    for entry in changes:
        models.QuerySet(AuditEntry).filter(pk=entry.pk).update(data=entry.data)
