"""Each reader gets their own language and time zone, whoever wrote what they read."""

import re
from datetime import UTC, datetime
from unittest import mock

import pytest
from django.core import mail
from django.test import Client
from django.utils import translation
from langgraph.types import interrupt

from approvals.delivery.email.sender import send_mail
from approvals.models import Approval
from approvals.policies.editing import save_policy
from approvals.questions import read
from hitl_site.examples.samples import SAMPLES
from tests.driving import chain
from tests.fixtures import PASSWORD
from tests.pages import ORDER, asking, press, signed_in, words
from workflows.lib import json_schema
from workflows.lib.money import money
from workflows.lib.phrasebook import PLACEHOLDER
from workflows.runs import stop_messages
from workflows.runs.control import cancel_run
from workflows.runs.start import start_run

CHINESE = re.compile("[\u4e00-\u9fff]")
IN_CHINESE = {"Accept-Language": "zh-CN"}


def chinese(user, zone="Asia/Shanghai"):
    client = signed_in(user, headers=IN_CHINESE)
    client.cookies["hitl_zone"] = zone
    return client


def test_stored_words_reach_each_reader_in_their_language(drive, admin):
    run = drive("order_risk", ORDER)
    item, ours, theirs = run.item, chinese(admin), signed_in(admin)
    inbox = words(ours.get("/inbox", {"q": "订单 审核限额"}))
    assert "订单 ORD-001" in inbox
    assert "金额超过了 10,000 的审核限额。 订单风控" in inbox
    assert "ORD-001" not in words(ours.get("/inbox", {"q": "退款"}))

    press(ours, ours.get(f"/inbox/{item.pk}"), "批准")
    run.work()
    assert (item.title, item.decisions.get().label) == ("Order ORD-001", "Approve")
    for path in (
        *("/inbox?view=decided", f"/inbox/{item.pk}", f"/runs/{run.id}", "/audit"),
        f"/admin/workflows/run/{run.id}/history/",
        *("/admin/approvals/approval/", "/admin/approvals/decision/"),
    ):
        assert "订单 ORD-001" in words(ours.get(path)), path
        english = words(theirs.get(path))
        assert "Order ORD-001" in english, path
        assert not CHINESE.search(english.replace("简体中文", "")), path
    assert "订单 ORD-001" in words(ours.get("/admin/approvals/approval/", {"q": "限额。"}))
    assert "批准 订单 ORD-001" in words(ours.get("/admin/approvals/decision/", {"q": "批准"}))
    assert "ORD-001" not in words(ours.get("/admin/approvals/decision/", {"q": "hans"}))


def test_every_example_asks_in_chinese_and_takes_the_same_answers(work, admin):
    for workflow, samples in SAMPLES.items():
        start_run(workflow, next(iter(samples.values())))
    work()
    items = Approval.objects.select_related("pause")
    assert {item.workflow for item in items} == set(SAMPLES)
    for item in items:
        english = read(item.asked, item.kind)
        with translation.override("zh-hans"):
            question = item.read_question()
            spoken = [item.shown_title, *(action.label for action in question.actions)]
        spoken += [question.parts.get(part) for part in ("prompt", "message", "warning", "action")]
        spoken += [call.description for call in question.parts.get("calls", [])]
        assert [text for text in spoken if text and not CHINESE.search(text)] == []
        assert question.details == english.details
        for ours, theirs in zip(question.actions, english.actions, strict=True):
            assert (ours.name, ours.initial) == (theirs.name, theirs.initial)
            if ours.schema is None:
                assert ours.answer() == theirs.answer()


def test_a_typed_form_has_chinese_labels_and_its_own_values(drive, admin):
    item = drive("typed_form").item
    page = chinese(admin).get(f"/inbox/{item.pk}").content.decode()
    labels = re.findall(r"<(?:label|legend)\b.*?</(?:label|legend)>", page, flags=re.DOTALL)
    assert [html for html in labels if not CHINESE.search(html)] == []
    assert 'value="express"' in page
    with translation.override("zh-hans"):
        service = item.read_question().action("submit").schema["properties"]["service"]
    assert not json_schema.problems("express", service)
    assert json_schema.problems("加急", service)


