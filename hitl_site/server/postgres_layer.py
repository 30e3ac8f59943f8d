"""A channel layer on PostgreSQL's LISTEN and NOTIFY, with as much of one as the hub uses.

Every process hears every message, and keeps those for its own channels and groups. A transaction
pooler passes no notices on, so behind one this is a layer in memory.
"""

import asyncio
import json
import secrets
import time
from typing import Any

import psycopg
from channels.db import database_sync_to_async

from workflows.db.statements import database, execute
from workflows.pubsub.layer import SILENCE_SECONDS

CHANNEL = "hitl"


class PostgresLayer:
    def __init__(self) -> None:
        self._listener: psycopg.AsyncConnection[Any] | None = None
        self._own = ""
        self._groups: set[str] = set()
        self._queues: dict[str, asyncio.Queue[Any]] = {}
        self._behind_pooler = False
        # The name in our own messages, and when one with another name was last heard.
        self._name, self._company_at = "", 0.0

    async def new_channel(self) -> str:
        """The hub asks for one each time that it connects."""
        self._queues.pop(self._own, None)
        if self._listener:
            await self._listener.close()
        given = database().get_connection_params() | {"cursor_factory": None, "autocommit": True}
        self._listener = listener = await psycopg.AsyncConnection.connect(**given)
        serving = await (await listener.execute("SELECT pg_backend_pid()")).fetchone()
        self._behind_pooler = serving != (listener.info.backend_pid,)
        await (listener.close() if self._behind_pooler else listener.execute(f"LISTEN {CHANNEL}"))
        self._own, self._company_at = secrets.token_hex(8), time.monotonic()
        return self._own

    async def group_add(self, group: str, channel: str) -> None:
        self._groups.add(group)

    async def send(self, channel: str, message: dict[str, Any]) -> None:
        if channel == self._own:
            self._name = message["from"]
        elif self._own and time.monotonic() - self._company_at > SILENCE_SECONDS:
            return  # Each process pings itself, so we would have heard of any other server.
        if not self._behind_pooler:
            await _notify(json.dumps([channel, message]))
        elif channel == self._own:
            self._queue(channel).put_nowait(message)

    group_send = send

    async def receive(self, channel: str) -> Any:
        """Whoever reads the hub's own channel also takes in the messages for the others."""
        queue = self._queue(channel)
        while queue.empty() and channel == self._own and self._listener and not self._behind_pooler:
            async for notice in self._listener.notifies(stop_after=1):
                self._take_in(*json.loads(notice.payload))
        return await queue.get()

    def _take_in(self, target: str, message: dict[str, Any]) -> None:
        # A command has no name, and listens to nothing.
        if message["from"] not in ("", self._name):
            self._company_at = time.monotonic()
        if queue := self._queues.get(self._own if target in self._groups else target):
            queue.put_nowait(message)

    def _queue(self, channel: str) -> asyncio.Queue[Any]:
        return self._queues.setdefault(channel, asyncio.Queue())


def _notify_now(payload: str) -> None:
    execute(database(), "SELECT pg_notify(%s, %s)", [CHANNEL, payload])


_notify = database_sync_to_async(_notify_now, thread_sensitive=False)
