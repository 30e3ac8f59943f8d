import sys
import types
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from uuid import UUID

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import interrupt

from approvals.models import AuditEntry
from tests.driving import Log, chain, fan
from workflows.checkpoints.saver import DjangoSaver
from workflows.db import threads as db_threads
from workflows.errors import Conflict
from workflows.history import pruning, states, timeline
from workflows.history.forking import fork_run
from workflows.lib.json_diff import Change, changes
from workflows.lib.values import jsonable
from workflows.models import Blob, Checkpoint, Write
from workflows.runs.control import cancel_run, continue_run


def step(name):
    return name, lambda state: {"log": [name]}


def ask(state):
    return {"log": [interrupt("q")]}


def loop(times, padding=""):
    builder = StateGraph(Log).add_node("again", lambda s: {"log": [f"{len(s['log'])}{padding}"]})
    builder.add_conditional_edges("again", lambda s: "again" if len(s["log"]) < times else END)
    return builder.add_edge(START, "again").compile()


def flat(entries):
    return [found for entry in entries for found in [*flat(entry.nested), entry] if found.id]


@pytest.mark.parametrize(
    "graph",
    [
        loop(40, "x" * 300),
        fan(step("a"), ask, step("b")),
        chain(step("a"), ("sub", chain(step("b"), ("deeper", chain(ask, step("c"))))), step("d")),
    ],
    ids=["loop", "parallel", "subgraphs"],
)
def test_history_equals_langgraphs_own(drive, graph):
    run = drive(graph, {"log": [Decimal("1.5").to_eng_string()]})
    if run.items:
        run.answer("yes")
    ours = flat(timeline.read_all(run.id))
    graph = graph.copy({"checkpointer": DjangoSaver()})
    assert len(ours) == Checkpoint.objects.count()
    for namespace in {entry.namespace for entry in ours}:
        config = {"configurable": {"thread_id": str(run.id), "checkpoint_ns": namespace}}
        theirs = list(graph.get_state_history(config))[::-1]
        entries, replayed = [entry for entry in ours if entry.namespace == namespace], []
        for entry, state, before in zip(entries, theirs, [None, *theirs], strict=False):
            assert entry.id == state.config["configurable"]["checkpoint_id"]
            assert entry.step == state.metadata["step"]
            ran = [task.name for task in before.tasks if task.name != START] if before else []
            assert sorted(entry.nodes) == sorted(ran)
            log = states.state_at(run.id, states.find(run.id, entry.id)).get("log", [])
            assert log == jsonable(state.values["log"])
            for change in (each for each in entry.changes if each.path[0] == "log"):
                assert change.path[1:] in [(), (len(replayed),)]
                replayed += [change.after] if change.path[1:] else change.after
            assert replayed == log
        assert len(entries) == len(theirs)
    db_threads.close()


def test_subgraphs_nest_under_their_step_even_while_it_waits(drive):
    run = drive(chain(step("a"), ("sub", chain(step("b"), ("deeper", chain(ask))))))
    waiting = timeline.read_page(run.id).unfinished
    assert [(str(each), each.status) for each in waiting.steps] == [("sub", "paused")]
    assert [entry.nodes for entry in waiting.nested] == [[], [], ["b"], []]
    assert [str(each) for each in waiting.nested[-1].nested[-1].steps] == ["sub › deeper › ask"]
    page = timeline.read_page(run.answer("yes").id)
    assert page.unfinished is None
    assert [each.status for each in page.entries[-1].steps] == ["paused", "done"]
    assert page.entries[-1].nested[-1].nested[-1].nodes == ["ask"]


def test_an_abandoned_branch_stays_in_the_history(drive):
    run = drive(chain(ask, ("pay", lambda s: {"log": [1 / s["log"][0]]}))).answer(0)
    entries = list(timeline.read_all(run.ask_again().answer(2).id))
    assert [(entry.nodes, entry.abandoned) for entry in entries[2:]] == [
        (["ask"], True),
        (["ask"], False),
        (["pay"], False),
    ]
    assert timeline.compare(run.id, entries[2].id, entries[3].id) == [
        Change(("log", 0), "changed", 0, 2)
    ]


