"""Digests of a node's source, to notice a deploy that changes a node under a waiting run.

A node's source is its function, the user's functions that it names, and the literal constants
that those name. Comments, docstrings and formatting do not count. Neither do libraries.
"""

import ast
import functools
import hashlib
import inspect
import linecache
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from langchain_core.runnables import Runnable
from langgraph.pregel import Pregel
from langgraph.pregel._read import PregelNode

from workflows.graphs.structure import Graph, nodes_along, subgraphs, tools_of

SEPARATOR = "|"
LIBRARIES = ("langchain", "langgraph", "pydantic", "django")
OURS = Path(__file__).resolve().parents[2]
OUR_FOLDERS = (OURS / "workflows", OURS / "approvals")
STDLIB = Path(sysconfig.get_path("stdlib"))
# Where wrappers keep the user's function: runnables, tools, tasks, partials and decorators.
WRAPPED = ("func", "afunc", "coroutine", "bound", "steps", "__wrapped__")

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


def fingerprint(graph: Graph, path: Sequence[str]) -> dict[str, str]:
    """A digest for each node along `path`. A last element that names a tool covers that tool."""
    sources: dict[str, list[str]] = {}
    for place, node in nodes_along(graph, path):
        sources.setdefault(SEPARATOR.join(place), []).extend(_sources(node.bound))
        if len(place) == len(path) - 1 and (tool := tools_of(node).get(path[-1])):
            sources[SEPARATOR.join(path)] = _sources(tool)
    return {
        place: hashlib.sha256("\n".join(sorted(texts)).encode()).hexdigest()[:32]
        for place, texts in sources.items()
    }


def remember_sources(graph: Graph) -> None:
    """Read the files now, while they are still what this process imported."""
    for function in functions_of(graph):
        _parse(function.__code__.co_filename)


def functions_of(graph: Graph) -> list[FunctionType]:
    """The user's functions that the graph's nodes and tools can reach."""
    graphs = [graph, *(child for _, child in subgraphs(graph))]
    nodes: list[PregelNode] = [node for each in graphs for node in each.nodes.values()]
    starts = [start for node in nodes for start in (node.bound, *tools_of(node).values())]
    return list(dict.fromkeys(function for start in starts for function in _functions(start)))


def _sources(start: Any) -> list[str]:
    return [_source(f.__code__.co_filename, f.__code__) for f in _functions(start)]


def _functions(start: Any) -> Iterator[FunctionType]:
    seen: dict[object, Any] = {}
    todo: list[tuple[Any, str | None]] = [(start, None)]
    while todo:
        thing, package = todo.pop()
        if not (callable(thing) or isinstance(thing, Runnable)):
            continue
        # A method is a new object each time that it is looked up.
        key = (id(thing.__self__), id(thing.__func__)) if inspect.ismethod(thing) else id(thing)
        if key in seen or isinstance(thing, Pregel | type):
            continue
        seen[key] = thing
        if isinstance(thing, FunctionType):
            if _is_users(thing, package):
                yield thing
                todo += [(named, _package(thing)) for named in _named_by(thing)]
        elif inspect.ismethod(thing):
            todo.append((thing.__func__, package))
            names = _names(thing.__code__) if hasattr(thing, "__code__") else []
            siblings = (inspect.getattr_static(thing.__self__, name, None) for name in names)
            todo += [
                (s.__get__(thing.__self__), package) for s in siblings if inspect.isfunction(s)
            ]
        elif callable(thing) and inspect.isfunction(type(thing).__call__):
            todo.append((type(thing).__call__.__get__(thing), package))
        for inner in filter(_is_set, (_attribute(thing, name) for name in WRAPPED)):
            todo += [(each, package) for each in (inner if type(inner) is list else [inner])]
        if isinstance(thing, functools.partial):
            todo += [(argument, package) for argument in thing.args]


def _attribute(thing: Any, name: str) -> Any:
    # Never through `__getattr__`: a lazy proxy or a mock would make up an object for every name.
    try:
        return object.__getattribute__(thing, name)
    except Exception:
        return None


def _is_set(value: Any) -> bool:
    return value is not None


def _package(function: FunctionType) -> str:
    return str(function.__globals__.get("__name__", "")).partition(".")[0]


def _is_users(function: FunctionType, reached_from: str | None) -> bool:
    file, package = Path(function.__code__.co_filename), _package(function)
    if "site-packages" in file.parts or "dist-packages" in file.parts:
        # An installed graph is the user's, but not the packages that it calls.
        if package.startswith(LIBRARIES) or reached_from not in (None, package):
            return False
    elif package in sys.stdlib_module_names and (file.is_relative_to(STDLIB) or not file.exists()):
        return False
    return not any(file.is_relative_to(folder) for folder in OUR_FOLDERS)


def _named_by(function: FunctionType) -> Iterator[Any]:
    names = _names(function.__code__)
    for name in names:
        value = function.__globals__.get(name)
        yield value
        if inspect.ismodule(value):
            yield from (vars(value).get(attribute) for attribute in names)
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:
            continue


def _names(code: CodeType) -> list[str]:
    inner = [name for each in code.co_consts if inspect.iscode(each) for name in _names(each)]
    return [*code.co_names, *inner]


@functools.cache
def _source(file: str, code: CodeType) -> str:
    definitions, constants = _parse(file)
    used = sorted(set(_names(code)) & constants.keys())
    found = definitions.get(code.co_firstlineno) or [code.co_qualname]
    return "\n".join([*found, *(f"{name} = {constants[name]}" for name in used)])


@functools.cache
def _parse(file: str) -> tuple[dict[int, list[str]], dict[str, str]]:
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
    definitions: dict[int, list[str]] = {}
    for node in functions:
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
        definitions.setdefault(first, []).append(ast.unparse(node))
    return definitions, dict(_constants(tree))


def _constants(tree: ast.Module) -> Iterator[tuple[str, str]]:
    for statement in tree.body:
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            if _is_literal(statement.value):
                text = ast.unparse(statement.value)
                yield from ((each.id, text) for each in targets if isinstance(each, ast.Name))


def _is_literal(value: ast.expr) -> bool:
    if isinstance(value, ast.Call):
        named = ast.unparse(value.func).rpartition(".")[2]
        return named == "Decimal" and all(map(_is_literal, value.args))
    return not any(isinstance(node, ast.Call | ast.Name) for node in ast.walk(value))
