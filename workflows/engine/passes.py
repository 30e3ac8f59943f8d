"""Carries out the answers that are no resume values: to breakpoints, and to a fork's start."""

from typing import Any

from langchain_core.runnables import RunnableConfig

from workflows.checkpoints.codec import decode
from workflows.db import threads as db_threads
from workflows.engine.commit.buffer import Entry
from workflows.engine.commit.run_saver import RunSaver
from workflows.engine.exceptions import Halt, explain
from workflows.errors import Refused
from workflows.graphs import state_updates
from workflows.graphs.structure import graph_of
from workflows.langgraph_internals import Graph, runtime_for_routers
from workflows.lib.values import digest
from workflows.models import Pause, Run


class UpdateRefused(Exception):
    """The graph would not take an edit of its state. Nothing of it was stored."""


async def let_pass(
    pause: Pause, graph: Graph, saver: RunSaver, config: RunnableConfig, context: Any
) -> None:
    """Mark the pause as consumed, in one commit with any update to the state."""
    if not (update := decode(bytes(pause.answer or b""))):
        await saver.commit(Entry(consumed=[pause]))
        return
    place = config["configurable"] | {"checkpoint_ns": pause.tasks[0][0]}
    here: RunnableConfig = {"configurable": place | runtime_for_routers(graph, context)}
    try:
        state = (await graph.aget_state(here)).values
        values = state_updates.typed(graph_of(graph, pause.path) or graph, state, update)
        if router := pause.expects["router"]:
            # The next nodes were chosen from the old state, so they are chosen again.
            with saver.in_one_commit(consuming=pause):
                await graph.aupdate_state(here, values, as_node=router)
            return
    except Halt:
        raise
    except Exception as error:
        raise UpdateRefused(str(error) if isinstance(error, Refused) else explain(error)) from error
    await saver.add_edit(pause, values, pause.expects["reducers"])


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
