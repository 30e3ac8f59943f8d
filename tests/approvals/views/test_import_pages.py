import csv
import io
from datetime import datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from approvals.models import Approval, Decision
from approvals.services import decide
from tests.pages import press, signed_in, words
from workflows.imports.start import start_confirmed_uploads
from workflows.models import Batch, Run
from workflows.runs.start import start_run

ORDERS = "Order ID;Amount\n007;12,50\n=1+1;50 000,00\n"


def upload(client, text=ORDERS, **fields):
    file = SimpleUploadedFile("订单.csv", text.encode("gb18030"))
    data = {"workflow": "order_risk", "file": file, "key": "order_id", **fields}
    return client.post("/imports", data, follow=True)


def test_a_file_is_previewed_then_started_and_its_outcomes_downloaded(requester, reviewer, work):
    client = signed_in(requester)
    preview = upload(client)
    start_confirmed_uploads()
    assert "007 007 12.50" in words(preview)
    assert not Run.objects.exists()
    for _twice in range(2):
        press(client, preview, "Start 2 runs")
        start_confirmed_uploads()
    work()
    address = f"/imports/{Batch.objects.get().pk}"
    assert "2 of 2 runs have finished or are waiting Waiting 1 Done 1" in words(client.get(address))
    assert f'href="/inbox?batch={Batch.objects.get().pk}"' in client.get(address).text
    assert "imported before" in words(upload(client))
    assert [run.requester for run in Run.objects.all()] == [requester] * 2

    decide(Approval.objects.get().pk, reviewer, "reject", "地址可疑")
    work()
    assert "Go to the inbox" not in words(client.get(address))
    content = client.get(f"{address}/outcomes").getvalue()
    assert content.startswith(b"\xef\xbb\xbf")
    small, big = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert (small["row"], small["approved"], small["decided_by"]) == ("2", "true", "")
    assert (big["key"], big["decided_by"], big["rejection_reason"]) == (
        "'=1+1",
        "reviewer",
        "地址可疑",
    )
    decided_at = Decision.objects.get().at.replace(microsecond=0)
    assert (small["decided_at"], datetime.fromisoformat(big["decided_at"])) == ("", decided_at)


def test_workflows_are_offered_in_the_readers_language(requester):
    page = signed_in(requester).get("/imports", headers={"Accept-Language": "zh-CN"})
    assert '<option value="order_risk">订单风控</option>' in page.text


def test_bad_rows_are_listed_and_an_option_settles_them(requester):
    client, text = signed_in(requester), "order_id,amount\nA,10.500\nB,-1\n"
    page = upload(client, text)
    assert page.status_code == 422
    assert "Rows to correct: 2 of 2" in words(page)
    assert "Rows to correct: 1 of 2" in words(upload(client, text, decimal_mark=","))
    assert not Batch.objects.exists()


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("order_id,amount\nA,10.500\n", "Decimal mark"),
        ("A,5,GBP\norder_id,amount,currency\nB,6,GBP\n", "Header row"),
    ],
)
def test_a_refusal_names_the_pages_own_control(requester, text, label):
    page = upload(signed_in(requester), text)
    assert f"with “{label}”, under “More options”." in words(page)
    assert f">{label}</label>" in page.text
    assert ">More options</summary>" in page.text
    assert "--" not in words(page)


def test_a_key_of_someone_elses_run_clashes(requester):
    start_run("order_risk", {"order_id": "007", "amount": "12.50"}, key="007")
    assert "already belongs" in words(upload(signed_in(requester)))


def test_a_key_taken_after_the_check_stops_the_import_with_the_reason(requester):
    client = signed_in(requester)
    page = press(client, upload(client), "Start 2 runs")
    start_run("order_risk", {"order_id": "007", "amount": 1}, key="007")
    start_confirmed_uploads()
    assert "already belongs" in words(client.get(page.wsgi_request.path))
    assert Run.objects.count() == 1


def test_who_may_see_and_start_an_import(requester, reviewer, auditor, admin, make_user):
    upload(signed_in(requester))
    address = f"/imports/{Batch.objects.get().pk}"
    other = make_user("requester2", "Requesters")
    for user, read, start in [
        (reviewer, 404, 404),
        (other, 404, 404),
        (auditor, 200, 403),
        (admin, 200, 403),
    ]:
        client = signed_in(user)
        assert [client.get(address + end).status_code for end in ("", "/outcomes")] == [read] * 2
        assert client.post(f"{address}/start").status_code == start
    assert [upload(signed_in(user)).status_code for user in (reviewer, auditor)] == [403, 403]
