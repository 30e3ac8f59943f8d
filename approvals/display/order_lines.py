"""Picks the columns in which to show the lines of a combined order."""

from typing import Any

from workflows.imports.names import LINES, is_of_a_line


def line_columns(order: dict[str, Any]) -> list[str]:
    """Empty unless it lists its lines. What only repeats one of its own fields is left out."""
    lines = order.get(LINES)
    if not isinstance(lines, list) or not all(isinstance(each, dict) for each in lines):
        return []
    values: dict[str, list[Any]] = {}
    for line in lines:
        for name in (name for name in line if line[name] != ""):
            values.setdefault(name, []).append(line[name])
    own = [n for n, each in values.items() if is_of_a_line(n) or each.count(each[0]) < len(each)]
    others = [n for n, each in values.items() if n not in own and each[0] != order.get(n)]
    return own + others
