"""The whole of a value that a page shows only in part: a piece at a time, or as a file."""

import gc
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.response import SimpleTemplateResponse
from django.utils.translation import gettext as _

from approvals.display.files import inert_file
from approvals.display.room import WHOLE, Room, inside, key_of, link_from
from approvals.display.shortening import LONGEST_NAME, size_of
from approvals.questions.labels import path_label
from workflows.errors import NotFound
from workflows.lib.values import column_text

CHARACTERS = 50_000
MOST_ENTRIES = 200
# The bytes of a piece of a list or an object, and of one entry in it.
PIECE_BYTES = 100_000
ENTRY_BYTES = 20_000
# These say which piece is wanted. The page that holds the value ignores them.
PATH, START, FILE = "inside", "starting", "as-file"
PARAMETERS = (WHOLE, PATH, START, FILE)
# A page that takes this much of the processor has read something large.
HEAVY_SECONDS = 0.25


@dataclass(frozen=True)
class Entry:
    name: str
    value: Any
    room: Room


def in_a_room(request: HttpRequest, view: Callable[[], HttpResponse]) -> HttpResponse:
    """The view's page, or the value from that page that the address asks for."""
    began = time.thread_time()
    response = _page_or_value(request, view)
    if request.method == "GET" and time.thread_time() - began > HEAVY_SECONDS:
        # A template's context refers to itself, so what it held stays until a collection. Python
        # times those by the number of objects, and would let dozens of large states pile up.
        gc.collect()
    return response


def _page_or_value(request: HttpRequest, view: Callable[[], HttpResponse]) -> HttpResponse:
    is_read = request.method in ("GET", "HEAD")
    with inside(Room(link_from(request.get_full_path()) if is_read else None)) as room:
        response = _drawn(view())
    if not (key := is_read and request.GET.get(WHOLE)) or response.status_code != 200:
        return response
    for value in room.shortened:
        if key_of(value) == key:
            return _file(value) if FILE in request.GET else _piece(request, value)
    raise NotFound(_("This value has changed since your page was drawn. Go back, and reload it."))


def _drawn(response: HttpResponse) -> HttpResponse:
    """The admin's pages would be drawn only later, outside the room."""
    return response.render() if isinstance(response, SimpleTemplateResponse) else response


def _file(value: Any) -> HttpResponse:
    if isinstance(value, str):
        return inert_file("value.txt", value.encode(errors="replace"))
    return inert_file("value.json", json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _piece(request: HttpRequest, whole: Any) -> HttpResponse:
    places = [_number(each) for each in request.GET.get(PATH, "").split(".") if each]
    value, names = _follow(whole, places)
    start = min(max(_number(request.GET.get(START) or "1"), 1), max(len(value), 1)) - 1
    address = partial(_address, request)
    context: dict[str, Any] = {}
    if isinstance(value, str):
        end = min(start + CHARACTERS, len(value))
        context["text"] = column_text(value[start:end])
    else:
        context["entries"] = _entries(value, start, lambda place: address([*places, place]))
        end = start + len(context["entries"])
    context |= {
        "name": path_label(names),
        "start": start + 1,
        "end": end,
        "count": len(value),
        "kept": [(name, text) for name, text in request.GET.items() if name != START],
        "following": address(places, end) if end < len(value) else "",
        "above": address(places[:-1], places[-1]) if places else "",
        "file": f"{address([])}&{FILE}",
    }
    return render(request, "hitl/whole.html", context)


def _entries(value: Any, start: int, address_of: Callable[[int], str]) -> list[Entry]:
    """Each has a room of its own, so that one which is too large links to its own pieces."""
    entries, left = [], PIECE_BYTES
    for place, (name, entry) in enumerate(_named(value, start, MOST_ENTRIES), start):
        room = Room(partial(lambda place, _value: address_of(place), place), 2 * ENTRY_BYTES)
        entries.append(Entry(path_label([name]), entry, room))
        if (left := left - min(size_of(entry, ENTRY_BYTES), ENTRY_BYTES)) <= 0:
            break
    return entries


def _follow(value: Any, places: list[int]) -> tuple[Any, list[str | int]]:
    """The part that these positions lead to, and their names. A key could be too long for a URL."""
    names = []
    for place in places:
        found = _named(value, place, 1) if isinstance(value, dict | list) else []
        if not found:
            raise NotFound(_("This is not a valid address."))
        [(name, value)] = found
        names.append(name)
    return value if isinstance(value, str | dict | list) else json.dumps(value), names


def _named(value: Any, start: int, most: int) -> list[tuple[str | int, Any]]:
    if isinstance(value, list):
        return list(enumerate(value[start : start + most], start))
    fields = islice(value.items(), start, start + most)
    return [(column_text(name, LONGEST_NAME), entry) for name, entry in fields]


def _number(text: str) -> int:
    if not (text.isdecimal() and len(text) < 12):
        raise NotFound(_("This is not a valid address."))
    return int(text)


def _address(request: HttpRequest, places: list[int], start: int = 0) -> str:
    query = request.GET.copy()
    query[PATH], query[START] = ".".join(map(str, places)), str(start + 1)
    return f"?{query.urlencode()}"
