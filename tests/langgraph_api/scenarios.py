"""Uses of the real SDK, each of which returns what it saw. They know nothing of the desk.

`python -m tests.langgraph_api.record` runs them against `langgraph dev`, and test_scenarios.py
holds the desk to those results. `own` starts things, and `decider` answers their questions.
"""

import json
import re
import threading
from uuid import uuid4

import httpx
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel.remote import RemoteGraph
from langgraph.types import Command

from tests.langgraph_api import graphs
from tests.support.waiting import eventually

GRAPHS = [
    *("plain", "gate", "twice", "nested", "both", "stops", "failing", "slow", "configured"),
    *("remembering", "spawning", "chat", "functional"),
]
SCENARIOS = {}
ID = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}|\b[0-9a-f]{32}\b")


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def comparable(seen):
    """With each id numbered by its first use, so that the same id still shows as the same."""
    numbers = {}

    def plain(value):
        if isinstance(value, dict):
            # LangGraph's server gives an interrupt this key in some places, and not in others.
            kept = (key for key in sorted(value) if (key, value[key]) != ("response_schema", None))
            return {plain(key): plain(value[key]) for key in kept}
        if isinstance(value, list):
            return [plain(each) for each in value]
        if isinstance(value, str):
            return ID.sub(lambda found: numbers.setdefault(found[0], f"#{len(numbers)}"), value)
        return value

    return plain(json.loads(json.dumps(seen)))


def only(row, *names):
    return {name: row[name] for name in names}


def events(stream):
    return [[each.event, each.data] for each in stream]


def status_of(call, *args, **options):
    try:
        call(*args, **options)
    except httpx.HTTPStatusError as error:
        return error.response.status_code
    return 200


def new_thread(client, **options):
    return client.threads.create(**options)["thread_id"]


def let_go(client, thread):
    client.store.put_item(["go"], thread, {})


def thread_of(client, thread):
    return only(client.threads.get(thread), "thread_id", "status", "values", "interrupts")


def state_of(state):
    tasks = [task | {"state": task["state"] and state_of(task["state"])} for task in state["tasks"]]
    about = only(state["metadata"], "source", "step", "graph_id", "thread_id")
    shared = ("values", "next", "interrupts", "checkpoint", "parent_checkpoint", "checkpoint_id")
    return only(state, *shared) | {"tasks": tasks, "metadata": about}


@scenario
def a_graphs_assistant(own, decider):
    [found] = own.assistants.search(graph_id="nested")
    key, fields = found["assistant_id"], ("graph_id", "name", "config", "metadata", "version")
    configured = own.assistants.search(graph_id="configured", metadata={"created_by": "system"})
    schemas = own.assistants.get_schemas(configured[0]["assistant_id"])
    return [
        key.replace("-", " "),
        only(own.assistants.get(key), *fields),
        own.assistants.get_graph(key),
        own.assistants.get_graph(key, xray=True),
        {name: list(each["properties"]) for name, each in schemas.items() if name != "graph_id"},
        schemas["context_schema"]["properties"],
        status_of(own.assistants.get, str(uuid4())),
    ]


@scenario
def a_saved_assistant(own, decider):
    tag, fields = {"tag": str(uuid4())}, ("name", "config", "context", "metadata", "version")
    config = {"configurable": {"shop": "Leeds", "tone": "warm"}}
    made = own.assistants.create("configured", config, name="Warm", metadata=tag)
    key = made["assistant_id"]
    return [
        only(made, *fields),
        own.runs.wait(None, key, input={}),
        own.runs.wait(None, key, input={}, config={"configurable": {"tone": "curt"}}),
        own.runs.wait(None, "configured", input={}, context={"tone": "dry"}),
        only(own.assistants.update(key, name="Kind", metadata={"by": "us"}), *fields),
        [each["name"] for each in own.assistants.search(metadata=tag)],
        own.assistants.count(metadata=tag),
        status_of(own.assistants.create, "configured", assistant_id=key),
        own.assistants.create("configured", assistant_id=key, if_exists="do_nothing")["name"],
        own.assistants.delete(key),
        status_of(own.assistants.get, key),
    ]


