"""Tells pages and workers that something changed, over the channel layer.

Messages name what changed and carry no data, so a lost one costs only time. Each process has one
channel, and passes what it hears to its own sockets.
"""

import asyncio
import contextlib
import functools
import logging
import threading
import time
from collections.abc import Callable, Collection, Coroutine, Iterable, Iterator
from contextvars import Context
from typing import Any

from channels.exceptions import ChannelFull
from channels.layers import InMemoryChannelLayer, channel_layers
from django.core.signals import setting_changed
from django.db import transaction
from django.dispatch import receiver

from workflows.lib.redaction import redact

logger = logging.getLogger(__name__)

PUBSUB_LAYER = "channels_redis.pubsub"
RUNS = "runs"
WORKER_CHANNEL = "hitl.worker"
GROUP = "hitl.changes"
WAKE = "wake"
URGENT = "!"
GATHER_SECONDS = 0.04
PING_SECONDS = 2
RECONNECT_SECONDS = 1
SILENCE_SECONDS = 3 * PING_SECONDS

Listener = Callable[[], Coroutine[Any, Any, None]]


def _is_news(record: logging.LogRecord) -> bool:
    """Drops the traceback that the layer logs each second without Redis. The hub logs one line."""
    error = record.exc_info[1] if record.exc_info else None
    return not (isinstance(error, OSError) or type(error).__module__ == "redis.exceptions")


logging.getLogger(PUBSUB_LAYER).addFilter(_is_news)


def layer_alias() -> str | None:
    """The entry of CHANNEL_LAYERS that we use."""
    return next((alias for alias in ("hitl", "default") if alias in channel_layers), None)


@functools.cache
def channel_layer() -> Any:
    """An instance of our own, so that reconnecting never disturbs the project's consumers."""
    alias = layer_alias()
    return channel_layers.make_backend(alias) if alias else InMemoryChannelLayer()


@receiver(setting_changed)
def _forget_layer(setting: str, **kwargs: Any) -> None:
    if setting == "CHANNEL_LAYERS":
        channel_layer.cache_clear()


def run_topic(run_id: object) -> str:
    return f"run:{run_id}"


def urgent(topic: str) -> str:
    """Sent with `topic` for a change that someone is waiting for, as when a run comes to rest."""
    return topic + URGENT


def publish(*topics: str) -> None:
    """Announce the topics once the current transaction commits. Any thread may call this."""
    transaction.on_commit(lambda: hub.post(topics), robust=True)


def wake_workers() -> None:
    publish(WAKE)


