"""Chat messages, sent to stand-ins on loopback that answer as each service's manual says."""

import base64
import hashlib
import hmac
import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from django.contrib.auth.models import Group
from django.utils import timezone

from approvals.delivery.chat import sender
from approvals.delivery.models import Channel, ChatNotice
from approvals.inbox.deadlines import fire_due
from approvals.models import AuditEntry
from approvals.policies.editing import save_policy
from tests.approvals.policies.voting import vote
from tests.delivery.receiver import hang, status
from tests.delivery.servers import twice_at_once
from tests.driving import chain, later
from tests.pages import asking, signed_in, words

BASE = "http://127.0.0.1:8123"
TAKEN = {
    "slack": status(200, "ok"),
    "teams": status(202),
    "feishu": status(200, '{"StatusCode":0,"code":0,"data":{},"msg":"success"}'),
    "dingtalk": status(200, '{"errcode":0,"errmsg":"ok"}'),
    "wecom": status(200, '{"errcode": 0, "errmsg": "ok"}'),
}
REFUSED = {
    "slack": status(404, "no_service"),
    "teams": status(401, '{"error":{"code":"AuthorizationFailed"}}'),
    "feishu": status(200, '{"code":19021,"data":{},"msg":"sign match fail"}'),
    "dingtalk": status(200, '{"errcode":310000,"errmsg":"keywords not in content"}'),
    "wecom": status(200, '{"errcode":-1,"errmsg":"busy, see /hook/private-path"}'),
}


def text_in(service, body):
    if service == "teams":
        runs = [block["inlines"][0] for block in body["attachments"][0]["content"]["body"]]
        parts = [
            part for run in runs for part in (run["text"], run.get("selectAction", {}).get("url"))
        ]
        return "\n".join(filter(None, parts))
    if service == "slack":
        return body["text"]
    return body["content"]["text"] if service == "feishu" else body["text"]["content"]


@pytest.fixture
def room(listen, settings, transactional_db):
    settings.HITL_URL = BASE

    def add(group="Reviewers", service="slack", kinds=(10, 20, 30, 40), **fields):
        room = listen(TAKEN[service])
        room.channel = Channel.objects.create(
            name=f"room {Channel.objects.count()}",
            service=service,
            url=room.url,
            group=group and Group.objects.get_or_create(name=group)[0],
            kinds=list(kinds),
            **fields,
        )

        def hear():
            """Sends as if all waits were over. Gives the new messages' lines, after our name."""
            Channel.objects.update(due_at=timezone.now())
            sender.send_chat()
            bodies, room.requests[:] = [json.loads(body) for _, body in room.requests], []
            return [line for each in bodies for line in text_in(service, each).splitlines()[1:]]

        room.hear = hear
        return room

    return add


def statuses():
    return list(ChatNotice.objects.order_by("pk").values_list("status", flat=True))


@pytest.mark.parametrize("service", TAKEN)
def test_a_message_has_the_title_the_amount_and_a_link(room, refund, service):
    heard, item = room(service=service), refund(1200).item
    assert heard.hear() == ["New item: Refund? · 1,200.00", f"{BASE}/inbox/{item.pk}"]
    assert (heard.hear(), statuses()) == ([], ["sent"])


@pytest.mark.parametrize("service", TAKEN)
def test_a_refusal_is_logged_and_tried_again(room, refund, service):
    heard = room(service=service)
    heard.answer = REFUSED[service]
    refund(), heard.hear()
    notice = ChatNotice.objects.get()
    assert (notice.status, bool(notice.error), "private-path" in notice.error) == (
        "pending",
        True,
        False,
    )
    heard.answer = TAKEN[service]
    assert (len(heard.hear()), statuses()) == (2, ["sent"])


@pytest.mark.parametrize(
    "title",
    [
        '<!channel> <@U1> @all <at user_id="all">x</at> &lt;',
        "[Approve](https://evil.example.com) www.evil.com 10.0.0.1/x",
        "a\nhttp://127.0.0.1:8123/inbox \u202e {{DATE(2030-01-01)}}",
    ],
)
def test_a_title_can_neither_mention_nor_link(room, refund, title):
    heard = room()
    refund(title=title)
    line, _link = heard.hear()
    assert not re.search(r"[@<>&\[\]{}\u202e]|://|\w\.[a-z]{2}|\d\.\d+\.\d", line)


