"""Forms that admins define, through the API and through their pages."""

import pytest
from langgraph.types import interrupt

from approvals.inbox import bulk
from approvals.inbox.deadlines import fire_due
from approvals.inbox.decide import decide
from approvals.models import Approval, AuditEntry, NodeForm
from approvals.policies.editing import save_policy
from tests.api_client import ORDER, Api, everything_stored
from tests.driving import chain, later
from tests.html_forms import find_form
from tests.pages import HTMX, asking, press, signed_in, words
from workflows.errors import Conflict, Invalid

GO = {"name": "approve", "label": "Publish", "tone": "approve", "value": {"action": "go"}}
HOLD = {"name": "hold", "label": "Hold", "tone": "reject", "value": {"note": "Held: $text"}}
FORM = {"workflow": "under_test", "node": "ask", "answers": [GO, HOLD]}
SEATS = {"type": "object", "properties": {"seats": {"type": "integer"}}, "required": ["seats"]}
ROWS = "value.how:1.answers"


@pytest.fixture
def api(admin):
    return Api(admin)


@pytest.fixture
def put(api):
    def put(name="rota", **changes):
        response = api.call("PUT", f"/forms/{name}", FORM | changes)
        assert response.status_code == 200, response.content
        return response.json()

    return put


def names(run):
    return [action.name for action in run.item.question.actions]


def test_a_form_applies_to_waiting_and_to_new_items(drive, put, api):
    waiting = drive(asking("Publish?"))
    assert put() == {"name": "rota", **FORM, "warnings": []}
    assert api.get("/forms").json() == {"items": [{"name": "rota", **FORM}], "count": 1}
    new = drive("under_test")
    for run in (waiting, new):
        item = api.item_of(run.id)
        assert (item["kind"], item["title"], item["version"]) == ("form", "Publish?", 1)
        assert [(a["label"], a["needs_value"]) for a in item["actions"]] == [
            ("Publish", False),
            ("Hold", True),
        ]
    assert waiting.decide("approve").state["log"] == [{"action": "go"}]
    assert new.decide("hold", "$text & more").state["log"] == [{"note": "Held: $text & more"}]


def test_a_schema_is_a_form_whose_value_is_sent(drive, put, reviewer):
    run, client = drive(asking("Book?")), signed_in(reviewer)
    put(answers=None, schema=SEATS)
    with pytest.raises(Invalid):
        run.decide("submit", {"seats": "two"})
    press(client, client.get(f"/inbox/{run.item.pk}"), "Submit", {"value.seats": "2"})
    assert run.work().state["log"] == [{"seats": 2}]


def test_a_program_that_answered_the_open_item_still_can(drive, put, api):
    run = drive(asking("Publish?"))
    put()
    response = api.post(f"/approvals/{run.item.pk}/decisions", {"action": "reply", "value": "ok"})
    assert (response.status_code, run.work().state["log"]) == (201, ["ok"])


def test_a_decision_keeps_the_form_that_it_was_made_on(drive, put, api, reviewer):
    save_policy("two", {"workflow": "under_test", "approvals_needed": 2})
    put()
    voted, untouched = drive(asking("Publish?")).decide("approve"), drive("under_test")
    other = put(answers=[GO | {"value": "other"}])
    assert other["warnings"] == ["1 waiting item has a vote, and keeps its buttons."]
    assert (names(voted), names(untouched)) == (["approve", "hold"], ["approve"])
    decide(voted.item.pk, reviewer, "approve")
    assert voted.work().state["log"] == [{"action": "go"}]
    assert api.call("DELETE", "/forms/rota").json()["name"] == "rota"
    assert (untouched.item.kind, voted.approvals.get().kind) == ("open", "form")
    assert "Publish" in words(signed_in(reviewer).get(f"/inbox/{voted.approvals.get().pk}"))


