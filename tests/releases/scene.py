"""What a release's stored data holds. Run this module to write it for this release."""

from importlib.metadata import version
from pathlib import Path

from langgraph_sdk import get_sync_client

from tests.support import Desk

FOLDER = Path(__file__).parent
GRAPHS = {
    "order_risk": "hitl_site.examples.order_risk:graph",
    "chat": "tests.releases.graphs:chat",
    "payment": "tests.releases.graphs:payment",
}
TURNS = 40
# In every release's data, `admin` has this token. It opens no other installation.
TOKEN = "hitl_" + "0" * 43
FIXED_TOKEN = f"""
from unittest import mock
from django.contrib.auth.models import User
from hitl_site.accounts.tokens import issue_token
with mock.patch("secrets.token_urlsafe", return_value={TOKEN[5:]!r}):
    issue_token(User.objects.get(username="admin"))
"""
THREAD = "00000000-0000-4000-8000-000000000001"
APP_KEY = "A" * 32
ACCOUNTS_AND_RECEIVERS = f"""
import pyotp
from django.contrib.auth.models import User
from approvals.delivery.models import Channel
from hitl_site.accounts import identities, second_factor, services
from hitl_site.config.sign_in import Provider
user = User.objects.get(username="finance2")
second_factor.set_up(user, {APP_KEY!r}, pyotp.TOTP({APP_KEY!r}).now(), session_key=None)
services.create_token(user, "agent", actor=None, scope="start", days=30)
identities.account_for(Provider("https://id.example.com", "desk", "none"), {{"sub": "joiner"}})
Channel.objects.create(name="Risk", service="slack", url="http://127.0.0.1:1/", active=False)
"""


class Api:
    def __init__(self, client):
        self.client = client

    def __call__(self, method, path, **options):
        return self.client.request(method, path, **options).raise_for_status().json()

    def run(self, key):
        [run] = self("GET", "/runs", params={"key": key})["items"]
        return self("GET", f"/runs/{run['id']}?wait=60")

    def start(self, workflow, key, **input):
        self("POST", "/runs", json={"workflow": workflow, "key": key, "input": input})
        return self.run(key)

    def item(self, key):
        [item] = self("GET", "/approvals", params={"run": self.run(key)["id"]})["items"]
        return item

    def decide(self, key, action, **more):
        path = f"/approvals/{self.item(key)['id']}/decisions"
        return self("POST", path, json={"action": action, **more})

    def say(self, key, text):
        path = f"/runs/{self.run(key)['id']}/input"
        self("POST", path, json={"input": {"messages": [{"role": "user", "content": text}]}})
        return self.run(key)


def _use_what_came_with_0_2(desk, admin, requester, reviewer):
    stages = [{"groups": ["Reviewers"]}, {"groups": ["finance"]}]
    admin("PUT", "/policies/chain", json={"workflow": "ask", "stages": stages})
    for key in ("staged", "erased"):
        requester.start("ask", key, title="Pay?", details={"payee": f"payee-{key}"})
        reviewer.decide(key, "approve")
    files = f"/approvals/{admin.item('staged')['id']}/files"
    admin("POST", files, params={"name": "note.txt"}, content=b"A note")
    admin.decide("erased", "approve"), admin.run("erased")
    desk.hitl("erase", "--field", "payee", "--value", "payee-erased", check=True)
    admin("PUT", "/order-rules", json={"lists": {"watched": ["ACME"]}})
    yearly = {"workflow": "payment", "cron": "0 9 29 2 *", "input": {"amount": "1"}}
    admin("POST", "/schedules", json=yearly | {"enabled": False})
    sdk = get_sync_client(url=f"{desk.url}/langgraph", api_key=TOKEN)
    sdk.store.put_item(["notes"], "one", {"text": "Kept"})
    sdk.threads.create(thread_id=THREAD, metadata={"tab": 1})
    sdk.runs.wait(THREAD, "payment", input={"amount": "102"})


def write(path):
    with Desk() as desk:
        desk.config(GRAPHS)
        people = {"reviewer": "Reviewers", "finance": "finance", "finance2": "finance"}
        desk.add_users(people | {"requester": "Requesters"}, admins=["admin"])
        desk.python(FIXED_TOKEN)
        server = desk.serve()
        admin, requester, reviewer, finance = (
            Api(desk.api(name)) for name in ("admin", "requester", "reviewer", "finance")
        )
        large = [{"field": "amount", "op": ">", "value": 50_000}]
        policy = {"workflow": "order_risk", "when": large, "groups": ["finance"]}
        admin("PUT", "/policies/large", json=policy | {"approvals_needed": 2})
        amounts = {"small": 5, "waiting": 20_000, "half": 90_000}
        for key, amount in (
            amounts | dict.fromkeys(["approved", "rejected", "owed"], 30_000)
        ).items():
            requester.start("order_risk", key, order_id=f"订单-{key}", amount=f"{amount}.10")
        requester.start("payment", "payment", amount="101")
        reviewer.decide("approved", "approve", comment="Checked with the customer.")
        reviewer.decide("rejected", "reject", value="地址不符")
        finance.decide("half", "approve")
        requester.start("chat", "chat", messages=[{"role": "user", "content": "Message 0"}])
        for turn in range(1, TURNS):
            requester.say("chat", f"Message {turn}")
        _use_what_came_with_0_2(desk, admin, requester, reviewer)
        server.stop()
        desk.python(ACCOUNTS_AND_RECEIVERS)
        # Decided, but no worker has delivered the answer yet.
        server = desk.serve("--no-worker")
        reviewer.decide("owed", "approve")
        server.stop()
        desk.python(f"from tests.releases.rows import dump; dump({str(path)!r})")


if __name__ == "__main__":
    file = FOLDER / f"{version('hitl-desk')}.json.xz"
    if file.exists():
        raise SystemExit(f"{file.name} belongs to a release, and must stay as it is.")
    write(file)
