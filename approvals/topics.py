"""Tells open pages that an item changed."""

from approvals.models import Approval
from workflows import live

INBOX = "inbox"


def announce(approval: Approval) -> None:
    live.publish(INBOX, live.run_topic(approval.run_id))
