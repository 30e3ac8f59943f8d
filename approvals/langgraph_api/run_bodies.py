"""What a request for a run may hold, and what the desk then does."""

from typing import Any, Literal
from uuid import UUID

from django.utils.translation import gettext as _
from pydantic import field_validator

from approvals.langgraph_api.bodies import Body, Object
from approvals.langgraph_api.states import AtCheckpoint
from approvals.threads import assistants, resuming, running, threads
from approvals.threads.callers import Caller
from approvals.threads.running import MODES, Options
from workflows.db import commits
from workflows.errors import Invalid
from workflows.langgraph_internals import RESUME_MAP, RESUMING
from workflows.models import ThreadRun

Strategy = Literal["enqueue", "reject", "interrupt", "rollback"]


def modes_in(given: Any) -> list[str]:
    """`useStream` asks for "tools" by itself, so that one is passed over."""
    listed = given if isinstance(given, list) else [given]
    if unknown := [str(each) for each in listed if each not in [*MODES, "tools"]]:
        message = _("The stream mode “%(mode)s” is left out. Choose from: %(known)s.")
        raise Invalid(message % {"mode": unknown[0][:80], "known": ", ".join(MODES)})
    return [each for each in MODES if each in listed] or ["values"]


class RunSettings(Body):
    """What a run shares with a cron."""

    # Breakpoints that a run names would replace the graph's own.
    LEFT_OUT = ("interrupt_before", "interrupt_after", "webhook", "after_seconds", "feedback_keys")
    # Each step is saved before the next, and every stream can be resumed.
    IGNORED = (
        *("durability", "checkpoint_during", "stream_resumable", "strict_resume"),
        "langsmith_tracer",
    )

    input: Any = None
    config: Object = {}
    context: Object = {}
    metadata: Object = {}
    stream_mode: list[str] = ["values"]
    stream_subgraphs: bool = False
    multitask_strategy: Strategy = "enqueue"

    _modes = field_validator("stream_mode", mode="before")(modes_in)


class Command(Body):
    LEFT_OUT = ("goto", "graph")

    resume: Any = None
    update: Any = None


class NewRun(RunSettings, AtCheckpoint):
    assistant_id: str
    command: Command = Command()
    if_not_exists: Literal["create", "reject"] = "reject"
    on_disconnect: Literal["cancel", "continue"] = "continue"
    on_completion: Literal["delete", "keep"] = "delete"

    @commits.commit("start")
    def carry_out(self, caller: Caller, thread_id: UUID | None) -> ThreadRun:
        assistant, command = assistants.find(caller, self.assistant_id), self.command
        passed_on = self.config.get("configurable")
        passed_on = passed_on if isinstance(passed_on, dict) else {}
        options = Options(
            self.metadata,
            self.stream_mode,
            self.stream_subgraphs,
            self.multitask_strategy,
            self.named_checkpoint(passed_on.get("checkpoint_id")),
        )
        if thread_id is None or self.if_not_exists == "create":
            is_temporary = thread_id is None and self.on_completion == "delete"
            thread = threads.create(caller, thread_id, may_exist=True, is_temporary=is_temporary)
        else:
            thread = threads.find(caller, thread_id)
        about = caller, thread.pk, assistant, options

        has_resume = command.resume is not None
        if has_resume + bool(command.update) + bool(self.input) > 1:
            raise Invalid(_("Send only one of “input”, “command.resume” and “command.update”."))
        if has_resume:
            return resuming.resume(*about, command.resume)
        if command.update:
            return resuming.edit_and_go_on(*about, command.update)
        if thread.run and passed_on.get(RESUMING):
            answers = passed_on.get(RESUME_MAP)
            return resuming.follow_parent(*about, answers if isinstance(answers, dict) else {})
        if thread.run and self.input is None:
            return resuming.go_on(*about)
        return running.give_input(*about, self.input, self.config, self.context)