@scenario
def threads_before_they_run(own, decider):
    key, fields = str(uuid4()), ("thread_id", "metadata", "status", "values")
    return [
        key,
        only(own.threads.create(thread_id=key, metadata={"a": 1}), *fields),
        status_of(own.threads.create, thread_id=key),
        only(own.threads.create(thread_id=key, if_exists="do_nothing"), *fields),
        only(own.threads.update(key, metadata={"b": [2]}), *fields),
        own.threads.get_state(key),
        own.threads.get_history(key),
        own.runs.list(key),
        status_of(own.threads.create, thread_id="not an id"),
        own.threads.delete(key),
        status_of(own.threads.get, key),
        status_of(own.runs.create, key, "plain", input={"n": 1}),
    ]


@scenario
def searching_threads(own, decider):
    tag = {"tag": str(uuid4())}
    made = [new_thread(own, metadata=tag | {"n": n, "who": {"id": n % 2}}) for n in range(3)]
    own.runs.wait(made[0], "gate", input={"n": 1})
    own.runs.wait(made[1], "plain", input={"n": 1})

    def found(metadata=tag, **options):
        return [each["metadata"]["n"] for each in own.threads.search(metadata=metadata, **options)]

    return [
        found(),
        found(sort_by="created_at", sort_order="asc", limit=2, offset=1),
        found(sort_by="updated_at", sort_order="desc"),
        found(status="interrupted"),
        found(status="idle"),
        found(tag | {"graph_id": "plain"}),
        found(tag | {"who": {"id": 0}}),
        found(tag | {"n": "1"}),
        found(ids=made[2:]),
        own.threads.count(metadata=tag),
        own.threads.search(metadata=tag, status="interrupted", select=["status", "values"]),
    ]


@scenario
def a_pause_and_its_resume(own, decider):
    thread, modes = new_thread(own), ["values", "updates", "custom"]
    seen = [events(own.runs.stream(thread, "gate", input={"n": 2}, stream_mode=modes))]
    seen += [thread_of(own, thread), state_of(own.threads.get_state(thread))]
    resumed = decider.runs.stream(thread, "gate", command={"resume": True}, stream_mode=modes)
    seen += [events(resumed), thread_of(own, thread)]
    return [*seen, [only(each, "run_id", "status") for each in own.runs.list(thread)]]


@scenario
def history(own, decider):
    own.runs.wait(thread := new_thread(own), "gate", input={"n": 2})
    decider.runs.wait(thread, "gate", command={"resume": False})
    past = own.threads.get_history(thread)
    middle = past[2]["checkpoint"]
    return [
        list(map(state_of, past)),
        [each["checkpoint_id"] for each in own.threads.get_history(thread, limit=2)],
        [
            e["checkpoint_id"]
            for e in own.threads.get_history(thread, before={"configurable": middle})
        ],
        [e["checkpoint_id"] for e in own.threads.get_history(thread, metadata={"source": "input"})],
        state_of(own.threads.get_state(thread, checkpoint=middle)),
        only(own.threads.get_state(thread, checkpoint_id=middle["checkpoint_id"]), "next", "tasks"),
    ]


@scenario
def two_questions_in_turn(own, decider):
    seen = [own.runs.wait(thread := new_thread(own), "twice", input={"n": 2})]
    seen.append(decider.runs.wait(thread, "twice", command={"resume": False}))
    by_id = {seen[-1]["__interrupt__"][0]["id"]: "sea"}
    return [*seen, decider.runs.wait(thread, "twice", command={"resume": by_id})]


@scenario
def two_questions_at_once(own, decider):
    own.runs.wait(thread := new_thread(own), "both", input={"n": 2})
    state = own.threads.get_state(thread)
    answers = dict(zip([each["id"] for each in state["interrupts"]], [True, "air"], strict=True))
    return [state_of(state), decider.runs.wait(thread, "both", command={"resume": answers})]


