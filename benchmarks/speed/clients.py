"""Clients of our server and of the peers', and a stand-in for an open page."""

import asyncio
import contextlib
import itertools
import json
import ssl
import time
from collections.abc import AsyncIterator
from typing import Any

import httpx
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.speed.graphs import order

PATIENCE = 120
INBOX_REGIONS = ["nav:inbox", "queue", "workers"]
# Nothing here speaks TLS, and httpx would read every certificate for each client.
NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Client:
    def __init__(self, url: str, token: str = "") -> None:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.http = httpx.AsyncClient(
            base_url=url, headers=headers, timeout=PATIENCE, trust_env=False, verify=NO_CERTIFICATES
        )

    async def get(self, path: str, **query: Any) -> Any:
        return (await self.http.get(path, params=query)).raise_for_status().json()

    async def post(self, path: str, **body: Any) -> Any:
        return (await self.http.post(path, json=body)).raise_for_status().json()


class Ours(Client):
    """A cycle of two requests."""

    async def start(self) -> dict[str, Any]:
        """Returns the item, once the run waits for it."""
        run = await self.post("/runs?wait=60", workflow="order_risk", input=order(time.time_ns()))
        [item] = run["pending"]
        return item

    async def decide(self, item: dict[str, Any]) -> None:
        await self.post(f"/approvals/{item['id']}/decisions", action="approve")

    async def finish(self, item: dict[str, Any]) -> None:
        decided = await self.post(f"/approvals/{item['id']}/decisions?wait=60", action="approve")
        assert "was executed" in decided["run_after"]["state"]["result"]


class OursInFive(Ours):
    """The same cycle from a client that never waits in a POST."""

    async def start(self) -> dict[str, Any]:
        run = await self.post("/runs", workflow="order_risk", input=order(time.time_ns()))
        await self.get(f"/runs/{run['id']}", wait=60)
        [item] = (await self.get("/approvals", run=run["id"]))["items"]
        return item

    async def finish(self, item: dict[str, Any]) -> None:
        await self.decide(item)
        assert (
            "was executed" in (await self.get(f"/runs/{item['run']}", wait=60))["state"]["result"]
        )


class LangGraphServer(Client):
    """For Aegra and `langgraph dev`."""

    async def start(self) -> dict[str, Any]:
        thread = await self.post("/threads")
        assert "__interrupt__" in await self._run(thread, input=order(time.time_ns()))
        return thread

    async def finish(self, thread: dict[str, Any]) -> None:
        assert "was executed" in (await self._run(thread, command={"resume": "approve"}))["result"]

    async def _run(self, thread: dict[str, Any], **given: Any) -> Any:
        path = f"/threads/{thread['thread_id']}/runs/wait"
        return await self.post(path, assistant_id="order_risk", **given)


class Page:
    """Keeps what the server has pushed to a socket, as a browser would."""

    def __init__(self, socket: ClientConnection) -> None:
        self.html: dict[str, str] = {}
        self._socket = socket
        self._turn = 0
        self._pushed = asyncio.Event()

    async def show(self, *regions: str) -> None:
        self._turn, self.html = self._turn + 1, {}
        shown = dict.fromkeys(regions, "")
        await self._socket.send(json.dumps({"turn": self._turn, "regions": shown, "patches": True}))
        for region in regions:
            await self.until(region, "")

    async def until(self, region: str, text: str, *, gone: bool = False) -> None:
        async with asyncio.timeout(PATIENCE):
            while region not in self.html or (text in self.html[region]) == gone:
                self._pushed.clear()
                await self._pushed.wait()

    async def listen(self) -> None:
        async for text in self._socket:
            if (push := json.loads(text))["turn"] == self._turn:
                for name, each in push["regions"].items():
                    patch = each.get("patch")
                    self.html[name] = patched(self.html[name], patch) if patch else each["html"]
                self._pushed.set()


def patched(old: str, patch: list[Any]) -> str:
    lines = old.split("\n")
    parts = ([each] if isinstance(each, str) else lines[each[0] : sum(each)] for each in patch)
    return "\n".join(itertools.chain.from_iterable(parts))


@contextlib.asynccontextmanager
async def open_page(url: str, session: str, *regions: str) -> AsyncIterator[Page]:
    address, cookie = f"ws{url.removeprefix('http')}/live", {"Cookie": f"hitl_session={session}"}
    options = {"proxy": None, "open_timeout": PATIENCE, "ping_interval": None, "close_timeout": 0.1}
    async with connect(address, origin=url, additional_headers=cookie, **options) as socket:
        page = Page(socket)
        listening = asyncio.create_task(page.listen())
        try:
            await page.show(*regions)
            yield page
        finally:
            listening.cancel()
