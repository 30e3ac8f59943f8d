"""A project with its own users, sign-in, languages, sessions, admin site, prefix and ASGI code."""

import html
import re

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.browser import steps
from tests.html_forms import find_form, submit
from tests.support import PASSWORD, eventually

DESK = "/tools/reviews"
# The company writes 1001 as "1.001", which no form or link may do to an id.
LARGE_IDS = """
from django.contrib.auth.models import Group
from django.core.management.color import no_style
from django.db import connection
from approvals.models import Policy
Refund.objects.create(pk=1000, amount=1)
Group.objects.create(pk=5000, name="Finance")
Policy.objects.create(pk=3000, name="Unused", workflow="none")
with connection.cursor() as cursor:
    for statement in connection.ops.sequence_reset_sql(no_style(), [Refund, Group, Policy]):
        cursor.execute(statement)
"""


@pytest.fixture(scope="module")
def company(make_host, require):
    host = make_host("company.settings")
    with require():
        host.add_live_updates(backend="core.RedisChannelLayer")
    host.set_up("people", "shop").python(LARGE_IDS)
    host.manage("collectstatic", "--noinput")
    host.daphne("company.asgi:application")
    host.worker()
    yield host
    assert [each.log for each in host.processes if "Traceback" in each.log] == []


def ask(company, amount):
    """Starts a refund, and returns the path of its item."""
    number = company.python(
        f"""
        refund = Refund.objects.create(amount={amount})
        run = services.start_run("refund", {{"refund_id": refund.pk}}, key=refund.pk)
        result = eventually(Approval.objects.filter(run=run).first).pk
        """
    )
    return f"{DESK}/inbox/{number}"


def enter(page, company, name, path):
    page.goto(company.url + path)
    page.locator("[name=username]").fill(f"{name}@example.com")
    page.locator("[name=password]").fill(PASSWORD)
    steps.follow(steps.button(page, "Enter"))
    return page


def test_a_view_starts_a_run_a_reviewer_approves_and_the_projects_model_changes(company, new_page):
    reviewer = enter(new_page(), company, "reviewer", f"{DESK}/inbox")
    admin = enter(new_page(), company, "admin", f"{DESK}/runs")
    for page in (reviewer, admin):
        steps.expect_live(page)
    polls = []
    for page in (reviewer, admin):
        page.on("request", lambda each: f"{DESK}/live" in each.url and polls.append(each.url))

    clerk = enter(new_page(expected_errors="favicon"), company, "clerk", "/refunds/new")
    clerk.locator("[name=amount]").fill("4680.50")
    steps.follow(steps.button(clerk, "Ask"))
    number = clerk.url.rpartition("/")[2]

    steps.open_item(reviewer, f"Pay refund {number}?")
    steps.follow(admin.get_by_role("link", name=number, exact=True))
    steps.expect_live(admin)
    expect(admin.locator("main")).not_to_contain_text("reviewer@example.com")
    steps.expect_ready(reviewer, "Pay refund")
    steps.decide(reviewer, "Approve")

    expect(admin.locator('[data-live^="run-status"]')).to_contain_text("Done")
    expect(admin.locator("main")).to_contain_text("reviewer@example.com")
    assert polls == []
    assert clerk.request.get(clerk.url).json() == {
        "status": "done",
        "by": ["reviewer@example.com"],
        "paid": "4680.50",
        "closed": True,
    }


def test_the_projects_own_sockets_pass_through_and_ours_needs_a_session(company):
    address = company.url.replace("http", "ws")
    with connect(f"{address}/live", origin=company.url, proxy=None) as socket:
        assert socket.recv(60) == "The company's own socket"
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"{address}{DESK}/live", origin=company.url, proxy=None)


def test_mail_goes_by_the_projects_backend_and_links_under_the_prefix(company):
    ask(company, 77)
    folder = company.directory / "mail"
    mail = eventually(lambda: "".join(file.read_text() for file in folder.glob("*")))
    assert "To: reviewer@example.com" in mail
    links = re.findall(r'http://[^\s"<]+', mail.replace("=\n", ""))
    assert links
    assert [link for link in links if not link.startswith(f"{company.url}{DESK}/")] == []


@pytest.mark.parametrize("name", ["admin", "auditor"])
def test_every_page_that_can_be_reached_by_links_opens(company, name):
    with company.signed_in("reviewer") as reviewer:
        submit(reviewer, reviewer.get(ask(company, 1234.5)), "Approve")
    waiting, seen = [ask(company, 5), f"{DESK}/", "/office/"], {"/", "/enter"}
    with company.signed_in(name) as client:
        while waiting:
            path = waiting.pop()
            # One page of each kind, with one query of each kind.
            kind = re.sub(r"[\da-f-]{36}|\d+|=[^&]*", "_", path)
            if kind not in seen:
                seen.add(kind)
                page = client.get(path, follow_redirects=True)
                assert (path, page.status_code) == (path, 200)
                assert page.url.path != "/enter", path
                if "html" in page.headers["Content-Type"]:
                    found = re.findall(r' (?:href|src)="([/?][^"#]*)', page.text)
                    links = (page.url.join(html.unescape(each)) for each in found)
                    waiting += [each.raw_path.decode() for each in links]
    for page in ("/audit/_", "/overview", "/runs/_", "/history/", "/approvals/approval/_/change/"):
        assert any(page in kind for kind in seen), page


