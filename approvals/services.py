"""The Python API, for a project's own views, commands and tasks. docs/embedding.md describes it.

Each function joins the caller's transaction, and raises `Refused` if it changes nothing. Those for
runs check no role: the project's code decides who may call them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from django.apps import apps
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from approvals import audit
from approvals.inbox import decide as inbox
from approvals.inbox.decide import (
    MAX_COMMENT_LENGTH,
    SYSTEM,
    get_approval,
    lock_item,
    lock_pending,
    may_decide,
    require_comment,
    require_unclaimed,
    why_closed,
)
from approvals.models import Approval, Decision
from approvals.questions import NOTHING, kind_of
from approvals.runs.actions import state_for
from approvals.users.roles import Visitor
from workflows.db import sqlite
from workflows.db.user_model import User
from workflows.errors import Forbidden, Invalid, NotFound, Refused
from workflows.lib.values import as_sent, column_text
from workflows.models import Run
from workflows.runs import control, start

__all__ = [
    "MAX_COMMENT_LENGTH",
    "SYSTEM",
    "Outcome",
    "Refused",
    "Vote",
    "cancel_run",
    "decide",
    "find_run",
    "get_approval",
    "get_outcome",
    "lock_item",
    "lock_pending",
    "may_decide",
    "require_comment",
    "require_unclaimed",
    "start_run",
    "why_closed",
]

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Vote:
    """One person's part in a decision that the run was given."""

    node: str
    # The name of the person. None if a deadline gave the answer.
    by: str | None
    action: str
    value: Any
    comment: str
    at: datetime


@dataclass(frozen=True)
class Outcome:
    """Where a run stands. Until it has `ended`, its state may still change."""

    id: UUID
    status: str
    # As JSON, so a Decimal or a date is text.
    state: Any
    error: str | None
    decisions: list[Vote]

    @property
    def ended(self) -> bool:
        return self.status in Run.ENDED


def _called_by_a_program(service: Callable[P, T]) -> Callable[P, T]:
    return audit.via("api")(sqlite.writers_queue()(service))


@_called_by_a_program
def decide(
    approval_id: Approval | UUID | str,
    user: Visitor | None,
    action: str,
    value: Any = NOTHING,
    *,
    comment: str = "",
    version: int | str = 1,
    route: Decision.Route = Decision.Route.API,
    undo_seconds: float = 0,
) -> Approval:
    """Answer an item as `user`, with every check that the inbox makes."""
    # In the standalone desk, None has always meant the system, which needs nobody to agree. In a
    # project it would more likely be an account that a query did not find.
    if not _account(user) and not (user is None and apps.is_installed("hitl_site")):
        raise Forbidden(_("Only a person who is signed in can decide."))
    try:
        item = approval_id.pk if isinstance(approval_id, Approval) else UUID(str(approval_id))
        seen = int(version)
    except (TypeError, ValueError):
        raise Invalid(_("Give the item or its id, and its version as a number.")) from None
    return inbox.decide(
        item,
        _account(user),
        action,
        value if value is NOTHING else as_sent(value),
        comment=comment,
        version=seen,
        route=route,
        undo_seconds=undo_seconds,
    )


@_called_by_a_program
def start_run(
    workflow: str,
    input: Any,
    *,
    key: str | None = None,
    context: Any = None,
    config: Any = None,
    requester: Visitor | None = None,
) -> Run:
    """Queue a run. The same workflow, key and input again give the same run."""
    run, _is_new = start.start_run(
        workflow,
        as_sent(input),
        key=None if key is None else str(key),
        context=as_sent(context),
        config=as_sent(config),
        requester=_account(requester),
    )
    return run


def find_run(workflow: str, key: str) -> Run | None:
    return Run.objects.filter(workflow=workflow, key=column_text(str(key))).first()


def get_outcome(run: Run | UUID | str) -> Outcome:
    """Read afresh. As in a webhook, it leaves out a tool's result that is under review."""
    found = _stored(run)
    given = Decision.objects.filter(
        approval__run=found,
        approval__status=Approval.Status.DECIDED,
        approval__undo_until=None,
        void=False,
    )
    votes = [_vote(each) for each in given.select_related("approval")]
    state = state_for(AnonymousUser(), found)
    return Outcome(found.pk, found.status, state, found.error or None, votes)


@_called_by_a_program
def cancel_run(run: Run | UUID | str, *, reason: str = "", by: Visitor | None = None) -> Run:
    """End the run, and withdraw its items from the inbox."""
    return control.cancel_run(_stored(run).pk, reason=reason, actor=_account(by))


def _stored(run: Run | UUID | str) -> Run:
    try:
        return Run.objects.get(pk=run.pk if isinstance(run, Run) else run)
    except (Run.DoesNotExist, ValidationError):
        raise NotFound(_("There is no such run, or you may not see it.")) from None


def _account(user: Visitor | None) -> User | None:
    return user if user and user.is_authenticated else None


def _vote(decision: Decision) -> Vote:
    may_quote_result = kind_of(decision.approval.kind).hides_result
    value, comment = (None, "") if may_quote_result else (decision.value, decision.comment)
    name = decision.by or None
    return Vote(decision.approval.node, name, decision.action, value, comment, decision.at)
