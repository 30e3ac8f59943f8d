"""The system's Chromium, and pages that remember what went wrong in them."""

import contextlib
import os
import re
from urllib.parse import urljoin

from playwright.sync_api import Error, expect, sync_playwright

from tests.support.processes import find_program

TIMEOUT_MS = 30_000
UNWANTED_FEATURES = [
    # Each context would draw an address bar and start a spare process, which nobody sees.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "PreloadTopChromeWebUI"),
    "SpareRendererForSitePerProcess",
    # Our switch replaces Playwright's, so these repeat what it needs for steady input and loading.
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "AvoidCorsURLLoaderRestartOnRedirect"),
    *("DestroyProfileOnBrowserClose", "PaintHolding", "ThirdPartyStoragePartitioning"),
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "LensOverlay", "MediaRouter"),
    *("OptimizationHints", "NetworkTimeServiceQuerying", "AimEnabled", "PreconnectToSearch"),
]
FLAGS = [
    f"--disable-features={','.join(UNWANTED_FEATURES)}",
    "--process-per-site",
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


def open_page(browser, **options):
    defaults = {"viewport": {"width": 1440, "height": 900}, "locale": "en-US"}
    # A spinner is drawn sixty times a second, without a GPU.
    context = browser.new_context(**defaults | {"reduced_motion": "reduce"} | options)
    context.set_default_timeout(TIMEOUT_MS)
    context.add_init_script(REPORT_VIOLATIONS)
    return context.new_page()


class Tabs:
    """Pages to use again, emptied. A new context costs a process and a cold cache."""

    def __init__(self, browser):
        self.browser = browser
        self._free = []

    def take(self):
        return self._free.pop() if self._free else open_page(self.browser)

    def give_back(self, page):
        try:
            # A file that runs no script, so nothing writes to the storage once it is cleared.
            page.goto(urljoin(page.url, "/static/hitl/logo.svg"))
            page.evaluate("sessionStorage.clear(), localStorage.clear()")
            page.context.clear_cookies()
            page.mouse.move(0, 0)
        except Error:
            page.context.close()
        else:
            self._free.append(page)

    def close(self):
        while self._free:
            self._free.pop().context.close()


class Pages:
    """Opens each page in a context of its own, and collects its unexpected errors."""

    def __init__(self, browser, tabs=None):
        self.browser, self.tabs = browser, tabs
        self.errors = []
        self._cleanup = contextlib.ExitStack()

    def __call__(self, *, expected_errors=(), fresh=False, **options):
        """`expected_errors` are regular expressions. The rest goes to `new_context`.

        Ask for a `fresh` page to change more than its cookies and storage, as a route does.
        """
        patterns = [expected_errors] if isinstance(expected_errors, str) else expected_errors

        def note(text):
            if not any(re.search(pattern, text) for pattern in patterns):
                self.errors.append(text)

        def on_console(message):
            if message.type == "error":
                note(f"{message.text} ({message.location.get('url')})")

        if self.tabs and not (fresh or options):
            page = self.tabs.take()
            self._cleanup.callback(self.tabs.give_back, page)
        else:
            page = open_page(self.browser, **options)
            self._cleanup.callback(page.context.close)
        listeners = {"console": on_console, "weberror": lambda e: note(f"Uncaught: {e.error}")}
        for event, listener in listeners.items():
            page.context.on(event, listener)
            # Requests that our own leaving cuts short are no fault of the page.
            self._cleanup.callback(page.context.remove_listener, event, listener)
        self._cleanup.callback(_hear_out, page)
        return page

    def close(self):
        self._cleanup.close()


def _hear_out(page):
    """Events reach us only during a call to the browser."""
    with contextlib.suppress(Error):
        page.evaluate("0")
