"""Static breakpoints, in graphs and subgraphs alike.

LangGraph passes a breakpoint on any resume, so a recovery would cross it. We take the decision
from LangGraph, and stop there each time until someone's answer to that breakpoint is on record.
"""

from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from langgraph.constants import START
from langgraph.errors import GraphInterrupt
from langgraph.types import Interrupt

from workflows.checkpoints import sql as checkpoint_sql
from workflows.checkpoints.codec import PLAIN_SERDE, decode
from workflows.db import threads as db_threads
from workflows.engine.exceptions import Blocked
from workflows.graphs import state_updates
from workflows.graphs.fingerprints import fingerprint
from workflows.graphs.structure import graph_of
from workflows.langgraph_internals import Graph, NextStep, has_router, path_of
from workflows.lib.values import digest, jsonable
from workflows.models import Checkpoint, Pause, Step
from workflows.runs import stop_messages

PREFIX = "breakpoint:"


class Breakpoints:
    def __init__(self, run_id: UUID, live: Collection[Pause], graph: Graph) -> None:
        # Drafts, by interrupt id.
        self.reached: dict[str, Pause] = {}
        self._run_id, self._graph = run_id, graph
        # A node that has asked something has started, whatever breakpoint was added since.
        self._started = {task[1] for each in live for task in each.tasks if task[2]}

    def check(self, step: NextStep) -> None:
        """Raise `GraphInterrupt` at a breakpoint that nobody has let the graph pass."""
        if not (step.stops_before or step.stops_after) or step.checkpoint_id in self._started:
            return
        ran, passed = db_threads.call(self._past, step) if step.is_resumed else (step.ran, [])
        ran = sorted({name for name in ran if name in step.nodes})
        before = _among([task.name for task in step.tasks], step.stops_before)
        after = _among(ran, step.stops_after)
        for payload in passed:
            before = [name for name in before if name not in payload["before"]]
            after = [name for name in after if name not in payload["after"]]
        if not (before or after):
            return
        pause = self._draft(step, ran, before, after)
        if not step.is_saved:
            raise Blocked(stop_messages.BREAKPOINT_UNSAVED % {"node": pause})
        self.reached[pause.interrupt_id] = pause
        # A subgraph's parent stores the answers that it has taken only along with an interrupt.
        raise GraphInterrupt([Interrupt(pause.node, pause.interrupt_id)] if step.is_nested else ())

    def _past(self, step: NextStep) -> tuple[list[str], list[Any]]:
        """The nodes that led to this place, and the payloads of the passes given for it."""
        ids, stored = [step.checkpoint_id], Checkpoint.objects.filter(run_id=self._run_id)
        while True:
            row = checkpoint_sql.row_of(stored.get(checkpoint_id=ids[-1]))
            # An edit is a checkpoint of its own, at the same place in the graph.
            if decode(row.metadata, PLAIN_SERDE)["source"] != "update":
                break
            ids.append(row.parent_id)
        steps = Step.objects.filter(run=self._run_id, status=Step.Status.DONE)
        ran = (
            [each.node for each in steps.filter(checkpoint_id=row.parent_id)]
            if row.parent_id
            else []
        )
        passes = Pause.objects.filter(run=self._run_id, status=Pause.Status.CONSUMED)
        passes = passes.filter(interrupt_id__in=[PREFIX + each for each in ids])
        return ran, [each.payload for each in passes]

    def _draft(self, step: NextStep, ran: list[str], before: list[str], after: list[str]) -> Pause:
        following, above = [task.name for task in step.tasks], path_of(step.namespace)
        state = jsonable(step.values())
        payload = {"before": before, "after": after, "next": following, "state": state}
        pause = Pause(
            interrupt_id=PREFIX + step.checkpoint_id,
            is_breakpoint=True,
            payload=payload,
            digest=digest(payload),
            path=[*above, (before or after)[0]],
            tasks=[[step.namespace, step.checkpoint_id, ""]],
        )
        for node in following:
            pause.code |= fingerprint(self._graph, [*above, node])
        if inner := graph_of(self._graph, pause.path):
            last = ran or [START]
            router = last[0] if len(last) == 1 and has_router(inner, last[0]) else None
            # A `Send` has its input already. Only running its router again can change that.
            if router or not any(task.is_sent for task in step.tasks):
                updates = state_updates.describe(inner)
                pause.expects = updates and updates | {"router": router}
        return pause


def _among(nodes: list[str], chosen: str | Sequence[str]) -> list[str]:
    return [n for n in dict.fromkeys(nodes) if n != START and (chosen == "*" or n in chosen)]
