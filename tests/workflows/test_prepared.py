"""A prepared query gives what its queryset would, whatever it is asked."""

from datetime import UTC, datetime
from uuid import uuid4

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from workflows.models import Run
from workflows.prepared import prepared

KEYS = ["plain", "%s", "100%", "it's", "'; --", "订单"]
TIMES = [datetime(2026, 1, day, tzinfo=UTC) for day in range(1, len(KEYS) + 1)]


def matching(status, *, keys, since):
    return Run.objects.filter(status=status, key__in=keys, created_at__gte=since)


def test_the_rows_are_those_of_the_queryset(db):
    for key, time in zip(KEYS, TIMES, strict=True):
        Run.objects.create(workflow="done", status="done", key=key, created_at=time, input=[key])
        Run.objects.create(workflow="failed", status="failed", key=key, created_at=time)
    quick, sizes = prepared(matching), set()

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

    @prepared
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
