#!/usr/bin/env python
"""Takes the READMEs' pictures of the demo's inbox. Needs Chromium and the packages of the tests."""

import re
import sys
from pathlib import Path

from playwright.sync_api import expect

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.support import Desk  # noqa: E402
from tests.support.browser import launch_chromium, open_page  # noqa: E402

# By file: the browser's language, and the order to open.
PICTURES = {"inbox.png": ("en-US", "ORD-001"), "inbox.zh.png": ("zh-CN", "ORD-003")}
MOST_BYTES = 250_000


def sign_in(browser, desk, name, locale):
    page = open_page(browser, locale=locale)
    page.goto(f"{desk.url}/login")
    page.locator("[name=username]").fill(name)
    page.locator("[name=password]").fill((desk.data_dir / "demo-password").read_text().strip())
    page.locator("[name=password]").press("Enter")
    page.wait_for_url("**/inbox")
    return page


def wait_for_the_samples(page, desk):
    for status in ("queued", "running"):
        page.goto(f"{desk.url}/runs?status={status}")
        expect(page.locator(".empty")).to_be_visible()


def take(page, desk, order):
    page.goto(f"{desk.url}/inbox")
    page.locator(".row", has_text=order).click()
    expect(page.locator("#item-title")).to_have_text(re.compile(order))
    expect(page.locator("body")).to_have_attribute("data-connection", "live")
    expect(page.locator(".actions")).to_have_css("pointer-events", "auto")
    page.locator("#item-title").blur()
    return page.screenshot()


def main():
    with Desk(migrated=False) as desk:
        desk.serve("--demo")
        with launch_chromium() as browser:
            for name, (locale, order) in PICTURES.items():
                page = sign_in(browser, desk, "admin", locale)
                wait_for_the_samples(page, desk)
                picture = take(page, desk, order)
                if len(picture) > MOST_BYTES:
                    sys.exit(f"{name} would take {len(picture):,} bytes, over {MOST_BYTES:,}.")
                (ROOT / "docs" / name).write_bytes(picture)
                print(f"docs/{name}: {len(picture):,} bytes")


if __name__ == "__main__":
    main()
