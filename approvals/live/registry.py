"""A region is a function and a template. Pages, the socket and polling all draw it from here.

`{% live "run" run.pk %}` puts the region `run:<id>` in a page. It calls the function registered
as "run" with the viewer and the text after the colon, and renders templates/hitl/live/run.html.
Keep forms out of regions: a push would replace what someone is typing.
"""

import hashlib
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from approvals.display.room import Room, inside, link_from
from approvals.inbox.shared_reads import shared
from workflows.db.user_model import User
from workflows.errors import Invalid, NotFound, Refused

MAX_REGIONS = 20
MAX_NAME_LENGTH = 2500


@dataclass(frozen=True)
class Content:
    context: dict[str, Any]
    # The topics on which a change to this content is announced.
    topics: list[str]
    # The least time between two pushes. The first one goes at once.
    rest_seconds: float = 0.3
    # Readers in one round whose content has an equal `look` share one rendering of it.
    look: Hashable | None = None


@dataclass(frozen=True)
class Drawn:
    html: str
    topics: list[str] = field(default_factory=list)
    rest_seconds: float = 0.3

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.html.encode()).hexdigest()[:16]


Source = Callable[[User, str], Content]
_sources: dict[str, Source] = {}
_lists: set[str] = set()


def region(kind: str, *, is_list: bool = False) -> Callable[[Source], Source]:
    """Register a region. Its function must check access, as the browser chooses the argument.

    `is_list` is for a region that changes on many pages at once. See `batched_render`.
    """

    def register(source: Source) -> Source:
        _sources[kind] = source
        if is_list:
            _lists.add(kind)
        return source

    return register


def is_list(name: str) -> bool:
    return name.partition(":")[0] in _lists


def draw(user: User, name: str, **extra: Any) -> Drawn:
    kind, _colon, argument = name.partition(":")
    try:
        if kind not in _sources:
            raise NotFound(_("This part of the page is out of date. Reload the page."))
        content = _sources[kind](user, argument)
    except Refused as error:
        return Drawn(render_to_string("hitl/live/refused.html", {"message": str(error)}))
    locale = (translation.get_language(), timezone.get_current_timezone_name())

    def render() -> Drawn:
        context = {"viewer": user, "locale": locale} | content.context | extra
        with inside(Room(lambda value: link_from(_address_of(name))(value))):
            html = render_to_string(f"hitl/live/{kind}.html", context)
        return Drawn(html.strip(), content.topics, content.rest_seconds)

    if content.look is None:
        return render()
    return shared(("drawn", name, locale, content.look, *extra.items()), render)


def _address_of(name: str) -> str:
    """Where the region is drawn by itself, as when a page polls."""
    return f"{reverse('hitl:live')}?{urlencode({name: ''})}"


def changed(drawn: Mapping[str, Drawn], shown: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """What to send to a page that shows these digests."""
    return {
        name: {"html": each.html, "digest": each.digest}
        for name, each in drawn.items()
        if each.digest != shown[name]
    }


def read_shown(shown: object) -> dict[str, str]:
    """A page's own account of its regions: the digest of each, by name."""
    if (
        isinstance(shown, dict)
        and len(shown) <= MAX_REGIONS
        and all(len(name) <= MAX_NAME_LENGTH and type(shown[name]) is str for name in shown)
    ):
        return shown
    raise Invalid(_("Name at most %(most)d regions, each with a digest.") % {"most": MAX_REGIONS})


def as_id(argument: str) -> UUID:
    try:
        return UUID(argument)
    except ValueError:
        raise NotFound(_("This is not a valid address.")) from None
