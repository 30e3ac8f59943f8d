"""Taking an answer back, through the services, the API and pages without JavaScript."""

import threading
from datetime import timedelta
from unittest import mock

import pytest
from django.db import connection
from django.utils import timezone
from langgraph.types import interrupt

from approvals.inbox import bulk, claims
from approvals.inbox.deadlines import fire_due
from approvals.inbox.undo import send_now, undo
from approvals.models import Approval, AuditEntry, Priority
from approvals.policies.editing import save_policy
from approvals.services import decide
from tests.api_client import Api, everything_stored
from tests.driving import fan, later
from tests.html_forms import find_form
from tests.kinds import stops
from tests.pages import ORDER, asking, press, signed_in, words
from workflows.errors import Conflict, Forbidden
from workflows.runs.control import cancel_run

# Longer than any test, which ends the wait by moving the clock.
WAIT = 600


def wait_is_over():
    with later(seconds=WAIT + 1):
        fire_due()


def slip(item, user, *answer, **options):
    version = Approval.objects.get(pk=item.pk).version
    return decide(item.pk, user, *answer, version=version, undo_seconds=WAIT, **options)


def events(item):
    return [e.event.partition(".")[2] for e in AuditEntry.objects.filter(approval_id=item.pk)]


def voters(item):
    return [each.by for each in Approval.objects.get(pk=item.pk).backers]


@pytest.fixture
def order(drive):
    return drive("order_risk", ORDER)


@pytest.fixture
def finance(make_user):
    return [make_user(f"finance-{number}", "finance") for number in range(3)]


@pytest.fixture
def refund(drive, finance):
    def start(needed):
        policy = {"workflow": "ask", "groups": ["finance"], "approvals_needed": needed, "order": 1}
        save_policy("usual", policy)
        return drive("ask", {"title": "Pay?", "details": {"amount": 100}, "editable": ["amount"]})

    return start


def test_a_delayed_decision_is_recorded_at_once_and_delivered_later(order, reviewer):
    item = slip(order.item, reviewer, "approve")
    fire_due()
    assert (item.status, order.work().status, order.attempts) == ("decided", "queued", 1)
    wait_is_over()
    assert "was executed" in order.work().state["result"]
    assert events(item) == ["created", "voted", "decided", "delivered", "consumed"]
    with pytest.raises(Conflict, match="too late"):
        undo(reviewer, item.pk)


def test_an_undone_decision_never_reaches_the_run(order, reviewer, caplog):
    item = slip(order.item, reviewer, "approve")
    undone = undo(reviewer, item.pk)
    assert "decision=approve by=reviewer event=undone" in caplog.text
    assert (undone.status, undone.version, undone.proposal) == ("pending", 1, None)
    wait_is_over()
    assert (order.work().status, order.attempts) == ("waiting", 1)
    assert "rejected: Not paid" in order.decide("reject", "Not paid").state["result"]
    assert events(item)[:4] == ["created", "voted", "decided", "undone"]
    assert "delivered" not in events(item)


def test_the_time_to_undo_ends_even_if_no_worker_has_delivered(order, reviewer):
    item = slip(order.item, reviewer, "approve")
    with later(seconds=WAIT + 1), pytest.raises(Conflict, match="too late"):
        undo(reviewer, item.pk)
    assert voters(item) == ["reviewer"]


def test_send_now_ends_the_wait_and_can_be_repeated(order, reviewer):
    item = slip(order.item, reviewer, "approve")
    for _ in range(2):
        assert send_now(reviewer, item.pk).undo_until is None
    with pytest.raises(Conflict, match="too late"):
        undo(reviewer, item.pk)
    wait_is_over()
    assert (order.work().status, events(item).count("delivered")) == ("done", 1)


def test_only_its_author_undoes_or_sends_a_decision(order, reviewer, reviewer2, admin):
    item = slip(order.item, reviewer, "approve")
    for act in (undo, send_now):
        for other in (reviewer2, admin):
            with pytest.raises(Forbidden):
                act(other, item.pk)
    undo(reviewer, item.pk)
    for act in (undo, send_now):
        with pytest.raises(Conflict, match="no answer"):
            act(reviewer, item.pk)


def test_a_rejection_that_cancels_the_run_waits_too(drive, admin):
    run = drive(stops)
    item = slip(run.item, admin, "reject", "First thought")
    undo(admin, item.pk)
    assert run.work().status == "waiting"
    slip(item, admin, "reject", "Not today")
    assert run.work().status == "queued"
    wait_is_over()
    assert (run.status, run.error) == ("cancelled", "Not today")
    assert voters(item) == ["admin"]


