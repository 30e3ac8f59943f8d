"""Working on an item without answering it: claims, comments, snoozing and routing it again."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.models import Group
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe
from django_htmx.http import trigger_client_event

from approvals.display.files import inert_file
from approvals.inbox import claims, discussion, snoozing, staffing
from approvals.inbox.decide import get_approval, may_decide
from approvals.inbox.filters import DECIDED, MINE
from approvals.users.roles import roles_of
from approvals.views.base import Request, by_script, go_to, page, post_only_page, typed_text
from approvals.views.inbox import discussion_context, item_url, listing_of, open_item
from workflows.db import clock
from workflows.errors import Forbidden, Invalid


@post_only_page
def claim(request: Request, approval_id: UUID) -> HttpResponse:
    match request.POST.get("do"):
        case "claim" | "take-over" as wish:
            claims.claim(request.user, approval_id, take_over=wish == "take-over")
        case "release":
            claims.release(request.user, approval_id)
        case _unknown:
            raise Invalid(_("Choose to claim the item, release it or take it over."))
    return _stay(request, approval_id, HttpResponse(status=204))


@post_only_page
def assign(request: Request, approval_id: UUID) -> HttpResponse:
    claims.assign(request.user, approval_id, request.POST.get("to", ""))
    return _stay(request, approval_id, HttpResponse(status=204))


@post_only_page
def comment(request: Request, approval_id: UUID) -> HttpResponse:
    post = discussion.request_info if "ask" in request.POST else discussion.add_comment
    sent = request.FILES.getlist("files")[: discussion.MOST_FILES + 1]
    files = [(each.name or "", each.read(discussion.MOST_BYTES + 1)) for each in sent]
    approval = post(request.user, approval_id, typed_text(request, "text"), files).approval
    context: dict[str, Any] = {"approval": approval, "listing": listing_of(request)}
    context |= discussion_context(request, approval, may_decide(request.user, approval))
    return _stay(request, approval_id, render(request, "hitl/inbox/discuss.html", context))


@page
@require_safe
def attachment(request: Request, approval_id: UUID, attachment_id: UUID) -> HttpResponse:
    file = discussion.get_attachment(request.user, approval_id, attachment_id)
    return inert_file(file.name, bytes(file.content))


@post_only_page
def snooze(request: Request, approval_id: UUID) -> HttpResponse:
    """With no `hours`, it wakes the item."""
    if (hours := request.POST.get("hours")) is None:
        snoozing.snooze(request.user, approval_id, None)
        return _stay(request, approval_id, HttpResponse(status=204))
    span = timedelta(hours=int(hours) if hours.isdecimal() and len(hours) < 5 else 0)
    snoozing.snooze(request.user, approval_id, clock.now() + span)
    return _stay(request, approval_id, HttpResponse(status=204))


@page
@require_http_methods(["GET", "HEAD", "POST"])
def route_again(request: Request, approval_id: UUID) -> HttpResponse:
    approval = get_approval(request.user, approval_id)
    if not roles_of(request.user).is_admin:
        raise Forbidden(_("Only admins can do this."))
    if request.method == "POST":
        staffing.route_again(request.user, approval_id, request.POST.getlist("group"))
    if request.method == "POST" or not approval.trouble:
        return go_to(request, reverse("hitl:item", args=[approval_id]))
    groups = Group.objects.order_by("name").values_list("name", flat=True)
    return render(request, "hitl/inbox/route_again.html", {"approval": approval, "groups": groups})


@post_only_page
def take_next(request: Request) -> HttpResponse:
    listing = listing_of(request)
    # Everything in those two views is claimed or decided, so take from the whole inbox.
    among = listing.in_view("") if listing.view in (MINE, DECIDED) else listing
    if taken := claims.take_next(request.user, among.items(request.user)):
        return open_item(request, get_approval(request.user, taken.pk))
    message = _("No unclaimed item here needs you.")
    if by_script(request):
        return trigger_client_event(HttpResponse(status=204), "notice", {"text": message})
    messages.info(request, message)
    return redirect(reverse("hitl:inbox") + listing.suffix)


def _stay(request: Request, approval_id: UUID, for_script: HttpResponse) -> HttpResponse:
    """Stay on the item. Live regions show the change, and the forms keep their text."""
    if by_script(request):
        return trigger_client_event(for_script, "live:refresh")
    return redirect(item_url(request, approval_id))
