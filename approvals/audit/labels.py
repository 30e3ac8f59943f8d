"""Puts entries into words, for the Audit page."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from approvals.audit.queries import Unreadable
from approvals.models import Approval, AuditEntry
from workflows.lib import strict_json
from workflows.lib.values import column_text

EVENTS = {
    "run.started": _("Run started"),
    "run.continued": _("Run continued"),
    "run.done": _("Run finished"),
    "run.failed": _("Run failed"),
    "run.blocked": _("Run blocked"),
    "run.cancelled": _("Run cancelled"),
    "run.retried": _("Run retried"),
    "run.asked_again": _("Asked again"),
    "run.recovered": _("Run recovered"),
    "run.forked": _("Run forked"),
    "run.pruned": _("Checkpoints pruned"),
    "data.erased": _("Data erased"),
    "thread.deleted": _("Thread deleted"),
    "assistant.saved": _("Assistant saved"),
    "assistant.deleted": _("Assistant deleted"),
    "schedule.saved": _("Schedule saved"),
    "schedule.deleted": _("Schedule deleted"),
    "schedule.fired": _("Schedule started a run"),
    "schedule.failed": _("Schedule could not start a run"),
    "approval.created": _("Question asked"),
    "approval.voted": _("Answered"),
    "approval.decided": _("Decided"),
    "approval.undone": _("Answer taken back"),
    "approval.delivered": _("Sent to the run"),
    "approval.reopened": _("Answer refused"),
    "approval.superseded": _("Question superseded"),
    "approval.cancelled": _("Question withdrawn"),
    "approval.claimed": _("Claimed"),
    "approval.released": _("Claim released"),
    "approval.lapsed": _("Claim lapsed"),
    "approval.assigned": _("Assigned"),
    "approval.commented": _("Commented"),
    "approval.reminded": _("Reminder due"),
    "approval.escalated": _("Escalated"),
    "approval.overdue": _("Overdue"),
    "approval.form_changed": _("Given other answers"),
    "approval.passed_on": _("Passed to a stage"),
    "approval.vote_lapsed": _("Vote lapsed"),
    "approval.stuck": _("Needs attention"),
    "approval.freed": _("No longer needs attention"),
    "approval.rerouted": _("Routed again"),
    "approval.info_requested": _("Requester asked"),
    "approval.info_given": _("Requester replied"),
    "answer.consumed": _("Run took the answer"),
    "import.stopped": _("Import stopped"),
    "policy.saved": _("Policy saved"),
    "policy.deleted": _("Policy deleted"),
    "form.saved": _("Form saved"),
    "form.deleted": _("Form deleted"),
    "order_rules.saved": _("Order rules saved"),
    "order_limit.changed": _("Order limit changed"),
    "order.judged": _("Order judged"),
    "order.block_failed": _("Customer could not be blocked"),
    "reasons.saved": _("Reasons saved"),
    "separation.on": _("Separation of duties switched on"),
    "separation.off": _("Separation of duties switched off"),
    "change.applied": _("Approved change applied"),
    "delegation.created": _("Deputy named"),
    "delegation.deleted": _("Deputy withdrawn"),
    "account.created": _("Account added"),
    "account.changed": _("Account changed"),
    "account.deleted": _("Account deleted"),
    "account.password_changed": _("Password changed"),
    "account.mail_changed": _("Mail settings changed"),
    "account.mail_confirmed": _("Address confirmed"),
    "account.invited": _("Invitation sent"),
    "account.second_factor_on": _("Second factor set up"),
    "account.second_factor_off": _("Second factor removed"),
    "account.recovery_code_used": _("Recovery code used"),
    "account.codes_paused": _("Sign-in paused after wrong codes"),
    "group.created": _("Group added"),
    "group.changed": _("Group changed"),
    "group.deleted": _("Group deleted"),
    "token.created": _("Token created"),
    "token.revoked": _("Token revoked"),
    "webhook.created": _("Webhook endpoint added"),
    "webhook.changed": _("Webhook endpoint changed"),
    "webhook.deleted": _("Webhook endpoint deleted"),
    "webhook.disabled": _("Webhook endpoint switched off"),
    "channel.saved": _("Chat channel saved"),
    "channel.deleted": _("Chat channel deleted"),
    "evidence.exported": _("Evidence exported"),
    "webhook.resent": _("Webhooks resent"),
}
ROUTES = {
    "web": _("Browser"),
    "admin": _("Admin"),
    "api": _("API"),
    "command": _("Command"),
    "system": _("System"),
}
TOPICS = {
    "answers": (
        _("Answers"),
        Q(event__in=["approval.voted", "approval.decided", "approval.undone"]),
    ),
    "items": (_("Items"), Q(approval_id__isnull=False)),
    "runs": (_("Runs"), Q(event__regex=r"^(run|import|thread|assistant|schedule)\.")),
    "policies": (_("Policies"), Q(event__regex=r"^(policy|reasons|separation|change)\.")),
    "orders": (_("Order rules"), Q(event__startswith="order")),
    "erasures": (_("Erasures"), Q(event="data.erased")),
    "forms": (_("Forms"), Q(event__startswith="form.")),
    "accounts": (_("Accounts"), Q(event__regex=r"^(account|group|token|delegation)\.")),
}
# The parts of an entry's data that say the most in one line.
TELLING = (
    *("account", "group", "name", "key", "title", "node", "action", "value"),
    *("verdict", "to", "for", "comment", "text", "reason", "note"),
)


@dataclass(frozen=True)
class Line:
    number: Any
    what: Any
    # None if it cannot be read.
    entry: AuditEntry | None = None
    route: Any = ""
    gist: str = ""


def line(entry: AuditEntry | Unreadable, items: Mapping[Any, Approval] | None = None) -> Line:
    """One entry in words. Entries hold English titles, so the reader's come from `items`."""
    if isinstance(entry, Unreadable):
        return Line(entry.number, _("This entry cannot be read"))
    data = entry.data if isinstance(entry.data, dict) else {}
    if (item := (items or {}).get(entry.approval_id)) and data.get("title") == item.title:
        data = data | {"title": item.shown_title}
    parts = [data[name] for name in TELLING if data.get(name) not in (None, "")]
    if isinstance(changes := data.get("changes"), dict):
        parts.append(", ".join(changes))
    gist = " · ".join(each if isinstance(each, str) else strict_json.dumps(each) for each in parts)
    what, route = EVENTS.get(entry.event, entry.event), ROUTES.get(entry.route, entry.route)
    return Line(entry.number, what, entry, route, column_text(gist, 160))
