"""A function's syntax tree, with its names looked up in the running program.

So import aliases, re-exports and closures need no special care.
"""

import ast
import builtins
import functools
import inspect
import sys
from collections.abc import Iterator
from types import FunctionType
from typing import Any, NamedTuple

from workflows.graphs.user_code import Definition

UNKNOWN = object()


class NotImported(NamedTuple):
    """Stands for what a function will only import when it runs."""

    module: str
    name: str


class Scope:
    """One function's own code, without that of the functions defined inside it."""

    def __init__(self, node: Definition, function: FunctionType, outer: "Scope | None") -> None:
        self.node, self.function, self.outer = node, function, outer
        self.file = function.__code__.co_filename
        self.parents: dict[ast.AST, ast.AST] = {}
        self._adopt(node, node.body if isinstance(node.body, list) else [node.body])
        self.parameters = [each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)]
        self.inner = {
            each: Scope(each, function, self)
            for each in self.parents
            if isinstance(each, Definition)
        }

    def _adopt(self, parent: ast.AST, children: Any) -> None:
        for child in children:
            self.parents[child] = parent
            if not isinstance(child, Definition | ast.ClassDef):
                self._adopt(child, ast.iter_child_nodes(child))

    def above(self, node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Each ancestor from the nearest on, with its child that leads to `node`."""
        while parent := self.parents.get(node):
            yield parent, node
            node = parent

    @functools.cached_property
    def assigned(self) -> dict[str, list[ast.AST]]:
        """The statements and expressions that bind each local name."""
        found: dict[str, list[ast.AST]] = {}
        for node in self.parents:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                unpacking = ast.Tuple | ast.List | ast.Starred
                binder = next(up for up, _ in self.above(node) if not isinstance(up, unpacking))
                found.setdefault(node.id, []).append(binder)
        return found

    def value_of(self, node: ast.AST | None, depth: int = 0) -> Any:
        """What a dotted name stands for, or UNKNOWN. None of the user's code is run."""
        if isinstance(node, ast.Attribute):
            owner = self.value_of(node.value, depth)
            return owner if owner is UNKNOWN else inspect.getattr_static(owner, node.attr, UNKNOWN)
        if not isinstance(node, ast.Name) or depth > 5:
            return UNKNOWN
        if binders := self.assigned.get(node.id):
            is_alias = len(binders) == 1 and isinstance(binders[0], ast.Assign)
            return self.value_of(vars(binders[0])["value"], depth + 1) if is_alias else UNKNOWN
        if node.id in self.parameters:
            return self._own_class() if node.id in ("self", "cls") else UNKNOWN
        if node.id in self._declared:
            return self._declared[node.id]
        if self.outer:
            return self.outer.value_of(node, depth)
        if node.id in (free := self.function.__code__.co_freevars):
            try:
                return (self.function.__closure__ or ())[free.index(node.id)].cell_contents
            except ValueError:
                return UNKNOWN
        return self.function.__globals__.get(node.id, vars(builtins).get(node.id, UNKNOWN))

    @functools.cached_property
    def _declared(self) -> dict[str, Any]:
        """What the function's own `def` and `import` statements bind."""
        found = {getattr(node, "name", ""): inner for node, inner in self.inner.items()}
        imported: dict[str, Any] = {}
        for node in self.parents:
            if isinstance(node, ast.Import):
                for each in node.names:
                    name = each.name if each.asname else each.name.partition(".")[0]
                    imported[each.asname or name] = sys.modules.get(name, UNKNOWN)
            elif isinstance(node, ast.ImportFrom):
                source = "" if node.level else node.module or ""
                for each in node.names:
                    absent = NotImported(source, each.name)
                    value = inspect.getattr_static(sys.modules.get(source), each.name, absent)
                    imported[each.asname or each.name] = value
        return found | imported

    def _own_class(self) -> Any:
        owner = self.function.__qualname__.rpartition(".")[0]
        return self.function.__globals__.get(owner, UNKNOWN)
