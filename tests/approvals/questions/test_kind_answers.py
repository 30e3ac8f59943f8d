"""Every action of every kind, through its HTML form and through the API, to a real graph."""

import re

import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.config import get_config
from langgraph.types import interrupt

from approvals.agents import ReviewResults
from approvals.inbox.discussion import add_comment
from approvals.policies.editing import save_policy
from approvals.questions import KINDS, NOTHING, Asked, read
from approvals.services import decide
from tests.agents.scripts import HELLO, Playback, calls
from tests.api_client import Api
from tests.driving import Driven, fan
from tests.html_forms import find_form
from tests.kinds import ARGS, PAYLOADS, REQUEST, SEATS, paying_agent, stops
from tests.pages import HTMX, press, signed_in, words
from tests.versions import MODES, needs
from workflows.runs.start import start_run

EDITED = {"account": "007", "amount": 60}
OTHER = {"account": "008", "amount": 5}
TYPED = {"value.amount": "60"}
ACCEPT = {"type": "accept", "args": REQUEST["action_request"]}
IGNORE = {"type": "ignore", "args": None}
INBOX_EDIT = {"type": "edit", "args": {"action": "pay", "args": EDITED}}
EDIT = {"type": "edit", "edited_action": {"name": "pay", "args": EDITED}}
ACCEPTED = {"party": {"action": "accept", "content": {"seats": 4}}, "card": {"action": "accept"}}
DECLINED = {"party": {"action": "decline"}, "card": {"action": "decline"}}
CANCELLED = {"party": {"action": "cancel"}, "card": {"action": "cancel"}}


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
    ("elicitation", plain("Cancel the call", "cancel"), {"responses": CANCELLED}),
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

    def answer(hows):
        """As in the inbox, the page that follows one answer holds the next item's forms."""
        left, page = {str(item.pk): (item, how) for item, how in hows}, None
        while left:
            shown = page and re.search(r'data-open-item="([^"]+)"', page.text)[1]
            if shown not in left:
                shown = next(iter(left))
                page = client.get(f"/inbox/{shown}", headers=HTMX)
            item, (button, typed, _, _) = left.pop(shown)
            page = press(client, page, button, typed, headers=HTMX)
            assert [each.route for each in item.decisions.all()] == ["web"], words(page)

    return answer


@pytest.fixture
def by_api(admin):
    api = Api(admin)

    def answer(hows):
        for item, (_, _, action, value) in hows:
            body = {"action": action} | ({} if value is NOTHING else {"value": value})
            response = api.post(f"/approvals/{item.pk}/decisions", body)
            assert response.status_code == 201, response.text

    return answer


