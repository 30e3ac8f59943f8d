"""A named graph, ready to be run with our checkpointer."""

import contextlib
import functools
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.store.base import BaseStore

from workflows.graphs import factories
from workflows.graphs.fingerprints import remember_sources
from workflows.graphs.inputs.validation import Inputs
from workflows.graphs.langgraph_json import Project
from workflows.graphs.loading import LoadError, describe, import_target
from workflows.graphs.outline import Shape, outline_of
from workflows.graphs.structure import subgraphs
from workflows.langgraph_internals import (
    Graph,
    TranscriptChannel,
    require_known_layout,
    runtime_for_factory,
    typed_context,
    with_storage,
)
from workflows.lib.json_schema import resolve
from workflows.lib.values import digest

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
    project: Project | None = None
    # The key of `configurable` without which the factory builds nothing. `graph` is then empty.
    needs_key: str = ""
    # The field of its input that names what a run is about, such as an order's id.
    natural_key: str | None = None

    @classmethod
    def load(cls, name: str, entry: Any, project: Project | None) -> Self:
        if not 0 < len(name) <= MAX_NAME_LENGTH:
            raise LoadError(f"Its name must be 1 to {MAX_NAME_LENGTH} characters long.")
        source = import_target(entry, project)
        place = entry["path"] if isinstance(entry, dict) else entry
        try:
            source = source.compile() if isinstance(source, StateGraph) else source
            graph, needs_key = (
                (source, "") if isinstance(source, Pregel) else factories.sample(source)
            )
            _require_supported(graph)
            remember_sources(graph)
            inputs = Inputs(graph)
        except LoadError as error:
            raise LoadError(f"{place}: {error}") from None
        except (Exception, SystemExit) as error:
            raise LoadError(f"Building {place} failed: {describe(error)}") from error
        about = entry if isinstance(entry, dict) else {}
        description, key = str(about.get("description") or ""), _natural_key(about, inputs)
        return cls(name, description, source, graph, inputs, project, needs_key, key)

    @property
    def input_fields(self) -> dict[str, Any]:
        """The schema of each field that its input declares."""
        return dict(resolve(self.input_schema, self.input_schema).get("properties", {}))

    @property
    def importable_fields(self) -> dict[str, Any]:
        """With the further fields to which it gives a meaning, such as an order's customer."""
        further = resolve(self.input_schema, self.input_schema).get("further_fields")
        return self.input_fields | (further if isinstance(further, dict) else {})

    def declares(self, flag: str) -> bool:
        """Whether its input's schema sets this keyword to true."""
        return resolve(self.input_schema, self.input_schema).get(flag) is True

    def as_built(self, graph: Graph) -> Self:
        """The workflow with a run's own graph, if it had none to read schemas from."""
        return replace(self, graph=graph, inputs=Inputs(graph)) if self.needs_key else self

    @cached_property
    def outline(self) -> Shape:
        return outline_of(self.graph)

    @cached_property
    def outline_digest(self) -> str:
        return digest(self.outline)

    @property
    def input_schema(self) -> dict[str, Any]:
        return self.inputs.schema

    @contextlib.asynccontextmanager
    async def open(
        self,
        saver: BaseCheckpointSaver[Any],
        store: BaseStore,
        config: RunnableConfig,
        context: Any,
        *,
        to_run: bool = True,
    ) -> AsyncIterator[Graph]:
        user = config["configurable"].get("langgraph_auth_user")
        runtime = functools.partial(self._runtime, store, user, context, to_run)
        async with factories.built(self.source, config, runtime) as built:
            if built is not self.graph:
                _require_supported(built)
            yield with_storage(built, saver, store)

    def _runtime(self, store: BaseStore, user: Any, context: Any, to_run: bool) -> Any:
        typed = typed_context(self.graph, self.inputs.context_for_graph(context))
        return runtime_for_factory(store, user, typed, to_run=to_run)


def _natural_key(entry: dict[str, Any], inputs: Inputs) -> str | None:
    record = resolve(inputs.schema, inputs.schema)
    key, fields = entry.get("natural_key", record.get("natural_key")), record.get("properties")
    if key is not None and (not isinstance(key, str) or (fields and key not in fields)):
        raise LoadError(f"Its natural_key, {key!r}, is no field of its input.")
    return key


def _require_supported(graph: Graph) -> None:
    require_known_layout(graph)
    for _path, each in [((), graph), *subgraphs(graph)]:
        for key, channel in each.channels.items():
            if isinstance(channel, TranscriptChannel):
                raise LoadError(
                    f"The state's “{key}” is a TranscriptChannel, which database checkpointers "
                    "cannot store. Use add_messages: each message is stored once all the same."
                )