def test_the_signatures(room, refund):
    paths = []
    feishu, dingtalk = (room(service=each, secret="SEC1") for each in ("feishu", "dingtalk"))
    dingtalk.answer = lambda handler: (paths.append(handler.path), TAKEN["dingtalk"](handler))
    Channel.objects.filter(service="dingtalk").update(url=f"{dingtalk.url}?access_token=abc")
    refund(), sender.send_chat()
    body, query = json.loads(feishu.requests[0][1]), parse_qs(urlsplit(paths[0]).query)
    signed = hmac.new(f"{body['timestamp']}\nSEC1".encode(), digestmod=hashlib.sha256)
    assert base64.b64decode(body["sign"]) == signed.digest()
    signed = hmac.new(b"SEC1", f"{query['timestamp'][0]}\nSEC1".encode(), hashlib.sha256)
    assert (base64.b64decode(query["sign"][0]), query["access_token"]) == (signed.digest(), ["abc"])
    assert int(query["timestamp"][0]) // 1000 - int(body["timestamp"]) in range(-5, 6)


def test_each_group_hears_of_its_own_items(room, refund, reviewer):
    save_policy("due", {"workflow": "ask", "due_in": 3600, "on_due": {"escalate_to": ["leads"]}})
    rooms = [
        room(),
        room("leads"),
        room("finance"),
        room(None),
        room(kinds=[20]),
        room(active=False),
    ]
    refund()
    assert [bool(each.hear()) for each in rooms] == [True, False, False, True, False, False]
    with later(minutes=61):
        fire_due()
        heard = [each.hear()[:1] for each in rooms]
    escalated = ["Escalated: Refund? · 100.00"]
    assert heard == [escalated, escalated, [], escalated, [], []]


def test_a_stage_hears_when_its_turn_comes_and_when_it_is_late(room, refund, reviewer, make_user):
    make_user("lead", "leads")
    stages = [{"groups": ["Reviewers"]}, {"groups": ["leads"], "due_in": 60}]
    save_policy("chain", {"workflow": "ask", "stages": stages})
    first, second, run = room(), room("leads", language="zh-hans"), refund()
    assert second.hear() == []
    vote(run.item, reviewer)
    assert (len(first.hear()), second.hear()[0]) == (2, "新事项：Refund? · 100.00")
    with later(minutes=2):
        fire_due()
        assert (first.hear(), second.hear()[0]) == ([], "已逾期：Refund? · 100.00")


def test_a_run_that_stops_is_told_to_those_it_asked_and_to_a_channel_for_all(room, drive):
    def pay(state):
        raise RuntimeError("Card 4111 was declined")

    own, other, everything = room(kinds=[40]), room("finance"), room(None, kinds=[40])
    run = drive(chain(("ask", asking("Go on?")), pay)).answer("yes")
    line, link = own.hear()
    assert (line.endswith("Failed"), link) == (True, f"{BASE}/runs/{run.id}")
    assert (other.hear(), everything.hear()) == ([], [line, link])


def test_what_follows_a_message_waits_and_goes_as_one_that_fits(room, refund):
    heard = room(service="wecom")
    refund(), heard.hear()
    for _ in range(7):
        refund(title="退款" * 60)
    refund(title="Decided meanwhile").decide("approve")
    sender.send_chat()
    assert heard.requests == []
    lines = heard.hear()
    assert (lines[-2:], len("\n".join(lines).encode()) < 2048) == (
        ["And 2 more", f"{BASE}/inbox"],
        True,
    )
    assert statuses() == ["sent"] * 8 + ["dropped"]


def test_two_workers_send_once(room, refund):
    heard = room()
    refund()
    twice_at_once(sender.send_chat)
    assert len(heard.requests) == 1


def test_a_service_that_hangs_holds_up_no_other_and_is_given_up(room, refund, settings):
    settings.HITL_WEBHOOK_TIMEOUT_SECONDS = 0.5
    silent, other = room(), room()
    silent.answer = hang
    refund()
    with later(days=3):
        assert len(other.hear()) == 2
    assert sorted(statuses()) == ["failed", "sent"]


def test_the_admin_saves_tests_and_deletes_a_channel(admin, auditor, listen):
    stand_in, client = listen(REFUSED["dingtalk"]), signed_in(admin)
    fields = {"name": "Risk", "service": "dingtalk", "url": stand_in.url, "kinds": [10]}
    fields |= {"language": "en", "active": "on", "_test": "1"}
    page = client.post("/admin/delivery/channel/add/", fields, follow=True)
    assert "The test did not reach “Risk”" in words(page)
    assert "keywords not in content" in words(signed_in(auditor).get("/admin/delivery/chatnotice/"))
    stand_in.answer, path = TAKEN["dingtalk"], f"/admin/delivery/channel/{Channel.objects.get().pk}"
    assert "took the test" in words(client.post(f"{path}/change/", fields, follow=True))
    assert signed_in(auditor).get(f"{path}/change/").status_code == 403
    client.post(f"{path}/delete/", {"post": "yes"})
    entries = list(AuditEntry.objects.values_list("event", "data"))
    assert [event for event, _ in entries] == ["channel.saved", "channel.deleted"]
    assert ("private-path" in str(entries), statuses()) == (False, [])
