"""The Python API."""

from approvals.inbox.decide import (
    MAX_COMMENT_LENGTH,
    SYSTEM,
    decide,
    get_approval,
    lock_item,
    lock_pending,
    may_decide,
    require_comment,
    require_unclaimed,
    why_closed,
)

__all__ = [
    "MAX_COMMENT_LENGTH",
    "SYSTEM",
    "decide",
    "get_approval",
    "lock_item",
    "lock_pending",
    "may_decide",
    "require_comment",
    "require_unclaimed",
    "why_closed",
]
