"""The queue, the open item beside it, and the decided items."""

from copy import copy
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe
from django_htmx.http import push_url, reswap, retarget, trigger_client_event

from approvals.config.blocking import may_block
from approvals.display.room import Room, inside, link_from
from approvals.forms.actions import actions_template, from_proposal, offers_of
from approvals.inbox import claims, discussion, proposals
from approvals.inbox.decide import get_approval, is_routed, may_decide
from approvals.inbox.filters import Listing
from approvals.inbox.given_forms import may_define
from approvals.inbox.hidden_results import question_for
from approvals.inbox.shared_reads import alone
from approvals.live.registry import as_id
from approvals.models import Approval
from approvals.runs.order_story import story_of_item
from approvals.users import accounts
from approvals.users.roles import roles_of
from approvals.views.base import Request, by_script, page
from workflows.models import Run

MOST_ASSIGNEES = 500


@page
@require_safe
def home(request: Request) -> HttpResponse:
    roles = roles_of(request.user)
    only_asks = roles.is_requester and not roles.reads_everything
    waiting = Approval.objects.pending()
    asked = waiting.visible_to(request.user).exclude(info_wanted_by="")
    if only_asks and not (waiting.decidable_by(request.user).exists() or asked.exists()):
        return redirect("hitl:runs")
    return redirect("hitl:inbox")


@page
@require_safe
def inbox(request: Request) -> HttpResponse:
    return render(request, "hitl/inbox/inbox.html", {"listing": listing_of(request)})


@page
@require_safe
def item(request: Request, approval_id: UUID) -> HttpResponse:
    approval = get_approval(request.user, approval_id)
    last = as_id(request.GET["last"]) if request.GET.get("last") else None
    if by_script(request):
        return open_item(request, approval, last=last, answered=last is not None)
    return _render(request, _context(request, approval) | {"last": last})


@page
@require_safe
def decided(request: Request) -> HttpResponse:
    return render(request, "hitl/inbox/decided.html", {"listing": listing_of(request)})


def listing_of(request: Request) -> Listing:
    """The list's filters. They can change while an item stays open, so htmx's current URL wins."""
    query = request.GET.urlencode()
    if by_script(request) and (address := request.headers.get("HX-Current-URL")):
        query = _query_of(address)
    elif request.method == "POST" and not query:
        query = _query_of(request.headers.get("Referer", ""))
    return Listing.read(query)


def item_url(request: Request, approval_id: UUID, last: UUID | None = None) -> str:
    query = "&".join(filter(None, [listing_of(request).query, f"last={last}" if last else ""]))
    return reverse("hitl:item", args=[approval_id]) + (query and f"?{query}")


def open_item(request: Request, approval: Approval, **more: Any) -> HttpResponse:
    """Go to an item. `last` is the one to keep in sight above it."""
    url = item_url(request, approval.pk, more.get("last"))
    if not by_script(request):
        return redirect(url)
    response = _render(request, _context(request, approval) | more)
    # htmx looks for a new target from the element that asked, and a row may have left its list.
    if request.headers.get("HX-Target") != "pane":
        retarget(response, "#pane")
    return push_url(reswap(response, "innerHTML"), url)


def move_on(request: Request, approval_id: UUID) -> HttpResponse:
    """After an answer: open the next item, or stay if there is none."""
    done = get_approval(request.user, approval_id)
    following = listing_of(request).next_after(request.user, done)
    shown = get_approval(request.user, following.pk) if following else done
    last = done.pk if following else None
    response = open_item(request, shown, answered=True, last=last, stays=not following)
    return trigger_client_event(response, "item:answered", {"id": done.pk})


def show_item(request: Request, approval: Approval, **posted: Any) -> HttpResponse:
    """`posted` is a form to show again. It is shown on a closed item too, to keep its text."""
    sent = request.POST.get("version")
    if posted and sent != str(approval.version):
        # The forms keep the version that their reader saw. Only "reload" hands out the new one.
        approval = copy(approval)
        approval.version = int(sent) if sent and sent.isdecimal() and len(sent) < 10 else 0
        posted["typed"] = [
            (name, text)
            for name, texts in request.POST.lists()
            for text in texts
            if name not in ("csrfmiddlewaretoken", "version", "confirmed")
        ]
    return show_current(request, approval, **posted)


def show_current(request: Request, approval: Approval, **posted: Any) -> HttpResponse:
    return _render(request, _context(request, approval, **posted))


def _context(request: Request, approval: Approval, **posted: Any) -> dict[str, Any]:
    # Its run is only asked for the requester, and the state may be large.
    approval.run = Run.objects.brief().get(pk=approval.run_id)
    question, theirs = question_for(request.user, approval), may_decide(request.user, approval)
    context: dict[str, Any] = {
        "approval": approval,
        "question": question,
        "body_template": [question.template, "hitl/inbox/parts.html"],
        "listing": listing_of(request),
        "seen": f"{approval.pk}?seen={proposals.stamp(approval)}",
        **discussion_context(request, approval, theirs),
        "may_block": approval.is_pending and theirs and may_block(request.user, approval),
        "story": story_of_item(request.user, approval),
        "may_snooze": approval.is_pending and theirs,
        "may_define_form": approval.is_pending and may_define(request.user, approval),
    }
    if approval.is_pending and theirs:
        context["assignees"] = accounts.names_of(claims.eligible(approval))[:MOST_ASSIGNEES]
    if not posted and not (approval.is_pending and theirs):
        return context
    offers = posted.get("offers") or offers_of(question, refused=approval.refused)
    offers = from_proposal(offers, approval)
    if proposals.departs(approval) and proposals.approve_backs_it(question):
        for offer in offers:
            if offer.action.name == "approve":
                label = _("Approve the proposed answer")
                offer.action = replace(offer.action, label=label, help="")
    return context | posted | {"actions_template": actions_template(question), "offers": offers}


def discussion_context(request: Request, approval: Approval, may_answer: bool) -> dict[str, bool]:
    routed = may_answer or (approval.has_seats and is_routed(request.user, approval))
    asks = may_answer and approval.is_pending and approval.run.requester_id != request.user.pk
    return {
        "is_routed": routed,
        "may_comment": routed or discussion.is_requester(request.user, approval),
        "may_ask": asks and discussion.can_be_asked(approval),
    }


def _render(request: Request, context: dict[str, Any]) -> HttpResponse:
    template = "hitl/inbox/pane.html" if by_script(request) else "hitl/inbox/inbox.html"
    approval = context["approval"]
    # A post draws an item too, so its values link to the item's own address.
    with inside(Room(link_from(reverse("hitl:item", args=[approval.pk])))):
        return alone(lambda: render(request, template, context))


def _query_of(address: str) -> str:
    try:
        return urlsplit(address).query
    except ValueError:
        return ""
