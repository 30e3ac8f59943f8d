"""Starts a new run from a checkpoint of another, which stays exactly as it was."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.utils.translation import gettext as _

from workflows import pubsub, signals
from workflows.checkpoints import copy_delete, loading
from workflows.checkpoints import sql as checkpoint_sql
from workflows.checkpoints.sql import CheckpointRow, Rows
from workflows.db.batches import in_batches
from workflows.db.user_model import User
from workflows.errors import Conflict, Invalid, NotFound, Problem
from workflows.graphs import registry
from workflows.hidden_results import unreviewed_calls, withhold
from workflows.history import edits, states
from workflows.langgraph_internals import parents_of
from workflows.lib import strict_json
from workflows.lib.json_diff import Change, changes
from workflows.models import Checkpoint, Pause, Run, Step, Write

# A larger field is left out of the approval's copy of the state, but never out of its changes.
LARGEST_FIELD = 50_000


@dataclass(frozen=True)
class Plan:
    """What a fork would do, to be shown before it is made."""

    original: Run
    start: CheckpointRow
    # The checkpoints before `start`, with those of the subgraphs that led to it.
    past: set[str]
    edit: Rows | None
    state: dict[str, Any]
    changes: list[Change]
    # The answers that the fork would build on.
    answered: list[Pause]
    # What the original did after `start`. These effects may happen again.
    repeats: list[Step]
    needs_approval: bool


def plan_fork(run_id: UUID, checkpoint_id: str, values: Any = None) -> Plan:
    """Changes nothing. Raises `Invalid` or `Conflict`."""
    original = Run.objects.get(pk=run_id)
    if original.pruned_at:
        raise Conflict(_("This run's checkpoints have been pruned, so it cannot be forked."))
    start = _starting_point(run_id, checkpoint_id)
    workflow = registry.get(original.workflow)
    edit = None if values is None else edits.edited(workflow, run_id, start, values)
    line = [start, *loading.ancestors(loading.config_for(run_id, "", start.checkpoint_id))]
    earlier = {row.checkpoint_id for row in line[1:]}

    # An edit that the original made at this point was never approved for this run.
    base = next(row for row in line if not _is_edit(row))
    state = edits.editable_state(run_id, start) | (edits.written(start, edit) if edit else {})
    answered = [
        pause
        for pause in Pause.objects.filter(run__in=_lineage(original), answer__isnull=False)
        if pause.tasks[-1][1] in earlier
    ]
    past = earlier | _subgraph_checkpoints(run_id, earlier)
    later = Step.objects.filter(run=original).exclude(status=Step.Status.PAUSED)
    return Plan(
        original,
        start,
        past,
        edit,
        state,
        list(changes(edits.editable_state(run_id, base), state))
        if edit or base is not start
        else [],
        answered,
        [step for step in later if step.checkpoint_id not in past],
        needs_approval=bool(edit or answered or any(map(_is_edit, line))),
    )


@transaction.atomic
def fork_run(
    run_id: UUID,
    checkpoint_id: str,
    values: Any = None,
    *,
    actor: User | None = None,
    fork_id: UUID | None = None,
) -> Run:
    """The fork has its own idempotency keys, and no answer that was given after the checkpoint.

    Given the same `fork_id` again, it returns the fork that it made.
    """
    Run.objects.lock(run_id)
    if fork_id and (made := Run.objects.filter(pk=fork_id, forked_from=run_id).first()):
        return made
    plan = plan_fork(run_id, checkpoint_id, values)
    original, start = plan.original, plan.start.checkpoint_id
    fork = Run.objects.create(
        id=fork_id or uuid4(),
        workflow=original.workflow,
        title=original.title,
        requester=actor,
        input=original.input,
        context=original.context,
        config=original.config,
        identity=original.identity,
        state=plan.state,
        needs_probe=True,
        forked_from=original,
        forked_at=start,
        fork_question=_question(plan) if plan.needs_approval else None,
    )
    copy_delete.copy(original.pk, fork.pk, plan.past | {start})
    # These hold what happened after the checkpoint, answers included.
    Write.objects.filter(run=fork, checkpoint_id=start).delete()
    if plan.edit:
        checkpoint_sql.save(fork.pk, plan.edit)
    steps = [step for step in original.steps.all() if step.checkpoint_id in plan.past]
    for step in steps:
        step.pk, step.run = uuid4(), fork
    Step.objects.bulk_create(steps)

    signals.runs_started.send(Run, runs=[fork], actor=actor)
    about = {
        "run": str(original.pk),
        "checkpoint": start,
        "changes": [c.as_json() for c in plan.changes],
    }
    signals.run_changed.send(
        Run, run=fork, event="forked", actor=actor, note=strict_json.dumps(about)
    )
    pubsub.publish(pubsub.RUNS, pubsub.run_topic(original.pk))
    pubsub.wake_workers()
    return fork


def _starting_point(run_id: UUID, checkpoint_id: str) -> CheckpointRow:
    try:
        row = states.find(run_id, checkpoint_id)
    except NotFound as error:
        raise Invalid([Problem(("checkpoint",), str(error))]) from None
    if row.namespace:
        message = _("A fork starts from a top-level checkpoint, not from inside a subgraph.")
        raise Invalid([Problem(("checkpoint",), message)])
    return row


def _is_edit(row: CheckpointRow) -> bool:
    return states.metadata_of(row).get("source") == "update"


def _lineage(run: Run) -> list[UUID]:
    ids = [run.pk]
    while above := Run.objects.values_list("forked_from", flat=True).get(pk=ids[-1]):
        ids.append(above)
    return ids


def _subgraph_checkpoints(run_id: UUID, tops: set[str]) -> set[str]:
    inner = Checkpoint.objects.filter(run_id=run_id, abandoned=False).exclude(namespace="")
    return {
        each.checkpoint_id
        for each in in_batches(inner)
        if parents_of(states.metadata_of(checkpoint_sql.row_of(each))).get("") in tops
    }


def _shown(value: Any) -> Any:
    return withhold(value, unreviewed_calls(value), "…")


def _question(plan: Plan) -> dict[str, Any]:
    small = {k: v for k, v in plan.state.items() if strict_json.size_of(v) <= LARGEST_FIELD}
    question = {
        "type": "fork",
        "title": plan.original.title,
        "original": str(plan.original.pk),
        "checkpoint": plan.start.checkpoint_id,
        "step": plan.start.step,
        "changes": [change.as_json() for change in plan.changes],
        "state": small,
        "answered": [pause.pk for pause in plan.answered],
        "repeats": list(dict.fromkeys(map(str, plan.repeats))),
    }
    return dict(_shown(question))
