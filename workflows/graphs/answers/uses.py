"""Follows the value of one `interrupt()` through the code, and notes all that is done with it."""

import ast
import inspect
import json
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from enum import EnumType
from types import FunctionType
from typing import Any, Literal, NamedTuple, cast, get_args, get_origin

from langchain_core.messages import HumanMessage
from pydantic import BaseModel

from workflows.graphs.answers.constants import in_turn, members, scalar
from workflows.graphs.answers.flow import Guard, guards_of, readers
from workflows.graphs.inputs.type_hints import is_model
from workflows.graphs.lint.interrupt_calls import Chain, definitions_of
from workflows.graphs.lint.scopes import UNKNOWN, Scope
from workflows.graphs.user_code import is_users

Path = tuple[str | int, ...]
# "equals", "truth" and "kept" are what the code wants of a value: it compares it with a literal,
# tests it, or uses it as data. Some data is "worded" into a text, or "looked_up" in a table. "read"
# is the taking of a key, and "refused" an error for what it does not know. The rest are types that
# it needs.
How = Literal[
    "equals",
    "truth",
    "kept",
    "worded",
    "looked_up",
    "read",
    "refused",
    "text",
    "object",
    "list",
    "number",
]

CASES = {"lower", "upper", "casefold", "title", "capitalize"}
TRIMS = {"strip", "lstrip", "rstrip"}
OF_TEXT = {"split", "splitlines", "replace", "endswith", "isdigit", "encode", "partition", "find"}
OF_OBJECTS = {"items", "keys", "values", "update", "setdefault"}
LOGGING = {"print", "debug", "info", "warning", "error", "exception", "pprint"}
UNEXPECTED = re.compile(
    r"TypeError|invalid|unknown|unsupported|unexpected|unrecogni", re.IGNORECASE
)
FIELD_TYPES: dict[Any, How] = {bool: "truth", int: "number", float: "number", str: "text"}
MOST_USES = 500


@dataclass(frozen=True)
class View:
    """An expression's value: a part of the answer, after `str()` and some methods of text."""

    path: Path = ()
    changes: tuple[str, ...] = ()


class Use(NamedTuple):
    how: How
    path: Path
    guards: tuple[Guard, ...]
    # The literal for "equals". For "read", the default of `.get`, or UNKNOWN for `[key]`.
    value: Any = None


@dataclass(frozen=True)
class Call:
    """The function that the value is now in, and how it got there."""

    scope: Scope
    # The calls that its `return` goes back through, nearest last.
    callers: Chain = ()
    guards: tuple[Guard, ...] = ()


@dataclass
class Uses:
    """`state_readers` are the routers and nodes that come next, and may read it from the state."""

    state_readers: Sequence[FunctionType] = ()
    # The fields of the state that are declared as text.
    text_fields: Collection[str] = ()
    # The names that the node's routers may return.
    routes: Sequence[Any] = ()
    found: list[Use] = field(default_factory=list)
    views: dict[ast.AST, list[View]] = field(default_factory=dict)
    # Each whole condition in which the answer is compared or tested.
    tests: list[Guard] = field(default_factory=list)
    # The source of each default, as `draft` is in `answer.get("text", draft)`.
    defaults: dict[Path, str] = field(default_factory=dict)
    scopes: list[Scope] = field(default_factory=list)

    def follow(self, node: ast.AST, view: View, at: Call) -> None:
        """Note what is done with the value of the expression `node`."""
        if view in self.views.setdefault(node, []) or len(self.found) > MOST_USES:
            return
        self.views[node].append(view)
        if at.scope not in self.scopes:
            self.scopes.append(at.scope)
            for each in at.scope.parents:
                if isinstance(each, ast.Raise) and UNEXPECTED.search(ast.unparse(each)):
                    self.found.append(Use("refused", (), tuple(guards_of(at.scope, each))))
        Reader(self, node, view, at).read()


