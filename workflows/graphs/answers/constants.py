"""The value of an expression that is the same on every run, such as a literal or a constant."""

import ast
from enum import Enum, EnumType
from typing import Any

from workflows.graphs.lint.scopes import UNKNOWN, Scope

SCALARS = (str, int, float, bool, type(None))
DEEPEST = 5


def scalar(scope: Scope, node: ast.AST | None, depth: int = 0) -> Any:
    """A text, number, boolean or None. Otherwise UNKNOWN."""
    match node:
        case ast.Constant(value=value):
            return _plain(value)
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.Attribute(value=member, attr="value") if isinstance(scope.value_of(member), Enum):
            return _plain(scope.value_of(member).value)
        case ast.Name() if depth < DEEPEST and (given := assigned_once(scope, node)):
            return scalar(scope, given, depth + 1)
    return _plain(scope.value_of(node))


def members(scope: Scope, node: ast.AST, depth: int = 0) -> list[Any] | None:
    """What `in` would look through. None unless all of it is known."""
    match node:
        case ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items):
            found = [scalar(scope, each) for each in items]
        case ast.Dict(keys=keys):
            found = [scalar(scope, each) for each in keys]
        case ast.Name() if depth < DEEPEST and (given := assigned_once(scope, node)):
            return members(scope, given, depth + 1)
        case _ if isinstance(value := scope.value_of(node), EnumType):
            found = list(value.__members__)
        case _ if type(value) in (set, frozenset):
            found = sorted(map(_plain, value), key=repr)
        case _ if type(value) in (tuple, list, dict):
            found = [_plain(each) for each in value]
        case _:
            return None
    return None if not found or any(each is UNKNOWN for each in found) else found


def in_turn(scope: Scope, node: ast.AST) -> list[Any] | None:
    """What `word` stands for in `any(word in answer for word in WORDS)`."""
    match scope.assigned.get(node.id) if isinstance(node, ast.Name) else None:
        case [ast.comprehension(iter=listed)]:
            return members(scope, listed)
    return None


def assigned_once(scope: Scope, name: ast.Name) -> ast.expr | None:
    match scope.assigned.get(name.id):
        case [ast.Assign(targets=[ast.Name()], value=value) | ast.AnnAssign(value=value)]:
            return value
    return None


def _plain(value: Any) -> Any:
    if isinstance(value, Enum) and isinstance(value, str | int):
        value = value.value
    return value if type(value) in SCALARS else UNKNOWN
