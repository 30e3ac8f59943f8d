"""Static breakpoints. They have no id and any resume crosses them, so we look before resuming."""

from collections.abc import Sequence

from langchain_core.runnables import RunnableConfig
from langgraph.constants import START

from workflows import database
from workflows.engine.drafts import conversation
from workflows.graphs.fingerprints import fingerprint
from workflows.graphs.structure import Graph, has_breakpoints
from workflows.models import Pause
from workflows.values import digest, jsonable


async def uncrossed_breakpoint(graph: Graph, config: RunnableConfig) -> Pause | None:
    """A draft pause, if the run stands at a breakpoint that nobody has let it pass."""
    if not has_breakpoints(graph):
        return None
    state = await graph.aget_state(config)
    if not state.parent_config or (state.metadata or {}).get("source") != "loop":
        return None
    following = [task.name for task in state.tasks]
    ran = [task.name for task in (await graph.aget_state(state.parent_config)).tasks]
    before = _among(following, graph.interrupt_before_nodes)
    after = _among(ran, graph.interrupt_after_nodes)
    place = state.config["configurable"]
    interrupt_id = f"breakpoint:{place['checkpoint_id']}"
    crossed = Pause.objects.filter(
        run_id=place["thread_id"], interrupt_id=interrupt_id, status=Pause.Status.CONSUMED
    )
    if not (before or after) or await database.acall(crossed.exists):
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


def _among(nodes: list[str], chosen: str | Sequence[str]) -> list[str]:
    return [n for n in dict.fromkeys(nodes) if n != START and (chosen == "*" or n in chosen)]
