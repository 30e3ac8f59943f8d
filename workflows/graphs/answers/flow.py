"""Which statements of a function can follow which, and under what conditions."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from workflows.graphs.lint.scopes import Scope

LEAVING = (ast.Return, ast.Raise, ast.Continue, ast.Break)


class Guard(NamedTuple):
    """Code runs only if `test` comes out as `holds`. With a `pattern`, `test` is matched."""

    scope: Scope
    test: ast.expr
    holds: bool
    pattern: ast.pattern | None = None


def guards_of(scope: Scope, node: ast.AST) -> Iterator[Guard]:
    for parent, child in scope.above(node):
        match parent:
            case ast.If() | ast.While() if child is not parent.test:
                yield Guard(scope, parent.test, child in parent.body)
            case ast.IfExp() if child is not parent.test:
                yield Guard(scope, parent.test, child is parent.body)
            case ast.BoolOp(values=values):
                earlier = values[: values.index(child)]  # type: ignore[arg-type]
                yield from (Guard(scope, each, isinstance(parent.op, ast.And)) for each in earlier)
            case ast.Match(cases=cases) if isinstance(child, ast.match_case):
                missed = [each for each in cases[: cases.index(child)] if each.guard is None]
                yield from (Guard(scope, parent.subject, False, each.pattern) for each in missed)
                yield Guard(scope, parent.subject, True, child.pattern)
        block = _block(parent, child)
        for statement in block[: block.index(child)] if block else []:
            yield from _early_exits(scope, statement)


def readers(scope: Scope, name: str, binder: ast.AST | None) -> Iterator[ast.Name]:
    """Where `name` may still hold what `binder` gave it. With no binder, it is a parameter."""
    others = [each for each in scope.assigned.get(name, []) if each is not binder]
    for node in scope.parents:
        if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load):
            if binder is None or _can_follow(scope, binder, node):
                start = _end(binder) if binder else (0, 0)
                later = (each for each in others if start < _end(each) <= _start(node))
                if not any(_always_before(scope, each, node) for each in later):
                    yield node
            elif _is_in_test_of_loop(scope, node, binder):
                yield node


def _early_exits(scope: Scope, statement: ast.AST) -> Iterator[Guard]:
    if isinstance(statement, ast.If):
        if _leaves(statement.body):
            yield Guard(scope, statement.test, False)
            for each in statement.orelse:
                yield from _early_exits(scope, each)
        elif _leaves(statement.orelse):
            yield Guard(scope, statement.test, True)


def _leaves(block: list[ast.stmt]) -> bool:
    last = block[-1] if block else None
    both_leave = isinstance(last, ast.If) and _leaves(last.body) and _leaves(last.orelse)
    return both_leave or isinstance(last, LEAVING)


def _block(parent: ast.AST, child: ast.AST) -> list[ast.AST]:
    """The statements that `child` stands among."""
    blocks = (getattr(parent, name, None) for name in ("body", "orelse", "finalbody"))
    return next((each for each in blocks if isinstance(each, list) and child in each), [])


def _blocks_around(scope: Scope, node: ast.AST) -> list[tuple[ast.AST, list[ast.AST]]]:
    pairs = ((parent, _block(parent, child)) for parent, child in scope.above(node))
    return [each for each in pairs if each[1]]


def _can_follow(scope: Scope, binder: ast.AST, node: ast.AST) -> bool:
    if _start(node) < _end(binder):
        return False
    around = _blocks_around(scope, node)
    for parent, block in _blocks_around(scope, binder):
        if any(block is each for _, each in around):
            return True
        is_other_branch = isinstance(parent, ast.If) and any(parent is up for up, _ in around)
        if is_other_branch or isinstance(block[-1], ast.Return | ast.Raise):
            return False
    return True


def _always_before(scope: Scope, binder: ast.AST, node: ast.AST) -> bool:
    own = _blocks_around(scope, binder)[:1]
    return any(block is each for _, block in own for _, each in _blocks_around(scope, node))


def _is_in_test_of_loop(scope: Scope, node: ast.AST, binder: ast.AST) -> bool:
    loops = [up for up, _ in scope.above(binder) if isinstance(up, ast.While)]
    return any(up in loops and child is vars(up)["test"] for up, child in scope.above(node))


def _start(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def _end(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)
