"""Everything that happens to an item goes through here, inside the transaction that does it."""

from typing import Any, Literal

from django.contrib.auth.models import User
from django.dispatch import Signal

from approvals import audit
from approvals.models import Approval
from approvals.topics import announce

Event = Literal[
    "created",
    # A person answered. "decided" follows once enough people agree.
    "voted",
    "decided",
    # The graph refused the answer, so the item is pending again.
    "reopened",
    "superseded",
    "cancelled",
    "claimed",
    "released",
    "lapsed",
    "assigned",
    "commented",
    "reminded",
    "escalated",
    "overdue",
]

# approval, event, actor, data. For the outbox.
item_changed = Signal()


def happened(approval: Approval, event: Event, actor: User | None = None, **data: Any) -> None:
    item_changed.send(Approval, approval=approval, event=event, actor=actor, data=data)
    about = {"run_id": approval.run_id, "workflow": approval.workflow, "approval_id": approval.pk}
    audit.record(f"approval.{event}", actor, **about, data=data)
    announce(approval)
