"""Reads from a graph's writes what it asked, and what became of each answer that it was sent."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from langgraph.errors import ParentCommand
from pydantic import ValidationError

from workflows.checkpoints.saver import Writes
from workflows.engine.exceptions import Blocked
from workflows.engine.step_tracker import StepTracker, Task
from workflows.graphs.inputs.model_errors import problems_in
from workflows.langgraph_internals import (
    CONTROL,
    ERROR,
    HANDLED,
    INTERRUPT,
    RESUME,
    AnyInterrupt,
    answers_in,
    is_invalid_resume,
    new_interrupt,
    takes_no_answer,
)
from workflows.lib.redaction import redact
from workflows.lib.values import column_text, same
from workflows.models import Pause
from workflows.refused_answers import Delivery
from workflows.runs import stop_messages

LONGEST_REASON = 2000


@dataclass
class Raised:
    """An interrupt, with every task that it passed through on its way up."""

    interrupt: AnyInterrupt
    task_ids: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Stop:
    """Where a task paused, and how many answers it had taken by then."""

    namespace: str
    checkpoint_id: str
    answers_taken: int


class InterruptLog:
    def __init__(self, pauses: Collection[Pause], tracker: StepTracker) -> None:
        self.sent: set[int] = set()
        self.refused: dict[int, str] = {}
        self.stops: dict[str, Stop] = {}
        self._owed = [pause for pause in pauses if not pause.is_breakpoint]
        self._raised: dict[str, Raised] = {}
        self._tracker = tracker
        # By task: the pauses whose answers it took, and then refused.
        self._turned_down: dict[str, Pause] = {}

    def deliver(self, pause: Pause, answer: Any) -> Delivery:
        """Note that this answer is being sent."""

        def note_refusal(reason: str) -> None:
            self.refuse(pause, reason)
            self._turned_down[str(pause.task_id)] = pause

        self.sent.add(pause.pk)
        asked = new_interrupt(pause.payload, pause.resume_id, pause.response_schema)
        return Delivery(answer, asked, note_refusal)

    def refuse(self, pause: Pause, reason: str) -> None:
        """Have the pause opened again when the attempt ends."""
        self.refused[pause.pk] = column_text(redact(reason), LONGEST_REASON)

    def without_refused_answer(self, task_id: str, writes: Writes) -> Writes:
        """The writes without a refused answer. LangGraph would replay a stored one every time."""
        if not (pause := self._turned_down.get(task_id)):
            return writes
        earlier = answers_in(writes)[: pause.position]
        others = [write for write in writes if write[0] != RESUME]
        return [*others, (RESUME, earlier)] if earlier else others

    def moved_on(self, namespace: str) -> None:
        """Forget a graph's interrupts at its next checkpoint: its own code has caught them."""
        self.stops = {id: stop for id, stop in self.stops.items() if stop.namespace != namespace}

    def record(
        self, namespace: str, checkpoint_id: str, task_id: str, writes: Writes
    ) -> list[Pause]:
        """Return the pauses whose answers these writes hold. Raises `Blocked`."""
        last = dict(writes)
        taken = len(answers_in(writes))
        consumed = [p for p in self._owed if p.task_id == task_id and p.position < taken]

        consumed += [] if ERROR in last else self._taken_remotely(task_id, last.get(INTERRUPT, ()))
        if INTERRUPT in last:
            self.stops[task_id] = Stop(namespace, checkpoint_id, taken)
            for each in last[INTERRUPT]:
                task = self._tracker.tasks.get(task_id)
                is_stop = takes_no_answer(each, task.error if task else None)
                # Those have no id to tell them apart, but pass up through the tasks as one object.
                key = str(id(each)) if is_stop else each.id
                self._raised.setdefault(key, Raised(each)).task_ids.append(task_id)
        elif ERROR in last:
            self._note_refusal(task_id, taken, last[ERROR])
        else:
            consumed += self._finished(task_id, [p for p in self._owed if p not in consumed])
        self._owed = [pause for pause in self._owed if pause not in consumed]
        return consumed

    def asked(self) -> list[tuple[AnyInterrupt, list[Task]]]:
        """The interrupts that reached the top, each with its tasks from the innermost out."""
        found = []
        for raised in self._raised.values():
            ids = [each for each in raised.task_ids if each in self.stops]
            if any(self.stops[each].namespace == "" for each in ids):
                tasks = [self._tracker.tasks[each] for each in ids]
                owner = max(tasks, key=lambda task: task.depth)
                tasks += [task for task in self._tracker.above(owner) if task.id in self.stops]
                unique = {task.id: task for task in tasks}.values()
                found.append((raised.interrupt, sorted(unique, key=lambda task: -task.depth)))
        return sorted(found, key=lambda each: each[1][0].step.started_at)

    def _taken_remotely(self, task_id: str, asking: Sequence[AnyInterrupt]) -> list[Pause]:
        """A remote graph has taken an answer that was sent to it, if it no longer asks for it."""
        return [
            pause
            for pause in self._owed
            if pause.is_remote
            and pause.task_id == task_id
            and (pause.pk in self.sent or pause.consumed_in_attempt)
            and not any(
                each.id == pause.resume_id and same(each.value, pause.payload) for each in asking
            )
        ]

    def _note_refusal(self, task_id: str, taken: int, error: BaseException) -> None:
        if not (is_invalid_resume(error) and isinstance(error, ValidationError)):
            return
        for pause in self._owed:
            if pause.pk in self.sent and (pause.task_id, pause.position) == (task_id, taken):
                self.refuse(pause, " ".join(map(str, problems_in(error))))

    def _finished(self, task_id: str, owed: list[Pause]) -> list[Pause]:
        """A task has its result. Each question inside it must have had its answer by now."""
        jumped = []
        for pause in owed:
            if task_id not in (each[2] for each in pause.tasks) or pause.pk in self.refused:
                continue
            owner = self._tracker.tasks.get(pause.task_id or "")
            ended = owner is not None and owner.step.ended_at is not None
            if owner and isinstance(owner.error, ParentCommand) and pause.pk in self.sent:
                # LangGraph stores nothing for a node that leaves by Command(graph=PARENT).
                jumped.append(pause)
            elif task_id == pause.task_id or (pause.status == Pause.Status.ANSWERED and not ended):
                raise vanished(pause)
        return jumped


def without_failed_output(writes: Writes) -> Writes:
    """The writes without the output of a node whose router raised, so that a retry routes again."""
    channels = {channel for channel, _ in writes}
    if ERROR in channels and HANDLED not in channels:
        return [write for write in writes if write[0] in CONTROL]
    return writes


def vanished(pause: Pause) -> Blocked:
    return Blocked(stop_messages.ANSWER_NOT_TAKEN % {"node": pause})
