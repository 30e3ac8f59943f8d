"""Pauses after a tool has run and before the model sees its result."""

import json
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, NotRequired

from langchain.agents.middleware import hook_config
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command
from pydantic import Discriminator
from typing_extensions import TypedDict

from approvals.agents.executed_args import watching_args
from approvals.agents.order_check import Middleware, OrderChecked
from workflows.hidden_results import NOT_RUN, UNREVIEWED, muted
from workflows.langgraph_internals import BEFORE_MODEL, Builder, is_from_reviewer, tools_in
from workflows.langgraph_internals import typed_interrupt as interrupt
from workflows.lib.values import jsonable

Result = ToolMessage | Command[Any]
STOPPED = "A reviewer withheld this result and stopped the agent."


class Approve(TypedDict):
    type: Literal["approve"]


class Edit(TypedDict):
    type: Literal["edit"]
    content: str


class Reject(TypedDict):
    type: Literal["reject"]
    message: NotRequired[str]


Verdict: Any = Annotated[Approve | Edit | Reject, Discriminator("type")]


class ReviewResults(OrderChecked):
    """A person reviews what the named tools return. The pause is a step of its own, so that
    resuming never runs the tool again."""

    def __init__(self, tools: Iterable[str | BaseTool | Callable[..., Any]]) -> None:
        # Not `self.tools`, which LangChain would add to the agent.
        self.reviewed = {_name(each) for each in ([tools] if isinstance(tools, str) else tools)}

    def check_agent(
        self, builder: Builder, before: Mapping[str, Middleware], after: Sequence[Middleware]
    ) -> None:
        known = tools_in(builder)
        if unknown := sorted(self.reviewed - known.keys()):
            raise ValueError(
                f"ReviewResults names tools that the agent lacks: {', '.join(unknown)}."
            )
        for name in self.reviewed:
            _require_reviewable(known[name])
        for node, earlier in before.items():
            if node.endswith(BEFORE_MODEL):
                raise ValueError(
                    f"List ReviewResults before {type(earlier).__name__}, which would otherwise "
                    "read results that nobody has reviewed."
                )

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        with (
            muted(request.tool_call["name"] in self.reviewed),
            watching_args(request.tool_call) as ran,
        ):
            return self._mark(handler(request), request, ran)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        with (
            muted(request.tool_call["name"] in self.reviewed),
            watching_args(request.tool_call) as ran,
        ):
            return self._mark(await handler(request), request, ran)

    @hook_config(can_jump_to=["end"])
    def before_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        self.require_checked()
        waiting = [each for each in state["messages"] if UNREVIEWED in each.response_metadata]
        reviewed: list[ToolMessage] = []
        for message in waiting:
            verdict = interrupt(_payload(message), response_schema=Verdict)
            if verdict["type"] == "reject":
                notice = f"{STOPPED} {verdict.get('message', '')}"
                rest = [_passed(each, notice.strip(), "error") for each in waiting[len(reviewed) :]]
                return {"messages": [*reviewed, *rest], "jump_to": "end"}
            reviewed.append(_passed(message, verdict.get("content")))
        return {"messages": reviewed} if reviewed else None

    @hook_config(can_jump_to=["end"])
    async def abefore_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        return self.before_model(state, runtime)

    def _mark(self, result: Result, request: ToolCallRequest, ran: dict[str, Any]) -> Result:
        for message in _messages(result):
            if {request.tool_call["name"], ran["name"]} & self.reviewed and _from_tool(message):
                _require_reviewable(request.tool)
                message.response_metadata[UNREVIEWED] = ran
        return result


def _name(tool: Any) -> str:
    return str(tool if isinstance(tool, str) else getattr(tool, "name", None) or tool.__name__)


def _require_reviewable(tool: Any) -> None:
    if getattr(tool, "return_direct", False):
        raise ValueError(
            f"{tool.name} has return_direct=True, which ends the agent before a review. Remove it."
        )


def _messages(result: Any) -> Iterator[ToolMessage]:
    if isinstance(result, ToolMessage):
        yield result
    elif isinstance(result, list):
        for each in result:
            yield from _messages(each)
    elif isinstance(result, Command) and isinstance(result.update, dict):
        yield from _messages(result.update.get("messages"))


def _from_tool(message: ToolMessage) -> bool:
    """Whether the tool wrote this message. A refusal or a reviewer's own result needs no review."""
    return not (NOT_RUN in message.response_metadata or is_from_reviewer(message.additional_kwargs))


def _payload(message: ToolMessage) -> dict[str, Any]:
    content = message.content
    text = (
        content
        if isinstance(content, str)
        else json.dumps(jsonable(content), ensure_ascii=False, indent=2)
    )
    failed = {"status": message.status} if message.status == "error" else {}
    call = message.response_metadata[UNREVIEWED]
    return {
        "type": "tool_result",
        **call,
        "tool_call_id": message.tool_call_id,
        "result": text,
        **failed,
    }


def _passed(message: ToolMessage, instead: str | None, status: str = "success") -> ToolMessage:
    """The message under the same id, which replaces it in the state."""
    metadata = {key: value for key, value in message.response_metadata.items() if key != UNREVIEWED}
    replaced = {} if instead is None else {"content": instead, "artifact": None, "status": status}
    return message.model_copy(update={"response_metadata": metadata, **replaced})
