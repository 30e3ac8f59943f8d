"""One run's evidence as a page that stands alone. All that it says comes from the trail.

The trail records the file's digest, so that the desk can later tell it from an altered copy.
"""

import hashlib
import json
from typing import Any

from django.template.loader import render_to_string

from approvals.audit import labels, matching, queries, trail
from approvals.models import AuditEntry
from approvals.users.accounts import name_of
from workflows.db import clock
from workflows.db.user_model import User
from workflows.lib import strict_json
from workflows.models import Run

EVENT = "evidence.exported"
# The entries that the first table lists. All of them follow it in full.
TELLING = {
    *("run.started", "order.judged", "run.done", "run.cancelled", "run.failed", "answer.consumed"),
    *(f"approval.{name}" for name in ("created", "voted", "undone", "vote_lapsed", "decided")),
}


def export(run: Run, actor: User | None) -> bytes:
    entries = queries.load_all(AuditEntry.objects.filter(run_id=run.pk))
    readable = [each for each in entries if isinstance(each, AuditEntry)]
    before = {0: trail.START}
    for batch in queries.batches(queries.select().filter(pk__in=[e.pk - 1 for e in readable])):
        before |= {each.number: each.hash for each in batch}
    chain = {each.number: _link(each, before.get(each.number - 1, "")) for each in readable}
    lines = [labels.line(each) for each in entries]
    context = {
        "run": run,
        "made_at": clock.now(),
        "made_by": name_of(actor) if actor else "",
        "summary": [each for each in lines if each.entry and each.entry.event in TELLING],
        "entries": [(each, each.entry and _indented(each.entry.data)) for each in lines],
        "broken": [each.number for each in entries if not _holds(chain.get(each.number))],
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


def _link(entry: AuditEntry, previous: str) -> dict[str, str]:
    return {"previous": previous, "text": strict_json.dumps(entry.content()), "hash": entry.hash}


def _holds(link: dict[str, str] | None) -> bool:
    hashed = link and (link["previous"] + link["text"]).encode(errors="backslashreplace")
    return bool(link and hashed and hashlib.sha256(hashed).hexdigest() == link["hash"])


def _indented(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, indent=2) if data else ""
