"""Translates text that was stored in English, where it is one of some known phrases."""

import re
from collections.abc import Iterable

from django.utils.translation import get_language, gettext

from workflows import conf

PLACEHOLDER = re.compile(r"%\((\w+)\)s")


class Phrasebook:
    """Its phrases are messages of the catalogue. What fills a `%(name)s` is kept as it is."""

    def __init__(self, phrases: Iterable[str] = ()) -> None:
        self._pieces = {phrase: PLACEHOLDER.split(phrase) for phrase in phrases}

    def __bool__(self) -> bool:
        return bool(self._pieces)

    def say(self, text: str) -> str:
        """In the active language. Any other text comes back unchanged."""
        for phrase, pieces in self._pieces.items():
            if len(pieces) == 1:
                if text == phrase:
                    return gettext(phrase)
            elif values := _values(text, pieces):
                return gettext(phrase) % values
        return text


_NO_PHRASES = Phrasebook()
_books: dict[tuple[str, str], Phrasebook] = {}


def register(path: str, part: str, phrases: Iterable[str]) -> None:
    """By the graph's path, as a project may give a graph of its own the name of an example."""
    _books[path, part] = Phrasebook(phrases)


def phrasebook_of(workflow: str, part: str = "label") -> Phrasebook:
    """The known phrases of one part of a workflow. Empty in English, and in unknown languages."""
    if get_language() not in conf.TRANSLATIONS:
        return _NO_PHRASES
    entry = conf.GRAPHS.value.get(workflow)
    path = entry.get("path") if isinstance(entry, dict) else entry
    return _books.get((str(path), part), _NO_PHRASES)


def _values(text: str, pieces: list[str]) -> dict[str, str]:
    """`pieces` are words and names in turn. A regular expression could take quadratic time."""
    head, *middle, last, tail = pieces
    if not (text.startswith(head) and text[len(head) :].endswith(tail)):
        return {}
    rest, values = text[len(head) :].removesuffix(tail), {}
    for name, words in zip(middle[::2], middle[1::2], strict=True):
        values[name], found, rest = rest.partition(words)
        if not found:
            return {}
    return values | {last: rest}
