"""A desk that serves the graphs which log their effects, and short ways to drive them."""

import contextlib
import json

import psycopg
from websockets.sync.client import connect

from benchmarks.chaos.judge import judge
from benchmarks.chaos.log import VARIABLE, Log
from benchmarks.chaos.shapes import GRAPHS, answer_to
from tests.support import Account, eventually
from tests.support.waiting import TIMEOUT

HELD = {
    name: f"tests.reliability.graphs:{name}"
    for name in ["held", "held_after_answer", "poison", "large", "hanging"]
}
SIGN_IN = """
from django.contrib.auth.models import User
from django.test import Client
from hitl_site.accounts.tokens import issue_token
user, client = User.objects.create(username="admin", is_superuser=True), Client()
client.force_login(user)
print(issue_token(user, "tests"), client.session.session_key)
"""


class Rig:
    def __init__(self, desk):
        self.desk, self.ids = desk, {}
        self.log = Log(desk.directory / "effects.jsonl")
        desk.config(GRAPHS | HELD)
        desk.env[VARIABLE] = self.log.path
        token, self.session = desk.python(SIGN_IN).split()
        desk.accounts["admin"] = Account("admin", token)
        self.api = desk.api("admin")

    def start(self, workflow, name, **input):
        body = {"workflow": workflow, "input": {"run": name, **input}}
        self.ids[name] = self.api.post("/runs", json=body).raise_for_status().json()["id"]
        self.log.write("started", run=name)
        return name

    def run(self, name, wait=0):
        response = self.api.get(f"/runs/{self.ids[name]}", params={"wait": wait})
        return response.raise_for_status().json()

    def rests(self, name):
        return self.run(name, wait=60)["status"]

    def items(self, name):
        query = {"run": self.ids[name], "status": "pending"}
        return self.api.get("/approvals", params=query).raise_for_status().json()["items"]

    def answer(self, name):
        assert self.rests(name) == "waiting"
        item = self.items(name)[0]
        decision, body = answer_to(item["kind"], item["payload"])
        self.log.write("sent", **decision)
        self.api.post(f"/approvals/{item['id']}/decisions", json=body).raise_for_status()
        self.log.write("acknowledged", **decision)

    def steps(self, name, **wanted):
        return self.log.read(event="step", run=name, **wanted)

    def holder(self, name, times=1):
        """Waits until the run has entered `hold` so often, and returns the process that has it."""
        entered = eventually(lambda: self.steps(name, step="hold")[times - 1 :])
        return {each.pid: each for each in self.desk.processes}[entered[0]["pid"]]

    def let_go(self, *names):
        for name in names:
            (self.desk.directory / f"{name}.go").touch()

    def assert_done(self, *names, repeated=0):
        assert [self.rests(name) for name in names] == ["done"] * len(names)
        verdict = judge(line for line in self.log.read() if line["run"] in names)
        assert (verdict.faults, verdict.repeated) == ({}, repeated)

    def sql(self, statement, *values):
        with psycopg.connect(self.desk.env["HITL_DATABASE_URL"], autocommit=True) as connection:
            cursor = connection.execute(statement, values)
            return cursor.fetchall() if cursor.description else None

    def expire_leases(self):
        """Stands in for waiting. The leases of live workers must not be among them."""
        self.sql(
            "UPDATE workflows_run SET lease_expires_at = now() - interval '1 day'"
            " WHERE lease_token IS NOT NULL"
        )

    @contextlib.contextmanager
    def page(self, region):
        """Opens a page's socket. Gives a function that waits for a push that passes a check."""
        url, cookie = self.desk.url, {"Cookie": f"hitl_session={self.session}"}
        address = f"ws{url.removeprefix('http')}/live"
        with connect(address, origin=url, additional_headers=cookie, proxy=None) as socket:
            socket.send(json.dumps({"turn": 1, "regions": {region: ""}}))

            def push(check):
                def next_push():
                    return check(message := json.loads(socket.recv(TIMEOUT))) and message

                return eventually(next_push)

            yield push
