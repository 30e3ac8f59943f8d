"""The regions of the inbox and of the decided items."""

from django.contrib.auth.models import User
from django.db.models import Prefetch
from django.http import QueryDict
from django.utils.translation import gettext as _

from approvals.live.lists import capped_count, page_of
from approvals.live.regions import Content, as_id, region
from approvals.live.runs import BRIEF_DECISIONS, progress_of
from approvals.models import Approval
from approvals.people import roles_of
from approvals.runs import get_run
from approvals.services import may_decide, why_closed
from approvals.topics import INBOX
from workflows.errors import NotFound
from workflows.live import run_topic


@region("queue")
def queue(user: User, query: str) -> Content:
    items, roles = Approval.objects.visible_to(user).inbox(), roles_of(user)
    context = {
        "page": page_of(items.defer("error"), QueryDict(query)),
        "count": capped_count(items),
        "has_role": roles.is_admin or bool(roles.group_ids),
    }
    return Content(context, [INBOX])


@region("decided")
def decided(user: User, query: str) -> Content:
    items = Approval.objects.visible_to(user).archive()
    items = items.prefetch_related(Prefetch("decisions", BRIEF_DECISIONS))
    return Content({"page": page_of(items, QueryDict(query))}, [INBOX], rest_seconds=1)


@region("item-status")
def item_status(user: User, approval_id: str) -> Content:
    approval = _find(user, approval_id)
    return Content({"approval": approval}, [run_topic(approval.run_id)], rest_seconds=0.1)


@region("item")
def item(user: User, approval_id: str) -> Content:
    """What became of an item, and of its run since."""
    approval = _find(user, approval_id)
    context = {"approval": approval, "may_decide": may_decide(user, approval)}
    if not approval.is_pending:
        following = Approval.objects.visible_to(user).inbox().filter(run=approval.run_id).first()
        context |= progress_of(user, get_run(user, approval.run_id))
        context |= {"why_closed": why_closed(approval), "following": following}
    return Content(context, [run_topic(approval.run_id)], rest_seconds=0.1)


def _find(user: User, approval_id: str) -> Approval:
    """Unlike `get_approval`, this leaves the payload in the database."""
    items = Approval.objects.visible_to(user).prefetch_related("decisions")
    if found := items.filter(pk=as_id(approval_id)).first():
        return found
    raise NotFound(_("There is no such item, or you may not see it."))
