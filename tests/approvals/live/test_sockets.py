"""Who may open the pages' socket, and what it then tells them."""

import asyncio
import contextlib

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from channels.testing import WebsocketCommunicator
from django.conf import settings as django_settings
from django.contrib.auth.models import Group

from approvals.live import consumer
from approvals.policies.editing import delete_policy, save_policy
from hitl_site.asgi import application
from tests.pages import ORDER, signed_in, words
from workflows.pubsub import hub

HOST = "127.0.0.1:8000"
OURS = f"http://{HOST}"
PATIENCE = 60


def socket_for(client, origin=OURS, host=HOST, path="/live"):
    headers = {"host": host, "origin": origin}
    if session := client.cookies.get(django_settings.SESSION_COOKIE_NAME):
        headers["cookie"] = f"{session.key}={session.value}"
    pairs = [(name.encode(), value.encode()) for name, value in headers.items() if value]
    return WebsocketCommunicator(application, path, pairs)


@async_to_sync
async def connects(client, **options):
    socket = socket_for(client, **options)
    accepted, _ = await socket.connect(PATIENCE)
    await socket.disconnect(timeout=PATIENCE)
    return accepted


async def idle_worker():
    """On the in-memory layer, a socket says that it is live only beside a worker."""
    await asyncio.Event().wait()


@contextlib.asynccontextmanager
async def watching(client, *names):
    relay, socket = asyncio.create_task(hub.run(idle_worker)), socket_for(client)
    try:
        assert (await socket.connect(PATIENCE))[0]
        await socket.send_json_to({"turn": 1, "regions": dict.fromkeys(names, "")})
        yield socket
    finally:
        await socket.disconnect(timeout=PATIENCE)
        relay.cancel()
        await asyncio.wait([relay])


async def next_push(socket):
    async with asyncio.timeout(PATIENCE):
        while not (regions := (await socket.receive_json_from(PATIENCE))["regions"]):
            pass
    return {name: words(region["html"]) for name, region in regions.items()}


async def close_code(socket):
    async with asyncio.timeout(PATIENCE):
        while (message := await socket.receive_output(PATIENCE))["type"] != "websocket.close":
            assert "ORD-001" not in message["text"]
    return message["code"]


def test_only_our_own_origin_connects(reviewer, settings):
    client = signed_in(reviewer)
    assert connects(client)
    others = ["", "null", "http://127.0.0.1:8001", f"https://{HOST}", "http://localhost:8000"]
    for origin in [*others, f"{OURS}.example.com", "https://desk.example.com"]:
        assert not connects(client, origin=origin), origin
    assert not connects(client, origin="http://other.example", host="other.example")
    assert not connects(client, path="/elsewhere")
    settings.HITL_URL = "https://desk.example.com"
    assert connects(client, origin="https://desk.example.com")


def test_a_socket_needs_a_sign_in(client, transactional_db):
    assert not connects(client)


@pytest.mark.parametrize(
    ("role", "sees"),
    [("reviewer", True), ("auditor", True), ("admin", True), ("requester", False)],
)
def test_regions_hold_only_what_the_viewer_may_see(drive, request, role, sees):
    run = drive("order_risk", ORDER)
    item = run.item
    run.decide("approve")
    names = ["decided", "runs", f"run:{run.id}", f"item:{item.pk}"]
    client = signed_in(request.getfixturevalue(role))

    async def check():
        async with watching(client, *names, "run:nonsense", "nonsense") as socket:
            pushed = {}
            while not pushed.keys() >= set(names):
                pushed |= await next_push(socket)
            assert ["ORD-001" in pushed[name] for name in names] == [sees] * len(names)

    async_to_sync(check)()


