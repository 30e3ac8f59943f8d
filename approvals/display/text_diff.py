"""What changed between two texts: by word, and by character in scripts that have no spaces."""

from collections.abc import Iterator
from dataclasses import dataclass

import regex
from rapidfuzz.distance import Indel, Levenshtein, Opcodes

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# A number is one word, so that 1,200.50 never reads as a change of some of its digits.
TOKEN = regex.compile(rf"\d+(?:[.,]\d+)+|[\w--[{UNSPACED}]]+|[ \t]+|\X", regex.VERSION1)
# Between them, these bound the time and memory that any pair of texts can take.
MOST_PAIRS = 10**8
MOST_EDITS = 2000


@dataclass(frozen=True)
class Piece:
    """A stretch of text, with what it was before and what it is after."""

    before: str
    after: str

    @property
    def changed(self) -> bool:
        return self.before != self.after


def compare(before: str, after: str) -> list[Piece]:
    """Long texts with too many changes are compared by line, or failing that as wholes."""
    if before == after:
        return [Piece(before, after)]
    for split in (TOKEN.findall, lambda text: text.splitlines(keepends=True)):
        old, new = split(before), split(after)
        if (steps := _align(old, new)) is not None:
            pieces = [
                Piece(
                    "".join(old[step.src_start : step.src_end]),
                    "".join(new[step.dest_start : step.dest_end]),
                )
                for step in steps
            ]
            return list(_joined(pieces))
    return [Piece(before, after)]


def _align(old: list[str], new: list[str]) -> Opcodes | None:
    # Compare numbers that stand for the words. The library would compare strings by hash.
    numbers: dict[str, int] = {}
    one, other = ([numbers.setdefault(each, len(numbers)) for each in side] for side in (old, new))
    if len(one) * len(other) <= MOST_PAIRS:
        return Indel.opcodes(one, other)
    if (edits := Levenshtein.distance(one, other, score_cutoff=MOST_EDITS)) <= MOST_EDITS:
        return Levenshtein.opcodes(one, other, score_hint=edits)
    return None


def _joined(pieces: list[Piece]) -> Iterator[Piece]:
    """Changes with only a space between them read best as one."""
    run: list[Piece] = []
    for index, piece in enumerate(pieces):
        if piece.changed or (run and piece.before == " " and index < len(pieces) - 1):
            run.append(piece)
            continue
        yield from _as_one(run)
        run = []
        yield piece
    yield from _as_one(run)


def _as_one(run: list[Piece]) -> Iterator[Piece]:
    if run:
        yield Piece("".join(each.before for each in run), "".join(each.after for each in run))
