"""Turns items and queries into embeddings, and says how alike those are."""

import functools
import math
import operator
from array import array
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.embeddings import Embeddings
from langgraph.store.base import PutOp, ensure_embeddings, get_text_at_path

from workflows.graphs.langgraph_json import Project
from workflows.graphs.loading import import_target
from workflows.models import StoreItem


class Index:
    """`settings` is `store.index` of langgraph.json."""

    def __init__(self, settings: Mapping[str, Any], project: Project | None) -> None:
        self._settings, self._project = settings, project

    @functools.cached_property
    def model(self) -> Embeddings:
        """`embed` is "./file.py:name", or a provider's model such as "openai:text-embedding-3"."""
        embed = self._settings["embed"]
        place = embed.rpartition(":")[0] if isinstance(embed, str) else ""
        return ensure_embeddings(import_target(embed, self._project) if "." in place else embed)

    def texts_of(self, put: PutOp) -> list[str]:
        if put.value is None or put.index is False:
            return []
        fields = (self._settings.get("fields") or ["$"]) if put.index is None else put.index
        return [text for field in fields for text in get_text_at_path(put.value, field)]


def attach(row: StoreItem, vectors: Sequence[Sequence[float]]) -> None:
    if vectors:
        row.vectors = b"".join(unit(each).tobytes() for each in vectors)
        row.dimensions = len(vectors[0])


def unit(vector: Sequence[float]) -> "array[float]":
    length = math.hypot(*vector) or 1
    return array("f", (each / length for each in vector))


def likeness(query: "array[float]", row: StoreItem) -> float | None:
    """The best cosine among the item's texts. None if it has none, or another model's."""
    if not row.vectors or (size := row.dimensions) != len(query):
        return None
    stored = array("f", bytes(row.vectors))
    starts = range(0, len(stored), size)
    return float(max(sum(map(operator.mul, query, stored[at : at + size])) for at in starts))
