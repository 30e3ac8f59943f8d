import asyncio

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, Send, interrupt

from tests.driving import Log, chain
from workflows.keys import idempotency_key


def note(state):
    return {"log": [idempotency_key()]}


def test_every_run_step_branch_and_name_has_its_own_key(drive):
    @task
    def effect():
        return idempotency_key()

    def several(state):
        return {
            "log": [
                idempotency_key("a"),
                idempotency_key("b"),
                effect().result(),
                effect().result(),
            ]
        }

    sub = chain(note)
    builder = StateGraph(Log).add_node(several).add_edge(START, "several")
    builder.add_node("branch", lambda state: {"log": sub.invoke({})["log"] + sub.invoke({})["log"]})
    builder.add_conditional_edges("several", lambda state: [Send("branch", {})] * 2)
    builder.add_node(note).add_edge("branch", "note")
    builder.add_conditional_edges("note", lambda state: "note" if len(state["log"]) < 10 else END)
    keys = drive(builder).state["log"] + drive(builder).state["log"]
    assert len(keys) == len(set(keys)) == 20


def tools_then_question(keys, **options):
    @tool
    def pay(amount: int) -> str:
        """Pay."""
        keys.append(idempotency_key())
        return "paid"

    calls = [{"name": "pay", "args": {"amount": 1}, "id": id} for id in "ab"]
    message = AIMessage("", tool_calls=calls)

    def act(state):
        ToolNode([pay]).invoke({"messages": [message]})
        keys.append(idempotency_key())
        interrupt("q")

    return chain(act, state=MessagesState, **options)


def test_tool_calls_in_one_node_differ_and_only_the_nodes_own_work_repeats_on_a_resume(drive):
    keys = []
    drive(tools_then_question(keys)).answer("a")
    assert len(keys) == 4
    assert len(set(keys[:3])) == 3
    assert keys[3] == keys[2]


def test_keys_work_under_plain_langgraph():
    keys, config = [], {"configurable": {"thread_id": "1"}}
    graph = tools_then_question(keys, checkpointer=InMemorySaver())
    graph.invoke({"messages": []}, config)
    asyncio.run(graph.ainvoke(Command(resume="a"), config))
    assert len(set(keys[:3])) == 3
    assert set(keys[:3]) == set(keys[3:])


def test_async_tools_of_one_tool_node_differ(drive):
    @tool
    async def pay() -> str:
        """Pay."""
        await asyncio.sleep(0)
        return idempotency_key()

    calls = [{"name": "pay", "args": {}, "id": id} for id in "ab"]
    model = ("model", lambda state: {"messages": [AIMessage("", tool_calls=calls)]})
    run = drive(chain(model, ("tools", ToolNode([pay])), state=MessagesState))
    assert len({message["content"] for message in run.state["messages"][1:]}) == 2


def test_outside_a_graph_it_says_so():
    with pytest.raises(RuntimeError, match="inside a running graph"):
        idempotency_key()
