"""Steps that end only when the page is ready for the next one, however slow the machine."""

from playwright.sync_api import expect

# htmx reports a request that a newer one has replaced.
REPLACED = "htmx:(afterRequest|sendAbort)"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def expect_live(page):
    """A phone hides the word "Live", so this goes by the state that it stands for."""
    expect(page.locator("body")).to_have_attribute("data-connection", "live")


def expect_idle(page):
    """A push can outrun a post's answer, and htmx logs an error if the page leaves before it."""
    expect(page.locator(".htmx-request")).to_have_count(0)


def decide(page, name):
    with page.expect_response("**/decide"):
        button(page, name).click()
    expect_idle(page)


def follow(control):
    """A new page shows its controls before its scripts have run, so this waits for them."""
    with control.page.expect_event("load"):
        control.click()


def unfold(page, name):
    page.locator(".choice > summary", has_text=name).click()


def row(page, text):
    return page.locator(".queue").get_by_role("link", name=text)


def open_item(page, text):
    row(page, text).click()
    expect(page.locator("#item-title")).to_contain_text(text)


def begin_rejecting(page, order_id, reason):
    open_item(page, order_id)
    page.get_by_text("Reject…").click()
    page.get_by_label("Reason").fill(reason)


def expect_ready(page, title):
    """An item takes no answer until it has been on screen for a moment."""
    expect(page.locator("#item-title")).to_contain_text(title)
    expect(page.locator(".actions")).to_have_css("pointer-events", "auto")
    expect_idle(page)


def press_when_ready(page, title, *keys):
    expect_ready(page, title)
    for key in keys:
        page.keyboard.press(key)


def search(page, text, rows):
    page.keyboard.press("/")
    page.keyboard.type(text)
    page.keyboard.press("Enter")
    expect(page.locator("[data-rows]")).to_have_attribute("data-rows", f"q={text}")
    expect(page.locator(".row")).to_have_count(rows)


def actions_on(site, item):
    decisions = site.api("admin").get(f"/approvals/{item}").json()["decisions"]
    return [(each["by"], each["action"], each["value"]) for each in decisions]


def let_keys_settle(page):
    """Longer than a key waits to see whether it stands alone, and than typing takes to end."""
    page.evaluate("new Promise((done) => setTimeout(done, 1100))")
    expect_idle(page)
