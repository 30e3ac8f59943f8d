import csv
import io
import re
from datetime import datetime, timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from approvals.models import Approval, AuditEntry, Decision
from approvals.services import decide
from tests.pages import press, signed_in, words
from tests.workflows.imports.exports import EXPORTS
from workflows.imports.start import delete_old_uploads, start_confirmed_uploads
from workflows.imports.stop import cancel_held_runs
from workflows.models import Batch, Run, Upload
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
    assert "007 007 12.50 CNY default" in words(preview)
    assert not Run.objects.exists()
    for _twice in range(2):
        press(client, preview, "Start 2 runs")
        start_confirmed_uploads()
    work()
    address = f"/imports/{Batch.objects.get().pk}"
    assert "2 of 2 runs have finished or are waiting Waiting 1 Done 1" in words(client.get(address))
    assert f'href="/inbox?batch={Batch.objects.get().pk}"' in client.get(address).text
    again = words(upload(client, key=""))
    assert "New 0 Repeated 2 Changed 0 There is nothing new" in again
    assert "Start 2" not in again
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


def confirm(client, page, button):
    page = press(client, page, button)
    start_confirmed_uploads()
    return client.get(page.wsgi_request.path)


def outcomes(client, page):
    content = client.get(f"{page.wsgi_request.path}/outcomes").getvalue()
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def test_row_errors_are_in_the_readers_language(requester):
    client = signed_in(requester, headers={"Accept-Language": "zh-CN"})
    page = upload(client, f"订单号,金额,币种\n{'A' * 101},5,CNY\nB,-1,CNY\nC,5,人民币\n", key="")
    faults = press(client, page, "检查文件").context["faults"]
    assert [fault.partition(": ")[0] for _row, fault in faults] == ["订单号", "金额", "币种"]
    assert not re.search("[a-z]", str(faults))


def test_columns_are_suggested_and_then_remembered_for_that_person(requester, make_user):
    client, shop = signed_in(requester), EXPORTS["shopify"].text
    page = upload(client, shop, key="")
    assert not Batch.objects.exists()
    preview = press(client, page, "Check the file")
    assert "order_id ← Name, amount ← Total" in words(preview)
    assert "Start 2 runs" in words(upload(client, shop.replace("#10", "#20"), key=""))
    other = signed_in(make_user("other", "Requesters"))
    assert "/columns/" in upload(other, shop, key="").wsgi_request.path


def test_a_reading_that_was_changed_cannot_be_started(requester):
    client = signed_in(requester)
    page = upload(client, "Nr,Net,Total\nA,5,6\n", key="")
    assert "Choose a column, or give one value" in words(press(client, page, "Check the file"))
    first = press(client, page, "Check the file", {"map.order_id": "Nr"})
    page = client.get(page.wsgi_request.path)
    second = press(client, page, "Check the file", {"map.amount": "Net", "set.currency": "EUR"})
    assert press(client, first, "Start 1 run").status_code == 404
    confirm(client, second, "Start 1 run")
    assert Run.objects.get().input == {
        "order_id": "A",
        "amount": "5",
        "currency": "EUR",
        "total": "6",
    }


def test_a_checked_file_is_listed_until_it_is_started_or_discarded(requester):
    client = signed_in(requester)
    preview = upload(client)
    assert f'href="{preview.wsgi_request.path}"' in client.get("/imports").text
    assert "Checked, and not started" not in words(press(client, preview, "Discard"))
    confirm(client, preview := upload(client), "Start 2 runs")
    assert "was not discarded" in words(press(client, preview, "Discard"))


def test_what_was_not_started_is_deleted_after_a_day(requester):
    client = signed_in(requester)
    confirm(client, upload(client), "Start 2 runs")
    upload(client, "order_id,amount\nC,1\n")
    delete_old_uploads()
    assert (Batch.objects.count(), Upload.objects.count()) == (2, 2)
    for model in (Batch, Upload):
        model.objects.update(created_at=timezone.now() - timedelta(hours=25))
    delete_old_uploads()
    assert (Batch.objects.get().total, Upload.objects.count()) == (2, 0)


