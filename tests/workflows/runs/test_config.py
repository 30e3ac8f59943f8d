"""A run's config and context: how they are given, and what graphs and factories see."""

import io
from dataclasses import dataclass

import pytest
from django.core.management import call_command
from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt
from langgraph_sdk.runtime import ServerRuntime

from tests.api_client import ORDER, Api
from tests.driving import Driven, Log, chain
from tests.pages import press, signed_in, words
from tests.versions import needs
from workflows.checks.graphs import graph_warnings
from workflows.errors import Refused
from workflows.models import Run

CONFIG = {"configurable": {"depot": "Leeds"}, "tags": ["rush"], "metadata": {"ticket": 7}}


@dataclass
class Settings:
    depot: str
    vans: int = 1


def ship(state, config: RunnableConfig, runtime: Runtime[Settings]):
    interrupt("Ship?")
    depots = [config["configurable"]["depot"], runtime.context.depot]
    return {"log": [*depots, runtime.context.vans]}


shipping = StateGraph(Log, context_schema=Settings).add_node(ship).add_edge(START, "ship")


def test_a_config_is_kept_for_every_resume(serve_graphs, admin):
    def look(state, config: RunnableConfig):
        interrupt("q")
        seen = [config["configurable"]["depot"], config["metadata"]["ticket"]]
        return {"log": [*seen, config["recursion_limit"]]}

    serve_graphs(look=chain(look))
    started = Api(admin).start("look", {}, config=CONFIG | {"recursion_limit": 9})
    run = Driven(Run.objects.get(pk=started), admin).work()
    assert run.answer("a").state["log"] == ["Leeds", 7, 9]


@pytest.mark.parametrize("given", [{"context": {"depot": "Leeds"}}, {"config": CONFIG}], ids=str)
def test_context_and_configurable_reach_each_other(drive, given):
    assert drive(shipping, **given).answer("a").state["log"] == ["Leeds", "Leeds", 1]


@needs("server_info")
def test_a_graph_is_told_who_started_it(drive, requester):
    def who(state, config: RunnableConfig, runtime: Runtime):
        given = config["configurable"]
        user = given["langgraph_auth_user"]
        names = [
            user["identity"],
            given["langgraph_auth_user_id"],
            runtime.server_info.user.identity,
        ]
        return {"log": [*names, given["user_id"]]}

    assert drive(chain(who), requester=requester).state["log"] == ["requester"] * 4
    posing = {"langgraph_auth_user_id": "admin", "user_id": "customer"}
    run = drive(chain(who), requester=requester, context=posing)
    assert run.state["log"] == ["requester"] * 3 + ["customer"]


@pytest.mark.parametrize(
    "config",
    [
        *({"configurable": {key: "x"}} for key in ("thread_id", "checkpoint_id", "checkpoint_ns")),
        *({"configurable": {key: "x"}} for key in ("langgraph_auth_user", "__pregel_resume_map")),
        {"metadata": {"run_id": "x"}},
        {"recursion_limit": 0},
        {"recursion_limit": True},
        {"tags": "rush"},
        {"callbacks": []},
        [],
    ],
    ids=str,
)
def test_a_config_that_is_not_the_callers_to_give_is_refused(admin, config):
    body = {"workflow": "order_risk", "input": ORDER, "config": config}
    assert (Api(admin).post("/runs", body).status_code, Run.objects.count()) == (422, 0)


def test_a_key_does_not_stand_for_a_run_with_another_config(admin):
    body = {"workflow": "order_risk", "input": ORDER, "key": "A"}
    configs = [CONFIG, CONFIG, {"tags": ["other"]}, None]
    statuses = [Api(admin).post("/runs", body | {"config": each}).status_code for each in configs]
    assert statuses == [201, 200, 409, 409]


def test_the_command_gives_its_config_to_one_run_or_to_each_row(transactional_db, tmp_path):
    (file := tmp_path / "a.csv").write_text("order_id,amount\nA,1\nB,2\n")

    def start(*args):
        call_command("start", "order_risk", *args, stdout=io.StringIO())

    start("--input", '{"order_id": "C", "amount": 1}', "--config", '{"tags": ["one"]}')
    for _twice in range(2):
        start("--file", file, "--key=order_id", "--config", '{"tags": ["rows"]}')
    assert sorted(run.config["tags"][0] for run in Run.objects.all()) == ["one", "rows", "rows"]
    for config in ('{"tags": ["other"]}', '{"colour": 1}', "{"):
        with pytest.raises(Refused):
            start("--file", file, "--key=order_id", "--config", config)


def test_the_start_form_has_the_contexts_fields_and_the_config(serve_graphs, requester):
    serve_graphs(shipping=shipping)
    client = signed_in(requester)
    page = client.get("/start/shipping")
    page = press(client, page, "Add an item to Configurable values")
    row = "settings.config.configurable.0"
    changes = {f"{row}.name": "thread_id", f"{row}.value": "3", "settings.context.depot": "Leeds"}
    assert "sets this key" in words(press(client, page, "Start run", changes))
    for _twice in range(2):
        press(client, page, "Start run", changes | {f"{row}.name": "tries"})
    run = Run.objects.get()
    assert (run.context["depot"], run.config) == ("Leeds", {"configurable": {"tries": 3}})


def test_a_start_form_left_alone_gives_no_config(requester):
    client = signed_in(requester)
    changes = {"value.order_id": "A", "value.amount": "1"}
    press(client, client.get("/start/order_risk"), "Start run", changes)
    assert list(Run.objects.values_list("context", "config")) == [(None, None)]


def saying(*words):
    return chain(("say", lambda state: {"log": [interrupt("q"), *words]}))


def by_config(config):
    return saying(config["configurable"].get("depot"))


def by_runtime(runtime: ServerRuntime):
    if not runtime.execution_runtime:
        return saying()
    return saying(runtime.execution_runtime.context["depot"], runtime.ensure_user().identity)


async def by_both(runtime: ServerRuntime, config: RunnableConfig):
    return saying(config["configurable"].get("depot"), runtime.access_context)


def demanding(config):
    return saying(config["configurable"]["depot"])


@pytest.mark.parametrize(
    ("factory", "seen"),
    [
        (by_config, []),
        (by_runtime, ["requester"]),
        (by_both, ["threads.create_run"]),
        (demanding, []),
    ],
)
def test_a_factory_gets_what_langgraphs_server_gives_it(drive, requester, factory, seen):
    run = drive(factory, context={"depot": "Leeds"}, requester=requester)
    assert run.answer("a").state["log"] == ["a", "Leeds", *seen]
    unread = [each.id for each in graph_warnings()]
    assert unread == ["workflows.W009"] * (factory is demanding)
