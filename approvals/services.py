"""The one door for decisions."""

from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import Approval, Decision
from approvals.people import Visitor
from approvals.questions import NOTHING, Effect
from approvals.topics import announce
from workflows import services as runs
from workflows.errors import Conflict, Forbidden, Invalid, NotFound, Problem
from workflows.models import Run
from workflows.values import column_text

MAX_COMMENT_LENGTH = 10_000


def get_approval(user: Visitor, approval_id: UUID) -> Approval:
    approval = Approval.objects.visible_to(user).select_related("pause").filter(pk=approval_id)
    if found := approval.first():
        return found
    raise NotFound(_("There is no such item, or you may not see it."))


def may_decide(user: Visitor, approval: Approval) -> bool:
    return Approval.objects.routed_to(user).filter(pk=approval.pk).exists()


def decide(
    approval_id: UUID,
    user: User,
    action: str,
    value: Any = NOTHING,
    *,
    comment: str = "",
    version: int = 1,
    route: Decision.Route = Decision.Route.API,
) -> Approval:
    """Check, record and queue in one transaction. Of any simultaneous calls, one succeeds."""
    with transaction.atomic():
        run, approval = _lock(user, approval_id)
        if not may_decide(user, approval):
            raise Forbidden(_("You may read this item, but not decide it."))
        if not approval.is_pending:
            raise Conflict(why_closed(approval))
        if version != approval.version:
            raise Conflict(_("This item has changed since you opened it. Look at it again."))
        if column_text(comment, MAX_COMMENT_LENGTH) != comment:
            message = _("A comment is at most %(most)d characters of text.")
            raise Invalid([Problem(("comment",), message % {"most": MAX_COMMENT_LENGTH})])
        resume = approval.question.resume_value(action, value, by=user.username, comment=comment)

        chosen = approval.question.action(action)
        Decision.objects.create(
            approval=approval,
            user=user,
            by=user.get_username(),
            route=route,
            action=column_text(action),
            label=column_text(chosen.label, 200),
            tone=chosen.tone,
            value=None if value is NOTHING else value,
            comment=comment,
            version=version,
        )
        approval.status, approval.closed_at = Approval.Status.DECIDED, timezone.now()
        approval.error = ""
        approval.save(update_fields=["status", "closed_at", "error"])
        if resume is Effect.CANCEL_RUN:
            runs.cancel_run(run.pk, reason=value if isinstance(value, str) else comment, actor=user)
        else:
            runs.answer(run, approval.pause, resume)
        announce(approval)
    return approval


def why_closed(approval: Approval) -> str:
    """What to tell someone who comes too late."""
    if approval.status == Approval.Status.SUPERSEDED:
        return _("The run no longer asks this question in this form. Look for a newer item.")
    if decision := approval.outcome:
        words = {"name": decision.by or _("the system"), "action": decision.action}
        return _("Already decided by %(name)s: %(action)s.") % words
    return _("The run was cancelled, so this item was withdrawn.")


def _lock(user: User, approval_id: UUID) -> tuple[Run, Approval]:
    visible = Approval.objects.visible_to(user).filter(pk=approval_id)
    if (run_id := visible.values_list("run_id", flat=True).first()) is None:
        raise NotFound(_("There is no such item, or you may not see it."))
    # The run's lock covers its items. Workers take it too, so no order of locks can deadlock.
    run = Run.objects.lock(run_id)
    return run, get_approval(user, approval_id)
