"""Lets the parts of a page, or many pages that are drawn together, make each query once."""

from collections.abc import Callable, Hashable
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

T = TypeVar("T")

_results: ContextVar[dict[Hashable, Any] | None] = ContextVar("shared", default=None)


def shared(key: Hashable, make: Callable[[], T]) -> T:
    """`make()`, or inside `sharing`, what it gave for this key before. Do not change the result."""
    if (made := _results.get()) is None:
        return make()
    if key not in made:
        made[key] = make()
    found: T = made[key]
    return found


def share(key: Hashable, value: Any) -> None:
    """Inside `sharing`, have `shared` give this for the key."""
    if (made := _results.get()) is not None:
        made[key] = value


def sharing(results: dict[Hashable, Any], draw: Callable[[], T]) -> T:
    """Call `draw`, with `shared` keeping what it makes in `results`."""
    context = copy_context()
    context.run(_results.set, results)
    return context.run(draw)


def alone(draw: Callable[[], T]) -> T:
    """Call `draw` for one page, whose regions share results with each other but no other page."""
    return sharing({}, draw)
