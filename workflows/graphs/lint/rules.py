"""Finds code in which a pause would be swallowed, or given an answer meant for another."""

import ast
import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from langgraph.errors import GraphInterrupt

from workflows.graphs.answers.constants import assigned_once, scalar
from workflows.graphs.lint.interrupt_calls import Finder, Site
from workflows.graphs.lint.interrupt_order import Order
from workflows.graphs.lint.scopes import Scope
from workflows.graphs.structure import subgraphs
from workflows.graphs.user_code import short_place
from workflows.langgraph_internals import Graph, tools_of

SWALLOWED, CONDITIONAL, RETRIED = "workflows.W001", "workflows.W002", "workflows.W003"
DETACHED = "workflows.W010"
READS_PAUSES = "__interrupt__|get_state|interrupts"
HINTS = {
    DETACHED: "Call it with no config, or with one that is built from the node's own.",
    SWALLOWED: "A pause is an exception. Move the call out of that block, catch narrower errors, "
    "or put `except GraphBubbleUp: raise` first.",
    CONDITIONAL: "Answers are matched to a node's questions by position. Give each question its "
    "own node, and choose between them with an edge.",
    RETRIED: "Move the RetryPolicy to the inner node or task that needs it.",
}


@dataclass(frozen=True, order=True)
class Finding:
    file: str
    line: int
    rule: str
    message: str

    @property
    def place(self) -> str:
        return short_place(self.file, self.line)

    @property
    def hint(self) -> str:
        return HINTS[self.rule]


def lint(graph: Graph) -> list[Finding]:
    finder = Finder(graph)
    found = set(_retried(graph, finder))
    for scope, pauses in finder.pauses.items():
        order = Order(scope, pauses)
        for pause, site in pauses.items():
            if line := _swallowed_at(pause, scope):
                message = f"Line {line} catches this pause, so the run would not wait for anyone."
                found.add(Finding(site.file, site.line, SWALLOWED, message))
            if site.nested and _starts_own_thread(pause, scope):
                message = (
                    "This subgraph is given a new config, so its pause would not reach anyone."
                )
                found.add(Finding(site.file, site.line, DETACHED, message))
            if later := order.shifted_by(pause):
                message = (
                    f"This pause is conditional, and comes before another on line {later.lineno}. "
                    "If the condition changes on resuming, one takes the other's answer."
                )
                found.add(Finding(site.file, site.line, CONDITIONAL, message))
    return sorted(found)


def _retried(graph: Graph, finder: Finder) -> Iterator[Finding]:
    for path, each in [((), graph), *subgraphs(graph)]:
        for name, node in each.nodes.items():
            sites: list[Site] = finder.reach(node) if node.retry_policy or each.retry_policy else []
            if sites and tools_of(node) and not any(site.nested for site in sites):
                message = (
                    f"This tool pauses under the RetryPolicy of “{' › '.join((*path, name))}”. "
                    "A run is blocked if it gets here in a turn with several tool calls."
                )
                yield Finding(sites[0].file, sites[0].line, RETRIED, message)
            if site := next((site for site in sites if site.nested), None):
                message = (
                    f"This pauses in a subgraph, @task or ask() under the RetryPolicy of "
                    f"“{' › '.join((*path, name))}”. A run that gets here is blocked, as a retry "
                    "could use an old answer."
                )
                yield Finding(site.file, site.line, RETRIED, message)


def _starts_own_thread(call: ast.expr, scope: Scope) -> bool:
    """Such a call returns its pause as a result. A node that looks for it there means to."""
    if not isinstance(call, ast.Call) or re.search(READS_PAUSES, ast.unparse(scope.node)):
        return False
    for given in [*call.args[1:], *(each.value for each in call.keywords)]:
        config = assigned_once(scope, given) if isinstance(given, ast.Name) else given
        for part in config.values if isinstance(config, ast.Dict) else []:
            if isinstance(part, ast.Dict) and None not in part.keys:
                return "thread_id" in (scalar(scope, key) for key in part.keys)
    return False


def _swallowed_at(pause: ast.expr, scope: Scope) -> int | None:
    for parent, child in scope.above(pause):
        if isinstance(parent, ast.Try | ast.TryStar) and child in parent.body:
            catching = (h for h in parent.handlers if not h.type or _covers_pause(h.type, scope))
            handler = next(catching, None)
            if handler and not _passes_on(handler.body, handler.name, scope):
                return handler.lineno
            if returns := [each for each in parent.finalbody if isinstance(each, ast.Return)]:
                return returns[0].lineno
        elif isinstance(parent, ast.With) and child in parent.body:
            for manager in (item.context_expr for item in parent.items):
                if (
                    isinstance(manager, ast.Call)
                    and scope.value_of(manager.func) is contextlib.suppress
                    and any(_covers_pause(each, scope) for each in manager.args)
                ):
                    return manager.lineno
    return None


def _covers_pause(classes: ast.expr, scope: Scope) -> bool:
    if isinstance(classes, ast.Tuple):
        return any(_covers_pause(each, scope) for each in classes.elts)
    if isinstance(classes, ast.BinOp):
        return _covers_pause(classes.left, scope) or _covers_pause(classes.right, scope)
    value = scope.value_of(classes)
    listed = value if isinstance(value, tuple) else [value]
    return any(isinstance(each, type) and issubclass(GraphInterrupt, each) for each in listed)


def _passes_on(body: Sequence[ast.stmt], name: str | None, scope: Scope) -> bool | None:
    """Whether a handler's statements raise a pause again. None if they may run to their end."""
    for statement in body:
        if isinstance(statement, ast.Raise):
            return statement.exc is None or ast.unparse(statement.exc) == name
        if isinstance(statement, ast.Return | ast.Break | ast.Continue):
            return False
        ways: list[list[ast.stmt]] = []
        if isinstance(statement, ast.With | ast.AsyncWith):
            ways = [statement.body]
        elif isinstance(statement, ast.If):
            holds = _holds_for_pause(statement.test, name, scope)
            ways = [statement.body] * (holds is not False) + [statement.orelse] * (not holds)
        outcomes = {_passes_on(way, name, scope) for way in ways}
        if False in outcomes or outcomes == {True}:
            return False not in outcomes
    return None


def _holds_for_pause(test: ast.expr, name: str | None, scope: Scope) -> bool | None:
    match test:
        case ast.UnaryOp(op=ast.Not()):
            holds = _holds_for_pause(test.operand, name, scope)
            return None if holds is None else not holds
        case ast.BoolOp():
            decisive = isinstance(test.op, ast.Or)
            parts = [_holds_for_pause(each, name, scope) for each in test.values]
            return decisive if decisive in parts else None if None in parts else not decisive
        case ast.Call(func=ast.Name("isinstance"), args=[ast.Name(subject), classes]):
            return _covers_pause(classes, scope) if subject == name else None
        case ast.Compare(ops=[ast.Eq() | ast.Is() | ast.In()]):
            # As in `type(error).__name__ == "GraphInterrupt"`.
            return "Interrupt" in ast.unparse(test) or None
    return None
