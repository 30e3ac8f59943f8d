"""The list of blocked customers, which is whichever one a block rule tests the customer against."""

from itertools import count
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from approvals.models import Approval, Decision, OrderRules
from approvals.order_rules import plain_key
from approvals.orders import spec, versions
from approvals.orders.reading import details_in
from approvals.policies.conditions import IN_LIST
from workflows.db.compiled import compiled
from workflows.db.user_model import User


def customers() -> list[str]:
    document = OrderRules.in_force().document
    return [str(each) for each in document["lists"][name]] if (name := _name(document)) else []


def has(customer: str) -> bool:
    stored = OrderRules.in_force()
    return plain_key(customer) in stored.lists.get(_name(stored.document), ())


def is_joining(customer: str) -> bool:
    """Whether a rejection that blocks them, by `plain_key`, waits for its time to undo to end."""
    named = (details_in(payload).get("customer") for payload in _delayed_blocks())
    return customer in map(plain_key, named)


@compiled
def _delayed_blocks() -> QuerySet[Approval, Any]:
    # The timer has the same time, and an index.
    delayed = Approval.objects.filter(timer_at__isnull=False, undo_until__isnull=False).order_by()
    votes = Decision.objects.filter(approval=OuterRef("pk"), blocks_customer=True, void=False)
    blocking = delayed.filter(Exists(votes))
    return blocking.values_list("pause__payload", flat=True)


def add(customer: str, actor: User | None) -> None:
    """The first time, this makes the list and its rule."""
    with versions.locked() as stored:
        if has(customer):
            return
        document = stored.document
        lists, rules = document.get("lists", {}), document.get("rules", [])
        if not (name := _name(document)):
            name = _unused("blocked", set(lists))
            rule = {"name": _unused("Blocked customer", {each["name"] for each in rules})}
            when = [{"field": "customer", "op": IN_LIST, "value": name}]
            rules = [*rules, rule | {"action": "block", "when": when}]
        lists = lists | {name: [*lists.get(name, []), customer]}
        versions.save(spec.as_stored(document | {"lists": lists, "rules": rules}), actor)


def _name(document: spec.Document) -> str:
    for rule in document.get("rules", []):
        match rule:
            case {
                "action": "block",
                "when": [{"field": "customer", "op": "in_list", "value": name}],
            }:
                return str(name)
    return ""


def _unused(name: str, taken: set[str]) -> str:
    names = (f"{name} {number}" if number > 1 else name for number in count(1))
    return next(each for each in names if each not in taken)
