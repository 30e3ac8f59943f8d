"""Gives a thread its next input, once it has ended. The caller holds the run's lock."""

from typing import Any

from workflows.models import Pause, Run, ThreadRun
from workflows.runs import thread_runs
from workflows.runs.transitions import requeue

# For a model to read, so it is not translated.
NO_RESULT = "This call has no result, as the run was cancelled or failed before it had one."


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
    input = waiting.input if run.status == Run.Status.DONE else _closing_calls(run, waiting.input)
    given = {"next_input": input, "config": waiting.config, "context": waiting.context}
    thread_runs.begin(run, waiting)
    afresh = {"error": "", "traceback": "", "recoveries": 0, "excused": 0}
    requeue(run, event="continued", actor=waiting.by, turn=run.turn + 1, **given, **afresh)


def _closing_calls(run: Run, input: Any) -> Any:
    """Answer the tool calls at which a chat was cut off. A model's API refuses open ones."""
    if not (isinstance(input, dict) and "messages" in input and isinstance(run.state, dict)):
        return input
    past, new = _listed(run.state.get("messages")), _listed(input["messages"])
    answered = [each.get("tool_call_id") for each in [*past, *new] if isinstance(each, dict)]
    said = [each for each in past if isinstance(each, dict) and each.get("type") != "tool"]
    results = [
        {"type": "tool", "tool_call_id": call["id"], "content": NO_RESULT, "status": "error"}
        for call in (said[-1].get("tool_calls") or [] if said else [])
        if isinstance(call, dict) and call.get("id") and call["id"] not in answered
    ]
    return input | {"messages": [*results, *new]} if results else input


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
