"""Turns one value into bytes and back, with LangGraph's serializer and never with pickle."""

from typing import Any

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from workflows import langgraph_internals

SERDE = JsonPlusSerializer(pickle_fallback=False)
# For looking at history: it builds none of the user's classes, and gives their fields instead.
PLAIN_SERDE = JsonPlusSerializer(allowed_msgpack_modules=None)
MSGPACK = f"{langgraph_internals.MSGPACK}:".encode()
# In MessagePack, the start of an array whose length takes the next four bytes.
ARRAY_32 = b"\xdd"


class Unstorable(Exception):
    pass


class BlockedType(Exception):
    """In strict mode LangGraph would hand the graph a dict in place of an unlisted class."""


def encode(value: Any, serde: SerializerProtocol = SERDE) -> bytes:
    try:
        kind, data = serde.dumps_typed(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise Unstorable(str(error)) from None
    return kind.encode() + b":" + data


def decode(stored: bytes, serde: SerializerProtocol = SERDE) -> Any:
    kind, _, data = stored.partition(b":")
    value, blocked = langgraph_internals.load_value(
        serde, kind.decode(), data, quietly=serde is PLAIN_SERDE
    )
    if blocked and serde is not PLAIN_SERDE:
        raise BlockedType(
            f"LANGGRAPH_STRICT_MSGPACK does not allow {', '.join(sorted(blocked))}. "
            "Declare the type in the graph's state, or store plain data."
        )
    return value


def decode_all(items: list[bytes], serde: SerializerProtocol = SERDE) -> list[Any]:
    """Items in MessagePack are read as one array, which is quicker than one by one."""
    if not all(item.startswith(MSGPACK) for item in items):
        return [decode(item, serde) for item in items]
    header = MSGPACK + ARRAY_32 + len(items).to_bytes(4)
    values: list[Any] = decode(header + b"".join(item[len(MSGPACK) :] for item in items), serde)
    return values
