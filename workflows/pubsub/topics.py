"""The names of what can change."""

from collections.abc import Collection, Iterator

RUNS = "runs"
# For workers: a run is due.
WAKE = "wake"
URGENT = "!"
# PostgreSQL's notices hold 8,000 bytes.
TOPICS_A_MESSAGE = 100


def run_topic(run_id: object) -> str:
    return f"run:{run_id}"


def urgent(topic: str) -> str:
    """Sent with `topic` for a change that someone is waiting for, as when a run comes to rest."""
    return topic + URGENT


def is_awaited(topic: str) -> bool:
    return topic == WAKE or topic.endswith(URGENT)


def in_messages(topics: Collection[str]) -> Iterator[list[str]]:
    listed = sorted(topics)
    for start in range(0, len(listed), TOPICS_A_MESSAGE):
        yield listed[start : start + TOPICS_A_MESSAGE]
