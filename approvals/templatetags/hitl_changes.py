"""What an answer says, and what it changes."""

from functools import lru_cache
from typing import Any

from django import template
from django.template import Context
from django.template.loader import render_to_string
from django.utils.formats import number_format
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from approvals.display import text_diff
from approvals.display.room import current_room, fit
from approvals.display.shortening import LONGEST_NAME
from approvals.inbox.hidden_results import is_secret, question_for
from approvals.models import Decision
from approvals.questions import NOTHING, Action, kind_of
from approvals.questions.labels import label
from approvals.questions.verdicts import Verdict, verdicts_of
from approvals.templatetags.hitl_details import details
from workflows.lib import json_diff
from workflows.lib.values import column_text

register = template.Library()

# The unchanged characters that are kept on each side of a change.
AROUND = 200
MOST_CHANGED_FIELDS = 50
# How many characters are compared for each byte of room. Longer texts are shown side by side.
COMPARED_PER_BYTE = 20
# A decided item is drawn again for each few tokens that its run streams.
_compare = lru_cache(maxsize=4)(text_diff.compare)


@register.simple_tag
def diff(before: str, after: str) -> SafeString:
    if before == after:
        return format_html('<p class="absent">{}</p>', _("Nothing is changed."))
    room, length = current_room(), len(before) + len(after)
    if length > COMPARED_PER_BYTE * room.share:
        return _side_by_side(before, after)
    # Comparing takes time, so it uses up room even where it finds little to show.
    room.left -= 2 * length // COMPARED_PER_BYTE
    stretches = [each for piece in _compare(before, after) for each in _stretches(piece)]
    return fit(stretches, _marked, whole={"before": before, "after": after})


register.filter(kind_of)


@register.filter
def rewrite_a_text(changes: Any, kind: str) -> bool:
    """Whether a proposal's changes are those of a question that is one text."""
    if not kind_of(kind).is_one_text or len(changes) != 1:
        return False
    return isinstance(changes[0].before, str) and isinstance(changes[0].after, str)


@register.simple_tag(takes_context=True)
def comment_on(context: Context, decision: Decision) -> str:
    """A comment may quote a result that is hidden from this person."""
    viewer = context.get("viewer") or context["user"]
    return "" if decision.comment and is_secret(viewer, decision.approval) else decision.comment


@register.simple_tag(takes_context=True)
def answer(context: Context, decision: Decision) -> SafeString:
    """A decision's value. An edit is shown against the original, if the viewer may read that."""
    approval, value = decision.approval, decision.value
    if decision.action not in ("edit", "submit"):
        return details(value)
    viewer = context.get("viewer") or context["user"]
    question = question_for(viewer, approval)
    if is_secret(viewer, approval):
        # A replacement may be little else than the result itself.
        return details(question.parts["text"])
    if verdicts := verdicts_of(question, decision.action, value):
        shown = {"verdicts": verdicts, "edits": True}
        return mark_safe(render_to_string("hitl/inbox/kinds/call-answers.html", shown))
    actions = {action.name: action for action in question.actions}
    if decision.action not in actions:
        return details(value)
    return _against(actions[decision.action], value)


@register.simple_tag
def edited_arguments(verdict: Verdict) -> SafeString:
    """With the unchanged ones too, which tell this call from the others."""
    return _against(verdict.action, verdict.value, whole=True)


def _against(action: Action, value: Any, *, whole: bool = False) -> SafeString:
    before = action.initial
    if isinstance(before, str) and isinstance(value, str):
        return diff(before, value)
    if not (isinstance(before, dict) and isinstance(value, dict)):
        return details(value)
    after = action.whole(value)
    changed = {change.path[0] for change in json_diff.changes(before, after)}
    if not (keys := [key for key in before | after if whole or key in changed]):
        return diff("", "")
    if len(keys) > MOST_CHANGED_FIELDS:
        return details(value)
    rows = (
        (
            column_text(label(key), LONGEST_NAME),
            _field(before.get(key, NOTHING), after.get(key, NOTHING))
            if key in changed
            else details(after[key]),
        )
        for key in keys
    )
    inner = format_html_join("", "<div><dt>{}</dt><dd>{}</dd></div>", rows)
    return format_html('<dl class="fields">{}</dl>', inner)


def _field(before: Any, after: Any) -> SafeString:
    if isinstance(before, str) and isinstance(after, str) and len(before) > 40:
        return diff(before, after)
    return _side_by_side(before, after)


def _side_by_side(before: Any, after: Any) -> SafeString:
    sides = [("del", before), ("ins", after)]
    marked = ([_mark(tag, details(value))] for tag, value in sides if value is not NOTHING)
    return format_html('<div class="diff swap">{}</div>', format_html_join(" ", "{}", marked))


def _stretches(piece: text_diff.Piece) -> list[dict[str, str]]:
    """Each is a text under its kind: "del", "ins", "same" or "gap"."""
    if piece.changed:
        sides = [("del", piece.before), ("ins", piece.after)]
        return [{tag: _visible(text)} for tag, text in sides if text]
    text = column_text(piece.after)
    if len(text) <= 3 * AROUND:
        return [{"same": text}]
    count = number_format(len(text) - 2 * AROUND, force_grouping=True)
    gap = _("%(count)s unchanged characters") % {"count": count}
    return [{"same": text[:AROUND]}, {"gap": gap}, {"same": text[-AROUND:]}]


def _marked(stretches: list[Any]) -> SafeString:
    html = []
    for stretch in stretches:
        # A list that was shortened ends in a note of what is left out.
        [(kind, text)] = stretch.items() if isinstance(stretch, dict) else [("gap", stretch)]
        if kind in ("del", "ins"):
            html.append(_mark(kind, text))
        elif kind == "same":
            html.append(escape(text))
        else:
            html.append(format_html('<span class="gap">{}</span>', text))
    return format_html('<div class="diff text">{}</div>', mark_safe("".join(html)))


def _visible(text: str) -> str:
    """A change of line breaks alone would leave no mark."""
    return column_text(text if text.strip() else text.replace("\n", "↵\n"))


def _mark(tag: str, content: str) -> SafeString:
    # Most screen readers pass over <del> and <ins> in silence. The stylesheet gives them these.
    word = _("removed") if tag == "del" else _("added")
    return format_html('<{0} data-word="{1}">{2}</{0}>', tag, word, content)
