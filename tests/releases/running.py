"""The part of a release's surface that only a running desk shows. surface.py records it too."""

import contextlib
import json

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.delivery.receiver import Receiver, status
from tests.releases.scene import Api
from tests.support import Desk, eventually

READ_DEFAULTS = """
import json, os
from django.conf import settings
from hitl_site.examples import models, order_risk
names = [name for name in dir(settings) if name.startswith("HITL_")]
found = {name: getattr(settings, name) for name in names}
plain = {name: value for name, value in found.items() if isinstance(value, str | int | float)}
os.environ |= {"HITL_MODEL": "openai:never-called", "OPENAI_API_KEY": "none"}
print(json.dumps(plain | {
    "HITL_DATA_DIR": os.path.relpath(settings.HITL_DATA_DIR),
    "HITL_DEBUG": settings.DEBUG,
    "HITL_EMAIL_FROM": settings.DEFAULT_FROM_EMAIL,
    "HITL_EMAIL_TIMEOUT_SECONDS": settings.EMAIL_TIMEOUT,
    "HITL_EMAIL_URL": settings.EMAIL_BACKEND.split(".")[-2],
    "HITL_LOG_LEVEL": settings.LOGGING["loggers"]["workflows"]["level"],
    "HITL_MODEL_TIMEOUT_SECONDS": models.chat_model().request_timeout,
    "HITL_ORDER_LIMIT": str(order_risk.review_limit()),
    "HITL_DATABASE_POOL": settings.DATABASES["default"]["OPTIONS"]["pool"]["max_size"],
}))
"""
READ_PAUSED_CODE = """
import json
from workflows.models import Pause
print(json.dumps(list(Pause.objects.values_list("run__workflow", "code"))))
"""
FAILING = """
from langgraph.func import entrypoint

@entrypoint()
def graph(input: dict):
    raise ValueError("As planned.")
"""
ORDER_RISK = {"order_risk": "hitl_site.examples.order_risk:graph"}
EVENTS = {"approval.created", "approval.decided"}
EVENTS |= {"run.done", "run.failed", "run.blocked", "run.cancelled"}


def facts():
    with Desk() as desk:
        found = {*_defaults(desk), *_paused_examples(desk)}
    with Desk(env={"HITL_METRICS_TOKEN": "for-the-record"}) as desk:
        return sorted({*found, *_webhooks(desk), *_metrics(desk)})


def _defaults(desk):
    usual = desk.env
    # Nothing connects to this database. Only PostgreSQL's settings have a pool.
    desk.env = {"HITL_DATABASE_URL": "postgresql://127.0.0.1:1/unused"}
    for name, value in json.loads(desk.python(READ_DEFAULTS)).items():
        yield f"setting {name} defaults to {f'{value:g}' if type(value) is float else value}"
    desk.env = usual


def _paused_examples(desk):
    """A run that waits at an example's node is blocked if that node's digest changes."""
    desk.add_user("owner", admin=True)
    desk.serve("--demo")
    api = Api(desk.api("owner"))
    for run in api("GET", "/runs", params={"limit": 500})["items"]:
        api("GET", f"/runs/{run['id']}?wait=60")
    for workflow, code in json.loads(desk.python(READ_PAUSED_CODE)):
        yield from (f"example {workflow} waits at {place}: {code[place]}" for place in code)


def _webhooks(desk):
    (desk.directory / "failing.py").write_text(FAILING)
    desk.config(ORDER_RISK | dict.fromkeys(["failing", "withdrawn"], "./failing.py:graph"))
    desk.hitl("start", "withdrawn", "--input", "{}", check=True)
    desk.config(ORDER_RISK | {"failing": "./failing.py:graph"})
    desk.add_users({"requester": "Requesters"}, admins=["admin"])
    with contextlib.closing(Receiver(status(204))) as receiver:
        receiver.secret = desk.python(
            "from approvals.delivery.models import Endpoint\n"
            f"print(Endpoint.objects.create(name='All', url={receiver.url!r}).secret)"
        ).strip()
        desk.serve()
        admin, requester = Api(desk.api("admin")), Api(desk.api("requester"))
        requester.start("failing", "failing")
        for key in ("rejected", "cancelled"):
            requester.start("order_risk", key, order_id=key, amount="20000")
        admin.decide("rejected", "reject", value="No", comment="Checked")
        admin("POST", f"/runs/{admin.run('cancelled')['id']}/cancel")
        eventually(lambda: {each["type"] for each in receiver.events} >= EVENTS)
    for event in receiver.events:
        yield from _shape(f"webhook {event['type']} ", event)
    names = {name.lower() for headers, _ in receiver.requests for name in headers}
    yield from (f"webhook header {name}" for name in names if name.startswith("webhook-"))


def _shape(path, value):
    yield f"{path.strip()}: {type(value).__name__}"
    if isinstance(value, list):
        yield from (fact for each in value for fact in _shape(f"{path}[]", each))
    # A payload's keys are the graph's own.
    elif isinstance(value, dict) and not path.endswith(".payload"):
        yield from (fact for key, each in value.items() for fact in _shape(f"{path}.{key}", each))


def _metrics(desk):
    headers = {"Authorization": f"Bearer {desk.env['HITL_METRICS_TOKEN']}"}
    text = httpx.get(f"{desk.url}/metrics", headers=headers, trust_env=False, timeout=60).text
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            labels = "".join(f" {name}={value}" for name, value in sorted(sample.labels.items()))
            yield f"metric {sample.name}{labels}: {family.type}"
