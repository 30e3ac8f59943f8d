"""Splits a page of a history that has too many rows, as one step with 500 branches does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from approvals.runs.timeline import paging
from approvals.runs.timeline.entries import Happening, Moment

# The most that a part weighs. A row's weight follows how much HTML it may take, and a step is 1.
HEAVIEST = 400
WEIGHTS = {"step": 1, "question": 3}
USUAL_WEIGHT = 2

Row = Moment | Happening


@dataclass(frozen=True)
class Part:
    moments: list[Moment]
    number: int
    count: int


def part_of(moments: list[Moment], asked: str, is_sought: Callable[[Row], bool]) -> Part:
    """The part with the first row that is sought, or else the one that is asked for."""
    numbers, weight, sought = {}, 0, 0
    for row in _rows(moments):
        numbers[id(row)] = weight // HEAVIEST + 1
        weight += WEIGHTS.get(getattr(row, "kind", ""), USUAL_WEIGHT)
        sought = sought or (numbers[id(row)] if is_sought(row) else 0)
    count = max(numbers.values(), default=1)
    number = sought or paging.number_of(asked, count)
    return Part(_moments_in(moments, lambda row: numbers[id(row)] == number), number, count)


def _rows(moments: list[Moment]) -> Iterator[Row]:
    """In the order in which a page shows them."""
    for moment in moments:
        yield moment
        for happening in moment.happenings:
            yield happening
            yield from happening.inner
        yield from _rows(moment.nested)


def _moments_in(moments: list[Moment], is_shown: Callable[[Row], bool]) -> list[Moment]:
    """A checkpoint or a question is repeated in each part that has something of it."""
    kept = []
    for moment in moments:
        happenings = [
            replace(each, inner=inner)
            for each in moment.happenings
            if (inner := list(filter(is_shown, each.inner))) or is_shown(each)
        ]
        nested = _moments_in(moment.nested, is_shown)
        if happenings or nested or is_shown(moment):
            kept.append(replace(moment, happenings=happenings, nested=nested))
    return kept
