"""Asks a person to approve some details, from inside a node or tool. This needs no Django."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NotRequired, cast

from langgraph.errors import GraphInterrupt
from langgraph.func import task
from pydantic import StrictBool
from typing_extensions import TypedDict

from workflows.langgraph_internals import typed_interrupt
from workflows.lib.values import digest, jsonable, keep_types

__all__ = ["Answer", "aask", "ask"]


@dataclass(frozen=True)
class Answer:
    """True only if approved. Act on these `details`, not on those that you passed in."""

    approved: bool
    details: dict[str, Any]
    comment: str
    decided_by: str | None

    def __bool__(self) -> bool:
        return self.approved

    # So that `answer["approved"]` and `dict(answer)` work, as they do for LangGraph's own values.
    def keys(self) -> Iterable[str]:
        return vars(self).keys()

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


class Reply(TypedDict):
    """The resume value. `digest` is copied from the payload that was shown."""

    approved: StrictBool
    digest: str
    edits: NotRequired[dict[str, Any]]
    comment: NotRequired[str]
    decided_by: NotRequired[str | None]


def ask(
    title: str, details: Mapping[str, Any], *, description: str = "", editable: Iterable[str] = ()
) -> Answer:
    """Pause until a person decides. If the details are different on resuming, ask again."""
    return Answer(**_ask(_payload(title, details, description, editable)).result())


async def aask(
    title: str, details: Mapping[str, Any], *, description: str = "", editable: Iterable[str] = ()
) -> Answer:
    return Answer(**await _ask(_payload(title, details, description, editable)))


def _payload(
    title: str, details: Mapping[str, Any], description: str, editable: Iterable[str]
) -> dict[str, Any]:
    if not isinstance(details, Mapping) or not all(isinstance(key, str) for key in details):
        raise TypeError("ask() takes its details as a dict with text keys.")
    names = {editable} if isinstance(editable, str) else set(editable)
    if unknown := sorted(names - details.keys()):
        raise ValueError(f"These are editable, but not among the details: {', '.join(unknown)}.")
    shown = {
        "title": title,
        "description": description,
        "details": dict(details),
        "editable": [key for key in details if key in names],
    }
    return {"type": "ask", **shown, "digest": digest(shown)}


def _read_answer(payload: dict[str, Any]) -> dict[str, Any]:
    # Each `interrupt()` returns the next stored answer, and raises when none is left. Only the last
    # answer counts: an earlier one may match too, if the details changed and then changed back, but
    # a person has since said something else.
    last: Reply | None = None
    try:
        while True:
            last = typed_interrupt(payload, response_schema=Reply)
    except GraphInterrupt:
        if last is None or last["digest"] != payload["digest"]:
            raise

    details = dict(payload["details"])
    for key, value in last.get("edits", {}).items() if last["approved"] else ():
        if key not in payload["editable"]:
            raise ValueError(f"The answer edits “{key}”, which is not editable.")
        details[key] = keep_types(jsonable(value), details[key])
    return {
        "approved": last["approved"],
        "details": details,
        "comment": last.get("comment", ""),
        "decided_by": last.get("decided_by"),
    }


# A task of its own, so that the answers that it reads are its own, and its result is remembered.
_ask: Any = task(name="ask")(cast(Any, _read_answer))
