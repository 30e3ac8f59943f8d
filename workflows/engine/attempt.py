"""One stretch of work on a run: exactly one call of its graph.

The rule is "probe, then answer". LangGraph can take an answer for another question than its own,
so an answer is sent only when the last call ended cleanly by asking that very question. After
anything else the call is a probe, with no input, that finds out what the graph is asking now.
"""

import asyncio
import contextlib
import logging
from dataclasses import dataclass, field
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphDrained, is_invalid_resume
from langgraph.types import Command

from workflows import langgraph_internals
from workflows.checkpoints.codec import decode
from workflows.engine import resume_checks
from workflows.engine.breakpoints import unapproved_fork, uncrossed_breakpoint
from workflows.engine.commit.buffer import CommitBuffer, Entry
from workflows.engine.commit.run_saver import RunSaver
from workflows.engine.exceptions import Blocked, Failed, Halt, Released, explain, trace
from workflows.engine.interrupts import InterruptLog
from workflows.engine.leases import Lease
from workflows.engine.new_pauses import draft_pauses
from workflows.engine.streaming import Progress
from workflows.errors import Refused
from workflows.graphs import registry
from workflows.graphs.workflow import Workflow
from workflows.keys import PLACES
from workflows.langgraph_internals import Graph
from workflows.lib.current_run import current_run
from workflows.lib.values import digest
from workflows.models import Outline, Pause
from workflows.refused_answers import DELIVERIES
from workflows.runs import stop_messages

logger = logging.getLogger(__name__)

PROGRESS_SECONDS = 0.1

langgraph_internals.allow_subgraphs_without_checkpoints()


@dataclass
class Outcome:
    # None if the graph came to rest, by pausing or by finishing.
    halt: Halt | None = None
    traceback: str = ""
    asked: list[Pause] = field(default_factory=list)
    # Values to save in the run's row.
    fields: dict[str, Any] = field(default_factory=dict)


class Attempt:
    def __init__(self, lease: Lease) -> None:
        self.lease = lease
        self.buffer = CommitBuffer(lease)
        self.interrupt_log = InterruptLog(lease.pauses, self.buffer.tracker)
        self.outline: Outline | None = None
        self._progress = Progress()
        self._saver = RunSaver(self.buffer, self.interrupt_log)
        self._config: RunnableConfig = {"configurable": {"thread_id": str(lease.run.pk)}}

    async def run(self) -> Outcome:
        current_run.set(self.lease.run.pk)
        outcome = Outcome()
        try:
            outcome.asked = await self._work()
        except Halt as halt:
            outcome.halt = halt
        except GraphDrained:
            outcome.halt = Released()
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            if is_invalid_resume(error) and self.interrupt_log.refused:
                outcome.halt = Released()
            else:
                outcome.halt = Failed(explain(error, self.buffer.tracker.blame(error)))
                outcome.traceback = trace(error)
                logger.warning("run=%s raised an error", self.lease.run.pk, exc_info=error)
        # The graph's own code may have caught the halt, or raised something else in its place.
        outcome.halt = self.buffer.halt or outcome.halt
        outcome.fields = self._progress.state()
        return outcome

    async def _work(self) -> list[Pause]:
        try:
            workflow = registry.get(self.lease.run.workflow)
        except Refused as error:
            raise Blocked(stop_messages.NOT_SERVED % {"error": error}) from None
        async with workflow.open(self._saver, self._config) as graph:
            resume_checks.require_same_code(graph, self.lease.pauses)
            self.outline = Outline(digest(workflow.outline), workflow.outline)
            answers = self._ready_answers()
            if (given := self.lease.run.next_input) is not None:
                first = self.lease.run.turn == 1
                await self._call(
                    workflow, graph, workflow.inputs.for_graph(given) if first else given
                )
            elif self.lease.needs_probe or not answers or answers[0].is_breakpoint:
                if stop := await self._stop_before_probe(graph, answers):
                    return [stop]
                await self._call(workflow, graph, None)
            else:
                resume = {p.interrupt_id: decode(bytes(p.answer or b"")) for p in answers}
                sent = {
                    p.task_id: self.interrupt_log.deliver(p, resume[p.interrupt_id])
                    for p in answers
                }
                self._config["configurable"][DELIVERIES] = sent
                await self._call(workflow, graph, Command(resume=resume))

            if asked := draft_pauses(
                graph, self.interrupt_log, self.buffer.tracker, self._progress
            ):
                return asked
            return list(filter(None, [await uncrossed_breakpoint(graph, self._config)]))

    async def _stop_before_probe(self, graph: Graph, answers: list[Pause]) -> Pause | None:
        """The pause to stop at, if a breakpoint or a fork's approval still waits for a person.

        A probe would pass straight through either.
        """
        resume_checks.require_next_nodes(graph, await self._saver.aget_tuple(self._config))
        if allowed := [pause for pause in answers if pause.is_breakpoint]:
            await asyncio.wrap_future(self.buffer.add(Entry(consumed=allowed)))
        fork = await unapproved_fork(graph, self._config, self.lease.run)
        return fork or await uncrossed_breakpoint(graph, self._config)

    def _ready_answers(self) -> list[Pause]:
        return [p for p in self.lease.pauses if p.status == Pause.Status.ANSWERED and not p.held]

    async def _call(self, workflow: Workflow, graph: Graph, input: Any) -> None:
        tracker = self.buffer.tracker
        config: RunnableConfig = {
            "configurable": {**self._config["configurable"], PLACES: tracker.places},
            "callbacks": [tracker],
        }
        stream: Any = graph.astream(
            input,
            config,
            context=workflow.inputs.context_for_graph(self.lease.run.context),
            stream_mode=["values", "messages", "custom"],
            subgraphs=True,
            durability="sync",
            control=self.buffer.control,
        )
        reporter = asyncio.create_task(self._report_progress())
        try:
            async with contextlib.aclosing(stream):
                async for namespace, mode, data in stream:
                    self._progress.take(namespace, mode, data)
        finally:
            reporter.cancel()

    async def _report_progress(self) -> None:
        with contextlib.suppress(Halt):
            while True:
                await asyncio.sleep(PROGRESS_SECONDS)
                if (fields := self._progress.changes()) or self.buffer.tracker.has_news:
                    await asyncio.wrap_future(self.buffer.add(Entry(fields=fields)))
