"""Static breakpoints. They have no id and any resume crosses them, so we look before resuming."""

from collections.abc import Sequence

from langchain_core.runnables import RunnableConfig
from langgraph.constants import START

from workflows.db import threads as db_threads
from workflows.engine.new_pauses import conversation
from workflows.graphs.fingerprints import fingerprint
from workflows.graphs.structure import has_breakpoints
from workflows.langgraph_internals import Graph
from workflows.lib.values import digest, jsonable
from workflows.models import Pause, Run


async def uncrossed_breakpoint(graph: Graph, config: RunnableConfig) -> Pause | None:
    """A draft pause, if the run stands at a breakpoint that nobody has let it pass."""
    if not has_breakpoints(graph):
        return None
    state = await graph.aget_state(config)
    # A fork's edit is a checkpoint of its own, at the same place in the graph.
    reached = state
    while (reached.metadata or {}).get("source") == "update" and reached.parent_config:
        reached = await graph.aget_state(reached.parent_config)
    if not reached.parent_config or (reached.metadata or {}).get("source") != "loop":
        return None
    following = [task.name for task in state.tasks]
    ran = [task.name for task in (await graph.aget_state(reached.parent_config)).tasks]
    before = _among(following, graph.interrupt_before_nodes)
    after = _among(ran, graph.interrupt_after_nodes)
    place = state.config["configurable"]
    interrupt_id = f"breakpoint:{place['checkpoint_id']}"
    crossed = Pause.objects.filter(
        run_id=place["thread_id"], interrupt_id=interrupt_id, status=Pause.Status.CONSUMED
    )
    if not (before or after) or await db_threads.acall(crossed.exists):
        return None
    payload = {"before": before, "after": after, "next": following, "state": jsonable(state.values)}
    return Pause(
        interrupt_id=interrupt_id,
        is_breakpoint=True,
        payload=payload,
        digest=digest(payload),
        messages=conversation(state.values),
        path=[(before or after)[0]],
        code={
            place: code for node in following for place, code in fingerprint(graph, [node]).items()
        },
        tasks=[["", place["checkpoint_id"], ""]],
    )


async def unapproved_fork(graph: Graph, config: RunnableConfig, run: Run) -> Pause | None:
    """A draft pause, if the run is a fork that may not start until someone approves it."""
    if run.fork_question is None:
        return None
    approved = Pause.objects.filter(run=run, interrupt_id=Pause.FORK, status=Pause.Status.CONSUMED)
    if await db_threads.acall(approved.exists):
        return None
    latest = await graph.aget_state(config)
    return Pause(
        interrupt_id=Pause.FORK,
        is_breakpoint=True,
        payload=run.fork_question,
        digest=digest(run.fork_question),
        path=[Pause.FORK],
        tasks=[["", latest.config["configurable"]["checkpoint_id"], ""]],
    )


def _among(nodes: list[str], chosen: str | Sequence[str]) -> list[str]:
    return [n for n in dict.fromkeys(nodes) if n != START and (chosen == "*" or n in chosen)]