def test_each_change_is_audited_for_the_form_and_for_each_item(drive, put, api):
    run = drive(asking("Publish?"))
    put()
    put()
    api.call("DELETE", "/forms/rota")
    entries = AuditEntry.objects.filter(event__contains="form").order_by("number")
    assert [(each.event, each.actor, each.approval_id) for each in entries] == [
        ("form.saved", "admin", None),
        ("approval.form_changed", "admin", run.item.pk),
        ("form.saved", "admin", None),
        ("form.deleted", "admin", None),
        ("approval.form_changed", "admin", run.item.pk),
    ]
    assert entries[1].data["form"]["answers"] == [GO, HOLD]


def test_a_page_from_before_a_change_cannot_send_the_new_value(drive, put, reviewer):
    put()
    run, client = drive(asking("Publish?")), signed_in(reviewer)
    page, seen = client.get(f"/inbox/{run.item.pk}"), run.item.form_mark
    put(answers=[GO | {"value": "wipe"}])
    assert press(client, page, "Publish").status_code == 409
    with pytest.raises(Conflict):
        decide(run.item.pk, reviewer, "approve", form_mark=seen)
    assert not run.item.decisions.exists()


def test_a_form_for_no_node_leaves_known_shapes_and_other_forms_alone(drive, put):
    gate = {"question": "Pay?", "action_details": "5"}
    runs = [drive(asking(each)) for each in ("Publish?", {"choices": ["a"]}, gate)]
    assert put("all", node=None)["warnings"] == [
        "1 waiting item is of a kind that this form does not replace."
    ]
    assert [run.item.kind for run in runs] == ["form", "form", "gate"]
    put(answers=[HOLD])
    assert [names(run) for run in runs] == [["hold"]] * 3


def test_an_order_with_a_form_still_looks_like_one(drive, put, reviewer):
    run = drive("order_risk", ORDER)
    put(workflow="order_risk", node=run.item.node, answers=[GO | {"value": "approve"}])
    assert "50,000" in words(signed_in(reviewer).get(f"/inbox/{run.item.pk}"))
    assert (run.item.kind, run.decide("approve").status) == ("form", "done")


def test_no_form_replaces_a_breakpoint(drive, put):
    put()
    run = drive(chain(("ask", lambda state: None), interrupt_before=["ask"]))
    assert run.item.kind == "breakpoint"


def test_a_rejecting_tone_settles_alone_in_bulk_and_at_a_deadline(drive, put, reviewer):
    due = {"due_in": 60, "on_due": {"action": "hold", "value": "Too late"}}
    save_policy("one", {"workflow": "under_test", **due})
    put()
    approved, rejected, late = (drive(asking("Publish?")) for _ in range(3))
    assert not bulk.decide_all(reviewer, {approved.item.pk: 1}, "approve")[0].error
    assert not bulk.decide_all(reviewer, {rejected.item.pk: 1}, "reject", "No")[0].error
    with later(seconds=61):
        fire_due()
    late.work()
    logs = [run.state["log"] for run in (approved, rejected, late)]
    assert logs == [[{"action": "go"}], [{"note": "Held: No"}], [{"note": "Held: Too late"}]]
    save_policy("one", {"workflow": "under_test", "approvals_needed": 2})
    assert drive("under_test").decide("hold", "No").status == "done"


def test_a_reason_cannot_pose_as_another_answer(drive, put):
    put(answers=[GO | {"value": "go"}, HOLD | {"value": "$text"}])
    with pytest.raises(Invalid, match="another action"):
        drive(asking("Publish?")).decide("hold", " GO ")


@pytest.mark.parametrize(
    "changes",
    [
        {"answers": None},
        {"answers": []},
        {"schema": SEATS},
        {"workflow": ""},
        {"colour": "red"},
        {"answers": [GO, GO]},
        {"answers": [GO, HOLD | {"label": "Publish"}]},
        {"answers": [{"name": "go", "label": "Go"}]},
        {"answers": [GO | {"tone": "maybe"}]},
        {"answers": [GO | {"name": "reject"}]},
        {"answers": [GO | {"name": "submit"}]},
        {"answers": [GO | {"name": "a\nb"}]},
        {"answers": [GO, HOLD | {"value": GO["value"]}]},
        {"answers": None, "schema": {"type": "colour"}},
        {"answers": None, "schema": {"$ref": "#/$defs/gone"}},
    ],
    ids=str,
)
def test_a_form_that_cannot_work_is_refused(api, changes):
    before = everything_stored()
    assert api.call("PUT", "/forms/rota", FORM | changes).status_code == 422
    assert everything_stored() == before


