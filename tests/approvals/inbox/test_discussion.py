"""Questions to the requester, attached files, and listed reasons."""

import hashlib

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from approvals.inbox import discussion
from approvals.models import Attachment, AuditEntry, Comment, Decision
from approvals.services import decide
from tests.api_client import Api
from tests.pages import ORDER, press, signed_in, words
from workflows.errors import TooLarge

PAGE = b"<script>alert(1)</script>"


def test_the_requester_is_asked_and_replies(drive, reviewer, requester):
    route = f"/approvals/{(item := drive('order_risk', ORDER, requester=requester).item).pk}"
    asked = Api(reviewer).post(f"{route}/request-info", {"text": "Which customer?"}).json()
    assert asked["info_wanted_by"] == "reviewer"
    assert "Waiting for the requester" in words(signed_in(reviewer).get("/inbox"))
    Api(reviewer).post(f"{route}/comments", {"text": "Still waiting"})
    client = signed_in(requester)
    assert client.get("/").url == "/inbox"
    page = client.get(f"/inbox/{item.pk}")
    assert "reviewer has a question for you" in words(page)
    press(client, page, "Post", {"text": "A new one"})
    assert Api(reviewer).get(route).json()["info_wanted_by"] is None
    assert [each["kind"] for each in Api(requester).get(f"{route}/comments").json()["items"]] == [
        "question",
        "remark",
        "reply",
    ]


def test_a_run_with_no_requester_has_nobody_to_ask(drive, reviewer):
    item = drive("order_risk", ORDER).item
    assert "Ask the requester" not in words(signed_in(reviewer).get(f"/inbox/{item.pk}"))
    assert (
        Api(reviewer).post(f"/approvals/{item.pk}/request-info", {"text": "?"}).status_code == 409
    )


def test_a_file_is_hashed_kept_with_its_item_and_never_active(drive, reviewer, requester):
    item, other = (drive("order_risk", ORDER, requester=requester).item for _each in range(2))
    file = SimpleUploadedFile("发票\u202e.html", PAGE, "text/html")
    signed_in(requester).post(f"/inbox/{item.pk}/comment", {"files": file})
    [noted] = AuditEntry.objects.get(event="approval.info_given").data["files"]
    assert (noted["name"], noted["sha256"]) == ("发票.html", hashlib.sha256(PAGE).hexdigest())
    client = signed_in(reviewer)
    got = client.get(f"/inbox/{item.pk}/files/{noted['id']}")
    assert (got.content, got["Content-Type"], got["X-Content-Type-Options"]) == (
        PAGE,
        "application/octet-stream",
        "nosniff",
    )
    assert got["Content-Disposition"].startswith("attachment")
    assert client.get(f"/inbox/{other.pk}/files/{noted['id']}").status_code == 404


def test_files_past_the_limits_are_refused_with_their_comment(drive, reviewer, monkeypatch):
    item = drive("order_risk", ORDER).item
    monkeypatch.setattr(discussion, "MOST_BYTES_AN_ITEM", 3)
    discussion.add_comment(reviewer, item.pk, "", [("a", b"12")])
    for files in ([("a", b"1")] * 6, [("a", bytes(discussion.MOST_BYTES + 1))], [("a", b"12")]):
        with pytest.raises(TooLarge):
            discussion.add_comment(reviewer, item.pk, "Here", files)
    assert (Comment.objects.count(), Attachment.objects.count()) == (1, 1)


def test_listed_reasons_are_offered_and_counted_with_the_money(drive, reviewer, admin):
    client = signed_in(admin)
    client.post("/reasons", {"workflow": "order_risk", "reasons": "Fraud\r\nFraud ring\r\n\r\n"})
    items = [drive("order_risk", {"order_id": "A", "amount": 20000 + n}).item for n in range(5)]
    drive("order_risk", {"order_id": "B", "amount": 5})
    assert 'data-reason="Fraud ring"' in signed_in(reviewer).get(f"/inbox/{items[0].pk}").text
    for item, reason in zip(
        items, ["Fraud ring: three cards", "fraud", "Fraudulent"], strict=False
    ):
        decide(item.pk, reviewer, "reject", reason)
    decide(items[3].pk, admin, "approve")
    assert [each.reason for each in Decision.objects.all()] == ["Fraud ring", "Fraud", "", ""]
    drive("order_risk", {"order_id": "C", "amount": 5})
    page = words(client.get("/overview"))
    assert "Approved automatically: 33% 2 of 6" in page
    assert "CNY CN¥20,004.00 CN¥20,003.00 CN¥60,003.00" in page
    assert all(each in page for each in ("Fraud ring 1", "In their own words 1", "reviewer 3 0 3"))
