"""Digests of a node's source, to notice a deploy that changes a node under a waiting run.

A node's source is its function, the user's functions that it names, and the literal constants
that those name. Comments, docstrings and formatting do not count. Neither do libraries.
"""

import ast
import functools
import hashlib
import linecache
from collections.abc import Callable, Iterator, Sequence
from types import CodeType
from typing import Any

from workflows.graphs.spelling import spelled
from workflows.graphs.structure import nodes_along
from workflows.graphs.user_code import Definition, first_line, functions_of, names_in, reached_from
from workflows.langgraph_internals import Graph, runnable_of, tools_of

SEPARATOR = "|"

Writer = Callable[[ast.AST], str]


def fingerprint(graph: Graph, path: Sequence[str], write: Writer = spelled) -> dict[str, str]:
    """A digest for each node along `path`. A last element that names a tool covers that tool."""
    sources: dict[str, list[str]] = {}
    for place, node in nodes_along(graph, path):
        sources.setdefault(SEPARATOR.join(place), []).extend(_sources(runnable_of(node), write))
        if len(place) == len(path) - 1 and (tool := tools_of(node).get(path[-1])):
            sources[SEPARATOR.join(path)] = _sources(tool, write)
    return {
        place: hashlib.sha256("\n".join(sorted(texts)).encode()).hexdigest()[:32]
        for place, texts in sources.items()
    }


def digests_at(graph: Graph, place: str) -> Iterator[str]:
    """For a key of an earlier fingerprint, the values that would mean that nothing has changed.

    None if that node or tool is gone. The second is for 0.1.0, which took its digests of what
    `ast.unparse` wrote, and is worked out only if it is asked for.
    """
    now = (fingerprint(graph, place.split(SEPARATOR), write) for write in (spelled, ast.unparse))
    return (each[place] for each in now if place in each)


def place_name(place: str) -> str:
    return place.replace(SEPARATOR, " › ")


def remember_sources(graph: Graph) -> None:
    """Read the files now, while they are still what this process imported."""
    for function in functions_of(graph):
        _parse(function.__code__.co_filename)


def _sources(start: Any, write: Writer) -> list[str]:
    return [_source(f.__code__.co_filename, f.__code__, write) for f in reached_from(start)]


@functools.cache
def _source(file: str, code: CodeType, write: Writer) -> str:
    definitions, constants = _parse(file)
    used = sorted(set(names_in(code)) & constants.keys())
    found = [write(node) for node in definitions.get(code.co_firstlineno, [])] or [code.co_qualname]
    return "\n".join([*found, *(f"{name} = {write(constants[name])}" for name in used)])


@functools.cache
def _parse(file: str) -> tuple[dict[int, list[ast.AST]], dict[str, ast.expr]]:
    """A file's functions by their first line, and its literal constants by name."""
    linecache.checkcache(file)
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:
        return {}, {}
    functions = [node for node in ast.walk(tree) if isinstance(node, Definition)]
    for node in functions:
        if not isinstance(node, ast.Lambda) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
    definitions: dict[int, list[ast.AST]] = {}
    for node in functions:
        definitions.setdefault(first_line(node), []).append(node)
    return definitions, dict(_constants(tree))


def _constants(tree: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    for statement in tree.body:
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            if _is_literal(statement.value):
                names = [each.id for each in targets if isinstance(each, ast.Name)]
                yield from ((name, statement.value) for name in names)


def _is_literal(value: ast.expr) -> bool:
    if isinstance(value, ast.Call):
        named = ast.unparse(value.func).rpartition(".")[2]
        return named == "Decimal" and all(map(_is_literal, value.args))
    return not any(isinstance(node, ast.Call | ast.Name) for node in ast.walk(value))
