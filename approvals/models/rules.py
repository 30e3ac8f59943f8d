"""A policy as it was when it matched an item. Later changes to the policy leave the item alone."""

from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, Self


@dataclass
class Rule:
    # None where no policy matched.
    policy: str | None
    # Names by id. With none, only admins meet the rule.
    groups: dict[int, str]
    needed: int = 1
    allow_self: bool = True
    # Why the policy could not be applied, which sends the item to admins.
    problem: str = ""

    due_at: datetime | None = None
    remind_at: datetime | None = None
    due_handled: bool = False
    escalate_to: dict[int, str] = field(default_factory=dict)
    default_action: dict[str, Any] | None = None

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Self:
        times = {name: stored[name] and datetime.fromisoformat(stored[name]) for name in TIMES}
        fields: dict[str, Any] = stored | times | {name: dict(stored[name]) for name in GROUPS}
        return cls(**fields)

    def dump(self) -> dict[str, Any]:
        fields = asdict(self)
        times = {name: fields[name] and fields[name].isoformat() for name in TIMES}
        return fields | times | {name: list(fields[name].items()) for name in GROUPS}

    def describe(self) -> dict[str, Any]:
        """For the API and the audit trail."""
        return {
            "policy": self.policy,
            "groups": list(self.groups.values()),
            "approvals_needed": self.needed,
            "allow_self": self.allow_self,
            "problem": self.problem or None,
        }

    @property
    def timers(self) -> list[datetime]:
        return list(filter(None, [self.remind_at, None if self.due_handled else self.due_at]))


TIMES = ("due_at", "remind_at")
GROUPS = ("groups", "escalate_to")
