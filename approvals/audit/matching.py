"""Compares the rows that pages show and workers act on with what the trail recorded."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from approvals.audit import erasures, questions, votes
from approvals.audit.queries import DAMAGE, load_all
from approvals.models import Approval, AuditEntry, Decision
from workflows.lib.values import same
from workflows.models import Run

RUNS_AT_ONCE = 100
EVENTS = sorted({*votes.EVENTS, *questions.EVENTS, "approval.decided", erasures.EVENT})


def answer_digest(resume: Any) -> str | None:
    """For a `decided` entry: the digest of the answer as its run will be given it."""
    from workflows.checkpoints.codec import Unstorable, encode

    try:
        return hashlib.sha256(encode(resume)).hexdigest()
    except Unstorable:
        return None


def all_mismatches() -> Iterator[str]:
    asked = AuditEntry.objects.filter(run_id=OuterRef("pk"), event="approval.created")
    has_items = Exists(Approval.objects.filter(run=OuterRef("pk"))) | Exists(asked)
    keys = iter(Run.objects.filter(has_items).order_by("created_at").values_list("pk", flat=True))
    while some := list(islice(keys, RUNS_AT_ONCE)):
        try:
            doubtful = list(dict.fromkeys(run_id for run_id, _said in _compare(some)))
        except DAMAGE:
            doubtful = some
        for run_id in doubtful:
            for said in _under_lock(run_id):
                yield _("Run %(run)s: %(fault)s") % {"run": run_id, "fault": said}


def mismatches(run_id: UUID) -> list[str]:
    """Each in a sentence. Empty if the run's items and decisions are as the trail says."""
    return _look(run_id) and _under_lock(run_id)


@transaction.atomic
def _under_lock(run_id: UUID) -> list[str]:
    """A decision that was committed between two of our queries would look like a change."""
    list(Run.objects.filter(pk=run_id).select_for_update(no_key=True).values_list("pk"))
    return _look(run_id)


def _look(run_id: UUID) -> list[str]:
    try:
        return [said for _run_id, said in _compare([run_id])]
    except DAMAGE:
        Run.objects.exists()  # Tells a damaged row from a lost database, for which this raises.
        return [_("One of its items or decisions cannot be read.")]


def _compare(run_ids: Collection[UUID]) -> Iterator[tuple[UUID, str]]:
    entries = defaultdict(list)
    for entry in load_all(AuditEntry.objects.filter(run_id__in=run_ids, event__in=EVENTS)):
        if isinstance(entry, AuditEntry) and isinstance(entry.data, dict):
            if entry.event != erasures.EVENT:
                entries[entry.approval_id].append(entry)
            elif entry.data.get("mismatches") and entry.run_id:
                yield entry.run_id, _("It already differed from the trail when it was erased.")
    rows = defaultdict(list)
    for vote in Decision.objects.filter(approval__run__in=run_ids).select_related("user"):
        rows[vote.approval_id].append(vote)
    items = Approval.objects.filter(run__in=run_ids).select_related("pause")
    for item in items.defer("search", "pause__messages", "pause__original"):
        own = entries.pop(item.pk, [])
        for fault in [*_of_votes(item, rows[item.pk], own), *_of_item(item, own)]:
            yield item.run_id, f"“{item.title}”: {fault}"
    for first, *_later in entries.values():
        said = _("The item of entry %(number)s is gone.") % {"number": first.number}
        yield first.run_id or UUID(int=0), said


def _of_votes(item: Approval, rows: list[Decision], entries: list[AuditEntry]) -> Iterator[str]:
    record = votes.record_of(entries, rows)
    for vote in rows:
        if (entry := record.voted.get(vote.pk)) is None:
            yield _("the trail has no entry for the decision of %(name)s.") % {"name": vote.by}
            continue
        columns = votes.differing(record, vote)
        if columns := columns + ["counted"] * (not _counted_under_its_rules(item, vote, entry)):
            message = _("a decision differs from entry %(number)s in: %(columns)s.")
            yield message % {"number": entry.number, "columns": ", ".join(columns)}
    for entry in record.rowless:
        yield _("the decision of entry %(number)s is gone.") % {"number": entry.number}
    if not record.backs_proposal(item):
        yield _("its answer is not the one that was voted for.")


def _of_item(item: Approval, entries: list[AuditEntry]) -> Iterator[str]:
    yield from questions.faults(item, entries)
    turns = ("approval.decided", "approval.reopened")
    last = next((each for each in reversed(entries) if each.event in turns), None)
    if item.status != Approval.Status.DECIDED:
        is_as_decided = item.pause.answer is None or not item.is_pending
    else:
        is_as_decided = last is not None and _was_sent(item.pause.answer, last)
    if not is_as_decided:
        yield _("the answer for its run is not one that the trail shows as decided.")


def _counted_under_its_rules(item: Approval, vote: Decision, entry: AuditEntry) -> bool:
    """A later vote can move it to another of the item's rules, and no entry says so."""
    if vote.void or same(vote.counted or [], entry.data.get("counted", [])):
        return True
    places = [
        rule.counted_as(group) for rule in item.rules for group in (None, *rule.groups.values())
    ]
    return all(each in places for each in vote.counted or [])


def _was_sent(stored: Any, entry: AuditEntry) -> bool:
    from workflows.checkpoints.codec import PLAIN_SERDE, decode

    if entry.event != "approval.decided":
        return False
    if stored is None:  # The answer was to cancel the run.
        return True
    if "answer" in entry.data:
        return bool(hashlib.sha256(stored).hexdigest() == entry.data["answer"])
    # Release 0.1.0 kept only a copy in JSON, which is exact for text.
    sent = decode(bytes(stored), PLAIN_SERDE)
    return not isinstance(sent, str) or sent == entry.data.get("sent")
