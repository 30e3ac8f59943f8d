"""Reads many rows, a few at a time."""

from collections.abc import Iterator
from typing import Any, TypeVar

from django.db.models import QuerySet

Row = TypeVar("Row")

ROWS_AT_ONCE = 500


def in_batches(rows: QuerySet[Any, Row]) -> Iterator[Row]:
    """Use this in place of `iterator()`, whose cursor a transaction pooler would lose."""
    keys = list(rows.values_list("pk", flat=True))
    for start in range(0, len(keys), ROWS_AT_ONCE):
        yield from rows.filter(pk__in=keys[start : start + ROWS_AT_ONCE])
