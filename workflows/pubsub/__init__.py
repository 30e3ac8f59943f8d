"""Tells pages and workers that something changed.

Messages name what changed and carry no data, so a lost one costs only time. Each process has one
hub, which passes them to its own sockets and worker, to the other processes of the same
`hitl serve`, and over the channel layer to all the rest.
"""

from django.db import transaction

from workflows.pubsub.layer import WORKER_CHANNEL, channel_layer, layer_alias
from workflows.pubsub.relay import Hub, Subscription, SubscriptionElsewhere
from workflows.pubsub.topics import RUNS, WAKE, run_topic, urgent

__all__ = [
    "RUNS",
    "WORKER_CHANNEL",
    "Subscription",
    "SubscriptionElsewhere",
    "channel_layer",
    "hub",
    "layer_alias",
    "publish",
    "run_topic",
    "urgent",
    "wake_workers",
]

hub = Hub()


def publish(*topics: str) -> None:
    """Announce the topics once the current transaction commits. Any thread may call this."""
    transaction.on_commit(lambda: hub.post(topics), robust=True)


def wake_workers() -> None:
    publish(WAKE)
