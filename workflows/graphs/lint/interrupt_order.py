"""Finds a pause that may or may not happen, and so shifts the answers of those after it."""

import ast
import builtins
import inspect
from collections.abc import Collection, Iterator, Sequence

from workflows.graphs.lint.scopes import Scope

COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
IMMUTABLE = (bool, int, float, str, tuple, frozenset, type(None))
Branch = Sequence[ast.AST]


class Order:
    def __init__(self, scope: Scope, pauses: Collection[ast.expr]) -> None:
        self.scope, self.pauses = scope, pauses

    def shifted_by(self, pause: ast.expr) -> ast.expr | None:
        """A later pause that takes this one's answer if a condition changes on resuming."""
        for guard, child in self.scope.above(pause):
            tests, branches = _choice(guard)
            own = next((branch for branch in branches if child in branch), None)
            if own is None or self._is_settled(guard, tests):
                continue
            # Branches that ask equally often, or that leave the function, shift nothing.
            counts = {self._count(branch) for branch in branches if not _leaves(branch)}
            if len(counts) > 1 and not _leaves(own):
                later = (each for each in self._after(guard) if not self._tied(each, guard))
                if found := next(later, None):
                    return found
        return None

    def _count(self, branch: Branch) -> int:
        total = 0
        for node in branch:
            branches = _choice(node)[1]
            inside = {each for branch in branches for each in branch}
            total += node in self.pauses
            total += self._count([n for n in ast.iter_child_nodes(node) if n not in inside])
            total += max((self._count(each) for each in branches if not _leaves(each)), default=0)
        return total

    def _after(self, node: ast.AST) -> Iterator[ast.expr]:
        for parent, child in self.scope.above(node):
            branches = _choice(parent)[1]
            own = next((branch for branch in branches if child in branch), None)
            # What is in another branch of the same choice does not follow.
            apart = {n for each in branches if own and each is not own for n in each}
            siblings = [each for each in ast.iter_child_nodes(parent) if each not in apart]
            for each in siblings[siblings.index(child) + 1 :]:
                inside = (found for found in ast.walk(each) if isinstance(found, ast.expr))
                yield from (found for found in inside if found in self.pauses)
            if own and _leaves(own):
                return

    def _tied(self, later: ast.expr, guard: ast.AST) -> bool:
        """Whether `later` hangs on the same test as `guard`, or on its opposite."""
        return isinstance(guard, ast.If) and any(
            isinstance(other, ast.If) and _subject(other.test) == _subject(guard.test)
            for other, _ in self.scope.above(later)
        )

    def _is_settled(self, guard: ast.AST, tests: Branch) -> bool:
        if isinstance(guard, ast.While):
            # A loop that runs until its own body is content: validate, and ask again.
            inside = set(ast.walk(guard))
            if any(inside.intersection(self.scope.assigned.get(n, [])) for n in _names(guard.test)):
                return True
        return bool(tests) and all(self._is_steady(test, frozenset()) for test in tests)

    def _is_steady(self, node: ast.AST, seen: frozenset[str]) -> bool:
        """Whether it is made of constants and answers only, which a resume cannot change."""
        if node in self.pauses:
            return True
        if isinstance(node, ast.Name):
            return node.id in seen or self._is_steady_name(node, seen | {node.id})
        if isinstance(node, ast.Call):
            is_builtin = isinstance(node.func, ast.Name) and hasattr(builtins, node.func.id)
            has_answer = any(each in self.pauses for each in ast.walk(node))
            # A call that is given nothing of ours, such as `random()`, reads the outside world.
            if not (is_builtin or has_answer or _names(node) & self.scope.assigned.keys()):
                return False
        return all(self._is_steady(child, seen) for child in ast.iter_child_nodes(node))

    def _is_steady_name(self, name: ast.Name, seen: frozenset[str]) -> bool:
        shared = (n for n in self.scope.parents if isinstance(n, ast.Global | ast.Nonlocal))
        if name.id in self.scope.parameters or any(name.id in each.names for each in shared):
            return False
        if binders := self.scope.assigned.get(name.id):
            return all(self._binds_steadily(binder, seen) for binder in binders)
        value = self.scope.value_of(name)
        is_code = callable(value) or inspect.ismodule(value) or isinstance(value, Scope)
        return is_code or name.id.isupper() or isinstance(value, IMMUTABLE)

    def _binds_steadily(self, binder: ast.AST, seen: frozenset[str]) -> bool:
        value = getattr(binder, "value", None) or getattr(binder, "iter", None)
        if value is None:
            return isinstance(binder, ast.AnnAssign)
        sources = [value]
        if isinstance(value, ast.Constant):
            # A flag is as steady as the conditions under which it is set.
            sources += [test for up, _ in self.scope.above(binder) for test in _choice(up)[0]]
        return all(self._is_steady(source, seen) for source in sources)


def _choice(node: ast.AST) -> tuple[Branch, list[Branch]]:
    """What a node decides by, and the ways that it can go. An empty way skips it."""
    match node:
        case ast.If():
            return [node.test], [node.body, node.orelse]
        case ast.IfExp():
            return [node.test], [[node.body], [node.orelse]]
        case ast.BoolOp():
            return node.values[:-1], [node.values[1:], []]
        case ast.While():
            return [node.test], [node.body, []]
        case ast.For() | ast.AsyncFor():
            return [node.iter], [node.body, []]
        case ast.Match():
            last = node.cases[-1]
            catches_all = isinstance(last.pattern, ast.MatchAs) and not last.pattern.pattern
            ways: list[Branch] = [[case] for case in node.cases]
            return [node.subject], ways if catches_all and not last.guard else [*ways, []]
        case ast.Try():
            return [], [*([handler] for handler in node.handlers), []]
    if isinstance(node, COMPREHENSIONS):
        made = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        return [test for each in node.generators for test in (each.iter, *each.ifs)], [made, []]
    return [], []


def _leaves(branch: Branch) -> bool:
    last = branch[-1] if branch else None
    if isinstance(last, ast.If | ast.Match):
        return all(map(_leaves, _choice(last)[1]))
    if isinstance(last, ast.With | ast.AsyncWith | ast.ExceptHandler | ast.match_case):
        return _leaves(last.body)
    return isinstance(last, ast.Return | ast.Raise)


def _subject(test: ast.expr) -> str:
    """What a test is about: the same for `x` and `not x`, or for `x > 1` and `x <= 1`."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return _subject(test.operand)
    if isinstance(test, ast.Compare) and len(test.ops) == 1:
        operator, right = test.ops[0], test.comparators[0]
        if isinstance(operator, ast.Eq) and isinstance(right, ast.Constant):
            return f"{ast.unparse(test.left)} is one of"
        return f"{ast.unparse(test.left)} against {ast.unparse(right)}"
    return ast.unparse(test)


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
