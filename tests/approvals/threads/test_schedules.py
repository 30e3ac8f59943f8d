"""Each time that comes starts one run, as its owner."""

import threading
from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest
from django.db import connection

from approvals.models import AuditEntry, Schedule
from approvals.threads import firing, schedules, threads
from approvals.threads.callers import Caller
from tests.api_client import ORDER, Api
from tests.driving import later
from tests.langgraph_api import graphs
from tests.pages import press, signed_in, words
from workflows.db import clock
from workflows.history.pruning import prunable
from workflows.models import Run, StreamPart
from workflows.runs.thread_runs import delete_old_streams

DAILY = {"workflow": "order_risk", "cron": "0 9 * * *", "input": ORDER}


def make_due(**span):
    Schedule.objects.update(next_at=clock.now() - timedelta(**span))


def fire_side_by_side():
    def fire():
        firing.start_due_runs()
        connection.close()

    workers = [threading.Thread(target=fire) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, workers))


def test_many_workers_and_a_week_of_downtime_start_one_run(requester, work):
    made = (api := Api(requester)).post("/schedules", DAILY | {"time_zone": "Asia/Shanghai"}).json()
    assert made["next_at"][10:] == "T01:00:00Z"
    firing.start_due_runs()
    assert not Run.objects.exists()
    make_due(days=7)
    fire_side_by_side()
    run, now = Run.objects.get(), api.get(f"/schedules/{made['id']}").json()
    assert (run.requester, now["last_run"]) == (requester, str(run.pk))
    assert Schedule.objects.get().next_at > clock.now()
    work()
    assert api.item_of(run.pk)["title"] == "Order ORD-001"
    assert AuditEntry.objects.filter(event="schedule.fired").count() == 1


def test_a_firing_that_is_cut_off_starts_nothing_and_is_made_again(requester, monkeypatch):
    Api(requester).post("/schedules", DAILY)
    make_due(seconds=1)
    with monkeypatch.context() as patched:
        patched.setattr(firing, "set_next_time", lambda schedule: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            firing.start_due_runs()
    assert not Run.objects.exists()
    firing.start_due_runs()
    assert Run.objects.count() == 1


def test_it_starts_nothing_for_an_owner_who_lost_the_right(requester, admin):
    made = Api(requester).post("/schedules", DAILY).json()
    requester.groups.clear()
    make_due(seconds=1)
    firing.start_due_runs()
    assert not Run.objects.exists()
    assert "Only requesters" in Api(admin).get(f"/schedules/{made['id']}").json()["last_error"]
    assert "Did not start" in words(signed_in(admin).get("/schedules"))
    assert AuditEntry.objects.filter(event="schedule.failed").count() == 1


def test_a_threads_schedule_does_not_move_it_past_a_review(requester, serve_graphs, work):
    serve_graphs(gate=graphs.gate)
    thread = threads.create(Caller(requester))
    draft = Schedule(workflow="gate", thread=thread, cron="* * * * *", input={"n": 1})
    schedules.create(requester, draft)
    for _ in range(2):
        make_due(seconds=1)
        firing.start_due_runs()
        work()
    assert (Run.objects.get().status, Run.objects.get().turn) == ("waiting", 1)
    assert "waits for a decision" in Schedule.objects.get().last_error

    Api(requester).post(f"/runs/{thread.pk}/cancel")
    assert not prunable(clock.now())
    with later(minutes=61):
        assert StreamPart.objects.exists()
        delete_old_streams()
        assert not StreamPart.objects.exists()
    threads.delete(Caller(requester), thread.pk)
    assert (Schedule.objects.count(), prunable(clock.now()).count()) == (0, 1)


def test_the_hour_that_repeats_fires_once_and_the_hour_that_is_skipped_fires_too():
    def times(after, cron="30 1 * * *"):
        schedule = Schedule(cron=cron, time_zone="Europe/London")
        found = islice(schedules.times_after(schedule, datetime(*after, tzinfo=UTC)), 2)
        return [f"{each:%d %H:%M}" for each in found]

    assert times((2027, 10, 31, 0, 0)) == ["31 00:30", "01 01:30"]
    assert times((2027, 10, 31, 1, 10)) == ["01 01:30", "02 01:30"]
    assert times((2027, 3, 28, 0, 0)) == ["28 01:00", "29 00:30"]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"cron": "61 * * * *"}, "Bad minute"),
        ({"cron": "* * * * * *"}, "five fields"),
        ({"cron": "0 0 31 2 *"}, "cron"),
        ({"time_zone": "../etc"}, "time zone"),
        ({"ends_at": "2020-01-01T00:00:00Z"}, "still to come"),
        ({"input": {"order_id": "A"}}, "amount"),
        ({"workflow": "hitl_change"}, "Only the desk"),
        ({"name": "\0"}, "name"),
    ],
)
def test_one_that_could_never_start_a_run_is_refused(requester, fields, named):
    response = Api(requester).post("/schedules", DAILY | fields)
    assert (response.status_code, named in response.json()["detail"]) == (422, True)
    assert not Schedule.objects.exists()


def test_who_may_see_and_change_one(requester, make_user, reviewer, auditor, admin):
    url = f"/schedules/{Api(requester).post('/schedules', DAILY).json()['id']}"
    assert Api(reviewer).post("/schedules", DAILY).status_code == 403
    other = make_user("other", "Requesters")
    for user, reads, edits, stops in [
        (other, 404, 404, 404),
        (auditor, 200, 403, 403),
        (admin, 200, 403, 200),
    ]:
        api = Api(user)
        assert api.get(url).status_code == signed_in(user).get(url).status_code == reads
        assert api.get("/schedules").json()["count"] == (reads == 200)
        assert api.call("PATCH", url, {"input": ORDER | {"amount": "1"}}).status_code == edits
        assert api.call("PATCH", url, {"enabled": False}).status_code == stops
    assert Schedule.objects.get().next_at is None
    assert Api(requester).call("PATCH", url, {"enabled": True}).json()["next_at"]
    assert Api(admin).call("DELETE", url).status_code == 200
    assert not Schedule.objects.exists()


def test_its_pages(requester):
    client = signed_in(requester)
    form = client.get("/schedules/new?workflow=order_risk")
    typed = {"timing-name": "Rent", "value.order_id": "RENT", "value.amount": "900"}
    again = press(client, form, "Save", typed | {"timing-cron": "monthly"})
    assert "Give five fields" in words(again)
    for _twice in range(2):
        press(client, again, "Save", {"timing-cron": "0 9 1 * *"})
    before = Schedule.objects.values().get()
    assert (before["name"], before["input"]["order_id"]) == ("Rent", "RENT")

    page = client.get(f"/schedules/{before['id']}")
    assert words(page).count("09:00 UTC") == 3
    press(client, page, "Save")
    assert Schedule.objects.values().get() == before
    press(client, page, "Save", {"value.amount": "950", "timing-last_day": "2099-01-01"})
    assert str(Schedule.objects.get().input["amount"]) == "950"
    for _twice in range(2):
        press(client, page, "Switch off")
    assert "Switched off" in words(client.get("/schedules"))
    press(client, page, "Delete")
    assert "No schedules yet" in words(client.get("/schedules"))
