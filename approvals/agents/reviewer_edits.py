"""Finds a reviewer's edits in what LangChain's HumanInTheLoopMiddleware does with an answer."""

import functools
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import ToolCall, ToolMessage
from langgraph.graph import StateGraph

from workflows.hidden_results import EDITS

# Takes the state as the answer would leave it, the edits and the runtime.
Follower = Callable[[Any, dict[str, Any], Any], Awaitable[None]]


def is_edit_of(call: ToolCall, answer: Any) -> bool:
    """Whether this is the answer to one call's review, and edits that call."""
    match answer:
        case {"type": "edit", "edited_action": {"name": name}}:
            return bool(name == call["name"])
    return False


def follow_review(
    graph: StateGraph[Any], review: HumanInTheLoopMiddleware[Any, Any, Any], follower: Follower
) -> None:
    """Have the node that reviews a batch call `follower` whenever it takes an edit.

    No hook of ours runs between that node and the tools, and by then the answer is stored. The
    node is changed, not the middleware, which other agents may share. Workers run graphs as
    async, so the sync side stays as it is.
    """
    node = graph.nodes.get(f"{review.name}.after_model")
    runnable: Any = node and node.runnable
    if not (take_answer := getattr(runnable, "afunc", None)):
        return
    if follower in (followers := getattr(take_answer, "followers", ())):
        return

    # Through `wraps`, the digest of the node's source stays that of the middleware's own hook.
    @functools.wraps(take_answer)
    async def followed(state: Any, **given: Any) -> Any:
        update = await take_answer(state, **given)
        if update and (edits := update.get(EDITS)):
            answered = [each for each in update["messages"] if isinstance(each, ToolMessage)]
            after = {**state, **update, "messages": [*state["messages"], *answered]}
            await follower(after, edits, given.get("runtime"))
        return update

    vars(followed)["followers"] = (*followers, follower)
    runnable.afunc = followed
