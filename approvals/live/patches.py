"""What a page needs to turn a region's last HTML into its new one. Most lines of a list stay.

A patch lists the new lines. Each part is one line of text, or [first, count] of the old lines.
"""

import functools
from typing import Any

# Pages that show the same get the same patch, one after another.
MOST_KEPT = 16


@functools.lru_cache(MOST_KEPT)
def between(old: str, new: str) -> list[Any]:
    """Do not change the result."""
    lines = old.split("\n")
    places = {line: place for place, line in enumerate(lines)}
    parts: list[Any] = []
    following = None
    for line in new.split("\n"):
        if following is not None and following < len(lines) and lines[following] == line:
            parts[-1][1] += 1
        elif (following := places.get(line)) is not None:
            parts.append([following, 1])
        else:
            parts.append(line)
            continue
        following += 1
    return parts
