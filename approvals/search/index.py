"""Finds the rows that match some terms, by the way that is quickest for those terms.

An index finds a rare word at once, but would fetch and sort a million rows for a common one.
Reading down the list fills a page at once with a common word, but never ends for a rare one.
Neither database can tell which kind a word is, so a small sample of the rows does.
"""

import operator
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from django.db import connection
from django.db.models import F, Lookup, OuterRef, Q, QuerySet, Subquery
from django.db.models.expressions import RawSQL
from django.db.models.lookups import IsNull

from approvals.models.search import SearchText
from approvals.search.tokens import Key, keys_of
from approvals.search.words import Term

SAMPLE_SIZE = 400
# At this share of a million rows, the two ways take about equally long.
COMMON_SHARE = 0.02
# Fetching a match from the index takes about as long as passing this many rows of a list.
FETCH_COST = 2
# A key that more rows have is slow to look up, and is left out unless it narrows the search.
CHEAP_SHARE = 0.05
MOST_KEYS = 12
# Up to this many matches are fetched once, and serve all the queries of a page.
MOST_FETCHED = 200


@dataclass(frozen=True)
class Found:
    """The result of a search. It ignores who may see what, so apply it to a person's own list."""

    # The rows of text that match, as the ids of their runs or items.
    matches: QuerySet[Any, Any]
    is_common: bool = False
    ids: list[Any] | None = None

    def on(self, field: str = "pk") -> Q:
        """The condition that this field holds one of their ids."""
        if self.ids is not None:
            return Q(**{f"{field}__in": self.ids})
        if not self.is_common:
            return Q(Among(F(field), Subquery(self.matches)))
        # Unlike EXISTS, PostgreSQL cannot turn this into a join that reads all the text first.
        its_text = self.matches.filter(**{self.matches.model.OWNER: OuterRef(field)})
        return Q(IsNull(Subquery(its_text), False))


class Among(Lookup):  # type: ignore[type-arg]
    """IN, for the rows of a subquery that are known to be few."""

    template = "{} IN {}"

    def as_sql(self, compiler: Any, connection: Any, template: str = "") -> Any:
        value, values = compiler.compile(self.lhs)
        rows, more = compiler.compile(self.rhs)
        return (template or self.template).format(value, rows), (*values, *more)

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        """Written as an array, which PostgreSQL assumes to be short, and so starts from."""
        return self.as_sql(compiler, connection, "{} = ANY(ARRAY{})")


def find(
    model: type[SearchText],
    terms: Sequence[Term],
    columns: dict[str, Q] | None = None,
    *,
    within: str = "",
    oldest_first: bool = False,
) -> Found:
    """All the terms must match. `columns` are those to look in, each where its condition holds.

    The rest describes the list that will be filtered, to choose the quicker way: `within` is a
    tag that all its rows have, and `oldest_first` says at which end it starts.
    """
    columns, terms = columns or {"text": Q()}, [*terms, *([Term(tag=within)] if within else [])]
    conditions = [_condition(term, columns) for term in terms]
    matches = model._default_manager.filter(*conditions).values_list(model.OWNER, flat=True)
    sample = _sample(model)
    listed = [row for row in (sample if oldest_first else sample[::-1]) if within in row["tags"]]
    hits = [n for n, row in enumerate(listed) if all(_holds(row, t, columns) for t in terms)]
    # A word may be common only at the list's far end, such as a customer of years ago.
    if not terms or (len(hits) > COMMON_SHARE * len(sample) and hits[0] <= FETCH_COST * len(hits)):
        return Found(matches, is_common=True)
    keys = _best_keys([key for term in terms for key in keys_of(term)], sample)
    matches = matches.filter(Among(F("pk"), _look_up(model, keys)))
    ids = list(matches[: MOST_FETCHED + 1])
    return Found(matches, ids=ids if len(ids) <= MOST_FETCHED else None)


def _condition(term: Term, columns: dict[str, Q]) -> Q:
    """The exact test of one term. The index only narrows the rows to which it is applied."""
    places = [Q(tags__contains=f" {term.tag} ")] if term.tag else []
    if term.text:
        places += [Q(**{f"{name}__contains": term.text}) & only for name, only in columns.items()]
    return reduce(operator.or_, places)


def _holds(row: dict[str, str], term: Term, columns: dict[str, Q]) -> bool:
    if not term.text:
        return f" {term.tag} " in row["tags"]
    return any(term.text in row[name] for name in columns)


def _sample(model: type[SearchText]) -> list[dict[str, Any]]:
    rows = model._default_manager.all()
    numbers = rows.values_list("pk", flat=True)
    every = range(numbers.first() or 0, (numbers.last() or 0) + 1)
    # Not evenly spaced, as an import's rows may repeat a pattern. Seeded, so that a search that
    # is made again goes the same way.
    chosen = random.Random(0).sample(every, min(SAMPLE_SIZE, len(every)))
    return list(rows.filter(pk__in=chosen).order_by("pk").values("tags", *model.TEXTS))


def _best_keys(keys: list[Key], sample: list[dict[str, str]]) -> list[Key]:
    """The rarest keys, and any others that rule out rows which those let through."""
    texts = [" ".join(row.values()) for row in sample]
    holders = {key: {n for n, text in enumerate(texts) if key.text in text} for key in keys}
    first, *others = sorted(holders, key=lambda key: len(holders[key]))
    best, left = [first], holders[first]
    for key in others:
        if len(holders[key]) <= CHEAP_SHARE * len(texts) or left - holders[key]:
            best.append(key)
            left = left & holders[key]
    return best[:MOST_KEYS]


def _look_up(model: type[SearchText], keys: list[Key]) -> RawSQL:
    """The numbers of the rows that have all these keys. A migration makes the indexes."""
    table = model._meta.db_table
    if connection.vendor == "sqlite":
        wanted = " ".join(f'"{key.token}"{"*" if key.is_prefix else ""}' for key in keys)
        return RawSQL(f"SELECT rowid FROM {table}_index WHERE {table}_index MATCH %s", [wanted])
    wanted = " & ".join(f"'{key.token}'{':*' if key.is_prefix else ''}" for key in keys)
    tokens = " || ' ' || ".join(model.TOKENS)
    condition = f"approvals_tokens({tokens}) @@ %s::tsquery"
    return RawSQL(f"SELECT id FROM {table} WHERE {condition}", [wanted])
