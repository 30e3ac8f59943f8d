"""Keeps the inbox in step with runs, inside the transactions that change them."""

from typing import Any

from django.apps import AppConfig
from django.contrib.auth.models import Group
from django.db import connections
from django.db.models.signals import post_migrate
from django.dispatch import receiver

from approvals.conf import GROUPS
from approvals.inbox import quorum, turns
from approvals.inbox.events import record_event
from approvals.inbox.given_forms import forms_of, give_form, takes_a_form
from approvals.models import Approval, Priority
from approvals.policies import matching
from approvals.questions import Question, kind_of, read
from approvals.questions.helpers import one_line
from approvals.search.words import search_text
from approvals.signals import item_drafted
from workflows import signals
from workflows.db import clock
from workflows.lib.values import column_text
from workflows.models import Pause


@receiver(signals.pause_opened)
def open_item(pause: Pause, **kwargs: Any) -> None:
    approval = Approval(run=pause.run, pause=pause, workflow=pause.run.workflow)
    question = read(approval.asked)
    item_drafted.send(Approval, approval=approval, question=question)
    if approval.known:
        question = read(approval.asked)
    if kind_of(question.kind).holds_nothing_up:
        approval.priority = Priority.LOW
    found = matching.matches_for(approval, question)
    kind = next((each.policy.kind for each in found if each.policy.kind and not each.problem), None)
    if kind and not kind_of(question.kind).is_ours:
        question = read(approval.asked, kind)

    _fill_columns(approval, question)
    approval.show_amount(question)
    matching.freeze(approval, found)
    turns.move(approval, quorum.standings(approval, []))
    approval.save_routing()
    rules = [rule.describe() for rule in approval.rules]
    about: dict[str, Any] = {"title": approval.title, "kind": question.kind, "node": pause.node}
    about |= {"kind": approval.kind, "form": approval.form} if approval.form else {}
    record_event(approval, "created", **about, payload=pause.payload, rules=rules)
    if kind_of(question.kind).binds_details and pause.position:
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
        # The proposal is gone. An open form that showed it must not now approve the original.
        approval.version += 1
    approval.status, approval.closed_at = Approval.Status.PENDING, None
    approval.error, approval.proposal = reason, None
    approval.show_amount(approval.question)
    turns.catch_up(approval)
    record_event(approval, "reopened", reason=reason)


@receiver(post_migrate)
def create_groups(sender: AppConfig, using: str, **kwargs: Any) -> None:
    if sender.name != "approvals":
        return
    if Group._meta.db_table in connections[using].introspection.table_names():
        for name in GROUPS:
            Group.objects.using(using).get_or_create(name=name)


def _fill_columns(approval: Approval, question: Question) -> None:
    """The copies that lists and the search read, so that they need not read the payload."""
    pause = approval.pause
    approval.kind, approval.admins_only = question.kind, question.admins_only
    approval.node = column_text(pause.node, 200)
    if takes_a_form(question.kind):
        give_form(approval, forms_of(workflow=approval.workflow))
    approval.translate(lambda: _lines(approval.read_question()))
    others = approval.translations
    shown = None if kind_of(question.kind).hides_result else pause.payload
    approval.search = search_text(
        approval.title, pause.run.title, pause.run.workflow, question.summary, others, shown
    )


def _lines(question: Question) -> dict[str, str]:
    lines = {"title": question.title, "summary": question.summary}
    return {column: column_text(one_line(text), 200) for column, text in lines.items()}


def _close(approval: Approval, status: Approval.Status) -> None:
    approval.status, approval.closed_at = status, approval.closed_at or clock.now()
    approval.claimed_by = approval.claim_expires_at = approval.undo_until = None
    approval.save_routing()
    record_event(approval, "superseded" if status == Approval.Status.SUPERSEDED else "cancelled")


def _supersede_earlier_asks(approval: Approval) -> None:
    """Mark the earlier, decided items of the same `ask()` as superseded.

    It asks again only when the details have changed, and then ignores the earlier answer.
    """
    decided = approval.run.approvals.filter(kind=approval.kind, status=Approval.Status.DECIDED)
    for earlier in decided.select_related("pause"):
        if earlier.pause.task_id == approval.pause.task_id:
            _close(earlier, Approval.Status.SUPERSEDED)
