"""Checks a person's rights on a run, and then acts. Pages and the API call these functions."""

from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from approvals.inbox.hidden_results import readable
from approvals.models import Approval
from approvals.users.roles import Roles, Visitor, roles_of
from workflows.db.compiled import compiled
from workflows.db.user_model import User
from workflows.errors import Forbidden, NotFound
from workflows.models import Run
from workflows.models.runs import RunQuerySet
from workflows.runs import control
from workflows.runs import start as run_start


def visible_runs(user: Visitor | Roles) -> RunQuerySet:
    roles = roles_of(user)
    if roles.reads_everything:
        return Run.objects.all()
    theirs = Q(Exists(Approval.objects.routed_to(user).filter(run=OuterRef("pk"))))
    if roles.is_requester:
        theirs |= Q(requester=roles.requester_id)
    return Run.objects.filter(theirs)


def get_run(user: Visitor, run_id: UUID) -> Run:
    if found := _visible_run(roles_of(user), run_id=run_id):
        return found[0]
    raise NotFound(_("There is no such run, or you may not see it."))


@compiled
def _visible_run(roles: Roles, *, run_id: UUID) -> RunQuerySet:
    return visible_runs(roles).filter(pk=run_id).order_by()


@compiled
def _asking(roles: Roles, *, run_id: UUID) -> QuerySet[Approval, UUID]:
    items = Approval.objects.decidable_by(roles).pending().filter(run=run_id)
    return items.order_by().values_list("pk", flat=True)


def state_for(user: Visitor, run: Run) -> Any:
    """The run's state as this person may read it. Show this, never `run.state`."""
    return readable(user, run.pk, run.state)


def owns(user: Visitor, run: Run) -> bool:
    roles = roles_of(user)
    return roles.is_admin or (roles.is_requester and run.requester_id == user.pk)


def may_cancel(user: Visitor, run: Run) -> bool:
    return owns(user, run) or bool(_asking(roles_of(user), run_id=run.pk))


def require_requester(user: Visitor) -> None:
    if not roles_of(user).may_start:
        raise Forbidden(_("Only requesters and admins can start runs."))


def start(
    user: User,
    workflow: str,
    input: Any,
    *,
    key: str | None = None,
    context: Any = None,
    config: Any = None,
) -> tuple[Run, bool]:
    """Return the run, and whether it is new."""
    require_requester(user)
    run, new = run_start.start_run(
        workflow, input, key=key, context=context, config=config, requester=user
    )
    if not new and not visible_runs(user).filter(pk=run.pk).exists():
        raise run_start.KeyTaken(key or "")
    return run, new


def send_message(user: User, run_id: UUID, input: Any) -> Run:
    if not owns(user, get_run(user, run_id)):
        raise Forbidden(_("Only the person who started this run can continue it."))
    return control.continue_run(run_id, input, actor=user)


@transaction.atomic
def cancel(user: User, run_id: UUID, reason: str = "") -> Run:
    get_run(user, run_id)
    # Under the lock, as a reviewer's right to cancel ends when the item is decided.
    if not may_cancel(user, Run.objects.lock(run_id)):
        raise Forbidden(_("You may cancel your own runs, and runs that wait for your decision."))
    return control.cancel_run(run_id, reason=reason, actor=user)


def retry(user: User, run_id: UUID) -> Run:
    require_admin(user, run_id)
    return control.retry_run(run_id, actor=user)


def ask_again(user: User, run_id: UUID) -> Run:
    require_admin(user, run_id)
    return control.ask_again(run_id, actor=user)


def require_admin(user: User, run_id: UUID) -> None:
    get_run(user, run_id)
    if not roles_of(user).is_admin:
        raise Forbidden(_("Only admins can do this."))
