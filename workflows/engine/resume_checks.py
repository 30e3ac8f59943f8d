"""Finds the cases in which LangGraph would apply an answer to something else."""

from collections.abc import Iterable, Sequence

from langgraph.checkpoint.base import CheckpointTuple

from workflows.engine.exceptions import Blocked
from workflows.engine.step_tracker import Task
from workflows.graphs.fingerprints import digests_at, place_name
from workflows.graphs.structure import nodes_along
from workflows.langgraph_internals import TRIGGER, Graph, NodePath, tools_of
from workflows.models import Pause
from workflows.runs import stop_messages


def code_change(graph: Graph, pause: Pause) -> str | None:
    """Why `graph` must not resume this pause, if a deploy has changed the code under it."""
    changed = None
    for place, digest in pause.code.items():
        if digest in digests_at(graph, place):
            continue
        if not any(digests_at(graph, place)):
            return _gone(place_name(place))
        if digest is not None:
            changed = changed or stop_messages.CODE_CHANGED % {"node": place_name(place)}
    return changed


def require_same_code(graph: Graph, pauses: Iterable[Pause]) -> None:
    for pause in pauses:
        if reason := code_change(graph, pause):
            raise Blocked(reason)


def require_next_nodes(graph: Graph, latest: CheckpointTuple | None) -> None:
    """Block the run if a deploy has removed its next node. LangGraph would call it finished."""
    for channel in latest.checkpoint["channel_values"] if latest else []:
        if channel.startswith(TRIGGER) and channel not in graph.channels:
            raise Blocked(_gone(channel.removeprefix(TRIGGER)))


def require_safe_pause(graph: Graph, path: NodePath, tasks: Sequence[Task]) -> None:
    nodes = list(nodes_along(graph, path))
    tool_nodes = {place for place, node in nodes if tools_of(node)}
    if any(_may_race(task, tuple(task.step.path) in tool_nodes) for task in tasks):
        raise Blocked(stop_messages.TOOLS_RACE % {"node": " › ".join(path)})
    for place, node in nodes:
        # A retry starts the node's subgraphs and tasks anew, while a resume finds the first ones.
        if (node.retry_policy or graph.retry_policy) and (place != path or tasks[0].is_call):
            raise Blocked(stop_messages.RETRY_AROUND_PAUSE % {"node": " › ".join(place)})


def _may_race(task: Task, is_tool_node: bool) -> bool:
    """Whether the task runs tools in parallel, whose questions can come in any order.

    A node's own loop over its tools asks in the same order each time, which is safe.
    """
    several = bool(task.paused_in_tool) and task.tools_started > 1
    return several and (is_tool_node or task.tools_overlapped)


def _gone(node: str) -> str:
    return stop_messages.NODE_GONE % {"node": node}
