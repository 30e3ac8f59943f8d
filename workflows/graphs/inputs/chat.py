"""Graphs whose state is a conversation."""

from typing import Any

from django.utils.translation import gettext as _
from langchain_core.messages import BaseMessage, convert_to_messages

from workflows.errors import Invalid, Problem
from workflows.lib.json_schema import Schema

SCHEMA: Schema = {
    "title": "Messages",
    "type": "array",
    "items": {
        "type": "object",
        "properties": {"role": {"type": "string"}, "content": {"type": "string"}},
        "required": ["role", "content"],
    },
}


def holds_messages(hint: Any, channel: Any) -> bool:
    """A list of plain strings that happens to be called `messages` is no conversation."""
    reducer = getattr(channel, "operator", None) or getattr(channel, "reducer", None)
    return "messages" in getattr(reducer, "__qualname__", "").lower() or "Message" in str(hint)


def as_messages(value: Any) -> list[BaseMessage]:
    try:
        return convert_to_messages(value if isinstance(value, list) else [value])
    except Exception:
        message = _('Write each message as {"role": "user", "content": "…"}.')
        raise Invalid([Problem(("messages",), message)]) from None


def user_turn(value: Any) -> dict[str, Any]:
    """The next turn of a chat, which can only add words of the user's."""
    if not isinstance(value, dict) or set(value) != {"messages"}:
        raise Invalid(_("The next turn of a chat holds only “messages”."))
    messages = as_messages(value["messages"])
    if not messages or any(each.type != "human" or not each.content for each in messages):
        raise Invalid([Problem(("messages",), _("Send one or more messages from the user."))])
    # An id would replace an earlier message, so only the content goes on.
    return {"messages": [{"role": "user", "content": each.content} for each in messages]}
