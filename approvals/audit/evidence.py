"""One run's evidence as a page that stands alone. All that it says comes from the trail.

The trail records the file's digest, so that the desk can later tell it from an altered copy.
"""

import contextlib
import hashlib
import json
from typing import Any
from uuid import UUID

from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from approvals.audit import labels, matching, queries, trail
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
    *(f"approval.{name}" for name in ("created", "voted", "undone", "vote_lapsed", "decided")),
}


def export(run: Run, actor: User | None) -> bytes:
    entries = queries.load_all(AuditEntry.objects.filter(run_id=run.pk))
    chain = _chain_of(entries)
    lines = [labels.line(each) for each in entries]
    context = {
        "run": run,
        "made_at": clock.now(),
        "made_by": name_of(actor) if actor else "",
        "summary": [each for each in lines if each.entry and each.entry.event in TELLING],
        "entries": [(each, each.entry and _indented(each.entry.data)) for each in lines],
        "broken": _broken(entries, chain),
        "mismatches": matching.mismatches(run.pk),
        "chain": list(chain.values()),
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
    numbers = ", ".join(map(str, _broken(entries, _chain_of(entries))[:MOST_NUMBERS]))
    message = _("These entries do not match their hashes: %(numbers)s.") % {"numbers": numbers}
    return [message] * bool(numbers) + matching.mismatches(run_id)


def _chain_of(entries: Entries) -> dict[int, dict[str, str]]:
    readable = [each for each in entries if isinstance(each, AuditEntry)]
    before = {each.number: each.hash for each in readable}
    lacking = [each.number - 1 for each in readable if each.number - 1 not in before]
    for start in range(0, len(lacking), queries.BATCH_ROWS):
        some = AuditEntry.objects.filter(pk__in=lacking[start : start + queries.BATCH_ROWS])
        with contextlib.suppress(*queries.DAMAGE):  # The entries after them then count as broken.
            before |= dict(some.values_list("number", "hash"))
    before[0] = trail.START
    return {each.number: _link(each, before.get(each.number - 1, "")) for each in readable}


def _broken(entries: Entries, chain: dict[int, dict[str, str]]) -> list[Any]:
    return [each.number for each in entries if not _holds(chain.get(each.number))]


def _link(entry: AuditEntry, previous: str) -> dict[str, str]:
    return {"previous": previous, "text": strict_json.dumps(entry.content()), "hash": entry.hash}


def _holds(link: dict[str, str] | None) -> bool:
    hashed = link and (link["previous"] + link["text"]).encode(errors="backslashreplace")
    return bool(link and hashed and hashlib.sha256(hashed).hexdigest() == link["hash"])


def _indented(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, indent=2) if data else ""
