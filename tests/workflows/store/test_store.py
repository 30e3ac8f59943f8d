"""Our store, against LangGraph's own in memory."""

import asyncio
import random
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from langgraph.config import get_store
from langgraph.store.base import BaseStore, GetOp, PutOp
from langgraph.store.memory import InMemoryStore
from langgraph.types import interrupt

from tests.driving import chain, later
from tests.pages import signed_in, words
from tests.workflows.store.embedding import WORDS, embed
from workflows.checks.graphs import store_failures
from workflows.db import threads as db_threads
from workflows.models import StoreItem
from workflows.store.rows import delete_expired
from workflows.store.store import DjangoStore

pytestmark = pytest.mark.django_db(transaction=True)
LABELS = ["a", "ab", "A", "a%", "a_", "客户", "b c"]
INDEX = {
    "embed": "tests.workflows.store.embedding:embed",
    "dims": len(WORDS),
    "fields": ["text", "tags[*]"],
}


@pytest.fixture(autouse=True)
def close_threads():
    yield
    db_threads.close()


def operation(rng):
    """The name of a method of the store, its arguments and its options."""
    namespace = tuple(
        rng.choices(LABELS[:3] if rng.random() < 0.7 else LABELS, k=rng.randint(1, 3))
    )
    key, prefix = rng.choice(["k", "K", "", "é/1"]), namespace[: rng.randint(0, 2)]
    text = " ".join(rng.choices(WORDS, k=3)) + f" {rng.random()}"
    value = {"text": text, "n": rng.randint(0, 4), "in": {"x": rng.choice([1, "1", None])}}
    wanted = rng.choice(
        [
            None,
            {"n": 2},
            {"n": {"$gte": 1, "$lt": 3}},
            {"in": {"x": 1}},
            {"n": {"$ne": 0}, "z": None},
        ]
    )
    paging = {"limit": rng.randint(1, 5), "offset": rng.randint(0, 2)}
    wild = tuple(rng.choice([label, "*"]) for label in namespace)
    return rng.choice(
        [
            *[("put", (namespace, key, value), {})] * 4,
            ("put", (namespace, key, value), {"index": False}),
            ("delete", (namespace, key), {}),
            ("get", (namespace, key), {}),
            ("search", (prefix,), {"filter": wanted, "limit": 1000}),
            ("search", (prefix,), {"filter": wanted, "query": rng.choice(WORDS), "limit": 1000}),
            ("list_namespaces", (), {"prefix": wild[:2], "max_depth": rng.choice([None, 1, 2])}),
            ("list_namespaces", (), {"suffix": wild[-2:], **paging}),
        ]
    )


def plain(result):
    """Unranked results have no order that LangGraph defines."""
    if not isinstance(result, list):
        return result and (result.namespace, result.key, result.value)
    if result and isinstance(result[0], tuple):
        return result
    ranked = [(plain(i), pytest.approx(i.score, abs=1e-5)) for i in result if i.score is not None]
    return ranked, sorted((plain(i) for i in result if i.score is None), key=repr)


@pytest.mark.parametrize("seed", range(4))
def test_the_same_operations_give_the_same_results(seed):
    rng, found = random.Random(seed), 0
    ours, theirs = DjangoStore({"index": INDEX}), InMemoryStore(index=INDEX | {"embed": embed})
    for number in range(250):
        name, args, options = step = operation(rng)
        if name == "put":
            # InMemoryStore keeps an item's old embeddings when it is replaced by one with none.
            theirs.delete(*args[:2])
        expected = getattr(theirs, name)(*args, **options)
        if number % 5:
            result = getattr(ours, name)(*args, **options)
        else:
            result = asyncio.run(getattr(ours, f"a{name}")(*args, **options))
        # It also goes on listing a namespace that is empty, even one that was only read.
        for namespace in [each for each, items in theirs._data.items() if not items]:
            del theirs._data[namespace]
        assert plain(result) == plain(expected), (number, step)
        found += bool(result)
    assert found > 40


