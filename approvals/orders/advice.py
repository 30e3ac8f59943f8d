"""Why order rules would do nothing, or let more through than they seem to."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from django.utils.translation import gettext as _

from approvals.models import OrderRules
from approvals.orders.judging import Rules
from approvals.orders.rehearsal import Rehearsal
from approvals.policies.conditions import IN_LIST
from approvals.policies.finding import Finding
from approvals.policies.overlap import can_hold, covers
from approvals.policies.samples import SIGNALS

OWN_FIELDS = ["amount", "currency", "customer", "order_id", *SIGNALS]
# An allow rule with none of these lets any amount through.
CEILINGS = ("amount", "history.times_approved", "history.times_largest", "history.total_24h")


def findings(found: Rehearsal) -> list[Finding]:
    said = [*_unblocked(found.rules), *_currencies(found), *_history(found)]
    for place, rule in enumerate(found.rules.rules):
        said += [
            Finding(
                f"{rule['name']}: {each.message}",
                each.fatal_at and ("rules", place, *each.fatal_at),
            )
            for each in (*_dead(rule, found), *_unsafe(rule))
        ]
    for count, message in [
        (
            found.released.outcomes["rejected"],
            _("Orders that people rejected and these rules would pass: %(count)d."),
        ),
        (
            found.newly_blocked.outcomes["approved"],
            _("Orders that people approved and these rules would block: %(count)d."),
        ),
    ]:
        said += [Finding(message % {"count": count})] if count else []
    return said


def _unblocked(rules: Rules) -> Iterator[Finding]:
    """As when an older version is restored, or someone was blocked while the editor was open."""
    if freed := sorted(_blocked_by(Rules(OrderRules.in_force())) - _blocked_by(rules)):
        message = _("These would no longer be on a block list (%(count)d in all): %(names)s.")
        yield Finding(message % {"count": len(freed), "names": ", ".join(freed[:10])})


def _blocked_by(rules: Rules) -> set[str]:
    tests = (test for rule in rules.rules if rule["action"] == "block" for test in rule["when"])
    names = {test["value"] for test in tests if test["op"] == IN_LIST}
    return {entry for name in names for entry in rules.lists.get(name, ())}


def _currencies(found: Rehearsal) -> Iterator[Finding]:
    rules = found.rules
    if not rules.currency and len(found.currencies) > 1:
        message = _(
            "Orders come in %(names)s. With no currency set, their amounts compare as they are."
        )
        yield Finding(message % {"names": ", ".join(sorted(found.currencies)[:10])})
    if rules.currency and (unrated := found.currencies.keys() - {rules.currency, *rules.rates}):
        message = _("There is no rate for %(names)s, so every such order is reviewed.")
        yield Finding(message % {"names": ", ".join(sorted(unrated)[:10])})


def _history(found: Rehearsal) -> Iterator[Finding]:
    if not found.rules.uses_history:
        return
    if found.without_customer * 2 > found.orders:
        message = _("%(count)d of %(all)d orders name no customer, and so have no history.")
        yield Finding(message % {"count": found.without_customer, "all": found.orders})
    if found.unreadable_times:
        message = _(
            "Orders whose “placed_at” cannot be read, and which count as placed on arrival: "
            "%(count)d."
        )
        yield Finding(message % {"count": found.unreadable_times})


def _dead(rule: dict[str, Any], found: Rehearsal) -> Iterator[Finding]:
    when, known = rule["when"], [*OWN_FIELDS, *sorted(found.fields)]
    if not can_hold(when):
        yield Finding(_("Its conditions can never all hold."), ("name",))
        return
    is_hidden = {"review": ("allow", "block"), "allow": ("block",)}.get(rule["action"], ())
    for other in found.rules.rules:
        if other["action"] in is_hidden and covers(other["when"], when):
            yield Finding(_("“%(name)s” overrules it for every order that it matches.") % other)
    if doubts := found.doubts[rule["name"]]:
        message = _("Orders with a value that it cannot test, which are reviewed: %(count)d.")
        yield Finding(message % {"count": doubts})
    if not found.orders or found.matches[rule["name"]]:
        return
    unknown = [e["field"] for e in when if e["field"].removeprefix("details.") not in known]
    for field in unknown:
        lowered = {each.casefold(): each for each in known}
        if likely := get_close_matches(field.casefold(), lowered, 1, cutoff=0.7):
            message = _("No order has the field “%(field)s”. Did you mean “%(likely)s”?")
            yield Finding(message % {"field": field, "likely": lowered[likely[0]]})
        else:
            yield Finding(_("No order so far has the field “%(field)s”.") % {"field": field})
    # A list is often there for what is yet to come.
    if not unknown and not any(each["op"] == IN_LIST for each in when):
        yield Finding(
            _("It matches none of the %(count)d orders so far.") % {"count": found.orders}
        )


def _unsafe(rule: dict[str, Any]) -> Iterator[Finding]:
    when = rule["when"]
    if not when:
        yield Finding(_("It has no conditions, so it matches every order."))
    elif rule["action"] == "allow":
        if not any(each["field"] in CEILINGS and each["op"] in ("<", "<=", "=") for each in when):
            yield Finding(_("It lets an order of any amount pass unreviewed."))
        if any(each["field"] == "history.times_largest" for each in when):
            yield Finding(
                _(
                    "“history.times_largest” counts rejected orders too, so a customer can raise "
                    "it at will. Allow by “history.times_approved”."
                )
            )
