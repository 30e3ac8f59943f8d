"""Gives a thread its next input, once it has ended. The caller holds the run's lock."""

from workflows.models import Pause, Run, ThreadRun
from workflows.runs import thread_runs
from workflows.runs.transitions import requeue


def has_asked(run: Run) -> bool:
    """Whether its latest input led to a question that is open, or to an answer.

    Cutting that work short could drop what someone approved, so nothing does it in passing.
    """
    standing = [*Pause.LIVE, Pause.Status.CONSUMED]
    return run.pauses.filter(turn=run.turn, status__in=standing).exists()


def takes_input(run: Run) -> bool:
    has_failed = run.status == Run.Status.FAILED and not has_asked(run)
    return (run.status in Run.ENDED or has_failed) and not run.lease_token


def take_next(run: Run) -> None:
    """Begin the oldest input that waits, if the run is free for it."""
    if not (run.thread_run_id and takes_input(run)):
        return
    waiting = ThreadRun.objects.filter(thread=run.pk, status=ThreadRun.Status.WAITING).first()
    if not waiting:
        return
    given = {"next_input": waiting.input, "config": waiting.config, "context": waiting.context}
    thread_runs.begin(run, waiting)
    afresh = {"error": "", "traceback": "", "recoveries": 0, "excused": 0}
    requeue(run, event="continued", actor=waiting.by, turn=run.turn + 1, **given, **afresh)
