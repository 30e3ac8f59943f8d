"""Queues a webhook delivery for each endpoint that wants a change, in that change's transaction."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.db.models import QuerySet
from django.dispatch import receiver

from approvals.delivery.links import base_url, path_to
from approvals.delivery.models import Delivery, Endpoint, Event
from approvals.delivery.webhooks import holds
from approvals.inbox.events import is_final_decision
from approvals.inbox.hidden_results import payload_for
from approvals.models import Approval
from approvals.questions import kind_of
from approvals.signals import item_changed
from workflows.db import clock, commits
from workflows.db.compiled import compiled
from workflows.lib import strict_json
from workflows.lib.values import jsonable
from workflows.models import Run
from workflows.signals import run_changed

EVENTS = frozenset(Event.values)


@receiver(item_changed)
def queue_item(approval: Approval, event: str, **kwargs: Any) -> None:
    if event == "created":
        _queue(Event.APPROVAL_CREATED.value, approval.workflow, lambda: _item(approval))
    elif is_final_decision(approval, event):
        _queue(Event.APPROVAL_DECIDED.value, approval.workflow, lambda: _item(approval))


@receiver(run_changed)
def queue_run(run: Run, event: str, **kwargs: Any) -> None:
    _queue(f"run.{event}", run.workflow, lambda: _run(run))


def _queue(event: str, workflow: str, describe: Callable[[], dict[str, Any]]) -> None:
    if event not in EVENTS:
        return
    if endpoints := [each for each in _listening() if each.wants(event, workflow)]:
        stamp = clock.now().isoformat()
        body = strict_json.dumps({"type": event, "timestamp": stamp, "data": describe()})
        about = {"event": event, "workflow": workflow, "body": body}
        commits.add([Delivery(endpoint=each, **about) for each in endpoints])


@compiled
def _listening() -> QuerySet[Endpoint]:
    return holds.keeping_events().defer("url", "secret")


def _item(approval: Approval) -> dict[str, Any]:
    """An item's `data`, with the API's field names.

    Where it reviews a tool's result, values and comments are left out, as they may quote it.
    """
    secret = kind_of(approval.kind).hides_result
    return {
        "id": str(approval.pk),
        "run": str(approval.run_id),
        "workflow": approval.workflow,
        "node": approval.node,
        "status": str(approval.status),
        "version": approval.version,
        "kind": approval.kind,
        "title": approval.title,
        "payload": payload_for(AnonymousUser(), approval),
        "decisions": [
            {
                "by": each.by or None,
                "action": each.action,
                "value": None if secret else each.value,
                "comment": "" if secret else each.comment,
                "at": jsonable(each.at),
                "for": each.for_name or None,
                "counted": each.counted,
                "idle": each.idle or None,
                "reason": each.reason or None,
            }
            for each in approval.decisions.filter(void=False)
        ],
        "created_at": jsonable(approval.created_at),
        "run_key": approval.run.key,
        "url": _link("hitl:item", approval),
    }


def _run(run: Run) -> dict[str, Any]:
    """A run's `data`. Its state is left out, as that can be large or hold a result under review."""
    return {
        "id": str(run.pk),
        "workflow": run.workflow,
        "key": run.key,
        "status": str(run.status),
        "error": run.error or None,
        "usage": {
            "input_tokens": run.input_tokens,
            "output_tokens": run.output_tokens,
            "steps": run.step_count,
        },
        "created_at": jsonable(run.created_at),
        "url": _link("hitl:run", run),
    }


def _link(page: str, subject: Approval | Run) -> str | None:
    return base + path_to(page, subject.pk) if (base := base_url()) else None
