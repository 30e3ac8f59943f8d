"""Starts the runs and answers their questions over HTTP, as a careful client would."""

import contextlib
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx

from benchmarks.chaos.log import Log
from benchmarks.chaos.shapes import QUESTIONS, answer_to

MOST_A_ROUND = 10
# This share of decisions is delayed, and the client then tries to undo each around its last moment.
SHARE_DELAYED = 0.25
UNDO_SECONDS = 0.5


class Client:
    """Its methods raise `TimeoutError` after `seconds` in all."""

    def __init__(self, api: httpx.Client, log: Log, seconds: float) -> None:
        self._api, self._log = api, log
        self._deadline = time.monotonic() + seconds

    def give_up(self) -> None:
        self._deadline = 0

    def drive(self, runs: int, seed: int, may_start: Callable[[int], bool]) -> None:
        """Returns once every run has started, and none is at work or asking."""
        chance, regrets, started = random.Random(seed), random.Random(-seed - 1), 0
        with ThreadPoolExecutor(4) as threads, self._giving_up_on_error():
            while True:
                batch = []
                while started < runs and len(batch) < MOST_A_ROUND and may_start(started):
                    shape = chance.choice(list(QUESTIONS))
                    batch.append((f"{shape}-{started}", shape, chance.uniform(0, 0.06)))
                    started += 1
                list(threads.map(lambda run: self._start(*run), batch))
                # All of these are settled before the next look, so none is answered twice.
                items = self._get("/approvals", status="pending", limit=100)["items"]
                list(threads.map(self._decide, items, [_regret(regrets) for _ in items]))
                if not items and not batch:
                    if started == runs and self._count("done", "failed", "blocked") >= runs:
                        return
                    time.sleep(0.1)

    def not_done(self) -> int:
        return int(self._get("/runs", limit=1)["count"]) - self._count("done")

    def errors(self) -> list[str]:
        """Why some runs failed or are blocked."""
        pages = [self._get("/runs", status=status, limit=3) for status in ("failed", "blocked")]
        return [f"{r['key']} is {r['status']}: {r['error']}" for p in pages for r in p["items"]]

    @contextlib.contextmanager
    def _giving_up_on_error(self) -> Iterator[None]:
        """After Ctrl-C, the other threads must not go on trying a server that is gone."""
        try:
            yield
        except BaseException:
            self.give_up()
            raise

    def _count(self, *statuses: str) -> int:
        return sum(self._get("/runs", status=status, limit=1)["count"] for status in statuses)

    def _start(self, name: str, shape: str, seconds: float) -> None:
        body = {"workflow": shape, "key": name, "input": {"run": name, "seconds": seconds}}
        self._request("POST", "/runs", json=body).raise_for_status()
        self._log.write("started", run=name)

    def _decide(self, item: dict[str, Any], regret_after: float | None) -> None:
        decision, body = answer_to(item["kind"], item["payload"])
        self._log.write("sent", **decision)
        path = f"/approvals/{item['id']}"
        delay = {} if regret_after is None else {"undo_seconds": UNDO_SECONDS}
        version = {"version": item["version"]}
        response = self._request("POST", f"{path}/decisions", json=body | delay | version)
        if response.status_code == 409:
            # An earlier try may have got through, with only its answer lost on the way back.
            on_record = self._get(path)["decisions"]
            if not any(body.items() <= each.items() for each in on_record):
                return
        else:
            response.raise_for_status()
        if regret_after is not None:
            time.sleep(regret_after)
            if self._undo(path, len(item["void_decisions"])):
                self._log.write("undone", **decision)
                return
            self._log.write("too late", **decision)
        self._log.write("acknowledged", **decision)

    def _undo(self, path: str, void_before: int) -> bool:
        if (response := self._request("POST", f"{path}/undo")).status_code != 409:
            return bool(response.raise_for_status())
        # Here too, an earlier try may have got through.
        return any(each["undone_at"] for each in self._get(path)["void_decisions"][void_before:])

    def _get(self, path: str, **query: Any) -> Any:
        return self._request("GET", path, params=query).raise_for_status().json()

    def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        while time.monotonic() < self._deadline:
            try:
                if not (response := self._api.request(method, path, **options)).is_server_error:
                    return response
            except httpx.TransportError:
                pass
            time.sleep(0.2)
        raise TimeoutError


def _regret(chance: random.Random) -> float | None:
    """How long after a decision to try to undo it. None for one that is sent at once."""
    return chance.uniform(0, 1.5 * UNDO_SECONDS) if chance.random() < SHARE_DELAYED else None
