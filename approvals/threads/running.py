"""Gives a thread input, and stops its work. Nothing here moves a thread that waits for a review."""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _

from approvals.models import Assistant
from approvals.threads import assistants, metadata, threads
from approvals.threads.callers import Caller
from workflows.db import commits
from workflows.errors import Conflict, Forbidden, NotFound, TooMany
from workflows.graphs import registry
from workflows.models import Checkpoint, Pause, Run, Thread, ThreadRun
from workflows.runs import config as run_config
from workflows.runs import control, further_input, start, thread_runs

MOST_WAITING = 100
MODES = ["values", "updates", "messages-tuple", "custom"]
# The built-in workflow whose result stands for one decision.
ASK = "ask"


@dataclass(frozen=True)
class Options:
    """How a thread run is carried out, whatever it brings."""

    metadata: dict[str, Any] = field(default_factory=dict)
    modes: list[str] = field(default_factory=lambda: ["values"])
    with_subgraphs: bool = False
    # What to do if the thread is busy: "enqueue", "reject", "interrupt" or "rollback".
    strategy: str = "enqueue"
    # The checkpoint that the client takes for the thread's latest.
    checkpoint_id: str = ""

    def draft(
        self, caller: Caller, thread: Thread, assistant_id: UUID, cause: ThreadRun.Cause
    ) -> ThreadRun:
        return ThreadRun(
            thread=thread,
            assistant_id=assistant_id,
            cause=cause,
            by=caller.user,
            metadata=metadata.checked(self.metadata),
            modes=self.modes,
            with_subgraphs=self.with_subgraphs,
            strategy=self.strategy,
        )


@commits.commit("start")
def give_input(
    caller: Caller,
    thread_id: UUID,
    assistant: Assistant,
    options: Options,
    input: Any,
    config: Any = None,
    context: Any = None,
) -> ThreadRun:
    thread = threads.lock(caller, thread_id)
    require_same_place(thread, assistant, options.checkpoint_id)
    require_owner(caller, thread)
    draft = options.draft(caller, thread, assistant.pk, ThreadRun.Cause.INPUT)
    threads.add_metadata(thread, threads.graph_metadata(assistant.workflow, assistant.pk))
    config, context = assistants.settings_for(assistant, config, context)
    told = run_config.without_own_keys({"metadata": thread.metadata | options.metadata})
    if about := told["metadata"] | (config or {}).get("metadata", {}):
        config = (config or {}) | {"metadata": about}
    draft.input, draft.config, draft.context = input, config, context
    if thread.run:
        _queue_behind(caller, thread, thread.run, draft)
    else:
        _start(caller, thread, assistant.workflow, draft)
    return ThreadRun.objects.get(pk=draft.pk)


def require_owner(caller: Caller, thread: Thread) -> None:
    """Not even an admin: the run would be its owner's, and so the admin could approve it."""
    if not caller.owns(thread):
        raise Forbidden(_("Only the owner of a thread can give it input."))


def require_same_place(thread: Thread, assistant: Assistant, checkpoint_id: str) -> None:
    if thread.run and thread.run.workflow != assistant.workflow:
        message = _(
            "This thread belongs to the graph “%(name)s”, and cannot run another. "
            "From one of its nodes, call that graph as a subgraph or with get_client()."
        )
        raise Conflict(message % {"name": thread.run.workflow})
    if checkpoint_id and checkpoint_id != latest_checkpoint(thread):
        raise Conflict(
            _(
                "A thread goes on only from its latest checkpoint, as going back could repeat or "
                "avoid a decision. An admin can fork the run in the desk."
            )
        )


def latest_checkpoint(thread: Thread) -> str | None:
    top = Checkpoint.objects.filter(run_id=thread.pk, namespace="", abandoned=False)
    return top.order_by("-pk").values_list("checkpoint_id", flat=True).first()


def takes_one_input(workflow: str) -> bool:
    """An order's verdict, or an `ask`'s answer, must not stand for a second input."""
    return workflow == ASK or registry.get(workflow).declares("order_rules")


