"""One socket for each open page.

The page sends `{"turn": 3, "regions": {name: digest}}` whenever what it shows has changed.
We send `{"turn": 3, "live": true, "regions": {name: {"html", "digest"}}}`. The turn lets the page
drop a push that was drawn before its latest swap.

If the page adds `"patches": true`, a region that we have sent in this turn comes again with a
`patch` in place of its `html`. See `patches`.
"""

import asyncio
import contextlib
import logging
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.core.handlers.asgi import get_script_prefix
from django.urls import set_script_prefix

from approvals import conf
from approvals.inbox.shared_reads import alone
from approvals.live import batched_render, patches, registry
from approvals.live.registry import Drawn
from approvals.live.schedule import Schedule
from approvals.live.socket_auth import SignIn, handshake, is_our_page, locale_of
from approvals.users.receivers import user_topic
from workflows.errors import Refused
from workflows.lib import strict_json
from workflows.pubsub import hub

logger = logging.getLogger(__name__)

RECHECK_SECONDS = 15
# How soon a page learns that the channel layer has gone or come back.
TICK_SECONDS = 2
BAD_MESSAGE, SIGNED_OUT, TOO_MANY, BROKEN = 4400, 4401, 4429, 4500

# By account.
_open_sockets: Counter[Any] = Counter()

Drawing = dict[str, Drawn] | None
Runner = Callable[[Callable[[], Drawing]], Awaitable[Drawing]]
_at_once: Runner = database_sync_to_async(alone)


class Socket(AsyncWebsocketConsumer):  # type: ignore[misc]
    # The hub listens for all pages. A channel of its own would fail a socket while Redis is down.
    channel_layer_alias = None


class PageConsumer(Socket):
    """Keeps two schedules: lists wait for the next round, and other regions are drawn at once."""

    pushers: Sequence[asyncio.Task[None]] = ()

    async def __call__(self, *args: Any) -> None:
        with contextlib.ExitStack() as self._at_the_end:
            await super().__call__(*args)

    async def connect(self) -> None:
        request = handshake(self.scope)
        self.sign_in, self.locale = SignIn(request), locale_of(request)
        if not is_our_page(request) or (user_id := await self._signed_in()) is None:
            await self.close()
            return
        if _open_sockets[user_id] >= conf.SOCKETS_PER_ACCOUNT.value:
            await self.close(TOO_MANY)
            return
        _open_sockets[user_id] += 1
        self._at_the_end.callback(_open_sockets.subtract, [user_id])
        hub.ensure_running()
        self.turn = 0
        self.shown: dict[str, str] = {}
        # The HTML that the page has had in this turn. None if it takes no patches.
        self.sent: dict[str, str] | None = None
        self.told: tuple[int, bool] | None = None
        self.lists, self.others = Schedule(user_topic(user_id)), Schedule(user_topic(user_id))
        await self.accept()
        in_a_round = partial(batched_render.in_next_round, sign_in=self.sign_in)
        self.pushers = [
            asyncio.create_task(self._push_until_closed(self.lists, in_a_round)),
            asyncio.create_task(self._push_until_closed(self.others, _at_once)),
        ]

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            message = strict_json.parse(text_data or "")
            self.turn, self.shown = int(message["turn"]), registry.read_shown(message["regions"])
        except (Refused, KeyError, TypeError, ValueError):
            await self.close(BAD_MESSAGE)
            return
        self.sent = {} if message.get("patches") is True else None
        self.lists.follow(name for name in self.shown if registry.is_list(name))
        self.others.follow(name for name in self.shown if not registry.is_list(name))

    async def disconnect(self, code: int) -> None:
        for pusher in self.pushers:
            pusher.cancel()

    async def _push_until_closed(self, schedule: Schedule, run: Runner) -> None:
        code = SIGNED_OUT
        try:
            with hub.notifying(schedule.subscription):
                await self._follow(schedule, run)
        except Exception:
            logger.exception("A page's live updates stopped. It will connect again.")
            code = BROKEN
        for other in set(self.pushers) - {asyncio.current_task()}:
            other.cancel()
        await self.close(code)

    async def _follow(self, schedule: Schedule, run: Runner) -> None:
        # The lists' schedule also does the regular check of the session, so that all pages make it
        # in one round.
        is_watch = schedule is self.lists
        recheck_at = _next_recheck(in_step=is_watch)
        while True:
            if recheck := time.monotonic() >= recheck_at:
                recheck_at = _next_recheck(in_step=is_watch)
                schedule.mark_all_stale()
            recheck &= is_watch
            due, turn = schedule.take_due(), self.turn
            drawn = await run(partial(self._draw, due)) if due or recheck else {}
            if drawn is None:
                return
            if turn == self.turn:
                schedule.note(drawn)
                await self._push(drawn, always=recheck)
            most = min(recheck_at - time.monotonic(), TICK_SECONDS if is_watch else math.inf)
            if await schedule.wait(most):
                recheck_at = 0

    async def _push(self, drawn: dict[str, Drawn], *, always: bool) -> None:
        """Send the regions that changed. With `always`, send even none, as a sign of life."""
        changed, state = registry.changed(drawn, self.shown), (self.turn, hub.is_live)
        if self.turn and (changed or always or state != self.told):
            self.told = state
            self.shown |= {name: each["digest"] for name, each in changed.items()}
            regions = {name: self._shortened(name, each) for name, each in changed.items()}
            message = {"turn": self.turn, "live": hub.is_live, "regions": regions}
            await self.send(strict_json.dumps(message))

    def _shortened(self, name: str, region: dict[str, str]) -> dict[str, Any]:
        if self.sent is None:
            return region
        old, self.sent[name] = self.sent.get(name), region["html"]
        if old is None:
            return region
        return {"patch": patches.between(old, region["html"]), "digest": region["digest"]}

    @database_sync_to_async  # type: ignore[untyped-decorator]
    def _signed_in(self) -> Any:
        user = self.sign_in.user()
        return user.pk if user else None

    def _draw(self, names: set[str]) -> Drawing:
        set_script_prefix(get_script_prefix(self.scope))
        user = self.sign_in.user()
        with self.locale.active():
            return {name: registry.draw(user, name) for name in names} if user else None


def _next_recheck(*, in_step: bool) -> float:
    now = time.monotonic()
    return now + RECHECK_SECONDS - (now % RECHECK_SECONDS if in_step else 0)


class NoSuchSocket(Socket):
    async def connect(self) -> None:
        await self.close()
