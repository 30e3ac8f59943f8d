"""A run's whole history as one JSON document, written piece by piece."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from django.db.models import Model, QuerySet

from approvals.audit.queries import DAMAGE
from approvals.models import Approval, AuditEntry, Comment, Decision
from approvals.users.accounts import name_of
from workflows.history import timeline
from workflows.lib.secret_values import masked
from workflows.models import Run

CHUNK_BYTES = 64 * 1024
ROWS_AT_ONCE = 200
RUN = (
    "id workflow key title status error traceback input state created_at status_at "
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
        "steps": _written(run.steps.all(), lambda each: _row(each, STEP)),
        "questions": _written(approvals, _question),
        "decisions": _written(decisions, lambda each: _row(each, DECISION)),
        "comments": _written(comments, lambda each: _row(each, "id approval by kind text at")),
        "audit": _written(trail, lambda each: each.content() | {"hash": each.hash}),
    }
    about = {
        "requester": run.requester and name_of(run.requester),
        "context": masked(run.context),
        "config": masked(run.config),
        "forks": list(run.forks.values_list("pk", flat=True)),
    }
    yield '{"run": ' + _dumps(_row(run, RUN) | about)
    for name, rows in lists.items():
        yield f',\n"{name}": ['
        for index, row in enumerate(rows):
            yield (",\n" if index else "\n") + _dumps(row)
        yield "]"
    yield "}\n"


def _written(rows: QuerySet[Any], write: Callable[[Any], Any]) -> Iterator[Any]:
    """A damaged row is named, and the rest follow. No cursor stays open between chunks."""

    def some(keys: list[Any]) -> list[Any]:
        try:
            return [write(each) for each in rows.filter(pk__in=keys)]
        except DAMAGE:
            if len(keys) > 1:
                return [each for key in keys for each in some([key])]
            rows.exists()  # For a lost database this raises too.
            return [{"id": keys[0], "unreadable": True}]

    every = list(rows.values_list("pk", flat=True))
    for start in range(0, len(every), ROWS_AT_ONCE):
        yield from some(every[start : start + ROWS_AT_ONCE])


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
