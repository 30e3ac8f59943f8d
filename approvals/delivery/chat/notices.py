"""Queues a notice for each channel that should hear of a change, in that change's transaction."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from approvals.delivery.models import Channel, ChatNotice
from approvals.delivery.recipients import brought_in
from approvals.models import Approval
from approvals.models.rules import Rule
from approvals.signals import item_changed
from workflows.db import commits
from workflows.db.compiled import compiled
from workflows.models import Run
from workflows.signals import run_changed

Kind = ChatNotice.Kind


@receiver(item_changed)
def note_item(approval: Approval, event: str, data: dict[str, Any], **kwargs: Any) -> None:
    about = {"run_id": approval.run_id, "approval_id": approval.pk}
    waiting = _groups(rule for rule in approval.rules if rule.turn == "now")
    match event:
        case "created" | "reopened" | "rerouted":
            _note(Kind.NEW, lambda: waiting, **about)
        case "voted" if added := brought_in(approval):
            _note(
                Kind.NEW,
                lambda: _groups(added),
                not_before=approval.backers[-1].undo_until,
                **about,
            )
        case "passed_on":
            begun = [rule for rule in approval.rules if rule.describe() in data["stages"]]
            latest = approval.decisions.filter(void=False).last()
            _note(
                Kind.NEW, lambda: _groups(begun), not_before=latest and latest.undo_until, **about
            )
        case "escalated":
            _note(Kind.ESCALATED, lambda: waiting, **about)
        case "overdue":
            _note(Kind.OVERDUE, lambda: waiting, **about)
        case "stuck":
            _note(Kind.ATTENTION, lambda: waiting, **about)


@receiver(run_changed)
def note_run(run: Run, event: str, **kwargs: Any) -> None:
    def asked() -> set[int]:
        items = run.approvals.all()
        return _groups(rule for item in items for rule in item.rules if rule.has_had_turn)

    if event in Run.STUCK:
        _note(Kind.ATTENTION, asked, run_id=run.pk)


def _groups(rules: Iterable[Rule]) -> set[int]:
    return {group for rule in rules for group in rule.groups}


def _note(kind: ChatNotice.Kind, groups: Callable[[], Collection[int]], **about: Any) -> None:
    if channels := [(key, group) for key, group, kinds in _active() if kind in kinds]:
        told = {None, *groups()}
        commits.add(
            [
                ChatNotice(channel_id=key, kind=kind, **about)
                for key, group in channels
                if group in told
            ]
        )


@compiled
def _active() -> QuerySet[Channel, tuple[Any, ...]]:
    return Channel.objects.filter(active=True).order_by().values_list("pk", "group", "kinds")
