"""Taking one's answer back, and sending it without the wait."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django_htmx.http import trigger_client_event

from approvals.inbox import undo as undoing
from approvals.inbox.decide import get_approval
from approvals.views.base import Request, by_script, post_only_page
from approvals.views.bulk import numbered_items
from approvals.views.inbox import item_url, open_item
from workflows.errors import Invalid


@post_only_page
def undo(request: Request) -> HttpResponse:
    """Opens the item again. The answer before it comes into sight, if that can be undone too."""
    approval_id, decision_id = _posted(request)
    undoing.undo(request.user, approval_id, decision_id)
    response = open_item(request, get_approval(request.user, approval_id), answered=True)
    return trigger_client_event(response, "item:undone", {"ids": [approval_id]})


@post_only_page
def send_now(request: Request) -> HttpResponse:
    approval_id, decision_id = _posted(request)
    undoing.send_now(request.user, approval_id, decision_id)
    if by_script(request):
        return trigger_client_event(HttpResponse(status=204), "live:refresh")
    return redirect(item_url(request, approval_id))


def _posted(request: Request) -> tuple[UUID, int]:
    if len(votes := numbered_items(request, "vote")) > 1:
        raise Invalid(_("Name one answer."))
    return votes.popitem()
