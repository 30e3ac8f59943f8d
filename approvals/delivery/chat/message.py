"""Words a channel's notices as one message, in which nobody's text can mention, link or format."""

import re
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Max, Min, QuerySet
from django.utils.translation import gettext as _

from approvals.delivery.links import base_url, path_to
from approvals.delivery.models import ChatNotice
from approvals.delivery.wording import is_edited, one_line
from approvals.models import Approval
from approvals.questions.labels import workflow_label
from workflows.lib.money import money
from workflows.models import Run

MOST_LISTED = 10
LONGEST_TITLE = 100
# WeCom's limit, which is the lowest, is 2,048.
MOST_BYTES = 2000
# Each service has its own marks for mentions, links and placeholders. These only look like them.
LOOKALIKES = str.maketrans("@<>&[]{}", "＠‹›＆［］｛｝")
# All of them make a link of what looks like an address.
DOT_OF_A_HOST = re.compile(r"(?<=\w)\.(?=[^\W\d_]{2}|\d+\.\d)")


@dataclass(frozen=True)
class Line:
    text: str
    # Only ever one of our own pages, which asks its visitor to sign in.
    link: str = ""


def compose(notices: QuerySet[ChatNotice]) -> list[Line]:
    """Empty if there are none. It is in the active language."""
    about = notices.values("run", "approval").annotate(top=Max("kind"), first=Min("pk"))
    listed = list(about.order_by("-top", "approval__priority", "first")[:MOST_LISTED])
    base, count = base_url(), about.count()
    lines = [_line(row["top"], row["run"], row["approval"], base) for row in listed]
    while lines and len(as_text(_framed(lines, count, base)).encode()) > MOST_BYTES:
        lines.pop()
    return _framed(lines, count, base) if count else []


def test_message() -> list[Line]:
    words = _("This is a test. Items that need this channel will appear here.")
    return _framed([Line(words, _link(base_url(), path_to("hitl:inbox")))], 1, "")


def as_text(lines: list[Line]) -> str:
    return "\n".join(part for line in lines for part in (line.text, line.link) if part)


def inert(text: str) -> str:
    plain = one_line(text, LONGEST_TITLE).translate(LOOKALIKES).replace("://", ":⁄⁄")
    return DOT_OF_A_HOST.sub("․", plain)


def _framed(lines: list[Line], count: int, base: str) -> list[Line]:
    """It always begins with our name, for a robot that is set to require a keyword."""
    more = _("And %(count)d more") % {"count": count - len(lines)}
    last = [Line(more, _link(base, path_to("hitl:inbox")))] * (count > len(lines))
    return [Line("HITL Desk"), *lines, *last]


def _line(kind: int, run_id: UUID, item_id: UUID | None, base: str) -> Line:
    heading = ChatNotice.Kind(kind).label
    if item_id is None:
        run = Run.objects.brief().filter(pk=run_id).get()
        parts = [workflow_label(run.workflow), str(run), run.get_status_display()]
        path = path_to("hitl:run", run_id)
    else:
        item = Approval.objects.defer("search").filter(pk=item_id).get()
        amount = money(item.amount, item.currency) if item.amount else ""
        parts = [item.shown_title, _("Changed by a reviewer") if is_edited(item) else amount]
        path = path_to("hitl:item", item_id)
    text = " · ".join(inert(str(part)) for part in parts if part)
    return Line(_("%(heading)s: %(text)s") % {"heading": heading, "text": text}, _link(base, path))


def _link(base: str, path: str) -> str:
    return base and base + path
