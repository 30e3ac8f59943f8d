"""A run's history page, forking from it, its export, and its API routes."""

import json
import re
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from langchain_core.messages import AIMessage
from langgraph.graph import MessagesState
from langgraph.types import interrupt

from approvals import audit
from approvals.inbox import discussion
from approvals.models import AuditEntry
from approvals.policies.editing import save_policy
from approvals.runs import forks
from approvals.runs.timeline import export
from approvals.services import decide
from tests.api_client import Api
from tests.driving import Driven, chain
from tests.html_forms import find_form
from tests.pages import ORDER, press, signed_in, words
from workflows.checkpoints import sql as checkpoint_sql
from workflows.checkpoints.codec import SERDE
from workflows.checkpoints.packing import pack
from workflows.history import pruning, states, timeline
from workflows.models import Checkpoint, Run, Step


def url(run, page="history/"):
    return f"/admin/workflows/run/{run.id}/{page}"


def ids(run):
    return list(timeline.top_level(run.id).values_list("checkpoint_id", flat=True))


def timeline_of(client, run, **query):
    return words(client.get(url(run), query)).partition(" Timeline ")[2]


def assert_in_order(text, *parts):
    for part in parts:
        assert part in text
        text = text.partition(part)[2]


@pytest.fixture
def client(admin):
    return signed_in(admin)


@pytest.fixture
def order(drive):
    return drive("order_risk", ORDER).decide("approve")


def test_one_page_says_why_an_order_went_through(drive, reviewer, reviewer2, auditor, settings):
    save_policy("Two", {"workflow": "order_risk", "groups": ["Reviewers"], "approvals_needed": 2})
    run = drive("order_risk", ORDER)
    item = run.item.pk
    decide(item, reviewer, "approve", comment="<b>Phoned</b>")
    discussion.add_comment(reviewer2, item, "Which number?")
    decide(item, reviewer2, "approve")
    run.work()
    settings.HITL_GRAPHS = {}

    page = signed_in(auditor).get(url(run))
    votes = ["Policy Two : 2 people from Reviewers", "Approved by reviewer ", "<b>Phoned</b>"]
    assert_in_order(
        words(page),
        *("was executed", *votes, "Approved by reviewer2", "Timeline", "Amount added 50000"),
        *("Assess risk", "Risk level added high", "Human review Paused", *votes, "Which number?"),
        *("Approved by reviewer2", "Approved added true", "Execute order", "The run finished"),
    )
    assert b"<b>Phoned" not in page.content
    assert b"/fork/" not in page.content


def test_failures_and_what_admins_did_stay_in_place(drive, client):
    def pay(state):
        if state["log"] == ["bad"]:
            raise RuntimeError("The bank said no")

    inner = chain(("ask", lambda state: {"log": [interrupt("Which account?")]}))
    run = drive(chain(("sub", inner), pay)).answer("bad").retry()
    Step.objects.create(run_id=run.id, task_id="x", path=["cut_off"], status="stopped")
    audit.record("run.recovered", run=Run.objects.get())
    run.ask_again().answer("good")
    text = timeline_of(client, run)
    assert_in_order(text, "Abandoned", "Inside the subgraph", "Superseded", "bad", "superseded")
    assert_in_order(text, "Pay Failed", "Traceback", "raise RuntimeError", "The run was retried")
    assert_in_order(text, "Cut off Stopped", "Recovered", "to be asked again", "The run finished")
    assert text.count("What was asked") == 2
    assert 'data-node="sub|ask"' in client.get(url(run)).content.decode()


def test_messages_read_as_a_conversation(drive, client):
    graph = chain(("reply", lambda s: {"messages": [AIMessage("**Hi**")]}), state=MessagesState)
    run = drive(graph, {"messages": [{"role": "user", "content": "Hello"}]})
    assert_in_order(timeline_of(client, run), "User Hello", "Reply", "Model Hi")
    state = client.get(url(run, f"checkpoints/{ids(run)[-1]}/"))
    assert_in_order(words(state), "User Hello", "Model Hi")


def test_any_two_checkpoints_compare_and_bad_addresses_are_refused(order, client):
    one, other = ids(order)[1], ids(order)[-1]
    assert f"from={one}&amp;to={other}" in client.get(url(order), {"from": one}).content.decode()
    for sides, change in [((one, other), "Result added"), ((other, one), "Result removed")]:
        query = dict(zip(("from", "to"), sides, strict=True))
        assert change in words(client.get(url(order, "compare/"), query))
    for page in ["compare/", "checkpoints/x/", "history/?at=%00", "history/?from=x"]:
        assert client.get(url(order, page)).status_code == 404
    for query in [{"page": "9" * 30}, {"page": "-1"}, {"page": "²"}, {"node": "\0|" * 900}]:
        assert "Execute order" in timeline_of(client, order, **query)


def lengthen(run, total):
    """Adds checkpoints and steps in bulk, each changing one field, as a loop would have."""
    last, rows, steps = states.find(run.id, ids(run)[-1]), checkpoint_sql.Rows(), []
    for number in range(len(ids(run)), total):
        values = last.values | {"round": pack(f"round-{number}.", SERDE, rows.blobs)}
        path = ["rare" if number == 1234 else "again"]
        steps.append(
            Step(run_id=run.id, checkpoint_id=last.checkpoint_id, path=path, status="done")
        )
        last = checkpoint_sql.CheckpointRow(
            "", str(uuid4()), last.checkpoint_id, last.step + 1, last.head, last.metadata, values
        )
        rows.checkpoints.append(last)
    checkpoint_sql.save(run.id, rows)
    times = dict(Checkpoint.objects.filter(run=run.id).values_list("parent_id", "created_at"))
    for step in steps:
        step.started_at = times[step.checkpoint_id]
    Step.objects.bulk_create(steps)


