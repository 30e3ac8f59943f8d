"""Policies, forms, order rules and the like, each as named documents that can be compared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _
from typing_extensions import TypedDict

from approvals.conf import SEPARATION
from approvals.models import OrderRules
from approvals.node_forms import editing as forms
from approvals.orders import block_list, versions
from approvals.orders import spec as order_spec
from approvals.policies import editing as policies
from approvals.policies import reasons, separation
from workflows.db.user_model import User
from workflows.errors import Conflict
from workflows.lib.values import same

Document = dict[str, Any]
POLICIES, FORMS, REASONS, SWITCHES = "policies", "forms", "reasons", "switches"
# The order rules are one document, which has the section's own name.
ORDER_RULES = "order_rules"
# Part of the order rules, by customer. One block that waits must not outdate another.
BLOCKED = "blocked_customers"


class Change(TypedDict):
    section: str
    name: str
    # None for a document that is not there.
    before: Document | None
    after: Document | None


@dataclass(frozen=True)
class Section:
    read_all: Callable[[], dict[str, Document]]
    # Takes a name and what was sent, and gives what `read_all` would then give. Raises `Invalid`.
    checked: Callable[[str, Any], Document | None]
    write: Callable[[str, Document | None, User | None], object]


def _write_policy(name: str, document: Document | None, actor: User | None) -> object:
    return (
        policies.save_policy(name, document, actor)
        if document
        else policies.delete_policy(name, actor)
    )


SECTIONS = {
    POLICIES: Section(
        lambda: {each.name: policies.describe(each) for each in policies.stored_policies()},
        policies.as_stored,
        _write_policy,
    ),
    FORMS: Section(forms.read_all, forms.as_stored, forms.write),
    REASONS: Section(reasons.read_all, reasons.checked, reasons.write),
    ORDER_RULES: Section(
        lambda: {ORDER_RULES: found} if (found := OrderRules.in_force().document) else {},
        lambda name, given: order_spec.as_stored(given) or None,
        lambda name, document, actor: versions.save(document or {}, actor),
    ),
    BLOCKED: Section(
        lambda: {name: {"blocked": True} for name in block_list.customers()},
        lambda name, given: {"blocked": True},
        lambda name, document, actor: block_list.add(name, actor),
    ),
    SWITCHES: Section(
        lambda: {SEPARATION: {"on": True}} if separation.is_on() else {},
        lambda name, on: {"on": True} if on else None,
        lambda name, document, actor: separation.switch(bool(document), actor),
    ),
}


def change_to(section: str, name: str, given: Any) -> Change:
    """None deletes the document. Raises `Invalid`."""
    after = None if given is None else SECTIONS[section].checked(name, given)
    return Change(
        section=section, name=name, before=SECTIONS[section].read_all().get(name), after=after
    )


@transaction.atomic
def write(changes: Sequence[Change], actor: User | None) -> None:
    """All or none. Deletions go first, as a new form may be for a deleted one's node."""
    for each in sorted(changes, key=lambda each: each["after"] is not None):
        SECTIONS[each["section"]].write(each["name"], each["after"], actor)


def still_to_write(changes: Sequence[Change]) -> list[Change]:
    """For changes that have waited. Raises `Conflict` if their diff is no longer true."""
    now = {section: SECTIONS[section].read_all() for section in {e["section"] for e in changes}}
    left = [e for e in changes if not same(now[e["section"]].get(e["name"]), e["after"])]
    for each in left:
        if not same(now[each["section"]].get(each["name"]), each["before"]):
            message = _("“%(name)s” has changed since this was asked for, so nothing was applied.")
            raise Conflict(message % each)
    return left
