"""Reads the JSON copy of a conversation, in LangChain's shape or OpenAI's, for showing."""

import contextlib
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _

from approvals.display.model_notes import take_note
from workflows.errors import Refused
from workflows.langgraph_internals import EDITS
from workflows.lib import strict_json

ROLES = {"human": "user", "ai": "assistant", "developer": "system", "function": "tool"}
SPEAKERS = {"user": _("User"), "assistant": _("Model"), "system": _("System"), "tool": _("Result")}
# Past these, the earlier messages are folded, and text is shown as written.
MOST_TURNS = 60
MOST_FORMATTED = 60_000
MOST_BLOCKS = 20


@dataclass(frozen=True)
class Block:
    """`kind` is "markdown", "reasoning", "call", "note", or "value" for what is shown as it is."""

    kind: str
    value: Any
    name: str = ""


@dataclass(frozen=True)
class Turn:
    role: str
    speaker: str
    name: str
    blocks: list[Block]
    scripted: bool
    failed: bool


def split_conversation(state: Any) -> tuple[list[Any], Any]:
    """The messages in a state, if it has a conversation, and the rest that is for people."""
    messages = state.get("messages") if isinstance(state, dict) else None
    if not (isinstance(messages, list) and messages and all(map(_role, messages))):
        return [], state
    return messages, {key: value for key, value in state.items() if key not in ("messages", EDITS)}


def read_turns(messages: list[Any]) -> tuple[list[Any], list[Turn]]:
    """The messages that are too early to be drawn, and the others as turns."""
    turns, room = [], MOST_FORMATTED
    for message in reversed(messages[-MOST_TURNS:]):
        role = _role(message)
        fields = message if role else {"content": message}
        note, content = take_note(fields) if role == "tool" else (None, fields["content"])
        noted = [Block("note", note.args, note.words)] if note else []
        blocks = noted + _content(content) + _calls(fields)
        room -= sum(len(block.value) for block in blocks if block.kind == "markdown")
        # A tool's result is data, so it is never read as Markdown.
        if role == "tool" or room < 0:
            blocks = [Block("value", b.value) if b.kind == "markdown" else b for b in blocks]
        about, name = fields.get("response_metadata"), fields.get("name")
        turn = Turn(
            role=role if role in SPEAKERS else "other",
            speaker=str(SPEAKERS.get(role, role)),
            name=name if isinstance(name, str) else "",
            blocks=blocks,
            scripted=isinstance(about, dict) and about.get("model_name") == "scripted",
            # A note without arguments says why the tool never ran, which is no error.
            failed=fields.get("status") == "error" and (note is None or note.args is not None),
        )
        turns.append(turn)
    return [_for_people(each) for each in messages[:-MOST_TURNS]], turns[::-1]


def _for_people(message: Any) -> Any:
    """A message that is shown field by field, without the words that are meant for the model."""
    note, content = take_note(message) if _role(message) == "tool" else (None, [])
    if note is None:
        return message
    parts = [note.words, note.args, *content]
    return message | {"content": [part for part in parts if part not in ("", None)]}


def last_reply(messages: list[Any]) -> list[Any]:
    return [each for each in messages[-1:] if _role(each) == "assistant"]


def text_of(message: dict[str, Any]) -> str:
    """A message's words, without its other blocks."""
    content = message["content"]
    blocks = content if isinstance(content, list) else [content]
    words = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return " ".join(each for each in words if isinstance(each, str))


def _role(message: Any) -> str:
    if not isinstance(message, dict) or "content" not in message:
        return ""
    role = message.get("role")
    if not isinstance(role, str):
        role = str(message.get("type")).removesuffix("MessageChunk").lower()
        if role not in ROLES and role not in SPEAKERS:
            return ""
    return ROLES.get(role, role)


def _content(content: Any) -> list[Block]:
    parts = content if isinstance(content, list) else [content]
    blocks = [_block(part) for part in parts[:MOST_BLOCKS] if part not in ("", None)]
    return blocks + ([Block("value", parts[MOST_BLOCKS:])] if parts[MOST_BLOCKS:] else [])


def _block(part: Any) -> Block:
    if isinstance(part, str):
        return Block("markdown", part)
    kind = part.get("type") if isinstance(part, dict) else None
    if kind in ("text", "reasoning", "thinking") and isinstance(part.get(kind), str):
        return Block("markdown" if kind == "text" else "reasoning", part[kind])
    if kind in ("tool_use", "tool_call"):
        return _call(part)
    # Images and files too: fetching one would tell its host that it was seen.
    return Block("value", part)


def _calls(message: dict[str, Any]) -> list[Block]:
    content = message["content"] if isinstance(message["content"], list) else []
    # Some providers give each call twice: among the content, and on its own.
    drawn = [part.get("id") for part in content[:MOST_BLOCKS] if _block(part).kind == "call"]
    lists = (message.get(key) for key in ("tool_calls", "invalid_tool_calls"))
    calls = [call for each in lists if isinstance(each, list) for call in each]
    return [
        _call(call) for call in calls if not isinstance(call, dict) or call.get("id") not in drawn
    ]


def _call(call: Any) -> Block:
    inner = call.get("function", call) if isinstance(call, dict) else None
    if isinstance(inner, dict) and isinstance(inner.get("name"), str):
        for key in ("args", "input", "arguments"):
            if key in inner:
                return Block("call", _arguments(inner[key]), inner["name"])
    return Block("value", call)


def _arguments(given: Any) -> Any:
    """OpenAI's shape has them as JSON text, in which all but ASCII may be escaped."""
    with contextlib.suppress(Refused):
        return strict_json.parse(given) if isinstance(given, str) else given
    return given
