"""Replays the stored orders under rules that have not been saved."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import groupby
from operator import attrgetter

from django.utils import timezone

from approvals.models import Order, OrderRules
from approvals.orders import backlog
from approvals.orders.judging import Past, Rules, judge
from approvals.orders.reading import has_unreadable_time
from approvals.orders.spec import Document
from approvals.policies.samples import field_paths
from approvals.questions.order_reasons import Assessment
from workflows.db import clock
from workflows.db.batches import in_batches

MOST_EXAMPLES = 20
MOST_FIELDS = 500
# The curve runs from a tenth of the limit to ten times it.
CURVE = [Decimal(each) for each in ("0.1", "0.15", "0.2", "0.3", "0.5", "0.7")]
CURVE = [*CURVE, *(each * 10 for each in CURVE), Decimal(10)]
STOPPED = ("review", "block")


@dataclass
class Changed:
    """Orders that would fare otherwise than they did."""

    # By what really became of them.
    outcomes: Counter[str] = field(default_factory=Counter)
    # The largest, each with its amount and how it would be judged.
    examples: list[tuple[Decimal, Order, Assessment]] = field(default_factory=list)

    @property
    def count(self) -> int:
        return self.outcomes.total()

    def add(self, order: Order, found: Assessment) -> None:
        self.outcomes[order.outcome] += 1
        self.examples.append((found["amount"] or Decimal(), order, found))
        # A rejected order that would pass matters more than any amount.
        self.examples.sort(key=lambda each: (each[1].outcome != "rejected", -each[0]))
        del self.examples[MOST_EXAMPLES:]


@dataclass
class Week:
    verdicts: Counter[str] = field(default_factory=Counter)
    matches: Counter[str] = field(default_factory=Counter)


@dataclass
class Rehearsal:
    rules: Rules
    verdicts: Counter[str] = field(default_factory=Counter)
    above_limit: int = 0
    # By rule: the orders that it matches, those that nothing else would stop, and its doubts.
    matches: Counter[str] = field(default_factory=Counter)
    alone: Counter[str] = field(default_factory=Counter)
    doubts: Counter[str] = field(default_factory=Counter)
    # By each week's Monday.
    weeks: dict[date, Week] = field(default_factory=lambda: defaultdict(Week))
    newly_held: Changed = field(default_factory=Changed)
    newly_blocked: Changed = field(default_factory=Changed)
    released: Changed = field(default_factory=Changed)
    # What the orders are like, for the warnings.
    currencies: Counter[str] = field(default_factory=Counter)
    fields: set[str] = field(default_factory=set)
    without_customer: int = 0
    unreadable_times: int = 0
    # The reviews that no limit would spare, and the amounts that are left to the limit.
    _by_rules: int = 0
    _by_limit: list[Decimal] = field(default_factory=list)

    @property
    def orders(self) -> int:
        return self.verdicts.total()

    @property
    def curve(self) -> list[tuple[Decimal, int]]:
        """The reviews that there would be at each of some limits."""
        amounts = sorted(self._by_limit)
        middle = self.rules.limit or (amounts[len(amounts) // 2] if amounts else Decimal(1))
        limits = [middle * each for each in CURVE]
        return [(at, self._by_rules + len(amounts) - bisect_right(amounts, at)) for at in limits]

    def add(self, order: Order, found: Assessment, monday: date) -> None:
        verdict, week = found["verdict"], self.weeks[monday]
        self.verdicts[verdict] += 1
        week.verdicts[verdict] += 1
        self.above_limit += found["above_limit"]
        for rule in found["rules"]:
            self.matches[rule["name"]] += 1
            week.matches[rule["name"]] += 1
            self.doubts[rule["name"]] += bool(rule["doubt"])
        self.alone.update(_decisive(found))
        if verdict == "review" and (found["rules"] or found["amount"] is None):
            self._by_rules += 1
        elif verdict in ("review", "pass"):
            self._by_limit.append(found["amount"])
        self._compare(order, found)
        self.currencies[order.currency] += 1
        self.without_customer += not order.customer
        if order.placed_at == order.arrived_at:
            self.unreadable_times += has_unreadable_time(order.details)
        if len(self.fields) < MOST_FIELDS:
            self.fields.update(field_paths(order.details))

    def _compare(self, order: Order, found: Assessment) -> None:
        was, would = order.verdict, found["verdict"]
        if not was or was == would:
            return
        if would in STOPPED:
            (self.newly_held if would == "review" else self.newly_blocked).add(order, found)
        elif was in STOPPED:
            self.released.add(order, found)


def rehearse(document: Document) -> Rehearsal:
    """It changes no order and no rule."""
    backlog.catch_up()
    result = Rehearsal(Rules(OrderRules(version=0, document=document)))
    zone = timezone.get_default_timezone()
    stored = Order.objects.filter(in_history=True).order_by("customer", "position")
    rows = in_batches(stored.defer("assessment", "position"))
    for _customer, orders in groupby(rows, attrgetter("customer")):
        for order, found in _replay(result.rules, orders):
            day = order.placed_at.astimezone(zone).date()
            result.add(order, found, day - timedelta(day.weekday()))
    return result


def _replay(rules: Rules, orders: Iterator[Order]) -> Iterator[tuple[Order, Assessment]]:
    """One customer's. Each order knows only the decisions that people had made by its time."""
    past, now, blocked = Past(), clock.now(), 0
    decided: list[tuple[datetime, str, bool, Decimal | None]] = []
    # Of two with the same time and id, neither is the earlier.
    for _place, twins in groupby(orders, attrgetter("placed_at", "order_id")):
        judged = []
        for order in twins:
            past.rejected, past.largest_approved = blocked, Decimal()
            for at, outcome, by_person, amount in decided:
                if at <= (order.judged_at or now):
                    past.add_outcome(outcome, by_person, amount)
            judged.append((order, judge(rules, order, past)))
        yield from judged
        for order, found in (each for each in judged if each[0].customer):
            past.add(found["amount"], order.currency, order.placed_at)
            if found["verdict"] == "block":
                blocked += 1
            elif order.decided_at:
                decided.append((order.decided_at, order.outcome, order.by_person, found["amount"]))


def _decisive(found: Assessment) -> list[str]:
    """The rule without which the order would have fared otherwise, if there is one."""
    verdict, matched = found["verdict"], found["rules"]
    own = [each["name"] for each in matched if verdict == "review" or each["action"] == verdict]
    is_held_anyway = found["above_limit"] or found["amount"] is None
    if verdict == "review" and (is_held_anyway or any(e["action"] == "block" for e in matched)):
        return []
    if verdict == "allow" and not (is_held_anyway or len(own) < len(matched)):
        return []
    return own if len(own) == 1 else []