@pytest.fixture(params=["by_form", "by_api"])
def answer(request, transactional_db):
    """Takes pairs of an item and how to answer it."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def answer_runs(answer, serve_graphs, work, admin):
    """Starts a run for each way to answer, and returns them once they have had their answers."""

    def answer_runs(graph, input, hows, kind):
        if not isinstance(graph, str):
            serve_graphs(under_test=graph)
        name = graph if isinstance(graph, str) else "under_test"
        runs = [Driven(start_run(name, input)[0], admin) for _ in hows]
        work()
        items = [run.item for run in runs]
        assert {item.kind for item in items} == {kind}
        answer(zip(items, hows, strict=True))
        work()
        return runs

    return answer_runs


@pytest.fixture
def received(drive, answer, admin):
    """Asks each payload, with its schema, in one run. Returns the kinds, and what came back."""

    def received(questions, hows):
        def asker(number, payload, schema):
            typed = {"response_schema": schema} if schema else {}
            return lambda state: {"log": [[number, interrupt(payload, **typed)]]}

        run = drive(fan(*((f"n{n}", asker(n, *each)) for n, each in enumerate(questions))))
        items = sorted(run.items, key=lambda item: int(item.node[1:]))
        answer(zip(items, hows, strict=True))
        values = dict(run.work().state["log"])
        # The run's page shows each answer.
        assert signed_in(admin).get(f"/runs/{run.id}").status_code == 200
        return [(item.kind, values[number]) for number, item in enumerate(items)]

    return received


def assert_exactly(found, expected):
    """A repr tells 1 from True, from 1.0 and from "1"."""
    assert repr(found) == repr(expected)


def test_the_graph_receives_the_exact_value(received):
    found = received([(PAYLOADS[row[0]], None) for row in TABLE], [row[1] for row in TABLE])
    for each, (sample, _, expected) in zip(found, TABLE, strict=True):
        assert_exactly(each, (sample.split("/")[0], expected))


def test_the_table_leaves_out_no_action():
    tested = {(sample.split("/")[0], how[2]) for sample, how, _ in TABLE}
    on_real_graphs = {"tool_approval", "tool_batch", "tool_result", "ask", "schema", "breakpoint"}
    # test_made_up_payloads.py, test_answers_from_code.py ../node_forms, ../config and ../orders
    # have these.
    on_real_graphs |= {"questions", "checklist", "from_code", "form", "change", "second_look"}
    # No graph asks about a fork, or receives its answer.
    assert {kind for kind, _ in tested} | on_real_graphs == set(KINDS) - {"fork"}
    for sample in {row[0] for row in TABLE} - {"choice"}:
        question = read(Asked(PAYLOADS[sample]))
        assert {(question.kind, action.name) for action in question.actions} <= tested


@needs("response_schema")
def test_a_response_schema_is_answered_in_its_own_type(received):
    schemas = [SEATS, {"type": "boolean"}, {"enum": [1, 2]}]
    seats = ("Submit", {"value.seats": "1,200"}, "submit", {"seats": 1200})
    hows = [seats, plain("Reject", "reject"), plain("2", "2")]
    found = received([("How many?", schema) for schema in schemas], hows)
    assert_exactly([value for _, value in found], [{"seats": 1200}, False, 2])


def test_a_breakpoint_is_crossed_or_ends_the_run(answer_runs):
    hows = [plain("Continue", "continue"), text("Cancel the run", "reject", "Wrong data")]
    crossed, ended = answer_runs(stops, {}, hows, "breakpoint")
    assert crossed.state == {"received": "ran"}
    assert (ended.status, ended.error) == ("cancelled", "Wrong data")
    assert "received" not in (ended.state or {})


def test_ask_returns_what_was_approved(answer_runs):
    cases = [
        (plain("Approve", "approve"), [True, ARGS, ""]),
        (("Edit and approve", TYPED, "edit", {"amount": 60}), [True, EDITED, ""]),
        (text("Reject", "reject", "Twice"), [False, ARGS, "Twice"]),
    ]
    request = {"title": "Pay?", "details": ARGS, "editable": ["amount"]}
    runs = answer_runs("ask", request, [how for how, _ in cases], "ask")
    for state, (_, expected) in zip((run.state for run in runs), cases, strict=True):
        found = [state[key] for key in ("approved", "details", "comment", "decided_by")]
        assert_exactly(found, [*expected, "admin"])


class ByRun(list):
    """What a tool was run with, where several runs share it."""

    def append(self, args):
        super().append((get_config()["configurable"]["thread_id"], args))

    def of(self, run):
        return [args for thread, args in self if thread == str(run.id)]


def results(run):
    return [(m["status"], m["content"]) for m in run.state["messages"] if m["type"] == "tool"]


@pytest.mark.parametrize("mode", MODES)
@needs("way to supply a result")
def test_one_call_has_the_same_forms_in_both_modes_of_the_middleware(answer_runs, mode):
    hows = [
        plain("Approve", "approve"),
        ("Edit and approve", TYPED, "edit", EDITED),
        text("Supply the result", "reply", "Paid by hand"),
        text("Reject", "reject", "Not ours"),
    ]
    if mode == "batched":
        hows[1] = (*hows[1][:2], "submit", [EDIT])
        hows[2] = (*hows[2][:2], "submit", [{"type": "respond", "message": "Paid by hand"}])
    expected = [
        ([ARGS], "success", "paid"),
        ([EDITED], "success", "paid"),
        ([], "success", "by hand"),
        ([], "error", "Not ours"),
    ]
    ran, kind = ByRun(), {"batched": "tool_batch", "per_call": "tool_approval"}[mode]
    runs = answer_runs(paying_agent(mode, ARGS, ran=ran), HELLO, hows, kind)
    for run, (paid, status, told) in zip(runs, expected, strict=True):
        [result] = results(run)
        assert_exactly(ran.of(run), paid)
        assert result[0] == status
        assert told in result[1]


def test_each_call_of_a_batch_gets_its_own_answer(answer_runs):
    typed = {"call-0": "edit", "call-0-edit.amount": "60", "call-1": "reject"}
    typed |= {"call-1-reject": "Not ours", "call-1-edit.amount": "abandoned"}
    mixed = [EDIT, {"type": "reject", "message": "Not ours"}]
    cases = [
        (("Send these decisions", typed, "submit", mixed), [EDITED], ["error", "success"]),
        (plain("Approve all", "approve"), [ARGS, OTHER], ["success"] * 2),
        (plain("Reject all", "reject"), [], ["error"] * 2),
    ]
    ran = ByRun()
    agent = paying_agent("batched", ARGS, OTHER, ran=ran)
    runs = answer_runs(agent, HELLO, [case[0] for case in cases], "tool_batch")
    for run, (_, paid, statuses) in zip(runs, cases, strict=True):
        assert_exactly(sorted(ran.of(run), key=str), paid)
        assert sorted(status for status, _ in results(run)) == statuses


@needs("way to supply a result")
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
    assert "2. pay Answered in its place Account 008 Amount 5 By hand" in words(page)
    assert "3. pay Runs as edited Account 007 Amount 100 60" in words(page)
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
        run = drive(agent, HELLO)
        answer([(run.item, how)])
        assert run.work().status == "done"
        assert model.results() == seen


def test_a_requester_never_sees_a_result_under_review(drive, work, requester, reviewer):
    hows = [("Replace it", {"value": "Pay is withheld"}), ("Stop the agent", None)]
    first = drive(reading_agent("Pay is Zq9000")[0], HELLO, requester=requester)
    items = [first.item, drive("under_test", HELLO, requester=requester).item]
    theirs, client = signed_in(requester), signed_in(reviewer)
    regions = [f"{name}:{item.run_id}=" for item in items for name in ("run", "run-chat")]
    regions += [*(f"item:{item.pk}=" for item in items), "queue="]
    urls = ["/inbox", "/runs", "/decided", f"/live?{'&'.join(regions)}"]
    urls += [url for item in items for url in (f"/inbox/{item.pk}", f"/runs/{item.run_id}")]

    def assert_hidden():
        pages = {url: theirs.get(url) for url in urls}
        for url, page in pages.items():
            assert page.status_code == 200
            assert "Zq9000" not in page.text, url
        for item in items:
            preview = theirs.post(f"/inbox/{item.pk}/preview", {"action": "edit"}, headers=HTMX)
            assert preview.status_code == 403
        return pages

    for item in items:
        add_comment(reviewer, item.pk, "It says Zq9000.")
    assert "This result is hidden" in words(assert_hidden()[f"/inbox/{items[0].pk}"])
    for item, (button, typed) in zip(items, hows, strict=True):
        page = client.get(f"/inbox/{item.pk}", headers=HTMX)
        assert "Has already run" in words(page)
        assert "Pay is Zq9000" in words(page)
        press(client, page, button, typed, headers=HTMX)
        assert item.decisions.exists()
    assert_hidden()
    work()
    assert_hidden()


def test_a_requester_never_sees_a_replacement_for_a_result(drive, requester, reviewer, reviewer2):
    save_policy("two", {"workflow": "under_test", "approvals_needed": 2})
    item = drive(reading_agent("Pay is Zq9000")[0], HELLO, requester=requester).item
    urls = ["/inbox", "/decided", f"/inbox/{item.pk}", f"/runs/{item.run_id}"]
    theirs, client = signed_in(requester), signed_in(reviewer2)
    for user in (reviewer, reviewer2):
        decide(item.pk, user, "edit", "About Zq9000", version=item.version, comment="Was Zq9000")
        item.refresh_from_db()
        assert "About Zq9000" in words(client.get(f"/inbox/{item.pk}"))
        assert "Comment: Was Zq9000" in words(client.get(f"/inbox/{item.pk}"))
        assert [url for url in urls if "Zq9000" in theirs.get(url).text] == []
        shown = Api(requester).get(f"/approvals/{item.pk}")
        assert shown.status_code == 200
        assert "Zq9000" not in shown.text