def test_cancelling_the_run_meanwhile_withdraws_the_decision(order, reviewer):
    item = slip(order.item, reviewer, "approve")
    cancel_run(order.id)
    wait_is_over()
    item.refresh_from_db()
    assert (item.status, voters(item), order.work().status) == ("cancelled", [], "cancelled")
    assert "delivered" not in events(item)
    with pytest.raises(Conflict, match="cancelled"):
        undo(reviewer, item.pk)


def branch(name):
    return name, lambda state: {"log": [f"{name}: {interrupt(name)}"]}


def test_a_parallel_answer_does_not_take_a_delayed_one_with_it(drive, admin):
    run = drive(fan(branch("left"), branch("right")))
    left = slip(run.items[run.asking.index("left")], admin, "reply", "slip")
    assert (run.answer("now").status, run.attempts, run.delayed) == ("queued", 2, True)
    undo(admin, left.pk)
    assert run.status == "waiting"
    assert sorted(run.answer("meant").state["log"]) == ["left: meant", "right: now"]


def test_a_run_stays_queued_while_any_of_its_answers_waits(drive, admin):
    run = drive(fan(branch("left"), branch("right")))
    first, second = (slip(item, admin, "reply", "fine") for item in run.items)
    undo(admin, first.pk)
    assert run.status == "queued"
    undo(admin, second.pk)
    assert run.status == "waiting"


def test_a_decision_made_while_the_run_is_at_work_waits_as_well(drive, admin):
    def decides_the_other(state):
        interrupt("first")

        def from_outside():
            slip(Approval.objects.pending().get(), admin, "reply", "late")
            connection.close()

        (thread := threading.Thread(target=from_outside)).start()
        thread.join()

    run = drive(fan(decides_the_other, branch("other")))
    assert (run.answer("go", to="first").status, run.delayed) == ("queued", True)
    wait_is_over()
    assert run.work().state["log"] == ["other: late"]


def test_a_decision_whose_question_changes_meanwhile_is_never_delivered(drive, admin):
    times = iter(range(10))
    changing = ("changing", lambda state: {"log": [interrupt(f"pay {next(times)}")]})
    run = drive(fan(changing, branch("other")))
    item = slip(run.items[run.asking.index("pay 0")], admin, "reply", "fine")
    run.answer("go")
    wait_is_over()
    item.refresh_from_db()
    assert (item.status, run.work().status, run.asking) == ("superseded", "waiting", ["pay 1"])
    assert "delivered" not in events(item)


def test_an_undo_gives_back_the_claim_and_the_deadline(drive, reviewer, admin):
    save_policy("soon", {"workflow": "order_risk", "due_in": 3 * WAIT})
    item = claims.assign(admin, drive("order_risk", ORDER).item.pk, "reviewer")
    slip(item, reviewer, "approve")
    undone = undo(reviewer, item.pk)
    assert (undone.holder, undone.assigned_by) == (reviewer, "admin")
    assert undone.timer_at == item.timer_at


def test_a_vote_on_a_pending_item_can_be_withdrawn_at_any_time(refund, finance):
    item = refund(3).item
    for user in finance[:2]:
        decide(item.pk, user, "approve")
    with later(days=30):
        assert undo(finance[0], item.pk).version == 1
    assert voters(item) == ["finance-1"]
    assert decide(item.pk, finance[2], "approve").is_pending
    assert not decide(item.pk, finance[0], "approve").is_pending


@pytest.mark.parametrize(("who", "stays"), [(0, "finance-1"), (1, "finance-0")])
def test_either_of_two_can_stop_a_decision_that_still_waits(refund, finance, who, stays):
    run = refund(2)
    item = run.item
    for user in finance[:2]:
        slip(item, user, "approve")
    with pytest.raises(Forbidden, match="answered last"):
        send_now(finance[0], item.pk)
    assert undo(finance[who], item.pk).is_pending
    wait_is_over()
    assert (voters(item), run.work().status) == ([stays], "waiting")


@pytest.mark.parametrize("answer", [("reject", "No"), ("edit", {"amount": 7})])
def test_undoing_a_slip_brings_back_the_proposal_that_it_cleared(refund, finance, answer):
    run = refund(2)
    item = slip(run.item, finance[0], "edit", {"amount": 60})
    slip(item, finance[1], *answer)
    undone = undo(finance[1], item.pk)
    assert (voters(item), undone.amount) == (["finance-0"], "60")
    decide(item.pk, finance[2], "approve", version=undone.version)
    assert run.work().state["details"] == {"amount": 60}


