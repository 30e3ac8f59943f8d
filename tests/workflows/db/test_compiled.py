"""A compiled query gives what its queryset would, whatever it is asked."""

from datetime import UTC, datetime
from uuid import uuid4

import pytest
from django.db import IntegrityError, connection, transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from workflows.db.compiled import compiled
from workflows.db.writes import insert, update
from workflows.models import Run

KEYS = ["plain", "%s", "100%", "it's", "'; --", "订单"]
TIMES = [datetime(2026, 1, day, tzinfo=UTC) for day in range(1, len(KEYS) + 1)]


def matching(status, *, keys, since):
    return Run.objects.filter(status=status, key__in=keys, created_at__gte=since)


def test_the_rows_are_those_of_the_queryset(db):
    for key, time in zip(KEYS, TIMES, strict=True):
        Run.objects.create(workflow="done", status="done", key=key, created_at=time, input=[key])
        Run.objects.create(workflow="failed", status="failed", key=key, created_at=time)
    quick, sizes = compiled(matching), set()

    @settings(derandomize=True, deadline=None, max_examples=40, database=None)
    @given(
        st.sampled_from(["done", "failed"]), st.lists(st.sampled_from(KEYS)), st.sampled_from(TIMES)
    )
    def compare(status, keys, since):
        found, expected = (each(status, keys=keys, since=since) for each in (quick, matching))
        assert [(r.pk, r.created_at, r.input) for r in found] == [
            (r.pk, r.created_at, r.input) for r in expected
        ]
        sizes.add(len(found))

    compare()
    assert sizes >= {0, 1, 2}


def test_only_the_sql_is_kept(db):
    built = []

    @compiled
    def title(*, run_id):
        built.append(run_id)
        return Run.objects.filter(pk=run_id).values_list("title", flat=True)

    run = Run.objects.create(title="before")
    assert title(run_id=run.pk) == ["before"]
    Run.objects.update(title="after")
    assert (title(run_id=run.pk), title(run_id=uuid4()), len(built)) == (["after"], [], 1)


def test_a_lock_needs_a_run_and_a_transaction_each_time(transactional_db):
    with pytest.raises(Run.DoesNotExist), transaction.atomic():
        Run.objects.lock(uuid4())
    with pytest.raises(transaction.TransactionManagementError):
        Run.objects.lock(uuid4())


def stored(run):
    return Run.objects.values().get(pk=run.pk)


@pytest.mark.parametrize("text", KEYS)
def test_an_insert_stores_what_the_orm_would(db, text):
    ours, theirs = (Run(workflow=text, input={text: [1]}, created_at=TIMES[0]) for _ in range(2))
    ours.status_at = theirs.status_at
    insert([ours])
    theirs.save()
    assert stored(ours) == {**stored(theirs), "id": ours.pk}
    with pytest.raises(IntegrityError), transaction.atomic():
        insert([ours])


@pytest.mark.parametrize("text", KEYS)
def test_an_update_changes_what_the_orm_would(db, text):
    ours, theirs, other = (
        Run.objects.create(title="old", created_at=TIMES[0], status_at=TIMES[0]) for _ in range(3)
    )
    untouched = stored(other)
    for state in ({text: text}, None):
        new = {"title": text, "state": state, "lease_token": uuid4(), "attempts": 2}
        assert update(Run, {"pk": [ours.pk, uuid4()], "status": "queued"}, **new) == 1
        Run.objects.filter(pk=theirs.pk).update(**new)
        assert stored(ours) == {**stored(theirs), "id": ours.pk}
    assert update(Run, {"pk": other.pk, "title": text}, title="new") == 0
    assert stored(other) == untouched


def test_postgres_keeps_the_plans_of_these_and_of_no_others(db):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite keeps its own.")

    @compiled
    def quick(*, key):
        return Run.objects.filter(key=key).values_list("seconds_working")

    @compiled
    def long(*, keys):
        return Run.objects.filter(key__in=keys).values_list("recoveries")

    for key in KEYS:
        long(keys=list(map(str, range(400))))
        quick(key=key)
        list(Run.objects.filter(key=key).values_list("seconds_waiting"))
    with connection.cursor() as cursor:
        kept = cursor.execute("SELECT statement FROM pg_prepared_statements").fetchall()
    first = [text.split(" AS ")[0] for (text,) in kept]
    assert 'SELECT "workflows_run"."seconds_working"' in first
    assert 'SELECT "workflows_run"."seconds_waiting"' not in first
    assert 'SELECT "workflows_run"."recoveries"' not in first


def test_a_list_may_be_longer_than_postgres_takes_apart(db):
    run = Run.objects.create(key="7", status="done")
    keys = list(map(str, range(70_000 if connection.vendor == "postgresql" else 1000)))
    assert compiled(matching)("done", keys=keys, since=run.created_at) == [run]
