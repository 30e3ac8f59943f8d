"""Passes topics among the processes of one `hitl serve`, which need no channel layer for that."""

import asyncio
import contextlib
import secrets
import socket
from collections.abc import Callable, Iterator

from workflows.pubsub.topics import in_messages

LARGEST_MESSAGE = 65_536


class Siblings:
    """Make it before forking, and then give each process its `number`."""

    def __init__(self, count: int = 1) -> None:
        # Marks their messages on the channel layer, as they have had those already.
        self.name = secrets.token_hex(8)
        self.number = 0
        # For each process, the ends at which it reads and the others write.
        self._mailboxes = [
            socket.socketpair(type=socket.SOCK_DGRAM) for _ in range(count if count > 1 else 0)
        ]
        self.has_worker = False

    def send(self, topics: set[str]) -> None:
        for number, (_reading, writing) in enumerate(self._mailboxes):
            # A full mailbox is that of a frozen process. Its pages catch up at their next check.
            with contextlib.suppress(OSError):
                for some in in_messages(topics) if number != self.number else ():
                    writing.send("\n".join(some).encode(), socket.MSG_DONTWAIT)

    @contextlib.contextmanager
    def listening(self, hear: Callable[[set[str]], None]) -> Iterator[None]:
        if not self._mailboxes:
            yield
            return
        loop, own = asyncio.get_running_loop(), self._mailboxes[self.number][0]

        def read() -> None:
            topics: set[str] = set()
            with contextlib.suppress(BlockingIOError):
                while True:
                    topics.update(
                        own.recv(LARGEST_MESSAGE, socket.MSG_DONTWAIT).decode().split("\n")
                    )
            hear(topics)

        loop.add_reader(own, read)
        try:
            yield
        finally:
            loop.remove_reader(own)
