"""The overview's figures on money, reasons, reviewers and stages."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from decimal import MAX_PREC, Decimal, localcontext

from django.db.models import Count, Exists, OuterRef, Q, Subquery

from approvals.conf import CHANGE_WORKFLOW, SECOND_LOOK_WORKFLOW
from approvals.inbox.statistics import MOST_DECISIONS, Figures, outcome_of
from approvals.models import Approval, Decision, Order
from approvals.models.approvals import ApprovalQuerySet
from approvals.models.rules import Rule
from workflows.models import Run
from workflows.models.runs import RunQuerySet


@dataclass
class Breakdowns:
    """What waits now, and what was settled since `start`."""

    items: ApprovalQuerySet
    start: datetime
    # By currency: "held", "released" and "rejected".
    money: dict[str, dict[str, Decimal]] = field(default_factory=dict)
    reasons: Counter[str] = field(default_factory=Counter)
    reviewers: dict[str, Figures] = field(default_factory=lambda: defaultdict(Figures))
    # By policy, place and name.
    stages: dict[tuple[str, int, str], Figures] = field(
        default_factory=lambda: defaultdict(Figures)
    )

    def __post_init__(self) -> None:
        self._settled = self.items.filter(status=Approval.Status.DECIDED, closed_at__gte=self.start)
        self._count_money()
        self._count_votes()
        self._count_stages()

    def _count_money(self) -> None:
        first = Decision.objects.filter(approval=OuterRef("pk"), void=False).order_by("id")[:1]
        columns = ("currency", "amount")
        held = self.items.pending().exclude(amount="").order_by().values_list(*columns)
        rows = [("held", *each) for each in held[:MOST_DECISIONS]]
        settled = self._settled.exclude(amount="").order_by("-closed_at")
        answers = [Subquery(first.values(name)) for name in ("action", "tone")]
        fates = {"approved": "released", "edited": "released", "rejected": "rejected"}
        for kind, action, tone, *money in settled.values_list("kind", *answers, *columns)[
            :MOST_DECISIONS
        ]:
            rows += [(fate, *money)] if (fate := fates.get(outcome_of(kind, action, tone))) else []
        with localcontext(prec=MAX_PREC):
            for fate, currency, amount in rows:
                sums = self.money.setdefault(
                    currency, dict.fromkeys(("held", "released", "rejected"), Decimal())
                )
                sums[fate] += Decimal(amount)

    def _count_votes(self) -> None:
        votes = Decision.objects.filter(approval__in=self._settled, void=False, idle="").order_by(
            "-id"
        )
        columns = (
            "by",
            "action",
            "tone",
            "reason",
            "at",
            "asked_at",
            "approval__created_at",
            "approval__kind",
        )
        for by, action, tone, reason, at, asked_at, created_at, kind in votes.values_list(*columns)[
            :MOST_DECISIONS
        ]:
            outcome = outcome_of(kind, action, tone)
            self.reasons.update([reason] if outcome == "rejected" else [])
            if by:
                self.reviewers[by].outcomes[outcome] += 1
                self.reviewers[by].waits.append(at - (asked_at or created_at))

    def _count_stages(self) -> None:
        recent = Q(status=Approval.Status.PENDING) | Q(
            status=Approval.Status.DECIDED, closed_at__gte=self.start
        )
        chains = self.items.filter(recent, has_seats=True).order_by()
        for stored, closed_at in chains.values_list("frozen_rules", "closed_at")[:MOST_DECISIONS]:
            rules = {
                (r.policy or "", r.stage, r.name): r for r in map(Rule.load, stored) if r.stage
            }
            for place, rule in rules.items():
                figures, ended = self.stages[place], rule.met_at or closed_at
                if rule.turn == "later" or not rule.opened_at:
                    continue
                if ended:
                    figures.outcomes["approved" if rule.met_at else "rejected"] += 1
                    figures.waits.append(max(ended, rule.opened_at) - rule.opened_at)
                else:
                    figures.waiting += 1


def unreviewed(runs: RunQuerySet, start: datetime) -> dict[str, int]:
    """Of the finished runs that started since then: "all", and those that "nobody" stopped."""
    done = runs.filter(status=Run.Status.DONE, created_at__gte=start).exclude(
        workflow__in=[CHANGE_WORKFLOW, SECOND_LOOK_WORKFLOW]
    )
    asked = Exists(Approval.objects.filter(run=OuterRef("pk")))
    blocked = Exists(Order.objects.filter(run=OuterRef("pk"), verdict="block"))
    return done.order_by().aggregate(all=Count("pk"), nobody=Count("pk", filter=~asked & ~blocked))
