"""The checkpointer of one attempt. It saves through `CommitBuffer`, and informs `InterruptLog`."""

import contextlib
import threading
from collections.abc import Collection, Iterator
from concurrent.futures import Future
from typing import Any
from uuid import UUID

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_checkpoint_id,
)

from workflows import conf
from workflows.checkpoints.codec import BlockedType, Unstorable
from workflows.checkpoints.loading import REPLACES, config_for, namespace_of
from workflows.checkpoints.saver import DjangoSaver, Writes
from workflows.checkpoints.sql import CheckpointRow, Rows, load_writes
from workflows.db import disk
from workflows.db import threads as db_threads
from workflows.engine.commit.buffer import CommitBuffer, Entry
from workflows.engine.exceptions import Blocked, Failed, LeaseLost
from workflows.engine.interrupts import InterruptLog, without_failed_output
from workflows.langgraph_internals import ERROR, INTERRUPT, NO_TASK, SEPARATOR, Graph, leads_nowhere
from workflows.lib.redaction import redact
from workflows.lib.values import digest
from workflows.models import Pause
from workflows.runs import stop_messages


class RunSaver(DjangoSaver):
    """LangGraph ignores a failed `put_writes`, so every failure here also stops the attempt."""

    def __init__(self, run_id: UUID, buffer: CommitBuffer, interrupt_log: InterruptLog) -> None:
        super().__init__()
        self._run_id = run_id
        # Inside `in_one_commit`, the entry in which writes wait for their checkpoint.
        self._held: list[Entry] = []
        self._buffer = buffer
        self._interrupt_log = interrupt_log
        self._latest: dict[str, CheckpointRow] = {}
        self._lock = threading.Lock()
        # The top graph, during an attempt's call of it. What ends that call is not committed by
        # itself, as `finish` follows at once.
        self.calling: Graph | None = None

    async def commit(self, entry: Entry) -> None:
        await db_threads.result(self._buffer.add(entry))

    async def add_edit(
        self, pause: Pause, values: dict[str, Any], reduced: Collection[str]
    ) -> None:
        """Consume the pause, with an update that applies whenever its checkpoint is loaded."""
        checkpoint_id = pause.tasks[0][1]
        stored = await db_threads.acall(load_writes, self._run_id, [checkpoint_id])
        first = sum(each.task_id == NO_TASK for each in stored)
        here = config_for(self._run_id, "", checkpoint_id)
        rows = self._pack_writes(here, list(values.items()), NO_TASK, "")
        rows.writes = [
            each._replace(
                position=first + each.position,
                task_path="" if each.channel in reduced else REPLACES,
            )
            for each in rows.writes
        ]
        await self.commit(Entry(rows, [pause]))

    @contextlib.contextmanager
    def in_one_commit(self, *, consuming: Pause) -> Iterator[None]:
        """For `update_state`, whose writes and checkpoint must be stored with the pause's end."""
        self._held.append(Entry(consumed=[consuming]))
        try:
            yield
        finally:
            self._held.clear()

    def _place(self, config: RunnableConfig) -> RunnableConfig:
        """All of a run's checkpoints are stored under the run, whatever thread a subgraph names."""
        given, namespace = config["configurable"], namespace_of(config)
        if (thread := str(given["thread_id"])) != str(self._run_id):
            # As a number, which in a namespace names no node.
            namespace = SEPARATOR.join(filter(None, [namespace, str(int(digest(thread)[:12], 16))]))
        # Nothing else of the config goes into a checkpoint's metadata, as it may hold secrets.
        return config_for(self._run_id, namespace, given.get("checkpoint_id") or "")

    def _get(self, config: RunnableConfig) -> CheckpointTuple | None:
        try:
            return db_threads.patiently(conf.LEASE_SECONDS.value, super()._get, config)
        except BlockedType as error:
            raise self._buffer.stop(Failed(str(error))) from None
        except db_threads.UNREACHABLE as error:
            if disk.lacks_room(error):
                raise
            raise self._buffer.stop(LeaseLost(type(error).__name__)) from error

    def _load(self, thread: UUID, namespace: str, checkpoint_id: str | None) -> Rows:
        self._buffer.flush()
        rows = super()._load(thread, namespace, checkpoint_id)
        # A node runs from these rows before anything is written. Were they another worker's, our
        # answer could reach a later question, or our probe cross a breakpoint.
        self._buffer.require_lease()
        self._buffer.stored_blobs.update(rows.blobs)
        if rows.checkpoints and not checkpoint_id:
            self._latest[namespace] = rows.checkpoints[0]
        return rows

    def _put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> Future[None]:
        namespace = namespace_of(config := self._place(config))
        parent, unchanged = self._latest.get(namespace), {}
        if parent and parent.checkpoint_id == get_checkpoint_id(config):
            unchanged = {k: node for k, node in parent.values.items() if k not in new_versions}
        try:
            entry = Entry(self._pack(config, checkpoint, metadata, unchanged))
        except Unstorable as error:
            raise self._buffer.stop(
                Failed(stop_messages.UNSTORABLE_STATE % {"error": error})
            ) from None
        self._latest[namespace] = entry.rows.checkpoints[0]
        entry.fields["recoveries"] = 0
        for held in self._held:
            entry.rows.add(held.rows)
            entry.consumed += held.consumed
        # LangGraph itself goes on without waiting for the checkpoint that holds an input.
        is_input = metadata.get("source") == "input"
        if is_input and not namespace:
            entry.fields["next_input"] = None
        is_last = bool(self.calling and not namespace and leads_nowhere(self.calling, checkpoint))
        self._buffer.expects_end |= is_last and not is_input
        with self._lock:
            self._interrupt_log.moved_on(namespace)
            return self._buffer.add(entry, linger=is_input or is_last)

    def _put_writes(
        self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str
    ) -> Future[None]:
        config = self._place(config)
        checkpoint_id, tracker = config["configurable"]["checkpoint_id"], self._buffer.tracker
        writes = self._interrupt_log.without_refused_answer(task_id, writes)
        try:
            rows = self._pack_writes(
                config, _redacted(without_failed_output(writes)), task_id, task_path
            )
        except Unstorable as error:
            asks = any(channel == INTERRUPT for channel, _ in writes)
            reason = stop_messages.UNSTORABLE_PAYLOAD if asks else stop_messages.UNSTORABLE_RESULT
            message = reason % {"node": tracker.name_of(task_id), "error": error}
            raise self._buffer.stop(Failed(message)) from None
        for held in self._held:
            held.rows.add(rows)
            return db_threads.done()
        tracker.started_from(task_id, checkpoint_id)
        with self._lock:
            try:
                consumed = self._interrupt_log.record(
                    namespace_of(config), checkpoint_id, task_id, writes
                )
            except Blocked as blocked:
                raise self._buffer.stop(blocked) from None
            # A checkpoint or the end follows at once, unless others are still at work.
            stops = (ERROR,) if self.calling else (ERROR, INTERRUPT)
            is_last = not (any(channel in stops for channel, _ in writes) or tracker.running())
            # A question that is only asked once more is on record already.
            is_repeat = task_id in tracker.repeats and not consumed
            return self._buffer.add(Entry(rows, consumed), linger=is_last or is_repeat)


def _redacted(writes: Writes) -> Writes:
    """LangGraph stores an error as its `repr`, which may quote a key."""
    return [
        (channel, redact(repr(value)) if channel == ERROR else value) for channel, value in writes
    ]
