"""People find what they can see, in every list, and nothing else."""

import json
import re
from importlib import import_module
from urllib.parse import urlencode
from uuid import UUID, uuid4

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from approvals.inbox import discussion
from approvals.models import Approval, ItemText, RunText
from approvals.policies.editing import save_policy
from approvals.runs import actions as run_actions
from approvals.runs import forks
from approvals.search import index
from approvals.search.queries import find_runs
from approvals.services import decide
from approvals.signals import item_changed
from tests.api_client import Api
from tests.driving import Driven, chain
from tests.pages import ORDER, asking, signed_in, words
from tests.workflows.imports.reading import confirmed, read
from workflows.history import pruning, timeline
from workflows.imports import start as import_start
from workflows.models import Run
from workflows.runs.start import start_run

RESULT = {"type": "tool_result", "name": "read", "args": {"path": "pay.csv"}, "result": "salary"}
# Which way a search goes depends on the rows that are stored, so tests choose it.
WAYS = {
    "down the list": {"COMMON_SHARE": 0, "FETCH_COST": 1000},
    "from the index": {"COMMON_SHARE": 1},
    "joined to the index": {"COMMON_SHARE": 1, "MOST_FETCHED": 0},
}


@pytest.fixture
def each_way(monkeypatch):
    """Searches in every way that there is, and returns what they agree on."""

    def search(look, *arguments, **query):
        found = []
        for limits in WAYS.values():
            with monkeypatch.context() as patch:
                for name, value in limits.items():
                    patch.setattr(index, name, value)
                found.append(look(*arguments, **query))
        assert found == found[:1] * len(WAYS), (arguments, query)
        return found[0]

    return search


@pytest.fixture
def hold(drive, requester):
    def hold(order_id, key=None, **more):
        order = {"amount": "20000", "order_id": order_id, **more}
        return drive("order_risk", order, key=key, requester=requester)

    return hold


def rows(client, path, **query):
    return set(map(UUID, re.findall(r'id="row-([^"]+)"', client.get(path, query).text)))


def in_admin(client, model, typed):
    return client.get(f"/admin/{model}/", {"q": typed}).context["cl"].result_list


def in_api(api, route, **query):
    listed = api.get(f"{route}?{urlencode(query)}").json()
    assert listed["count"] == len(listed["items"])
    return {UUID(each["id"]) for each in listed["items"]}


def runs_in_every_list(user, typed):
    client = signed_in(user)
    trail = client.get("/audit/export", {"format": "jsonl", "run": typed}).getvalue()
    found = [
        rows(client, "/runs", q=typed),
        {UUID(json.loads(line)["run"]) for line in trail.splitlines()},
        {each.pk for each in in_admin(client, "workflows/run", typed)},
        {each.run_id for each in in_admin(client, "workflows/checkpoint", typed)},
        {each.run_id for each in in_admin(client, "approvals/auditentry", typed)},
        in_api(Api(user), "/runs", q=typed),
    ]
    assert found == found[:1] * len(found), typed
    return found[0]


def fork(admin, run, values=None):
    entries = list(timeline.read_all(run.id))
    at = next(e.parent_id for e in entries if "human_review" in [s.node for s in e.steps])
    return Driven(forks.fork(admin, run.id, at, values), admin).work()


def test_every_list_of_runs_finds_an_order(hold, drive, admin, each_way):
    own_id = str(uuid4())
    keyed, numbered = hold("ORD-7", key="import-1", customer="张三 Müller"), hold(556444)
    by_uuid, untitled = hold(own_id), drive(asking("Go on?"))
    same, changed = fork(admin, keyed), fork(admin, keyed, {"order_id": "NEW-9"})
    assert str(Run.objects.get(pk=untitled.id)) == str(untitled.id)[:8]
    expected = {
        "ord-7": [keyed, same, changed],
        "import-1": [keyed, same, changed],
        "new-9": [changed],
        "556444": [numbered],
        "订单556444": [numbered],
        "订单：５５６４４４": [numbered],
        own_id: [by_uuid],
        str(untitled.id)[:8]: [untitled],
        untitled.id.hex.upper(): [untitled],
        "张三": [keyed, same, changed],
        "三 MÜLL new": [changed],
        "订单风控": [keyed, numbered, by_uuid, same, changed],
        "李四": [],
    }
    for typed, wanted in expected.items():
        assert runs_in_every_list(admin, typed) == {run.id for run in wanted}, typed
        assert each_way(in_api, Api(admin), "/runs", q=typed) == {run.id for run in wanted}
    assert each_way(runs_in_every_list, admin, "new-9") == {changed.id}


