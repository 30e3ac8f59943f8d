"""A checkpoint's state as plain JSON. No class of the user's is imported or built."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _
from langgraph.constants import END, START

from workflows.checkpoints import loading
from workflows.checkpoints import sql as checkpoint_sql
from workflows.checkpoints.codec import PLAIN_SERDE, decode
from workflows.checkpoints.packing import Blobs, Node, count_items, unpack
from workflows.checkpoints.sql import CheckpointRow
from workflows.errors import NotFound
from workflows.langgraph_internals import OWN_CHANNELS, delta_channels, without_snapshot
from workflows.lib.json_diff import ABSENT, Change, changes, list_changes
from workflows.lib.values import column_text, jsonable
from workflows.models import Checkpoint

# An @entrypoint has no state but these two.
NAMES = {START: "(input)", END: "(result)"}


def find(run_id: UUID, checkpoint_id: str) -> CheckpointRow:
    stored = Checkpoint.objects.filter(run_id=run_id, checkpoint_id=column_text(checkpoint_id))
    if found := stored.values_list(*loading.COLUMNS).first():
        return checkpoint_sql.checkpoint_row(*found)
    raise NotFound(_("This run has no such checkpoint."))


def metadata_of(row: CheckpointRow) -> dict[str, Any]:
    return dict(decode(row.metadata, PLAIN_SERDE))


def fields_of(row: CheckpointRow | None) -> dict[str, Node]:
    """The state's fields by name, with the input while it is not yet applied."""
    stored = row.values if row else {}
    shown = (name for name in stored if name in NAMES or not name.startswith(OWN_CHANNELS))
    return {NAMES.get(name, name): stored[name] for name in shown}


def delta_fields(row: CheckpointRow) -> list[str]:
    """The DeltaChannels, which a checkpoint stores only as the writes that led to it."""
    return [name for name in delta_channels(metadata_of(row)) if name not in row.values]


def plain(node: Node, blobs: Blobs) -> Any:
    return _without_snapshot(unpack(node, PLAIN_SERDE, blobs))


def state_at(run_id: UUID, row: CheckpointRow, without: Collection[str] = ()) -> dict[str, Any]:
    fields = {name: node for name, node in fields_of(row).items() if name not in without}
    blobs = checkpoint_sql.load_blobs(run_id, fields.values())
    state = {name: plain(node, blobs) for name, node in fields.items()}
    if deltas := delta_fields(row):
        config = loading.config_for(run_id, row.namespace, row.checkpoint_id)
        for name, past in loading.delta_history(config, deltas, PLAIN_SERDE).items():
            seed = [_without_snapshot(past["seed"])] if "seed" in past else []
            state[name] = joined([*seed, *(jsonable(write[2]) for write in past["writes"])])
    return state


def joined(updates: Iterable[Any]) -> list[Any]:
    """The updates of a DeltaChannel in turn. Without the graph's reducer we cannot merge them."""
    return [item for each in updates for item in (each if isinstance(each, list) else [each])]


class Difference:
    """What differs between two checkpoints. Stored parts that are the same are never read."""

    def __init__(self, before: CheckpointRow | None, after: CheckpointRow) -> None:
        old, new = fields_of(before), fields_of(after)
        # The input is not removed but used, and a DeltaChannel's snapshot is not repeated.
        for name in [NAMES[START], *delta_fields(after), *(delta_fields(before) if before else [])]:
            old.pop(name, None)
            if name != NAMES[START]:
                new.pop(name, None)
        self._pairs = {
            name: _without_common_start(old.get(name), new.get(name))
            for name in old | new
            if old.get(name) != new.get(name)
        }

    def nodes(self) -> list[Node]:
        return [node for _start, *pair in self._pairs.values() for node in pair if node is not None]

    def changes(self, blobs: Blobs) -> Iterator[Change]:
        for name, (start, *pair) in self._pairs.items():
            old, new = (ABSENT if node is None else plain(node, blobs) for node in pair)
            yield from (
                list_changes(old, new, (name,), start) if start else changes(old, new, (name,))
            )


def _without_common_start(old: Node | None, new: Node | None) -> tuple[int, Any, Any]:
    if not (isinstance(old, list) and isinstance(new, list) and old[0] == new[0] == "list"):
        return 0, old, new
    shared = 0
    while shared < min(len(old[1]), len(new[1])) and old[1][shared] == new[1][shared]:
        shared += 1
    return count_items(old[1][:shared]), ["list", old[1][shared:]], ["list", new[1][shared:]]


def _without_snapshot(value: Any) -> Any:
    return jsonable(without_snapshot(value))