class Subscription:
    """Collects the changes to `topics` until they are taken, so a slow reader misses none."""

    def __init__(self, topics: Iterable[str]) -> None:
        self.topics = set(topics)
        self._changed: set[str] = set()
        self._event = asyncio.Event()

    def notify(self, topics: set[str]) -> None:
        if changed := topics & self.topics:
            self._changed |= changed
            self._event.set()

    async def changes(self, timeout: float) -> set[str]:
        """The topics that changed since the last call. Empty if none did within `timeout`."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._event.wait()
        self._event.clear()
        changed, self._changed = self._changed, set()
        return changed


class Hub:
    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._subscriptions: set[Subscription] = set()
        self._outgoing = Outgoing()
        self.news_at = self._heard_at = 0.0
        self._connected = False
        self._hears_workers = False
        self._said_down = self._said_refused = False
        # Others can see that this process is alive by its being in a group.
        self.groups = {GROUP}
        self._own_task: asyncio.Task[None] | None = None

    @property
    def is_live(self) -> bool:
        """Whether changes arrive by themselves. If not, readers must poll."""
        return self._connected and self._hears_workers

    def subscribe(self, *topics: str) -> contextlib.AbstractContextManager[Subscription]:
        return self.notifying(Subscription(topics))

    @contextlib.contextmanager
    def notifying(self, subscription: Subscription) -> Iterator[Subscription]:
        """Use this on the loop that runs the hub."""
        self._subscriptions.add(subscription)
        try:
            yield subscription
        finally:
            self._subscriptions.discard(subscription)

    def post(self, topics: Collection[str]) -> None:
        if loop := self._loop:
            self.news_at = time.monotonic()
            self._outgoing.add(topics, loop)
        elif not isinstance(channel_layer(), InMemoryChannelLayer):
            asyncio.run(send(set(topics)))

    def ensure_running(self) -> None:
        """Start the hub unless it runs. Sockets call this, as a project's own server does not."""
        if self._loop is None and (self._own_task is None or self._own_task.done()):
            self._own_task = asyncio.create_task(self.run(), context=Context())

    async def run(self, worker: Listener | None = None) -> None:
        """Send and receive until cancelled. `worker` restarts with each new connection."""
        layer = channel_layer()
        self._hears_workers = bool(worker) or not isinstance(layer, InMemoryChannelLayer)
        self._outgoing = Outgoing()
        self._loop = asyncio.get_running_loop()
        sender = asyncio.create_task(self._outgoing.keep_sending())
        self._said_down = self._said_refused = False
        try:
            while True:
                try:
                    await self._stay_connected(layer, worker)
                except Exception as error:
                    self._connected = False
                    self._say_down(error)
                # This layer's `flush` drops its connections. That of others deletes all messages.
                if type(layer).__module__ == PUBSUB_LAYER:
                    with contextlib.suppress(Exception):
                        await asyncio.wait_for(layer.flush(), PING_SECONDS)
                await asyncio.sleep(RECONNECT_SECONDS)
        finally:
            self._loop, self._connected = None, False
            sender.cancel()
            await send(self._outgoing.take())

    def _say_down(self, error: BaseException) -> None:
        """Once for each outage, and again if it turns out that the password is refused."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        kind = type(error).__name__
        refused = kind == "AuthenticationError"
        if not self._said_down or (refused and not self._said_refused):
            # Redis quotes the arguments of a command that it lacks, a password among them.
            words = str(error).partition(", with args beginning with")[0]
            cause = redact(f"{kind}: {words}".removesuffix(": "))
            logger.warning("The channel layer is down. Pages and workers now poll. %s", cause)
        self._said_down, self._said_refused = True, self._said_refused or refused

    async def _stay_connected(self, layer: Any, worker: Listener | None) -> None:
        channel = await asyncio.wait_for(layer.new_channel(), SILENCE_SECONDS)
        self._heard_at = time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._receive(layer, channel))
            if worker:
                tasks.create_task(worker())
            while time.monotonic() - self._heard_at < SILENCE_SECONDS:
                async with asyncio.timeout(SILENCE_SECONDS):
                    for group in self.groups:
                        await layer.group_add(group, channel)  # Membership expires unless renewed.
                    await layer.send(channel, {"type": "changed", "topics": []})
                await asyncio.sleep(PING_SECONDS)
            raise ConnectionError("Our own messages no longer come back.")

    async def _receive(self, layer: Any, channel: str) -> None:
        while True:
            topics = set((await layer.receive(channel))["topics"])
            if self._said_down:
                self._said_down = self._said_refused = False
                logger.warning("The channel layer is back. Pages and workers no longer poll.")
            # After a gap, anything may have changed.
            caught_up, self._connected = self._connected, True
            self._heard_at = time.monotonic()
            self.news_at = self._heard_at if topics else self.news_at
            for subscription in self._subscriptions:
                subscription.notify(topics if caught_up else subscription.topics)


class Outgoing:
    """Gathers notices for a moment, unless someone is waiting for one of them."""

    def __init__(self) -> None:
        self._topics: set[str] = set()
        self._event = asyncio.Event()
        self._lock = threading.Lock()

    def add(self, topics: Collection[str], loop: asyncio.AbstractEventLoop) -> None:
        """From any thread. The in-memory layer is not thread-safe, so `loop` does the sending."""
        with self._lock:
            is_first = not self._topics
            self._topics.update(topics)
        if any(topic == WAKE or topic.endswith(URGENT) for topic in topics):
            loop.call_soon_threadsafe(self._event.set)
        elif is_first:
            loop.call_soon_threadsafe(loop.call_later, GATHER_SECONDS, self._event.set)

    def take(self) -> set[str]:
        self._event.clear()
        with self._lock:
            topics, self._topics = self._topics, set()
        return topics

    async def keep_sending(self) -> None:
        while True:
            await self._event.wait()
            await send(self.take())


async def send(topics: set[str]) -> None:
    layer = channel_layer()
    try:
        async with asyncio.timeout(PING_SECONDS):
            if WAKE in topics:
                with contextlib.suppress(ChannelFull):
                    await layer.send(WORKER_CHANNEL, {"type": "run.queued"})
            if changed := sorted(topics - {WAKE}):
                await layer.group_send(GROUP, {"type": "changed", "topics": changed})
    except Exception as error:
        logger.debug("A notice was dropped: %s", type(error).__name__)


hub = Hub()
