"""What a workbook's number format adds to a number: zeros, the text of an id, or a currency."""

import re
from decimal import Decimal
from functools import lru_cache

from workflows.imports.tables import Exact
from workflows.lib.currencies import is_currency

# A quoted text, an escaped character, a note in brackets, a filler, or any one character.
TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[([^\]]*)\]|[_*].|(.)', re.DOTALL)
# In a section's pieces, these stand for digits and their marks. All else is shown as it is.
DIGITS = ("0", "#", "?")


def exact(value: float, number_format: str) -> Exact:
    # Excel works to 15 digits. Further ones are the noise of binary fractions.
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    pieces, marks, words, decimals = _read(number_format.replace("General", "#"), number < 0)
    places = max(decimals, -int(number.as_tuple().exponent), 0)
    cell = Exact(f"{number:.{places}f}")
    cell.marks = (*marks, *words)
    if not marks and pieces and places == 0 and number >= 0:
        cell.shown = _shown(cell, pieces)
    return cell


@lru_cache(maxsize=1000)
def _read(
    number_format: str, is_negative: bool
) -> tuple[tuple[tuple[str, bool], ...], tuple[str, ...], tuple[str, ...], int]:
    """An id's pieces, each with whether it is text. The format's currencies, words and decimals."""
    sections: list[list[tuple[str, bool]]] = [[]]
    named = []
    for found in TOKEN.finditer(number_format):
        quoted, escaped, note, plain = found.groups()
        if plain == ";":
            sections.append([])
        elif note and note.startswith("$") and (sign := note[1:].partition("-")[0]):
            named.append(sign)
        elif text := quoted or escaped or plain:
            sections[-1].append((text, plain not in (*DIGITS, ".", ",", "%")))
    pieces = sections[1] if is_negative and len(sections) > 1 else sections[0]
    texts = "".join(text if is_text else "\n" for text, is_text in pieces).split("\n")
    marks = (*named, *filter(is_currency, (each.strip(" ()-+") for each in texts)))
    words = tuple(w for each in texts if (w := each.strip(" ()-+")).isalpha() and w not in marks)
    skeleton = "".join(text for text, is_text in pieces if not is_text)
    decimals = re.search(r"0\.(0+)", skeleton)
    is_id = re.fullmatch(r"[0#?]+", skeleton) and number_format not in ("0", "#")
    return tuple(pieces) if is_id else (), marks, words, len(decimals[1]) if decimals else 0


def as_shown(text: str, number_format: str) -> str:
    """A text cell, with what a format such as `"PO-"@` puts around it."""
    found = re.fullmatch(r'(?:"([^"]*)")?@(?:"([^"]*)")?', number_format)
    return f"{found[1] or ''}{text}{found[2] or ''}" if found and text else text


def _shown(digits: str, pieces: tuple[tuple[str, bool], ...]) -> str:
    """Digits fill the places from the right, and the first place takes all that are left."""
    first = next(place for place, (_text, is_text) in enumerate(pieces) if not is_text)
    shown = []
    for place, (text, is_text) in reversed(list(enumerate(pieces))):
        if not is_text:
            taken, digits = (digits, "") if place == first else (digits[-1:], digits[:-1])
            text = taken or ("0" if text == "0" else "")
        shown.append(text)
    return "".join(reversed(shown)).strip()
