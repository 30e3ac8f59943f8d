"""What differs between two JSON values."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, Literal

from workflows.lib.values import digest, same

Path = tuple[str | int, ...]
ABSENT: Any = object()
# Lining up two lists takes quadratic time, so longer ones are compared by position.
LONGEST_ALIGNED = 1000


@dataclass(frozen=True)
class Change:
    path: Path
    op: Literal["added", "changed", "removed"]
    before: Any = None
    after: Any = None

    def as_json(self) -> dict[str, Any]:
        before = {} if self.op == "added" else {"before": self.before}
        after = {} if self.op == "removed" else {"after": self.after}
        return {"path": list(self.path), "op": self.op, **before, **after}


def changes(before: Any, after: Any, path: Path = ()) -> Iterator[Change]:
    """Either value may be `ABSENT`."""
    if before is ABSENT or after is ABSENT:
        if before is not after:
            added = before is ABSENT
            yield Change(path, "added", after=after) if added else Change(path, "removed", before)
    elif before == after and json.dumps(before, default=str) == json.dumps(after, default=str):
        # Far quicker than going through a large value. `==` alone would take 1 for True.
        return
    elif isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from changes(before.get(key, ABSENT), after.get(key, ABSENT), (*path, key))
    elif isinstance(before, list) and isinstance(after, list):
        yield from list_changes(before, after, path)
    elif not same(before, after):
        yield Change(path, "changed", before, after)


def list_changes(
    before: list[Any], after: list[Any], path: Path, start: int = 0
) -> Iterator[Change]:
    """`start` is the index of the lists' first items, where equal ones were left out."""
    spans = [(0, len(before), 0, len(after))]
    if before and after and max(len(before), len(after)) <= LONGEST_ALIGNED:
        matcher = SequenceMatcher(None, [*map(digest, before)], [*map(digest, after)], False)
        spans = [span[1:] for span in matcher.get_opcodes() if span[0] != "equal"]
    for old_from, old_to, new_from, new_to in spans:
        for old, new in zip_longest(range(old_from, old_to), range(new_from, new_to)):
            yield from changes(
                ABSENT if old is None else before[old],
                ABSENT if new is None else after[new],
                (*path, start + (old if new is None else new)),
            )
