"""Finds the questions in a graph's source, each with the answers that its code expects."""

import logging
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from workflows.graphs.answers.expectation import Expectation
from workflows.graphs.answers.payloads import could_be, keys_by_source, sketch_of
from workflows.graphs.answers.summing_up import sum_up
from workflows.graphs.answers.uses import Call, Uses, View
from workflows.graphs.inputs.type_hints import fields_of
from workflows.graphs.lint.interrupt_calls import Chain, Finder, is_ask
from workflows.graphs.structure import subgraphs
from workflows.graphs.user_code import reached_from
from workflows.langgraph_internals import (
    Graph,
    NodePath,
    builder_of,
    following,
    routes_after,
    runnable_of,
    tools_of,
)

logger = logging.getLogger(__name__)

GRAPHS_KEPT = 64


@dataclass(frozen=True)
class Found:
    path: NodePath
    tool: str | None
    file: str
    line: int
    # The payload, with "…" for what is only known when the node runs.
    sketch: Any
    expects: Expectation | None
    is_ask: bool
    has_schema: bool


# By the `id` of a graph's nodes, which its copies share. They are kept, so the id stays theirs.
_known: dict[int, tuple[Any, list[Found]]] = {}
_lock = threading.Lock()


def questions_in(graph: Graph) -> list[Found]:
    with _lock:
        if id(graph.nodes) not in _known:
            if len(_known) >= GRAPHS_KEPT:
                del _known[next(iter(_known))]
            _known[id(graph.nodes)] = graph.nodes, _search(graph)
        return _known[id(graph.nodes)][1]


def expected_by(graph: Graph, path: NodePath, tool: str | None, payload: Any) -> Expectation | None:
    """None unless the payload shows which of the node's questions this is, or they all agree."""
    here = [each for each in questions_in(graph) if each.path == path and each.tool in (tool, None)]
    fitting = [each.expects for each in here if could_be(each.sketch, payload)]
    return fitting[0] if fitting and all(each == fitting[0] for each in fitting) else None


def _search(graph: Graph) -> list[Found]:
    try:
        finder = Finder(graph)
        graphs = [((), graph), *subgraphs(graph)]
        return [found for above, each in graphs for found in _in_nodes(finder, each, above)]
    except Exception:
        # Without this reading a question still gets a form, so it must not fail the run.
        logger.exception("The questions of %s could not be read.", graph.get_name())
        return []


def _in_nodes(finder: Finder, graph: Graph, above: NodePath) -> Iterator[Found]:
    hints = fields_of(builder.state_schema) if (builder := builder_of(graph)) else {}
    texts = [name for name, hint in hints.items() if hint in (str, str | None)]
    for name, node in graph.nodes.items():
        starts: dict[str | None, Any] = dict(tools_of(node).items()) or {None: runnable_of(node)}
        for tool, start in starts.items():
            chains = dict.fromkeys(chain for site in finder.reach(start) for chain in site.chains)
            later = [] if tool or not chains else following(graph, name)
            readers = [function for each in later for function in reached_from(each)]
            yield from (
                _read((*above, name), tool, chain, Uses(readers, texts, routes_after(graph, name)))
                for chain in chains
            )


def _read(path: NodePath, tool: str | None, chain: Chain, uses: Uses) -> Found:
    scope, call = chain[-1]
    asks = is_ask(scope.value_of(call.func))
    if not asks:
        uses.follow(call, View(), Call(scope, chain[:-1]))
    expects = sum_up(uses, keys_by_source(chain))
    has_schema = any(each.arg == "response_schema" for each in call.keywords)
    return Found(path, tool, scope.file, call.lineno, sketch_of(chain), expects, asks, has_schema)
