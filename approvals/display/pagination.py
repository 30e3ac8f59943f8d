"""Paging and counting that cost the same however large the table is."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.formats import number_format

PAGE_SIZE = 50
MOST_COUNTED = 1000


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    number: int
    has_next: bool
    query: QueryDict

    @property
    def first(self) -> int:
        return (self.number - 1) * PAGE_SIZE + 1

    @property
    def last(self) -> int:
        return self.first + len(self.rows) - 1


def page_of(rows: QuerySet[Any] | list[Any], query: QueryDict) -> Page:
    asked = query.get("page", "")
    number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 8 else 1
    start = (number - 1) * PAGE_SIZE
    found = list(rows[start : start + PAGE_SIZE + 1])
    return Page(found[:PAGE_SIZE], number, len(found) > PAGE_SIZE, query)


def capped_count(rows: QuerySet[Any], *, is_search: bool = False) -> str:
    return shown_count(count_up_to(rows, MOST_COUNTED + 1, is_search=is_search))


def count_up_to(rows: QuerySet[Any], most: int, *, is_search: bool = False) -> int:
    """Count the rows, stopping at `most`.

    A search is counted in the list's order, as a word may be common only at the list's start.
    """
    return (rows if is_search else rows.order_by()).values("pk")[:most].count()


def shown_count(count: int) -> str:
    """Such as "12" or "1,000+". Empty for none."""
    shown = number_format(min(count, MOST_COUNTED), force_grouping=True) if count else ""
    return f"{shown}+" if count > MOST_COUNTED else shown
