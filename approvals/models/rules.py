"""A policy as it was when it matched an item. Later changes to the policy leave the item alone."""

from collections.abc import Iterable
from copy import copy
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal, Self

from workflows.db import clock
from workflows.lib.values import digest, jsonable

# The reminder comes when this share of the time is left, and at most a day ahead.
REMINDER_SHARE = 0.25
LONGEST_NOTICE = timedelta(days=1)


@dataclass
class Rule:
    """Some people who must agree. A policy with stages gives one rule for each."""

    # None where no policy matched.
    policy: str | None
    # Names by id. With no groups and no `people`, only admins meet the rule.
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
    due_in: float | None = None

    # The approver whom the payload names, by the account's key as text.
    people: dict[str, str] = field(default_factory=dict)
    # The groups, by id, in one of which they must be. Empty if the policy names none.
    people_from: list[int] = field(default_factory=list)
    # The keys of admins who added their own group to it while duties were separated.
    barred: list[str] = field(default_factory=list)
    # Whether it needs people of its own, who count for no other policy.
    additional: bool = False
    # Its place in its policy's chain, from 1. A rule outside a chain has 0.
    stage: int = 0
    name: str = ""
    # `approvals.inbox.turns` keeps these three up to date. "over" means that it is met.
    turn: Literal["later", "now", "over"] = "now"
    opened_at: datetime | None = None
    met_at: datetime | None = None

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Self:
        times = {name: datetime.fromisoformat(stored[name]) for name in TIMES if stored.get(name)}
        fields: dict[str, Any] = stored | times | {name: dict(stored[name]) for name in GROUPS}
        # Copies, so that changing the rule leaves what was read as it was.
        return cls(**{name: copy(value) for name, value in fields.items()})

    def dump(self) -> dict[str, Any]:
        fields = asdict(self)
        times = {name: fields[name] and fields[name].isoformat() for name in TIMES}
        return fields | times | {name: list(fields[name].items()) for name in GROUPS}

    def describe(self) -> dict[str, Any]:
        """For the audit trail."""
        special = {
            "stage": self.stage,
            "name": self.name,
            "approver": self.approver,
            "additional": self.additional,
        }
        return {
            "policy": self.policy,
            "groups": list(self.groups.values()),
            "approvals_needed": self.needed,
            "allow_self": self.allow_self,
            "problem": self.problem or None,
            **{name: value for name, value in special.items() if value},
        }

    def authority(self) -> list[Any]:
        """All that says who can settle it, and nothing that changes as time passes."""
        who = [self.groups, self.people, self.people_from, self.barred, self.allow_self]
        at_deadline = [self.escalate_to, self.default_action, self.due_in]
        return [
            self.policy,
            self.problem,
            self.stage,
            self.additional,
            self.needed,
            who,
            at_deadline,
        ]

    def counted_as(self, group: str | None) -> dict[str, Any]:
        """How a vote records that it counts under this rule, for one of its groups or none."""
        return {
            "policy": self.policy,
            "stage": self.stage or None,
            "name": self.name or None,
            "group": group,
        }

    def start_clock(self) -> None:
        if self.due_in:
            allowed = timedelta(seconds=self.due_in)
            self.due_at, self.due_handled = clock.now() + allowed, False
            self.remind_at = self.due_at - min(allowed * REMINDER_SHARE, LONGEST_NOTICE)

    @property
    def approver(self) -> str | None:
        return next(iter(self.people.values()), None)

    @property
    def deciders(self) -> list[str]:
        return [*self.people.values(), *self.groups.values()]

    @property
    def takes_votes(self) -> bool:
        return not self.stage or self.turn == "now"

    @property
    def has_had_turn(self) -> bool:
        """From then on its people may read the item."""
        return not self.stage or self.opened_at is not None

    @property
    def timers(self) -> list[datetime]:
        times = [self.remind_at, None if self.due_handled else self.due_at]
        return list(filter(None, times)) if self.turn == "now" else []


def mark_of(rules: Iterable[Rule]) -> str:
    return digest(jsonable([rule.authority() for rule in rules]))


TIMES = ("due_at", "remind_at", "opened_at", "met_at")
GROUPS = ("groups", "escalate_to")
