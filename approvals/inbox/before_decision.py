"""An item as it was before a decision, kept with that decision so that it can be undone."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Self

from approvals.models import Approval
from workflows.lib.values import jsonable


@dataclass
class Before:
    version: int
    proposal: dict[str, Any] | None
    error: str
    priority: int
    # An edit only ever adds rules to the end, so their number is enough.
    rule_count: int
    # The account's key, which is text in JSON if it is a UUID.
    claimed_by: Any
    claim_expires_at: datetime | None
    assigned_by: str
    # The ids of the votes that the decision voided.
    cleared: list[int] = field(default_factory=list)

    @classmethod
    def of(cls, approval: Approval) -> Self:
        return cls(
            version=approval.version,
            proposal=approval.proposal,
            error=approval.error,
            priority=approval.priority,
            rule_count=len(approval.rules),
            claimed_by=jsonable(approval.claimed_by_id),
            claim_expires_at=approval.claim_expires_at,
            assigned_by=approval.assigned_by,
        )

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Self:
        until = stored["claim_expires_at"]
        return replace(cls(**stored), claim_expires_at=until and datetime.fromisoformat(until))

    def dump(self) -> dict[str, Any]:
        until = self.claim_expires_at
        return vars(self) | {"claim_expires_at": until and until.isoformat()}
