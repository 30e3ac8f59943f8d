"""LangGraph's checkpointer interface, on top of `checkpoints.sql`."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from concurrent.futures import Future
from typing import Any
from uuid import UUID

from django.db import transaction
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
    get_checkpoint_id,
    get_serializable_checkpoint_metadata,
)

from workflows.checkpoints import copy_delete, loading
from workflows.checkpoints import sql as checkpoint_sql
from workflows.checkpoints.codec import SERDE, encode
from workflows.checkpoints.loading import config_for, namespace_of, thread_of
from workflows.checkpoints.packing import Node, pack
from workflows.checkpoints.sql import CheckpointRow, Rows, WriteRow
from workflows.db import threads as db_threads
from workflows.langgraph_internals import position_of

Writes = Sequence[tuple[str, Any]]


class DjangoSaver(BaseCheckpointSaver[int]):
    """Thread ids must be UUIDs. Each method has a sync and an async form, with one body."""

    serde = SERDE

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return db_threads.call(self._get, config)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await db_threads.acall(self._get, config)

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        self._put(config, checkpoint, metadata, new_versions).result()
        return _at(config, checkpoint["id"])

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        await db_threads.result(self._put(config, checkpoint, metadata, new_versions))
        return _at(config, checkpoint["id"])

    def put_writes(
        self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str = ""
    ) -> None:
        self._put_writes(config, writes, task_id, task_path).result()

    async def aput_writes(
        self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str = ""
    ) -> None:
        await db_threads.result(self._put_writes(config, writes, task_id, task_path))

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return db_threads.call(loading.delta_history, self._place(config), channels, self.serde)

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return await db_threads.acall(
            loading.delta_history, self._place(config), channels, self.serde
        )

    def delete_thread(self, thread_id: str) -> None:
        db_threads.call(copy_delete.delete, UUID(str(thread_id)))

    async def adelete_thread(self, thread_id: str) -> None:
        await db_threads.acall(copy_delete.delete, UUID(str(thread_id)))

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        db_threads.call(copy_delete.copy, UUID(str(source_thread_id)), UUID(str(target_thread_id)))

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await asyncio.to_thread(self.copy_thread, source_thread_id, target_thread_id)

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        method = {"keep_latest": copy_delete.keep_latest, "delete": copy_delete.delete}[strategy]
        for thread_id in thread_ids:
            db_threads.call(method, UUID(str(thread_id)))

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await asyncio.to_thread(self.prune, thread_ids, strategy=strategy)

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """LangGraph's "run" is one call of a graph, named by `run_id` in its metadata."""
        db_threads.call(copy_delete.delete_by_metadata, "run_id", run_ids)

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await db_threads.acall(copy_delete.delete_by_metadata, "run_id", run_ids)

    def _get(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread = thread_of(place := self._place(config))
        rows = self._load(thread, namespace_of(place), get_checkpoint_id(place))
        for found in loading.tuples(thread, rows, self.serde):
            parent = found.parent_config and _at(config, rows.checkpoints[0].parent_id)
            return found._replace(config=_at(config, found.checkpoint["id"]), parent_config=parent)
        return None

    def _place(self, config: RunnableConfig) -> RunnableConfig:
        """Where the checkpoints that `config` names are stored."""
        return config

    def _load(self, thread: UUID, namespace: str, checkpoint_id: str | None) -> Rows:
        return checkpoint_sql.load_one(thread, namespace, checkpoint_id)

    def _put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> Future[None]:
        return db_threads.submit(_save, thread_of(config), self._pack(config, checkpoint, metadata))

    def _put_writes(
        self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str
    ) -> Future[None]:
        rows = self._pack_writes(config, writes, task_id, task_path)
        return db_threads.submit(_save, thread_of(config), rows)

    def _pack(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        unchanged: Mapping[str, Node] | None = None,
    ) -> Rows:
        rows, unchanged = Rows(), unchanged or {}
        values = {
            name: unchanged.get(name) or pack(value, self.serde, rows.blobs)
            for name, value in checkpoint["channel_values"].items()
        }
        row = CheckpointRow(
            namespace_of(config),
            checkpoint["id"],
            get_checkpoint_id(config) or "",
            metadata.get("step", 0),
            encode({**checkpoint, "channel_values": {}}, self.serde),
            encode(get_serializable_checkpoint_metadata(config, metadata), self.serde),
            values,
        )
        rows.checkpoints.append(row)
        return rows

    def _pack_writes(
        self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str
    ) -> Rows:
        rows, checkpoint_id = Rows(), config["configurable"]["checkpoint_id"]
        for index, (channel, value) in enumerate(writes):
            position = position_of(channel, index)
            node = pack(value, self.serde, rows.blobs)
            rows.writes.append(WriteRow(checkpoint_id, task_id, task_path, position, channel, node))
        return rows

    # These come last, as `list` hides the built-in from the annotations below it.
    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        pages = loading.pages(config and self._place(config), filter, before, limit, self.serde)
        while (page := await db_threads.result(_next_of(pages))) is not None:
            for each in page:
                yield each

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        pages = loading.pages(config and self._place(config), filter, before, limit, self.serde)
        while (page := _next_of(pages).result()) is not None:
            yield from page


def _next_of(pages: Iterator[list[CheckpointTuple]]) -> Future[list[CheckpointTuple] | None]:
    # Not through `call`, which may try again: a generator that has raised looks finished.
    return db_threads.submit(next, pages, None)


def _at(config: RunnableConfig, checkpoint_id: str) -> RunnableConfig:
    return config_for(config["configurable"]["thread_id"], namespace_of(config), checkpoint_id)


def _save(thread: UUID, rows: Rows) -> None:
    with transaction.atomic():
        checkpoint_sql.save(thread, rows)
