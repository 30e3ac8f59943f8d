"""Approving or rejecting several items: a confirmation, and then a report on each."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from approvals import bulk, services
from approvals.bulk import BulkAction
from approvals.views.inbox import listing_of
from approvals.views.pages import Request, by_script, page, typed_text
from workflows.errors import Invalid


@page
@require_POST
def confirm(request: Request) -> HttpResponse:
    """Changes nothing."""
    return _confirmation(request, *_posted(request))


@page
@require_POST
def apply(request: Request) -> HttpResponse:
    action, shown = _posted(request)
    reason = typed_text(request, "reason")
    try:
        services.require_comment(reason)
        if not reason and bulk.needs_reason(bulk.foresee(request.user, shown, action), action):
            raise Invalid(_("Give a reason. Some of these workflows need one."))
    except Invalid as error:
        return _confirmation(request, action, shown, reason=reason, error=str(error))
    reports = bulk.decide_all(request.user, shown, action, reason)
    taken = [each.approval_id for each in reports if not each.error]
    context = {"action": action, "reports": reports, "taken": len(taken)}
    response = _show(request, "report", context | {"failed": len(reports) - len(taken)})
    return trigger_client_event(response, "bulk:answered", {"ids": taken})


def _posted(request: Request) -> tuple[BulkAction, dict[UUID, int]]:
    """Each item comes as `id:version`, as the page showed it."""
    try:
        pairs = [each.split(":") for each in request.POST.getlist("item")]
        shown = {UUID(key): int(version) for key, version in pairs}
    except ValueError:
        raise Invalid(_("This selection cannot be read. Select the items again.")) from None
    if not 0 < len(shown) <= bulk.MOST_ITEMS:
        raise Invalid(_("Select between 1 and %(most)d items.") % {"most": bulk.MOST_ITEMS})
    match request.POST.get("action", "").removesuffix("-selected"):
        case "approve":
            return "approve", shown
        case "reject":
            return "reject", shown
    raise Invalid(_("Choose to approve or to reject the selected items."))


def _confirmation(
    request: Request, action: BulkAction, shown: dict[UUID, int], **posted: str
) -> HttpResponse:
    foreseen = bulk.foresee(request.user, shown, action)
    included = [each.approval for each in foreseen if each.approval and not each.error]
    context = {
        "action": action,
        "included": included,
        "skipped": [each for each in foreseen if each.error],
        "totals": list(bulk.totals(included).items()),
        "without_amount": sum(not each.question.amounts() for each in included),
        "needs_reason": bulk.needs_reason(foreseen, action),
    }
    response = _show(request, "confirm", context | posted)
    if posted and not by_script(request):
        response.status_code = Invalid.status
    return response


def _show(request: Request, step: str, context: dict[str, Any]) -> HttpResponse:
    panel = f"approvals/bulk/{step}.html"
    context |= {"listing": listing_of(request), "panel": panel}
    return render(request, panel if by_script(request) else "approvals/inbox.html", context)
