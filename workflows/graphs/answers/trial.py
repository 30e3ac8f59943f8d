"""Works out which way the code's conditions would go for one possible answer."""

import ast
from collections.abc import Iterable, Mapping
from typing import Any

from workflows.graphs.answers.constants import assigned_once, in_turn, members, scalar
from workflows.graphs.answers.flow import Guard
from workflows.graphs.answers.uses import Path, Use, Uses, View
from workflows.graphs.lint.scopes import UNKNOWN, Scope

TYPES: dict[str, type | tuple[type, ...]] = {
    "text": str,
    "object": dict,
    "list": (list, str, dict),
}


class Trial:
    """Each test comes out True, False, or None if it depends on more than this answer."""

    def __init__(self, uses: Uses, answer: Any) -> None:
        self.uses, self.answer = uses, answer

    def reached(self) -> list[Use]:
        return [use for use in self.uses.found if self._passes(use.guards)]

    def crashes(self) -> bool:
        """Whether the code would call on it a method that its type lacks."""
        return any(
            (value := self._part(use.path)) is not UNKNOWN and not isinstance(value, TYPES[use.how])
            for use in self.reached()
            if use.how in TYPES
        )

    def is_refused(self) -> bool:
        """Whether the code would surely raise an error that says it does not know this answer."""
        errors = (use.guards for use in self.uses.found if use.how == "refused" and use.guards)
        return any(all(self._outcome(each) == each.holds for each in guards) for guards in errors)

    def outcomes(self) -> list[bool | None]:
        """Of every test of the answer. Two answers with the same outcomes take the same way."""
        return [self._outcome(each) for each in self.uses.tests]

    def _passes(self, guards: Iterable[Guard]) -> bool:
        return all(self._outcome(each) in (None, each.holds) for each in guards)

    def _outcome(self, guard: Guard) -> bool | None:
        if guard.pattern:
            return self._matches(guard.scope, guard.pattern, self._value(guard.test))
        return self._test(guard.scope, guard.test)

    def _test(self, scope: Scope, node: ast.AST) -> bool | None:
        match node:
            case ast.UnaryOp(op=ast.Not(), operand=inner):
                return None if (found := self._test(scope, inner)) is None else not found
            case ast.BoolOp(values=parts):
                decisive = isinstance(node.op, ast.Or)
                each = [self._test(scope, part) for part in parts]
                return decisive if decisive in each else None if None in each else not decisive
            case ast.Compare(left=left, ops=[test], comparators=[right]):
                found = self._compares(scope, left, test, right)
                is_negated = isinstance(test, ast.NotEq | ast.IsNot | ast.NotIn)
                return None if found is None else found != is_negated
            case ast.Call(func=ast.Name("any"), args=[ast.GeneratorExp(elt=each_word)]):
                return self._test(scope, each_word)
            case ast.Call(func=ast.Name("isinstance"), args=[subject, kinds]):
                return _is_instance(scope, self._value(subject), kinds)
            case ast.Call(func=ast.Attribute(value=subject, attr="startswith"), args=[start]):
                text, starts = self._value(subject), members(scope, start) or [scalar(scope, start)]
                are_texts = all(isinstance(each, str) for each in [text, *starts])
                return text.startswith(tuple(starts)) if are_texts else None
            case ast.Name() if node not in self.uses.views and (
                given := assigned_once(scope, node)
            ):
                return None if isinstance(given, ast.Name) else self._test(scope, given)
        return None if (value := self._value(node)) is UNKNOWN else bool(value)

    def _compares(
        self, scope: Scope, left: ast.expr, test: ast.cmpop, right: ast.expr
    ) -> bool | None:
        one, other = (
            self._value(each) if each in self.uses.views else scalar(scope, each)
            for each in (left, right)
        )
        if isinstance(test, ast.In) and isinstance(other, str) and (words := in_turn(scope, left)):
            return any(str(each) in other for each in words)
        if one is UNKNOWN:
            return None
        if isinstance(test, ast.In | ast.NotIn):
            if isinstance(other, str) and isinstance(one, str):
                return one in other
            return None if (listed := members(scope, right)) is None else one in listed
        is_equality = isinstance(test, ast.Eq | ast.NotEq | ast.Is | ast.IsNot)
        return bool(one == other) if is_equality and other is not UNKNOWN else None

    def _matches(self, scope: Scope, pattern: ast.pattern, value: Any) -> bool | None:
        if value is UNKNOWN:
            return None
        match pattern:
            case ast.MatchValue(value=node):
                return None if (wanted := scalar(scope, node)) is UNKNOWN else bool(value == wanted)
            case ast.MatchSingleton():
                return value is pattern.value
            case ast.MatchOr(patterns=options):
                each = [self._matches(scope, option, value) for option in options]
                return True if True in each else None if None in each else False
            case ast.MatchMapping(keys=keys, patterns=inner) if isinstance(value, dict):
                parts = [value.get(scalar(scope, key), UNKNOWN) for key in keys]
                each = [self._matches(scope, *pair) for pair in zip(inner, parts, strict=True)]
                return False if False in each else None if None in each else True
            case ast.MatchMapping():
                return False
            case ast.MatchClass(cls=kind):
                return _is_instance(scope, value, kind) and None
            case ast.MatchAs(pattern=within):
                return self._matches(scope, within, value) if within else True
        return None

    def _value(self, node: ast.AST) -> Any:
        """A name may stand for the answer, or for a key of it. The deepest that is there counts."""
        views = sorted(self.uses.views.get(node, []), key=lambda view: -len(view.path))
        values = (self._seen(view) for view in views)
        return next((each for each in values if each is not UNKNOWN), UNKNOWN)

    def _seen(self, view: View) -> Any:
        value = self._part(view.path)
        for change in view.changes if value is not UNKNOWN else ():
            if change != "str" and not isinstance(value, str):
                return UNKNOWN
            if change in ("str", "first"):
                value = str(value) if change == "str" else value[:1]
            else:
                value = getattr(value, change)()
        return value

    def _part(self, path: Path) -> Any:
        value = self.answer
        for key in path:
            has_it = (
                key in value if isinstance(value, dict) else isinstance(value, list) and key == 0
            )
            if not has_it:
                return UNKNOWN
            value = value[key]
        return value


def _is_instance(scope: Scope, value: Any, kinds: ast.expr) -> bool | None:
    named = [each for each in ast.walk(kinds) if isinstance(each, ast.Name)]
    classes = [scope.value_of(each) for each in named]
    if value is UNKNOWN or not all(isinstance(each, type) for each in classes):
        return None
    return any(
        each in type(value).__mro__ or (each is Mapping and type(value) is dict) for each in classes
    )
