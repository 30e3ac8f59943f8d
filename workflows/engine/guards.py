"""Finds the cases in which LangGraph would apply an answer to something else."""

from collections.abc import Iterable, Sequence

from langgraph.checkpoint.base import CheckpointTuple

from workflows.engine.halts import Blocked
from workflows.engine.tracker import Task
from workflows.graphs.fingerprints import SEPARATOR, fingerprint
from workflows.graphs.structure import Graph, NodePath, nodes_along, tools_of
from workflows.models import Pause

TRIGGER = "branch:to:"


def code_change(graph: Graph, pause: Pause) -> str | None:
    """Why `graph` must not resume this pause, if a deploy has changed the code under it."""
    now: dict[str, str] = {}
    for place in pause.code:
        now |= fingerprint(graph, place.split(SEPARATOR))
    for place in pause.code:
        if place not in now:
            return _gone(place.replace(SEPARATOR, " › "))
    for place, digest in pause.code.items():
        if digest not in (None, now[place]):
            return (
                f"The code of “{place.replace(SEPARATOR, ' › ')}” changed while the run was "
                "waiting there. Retry to run the new code, which is given an answer only if it "
                "asks the very same question. Or ask again, or cancel."
            )
    return None


def require_same_code(graph: Graph, pauses: Iterable[Pause]) -> None:
    for pause in pauses:
        if reason := code_change(graph, pause):
            raise Blocked(reason)


def require_next_nodes(graph: Graph, latest: CheckpointTuple | None) -> None:
    """With its next node gone, a run would look finished."""
    for channel in latest.checkpoint["channel_values"] if latest else []:
        if channel.startswith(TRIGGER) and channel not in graph.channels:
            raise Blocked(_gone(channel.removeprefix(TRIGGER)))


def require_safe_pause(graph: Graph, path: NodePath, tasks: Sequence[Task]) -> None:
    nodes = list(nodes_along(graph, path))
    tool_nodes = {place for place, node in nodes if tools_of(node)}
    if any(_may_race(task, tuple(task.step.path) in tool_nodes) for task in tasks):
        raise Blocked(
            f"“{' › '.join(path)}” paused while running several tools at once, so one tool could "
            "take the answer meant for another. Use create_agent, or one Send for each tool call."
        )
    for place, node in nodes:
        # A retry starts the node's subgraphs and tasks anew, while a resume finds the first ones.
        if (node.retry_policy or graph.retry_policy) and (place != path or tasks[0].is_call):
            raise Blocked(
                f"“{' › '.join(place)}” has a RetryPolicy around a subgraph, @task or ask() that "
                "pauses. After an error it would ask again, and then use the old answer. Move the "
                "RetryPolicy to the inner node or task that needs it."
            )


def _may_race(task: Task, is_tool_node: bool) -> bool:
    """A node's own loop over its tools asks in the same order each time, which is safe."""
    several = bool(task.paused_in_tool) and task.tools_started > 1
    return several and (is_tool_node or task.tools_overlapped)


def _gone(node: str) -> str:
    return (
        f"The run stopped at “{node}”, which is no longer in the graph. Put it back and retry, "
        "or cancel the run."
    )
