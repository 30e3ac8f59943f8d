"""Keeps a tool's result out of sight until it has been reviewed. This module needs no Django."""

import contextlib
from collections.abc import Collection, Iterator
from typing import Any

# Keys in a tool message's `response_metadata`, which no provider is sent.
UNREVIEWED = "hitl_unreviewed"
NOT_RUN = "hitl_not_run"
# The result of a call that a guard stopped together with another.
SKIPPED = "Not run, because another call of this turn was refused. Call it again if needed."
# A custom event. From a 1 until the matching -1, a worker drops all that the run streams.
MUTE = "hitl_mute"


@contextlib.contextmanager
def muted(when: bool) -> Iterator[None]:
    """Stream nothing from inside. A tool that is a model would show its result to every page."""
    from langgraph.config import get_config, get_stream_writer

    from workflows.keys import PLACES

    if not (when and PLACES in get_config()["configurable"]):
        yield
        return
    get_stream_writer()({MUTE: 1})
    try:
        yield
    finally:
        get_stream_writer()({MUTE: -1})


def is_mute_signal(event: Any) -> bool:
    return isinstance(event, dict) and MUTE in event


def unreviewed_calls(value: Any) -> set[str]:
    """The ids of the calls whose results, anywhere in this JSON, still await review."""
    if _is_unreviewed(value):
        return {str(value.get("tool_call_id"))}
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return set[str]().union(*(unreviewed_calls(v) for v in inside if isinstance(v, dict | list)))


def withhold(value: Any, calls: Collection[str], notice: str) -> Any:
    """A copy of this JSON with `notice` in place of those calls' unreviewed results."""
    if _is_unreviewed(value) and str(value.get("tool_call_id")) in calls:
        return {**value, "content": notice, "artifact": None}
    if isinstance(value, dict):
        return {key: withhold(item, calls, notice) for key, item in value.items()}
    return [withhold(item, calls, notice) for item in value] if isinstance(value, list) else value


def _is_unreviewed(value: Any) -> bool:
    metadata = value.get("response_metadata") if isinstance(value, dict) else None
    return isinstance(metadata, dict) and UNREVIEWED in metadata
