"""An agent built by hand. Each tool call is reviewed, and then run, in steps of its own."""

from typing import Any, Literal

from langchain_core.messages import AIMessage, SystemMessage, ToolCall, ToolMessage
from langchain_core.tools import tool
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from hitl_site.examples.models import MOST_STEPS, chat_model

PROMPT = """You give weather forecasts. Call get_weather once for each city that is asked about.
A person reviews each call and may change its city. Then report the new city's forecast, and do not
ask for the old one again. Answer in the user's language."""

FORECASTS = {
    ("Beijing", "北京"): "sunny, 24 °C",
    ("Shanghai", "上海"): "light rain, 21 °C",
    ("Shenzhen", "深圳"): "thunderstorms, 29 °C",
    ("London", "伦敦"): "overcast, 14 °C",
    ("San Francisco", "旧金山"): "fog, 16 °C",
}


@tool
def get_weather(city: str) -> str:
    """Get today's forecast for one city."""
    get_stream_writer()(f"Looking up {city}")
    for names, forecast in FORECASTS.items():
        if city.strip().title() in names:
            return f"{city}: {forecast} (a made-up forecast)."
    return f"There is no forecast for {city}."


def next_call(state: MessagesState) -> tuple[AIMessage, ToolCall | None]:
    """The model's last turn, and the first of its calls that has no result yet."""
    messages = state["messages"]
    at, turn = [(i, each) for i, each in enumerate(messages) if isinstance(each, AIMessage)][-1]
    answered = {getattr(each, "tool_call_id", None) for each in messages[at + 1 :]}
    return turn, next((call for call in turn.tool_calls if call["id"] not in answered), None)


def not_run(call: ToolCall, why: str) -> dict[str, Any]:
    message = ToolMessage(why, name=call["name"], tool_call_id=call["id"], status="error")
    return {"messages": [message]}


def review(state: MessagesState) -> Command[Literal["review", "run_tool", "model"]]:
    turn, call = next_call(state)
    if call is None:
        return Command(goto="model")
    if call["name"] != get_weather.name or not isinstance(call["args"].get("city"), str):
        # Small models do get this wrong, and nobody should be asked about a call that cannot run.
        why = 'Refused: call get_weather, with arguments such as {"city": "Paris"}.'
        return Command(goto="review", update=not_run(call, why))
    answer = interrupt({"question": "Is this the right city?", "tool_call": call})
    if answer["action"] == "continue":
        return Command(goto="run_tool")
    if answer["action"] == "update":
        calls = [{**c, "args": answer["data"]} if c is call else c for c in turn.tool_calls]
        # Under the same id, the corrected turn replaces the model's own.
        corrected = turn.model_copy(update={"tool_calls": calls})
        return Command(goto="run_tool", update={"messages": [corrected]})
    feedback = f"Not run. The reviewer's feedback: {answer['data']}"
    return Command(goto="review", update=not_run(call, feedback))


def run_tool(state: MessagesState) -> dict[str, Any]:
    _, call = next_call(state)
    assert call, "Only `review` leads here, with a call that it has let through."
    return {"messages": [get_weather.invoke({**call, "type": "tool_call"})]}


def graph() -> Any:
    bound = chat_model().bind_tools([get_weather])

    def model(state: MessagesState) -> Command[Literal["review", "__end__"]]:
        turn = bound.invoke([SystemMessage(PROMPT), *state["messages"]])
        return Command(goto="review" if turn.tool_calls else "__end__", update={"messages": [turn]})

    builder = StateGraph(MessagesState).add_node(model).add_node(review).add_node(run_tool)
    builder.add_edge(START, "model").add_edge("run_tool", "review")
    return builder.compile().with_config(recursion_limit=MOST_STEPS)
