"""Starts runs, singly and in batches. A key makes starting safe to repeat."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from workflows import live, registry, signals
from workflows.errors import Conflict, Invalid, Problem
from workflows.models import Run
from workflows.values import column_text, same

MAX_KEY_LENGTH = 255
# Small enough that a decision never waits long for SQLite's one write lock.
BATCH_SIZE = 200


class KeyTaken(Conflict):
    def __init__(self, key: str) -> None:
        super().__init__(
            _("The key “%(key)s” already belongs to another run of this workflow.") % {"key": key}
        )


@dataclass(frozen=True)
class BatchResult:
    started: int
    existing: int


def draft_run(
    workflow: str,
    input: Any,
    *,
    key: str | None = None,
    context: Any = None,
    requester: User | None = None,
) -> Run:
    """A checked run that is not saved yet. Raises `Invalid` or `TooLarge`."""
    found = registry.get(workflow)
    found.inputs.check(input)
    found.inputs.check_context(context)
    if key is not None and (not key.strip() or column_text(key, MAX_KEY_LENGTH) != key):
        message = _("A key must be 1 to %(most)d characters of text.") % {"most": MAX_KEY_LENGTH}
        raise Invalid([Problem(("key",), message)])
    return Run(
        workflow=workflow,
        key=key,
        title=key or column_text(" ".join(_first_text(input).split()), 80),
        input=input,
        next_input=input,
        context=context,
        requester=requester,
    )


def start_run(
    workflow: str,
    input: Any,
    *,
    key: str | None = None,
    context: Any = None,
    requester: User | None = None,
) -> tuple[Run, bool]:
    """Return the run, and whether it is new."""
    draft = draft_run(workflow, input, key=key, context=context, requester=requester)
    try:
        _queue([draft])
    except IntegrityError:
        if key is None or not (run := Run.objects.filter(workflow=workflow, key=key).first()):
            raise
        if not _same_request(run, draft):
            raise KeyTaken(key) from None
        return run, False
    return draft, True


def clashing_keys(drafts: Sequence[Run]) -> list[str]:
    """The keys that stored runs hold with other input. The drafts are of one workflow."""
    clashes = []
    for start in range(0, len(drafts), BATCH_SIZE):
        chunk = drafts[start : start + BATCH_SIZE]
        stored = _stored(chunk)
        for draft in chunk:
            if draft.key and draft.key in stored and not _same_request(stored[draft.key], draft):
                clashes.append(draft.key)
    return clashes


def start_batch(
    drafts: Sequence[Run], progress: Callable[[int], object] = lambda done: None
) -> BatchResult:
    """Queue the drafts whose keys are new, behind other work. Their keys must all differ."""
    started = 0
    for start in range(0, len(drafts), BATCH_SIZE):
        chunk = drafts[start : start + BATCH_SIZE]
        started += _queue_new(chunk)
        progress(start + len(chunk))
    return BatchResult(started, len(drafts) - started)


def _queue_new(drafts: Sequence[Run]) -> int:
    stored = _stored(drafts)
    while True:
        new = []
        for draft in drafts:
            if draft.key is None or draft.key not in stored:
                draft.priority = Run.Priority.BATCH
                new.append(draft)
            elif not _same_request(stored[draft.key], draft):
                raise KeyTaken(draft.key)
        try:
            _queue(new)
        except IntegrityError:
            # Unless another import has just taken some of these keys, trying again cannot help.
            before, stored = stored, _stored(drafts)
            if len(stored) == len(before):
                raise
        else:
            return len(new)


def _queue(runs: list[Run]) -> None:
    if not runs:
        return
    with transaction.atomic():
        Run.objects.bulk_create(runs)
        signals.runs_started.send(Run, runs=runs, actor=runs[0].requester)
        live.publish(live.RUNS)
        live.wake_workers()


def _stored(drafts: Sequence[Run]) -> dict[str | None, Run]:
    keys = [draft.key for draft in drafts if draft.key is not None]
    runs = Run.objects.filter(workflow=drafts[0].workflow, key__in=keys)
    return {run.key: run for run in runs.only("key", "input", "context").order_by()}


def _same_request(run: Run, draft: Run) -> bool:
    return same([run.input, run.context], [draft.input, draft.context])


def _first_text(value: Any) -> str:
    """What people will know a run by when it has no key: an order's id, a chat's first words."""
    if isinstance(value, dict):
        value = [value["content"]] if "content" in value else list(value.values())
    if isinstance(value, list):
        return next(filter(None, map(_first_text, value)), "")
    return value if isinstance(value, str) else ""
