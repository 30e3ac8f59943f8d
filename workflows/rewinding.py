"""Takes answers back out of a stuck run's checkpoints. The caller holds the run's lock.

LangGraph's own time travel would run a step's finished branches again, and restart subgraphs.
Removing only what the asking tasks wrote leaves every other saved step in place.
"""

from collections.abc import Sequence

from django.db.models import Q

from workflows.models import Checkpoint, Pause, Run, Write
from workflows.transitions import withdraw


def accept_new_code(run: Run) -> None:
    """Let the paused nodes run as they now are, and check each of their answers afresh."""
    for pause in run.pauses.live():
        pause.code = dict.fromkeys(pause.code)
        pause.save(update_fields=["code"])
        # LangGraph hands a node its earlier answers by position, whatever it now asks. So they
        # come out of the checkpoint, and each is sent again only if its question is unchanged.
        if earlier := _taken_by(run, [pause]):
            _erase(run, pause.tasks[:1])
            run.pauses.filter(pk__in=[each.pk for each in earlier]).update(
                status=Pause.Status.ANSWERED, code=pause.code
            )


def void_latest_answers(run: Run) -> bool:
    """Return False if the run has asked nothing since it was last given input."""
    live = list(run.pauses.live())
    consumed = run.pauses.filter(status=Pause.Status.CONSUMED, turn=run.turn)
    latest = live
    held = any(pause.status == Pause.Status.ANSWERED for pause in live)
    go_back = not held and (run.status == Run.Status.FAILED or not live)
    if go_back and (last := consumed.order_by("consumed_at").last()):
        latest = [*live, *consumed.filter(consumed_in_attempt=last.consumed_in_attempt)]
    voided = {pause.pk: pause for pause in [*latest, *_taken_by(run, latest)]}
    for pause in voided.values():
        if pause.status == Pause.Status.CONSUMED:
            _go_back_to(run, pause)
    # Questions that parallel branches still ask are in order as they are. The probe finds out.
    keep_open = run.status == Run.Status.FAILED
    withdraw(each for each in voided.values() if each.status != Pause.Status.OPEN or not keep_open)
    return any(each.status != Pause.Status.OPEN for each in voided.values())


def _taken_by(run: Run, pauses: Sequence[Pause]) -> list[Pause]:
    """The answers that the same tasks have already taken."""
    tasks = {pause.task_id for pause in pauses} - {None}
    consumed = run.pauses.filter(status=Pause.Status.CONSUMED)
    return [pause for pause in consumed if pause.task_id in tasks]


def _go_back_to(run: Run, pause: Pause) -> None:
    checkpoints = Checkpoint.objects.filter(run=run)
    asked_at = checkpoints.get(checkpoint_id=pause.tasks[0][1])
    # The graphs on the way to the question, what their tasks started, and subgraphs that keep
    # their state between calls, whose namespaces name no task.
    affected = ~Q(namespace__contains=":")
    for namespace, _, task_id in pause.tasks:
        affected |= Q(namespace=namespace)
        if task_id:
            affected |= Q(namespace__contains=task_id)
    checkpoints.filter(affected, pk__gt=asked_at.pk).update(abandoned=True)
    _erase(run, pause.tasks)


def _erase(run: Run, tasks: Sequence[Sequence[str]]) -> None:
    for _, checkpoint_id, task_id in tasks:
        writes = Write.objects.filter(run=run, checkpoint_id=checkpoint_id, task_id=task_id)
        # The interrupt stays: LangGraph ignores answers to a checkpoint that has no writes.
        writes.exclude(channel="__interrupt__").delete()
