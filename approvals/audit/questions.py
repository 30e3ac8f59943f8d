"""Whether an item still asks what the trail says, and of the people whom it names."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from approvals.audit.queries import DAMAGE
from approvals.models import Approval, AuditEntry
from approvals.models.rules import mark_of
from workflows.db.compiled import compiled
from workflows.lib.values import same

# Those with which an item's rules can change. The entry then has their digests before and after.
EVENTS = [f"approval.{name}" for name in ("created", "voted", "undone", "escalated", "rerouted")]
KEPT = ("policy", "approvals_needed", "allow_self")


def is_as_recorded(item: Approval) -> bool:
    try:
        return not any(faults(item, _entries(run_id=item.run_id, approval_id=item.pk)))
    except DAMAGE:
        AuditEntry.objects.exists()  # For a lost database this raises too.
        return False


@compiled
def _entries(*, run_id: Any, approval_id: Any) -> QuerySet[AuditEntry]:
    return AuditEntry.objects.filter(run_id=run_id, approval_id=approval_id, event__in=EVENTS)


def faults(item: Approval, entries: Sequence[AuditEntry]) -> Iterator[str]:
    """`entries` are the item's own, oldest first."""
    created = next((each for each in entries if each.event == "approval.created"), None)
    if created is None:
        yield _("the trail has no entry for this item.")
        return
    if not same(
        [created.data.get(n) for n in ("title", "payload")], [item.title, item.pause.payload]
    ):
        yield _("its question differs from entry %(number)s.") % {"number": created.number}
    if not _keeps_its_rules(item, created, entries):
        yield _("its rules are not those that the trail recorded.")


def _keeps_its_rules(item: Approval, created: AuditEntry, entries: Sequence[AuditEntry]) -> bool:
    changes = [each.data["rules_digest"] for each in entries if "rules_digest" in each.data]
    if not changes:
        # Release 0.1.0 recorded no digests. Under it, an item's rules could only be added to.
        first, now = created.data["rules"], [rule.describe() for rule in item.rules]
        return len(now) >= len(first) and all(
            same([was[name] for name in KEPT], [rule[name] for name in KEPT])
            and set(was["groups"]) <= set(rule["groups"])
            for was, rule in zip(first, now, strict=False)
        )
    # Each change must start where the last one ended.
    starts = [*(each["from"] for each in changes[1:]), mark_of(item.rules)]
    return starts == [each["to"] for each in changes]
