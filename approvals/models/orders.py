"""The order rules' versions, and each order as its customer's history has it."""

from functools import cached_property
from typing import Any, Self

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from approvals.order_rules import LONGEST_KEY, plain_key
from workflows.db import clock
from workflows.db.compiled import compiled
from workflows.fields import JSONText
from workflows.graphs import registry
from workflows.models import Run


class OrderRules(models.Model):
    """One version. None is ever changed, and the highest is in force."""

    version = models.PositiveIntegerField(primary_key=True)
    document = JSONText(default=dict)
    saved_by = models.CharField(max_length=150, blank=True)
    saved_at = models.DateTimeField(default=clock.now)

    _last_read: Any = None

    class Meta:
        ordering = ["-version"]

    def __str__(self) -> str:
        return str(self.version)

    @classmethod
    def in_force(cls) -> Self:
        """Version 0 if none was saved. A version's lists can be long, so it is read only once."""
        if not (latest := _latest()):
            return cls(version=0)
        found: Self | None = cls._last_read
        if found is None or (found.version, found.saved_at) != latest[0]:
            found = cls._last_read = cls.objects.get(pk=latest[0][0])
        return found

    @cached_property
    def lists(self) -> dict[str, frozenset[str]]:
        given = self.document.get("lists", {})
        return {name: frozenset(map(plain_key, entries)) for name, entries in given.items()}


@compiled
def _latest() -> models.QuerySet[OrderRules, tuple[int, Any]]:
    return OrderRules.objects.values_list("version", "saved_at")[:1]


class OrderSource(models.Model):
    """A workflow all of whose earlier runs have been made into orders."""

    workflow = models.CharField(max_length=200, primary_key=True)
    # `HITL_ORDER_LIMIT` as it was last applied, so that a change of it can be audited.
    limit = models.CharField(max_length=100, blank=True)
    # The last order that `approvals.orders.late` has looked at.
    checked_up_to = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return self.workflow


class Order(models.Model):
    class Outcome(models.TextChoices):
        UNJUDGED = "", _("Not judged yet")
        PASSED = "passed", _("Passed")
        HELD = "held", _("Waiting for review")
        APPROVED = "approved", _("Approved")
        REJECTED = "rejected", _("Rejected")
        BLOCKED = "blocked", _("Blocked by a rule")
        CANCELLED = "cancelled", _("Cancelled")

    class Look(models.TextChoices):
        ASKED = "asked"
        RIGHT = "right"
        WRONG = "wrong"

    run = models.OneToOneField(Run, models.CASCADE, related_name="+")
    order_id = models.CharField(max_length=100, db_index=True)
    # `plain_key` of the customer. Empty if the order names none.
    customer = models.CharField(max_length=LONGEST_KEY, blank=True)
    placed_at = models.DateTimeField()
    arrived_at = models.DateTimeField()
    # `placed_at` and `order_id`, as bytes that sort earlier orders first on any database.
    position = models.BinaryField()
    # Padded with zeros, so that the largest is the last as text. SQLite has no exact decimals.
    amount = models.CharField(max_length=40)
    currency = models.CharField(max_length=20, blank=True)
    details = JSONText(default=dict)
    # False for a fork, and for an order that was sent again. Either would count twice.
    in_history = models.BooleanField(default=True)

    # "pass", "allow", "review" or "block". Empty until it is judged.
    verdict = models.CharField(max_length=10, blank=True)
    # What `approvals.orders.judging.judge` gave. None for an order from before there were rules.
    assessment = JSONText()
    judged_at = models.DateTimeField(null=True, blank=True)
    outcome = models.CharField(max_length=10, choices=Outcome, blank=True, default="")
    # Whether a person gave the outcome, and not a deadline.
    by_person = models.BooleanField(default=False)
    decided_at = models.DateTimeField(null=True, blank=True)
    second_look = models.CharField(max_length=10, choices=Look, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["customer", "position"], name="order_history"),
            models.Index(fields=["verdict", "id"], name="order_verdicts"),
            models.Index(
                fields=["second_look"], condition=Q(second_look__gt=""), name="order_second_looks"
            ),
        ]

    def __str__(self) -> str:
        return self.order_id


def takes_orders(workflow: str) -> bool:
    served = registry.workflows().get(workflow)
    return served is not None and served.declares("order_rules")
