"""Defaults of LangGraph and other libraries that would lose or bend data in silence."""

import math
import sqlite3
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated

import pytest
from django.db import connection, transaction
from langchain_core.messages import AIMessage
from langgraph._internal import _serde
from langgraph.checkpoint.serde import _msgpack
from langgraph.types import interrupt
from redis.asyncio import ConnectionPool
from typing_extensions import TypedDict

from approvals.ask import ask
from approvals.models import Approval, Decision
from hitl_site.config import environment
from tests.driving import chain
from tests.pages import asking
from tests.versions import needs
from workflows.checkpoints import copy_delete
from workflows.checkpoints.codec import SERDE
from workflows.checkpoints.saver import DjangoSaver
from workflows.db import threads as db_threads
from workflows.errors import Invalid
from workflows.langgraph_internals import DeltaChannel
from workflows.lib.json_schema import problems
from workflows.pubsub.layer import SILENCE_SECONDS


@pytest.mark.parametrize("answer", [2**64, {"a": [object()]}], ids=type)
def test_an_answer_that_cannot_be_stored_is_refused_up_front(drive, answer):
    run = drive(asking("q"))
    with pytest.raises(Invalid):
        run.answer(answer)
    assert (run.status, Decision.objects.count()) == ("waiting", 0)


@needs("response_schema")
def test_a_dict_schema_is_enforced_though_langgraph_ignores_it(drive):
    schema = {"type": "integer", "maximum": 5}
    run = drive(chain(("ask", lambda state: {"log": [interrupt("q", response_schema=schema)]})))
    with pytest.raises(Invalid, match="at most 5"):
        run.answer(6)
    assert run.answer(5).state["log"] == [5]


def test_a_payload_that_json_columns_refuse_is_shown_and_found(drive):
    when = datetime(2030, 1, 2, tzinfo=UTC)
    odd = {"a": Decimal("0.10"), "b": when, "c": math.nan, "d": "x\0needle", "e": AIMessage("hi")}
    run = drive(asking(odd))
    shown = run.item.pause.payload
    assert (shown["a"], shown["b"][:10], shown["e"]["content"]) == ("0.10", "2030-01-02", "hi")
    assert isinstance(shown["c"], str)
    assert Approval.objects.matching("needle").get() == run.item
    assert run.answer("yes").status == "done"


def test_an_answer_to_a_missing_thread_does_not_pass_for_delivered(drive):
    paid = []
    run = drive(chain(("ask", lambda state: {"log": [interrupt("q")]}), ("pay", paid.append)))
    copy_delete.delete(run.id)
    run.answer("yes")
    assert run.status in ("failed", "blocked"), run
    assert paid == []


@dataclass
class Parcel:
    weight: int


class Declared(TypedDict, total=False):
    parcel: Parcel
    weight: int


class Undeclared(TypedDict, total=False):
    parcel: object
    weight: int


@pytest.fixture
def strictly(monkeypatch):
    """As with LANGGRAPH_STRICT_MSGPACK, which LangGraph reads once, on import."""
    for module in (_serde, _msgpack):
        monkeypatch.setattr(module, "STRICT_MSGPACK_ENABLED", True)
    for name, value in vars(type(SERDE)(pickle_fallback=False)).items():
        monkeypatch.setattr(SERDE, name, value)


@pytest.fixture
def weigh_strictly(drive, strictly):
    def weigh(state):
        interrupt("q")
        return {"weight": state["parcel"].weight}

    pack = ("pack", lambda state: {"parcel": Parcel(3)})
    return lambda state: drive(chain(pack, weigh, state=state)).answer("yes")


def test_in_strict_mode_a_declared_class_comes_back_whole(weigh_strictly):
    run = weigh_strictly(Declared)
    assert (run.status, run.state.get("weight")) == ("done", 3), run


def test_in_strict_mode_an_unlisted_class_fails_the_run_by_name(weigh_strictly):
    run = weigh_strictly(Undeclared)
    assert run.status == "failed"
    assert f"does not allow {__name__}.Parcel" in run.error


def test_in_strict_mode_a_question_about_a_class_keeps_its_actions(drive, strictly):
    def weigh(state):
        details = {"parcel": state["parcel"], "fee": Decimal("1.50")}
        answer = ask("Ship?", details, editable=["fee"])
        return {"weight": int(answer.details["fee"] * answer.details["parcel"].weight)}

    run = drive(chain(("pack", lambda state: {"parcel": Parcel(3)}), weigh, state=Declared))
    assert [action.name for action in run.item.question.actions] == ["approve", "edit", "reject"]
    assert run.decide("edit", {"fee": "2"}).state["weight"] == 6


@needs("DeltaChannel")
def test_a_delta_channel_is_read_without_a_call_for_each_checkpoint(drive, monkeypatch):
    def extend(held, batches):
        return [*held, *(item for batch in batches for item in batch)]

    class State(TypedDict):
        log: Annotated[list, DeltaChannel(extend, snapshot_frequency=1000)]

    graph = chain(*((f"n{n}", lambda state: {"log": [1]}) for n in range(10)), state=State)
    thread = {"configurable": {"thread_id": str(drive(graph, {"log": []}).id)}}
    submit, jobs = db_threads.submit, []
    monkeypatch.setattr(db_threads, "submit", lambda *job: jobs.append(job) or submit(*job))
    graph.checkpointer = DjangoSaver()
    assert graph.get_state(thread).values["log"] == [1] * 10
    db_threads.close()
    assert len(jobs) <= 3


def test_a_schema_never_reads_what_a_reference_points_to(tmp_path):
    (outside := tmp_path / "schema.json").write_text('{"type": "string"}')
    [problem] = problems("text", {"$ref": outside.as_uri()})
    assert problem.message.startswith("This cannot be checked")


@pytest.mark.skipif(connection.vendor != "sqlite", reason="These are SQLite's settings.")
def test_sqlite_queues_its_writers_and_syncs_each_commit(transactional_db):
    with connection.cursor() as cursor:
        names = ("journal_mode", "synchronous", "busy_timeout")
        found = [cursor.execute(f"PRAGMA {name}").fetchone()[0] for name in names]
    assert found == ["wal", 2, 30_000]  # 2 is FULL.
    other = sqlite3.connect(connection.settings_dict["NAME"], timeout=0)
    # The lock is taken at the start. A transaction that asked for it later could not wait.
    with transaction.atomic(), pytest.raises(sqlite3.OperationalError, match="locked"):
        other.execute("BEGIN IMMEDIATE")
    other.close()


def test_an_idle_redis_connection_outlasts_the_gap_between_pings(monkeypatch):
    monkeypatch.setenv("HITL_REDIS_URL", "redis://127.0.0.1")
    [host] = environment.channel_layer()["CONFIG"]["hosts"]
    unopened = ConnectionPool.from_url(host.pop("address"), **host).make_connection()
    assert unopened.socket_timeout > SILENCE_SECONDS
