"""What the log says of runs, and what it never says."""

import io
import logging

import pytest
from django.db import OperationalError, connection, transaction

from approvals.services import decide
from hitl_site.config.logging import Formatter, OneLinePerOutage, note_database_works
from tests.driving import chain

LARGE = {"order_id": "ORD-PRIVATE", "amount": "50000"}
logger = logging.getLogger("their_project")


@pytest.fixture
def log():
    handler = logging.StreamHandler(io.StringIO())
    handler.setFormatter(Formatter())
    handler.addFilter(OneLinePerOutage())
    logging.root.addHandler(handler)
    yield lambda: handler.stream.getvalue().splitlines()
    logging.root.removeHandler(handler)
    note_database_works()


def test_each_change_and_decision_has_a_line_with_the_run_and_no_contents(drive, log):
    run = drive("order_risk", LARGE)
    item = run.item
    run.decide("reject", "a private reason")
    assert [line.partition(f" INFO hitl_site.run_log run={run.pk} ")[2] for line in log()] == [
        "workflow=order_risk status=waiting",
        f"approval={item.pk} decision=reject by=admin route=api",
        "workflow=order_risk status=queued",
        "workflow=order_risk status=done",
    ]


def test_a_decision_that_is_rolled_back_is_not_logged(drive, admin, log):
    run = drive("order_risk", LARGE)
    before = log()
    with transaction.atomic():
        decide(run.item.pk, admin, "approve")
        transaction.set_rollback(True)
    assert log() == before


def test_a_run_that_needs_nobody_is_logged_only_at_debug(drive, log, caplog):
    drive("order_risk", {**LARGE, "amount": "5"})
    assert log() == []
    with caplog.at_level(logging.DEBUG, "hitl_site"):
        drive("order_risk", {**LARGE, "amount": "5"})
    assert [line.split()[-1] for line in log()] == ["status=queued", "status=done"]


def test_lines_from_nodes_carry_their_run(drive, log):
    def plain(state):
        logger.warning("from a thread")

    async def awaited(state):
        logger.warning("from the loop")

    run = drive(chain(plain, awaited))
    logger.warning("from no run")
    assert [line.partition("their_project ")[2] for line in log()] == [
        f"run={run.pk} from a thread",
        f"run={run.pk} from the loop",
        "from no run",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://u:hunter2@db/x",
        "redis://:hunter2/a@b@cache",
        "PGPASSWORD=hunter2",
        "Bearer hunter2hunter2",
        "sk-hunter2hunter2",
        "hitl_hunter2" + "x" * 36,
        "is hunter2-from-env",
    ],
)
def test_secrets_are_hidden_in_messages_and_tracebacks(log, monkeypatch, text):
    monkeypatch.setenv("VENDOR_API_KEY", "hunter2-from-env")
    logger.error("Refused %s", text, exc_info=ValueError(text))
    assert ["[hidden]" in line and "hunter2" not in line for line in log()] == [True, True]


@pytest.mark.parametrize("control", ["\n", "\r", "\x85", "\u2028", "\x1b[1G"])
def test_text_cannot_pose_as_a_record(log, control):
    text = f"订单{control}2030-01-01 00:00:00,000 INFO hitl_site.run_log decision=approve"
    logger.error(text, exc_info=ValueError(text))
    first, *rest = log()
    assert "ERROR their_project 订单\\" in first
    assert {line[:4] for line in rest} == {"  | "}
    assert all(line.isprintable() for line in log())


def test_an_outage_is_one_line_and_hides_no_other_error(log):
    for name in ["django.request", "daphne.server", "approvals.live.consumer"]:
        logging.getLogger(name).error("Failed", exc_info=OperationalError("refused\nmore"))
    logging.getLogger("django.request").error("Failed", exc_info=ValueError("a bug"))
    outage, _, trace = log()
    assert outage.endswith("the database cannot be used: refused")
    assert trace == "  | ValueError: a bug"


def test_the_first_request_that_uses_the_database_again_says_so(log, client, transactional_db):
    logging.getLogger("django.request").error("Failed", exc_info=OperationalError("refused"))
    connection.close()
    assert client.get("/inbox").status_code == 302  # With no session, it reads nothing.
    assert len(log()) == 1
    assert [client.get("/healthz").status_code for _ in range(2)] == [200, 200]
    _outage, back = log()
    assert back.endswith("The database is back. Requests are served again.")
