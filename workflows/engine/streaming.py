"""Collects what a graph streams, for the pages that follow it."""

from collections import deque
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk

from workflows.hidden_results import MUTE, is_mute_signal
from workflows.langgraph_internals import INTERRUPT, SEPARATOR
from workflows.lib import strict_json
from workflows.lib.values import jsonable

# A page shows the end of what is streamed. The whole of it arrives with the state.
MOST_TEXT = 20_000
MOST_TEXTS = 8
MOST_EVENTS = 20
MOST_EVENT_BYTES = 4000


class Progress:
    def __init__(self) -> None:
        # The latest values of each graph, by namespace.
        self.values: dict[str, Any] = {}
        self._texts: dict[str, dict[str, str]] = {}
        self._events: deque[Any] = deque(maxlen=MOST_EVENTS)
        self._changed: set[str] = set()
        self._muted = 0

    @property
    def is_muted(self) -> bool:
        return bool(self._muted)

    def take(self, namespace: tuple[str, ...], mode: str, data: Any) -> None:
        if mode == "values":
            self._take_values(SEPARATOR.join(namespace), data)
        elif mode == "custom" and is_mute_signal(data):
            self._muted += data[MUTE]
        elif self._muted or mode == "updates":
            return
        elif mode == "custom":
            event = jsonable(data)
            fits = strict_json.size_of(event) <= MOST_EVENT_BYTES
            self._events.append(
                event if fits else strict_json.dumps(event)[:MOST_EVENT_BYTES] + "…"
            )
            self._changed.add("stream")
        # Only the model's words: a tool's result may be waiting for review.
        elif isinstance(data[0], AIMessage) and data[0].text:
            self._take_text(data[0], data[1].get("langgraph_node", ""))

    def changes(self) -> dict[str, Any]:
        """The run's columns that have changed since the last call."""
        changed, self._changed = self._changed, set()
        fields = self.state() if "state" in changed else {}
        if "stream" in changed:
            texts = jsonable(list(self._texts.values()))
            fields["stream"] = {"texts": texts, "events": list(self._events)}
        return fields

    def state(self) -> dict[str, Any]:
        return {"state": jsonable(self.values[""])} if "" in self.values else {}

    def _take_values(self, namespace: str, values: Any) -> None:
        if isinstance(values, dict) and INTERRUPT in values:
            values = {key: value for key, value in values.items() if key != INTERRUPT}
            if not values:
                return
        self.values[namespace] = values
        if not namespace:
            self._changed.add("state")

    def _take_text(self, message: AIMessage, node: str) -> None:
        key = message.id or node
        entry = self._texts.setdefault(key, {"id": key, "node": node, "text": ""})
        so_far = entry["text"] if isinstance(message, AIMessageChunk) else ""
        entry["text"] = (so_far + message.text)[-MOST_TEXT:]
        if len(self._texts) > MOST_TEXTS:
            del self._texts[next(iter(self._texts))]
        self._changed.add("stream")
