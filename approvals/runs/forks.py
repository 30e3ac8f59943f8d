"""Who may read a run's history and fork it."""

from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from approvals.inbox.shared_reads import shared
from approvals.runs.actions import get_run, require_admin
from approvals.users.roles import Visitor, roles_of
from workflows.db.user_model import User
from workflows.errors import Forbidden
from workflows.history import forking
from workflows.models import Run


def readable_run(user: Visitor, run_id: UUID) -> Run:
    """The run, if this person may read its history."""
    run = shared(("run", roles_of(user), run_id), lambda: get_run(user, run_id))
    if not roles_of(user).reads_everything:
        raise Forbidden(_("History is for admins and auditors."))
    return run


def plan_fork(user: User, run_id: UUID, checkpoint_id: str, values: Any = None) -> forking.Plan:
    require_admin(user, run_id)
    return forking.plan_fork(run_id, checkpoint_id, values)


def fork(
    user: User, run_id: UUID, checkpoint_id: str, values: Any = None, fork_id: UUID | None = None
) -> Run:
    require_admin(user, run_id)
    return forking.fork_run(run_id, checkpoint_id, values, actor=user, fork_id=fork_id)
