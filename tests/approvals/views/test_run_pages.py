"""Starting runs, finding them, and getting them going again, without JavaScript."""

import pytest
from langgraph.types import interrupt

from tests.driving import chain
from tests.html_forms import find_form
from tests.pages import ORDER, asking, press, signed_in, words
from workflows.models import Run
from workflows.runs.start import start_run

FILLED = {"value.order_id": "ORD-7", "value.amount": "12.50"}


@pytest.fixture
def faults():
    return ["The bank is down."]


@pytest.fixture
def failed(drive, faults):
    def pay(state):
        answer = interrupt("Pay?")
        if faults:
            raise RuntimeError(faults[0])
        return {"log": [answer]}

    return drive(chain(pay)).decide("yes")


def test_a_form_sent_twice_starts_one_run_and_a_new_form_another(requester):
    client = signed_in(requester)
    page = client.get("/start/order_risk")
    first, second = (press(client, page, "Start run", FILLED) for _ in range(2))
    run = Run.objects.get()
    assert (run.input["amount"], run.key, run.requester) == ("12.50", None, requester)
    assert first.redirect_chain == second.redirect_chain == [(f"/runs/{run.pk}", 302)]
    assert "had already started" in words(second)
    press(client, client.get("/start/order_risk"), "Start run", FILLED)
    assert Run.objects.count() == 2


@pytest.mark.parametrize(
    "change",
    [{"value.amount": "-1"}, {"value.amount": "NaN"}, {"value.currency": "€"}, {"key": "k" * 300}],
)
def test_bad_input_starts_nothing_and_is_kept(requester, change):
    client = signed_in(requester)
    page = press(client, client.get("/start/order_risk"), "Start run", FILLED | change)
    assert page.status_code == 422
    [(name, typed)] = change.items()
    field = find_form(page, button="Start run")[name]
    assert (field.value, field.attrs["aria-invalid"]) == (typed, "true")
    assert not Run.objects.exists()


def test_a_key_that_is_taken_is_refused(requester):
    client = signed_in(requester)
    page = client.get("/start/order_risk")
    press(client, page, "Start run", FILLED | {"key": "A"})
    clash = press(client, page, "Start run", FILLED | {"key": "A", "value.amount": "1"})
    assert clash.status_code == 409
    assert "already belongs to another run" in words(clash)


def test_only_admins_read_why_a_workflow_did_not_load(settings, admin, requester):
    settings.HITL_GRAPHS = {**settings.HITL_GRAPHS, "broken": "no_such_module:graph"}
    assert "no_such_module" in words(signed_in(admin).get("/start"))
    for url in ["/start", "/start/broken"]:
        assert "no_such_module" not in words(signed_in(requester).get(url))
    assert signed_in(requester).get("/start/unknown").status_code == 404


def test_a_workflow_without_a_description_is_listed_by_name(serve_graphs, requester):
    serve_graphs(send_mail=asking("Send?"))
    assert "Send mail send_mail" in words(signed_in(requester).get("/start"))


def test_a_traceback_is_for_admins_and_auditors(failed, admin, auditor, reviewer):
    for user in (admin, auditor, reviewer):
        text = words(signed_in(user).get(f"/runs/{failed.id}"))
        assert "The bank is down." in text
        assert ("Traceback" in text) == (user != reviewer)
        assert ("Ask again" in text) == (user == admin)


@pytest.mark.parametrize(("button", "status"), [("Retry", "done"), ("Ask again", "waiting")])
def test_an_admin_gets_a_failed_run_going(failed, faults, admin, button, status):
    client = signed_in(admin)
    faults.clear()
    press(client, client.get(f"/runs/{failed.id}"), button)
    assert failed.work().status == status


def test_runs_are_filtered_and_the_stuck_ones_counted(failed, drive, admin):
    drive("order_risk", ORDER)
    client = signed_in(admin)

    def listed(**query):
        text = words(client.get("/runs", query))
        assert "Needs attention 1" in text
        return "ORD-001" in text, "The bank is down." in text

    assert listed() == (True, True)
    assert listed(status="attention") == (False, True)
    assert listed(status="waiting") == listed(workflow="order_risk") == (True, False)
    assert listed(workflow="\x00") == (False, False)
    assert client.get("/runs", {"status": "lost"}).status_code == 422


def test_pages_say_when_no_worker_is_running(reviewer):
    assert "No worker is running" in words(signed_in(reviewer).get("/inbox"))


def test_a_run_is_found_by_its_key_or_id_among_those_one_may_see(requester, admin):
    def order(key, user):
        return start_run("order_risk", {"order_id": "A", "amount": "5"}, key=key, requester=user)[0]

    def found(text):
        page = signed_in(requester).get("/runs", {"q": text}).text
        return [run.key for run in runs if f"row-{run.pk}" in page]

    runs = [order("订单-Ab1", requester), order("100%", requester), order("订单-2", admin)]
    # Both are found by their workflow's Chinese name, and the admin's run is not.
    assert found(" 订单 ") == ["订单-Ab1", "100%"]
    assert found("订单-a") == found("aB1") == found(str(runs[0].pk)) == ["订单-Ab1"]
    assert found("%") == ["100%"]
    assert found(str(runs[2].pk)) == found("\0") == []
