"""Reads and writes checkpoint rows.

Every step of every run comes through here, so these few statements are SQL: the ORM takes longer
to build them than the database takes to run them. They work on SQLite and PostgreSQL alike.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, NamedTuple
from uuid import UUID

from workflows.checkpoints.packing import Blobs, Node, from_row, gather, seal, to_row, unseal
from workflows.db import clock, statements
from workflows.db.writes import Insert, send
from workflows.models import Blob, Checkpoint, Write

CHECKPOINTS, WRITES, BLOBS = (model._meta.db_table for model in (Checkpoint, Write, Blob))
KEYS_A_QUERY = 20_000


class CheckpointRow(NamedTuple):
    namespace: str
    checkpoint_id: str
    parent_id: str
    step: int
    # The checkpoint without its values, its metadata, and a node for each channel's value.
    head: bytes
    metadata: bytes
    values: dict[str, Node]


class WriteRow(NamedTuple):
    checkpoint_id: str
    task_id: str
    task_path: str
    position: int
    channel: str
    value: Node


@dataclass
class Rows:
    """Rows of one thread, on their way to or from the database."""

    checkpoints: list[CheckpointRow] = field(default_factory=list)
    writes: list[WriteRow] = field(default_factory=list)
    blobs: Blobs = field(default_factory=dict)

    def add(self, other: "Rows") -> None:
        self.checkpoints += other.checkpoints
        self.writes += other.writes
        self.blobs |= other.blobs


def save(thread: UUID, rows: Rows) -> None:
    """Call this inside a transaction."""
    db = statements.database()
    send(db, saving(db, thread, rows))


def saving(db: Any, thread: UUID, rows: Rows) -> Iterator[Insert]:
    """The statements that save the rows. Running them a second time changes nothing."""
    now = db.ops.adapt_datetimefield_value(clock.now())
    yield Insert(
        Blob,
        ("run_id", "digest", "data"),
        [(thread.hex, digest, seal(data)) for digest, data in rows.blobs.items()],
        "DO NOTHING",
    )
    checkpoints = {row.checkpoint_id: row for row in rows.checkpoints}.values()
    yield Insert(
        Checkpoint,
        ("run_id", *CheckpointRow._fields[:4], "data", "abandoned", "created_at"),
        [(thread.hex, *row[:4], to_row(row[4:]), False, now) for row in checkpoints],
        "(run_id, checkpoint_id) DO UPDATE SET data = excluded.data",
    )
    # A task's first output stands. Its error, interrupt and resume values are replaced.
    writes: dict[tuple[str, str, int], WriteRow] = {}
    for row in rows.writes:
        key = (row.checkpoint_id, row.task_id, row.position)
        if row.position < 0 or key not in writes:
            writes[key] = row
    yield Insert(
        Write,
        ("run_id", *WriteRow._fields[:5], "data"),
        [(thread.hex, *row[:5], to_row(row.value)) for row in writes.values()],
        "(run_id, checkpoint_id, task_id, position) DO UPDATE SET data = excluded.data"
        " WHERE excluded.position < 0",
    )


def load_one(thread: UUID, namespace: str, checkpoint_id: str | None) -> Rows:
    """One checkpoint, or the latest, with its writes and blobs."""
    which = "checkpoint_id = %s" if checkpoint_id else "abandoned = %s"
    found = execute(
        f"SELECT namespace, checkpoint_id, parent_id, step, data FROM {CHECKPOINTS}"
        f" WHERE run_id = %s AND namespace = %s AND {which} ORDER BY id DESC LIMIT 1",
        [thread.hex, namespace, checkpoint_id or False],
    )
    return complete(thread, [checkpoint_row(*row) for row in found])


def checkpoint_row(namespace: str, id: str, parent: str, step: int, data: Any) -> CheckpointRow:
    return CheckpointRow(namespace, id, parent, step, *from_row(data))


def row_of(stored: Checkpoint) -> CheckpointRow:
    columns = (stored.namespace, stored.checkpoint_id, stored.parent_id, stored.step)
    return checkpoint_row(*columns, stored.data)


def complete(thread: UUID, checkpoints: list[CheckpointRow]) -> Rows:
    """Add the checkpoints' writes and blobs, in at most three queries."""
    writes = load_writes(thread, [row.checkpoint_id for row in checkpoints])
    nodes = [node for row in checkpoints for node in row.values.values()]
    return Rows(checkpoints, writes, load_blobs(thread, nodes + [row.value for row in writes]))


def load_writes(thread: UUID, checkpoint_ids: Iterable[str]) -> list[WriteRow]:
    """In the order in which LangGraph applies them."""
    columns = "checkpoint_id, task_id, task_path, position, channel, data"
    found = _select_in(thread, f"SELECT {columns} FROM {WRITES}", "checkpoint_id", checkpoint_ids)
    writes = [WriteRow._make([*row[:5], from_row(row[5])]) for row in found]
    return sorted(writes, key=lambda row: (row.task_path, row.task_id, row.position))


def load_blobs(thread: UUID, nodes: Iterable[Node]) -> Blobs:
    return gather(nodes, partial(_fetch_blobs, thread))


def _fetch_blobs(thread: UUID, digests: set[bytes]) -> Blobs:
    found = _select_in(thread, f"SELECT digest, data FROM {BLOBS}", "digest", digests)
    return {bytes(digest): unseal(data) for digest, data in found}


def _select_in(thread: UUID, query: str, column: str, keys: Iterable[Any]) -> list[Any]:
    found, rest = [], iter(keys)
    while chunk := list(islice(rest, KEYS_A_QUERY)):
        marks = ", ".join(["%s"] * len(chunk))
        found += execute(
            f"{query} WHERE run_id = %s AND {column} IN ({marks})", [thread.hex, *chunk]
        )
    return found


def execute(sql: str, parameters: list[Any]) -> list[Any]:
    return statements.execute(statements.database(), sql, parameters).rows
