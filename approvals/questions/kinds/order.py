"""An order that is held for review, and a second look at one that passed."""

from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import Action, Asked, Kind, Question
from approvals.questions.helpers import always, exact_amount, has_type, long_text, own_words, split
from approvals.questions.order_reasons import headline
from workflows.lib.money import money

LOOK_TYPE, LOOK_NODE = "hitl_second_look", "second_look"
# Why a second look is asked for.
SAMPLED, LATE = "sampled", "late"


def read_order(asked: Asked) -> Question | None:
    payload = asked.fields
    order_id, amount = payload.get("order_id"), exact_amount(payload.get("amount"))
    if type(order_id) not in (str, int) or amount is None:
        return None
    parts, rest = split(
        payload,
        type=str,
        order_id=object,
        amount=object,
        currency=str,
        message=str,
        risk_level=str,
        details=dict,
    )
    return Question(
        kind="order",
        title=_("Order %(id)s") % {"id": order_id},
        summary=headline(asked.known) or parts.get("message", ""),
        facts=facts_of(asked.known),
        parts=parts,
        details=rest,
        amount=amount,
        currency=parts.get("currency", ""),
        actions=(
            Action("approve", _("Approve"), always("approve"), tone="approve"),
            Action(
                "reject",
                _("Reject"),
                lambda reason: own_words(reason, never=["approve"]),
                long_text(_("Reason")),
                tone="reject",
            ),
        ),
    )


def read_second_look(asked: Asked) -> Question | None:
    """It names no amount, as no money waits for it."""
    if asked.node != LOOK_NODE or not (order := read_order(asked)):
        return None
    is_late = order.parts.get("message") == LATE
    why = (
        _("An earlier order arrived after it had passed")
        if is_late
        else _("A sample of the orders that passed")
    )
    return Question(
        kind="second_look",
        title=_("Second look: order %(id)s") % {"id": order.parts["order_id"]},
        summary=f"{money(order.amount or '0', order.currency)} · {why}",
        parts=order.parts | {"why": why, "run": asked.fields["run"]},
        facts=order.facts,
        actions=(
            Action("approve", _("It was right to pass"), always("right"), tone="approve"),
            Action(
                "reject",
                _("It should have been held"),
                always("wrong"),
                long_text(_("Reason")),
                tone="reject",
            ),
        ),
    )


def facts_of(known: dict[str, Any] | None) -> dict[str, Any] | None:
    """What policies can test beside the payload."""
    if not known:
        return None
    converted = {"converted_amount": known["amount"]} if known["amount"] else {}
    return {"history": known["history"], **converted}


ORDER = Kind(
    "order", gettext_noop("Order"), has_type("approval_required"), read_order, is_order=True
)
SECOND_LOOK = Kind(
    "second_look",
    gettext_noop("Second look"),
    has_type(LOOK_TYPE),
    read_second_look,
    is_ours=True,
    holds_nothing_up=True,
)
