"""Follows a graph at work through LangChain's callbacks: its tasks, tool calls and tokens."""

import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult
from langgraph.constants import START, TAG_HIDDEN
from langgraph.errors import GraphInterrupt, ParentCommand

from workflows.db import clock
from workflows.engine.exceptions import Halt, explain, trace
from workflows.langgraph_internals import GraphDrained, NodePath, levels_of, path_of, task_in
from workflows.models import Pause, Run, Step


@dataclass
class Task:
    """A node, or a `@task` that a node called."""

    id: str
    # Its own, which ends in "<name>:<id>".
    namespace: str
    is_call: bool
    is_sent: bool
    step: Step
    error: BaseException | None = None
    running_tools: dict[UUID, str] = field(default_factory=dict)
    tools_started: int = 0
    tools_overlapped: bool = False
    paused_in_tool: str | None = None

    @property
    def depth(self) -> int:
        return len(levels_of(self.namespace))


class StepTracker(BaseCallbackHandler):
    run_inline = True
    # So that `before_task` can keep a task from starting.
    raise_error = True

    def __init__(
        self, run: Run, before_task: Callable[[], None], pauses: Collection[Pause]
    ) -> None:
        self.tasks: dict[str, Task] = {}
        # Names each task by where it stands in the run. Unlike its id, that survives "ask again".
        self.places: dict[str, str | None] = {}
        self.totals = {
            name: getattr(run, name) for name in ("step_count", "input_tokens", "output_tokens")
        }
        # LangGraph runs every paused task again whenever one of them is answered. These are the
        # tasks that still have no answer. Their steps are stored only if they do more than ask.
        self.repeats = _tasks_of(pauses, Pause.Status.OPEN) - _tasks_of(
            pauses, Pause.Status.ANSWERED
        )
        self._run_id = run.pk
        self._before_task = before_task
        self._calls: dict[UUID, Task] = {}
        self._open: dict[UUID, Task] = {}
        self._changed: dict[UUID, Step] = {}
        self._lock = threading.Lock()

    @property
    def has_news(self) -> bool:
        return bool(self._changed)

    def take_steps(self) -> list[Step]:
        with self._lock:
            changed, self._changed = self._changed, {}
        return list(changed.values())

    def put_back(self, steps: list[Step]) -> None:
        with self._lock:
            self._changed |= {step.pk: step for step in steps}

    def started_from(self, task_id: str, checkpoint_id: str) -> None:
        if task := self.tasks.get(task_id):
            task.step.checkpoint_id = checkpoint_id
            self._note(task)

    def above(self, task: Task) -> list[Task]:
        """The tasks that `task` runs inside, nearest first."""
        ids = [task_id for _name, task_id in levels_of(task.namespace)[:-1]]
        return [self.tasks[each] for each in reversed(ids) if each in self.tasks]

    def node_path(self, task: Task) -> NodePath:
        """Without the `@task` functions on the way, which are no nodes."""
        calls = [each.id for each in [task, *self.above(task)] if each.is_call]
        return path_of(task.namespace, without=calls)

    def blame(self, error: BaseException) -> str | None:
        """The innermost node that raised `error`."""
        guilty = [task for task in self.tasks.values() if task.error is error]
        return str(max(guilty, key=lambda task: task.depth).step) if guilty else None

    def running(self) -> list[str]:
        return [str(task.step) for task in list(self._open.values())]

    def name_of(self, task_id: str) -> str:
        return str(self.tasks[task_id].step) if task_id in self.tasks else "input"

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        found = task_in(kwargs.get("metadata"))
        if not found or kwargs.get("name") != found.name:
            return
        earlier = self.tasks.get(found.id)
        if earlier and earlier.step.status == Step.Status.RUNNING:
            return  # The node's function, which has the node's name.
        self._before_task()
        self.places[found.id] = found.place
        step = Step(run_id=self._run_id, task_id=found.id, path=list(path_of(found.namespace)))
        task = Task(found.id, found.namespace, found.is_call, found.is_sent, step)
        if not (TAG_HIDDEN in (kwargs.get("tags") or []) and found.name == START):
            self.tasks[found.id] = self._open[run_id] = task
            self._note(task)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if task := self._open.pop(run_id, None):
            self._end(task, Step.Status.DONE)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if not (task := self._open.pop(run_id, None)):
            return
        task.error = error
        if isinstance(error, GraphInterrupt):
            self._end(task, Step.Status.PAUSED)
        elif isinstance(error, ParentCommand):
            self._end(task, Step.Status.DONE)
        elif isinstance(error, Halt | GraphDrained) or not isinstance(error, Exception):
            self._end(task, Step.Status.STOPPED)
        else:
            task.step.error = explain(error)
            # The steps above it fail with the same error, and one traceback is enough.
            if not any(each.error is error for each in [*self.tasks.values()] if each is not task):
                task.step.traceback = trace(error)
            self._end(task, Step.Status.FAILED)

    def on_tool_start(
        self, serialized: Any, input_str: str, *, run_id: UUID, **kwargs: Any
    ) -> None:
        task = self._task_of(kwargs)
        if task and kwargs.get("parent_run_id") not in task.running_tools:
            with self._lock:
                task.tools_overlapped |= bool(task.running_tools or task.paused_in_tool)
                task.running_tools[run_id] = str((serialized or {}).get("name"))
                task.tools_started += 1
                self._calls[run_id] = task

    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if task := self._calls.pop(run_id, None):
            del task.running_tools[run_id]

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if task := self._calls.pop(run_id, None):
            if isinstance(error, GraphInterrupt):
                task.paused_in_tool = task.running_tools[run_id]
            del task.running_tools[run_id]

    def on_llm_start(self, serialized: Any, prompts: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if task := self._task_of(kwargs):
            self._calls[run_id] = task

    def on_chat_model_start(
        self, serialized: Any, messages: Any, *, run_id: UUID, **kwargs: Any
    ) -> None:
        self.on_llm_start(serialized, messages, run_id=run_id, **kwargs)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        if not (task := self._calls.pop(run_id, None)):
            return
        for first, *_ in filter(None, response.generations):
            usage = getattr(getattr(first, "message", None), "usage_metadata", None) or {}
            with self._lock:
                for name in ("input_tokens", "output_tokens"):
                    count = max(0, int(usage.get(name) or 0))
                    self.totals[name] += count
                    setattr(task.step, name, getattr(task.step, name) + count)
        self.repeats.discard(task.id)
        self._note(task)

    def _task_of(self, kwargs: dict[str, Any]) -> Task | None:
        found = task_in(kwargs.get("metadata"))
        return self.tasks.get(found.id) if found else None

    def _end(self, task: Task, status: Step.Status) -> None:
        task.step.status, task.step.ended_at = status, clock.now()
        if status not in (Step.Status.PAUSED, Step.Status.STOPPED):
            self.repeats.discard(task.id)
        with self._lock:
            self.totals["step_count"] += status == Step.Status.DONE
        self._note(task)

    def _note(self, task: Task) -> None:
        if task.id not in self.repeats:
            with self._lock:
                self._changed[task.step.pk] = task.step


def _tasks_of(pauses: Collection[Pause], status: Pause.Status) -> set[str]:
    return {task[2] for pause in pauses if pause.status == status for task in pause.tasks}
