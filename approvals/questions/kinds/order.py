"""An order that is held for review."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.questions.base import Action, Asked, Kind, Question
from approvals.questions.helpers import always, exact_amount, has_type, long_text, own_words, split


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
        summary=parts.get("message", ""),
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


ORDER = Kind("order", gettext_noop("Order"), has_type("approval_required"), read_order)