def test_nothing_is_told_of_somebody_elses_run(requester):
    theirs, _new = start_run("order_risk", {"order_id": "007", "amount": "777.77"}, key="007")
    client = signed_in(requester)
    preview = upload(client)
    assert "New 1 Repeated 0 Changed 1" in words(preview)
    page = confirm(client, preview, "Start 1 run")
    assert "Rows skipped, as they were started before: 1" in words(page)
    skipped, _own = outcomes(client, page)
    assert {k: v for k, v in skipped.items() if v} == {"row": "2", "imported_as": "changed"}
    assert not re.search(f"777\\.77|{theirs.pk}", preview.text + page.text)


def test_a_rejected_order_is_sent_again_only_on_purpose(requester, reviewer, work):
    client = signed_in(requester)
    confirm(client, upload(client, "order_id,amount\nA,50000\n"), "Start 1 run")
    work()
    decide(Approval.objects.get().pk, reviewer, "reject", "Wrong amount")
    work()
    first, corrected = Run.objects.get(), "order_id,amount\nA,15000\nB,1\n"
    preview = upload(client, corrected)
    assert "amount: 50000 → 15000" in words(preview)
    confirm(client, preview, "Start 1 run")
    assert Run.objects.count() == 2
    page = confirm(client, upload(client, corrected), "Send 1 again")
    work()
    assert [(row["key"], row["imported_as"]) for row in outcomes(client, page)] == [
        ("A", "resent"),
        ("B", "repeated"),
    ]
    again = first.replaced_by
    assert f"/runs/{again.pk}" in client.get(f"/runs/{first.pk}").text
    item = signed_in(reviewer).get(f"/inbox/{again.approvals.get().pk}")
    assert "This was sent again" in words(item)
    assert f"/runs/{first.pk}" in item.text


def test_an_import_is_stopped_from_its_page(requester, work):
    client = signed_in(requester)
    page = confirm(client, upload(client), "Start 2 runs")
    for _twice in range(2):
        stopped = press(client, page, "Stop the import")
    work()
    cancel_held_runs()
    assert "requester stopped this import" in words(stopped)
    assert [run.status for run in Run.objects.all()] == ["cancelled"] * 2
    assert AuditEntry.objects.get(event="import.stopped").actor == "requester"


def test_the_outcomes_hold_the_orders_own_columns_apart_from_the_result(requester, work):
    client = signed_in(requester)
    text = "order_id,amount,country,approved,status\nA,50000,France,true,paid\nB,1,Peru,no,paid\n"
    page = confirm(client, upload(client, text), "Start 2 runs")
    work()
    held, _done = outcomes(client, page)
    assert (held["country"], held["input.approved"], held["approved"]) == ("France", "true", "")
    assert (held["input.status"], held["status"]) == ("paid", "waiting")


def test_a_combined_order_shows_its_lines_as_a_table(requester, reviewer, work):
    client = signed_in(requester)
    page = upload(client, EXPORTS["shopify"].text, key="")
    confirm(client, press(client, page, "Check the file"), "Start 2 runs")
    work()
    item = signed_in(reviewer).get(f"/inbox/{Approval.objects.get().pk}").text
    head, *lines = re.findall("<tr>.*?</tr>", item.partition('class="lines"')[2])
    assert words(head).startswith("Lineitem quantity Lineitem name Lineitem price")
    assert len(lines) == len(Approval.objects.get().run.input["rows"]) > 1
    assert "Empty fields" in words(item)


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


def test_a_file_that_is_read_by_another_id_the_second_time_gets_a_caution(requester):
    client, text = signed_in(requester), "交易单号,商户订单号,订单金额\nW1,M1,50\n"
    page = upload(client, text, key="")
    confirm(client, first := press(client, page, "Check the file"), "Start 1 run")
    second = press(client, page, "Check the file", {"map.order_id": "交易单号"})
    assert ["imported before, and read" in words(each) for each in (first, second)] == [False, True]