def test_a_late_withdrawal_brings_no_vote_back(refund, finance):
    item = slip(refund(2).item, finance[0], "approve")
    slip(item, finance[1], "edit", {"amount": 7})
    with later(seconds=WAIT + 1):
        undone = undo(finance[1], item.pk)
    assert (voters(item), undone.proposal, undone.amount) == ([], None, "100")


def test_an_edit_goes_with_its_author_and_so_do_the_forms_that_showed_it(refund, finance):
    item = slip(refund(3).item, finance[0], "edit", {"amount": 7})
    shown = slip(item, finance[1], "approve").version
    assert (undo(finance[0], item.pk).proposal, voters(item)) == (None, [])
    with pytest.raises(Conflict, match="has changed"):
        decide(item.pk, finance[2], "approve", version=shown)


def test_a_withdrawn_option_is_not_agreed_to_in_place_of_the_next(drive, finance):
    save_policy("two", {"workflow": "under_test", "groups": ["finance"], "approvals_needed": 2})
    item = drive(asking({"question": "Where?", "options": ["north", "south"]})).item
    slip(item, finance[0], "north")
    client = signed_in(finance[1])
    page = client.get(f"/inbox/{item.pk}")
    undo(finance[0], item.pk)
    slip(item, finance[0], "south")
    assert press(client, page, "Agree").status_code == 409


def test_the_policy_that_an_edit_brought_in_leaves_with_it(refund, finance, make_user):
    chief, large = make_user("chief", "board"), [{"field": "amount", "op": ">", "value": 500}]
    save_policy(
        "big", {"workflow": "ask", "groups": ["board"], "when": large, "priority": "urgent"}
    )
    item = slip(refund(1).item, finance[0], "edit", {"amount": 900})
    assert Approval.objects.visible_to(chief).exists()
    claims.claim(chief, item.pk)
    undone = undo(finance[0], item.pk)
    assert [rule.policy for rule in undone.rules] == ["usual"]
    assert (undone.priority, undone.holder) == (Priority.NORMAL, None)
    assert not Approval.objects.visible_to(chief).exists()
    assert slip(item, finance[0], "edit", {"amount": 900}).is_pending


def test_a_request_that_comes_twice_takes_back_one_vote(refund, finance):
    item = slip(refund(2).item, finance[0], "approve")
    edit = slip(item, finance[0], "edit", {"amount": 7}).backers[0]
    undo(finance[0], item.pk, edit.pk)
    with pytest.raises(Conflict):
        undo(finance[0], item.pk, edit.pk)
    assert voters(item) == ["finance-0"]


@pytest.fixture
def slow_work():
    """Each item takes four seconds, in which a worker delivers what is due."""
    now, real = [timezone.now()], bulk.get_approval

    def get_approval(*arguments):
        now[0] += timedelta(seconds=4)
        fire_due()
        return real(*arguments)

    with (
        mock.patch("django.utils.timezone.now", side_effect=lambda: now[0]),
        mock.patch.object(bulk, "get_approval", get_approval),
    ):
        yield


def test_a_long_selection_is_undone_whole(drive, reviewer, request):
    items = [drive("order_risk", ORDER).item for _ in range(4)]
    request.getfixturevalue("slow_work")
    reports = bulk.decide_all(reviewer, {item.pk: 1 for item in items}, "approve", undo_seconds=5)
    assert [each.seconds_to_undo for each in Approval.objects.all()] == [5] * 4
    votes = {each.approval_id: each.approval.outcome.pk for each in reports}
    assert [each.error for each in bulk.undo_all(reviewer, votes)] == [""] * 4
    assert Approval.objects.pending().count() == 4


