"""Lets middleware refuse an unsafe agent while it is being built."""

import inspect
from collections.abc import Sequence
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langgraph.graph import StateGraph

Middleware = AgentMiddleware[Any, Any, Any]
BUILDER = inspect.unwrap(create_agent).__code__


class Placed(AgentMiddleware[Any, Any, Any]):
    """Middleware is told nothing of its neighbours, but `create_agent` asks for its name."""

    @property
    def name(self) -> str:
        frame = inspect.currentframe()
        while frame and frame.f_code is not BUILDER:
            frame = frame.f_back
        if frame and self in (listed := list(frame.f_locals["middleware"])):
            at = listed.index(self)
            self.check_placement(listed[:at], listed[at + 1 :], frame.f_locals["tools"] or [])
            for each in frame.f_locals.values():
                if isinstance(each, StateGraph):
                    self.adjust_graph(each, listed[:at])
        return type(self).__name__

    def check_placement(
        self, before: Sequence[Middleware], after: Sequence[Middleware], tools: Sequence[Any]
    ) -> None:
        raise NotImplementedError

    def adjust_graph(self, graph: StateGraph[Any], before: Sequence[Middleware]) -> None:
        """Called as nodes are added, and so more than once. Those of `before` come first."""