def test_a_users_text_is_never_translated(drive, serve_graphs):
    phrase = "Go ahead with this action?"
    gate = drive("gate", {"action": phrase}).item
    topic = drive("two_questions", {"topic": "100% tutorial %(topic)s"}).item
    serve_graphs(feedback=asking("What do you think of this? Tea, as a trial for one month"))
    namesake = drive("feedback").item
    with translation.override("zh-hans"):
        assert (gate.shown_title, gate.shown_summary) == ("执行这项操作吗？", phrase)
        assert topic.shown_title == "关于“100% tutorial %(topic)s”，我们应该写什么？"
        assert namesake.shown_title == namesake.pause.payload


def test_mail_comes_as_each_recipient_reads(drive, reviewer, reviewer2):
    for user in (reviewer, reviewer2):
        user.email = f"{user.username}@example.com"
        user.save()
    browser = Client()
    browser.post("/login", {"username": "reviewer", "password": PASSWORD})
    browser.cookies["hitl_zone"] = "Asia/Shanghai"
    press(browser, browser.get("/inbox"), "简体中文")
    translation.activate("en")
    save_policy("all", {"workflow": "order_risk", "groups": ["Reviewers"]})
    drive("order_risk", ORDER)
    Approval.objects.update(due_at=datetime(2130, 1, 1, 20, tzinfo=UTC))
    send_mail()
    ours, theirs = sorted(mail.outbox, key=lambda message: "2" in message.to[0])
    assert ours.subject.endswith("订单 ORD-001")
    assert "2130年1月2日 04:00 CST" in ours.body
    assert "金额超过了" in ours.body
    assert theirs.subject.endswith("Needs your decision: Order ORD-001")
    assert "1 Jan 2130, 20:00 UTC" in theirs.body


def test_times_and_days_are_those_of_the_browser(admin):
    with mock.patch("django.utils.timezone.now", return_value=datetime(2020, 1, 1, 20, tzinfo=UTC)):
        start_run("order_risk", ORDER)
    ours, second = chinese(admin), {"since": "2020-01-02", "until": "2020-01-02"}
    assert "2020-01-02 04:00:00" in words(ours.get("/audit", second))
    assert "2020年1月2日 04:00" in words(ours.get("/admin/approvals/auditentry/"))
    assert ours.get("/audit", {"since": "0001-01-01", "until": "9999-12-31"}).status_code == 200
    lost = chinese(admin, zone="Nowhere/Land")
    assert "ORD-001" not in words(lost.get("/audit", second))
    assert "2020-01-01 20:00:00" in words(lost.get("/audit"))


@pytest.mark.parametrize(
    ("language", "currency", "shown"),
    [("en", "CNY", "CN¥1,200.00"), ("zh-hans", "CNY", "¥1,200.00"), ("zh-hans", "JPY", "JP¥1,200")],
)
def test_money_has_its_currencys_format(language, currency, shown):
    with translation.override(language):
        assert money("1200", currency) == shown


def test_each_of_the_engines_reasons_is_translated_with_its_names_kept():
    phrases = [
        text for name, text in vars(stop_messages).items() if name.isupper() and type(text) is str
    ]
    for phrase in phrases:
        values = {name: f"<{name}>" for name in PLACEHOLDER.findall(phrase)}
        with translation.override("zh-hans"):
            said = stop_messages.REASONS.say(phrase % values)
        assert CHINESE.search(said), phrase
        assert all(value in said for value in values.values())


def test_a_runs_error_is_translated_but_not_a_persons_reason(drive, admin):
    failed = drive(chain(("divide", lambda state: 1 / 0)))
    assert failed.error == "“divide” raised ZeroDivisionError: division by zero"
    waiting = drive(chain(("ask", lambda state: interrupt("?"))))
    cancel_run(waiting.id, reason="“Finance” raised doubts")
    runs = words(chinese(admin).get("/runs"))
    assert "“divide”抛出了 ZeroDivisionError" in runs
    assert "“Finance” raised doubts" in runs
