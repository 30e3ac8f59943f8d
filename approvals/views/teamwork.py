"""What an item's forms post to, other than its own actions: claims, comments and agreeing."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from approvals import agreement, services, teamwork
from approvals.live.listing import DECIDED
from approvals.models import Approval, Decision
from approvals.views.inbox import item_url, listing_of, move_on, open_item, show_current
from approvals.views.offers import offers_of
from approvals.views.pages import Request, by_script, page, typed_text
from workflows.errors import Conflict, Forbidden, Invalid


@page
@require_POST
def claim(request: Request, approval_id: UUID) -> HttpResponse:
    match request.POST.get("do"):
        case "claim" | "take-over" as wish:
            teamwork.claim(request.user, approval_id, take_over=wish == "take-over")
        case "release":
            teamwork.release(request.user, approval_id)
        case _unknown:
            raise Invalid(_("Choose to claim the item, release it or take it over."))
    return _stay(request, approval_id, HttpResponse(status=204))


@page
@require_POST
def assign(request: Request, approval_id: UUID) -> HttpResponse:
    teamwork.assign(request.user, approval_id, request.POST.get("to", ""))
    return _stay(request, approval_id, HttpResponse(status=204))


@page
@require_POST
def comment(request: Request, approval_id: UUID) -> HttpResponse:
    added = teamwork.add_comment(request.user, approval_id, typed_text(request, "text"))
    context = {"approval": added.approval, "listing": listing_of(request)}
    return _stay(request, approval_id, render(request, "approvals/discuss.html", context))


@page
@require_POST
def take_next(request: Request) -> HttpResponse:
    listing = listing_of(request)
    # Nothing in those two views is free to take.
    among = listing.in_view("") if listing.view in ("mine", DECIDED) else listing
    if taken := teamwork.take_next(request.user, among.items(request.user)):
        return open_item(request, services.get_approval(request.user, taken.pk))
    message = _("No unclaimed item here needs you.")
    if by_script(request):
        return trigger_client_event(HttpResponse(status=204), "notice", {"text": message})
    messages.info(request, message)
    return redirect(reverse("inbox") + listing.suffix)


@page
@require_POST
def agree(request: Request, approval_id: UUID) -> HttpResponse:
    """Sends the proposal's own action and value. The version says which proposal was read."""
    approval = services.get_approval(request.user, approval_id)
    _require_theirs(request, approval_id)
    if not approval.is_pending:
        raise Conflict(services.why_closed(approval))
    proposal = agreement.proposal_of(approval)
    if not proposal or request.POST.get("version") != str(approval.version):
        raise Conflict(_("This item has changed since you opened it. Look at it again."))
    services.decide(
        approval.pk,
        request.user,
        proposal.action,
        proposal.value,
        comment=typed_text(request, "comment"),
        version=approval.version,
        route=Decision.Route.WEB,
    )
    return move_on(request, approval_id)


@page
@require_POST
def reload(request: Request, approval_id: UUID) -> HttpResponse:
    """The current version, with what was typed into the old one. It changes nothing."""
    approval = services.get_approval(request.user, approval_id)
    _require_theirs(request, approval_id)
    if "reason" in request.POST:
        return show_current(request, approval, reason=request.POST["reason"])
    offers = offers_of(approval.question, request.POST, approval.refused)
    plain = next((each for each in offers if each.data is not None and each.form is None), None)
    return show_current(request, approval, offers=offers, plain=plain)


def _require_theirs(request: Request, approval_id: UUID) -> None:
    if not Approval.objects.routed_to(request.user).filter(pk=approval_id).exists():
        raise Forbidden(_("You may read this item, but not decide it."))


def _stay(request: Request, approval_id: UUID, for_script: HttpResponse) -> HttpResponse:
    """The regions show what changed, so the forms and what is typed in them are left alone."""
    if by_script(request):
        return trigger_client_event(for_script, "live:refresh")
    return redirect(item_url(request, approval_id))
