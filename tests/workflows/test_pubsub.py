"""Notices between threads and processes, and what the log says when they stop."""

import asyncio
import contextlib
import threading

import pytest
from channels.layers import InMemoryChannelLayer
from redis.exceptions import AuthenticationError

from tests.support import Redis
from tests.support.waiting import TIMEOUT
from workflows import pubsub
from workflows.pubsub import layer as link


class Layer(InMemoryChannelLayer):
    """Records what is broadcast, and from which thread. It fails as often as it is told to."""

    def __init__(self):
        super().__init__()
        self.failures, self.broadcasts = 0, []

    async def group_add(self, group, channel):
        if self.failures:
            self.failures -= 1
            raise ConnectionError
        await super().group_add(group, channel)

    async def group_send(self, group, message):
        self.broadcasts.append((threading.current_thread(), message["topics"]))
        await super().group_send(group, message)


@pytest.fixture
def layer(monkeypatch):
    layer = Layer()
    monkeypatch.setattr(link, "channel_layer", lambda: layer)
    monkeypatch.setattr(link, "reaches_others", lambda: True)
    return layer


@contextlib.asynccontextmanager
async def connected():
    hub = pubsub.Hub()
    with hub.subscribe("a") as subscription:
        running = asyncio.create_task(hub.run())
        assert await subscription.changes(30)
        yield hub, subscription
        running.cancel()


def test_a_burst_from_another_thread_is_one_broadcast_on_the_hubs_loop(layer, caplog):
    async def burst():
        async with connected() as (hub, subscription):
            poster = threading.Thread(target=lambda: [hub.post([topic]) for topic in "abc" * 50])
            poster.start()
            poster.join()
            assert await subscription.changes(30) == {"a"}
            await asyncio.sleep(0)

    asyncio.run(burst())
    assert layer.broadcasts == [(threading.current_thread(), ["a", "b", "c"])]
    assert caplog.messages == []


def test_an_outage_is_one_line_and_so_is_its_end(layer, caplog, monkeypatch):
    async def recover():
        async with connected() as (hub, subscription):
            hub.post(["a"])
            assert await subscription.changes(30)

    monkeypatch.setattr(link, "RECONNECT_SECONDS", 0)
    layer.failures = 3
    asyncio.run(recover())
    assert [message.partition(".")[0] for message in caplog.messages] == [
        "The channel layer is down",
        "The channel layer is back",
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--requirepass", "the-right-one"], "invalid username-password pair"),
        # A server without these commands quotes their arguments in its error.
        (["--rename-command", "HELLO", "", "--rename-command", "AUTH", ""], "unknown command"),
    ],
)
def test_a_refused_password_is_logged_with_its_cause(settings, caplog, require, options, cause):
    async def first_line():
        running = asyncio.create_task(pubsub.Hub().run())
        async with asyncio.timeout(TIMEOUT):
            while not (lines := [each for each in caplog.messages if "is down" in each]):
                await asyncio.sleep(0.01)
        running.cancel()
        return lines[0]

    with require(), Redis(*options) as redis:
        hosts = [redis.url.replace("//", "//:hunter2@")]
        layer = {"BACKEND": f"{link.PUBSUB_LAYER}.RedisPubSubChannelLayer"}
        settings.CHANNEL_LAYERS = {"default": layer | {"CONFIG": {"hosts": hosts}}}
        assert cause in asyncio.run(first_line())
    assert "hunter2" not in caplog.text


def test_a_server_that_comes_back_with_another_password_is_news(layer, caplog, monkeypatch):
    failures = [ConnectionError("Refused"), TimeoutError(), *[AuthenticationError("Wrong")] * 2]

    async def new_channel():
        if failures:
            raise failures.pop(0)
        return "ours"

    async def recover():
        async with connected():
            pass

    monkeypatch.setattr(link, "RECONNECT_SECONDS", 0)
    layer.new_channel = new_channel
    asyncio.run(recover())
    assert [each.split()[-1] for each in caplog.messages] == ["Refused", "Wrong", "poll."]
