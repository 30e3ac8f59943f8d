"""Takes answers back out of a stuck run's checkpoints. The caller holds the run's lock.

LangGraph's own time travel would run a step's finished branches again, and restart subgraphs.
Removing only what the asking tasks wrote leaves every other saved step in place.
"""

from collections.abc import Iterable, Sequence

from django.db.models import Q

from workflows.checkpoints import sql as checkpoint_sql
from workflows.checkpoints.codec import SERDE, decode
from workflows.checkpoints.packing import pack
from workflows.langgraph_internals import BEFORE_ID, INTERRUPT, NO_TASK, RESUME, position_of
from workflows.models import Checkpoint, Pause, Run, Write
from workflows.runs.transitions import withdraw


def accept_new_code(run: Run) -> None:
    """Let the paused nodes run as they now are, and check each of their answers afresh."""
    for pause in list(run.pauses.live()):
        pause.code = dict.fromkeys(pause.code)
        pause.save(update_fields=["code"])
        # LangGraph hands a node its earlier answers by position, whatever it now asks. So they
        # come out of the checkpoint, and each is sent again only if its question is unchanged.
        for earlier in _taken_by_nodes(run, [pause]):
            _erase(run, earlier.tasks[:1])
            earlier.status, earlier.code = Pause.Status.ANSWERED, pause.code
            earlier.save(update_fields=["status", "code"])


def to_ask_again(run: Run) -> list[Pause]:
    """The pauses whose answers "Ask again" would void. Empty if none since the latest input."""
    live = list(run.pauses.live())
    if run.status == Run.Status.BLOCKED and live:
        return live
    # Questions that parallel branches still ask can stay as they are.
    if undelivered := [pause for pause in live if pause.status == Pause.Status.ANSWERED]:
        return undelivered
    consumed = run.pauses.filter(status=Pause.Status.CONSUMED, turn=run.turn)
    if not (last := consumed.order_by("consumed_at").last()):
        return []
    return list(consumed.filter(consumed_in_attempt=last.consumed_in_attempt))


def void_answers(run: Run, pauses: Sequence[Pause]) -> None:
    """`pauses` come from `to_ask_again`, so either all of them are consumed or none is."""
    if pauses[0].status == Pause.Status.CONSUMED:
        for pause in pauses:
            _go_back_to(run, pause)
        return
    earlier = _taken_by_nodes(run, pauses) if run.status == Run.Status.BLOCKED else []
    _erase(run, [pause.tasks[0] for pause in earlier])
    withdraw([*earlier, *pauses])


def _taken_by_nodes(run: Run, pauses: Sequence[Pause]) -> list[Pause]:
    """The answers that the same executions of the same nodes have already taken."""
    nodes = {pause.node_task_id for pause in pauses} - {None}
    consumed = run.pauses.filter(status=Pause.Status.CONSUMED)
    return [pause for pause in consumed if pause.node_task_id in nodes]


def _go_back_to(run: Run, pause: Pause) -> None:
    checkpoints = Checkpoint.objects.filter(run=run)
    asked_at = checkpoints.get(checkpoint_id=pause.tasks[0][1])
    # The graphs on the way to the question, what their tasks started, and subgraphs that keep
    # their state between calls, whose namespaces name no task.
    affected = ~Q(namespace__contains=BEFORE_ID)
    for namespace, _, task_id in pause.tasks:
        affected |= Q(namespace=namespace)
        if task_id:
            affected |= Q(namespace__contains=task_id)
    checkpoints.filter(affected, pk__gt=asked_at.pk).update(abandoned=True)

    # A `@task` is asked again as a whole: `ask()` would fall back on an answer that it dropped.
    consumed = list(run.pauses.filter(status=Pause.Status.CONSUMED))
    whole = pause.task_id != pause.node_task_id
    voided = [p for p in consumed if p == pause or (whole and p.task_id == pause.task_id)]
    withdraw(voided)
    _erase(run, pause.tasks)
    if pause.is_breakpoint:
        _erase(run, [[*pause.tasks[0][:2], NO_TASK]])  # An edit of the state.
    for task in pause.tasks:
        _put_back(run, task, [p for p in consumed if p.task_id == task[2] and p not in voided])


def _erase(run: Run, tasks: Iterable[Sequence[str]]) -> None:
    for _, checkpoint_id, task_id in tasks:
        writes = Write.objects.filter(run=run, checkpoint_id=checkpoint_id, task_id=task_id)
        # The interrupt stays: LangGraph ignores answers to a checkpoint that has no writes.
        writes.exclude(channel=INTERRUPT).delete()


def _put_back(run: Run, task: Sequence[str], pauses: list[Pause]) -> None:
    """Store a task's earlier answers again, as it may already have acted on them."""
    if answers := [
        decode(bytes(p.answer or b"")) for p in sorted(pauses, key=lambda p: p.position)
    ]:
        rows = checkpoint_sql.Rows()
        value = pack(answers, SERDE, rows.blobs)
        rows.writes.append(
            checkpoint_sql.WriteRow(task[1], task[2], "", position_of(RESUME, 0), RESUME, value)
        )
        checkpoint_sql.save(run.pk, rows)
