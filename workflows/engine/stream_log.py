"""Records what a graph streams, for the clients of its thread. They may be on any server."""

from collections.abc import Collection
from typing import Any

from workflows.hidden_results import is_mute_signal
from workflows.langgraph_internals import INTERRUPT, SEPARATOR
from workflows.lib.secret_values import masked
from workflows.lib.values import jsonable
from workflows.models import StreamPart, ThreadRun
from workflows.runs.thread_runs import asked_as


class StreamLog:
    def __init__(self, thread_run: ThreadRun, private: Collection[str]) -> None:
        """`private` names the run's settings, which LangGraph copies into a token's metadata."""
        self.thread_run, self._private = thread_run, private
        self._events: list[Any] = []

    def take(self, namespace: tuple[str, ...], mode: str, data: Any, *, is_muted: bool) -> None:
        if asked_as(mode) not in self.thread_run.modes or is_mute_signal(data):
            return
        if namespace and not self.thread_run.with_subgraphs:
            return
        is_state = mode in ("values", "updates")
        # The top graph's state marks each result that is under review. Nothing else does.
        if is_muted and (namespace or not is_state):
            return
        # A question is told of once it is an item, and only as far as its reader may see that.
        if is_state and isinstance(data, dict) and INTERRUPT in data:
            return
        if mode == "messages":
            about = {key: value for key, value in data[1].items() if key not in self._private}
            data = [data[0], masked(jsonable(about))]
        self._events.append([mode, SEPARATOR.join(namespace), jsonable(data)])

    def news(self) -> list[StreamPart]:
        """The events since the last call, to be saved."""
        events, self._events = self._events, []
        ids = {"thread_id": self.thread_run.thread_id, "thread_run_id": self.thread_run.pk}
        return [StreamPart(events=events, **ids)] if events else []
