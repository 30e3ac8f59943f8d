"""What only a real server shows: waiting, the body limit, the health check and the docs page."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from django.contrib.staticfiles import finders
from django.db import OperationalError
from django.http import HttpResponse

from approvals.api import long_poll
from hitl_site.accounts.tokens import issue_token
from hitl_site.asgi import application
from hitl_site.monitoring import health
from hitl_site.server import handler
from hitl_site.server.body_limit import BodyLimit
from tests.api_client import ORDER
from workflows.db import threads as db_threads
from workflows.pubsub import hub
from workflows.runs.control import cancel_run
from workflows.runs.start import start_run

MB = 2**20
NEW = {"workflow": "order_risk", "input": ORDER}


@pytest.fixture(scope="module")
def desk(module_desk):
    module_desk.add_user("admin", admin=True)
    module_desk.serve()
    return module_desk


def chunks(body):
    for start in range(0, len(body), 50_000):
        yield body[start : start + 50_000]


def test_the_health_check_needs_no_sign_in(desk):
    assert httpx.get(f"{desk.url}/healthz", trust_env=False).json() == {"status": "ok"}


def test_a_wait_answers_when_the_run_rests(desk):
    api = desk.api("admin")
    run = api.post("/runs", json=NEW).json()["id"]
    assert api.get(f"/runs/{run}?wait=60").json()["status"] == "waiting"
    (item,) = api.get(f"/approvals?run={run}").json()["items"]
    api.post(f"/approvals/{item['id']}/decisions", json={"action": "approve"})
    assert api.get(f"/runs/{run}?wait=60").json()["state"]["approved"] is True


def test_a_query_is_read_as_utf8_whatever_charset_is_claimed(desk):
    api = desk.api("admin")
    api.post("/runs", json={**NEW, "key": "订单"})
    for charset in ["utf-16", "hex"]:
        claim = {"Content-Type": f"application/json; charset={charset}"}
        assert api.get("/runs", params={"key": "订单"}, headers=claim).json()["count"] == 1


def test_a_cycle_takes_two_requests(desk):
    api, order = desk.api("admin"), {"order_id": "two", "amount": "50000"}
    new = {"workflow": "order_risk", "key": "two", "input": order}
    started = api.post("/runs?wait=60", json=new)
    assert (started.status_code, started.json()["status"]) == (201, "waiting")
    again = api.post("/runs?wait=60", json=new)
    assert (again.status_code, again.json()) == (200, started.json())
    [item] = started.json()["pending"]
    path = f"/approvals/{item['id']}"
    assert api.get(path).json() == item

    assert api.post(f"{path}/decisions?wait=61", json={"action": "approve"}).status_code == 422
    decided = api.post(f"{path}/decisions?wait=60", json={"action": "approve", "undo_seconds": 0.2})
    after = decided.json()["run_after"]
    assert (decided.status_code, decided.json()["status"]) == (201, "decided")
    assert (after["status"], after["state"]["approved"], after["pending"]) == ("done", True, [])


def test_a_start_that_was_committed_is_answered_though_its_wait_ends_badly(admin, monkeypatch):
    headers = {"Authorization": f"Bearer {issue_token(admin)}"}

    def lost(*args):
        raise OperationalError

    async def start():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(application)) as client:
            return await client.post(
                "http://127.0.0.1/api/v1/runs?wait=0.01", json=NEW, headers=headers
            )

    monkeypatch.setattr("approvals.runs.actions.get_run", lost)
    started = asyncio.run(start())
    db_threads.close()
    assert (started.status_code, started.json()["status"]) == (201, "queued")


def test_a_wait_counts_as_one_request(admin, settings):
    settings.HITL_REQUESTS_PER_MINUTE = 1
    run, _ = start_run("order_risk", ORDER)
    headers = {"Authorization": f"Bearer {issue_token(admin)}"}

    async def wait_twice():
        transport = httpx.ASGITransport(long_poll.WaitForRuns(handler.Handler()))
        async with httpx.AsyncClient(transport=transport, headers=headers) as client:
            url = f"http://127.0.0.1/api/v1/runs/{run.pk}?wait=0.01"
            return [(await client.get(url)).status_code for _ in range(2)]

    assert asyncio.run(wait_twice()) == [200, 429]


def test_a_missing_token_is_named_in_the_callers_language(client):
    answers = [client.get("/api/v1/runs", headers={"Accept-Language": e}) for e in ("zh-CN", "en")]
    assert [each.json()["detail"].startswith("Send") for each in answers] == [False, True]


SIGN_IN = """
from django.contrib.auth.models import User
from django.test import Client
(client := Client()).force_login(User.objects.get(username="admin"))
print(client.session.session_key)
"""


@pytest.mark.parametrize("sent_as", [bytes, chunks])
def test_a_body_may_be_1_mb_in_the_api_and_8_on_pages_once_signed_in(desk, sent_as):
    api, body = desk.api("admin"), json.dumps(NEW).encode()
    assert api.post("/runs", content=sent_as(body.ljust(MB))).status_code == 201
    for size in (MB + 1, 3 * MB):
        refused = api.post("/runs", content=sent_as(body.ljust(size)))
        assert (refused.status_code, list(refused.json())) == (413, ["detail"])
    nobody = {"Authorization": "Bearer"}
    assert api.post("/runs", content=sent_as(b" " * 2 * MB), headers=nobody).status_code == 401

    def post(size, **headers):
        return api.post(
            f"{desk.url}/login", content=sent_as(b" " * size), headers=headers
        ).status_code

    assert [post(128 * 1024), post(128 * 1024 + 1)] == [403, 413]
    cookie = f"hitl_session={desk.python(SIGN_IN).strip()}"
    assert [post(8 * MB, cookie=cookie), post(8 * MB + 1, cookie=cookie)] == [403, 413]


@pytest.mark.parametrize(("path", "most"), [("/api/v1/runs", MB + 1), ("/login", 8 * MB)])
def test_django_is_never_handed_the_rest_of_an_endless_body(path, most):
    sizes = []

    async def read(scope, receive, send):
        while True:
            sizes.append(len((message := await receive()).get("body", b"")))
            if not message.get("more_body"):
                return

    async def endless():
        return {"type": "http.request", "body": b" " * 4096, "more_body": True}

    asyncio.run(
        BodyLimit(read)({"path": path, "headers": []}, endless, lambda message: asyncio.sleep(0))
    )
    assert sum(sizes) == most


@pytest.fixture
def get_waiting(admin):
    """`get_waiting(run, seconds)` goes through the whole ASGI stack, with no worker."""
    headers = {"Authorization": f"Bearer {issue_token(admin)}"}

    async def get(run, seconds):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(application)) as client:
            url = f"http://127.0.0.1/api/v1/runs/{run.pk}?wait={seconds}"
            return await client.get(url, headers=headers)

    yield get
    db_threads.close()


def test_a_wait_that_runs_out_gives_the_run_as_it_is(get_waiting):
    run, _ = start_run("order_risk", ORDER)
    assert asyncio.run(get_waiting(run, 0.05)).json()["status"] == "queued"


@pytest.mark.parametrize("woken_by", ["hub", "poll"])
def test_more_requests_can_wait_than_there_are_threads(
    get_waiting, eventually, monkeypatch, woken_by
):
    monkeypatch.setattr(long_poll, "POLL_SECONDS", 600 if woken_by == "hub" else 0.05)
    run, _ = start_run("order_risk", ORDER)
    callers = handler.THREADS + 1

    async def wait_together():
        listening = [asyncio.create_task(hub.run())] if woken_by == "hub" else []
        answers = await asyncio.gather(*(get_waiting(run, 60) for _ in range(callers)))
        assert all(task.cancel() for task in listening)
        return [answer.json()["status"] for answer in answers]

    with ThreadPoolExecutor(1) as loop:
        statuses = loop.submit(asyncio.run, wait_together())
        try:
            eventually(lambda: len(hub._subscriptions) == callers)
        finally:
            cancel_run(run.pk)
        assert statuses.result(timeout=30) == ["cancelled"] * callers


def test_static_files_come_whole_in_part_or_not_again(desk):
    def get(method="GET", path="hitl/vendor/lucide.svg", **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return httpx.request(method, f"{desk.url}/static/{path}", headers=headers, trust_env=False)

    whole = get()
    assert whole.content == Path(finders.find("hitl/vendor/lucide.svg")).read_bytes()
    assert whole.headers["Content-Type"] == "image/svg+xml"
    assert get(Range="bytes=2-5").content == whole.content[2:6]
    assert get(If_None_Match=whole.headers["ETag"]).status_code == 304
    assert get("HEAD").headers["Content-Length"] == str(len(whole.content))
    assert (get("POST").status_code, get(path="missing.css").status_code) == (405, 404)


def test_slow_requests_make_room_for_others(monkeypatch, transactional_db):
    callers = 8
    together = threading.Barrier(callers)

    def slow(request):
        together.wait(60)
        return HttpResponse("met")

    async def call_together():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(application)) as client:
            return await asyncio.gather(*(client.get("http://x/slow") for _ in range(callers)))

    monkeypatch.setitem(health.PROBES, "/slow", slow)
    assert [answer.text for answer in asyncio.run(call_together())] == ["met"] * callers


def test_the_docs_page_works_offline_under_the_csp(desk, new_page):
    page, asked = new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{desk.url}/api/v1/docs")
    page.get_by_text("Start Run").click()
    page.get_by_text("Request body").wait_for()
    assert all(url.startswith((desk.url, "data:")) for url in asked)