def test_the_api_is_immediate_unless_it_asks_to_wait(drive, reviewer, settings):
    settings.HITL_UNDO_SECONDS, api = WAIT, Api(reviewer)
    at_once, delayed = (drive("order_risk", ORDER) for _ in range(2))
    path = f"/approvals/{at_once.item.pk}"
    assert api.post(f"{path}/decisions", {"action": "approve"}).json()["undo_until"] is None
    assert api.post(f"{path}/undo").status_code == 409

    path, body = f"/approvals/{delayed.item.pk}", {"action": "approve", "undo_seconds": WAIT}
    assert api.post(f"{path}/decisions", body).json()["status"] == "decided"
    assert (delayed.work().status, at_once.status) == ("queued", "done")
    undone = api.post(f"{path}/undo").json()
    assert (undone["status"], undone["decisions"], undone["undo_until"]) == ("pending", [], None)
    assert undone["void_decisions"][0]["undone_at"]
    assert api.post(f"{path}/decisions", body).json()["undo_until"]
    assert api.post(f"{path}/send-now").status_code == 200
    assert delayed.work().status == "done"


@pytest.mark.parametrize("seconds", [-1, 3601, "5", True, None])
def test_a_wait_that_makes_no_sense_decides_nothing(order, reviewer, seconds):
    api, before = Api(reviewer), everything_stored()
    body = {"action": "approve", "undo_seconds": seconds}
    assert api.post(f"/approvals/{order.item.pk}/decisions", body).status_code == 422
    assert everything_stored() == before


@pytest.fixture
def client(reviewer, settings):
    settings.HITL_UNDO_SECONDS = WAIT
    return signed_in(reviewer)


def test_a_page_offers_undo_above_the_next_item_and_then_the_answer_before(drive, client):
    runs = [drive("order_risk", ORDER | {"order_id": f"U-{number}"}) for number in range(3)]
    page = client.get(f"/inbox/{runs[0].item.pk}")
    for _ in range(2):
        page = press(client, page, "Approve")
    for run in runs[1::-1]:
        page = press(client, page, "Undo")
        assert page.context["approval"] == run.item
        assert "reviewer took back “Approve”" in words(page)
    assert "Undo" not in [each.text.strip() for each in find_form(page, id="undo").buttons]
    press(client, press(client, page, "Approve"), "Send now")
    assert [run.work().status for run in runs] == ["done", "waiting", "waiting"]


def test_with_the_setting_at_zero_a_page_decides_at_once(order, client, settings):
    settings.HITL_UNDO_SECONDS = 0
    page = press(client, client.get(f"/inbox/{order.item.pk}"), "Approve")
    assert not find_form(page, id="undo").buttons
    assert order.work().status == "done"


def test_a_page_withdraws_a_vote(refund, finance):
    item, client = refund(2).item, signed_in(finance[0])
    page = press(client, client.get(f"/inbox/{item.pk}"), "Approve")
    assert "0 of 2 from finance" in words(press(client, page, "Withdraw my vote"))


@pytest.mark.parametrize(("button", "status"), [("Undo", "waiting"), ("Send now", "done")])
@pytest.mark.parametrize("path", ["", "/inbox", "/runs"])
def test_a_selection_is_undone_or_sent_together_from_any_page(drive, client, button, status, path):
    runs = [drive("order_risk", ORDER) for _ in range(2)]
    chosen = {"action": "approve", "item": [f"{run.item.pk}:1" for run in runs]}
    report = client.post("/inbox/bulk/apply", chosen)
    assert [run.work().status for run in runs] == ["queued"] * 2
    press(client, client.get(path) if path else report, button)
    assert [run.work().status for run in runs] == [status] * 2


@pytest.mark.parametrize("vote", [[], ["x"], ["1:2"], [f"{'0' * 32}:{'9' * 40}"]])
def test_a_vote_that_cannot_be_read_or_found_is_refused(client, vote):
    for path in ("/inbox/undo", "/inbox/send-now"):
        assert client.post(path, {"vote": vote}).status_code in (404, 422)


def test_an_undone_decision_no_longer_finds_its_item(order, reviewer, client):
    item = slip(order.item, reviewer, "reject", "Forged")
    assert "ORD-001" in words(client.get("/decided?q=forged&by=reviewer&outcome=rejected"))
    undo(reviewer, item.pk)
    assert "ORD-001" in words(client.get("/inbox?q=ord-001"))
    order.decide("approve")
    for query in ("q=forged", "by=reviewer", "outcome=rejected"):
        assert "ORD-001" not in words(client.get(f"/decided?{query}")), query


def test_history_tells_of_both_the_answer_and_its_undoing(order, reviewer, auditor):
    undo(reviewer, slip(order.item, reviewer, "approve").pk)
    text = words(signed_in(auditor).get(f"/admin/workflows/run/{order.id}/history/"))
    assert "Approved by reviewer" in text
    assert "An answer was taken back · reviewer" in text
