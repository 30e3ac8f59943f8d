"""The secrets in a run's context and config are hidden from people, and encrypted when stored."""

import html
import json
import logging
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, quote_plus

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from langgraph.config import get_config
from langgraph.types import interrupt

from approvals.delivery.models import Endpoint
from tests.api_client import Api
from tests.driving import chain
from tests.pages import signed_in
from workflows.lib.redaction import redact
from workflows.lib.secret_values import masked
from workflows.models import Run

KEY, OTHER = "plain-looking/é'1234", "second-one-5678"
OLD, NEW = "o" * 32, "n" * 32
GIVEN = {
    "context": {"apiKey": KEY, "region": "north"},
    "config": {"configurable": {"headers": {"Authorization": f"Bearer {OTHER}"}}},
}


def whole_database():
    with connection.cursor() as cursor:
        rows = []
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            rows += [
                bytes(v) if isinstance(v, memoryview) else v for r in cursor.fetchall() for v in r
            ]
    return repr(rows)


def uses_its_key(state):
    interrupt("Go?")
    return {"log": [get_config()["configurable"]["apiKey"] == KEY]}


@pytest.mark.parametrize(
    ("given", "is_secret"),
    [
        *(({name: "x"}, True) for name in ["OPENAI_API_KEY", "x-api-key", "clientSecret", "pwd"]),
        ({"credentials": {"user": ["x"]}}, True),
        ({"database": "postgres://me:hunter2@db/shop"}, True),
        ({"model": "sk-abcdefgh12345"}, True),
        *(
            ({name: "x"}, False)
            for name in ["keywords", "tokenizer", "monkey", "sort_key", "author"]
        ),
        ({"max_tokens": 100, "url": "https://example.com:8000/a"}, False),
    ],
)
def test_a_secret_is_known_by_its_name_or_shape(given, is_secret):
    assert (masked(given) != given) == is_secret


def test_a_key_that_an_error_quotes_is_nowhere_to_be_read(drive, auditor, caplog):
    def call(state):
        given = get_config()["configurable"]
        raise ValueError(f"Bad key {given['apiKey']!r}, {given['headers']['Authorization'][7:]}")

    with caplog.at_level(logging.INFO):
        run = drive(chain(call), **GIVEN)
    assert run.error.count("[hidden]") == 2
    assert run.context == GIVEN["context"]
    client, admin_page = signed_in(auditor), f"/admin/workflows/run/{run.id}"
    seen = {
        "database": whole_database(),
        "log": caplog.text,
        "admin": client.get(f"{admin_page}/change/").text,
        "history": client.get(f"{admin_page}/history/").text,
        "export": client.get(f"{admin_page}/history.json").getvalue().decode(),
        "api": Api(auditor).get(f"/runs/{run.id}").text,
    }
    assert [name for name, text in seen.items() if "looking/" in text or OTHER in text] == []
    assert [name for name, text in seen.items() if "[hidden]" not in text] == []
    assert "north" in seen["admin"]


@pytest.mark.parametrize(
    "quoting",
    [
        quote,
        quote_plus,
        json.dumps,
        html.escape,
        lambda key: repr([repr(key)]),
        lambda key: f"{key[:14]}...{key[-12:]}",
    ],
)
def test_a_key_is_hidden_however_it_is_quoted_and_from_a_nodes_own_thread(drive, quoting):
    key, seen = "Zq9Sx a/b+c!\"Zq9S'é0123456789Zq9Sz", []

    def call(state):
        with ThreadPoolExecutor() as threads:
            seen.append(threads.submit(redact, quoting(key)).result())
        raise ValueError(quoting(key))

    seen.append(drive(chain(call), context={"password": key}).error)
    assert [("Zq9S" in each, "[hidden]" in each) for each in seen] == [(False, True)] * 2


def test_the_key_can_be_rotated_and_a_missing_one_loses_nothing(drive, settings):
    settings.HITL_ENCRYPTION_KEY = OLD
    run = drive(chain(uses_its_key), **GIVEN)
    hook = Endpoint.objects.create(name="shop", url="https://shop.example/private-path")
    assert "private-path" not in whole_database()
    assert hook.secret not in whole_database()

    settings.HITL_ENCRYPTION_KEY = NEW
    assert (run.answer("yes").status, "HITL_ENCRYPTION_KEY" in run.error) == ("blocked", True)
    with pytest.raises(CommandError, match="stay as they are: 4"):
        call_command("hitl_rekey")

    settings.HITL_ENCRYPTION_KEY = f"{NEW}, {OLD}"
    call_command("hitl_rekey")
    settings.HITL_ENCRYPTION_KEY = NEW
    assert run.retry().state["log"] == [True]
    assert Endpoint.objects.values_list("url", "secret").get() == (hook.url, hook.secret)


def test_secrets_that_were_stored_in_the_clear_still_work_and_can_be_encrypted(drive):
    run = drive(chain(uses_its_key))
    with connection.cursor() as cursor:
        cursor.execute("UPDATE workflows_run SET context = %s", [json.dumps({"apiKey": KEY})])
    assert run.context == {"apiKey": KEY}
    call_command("hitl_rekey")
    assert "looking/" not in whole_database()
    assert run.answer("yes").state["log"] == [True]


def test_text_that_only_looks_encrypted_comes_back_as_it_was(transactional_db):
    context = {"note": "encrypted:gAAAAAnot", "other": "encrypted:no"}
    run = Run.objects.create(workflow="any", context=context)
    run.refresh_from_db()
    assert [(each, type(each)) for each in run.context.values()] == [
        (v, str) for v in context.values()
    ]
