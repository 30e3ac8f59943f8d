"""Writes a piece of parsed code in the same way on every Python that we support.

`ast.unparse` chooses other quotes for `f"{state['id']}"` from Python 3.12 on. If digests followed
it, moving to a newer Python would block every run that waits at such a node.
"""

import ast
import copy

# `unparse` would double a brace in plain text, so these stand in for the braces of fields.
HIDE, SHOW = str.maketrans("{}", "⦃⦄"), str.maketrans("⦃⦄", "{}")


def spelled(node: ast.AST) -> str:
    """As Python 3.11 writes it."""
    if not any(isinstance(each, ast.JoinedStr) for each in ast.walk(node)):
        return ast.unparse(node)
    return ast.unparse(_FieldsAsText().visit(copy.deepcopy(node))).translate(SHOW)


class _FieldsAsText(ast.NodeTransformer):
    """For an f-string that is all text, each Python chooses the same quotes."""

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.JoinedStr:
        self.generic_visit(node)
        parts = (
            str(part.value) if isinstance(part, ast.Constant) else ast.unparse(part).translate(HIDE)
            for part in node.values
        )
        return ast.JoinedStr([ast.Constant("".join(parts))])
