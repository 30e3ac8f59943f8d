"""Calls a function that builds a graph, with the arguments that LangGraph's server gives it."""

import asyncio
import contextlib
import inspect
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.pregel import Pregel
from langgraph.store.memory import InMemoryStore

from workflows.graphs.loading import LoadError
from workflows.langgraph_internals import Graph, runtime_for_factory


@contextlib.asynccontextmanager
async def built(
    source: Any, config: RunnableConfig, runtime: Callable[[], Any]
) -> AsyncIterator[Graph]:
    async with contextlib.AsyncExitStack() as stack:
        made = source
        if callable(source) and not isinstance(source, Pregel):
            made = await asyncio.to_thread(source, **_arguments(source, config, runtime))
        if inspect.isawaitable(made):
            made = await made
        if isinstance(made, contextlib.AbstractAsyncContextManager):
            made = await stack.enter_async_context(made)
        elif isinstance(made, contextlib.AbstractContextManager):
            made = stack.enter_context(made)
        made = made.compile() if isinstance(made, StateGraph) else made
        if not isinstance(made, Pregel):
            raise LoadError(
                f"Its type is {type(made).__name__}. It must be a compiled graph, a StateGraph, "
                "an @entrypoint, or a function that returns one."
            )
        yield made


def sample(factory: Any) -> tuple[Graph, str]:
    """A graph to read schemas from, built for no run.

    If the factory needs a key of a run's `configurable`, an empty graph and the name of that key.
    """
    nobody = {"identity": "", "display_name": "", "is_authenticated": False, "permissions": []}
    runtime = runtime_for_factory(InMemoryStore(), _Fields(nobody), None, to_run=False)

    async def build() -> Graph:
        async with built(factory, {"configurable": _Fields()}, lambda: runtime) as graph:
            return graph

    # On a thread of its own, as the caller's may already run an event loop.
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(asyncio.run, build()).result(), ""
        except _NotConfigured as error:
            empty: Any = StateGraph(dict)
            return empty.add_edge(START, "__end__").compile(), str(error.args[0])


class _NotConfigured(KeyError):
    pass


class _Fields(dict[str, Any]):
    def __missing__(self, key: str) -> Any:
        raise _NotConfigured(key)

    def __getattr__(self, name: str) -> Any:
        return self[name] if name in self else object.__getattribute__(self, name)


def _arguments(factory: Any, config: RunnableConfig, runtime: Callable[[], Any]) -> dict[str, Any]:
    """A `ServerRuntime` goes by its annotation. The config goes by its name, or comes first."""
    given: dict[str, Any] = {}
    others = []
    for each in inspect.signature(factory).parameters.values():
        if "ServerRuntime" in str(each.annotation):
            given[each.name] = runtime()
        elif each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            others.append(each)
    for position, each in enumerate(others):
        is_config = each.name == "config" or "RunnableConfig" in str(each.annotation)
        if is_config or (position == 0 and each.default is each.empty):
            return given | {each.name: config}
    return given
