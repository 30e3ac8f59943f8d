"""What the index holds: short pieces of each word, so that any part of a word can be looked up.

The pieces are made here and not by the database. SQLite's and PostgreSQL's own trigrams cannot
look up a word of two characters, as most Chinese words are, and PostgreSQL's need an extension.
Rows keep their tokens, so a change to this file needs a migration that makes them again.
"""

import re
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from approvals.search.words import CJK, ONE_SCRIPT, SHORT_ID, Term

IS_CJK = re.compile(f"[{CJK}]")
# By three characters alone, 1000000 looks the same as 1000. So longer repeats are tokens too.
REPEAT = re.compile(r"(\S)\1{3,11}")
# Both databases read ASCII punctuation as syntax, and take any other character as a letter.
AS_LETTERS = {code: 0x2800 + code for code in range(128) if not chr(code).isalnum()}
del AS_LETTERS[ord(" ")]


class Key(NamedTuple):
    """Something to look up. Rows whose text or tags contain `text` have the token."""

    text: str
    token: str
    # The word is shorter than a token, so any token that starts with it will do.
    is_prefix: bool = False


def tokens_of(text: str = "", tags: str = "") -> str:
    pieces: set[str] = set()
    for word in ONE_SCRIPT.findall(text):
        size = _size(word)
        # The last pieces are shorter, so that every character starts one.
        pieces.update([word[start : start + size] for start in range(len(word))])
    for repeat in REPEAT.finditer(text):
        pieces.update(repeat[0][:size] for size in range(4, len(repeat[0]) + 1))
    return " ".join([*sorted(pieces), *map(_tag_token, tags.split())]).translate(AS_LETTERS)


def keys_of(term: Term) -> Iterator[Key]:
    """The keys to look up for a term. Every row that matches the term has them all."""
    if not term.text:
        yield Key(f" {term.tag} ", _tag_token(term.tag))
        return
    # The term may be an id, and only the start of an id is cut into pieces.
    text = term.tag[:SHORT_ID] or term.text
    for word in ONE_SCRIPT.findall(text):
        size = _size(word)
        for start in range(max(len(word) - size, 0) + 1):
            piece = word[start : start + size]
            yield Key(piece, piece.translate(AS_LETTERS), is_prefix=len(piece) < size)
    for repeat in REPEAT.finditer(text):
        yield Key(repeat[0], repeat[0].translate(AS_LETTERS))


def _size(word: str) -> int:
    return 2 if IS_CJK.match(word) else 3


def _tag_token(tag: str) -> str:
    """A tag's token. It has a full-width letter, which folded text and its tokens never do."""
    return f"Ｔ{zlib.crc32(tag.encode()):x}"
