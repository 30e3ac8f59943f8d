"""Real processes: behind a proxy, without their database, and on set-ups that cannot work."""

import re
import secrets
from concurrent.futures import ThreadPoolExecutor, as_completed

import httpx
import psycopg
import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from hitl_site.server.preflight import check_server
from tests.support.postgres import Pooler
from tests.support.waiting import TIMEOUT

PUBLIC = "https://desk.example.com"
LARGE = {"workflow": "order_risk", "input": {"order_id": "ORD-1", "amount": "50000"}}

always_on_postgres = pytest.mark.skipif(
    connection.vendor == "postgresql", reason="Is on PostgreSQL even without --postgres."
)


def browser_of(desk, name, **headers):
    """Signed in. It keeps its cookies in a header, as httpx sends no secure ones over http."""
    client = httpx.Client(base_url=desk.url, headers=headers, timeout=TIMEOUT, trust_env=False)

    def keep_cookies(response):
        cookies = dict(response.cookies)
        client.headers["Cookie"] = "; ".join(f"{key}={value}" for key, value in cookies.items())
        client.headers["X-CSRFToken"] = cookies["csrftoken"]

    keep_cookies(client.get("/login"))
    account = {"username": name, "password": desk.accounts[name].password}
    response = client.post("/login", data=account)
    assert response.status_code == 302
    keep_cookies(response)
    return client


def test_an_https_address_is_safe_and_works_behind_a_proxy(desk):
    desk.env |= {"HITL_URL": PUBLIC, "HITL_BEHIND_PROXY": 1}
    desk.hitl("check", "--deploy", "--fail-level", "WARNING", check=True)
    desk.add_user("reviewer", "Reviewers")
    desk.serve()
    plain = httpx.get(f"{desk.url}/inbox", trust_env=False)
    assert (plain.status_code, plain.headers["Location"]) == (301, f"{PUBLIC}/inbox")

    forwarded = {"Host": "desk.example.com", "X-Forwarded-Proto": "https", "Origin": PUBLIC}
    browser = browser_of(desk, "reviewer", **forwarded)
    assert browser.get("/inbox").headers["Strict-Transport-Security"] == "max-age=31536000"
    assert {cookie.secure for cookie in browser.cookies.jar} == {True}
    assert browser.post("/logout", headers={"Origin": "https://example.org"}).status_code == 403

    options = {"additional_headers": {"Cookie": browser.headers["Cookie"]}, "proxy": None}
    address = f"ws://127.0.0.1:{desk.port}/live"
    with connect(address, origin=PUBLIC, **options) as socket:
        socket.send('{"turn": 1, "regions": {}}')
        assert '"turn"' in socket.recv(TIMEOUT)
    with pytest.raises(InvalidStatus):
        connect(address, origin="https://example.org", **options)


@pytest.fixture
def production(make_desk, own_postgres):
    desk = make_desk(postgres=own_postgres, env={"HITL_DATABASE_POOL": 6})
    desk.add_user("admin", admin=True)
    return desk


@always_on_postgres
def test_requests_get_a_plain_503_until_the_database_is_back(production, eventually):
    desk, server = production, production.serve()
    api, browser = desk.api("admin"), browser_of(desk, "admin")
    run = api.post("/runs", json=LARGE).json()["id"]
    assert api.get(f"/runs/{run}?wait=60").json()["status"] == "waiting"
    item = api.get("/approvals").json()["items"][0]["id"]
    decision, htmx = {"action": "approve", "version": 1}, {"HX-Request": "true"}
    requests = [
        ("text/html", lambda: browser.get("/inbox")),
        ("text/html", lambda: browser.get("/admin/")),
        ("text/html", lambda: browser.post("/login", data={"username": "a", "password": "b"})),
        ("text/plain", lambda: browser.post(f"/inbox/{item}/decide", data=decision, headers=htmx)),
        ("application/json", lambda: api.post(f"/approvals/{item}/decisions", json=decision)),
        ("application/json", lambda: browser.get("/healthz")),
        ("application/json", lambda: browser.get("/readyz")),
    ]

    desk.postgres.stop()
    with ThreadPoolExecutor(len(requests)) as threads:
        answers = [(kind, threads.submit(request)) for kind, request in requests]
    for kind, answer in answers:
        response = answer.result()
        assert (response.status_code, response.headers["Retry-After"]) == (503, "5")
        assert response.headers["Content-Type"].startswith(kind)
        assert re.search("database cannot be reached|unreachable", response.text)

    assert "Requests are served again" not in server.log
    desk.postgres.start()
    eventually(lambda: browser.get("/readyz").is_success)
    assert browser.get("/inbox").status_code == 200
    assert api.post(f"/approvals/{item}/decisions", json=decision).status_code == 201
    assert api.get(f"/runs/{run}?wait=60").json()["status"] == "done"
    assert server.log.count("Requests get a 503") == 1
    assert server.log.count("Requests are served again") == 1
    assert "Traceback" not in server.log


@always_on_postgres
def test_a_request_that_finds_the_pool_empty_gets_a_503(make_desk, postgres):
    desk = make_desk(postgres=postgres, env={"HITL_DATABASE_POOL": 5})
    desk.add_user("admin", admin=True)
    desk.serve("--no-worker")
    api = desk.api("admin")
    with ThreadPoolExecutor(6) as threads, psycopg.connect(desk.env["HITL_DATABASE_URL"]) as holder:
        holder.execute("LOCK TABLE hitl_site_token")
        calls = [threads.submit(api.get, "/runs") for _ in range(6)]
        refused = next(as_completed(calls)).result()
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
    assert sorted(call.result().status_code for call in calls) == [200] * 5 + [503]


def refusal(desk, *args, **env):
    result = desk.hitl(*args, env=env)
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    return line


@always_on_postgres
def test_set_ups_that_cannot_work_on_postgres_are_refused(make_desk, postgres, require):
    desk = make_desk(postgres=postgres, env={"HITL_SECRET_KEY": secrets.token_hex(32)})
    serve = ["serve", "--port", 0]
    with require(), Pooler(postgres, size=3) as pooler:
        pooled = {"HITL_DATABASE_URL": pooler.through(desk.env["HITL_DATABASE_URL"])}
        for command in (["worker"], [*serve, "--no-worker"]):
            assert "Set HITL_REDIS_URL" in refusal(desk, *command, **pooled, HITL_REDIS_URL=None)
    assert "HITL_DATABASE_POOL must be above 4" in refusal(desk, *serve, HITL_DATABASE_POOL=4)

    servers = [desk.serve(), desk.serve()]
    other_key = {"HITL_SECRET_KEY": secrets.token_hex(32)}
    assert "different secret key" in refusal(desk, *serve, **other_key)
    for server in servers:
        server.stop()
    assert desk.serve(env=other_key).ready()


@pytest.mark.parametrize("host", ["0.0.0.0", "0", "::", ""])
def test_listening_everywhere_needs_a_public_address(settings, host):
    with pytest.raises(ImproperlyConfigured, match="Set HITL_URL"):
        check_server(host, with_worker=True)


@pytest.mark.parametrize("key", ["change-me", "ab" * 40])
def test_a_weak_secret_key_is_refused(settings, key):
    settings.SECRET_KEY = key
    with pytest.raises(ImproperlyConfigured, match="HITL_SECRET_KEY is too easy"):
        check_server("127.0.0.1", with_worker=True)
