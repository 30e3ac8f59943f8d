"""A plain `ToolNode` with several calls: each has its own task, and so its own answer."""

import asyncio
import time

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import MessagesState
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt

from tests.driving import chain
from workflows.keys import idempotency_key
from workflows.models import Run


class Tools:
    def __init__(self):
        self.ran = []

        @tool
        def clock() -> str:
            """Tell the time."""
            self.ran.append("clock")
            return "noon"

        @tool
        def pay(amount: int) -> str:
            """Pay."""
            # So that the calls ask in another order than the one they were made in.
            time.sleep(0.02 if amount == 1 else 0)
            self.ran.append((amount, interrupt(f"Pay {amount}?"), idempotency_key()))
            return "paid"

        @tool
        async def wipe() -> str:
            """Wipe."""
            await asyncio.sleep(0)
            self.ran.append(("wipe", interrupt("Wipe?"), interrupt("Really?")))
            return "wiped"

        self.node = ToolNode([clock, pay, wipe])

    def graph(self, *named, node=None):
        calls = [{"name": n, "args": a, "id": str(i)} for i, (n, a) in enumerate(named)]
        model = ("model", lambda state: {"messages": [AIMessage("", tool_calls=calls)]})
        return chain(model, ("tools", node or self.node), state=MessagesState)


CLOCK, WIPE, ONE, TWO = ("clock", {}), ("wipe", {}), ("pay", {"amount": 1}), ("pay", {"amount": 2})


def results(run):
    return [each["content"] for each in run.state["messages"][1:]]


@pytest.mark.parametrize("how", ["node", "called in a node"])
@pytest.mark.parametrize("first", ["Pay 1?", "Pay 2?"])
def test_each_call_gets_its_own_answer_and_a_finished_one_never_runs_again(drive, how, first):
    tools = Tools()
    node = None if how == "node" else lambda state: tools.node.invoke(state)
    run = drive(tools.graph(CLOCK, ONE, TWO, node=node))
    assert (sorted(run.asking), tools.ran) == (["Pay 1?", "Pay 2?"], ["clock"])
    run.answer(first, to=first)
    Run.objects.update(status="queued", needs_probe=True)
    [second] = run.work().asking
    run.answer(second)
    assert sorted(each[:2] for each in tools.ran[1:]) == [(1, "Pay 1?"), (2, "Pay 2?")]
    assert len({each[2] for each in tools.ran[1:]}) == 2
    assert results(run) == ["noon", "paid", "paid"]


def test_an_async_tool_may_ask_twice_beside_another(drive):
    tools = Tools()
    run = drive(tools.graph(WIPE, TWO))
    run.answer("a", to="Wipe?").answer("c", to="Pay 2?").answer("b", to="Really?")
    assert [each[:2] for each in tools.ran] == [(2, "c"), ("wipe", "a")]
    assert (tools.ran[1][2], results(run)) == ("b", ["wiped", "paid"])


def test_a_call_of_no_known_tool_is_answered_as_ever(drive):
    run = drive(Tools().graph(("a|b:c", {}), TWO)).answer("yes")
    assert "not a valid tool" in results(run)[0]


def test_a_tool_may_return_a_command(drive):
    @tool
    def note() -> Command:
        """Note."""
        return Command(update={"messages": [ToolMessage("noted", tool_call_id="0")]})

    tools = Tools()
    node = ToolNode([note, *tools.node.tools_by_name.values()])
    run = drive(tools.graph(("note", {}), TWO, node=node)).answer("yes")
    assert sorted(results(run)) == ["noted", "paid"]


def test_tools_that_a_node_runs_at_once_by_itself_block_the_run(drive):
    tools = Tools()

    async def both(state):
        pay = tools.node.tools_by_name["pay"]
        await asyncio.gather(pay.ainvoke({"amount": 1}), pay.ainvoke({"amount": 2}))

    run = drive(chain(both))
    assert (run.status, run.items, tools.ran) == ("blocked", [], [])
    assert "Use a ToolNode" in run.error
