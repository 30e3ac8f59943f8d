"""Workflows load from an unchanged langgraph.json."""

import json
import operator
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from textwrap import dedent
from typing import Annotated, TypedDict

import pytest
from django.core.exceptions import ImproperlyConfigured
from langgraph.channels.transcript import TranscriptChannel
from langgraph.config import get_store
from langgraph.func import entrypoint
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.store.memory import InMemoryStore
from langgraph.types import interrupt
from pydantic import BaseModel, Field

import workflows
from tests.driving import Log, chain
from workflows.checks import graphs as checks
from workflows.errors import Conflict, Invalid
from workflows.graphs import registry
from workflows.graphs.langgraph_json import read_project
from workflows.runs.control import continue_run
from workflows.runs.start import start_run

GRAPH = """
from typing import TypedDict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

class State(TypedDict):
    answer: str

builder = StateGraph(State).add_node("ask", lambda state: {"answer": interrupt(QUESTION)})
builder.add_edge(START, "ask")
graph = builder.compile(checkpointer=InMemorySaver())
QUESTION = "q"
"""


@pytest.fixture
def project(tmp_path, settings, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(workflows, "__path__", list(workflows.__path__))

    def make(files, graphs, **config):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        (tmp_path / "langgraph.json").write_text(json.dumps({"graphs": graphs, **config}))
        settings.HITL_PROJECT = read_project(tmp_path / "langgraph.json")
        settings.HITL_GRAPHS = graphs
        return settings.HITL_PROJECT

    yield make
    for name, module in list(sys.modules.items()):
        places = [vars(module).get("__file__"), *vars(module).get("__path__", [])]
        if name != "workflows" and any(str(tmp_path) in str(place) for place in places):
            del sys.modules[name]


FACTORIES = dedent("""
    import contextlib
    def plain(): return graph
    def configured(config): return builder if "configurable" in config else None
    async def later(config): return graph
    @contextlib.asynccontextmanager
    async def managed(): yield graph
""")


@pytest.mark.parametrize(
    "entry",
    [
        *(f"./flow.py:{name}" for name in ["graph", "builder", "plain", "configured", "later"]),
        "flow:managed",
        {"path": "./flow.py:graph", "description": "Asks."},
    ],
    ids=str,
)
def test_each_form_of_entry(project, drive, entry):
    project({"flow.py": GRAPH + FACTORIES}, {"mine": entry})
    assert drive("mine").answer("a").state == {"answer": "a"}


@pytest.mark.parametrize(
    ("folder", "importing", "dependencies"),
    [
        ("src/agent", "from agent.words import QUESTION", ["."]),
        ("my_agent", "from my_agent.words import QUESTION", ["./my_agent", "langchain"]),
        ("my_agent", "from words import QUESTION", ["./my_agent"]),
        ("my-agent", "from .words import QUESTION", ["."]),
        ("json", "from .words import QUESTION", []),
        ("workflows", "from workflows.words import QUESTION", ["."]),
    ],
)
def test_the_projects_own_imports_work(project, drive, folder, importing, dependencies):
    files = {"graph.py": GRAPH + importing, "words.py": "QUESTION = 'mine'", "__init__.py": ""}
    files = {f"{folder}/{name}": text for name, text in files.items()}
    graphs = {"mine": f"./{folder}/graph.py:graph"}
    if folder == "json":
        del files["json/__init__.py"]
    project(files, graphs, dependencies=dependencies)
    assert drive("mine").asking == ["mine"]


@pytest.mark.parametrize(
    ("source", "entry", "told"),
    [
        ("\nimport nowhere", "./bad.py:graph", ["./bad.py", "'nowhere'", "line 2"]),
        ("def (", "./bad.py:graph", ["./bad.py", "SyntaxError", "line 1"]),
        ("raise SystemExit('no key')", "./bad.py:graph", ["./bad.py", "no key"]),
        ("graph = 5", "./bad.py:graph", ["./bad.py", "type is int"]),
        ("def graph(): 1 / 0", "./bad.py:graph", ["./bad.py", "ZeroDivisionError"]),
        ("", "./bad.py:graph", ["./bad.py", "nothing named “graph”"]),
        ("", "./absent.py:graph", ["no file ./absent.py"]),
        ("", "./bad.py", ["./file.py:name"]),
        ("", 7, ["./file.py:name"]),
    ],
)
def test_a_broken_graph_is_explained_and_the_others_are_served(project, db, source, entry, told):
    project({"bad.py": source, "flow.py": GRAPH}, {"bad": entry, "good": "./flow.py:graph"})
    assert list(registry.workflows()) == ["good"]
    with pytest.raises(Invalid) as refusal:
        start_run("bad", {})
    assert [words for words in told if words not in str(refusal.value)] == []


@pytest.mark.parametrize("start", ["", "def graph(): "], ids=["import", "factory"])
def test_a_broken_graphs_error_gives_away_no_secret(project, db, monkeypatch, start):
    monkeypatch.setenv("SHOP_TOKEN", "the-shops-own")
    source = start + "raise OSError('postgresql://shop:hunter2@db refused the-shops-own')"
    project({"bad.py": source}, {"bad": "./bad.py:graph"})
    with pytest.raises(Invalid, match=r"shop:\[hidden\]@db refused \[hidden\]"):
        start_run("bad", {})


def test_an_env_file_that_cannot_be_read_is_named(project, tmp_path):
    (tmp_path / ".env").write_text("A=1", "utf-16")
    with pytest.raises(ImproperlyConfigured, match=r"\.env is not UTF-8"):
        project({}, {}, env=".env")


def test_env_is_read_from_a_file_or_an_object(project):
    assert project({".env": "A='1 2'\n"}, {}, env=".env").env == {"A": "1 2"}
    assert project({}, {}, env={"B": 3}).env == {"B": "3"}
    assert project({}, {}, env="absent").env == {}


@pytest.mark.parametrize(
    ("config", "told"),
    [({}, 'add "env": ".env"'), ({"env": ".evn"}, ".evn does not exist"), ({"env": ".env"}, None)],
)
def test_a_graph_that_fails_to_load_is_told_of_an_env_file_that_was_not_read(project, config, told):
    project({"bad.py": "{}['LIMIT']", ".env": "LIMIT=1"}, {"bad": "./bad.py:graph"}, **config)
    (failure,) = checks.load_failures()
    assert told in failure.hint if told else failure.hint.startswith("Mend")


@pytest.mark.parametrize("text", ["{", "[]", '{"graphs": []}'])
def test_a_broken_config_is_named(tmp_path, text):
    (tmp_path / "langgraph.json").write_text(text)
    with pytest.raises(ImproperlyConfigured, match=r"langgraph\.json"):
        read_project(tmp_path / "langgraph.json")


def test_graphs_that_cannot_run_safely_are_refused_with_the_reason(serve_graphs):
    class Talk(TypedDict):
        messages: Annotated[list, TranscriptChannel]

    serve_graphs(talk=chain(("a", lambda state: None), state=Talk))
    assert "TranscriptChannel" in registry.failures()["talk"]


def test_a_graphs_own_store_is_kept(drive):
    store = InMemoryStore()
    drive(chain(("save", lambda state: get_store().put(("n",), "k", {"v": 1})), store=store))
    assert store.get(("n",), "k").value == {"v": 1}


def test_context_is_checked_and_kept_for_resumes(drive):
    @dataclass
    class Context:
        region: str = "default"

    def ask(state, runtime):
        return {"log": [interrupt("q"), runtime.context.region]}

    builder = StateGraph(Log, context_schema=Context).add_node(ask).add_edge(START, "ask")
    assert drive(builder, context={"region": "eu"}).answer("a").state["log"] == ["a", "eu"]
    assert drive(builder).answer("a").state["log"] == ["a", "default"]
    with pytest.raises(Invalid, match="context"):
        drive(builder, context={"nope": 1})


def test_input_follows_the_states_own_types(drive):
    class Address(TypedDict):
        city: str

    class State(TypedDict):
        price: Decimal
        due: date | None
        count: Annotated[int, Field(ge=1)]
        address: Address
        result: str
        remaining: RemainingSteps

    seen = []
    graph = chain(("look", lambda state: seen.append(state)), state=State)
    drive(graph, {"price": "1.10", "due": "2026-01-02", "address": {"city": "Xi'an"}})
    assert (seen[0]["price"], seen[0]["due"]) == (Decimal("1.10"), date(2026, 1, 2))
    schema = registry.get("under_test").input_schema
    assert list(schema["properties"]) == ["price", "due", "count", "address", "result"]
    for bad in (
        {"count": 0},
        {"count": "1"},
        {"due": "soon"},
        {"price": "x"},
        {"prize": 1},
        [1],
        "text",
    ):
        with pytest.raises(Invalid):
            start_run("under_test", bad)


class Line(TypedDict, total=False):
    cost: Decimal
    parts: list["Line"]


def looking_at(hint, seen):
    state = TypedDict("State", {"it": hint})  # noqa: UP013
    return chain(("look", lambda state: seen.append(state["it"])), state=state)


@pytest.mark.parametrize(
    ("hint", "given", "wanted"),
    [
        (dict[str, Decimal], {"a": "2.50"}, {"a": Decimal("2.50")}),
        (Mapping[str, list[date]] | None, {"a": ["2030-01-31"]}, {"a": [date(2030, 1, 31)]}),
        (Line, {"cost": "1.10", "other": "2"}, {"cost": Decimal("1.10"), "other": "2"}),
        (Sequence[Line], [{"parts": [{"cost": 3}]}], [{"parts": [{"cost": Decimal(3)}]}]),
        (Line | None, None, None),
        (set[str], ["a"], {"a"}),
        (tuple[Decimal, int], ["1.10", 2], (Decimal("1.10"), 2)),
        (timedelta, "PT1H", timedelta(hours=1)),
        (Annotated[Decimal, operator.add], "1.10", Decimal("1.10")),
        (Annotated[list[Line], operator.add], [{"cost": "1"}], [{"cost": Decimal(1)}]),
        (Annotated[list[date], lambda old, new: [*old, new]], "soon", ["soon"]),
        (dict[str, str], {"a": "2.50"}, {"a": "2.50"}),
    ],
)
def test_input_is_typed_at_any_depth(drive, hint, given, wanted):
    seen = []
    drive(looking_at(hint, seen), {"it": given})
    assert repr(seen) == repr([wanted])


def test_a_bad_value_deep_in_the_input_is_named(drive):
    with pytest.raises(Invalid, match=r"it\.0\.parts\.0\.cost: "):
        drive(looking_at(list[Line], []), {"it": [{"parts": [{"cost": "lots"}]}]})


def test_context_is_typed_too(drive):
    @dataclass
    class Context:
        limit: Decimal

    def double(state, runtime):
        return {"log": [runtime.context.limit * 2]}

    builder = StateGraph(Log, context_schema=Context).add_node(double).add_edge(START, "double")
    assert drive(builder, context={"limit": "1.10"}).state["log"] == ["2.20"]
    with pytest.raises(Invalid, match=r"context\.limit"):
        drive(builder, context={"limit": "lots"})


def test_a_dataclass_state_needs_its_fields_unless_a_node_can_do_without(drive):
    @dataclass
    class State:
        weight: Decimal
        log: Annotated[list, operator.add]
        count: int = 2

    def weigh(state: Log):
        return {"weight": 1}

    graph = chain(("look", lambda state: None), state=State)
    assert drive(graph, {"weight": "1.10"}).state["weight"] == "1.10"
    with pytest.raises(Invalid, match="weight"):
        drive(graph, {"count": 1})
    assert drive(chain(("weigh", weigh), state=State), {"count": 1}).state["weight"] == 1


def test_a_pydantic_state_checks_its_input(drive):
    class State(BaseModel):
        size: int = Field(gt=0)
        doubled: int = 0

    graph = chain(("double", lambda state: {"doubled": state.size * 2}), state=State)
    assert drive(graph, {"size": 2}).state == {"size": 2, "doubled": 4}
    with pytest.raises(Invalid, match="size: This must be more than 0"):
        start_run("under_test", {"size": 0})


@dataclass
class Parcel:
    weight: Decimal
    count: int = 2


def test_an_entrypoint_gets_the_dataclass_that_it_asks_for(drive):
    @entrypoint()
    def ship(parcel: Parcel):
        return {"answer": interrupt("q"), "weight": parcel.weight * parcel.count}

    assert drive(ship, {"weight": "1.10"}).answer("a").state == {"answer": "a", "weight": "2.20"}


def says(text, **more):
    return {"messages": [{"role": "user", "content": text, **more}]}


@pytest.fixture
def chat(drive):
    echo = ("echo", lambda state: {"messages": [("ai", state["messages"][-1].content.upper())]})
    return drive(chain(echo, state=MessagesState), says("one"))


def test_a_finished_chat_takes_its_next_message(chat):
    continue_run(chat.id, says("two", id=chat.state["messages"][0]["id"]))
    with pytest.raises(Conflict):
        continue_run(chat.id, says("too soon"))
    assert [each["content"] for each in chat.work().state["messages"]] == [
        "one",
        "ONE",
        "two",
        "TWO",
    ]


@pytest.mark.parametrize(
    "turn", [says("x", role="assistant"), says(""), {**says("x"), "other": 1}, {"messages": []}, []]
)
def test_a_chats_next_turn_holds_only_words_from_the_user(chat, turn):
    with pytest.raises(Invalid):
        continue_run(chat.id, turn)


def test_a_finished_order_cannot_be_reopened(drive):
    run = drive("order_risk", {"order_id": "A", "amount": 50000}).decide("reject", "No.")
    with pytest.raises(Conflict):
        continue_run(run.id, says("approve"))