def test_only_what_changed_is_pushed(drive, reviewer, monkeypatch):
    monkeypatch.setattr(consumer, "RECHECK_SECONDS", 10**9)
    run, other = drive("order_risk", ORDER), drive("order_risk", ORDER)
    client, mine, others = signed_in(reviewer), f"item:{run.item.pk}", f"item:{other.item.pk}"

    async def check():
        async with watching(client, mine, others) as socket:
            await next_push(socket)
            await sync_to_async(run.decide)("approve", work=False)
            pushed = await next_push(socket)
            assert list(pushed) == [mine]
            assert "Approved by admin" in pushed[mine]

    async_to_sync(check)()


@pytest.fixture
def no_recheck(monkeypatch):
    """So that only a notice can explain a push."""
    monkeypatch.setattr(consumer, "RECHECK_SECONDS", 10**9)


async def settled(socket, regions=1):
    """The first drawing, once the socket hears notices and has caught up with them."""
    first = {}
    while len(first) < regions:
        first |= await next_push(socket)
    await socket.send_json_to({"turn": 2, "regions": dict.fromkeys(first, "")})
    async with asyncio.timeout(PATIENCE):
        while True:
            message = await socket.receive_json_from(PATIENCE)
            if message["turn"] == 2 and message["live"]:
                return first


LEAVING = {
    "user removes": lambda user, group: user.groups.remove(group),
    "user clears": lambda user, group: user.groups.clear(),
    "group removes": lambda user, group: group.user_set.remove(user),
    "group clears": lambda user, group: group.user_set.clear(),
    "group deleted": lambda user, group: group.delete(),
}
ENDING = {
    "signed out": lambda user, client: client.post("/logout"),
    "deactivated": lambda user, client: (setattr(user, "is_active", False), user.save()),
    "new password": lambda user, client: (user.set_password("another password"), user.save()),
    "deleted": lambda user, client: user.delete(),
}


@pytest.mark.parametrize("how", LEAVING)
def test_leaving_a_group_empties_an_open_page_at_once(drive, reviewer, no_recheck, how):
    # A group that gives a role cannot be deleted, nor can one that a policy still names.
    save_policy("own", {"workflow": "order_risk", "groups": ["risk"]})
    item = f"item:{drive('order_risk', ORDER).item.pk}"
    delete_policy("own")
    reviewer.groups.set([group := Group.objects.get(name="risk")])
    client = signed_in(reviewer)

    async def check():
        async with watching(client, "queue", item) as socket:
            shown = await settled(socket, regions=2)
            assert "ORD-001" in shown["queue"]
            await sync_to_async(LEAVING[how])(reviewer, group)
            while "ORD-001" in shown["queue"] or "may not see it" not in shown[item]:
                shown |= await next_push(socket)

    async_to_sync(check)()


@pytest.mark.parametrize("how", ENDING)
def test_a_socket_closes_as_soon_as_its_session_no_longer_holds(reviewer, no_recheck, how):
    client = signed_in(reviewer)

    async def check():
        async with watching(client, "runs") as socket:
            await settled(socket)
            await sync_to_async(ENDING[how])(reviewer, client)
            assert await close_code(socket) == consumer.SIGNED_OUT

    async_to_sync(check)()


@pytest.mark.parametrize("text", ["{", "[]", '{"turn": 2, "regions": {"queue": 1}}'])
def test_a_malformed_message_closes_the_socket(reviewer, text):
    client = signed_in(reviewer)

    async def check():
        async with watching(client) as socket:
            await socket.send_to(text)
            assert await close_code(socket) == consumer.BAD_MESSAGE

    async_to_sync(check)()


def test_pushes_come_in_the_viewers_language(reviewer):
    client = signed_in(reviewer)

    @async_to_sync
    async def first_push():
        socket = socket_for(client)
        socket.scope["headers"].append((b"accept-language", b"zh-CN"))
        await socket.connect(PATIENCE)
        await socket.send_json_to({"turn": 1, "regions": {"nav": ""}})
        try:
            return await next_push(socket)
        finally:
            await socket.disconnect(timeout=PATIENCE)

    assert "收件箱" in first_push()["nav"]
