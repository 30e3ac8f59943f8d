"""What people may see of runs and do to them. Pages and the API call these, not `workflows`."""

from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext as _

from approvals.models import Approval
from approvals.people import Visitor, roles_of
from approvals.secrecy import readable
from workflows import services, starting
from workflows.errors import Forbidden, NotFound
from workflows.models import Run
from workflows.models.runs import RunQuerySet


def visible_runs(user: Visitor) -> RunQuerySet:
    roles = roles_of(user)
    if roles.reads_everything:
        return Run.objects.all()
    theirs = Q(Exists(Approval.objects.routed_to(user).filter(run=OuterRef("pk"))))
    if roles.is_requester:
        theirs |= Q(requester=user.pk)
    return Run.objects.filter(theirs)


def get_run(user: Visitor, run_id: UUID) -> Run:
    if run := visible_runs(user).filter(pk=run_id).first():
        return run
    raise NotFound(_("There is no such run, or you may not see it."))


def state_for(user: Visitor, run: Run) -> Any:
    """The run's state as this person may read it. Show this, never `run.state`."""
    return readable(user, run.pk, run.state)


def owns(user: Visitor, run: Run) -> bool:
    roles = roles_of(user)
    return roles.is_admin or (roles.is_requester and run.requester_id == user.pk)


def may_cancel(user: Visitor, run: Run) -> bool:
    return owns(user, run) or Approval.objects.routed_to(user).pending().filter(run=run).exists()


def require_requester(user: Visitor) -> None:
    if not roles_of(user).may_start:
        raise Forbidden(_("Only requesters and admins can start runs."))


def start(
    user: User, workflow: str, input: Any, *, key: str | None = None, context: Any = None
) -> tuple[Run, bool]:
    """Return the run, and whether it is new."""
    require_requester(user)
    run, new = starting.start_run(workflow, input, key=key, context=context, requester=user)
    if not new and not visible_runs(user).filter(pk=run.pk).exists():
        raise starting.KeyTaken(key or "")
    return run, new


def send_message(user: User, run_id: UUID, input: Any) -> Run:
    if not owns(user, get_run(user, run_id)):
        raise Forbidden(_("Only the person who started this run can continue it."))
    return services.continue_run(run_id, input, actor=user)


@transaction.atomic
def cancel(user: User, run_id: UUID, reason: str = "") -> Run:
    get_run(user, run_id)
    # Under the lock, as a reviewer's right to cancel ends when the item is decided.
    if not may_cancel(user, Run.objects.lock(run_id)):
        raise Forbidden(_("You may cancel your own runs, and runs that wait for your decision."))
    return services.cancel_run(run_id, reason=reason, actor=user)


def retry(user: User, run_id: UUID) -> Run:
    require_admin(user, run_id)
    return services.retry_run(run_id, actor=user)


def ask_again(user: User, run_id: UUID) -> Run:
    require_admin(user, run_id)
    return services.ask_again(run_id, actor=user)


def require_admin(user: User, run_id: UUID) -> None:
    get_run(user, run_id)
    if not roles_of(user).is_admin:
        raise Forbidden(_("Only admins can do this."))
