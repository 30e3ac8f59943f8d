"""Answering an item: its actions, agreeing to a proposal, and cancelling its run."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from approvals import conf
from approvals.config.blocking import reject_and_block
from approvals.forms.actions import Offer, from_proposal, offers_of
from approvals.forms.fields.base import RESHAPE
from approvals.inbox import quorum
from approvals.inbox.decide import decide, get_approval, may_decide, why_closed
from approvals.models import Approval, Decision
from approvals.questions.base import pick
from approvals.runs import actions as run_actions
from approvals.views.base import Request, by_script, post_only_page, show_again, typed_text
from approvals.views.inbox import move_on, show_current, show_item
from approvals.views.runs import reason_from
from workflows.errors import Conflict, Forbidden, Refused


@post_only_page
def post_decision(request: Request, approval_id: UUID) -> HttpResponse:
    approval = _theirs(request, approval_id)
    offers, offer = _posted(request, approval)
    try:
        _require_current(request, approval)
        if RESHAPE in request.POST:
            # The post only adds or removes a row. Pages send these by themselves, so it never
            # answers.
            return _again(request, approval, offers, offer, 200)
        if offer.form is not None and not offer.form.is_valid():
            return _again(request, approval, offers, offer, 200 if offer.form.reshaped else 422)
        if not offer.confirmed:
            offer.error = _("Not sent yet. Read the warning, then confirm or change your text.")
            return _again(request, approval, offers, offer, 422)
        (reject_and_block if "block" in request.POST else decide)(
            approval.pk,
            request.user,
            *offer.answer(),
            comment=typed_text(request, "comment"),
            version=approval.version,
            route=Decision.Route.WEB,
            undo_seconds=conf.UNDO_SECONDS.value,
            form_mark=approval.form_mark,
        )
    except Refused as error:
        offer.refuse(error)
        approval = get_approval(request.user, approval_id)
        return _again(request, approval, offers, offer, error.status)
    return move_on(request, approval_id)


@post_only_page
def preview(request: Request, approval_id: UUID) -> HttpResponse:
    """What the workflow would receive for the form as it stands. It changes nothing."""
    approval = _theirs(request, approval_id)
    offers, offer = _posted(request, approval)
    if by_script(request):
        return render(request, offer.preview_template, {"offer": offer})
    try:
        _require_current(request, approval)
    except Conflict as error:
        offer.refuse(error)
    return _again(request, approval, offers, offer, 200)


@post_only_page
def cancel(request: Request, approval_id: UUID) -> HttpResponse:
    """Cancel the item's run: the one way to refuse that is safe whatever the graph expects."""
    approval = _theirs(request, approval_id)
    try:
        _require_current(request, approval)
        run_actions.cancel(request.user, approval.run_id, reason_from(request))
    except Refused as error:
        reason = request.POST.get("reason", "")
        response = show_item(request, approval, cancel_error=str(error), reason=reason)
        return show_again(request, response, "cancel-run", error.status)
    return move_on(request, approval_id)


@post_only_page
def agree(request: Request, approval_id: UUID) -> HttpResponse:
    """Sends the proposal's own action and value. The version says which proposal was read."""
    approval = _theirs(request, approval_id)
    _require_current(request, approval)
    if not (proposal := quorum.proposal_of(approval)):
        raise Conflict(_("This item has changed since you opened it. Look at it again."))
    decide(
        approval.pk,
        request.user,
        proposal.action,
        proposal.value,
        comment=typed_text(request, "comment"),
        version=approval.version,
        route=Decision.Route.WEB,
        undo_seconds=conf.UNDO_SECONDS.value,
    )
    return move_on(request, approval_id)


@post_only_page
def reload(request: Request, approval_id: UUID) -> HttpResponse:
    """The current version, with what was typed into the old one. It changes nothing."""
    approval = _theirs(request, approval_id)
    if "reason" in request.POST:
        return show_current(request, approval, reason=request.POST["reason"])
    offers = offers_of(approval.question, request.POST, approval.refused)
    plain = next((each for each in offers if each.data is not None and each.form is None), None)
    return show_current(request, approval, offers=offers, plain=plain)


def _theirs(request: Request, approval_id: UUID) -> Approval:
    approval = get_approval(request.user, approval_id)
    if not may_decide(request.user, approval):
        raise Forbidden(_("You may read this item, but not decide it."))
    return approval


def _posted(request: Request, approval: Approval) -> tuple[list[Offer], Offer]:
    if request.POST.get("form_mark", "") != approval.form_mark:
        # Its fields may be gone, so the post cannot be shown again in the new form.
        raise Conflict(_("An admin has changed this item's answers. Reload it, and answer again."))
    offers = from_proposal(offers_of(approval.question, request.POST, approval.refused), approval)
    action = pick([offer.action for offer in offers], request.POST.get("action", ""))
    return offers, next(offer for offer in offers if offer.action is action)


def _require_current(request: Request, approval: Approval) -> None:
    """Refuse an out-of-date form before its fields are checked. `decide` checks this again."""
    if not approval.is_pending:
        raise Conflict(why_closed(approval))
    if request.POST.get("version") != str(approval.version):
        raise Conflict(_("This item has changed since you opened it. Look at it again."))


def _again(
    request: Request, approval: Approval, offers: list[Offer], offer: Offer, status: int
) -> HttpResponse:
    plain = offer if offer.form is None else None
    response = show_item(request, approval, offers=offers, plain=plain)
    return show_again(request, response, offer.form_id, status)
