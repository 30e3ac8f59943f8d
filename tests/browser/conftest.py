"""One server for all browser tests. Each test finds its inbox empty, and leaves it so."""

import contextlib
import functools
import json
import os

import pytest

from tests.browser.steps import expect_live
from tests.conftest import desk_factory
from tests.support import PASSWORD, eventually
from tests.support.browser import Pages, Tabs
from tests.support.desk import Account
from tests.support.processes import Port

EXAMPLES = ("order_risk", "typed_form", "parallel_signoffs", "weather")
GRAPHS = {name: f"hitl_site.examples.{name}:graph" for name in EXAMPLES} | {
    "asks": "tests.kinds:asks",
    "billing": "tests.kinds:billing",
    "question": "tests.browser.graphs:question",
    "stopping": "tests.browser.graphs:stopping",
    "refund": "tests.browser.graphs:held_refund",
    "chat": "tests.langgraph_api.graphs:chat",
}
# In milliseconds. CI leaves out the quick line, on which all the other tests run.
LATENCIES = [100, 500] if os.environ.get("CI") else [0, 100, 500]
# Where a page of another origin is served.
CHAT_PORT = Port()


@contextlib.contextmanager
def installed(request, undo_seconds):
    with desk_factory(request) as make:
        desk = make()
        printed = desk.python(f"from tests.browser.installation import main; main({PASSWORD!r})")
        accounts = json.loads(printed.splitlines()[-1])
        desk.accounts = {name: Account(name, token) for name, (token, _) in accounts.items()}
        desk.sessions = {name: session for name, (_, session) in accounts.items()}
        # Each new client would load the system's certificates.
        desk.api = functools.cache(desk.api)
        desk.config(GRAPHS)
        desk.env["HITL_UNDO_SECONDS"] = undo_seconds
        desk.env["HITL_CORS_ORIGINS"] = f"http://127.0.0.1:{CHAT_PORT.number}"
        desk.serve()
        yield desk


@pytest.fixture(scope="session")
def installation(request):
    with installed(request, undo_seconds=0) as desk:
        yield desk


@pytest.fixture(scope="module")
def patient_installation(request):
    """Its decisions wait for longer than any test."""
    with installed(request, undo_seconds=600) as desk:
        yield desk


@pytest.fixture
def server(installation):
    """A module overrides this to use another installation."""
    return installation


@pytest.fixture
def site(server):
    yield server
    api = server.api("admin")
    for run in api.get("/runs").json()["items"]:
        if run["status"] in ("queued", "running", "waiting"):
            # It may have ended since it was listed.
            assert api.post(f"/runs/{run['id']}/cancel", json={}).status_code in (200, 409)


@pytest.fixture(scope="session")
def tabs(browser, installation):
    with contextlib.closing(Tabs(browser)) as tabs:
        yield tabs


@pytest.fixture
def new_page(site, browser, tabs):
    with contextlib.closing(Pages(browser, tabs)) as pages:
        yield pages
    if pages.errors:
        pytest.fail("\n".join(["The browser reported errors:", *pages.errors]), pytrace=False)


@pytest.fixture
def visit(site, new_page):
    """Opens a page as someone who is signed in. The admin's pages say nothing of being live."""

    def visit(name, path="/inbox", **options):
        page = new_page(**options)
        cookie = {"name": "hitl_session", "value": site.sessions[name], "url": site.url}
        page.context.add_cookies([cookie])
        page.goto(site.url + path)
        if not path.startswith("/admin/"):
            expect_live(page)
        page.evaluate("window.neverReloaded = true")
        return page

    return visit


@pytest.fixture(params=LATENCIES, ids="{} ms".format)
def visit_slowly(request, visit):
    """`visit`, on a line where each reply takes at least that long. The socket stays quick."""
    lines = []

    def visit_slowly(*arguments, **options):
        page = visit(*arguments, **options)
        lines.append(line := page.context.new_cdp_session(page))
        line.send("Network.enable")
        unlimited = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
        line.send("Network.emulateNetworkConditions", {"latency": request.param, **unlimited})
        return page

    yield visit_slowly
    for line in lines:
        line.detach()


@pytest.fixture
def hold_replies():
    """Holds a fresh page's requests to these addresses. Gives a function that lets them go."""

    def hold_replies(page, pattern):
        held = []
        page.route(pattern, lambda route: held.append(route))

        def let_go():
            eventually(lambda: page.evaluate("true") and held)
            while held:
                held.pop(0).continue_()
            page.unroute(pattern)

        return let_go

    return hold_replies


@pytest.fixture
def start(site):
    def start(workflow, **input):
        api = site.api("shop")
        run = api.post("/runs", json={"workflow": workflow, "input": input}).json()
        assert api.get(f"/runs/{run['id']}?wait=60").json()["status"] == "waiting"
        return api.get("/approvals", params={"run": run["id"]}).json()["items"][0]["id"]

    return start


@pytest.fixture
def hold(start):
    return lambda order_id: start("order_risk", order_id=order_id, amount="50000")


@pytest.fixture
def approve(site):
    def approve(item):
        url = f"/approvals/{item}/decisions"
        site.api("second").post(url, json={"action": "approve"}).raise_for_status()

    return approve


@pytest.fixture
def large_needs_two(site):
    api, workflows = site.api("admin"), ("order_risk", "ask")
    large = {"groups": ["finance"], "approvals_needed": 2}
    large["when"] = [{"field": "amount", "op": ">", "value": 50000}]
    for workflow in workflows:
        api.put(f"/policies/{workflow}", json={"workflow": workflow, **large}).raise_for_status()
    yield
    for workflow in workflows:
        api.delete(f"/policies/{workflow}").raise_for_status()


@pytest.fixture(scope="session")
def on_one_database(request):
    if request.config.getoption("postgres"):
        pytest.skip("What this checks does not depend on the database.")
