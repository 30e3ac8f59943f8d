"""Runs inside an installation: fills it with people, runs and approvals."""

import contextlib
import time
from collections.abc import Iterator
from statistics import median
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from approvals.models import Approval, AuditEntry, Decision, ItemText, RunText
from approvals.search.tokens import tokens_of
from approvals.services import decide
from benchmarks.speed.graphs import order
from tests.support import eventually
from workflows.engine.serve import work_until_idle
from workflows.models import Heartbeat, Pause, Run
from workflows.runs.start import new_run, queue_new, start_run

PENDING_SHARE = 0.1
# Above the numbers of the rows that are copied.
FIRST_COPY = 100
# Each copy's text gains its own number, and one copy in a hundred a customer.
FIRST_NUMBER = 3_000_000
CUSTOMER = "zhang"
SEARCHES = {
    "one match": str(FIRST_NUMBER + FIRST_COPY + 10),
    "1% match": CUSTOMER,
    "all match": "order",
    "no match": "nowhere",
}
SEARCHED_LISTS = {
    "Inbox": "/inbox?q=",
    "Decided": "/decided?q=",
    "Runs": "/runs?q=",
    "Audit": "/audit?run=",
}
SEARCH_SAMPLES = 5


@transaction.atomic
def sign_in(reviewers: int) -> list[str]:
    """The operator's session, and then each new reviewer's."""
    people = [User.objects.get(username="operator"), *map(_reviewer, range(reviewers))]
    return [_client(each).cookies[settings.SESSION_COOKIE_NAME].value for each in people]


def drain(count: int, workers: int) -> float:
    """Runs a second, from queueing a backlog until it is done."""
    eventually(lambda: Heartbeat.objects.alive().count() == workers)
    began = time.perf_counter()
    queue_new([new_run("slow", {"steps": 0}) for _ in range(count)])
    while Run.objects.filter(status__in=Run.ACTIVE).exists():
        time.sleep(0.05)
    assert not Run.objects.exclude(status=Run.Status.DONE).exists()
    return count / (time.perf_counter() - began)


def time_pages(sizes: list[int], samples: int) -> dict[str, Any]:
    """The milliseconds and the queries of each page at each size, and of searches at the last."""
    reviewer, auditor = _reviewer(0), User.objects.create(username="auditor")
    auditor.groups.add(Group.objects.get(name="Auditors"))
    for number in range(2):
        start_run("order_risk", order(number), key=f"B-{number}")
    work_until_idle()
    decided, pending = Approval.objects.all()
    decide(decided.pk, reviewer, "approve")
    work_until_idle()

    client, results = _client(reviewer), []
    paths = {
        "Inbox page": reverse("hitl:inbox"),
        "Item page": reverse("hitl:item", args=[pending.pk]),
    }
    for size in sizes:
        more = size - Approval.objects.count()
        more_pending = round(size * PENDING_SHARE) - Approval.objects.pending().count()
        with _in_bulk():
            _copy(decided, more - more_pending)
            _copy(pending, more_pending)
        assert Approval.objects.count() == size
        if connection.vendor == "postgresql":
            # Autovacuum would have done this long before a real table was so large.
            connection.cursor().execute("VACUUM ANALYZE")
        results.append({name: _time(client, path, samples) for name, path in paths.items()})
    searches = {
        name: {
            kind: _time(reader, path + word, min(samples, SEARCH_SAMPLES))[0]
            for kind, word in SEARCHES.items()
        }
        for name, path in SEARCHED_LISTS.items()
        for reader in [_client(auditor) if name == "Audit" else client]
    }
    # A search that wrongly found nothing would be quick too.
    for kind, word in SEARCHES.items():
        assert ("No run matches" in client.get(f"/runs?q={word}").text) == (kind == "no match")
    return {"pages": results, "searches": searches}


def _reviewer(number: int) -> User:
    user = User.objects.create(username=f"reviewer{number}")
    user.groups.add(Group.objects.get(name="Reviewers"))
    return user


def _client(user: User) -> Client:
    client = Client(headers={"host": "localhost"})
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


