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
from langgraph.types import Command

from workflows import langgraph_internals
from workflows.checkpoints.codec import decode
from workflows.db import threads as db_threads
from workflows.engine import resume_checks
from workflows.engine.breakpoints import Breakpoints
from workflows.engine.commit.buffer import CommitBuffer, Entry
from workflows.engine.commit.run_saver import RunSaver
from workflows.engine.exceptions import Blocked, Failed, Halt, Released, explain, trace
from workflows.engine.hooks import AttemptHooks
from workflows.engine.interrupts import InterruptLog
from workflows.engine.leases import Lease
from workflows.engine.new_pauses import draft_pauses
from workflows.engine.passes import UpdateRefused, let_pass, unapproved_fork
from workflows.engine.stream_log import StreamLog
from workflows.engine.streaming import Progress
from workflows.errors import Refused
from workflows.graphs import registry
from workflows.graphs.outline import Shape
from workflows.keys import PLACES, RUN
from workflows.langgraph_internals import (
    DRAINS_ITSELF,
    HOOKS,
    Graph,
    GraphDrained,
    is_invalid_resume,
)
from workflows.lib.current_run import current_run
from workflows.lib.encryption import Locked
from workflows.lib.redaction import redact_traceback, run_secrets
from workflows.lib.secret_values import secrets_in
from workflows.models import Pause, StreamPart
from workflows.refused_answers import DELIVERIES
from workflows.runs import config as run_config
from workflows.runs import stop_messages, thread_runs
from workflows.store.store import store_of

logger = logging.getLogger(__name__)
logger.addFilter(redact_traceback)

PROGRESS_SECONDS = 0.1
MOST_ASKED = 200

langgraph_internals.allow_subgraphs_without_checkpoints()


@dataclass
class Outcome:
    # None if the graph came to rest, by pausing or by finishing.
    halt: Halt | None = None
    traceback: str = ""
    asked: list[Pause] = field(default_factory=list)
    # Values to save in the run's row.
    fields: dict[str, Any] = field(default_factory=dict)
    # The last events for its thread's clients.
    stream: list[StreamPart] = field(default_factory=list)


