"""Announces each change of an item, inside the transaction that makes it."""

from typing import Any, Literal

from approvals import audit
from approvals.audit import questions
from approvals.models import Approval
from approvals.signals import item_changed
from workflows import pubsub
from workflows.db.user_model import User

# The topic on which open pages hear that any item changed.
INBOX = "inbox"

Event = Literal[
    "created",
    # A person answered. "decided" follows once enough people agree.
    "voted",
    "decided",
    # A person took their answer back.
    "undone",
    # The time to undo a decision is over, and its run has it. Only for one that was delayed.
    "delivered",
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
    # It is the turn of another stage.
    "passed_on",
    # A vote stopped counting, as its voter has gone.
    "vote_lapsed",
    # Too few people are left to decide it, or there are enough again.
    "stuck",
    "freed",
    "rerouted",
    # A question to the requester, and their reply.
    "info_requested",
    "info_given",
]


def record_event(approval: Approval, event: Event, actor: User | None = None, **data: Any) -> None:
    item_changed.send(Approval, approval=approval, event=event, actor=actor, data=data)
    about = {"run_id": approval.run_id, "workflow": approval.workflow, "approval_id": approval.pk}
    if f"approval.{event}" in questions.EVENTS and (change := approval.take_rules_change()):
        data = data | {"rules_digest": change}
    audit.record(f"approval.{event}", actor, **about, data=data)
    pubsub.publish(INBOX, pubsub.run_topic(approval.run_id))


def is_final_decision(approval: Approval, event: str) -> bool:
    """Whether this is the moment to tell the world of a decision: it can no longer be undone."""
    return event in ("decided", "delivered") and approval.undo_until is None
