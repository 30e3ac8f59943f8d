"""Queues a notice for each channel that should hear of a change, in that change's transaction."""

from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from approvals.delivery.models import Channel, ChatNotice
from approvals.delivery.recipients import brought_in, stages_begun
from approvals.models import Approval
from approvals.models.rules import Rule
from approvals.signals import item_changed
from workflows.db import commits
from workflows.db.compiled import compiled
from workflows.models import Run
from workflows.signals import run_changed

Kind = ChatNotice.Kind
# By an item's event: what is told to the groups whose turn it is.
TO_THOSE_ASKED = {
    **dict.fromkeys(["created", "reopened", "rerouted"], Kind.NEW),
    "escalated": Kind.ESCALATED,
    "overdue": Kind.OVERDUE,
    "stuck": Kind.ATTENTION,
}


@receiver(item_changed)
def note_item(approval: Approval, event: str, data: dict[str, Any], **kwargs: Any) -> None:
    about = {"run_id": approval.run_id, "approval_id": approval.pk}
    if event in TO_THOSE_ASKED:
        asked = [rule for rule in approval.rules if rule.turn == "now"]
        _note(TO_THOSE_ASKED[event], asked, **about)
    elif event == "voted" and (added := brought_in(approval)):
        _note(Kind.NEW, added, not_before=approval.backers[-1].undo_until, **about)
    elif event == "passed_on":
        begun, not_before = stages_begun(approval, data)
        _note(Kind.NEW, begun, not_before=not_before, **about)


@receiver(run_changed)
def note_run(run: Run, event: str, **kwargs: Any) -> None:
    if event in Run.STUCK:
        items = run.approvals.only("run", "frozen_rules")
        asked = [rule for item in items for rule in item.rules if rule.has_had_turn]
        _note(Kind.ATTENTION, asked, run_id=run.pk)


def _note(kind: ChatNotice.Kind, rules: list[Rule], **about: Any) -> None:
    groups = {None, *(group for rule in rules for group in rule.groups)}
    told = [key for key, group, kinds in _active() if kind in kinds and group in groups]
    commits.add([ChatNotice(channel_id=key, kind=kind, **about) for key in told])


@compiled
def _active() -> QuerySet[Channel, tuple[Any, ...]]:
    return Channel.objects.filter(active=True).order_by().values_list("pk", "group", "kinds")
