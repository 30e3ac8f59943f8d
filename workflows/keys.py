"""Keys that make a step's side effects safe to repeat. This module needs no Django."""

import hashlib
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.config import get_config

from workflows.langgraph_internals import hear_every_call, require_heard, running_levels
from workflows.lib.values import digest

__all__ = ["idempotency_key"]

# Under this key a worker passes each task's place in the run, by task id. A place, unlike an id,
# stays the same when "ask again" makes the run take a step anew.
PLACES = "__hitl_places"
# And under this one the run's id, as a subgraph may be called with a `thread_id` of its own.
RUN = "__hitl_run"


def idempotency_key(name: str = "") -> str:
    """The same text on each repeat of this step, and another for any other run, step or tool call.

    Call it inside a node, task or tool. `name` tells apart several effects of one step.
    """
    try:
        configurable = get_config()["configurable"]
        levels = running_levels()
    except (RuntimeError, KeyError):
        raise RuntimeError("idempotency_key() only works inside a running graph.") from None
    places = configurable.get(PLACES, {})
    where = [(node, places.get(task_id, task_id)) for node, task_id in levels]
    # The task that a worker makes for one call of a ToolNode has no place of its own.
    where = [level for level in where if level[1] is not None]
    thread = str(configurable.get(RUN, configurable.get("thread_id")))
    require_heard(_tool_calls)
    text = repr((thread, where, _tool_calls.current(), name))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class ToolCalls(BaseCallbackHandler):
    """Knows which tool calls the calling code is inside. The tools of one node share a task."""

    run_inline = True
    ignore_llm = ignore_chat_model = ignore_chain = ignore_retriever = True

    def __init__(self) -> None:
        self._running: dict[UUID, str] = {}
        self._entered: ContextVar[tuple[UUID, ...]] = ContextVar("tool_calls", default=())

    def current(self) -> list[str]:
        return [call for run_id in self._entered.get() if (call := self._running.get(run_id))]

    def on_tool_start(
        self, serialized: Any, input_str: str, *, run_id: UUID, **kwargs: Any
    ) -> None:
        called = [(serialized or {}).get("name"), kwargs.get("inputs") or input_str]
        self._running[run_id] = kwargs.get("tool_call_id") or digest(called)
        self._entered.set((*filter(self._running.get, self._entered.get()), run_id))

    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        self._running.pop(run_id, None)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self._running.pop(run_id, None)


# LangChain adds this handler to every call in the process, so keys work under plain LangGraph too.
_tool_calls = ToolCalls()
hear_every_call(ContextVar("hitl_tool_calls", default=_tool_calls), inheritable=True)
