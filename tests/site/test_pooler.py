"""A desk behind PgBouncer in transaction mode, where each query may get another connection."""

import contextlib
import secrets

import httpx
import psycopg
import pytest

from tests.site.test_operations_live import always_on_postgres, refusal
from tests.support.postgres import Pooler

pytestmark = always_on_postgres
CONNECTIONS = 3

LONG_READS = """
from django.db import connection
from approvals.orders.rehearsal import rehearse
from approvals.orders.spec import Document
from workflows.checks import graphs
from workflows.db import batches
from workflows.engine.serve import work_until_idle
from workflows.history import forking
from workflows.models import Run
from workflows.runs.start import start_run

for number in range(3):
    start_run("order_risk", {"order_id": number, "amount": "50000"})
work_until_idle()
# As Django's own forms and `dumpdata` do.
print(len(list(Run.objects.iterator())))

# As in a project with Django's default.
connection.settings_dict["DISABLE_SERVER_SIDE_CURSORS"] = False
batches.ROWS_AT_ONCE = 2
print(sum(rehearse(Document()).verdicts.values()))
print(len(forking._subgraph_checkpoints(Run.objects.first().pk, set())))
print(len(graphs._blocked_runs()))
Run.objects.update(workflow="removed")
print(*map(len, graphs._blocked_runs().values()))
"""


@pytest.fixture
def desk(make_desk, postgres, require):
    desk = make_desk(postgres=postgres, env={"HITL_SECRET_KEY": secrets.token_hex(32)})
    desk.direct_url = desk.env["HITL_DATABASE_URL"]
    with require(), Pooler(postgres, CONNECTIONS) as pooler:
        url = desk.env["HITL_DATABASE_URL"] = pooler.through(desk.direct_url)
        # Transactions that overlap make the pooler open all its connections.
        with contextlib.ExitStack() as clients:
            for _ in range(CONNECTIONS):
                clients.enter_context(psycopg.connect(url)).execute("SELECT 1")
        yield desk


def test_long_reads_need_no_cursor(desk):
    assert desk.python(LONG_READS).split() == ["3", "3", "0", "0", "3"]


def test_a_new_secret_key_is_refused_only_while_another_server_runs(desk, eventually):
    other_key = {"HITL_SECRET_KEY": secrets.token_hex(32)}
    server = desk.serve("--no-worker")
    eventually(lambda: "live" in httpx.get(f"{server.url}/readyz", trust_env=False).text)
    assert "different secret key" in refusal(desk, "serve", "--port", 0, **other_key)
    server.kill()
    assert desk.serve("--no-worker", env=other_key).ready()
    # Nor is anything left on the pooler's connections that would mislead a server without it.
    with psycopg.connect(desk.direct_url) as direct:
        names = "SELECT application_name FROM pg_stat_activity WHERE datname = current_database()"
        assert not [name for (name,) in direct.execute(names) if name.startswith("hitl serve ")]
