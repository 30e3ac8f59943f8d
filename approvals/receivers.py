"""Keeps the inbox in step with runs, inside the transactions that change them."""

from typing import Any

from django.apps import AppConfig
from django.contrib.auth.models import Group
from django.db import connections
from django.db.models.signals import post_migrate
from django.dispatch import receiver
from django.utils import timezone

from approvals.models import Approval
from approvals.people import GROUPS, REVIEWERS
from approvals.questions import Asked, read
from approvals.questions.common import one_line
from approvals.topics import announce
from workflows import signals
from workflows.models import Pause
from workflows.values import column_text, jsonable


@receiver(signals.pause_opened)
def open_item(pause: Pause, **kwargs: Any) -> None:
    question = read(Asked.at(pause))
    approval = Approval.objects.create(
        run=pause.run,
        pause=pause,
        admins_only=question.admins_only,
        kind=question.kind,
        workflow=pause.run.workflow,
        node=column_text(pause.node, 200),
        title=column_text(one_line(question.title), 200),
        summary=column_text(one_line(question.summary), 200),
        amount=jsonable(question.amount) or "",
        currency=column_text(question.currency, 20),
    )
    approval.groups.add(Group.objects.get_or_create(name=REVIEWERS)[0])
    announce(approval)
    if question.kind == "ask" and pause.position:
        # `ask()` only asks twice when the details changed, and then drops the earlier answer.
        asked = Approval.objects.filter(run=pause.run, kind="ask").exclude(pk=approval.pk)
        stale = [
            each.pk for each in asked.select_related("pause") if each.pause.task_id == pause.task_id
        ]
        Approval.objects.filter(pk__in=stale).update(status=Approval.Status.SUPERSEDED)


@receiver(signals.pause_withdrawn)
def withdraw_item(pause: Pause, **kwargs: Any) -> None:
    approval = Approval.objects.get(pause=pause)
    if pause.status == Pause.Status.SUPERSEDED:
        approval.status = Approval.Status.SUPERSEDED
    elif approval.is_pending:
        approval.status = Approval.Status.CANCELLED
    approval.closed_at = approval.closed_at or timezone.now()
    approval.save(update_fields=["status", "closed_at"])
    announce(approval)


@receiver(signals.answer_refused)
def reopen_item(pause: Pause, reason: str, **kwargs: Any) -> None:
    approval = Approval.objects.get(pause=pause)
    approval.decisions.update(void=True)
    approval.status, approval.closed_at, approval.error = Approval.Status.PENDING, None, reason
    approval.save(update_fields=["status", "closed_at", "error"])
    announce(approval)


@receiver(post_migrate)
def create_groups(sender: AppConfig, using: str, **kwargs: Any) -> None:
    if sender.name != "approvals":
        return
    if Group._meta.db_table in connections[using].introspection.table_names():
        for name in GROUPS:
            Group.objects.using(using).get_or_create(name=name)
