"""Keys that make a step's side effects safe to repeat. This module needs no Django."""

import hashlib

from langgraph.config import get_config

# Under this key a worker passes each task's place in the run, by task id.
PLACES = "__hitl_places"


def idempotency_key(name: str = "") -> str:
    """The same text each time this step repeats, and another for any other run or step."""
    config = get_config()
    configurable = config["configurable"]
    places = configurable.get(PLACES, {})
    parts = [part.partition(":") for part in configurable["checkpoint_ns"].split("|")]
    where = [(node, places.get(task_id, task_id)) for node, _, task_id in parts]
    return hashlib.sha256(repr((configurable.get("thread_id"), where, name)).encode()).hexdigest()[
        :32
    ]
