"""Small pieces of the inbox's templates."""

from typing import Any

from django import template
from django.template import Context
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext

from approvals import conf
from approvals.config.foresight import cautions_for, effect_of
from approvals.display.last_answer import answers_to
from approvals.display.room import BYTES, current_room
from approvals.display.sentences import policy_sentence
from approvals.inbox.filters import DECIDED, MOST_TYPED, PRIORITIES, SORTS, Listing
from approvals.inbox.hidden_results import payload_for
from approvals.inbox.quorum import proposal_of
from approvals.inbox.undo import latest_undoable
from approvals.models import Approval, Decision
from approvals.models.rules import Rule
from approvals.policies.reasons import listed_for
from approvals.questions import KINDS, NOTHING, kind_of
from approvals.questions.helpers import one_line
from approvals.questions.tool_calls import summarise
from approvals.questions.verdicts import stopped_first, verdicts_of
from approvals.runs.imports import visible_batches
from approvals.search.texts import OUTCOMES
from approvals.templatetags.hitl_details import details
from workflows.db.user_model import User
from workflows.graphs import registry
from workflows.lib import strict_json
from workflows.lib.values import column_text

register = template.Library()
register.filter(policy_sentence)
register.filter(cautions_for)
register.filter(effect_of)

MOST_BATCHES = 20


@register.simple_tag(takes_context=True)
def question_body(context: Context) -> SafeString:
    """In its kind's template. If that overflows the room, as thousands of calls do, as details."""
    room = current_room()
    left, shortened = room.left, list(room.shortened)
    assert context.template is not None
    html = context.template.engine.select_template(context["body_template"]).render(context)
    if len(html.encode()) <= 2 * BYTES:
        return html
    room.left, room.shortened = left, shortened
    return details(payload_for(context["user"], context["approval"]))


@register.simple_tag
def is_shown_in_part() -> bool:
    """Whether anything that the page has drawn so far was shortened."""
    return bool(current_room().shortened)


@register.filter
def equals(one: object, other: object) -> bool:
    return one == other


@register.filter
def within(approval_id: object, listing: Listing) -> str:
    """The argument of a region whose links must keep the list's filters."""
    return f"{approval_id}{listing.suffix}"


@register.filter
def in_a_line(value: Any) -> str:
    if isinstance(value, dict) and value:
        return summarise(value)
    return one_line(value if isinstance(value, str) else strict_json.dumps(value))


@register.filter
def answer_line(approval: Approval) -> str:
    """The value that is proposed, or that took effect. Lists never quote a tool's result."""
    answer = proposal_of(approval)
    if not answer or answer.value is NOTHING or kind_of(approval.kind).hides_result:
        return ""
    if approval.status == Approval.Status.CANCELLED:
        return ""
    # Reading the question costs a query, and only a list can be the answer to a batch.
    if isinstance(answer.value, list):
        verdicts = stopped_first(verdicts_of(approval.question, answer.action, answer.value))
        if verdicts:
            line = one_line("; ".join(f"{each.words}: {each.line}" for each in verdicts))
            return format_html('<span class="verdicts-line">{}</span>', column_text(line))
    return in_a_line(answer.value)


@register.inclusion_tag("hitl/inbox/filters.html", takes_context=True)
def filters(context: Context, listing: Listing, path: str, closed: bool = False) -> dict[str, Any]:
    return {
        "listing": listing,
        "path": path,
        "closed": closed or listing.view == DECIDED,
        "workflows": sorted({*registry.workflows(), listing.workflow} - {""}),
        "priorities": [(name, priority.label) for name, priority in PRIORITIES.items()],
        "kinds": sorted((gettext(kind.label), kind.name) for kind in KINDS.values()),
        "batches": _batches(context["user"], listing.batch),
        "outcomes": [(name, gettext(label)) for name, label in OUTCOMES.items()],
        "sorts": list(SORTS.items()),
        "most_typed": MOST_TYPED,
    }


def _batches(user: User, chosen: str) -> dict[str, str]:
    """The names of the latest imports that this person may see, and of the one in the address."""
    visible = visible_batches(user).exclude(confirmed_at=None).values_list("pk", "name")
    names = {str(key): name for key, name in visible[:MOST_BATCHES]}
    if chosen and chosen not in names:
        # A reviewer may follow a link to an import's items, but may not see the import itself.
        _key, names[chosen] = visible.filter(pk=chosen).first() or (None, gettext("One import"))
    return names


@register.inclusion_tag("hitl/inbox/last.html", takes_context=True)
def last_answer(context: Context, in_inbox: bool = True) -> dict[str, Any]:
    """The strip of the answer that the view names, or else of one that can still be undone."""
    user, shown = context["user"], context.get("approval")
    last, answers = context.get("last"), context.get("answers")
    # An item that stays open after its answer shows its own Undo. An earlier answer's strip could
    # be taken for this one's.
    if not (last or answers or context.get("stays")) and conf.UNDO_SECONDS.value:
        items = latest_undoable(user)
        if len(items) == 1 and in_inbox:
            # An open item has buttons of its own.
            last = None if items[0] == shown else items[0].pk
        elif items:
            answers = answers_to(user, items)
    given = {name: context.get(name) for name in ("user", "listing", "csrf_token")}
    return given | {"last": last, "answers": answers, "elsewhere": not in_inbox}


@register.filter
def stage_label(rule: Rule) -> str:
    return rule.name or gettext("Stage %(number)d") % {"number": rule.stage}


@register.filter
def counted_under(vote: Decision) -> str:
    """Its stage and group, where a policy asked for them."""
    places = [each for each in vote.counted or [] if each["policy"]]
    stages = (
        e["name"] or (e["stage"] and gettext("Stage %(number)d") % {"number": e["stage"]})
        for e in places
    )
    return ", ".join(dict.fromkeys(filter(None, [*stages, *(each["group"] for each in places)])))


@register.inclusion_tag("hitl/inbox/reasons.html")
def reasons(workflow: str) -> dict[str, Any]:
    return {"reasons": listed_for(workflow)}


@register.inclusion_tag("hitl/inbox/reasons.html")
def shared_reasons(items: list[Approval]) -> dict[str, Any]:
    """Those that every one of these items can be given."""
    first, *others = map(listed_for, {each.workflow for each in items})
    return {"reasons": [each for each in first if all(each in listed for listed in others)]}