class Attempt:
    def __init__(self, lease: Lease) -> None:
        self.lease = lease
        self.buffer = CommitBuffer(lease)
        self.interrupt_log = InterruptLog(lease.pauses, self.buffer.tracker)
        # The digest of the graph's shape, and that shape.
        self.outline: tuple[str, Shape] | None = None
        self._progress = Progress()
        self._saver = RunSaver(lease.run.pk, self.buffer, self.interrupt_log)
        self._config = run_config.for_graph(lease.run)
        self._context: Any = None
        self._stream_log: StreamLog | None = None

    def enter(self) -> None:
        """From here on, the calling task works for this run, and hides its secrets."""
        run = self.lease.run
        current_run.set(run.pk)
        run_secrets.set(secrets_in([run.context, run.config]))

    async def run(self) -> Outcome:
        self.enter()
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
        outcome.fields, outcome.stream = self._progress.state(), self._stream_news()
        return outcome

    async def _work(self) -> list[Pause]:
        try:
            workflow = registry.get(self.lease.run.workflow)
        except Refused as error:
            raise Blocked(stop_messages.NOT_SERVED % {"error": error}) from None
        if any(isinstance(each, Locked) for each in run_secrets.get()):
            raise Blocked(stop_messages.SECRETS_LOCKED)
        langgraph_internals.install_hooks()
        run, store = self.lease.run, store_of(workflow.project)
        if run.thread_run_id:
            await self._join_thread()
        context = run_config.context_of(run.context, run.config, workflow.inputs.context_fields)
        async with workflow.open(self._saver, store, self._config, context) as graph:
            resume_checks.require_same_code(graph, self.lease.pauses)
            workflow = workflow.as_built(graph)
            self.outline = workflow.outline_digest, workflow.outline
            context = run_config.context_of(run.context, run.config, workflow.inputs.context_fields)
            self._context = workflow.inputs.context_for_graph(context)
            answers = self._ready_answers()
            passes = [pause for pause in answers if pause.is_breakpoint]
            if (given := run.next_input) is not None:
                input = workflow.inputs.for_graph(given, is_first=run.turn == 1)
            elif self.lease.needs_probe or not answers or passes:
                if fork := await self._before_probe(graph, passes):
                    return [fork]
                input = None
            else:
                input = await self._deliver(answers)
            breakpoints = Breakpoints(run.pk, self.lease.pauses, graph)
            await self._call(
                graph, input, AttemptHooks(self.buffer, breakpoints, await self._asked())
            )
            return draft_pauses(
                graph, self.interrupt_log, self.buffer.tracker, self._progress, breakpoints.reached
            )

    async def _join_thread(self) -> None:
        thread_run = await db_threads.acall(thread_runs.current, self.lease.run)
        self._stream_log = StreamLog(thread_run, run_config.given_names(self.lease.run))
        ids = {"run_id": str(thread_run.pk), "assistant_id": str(thread_run.assistant_id)}
        self._config["configurable"] |= ids

    def _stream_news(self) -> list[StreamPart]:
        return self._stream_log.news() if self._stream_log else []

    async def _before_probe(self, graph: Graph, passes: list[Pause]) -> Pause | None:
        """Carry out the answers to breakpoints. Returns a fork's approval, if that is missing."""
        resume_checks.require_next_nodes(graph, await self._saver.aget_tuple(self._config))
        for pause in passes:
            try:
                await let_pass(pause, graph, self._saver, self._config, self._context)
            except UpdateRefused as error:
                self.interrupt_log.refuse(pause, str(error))
                raise Released from None
        return await unapproved_fork(graph, self._config, self.lease.run)

    async def _deliver(self, answers: list[Pause]) -> Command[Any]:
        if remote := [pause for pause in answers if pause.is_remote]:
            await self._saver.commit(Entry(leaving=remote))
        values = {pause.pk: decode(bytes(pause.answer or b"")) for pause in answers}
        sent = {p.task_id: self.interrupt_log.deliver(p, values[p.pk]) for p in answers}
        self._config["configurable"][DELIVERIES] = sent
        return Command(resume={pause.resume_id: values[pause.pk] for pause in answers})

    async def _asked(self) -> list[Pause]:
        """The questions of the tasks that may run again. After a failure, answered ones too."""
        if not (self.lease.needs_probe and langgraph_internals.has_agents()):
            return self.lease.pauses
        consumed = Pause.objects.filter(run=self.lease.run, status=Pause.Status.CONSUMED)
        latest = consumed.only("payload", "tasks", "is_breakpoint").reverse()[:MOST_ASKED]
        return [*self.lease.pauses, *await db_threads.acall(list, latest)]

    def _ready_answers(self) -> list[Pause]:
        return [p for p in self.lease.pauses if p.status == Pause.Status.ANSWERED and not p.held]

    async def _call(self, graph: Graph, input: Any, hooks: AttemptHooks) -> None:
        tracker, self._saver.calling = self.buffer.tracker, graph
        own = {PLACES: tracker.places, RUN: str(self.lease.run.pk), HOOKS: hooks}
        config: RunnableConfig = {
            **self._config,
            "configurable": self._config["configurable"] | own,
            "callbacks": [tracker],
        }
        log = self._stream_log
        modes: Any = ["values", "messages", "custom", *(["updates"] if log else [])]
        stream: Any = graph.astream(
            input,
            config,
            context=self._context,
            stream_mode=modes,
            subgraphs=True,
            durability="sync",
            **({"control": self.buffer.control} if DRAINS_ITSELF else {}),
        )
        reporter = asyncio.create_task(self._report_progress())
        try:
            async with contextlib.aclosing(stream):
                async for namespace, mode, data in stream:
                    self._progress.take(namespace, mode, data)
                    if log:
                        log.take(namespace, mode, data, is_muted=self._progress.is_muted)
        finally:
            reporter.cancel()
        hooks.after_call()

    async def _report_progress(self) -> None:
        with contextlib.suppress(Halt):
            while True:
                await asyncio.sleep(PROGRESS_SECONDS)
                entry = Entry(fields=self._progress.changes(), stream=self._stream_news())
                if entry.fields or entry.stream or self.buffer.tracker.has_news:
                    await asyncio.wrap_future(self.buffer.add(entry))
