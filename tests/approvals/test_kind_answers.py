"""Every action of every kind, through its HTML form and through the API, to a real graph."""

import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool

from approvals.agents import ReviewResults
from approvals.questions import KINDS, NOTHING, Asked, read
from approvals.teamwork import add_comment
from tests.agents.scripts import HELLO, Playback, calls
from tests.api_client import Api
from tests.html_forms import find_form
from tests.kinds import ARGS, PAYLOADS, REQUEST, SEATS, asks, paying_agent, stops
from tests.pages import HTMX, press, signed_in, words

EDITED = {"account": "007", "amount": 60}
OTHER = {"account": "008", "amount": 5}
TYPED = {"value.amount": "60"}
ACCEPT = {"type": "accept", "args": REQUEST["action_request"]}
IGNORE = {"type": "ignore", "args": None}
INBOX_EDIT = {"type": "edit", "args": {"action": "pay", "args": EDITED}}
EDIT = {"type": "edit", "edited_action": {"name": "pay", "args": EDITED}}
ACCEPTED = {"party": {"action": "accept", "content": {"seats": 4}}, "card": {"action": "accept"}}
DECLINED = {"party": {"action": "decline"}, "card": {"action": "decline"}}


def plain(button, action):
    return button, None, action, NOTHING


def text(button, action, said):
    return button, {"value": said}, action, said


# The sample; the button, what is typed, and the API's action and value; what the graph receives.
TABLE = [
    ("order", plain("Approve", "approve"), "approve"),
    ("order", text("Reject", "reject", "Too\nmuch"), "Too\nmuch"),
    ("gate", plain("Approve", "approve"), True),
    ("gate/tool", plain("Reject", "reject"), False),
    ("review", plain("Approve", "approve"), "# Notice\r\nOpen at 9."),
    (
        "review",
        text("Edit and approve", "edit", "# Notice\r\nOpen at 8."),
        "# Notice\r\nOpen at 8.",
    ),
    ("validation", plain("It is accurate", "approve"), "accurate"),
    ("validation", text("Correct it", "edit", "三十天"), "三十天"),
    ("debug", plain("Continue", "continue"), "continue"),
    ("debug", ("Change the state", {"value.tries": "4"}, "edit", {"tries": 4}), {"tries": 4}),
    ("tool_call", plain("Approve", "approve"), {"action": "continue"}),
    (
        "tool_call",
        ("Edit and approve", TYPED, "edit", EDITED),
        {"action": "update", "data": EDITED},
    ),
    ("tool_call", text("Give feedback", "reply", "Less"), {"action": "feedback", "data": "Less"}),
    ("agent_inbox", plain("Approve", "approve"), [ACCEPT]),
    ("agent_inbox", ("Edit and approve", TYPED, "edit", EDITED), [INBOX_EDIT]),
    ("agent_inbox", text("Reply", "reply", "Later"), [{"type": "response", "args": "Later"}]),
    ("agent_inbox", plain("Reject", "reject"), [IGNORE]),
    ("agent_inbox/two", plain("Approve all", "approve"), [ACCEPT, ACCEPT]),
    ("agent_inbox/two", plain("Reject all", "reject"), [IGNORE, IGNORE]),
    (
        "agent_inbox/two",
        (
            "Send these decisions",
            {"call-0": "reject", "call-1": "edit", "call-1-edit.amount": "60"},
            "submit",
            [IGNORE, INBOX_EDIT],
        ),
        [IGNORE, INBOX_EDIT],
    ),
    (
        "elicitation",
        ("Submit", {"value.party.seats": "4"}, "submit", {"party": {"seats": 4}}),
        {"responses": ACCEPTED},
    ),
    ("elicitation", plain("Decline", "reject"), {"responses": DECLINED}),
    ("choice", plain("007", "007"), "007"),
    ("choice", plain("reject", "reject"), "reject"),
    ("choice", plain("revise", "revise"), "revise"),
    ("choice", text("revise", "revise", "Shorter"), "Shorter"),
    ("text", text("Reply", "reply", "007"), "007"),
    ("open", text("Reply", "reply", "true"), "true"),
    ("open", plain("Yes", "yes"), True),
    ("open", plain("No", "no"), False),
    ("open", ("Send a value", {"value": "[0, 1.0]"}, "submit", [0, 1.0]), [0, 1.0]),
]


