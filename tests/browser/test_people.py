"""The pages about accounts, as they look and as they behave when access is taken away."""

import re

import pyotp
import pytest
from playwright.sync_api import expect

from tests.browser import inspection
from tests.browser.steps import button, follow
from tests.support import PASSWORD

pytestmark = pytest.mark.usefixtures("on_one_database")

# The columns that reach past their list's box or the window.
HIDDEN = """() => {
  const box = document.querySelector(".results").getBoundingClientRect();
  const edge = Math.min(innerWidth, box.right);
  return [...document.querySelectorAll("#result_list thead th")]
    .filter((each) => each.getBoundingClientRect().right > edge + 1).map((each) => each.innerText);
}"""


def test_someone_joins_sets_up_a_second_factor_and_leaves(site, visit, new_page, hold):
    admin = visit("admin", "/admin/auth/user/add/", fresh=True)
    admin.get_by_label("Username").fill("joiner")
    admin.get_by_label("Email address").fill("joiner@example.com")
    admin.get_by_label("Auditors").check()
    faults = inspection.faults_in(admin, "new person")
    follow(button(admin, "Save"))
    link = re.findall(r"^http\S+/password/\S+$", site.processes[0].log, re.M)[-1]

    (page := new_page(fresh=True)).goto(link)
    for field in page.get_by_label("New password").all():
        field.fill(PASSWORD)
    faults += inspection.faults_in(page, "new password")
    follow(button(page, "Set the password"))

    def give_password():
        page.get_by_label("Username").fill("joiner")
        page.get_by_label("Password").fill(PASSWORD)
        follow(button(page, "Sign in"))

    give_password()
    page.goto(f"{site.url}/account/second-factor")
    faults += inspection.faults_in(page, "second factor")
    page.get_by_label("Your password").fill(PASSWORD)
    page.get_by_label("Code", exact=True).fill(pyotp.TOTP(page.locator("#key").inner_text()).now())
    button(page, "Switch it on").dblclick()
    recovery = page.locator(".codes code").first.inner_text()
    faults += inspection.faults_in(page, "recovery codes")
    follow(page.get_by_role("link", name="I have kept them"))
    follow(button(page, "Sign out"))
    give_password()
    page.get_by_label("Code").fill(recovery)
    button(page, "Sign in").dblclick()
    expect(page).to_have_url(f"{site.url}/inbox")

    run = site.api("admin").get(f"/approvals/{hold('LEFT-1')}").json()["run"]
    history = f"admin/workflows/run/{run}/history/"
    open_pages = []
    for path in ["audit", "overview", "admin/approvals/auditentry/", history]:
        open_pages.append(page.context.new_page())
        open_pages[-1].goto(f"{site.url}/{path}")
    admin.get_by_label("Active").uncheck()
    faults += inspection.faults_in(admin, "person")
    follow(button(admin, "Save"))
    for each in open_pages:
        expect(each.locator("main")).to_have_text(re.compile("^Your access has changed"))
    assert faults == []


def test_the_admins_lists_show_every_column_at_1280_pixels(site, visit, hold, approve):
    approve(hold("AN-ORDER-WITH-A-RATHER-LONG-NUMBER-0123456789"))
    page, hidden = visit("admin", "/admin/"), {}
    page.set_viewport_size({"width": 1280, "height": 720})
    for path in page.locator("#content-main th a").evaluate_all("all => all.map((a) => a.href)"):
        page.goto(path)
        if page.locator("#result_list").count():
            hidden[path.split("/")[-2]] = page.evaluate(HIDDEN)
    assert hidden.keys() >= {"run", "approval", "decision", "auditentry", "checkpoint", "user"}
    assert {name: columns for name, columns in hidden.items() if columns} == {}
