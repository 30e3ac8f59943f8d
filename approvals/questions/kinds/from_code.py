"""A question whose answers were read from its node's code, as its payload gave none that fit."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _

from approvals.questions import words
from approvals.questions.base import NOTHING, Action, Asked, Question, with_actions
from approvals.questions.expected import Option, buttons, fill_in, in_other_words, part_at, way_for
from approvals.questions.helpers import as_given, long_text, prompt_of
from approvals.questions.kinds.choice import CHOICE
from approvals.questions.kinds.open import read_open
from approvals.questions.markdown import menu_in
from workflows.graphs.answers.expectation import Expectation
from workflows.lib.values import jsonable

NAME = "from_code"
EMPTY_ALLOWED = re.compile(r"press enter|leave \w* ?(blank|empty)|回车|留空", re.IGNORECASE)
TYPES = {str: "text", bool: "boolean"}


def with_answers_from_code(asked: Asked, shown: Question) -> Question | None:
    """`shown` is how the payload alone reads. Programs may still send its actions."""
    if not (expects := asked.expects):
        return None
    if not (actions := _actions(asked, expects)):
        if shown.unlisted or "text" not in expects["takes"]:
            return None
        actions = [Action("reply", _("Reply"), as_given, long_text(_("Your reply")))]
    unlisted = (*shown.unlisted, *shown.actions)
    if shown.kind == CHOICE.name:
        if expects["keeps_other"] and not _describe_literals(shown.actions, expects):
            taken = {each.name for each in actions}
            actions[:0] = [a for a in shown.actions if a.name not in taken and a.tone == "neutral"]
        else:
            shown = read_open(asked)  # The options are no buttons now, so they must be shown.
    return replace(with_actions(shown, NAME, actions), unlisted=unlisted)


def _describe_literals(options: Sequence[Action], expects: Expectation) -> bool:
    """Whether they are instructions, such as "'ok' if it is right", and no answers themselves."""
    used = {word for each in options for word in re.findall(r"\w+", each.label.casefold())}
    return any(words.word(way["value"]) in used for way in expects["values"])


def fits(question: Question, expects: Expectation) -> bool:
    """Whether the code would understand the question's own buttons."""
    sent = [jsonable(each.resume(NOTHING)) for each in question.actions if each.schema is None]
    if any(type(each) in TYPES and TYPES[type(each)] not in expects["takes"] for each in sent):
        return False
    if "false" in expects["refuses"] and any(each is False for each in sent):
        return False
    if expects["key"] and sent and all(type(each) in TYPES for each in sent):
        return True  # The code takes a plain value as well as an object.
    found = [part_at(each, expects["key"]) for each in sent]
    if expects["is_tested"] and all(isinstance(each, bool) for each in found):
        return True
    heard = [way["value"] for each in found if (way := way_for(expects, each))]
    wanted = [way["value"] for way in expects["values"]]
    misses_its_no = False in map(words.sense, wanted) and False not in map(words.sense, heard)
    if misses_its_no and question.can_reject and not expects["keeps_other"]:
        return False
    if any(map(words.sense, wanted)):
        return any(map(words.sense, heard)) or (bool(heard) and len(heard) == len(found))
    # Code that only looks out for a no would take any other value for a yes.
    has_a_no = any(words.sense(each) is False for each in found)
    return bool(heard) or not wanted or (expects["keeps_other"] and not has_a_no)


def options_in(expects: Expectation) -> list[Option]:
    return [_option(each, expects["key"]) for each in _offered(expects)]


def _actions(asked: Asked, expects: Expectation) -> list[Action]:
    has_no_words = all(isinstance(way["value"], bool) for way in expects["values"])
    if expects["is_tested"] and has_no_words and EMPTY_ALLOWED.search(prompt_of(asked.payload)[0]):
        # Here True would stand for an objection.
        empty = buttons(asked, [Option("", expects["key"], "none", _("Nothing to add"))])
        return [
            *empty,
            replace(in_other_words(expects, empty), label=_("Reply"), may_pass_for_yes=False),
        ]
    if options := options_in(expects):
        if expects["keeps_other"]:
            menu = menu_in(prompt_of(asked.payload)[0])
            options[:0] = [Option(w, expects["key"]) for w in menu if not way_for(expects, w)]
        actions = buttons(asked, options)
        is_flag = all(isinstance(each.value, bool) for each in options)
        takes_words = expects["keeps_other"] and not (is_flag and not expects["other_is_content"])
        # With one button alone, nobody could take the code's `else`.
        is_only_way_out = len(actions) == 1 and ("text" in expects["takes"] or expects["key"])
        if (takes_words or is_only_way_out) and "text" not in expects["refuses"]:
            actions.append(in_other_words(expects, actions))
        return actions
    if expects["other"]["fields"] and "text" not in expects["takes"]:
        return [fill_in(asked, expects["other"]["fields"])]
    if expects["type"] == "number" and "boolean" in expects["takes"]:
        number = {"type": "number", "title": _("Your answer")}
        return [Action("answer", _("Send"), as_given, number, is_main=True)]
    return []


def _offered(expects: Expectation) -> list[Any]:
    """The literals, with one word for each yes or no, and with the side that `else` stands for."""
    alike: dict[Any, list[Any]] = {}
    for number, way in enumerate(expects["values"]):
        sense = words.sense(way["value"])
        among = way["group"] if way["is_only_a_way"] or sense is not None else f"{number}"
        alike.setdefault((among, None if way["is_only_a_way"] else sense), []).append(way["value"])
    values = [min(each, key=_clarity) for each in alike.values()]
    if expects["is_tested"] and not any(map(words.sense, values)) and not expects["keeps_other"]:
        values += [each for each in (True, False) if not way_for(expects, each)]
    yeses, noes = ([v for v in values if words.sense(v) is side] for side in (True, False))
    if yeses and (yes := way_for(expects, yeses[0])) and yes["group"] == expects["other"]["group"]:
        yeses = [True]  # As in `answer == "yes" or answer`, where any word at all is a yes.
    # Where any other text is content, a word that we made up would be published or acted on.
    if yeses and not noes and (isinstance(yeses[0], bool) or not expects["other_is_content"]):
        changes = any(
            f["type"] == "number" or f["default_from"] for f in expects["other"]["fields"]
        )
        values.append("edit" if changes and isinstance(yeses[0], str) else words.opposite(yeses[0]))
    elif noes and not yeses and (isinstance(noes[0], bool) or not expects["keeps_other"]):
        values.insert(0, words.opposite(noes[0]))
    known = [v for v in values if way_for(expects, v) or _is_taken(v, expects)]
    return sorted(known, key=lambda v: not words.sense(v))


def _is_taken(made_up: Any, expects: Expectation) -> bool:
    name = words.word(made_up) if isinstance(made_up, bool) else "text"
    return made_up is not None and name not in expects["refuses"]


def _clarity(value: Any) -> tuple[bool, ...]:
    """Among words that mean the same: "approve" before "yes", and "yes" before "y"."""
    is_plain = words.word(value) in ("yes", "no")
    return words.tone_of(value) == "neutral", not is_plain, words.sense(value) is None


def _option(value: Any, key: list[str | int]) -> Option:
    if not (key and isinstance(value, bool)):
        return Option(value, key)
    flag = str(key[-1]).removeprefix("is_")
    if words.tone_of(flag) == "approve":
        return Option(value, key, name="approve" if value else "reject")
    label = "" if words.sense(flag) else f"{words.worded(flag)}: {words.worded(value)}"
    return Option(value, key, label=label)