def test_the_admin_also_finds_people_events_and_workflows(hold, make_user, admin):
    save_policy("Any", {"workflow": "order_risk"})
    run, gone, client = hold("A"), make_user("leaver", "Reviewers"), signed_in(admin)
    decide(run.item.pk, gone, "approve")
    gone.delete()

    def events(typed):
        return {each.event for each in in_admin(client, "approvals/auditentry", typed)}

    assert events("leaver") == {"approval.voted", "approval.decided"}
    assert events("leaver voted") == {"approval.voted"}
    assert events("order_risk") >= {"policy.saved", "run.started"}
    assert [each.pk for each in in_admin(client, "workflows/run", "REQUEST")] == [run.id]


def test_a_waiting_item_is_found_by_its_question_and_its_run(hold, drive, reviewer, each_way):
    order, other = hold(556444, key="K-1").item, drive(asking("Ship?"), {"log": ["Acme"]}).item
    client = signed_in(reviewer)
    expected = {
        "订单556444": {order.pk},
        "订单风控": {order.pk},
        "5644 k-": {order.pk},
        "CN¥20,000.00": {order.pk},
        "200000": set(),
        str(order.run_id)[:8]: {order.pk},
        "cm ?": {other.pk},
        "Acme 556444": set(),
    }
    assert {q: each_way(rows, client, "/inbox", q=q) for q in expected} == expected


def test_a_decided_item_is_found_by_what_was_decided(
    hold, drive, reviewer, make_user, admin, each_way
):
    zoe = make_user("Zoë Li", "Reviewers")
    a, b, c, waiting = (hold(name).item for name in "ABCD")
    answered = drive(asking("Which way?")).item
    decide(a.pk, reviewer, "approve", comment="Phoned the buyer")
    decide(b.pk, zoe, "reject", "地址可疑")
    decide(answered.pk, zoe, "submit", "Northwards")
    run_actions.cancel(admin, c.run_id)
    discussion.add_comment(reviewer, b.pk, "Refunded later")
    discussion.add_comment(reviewer, waiting.pk, "Phoned twice")
    expected = {
        "q=phoned": [a],
        "q=可疑": [b],
        "q=refunded+order": [b],
        "q=north": [answered],
        "q=zoë": [b, answered],
        "q=rejected": [b],
        "q=已批准": [a],
        "outcome=approved": [a],
        "outcome=rejected": [b],
        "outcome=answered": [answered],
        "outcome=cancelled": [c],
        "by=ZOË+LI": [b, answered],
        "by=zoë": [],
        "by=%00": [],
        "by=zoë+li&outcome=rejected&q=order": [b],
        "by=reviewer&outcome=rejected": [],
        "outcome=lost&batch=x": [a, b, c, answered],
    }
    client = signed_in(reviewer)
    for query, items in expected.items():
        assert each_way(rows, client, f"/decided?{query}") == {each.pk for each in items}, query
    assert rows(client, "/inbox?view=decided&outcome=rejected") == {b.pk}
    assert rows(client, "/inbox?outcome=rejected&q=phoned") == {waiting.pk}
    assert each_way(in_api, Api(reviewer), "/approvals", q="phoned") == {a.pk, waiting.pk}
    assert in_api(Api(reviewer), "/approvals", q="phoned", status="decided") == {a.pk}
    assert list(in_admin(signed_in(admin), "approvals/approval", "可疑")) == [b]
    assert [each.by for each in in_admin(signed_in(admin), "approvals/decision", "可疑")] == [
        "Zoë Li"
    ]


