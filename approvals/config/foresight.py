"""What the second manager should know before approving a change that waits."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from approvals.config import sections
from approvals.config.files import warnings_of
from approvals.config.sections import ORDER_RULES, POLICIES, Change
from approvals.orders.rehearsal import rehearse as rehearse_orders
from approvals.policies.rehearsal import rehearse
from workflows.errors import Conflict


def cautions_for(changes: Sequence[Change]) -> list[str]:
    try:
        return warnings_of(sections.still_to_write(changes))
    except Conflict:
        return [
            _("Its subject has changed since this was asked for. Approving it would apply nothing.")
        ]


def effect_of(change: Change) -> str:
    """The rehearsal of a change, in a sentence."""
    if change["section"] == ORDER_RULES:
        replayed = rehearse_orders(change["after"] or {})
        message = _(
            "Of %(orders)d stored orders it holds %(review)d, blocks %(block)d, and releases "
            "%(released)d that were stopped."
        )
        figures = {name: replayed.verdicts[name] for name in ("review", "block")}
        return message % (
            figures | {"orders": replayed.orders, "released": replayed.released.count}
        )
    if change["section"] != POLICIES or not change["after"]:
        return ""
    found = rehearse(change["after"])
    message = _(
        "Of the latest %(items)d items it matches %(matched)d, and routes %(changed)d otherwise."
    )
    return message % vars(found) if found.items else ""
