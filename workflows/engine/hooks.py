"""What an attempt does between a graph's steps. `langgraph_internals` calls these methods."""

from collections.abc import Collection
from typing import Any

from workflows.db import threads as db_threads
from workflows.engine.breakpoints import Breakpoints
from workflows.engine.commit.buffer import CommitBuffer
from workflows.engine.exceptions import Blocked
from workflows.langgraph_internals import DRAINS_ITSELF, BrokenAssumption, GraphDrained, NextStep
from workflows.models import Pause


class AttemptHooks:
    def __init__(
        self, buffer: CommitBuffer, breakpoints: Breakpoints, asked: Collection[Pause]
    ) -> None:
        self._buffer, self._breakpoints, self._asked = buffer, breakpoints, asked
        self._was_called = self._drained = False

    def before_step(self, step: NextStep) -> bool:
        self._was_called = True
        # Also of tasks that will not run again, as an error handler's key names the failed one.
        self._buffer.tracker.places.update((task.id, task.place) for task in step.tasks)
        if step.tasks and self._buffer.expects_end:
            # There is another step after all, and none may start from an unsaved checkpoint.
            self._buffer.expects_end = False
            db_threads.call(self._buffer.flush)
        try:
            self._breakpoints.check(step)
        except Blocked as blocked:
            raise self._buffer.stop(blocked) from None
        can_stop_here = step.tasks and not (DRAINS_ITSELF or step.is_nested)
        self._drained = bool(can_stop_here and self._buffer.control.drain_requested)
        return not self._drained

    def questions_of(self, task_id: str) -> list[Any]:
        return [pause.payload for pause in self._asked if pause.task_id == task_id]

    def note_tool_task(self, task_id: str) -> None:
        self._buffer.tracker.places[task_id] = None

    def after_call(self) -> None:
        """Raise unless the graph came to rest by itself, and under our eyes."""
        if self._drained:
            raise GraphDrained
        if not self._was_called:
            raise BrokenAssumption("how a graph takes its steps")
