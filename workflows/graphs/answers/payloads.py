"""A payload as far as its source shows it, to tell which `interrupt()` of a node has asked."""

import ast
from typing import Any

from workflows.graphs.answers.constants import assigned_once, members, scalar
from workflows.graphs.lint.interrupt_calls import Chain
from workflows.graphs.lint.scopes import UNKNOWN, Scope
from workflows.lib.values import jsonable

# Stands for what is only known when the node runs: a whole value, or a part of a text.
GAP = "\N{HORIZONTAL ELLIPSIS}"
DEEPEST = 8


def sketch_of(chain: Chain) -> Any:
    scope, call = chain[-1]
    given = [*call.args, *(each.value for each in call.keywords if each.arg == "value")]
    return _sketch(scope, given[0], chain[:-1], 0) if given else GAP


def keys_by_source(chain: Chain) -> dict[str, str]:
    """For a payload that is written as a dict: the key of each of its expressions."""
    scope, call = chain[-1]
    given = call.args[0] if call.args else None
    written = assigned_once(scope, given) if isinstance(given, ast.Name) else given
    pairs = zip(written.keys, written.values, strict=True) if isinstance(written, ast.Dict) else ()
    keys = {ast.unparse(value): scalar(scope, key) for key, value in pairs}
    return {source: key for source, key in keys.items() if isinstance(key, str)}


def could_be(sketch: Any, payload: Any) -> bool:
    if isinstance(sketch, dict):
        is_object = isinstance(payload, dict) and sketch.keys() <= payload.keys()
        return is_object and all(could_be(each, payload[key]) for key, each in sketch.items())
    if isinstance(sketch, list):
        return isinstance(payload, list)  # Items may have been added since it was written.
    if isinstance(sketch, str) and GAP in sketch:
        return sketch == GAP or (isinstance(payload, str) and _has_in_order(sketch, payload))
    return bool(sketch == payload)


def _has_in_order(sketch: str, text: str) -> bool:
    at = 0
    for piece in sketch.split(GAP):
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return True


def _sketch(scope: Scope, node: ast.AST, callers: Chain, depth: int) -> Any:
    def inner(each: ast.AST) -> Any:
        return _sketch(scope, each, callers, depth + 1) if depth < DEEPEST else GAP

    match node:
        case ast.Dict(keys=keys, values=values):
            pairs = ((scalar(scope, key), value) for key, value in zip(keys, values, strict=True))
            return {key: inner(value) for key, value in pairs if isinstance(key, str)}
        case ast.Call(func=made, args=[], keywords=named) if _makes_an_object(scope.value_of(made)):
            return {each.arg: inner(each.value) for each in named if each.arg}
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [inner(each) for each in items]
        case ast.JoinedStr(values=parts):
            return "".join(str(p.value) if isinstance(p, ast.Constant) else GAP for p in parts)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            sides = [inner(left), inner(right)]
            return "".join(sides) if all(isinstance(each, str) for each in sides) else GAP
        case ast.Name() if given := assigned_once(scope, node):
            return inner(given)
        case ast.Name(id=name) if name in scope.parameters:
            return _argument(scope, name, callers, depth)
    if type(constant := scope.value_of(node)) is dict:
        return jsonable(constant)
    return (members(scope, node) or GAP) if (value := scalar(scope, node)) is UNKNOWN else value


def _makes_an_object(called: Any) -> bool:
    return isinstance(called, type) and issubclass(called, dict)


def _argument(scope: Scope, name: str, callers: Chain, depth: int) -> Any:
    if not callers or name in scope.assigned:
        return GAP
    outer, call = callers[-1]
    names = [each for each in scope.parameters if each not in ("self", "cls")]
    given = dict(zip(names, call.args, strict=False)) | {k.arg: k.value for k in call.keywords}
    return _sketch(outer, given[name], callers[:-1], depth + 1) if name in given else GAP
