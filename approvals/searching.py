"""The text by which an item is found. It is folded here, as databases fold case differently."""

import unicodedata
from collections.abc import Iterator
from typing import Any

from workflows.values import column_text

MOST_CHARACTERS = 4000
MOST_A_VALUE = 500


def fold(text: str) -> str:
    return column_text(unicodedata.normalize("NFKC", text).casefold())


def search_text(*values: Any) -> str:
    words, size = [], 0
    for word in _words(list(values)):
        words.append(word[:MOST_A_VALUE])
        if (size := size + len(words[-1]) + 1) > MOST_CHARACTERS:
            break
    return fold(" ".join(dict.fromkeys(words)))


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
