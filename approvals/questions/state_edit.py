"""The action that updates a paused graph's state. `workflows.graphs.state_updates` applies it.

Its value is an update, as a node would return it. Its form shows what people expect in place of
that: the present values, a box for a new message, and the arguments of the calls about to run.
"""

from typing import Any

from django.utils.translation import gettext as _

from approvals.questions import labels
from approvals.questions.base import Action
from approvals.questions.helpers import as_number, long_text
from workflows.lib.json_schema import Schema, infer, problems, resolve
from workflows.lib.values import jsonable, same

# Fields of the form alone. No field of a state has such a name.
MESSAGE, CALLS = "+message", "+calls"


def edit_action(label: str, state: dict[str, Any], takes: dict[str, Any]) -> Action:
    """`takes` is the pause's `expects`."""
    schema, reducers = takes["schema"], takes["reducers"]
    # A reducer would add a field's old value to itself, so such a field starts empty.
    initial = {k: v for k, v in state.items() if k in schema["properties"] and k not in reducers}
    fields = {
        name: _field(each, schema, reducers.get(name), initial, name)
        for name, each in schema["properties"].items()
        if reducers.get(name) != "messages"
    }
    if reducers.get("messages") == "messages":
        if calls := _by_title(next_calls(state)):
            initial[CALLS], fields[CALLS] = calls, infer(calls) | {"title": labels.label(CALLS)}
        else:
            # A model's API refuses a message between a call and its result.
            fields[MESSAGE] = long_text(labels.label(MESSAGE))

    def from_form(value: dict[str, Any]) -> dict[str, Any]:
        # A form leaves out a field that was cleared, which would keep its old value.
        value = {k: "" if isinstance(old, str) else None for k, old in initial.items()} | value
        update = {k: v for k, v in value.items() if k not in initial or not same(v, initial[k])}
        if text := update.pop(MESSAGE, None):
            update["messages"] = [{"role": "user", "content": text}]
        if edited := update.pop(CALLS, None):
            last = state["messages"][-1]
            pairs = zip(last["tool_calls"], edited.values(), strict=True)
            update["messages"] = [last | {"tool_calls": [c | {"args": a} for c, a in pairs]}]
        return update

    def to_form(update: dict[str, Any]) -> dict[str, Any]:
        shown = dict(update)
        if MESSAGE in fields and len(added := _listed(update.get("messages"))) == 1:
            if added[0].keys() == {"role", "content"} and added[0]["role"] == "user":
                shown[MESSAGE] = _listed(shown.pop("messages"))[0]["content"]
        elif CALLS in fields and len(_listed(update.get("messages"))) == 1:
            edited = _by_title(next_calls(_after(state, update, reducers)))
            if edited.keys() == initial[CALLS].keys():
                del shown["messages"]
                shown[CALLS] = edited
        return shown

    return Action(
        "edit",
        label,
        lambda update: update or None,
        schema,
        initial=initial,
        help=_("Only the fields that you change are sent, as an update to the state."),
        from_form=from_form,
        to_form=to_form,
        form_schema={"type": "object", "properties": fields, "$defs": schema["$defs"]},
        rewrite=lambda payload, update: payload | {"state": _after(state, update, reducers)},
        partial=True,
        unforeseen=lambda update: [name for name in update if reducers.get(name) == "own"],
    )


def next_calls(state: dict[str, Any]) -> list[dict[str, Any]]:
    """The tool calls of the conversation's last message, which have no results yet."""
    last = state["messages"][-1:] if isinstance(state.get("messages"), list) else []
    calls = [call for each in _listed(last) for call in _listed(each.get("tool_calls") or [])]
    return [
        {"name": str(call.get("name")), "args": call["args"]}
        for call in calls
        if isinstance(call.get("args"), dict)
    ]


def _by_title(calls: list[dict[str, Any]]) -> dict[str, Any]:
    return {f"{number}. {call['name']}": call["args"] for number, call in enumerate(calls, 1)}


def _field(
    declared: Schema, root: Schema, reducer: str | None, initial: dict[str, Any], name: str
) -> Schema:
    field = {key: value for key, value in resolve(declared, root).items() if key != "default"}
    if reducer:
        return field | {"description": _("What you enter is added to what is there.")}
    if name not in initial:
        return field
    # Types in a TypedDict are only hints, and `dict` or `list` alone say too little for a form.
    is_vague = not field.keys() & {"anyOf", "oneOf", "enum", "properties"} and not field.get(
        "items"
    )
    is_simple = field.get("type") not in (None, "object", "array")
    if (is_vague and not is_simple) or problems(initial[name], field | {"$defs": root["$defs"]}):
        return infer(initial[name])
    return field


def _after(state: dict[str, Any], update: dict[str, Any], reducers: dict[str, str]) -> Any:
    """The state as policies should judge it. Of a graph's own reducer we know only the update."""
    after = state | update
    for name in update:
        old, new, reducer = state.get(name), update[name], reducers.get(name)
        if reducer == "messages":
            added = [_as_read(each) for each in _listed(new)]
            by_id = {each["id"]: each for each in added if isinstance(each.get("id"), str)}
            kept = [by_id.pop(each.get("id"), each) for each in _listed(old)]
            merged = kept + [each for each in added if each not in kept]
            after[name] = [e for e in merged if "remove" not in (e.get("type"), e.get("role"))]
        elif reducer == "merge" and isinstance(old, dict) and isinstance(new, dict):
            after[name] = old | new
        elif reducer == "add":
            after[name] = _added(old, new)
    return after


def _as_read(message: dict[str, Any]) -> dict[str, Any]:
    """With its tool calls as LangChain reads them. It takes them in several spellings."""
    from workflows.graphs.inputs.chat import as_messages

    calls = getattr(as_messages(message)[0], "tool_calls", None)
    return message | {"tool_calls": jsonable(calls)} if calls else message


def _added(old: Any, new: Any) -> Any:
    if (left := as_number(old)) is not None and (right := as_number(new)) is not None:
        return jsonable(left + right)
    return old + new if type(old) is type(new) and isinstance(old, str | list) else new


def _listed(value: Any) -> list[dict[str, Any]]:
    return [
        each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)
    ]
