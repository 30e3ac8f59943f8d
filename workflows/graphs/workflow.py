"""A named graph, ready to be run with our checkpointer."""

import asyncio
import contextlib
import inspect
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from langchain_core.runnables import RunnableConfig
from langgraph.channels.transcript import TranscriptChannel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from workflows.graphs.fingerprints import remember_sources
from workflows.graphs.inputs.validation import Inputs
from workflows.graphs.langgraph_json import Project
from workflows.graphs.loading import LoadError, describe, import_target
from workflows.graphs.outline import Shape, outline_of
from workflows.graphs.structure import has_breakpoints, subgraphs
from workflows.langgraph_internals import Graph, require_known_layout, with_checkpointer

MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class Workflow:
    name: str
    description: str
    # A graph, or a factory that is called for each stretch of work.
    source: Any
    # An instance for reading its structure and schemas. A run gets its own from `open`.
    graph: Graph
    inputs: Inputs

    @classmethod
    def load(cls, name: str, entry: Any, project: Project | None) -> Self:
        if not 0 < len(name) <= MAX_NAME_LENGTH:
            raise LoadError(f"Its name must be 1 to {MAX_NAME_LENGTH} characters long.")
        source = import_target(entry, project)
        place = entry["path"] if isinstance(entry, dict) else entry
        try:
            source = source.compile() if isinstance(source, StateGraph) else source
            graph = source if isinstance(source, Pregel) else _sample(source)
            _require_supported(graph)
            remember_sources(graph)
            inputs = Inputs(graph)
        except LoadError as error:
            raise LoadError(f"{place}: {error}") from None
        except (Exception, SystemExit) as error:
            raise LoadError(f"Building {place} failed: {describe(error)}") from error
        description = entry.get("description") if isinstance(entry, dict) else None
        return cls(name, str(description or ""), source, graph, inputs)

    @cached_property
    def outline(self) -> Shape:
        return outline_of(self.graph)

    @property
    def input_schema(self) -> dict[str, Any]:
        return self.inputs.schema

    @contextlib.asynccontextmanager
    async def open(
        self, saver: BaseCheckpointSaver[Any], config: RunnableConfig
    ) -> AsyncIterator[Graph]:
        async with _built(self.source, config) as built:
            if built is not self.graph:
                _require_supported(built)
            yield with_checkpointer(built, saver)


@contextlib.asynccontextmanager
async def _built(source: Any, config: RunnableConfig) -> AsyncIterator[Graph]:
    async with contextlib.AsyncExitStack() as stack:
        made = source
        if callable(source) and not isinstance(source, Pregel):
            made = await asyncio.to_thread(source, **_arguments(source, config))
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


def _arguments(factory: Any, config: RunnableConfig) -> dict[str, Any]:
    """A factory may take the run's config, under any name."""
    for position, parameter in enumerate(inspect.signature(factory).parameters.values()):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.name == "config" or (position == 0 and parameter.default is parameter.empty):
            return {parameter.name: config}
    return {}


def _sample(factory: Any) -> Graph:
    async def build() -> Graph:
        async with _built(factory, {"configurable": {}}) as graph:
            return graph

    # On a thread of its own, as the caller's may already run an event loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, build()).result()


def _require_supported(graph: Graph) -> None:
    require_known_layout(graph)
    for path, each in [((), graph), *subgraphs(graph)]:
        if path and has_breakpoints(each):
            raise LoadError(
                f"The subgraph in “{' › '.join(path)}” has a static breakpoint, which a recovery "
                "could cross unseen. Call interrupt() there, or put the breakpoint on the parent."
            )
        for key, channel in each.channels.items():
            if isinstance(channel, TranscriptChannel):
                raise LoadError(
                    f"The state's “{key}” is a TranscriptChannel, which database checkpointers "
                    "cannot store. Use add_messages: each message is stored once all the same."
                )
