"""Adds to the audit trail, in the transaction of the change that it records."""

import contextlib
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any, Literal
from uuid import UUID

from django.db.models import QuerySet

from approvals.models import AuditEntry
from approvals.users.accounts import name_of
from workflows import conf as engine_conf
from workflows.db import clock, commits
from workflows.db.compiled import compiled
from workflows.db.statements import database, execute
from workflows.db.user_model import User
from workflows.lib.values import jsonable
from workflows.models import Run

Route = Literal["web", "admin", "api", "command", "system"]

# The "previous hash" of the first entry.
START = "0" * 64
CHAIN_LOCK = 0x4849544C_41554454
LOCK = (
    "SELECT set_config('idle_in_transaction_session_timeout', %s, true), pg_advisory_xact_lock(%s)"
)

_route: ContextVar[Route] = ContextVar("audit_route", default="system")


@contextlib.contextmanager
def via(route: Route) -> Iterator[None]:
    """Mark the entries made inside with their route, such as "web". The outermost call wins."""
    token = _route.set(route if _route.get() == "system" else _route.get())
    try:
        yield
    finally:
        _route.reset(token)


def entry(
    event: str,
    actor: User | None = None,
    *,
    run: Run | None = None,
    run_id: UUID | None = None,
    approval_id: UUID | None = None,
    workflow: str = "",
    data: dict[str, Any] | None = None,
) -> AuditEntry:
    return AuditEntry(
        actor=name_of(actor) if actor else "",
        route=_route.get(),
        event=event,
        workflow=run.workflow if run else workflow,
        run_id=run.pk if run else run_id,
        approval_id=approval_id,
        data=jsonable(data or {}),
    )


def record(event: str, actor: User | None = None, **about: Any) -> None:
    """Add one entry to the trail. It takes the arguments of `entry`."""
    append([entry(event, actor, **about)])


def append(entries: Sequence[AuditEntry]) -> None:
    """Save the entries: at the end of the `commits.commit` that is under way, or else now.

    That locks the trail until the transaction ends. To avoid deadlocks, lock any run first.
    """
    commits.add(entries, _chain)


def _chain(entries: list[AuditEntry]) -> None:
    lock()
    number, previous = _last_link()
    for each in entries:
        each.number = number = number + 1
        each.at = clock.now()
        each.hash = previous = each.hash_after(previous)


def next_number() -> int:
    """It holds while the trail is locked."""
    return _last_link()[0] + 1


def _last_link() -> tuple[int, str]:
    """The number and the hash that the next entry follows."""
    return (_latest() or [(0, START)])[0]


def lock() -> None:
    """Nobody else adds to the trail until this transaction ends. SQLite has one writer anyway."""
    if (db := database()).vendor == "postgresql":
        # The time-out keeps a frozen process from holding up every decision for good.
        patience = str(max(1000, int(engine_conf.LEASE_SECONDS.value * 1000)))
        execute(db, LOCK, [patience, CHAIN_LOCK])


@compiled
def _latest() -> QuerySet[AuditEntry, tuple[int, str]]:
    return AuditEntry.objects.order_by("-number").values_list("number", "hash")[:1]
