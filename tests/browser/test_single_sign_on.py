"""Signing in through a real OpenID Connect provider on loopback."""

import re
import time
from unittest import mock

import httpx
import pytest
from oidc_provider_mock import run_server_in_thread
from playwright.sync_api import expect

from tests.browser.steps import button, follow
from tests.conftest import desk_factory

pytestmark = [
    pytest.mark.usefixtures("on_one_database"),
    pytest.mark.filterwarnings("ignore:get_jwt_config"),  # The provider's own.
]


@pytest.fixture(scope="module")
def issuer():
    with run_server_in_thread() as provider:
        yield f"http://127.0.0.1:{provider.server_port}"


@pytest.fixture(scope="module")
def server(request, issuer):
    with desk_factory(request) as make:
        variables = {"ISSUER": issuer, "CLIENT_ID": "desk", "CLIENT_SECRET": "for-these-tests"}
        desk = make(env={f"HITL_OIDC_{name}": value for name, value in variables.items()})
        desk.add_user("admin", admin=True)
        desk.config({"order_risk": "hitl_site.examples.order_risk:graph"})
        desk.serve("--no-worker", env={"HITL_PASSWORDS": "off"})
        yield desk


@pytest.fixture
def at_provider(site, issuer, new_page):
    """Gives a page on which only the provider's own button is left to press."""

    def begin(subject, page=None, **claims):
        httpx.put(f"{issuer}/users/{subject}", json=claims, trust_env=False).raise_for_status()
        page = page or new_page(fresh=True, expected_errors="400|403")
        # The provider's page would fetch a style sheet from the internet.
        page.route(re.compile(r"^https://"), lambda route: route.fulfill(body=""))
        page.goto(f"{site.url}/login?next=/audit")
        follow(page.get_by_role("link", name="Sign in with your company account"))
        page.locator("input[name=sub]").first.fill(subject)
        return page

    return begin


def authorize(page):
    follow(button(page, "Authorize"))


def expect_refusal(page, site):
    expect(page.get_by_role("heading")).to_have_text("You were not signed in")
    page.goto(f"{site.url}/inbox")
    expect(page).to_have_url(re.compile("/login"))


def test_an_account_is_made_and_its_groups_follow_the_provider(site, at_provider):
    claims = {"preferred_username": "joiner", "email": "j@example.com", "email_verified": True}
    page = at_provider("1", **claims, groups=["Auditors", "Reviewers", "admin"])
    authorize(page)
    expect(page).to_have_url(f"{site.url}/audit")
    expect(page.locator(".trail tbody tr").first).to_contain_text("Account added")
    expect(page.get_by_role("link", name="Erase data")).to_have_count(0)

    authorize(other := at_provider("1", **claims, groups=["Reviewers"]))
    expect(other.get_by_role("heading")).to_have_text("You may not do this")
    # The first session is still open, and loses the page with the group.
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator("#main")).to_have_text(re.compile("^Your access has changed"))
    trail = site.hitl("audit", "export", "--format", "jsonl", check=True).stdout
    assert '"groups":{"from":["Auditors","Reviewers"],"to":["Reviewers"]}' in trail


def test_a_wrong_state_signs_nobody_in(site, at_provider):
    page = at_provider("2", groups=["Reviewers"])
    page.goto(re.sub(r"state=[^&]+", "state=another", page.url))
    page.locator("input[name=sub]").first.fill("2")
    authorize(page)
    expect_refusal(page, site)
    assert "mismatching_state" in site.processes[0].log


def test_an_expired_token_signs_nobody_in(site, at_provider):
    page, two_hours_ago = at_provider("3", groups=["Reviewers"]), time.time() - 7200
    # The provider runs in this process, and the desk in another.
    with mock.patch("time.time", return_value=two_hours_ago):
        authorize(page)
    expect_refusal(page, site)
    assert "expired" in site.processes[0].log


def test_with_passwords_off_none_works_until_they_are_on_again(site, new_page):
    def takes_password(url):
        with httpx.Client(base_url=url, trust_env=False) as client:
            client.cookies["csrftoken"] = token = "a" * 32
            fields = {"username": "admin", "password": site.accounts["admin"].password}
            return client.post("/login", data=fields | {"csrfmiddlewaretoken": token}).is_redirect

    (page := new_page(fresh=True)).goto(f"{site.url}/login")
    expect(page.get_by_label("Password")).to_have_count(0)
    assert [takes_password(each.url) for each in (site, site.serve("--no-worker"))] == [False, True]
