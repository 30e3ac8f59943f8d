"""Sees the arguments with which a tool really ran. Middleware further in may have edited them."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import ToolCall

from workflows.langgraph_internals import hear_every_call


class ExecutedArgs(BaseCallbackHandler):
    run_inline = True

    def __init__(self, call: ToolCall) -> None:
        self.call_id = call["id"]
        self.ran: dict[str, Any] = {"name": call["name"], "args": call["args"]}

    def on_tool_start(self, serialized: Any, input_str: str, **kwargs: Any) -> None:
        if kwargs.get("tool_call_id") == self.call_id:
            self.ran.update(name=serialized["name"], args=kwargs.get("inputs") or {})


_current: ContextVar[ExecutedArgs | None] = ContextVar("hitl_executed_args", default=None)
hear_every_call(_current, inheritable=False)


@contextlib.contextmanager
def watching_args(call: ToolCall) -> Iterator[dict[str, Any]]:
    """Yields the call's `name` and `args`, which are corrected when the tool starts."""
    token = _current.set(watching := ExecutedArgs(call))
    try:
        yield watching.ran
    finally:
        _current.reset(token)
