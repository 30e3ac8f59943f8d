"""A thread's questions as its clients get them, and as far as each may see them."""

from collections.abc import Collection
from typing import Any

from django.utils.translation import gettext as _

from approvals.inbox.hidden_results import payload_for
from approvals.models import Approval
from approvals.threads.callers import Caller
from workflows.models import Pause


def interrupts_for(caller: Caller, pause_ids: Collection[int]) -> list[tuple[Pause, Any]]:
    """Each pause with its interrupt. A breakpoint has none, and is left out."""
    if not pause_ids:
        return []
    asked = Approval.objects.filter(pause__in=pause_ids, pause__is_breakpoint=False)
    visible = set(asked.visible_to(caller.roles).values_list("pk", flat=True))
    items = asked.select_related("pause").prefetch_related("groups").order_by("pause_id")
    return [(item.pause, _interrupt(caller, item, item.pk in visible)) for item in items]


def _interrupt(caller: Caller, item: Approval, is_visible: bool) -> dict[str, Any]:
    pause = item.pause
    if not is_visible:
        return {"id": pause.resume_id, "value": _("This question is for someone else to see.")}
    schema = {"response_schema": pause.response_schema} if pause.response_schema else {}
    return {"id": pause.resume_id, "value": payload_for(caller.visitor, item), **schema}
