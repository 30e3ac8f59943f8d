"""Reading and deciding an item, without JavaScript."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.forms.sounds_like_no import reads_as_refusal
from approvals.models import Approval
from approvals.templatetags.hitl_details import details
from tests.html_forms import find_form
from tests.pages import HTMX, ORDER, asking, press, signed_in, words
from workflows.lib.money import money


@pytest.fixture
def client(reviewer):
    return signed_in(reviewer)


def opened(client, run):
    return client.get(f"/inbox/{run.item.pk}")


def test_an_order_is_approved_and_its_page_then_shows_the_result(client, drive):
    run = drive("order_risk", ORDER)
    item, page = run.item, opened(client, run)
    assert "Amount CN¥50,000.00" in words(page)
    assert "Why it was held The amount is above the review limit" in words(page)
    assert "Cancel run" not in words(page)

    page = press(client, page, "Approve", {"comment": "Known buyer.\nPaid before."})
    assert "Approved by reviewer" in words(page)
    decision = item.decisions.get()
    assert (decision.comment, decision.route) == ("Known buyer.\nPaid before.", "web")
    run.work()
    text = words(client.get(f"/inbox/{item.pk}"))
    assert "Result Order ORD-001 was executed" in text
    assert text.count("Human review Done") == 1


def test_a_refused_reason_is_kept_and_a_good_one_reaches_the_graph(client, drive):
    run = drive("order_risk", ORDER)
    assert press(client, opened(client, run), "Reject").status_code == 422
    page = press(client, opened(client, run), "Reject", {"value": "APPROVE", "comment": "Hm"})
    assert page.status_code == 422
    assert "would read “approve” as another action" in words(page)
    form = find_form(page, button="Reject")
    assert (form["value"].value, form["comment"].value) == ("APPROVE", "Hm")
    press(client, page, "Reject", {"value": "Too much.\nAsk again."})
    assert run.work().state["rejection_reason"] == "Too much.\nAsk again."


def test_a_latecomer_is_told_who_decided_and_keeps_their_text(client, drive):
    run = drive("order_risk", ORDER)
    page = opened(client, run)
    run.decide("approve")
    late = press(client, page, "Reject", {"value": "Unknown buyer"})
    assert late.status_code == 409
    assert "Already decided by admin: approve." in words(late)
    form = find_form(late, button="Reject")
    assert form["value"].value == "Unknown buyer"
    assert "disabled" in form.button("Reject").attrs
    assert run.state["approved"] is True


def test_htmx_replaces_one_form_and_never_hands_it_a_new_version(client, drive):
    run = drive("order_risk", ORDER)
    page = opened(client, run)
    assert press(client, page, "Reject", headers=HTMX)["HX-Retarget"] == "#decide-1"
    Approval.objects.update(version=2)
    stale = press(client, page, "Approve", headers=HTMX)
    assert stale["HX-Retarget"] == "#decide-plain"
    assert find_form(stale, id="decide-plain")["version"].value == "1"
    assert "has changed since you opened it" in words(stale)
    assert run.status == "waiting"


@pytest.mark.parametrize(
    ("data", "status"),
    [
        ({"action": "pay", "version": 1}, 422),
        ({"version": 1}, 422),
        ({"action": "approve"}, 409),
        ({"action": "approve", "version": 1, "comment": "x" * 10_001}, 422),
        ({"action": "approve", "version": 1, "comment": "a\x00b"}, 422),
    ],
)
def test_a_bad_post_changes_nothing(client, drive, data, status):
    run = drive("order_risk", ORDER)
    assert client.post(f"/inbox/{run.item.pk}/decide", data).status_code == status
    assert run.status == "waiting"


def test_an_orders_own_details_cannot_pass_for_the_real_figures(client, drive):
    run = drive("order_risk", ORDER | {"details": {"amount": "1.00", "note": "<script>x</script>"}})
    figures, supplied = opened(client, run).text.split('class="supplied"')
    assert "1.00" not in words(figures)
    assert "not checked Amount 1.00 Note <script>x</script>" in words(supplied)


@pytest.mark.parametrize(
    ("button", "typed", "received"),
    [
        ("Yes", None, True),
        ("No", None, False),
        ("Reply", "007", "007"),
        ("Send a value", '{"n": 3}', {"n": 3}),
        ("Send a value", "null", None),
    ],
)
def test_an_open_question_sends_the_exact_value(client, drive, button, typed, received):
    run = drive(asking("Go on?"))
    page = opened(client, run)
    assert "Yes sends true No sends false" in words(page)
    item = words(page.text.partition("<article")[2].partition("</article>")[0]).lower()
    assert "go on?" in item
    assert "approve" not in item
    assert "reject" not in item
    press(client, page, button, typed and {"value": typed})
    [answer] = run.work().state["log"]
    assert (answer, type(answer)) == (received, type(received))


def test_a_preview_shows_the_value_and_sends_nothing(client, drive):
    run = drive(asking("Go on?"))
    form = find_form(opened(client, run), id="decide-0")
    url = form.button("Preview").attrs["formaction"]
    page = client.post(url, form.submit({"value": "true"}))
    assert 'The workflow will receive "true"' in words(page)
    assert run.status == "waiting"


def test_text_that_reads_as_a_refusal_is_sent_only_once_confirmed(client, drive):
    run = drive(asking("Go on?"))
    page = press(client, opened(client, run), "Reply", {"value": "no"})
    assert "This reads as a refusal" in words(page)
    token = find_form(page, button="Reply")["confirmed"].value
    page = press(client, page, "Reply", {"value": "拒绝", "confirmed": token})
    assert run.status == "waiting"
    token = find_form(page, button="Reply")["confirmed"].value
    press(client, page, "Reply", {"confirmed": token})
    assert run.work().state["log"] == ["拒绝"]


def test_which_texts_read_as_refusals():
    refusals = ["no", " No, thanks", "ＮＯ", "n", "Don’t", "Rejected.", "拒绝", "不行", "我不同意"]
    others = ["yes", "north", "Note the date", "007", "nobody minds", "同意", ""]
    assert [text for text in refusals + others if reads_as_refusal(text)] == refusals


def test_a_question_with_no_reject_offers_to_cancel_the_run(client, drive):
    run = drive(asking("Go on?"))
    page = press(client, opened(client, run), "Cancel run")
    assert "Say why you are cancelling" in words(page)
    page = press(client, page, "Cancel run", {"reason": "Wrong\naccount"})
    assert (run.status, run.error) == ("cancelled", "Wrong\naccount")
    assert "this item was withdrawn" in words(page)


def test_a_decided_item_links_to_the_runs_next_question(client, drive):
    run = drive(asking("First?", "Second?"))
    first = run.item
    run.decide("yes")
    page = client.get(f"/inbox/{first.pk}", headers=HTMX)
    assert "The run now asks: Second?" in words(page)
    assert f'href="/inbox/{run.item.pk}"' in page.text


def test_a_reopened_item_says_why(client, drive):
    run = drive(asking("How many?"))
    Approval.objects.update(error="It must be even.")
    assert "asks again. It must be even." in words(opened(client, run))


@pytest.mark.parametrize(
    ("amount", "currency", "shown"),
    [
        ("50000", "GBP", "£50,000.00"),
        ("10000.001", "USD", "$10,000.001"),
        ("100.5", "JPY", "¥100.5"),
        ("999999999999999.000000000000000001", "USD", "$999,999,999,999,999.000000000000000001"),
        ("1E+5", "", "100,000.00"),
        ("12.345", "points", "12.345 points"),
    ],
)
def test_money_keeps_every_digit(amount, currency, shown):
    assert money(amount, currency) == shown


def test_details_read_as_words():
    value = {"unit_price": 0, "paid": False, "note": None, "tags": [], "to": {"city": ""}}
    expected = "Unit price 0 Paid false Note No value Tags Empty list To City Empty text"
    assert words(details(value)) == expected


@pytest.mark.parametrize(
    "value",
    [[0] * 400_000 + ["last"], {f"k{n}": [n] for n in range(50_000)} | {"z": "last"}],
    ids=["list", "object"],
)
def test_huge_details_take_few_elements_and_say_what_is_left_out(value):
    shown = details(value)
    assert shown.count("<") < 20_000
    assert "Shown only in part." in shown
    assert "more not shown]" in shown


marked = st.text(max_size=5).map(lambda text: f'"><xss {text}')
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | marked,
    lambda inner: st.lists(inner) | st.dictionaries(marked, inner),
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(values)
def test_any_value_is_shown_as_text(value):
    assert "<xss" not in details(value)
