"""Describes what a graph has just asked, as pauses that are not saved yet."""

import contextlib
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.types import Interrupt
from pydantic import BaseModel

from workflows.checkpoints.codec import encode
from workflows.engine.exceptions import Failed
from workflows.engine.interrupts import InterruptLog
from workflows.engine.resume_checks import require_safe_pause
from workflows.engine.step_tracker import StepTracker, Task
from workflows.engine.streaming import Progress
from workflows.graphs.fingerprints import fingerprint
from workflows.graphs.structure import all_tools
from workflows.langgraph_internals import Graph
from workflows.lib import strict_json
from workflows.lib.json_schema import Schema
from workflows.lib.values import digest, jsonable
from workflows.models import Pause
from workflows.runs import stop_messages

MOST_MESSAGES = 40


def draft_pauses(
    graph: Graph, interrupt_log: InterruptLog, tracker: StepTracker, progress: Progress
) -> list[Pause]:
    """Raises `Blocked` or `Failed` for a question that must not be put to anyone."""
    drafts = []
    for interrupt, tasks in interrupt_log.asked():
        path = tracker.node_path(tasks[0])
        require_safe_pause(graph, path, tasks)
        pause = _with_payload(interrupt, tasks[0])
        stops = [interrupt_log.stops[task.id] for task in tasks]
        pause.path = list(path)
        tool = [task.paused_in_tool for task in tasks if task.paused_in_tool][:1]
        pause.code = fingerprint(graph, [*path, *tool])
        pause.tasks = [
            [s.namespace, s.checkpoint_id, t.id] for s, t in zip(stops, tasks, strict=True)
        ]
        pause.position = stops[0].answers_taken
        pause.messages = conversation(*(progress.values.get(stop.namespace) for stop in stops))
        pause.tools = _tool_schemas(graph, pause.payload)
        drafts.append(pause)
    return drafts


def conversation(*states: Any) -> list[Any]:
    """The end of the first conversation found in these states."""
    for state in states:
        messages = state.get("messages") if isinstance(state, dict) else None
        if isinstance(messages, list) and messages and all(map(_is_message, messages)):
            return list(jsonable(messages[-MOST_MESSAGES:]))
    return []


def _is_message(value: Any) -> bool:
    plain = isinstance(value, dict) and {"role", "content"} <= value.keys()
    return plain or isinstance(value, BaseMessage)


def _with_payload(interrupt: Interrupt[Any], owner: Task) -> Pause:
    payload, schema = jsonable(interrupt.value), jsonable(interrupt.response_schema)
    if (size := strict_json.size_of(payload)) > strict_json.MAX_BYTES:
        raise Failed(stop_messages.PAYLOAD_TOO_LARGE % {"node": owner.step, "size": f"{size:,}"})
    original = encode(interrupt.value)
    return Pause(
        interrupt_id=interrupt.id,
        payload=payload,
        original=None if original == encode(payload) else original,
        response_schema=schema,
        digest=digest([payload, schema]),
    )


def _tool_schemas(graph: Graph, payload: Any) -> dict[str, Schema]:
    """The argument schemas of the tools that the payload names, which LangChain does not send."""
    schemas, tools = {}, all_tools(graph)
    text = strict_json.dumps(payload) if tools else ""
    for name, tool in tools.items():
        if strict_json.dumps(name) in text:
            # Without a schema the form is built from the values, so no failure here matters.
            with contextlib.suppress(Exception):
                found = tool.tool_call_schema
                is_model = isinstance(found, type) and issubclass(found, BaseModel)
                schemas[name] = jsonable(found.model_json_schema() if is_model else dict(found))  # type: ignore[union-attr, arg-type]
    return schemas
