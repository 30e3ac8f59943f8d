"""Finds the nodes, subgraphs and tools of a compiled graph."""

from collections.abc import Iterator, Sequence

from langchain_core.tools import BaseTool

from workflows.langgraph_internals import Graph, Node, NodePath, children, tools_of

DEEPEST = 20


def subgraphs(graph: Graph, above: NodePath = ()) -> Iterator[tuple[NodePath, Graph]]:
    for name, node in graph.nodes.items():
        for child in children(node) if len(above) < DEEPEST else []:
            yield (*above, name), child
            yield from subgraphs(child, (*above, name))


def nodes_along(graph: Graph, path: Sequence[str]) -> Iterator[tuple[NodePath, Node]]:
    """The nodes that `path` passes through, as far as they can be found."""
    graphs = [graph]
    for depth, name in enumerate(path):
        nodes = [each.nodes[name] for each in graphs if name in each.nodes]
        for node in nodes:
            yield tuple(path[: depth + 1]), node
        graphs = [child for node in nodes for child in children(node)]


def all_nodes(graph: Graph) -> list[Node]:
    """Every node of the graph, and of its subgraphs."""
    graphs = [graph, *(child for _, child in subgraphs(graph))]
    return [node for each in graphs for node in each.nodes.values()]


def all_tools(graph: Graph) -> dict[str, BaseTool]:
    return {name: tool for node in all_nodes(graph) for name, tool in tools_of(node).items()}


def graph_of(graph: Graph, path: Sequence[str]) -> Graph | None:
    """The graph or subgraph that holds the last node of `path`. None unless just one is found."""
    graphs = [graph]
    for name in path[:-1]:
        graphs = [c for each in graphs if name in each.nodes for c in children(each.nodes[name])]
    found = [each for each in graphs if path[-1] in each.nodes]
    return found[0] if len(found) == 1 else None


def node_names(graph: Graph) -> list[str]:
    """Those in its subgraphs too."""
    graphs = [graph, *(child for _path, child in subgraphs(graph))]
    return sorted({name for each in graphs for name in each.nodes if not name.startswith("__")})
