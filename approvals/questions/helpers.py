"""The pieces that readers share."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from typing import Any

from django.utils.translation import gettext as _

from approvals.questions.base import NOTHING, Action, Asked, Effect, Question
from approvals.questions.markdown import headline, without_marks
from workflows.errors import Invalid
from workflows.lib.json_schema import Schema, infer

PROMPT_KEYS = (
    *("question", "prompt", "message", "title", "instruction"),
    *("instructions", "query", "task", "msg"),
)
EXACT: Schema = {"anyOf": [{"type": "number"}, {"type": "string"}]}


def has_type(name: str) -> Callable[[Asked], bool]:
    return lambda asked: asked.fields.get("type") == name


def always(resume: Any) -> Callable[[Any], Any]:
    return lambda value: resume


def as_given(value: Any) -> Any:
    return value


def long_text(title: str) -> Schema:
    return {"type": "string", "format": "textarea", "title": title}


def own_words(text: str, *, never: Iterable[str] = ()) -> str:
    """Return a reviewer's text. Refuse it if it is blank, or reads as one of the words `never`."""
    if not (typed := bare(text)):
        raise Invalid(_("Write a few words."))
    for word in never:
        if typed == bare(word):
            message = _("The workflow would read “%(word)s” as another action. Use other words.")
            raise Invalid(message % {"word": word})
    return text


def optional_words(value: Any) -> str:
    return "" if value is NOTHING or not bare(value) else str(value)


def bare(text: str) -> str:
    """Without case, width, spaces or invisible characters."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(char for char in folded if unicodedata.category(char)[0] not in "ZC")


def split(payload: dict[str, Any], **known: type) -> tuple[dict[str, Any], dict[str, Any]]:
    """The known keys that have the expected type, and everything else. Nothing is dropped."""
    parts = {k: payload[k] for k in known if k in payload and isinstance(payload[k], known[k])}
    return parts, {key: value for key, value in payload.items() if key not in parts}


def as_number(value: Any) -> Decimal | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str | Decimal):
        return None
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def exact_amount(value: Any) -> Decimal | None:
    amount = as_number(value)
    printable = amount is not None and abs(amount.adjusted()) < 25 and len(str(amount)) < 35
    return amount if printable else None


def money_in(fields: Any) -> dict[str, Any]:
    """The `amount` and `currency` of a question, where these details name them."""
    fields = fields if isinstance(fields, dict) else {}
    amount, currency = exact_amount(fields.get("amount")), fields.get("currency")
    known = amount is not None and isinstance(currency, str)
    return {"amount": amount, "currency": currency if known else ""}


def editing_schema(value: Any, original: Any) -> Schema:
    """A schema from the value's own types. Decimals and dates are text in its JSON copy."""
    if isinstance(original, Decimal):
        return dict(EXACT)
    if isinstance(original, date) and not isinstance(original, datetime):
        return {"type": "string", "format": "date"}
    schema = infer(value)
    if isinstance(original, dict) and "properties" in schema:
        for key in value.keys() & original.keys():
            schema["properties"][key] = editing_schema(value[key], original[key])
    return schema


def replacing(*path: str | int, merge: bool = False) -> Callable[[Any, Any], Any]:
    """An action's `rewrite`, for an edit of the part of the payload at `path`."""

    def rewrite(payload: Any, value: Any) -> Any:
        if not path:
            return {**(payload or {}), **value} if merge else value
        copy = payload.copy()
        old = copy.get(path[0]) if isinstance(copy, dict) else copy[path[0]]
        copy[path[0]] = replacing(*path[1:], merge=merge)(old, value)
        return copy

    return rewrite


def cancelling(label: str) -> Action:
    """The `reject` of a pause that takes no resume value."""
    reason = long_text(_("Reason"))
    return Action("reject", label, always(Effect.CANCEL_RUN), reason, required=False, tone="reject")


def prompt_of(payload: Any) -> tuple[str, Any]:
    """The words that read as the question, and the rest of the payload."""
    if isinstance(payload, str):
        return payload, None
    for key in PROMPT_KEYS if isinstance(payload, dict) else ():
        parts, rest = split(payload, **{key: str})
        if parts:
            return parts[key], rest
    return "", payload


def title_from(prompt: str, asked: Asked) -> str:
    if not prompt and isinstance(tool := asked.fields.get("tool"), str):
        return one_line(_("Run %(tool)s?") % {"tool": tool})
    return one_line(headline(prompt)[0]) or _("Question from %(node)s") % {"node": asked.node}


def one_line(text: str) -> str:
    return " ".join(text[:1000].split())


def excerpt(markdown: str) -> str:
    """For the queue."""
    return one_line(without_marks(markdown))


def plain_question(
    kind: str, asked: Asked, actions: Iterable[Action], without: Sequence[str] = ()
) -> Question:
    """Its prompt, then the rest of its payload `without` the keys that the actions show."""
    prompt, rest = prompt_of(asked.payload)
    if without:
        rest = {key: value for key, value in rest.items() if key not in without}
    title, body = headline(prompt)
    return Question(
        kind,
        title_from(prompt, asked),
        tuple(actions),
        summary="" if body == title else excerpt(body),
        parts={"prompt": prompt},
        details=rest,
    )
