"""Tool calls under review, alone or in a batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.questions.base import NOTHING, Action, Asked, Batch, Question, pick
from approvals.questions.helpers import editing_schema, long_text, money_in, one_line, replacing
from workflows.errors import Invalid, Problem
from workflows.lib import strict_json
from workflows.lib.json_schema import Schema
from workflows.lib.values import jsonable, keep_types

# Reads one decision object of a batch as an action's name and its value.
DecisionReader = Callable[["Call", dict[str, Any]], tuple[str, Any]]


@dataclass(frozen=True)
class Call:
    name: str
    args: dict[str, Any]
    description: str
    # Each resumes with the decision object for this call alone.
    actions: tuple[Action, ...]
    details: dict[str, Any] = field(default_factory=dict)

    def offers(self, name: str) -> bool:
        return any(action.name == name for action in self.actions)

    def decision(self, action: str, value: Any = NOTHING) -> Any:
        """This call's entry in the value of a batch's `submit`. Raises `Invalid`."""
        return pick(self.actions, action).answer(value)

    def edited_args(self, edit: Any, name_key: str) -> Any:
        """The arguments in `{name_key: tool, "args": …}`."""
        if not isinstance(edit, dict) or set(edit) != {name_key, "args"}:
            raise Invalid(_("An edit holds “%(key)s” and “args”.") % {"key": name_key})
        if edit[name_key] != self.name:
            raise Invalid(_("An edit cannot change which tool is called."))
        return edit["args"]


def edit_action(
    asked: Asked,
    name: str,
    args: dict[str, Any],
    where: Sequence[str | int],
    wrap: Callable[[Any], Any],
    schema: Schema | None = None,
) -> Action:
    """Edits the arguments at `where` in the payload. `wrap` makes the resume value from them."""
    original, declared = asked.original(*where), schema or asked.tools.get(name)

    def resume(edited: dict[str, Any]) -> Any:
        # A tool ignores an argument that it does not take, so a misspelt edit would be lost.
        if declared and "properties" in declared and not declared.get("additionalProperties"):
            unknown = edited.keys() - declared["properties"].keys() - args.keys()
            if faults := [
                Problem((key,), _("The tool takes no such argument.")) for key in unknown
            ]:
                raise Invalid(faults)
        return wrap(keep_types(edited, original))

    return Action(
        "edit",
        _("Edit and approve"),
        resume,
        declared or editing_schema(args, original),
        initial=args,
        rewrite=replacing(*where),
    )


def call_question(kind: str, call: Call, actions: Sequence[Action], details: Any) -> Question:
    return Question(
        kind=kind,
        title=_("Run %(tool)s?") % {"tool": call.name},
        summary=summarise(call.args),
        parts={"calls": [call]},
        details=details,
        actions=tuple(actions),
        **money_in(call.args),
    )


def batch_question(
    kind: str,
    calls: Sequence[Call],
    read_decision: DecisionReader,
    wrap: Callable[[list[Any]], Any],
    details: Any,
) -> Question:
    """`approve` and `reject` decide all calls alike, and `submit` each by itself."""

    def one_by_one(decisions: list[dict[str, Any]]) -> Any:
        answers, faults = [], []
        for index, (call, decision) in enumerate(zip(calls, decisions, strict=True)):
            try:
                answers.append(call.decision(*read_decision(call, decision)))
            except Invalid as error:
                faults += [Problem((index, *each.path), each.message) for each in error.problems]
        if faults:
            raise Invalid(faults)
        return wrap(answers)

    def each_decided(decisions: list[dict[str, Any]]) -> list[tuple[Call, str, Any]]:
        return [(c, *read_decision(c, d)) for c, d in zip(calls, decisions, strict=True)]

    def edits(payload: Any, decisions: list[dict[str, Any]]) -> Any:
        for call, name, value in each_decided(decisions):
            if rewrite := pick(call.actions, name).rewrite:
                payload = rewrite(payload, value)
        return payload

    def approve_all(value: Any) -> Any:
        return wrap([call.decision("approve") for call in calls])

    def reject_all(value: Any) -> Any:
        return wrap([call.decision("reject", value) for call in calls])

    count, actions = len(calls), []
    if all(call.offers("approve") for call in calls):
        label = _("Approve") if count == 1 else _("Approve all")
        actions.append(Action("approve", label, approve_all, tone="approve"))
    each: Schema = {
        "type": "object",
        "required": ["type"],
        "properties": {"type": {"type": "string"}},
    }
    schema = {"type": "array", "items": each, "minItems": count, "maxItems": count}
    label = ngettext("Send this decision", "Send these decisions", count)
    actions.append(Action("submit", label, one_by_one, schema, rewrite=edits))
    if all(call.offers("reject") for call in calls):
        label = _("Reject") if count == 1 else _("Reject all")
        reason = long_text(_("Reason")) if pick(calls[0].actions, "reject").schema else None
        actions.append(Action("reject", label, reject_all, reason, required=False, tone="reject"))

    money = [found for call in calls if (found := money_in(call.args))["amount"] is not None]
    batch = Batch(
        rejects=lambda decisions: [name == "reject" for _c, name, _v in each_decided(decisions)],
        amounts=[(found["currency"], found["amount"]) for found in money],
        read=each_decided,
    )
    if count == 1:
        return replace(call_question(kind, calls[0], actions, details), batch=batch)
    title = ngettext("Run %(count)d tool call?", "Run %(count)d tool calls?", count)
    currencies = {found["currency"] for found in money}
    return Question(
        kind=kind,
        title=title % {"count": count},
        summary=", ".join(call.name for call in calls),
        parts={"calls": list(calls)},
        batch=batch,
        details=details,
        actions=tuple(actions),
        amount=sum((a for _, a in batch.amounts), Decimal()) if len(currencies) == 1 else None,
        currency=currencies.pop() if len(currencies) == 1 else "",
    )


def respelt(calls: Sequence[Call], read_decision: DecisionReader, decisions: Any) -> list[Any]:
    """A client's decision objects, as the calls' own actions would make them."""
    if not (isinstance(decisions, list) and len(decisions) == len(calls)):
        raise Invalid(_("Send one decision for each tool call, in a list."))
    if not all(isinstance(each, dict) and isinstance(each.get("type"), str) for each in decisions):
        raise Invalid(_("Each decision is an object with a “type”."))
    pairs = zip(calls, decisions, strict=True)
    return [jsonable(call.decision(*read_decision(call, each))) for call, each in pairs]


def only_keys(decision: dict[str, Any], *allowed: str) -> None:
    """A key that we dropped could be an edit that its sender believes was made."""
    if extra := sorted(set(decision) - {"type", *allowed}):
        words = {"type": decision["type"][:80], "key": extra[0][:80]}
        raise Invalid(_("A decision of type “%(type)s” has no “%(key)s”.") % words)


def summarise(args: dict[str, Any]) -> str:
    shown = (
        f"{key}: {value if isinstance(value, str) else strict_json.dumps(value)}"[:200]
        for key, value in list(args.items())[:10]
    )
    return one_line(" · ".join(shown))
