"""One run's evidence as a page that stands alone. All that it says comes from the trail.

The trail records the file's digest, so that the desk can later tell it from an altered copy.
"""

import hashlib
import json
from typing import Any
from uuid import UUID

from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from approvals.audit import erasures, labels, matching, queries, trail
from approvals.models import AuditEntry
from approvals.users.accounts import name_of
from workflows.db import clock
from workflows.db.user_model import User
from workflows.lib import strict_json
from workflows.models import Run

Entries = list[AuditEntry | queries.Unreadable]

EVENT = "evidence.exported"
MOST_NUMBERS = 50
# The entries that the first table lists. All of them follow it in full.
TELLING = {
    *("run.started", "order.judged", "run.done", "run.cancelled", "run.failed", "answer.consumed"),
    erasures.EVENT,
    *(f"approval.{name}" for name in ("created", "voted", "undone", "vote_lapsed", "decided")),
}


def export(run: Run, actor: User | None) -> bytes:
    entries = queries.load_all(AuditEntry.objects.filter(run_id=run.pk))
    lines = [labels.line(each) for each in entries]
    before = queries.hashes_before(_readable(entries))
    context = {
        "run": run,
        "made_at": clock.now(),
        "made_by": name_of(actor) if actor else "",
        "summary": [each for each in lines if each.entry and each.entry.event in TELLING],
        "entries": [(each, each.entry and _indented(each.entry.data)) for each in lines],
        "broken": _broken(entries, before),
        "mismatches": matching.mismatches(run.pk),
        "chain": _chain_of(entries, before),
    }
    file = render_to_string("hitl/audit/evidence.html", context).encode(errors="backslashreplace")
    trail.record(EVENT, actor, run=run, data={"sha256": hashlib.sha256(file).hexdigest()})
    return file


def entry_of(file: bytes) -> AuditEntry | None:
    """The entry that recorded the export of exactly this file."""
    wanted = {"sha256": hashlib.sha256(file).hexdigest()}
    return AuditEntry.objects.filter(event=EVENT, data=wanted).first()


def faults(run_id: UUID) -> list[str]:
    """All that the file would warn of, each in a sentence."""
    entries = queries.load_all(AuditEntry.objects.filter(run_id=run_id))
    broken = _broken(entries, queries.hashes_before(_readable(entries)))
    numbers = ", ".join(map(str, broken[:MOST_NUMBERS]))
    message = _("These entries do not match their hashes: %(numbers)s.") % {"numbers": numbers}
    return [message] * bool(numbers) + matching.mismatches(run_id)


def _readable(entries: Entries) -> list[AuditEntry]:
    return [each for each in entries if isinstance(each, AuditEntry)]


def _chain_of(entries: Entries, before: dict[int, str]) -> list[dict[str, str]]:
    return [
        {
            "previous": before[each.number],
            "text": strict_json.dumps(each.content()),
            "hash": each.hash,
        }
        for each in _readable(entries)
    ]


def _broken(entries: Entries, before: dict[int, str]) -> list[Any]:
    seals = erasures.Seals(entries)
    return [
        each.number
        for each in entries
        if not (isinstance(each, AuditEntry) and seals.vouch_for(each, before[each.number]))
    ]


def _indented(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, indent=2) if data else ""
