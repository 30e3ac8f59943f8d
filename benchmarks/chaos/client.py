"""Starts the runs and answers their questions over HTTP, as a careful client would."""

import contextlib
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Any

import httpx

from benchmarks.chaos.log import Log
from benchmarks.chaos.shapes import (
    DEFAULT_ANSWER,
    DUE_SECONDS,
    QUESTIONS,
    STAGED,
    TIMED,
    WORKFLOWS,
    answer_to,
)

MOST_A_ROUND = 10
# This share of decisions is delayed, and the client then tries to undo each around its last moment.
SHARE_DELAYED = 0.25
UNDO_SECONDS = 0.5


class Client:
    """Its methods raise `TimeoutError` after `seconds` in all."""

    def __init__(self, api: httpx.Client, finance: httpx.Client, log: Log, seconds: float) -> None:
        self._api, self._finance, self._log = api, finance, log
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
                    shape = chance.choice(list(WORKFLOWS))
                    batch.append((f"{shape}-{started}", shape, chance.uniform(0, 0.06)))
                    started += 1
                list(threads.map(lambda run: self._start(*run), batch))
                # All of these are settled before the next look, so none is answered twice.
                items = self._get("/approvals", status="pending", limit=100)["items"]
                items = [each for each in items if not _is_left_to_its_deadline(each)]
                list(threads.map(self._decide, items, [_regret(regrets) for _ in items]))
                if not items and not batch:
                    if started == runs and self._count("done", "failed", "blocked") >= runs:
                        return
                    time.sleep(0.1)

    def note_deadlines(self) -> tuple[int, int]:
        """Log the decisions that deadlines made. Returns how many, and how many came early."""
        fired = early = 0
        for offset in range(0, self._get("/approvals", workflow=TIMED, limit=1)["count"], 500):
            for item in self._get("/approvals", workflow=TIMED, limit=500, offset=offset)["items"]:
                for each in item["decisions"]:
                    if each["value"] == DEFAULT_ANSWER:
                        asked, decided = map(
                            datetime.fromisoformat, (item["created_at"], each["at"])
                        )
                        fired += 1
                        early += (decided - asked).total_seconds() < DUE_SECONDS
                        run, question = item["payload"]["run"], item["payload"]["name"]
                        self._log.write(
                            "acknowledged", run=run, question=question, answer=DEFAULT_ANSWER
                        )
        return fired, early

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
        for question in QUESTIONS["sequence"] if shape == TIMED else []:
            self._log.write("sent", run=name, question=question, answer=DEFAULT_ANSWER)
        self._request("POST", "/runs", json=body).raise_for_status()
        self._log.write("started", run=name)

    def _decide(self, item: dict[str, Any], regret_after: float | None) -> None:
        decision, body = answer_to(item["kind"], item["payload"])
        path, version, api = f"/approvals/{item['id']}", {"version": item["version"]}, self._api
        if item["workflow"] == STAGED and not item["decisions"]:
            # Not logged as sent, so the judge objects if a step acts on the first stage alone.
            self._request("POST", f"{path}/decisions", json=body | version)
            return
        if item["workflow"] == STAGED:
            decision["answer"], body = item["decisions"][0]["value"], {"action": "approve"}
            api = self._finance
        self._log.write("sent", **decision)
        delay = {} if regret_after is None else {"undo_seconds": UNDO_SECONDS}
        response = self._request("POST", f"{path}/decisions", api, json=body | delay | version)
        if response.status_code == 409:
            # An earlier try may have got through, with only its answer lost on the way back.
            on_record = self._get(path)["decisions"]
            if not any(body.items() <= each.items() for each in on_record):
                return
        else:
            response.raise_for_status()
        if regret_after is not None:
            time.sleep(regret_after)
            if self._undo(api, path, len(item["void_decisions"])):
                self._log.write("undone", **decision)
                return
            self._log.write("too late", **decision)
        self._log.write("acknowledged", **decision)

    def _undo(self, api: httpx.Client, path: str, void_before: int) -> bool:
        if (response := self._request("POST", f"{path}/undo", api)).status_code != 409:
            return bool(response.raise_for_status())
        # Here too, an earlier try may have got through.
        return any(each["undone_at"] for each in self._get(path)["void_decisions"][void_before:])

    def _get(self, path: str, **query: Any) -> Any:
        return self._request("GET", path, params=query).raise_for_status().json()

    def _request(
        self, method: str, path: str, api: httpx.Client | None = None, **options: Any
    ) -> httpx.Response:
        api = api or self._api
        while time.monotonic() < self._deadline:
            try:
                if not (response := api.request(method, path, **options)).is_server_error:
                    return response
            except httpx.TransportError:
                pass
            time.sleep(0.2)
        raise TimeoutError


def _is_left_to_its_deadline(item: dict[str, Any]) -> bool:
    """The other half of them are answered, in a race with the deadline."""
    return bool(item["workflow"] == TIMED and int(item["payload"]["run"][-1]) % 2)


def _regret(chance: random.Random) -> float | None:
    """How long after a decision to try to undo it. None for one that is sent at once."""
    return chance.uniform(0, 1.5 * UNDO_SECONDS) if chance.random() < SHARE_DELAYED else None