def test_two_forms_cannot_be_for_one_node(put, api):
    put()
    response = api.call("PUT", "/forms/second", FORM)
    assert (response.status_code, "“rota”" in response.json()["detail"]) == (409, True)


def compares(state):
    return {"log": [interrupt("Open?") == "yes"]}


def test_what_may_not_work_is_warned_of(serve_graphs, put):
    serve_graphs(under_test=chain(compares))
    assert "No workflow named" in put(workflow="gone")["warnings"][0]
    assert "No node “ask”" in put()["warnings"][0]
    answers = [GO | {"value": True}, HOLD | {"value": "anything"}]
    assert put(node="compares", answers=answers)["warnings"] == [
        "The code does not seem to expect true, which “Publish” sends.",
        'No answer sends "yes", which the code looks for.',
    ]


def test_an_admin_begins_from_the_item_with_its_quoted_words(drive, admin, reviewer):
    run, client = drive(asking("Type 'go' or **hold**.")), signed_in(admin)
    link = f"/new-form?item={run.item.pk}"
    assert link in client.get(f"/inbox/{run.item.pk}").content.decode()
    assert link not in signed_in(reviewer).get(f"/inbox/{run.item.pk}").content.decode()
    page = client.get(link)
    assert 'Go sends "go" Hold sends "hold"' in words(page)

    changes = {f"{ROWS}.1.value": '{"why": "$text"}', f"{ROWS}.1.is_json": "true"}
    form = find_form(page, button="Save")
    data = form.submit(changes)
    data["preview"] = "1"
    shown = client.post(form.action, data, headers=HTMX | {"HX-Target": "form-preview"})
    assert 'Hold sends {"why":"$text"}' in words(shown)
    assert not NodeForm.objects.exists()

    for _twice in range(2):
        after = press(client, page, "Save", changes)
    assert after.redirect_chain[-1][0] == f"/inbox/{run.item.pk}"
    assert client.get(link)["Location"] == f"/forms/under_test-ask?item={run.item.pk}"
    assert run.decide("hold", "Wet").state["log"] == [{"why": "Wet"}]


def test_the_literals_are_suggested_for_an_item_from_before_they_were_read(drive, admin):
    run = drive(chain(compares))
    run.pauses.update(expects=None)
    Approval.objects.update(kind="open")
    client = signed_in(admin)
    page = client.get(f"/new-form?item={run.item.pk}")
    assert 'compares its answer with: "yes"' in words(page)
    press(client, page, "Save")
    assert run.decide("yes").state["log"] == [True]


def test_the_editor_keeps_a_form_as_it_is_and_shows_faults_beside_their_fields(put, admin, api):
    put()
    client = signed_in(admin)
    page = client.get("/forms/rota")
    press(client, page, "Save")
    assert api.get("/forms/rota").json() == {"name": "rota", **FORM}
    for changes, fault in [
        ({f"{ROWS}.0.value": "{go"}, "not valid JSON"),
        ({f"{ROWS}.0.name": "submit"}, "Use another name."),
    ]:
        refused = press(client, page, "Save", changes)
        assert (refused.status_code, fault in words(refused)) == (422, True)
    press(client, page, "Delete")
    assert api.get("/forms/rota").status_code == 404


def test_a_label_stays_text(drive, put, admin):
    put(answers=[GO | {"label": "<b>{{ x }}", "value": "<i>"}])
    run, client = drive(asking("Publish?")), signed_in(admin)
    for address in ("/forms", "/forms/rota", f"/inbox/{run.item.pk}"):
        page = client.get(address).content.decode()
        assert "&lt;b&gt;{{ x }}" in page
        assert "<b>" not in page
        assert "<i>" not in page
