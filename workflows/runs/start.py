"""Starts runs. A key makes starting safe to repeat."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db import IntegrityError
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from workflows import pubsub, signals
from workflows.db import commits, writes
from workflows.db.user_model import User
from workflows.errors import Conflict, Invalid, Problem
from workflows.graphs import registry
from workflows.lib.values import column_text, same
from workflows.models import Run
from workflows.runs import config as run_config
from workflows.runs.ranks import give_ranks

MAX_KEY_LENGTH = 255
# Small enough that a decision never waits long for SQLite's one write lock.
BATCH_SIZE = 200


class KeyTaken(Conflict):
    def __init__(self, key: str) -> None:
        super().__init__(
            _("The key “%(key)s” already belongs to another run of this workflow.") % {"key": key}
        )


def check_start(
    workflow: str, input: Any, *, key: str | None = None, context: Any = None, config: Any = None
) -> None:
    """Raise `Invalid` or `TooLarge` unless a run can start with these."""
    if workflow in registry.INTERNAL:
        raise Invalid(_("Only the desk itself starts this workflow."))
    found = registry.get(workflow)
    found.inputs.check(input)
    check_settings(workflow, context, config)
    if key is not None and (not key.strip() or column_text(key, MAX_KEY_LENGTH) != key):
        message = _("A key must be 1 to %(most)d characters of text.") % {"most": MAX_KEY_LENGTH}
        raise Invalid([Problem(("key",), message)])


def check_settings(workflow: str, context: Any, config: Any) -> None:
    inputs = registry.get(workflow).inputs
    run_config.check(config)
    if isinstance(context, dict | None):
        context = run_config.context_of(context, config, inputs.context_fields)
    inputs.check_context(context)


def new_run(
    workflow: str,
    input: Any,
    *,
    key: str | None = None,
    context: Any = None,
    config: Any = None,
    requester: User | None = None,
) -> Run:
    """A run that is not saved yet, from what `check_start` has passed."""
    return Run(
        workflow=workflow,
        key=key,
        title=key or column_text(" ".join(_first_text(input).split()), 80),
        input=input,
        next_input=input,
        context=context,
        config=config or None,
        requester=requester,
        identity=column_text(str(requester.get_username()), 255) if requester else "",
    )


def start_run(
    workflow: str,
    input: Any,
    *,
    key: str | None = None,
    context: Any = None,
    config: Any = None,
    requester: User | None = None,
) -> tuple[Run, bool]:
    """Return the run, and whether it is new."""
    check_start(workflow, input, key=key, context=context, config=config)
    draft = new_run(workflow, input, key=key, context=context, config=config, requester=requester)
    (run,) = queue_new([draft], Run.Priority.NEW)
    return (run, True) if run is draft else (Run.objects.get(pk=run.pk), False)


def queue_new(
    drafts: Sequence[Run],
    priority: Run.Priority = Run.Priority.BATCH,
    arrived_at: datetime | None = None,
) -> list[Run]:
    """Each draft, or else the run that already has its key. Drafts are of one workflow."""
    workflow, keys = drafts[0].workflow, [draft.key for draft in drafts if draft.key]
    stored = _stored(workflow, keys)
    while True:
        runs = [stored.get(draft.key, draft) for draft in drafts]
        for run, draft in zip(runs, drafts, strict=True):
            draft.priority = priority
            if run is not draft and not same(_given(run), _given(draft)):
                raise KeyTaken(draft.key or "")
        try:
            _queue([draft for draft in drafts if draft.key not in stored], arrived_at)
        except IntegrityError:
            # Unless someone else has just taken some of these keys, trying again cannot help.
            before, stored = stored, _stored(workflow, keys)
            if len(stored) == len(before):
                raise
        else:
            return runs


def clashing_keys(
    workflow: str,
    inputs: Mapping[str, Any],
    own_runs: QuerySet[Run] | None = None,
    config: Any = None,
) -> list[str]:
    """The keys that are held with other input, or by a run that is not among `own_runs`."""
    keys, clashes = list(inputs), []
    for start in range(0, len(keys), BATCH_SIZE):
        stored = _stored(workflow, keys[start : start + BATCH_SIZE])
        ids = {run.pk for run in stored.values()}
        own = (
            ids
            if own_runs is None
            else set(own_runs.filter(pk__in=ids).values_list("pk", flat=True))
        )
        for key, run in stored.items():
            if key and (
                run.pk not in own or not same(_given(run), [inputs[key], None, config or None])
            ):
                clashes.append(key)
    return clashes


def _given(run: Run) -> list[Any]:
    return [run.input, run.context, run.config]


def _queue(runs: list[Run], arrived_at: datetime | None) -> None:
    if not runs:
        return
    with commits.commit("start"):
        give_ranks(runs)
        writes.insert(runs)
        signals.runs_started.send(Run, runs=runs, actor=runs[0].requester, arrived_at=arrived_at)
        pubsub.publish(pubsub.RUNS)
        if not runs[0].delayed:
            pubsub.wake_workers()


def _stored(workflow: str, keys: Sequence[str]) -> dict[str | None, Run]:
    if not keys:
        return {}
    runs = Run.objects.filter(workflow=workflow)
    return runs.only("key", "input", "context", "config").by_key(keys)


def _first_text(value: Any) -> str:
    """What people will know a run by when it has no key: an order's id, a chat's first words."""
    if isinstance(value, dict):
        value = [value["content"]] if "content" in value else list(value.values())
    if isinstance(value, list):
        return next(filter(None, map(_first_text, value)), "")
    return value if isinstance(value, str) else ""
