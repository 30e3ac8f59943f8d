"""Keeps the text to search in step with runs and items, in the transactions that change them."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.dispatch import receiver

from approvals.models import Approval, Comment, ItemText, RunText
from approvals.search import texts
from approvals.signals import item_changed
from workflows import signals
from workflows.db import commits
from workflows.db.compiled import compiled
from workflows.db.writes import update
from workflows.models import Run

# These change no text and no status. Any other event has the item read again.
WORDLESS = {
    *("claimed", "released", "lapsed", "assigned"),
    *("reminded", "escalated", "overdue", "delivered"),
    *("passed_on", "vote_lapsed", "stuck", "freed"),
}


@receiver(signals.runs_started)
def add_runs(runs: list[Run], **kwargs: Any) -> None:
    commits.add([RunText(run_id=run.pk, **texts.of_run(run)) for run in runs])


@receiver(signals.run_changed)
def follow_fork(run: Run, **kwargs: Any) -> None:
    """Index a fork again as it goes on. It is found by its state, which must match its page."""
    if run.forked_from_id and run.status not in Run.ACTIVE:
        update(RunText, {"run": run.pk}, **texts.of_run(Run.objects.get(pk=run.pk)))


@receiver(item_changed)
def follow_item(approval: Approval, event: str, **kwargs: Any) -> None:
    # Where one vote settles the item, "decided" follows in the same transaction.
    is_only_vote = event == "voted" and sum(rule.needed for rule in approval.rules) == 1
    if event in WORDLESS or is_only_vote:
        return
    if event == "created":
        _add_item(approval)
        return
    if event == "commented":
        # A comment takes no lock of its own, and must not overwrite a decision's words.
        Run.objects.lock(approval.run_id)
        approval = Approval.objects.get(pk=approval.pk)
    decisions, comments = list(approval.all_decisions()), _comments(approval_id=approval.pk)
    answers = texts.of_answers(approval, decisions, comments)
    update(ItemText, {"approval": approval.pk}, **answers)


def _add_item(approval: Approval) -> None:
    [input] = _input(run_id=approval.run_id)
    question = texts.of_question(approval, approval.run, input)
    commits.add(
        [ItemText(approval_id=approval.pk, **question, **texts.of_answers(approval, [], []))]
    )


@compiled
def _input(*, run_id: UUID) -> QuerySet[Run, Any]:
    return Run.objects.filter(pk=run_id).order_by().values_list("input", flat=True)


@compiled
def _comments(*, approval_id: UUID) -> QuerySet[Comment, str]:
    return Comment.objects.filter(approval=approval_id).values_list("text", flat=True)
