"""Words one person's notices as one message."""

from dataclasses import dataclass
from email.utils import parseaddr

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.core.validators import validate_email
from django.db.models import Max, Min, QuerySet
from django.template.loader import render_to_string
from django.utils import dateformat, timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from approvals.delivery.links import base_url, path_to
from approvals.delivery.models import Mailbox, Notice
from approvals.delivery.wording import is_edited, one_line
from approvals.inbox.quorum import proposal_of
from approvals.models import Approval
from approvals.questions import kind_of
from approvals.questions.verdicts import stopped_first, verdicts_of
from approvals.users import accounts
from approvals.users.locale import Locale
from workflows.db.user_model import User
from workflows.lib.money import money

Kind = Notice.Kind
MOST_LISTED = 25


@dataclass(frozen=True)
class Entry:
    heading: str
    title: str
    facts: list[tuple[str, str]]
    path: str


def compose(user: User, notices: QuerySet[Notice]) -> EmailMultiAlternatives | None:
    noted = Mailbox.objects.filter(user=user).values_list("language", "time_zone").first()
    with (Locale(*noted) if noted and all(noted) else Locale.default()).active():
        return _message(user, notices)


def _message(user: User, notices: QuerySet[Notice]) -> EmailMultiAlternatives | None:
    about = notices.values("approval").annotate(top=Max("kind"), first=Min("pk"))
    listed = list(about.order_by("-top", "approval__priority", "first")[:MOST_LISTED])
    items = Approval.objects.select_related("run").defer("run__state", "run__input", "search")
    found = items.prefetch_related("decisions").in_bulk(row["approval"] for row in listed)
    entries = [_entry(Kind(row["top"]), found[row["approval"]]) for row in listed]
    if not entries:
        return None
    validate_email(address := accounts.email_of(user))

    count = about.count()
    if count == 1:
        subject = f"{entries[0].heading}: {entries[0].title}"
    else:
        subject = _("Updates on %(count)d items") % {"count": count}
    context = {"entries": entries, "more": count - len(entries), "base": base_url()}
    context["inbox"] = path_to("hitl:inbox")
    # The same on a retry, so that a mail program can drop the second copy.
    content = f"{user.pk} {count} {listed}"
    identity = salted_hmac("message-id", content, algorithm="sha256").hexdigest()[:32]
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    message = EmailMultiAlternatives(
        # A mail program would decode "=?…?=" into whatever it hides.
        "[HITL Desk] " + one_line(subject, 150).replace("=?", "= ?"),
        render_to_string("hitl/emails/notices.txt", context),
        to=[address],
        headers={
            "Message-ID": f"<{identity}@{domain.encode('idna').decode()}>",
            "Auto-Submitted": "auto-generated",
            "X-Auto-Response-Suppress": "All",
        },
    )
    message.attach_alternative(render_to_string("hitl/emails/notices.html", context), "text/html")
    return message


def _entry(kind: Notice.Kind, item: Approval) -> Entry:
    """One item's part of the message. It uses only list columns, which hold no tool's result."""
    facts = [(_("Workflow"), item.workflow)]
    if is_edited(item):
        facts.insert(0, (_("Details"), _("Changed by a reviewer. Open the item to see them.")))
    else:
        amount = item.amount and money(item.amount, item.currency)
        facts = [(_("Amount"), amount), (_("About"), item.shown_summary), *facts]
    if kind >= Kind.DECIDED:
        facts = _outcome(item) + facts
    elif item.due_at:
        due = dateformat.format(timezone.localtime(item.due_at), _("j M Y, H:i T"))
        facts.append((_("Due"), due))
    if kind in (Kind.ASKED, Kind.REPLIED):
        said = item.comments.filter(kind="question" if kind == Kind.ASKED else "reply").last()
        facts[:0] = [(said.by, said.text)] if said else []
    if kind == Kind.STUCK:
        words = _("%(status)s. The decision is kept, and an admin can retry the run.")
        facts.insert(0, (_("Run"), words % {"status": item.run.get_status_display()}))
    shown = [(name, one_line(text, 500)) for name, text in facts if text]
    title = one_line(item.shown_title, 200)
    return Entry(str(kind.label), title, shown, path_to("hitl:item", item.pk))


def _outcome(item: Approval) -> list[tuple[str, str]]:
    if not (counted := item.backers):
        return []
    first = counted[0]
    facts = [
        (_("Decision"), first.shown_label),
        (
            _("By"),
            ", ".join(
                each.by or _("the system, at the deadline") for each in counted if not each.idle
            ),
        ),
    ]
    if kind_of(item.kind).hides_result:  # A reviewer's words may quote the result.
        return facts
    if first.tone == "reject" and isinstance(first.value, str):
        facts.append((_("Reason"), first.value))
    # Only a list can be the answer to a batch, and reading the question costs a query.
    if (answer := proposal_of(item)) and isinstance(answer.value, list):
        verdicts = stopped_first(verdicts_of(item.question, answer.action, answer.value))
        for each in verdicts[:MOST_LISTED]:
            facts.append((each.words, each.line))
            facts += [(_("Reason"), each.said)] if each.action.name == "reject" else []
    return facts + [(_("Comment"), each.comment) for each in counted]
