"""What people may see of imported files, and what became of their rows."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from approvals.models import Decision
from approvals.runs.actions import state_for
from approvals.users.roles import Visitor, roles_of
from workflows.db.user_model import User
from workflows.errors import Forbidden, NotFound
from workflows.imports import start as import_start
from workflows.lib.csv_export import write_csv
from workflows.models import Batch, BatchRow

CHUNK = 500
MOST_FIELDS = 100
OWN_COLUMNS = ["row", "key", "run", "status", "decided_by", "decided_at", "error"]


def visible_batches(user: Visitor) -> QuerySet[Batch]:
    roles, batches = roles_of(user), Batch.objects.defer("rows")
    if roles.reads_everything:
        return batches
    return batches.filter(requester=user.pk) if roles.is_requester else batches.none()


def get_batch(user: Visitor, batch_id: UUID) -> Batch:
    if batch := visible_batches(user).filter(pk=batch_id).first():
        return batch
    raise NotFound(_("There is no such import, or you may not see it."))


def may_confirm(user: Visitor, batch: Batch) -> bool:
    """Only the uploader may start an import, as its runs will be in their name."""
    return roles_of(user).may_start and batch.requester_id == user.pk


def confirm(user: User, batch_id: UUID) -> None:
    if not may_confirm(user, batch := get_batch(user, batch_id)):
        raise Forbidden(_("Only the person who uploaded this file can start it."))
    import_start.confirm(batch)


def outcomes_csv(user: User, batch: Batch) -> Iterator[bytes]:
    """A line for each row, with the simple fields of its run's state."""
    # Runs that took different paths have different fields, so all are looked at first.
    found = {name: None for _row, state, _decided in _outcomes(user, batch) for name in state}
    fields = list(found)[:MOST_FIELDS]
    header = [*OWN_COLUMNS, *(f"state.{name}" if name in OWN_COLUMNS else name for name in fields)]
    lines = (
        [
            row.number,
            row.run.key,
            row.run_id,
            row.run.status,
            *decided,
            row.run.error,
            *map(state.get, fields),
        ]
        for row, state, decided in _outcomes(user, batch)
    )
    yield from write_csv(header, lines)


def _outcomes(user: User, batch: Batch) -> Iterator[tuple[BatchRow, dict[str, Any], list[str]]]:
    rows = batch.started.select_related("run").defer("run__input", "run__traceback")
    last = 0
    while chunk := list(rows.filter(pk__gt=last)[:CHUNK]):
        last = chunk[-1].pk
        votes = Decision.objects.filter(
            approval__run__in=[row.run_id for row in chunk], approval__status="decided", void=False
        )
        deciders, latest = defaultdict(list), {}
        for run_id, name, at in votes.values_list("approval__run", "by", "at"):
            deciders[run_id].append(name or "(deadline)")
            latest[run_id] = at.isoformat(timespec="seconds")
        for row in chunk:
            state = state_for(user, row.run)
            state = state if isinstance(state, dict) else {"result": state}
            simple = {
                k: v for k, v in state.items() if k == "result" or not isinstance(v, dict | list)
            }
            names = ", ".join(dict.fromkeys(deciders[row.run_id]))
            yield row, simple, [names, latest.get(row.run_id, "")]
