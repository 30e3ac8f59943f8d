"""A thread's state and history, read by its own graph, as far as the caller may see them."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from django.utils.translation import gettext as _
from langchain_core.runnables import RunnableConfig
from langgraph.types import PregelTask, StateSnapshot

from approvals.inbox.hidden_results import readable
from approvals.threads.callers import Caller
from approvals.threads.interrupts import interrupts_for
from workflows.checkpoints.saver import DjangoSaver
from workflows.errors import Forbidden, NotFound
from workflows.graphs import registry
from workflows.graphs.structure import nodes_along
from workflows.langgraph_internals import Graph, children, path_of, tools_of
from workflows.lib.values import column_text, jsonable
from workflows.models import Pause, Run
from workflows.runs import config as run_config
from workflows.store.store import store_of

T = TypeVar("T")
Object = dict[str, Any]

NO_STATE: Object = {"values": {}, "next": [], "tasks": [], "interrupts": []} | dict.fromkeys(
    [
        "metadata",
        "created_at",
        "checkpoint",
        "checkpoint_id",
        "parent_checkpoint",
        "parent_checkpoint_id",
    ]
)


class Snapshots:
    def __init__(self, caller: Caller, run: Run, namespace: str = "") -> None:
        self._caller, self._run, self._namespace = caller, run, column_text(namespace)
        self._workflow = registry.get(run.workflow)
        self._graph, self._reads_everything = self._workflow.graph, caller.roles.reads_everything

    def state(self, checkpoint_id: str = "", *, subgraphs: bool = False) -> Object:
        here = self._place(checkpoint_id)
        found = self._read(lambda graph: graph.aget_state(here, subgraphs=subgraphs))
        if found.created_at:
            return self._shown([found], is_latest=not checkpoint_id)[0]
        if checkpoint_id:
            raise NotFound(_("This run has no such checkpoint."))
        # It has yet to take a step, or has been pruned.
        values = {} if self._namespace else self._run.state
        return NO_STATE | {"values": readable(self._caller.visitor, self._run.pk, values)}

    def history(self, checkpoint_id: str, before: str, wanted: Object, most: int) -> list[Object]:
        """Newest first."""
        here, end = self._place(checkpoint_id), self._place(before) if before else None

        async def read(graph: Graph) -> list[StateSnapshot]:
            found = graph.aget_state_history(here, filter=wanted, before=end, limit=most)
            return [each async for each in found]

        return self._shown(self._read(read), is_latest=not (checkpoint_id or before or wanted))

    def _place(self, checkpoint_id: str) -> RunnableConfig:
        place = {"thread_id": str(self._run.pk), "checkpoint_ns": self._namespace}
        exact = {"checkpoint_id": column_text(checkpoint_id)} if checkpoint_id else {}
        return {"configurable": place | exact}

    def _read(self, read: Callable[[Graph], Awaitable[T]]) -> T:
        run, workflow = self._run, self._workflow
        store, config = store_of(workflow.project), run_config.for_graph(run)
        context = run_config.context_of(run.context, run.config, workflow.inputs.context_fields)

        async def with_graph() -> T:
            async with workflow.open(DjangoSaver(), store, config, context, to_run=False) as graph:
                self._graph = graph
                self._require_namespace()
                return await read(graph)

        return asyncio.run(with_graph())

    def _require_namespace(self) -> None:
        path = path_of(self._namespace)
        ends = [node for place, node in nodes_along(self._graph, path) if place == path]
        if self._namespace and not any(map(children, ends)):
            raise NotFound(_("This graph has no such subgraph."))
        if self._is_inside_a_tool(self._namespace):
            raise Forbidden(_("What happened inside a tool is for admins and auditors to read."))

    def _is_inside_a_tool(self, namespace: str) -> bool:
        """A graph that a tool calls holds that tool's result, with no mark to hide it by."""
        nodes = nodes_along(self._graph, path_of(namespace))
        return not self._reads_everything and any(tools_of(n) for _p, n in nodes)

    def _shown(self, snapshots: list[StateSnapshot], *, is_latest: bool) -> list[Object]:
        """LangGraph lists questions that have been answered, so the latest state goes by ours."""
        ids = {each.id for snapshot in snapshots for each in snapshot.interrupts}
        stored = self._run.pauses.only("run", "interrupt_id", "status") if ids else []
        chosen = [each.pk for each in stored if each.resume_id in ids]
        found = interrupts_for(self._caller, chosen)
        ever = {pause.resume_id: each for pause, each in found}
        now = {pause.resume_id: each for pause, each in found if pause.status == Pause.Status.OPEN}
        shown = [
            self._snapshot(each, now if is_latest and not number else ever)
            for number, each in enumerate(snapshots)
        ]
        if shown and is_latest and self._run.status == Run.Status.CANCELLED:
            shown[0] |= {"next": [], "tasks": []}
        return list(readable(self._caller.visitor, self._run.pk, shown))

    def _snapshot(self, snapshot: StateSnapshot, interrupts: Object) -> Object:
        tasks = [self._task(each, interrupts) for each in snapshot.tasks]
        here, parent = _checkpoint(snapshot.config), _checkpoint(snapshot.parent_config)
        about = {"graph_id": self._run.workflow, "thread_id": str(self._run.pk)}
        return {
            "values": jsonable(snapshot.values),
            "next": list(snapshot.next),
            "tasks": tasks,
            "interrupts": [each for task in tasks for each in task["interrupts"]],
            "metadata": about | jsonable(snapshot.metadata or {}),
            "created_at": snapshot.created_at,
            "checkpoint": here,
            "checkpoint_id": here and here.get("checkpoint_id"),
            "parent_checkpoint": parent,
            "parent_checkpoint_id": parent and parent.get("checkpoint_id"),
        }

    def _task(self, task: PregelTask, interrupts: Object) -> Object:
        checkpoint = state = None
        if not isinstance(task.state, StateSnapshot):
            checkpoint = _checkpoint(task.state)
        elif not self._is_inside_a_tool(task.state.config["configurable"]["checkpoint_ns"]):
            state = self._snapshot(task.state, interrupts)
        return {
            "id": task.id,
            "name": task.name,
            "path": jsonable(task.path),
            "error": jsonable(task.error),
            "interrupts": [interrupts[e.id] for e in task.interrupts if e.id in interrupts],
            "checkpoint": checkpoint,
            "state": state,
            "result": jsonable(task.result),
        }


def _checkpoint(config: RunnableConfig | None) -> Object | None:
    names = ("thread_id", "checkpoint_ns", "checkpoint_id", "checkpoint_map")
    place = config["configurable"] if config else {}
    return {name: place[name] for name in names if name in place} or None
