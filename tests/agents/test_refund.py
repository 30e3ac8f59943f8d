import pytest

from hitl_site.examples import EXAMPLES, refund
from hitl_site.examples.samples import SAMPLES
from tests.agents.bundled import chat, decide_each, last_words, results
from tests.agents.scripts import calls

LOST = chat("order ORD_888 never arrived")


def pay(amount, order_id="ORD_888", **more):
    return "do_refund", {"order_id": order_id, "amount": amount, **more}


@pytest.mark.parametrize(
    ("answer", "paid", "said"),
    [
        ("approve", ["299.00"], "Refunded 299.00 CNY on ORD_888."),
        (("edit", {"amount": "120.10"}), ["120.10"], "changed my call. Refunded 120.10 CNY"),
        (("edit", {"amount": 19.99}), ["19.99"], "Refunded 19.99 CNY"),
        ("reject", [], "declined do_refund, so it did not run."),
        (("reject", "It was signed for"), [], "did not run. Their reason: It was signed for"),
        (
            ("reply", "Paid by hand"),
            [],
            "did not run. A reviewer supplied its result: Paid by hand",
        ),
    ],
)
def test_only_what_was_approved_is_paid_and_reported(drive, ran, answer, paid, said):
    run = drive("refund", LOST)
    assert (run.item.kind, run.item.question.amount, ran) == ("tool_batch", 299, [])
    assert said in last_words(decide_each(run, answer))
    assert ran == [f"do_refund ORD_888 {amount}" for amount in paid]


def test_a_refund_edited_above_the_total_comes_back_to_be_mended(drive, ran):
    run = decide_each(drive("refund", LOST), ("edit", {"amount": "299.01"}))
    assert "would come to 299.01, above its total of 299.00" in run.item.error
    assert "Refunded 29.90 CNY" in last_words(decide_each(run, ("edit", {"amount": "29.90"})))
    assert ran == ["do_refund ORD_888 29.90"]


def test_a_call_made_after_feedback_is_reviewed_again(drive, ran):
    run = drive("refund", LOST).decide("reject", "Refund only 100")
    assert (run.item.question.amount, ran) == (100, [])
    assert last_words(run.decide("approve")).endswith("Refunded 100.00 CNY on ORD_888.")
    assert ran == ["do_refund ORD_888 100"]


def test_a_chinese_request_is_answered_in_chinese(drive, ran):
    run = drive("refund", chat("订单ORD_888一直没收到，请退款200元")).decide("approve")
    assert last_words(run) == "已为订单 ORD_888 退款 200.00 CNY。"


def test_a_couriers_note_is_reviewed_before_the_model_reads_it(drive, ran):
    run = drive("refund", chat("What is the note on ORD_512?"))
    assert "4417" in run.item.question.parts["text"]
    assert last_words(run.decide("edit", "Box dented.")).endswith("read: Box dented.")
    assert ran == ["read_courier_note ORD_512"]


def test_the_guard_refuses_before_anyone_is_asked(play, ran):
    amounts = [0, -1, "NaN", "Infinity", "1e999999", "0.001", "a lot", None, True, [1], "299.01"]
    bad = [*map(pay, amounts), pay(1, "ORD_999"), pay(1, ["ORD_888"]), pay(1, currency="USD")]
    run = play(refund, *map(calls, bad))
    assert (run.status, run.approvals.count(), ran) == ("done", 0, [])
    assert len(results(run)) == len(bad)
    assert all(each.startswith("Refused: ") and "checked" not in each for each in results(run))


def test_refunds_of_one_turn_count_together(play, ran):
    run = play(refund, calls(pay(200), pay(100)))
    assert (run.status, run.approvals.count(), ran) == ("done", 0, [])


@pytest.mark.parametrize(
    ("answers", "paid"),
    [
        ([("edit", {"amount": 190}), ("edit", {"amount": 190})], []),
        ([("edit", {"amount": 400}), ("edit", {"amount": -200})], []),
        ([("edit", {"amount": 299}), "reject"], ["299"]),
        ([("edit", {"amount": 249}), ("edit", {"amount": 50})], ["249", "50"]),
    ],
)
def test_edits_of_one_turn_count_together(play, ran, answers, paid):
    run = decide_each(play(refund, calls(pay(100), pay(100))), *answers)
    assert run.status == ("done" if paid else "waiting")
    assert sorted(ran) == [f"do_refund ORD_888 {amount}" for amount in paid]


@pytest.mark.parametrize(
    ("first", "asks_again"),
    [
        ("approve", True),
        ("reject", True),
        (("edit", {"amount": "100.01"}), False),
    ],
)
def test_earlier_refunds_count_as_they_were_made(play, ran, first, asks_again):
    run = decide_each(play(refund, calls(pay(100)), calls(pay(199))), first)
    assert run.status == ("waiting" if asks_again else "done")


def test_a_refund_made_by_hand_counts(play, ran):
    run = decide_each(play(refund, calls(pay(299)), calls(pay(1))), ("reply", "Paid by hand"))
    assert (run.status, ran) == ("done", [])


def test_each_refund_has_a_key_of_its_own(play, ran):
    run = play(refund, calls(pay(10), pay(10))).decide("approve")
    receipts = [each["artifact"] for each in run.state["messages"] if each.get("artifact")]
    assert len({receipt["key"] for receipt in receipts}) == 2


@pytest.mark.parametrize("name", ["refund", "assistant", "weather"])
def test_the_demos_samples_wait_and_say_that_the_model_is_scripted(drive, ran, name):
    assert "scripted model" in EXAMPLES[name]["description"]
    for sample in SAMPLES[name].values():
        run = drive(name, sample)
        assert run.status == "waiting", run
        assert run.state["messages"][1]["response_metadata"]["model_name"] == "scripted"
        assert min(run.input_tokens, run.output_tokens) > 0
