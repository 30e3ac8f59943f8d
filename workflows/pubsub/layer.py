"""A process's link to the channel layer, over which it hears other servers and workers."""

import asyncio
import contextlib
import functools
import logging
import time
from collections.abc import Callable, Coroutine
from typing import Any

from channels.exceptions import ChannelFull
from channels.layers import InMemoryChannelLayer, channel_layers
from django.core.signals import setting_changed
from django.dispatch import receiver

from workflows.lib.redaction import redact
from workflows.pubsub.topics import WAKE, in_messages

logger = logging.getLogger(__package__)

PUBSUB_LAYER = "channels_redis.pubsub"
WORKER_CHANNEL = "hitl.worker"
GROUP = "hitl.changes"
PING_SECONDS = 2
RECONNECT_SECONDS = 1
SILENCE_SECONDS = 3 * PING_SECONDS
# The least time between two messages. What comes meanwhile shares the next.
REST_SECONDS = 0.02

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


def reaches_others() -> bool:
    return not isinstance(channel_layer(), InMemoryChannelLayer)


class Link:
    """`hear` is given the topics that others send, or None when any may have been missed."""

    def __init__(
        self, name: str, groups: set[str], hear: Callable[[set[str] | None], None]
    ) -> None:
        self.is_connected = False
        self._name, self._groups, self._hear = name, groups, hear
        self._unsent: set[str] = set()
        self._has_unsent = asyncio.Event()
        self._heard_at = 0.0
        self._said_down = self._said_refused = False

    def offer(self, topics: set[str]) -> None:
        if reaches_others():
            self._unsent |= topics
            self._has_unsent.set()

    async def run(self, worker: Listener | None) -> None:
        """Send and receive until cancelled. `worker` restarts with each new connection."""
        layer, sender = channel_layer(), asyncio.create_task(self._keep_sending())
        try:
            while True:
                try:
                    await self._stay_connected(layer, worker)
                except Exception as error:
                    self.is_connected = False
                    self._say_down(error)
                # This layer's `flush` drops its connections. That of others deletes all messages.
                if type(layer).__module__ == PUBSUB_LAYER:
                    with contextlib.suppress(Exception):
                        await asyncio.wait_for(layer.flush(), PING_SECONDS)
                await asyncio.sleep(RECONNECT_SECONDS)
        finally:
            self.is_connected = False
            sender.cancel()

    async def send_unsent(self) -> None:
        topics, self._unsent = self._unsent, set()
        self._has_unsent.clear()
        await send(topics, self._name)

    async def _keep_sending(self) -> None:
        while True:
            await self._has_unsent.wait()
            await self.send_unsent()
            await asyncio.sleep(REST_SECONDS)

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
                    for group in self._groups:
                        await layer.group_add(group, channel)  # Membership expires unless renewed.
                    await layer.send(channel, {"type": "changed", "topics": [], "from": self._name})
                await asyncio.sleep(PING_SECONDS)
            raise ConnectionError("Our own messages no longer come back.")

    async def _receive(self, layer: Any, channel: str) -> None:
        while True:
            message = await layer.receive(channel)
            if self._said_down:
                self._said_down = self._said_refused = False
                logger.warning("The channel layer is back. Pages and workers no longer poll.")
            caught_up, self.is_connected = self.is_connected, True
            self._heard_at = time.monotonic()
            if not caught_up:
                self._hear(None)
            if message.get("from") != self._name:
                self._hear(set(message["topics"]))


async def send(topics: set[str], sender: str) -> None:
    layer = channel_layer()
    try:
        async with asyncio.timeout(PING_SECONDS):
            if WAKE in topics:
                with contextlib.suppress(ChannelFull):
                    await layer.send(WORKER_CHANNEL, {"type": "run.queued", "from": sender})
            for some in in_messages(topics - {WAKE}):
                await layer.group_send(GROUP, {"type": "changed", "topics": some, "from": sender})
    except Exception as error:
        logger.debug("A notice was dropped: %s", type(error).__name__)
