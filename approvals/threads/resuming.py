"""Every way in which a client can move a paused thread. Each ends in `decide`."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from approvals.inbox import decide, quorum
from approvals.inbox.quorum import Answer
from approvals.models import Approval, Assistant
from approvals.questions import NOTHING, Action, read_back
from approvals.runs import actions as run_actions
from approvals.threads import assistants, threads
from approvals.threads.callers import Caller
from approvals.threads.running import MODES, Options, require_same_place
from workflows.db import commits
from workflows.db.user_model import User
from workflows.errors import Conflict, Forbidden, Invalid, NotFound, Refused
from workflows.lib.strict_json import dumps
from workflows.lib.values import jsonable, same
from workflows.models import Pause, Run, ThreadRun
from workflows.runs import thread_runs

Cause = ThreadRun.Cause
MOST_NAMED = 10


class Resumption:
    """One request's hold on a thread. Make it inside `commits.commit`."""

    def __init__(
        self, caller: Caller, thread_id: UUID, assistant: Assistant | None, options: Options
    ) -> None:
        self.caller, self.options = caller, options
        self.thread = threads.lock(caller, thread_id)
        if not self.thread.run:
            raise Conflict(_("This thread has not run yet. Give it an input."))
        self.run: Run = self.thread.run
        self.assistant = assistant or assistants.of_workflow(self.run.workflow)
        self.last = thread_runs.current(self.run)
        live = self.run.approvals.filter(pause__status__in=Pause.LIVE, pause__held=False)
        self.items = list(live.select_related("pause"))

    def require_latest(self) -> None:
        require_same_place(self.thread, self.assistant, self.options.checkpoint_id)

    def only_item(self) -> Approval:
        if len(self.items) > 1:
            raise Invalid(_("This thread has several questions. Name each by its interrupt id."))
        if self.items:
            return self.items[0]
        raise _too_late(self.caller, self.run.approvals.order_by("pause_id").last())

    def item_with(self, interrupt_id: str) -> Approval:
        asked = self.run.approvals.filter(pause__interrupt_id__startswith=interrupt_id)
        live = (each for each in self.items if each.pause.resume_id == interrupt_id)
        if item := next(live, None) or asked.select_related("pause").order_by("pause_id").last():
            return item
        raise Invalid(_("This thread has no interrupt %(id)s.") % {"id": interrupt_id})

    def breakpoint(self) -> Approval | None:
        return next((each for each in self.items if each.pause.is_breakpoint), None)

    def decider(self, item: Approval) -> User:
        """The caller, if the item is theirs to decide now."""
        if not (user := self.caller.user) or self.caller.is_node:
            raise Forbidden(_("Only a person can decide this, and this call comes from a graph."))
        self.caller.require_unlimited()
        if not item.is_pending:
            raise _too_late(self.caller, item)
        try:
            decide.lock_pending(user, item.pk)
        except NotFound:
            raise Forbidden(_("This question is not yours to decide.")) from None
        return user

    def carry_out(self, cause: ThreadRun.Cause, act: Callable[[], object]) -> ThreadRun:
        """`act` may queue the run. If it does not, the thread run ends at once."""
        if self.last.status == ThreadRun.Status.ACTIVE:
            act()
            return self.last
        # The run keeps the settings that it began with, and so their assistant.
        draft = self.options.draft(self.caller, self.thread, self.last.assistant_id, cause)
        thread_runs.begin(self.run, draft)
        act()
        if not (run := Run.objects.get(pk=self.run.pk)).is_at_work:
            thread_runs.repeat_state(run, draft)
            thread_runs.follow(run)
        return ThreadRun.objects.get(pk=draft.pk)

    def answer(self, values: list[tuple[Approval, Any]]) -> ThreadRun:
        def decide_all() -> None:
            for item, value in values:
                _decide(self.decider(item), item, value)

        return self.carry_out(Cause.RESUME, decide_all)


@commits.commit("decide")
def resume(
    caller: Caller, thread_id: UUID, assistant: Assistant, options: Options, value: Any
) -> ThreadRun:
    """`command.resume`: one value, or several by interrupt id. All are taken, or none."""
    from workflows.langgraph_internals import is_resume_map

    hold = Resumption(caller, thread_id, assistant, options)
    hold.require_latest()
    if is_resume_map(value):
        return hold.answer([(hold.item_with(key), each) for key, each in value.items()])
    return hold.answer([(hold.only_item(), value)])