@scenario
def a_subgraph(own, decider):
    own.runs.wait(thread := new_thread(own), "nested", input={"n": 2})
    state = own.threads.get_state(thread)
    seen = [state_of(state), state_of(own.threads.get_state(thread, subgraphs=True))]
    seen.append(own.threads.get_state(thread, checkpoint=state["tasks"][0]["checkpoint"])["next"])
    options = {"stream_mode": "updates", "stream_subgraphs": True}
    resumed = decider.runs.stream(thread, "nested", command={"resume": True}, **options)
    return [*seen, events(resumed)]


@scenario
def a_breakpoint(own, decider):
    first, second, modes = new_thread(own), new_thread(own), ["values", "updates"]
    seen = [events(own.runs.stream(first, "stops", input={"n": 2}, stream_mode=modes))]
    seen += [thread_of(own, first), own.threads.get_state(first)["next"]]
    seen.append(events(decider.runs.stream(first, "stops", stream_mode=modes)))
    own.runs.wait(second, "stops", input={"n": 2})
    decider.threads.update_state(second, {"n": 9})
    return [*seen, decider.runs.wait(second, "stops")]


@scenario
def a_failure(own, decider):
    thread = new_thread(own)
    return [
        events(own.runs.stream(thread, "failing", input={"n": 2})),
        only(own.threads.get(thread), "status", "values", "error"),
        state_of(own.threads.get_state(thread)),
        [each["status"] for each in own.runs.list(thread)],
        own.runs.wait(thread, "failing", input={"n": 5}, raise_error=False),
        own.threads.get(thread)["values"],
    ]


@scenario
def a_chat(own, decider):
    thread, seen = new_thread(own), []

    def words(stream):
        for each in stream:
            if each.event == "messages":
                message, about = each.data
                yield [only(message, "type", "content", "id"), about["langgraph_node"]]
            elif each.event == "values":
                yield [only(message, "type", "content", "id") for message in each.data["messages"]]

    modes = ["values", "messages-tuple"]
    for number, text in enumerate(["Hello", "A refund"]):
        turn = {"messages": [{"type": "human", "content": text, "id": f"mine-{number}"}]}
        seen += words(own.runs.stream(thread, "chat", input=turn, stream_mode=modes))
    seen += words(decider.runs.stream(thread, "chat", command={"resume": True}, stream_mode=modes))
    return seen


@scenario
def a_second_input(own, decider):
    thread = new_thread(own)
    own.runs.wait(thread, "gate", input={"n": 3})
    decider.runs.wait(thread, "gate", command={"resume": True})
    own.runs.wait(thread, "gate", input={"n": 4})
    return decider.runs.wait(thread, "gate", command={"resume": True})


@scenario
def an_entrypoint(own, decider):
    thread = new_thread(own)
    asked = own.runs.stream(thread, "functional", input={"a": 1}, stream_mode=["values", "updates"])
    return [events(asked), decider.runs.wait(thread, "functional", command={"resume": True})]


@scenario
def runs_in_the_background(own, decider):
    thread, fields = new_thread(own), ("run_id", "thread_id", "status", "multitask_strategy")
    first = own.runs.create(thread, "slow", input={"n": 20}, stream_resumable=True)
    second = own.runs.create(thread, "slow", input={"n": 1}, metadata={"why": "more"})
    return [
        only(first, *fields),
        status_of(own.runs.create, thread, "slow", input={"n": 2}, multitask_strategy="reject"),
        own.threads.get(thread)["status"],
        let_go(own, thread),
        own.runs.join(thread, second["run_id"]),
        own.runs.get(thread, second["run_id"])["metadata"]["why"],
        events(own.runs.join_stream(thread, first["run_id"], last_event_id="-1")),
        [only(each, *fields) for each in own.runs.list(thread, status="success", limit=1)],
        status_of(own.runs.cancel, thread, first["run_id"]),
        status_of(own.runs.get, thread, str(uuid4())),
    ]


@scenario
def cancelling(own, decider):
    thread = new_thread(own)
    first, second = (own.runs.create(thread, "slow", input={"n": n})["run_id"] for n in (25, 2))
    eventually(lambda: own.runs.get(thread, first)["status"] == "running")
    own.runs.cancel(thread, second)
    own.runs.cancel(thread, first)
    let_go(own, thread)
    own.runs.join(thread, first)
    last = own.runs.wait(thread, "slow", input={"n": 1})
    return [last["log"][-1], [each["status"] for each in own.runs.list(thread)]]