def test_a_page_takes_as_many_queries_whatever_the_length_of_the_run(drive):
    counts = []
    for length in (20, 200):
        run = drive(loop(length, "x" * 300))
        with CaptureQueriesContext(connection) as queries:
            assert timeline.read_page(run.id, length - 10).count == length + 2
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_history_needs_neither_the_graph_nor_its_classes(drive, settings, monkeypatch):
    @dataclass
    class Parcel:
        weight: Decimal

    Parcel.__module__ = "shipping"
    monkeypatch.setitem(sys.modules, "shipping", types.SimpleNamespace(Parcel=Parcel))
    run = drive(chain(("pack", lambda state: {"log": [Parcel(Decimal("2.50"))]})))
    settings.HITL_GRAPHS = {}
    monkeypatch.delitem(sys.modules, "shipping")
    last = timeline.read_page(run.id).entries[-1]
    assert (last.nodes, last.changes[0].after) == (["pack"], [{"weight": "2.50"}])


def test_a_diff_lines_up_lists_and_tells_types_apart():
    before, after = {"a": ["x", "y", "z"], "b": 1, "c": None}, {"a": ["y", "z", "w"], "b": True}
    assert [(each.path, each.op) for each in changes(before, after)] == [
        (("a", 0), "removed"),
        (("a", 2), "added"),
        (("b",), "changed"),
        (("c",), "removed"),
    ]


def test_pruned_runs_are_looked_up_by_id_however_many_are_asked_for(drive):
    asked, _other = drive(loop(1)), drive(loop(1))
    list(pruning.prune(pruning.prunable(timezone.now())))
    kept, strangers = drive(loop(1)), [str(UUID(int=number)) for number in range(1200)]
    ids = [*strangers, "notes", asked.id.hex, str(kept.id), str(asked.id)]
    with CaptureQueriesContext(connection) as queries:
        assert pruning.pruned_among(ids) == [str(asked.id)]
    assert {" IN (" in query["sql"] for query in queries} == {True}


def test_pruning_spares_what_can_still_go_on(drive, serve_graphs):
    serve_graphs(asks=chain(ask), fails=chain(("bad", lambda state: 1 / 0)))
    serve_graphs(chat=chain(("reply", lambda state: None), state=MessagesState))
    done, cancelled = drive("asks", {"log": ["x" * 999]}).answer("a"), drive("asks")
    cancel_run(cancelled.id)
    chat = drive("chat", {"messages": ["hi"]})
    fork = fork_run(done.id, timeline.read_page(done.id).entries[1].id)
    spared = {drive("asks").id, drive("fails").id, chat.id, fork.pk}

    assert not pruning.prunable(timezone.now() - timedelta(1)).exists()
    assert set(pruning.prune(pruning.prunable(timezone.now()))) == {done.id, cancelled.id}
    assert set(Checkpoint.objects.values_list("run", flat=True)) == spared
    assert not any(model.objects.filter(run=done.id).exists() for model in (Write, Blob))
    assert (done.state["log"][1], done.steps.count()) == ("a", 2)
    assert AuditEntry.objects.filter(run_id=done.id, event="approval.decided").exists()
    assert type(done)(fork, done.user).answer("b").state["log"] == ["x" * 999, "b"]
    with pytest.raises(Conflict, match="pruned"):
        fork_run(done.id, "any")

    assert chat.id in set(pruning.prune(pruning.prunable(timezone.now(), chats=True)))
    with pytest.raises(Conflict, match="pruned"):
        continue_run(chat.id, {"messages": ["again"]})


def differences(run, one, other):
    entries = timeline.read_page(run.id).entries
    found = timeline.compare(run.id, entries[one].id, entries[other].id)
    return {change.path: change.op for change in found}


def test_an_input_compares_as_the_fields_that_it_sets(drive):
    run = drive("order_risk", {"order_id": "A", "amount": 5})
    assert differences(run, 0, 1) == {}
    worked_out = [("risk_level",), ("approved",), ("result",)]
    assert differences(run, 0, -1) == dict.fromkeys(worked_out, "added")
    assert differences(run, -1, 0) == dict.fromkeys(worked_out, "removed")


def test_a_chats_input_compares_as_one_more_message(drive):
    said = {"messages": [{"role": "user", "content": "Hello"}]}
    run = drive(chain(("echo", lambda s: {"messages": [("ai", "Hi")]}), state=MessagesState), said)
    continue_run(run.id, said)
    assert differences(run.work(), 0, 3) == {("messages", 1): "added", ("messages", 2): "added"}
    assert differences(run, 3, -1) == {("messages", 3): "added"}


def test_an_entrypoints_input_is_not_taken_for_removed(drive):
    run = drive("ask", {"title": "Pay?", "details": {"amount": 1}}).decide("approve")
    assert differences(run, 0, -1) == {("(result)",): "added"}
