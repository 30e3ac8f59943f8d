"""Makes a streamed response wait for its reader. Daphne alone would buffer all of it in memory."""

import asyncio
from typing import Any

from daphne.server import Server


class Flow:
    """A Twisted push producer, which is told when the connection's buffer fills and empties."""

    def __init__(self) -> None:
        self.free = asyncio.Event()
        self.free.set()

    def pauseProducing(self) -> None:
        self.free.clear()

    def resumeProducing(self) -> None:
        self.free.set()

    stopProducing = resumeProducing


def wait_for_readers(server: Server) -> None:
    reply = server.handle_reply

    async def paced(protocol: Any, message: dict[str, Any]) -> None:
        if not message.get("more_body") or getattr(protocol, "channel", None) is None:
            await reply(protocol, message)
            return
        flow = Flow()
        protocol.registerProducer(flow, True)
        try:
            await reply(protocol, message)
            await flow.free.wait()
        finally:
            if getattr(protocol, "channel", None) is not None:
                protocol.unregisterProducer()

    server.handle_reply = paced