@scenario
def runs_with_no_thread(own, decider):
    named, key = [], str(uuid4())
    return [
        own.runs.wait(None, "plain", input={"n": 1}),
        events(own.runs.stream(None, "plain", input={"n": 2}, on_run_created=named.append)),
        named[0]["run_id"],
        own.runs.create(None, "plain", input={"n": 1})["status"],
        own.runs.wait(key, "plain", input={"n": 3}, if_not_exists="create"),
        own.threads.get(key)["values"],
        own.runs.wait(None, "spawning", input={"n": 4}),
    ]


@scenario
def joining_a_thread(own, decider):
    own.runs.wait(thread := new_thread(own), "gate", input={"n": 1})
    seen = []
    answer = {"command": {"resume": True}}
    threading.Timer(1, decider.runs.create, [thread, "gate"], answer).start()
    for each in own.threads.join_stream(thread):
        seen.append([each.event, each.data])
        if each.data.get("status") == "run_done":
            return seen
    return None


@scenario
def the_store(own, decider):
    top, store, fields = uuid4().hex, own.store, ("namespace", "key", "value")
    store.put_item([top, "a"], "one", {"n": 1})
    store.put_item([top, "a", "b"], "two", {"n": 2})
    own.runs.wait(None, "remembering", input={"n": 7})

    def keys(**options):
        return sorted(each["key"] for each in store.search_items([top], **options)["items"])

    return [
        only(store.get_item([top, "a"], "one"), *fields),
        store.get_item([top, "a"], "none"),
        store.get_item(["notes"], "last")["value"],
        [keys(), keys(filter={"n": 2}), keys(filter={"n": {"$lt": 2}}), len(keys(limit=1))],
        store.list_namespaces([top]),
        store.list_namespaces([top], max_depth=2),
        store.delete_item([top, "a"], "one"),
        keys(),
    ]


@scenario
def crons(own, decider):
    tag, thread = {"tag": str(uuid4())}, new_thread(own)
    fields = ("cron_id", "thread_id", "schedule", "metadata", "enabled", "on_run_completed")
    when = {"schedule": "30 9 29 2 *", "input": {"n": 1}, "metadata": tag}
    alone = own.crons.create("plain", **when, timezone="Asia/Shanghai")
    bound = own.crons.create_for_thread(thread, "plain", **when)
    return [
        [only(alone, *fields, "timezone"), only(bound, *fields), alone["payload"]["input"]],
        [each["next_run_date"][5:16] for each in (alone, bound)],
        only(own.crons.update(alone["cron_id"], enabled=False), *fields),
        [each["cron_id"] for each in own.crons.search(metadata=tag)],
        [each["cron_id"] for each in own.crons.search(thread_id=thread)],
        status_of(own.crons.create, "plain", schedule="often", input={}),
        [own.crons.delete(each["cron_id"]) for each in (alone, bound)],
        own.crons.count(metadata=tag),
    ]


@scenario
def a_remote_graph(own, decider):
    config = {"configurable": {"thread_id": str(uuid4())}}
    asking, answering = (RemoteGraph("twice", sync_client=each) for each in (own, decider))
    seen = [asking.invoke({"n": 1}, config), answering.invoke(Command(resume=True), config)]
    state = asking.get_state(config)
    seen += [state.values, state.next, [each.value for each in state.interrupts]]
    seen += [list(answering.stream(Command(resume="air"), config))]
    return [*seen, len(list(asking.get_state_history(config))), list(asking.get_graph().nodes)]


@scenario
def a_remote_graph_as_a_node(own, decider):
    config, saver = {"configurable": {"thread_id": str(uuid4())}}, InMemorySaver()
    asking, answering = (
        graphs.line(("remote", RemoteGraph("twice", sync_client=each)), checkpointer=saver)
        for each in (own, decider)
    )
    state, seen = asking.invoke({"n": 1}, config), []
    for answer in (True, "sea"):
        [asked] = state["__interrupt__"]
        seen.append(asked.value)
        state = answering.invoke(Command(resume={asked.id: answer}), config)
    return [*seen, state]