def _time(client: Client, path: str, samples: int) -> tuple[float, int]:
    times = []
    for _ in range(samples + 1):
        began = time.perf_counter()
        assert client.get(path).status_code == 200
        times.append((time.perf_counter() - began) * 1000)
    with CaptureQueriesContext(connection) as queries:
        client.get(path)
    return median(times[1:]), len(queries)


@contextlib.contextmanager
def _in_bulk() -> Iterator[None]:
    """Copies go in without checks or a journal. The pages are timed on a new connection."""
    if connection.vendor == "postgresql":
        # The search's indexes are far quicker to build again than to add to.
        query = "SELECT indexname, indexdef FROM pg_indexes WHERE indexdef LIKE '%USING gin%'"
        indexes = dict(connection.cursor().execute(query).fetchall())
        before = ["SET session_replication_role = replica", "SET maintenance_work_mem = '1GB'"]
        before += [f"DROP INDEX {name}" for name in indexes]
        after = [*indexes.values(), "RESET ALL"]
    else:
        pragmas = ["foreign_keys=OFF", "journal_mode=OFF", "synchronous=OFF", "cache_size=-1000000"]
        before, after = [f"PRAGMA {each}" for each in pragmas], []
    with connection.cursor() as cursor:
        for statement in before:
            cursor.execute(statement)
        yield
        for statement in after:
            cursor.execute(statement)
    connection.close()


def _own_words() -> dict[str, str]:
    """SQL for the text of copy `n`, and for the tokens that `tokens_of` would make of it."""
    number = f"CAST(n + {FIRST_NUMBER} AS text)"
    pieces = " || ' ' || ".join(f"substr({number}, {start}, 3)" for start in range(1, 8))

    def sometimes(text: str) -> str:
        return f"CASE WHEN n %% 100 = 11 THEN '{text}' ELSE '' END"

    return {
        "text": f"text || {number} || ' ' || {sometimes(CUSTOMER + ' ')}",
        "tokens": f"tokens || ' ' || {pieces} || {sometimes(' ' + tokens_of(CUSTOMER))}",
    }


def _copy(approval: Approval, times: int) -> None:
    """Multiplies a real item, with its run, pause, decision, text and an audit entry, in SQL."""
    first = FIRST_COPY + Approval.objects.count()
    is_postgres = connection.vendor == "postgresql"
    key = "lpad(to_hex(n), 32, '0')::uuid" if is_postgres else "printf('%%032x', n)"
    item, run = approval.pk.hex, approval.run_id.hex
    started = AuditEntry.objects.filter(run_id=approval.run_id).earliest("number").pk
    copies: list[tuple[Any, str, Any, dict[str, str]]] = [
        (Run, "id", run, {"id": key, "key": "'copy-' || n"}),
        (Pause, "id", approval.pause_id, {"id": "n", "run_id": key}),
        (Approval, "id", item, {"id": key, "run_id": key, "pause_id": "n"}),
        (Approval.groups.through, "approval_id", item, {"id": "n", "approval_id": key}),
        (Decision, "approval_id", item, {"id": "n", "approval_id": key}),
        (RunText, "run_id", run, {"id": "n", "run_id": key, **_own_words()}),
        (ItemText, "approval_id", item, {"id": "n", "approval_id": key, **_own_words()}),
        (AuditEntry, "number", started, {"number": "n", "run_id": key}),
    ]
    for model, column, value, changed in copies:
        table, columns = model._meta.db_table, [each.column for each in model._meta.local_fields]
        names = ", ".join(f'"{name}"' for name in columns)
        values = ", ".join(changed.get(name, f'"{name}"') for name in columns)
        connection.cursor().execute(
            "WITH RECURSIVE numbers(n) AS"
            f" (SELECT {first} UNION ALL SELECT n + 1 FROM numbers WHERE n < {first + times - 1})"
            f" INSERT INTO {table} ({names}) SELECT {values} FROM {table}, numbers"
            f" WHERE {column} = %s",
            [value],
        )