def test_a_policy_is_saved_from_the_projects_admin_site_and_routes_to_its_people(company):
    with company.signed_in("admin") as admin:
        form = admin.get("/office/approvals/policy/add/", follow_redirects=True)
        typed = {"name": "All", "workflow": "async", "stages-0-groups": ["Finance"]}
        warned = submit(admin, form, "Sichern", **typed)
        assert "Nobody is in" in warned.text
        assert submit(admin, warned, "Save all the same").url.path == f"{DESK}/policies"
    assert company.python(
        """
        from django.contrib.auth.models import Group
        run = services.start_run("async", {"refund_id": Refund.objects.create(amount=1).pk})
        item = eventually(Approval.objects.filter(run=run).first)
        def sees():
            return Approval.objects.visible_to(person("clerk@example.com")).contains(item)
        before = sees()
        person("clerk@example.com").groups.add(Group.objects.get(name="Finance"))
        result = before, sees()
        """
    ) == [False, True]


def test_deleting_an_account_that_had_mail_keeps_its_decisions(company):
    assert company.python(
        """
        from django.contrib.auth.models import Group
        from approvals.audit.verifying import Verification
        from approvals.delivery.models import Notice
        leaver = get_user_model().objects.create(address="leaver@example.com")
        leaver.groups.add(Group.objects.get(name="Reviewers"))
        run = services.start_run("refund", {"refund_id": Refund.objects.create(amount=1).pk})
        eventually(lambda: Notice.objects.filter(user=leaver).exists())
        services.decide(Approval.objects.get(run=run).pk, leaver, "approve")
        leaver.delete()
        eventually(lambda: services.get_outcome(run).ended)
        votes = services.get_outcome(run).decisions
        result = [vote.by for vote in votes], [*Verification().findings()]
        """
    ) == [["leaver@example.com"], []]


def test_icons_come_from_the_desk_when_static_files_are_on_another_host(company):
    assert company.python(
        """
        from django.test import Client, override_settings
        with override_settings(STATIC_URL="https://static.example.com/"):
            client = Client(SERVER_NAME="127.0.0.1")
            client.force_login(person("reviewer@example.com"))
            page = client.get("/tools/reviews/inbox").text
            sprite = Client(SERVER_NAME="127.0.0.1").get("/tools/reviews/icons.svg")
        ours, theirs = '<use href="/tools/reviews/icons.svg#', '<use href="http'
        result = ours in page, theirs in page, sprite["Content-Type"]
        """
    ) == [True, False, "image/svg+xml"]


def test_a_file_is_imported_and_its_runs_are_claimed_and_approved_in_bulk(company):
    keys = company.python("result = [Refund.objects.create(amount=3).pk for _ in range(2)]")
    content = "refund_id\n{}\n{}".format(*keys)
    with company.signed_in("admin") as admin, company.signed_in("reviewer") as reviewer:
        form = find_form(admin.get(f"{DESK}/imports").text, button="Check the file")
        data = dict(form.submit({"workflow": "refund"}).lists())
        checked = admin.post(form.action, data=data, files={"file": content.encode()})
        submit(admin, admin.get(checked.headers["Location"]), "Start 2 runs")
        items = company.python(
            f"""
            found = Approval.objects.filter(title__in=[f"Pay refund {{k}}?" for k in {keys}])
            eventually(lambda: found.count() == 2)
            result = [each.pk for each in found]
            """
        )
        claimed = submit(reviewer, reviewer.get(f"{DESK}/inbox/{items[0]}"), "Claim")
        assert "Release" in claimed.text
        token = reviewer.cookies["company_token"]
        chosen = {"item": [f"{each}:1" for each in items], "action": "approve"}
        asked = reviewer.post(f"{DESK}/inbox/bulk", data=chosen | {"csrfmiddlewaretoken": token})
        submit(reviewer, asked, "Approve 2 items")
    company.python(f"eventually(lambda: Refund.objects.filter(pk__in={keys}, paid=3).count() == 2)")


def test_mail_follows_the_locale_in_which_a_person_reads(company):
    with company.signed_in("auditor") as auditor:
        auditor.cookies["hitl_zone"] = "Asia/Tokyo"
        auditor.get(f"{DESK}/inbox", headers={"Accept-Language": "fr"})
    assert company.python(
        """
        mailbox = person("auditor@example.com").hitl_mailbox
        result = mailbox.language, mailbox.time_zone
        """
    ) == ["fr", "Asia/Tokyo"]


def test_nobody_gets_a_link_to_an_admin_site_that_would_turn_them_away(company):
    item = ask(company, 8)
    company.python(
        """
        guest = get_user_model()(address="guest@example.com")
        guest.password = person("auditor@example.com").password
        guest.save()
        guest.groups.set(person("auditor@example.com").groups.all())
        """
    )
    for name, links in [("auditor", 2), ("guest", 0)]:
        with company.signed_in(name) as client:
            assert client.get(item).raise_for_status().text.count('href="/office/') == links
