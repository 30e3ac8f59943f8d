"""Reads the options that a payload lists, however its author wrote them."""

from collections.abc import Mapping
from typing import Any

from approvals.questions.expected import Option, way_for
from approvals.questions.helpers import one_line
from approvals.questions.tool_calls import summarise
from workflows.graphs.answers.expectation import Expectation

LISTS = (
    *("options", "choices", "actions", "allowed_actions", "available_actions", "allowed_decisions"),
    *("allowed_responses", "valid_responses", "valid_options", "allowed_values", "allowed"),
)
IDS = ("value", "id", "action", "key", "decision", "name")
LABELS = ("label", "title", "text", "name")
HELPS = ("description", "help", "hint")
SCALARS = (str, int, float, bool)
# Past this, options are better picked from a list than from buttons.
MOST_BUTTONS = 200


def listed_in(fields: dict[str, Any]) -> str | None:
    """The key under which an object lists options."""
    return next((key for key in LISTS if _is_listing(key, fields.get(key))), None)


def options_of(listed: Any, originals: Any, expects: Expectation | None = None) -> list[Option]:
    """`originals` are the same options as the graph gave them, for sending one back whole."""
    key = _where(expects)
    if isinstance(listed, dict):
        return [Option(name, key, help=one_line(text)) for name, text in listed.items()]
    if not isinstance(listed[0], dict):
        return [Option(each, key) for each in {repr(each): each for each in listed}.values()]
    sent = _field_to_send(listed, expects)
    named = sent or _unique(listed, [*IDS, *LABELS, *listed[0]])
    return [
        Option(
            each[sent] if sent else _whole(each, original, expects),
            key if sent else (),
            name=each[named] if named else f"option-{number}",
            label=_label(each, named),
            help=_first_text(each, HELPS),
        )
        for number, (each, original) in enumerate(zip(listed, originals, strict=True), 1)
    ]


def _whole(option: dict[str, Any], original: Any, expects: Expectation | None) -> Any:
    """Code that reads an object's keys was written for a client that sends JSON."""
    reads_keys = expects and (expects["key"] or expects["other"]["fields"])
    return option if reads_keys and not isinstance(original, Mapping) else original


def is_only_wording(listed: Any) -> bool:
    """Whether the buttons say all that the list does, so that it need not be shown too."""
    objects = [each for each in listed if isinstance(each, dict)]
    return all(each.keys() <= {*IDS, *LABELS, *HELPS} for each in objects)


def _is_listing(key: str, listed: Any) -> bool:
    if not isinstance(listed, list | dict) or not 0 < len(listed) <= MOST_BUTTONS:
        return False
    if isinstance(listed, dict):
        return all(isinstance(each, str) for each in listed.values())
    if all(isinstance(each, dict) and each for each in listed):
        # "actions" that have arguments are things that the agent means to do, and no answers.
        return "actions" not in key or (is_only_wording(listed) and bool(_unique(listed, IDS)))
    return all(isinstance(each, SCALARS) and str(each).strip() for each in listed)


def _where(expects: Expectation | None) -> list[str | int]:
    """Where in its answer the code looks for the option."""
    if not expects or expects["key"] or expects["takes"]:
        return expects["key"] if expects else []
    return next((each["path"] for each in expects["other"]["fields"]), [])


def _field_to_send(listed: list[dict[str, Any]], expects: Expectation | None) -> str | None:
    """None where the whole object is sent."""
    usual = _unique(listed, IDS if is_only_wording(listed) else ("value",))
    if expects is None:
        return usual
    for name in (name for name in listed[0] if _unique(listed, [name])):
        if any(way_for(expects, each[name]) for each in listed):
            return name
    read = [each["path"][0] for each in expects["other"]["fields"]] + expects["key"][:1]
    if read and all(name in listed[0] for name in read):
        return None
    return _unique(listed, (*IDS, *LABELS)) if read or expects["type"] == "text" else usual


def _unique(listed: list[dict[str, Any]], names: Any) -> str | None:
    """The first of these fields that tells each option from the others."""
    for name in names:
        values = [each.get(name) for each in listed]
        if all(isinstance(each, SCALARS) for each in values) and len({*values}) == len(values):
            return str(name)
    return None


def _label(option: dict[str, Any], named: str | None) -> str:
    """Empty if its name says all."""
    if text := _first_text(option, LABELS):
        return text
    rest = {key: value for key, value in option.items() if key not in HELPS}
    # The page shows every field, so the button needs only enough to tell it from the others.
    is_short = len(rest) <= 2 or not isinstance(rest.get(named or ""), str)
    return summarise(rest or option) if is_short and list(rest) != [named] else ""


def _first_text(option: dict[str, Any], names: tuple[str, ...]) -> str:
    return next((one_line(option[n]) for n in names if isinstance(option.get(n), str)), "")