def _start(caller: Caller, thread: Thread, workflow: str, draft: ThreadRun) -> None:
    given = {"context": draft.context, "config": draft.config}
    start.check_start(workflow, draft.input, **given)
    run = start.new_run(workflow, draft.input, **given, requester=caller.user)
    run.pk = thread.pk
    start.queue_new([run], Run.Priority.NEW)
    thread.run = run
    thread.save(update_fields=["run"])
    thread_runs.begin(run, draft)


def _queue_behind(caller: Caller, thread: Thread, run: Run, draft: ThreadRun) -> None:
    _require_open_to_input(thread, run)
    inputs = registry.get(run.workflow).inputs
    if thread.is_adopted:
        draft.input = inputs.next_turn(draft.input)
        draft.config, draft.context = run.config, run.context
    else:
        inputs.check(draft.input, is_first=False)
        start.check_settings(run.workflow, draft.context, draft.config)
    if run.is_at_work:
        run = _make_way(caller, run, draft.strategy)
    if thread.runs.filter(status=ThreadRun.Status.WAITING).count() >= MOST_WAITING:
        message = _("This thread already has %(most)d inputs that wait.")
        raise TooMany(message % {"most": MOST_WAITING})
    draft.save()
    further_input.take_next(run)


def _require_open_to_input(thread: Thread, run: Run) -> None:
    if run.status in Run.STUCK and not further_input.takes_input(run):
        raise Conflict(
            _("This thread stopped with a decision at stake. An admin must retry or cancel it.")
        )
    if run.pauses.filter(status=Pause.Status.OPEN).exists():
        raise Conflict(
            _("This thread waits for a decision, and takes no input until it has ended.")
        )
    if takes_one_input(run.workflow):
        message = _("A thread of “%(name)s” takes only one input. Start a new one.")
        raise Conflict(message % {"name": run.workflow})
    if thread.is_adopted and not registry.get(run.workflow).inputs.is_chat:
        raise Conflict(_("Only a chat takes another message, and this run is not one."))
    if run.pruned_at:
        raise Conflict(_("This thread's checkpoints have been pruned. Start a new one."))


def _make_way(caller: Caller, run: Run, strategy: str) -> Run:
    if strategy == "enqueue":
        return run
    if strategy == "reject":
        raise Conflict(_("This thread is busy. Wait until its run has ended."))
    if strategy == "rollback":
        raise Conflict(_("This thread is busy, and the desk rolls nothing back. Use “interrupt”."))
    caller.require_unlimited()
    if further_input.has_asked(run):
        raise Conflict(_("This thread is carrying out a decision, and cannot be interrupted."))
    return _stop(caller, run)


def _stop(caller: Caller, run: Run) -> Run:
    ThreadRun.objects.filter(pk=UUID(str(run.thread_run_id))).update(was_stopped=True)
    return control.cancel_run(run.pk, actor=caller.user)


def find(thread: Thread, thread_run_id: UUID) -> ThreadRun:
    if found := ThreadRun.objects.filter(thread=thread.pk, pk=thread_run_id).first():
        return found
    raise NotFound(_("This thread has no such run."))


@transaction.atomic
def cancel(
    caller: Caller, thread_id: UUID, thread_run_id: UUID, *, in_passing: bool = False
) -> None:
    """`in_passing` is for a client that has only hung up. That never cuts a decision short."""
    caller.require_control(thread := threads.lock(caller, thread_id))
    chosen, run = find(thread, thread_run_id), thread.run
    if run is None or chosen.status not in ThreadRun.UNFINISHED:
        raise NotFound(_("This run has ended, so there is nothing to cancel."))
    if chosen.status == ThreadRun.Status.WAITING:
        thread_runs.drop(chosen)
    elif run.status not in Run.ENDED and not (in_passing and further_input.has_asked(run)):
        _stop(caller, run)
