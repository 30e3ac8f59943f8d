"""Turns values into text to search in, and what someone typed into terms to search for.

Both are folded here, as databases fold case differently.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

from approvals.models.search import fold

MOST_CHARACTERS = 4000
MOST_A_VALUE = 500
# A run's key can be this long.
MOST_TYPED = 255
MOST_WORDS = 10
SHORT_ID = 8

# Chinese and Japanese put no space between words, nor between a word and a number.
CJK = "\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
ONE_SCRIPT = re.compile(rf"[{CJK}]+|[^\s{CJK}]+")
# A number with a currency sign or grouped digits, such as CN¥50,000.00 or 74,215.
SHOWN_NUMBER = re.compile(
    r"(?<!\S)(?:[A-Z]{0,3}[$£¥￥\u20a0-\u20bf]|(?=\d{1,3},\d{3}))(\d[\d,]*)(\.\d+)?(?!\S)",
    re.IGNORECASE,
)
AN_ID = re.compile(r"[0-9a-f]{8}((-?[0-9a-f]{4}){3}-?[0-9a-f]{12})?")


class Term(NamedTuple):
    """A row matches if its text contains `text`, or if it has the tag `tag`."""

    text: str = ""
    tag: str = ""


def search_text(*values: Any) -> str:
    texts, size = [], 0
    for text in _texts(list(values)):
        texts.append(text[:MOST_A_VALUE])
        if (size := size + len(texts[-1]) + 1) > MOST_CHARACTERS:
            break
    return fold(" ".join(dict.fromkeys(texts)))


def spaced(*texts: str) -> str:
    """Each word once, with a space on both sides, so that a whole word can be told from a part."""
    words = dict.fromkeys(word for text in texts for word in text.split())
    return f" {' '.join(words)} " if words else ""


def terms_in(typed: str) -> list[Term]:
    """Each may be any part of a word."""
    text = unicodedata.normalize("NFKC", typed[:MOST_TYPED])
    # In 订单：556444 the colon only joins the two.
    text = re.sub(rf"(?<=[{CJK}])[:#]|(?<=[{CJK}])(?=[^{CJK}])|(?<=[^{CJK}])(?=[{CJK}])", " ", text)
    words = dict.fromkeys(fold(SHOWN_NUMBER.sub(_as_stored, text)).split())
    return [Term(word, _id_in(word)) for word in words][:MOST_WORDS]


def whole_words_in(typed: str) -> list[Term]:
    words = fold(typed[:MOST_TYPED]).split()[:MOST_WORDS]
    return [Term(spaced(word), _id_in(word)) for word in words]


def _id_in(word: str) -> str:
    return word.replace("-", "") if AN_ID.fullmatch(word) else ""


def _as_stored(number: re.Match[str]) -> str:
    """Pages add a sign and closing zeros, which the stored value may lack."""
    return number[1] + (number[2] or "").rstrip("0").rstrip(".")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
