"""Says in figures, and in the reader's language, why an order was judged as it was."""

from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.questions.helpers import one_line
from workflows.lib.json_schema.messages import spell
from workflows.lib.money import figure, rounded_money
from workflows.lib.values import column_text

# What `approvals.orders.judging.judge` gives.
Assessment = dict[str, Any]
# Below this, how an order compares with the customer's largest is not worth a list's one line.
NOTABLE_JUMP = 2


def headline(known: Assessment | None) -> str:
    """The customer and the main reason. Empty if the graph's own message says as much."""
    if not known:
        return ""
    held_by = [each for each in known["rules"] if each["action"] != "allow"]
    if known.get("being_blocked"):
        reason = _("This customer is being blocked.")
    elif held_by:
        rule = min(held_by, key=lambda each: _says_only_the_amount(each, known))
        said = findings(rule, known)
        reason = f"{rule['name']}: {said[0]}" if said else rule["name"]
    elif known["amount"] is None:
        reason = no_rate(known)
    elif not (history := known["history"]):
        return ""
    elif not history["orders"]:
        reason = signal("orders", 0, known)
    elif Decimal(history.get("times_largest", 0)) >= NOTABLE_JUMP:
        reason = signal("times_largest", history["times_largest"], known)
    else:
        over = Decimal(known["amount"]) - Decimal(known["limit"])
        reason = _("%(money)s above the limit") % {"money": rounded_money(over, known["unit"])}
    return one_line(" · ".join(filter(None, [column_text(known["customer"], 40), reason])))


def _says_only_the_amount(rule: dict[str, Any], known: Assessment) -> bool:
    """As a total does that has no other order in it."""
    return bool(rule["found"]) and all(each == known["amount"] for each in rule["found"])


def no_rate(known: Assessment) -> str:
    return _("There is no rate from %(own)s to %(currency)s") % {
        "own": known["own_currency"],
        "currency": known["currency"],
    }


def findings(rule: dict[str, Any], known: Assessment) -> list[str]:
    """What the order had for each of a matched rule's conditions. The amount says least."""
    if rule["doubt"]:
        return [_("“%(field)s” could not be tested") % {"field": rule["doubt"]}]
    pairs = sorted(
        zip(rule["when"], rule["found"], strict=True), key=lambda p: p[0]["field"] == "amount"
    )
    return list(dict.fromkeys(_finding(condition, found, known) for condition, found in pairs))


def _finding(condition: dict[str, Any], found: Any, known: Assessment) -> str:
    field = condition["field"]
    words = {"field": field, "value": column_text(spell(found), 80), "list": condition["value"]}
    if condition["op"] == "in_list":
        return _("%(value)s is on the list “%(list)s”") % words
    if field.startswith("history."):
        return signal(field.removeprefix("history."), found, known)
    if field == "amount":
        return _("An amount of %(money)s") % {"money": rounded_money(found, known["unit"])}
    return _("%(field)s is “%(value)s”") % words


def signal(name: str, value: Any, known: Assessment) -> str:
    """One of the `history` signals."""
    if name == "total_24h":
        return _("%(money)s within 24 hours") % {"money": rounded_money(value, known["unit"])}
    if name == "times_largest":
        return _("%(times)s times this customer's largest order") % {"times": times(value)}
    if name == "times_approved":
        return _("%(times)s times their largest order that a person approved") % {
            "times": times(value)
        }
    if name == "repeats_24h":
        said = ngettext(
            "The same amount as %(count)s order in the 24 hours before",
            "The same amount as %(count)s orders in the 24 hours before",
            value,
        )
    elif name == "rejected":
        said = ngettext(
            "%(count)s earlier order was rejected or blocked",
            "%(count)s earlier orders were rejected or blocked",
            value,
        )
    elif value:
        said = ngettext("%(count)s earlier order", "%(count)s earlier orders", value)
    else:
        return _("This customer's first order")
    return said % {"count": figure(value)}


def times(value: Any) -> str:
    ratio = Decimal(value)
    return figure(ratio, 0 if ratio >= 100 else 1 if ratio >= 2 else 2 if ratio >= 0.1 else 6)
