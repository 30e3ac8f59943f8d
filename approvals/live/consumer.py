"""One socket for each open page.

The page sends `{"turn": 3, "regions": {name: digest}}` whenever what it shows has changed.
We send `{"turn": 3, "live": true, "regions": {name: {"html", "digest"}}}`. The turn lets the page
drop a push that was drawn before its latest swap.
"""

import asyncio
import logging
import time

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.utils import translation

from approvals.access import user_topic
from approvals.live import regions
from approvals.live.regions import Drawn
from approvals.live.visitors import current_user, is_our_page, language_of
from workflows import jsontext
from workflows.errors import Refused
from workflows.live import Subscription, hub

logger = logging.getLogger(__name__)

RECHECK_SECONDS = 15
# How soon a page learns that the channel layer has gone or come back.
TICK_SECONDS = 2
BAD_MESSAGE, SIGNED_OUT, BROKEN = 4400, 4401, 4500
NEW_TURN = "new-turn"


class Socket(AsyncWebsocketConsumer):  # type: ignore[misc]
    # The hub listens for all pages. A channel of its own would fail a socket while Redis is down.
    channel_layer_alias = None


class PageConsumer(Socket):
    pusher: asyncio.Task[None] | None = None
    subscription: Subscription | None = None

    async def connect(self) -> None:
        if not is_our_page(self.scope) or not (user_id := await self._signed_in()):
            await self.close()
            return
        self.own_topic = user_topic(user_id)
        self.turn = 0
        self.shown: dict[str, str] = {}
        self.stale: set[str] = set()
        self.topics: dict[str, set[str]] = {}
        self.rests_until: dict[str, float] = {}
        self.told: tuple[int, bool] | None = None
        await self.accept()
        self.pusher = asyncio.create_task(self._push_until_closed())

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            message = jsontext.parse(text_data or "")
            self.turn, self.shown = int(message["turn"]), regions.read_shown(message["regions"])
        except (Refused, KeyError, TypeError, ValueError):
            await self.close(BAD_MESSAGE)
            return
        self.stale = set(self.shown)
        self.topics = {name: self.topics.get(name, set()) for name in self.shown}
        self.rests_until = {name: self.rests_until.get(name, 0) for name in self.shown}
        if self.subscription:
            self.subscription.notify({NEW_TURN})

    async def disconnect(self, code: int) -> None:
        if self.pusher:
            self.pusher.cancel()

    async def _push_until_closed(self) -> None:
        try:
            with hub.subscribe(NEW_TURN, self.own_topic) as self.subscription:
                await self._follow(self.subscription)
        except Exception:
            logger.exception("A page's live updates stopped. It will connect again.")
            await self.close(BROKEN)
        else:
            await self.close(SIGNED_OUT)

    async def _follow(self, subscription: Subscription) -> None:
        recheck_at = time.monotonic() + RECHECK_SECONDS
        while True:
            now = time.monotonic()
            if recheck := now >= recheck_at:
                recheck_at, self.stale = now + RECHECK_SECONDS, set(self.shown)
            due = {name for name in self.stale if self.rests_until[name] <= now}
            self.stale -= due
            turn = self.turn
            drawn = await self._draw(due) if due or recheck else {}
            if drawn is None:
                return
            if turn == self.turn:
                self._note(drawn, subscription)
                await self._push(drawn, always=recheck)
            waits = [self.rests_until[name] - time.monotonic() for name in self.stale]
            news = await subscription.changes(max(min([TICK_SECONDS, *waits]), 0))
            self.stale |= {name for name, topics in self.topics.items() if topics & news}
            if self.own_topic in news:
                # What this person may see has changed, so no region finishes its rest first.
                recheck_at, self.rests_until = 0, dict.fromkeys(self.shown, 0)

    def _note(self, drawn: dict[str, Drawn], subscription: Subscription) -> None:
        for name, each in drawn.items():
            if not subscription.topics.issuperset(each.topics):
                # We were not listening while this was drawn, and may have missed a change.
                self.stale.add(name)
            elif self.topics[name]:
                self.rests_until[name] = time.monotonic() + each.rest_seconds
            self.topics[name] = set(each.topics)
        subscription.topics = {NEW_TURN, self.own_topic}.union(*self.topics.values())

    async def _push(self, drawn: dict[str, Drawn], *, always: bool) -> None:
        """Even an empty push now and then lets the page tell a quiet socket from a dead one."""
        changed, state = regions.changed(drawn, self.shown), (self.turn, hub.is_live)
        if self.turn and (changed or always or state != self.told):
            self.told = state
            self.shown |= {name: each["digest"] for name, each in changed.items()}
            message = {"turn": self.turn, "live": hub.is_live, "regions": changed}
            await self.send(jsontext.dumps(message))

    @database_sync_to_async  # type: ignore[untyped-decorator]
    def _signed_in(self) -> int | None:
        user = current_user(self.scope)
        return user.pk if user else None

    @database_sync_to_async  # type: ignore[untyped-decorator]
    def _draw(self, names: set[str]) -> dict[str, Drawn] | None:
        user = current_user(self.scope)
        with translation.override(language_of(self.scope)):
            return {name: regions.draw(user, name) for name in names} if user else None


class NoSuchSocket(Socket):
    async def connect(self) -> None:
        await self.close()
