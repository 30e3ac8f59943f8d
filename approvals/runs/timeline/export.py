"""A run's whole history as one JSON document, written piece by piece."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Model, QuerySet

from approvals.models import Approval, AuditEntry, Comment, Decision
from approvals.users.accounts import name_of
from workflows.history import timeline
from workflows.models import Run

CHUNK_BYTES = 64 * 1024
ROWS_AT_ONCE = 200
RUN = (
    "id workflow key title status error traceback input context state created_at status_at "
    "pruned_at forked_from forked_at replaces input_tokens output_tokens"
)
STEP = (
    "id path status task_id checkpoint_id started_at ended_at error traceback "
    "input_tokens output_tokens"
)
QUESTION = "id kind title node status version amount currency created_at due_at closed_at"
DECISION = (
    "id approval by route action label value comment version void at undone_at "
    "for_name delegation counted idle reason"
)


def whole_history(run: Run) -> Iterator[bytes]:
    held = bytearray()
    for piece in _pieces(run):
        held += piece.encode(errors="backslashreplace")
        if len(held) >= CHUNK_BYTES:
            yield bytes(held)
            held.clear()
    if held:
        yield bytes(held)


def _pieces(run: Run) -> Iterator[str]:
    approvals = run.approvals.select_related("pause")
    decisions = Decision.objects.filter(approval__run=run)
    comments = Comment.objects.filter(approval__run=run)
    trail = AuditEntry.objects.filter(run_id=run.pk)
    lists: dict[str, Iterable[Any]] = {
        "checkpoints": (each.as_json() for each in timeline.read_all(run.pk)),
        "steps": (_row(each, STEP) for each in _in_batches(run.steps.all())),
        "questions": (_question(each) for each in _in_batches(approvals)),
        "decisions": (_row(each, DECISION) for each in _in_batches(decisions)),
        "comments": (_row(c, "id approval by kind text at") for c in _in_batches(comments)),
        "audit": (each.content() | {"hash": each.hash} for each in _in_batches(trail)),
    }
    about = {
        "requester": run.requester and name_of(run.requester),
        "forks": list(run.forks.values_list("pk", flat=True)),
    }
    yield '{"run": ' + _dumps(_row(run, RUN) | about)
    for name, rows in lists.items():
        yield f',\n"{name}": ['
        for index, row in enumerate(rows):
            yield (",\n" if index else "\n") + _dumps(row)
        yield "]"
    yield "}\n"


def _in_batches(rows: QuerySet[Any]) -> Iterator[Any]:
    """Not `iterator()`: a download must keep no cursor open between its chunks."""
    keys = list(rows.values_list("pk", flat=True))
    for start in range(0, len(keys), ROWS_AT_ONCE):
        yield from rows.filter(pk__in=keys[start : start + ROWS_AT_ONCE])


def _question(approval: Approval) -> dict[str, Any]:
    pause = approval.pause
    return _row(approval, QUESTION) | {
        "path": pause.path,
        "checkpoint": pause.tasks[0][1] if pause.tasks else None,
        "payload": pause.payload,
        "policies": [rule.describe() for rule in approval.rules],
    }


def _row(row: Model, names: str) -> dict[str, Any]:
    return {name: row.serializable_value(name) for name in names.split()}


def _dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=_as_text)


def _as_text(value: Any) -> str:
    return str(value.isoformat() if hasattr(value, "isoformat") else value)
