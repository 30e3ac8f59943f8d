"""Keeps a page small, however large the values on it are.

Each page and each live region is drawn in a `Room` of so many bytes. Every tag that shows a value
goes through `fit`, which draws as much of it as there is room for, and links to the whole.

The link is the page's own address with the value's digest. To answer it, the page is drawn again
for whoever asks, and the value is taken from that drawing (`approvals.views.whole`). So a person
can reach just what their page would show, with the same things hidden.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from approvals.display.shortening import LEAST_SHOWN, shorten, size_of
from workflows.lib.values import column_text

BYTES = 200_000
# What a value may take even in a full room, so that short ones are always shown.
LEAST_BYTES = 600
# The query parameter that names a value.
WHOLE = "whole"

# Gives the address at which a value can be read whole.
Link = Callable[[Any], str]


@dataclass
class Room:
    # None where no address draws this again, as for the reply to a post.
    link: Link | None = None
    left: int = BYTES
    # The values that were shown only in part.
    shortened: list[Any] = field(default_factory=list)
    # Whether a value is being drawn, which has then been fitted together with all that it holds.
    is_drawing: bool = False

    @property
    def share(self) -> int:
        """The most that the next value may take. Half stays for those that follow."""
        return max(self.left // 2, LEAST_BYTES)

    @property
    def is_full(self) -> bool:
        return self.share == LEAST_BYTES


_current: ContextVar[Room | None] = ContextVar("room", default=None)


def current_room() -> Room:
    return _current.get() or Room()


@contextmanager
def inside(room: Room) -> Iterator[Room]:
    """Draw in this room. The one around it keeps its bytes, and learns what was shortened."""
    outer, token = _current.get(), _current.set(room)
    try:
        yield room
    finally:
        _current.reset(token)
        if outer and outer is not room:
            outer.shortened += room.shortened


def link_from(address: str) -> Link:
    """For values that a GET of `address` draws."""
    return lambda value: f"{address}{'&' if '?' in address else '?'}{WHOLE}={key_of(value)}"


def key_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:20]


def fit(value: Any, draw: Callable[[Any], SafeString], whole: Any = None) -> SafeString:
    """Draw the value, or else a shortened copy and a notice.

    `whole` is what the notice links to, if that is not the value itself.
    """
    room = current_room()
    if room.is_drawing:
        return draw(value)
    room.is_drawing = True
    try:
        with inside(room):
            html, is_whole = _draw_within(room.share, value, draw)
    finally:
        room.is_drawing = False
    if not is_whole:
        room.shortened.append(whole := value if whole is None else whole)
        html = _notice(room, whole) + html
    room.left -= len(html.encode())
    return html


def preformatted(value: Any) -> SafeString:
    """A text as it is, and any other value as JSON."""

    def draw(shown: Any) -> SafeString:
        text = shown if isinstance(shown, str) else json.dumps(shown, ensure_ascii=False, indent=2)
        return format_html("<pre>{}</pre>", column_text(text))

    return fit(value, draw)


def _draw_within(
    share: int, value: Any, draw: Callable[[Any], SafeString]
) -> tuple[SafeString, bool]:
    """The HTML, and whether it shows the whole value."""
    most = share
    while most >= LEAST_SHOWN:
        html = draw(shown := shorten(value, most))
        if (size := len(html.encode())) <= share:
            return html, shown is value
        # Markup can take many times the room of its text, so try again with less.
        most = int(min(most, size_of(value, most)) * share / size * 0.9)
    return escape(""), False


def _notice(room: Room, whole: Any) -> SafeString:
    link = room.link and format_html(' <a href="{}">{}</a>', room.link(whole), _("Read all of it"))
    return format_html('<p class="in-part">{}{}</p>', _("Shown only in part."), link or "")
