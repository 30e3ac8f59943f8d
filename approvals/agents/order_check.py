"""Makes `create_agent` refuse an agent in which one of our checks would be skipped."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware
from langgraph.config import get_config

from workflows.langgraph_internals import (
    EDITS,
    BrokenAssumption,
    Builder,
    before_each_compile,
    keeps_edits_apart,
    middleware_by_node,
)

if TYPE_CHECKING:
    Middleware = AgentMiddleware[Any, Any, Any]
else:
    # Older versions take fewer type arguments.
    Middleware = AgentMiddleware


class OrderChecked(Middleware):
    """Middleware that must know what is listed before and after it."""

    _is_checked = False

    def check_agent(
        self, builder: Builder, before: Mapping[str, Middleware], after: Sequence[Middleware]
    ) -> None:
        """Raise `ValueError` if the agent is unsafe.

        `before` and `after` are the middleware around this one. `before` is keyed by node name.
        """
        raise NotImplementedError

    def require_checked(self) -> None:
        """Raise if `check_agent` was never called, as when LangChain builds agents in a new way.

        Call this in a hook, so that an unchecked agent cannot run.
        """
        if not self._is_checked and _in_a_graph():
            raise BrokenAssumption("how create_agent builds its graph")


def check_order(builder: Builder) -> None:
    by_node = middleware_by_node(builder)
    nodes, listed = list(by_node), list(by_node.values())
    if not any(isinstance(each, OrderChecked) for each in listed):
        return
    reviews = [each for each in listed if isinstance(each, HumanInTheLoopMiddleware)]
    if None in listed or (any(map(keeps_edits_apart, reviews)) and EDITS not in builder.channels):
        raise BrokenAssumption("how an agent holds its middleware")
    for each in listed:
        if isinstance(each, OrderChecked):
            at = listed.index(each)
            each.check_agent(builder, {node: by_node[node] for node in nodes[:at]}, listed[at:])
            each._is_checked = True


def _in_a_graph() -> bool:
    try:
        return bool(get_config())
    except RuntimeError:
        return False


before_each_compile(check_order)