@pytest.fixture
def by_form(admin):
    client = signed_in(admin)

    def answer(run, button, typed, action, value):
        item = run.items[0]
        page = press(client, client.get(f"/inbox/{item.pk}"), button, typed)
        assert item.decisions.get().route == "web", words(page)
        return run.work()

    return answer


@pytest.fixture
def by_api(admin):
    api = Api(admin)

    def answer(run, button, typed, action, value):
        body = {"action": action} | ({} if value is NOTHING else {"value": value})
        response = api.post(f"/approvals/{run.items[0].pk}/decisions", body)
        assert response.status_code == 201, response.text
        return run.work()

    return answer


@pytest.fixture(params=["by_form", "by_api"])
def answer(request, transactional_db):
    return request.getfixturevalue(request.param)


def assert_exactly(found, expected):
    """A repr tells 1 from True, from 1.0 and from "1"."""
    assert repr(found) == repr(expected)


@pytest.mark.parametrize("sample", dict.fromkeys(row[0] for row in TABLE))
def test_the_graph_receives_the_exact_value(drive, answer, sample):
    for _, how, expected in (row for row in TABLE if row[0] == sample):
        run = drive(asks, {"payload": PAYLOADS[sample]})
        assert run.item.kind == sample.split("/")[0]
        assert_exactly(answer(run, *how).state["received"], expected)


def test_the_table_leaves_out_no_action():
    tested = {(sample.split("/")[0], how[2]) for sample, how, _ in TABLE}
    on_real_graphs = {"tool_approval", "tool_batch", "tool_result", "ask", "schema", "breakpoint"}
    # No graph asks about a fork, or receives its answer.
    assert {kind for kind, _ in tested} | on_real_graphs == set(KINDS) - {"fork"}
    for sample in {row[0] for row in TABLE} - {"choice"}:
        question = read(Asked(PAYLOADS[sample]))
        assert {(question.kind, action.name) for action in question.actions} <= tested


@pytest.mark.parametrize(
    ("schema", "how", "expected"),
    [
        (SEATS, ("Submit", {"value.seats": "1,200"}, "submit", {"seats": 1200}), {"seats": 1200}),
        ({"type": "boolean"}, plain("Reject", "reject"), False),
        ({"enum": [1, 2]}, plain("2", "2"), 2),
    ],
)
def test_a_response_schema_is_answered_in_its_own_type(drive, answer, schema, how, expected):
    run = drive(asks, {"payload": "How many?", "schema": schema})
    assert_exactly(answer(run, *how).state["received"], expected)


def test_a_breakpoint_is_crossed_or_ends_the_run(drive, answer):
    assert answer(drive(stops), *plain("Continue", "continue")).state == {"received": "ran"}
    run = answer(drive(stops), *text("Cancel the run", "reject", "Wrong data"))
    assert (run.status, run.error) == ("cancelled", "Wrong data")
    assert "received" not in (run.state or {})


def test_ask_returns_what_was_approved(drive, answer):
    for how, approved, details, comment in [
        (plain("Approve", "approve"), True, ARGS, ""),
        (("Edit and approve", TYPED, "edit", {"amount": 60}), True, EDITED, ""),
        (text("Reject", "reject", "Twice"), False, ARGS, "Twice"),
    ]:
        run = drive("ask", {"title": "Pay?", "details": ARGS, "editable": ["amount"]})
        state = answer(run, *how).state
        found = [state[key] for key in ("approved", "details", "comment", "decided_by")]
        assert_exactly(found, [approved, details, comment, "admin"])


def results(run):
    return [(m["status"], m["content"]) for m in run.state["messages"] if m["type"] == "tool"]


@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_one_call_has_the_same_forms_in_both_modes_of_the_middleware(drive, answer, mode):
    supplied = {"type": "respond", "message": "Paid by hand"}
    for (button, typed, action, value), entry, expected, status, told in [
        (plain("Approve", "approve"), None, [ARGS], "success", "paid"),
        (("Edit and approve", TYPED, "edit", EDITED), EDIT, [EDITED], "success", "paid"),
        (text("Supply the result", "reply", "Paid by hand"), supplied, [], "success", "by hand"),
        (text("Reject", "reject", "Not ours"), None, [], "error", "Not ours"),
    ]:
        ran = []
        run = drive(paying_agent(mode, ARGS, ran=ran), HELLO)
        assert run.item.kind == {"batched": "tool_batch", "per_call": "tool_approval"}[mode]
        if entry and mode == "batched":
            action, value = "submit", [entry]
        [result] = results(answer(run, button, typed, action, value))
        assert_exactly(ran, expected)
        assert result[0] == status
        assert told in result[1]


