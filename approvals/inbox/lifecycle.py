"""Keeps the inbox in step with runs, inside the transactions that change them."""

from typing import Any

from django.apps import AppConfig
from django.contrib.auth.models import Group
from django.db import connections
from django.db.models.signals import post_migrate
from django.dispatch import receiver
from django.utils import timezone

from approvals.inbox.events import record_event
from approvals.inbox.hidden_results import SECRET_KIND
from approvals.models import Approval
from approvals.policies import matching
from approvals.questions import OWN_KINDS, Asked, Question, read
from approvals.questions.helpers import one_line
from approvals.search.words import search_text
from approvals.users.roles import GROUPS
from workflows import signals
from workflows.lib.values import column_text
from workflows.models import Pause


@receiver(signals.pause_opened)
def open_item(pause: Pause, **kwargs: Any) -> None:
    asked = Asked.at(pause)
    question = read(asked)
    if question.kind == "fork":
        found = matching.matches(pause.run.workflow, None, matching.subjects_of_fork(pause.payload))
    else:
        subjects = matching.subjects_of(pause.payload, question)
        found = matching.matches(pause.run.workflow, pause.node, subjects)
    kind = next((each.policy.kind for each in found if each.policy.kind and not each.problem), None)
    if kind and question.kind not in OWN_KINDS:
        question = read(asked, kind)

    approval = _draft(pause, question)
    approval.show_amount(question)
    matching.freeze(approval, found)
    approval.save_routing()
    rules = [rule.describe() for rule in approval.rules]
    about: dict[str, Any] = {"title": approval.title, "kind": question.kind, "node": pause.node}
    record_event(approval, "created", **about, payload=pause.payload, rules=rules)
    if question.kind == "ask" and pause.position:
        _supersede_earlier_asks(approval)


@receiver(signals.pause_withdrawn)
def withdraw_item(pause: Pause, **kwargs: Any) -> None:
    approval = Approval.objects.get(pause=pause)
    if pause.status == Pause.Status.SUPERSEDED:
        _close(approval, Approval.Status.SUPERSEDED)
    elif approval.is_pending or approval.undo_until:
        approval.decisions.update(void=True)
        _close(approval, Approval.Status.CANCELLED)


@receiver(signals.answer_refused)
def reopen_item(pause: Pause, reason: str, **kwargs: Any) -> None:
    approval = Approval.objects.get(pause=pause)
    if approval.decisions.filter(void=False).update(void=True) > 1:
        # Forms that showed the proposal must not now approve what it had replaced.
        approval.version += 1
    approval.status, approval.closed_at = Approval.Status.PENDING, None
    approval.error, approval.proposal = reason, None
    approval.show_amount(approval.question)
    approval.save_routing()
    record_event(approval, "reopened", reason=reason)


@receiver(post_migrate)
def create_groups(sender: AppConfig, using: str, **kwargs: Any) -> None:
    if sender.name != "approvals":
        return
    if Group._meta.db_table in connections[using].introspection.table_names():
        for name in GROUPS:
            Group.objects.using(using).get_or_create(name=name)


def _draft(pause: Pause, question: Question) -> Approval:
    approval = Approval(
        run=pause.run,
        pause=pause,
        admins_only=question.admins_only,
        kind=question.kind,
        workflow=pause.run.workflow,
        node=column_text(pause.node, 200),
    )
    approval.translate(lambda: _lines(approval.read_question()))
    others = approval.translations
    shown = None if question.kind == SECRET_KIND else pause.payload
    approval.search = search_text(
        approval.title, pause.run.title, pause.run.workflow, question.summary, others, shown
    )
    return approval


def _lines(question: Question) -> dict[str, str]:
    lines = {"title": question.title, "summary": question.summary}
    return {column: column_text(one_line(text), 200) for column, text in lines.items()}


def _close(approval: Approval, status: Approval.Status) -> None:
    approval.status, approval.closed_at = status, approval.closed_at or timezone.now()
    approval.claimed_by = approval.claim_expires_at = approval.undo_until = None
    approval.save_routing()
    record_event(approval, "superseded" if status == Approval.Status.SUPERSEDED else "cancelled")


def _supersede_earlier_asks(approval: Approval) -> None:
    """`ask()` only asks twice when the details changed, and then drops the earlier answer."""
    decided = Approval.objects.filter(run=approval.run, kind="ask", status=Approval.Status.DECIDED)
    for earlier in decided.select_related("pause"):
        if earlier.pause.task_id == approval.pause.task_id:
            _close(earlier, Approval.Status.SUPERSEDED)
