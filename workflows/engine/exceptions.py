"""The reasons for which we stop a graph, and how its own errors are put into words."""

import traceback

from workflows.graphs.other_project import with_advice
from workflows.lib.redaction import redact
from workflows.lib.values import column_text
from workflows.runs import stop_messages


class Halt(RuntimeError):
    """Why we stop a graph. A RuntimeError, which LangGraph's default RetryPolicy does not retry."""


class LeaseLost(Halt):
    """The run is no longer ours, or the database is out of reach. Nothing more may be written."""


class Released(Halt):
    """The worker hands the run back, to be picked up again."""


class Failed(Halt):
    pass


class Blocked(Halt):
    """Going on could misapply a decision."""


def explain(error: BaseException, node: str | None = None) -> str:
    cause = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    text = stop_messages.RAISED % {"node": node, "error": cause} if node else cause
    return with_advice(column_text(redact(text), 2000))


def trace(error: BaseException) -> str:
    return column_text(redact("".join(traceback.format_exception(error)))[-20_000:])
