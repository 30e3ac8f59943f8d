"""The hub, which takes topics from any thread and passes them on from its event loop."""

import asyncio
import contextlib
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextvars import Context

from workflows.pubsub import layer
from workflows.pubsub.siblings import Siblings
from workflows.pubsub.topics import URGENT, WAKE, is_awaited

# Topics that nobody is waiting for are gathered for this long.
GATHER_SECONDS = 0.04
MOST_REMEMBERED = 2000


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


class SubscriptionElsewhere(Subscription):
    """For a reader that may be on another event loop than the hub, as a graph's node is."""

    def __init__(self, topics: Iterable[str]) -> None:
        super().__init__(topics)
        self._loop = asyncio.get_running_loop()

    def notify(self, topics: set[str]) -> None:
        if not topics.isdisjoint(self.topics) and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(super().notify, set(topics))


class Hub:
    def __init__(self) -> None:
        self.siblings = Siblings()
        # Others can see that this process is alive by its being in a group.
        self.groups = {layer.GROUP}
        self.wake_worker: Callable[[], None] | None = None
        self.news_at = 0.0
        self._loop: asyncio.AbstractEventLoop | None = None
        self._link: layer.Link | None = None
        self._hears_workers = False
        self._subscriptions: set[Subscription] = set()
        # When each of the latest urgent topics was heard.
        self._urgent_at = OrderedDict[str, float]()
        self._gathered: set[str] = set()
        self._is_awaited = False
        self._lock = threading.Lock()
        self._own_task: asyncio.Task[None] | None = None

    @property
    def is_live(self) -> bool:
        """Whether changes arrive by themselves. If not, readers must poll."""
        return bool(self._link and self._link.is_connected and self._hears_workers)

    def heard_since(self, urgent_topic: str, moment: float) -> bool:
        """For a reader that could not subscribe in time. `moment` is by `time.monotonic`."""
        return self._urgent_at.get(urgent_topic, -math.inf) >= moment

    def subscribe(self, *topics: str) -> contextlib.AbstractContextManager[Subscription]:
        return self.notifying(Subscription(topics))

    @contextlib.contextmanager
    def notifying(self, subscription: Subscription) -> Iterator[Subscription]:
        """Use this on the loop that runs the hub, unless it is a `SubscriptionElsewhere`."""
        self._subscriptions.add(subscription)
        try:
            yield subscription
        finally:
            self._subscriptions.discard(subscription)

    def post(self, topics: Collection[str]) -> None:
        if not (loop := self._loop):
            if layer.reaches_others():
                asyncio.run(layer.send(set(topics), ""))
            return
        self.news_at = time.monotonic()
        with self._lock:
            is_first, was_awaited = not self._gathered, self._is_awaited
            self._gathered.update(topics)
            is_now = self._is_awaited = was_awaited or any(map(is_awaited, topics))
        if is_now and not was_awaited:
            loop.call_soon_threadsafe(self._pass_on)
        elif is_first:
            loop.call_soon_threadsafe(loop.call_later, GATHER_SECONDS, self._pass_on)

    def ensure_running(self) -> None:
        """Start the hub unless it runs. Sockets call this, as a project's own server does not."""
        if self._loop is None and (self._own_task is None or self._own_task.done()):
            self._own_task = asyncio.create_task(self.run(), context=Context())

    async def run(self, worker: layer.Listener | None = None) -> None:
        """Send and receive until cancelled. `worker` listens for wake-ups on the layer."""
        self._hears_workers = bool(worker) or self.siblings.has_worker or layer.reaches_others()
        self._link = link = layer.Link(self.siblings.name, self.groups, self._hear)
        self._gathered, self._is_awaited = set(), False
        self._loop = asyncio.get_running_loop()
        try:
            with self.siblings.listening(self._hear):
                await link.run(worker)
        finally:
            self._loop = None
            self._pass_on()
            await link.send_unsent()

    def _pass_on(self) -> None:
        with self._lock:
            topics, self._gathered, self._is_awaited = self._gathered, set(), False
        if topics and self._link:
            self.siblings.send(topics)
            self._hear(topics)
            self._link.offer(topics)

    def _hear(self, topics: set[str] | None) -> None:
        """With None, anything may have changed."""
        for subscription in list(self._subscriptions):
            subscription.notify(subscription.topics if topics is None else topics)
        if not topics:
            return
        self.news_at = time.monotonic()
        if WAKE in topics and self.wake_worker:
            self.wake_worker()
        for topic in topics:
            if topic.endswith(URGENT):
                self._urgent_at[topic] = self.news_at
                self._urgent_at.move_to_end(topic)
        while len(self._urgent_at) > MOST_REMEMBERED:
            self._urgent_at.popitem(last=False)