class Reader:
    """Looks at what directly holds one expression."""

    def __init__(self, uses: Uses, node: ast.AST, view: View, at: Call) -> None:
        self.uses, self.node, self.view, self.at, self.scope = uses, node, view, at, at.scope
        self.guards = (*at.guards, *guards_of(at.scope, node))

    def read(self) -> None:
        node = self.node
        match parent := self.scope.parents.get(node):
            case ast.Await():
                self.on_to(parent)
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
                self.assigned(target, parent)
            case ast.NamedExpr(target=target):
                self.assigned(target, parent)
                self.on_to(parent)
            case ast.Subscript() if parent.value is node and isinstance(parent.ctx, ast.Load):
                self.keyed(parent, parent.slice, UNKNOWN)
            case ast.Subscript() if parent.slice is node:
                self.looked_up(parent.value)
            case ast.Attribute():
                self.method(parent.attr, self.scope.parents[parent])
            case ast.Compare(left=left, ops=[test], comparators=[right]):
                self.compared(test, right if left is node else left)
            case ast.If() | ast.While() | ast.Assert() | ast.UnaryOp(op=ast.Not()):
                self.note("truth")
            case ast.IfExp() if parent.test is node:
                self.note("truth")
            case ast.BoolOp(op=ast.Or(), values=[first, last]) if first is node and (
                scalar(self.scope, last) is not UNKNOWN and scalar(self.scope, last)
            ):
                # As in `answer or "approve"`, where a False would turn into that word.
                self.uses.found.append(Use("refused", (), (Guard(self.scope, node, False),)))
                self.on_to(parent)
            case ast.IfExp() | ast.BoolOp():
                self.on_to(parent)
            case ast.Call():
                self.argument(parent, parent.args.index(node) if node in parent.args else None)
            case ast.keyword(arg="content"):  # Of a message.
                self.note("text", "kept")
            case ast.keyword(arg="goto"):  # Of a Command.
                self.chooses(_texts_in(getattr(self.scope.node, "returns", None)))
            case ast.keyword(arg=name):
                self.argument(cast(ast.Call, self.scope.parents[parent]), name)
            case ast.For() | ast.comprehension() | ast.Starred():
                self.note("list", "kept")
            case ast.Match():
                for each in parent.cases:
                    self.uses.tests.append(Guard(self.scope, parent.subject, True, each.pattern))
                    self.matched(each.pattern, self.view, each)
            case ast.Tuple(elts=items) if len(targets := self._unpacked_into(parent)) == len(items):
                self.assigned(targets[items.index(node)], self.scope.parents[parent])  # type: ignore[arg-type]
            case ast.Dict() if node in parent.values:
                keys = [scalar(self.scope, each) for each in parent.keys]
                key = keys[parent.values.index(node)]
                if key == "content" and "role" in keys:
                    self.note("text")
                self.stored(key)
            case ast.Return() | ast.Lambda() if self.at.callers:
                *further, (scope, call) = self.at.callers
                self.uses.follow(call, self.view, Call(scope, tuple(further), self.guards))
            case ast.Return() | ast.Lambda() if (
                self.uses.routes and self.scope.function in self.uses.state_readers
            ):
                self.chooses(self.uses.routes)
            case ast.Expr():
                pass
            case _:
                self.kept()

    def _unpacked_into(self, values: ast.Tuple) -> list[ast.expr]:
        match self.scope.parents[values]:
            case ast.Assign(targets=[ast.Tuple(elts=targets)]):
                return targets
        return []

    def note(self, *hows: How, value: Any = None, path: Path | None = None) -> None:
        for how in hows:
            # After str(), a method of text asks nothing of the value itself.
            if not (how == "text" and self.view.changes):
                where = self.view.path if path is None else path
                self.uses.found.append(Use(how, where, self.guards, value))
        if "equals" in hows or "truth" in hows:
            self.uses.tests.append(Guard(self.scope, self._whole_test(), True))

    def _whole_test(self) -> ast.expr:
        test = self.node
        for up, _ in self.scope.above(self.node):
            is_prefix = isinstance(up, ast.Call) and ast.unparse(up.func).endswith(".startswith")
            if not (
                is_prefix or isinstance(up, ast.Compare | ast.BoolOp | ast.UnaryOp | ast.Attribute)
            ):
                break
            test = up
        return cast(ast.expr, test)

    def on_to(self, node: ast.AST, change: str | None = None) -> None:
        changes = (*self.view.changes, change) if change else self.view.changes
        view = replace(self.view, changes=changes[-6:])
        self.uses.follow(node, view, replace(self.at, guards=self.guards))

    def kept(self) -> None:
        calls = (up.func for up, _ in self.scope.above(self.node) if isinstance(up, ast.Call))
        is_logged = any(ast.unparse(each).rpartition(".")[2] in LOGGING for each in calls)
        in_an_error = any(isinstance(up, ast.Raise) for up, _ in self.scope.above(self.node))
        if in_an_error:
            self.uses.found.append(Use("refused", (), tuple(guards_of(self.scope, self.node))))
        elif not is_logged:
            is_in_a_text = isinstance(self.scope.parents.get(self.node), ast.FormattedValue)
            self.note("kept")
            if is_in_a_text or self.view.changes:
                self.note("worded")

    def equals_any(self, values: list[Any] | None, otherwise: How | None = None) -> None:
        for value in values or []:
            if value is not UNKNOWN and value is not None and value != "":
                self.note("equals", value=value)
        if values is None and otherwise:
            self.note(otherwise)

    def looked_up(self, table: ast.expr) -> None:
        self.equals_any(members(self.scope, table), otherwise="kept")
        self.note("looked_up")

    def chooses(self, among: Sequence[Any]) -> None:
        """It is the name of a node, or the value of an Enum."""
        self.equals_any(list(among) or None, otherwise="worded")
        self.note("looked_up")
        if among:
            listed = ast.Compare(self.node, [ast.In()], [ast.List([*map(ast.Constant, among)])])  # type: ignore[arg-type]
            self.uses.found.append(Use("refused", (), (Guard(self.scope, listed, False),)))

    def fills(self, model: type[BaseModel]) -> None:
        self.note("object")
        for name, each in model.model_fields.items():
            path, hint = (*self.view.path, each.alias or name), each.annotation
            default = UNKNOWN if each.is_required() else None
            self.note("read", value=default, path=path)
            self.note(FIELD_TYPES.get(hint, "kept"), path=path)
            for option in get_args(hint) if get_origin(hint) is Literal else ():
                self.note("equals", value=option, path=path)

    def assigned(self, target: ast.expr, binder: ast.AST) -> None:
        match target:
            case ast.Name(id=name):
                for each in readers(self.scope, name, binder):
                    self.uses.follow(each, self.view, replace(self.at, guards=self.guards))
            case ast.Subscript(slice=key):
                self.stored(scalar(self.scope, key))
            case ast.Attribute(attr=name):
                self.stored(name)
            case _:
                self.note("list", "kept")

    def keyed(self, result: ast.AST, key_node: ast.AST, default: Any) -> None:
        key = scalar(self.scope, key_node)
        if isinstance(key_node, ast.Slice) and ast.unparse(key_node) in (":1", "0:1"):
            self.note("text")
            self.on_to(result, "first")
        elif isinstance(key_node, ast.Slice):
            self.note("list")
            self.kept()
        elif type(key) not in (str, int) or (type(key) is int and key != 0):
            is_index = type(key) is int or (isinstance(key_node, ast.Name) and len(key_node.id) < 4)
            self.note("list" if is_index else "object", "kept")
        elif key == 0 and self.view.changes:
            self.on_to(result, "first")
        else:
            self.note("object" if type(key) is str else "list")
            self.note("read", value=default, path=(*self.view.path, key))
            self.uses.follow(result, View((*self.view.path, key)), self.at)

    def method(self, name: str, call: ast.AST) -> None:
        if not isinstance(call, ast.Call):
            self.kept()
        elif name == "result":  # Of a @task that asked.
            self.on_to(call)
        elif name in ("get", "pop") and call.args:
            self.keyed(call, call.args[0], _default(self.scope, call.args[1:]))
            for default in call.args[1:]:
                path = (*self.view.path, scalar(self.scope, call.args[0]))
                self.uses.defaults[path] = ast.unparse(default)
        elif name in CASES | TRIMS:
            self.note("text")
            self.on_to(call, name)
        elif name == "startswith" and call.args:
            self.note("text")
            starts = members(self.scope, call.args[0]) or [scalar(self.scope, call.args[0])]
            self.equals_any(starts)
        else:
            self.note("text" if name in OF_TEXT else "object" if name in OF_OBJECTS else "kept")
            self.kept()

    def compared(self, test: ast.cmpop, other: ast.expr) -> None:
        is_on_the_left = cast(ast.Compare, self.scope.parents[self.node]).left is self.node
        if isinstance(test, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
            value = scalar(self.scope, other)
            self.equals_any(None if value is UNKNOWN else [value], otherwise="kept")
            if value is UNKNOWN:
                self.note("worded")
        elif not isinstance(test, ast.In | ast.NotIn):
            self.note("number", "kept")
        elif is_on_the_left:
            self.equals_any(members(self.scope, other), otherwise="kept")
        elif self.view.changes or not _is_a_key(self.scope, scalar(self.scope, other)):
            # As in `"approve" in answer`.
            self.note("list" if not self.view.changes else "text")
            self.equals_any(in_turn(self.scope, other) or [scalar(self.scope, other)])

    def argument(self, call: ast.Call, which: int | str | None) -> None:
        called = self.scope.value_of(call.func)
        lookup = call.func.value if isinstance(call.func, ast.Attribute) else None
        if called is str:
            self.on_to(call, "str")
        elif called is cast or called is dict:
            self.on_to(call)
        elif isinstance(called, EnumType):
            self.chooses([each.value for each in called.__members__.values()])  # type: ignore[var-annotated]
        elif model := _model_built(self.scope, call, which):
            self.fills(model)
        elif hows := _meaning_of(called):
            self.note(*hows)
        elif any(called is each for each in (isinstance, type, len, hasattr)):
            return
        elif lookup and which == 0 and vars(call.func)["attr"] == "get":
            self.looked_up(lookup)
        elif (entered := _parameter(called, which)) and len(self.at.callers) < 4:
            scope, name = entered
            inside = Call(scope, (*self.at.callers, (self.scope, call)), self.guards)
            for each in readers(scope, name, None):
                self.uses.follow(each, self.view, inside)
        else:
            self.kept()

    def matched(self, pattern: ast.pattern, view: View, case: ast.match_case) -> None:
        guards = (*self.guards, *guards_of(self.scope, case.pattern))
        match pattern:
            case ast.MatchValue(value=node) if (value := scalar(self.scope, node)) is not UNKNOWN:
                self.note("equals", value=value, path=view.path)
            case ast.MatchSingleton(value=bool() as value):
                self.note("equals", value=value, path=view.path)
            case ast.MatchOr(patterns=options):
                for each in options:
                    self.matched(each, view, case)
            case ast.MatchMapping(keys=keys, patterns=inner):
                for key, each in zip(keys, inner, strict=True):
                    if type(name := scalar(self.scope, key)) is str:
                        self.uses.found.append(Use("read", (*view.path, name), guards, UNKNOWN))
                        self.matched(each, View((*view.path, name)), case)
            case ast.MatchAs(pattern=within, name=name):
                if within:
                    self.matched(within, view, case)
                named = (n for n in ast.walk(case) if isinstance(n, ast.Name) and n.id == name)
                for node in (n for n in named if n in self.scope.parents):
                    self.uses.follow(node, view, replace(self.at, guards=guards))

    def stored(self, key: Any) -> None:
        """It goes into the state, where the next router or node may test it."""
        self.kept()
        if key in self.uses.text_fields:
            self.note("worded")
        for function in self.uses.state_readers if type(key) is str else []:
            for scope in (Scope(each, function, None) for each in definitions_of(function)):
                for node in scope.parents:
                    if _takes_from_state(scope, node, key):
                        self.uses.follow(node, self.view, Call(scope, (), self.guards))


def _meaning_of(called: Any) -> tuple[How, ...]:
    known: list[tuple[Sequence[Callable[..., Any]], tuple[How, ...]]] = [
        ([bool], ("truth",)),
        ([int, float], ("number", "kept")),
        ([zip, enumerate, list, set, sorted], ("list", "kept")),
        ([json.loads, HumanMessage, re.match, re.search, re.fullmatch], ("text", "kept")),
    ]
    return next((hows for some, hows in known if any(called is each for each in some)), ())


def _model_built(scope: Scope, call: ast.Call, which: int | str | None) -> type[BaseModel] | None:
    """From the whole answer, as in `Verdict(**answer)` or `Verdict.model_validate(answer)`."""
    match call.func:
        case ast.Attribute(value=named, attr="model_validate" | "parse_obj"):
            model = scope.value_of(named)
        case named:
            model = scope.value_of(named) if which is None else None
    return model if is_model(model) else None


def _is_a_key(scope: Scope, word: Any) -> bool:
    """Whether the function takes this key from anything."""
    for node in scope.parents:
        match node:
            case (
                ast.Subscript(slice=key) | ast.Call(func=ast.Attribute(attr="get"), args=[key, *_])
            ):
                if word is not UNKNOWN and scalar(scope, key) == word:
                    return True
    return False


def _texts_in(annotation: ast.AST | None) -> list[str]:
    constants = (
        each for each in ast.walk(annotation or ast.Pass()) if isinstance(each, ast.Constant)
    )
    return [
        each.value for each in constants if isinstance(each.value, str) and "[" not in each.value
    ]


def _default(scope: Scope, given: list[ast.expr]) -> Any:
    match given:
        case [ast.List()]:
            return []
        case [ast.Dict()]:
            return {}
        case [node] if (value := scalar(scope, node)) is not UNKNOWN:
            return value
    return None


def _parameter(called: Any, which: int | str | None) -> tuple[Scope, str] | None:
    """The user's function that is called, and its parameter that gets this argument."""
    if isinstance(called, FunctionType) and is_users(called, ""):
        called = inspect.unwrap(called)
        called = next((Scope(each, called, None) for each in definitions_of(called)), None)
    if not isinstance(called, Scope):
        return None
    names = [name for name in called.parameters if name not in ("self", "cls")]
    name = names[which] if isinstance(which, int) and which < len(names) else which
    return (called, name) if isinstance(name, str) and name in names else None


def _takes_from_state(scope: Scope, node: ast.AST, key: str) -> bool:
    state = [name for name in scope.parameters if name != "self"][:1]
    match node:
        case ast.Subscript(value=ast.Name(id=name), slice=named, ctx=ast.Load()):
            return name in state and scalar(scope, named) == key
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="get"), args=[named, *_]):
            return name in state and scalar(scope, named) == key
        case ast.Attribute(value=ast.Name(id=name), attr=attribute, ctx=ast.Load()):
            return name in state and attribute == key
    return False
