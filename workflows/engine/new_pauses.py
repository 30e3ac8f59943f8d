"""Describes what a graph has just asked, as pauses that are not saved yet."""

import contextlib
from typing import Any

from langchain_core.messages import BaseMessage
from pydantic import BaseModel

from workflows.checkpoints.codec import encode
from workflows.engine.exceptions import Failed
from workflows.engine.interrupts import InterruptLog
from workflows.engine.resume_checks import require_safe_pause
from workflows.engine.step_tracker import StepTracker, Task
from workflows.engine.streaming import Progress
from workflows.graphs import state_updates
from workflows.graphs.answers.questions import expected_by
from workflows.graphs.fingerprints import fingerprint
from workflows.graphs.structure import all_tools, graph_of, nodes_along
from workflows.langgraph_internals import (
    AnyInterrupt,
    Graph,
    NodePath,
    calls_a_remote_graph,
    is_own_interrupt,
    response_schema_of,
    takes_no_answer,
)
from workflows.lib import strict_json
from workflows.lib.json_schema import Schema
from workflows.lib.values import digest, jsonable
from workflows.models import Pause
from workflows.runs import stop_messages

MOST_MESSAGES = 40


def draft_pauses(
    graph: Graph,
    interrupt_log: InterruptLog,
    tracker: StepTracker,
    progress: Progress,
    breakpoints: dict[str, Pause],
) -> list[Pause]:
    """Raises `Blocked` or `Failed` for a question that must not be put to anyone."""
    drafts = [pause for pause in breakpoints.values() if not pause.tasks[0][0]]
    for interrupt, tasks in interrupt_log.asked():
        stops = [interrupt_log.stops[task.id] for task in tasks]
        places = [[s.namespace, s.checkpoint_id, t.id] for s, t in zip(stops, tasks, strict=True)]
        path = tracker.node_path(tasks[0])
        if pause := breakpoints.get(interrupt.id):
            path = (*path, pause.node)
            pause.path, pause.tasks = list(path), pause.tasks + places
        else:
            if takes_no_answer(interrupt, tasks[0].error):
                pause = _stop(
                    graph, path, interrupt, tasks[0], progress.values.get(stops[0].namespace)
                )
            else:
                pause = _question(graph, path, interrupt, tasks, stops[0].answers_taken)
            pause.path, pause.tasks = list(path), places
            pause.messages = conversation(*(progress.values.get(stop.namespace) for stop in stops))
        require_safe_pause(graph, path, tasks)
        drafts.append(pause)
    for pause in (each for each in drafts if each.is_breakpoint):
        pause.messages = pause.messages or conversation(pause.payload["state"])
    return drafts


def _question(
    graph: Graph, path: NodePath, interrupt: AnyInterrupt, tasks: list[Task], position: int
) -> Pause:
    pause, owner = _with_payload(interrupt, tasks[0]), tasks[0]
    tool = [task.paused_in_tool for task in tasks if task.paused_in_tool][:1]
    pause.code = fingerprint(graph, [*path, *tool])
    pause.tools = _tool_schemas(graph, pause.payload)
    pause.position = position
    if is_own_interrupt(interrupt.id, owner.namespace, position):
        if position and is_own_interrupt(interrupt.id, owner.namespace, 0):
            # Before LangGraph 1.3, all the questions of a task have one id.
            pause.interrupt_id += f"#{position}"
        pause.expects = expected_by(graph, path, tool[0] if tool else None, pause.payload)
    else:
        pause.is_remote = any(calls_a_remote_graph(node) for _, node in nodes_along(graph, path))
    return pause


def _stop(graph: Graph, path: NodePath, interrupt: AnyInterrupt, owner: Task, state: Any) -> Pause:
    """A `NodeInterrupt` takes no answer. It is a breakpoint before its own node."""
    node, message = [path[-1]], _with_payload(interrupt, owner).payload
    payload = {
        "before": node,
        "after": [],
        "next": node,
        "state": jsonable(state),
        "raised": message,
    }
    inner = None if owner.is_sent else graph_of(graph, path)
    updates = inner and state_updates.describe(inner)
    return Pause(
        interrupt_id=f"stop:{owner.id}",
        is_breakpoint=True,
        payload=payload,
        digest=digest(payload),
        code=fingerprint(graph, path),
        expects=updates and updates | {"router": None},
    )


def conversation(*states: Any) -> list[Any]:
    """The end of the first conversation found in these states."""
    for state in states:
        messages = state.get("messages") if isinstance(state, dict) else None
        if isinstance(messages, list) and messages and all(map(_is_message, messages)):
            return list(jsonable(messages[-MOST_MESSAGES:]))
    return []


def _is_message(value: Any) -> bool:
    plain = isinstance(value, dict) and "content" in value and value.keys() & {"role", "type"}
    return bool(plain) or isinstance(value, BaseMessage)


def _with_payload(interrupt: AnyInterrupt, owner: Task) -> Pause:
    payload, schema = jsonable(interrupt.value), jsonable(response_schema_of(interrupt))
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