def test_2000_checkpoints_open_with_as_many_queries_as_20_and_page_through(drive, client):
    # The first run's entries begin the trail, so it needs no query for the hash before them.
    _first, short, long = (drive("order_risk", ORDER).decide("approve") for _ in range(3))
    lengthen(short, 20)
    lengthen(long, 2000)

    def queries(run, page):
        with CaptureQueriesContext(connection) as captured:
            assert client.get(url(run), {"page": page}).status_code == 200
        return len(captured)

    assert queries(long, 1) == queries(short, 1) >= queries(long, "last")
    seen = []
    for page in (1, 2, 39, 40):
        seen += re.findall(r'id="at-([^"]+)"', client.get(url(long), {"page": page}).text)
    assert seen == ids(long)[:100] + ids(long)[-100:]
    found = timeline_of(client, long, node="rare")
    assert_in_order(found, "Rare has steps on page 25", "Page 25 of 40", "round-1234.")
    assert "Page 3 of 40" in timeline_of(client, long, at=ids(long)[100])


def test_a_pruned_run_keeps_its_steps_and_decisions(order, client):
    start = ids(order)[1]
    list(pruning.prune(pruning.prunable(timezone.now() + timedelta(days=1))))
    text = timeline_of(client, order)
    assert_in_order(text, "were pruned", "Assess risk", "Approved by admin", "Execute order")
    assert "Full state" not in text
    assert client.get(url(order, f"checkpoints/{start}/fork/")).status_code == 409


def test_a_fork_is_shown_first_and_made_once(order, client, admin, auditor, reviewer):
    at = url(order, f"checkpoints/{ids(order)[3]}/fork/")
    assert signed_in(auditor).get(at).status_code == 403
    form = client.get(at)
    assert press(client, form, "Review the fork", {"value.amount": "-5"}).status_code == 422
    review = press(client, form, "Review the fork", {"value.amount": "900000"})
    assert_in_order(words(review), "Amount changed 50000 900000", "execute_order", "first wait")
    back = find_form(press(client, review, "Back to the fields"), id="fork")
    assert (back["value.amount"].value, Run.objects.count()) == ("900000", 1)

    pages = [press(client, review, "Make the fork") for _ in range(2)]
    fork = Driven(Run.objects.get(forked_from=order.id), admin).work()
    assert [page.redirect_chain[-1][0] for page in pages] == [url(fork)] * 2
    item = words(signed_in(reviewer).get(f"/inbox/{fork.item.pk}"))
    assert_in_order(item, "is a fork of", "Amount changed 50000 900000", "execute_order", "high")
    assert_in_order(timeline_of(client, fork), "Inherited", "Approved by admin", "Edited in a fork")
    for page in (url(order), f"/runs/{order.id}", f"/inbox/{order.approvals.get().pk}"):
        assert str(fork.id) in client.get(page).text


def test_a_fork_is_confirmed_again_when_the_original_has_moved_on(drive, client):
    run = drive("order_risk", ORDER)
    form = client.get(url(run, f"checkpoints/{ids(run)[-1]}/fork/"))
    review = press(client, form, "Review the fork")
    assert_in_order(words(review), "has not ended", "start at once")
    run.decide("approve")
    again = press(client, review, "Make the fork")
    assert (again.status_code, Run.objects.count()) == (409, 1)
    assert "execute_order" in words(again)
    press(client, again, "Make the fork")
    assert Run.objects.count() == 2


def test_a_fork_shows_no_answer_that_it_did_not_inherit(order, client, admin):
    fork = Driven(forks.fork(admin, order.id, ids(order)[2]), admin).work()
    assert "Approved by" not in words(client.get(url(fork)))
    fork.decide("reject", "No.")
    second = Driven(forks.fork(admin, fork.id, ids(fork)[-1]), admin)
    text = timeline_of(client, second)
    assert ("Rejected by admin" in text, "Approved by" in text) == (True, False)


def test_the_export_and_the_api_give_the_same_checkpoints(order, auditor):
    response = signed_in(auditor).get(url(order, "history.json"))
    whole = json.loads(b"".join(response.streaming_content))
    assert [each["id"] for each in whole["checkpoints"]] == ids(order)
    assert (whole["run"]["state"], len(whole["steps"])) == (order.state, 4)
    assert whole["decisions"][0]["approval"] == whole["questions"][0]["id"]
    assert [each["hash"] for each in whole["audit"]] == [e.hash for e in AuditEntry.objects.all()]
    page = Api(auditor).get(f"/runs/{order.id}/history?offset=2&limit=2").json()
    assert page == {"items": whole["checkpoints"][2:4], "count": 5, "pruned": False}


def test_the_export_needs_no_connection_between_its_chunks(order, auditor, monkeypatch):
    client = signed_in(auditor)
    whole = client.get(url(order, "history.json")).getvalue()
    monkeypatch.setattr(export, "CHUNK_BYTES", 1)
    monkeypatch.setattr(export, "ROWS_AT_ONCE", 2)
    chunks = []
    for chunk in client.get(url(order, "history.json")).streaming_content:
        chunks.append(chunk)
        connection.close()
    assert b"".join(chunks) == whole


def test_the_api_forks(order, admin):
    api, body = Api(admin), {"checkpoint": ids(order)[2], "values": {"amount": "70000"}}
    assert api.post(f"/runs/{order.id}/fork", body | {"values": {"typo": 1}}).status_code == 422
    response = api.post(f"/runs/{order.id}/fork", body)
    fork = response.json()
    assert (response.status_code, fork["forked_from"]) == (201, str(order.id))
    assert (fork["state"]["amount"], order.state["amount"]) == ("70000", "50000")