@commits.commit("decide")
def follow_parent(
    caller: Caller, thread_id: UUID, assistant: Assistant, options: Options, values: dict[str, Any]
) -> ThreadRun:
    """For a `RemoteGraph` whose parent was resumed. `values` may also answer the parent's others.

    An answer that the desk has had already is no new decision, so a parent can catch up.
    """
    from workflows.checkpoints.codec import PLAIN_SERDE, decode

    hold = Resumption(caller, thread_id, assistant, options)
    hold.require_latest()
    ours = {each.resume_id for each in hold.run.pauses.only("run", "interrupt_id")}
    answers = []
    for item, value in ((hold.item_with(key), values[key]) for key in values if key in ours):
        had = item.pause.answer
        if had is None or not same(decode(bytes(had), PLAIN_SERDE), value):
            answers.append((item, value))
    return hold.answer(answers)


@commits.commit("decide")
def go_on(caller: Caller, thread_id: UUID, assistant: Assistant, options: Options) -> ThreadRun:
    """A run with no input. It passes a breakpoint, retries, or else tells how the thread stands."""
    hold = Resumption(caller, thread_id, assistant, options)
    if _follows_own_edit(hold):
        # The edit has set the thread going. Taking this for a decision would pass the next stop.
        ThreadRun.objects.filter(pk=hold.last.pk).update(cause=Cause.RESUME)
        return hold.last
    hold.require_latest()
    if hold.run.status in Run.STUCK:
        user = caller.account()
        return hold.carry_out(Cause.RESUME, lambda: run_actions.retry(user, thread_id))
    return hold.answer([(hold.only_item(), None)] if hold.breakpoint() else [])


@commits.commit("decide")
def edit_and_go_on(
    caller: Caller, thread_id: UUID, assistant: Assistant, options: Options, update: Any
) -> ThreadRun:
    return _edit(Resumption(caller, thread_id, assistant, options), update, Cause.RESUME)


@commits.commit("decide")
def edit_state(caller: Caller, thread_id: UUID, checkpoint_id: str, update: Any) -> ThreadRun:
    """The thread goes on at once. Its client has yet to say which modes it wants to stream."""
    hold = Resumption(caller, thread_id, None, Options(modes=MODES, checkpoint_id=checkpoint_id))
    return _edit(hold, update, Cause.EDIT)


def _edit(hold: Resumption, update: Any, cause: ThreadRun.Cause) -> ThreadRun:
    """Decide a breakpoint with its `edit` action."""
    hold.require_latest()
    if not hold.breakpoint():
        raise Conflict(
            _("A thread's state can be edited only at a breakpoint, where that is a decision.")
        )
    user = hold.decider(item := hold.only_item())
    if _follows_own_edit(hold) and not hold.options.checkpoint_id:
        raise Conflict(
            _(
                "The thread went on after your last edit, and is at another breakpoint. To edit "
                "there, name its checkpoint."
            )
        )

    def act() -> None:
        decide.decide(item.pk, user, "edit", update, version=item.version)

    return hold.carry_out(cause, act)


def _follows_own_edit(hold: Resumption) -> bool:
    user = hold.caller.user
    return hold.last.cause == Cause.EDIT and user is not None and hold.last.by_id == user.pk


def _decide(user: User, item: Approval, resume: Any) -> None:
    question, answer = item.question, _read_back(item, resume)
    if not quorum.alike(question, quorum.meant(item, answer), answer):
        raise Conflict(
            _("Someone has proposed another answer. Send that one to agree, or decide in the desk.")
        )
    comment = read_back.comment_in(question, resume)
    decide.decide(item.pk, user, answer.action, answer.value, comment=comment, version=item.version)


def _read_back(item: Approval, resume: Any) -> Answer:
    question = item.question
    found = read_back.answers_giving(question, resume)
    if not found or (item.pause.is_breakpoint and resume is not None):
        raise Invalid(
            _("No action of this question gives this value. %(help)s") % {"help": _help(item)}
        )

    def preference(answer: Answer) -> tuple[bool, ...]:
        # A refusal needs nobody's agreement, so a value that could be either is not read as one.
        is_valued = answer.value is not NOTHING
        return is_valued, quorum.refuses(question, answer), answer.action == "submit"

    return min((Answer(action.name, value) for action, value in found), key=preference)


def _help(item: Approval) -> str:
    if item.pause.is_breakpoint:
        return _("A breakpoint is passed by a run with no input and no command.")
    ways = "; ".join(filter(None, map(_example, item.question.actions[:MOST_NAMED])))
    return _("It takes values such as these. %(actions)s") % {"actions": ways} if ways else ""


def _example(action: Action) -> str:
    is_text = (action.schema or {}).get("type") == "string"
    try:
        sent = action.answer("…" if is_text else action.initial)
    except Refused:
        return ""
    return f"{action.name}: {dumps(jsonable(sent))[:200]}"


def _too_late(caller: Caller, item: Approval | None) -> Conflict:
    sees = item and Approval.objects.visible_to(caller.roles).filter(pk=item.pk).exists()
    why = decide.why_closed(item) if item and sees and not item.is_pending else ""
    message = _("This thread is not waiting for that answer.")
    return Conflict(f"{message} {why}".strip())
