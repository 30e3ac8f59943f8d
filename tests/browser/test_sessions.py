"""A session that ends in the middle of a form loses no text."""

import secrets

import pytest
from playwright.sync_api import expect

from tests.browser.steps import begin_rejecting, button, expect_idle, expect_live, follow, row

pytestmark = pytest.mark.usefixtures("on_one_database")


def end_session(page):
    """An open socket outlives its cookie, so this drops it, and waits for the page to notice."""
    page.context.clear_cookies(name="hitl_session")
    page.evaluate("dispatchEvent(new Event('offline'))")
    expect(page.get_by_text("Your session has ended. What you typed")).to_be_visible()


@pytest.fixture
def sign_in(site):
    """As in another tab, where signing in also changes the CSRF token."""

    def sign_in(page, name):
        cookies = {"hitl_session": site.sessions[name], "csrftoken": secrets.token_hex(16)}
        page.context.add_cookies(
            [{"name": key, "value": value, "url": site.url} for key, value in cookies.items()]
        )

    return sign_in


@pytest.mark.parametrize("width", [1280, 375])
def test_an_item_leaves_the_screen_and_returns_with_its_text(visit, hold, sign_in, width):
    hold("ENDED-1")
    page = visit("first", fresh=True)
    page.set_viewport_size({"width": width, "height": 720})
    begin_rejecting(page, "ENDED-1", "A reason")
    page.get_by_label("Write to the team").fill("A remark")
    end_session(page)
    expect(page.locator("#main")).not_to_contain_text("ENDED-1")
    sign_in(page, "first")
    follow(page.get_by_role("link", name="Try again"))
    expect(page.get_by_label("Reason")).to_have_value("A reason")
    expect(page.get_by_label("Write to the team")).to_have_value("A remark")


def test_no_text_is_promised_after_signing_out_in_another_tab(visit, hold):
    page = visit("first", f"/inbox/{hold('ENDED-4')}")
    end_session(page)
    page.evaluate("new BroadcastChannel('hitl.signed-out').postMessage('')")
    expect(page.get_by_text("You signed out in another tab")).to_be_visible()
    expect(page.get_by_text("Your session has ended. What you typed")).to_be_hidden()
    expect(page.get_by_text("what you typed comes back")).to_be_hidden()


def test_the_reason_for_a_selection_returns_with_the_next(visit, hold, sign_in):
    def select():
        expect(row(page, "ENDED-2")).to_be_visible()
        page.keyboard.press("X")
        button(page, "Reject selected").click()

    hold("ENDED-2")
    page = visit("first")
    select()
    page.get_by_label("Reason").fill("All too large")
    end_session(page)
    sign_in(page, "first")
    follow(page.get_by_role("link", name="Try again"))
    select()
    expect(page.get_by_label("Reason")).to_have_value("All too large")


def test_a_start_form_and_a_chat_message_are_sent_after_signing_in(visit, sign_in):
    page = visit("shop", "/start/weather", expected_errors="401")
    page.get_by_label("Message").fill("Hello")
    page.context.clear_cookies(name="hitl_session")
    button(page, "Start run").click()
    expect(page.get_by_text("so nothing was sent")).to_be_visible()
    sign_in(page, "shop")
    follow(button(page, "Start run"))
    expect(page.locator(".chat .turn-user")).to_contain_text("Hello")

    expect_live(page)
    expect(button(page, "Send")).to_be_enabled()
    page.get_by_label("Your next message").fill("Thank you")
    end_session(page)
    sign_in(page, "shop")
    button(page, "Send").click()
    expect(page.locator(".chat .turn-user").last).to_contain_text("Thank you")
    expect_idle(page)


def test_an_admins_form_stays_until_it_can_be_sent(visit, sign_in):
    page = visit("admin", "/admin/auth/user/add/")
    page.locator("#id_username").fill("half-written")
    page.context.clear_cookies(name="hitl_session")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
    sign_in(page, "admin")
    follow(button(page, "Save"))
    # It has no password, which the server can only say once it has heard the form.
    expect(page.locator(".errornote")).to_contain_text("Please correct")
    expect(page.locator("#id_username")).to_have_value("half-written")
