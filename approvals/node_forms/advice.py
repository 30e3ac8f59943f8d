"""What we can tell an admin about a form: answers to start from, and why it might not work."""

import re
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.inbox.given_forms import own_kind, takes_a_form
from approvals.models import Approval
from approvals.questions import NOTHING, Action, Asked, kind_of, words
from approvals.questions.expected import Option, buttons, part_at, way_for
from approvals.questions.helpers import prompt_of
from approvals.questions.kinds.form import TEXT, filled
from approvals.questions.kinds.from_code import TYPES, options_in
from workflows.graphs import registry
from workflows.graphs.answers.expectation import Expectation
from workflows.graphs.answers.questions import questions_in
from workflows.graphs.structure import node_names
from workflows.lib import strict_json
from workflows.lib.values import jsonable, placed, same

# As in: Type 'go' or **hold**.
QUOTED = re.compile(r"(?<!\w)(\*\*|['\"`])([^\W\d][\w-]{0,29})\1(?!\w)")
MOST_SUGGESTED = 12
MOST_ITEMS_READ = 1000


def suggestions(workflow: str, node: str, item: Approval | None) -> list[dict[str, Any]]:
    """The literals in the node's code. Without any, the item's options, or the words it quotes."""
    known = [item.pause.expects] if item and item.pause.expects else _expected(workflow, node)
    options = [option for each in known for option in options_in(each)]
    found = _as_answers(options)
    for each in (each for each in known if each["keeps_other"] and each["values"]):
        found += [{"name": "other", "label": _("Reply"), "value": placed(each["key"], TEXT)}]
    if item and not kind_of(item.kind).is_unrecognised:
        found = _shown(item) or found
    if item and not found:
        quoted = QUOTED.findall(prompt_of(item.pause.payload)[0][:5000])
        found = _as_answers([Option(word) for _mark, word in quoted])
    return list({each["name"]: each for each in found}.values())[:MOST_SUGGESTED]


def literals(workflow: str, node: str) -> list[str]:
    """What the node's code compares its answers with, as JSON."""
    known = _expected(workflow, node)
    values = (placed(each["key"], way["value"]) for each in known for way in each["values"])
    return list(dict.fromkeys(map(strict_json.dumps, values)))


def warnings_for(form: Any) -> list[str]:
    return warnings(form["workflow"], form["node"] or "", form)


def warnings(workflow: str, node: str, definition: dict[str, Any]) -> list[str]:
    names = {"workflow": workflow, "node": node}
    if not (served := registry.workflows().get(workflow)):
        return [_("No workflow named “%(workflow)s” is served now.") % names]
    if node and not served.needs_key and node not in node_names(served.graph):
        return [_("No node “%(node)s” was found in “%(workflow)s”.") % names]
    known = _expected(workflow, node)
    unheard = [
        _("The code does not seem to expect %(value)s, which “%(label)s” sends.")
        % {"value": strict_json.dumps(each["value"])[:200], "label": each["label"]}
        for each in definition.get("answers", [])
        if known and not any(_is_heard(expects, each) for expects in known)
    ]
    return unheard + _left_out(known, definition) + _left_alone(workflow, node)


def _expected(workflow: str, node: str) -> list[Expectation]:
    served = registry.workflows().get(workflow)
    found = questions_in(served.graph) if served else []
    return [each.expects for each in found if each.expects and node in ("", each.path[-1])]


def _as_answers(options: list[Option]) -> list[dict[str, Any]]:
    distinct = list({strict_json.dumps([each.key, each.value]): each for each in options}.values())
    return _described(buttons(Asked(None), distinct))


def _shown(item: Approval) -> list[dict[str, Any]]:
    """The buttons that the item has now, where a form can say the same."""
    return _described([each for each in item.question.actions if each.name != "submit"])


def _described(actions: list[Action]) -> list[dict[str, Any]]:
    return [
        {
            "name": "other" if each.name == "reply" else each.name,
            "label": each.label,
            **({} if each.tone == "neutral" else {"tone": each.tone}),
            "value": jsonable(each.resume(NOTHING if each.schema is None else TEXT)),
        }
        for each in actions
        if each.schema is None or each.schema.get("type") == "string"
    ]


def _is_heard(expects: Expectation, answer: dict[str, Any]) -> bool:
    value = answer["value"]
    if (kind := TYPES.get(type(value))) and kind not in expects["takes"]:
        return False
    if not expects["values"] or way_for(expects, found := part_at(value, expects["key"])):
        return True
    # Any other value takes the code's `else`, which is right for a refusal or for free text.
    is_text = not same(filled(value, ""), value)
    has_a_yes = any(words.sense(way["value"]) for way in expects["values"])
    is_a_yes = answer.get("tone") == "approve" or bool(words.sense(found))
    return is_text or (not is_a_yes if has_a_yes else answer.get("tone") != "reject")


def _left_out(known: list[Expectation], definition: dict[str, Any]) -> list[str]:
    if len(known) != 1 or "answers" not in definition:
        return []
    [expects] = known
    ways = (
        way_for(expects, part_at(each["value"], expects["key"])) for each in definition["answers"]
    )
    sent = {way["group"] for way in ways if way}
    missing = {w["group"]: w["value"] for w in expects["values"] if w["group"] not in sent}
    return [
        _("No answer sends %(value)s, which the code looks for.")
        % {"value": strict_json.dumps(placed(expects["key"], value))[:200]}
        for value in missing.values()
        if not isinstance(value, bool)
    ]


def _left_alone(workflow: str, node: str) -> list[str]:
    waiting = Approval.objects.pending().filter(
        workflow=workflow, **({"node": node} if node else {})
    )
    items = list(waiting.only("kind", "form", "proposal")[:MOST_ITEMS_READ])
    kinds = [own_kind(each) for each in items]
    voted = sum(each.proposal is not None for each in items)
    fixed = sum(not (takes_a_form(kind) if node else kind_of(kind).is_made_up) for kind in kinds)
    said = []
    if voted:
        message = ngettext(
            "%(count)d waiting item has a vote, and keeps its buttons.",
            "%(count)d waiting items have votes, and keep their buttons.",
            voted,
        )
        said.append(message % {"count": voted})
    if fixed:
        message = ngettext(
            "%(count)d waiting item is of a kind that this form does not replace.",
            "%(count)d waiting items are of a kind that this form does not replace.",
            fixed,
        )
        said.append(message % {"count": fixed})
    return said
