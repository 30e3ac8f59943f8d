"""Approving or rejecting several items: a confirmation, a report on each, and undoing it."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django_htmx.http import trigger_client_event

from approvals import conf
from approvals.display.last_answer import answers_to
from approvals.inbox import bulk
from approvals.inbox.bulk import BulkAction
from approvals.inbox.decide import require_comment
from approvals.models import Approval
from approvals.views.base import Request, by_script, post_only_page, typed_text
from approvals.views.inbox import listing_of
from workflows.errors import Invalid


@post_only_page
def confirm(request: Request) -> HttpResponse:
    """Show what a bulk action would do. It changes nothing."""
    return _confirmation(request, *_posted(request))


@post_only_page
def apply(request: Request) -> HttpResponse:
    action, shown = _posted(request)
    reason = typed_text(request, "reason")
    try:
        require_comment(reason)
        if not reason and bulk.needs_reason(bulk.foresee(request.user, shown, action), action):
            raise Invalid(_("Give a reason. Some of these workflows need one."))
    except Invalid as error:
        return _confirmation(request, action, shown, reason=reason, error=str(error))
    reports = bulk.decide_all(request.user, shown, action, reason, conf.UNDO_SECONDS.value)
    response = _report(request, action, reports)
    return trigger_client_event(response, "bulk:answered", {"ids": [a.pk for a in _taken(reports)]})


@post_only_page
def undo(request: Request) -> HttpResponse:
    reports = bulk.undo_all(request.user, numbered_items(request, "vote"))
    back = _taken(reports)
    about = {"ids": [each.pk for each in back], "select": [f"{a.pk}:{a.version}" for a in back]}
    return trigger_client_event(_report(request, "undo", reports), "item:undone", about)


@post_only_page
def send_now(request: Request) -> HttpResponse:
    """End the wait to undo a bulk action. Votes that wait for other people can still be undone."""
    reports = bulk.send_all(request.user, numbered_items(request, "vote"))
    if not by_script(request):
        return redirect(reverse("hitl:inbox") + listing_of(request).suffix)
    items = [each.approval for each in reports if each.approval]
    context = {"answers": answers_to(request.user, items), "listing": listing_of(request)}
    return render(request, "hitl/inbox/last.html", context)


def numbered_items(request: Request, name: str) -> dict[UUID, int]:
    """Read posted `id:number` pairs. The number is an item's version or a decision's id."""
    try:
        pairs = [each.split(":") for each in request.POST.getlist(name)]
        found = {UUID(key): int(number[:18]) for key, number in pairs}
    except ValueError:
        raise Invalid(_("This selection cannot be read. Select the items again.")) from None
    if not 0 < len(found) <= bulk.MOST_ITEMS:
        raise Invalid(_("Select between 1 and %(most)d items.") % {"most": bulk.MOST_ITEMS})
    return found


def _taken(reports: list[bulk.Report]) -> list[Approval]:
    return [each.approval for each in reports if each.approval and not each.error]


def _report(request: Request, action: str, reports: list[bulk.Report]) -> HttpResponse:
    taken = _taken(reports)
    context = {"reports": reports, "taken": len(taken), "failed": len(reports) - len(taken)}
    return _show(
        request, "report", context | {"action": action, "answers": answers_to(request.user, taken)}
    )


def _posted(request: Request) -> tuple[BulkAction, dict[UUID, int]]:
    shown = numbered_items(request, "item")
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
    included = _taken(foreseen)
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
    panel = f"hitl/inbox/bulk/{step}.html"
    context |= {"listing": listing_of(request), "panel": panel, "swaps": by_script(request)}
    return render(request, panel if by_script(request) else "hitl/inbox/inbox.html", context)
