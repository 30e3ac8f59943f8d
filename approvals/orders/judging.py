"""Judges one order by the rules.

Real orders and rehearsals both come here, and it reads nothing.
"""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Context, Decimal
from functools import cached_property
from typing import Any

from approvals.models import Order, OrderRules
from approvals.order_rules import review_limit
from approvals.orders.reading import amount_from
from approvals.policies.conditions import CannotCompare, Subject, all_hold, value_in
from approvals.questions.order_reasons import Assessment

DAY = timedelta(hours=24)
# Wide enough that no sum or conversion is rounded.
EXACT = Context(prec=100)
# No detail may stand in for one of these.
OWN_FIELDS = ("history", "amount", "customer")


class Rules:
    def __init__(self, stored: OrderRules) -> None:
        document = stored.document
        self.version, self.lists = stored.version, stored.lists
        self.has_own_limit = "limit" in document
        self.limit = Decimal(str(document["limit"])) if self.has_own_limit else review_limit()
        self.currency: str = document.get("currency", "")
        self.rates = {code: Decimal(str(rate)) for code, rate in document.get("rates", {}).items()}
        self.sample_percent = Decimal(str(document.get("sample_percent", 0)))
        self.rules: list[dict[str, Any]] = document.get("rules", [])

    @cached_property
    def uses_history(self) -> bool:
        return any(e["field"].startswith("history.") for rule in self.rules for e in rule["when"])

    @cached_property
    def can_block(self) -> bool:
        return any(each["action"] == "block" for each in self.rules)

    def converted(self, padded: str, currency: str) -> Decimal | None:
        """A stored amount in the rules' currency. None if there is no rate."""
        amount = amount_from(padded)
        if self.currency in ("", currency):
            return amount
        return EXACT.multiply(amount, self.rates[currency]) if currency in self.rates else None


@dataclass
class Past:
    """One customer's orders so far. Add them oldest first. An amount is None if it has no rate."""

    orders: int = 0
    rejected: int = 0
    largest: Decimal = Decimal()
    largest_approved: Decimal = Decimal()
    currencies: set[str] = field(default_factory=set)
    _recent: deque[tuple[datetime, Decimal]] = field(default_factory=deque)
    _recent_total: Decimal = Decimal()
    _recent_amounts: Counter[Decimal] = field(default_factory=Counter)

    def add(
        self, amount: Decimal | None, currency: str, at: datetime | None, count: int = 1
    ) -> None:
        """Orders that are too old for the 24 hours can come together, under their largest."""
        self.orders += count
        self.currencies.add(currency)
        self.largest = max(self.largest, amount or Decimal())
        if amount and at:
            self._recent.append((at, amount))
            self._recent_total = EXACT.add(self._recent_total, amount)
            self._recent_amounts[amount] += 1

    def add_outcome(
        self, outcome: str, by_person: bool, amount: Decimal | None, count: int = 1
    ) -> None:
        if outcome in (Order.Outcome.REJECTED, Order.Outcome.BLOCKED):
            self.rejected += count
        elif outcome == Order.Outcome.APPROVED and by_person and amount:
            self.largest_approved = max(self.largest_approved, amount)

    def signals(self, amount: Decimal | None, at: datetime) -> dict[str, Any]:
        while self._recent and at - self._recent[0][0] >= DAY:
            _then, old = self._recent.popleft()
            self._recent_total = EXACT.subtract(self._recent_total, old)
            self._recent_amounts[old] -= 1
        found: dict[str, Any] = {"orders": self.orders, "rejected": self.rejected}
        if amount is None:
            return found
        found["total_24h"] = EXACT.add(self._recent_total, amount)
        found["repeats_24h"] = self._recent_amounts[amount]
        bases = {"times_largest": self.largest, "times_approved": self.largest_approved}
        return found | {name: amount / base for name, base in bases.items() if base}


def judge(rules: Rules, order: Order, past: Past) -> Assessment:
    """Its numbers are Decimals. docs/orders.md describes the fields."""
    amount = rules.converted(order.amount, order.currency)
    history = past.signals(amount, order.placed_at) if order.customer else {}
    subject = subject_of(order, amount, history)
    matched = [found for each in rules.rules if (found := _match(each, subject, rules))]
    is_above = amount is not None and amount > rules.limit
    return {
        "version": rules.version,
        "verdict": _verdict(matched, is_above, has_rate=amount is not None),
        "rules": matched,
        "limit": rules.limit,
        "above_limit": is_above,
        "amount": amount,
        "currency": rules.currency,
        "own_currency": order.currency,
        # What its figures are in. With no conversion, a mix of currencies has no name.
        "unit": rules.currency or (order.currency if past.currencies <= {order.currency} else ""),
        "customer": str(order.details["customer"]).strip() if order.customer else "",
        "history": history,
        "largest": past.largest or None,
    }


def subject_of(order: Order, amount: Decimal | None, history: dict[str, Any]) -> Subject:
    details = order.details
    own: dict[str, Any] = {
        "order_id": order.order_id,
        "currency": order.currency,
        "history": history,
    }
    if amount is not None:
        own["amount"] = amount
    # A customer that is an object has no history, but its parts can still be tested.
    if order.customer or isinstance(details.get("customer"), dict | list):
        customer = details["customer"]
        own["customer"] = customer.strip() if isinstance(customer, str) else customer
    others = {k: v for k, v in details.items() if k.partition(".")[0] not in OWN_FIELDS}
    return own | {"details": details}, others


def _match(rule: dict[str, Any], subject: Subject, rules: Rules) -> dict[str, Any] | None:
    """When in doubt a rule holds an order for review. It neither allows nor blocks it."""
    try:
        if not all_hold(rule["when"], subject, rules.lists):
            return None
    except CannotCompare as doubt:
        return None if rule["action"] == "allow" else rule | {"found": [], "doubt": doubt.field}
    return rule | {"found": [value_in(subject, e["field"]) for e in rule["when"]], "doubt": ""}


def _verdict(matched: Iterable[dict[str, Any]], is_above: bool, *, has_rate: bool) -> str:
    actions = {(each["action"], bool(each["doubt"])) for each in matched}
    if ("block", False) in actions:
        return "block"
    if ("block", True) in actions or not has_rate:
        return "review"
    if ("allow", False) in actions:
        return "allow"
    return "review" if actions or is_above else "pass"