def test_only_decisions_that_count_find_an_item(hold, make_user, admin, each_way):
    save_policy("Two", {"workflow": "order_risk", "approvals_needed": 2})
    ann, bob = make_user("ann", "Reviewers"), make_user("bob", "Reviewers")
    item, client = hold("A").item, signed_in(admin)
    decide(item.pk, ann, "approve", comment="Looks fine")
    assert each_way(rows, client, "/inbox", q="fine") == {item.pk}
    decide(item.pk, bob, "reject", "Stolen card")
    for query in ("by=ann", "q=fine", "outcome=approved", "q=approve"):
        assert each_way(rows, client, f"/decided?{query}") == set(), query
    assert rows(client, "/decided", by="bob") == {item.pk}
    assert "ann" in [each.by for each in in_admin(client, "approvals/decision", "fine")]

    # Whatever the event that takes a decision back is called, the item is read again.
    with transaction.atomic():
        item.decisions.update(void=True)
        Approval.objects.update(status="pending", closed_at=None)
        item_changed.send(
            Approval, approval=Approval.objects.get(), event="new", actor=None, data={}
        )
    assert each_way(rows, client, "/inbox", q="order") == {item.pk}
    assert each_way(rows, client, "/inbox", q="stolen") == set()
    assert each_way(rows, client, "/decided", by="bob") == set()


def test_an_import_links_to_its_items(hold, requester, reviewer, work):
    file = read("order_id,amount\nI-2,20000\nI-3,20000\n")
    import_start.start_rows(batch := confirmed(file, requester, name="<May>.csv"), file.rows)
    work()
    decided, waiting = Approval.objects.all()
    decide(decided.pk, reviewer, "approve")
    hold("other").decide("approve")
    hold("another")
    page = signed_in(requester).get(f"/imports/{batch.pk}").text
    links = re.findall(r'href="(/\w+\?batch=[^"]+)"', page)
    for user, name in ((requester, "&lt;May&gt;.csv"), (reviewer, "One import")):
        client = signed_in(user)
        assert [rows(client, link) for link in links] == [{decided.pk}, {waiting.pk}]
        assert f'value="{batch.pk}" selected>{name}<' in client.get(links[0]).text
    assert rows(client, "/inbox", batch=batch.pk, q="i-") == {waiting.pk}


def test_a_search_tells_nothing_of_a_hidden_result(drive, requester, reviewer, auditor, each_way):
    edited, stopped = (drive(asking(RESULT), requester=requester).item for _ in range(2))
    discussion.add_comment(reviewer, edited.pk, "mentions bonus")
    decide(edited.pk, reviewer, "edit", "wages removed", comment="was 9000x")
    decide(stopped.pk, reviewer, "reject", "Wrong file")

    def found(user, typed):
        in_pages = each_way(rows, signed_in(user), "/decided", q=typed)
        assert in_api(Api(user), "/approvals", q=typed) == in_pages
        return in_pages

    for typed in ("bonus", "wages", "9000x"):
        assert found(requester, typed) == set()
        assert found(reviewer, typed) == found(auditor, typed) == {edited.pk}
    assert found(requester, "pay.csv wrong") == {stopped.pk}
    assert found(requester, "salary") == found(auditor, "salary") == set()


def test_a_fork_is_found_only_by_the_state_that_its_page_shows(drive, admin):
    unreviewed = {"content": "salary", "response_metadata": {"hitl_unreviewed": True}}
    run = drive(chain(("read", lambda state: {"log": [unreviewed, "public"]})))
    last = list(timeline.read_all(run.id))[-1].id
    forked = Driven(forks.fork(admin, run.id, last), admin).work()
    assert in_api(Api(admin), "/runs", q="public") == {forked.id}
    assert in_api(Api(admin), "/runs", q="salary") == set()


def test_a_search_stays_within_what_one_sees(hold, drive, make_user, reviewer, admin, each_way):
    make_user("treasurer", "finance")
    save_policy("Finance", {"workflow": "order_risk", "groups": ["finance"]})
    order = hold("needle")
    debug = drive(asking({"debug": True, "current_state": "needle"}), {"log": ["needle"]})
    assert debug.item.admins_only
    for user in (reviewer, make_user("rival", "Requesters")):
        client = signed_in(user)
        for typed in ("needle", str(order.id)[:8]):
            for path in ("/inbox", "/runs"):
                assert each_way(rows, client, path, q=typed) == set()
            for route in ("/approvals", "/runs"):
                assert in_api(Api(user), route, q=typed) == set()
    assert rows(signed_in(admin), "/runs", q="needle") == {order.id, debug.id}
    assert rows(signed_in(order.requester), "/inbox", q="needle") == {order.item.pk}


