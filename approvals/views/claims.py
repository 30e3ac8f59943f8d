"""Claiming an item, assigning it and commenting on it."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django_htmx.http import trigger_client_event

from approvals.inbox import claims
from approvals.inbox.decide import get_approval
from approvals.inbox.filters import DECIDED, MINE
from approvals.views.base import Request, by_script, post_only_page, typed_text
from approvals.views.inbox import item_url, listing_of, open_item
from workflows.errors import Invalid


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
    added = claims.add_comment(request.user, approval_id, typed_text(request, "text"))
    context = {"approval": added.approval, "listing": listing_of(request)}
    return _stay(request, approval_id, render(request, "hitl/inbox/discuss.html", context))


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
