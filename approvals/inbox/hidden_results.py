"""A tool's result under review is only for those who may decide it, and for auditors."""

from dataclasses import replace
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from approvals.models import Approval
from approvals.questions import Question, kind_of, names_where, read
from approvals.questions.translation import reworded
from approvals.users.roles import Visitor, roles_of
from workflows.hidden_results import unreviewed_calls, withhold


def readable(user: Visitor, run_id: UUID, value: Any) -> Any:
    """A run's state or messages, as this person may read them."""
    if roles_of(user).reads_everything or not (calls := unreviewed_calls(value)):
        return value
    hiding = names_where(lambda kind: kind.hides_result)
    theirs = Approval.objects.routed_to(user).filter(run=run_id, kind__in=hiding)
    payloads = theirs.values_list("pause__payload", flat=True)
    return withhold(value, calls - {each.get("tool_call_id") for each in payloads}, _notice())


def payload_for(user: Visitor, approval: Approval) -> Any:
    """The item's payload as this person may read it. Show this, never `approval.pause.payload`."""
    payload = approval.pause.payload
    if approval.pause.is_breakpoint:
        return readable(user, approval.run_id, payload)
    return {**payload, "result": _notice()} if is_secret(user, approval) else payload


def question_for(user: Visitor, approval: Approval) -> Question:
    """The question as this person may read it. `approval.question` is only for deciding."""
    if not is_secret(user, approval):
        return approval.question
    asked = replace(approval.asked, payload=payload_for(user, approval), stored=None)
    return reworded(read(asked, approval.kind), approval.workflow)


def messages_for(user: Visitor, approval: Approval) -> list[Any]:
    """The end of the conversation when the question was asked."""
    return list(readable(user, approval.run_id, approval.pause.messages))


def is_secret(user: Visitor, approval: Approval) -> bool:
    """Whether the item holds a tool's result that this person may not read.

    It reads `approval.groups.all()`, so prefetch that for a list.
    """
    if not kind_of(approval.kind).hides_result or roles_of(user).reads_everything:
        return False
    routed = roles_of(user).group_ids & {group.pk for group in approval.groups.all()}
    if approval.has_seats and not routed:
        return not Approval.objects.routed_to(user).filter(pk=approval.pk).exists()
    return approval.admins_only or not routed


def _notice() -> str:
    return _("[This result is hidden, as it is for a reviewer to pass on.]")
