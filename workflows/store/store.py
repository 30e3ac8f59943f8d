"""LangGraph's `BaseStore`, on the desk's database."""

import asyncio
import copy
import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, takewhile
from typing import Any, Self

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)

from workflows import conf
from workflows.checkpoints.codec import decode, encode
from workflows.db import threads as db_threads
from workflows.graphs.langgraph_json import Project
from workflows.models import StoreItem
from workflows.store import filters, rows, vectors

Vector = list[float]
Shows = Callable[[tuple[str, ...]], bool]


class DjangoStore(BaseStore):
    """`settings` is `store` of langgraph.json. A batch's reads come first, and then its writes."""

    supports_ttl = True

    def __init__(self, settings: Mapping[str, Any], project: Project | None = None) -> None:
        self.ttl_config = settings.get("ttl")
        self.index = vectors.Index(settings["index"], project) if settings.get("index") else None
        self._shows: Shows = lambda namespace: True

    def limited_to(self, shows: Shows) -> Self:
        """A copy whose searches and lists have only the namespaces that pass this test."""
        twin = copy.copy(self)
        twin._shows = shows
        return twin

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        queries, texts = self._to_embed(ops := list(ops))
        if not (self.index and (queries or texts)):
            return self._carry_out(ops, {}, {})
        model = self.index.model
        of_queries = {query: model.embed_query(query) for query in queries}
        of_texts = model.embed_documents(texts) if texts else []
        return self._carry_out(ops, of_queries, dict(zip(texts, of_texts, strict=True)))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        queries, texts = self._to_embed(ops := list(ops))
        if not (self.index and (queries or texts)):
            return await asyncio.to_thread(self._carry_out, ops, {}, {})
        model = await asyncio.to_thread(getattr, self.index, "model")
        of_queries = {query: await model.aembed_query(query) for query in queries}
        of_texts = await model.aembed_documents(texts) if texts else []
        by_text = dict(zip(texts, of_texts, strict=True))
        return await asyncio.to_thread(self._carry_out, ops, of_queries, by_text)

    def _to_embed(self, ops: list[Op]) -> tuple[set[str], list[str]]:
        if not self.index:
            return set(), []
        texts = [text for op in ops if isinstance(op, PutOp) for text in self.index.texts_of(op)]
        queries = {op.query for op in ops if isinstance(op, SearchOp) and op.query}
        return queries, list(dict.fromkeys(texts))

    def _carry_out(
        self, ops: list[Op], queries: dict[str, Vector], texts: dict[str, Vector]
    ) -> list[Result]:
        results = [_read(op, queries, self._shows) for op in ops]
        puts = {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values()
        saved = [self._row(op, texts) for op in puts if op.value is not None]
        deleted = [rows.draft(op.namespace, op.key, None) for op in puts if op.value is None]
        if puts:
            db_threads.call(rows.write, saved, deleted)
        return results

    def _row(self, put: PutOp, texts: dict[str, Vector]) -> StoreItem:
        row = rows.draft(put.namespace, put.key, put.ttl)
        row.data = encode(put.value)
        if self.index:
            vectors.attach(row, [texts[each] for each in self.index.texts_of(put)])
        return row


_stores: dict[str, DjangoStore] = {}


def store_of(project: Project | None) -> DjangoStore:
    """One for each set-up, so that its embedding model is loaded once."""
    settings = project.store if project else conf.STORE.value
    key = repr((project and project.root, settings))
    return _stores.setdefault(key, DjangoStore(settings, project))


def _read(op: Op, queries: dict[str, Vector], shows: Shows) -> Result:
    match op:
        case GetOp():
            row = db_threads.call(rows.get, op.namespace, op.key)
            _refresh([row] if row else [], op)
            return Item(**_fields(row)) if row else None
        case SearchOp():
            found = _search(op, queries.get(op.query or ""), shows)
            _refresh([row for _score, row in found], op)
            return [SearchItem(**_fields(row), score=score) for score, row in found]
        case ListNamespacesOp():
            return _namespaces(op, shows)
    return None


def _search(
    op: SearchOp, query: Vector | None, shows: Shows
) -> list[tuple[float | None, StoreItem]]:
    end = op.offset + op.limit
    size = rows.PAGE if query or op.filter else min(rows.PAGE, max(end, 1))
    matches = _matches(op, size, shows, with_vectors=query is not None)
    if query is None:
        return [(None, row) for row in islice(matches, op.offset, end)]
    wanted = vectors.unit(query)
    scored = ((vectors.likeness(wanted, row), row) for row in matches)
    # Items with no embedding come last. A cosine is never below -1.
    return heapq.nlargest(end, scored, lambda each: -2 if each[0] is None else each[0])[op.offset :]


def _matches(op: SearchOp, size: int, shows: Shows, *, with_vectors: bool) -> Iterator[StoreItem]:
    prefix, after = tuple(op.namespace_prefix), 0
    while page := db_threads.call(rows.page, prefix, after, size, with_vectors):
        for row in page:
            is_inside = tuple(row.namespace[: len(prefix)]) == prefix and shows(
                tuple(row.namespace)
            )
            if is_inside and (not op.filter or filters.passes(decode(bytes(row.data)), op.filter)):
                yield row
        if len(page) < size:
            return
        after = page[-1].pk


def _namespaces(op: ListNamespacesOp, shows: Shows) -> list[tuple[str, ...]]:
    conditions = op.match_conditions or ()
    start = next((each.path for each in conditions if each.match_type == "prefix"), ())
    found = db_threads.call(rows.namespaces, tuple(takewhile(lambda label: label != "*", start)))
    listed = (
        each for each in filter(shows, found) if all(filters.is_listed(each, c) for c in conditions)
    )
    return sorted({each[: op.max_depth] for each in listed})[op.offset : op.offset + op.limit]


def _refresh(found: Sequence[StoreItem], op: GetOp | SearchOp) -> None:
    if op.refresh_ttl and any(row.ttl_minutes is not None for row in found):
        db_threads.call(rows.keep_longer, found)


def _fields(row: StoreItem) -> dict[str, Any]:
    times = {"created_at": row.created_at, "updated_at": row.updated_at}
    return times | {
        "namespace": tuple(row.namespace),
        "key": row.key,
        "value": decode(bytes(row.data)),
    }
