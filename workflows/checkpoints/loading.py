"""Turns stored rows back into LangGraph's objects."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any
from uuid import UUID

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple, DeltaChannelHistory, get_checkpoint_id
from langgraph.checkpoint.serde.base import SerializerProtocol

from workflows.checkpoints import sql as checkpoint_sql
from workflows.checkpoints.codec import decode
from workflows.checkpoints.packing import unpack
from workflows.checkpoints.sql import CheckpointRow, Rows, WriteRow
from workflows.models import Checkpoint

PAGE = 100
COLUMNS = ("namespace", "checkpoint_id", "parent_id", "step", "data")

# The task path of a person's edit of a field that has no reducer.
REPLACES = "edit"


def thread_of(config: RunnableConfig) -> UUID:
    return UUID(str(config["configurable"]["thread_id"]))


def namespace_of(config: RunnableConfig) -> str:
    return str(config["configurable"].get("checkpoint_ns", ""))


def config_for(thread: UUID | str, namespace: str, checkpoint_id: str) -> RunnableConfig:
    place = {"thread_id": str(thread), "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}
    return {"configurable": place}


def tuples(thread: UUID, rows: Rows, serde: SerializerProtocol) -> Iterator[CheckpointTuple]:
    writes = _by_checkpoint(rows.writes)
    for row in rows.checkpoints:
        checkpoint = decode(row.head, serde)
        for name, node in row.values.items():
            checkpoint["channel_values"][name] = unpack(node, serde, rows.blobs)
        yield CheckpointTuple(
            config_for(thread, row.namespace, row.checkpoint_id),
            checkpoint,
            decode(row.metadata, serde),
            config_for(thread, row.namespace, row.parent_id) if row.parent_id else None,
            [
                (write.task_id, write.channel, unpack(write.value, serde, rows.blobs))
                for write in _standing(writes[row.checkpoint_id])
            ],
        )


def pages(
    config: RunnableConfig | None,
    metadata: dict[str, Any] | None,
    before: RunnableConfig | None,
    limit: int | None,
    serde: SerializerProtocol,
) -> Iterator[list[CheckpointTuple]]:
    """The matching checkpoints, newest first. No cursor stays open between pages."""
    found = Checkpoint.objects.order_by("-checkpoint_id", "run_id")
    if config:
        found = found.filter(run_id=thread_of(config))
        if "checkpoint_ns" in config["configurable"]:
            found = found.filter(namespace=namespace_of(config))
        if checkpoint_id := get_checkpoint_id(config):
            found = found.filter(checkpoint_id=checkpoint_id)
    if before and (checkpoint_id := get_checkpoint_id(before)):
        found = found.filter(checkpoint_id__lt=checkpoint_id)

    keys = list(found.values_list("pk", flat=True)[: None if metadata else limit])
    left = len(keys) if limit is None else limit
    for start in range(0, len(keys), PAGE):
        stored = found.filter(pk__in=keys[start : start + PAGE]).values_list("run_id", *COLUMNS)
        rows = [(thread, checkpoint_sql.checkpoint_row(*rest)) for thread, *rest in stored]
        rows = [each for each in rows if _matches(each[1], metadata, serde)][:left]
        for thread, group in groupby(rows, key=lambda each: each[0]):
            yield list(
                tuples(thread, checkpoint_sql.complete(thread, [row for _, row in group]), serde)
            )
        if (left := left - len(rows)) <= 0:
            return


def delta_history(
    config: RunnableConfig, channels: Sequence[str], serde: SerializerProtocol
) -> dict[str, DeltaChannelHistory]:
    """For each channel, its nearest stored value among the ancestors and the writes since."""
    thread = thread_of(config)
    passed: list[CheckpointRow] = []
    seeds: dict[str, int] = {}
    for row in ancestors(config):
        seeds |= {name: len(passed) for name in channels if name in row.values.keys() - seeds}
        passed.append(row)
        if len(seeds) == len(channels):
            break
    writes = checkpoint_sql.load_writes(thread, [row.checkpoint_id for row in passed])
    by_checkpoint = _by_checkpoint([write for write in writes if write.channel in channels])
    nodes = [write.value for each in by_checkpoint.values() for write in each]
    blobs = checkpoint_sql.load_blobs(
        thread, nodes + [passed[at].values[n] for n, at in seeds.items()]
    )

    history: dict[str, DeltaChannelHistory] = {}
    for name in channels:
        since = reversed(passed[: seeds.get(name, len(passed)) + 1])
        history[name] = {
            "writes": [
                (write.task_id, name, unpack(write.value, serde, blobs))
                for row in since
                for write in by_checkpoint[row.checkpoint_id]
                if write.channel == name
            ]
        }
        if name in seeds:
            history[name]["seed"] = unpack(passed[seeds[name]].values[name], serde, blobs)
    return history


def ancestors(config: RunnableConfig) -> Iterator[CheckpointRow]:
    """Nearest first. A parent is always stored before its child."""
    stored = Checkpoint.objects.filter(run_id=thread_of(config), namespace=namespace_of(config))
    stored = stored.order_by("-pk")
    checkpoint_id = get_checkpoint_id(config)
    target = stored.filter(
        **{"checkpoint_id": checkpoint_id} if checkpoint_id else {"abandoned": False}
    )
    below, wanted = target.values_list("pk", "parent_id").first() or (0, "")
    while wanted and (page := list(stored.filter(pk__lt=below).values_list("pk", *COLUMNS)[:500])):
        for below, *rest in page:  # noqa: B007
            if rest[1] == wanted:
                yield (row := checkpoint_sql.checkpoint_row(*rest))
                wanted = row.parent_id


def _matches(row: CheckpointRow, wanted: dict[str, Any] | None, serde: SerializerProtocol) -> bool:
    metadata = decode(row.metadata, serde) if wanted else {}
    return all(metadata.get(key) == value for key, value in (wanted or {}).items())


def _standing(writes: list[WriteRow]) -> list[WriteRow]:
    """Without the edits of a field that a later edit has replaced. It can take only one."""
    last = {write.channel: write for write in writes if write.task_path == REPLACES}
    return [
        write for write in writes if write.task_path != REPLACES or last[write.channel] is write
    ]


def _by_checkpoint(writes: list[WriteRow]) -> defaultdict[str, list[WriteRow]]:
    grouped = defaultdict(list)
    for write in writes:
        grouped[write.checkpoint_id].append(write)
    return grouped
