"""The shape of a graph as JSON: `{"nodes": {name: outline or null}, "edges": [[from, to, if]]}`."""

import logging
from typing import Any

from langgraph.constants import END, START

from workflows.graphs.structure import DEEPEST
from workflows.langgraph_internals import Graph, builder_of, children

logger = logging.getLogger(__name__)

Shape = dict[str, Any]


def outline_of(graph: Graph, depth: int = 0) -> Shape:
    nodes: dict[str, Shape | None] = {}
    for name, node in graph.nodes.items():
        if name != START:
            inner = children(node)
            nodes[name] = outline_of(inner[0], depth + 1) if inner and depth < DEEPEST else None
    return {"nodes": nodes, "edges": _edges(graph, list(nodes))}


def _edges(graph: Graph, names: list[str]) -> list[list[Any]]:
    if not builder_of(graph):  # An @entrypoint is a single node.
        return [[START, names[0], False], [names[0], END, False]]
    try:
        return [[edge.source, edge.target, edge.conditional] for edge in graph.get_graph().edges]
    except Exception:
        # LangGraph finds edges by a dry run, which some reducers refuse. Runs then supply them.
        logger.debug("The edges of %s could not be found.", graph.get_name(), exc_info=True)
        return []
