"""Daphne's server, with our own requests and a shutdown that lets them finish."""

import asyncio
import socket
import time
from http import HTTPStatus
from typing import Any
from weakref import WeakSet

from daphne.server import Server, reactor
from twisted.internet.defer import Deferred
from twisted.web.http import RESPONSES

from approvals.api import long_poll
from approvals.live.consumer import TOO_MANY
from hitl_site.server.handler import CUT_OFF
from hitl_site.server.requests import Request
from workflows import conf

SOCKET_RETRY_SECONDS = 30

# Twisted would call 422 and 429 "Unknown Status", which clients put into their errors.
RESPONSES.update({each.value: each.phrase.encode() for each in HTTPStatus})


class HttpServer(Server):  # type: ignore[misc]
    def __init__(self, application: Any, listener: socket.socket) -> None:
        # Daphne insists on an address to listen at, but we have a socket, which others may share.
        super().__init__(application, ["none"], server_name="", ready_callable=self._listen)
        self.endpoints.clear()
        self._listener = listener
        self._transports: WeakSet[Any] = WeakSet()

    def _listen(self) -> None:
        build = self.http_factory.buildProtocol

        def build_ours(address: Any) -> Any:
            channel = build(address)
            channel.requestFactory = Request
            return channel

        self.http_factory.buildProtocol = build_ours
        with self._listener as listener:
            listener.setblocking(False)
            self._port = reactor.adoptStreamPort(
                listener.fileno(), listener.family, self.http_factory
            )

    def protocol_connected(self, protocol: Any) -> None:
        if isinstance(protocol, Request):
            self._transports.add(protocol.transport)
        super().protocol_connected(protocol)

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        if message.get("code") == TOO_MANY:
            # Daphne itself refuses a socket only with 403.
            protocol.failHandshake(
                "Too Many Requests", 429, [("Retry-After", SOCKET_RETRY_SECONDS)]
            )
            self.protocol_disconnected(protocol)
        elif message.get(CUT_OFF):
            protocol.transport.abortConnection()
        else:
            await super().handle_reply(protocol, message)

    def kill_all_applications(self) -> Deferred[None]:
        """Daphne calls this on SIGTERM. Its own would cut off requests that have committed."""
        return Deferred.fromFuture(asyncio.ensure_future(self._drain()))

    async def _drain(self) -> None:
        self._port.stopListening()
        long_poll.stopping.set()
        deadline = time.monotonic() + conf.DRAIN_SECONDS.value
        while time.monotonic() < deadline and (left := self._open_connections()):
            busy = [
                each.transport
                for each, facts in self.connections.items()
                if isinstance(each, Request) and "disconnected" not in facts
            ]
            for transport in left - set(busy):
                transport.loseConnection()  # It first sends what is still in its buffer.
            await asyncio.sleep(0.02)
        for facts in self.connections.values():
            if application := facts.get("application_instance"):
                application.cancel()

    def _open_connections(self) -> set[Any]:
        return {each for each in self._transports if each.connected}
