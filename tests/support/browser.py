"""The system's Chromium, and pages that remember what went wrong in them."""

import contextlib
import os
import re

from playwright.sync_api import expect, sync_playwright

from tests.support.processes import find_program

TIMEOUT_MS = 30_000
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
REPORT_VIOLATIONS = """
document.addEventListener("securitypolicyviolation", (event) =>
  console.error(`Content Security Policy: ${event.violatedDirective} ${event.blockedURI}`));
"""


def find_chromium():
    if named := os.environ.get("HITL_TEST_CHROMIUM"):
        return find_program([named], "Correct HITL_TEST_CHROMIUM, or unset it.")
    return find_program(
        ["chromium", "chromium-browser", "google-chrome", "Chromium", "Google Chrome"],
        "Install Chromium (`apt install chromium`), or set HITL_TEST_CHROMIUM to its path.",
        [f"/Applications/{name}.app/Contents/MacOS" for name in ("Chromium", "Google Chrome")],
    )


@contextlib.contextmanager
def launch_chromium():
    program = find_chromium()
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        with contextlib.closing(browser):
            yield browser


class Pages:
    """Opens each page in a context of its own, and collects its unexpected errors."""

    def __init__(self, browser):
        self.browser = browser
        self.errors = []
        self._contexts = []

    def __call__(self, *, expected_errors=(), **options):
        """`expected_errors` are regular expressions. The rest goes to `new_context`."""
        patterns = [expected_errors] if isinstance(expected_errors, str) else expected_errors

        def note(text):
            if not any(re.search(pattern, text) for pattern in patterns):
                self.errors.append(text)

        def on_console(message):
            if message.type == "error":
                note(f"{message.text} ({message.location.get('url')})")

        defaults = {"viewport": {"width": 1440, "height": 900}, "locale": "en-US"}
        context = self.browser.new_context(**defaults | options)
        self._contexts.append(context)
        context.set_default_timeout(TIMEOUT_MS)
        context.add_init_script(REPORT_VIOLATIONS)
        context.on("console", on_console)
        context.on("weberror", lambda event: note(f"Uncaught: {event.error}"))
        return context.new_page()

    def close(self):
        while self._contexts:
            self._contexts.pop().close()
