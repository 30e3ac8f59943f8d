"""A file outside the database, in which nodes and reviewers say what they did."""

import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

VARIABLE = "CHAOS_LOG"
Line = dict[str, Any]


class Log:
    def __init__(self, path: Path | str | None = None) -> None:
        self.path = Path(path or os.environ[VARIABLE])

    def write(self, event: str, **fields: Any) -> None:
        # One appending write for each line, so that processes and kills never tear one.
        with self.path.open("ab", buffering=0) as file:
            file.write(json.dumps({"event": event, "pid": os.getpid(), **fields}).encode() + b"\n")

    def read(self, **wanted: Any) -> list[Line]:
        whole = self.path.read_bytes().split(b"\n")[:-1] if self.path.exists() else []
        return [line for line in map(json.loads, whole) if wanted.items() <= line.items()]

    def follow(self, event: str, seconds: float) -> Iterator[int]:
        """The ids of the processes that write this event from now on."""
        deadline = time.monotonic() + seconds
        with self.path.open("a+b") as file:
            text = b""
            while time.monotonic() < deadline:
                *whole, text = (text + file.read()).split(b"\n")
                # The first may be the end of a line that was being written as we came.
                lines = [json.loads(each) for each in whole if each.startswith(b'{"event"')]
                yield from (line["pid"] for line in lines if line["event"] == event)
                time.sleep(0.005)
