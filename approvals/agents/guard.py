"""Refuses a tool call before anyone is asked about it, and again just before it runs.

A refusal goes to whoever can mend the call: to the reviewer who edited it, or else to the model.
"""

import asyncio
import contextlib
import inspect
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from langchain.agents.middleware import HumanInTheLoopMiddleware, hook_config
from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from approvals.agents.order_check import Middleware, OrderChecked
from workflows.hidden_results import NOT_RUN, SKIPPED
from workflows.langgraph_internals import AFTER_MODEL, EDITS, Builder, after_node
from workflows.refused_answers import delivery

logger = logging.getLogger(__name__)

Result = ToolMessage | Command[Any]


class ToolGuard(OrderChecked):
    """Runs `check(call)` on every tool call. `call` has the tool's `name` and its `args`.

    The check allows the call by returning None or True. It refuses by returning the reason, or by
    raising. It may be async, and is also given `state` and `runtime` if it has such parameters.
    """

    def __init__(self, check: Callable[..., Any]) -> None:
        self.check = check
        self._wants = {"state", "runtime"} & inspect.signature(check).parameters.keys()

    def check_agent(
        self, builder: Builder, before: Mapping[str, Middleware], after: Sequence[Middleware]
    ) -> None:
        if any(isinstance(each, HumanInTheLoopMiddleware) for each in after):
            raise ValueError(
                "List ToolGuard after HumanInTheLoopMiddleware. Before it, a reviewer's edit "
                "would run unchecked."
            )
        # No hook of ours runs between a batch's review and its tools, and by then the answer is
        # stored. So the check of its edits joins the review's own node.
        for node, each in before.items():
            if isinstance(each, HumanInTheLoopMiddleware) and node.endswith(AFTER_MODEL):
                after_node(builder, node, self._check_edits)

    @hook_config(can_jump_to=["model"])
    def after_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        self.require_checked()
        calls = _unanswered(state)
        return _stop_turn(calls, [self._refusal(call, state, runtime) for call in calls])

    @hook_config(can_jump_to=["model"])
    async def aafter_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        self.require_checked()
        calls = _unanswered(state)
        return _stop_turn(calls, [await self._arefusal(call, state, runtime) for call in calls])

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        refusal = self._refusal(request.tool_call, request.state, request.runtime)
        return _stop_call(request.tool_call, refusal) if refusal else handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        refusal = await self._arefusal(request.tool_call, request.state, request.runtime)
        return _stop_call(request.tool_call, refusal) if refusal else await handler(request)

    async def _check_edits(self, state: Any, update: Any, runtime: Any) -> None:
        """Refuses the answer to a whole batch, while none of its calls has run."""
        if not (update and (answer := delivery()) and _has_edits(answer.answer)):
            return
        edits = update.get(EDITS, {})
        answered = [each for each in update["messages"] if isinstance(each, ToolMessage)]
        state = {**state, **update, "messages": [*state["messages"], *answered]}
        calls: list[Any] = [
            {**call, **edits.get(str(call["id"]), {})} for call in _unanswered(state)
        ]
        refusals = []
        for call in calls:
            # A check that asks a question of its own gets to ask it before the call runs.
            with contextlib.suppress(GraphInterrupt):
                if why := await self._arefusal(call, state, runtime):
                    refusals.append(_for_reviewer(call, why))
        if refusals:
            answer.refuse("\n".join(dict.fromkeys(refusals)))

    def _refusal(self, call: ToolCall, state: Any, runtime: Any) -> str | None:
        try:
            verdict = self._ask(call, state, runtime)
            return _reason(asyncio.run(verdict) if inspect.iscoroutine(verdict) else verdict)
        except GraphBubbleUp:
            raise
        except Exception as error:
            return _reason(error)

    async def _arefusal(self, call: ToolCall, state: Any, runtime: Any) -> str | None:
        try:
            verdict = await asyncio.to_thread(self._ask, call, state, runtime)
            return _reason(await verdict if inspect.isawaitable(verdict) else verdict)
        except GraphBubbleUp:
            raise
        except Exception as error:
            return _reason(error)

    def _ask(self, call: ToolCall, state: Any, runtime: Any) -> Any:
        offered = {"state": state, "runtime": runtime}
        return self.check(call, **{name: offered[name] for name in self._wants})


def _reason(verdict: Any) -> str | None:
    if verdict is None or verdict is True:
        return None
    if isinstance(verdict, str | ValueError | PermissionError) and str(verdict):
        return f"Refused: {verdict}"
    if isinstance(verdict, Exception):
        logger.error("A ToolGuard's check failed, so the call was refused.", exc_info=verdict)
        return "Refused: the call could not be checked."
    return "Refused: this call is not allowed."


def _unanswered(state: Any) -> list[ToolCall]:
    answered = set()
    for message in reversed(state["messages"]):
        if isinstance(message, AIMessage):
            return [call for call in message.tool_calls if call["id"] not in answered]
        answered.add(getattr(message, "tool_call_id", None))
    return []


def _stop_turn(calls: list[ToolCall], refusals: list[str | None]) -> dict[str, Any] | None:
    """Answer every call of the turn with a refusal.

    Going back to the model skips the review, so the allowed calls may not run either.
    """
    if not any(refusals):
        return None
    messages = [_not_run(call, why or SKIPPED) for call, why in zip(calls, refusals, strict=True)]
    return {"messages": messages, "jump_to": "model"}


def _stop_call(call: ToolCall, why: str) -> ToolMessage:
    """Refuse one call that is about to run.

    When calls are reviewed one by one, this is the first moment at which an edit can be checked.
    """
    if (sent := delivery()) and _is_edit_of(call, sent.answer):
        sent.refuse(_for_reviewer(call, why))
    return _not_run(call, why)


def _has_edits(answer: Any) -> bool:
    decisions = answer.get("decisions", []) if isinstance(answer, dict) else []
    return any(each["type"] == "edit" for each in decisions)


def _is_edit_of(call: ToolCall, answer: Any) -> bool:
    """Whether this is the answer to one call's review, and edits that call."""
    match answer:
        case {"type": "edit", "edited_action": {"name": name}}:
            return bool(name == call["name"])
    return False


def _for_reviewer(call: ToolCall, why: str) -> str:
    return f"{call['name']}: {why.removeprefix('Refused: ')}"


def _not_run(call: ToolCall, why: str) -> ToolMessage:
    return ToolMessage(
        why,
        name=call["name"],
        tool_call_id=call["id"],
        status="error",
        response_metadata={NOT_RUN: True},
    )