def test_pages_of_a_search_hold_each_item_once():
    store = DjangoStore({})
    store.batch(PutOp(("a",), str(n), {"n": n}) for n in range(1200))
    pages = [
        store.search(("a",), filter={"n": {"$gt": 9}}, limit=500, offset=n) for n in (0, 500, 1000)
    ]
    assert [item.value["n"] for page in pages for item in page] == list(range(10, 1200))


def test_a_value_keeps_its_types_and_any_text():
    value = {"sum": Decimal("1.10"), "at": datetime(2026, 1, 1, tzinfo=UTC), "text": "a\x00b"}
    store, key = DjangoStore({}), "\x00" + "k" * 10_000
    store.put(("a",), key, value)
    first = store.get(("a",), key)
    store.put(("a",), key, value | {"more": 1})
    second = store.get(("a",), key)
    assert (first.value, first.created_at) == (value, second.created_at)
    assert second.updated_at > first.updated_at


def test_a_batch_reads_before_it_writes():
    store = DjangoStore({})
    ops = [PutOp(("a",), "k", {"n": 1}), GetOp(("a",), "k"), PutOp(("a",), "k", {"n": 2})]
    assert store.batch(ops) == InMemoryStore().batch(ops) == [None] * 3
    assert store.get(("a",), "k").value == {"n": 2}


def test_an_item_lives_for_its_minutes_after_it_was_last_read():
    store = DjangoStore({"ttl": {"default_ttl": 10}})
    for key, options in {"read": {}, "unread": {}, "kept": {"ttl": None}}.items():
        store.put(("a",), key, {}, **options)
    with later(minutes=9):
        assert store.get(("a",), "read")
        assert store.get(("a",), "unread", refresh_ttl=False)
    with later(minutes=11):
        assert {item.key for item in store.search(("a",), refresh_ttl=False)} == {"read", "kept"}
    with later(minutes=20):
        delete_expired()
    assert [item.key for item in StoreItem.objects.all()] == ["kept"]


def vet(state, store: BaseStore):
    if not store.get(("suppliers",), "Acme"):
        store.put(("suppliers",), "Acme", {"text": interrupt("Trust them?")})
    return {"log": [store.get(("suppliers",), "Acme").value["text"]]}


async def recall(state):
    found = await get_store().asearch(("suppliers",), query="van")
    return {"log": [found[0].score > 0.9]}


def test_a_graph_remembers_from_one_run_to_the_next(drive, settings):
    settings.HITL_STORE = {"index": INDEX}
    assert drive(chain(vet, ("sub", chain(recall)))).answer("van").status == "done"
    assert drive("under_test").state["log"][::2] == ["van", True]


def test_a_graph_keeps_a_store_of_its_own(drive):
    own = InMemoryStore()
    drive(chain(vet, store=own)).answer("yes")
    assert (len(own.search(())), StoreItem.objects.count()) == (1, 0)


def test_the_check_reports_embeddings_that_cannot_be_loaded(settings):
    settings.HITL_STORE = {"index": INDEX}
    assert store_failures() == []
    settings.HITL_STORE = {"index": {"embed": "no.such:thing"}}
    assert [each.id for each in store_failures()] == ["workflows.E007"]


def test_admins_browse_it(admin):
    store, client = DjangoStore({}), signed_in(admin)
    store.put(("suppliers", "uk"), "Acme", {"note": "<b>late</b>"})
    store.put(("staff",), "Bolt", {})
    listed = words(client.get("/admin/workflows/storeitem/?q=uk+acme"))
    assert ("suppliers › uk › Acme" in listed, "Bolt" in listed) == (True, False)
    page = client.get(f"/admin/workflows/storeitem/{StoreItem.objects.earliest('pk').pk}/change/")
    assert "&lt;b&gt;late" in page.content.decode()
