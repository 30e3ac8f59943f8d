"""What a run asked, and the answer that it is owed."""

from typing import Self

from django.db import models
from django.db.models import Q

from workflows.db import clock
from workflows.fields import JSONText
from workflows.models.runs import Run


class PauseQuerySet(models.QuerySet["Pause"]):
    def live(self) -> Self:
        return self.filter(status__in=Pause.LIVE)


class Pause(models.Model):
    """One `interrupt()`, breakpoint or `NodeInterrupt`, with the payload that was shown."""

    class Status(models.TextChoices):
        OPEN = "open"
        ANSWERED = "answered"
        # The answer is in a checkpoint, and is never sent again.
        CONSUMED = "consumed"
        SUPERSEDED = "superseded"
        CANCELLED = "cancelled"

    LIVE = (Status.OPEN, Status.ANSWERED)
    # The interrupt id of the approval that a fork may need before it starts.
    FORK = "fork"

    run = models.ForeignKey(Run, models.CASCADE, related_name="pauses")
    interrupt_id = models.CharField(max_length=100)
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    turn = models.PositiveIntegerField(default=1)
    # It takes no resume value. Its answer is None, or an update to the state.
    is_breakpoint = models.BooleanField(default=False)

    payload = JSONText()
    # The real payload, when it holds more than JSON can say.
    original = models.BinaryField(null=True)
    response_schema = JSONText()
    # A hash of the payload and its response schema. An answer is sent only if the graph, on
    # resuming, asks a question with the same hash.
    digest = models.CharField(max_length=64)
    # The end of the conversation at that moment, and the schemas of the tools that are named.
    messages = JSONText(default=list)
    tools = JSONText(default=dict)
    # What the code is seen to do with the answer (`graphs.answers`). For a breakpoint, the updates
    # that its state takes (`graphs.state_updates`). None where that is not known.
    expects = JSONText()
    # It was asked by a graph on another server, whose checkpoints we cannot see.
    is_remote = models.BooleanField(default=False, db_default=False)

    # Node names from the top graph down to the paused node, and a digest of each one's source.
    path = JSONText(default=list)
    code = JSONText(default=dict)
    # The tasks that the question passed through, as [namespace, checkpoint id, task id]. The first
    # asked it, after taking `position` earlier answers.
    tasks = JSONText(default=list)
    position = models.PositiveIntegerField(default=0)

    answer = models.BinaryField(null=True)
    # It has been answered, but that can still be taken back. To a worker the pause is still open.
    delayed = models.BooleanField(default=False, db_default=False)
    # Its answer is held back until the node has taken the answer to an earlier question.
    held = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=clock.now)
    consumed_at = models.DateTimeField(null=True, blank=True)
    # Answers that were sent together share this number. For a remote graph's question it is set
    # before the answer leaves, as we may die before we hear that it has arrived.
    consumed_in_attempt = models.PositiveIntegerField(null=True, blank=True)

    objects = PauseQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["run", "interrupt_id"],
                condition=Q(status__in=["open", "answered"]),
                name="one_live_pause_per_interrupt",
            ),
            models.CheckConstraint(
                condition=~Q(status="answered") | Q(answer__isnull=False),
                name="answered_pause_has_an_answer",
            ),
        ]

    def __str__(self) -> str:
        return " › ".join(self.path)

    @property
    def node(self) -> str:
        return str(self.path[-1]) if self.path else ""

    @property
    def resume_id(self) -> str:
        """LangGraph's own id for it. See `engine.new_pauses` for what `interrupt_id` may add."""
        return self.interrupt_id.partition("#")[0]

    @property
    def task_id(self) -> str | None:
        """None for a breakpoint, which lies between tasks."""
        return str(self.tasks[0][2]) if self.tasks and not self.is_breakpoint else None

    @property
    def node_task_id(self) -> str | None:
        """The node's own task. It differs from `task_id` for a question inside a `@task`."""
        same_step = [task for task in self.tasks if task[1] == self.tasks[0][1]]
        return str(same_step[-1][2]) if self.task_id else None
