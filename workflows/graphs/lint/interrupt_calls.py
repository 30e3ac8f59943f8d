"""Finds the calls in the user's source through which a graph can pause."""

import ast
import functools
import inspect
import linecache
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from types import FunctionType
from typing import Any

from langgraph.pregel import Pregel
from langgraph.types import interrupt

from workflows.graphs.lint.scopes import UNKNOWN, NotImported, Scope
from workflows.graphs.user_code import Definition, first_line, functions_of
from workflows.langgraph_internals import (
    WRAPPED,
    Graph,
    Node,
    children,
    is_task,
    runnable_of,
    tools_of,
)

# By name, as this package does not import `approvals`.
ASKING = {("approvals.ask", "ask"), ("approvals.ask", "aask")}
INVOKING = {"invoke", "ainvoke", "stream", "astream", "batch", "abatch"}


# The calls that lead to one `interrupt()`, each with the function that it stands in. It comes last.
Chain = tuple[tuple[Scope, ast.Call], ...]
MOST_CHAINS = 50


@dataclass(frozen=True)
class Site:
    file: str
    line: int
    # Whether the pause comes out of a subgraph, a `@task` or `ask()`.
    nested: bool = False
    # Each `interrupt()` or `ask()` that this call can reach, apart from those of subgraphs.
    chains: tuple[Chain, ...] = ()


class Finder:
    """Follows calls from a graph's nodes, and notes what can pause in each scope."""

    def __init__(self, graph: Graph) -> None:
        self.pauses: dict[Scope, dict[ast.expr, Site]] = {}
        self._files: set[str] = set()
        self._reached: dict[int, tuple[Any, list[Site]]] = {}
        self.reach(graph)

    def reach(self, thing: Any) -> list[Site]:
        """The places where calling `thing` can pause."""
        if id(thing) not in self._reached:
            # Recorded before looking inside, so that recursion ends. Keeping `thing` keeps its id
            # unique.
            self._reached[id(thing)] = (thing, [])
            self._reached[id(thing)] = (thing, list(self._follow(thing)))
        return self._reached[id(thing)][1]

    def _follow(self, thing: Any) -> Iterator[Site]:
        if isinstance(thing, Pregel):
            functions = functions_of(thing)
            self._files |= {each.__code__.co_filename for each in functions}
            for each in [*thing.nodes.values(), *functions]:
                yield from (replace(site, nested=True, chains=()) for site in self.reach(each))
        elif isinstance(thing, Node):
            for each in [runnable_of(thing), *children(thing), *tools_of(thing).values()]:
                yield from self.reach(each)
        elif isinstance(thing, Scope):
            yield from self._search(thing)
        elif isinstance(thing, FunctionType) and thing.__code__.co_filename in self._files:
            for node in definitions_of(thing):
                yield from self.reach(Scope(node, thing, None))
        elif not isinstance(thing, type):
            for site in (site for inner in _wrapped(thing) for site in self.reach(inner)):
                yield replace(site, nested=True) if is_task(thing) else site

    def _search(self, scope: Scope) -> list[Site]:
        pauses = self.pauses[scope] = {}
        for call in (node for node in scope.parents if isinstance(node, ast.Call)):
            invokes = isinstance(call.func, ast.Attribute) and call.func.attr in INVOKING
            called = scope.value_of(vars(call.func)["value"] if invokes else call.func)
            asks = is_ask(called)
            inside = [] if asks or called is interrupt else self.reach(called)
            if asks or called is interrupt or inside:
                nested = asks or any(site.nested for site in inside)
                further = [chain for site in inside for chain in site.chains] if inside else [()]
                chains = tuple(((scope, call), *each) for each in dict.fromkeys(further))
                for node in _waits_for(call, scope) if is_task(called) else [call]:
                    pauses[node] = Site(scope.file, node.lineno, nested, chains[:MOST_CHAINS])
        for inner in scope.inner.values():
            self.reach(inner)
        return list(pauses.values())


def _waits_for(call: ast.Call, scope: Scope) -> Sequence[ast.expr]:
    """The places that take this task's result, which is where the task's pause is raised."""
    holder = scope.parents[call]
    if not (isinstance(holder, ast.Assign) and isinstance(holder.targets[0], ast.Name)):
        return [call]
    return [
        node
        for node in scope.parents
        if isinstance(node, ast.Name)
        and isinstance(node.ctx, ast.Load)
        and node.id == holder.targets[0].id
    ][:1]


def is_ask(thing: Any) -> bool:
    if isinstance(thing, FunctionType):
        return (thing.__module__, thing.__name__) in ASKING
    return isinstance(thing, NotImported) and thing in ASKING


def _wrapped(thing: Any) -> Iterator[Any]:
    """What a runnable, tool, task, method, partial or callable object goes on to call."""
    if inspect.ismethod(thing) or isinstance(thing, staticmethod | classmethod):
        yield thing.__func__
    elif isinstance(thing, functools.partial):
        yield from (thing.func, *filter(callable, thing.args))
    elif thing is not UNKNOWN:
        for name in (*WRAPPED, "__call__"):
            inner = inspect.getattr_static(thing, name, None)
            if inner is not None:
                yield from inner if type(inner) is list else [inner]


def definitions_of(function: FunctionType) -> list[Definition]:
    """Several, if lambdas share a line."""
    code = function.__code__
    source = "".join(linecache.getlines(code.co_filename))
    return _definitions(source).get((code.co_firstlineno, code.co_name), [])


@functools.lru_cache(maxsize=256)
def _definitions(source: str) -> dict[tuple[int, str], list[Definition]]:
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return {}
    found: dict[tuple[int, str], list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, Definition):
            place = first_line(node), getattr(node, "name", "<lambda>")
            found.setdefault(place, []).append(node)
    return found
