"""The stored format, version 1.

A row's `data` is one byte that names the format, then MessagePack, perhaps compressed. A value in
it is a *node*:

- bytes: the value itself, as `codec` encodes it
- `["blob", digest]`: those bytes are in the run's blob with this digest
- `["list", nodes]`: a list, item by item
- `["page", digest]`, inside a list: the blob holds the nodes of the next `PAGE` items

So a conversation that grows by one message stores that message, and not the others again. Blobs
never refer to another checkpoint, so any checkpoint can be copied or deleted by itself.
"""

import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import ormsgpack
import zstandard
from langgraph.checkpoint.serde.base import SerializerProtocol

from workflows.checkpoints.codec import decode, decode_all, encode

PLAIN, COMPRESSED = b"\x01", b"\x02"
INLINE_BYTES = 256
PAGE = 16

Node = bytes | list[Any]
Blobs = dict[bytes, bytes]


class Codecs(threading.local):
    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor()
        self.decompressor = zstandard.ZstdDecompressor()


_codecs = Codecs()


def seal(data: bytes) -> bytes:
    if len(data) > INLINE_BYTES and len(small := _codecs.compressor.compress(data)) < len(data):
        return COMPRESSED + small
    return PLAIN + data


def unseal(stored: bytes | memoryview) -> bytes:
    stored = bytes(stored)
    if stored[:1] == COMPRESSED:
        return _codecs.decompressor.decompress(stored[1:])
    if stored[:1] == PLAIN:
        return stored[1:]
    raise ValueError("This checkpoint was written by a later release. Upgrade to read it.")


def to_row(tree: Any) -> bytes:
    return seal(ormsgpack.packb(tree))


def from_row(stored: bytes | memoryview) -> Any:
    return ormsgpack.unpackb(unseal(stored))


def pack(value: Any, serde: SerializerProtocol, blobs: Blobs) -> Node:
    """The node for `value`. The blobs that it needs are added to `blobs`."""
    if type(value) is not list or not value or isinstance(value[0], int | float):
        return _leaf(encode(value, serde), blobs)
    items = [_leaf(encode(item, serde), blobs) for item in value]
    full = len(items) - len(items) % PAGE
    pages = [ormsgpack.packb(items[start : start + PAGE]) for start in range(0, full, PAGE)]
    return ["list", [["page", _keep(page, blobs)] for page in pages] + items[full:]]


def unpack(node: Node, serde: SerializerProtocol, blobs: Mapping[bytes, bytes]) -> Any:
    if isinstance(node, bytes):
        return decode(node, serde)
    kind, content = node
    if kind == "blob":
        return decode(blobs[content], serde)
    items = _items(content, blobs)
    return decode_all(
        [each if isinstance(each, bytes) else blobs[each[1]] for each in items], serde
    )


def gather(nodes: Iterable[Node], fetch: Callable[[set[bytes]], Blobs]) -> Blobs:
    """Every blob that the nodes need, in at most two calls of `fetch`."""
    nodes = list(nodes)
    lists = [node[1] for node in nodes if isinstance(node, list) and node[0] == "list"]
    leaves = [node for node in nodes if isinstance(node, list) and node[0] == "blob"]
    blobs = fetch(_digests(leaves).union(*map(_digests, lists)))
    paged = set[bytes]().union(*(_digests(_items(each, blobs)) for each in lists))
    return blobs | fetch(paged - blobs.keys())


def is_inline(node: Node) -> bool:
    """Whether it needs no blob."""
    return isinstance(node, bytes) or (node[0] == "list" and not _digests(node[1]))


def count_items(nodes: list[Node]) -> int:
    """How many items these nodes of a list stand for."""
    return sum(PAGE if isinstance(node, list) and node[0] == "page" else 1 for node in nodes)


def _items(nodes: list[Node], blobs: Mapping[bytes, bytes]) -> Iterator[Node]:
    for node in nodes:
        if isinstance(node, list) and node[0] == "page":
            yield from ormsgpack.unpackb(blobs[node[1]])
        else:
            yield node


def _digests(nodes: Iterable[Node]) -> set[bytes]:
    return {node[1] for node in nodes if isinstance(node, list)}


def _leaf(data: bytes, blobs: Blobs) -> Node:
    return data if len(data) <= INLINE_BYTES else ["blob", _keep(data, blobs)]


def _keep(data: bytes, blobs: Blobs) -> bytes:
    digest = hashlib.sha256(data).digest()[:16]
    blobs[digest] = data
    return digest
