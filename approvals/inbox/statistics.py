"""The overview's figures, over the items that one person may see."""

import math
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Any

from django.db.models import Count, Min, OuterRef, Q, Subquery
from django.utils import timezone

from approvals.models import Approval, Decision
from approvals.models.approvals import ApprovalQuerySet
from approvals.questions import kind_of
from workflows.db import clock

OUTCOMES = ("approved", "edited", "rejected", "other")
# The youngest age in each band of the backlog.
AGES = tuple(timedelta(hours=hours) for hours in (0, 1, 4, 24, 72, 168))
MOST_DECISIONS = 50_000


@dataclass
class Figures:
    waiting: int = 0
    overdue: int = 0
    oldest: timedelta | None = None
    outcomes: Counter[str] = field(default_factory=Counter)
    waits: list[timedelta] = field(default_factory=list)

    @property
    def decided(self) -> int:
        return len(self.waits)

    @property
    def approved(self) -> int:
        return self.outcomes["approved"] + self.outcomes["edited"]

    @property
    def judged(self) -> int:
        return self.approved + self.outcomes["rejected"]

    @property
    def approval_rate(self) -> float | None:
        return self.approved / self.judged if self.judged else None

    @property
    def median(self) -> timedelta | None:
        if not self.waits:
            return None
        return (statistics.median_low(self.waits) + statistics.median_high(self.waits)) / 2

    @property
    def p95(self) -> timedelta | None:
        """The 95th percentile of the waits, by nearest rank, so it is a real wait."""
        return sorted(self.waits)[math.ceil(self.decided * 95 / 100) - 1] if self.waits else None


class Overview:
    """The backlog as it is now, and the decisions of the last `days` days, today included."""

    def __init__(self, items: ApprovalQuerySet, days: int) -> None:
        now = clock.now()
        first = timezone.localdate(now) - timedelta(days - 1)
        self.total = Figures()
        self.workflows: dict[str, Figures] = defaultdict(Figures)
        self.ages = [0] * len(AGES)
        self.days: dict[date, Counter[str]] = {first + timedelta(n): Counter() for n in range(days)}
        # If there were too many decisions to count, the time of the earliest one that was counted.
        self.counted_from: datetime | None = None
        self._count_backlog(items, now)
        self.start = timezone.make_aware(datetime.combine(first, time.min))
        self._count_decisions(items, self.start, now)
        for figures in (self.total, *self.workflows.values()):
            figures.waits.sort()  # Once, which makes each later sort quick.

    @property
    def per_day(self) -> float:
        if self.counted_from is None:
            return self.total.decided / len(self.days)
        first = timezone.localdate(self.counted_from)
        return self.total.decided / sum(day >= first for day in self.days)

    def _count_backlog(self, items: ApprovalQuerySet, now: datetime) -> None:
        older = {
            f"older_{band}": Count("pk", filter=Q(created_at__lte=now - age) if age else None)
            for band, age in enumerate(AGES)
        }
        rows: Any = items.pending().order_by().values("workflow")
        late = Count("pk", filter=Q(due_at__lte=now))
        for row in rows.annotate(first=Min("created_at"), late=late, **older):
            at_least = [*(row[name] for name in older), 0]
            for band in range(len(AGES)):
                self.ages[band] += at_least[band] - at_least[band + 1]
            for figures in (self.total, self.workflows[row["workflow"]]):
                figures.waiting += at_least[0]
                figures.overdue += row["late"]
                figures.oldest = max(figures.oldest or timedelta(), now - row["first"])

    def _count_decisions(self, items: ApprovalQuerySet, start: datetime, now: datetime) -> None:
        # The first vote that counts gave the answer. Later ones only agree with it.
        answer = Decision.objects.filter(approval=OuterRef("pk"), void=False).order_by("id")[:1]
        closed = items.filter(status=Approval.Status.DECIDED, closed_at__range=(start, now))
        rows = closed.order_by("-closed_at").values_list(
            *("workflow", "kind", "created_at", "closed_at"),
            Subquery(answer.values("action")),
            Subquery(answer.values("tone")),
        )
        zone, earliest = timezone.get_current_timezone(), None
        for workflow, kind, opened, at, action, tone in rows[: MOST_DECISIONS + 1]:
            if self.total.decided == MOST_DECISIONS:
                self.counted_from = earliest
                break
            outcome, earliest = outcome_of(kind, action, tone), at
            self.days[at.astimezone(zone).date()][outcome] += 1
            for figures in (self.total, self.workflows[workflow]):
                figures.outcomes[outcome] += 1
                figures.waits.append(max(at - opened, timedelta()))


def outcome_of(kind: str, action: str, tone: str) -> str:
    if kind_of(kind).is_debugging:
        return "other"
    if action == "edit" and not kind_of(kind).actions_are_options:
        return "edited"
    return {"approve": "approved", "reject": "rejected"}.get(tone, "other")
