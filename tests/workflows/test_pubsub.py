"""Notices between threads and processes, and what the log says when they stop."""

import asyncio
import contextlib
import threading

import pytest
from channels.layers import InMemoryChannelLayer

from workflows import pubsub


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
    monkeypatch.setattr(pubsub, "channel_layer", lambda: layer)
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

    asyncio.run(burst())
    assert layer.broadcasts == [(threading.current_thread(), ["a", "b", "c"])]
    assert caplog.messages == []


def test_an_outage_is_one_line_and_so_is_its_end(layer, caplog, monkeypatch):
    async def recover():
        async with connected() as (hub, subscription):
            hub.post(["a"])
            assert await subscription.changes(30)

    monkeypatch.setattr(pubsub, "RECONNECT_SECONDS", 0)
    layer.failures = 3
    asyncio.run(recover())
    assert [message.partition(".")[0] for message in caplog.messages] == [
        "The channel layer is down",
        "The channel layer is back",
    ]