def test_each_call_of_a_batch_gets_its_own_answer(drive, answer):
    typed = {"call-0": "edit", "call-0-edit.amount": "60", "call-1": "reject"}
    typed |= {"call-1-reject": "Not ours", "call-1-edit.amount": "abandoned"}
    mixed = [EDIT, {"type": "reject", "message": "Not ours"}]
    for how, expected, statuses in [
        (("Send these decisions", typed, "submit", mixed), [EDITED], ["error", "success"]),
        (plain("Approve all", "approve"), [ARGS, OTHER], ["success"] * 2),
        (plain("Reject all", "reject"), [], ["error"] * 2),
    ]:
        ran = []
        run = answer(drive(paying_agent("batched", ARGS, OTHER, ran=ran), HELLO), *how)
        assert_exactly(sorted(ran, key=str), expected)
        assert sorted(status for status, _ in results(run)) == statuses


def test_a_batch_preselects_nothing_and_puts_each_fault_beside_its_call(drive, admin):
    ran, client = [], signed_in(admin)
    run = drive(paying_agent("batched", ARGS, OTHER, ARGS, ran=ran), HELLO)
    item, button = run.item, "Send these decisions"
    page = client.get(f"/inbox/{item.pk}")
    assert not {"call-0", "call-1", "call-2"} & set(find_form(page, button=button).submit())

    typed = {"call-0": "approve", "call-0-edit.amount": "x", "call-1": "reply"}
    page = press(client, page, button, typed | {"call-1-reply": "\u200b"})
    assert page.status_code == 422
    first, second, third = page.text.split('<section class="card" id="call-')[1:]
    assert 'role="alert"' not in first
    assert "Write a few words." in second
    assert "Choose what to do with this call." in third
    assert find_form(page, button=button)["call-0-edit.amount"].value == "x"

    typed = {"call-1-reply": "By hand", "call-2": "edit", "call-2-edit.amount": "60"}
    press(client, page, button, typed)
    page = client.get(f"/runs/{run.id}")
    assert "pay Supply the result By hand pay Edit and approve Amount 100 60" in words(page)
    run.work()
    assert sorted(each["amount"] for each in ran) == [60, 100]


def reading_agent(content):
    @tool
    def read_file(path: str) -> str:
        """Read."""
        return content

    model = Playback(turns=[calls(("read_file", {"path": "a"}))])
    return create_agent(model, [read_file], middleware=[ReviewResults([read_file])]), model


def test_the_model_sees_a_result_only_as_it_was_reviewed(drive, answer):
    for how, seen in [
        (plain("Pass it on", "approve"), ["007"]),
        (text("Replace it", "edit", "Withheld"), ["Withheld"]),
        (text("Stop the agent", "reject", "Private"), []),
    ]:
        agent, model = reading_agent("007")
        assert answer(drive(agent, HELLO), *how).status == "done"
        assert model.results() == seen


@pytest.mark.parametrize(
    ("button", "typed"),
    [("Replace it", {"value": "Pay is withheld"}), ("Stop the agent", None)],
)
def test_a_requester_never_sees_a_result_under_review(drive, requester, reviewer, button, typed):
    run = drive(reading_agent("Pay is Zq9000")[0], HELLO, requester=requester)
    item, theirs, client = run.item, signed_in(requester), signed_in(reviewer)
    regions = "&".join(
        [f"{name}:{run.id}=" for name in ("run", "run-chat")] + [f"item:{item.pk}=", "queue="]
    )
    pages = [f"/inbox/{item.pk}", f"/runs/{run.id}", "/inbox", "/runs", "/decided"]

    def assert_hidden():
        for url in [*pages, f"/live?{regions}"]:
            page = theirs.get(url)
            assert page.status_code == 200
            assert "Zq9000" not in page.text, url
        preview = theirs.post(f"/inbox/{item.pk}/preview", {"action": "edit"}, headers=HTMX)
        assert preview.status_code == 403

    add_comment(reviewer, item.pk, "It says Zq9000.")
    page = client.get(pages[0])
    assert "Has already run" in words(page)
    assert "Pay is Zq9000" in words(page)
    assert "This result is hidden" in words(theirs.get(pages[0]))
    assert_hidden()
    press(client, page, button, typed)
    assert_hidden()
    run.work()
    assert_hidden()