def test_pruning_keeps_what_pages_show_and_deleting_leaves_nothing(hold, admin, each_way):
    run = hold("A", customer="Acme").decide("reject", "Stolen")
    assert list(pruning.prune(pruning.prunable(timezone.now()))) == [run.id]
    client = signed_in(admin)
    assert "Acme" in words(client.get(f"/runs/{run.id}"))
    assert each_way(rows, client, "/runs", q="acme") == {run.id}

    Run.objects.all().delete()
    assert not RunText.objects.exists()
    assert not ItemText.objects.exists()
    if connection.vendor == "sqlite":
        for table in ("approvals_runtext_index", "approvals_itemtext_index"):
            query = f"SELECT rowid FROM {table} WHERE {table} MATCH 'acm OR sto'"
            assert connection.cursor().execute(query).fetchall() == []
    assert "Run started" in words(client.get("/audit", {"run": run.id}))


def test_the_migration_writes_what_is_missing_as_the_product_does(
    hold, drive, reviewer, admin, monkeypatch
):
    migration = import_module("approvals.migrations.0004_search_stored_rows")
    first, secret = hold("A", key="k").decide("reject", "No"), drive(asking(RESULT))
    discussion.add_comment(reviewer, secret.item.pk, "Hm")
    fork(admin, first, {"order_id": "B"})
    hold("C")

    def stored():
        tables = (model.objects.order_by(model.OWNER).values() for model in (RunText, ItemText))
        return [row | {"id": None} for table in tables for row in table]

    before = stored()
    for model in (RunText, ItemText):
        model.objects.exclude(pk=model.objects.last().pk).delete()
    monkeypatch.setattr(migration, "BATCH_SIZE", 2)
    migration.add_runs(apps, None)
    migration.add_items(apps, None)
    assert stored() == before


ODD = st.text(st.sampled_from("aB0ß张三の😀'\"\\%_*:&|!()-.,^ \x00\x01\n"), min_size=1, max_size=12)


@settings(
    max_examples=40,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(text=ODD | st.text("01", min_size=4, max_size=16), cut=st.slices(12))
def test_any_part_of_any_text_is_found(transactional_db, each_way, text, cut):
    run, _ = start_run("order_risk", ORDER | {"note": text})

    def is_found(typed):
        return Run.objects.filter(find_runs(typed).on(), pk=run.pk).exists()

    part = text[cut.start : cut.stop]
    assert each_way(is_found, part)
    assert not each_way(is_found, f"{part}§")


def test_a_rare_word_is_looked_up_and_a_common_one_is_not(transactional_db):
    for number in range(60):
        age = "former" if number < 10 else "newcomer" if number >= 50 else ""
        start_run("order_risk", ORDER | {"customer": f"张{number}号", "note": age})
    assert find_runs("张").is_common
    assert find_runs("newcomer").is_common
    assert len(find_runs("former").ids) == 10
    rare = find_runs("张17号")
    assert [Run.objects.get(pk=each).input["customer"] for each in rare.ids] == ["张17号"]
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # Once it has counted these few rows, it would rather read them all.
            cursor.execute("SET LOCAL enable_seqscan = off")
        assert "approvals_runtext_index" in rare.matches.explain()


def test_the_api_bounds_a_search(hold, admin, monkeypatch):
    for name in "ABC":
        hold(name)
    monkeypatch.setattr("approvals.api.requests.MOST_COUNTED", 1)
    api = Api(admin)
    for route in ("/runs", "/approvals"):
        page = api.get(f"{route}?q=order&limit=1&offset=1").json()
        assert (page["items"], page["count"]) == (api.get(route).json()["items"][1:2], 2)
        assert api.get(f"{route}?q={'x' * 256}").status_code == 422
