"""Knows when some of a page's regions are due to be drawn again."""

import time
from collections.abc import Iterable

from approvals.live.registry import Drawn
from workflows.pubsub import Subscription, urgent

# A run often comes to rest within this time, and then its steps need not be drawn one by one.
GATHER_SECONDS = 0.06
NEW_TURN = "new-turn"


class Schedule:
    def __init__(self, own_topic: str) -> None:
        self.subscription = Subscription([NEW_TURN, own_topic])
        self._own_topic = own_topic
        self._topics: dict[str, set[str]] = {}
        self._rests_until: dict[str, float] = {}
        self._due_at: dict[str, float] = {}

    def follow(self, names: Iterable[str]) -> None:
        self._topics = {name: self._topics.get(name, set()) for name in names}
        self._rests_until = {name: self._rests_until.get(name, 0) for name in self._topics}
        self.mark_all_stale()
        self.subscription.notify({NEW_TURN})

    def mark_all_stale(self) -> None:
        self._due_at = dict(self._rests_until)

    def take_due(self) -> set[str]:
        due = {name for name, at in self._due_at.items() if at <= time.monotonic()}
        self._due_at = {name: at for name, at in self._due_at.items() if name not in due}
        return due

    def note(self, drawn: dict[str, Drawn]) -> None:
        for name, each in drawn.items():
            if not self.subscription.topics.issuperset(each.topics):
                # We were not listening while this was drawn, and may have missed a change.
                self._due_at[name] = 0
            elif self._topics[name]:
                self._rests_until[name] = time.monotonic() + each.rest_seconds
            self._topics[name] = set(each.topics)
        topics = set[str]().union(*self._topics.values())
        self.subscription.topics = {NEW_TURN, self._own_topic, *topics, *map(urgent, topics)}

    async def wait(self, most: float) -> bool:
        """Until there is news or a region is due. True if what this person may see has changed."""
        waits = [at - time.monotonic() for at in self._due_at.values()]
        news = await self.subscription.changes(max(min([most, *waits]), 0))
        for name, topics in self._topics.items():
            if self._own_topic in news or not news.isdisjoint(map(urgent, topics)):
                self._due_at[name] = self._rests_until[name] = 0
            elif topics & news:
                gathered = time.monotonic() + GATHER_SECONDS
                self._due_at.setdefault(name, max(self._rests_until[name], gathered))
        return self._own_topic in news
