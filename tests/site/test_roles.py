"""Every role against every page and live region. The API's table is in test_api_rights.py."""

from datetime import timedelta

import pytest
from django.contrib import admin as django_admin
from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from approvals import urls
from approvals.inbox.delegations import delegate
from approvals.inbox.discussion import add_comment
from approvals.live import registry
from approvals.models import Schedule
from approvals.node_forms.editing import save_form
from approvals.policies.editing import save_policy
from approvals.runs import uploads
from hitl_site.accounts import views
from hitl_site.accounts.tokens import issue_token
from hitl_site.models import Token
from tests.pages import ORDER, signed_in
from workflows.history import timeline
from workflows.imports.tables import Options
from workflows.models import Run

# The run is the requester's, and a policy sends its item to finance and not to Reviewers.
GROUPS = {
    "finance": ["finance"],
    "reviewer": ["Reviewers"],
    "requester": ["Requesters"],
    "other requester": ["Requesters"],
    "auditor": ["Auditors"],
    "policy manager": ["Policy managers"],
    "staff": [],
    "admin": [],
}
EVERYONE = set(GROUPS)
ADMINS = {"admin"}
READ_ALL = ADMINS | {"auditor"}
SETTERS = ADMINS | {"policy manager"}
DECIDERS = ADMINS | {"finance"}
OWNERS = ADMINS | {"requester"}
STARTERS = OWNERS | {"other requester"}
READERS = DECIDERS | OWNERS | READ_ALL

# By route: its method, its arguments, and who is let in. Posts are empty, so most change nothing.
PAGES = {
    **dict.fromkeys(
        ["home", "inbox", "decided", "runs", "overview", "live"], ("get", [], EVERYONE)
    ),
    "item": ("get", ["item"], READERS),
    "run": ("get", ["run"], READERS),
    **dict.fromkeys(
        ["decide", "preview", "cancel-item", "agree", "reload", "assign", "claim", "snooze"],
        ("post", ["item"], DECIDERS),
    ),
    **dict.fromkeys(["take-next", "bulk", "bulk-apply"], ("post", [], EVERYONE)),
    # Each names its items in the post. Those of another person are refused one by one.
    **dict.fromkeys(["bulk-undo", "bulk-send-now"], ("post", [], EVERYONE)),
    **dict.fromkeys(["undo", "send-now"], ("post", [], DECIDERS)),
    "cancel-run": ("post", ["run"], DECIDERS | OWNERS),
    "send-message": ("post", ["run"], OWNERS),
    **dict.fromkeys(["retry-run", "ask-again"], ("post", ["run"], ADMINS)),
    "workflows": ("get", [], STARTERS),
    "start": ("get", ["workflow"], STARTERS),
    "imports": ("get", [], STARTERS | READ_ALL),
    **dict.fromkeys(["batch", "batch-outcomes"], ("get", ["batch"], OWNERS | READ_ALL)),
    "import-columns": ("get", ["upload"], {"requester"}),
    **dict.fromkeys(["stop-batch", "discard-batch"], ("post", ["batch"], OWNERS)),
    "confirm-batch": ("post", ["batch"], {"requester"}),
    **dict.fromkeys(
        ["audit", "audit-export", "audit-verify", "audit-members"], ("get", [], READ_ALL)
    ),
    "audit-evidence": ("post", ["run"], READ_ALL),
    "audit-entry": ("get", ["number"], READ_ALL),
    **dict.fromkeys(["forms", "policies", "order-rules"], ("get", [], READ_ALL | SETTERS)),
    "form": ("get", ["form"], READ_ALL | SETTERS),
    "policy": ("get", ["policy"], READ_ALL | SETTERS),
    **dict.fromkeys(["new-form", "new-policy", "edit-order-rules"], ("get", [], SETTERS)),
    "delete-form": ("post", ["form"], SETTERS),
    "order-rules-version": ("get", ["version"], READ_ALL | SETTERS),
    "delete-policy": ("post", ["policy"], SETTERS),
    "reasons": ("post", [], SETTERS),
    "erase": ("get", [], ADMINS),
    "separation": ("post", [], ADMINS),
    "comment": ("post", ["item"], DECIDERS | OWNERS),
    "attachment": ("get", ["item", "file"], READERS),
    "route-again": ("get", ["item"], ADMINS),
    "deputies": ("get", [], EVERYONE),
    "end-delegation": ("post", ["delegation"], DECIDERS),
    "schedules": ("get", [], EVERYONE),
    "new-schedule": ("get", [], STARTERS),
    "schedule": ("get", ["schedule"], OWNERS | READ_ALL),
    **dict.fromkeys(["switch-schedule", "delete-schedule"], ("post", ["schedule"], OWNERS)),
    "account": ("get", [], EVERYONE),
    **dict.fromkeys(["account-mail", "account-password", "create-token"], ("post", [], EVERYONE)),
    **dict.fromkeys(["token-language", "remove-second-factor"], ("post", [], EVERYONE)),
    "second-factor": ("get", [], EVERYONE),
    "confirm-address": ("get", ["number"], EVERYONE),
    "revoke-token": ("post", ["someone else's token"], set()),
    "admin:index": ("get", [], READ_ALL),
    **dict.fromkeys(["admin:run-history", "admin:run-export"], ("get", ["run"], READ_ALL)),
    "admin:run-compare": ("get", ["run"], READ_ALL),
    "admin:run-state": ("get", ["run", "checkpoint"], READ_ALL),
    "admin:run-fork": ("get", ["run", "checkpoint"], ADMINS),
}
IN_THE_APP = {each.name for each in urls.urlpatterns}
FORMS = {"do": "release", "reason": "Why", "text": "Words", "message": "Hello"}
# By region: its argument, and who is shown it.
REGIONS = {
    **dict.fromkeys(["queue", "decided", "runs", "nav", "workers"], ("", EVERYONE)),
    **dict.fromkeys(
        ["item", "item-status", "item-facts", "claim", "outcome", "standing", "comments"],
        ("{item}", READERS),
    ),
    **dict.fromkeys(["run", "run-status", "run-chat", "picture"], ("{run}", READERS)),
    "batch": ("{batch}", OWNERS | READ_ALL),
    "history-summary": ("{run}", READ_ALL),
    "history": ("run={run}", READ_ALL),
}
AUDITORS_MODELS = {"run", "checkpoint", "approval", "decision", "auditentry", "policy"}


@pytest.fixture
def people(make_user, admin):
    made = {name: make_user(name, *groups) for name, groups in GROUPS.items() if name != "admin"}
    made["staff"].is_staff = True
    made["staff"].save()
    return made | {"admin": admin}


@pytest.fixture
def things(people, drive):
    issue_token(User.objects.create(username="holder"), "theirs")
    save_policy("all", {"workflow": "order_risk", "groups": ["finance"]})
    run, owner = drive("order_risk", ORDER, requester=people["requester"]), people["requester"]
    now = timezone.now()
    upload, table = uploads.receive(
        owner, "order_risk", "a.csv", b"order_id,amount\nA,1", Options()
    )
    return {
        "run": run.id,
        "item": run.item.pk,
        "checkpoint": timeline.read_page(run.id).entries[1].id,
        "upload": upload.pk,
        "policy": "all",
        "version": 0,
        "file": add_comment(owner, run.item.pk, "", [("a.txt", b"Hm")]).attachments.get().pk,
        "delegation": delegate(people["finance"], "holder", now, now + timedelta(1)).pk,
        "batch": uploads.check(upload, table, Options()).pk,
        "workflow": "order_risk",
        "form": save_form(people["admin"], "any", {"workflow": "other", "schema": {}}).name,
        "number": 1,
        "schedule": Schedule.objects.create(owner=owner, workflow="ask", cron="0 9 * * *").pk,
        "someone else's token": Token.objects.get().pk,
    }


def is_let_in(response):
    assert response.status_code < 500
    return response.status_code not in (401, 403, 404) and "login" not in response.get(
        "Location", ""
    )


def visit(client, name, things):
    method, arguments, _ = PAGES[name]
    url = reverse(
        f"hitl:{name}" if name in IN_THE_APP else name, args=[things[each] for each in arguments]
    )
    if name == "admin:run-compare":
        return client.get(url, dict.fromkeys(["from", "to"], things["checkpoint"]))
    if name == "new-schedule":
        return client.get(url, {"workflow": things["workflow"]})
    # Each visit is undone, so that one that cancels the run does not decide the next.
    with transaction.atomic():
        posted = FORMS | {"vote": f"{things['item']}:1"}
        response = getattr(client, method)(url, posted if method == "post" else {})
        transaction.set_rollback(True)
    return response


def test_the_tables_leave_nothing_out():
    ours = {each.name for each in [*urls.urlpatterns, *views.urlpatterns]}
    run_admin = django_admin.site.get_model_admin(Run).get_urls()
    ours |= {f"admin:{each.name}" for each in run_admin if (each.name or "").startswith("run-")}
    assert ours - {"icons"} == PAGES.keys() - {"admin:index"}
    assert registry._sources.keys() == REGIONS.keys()


@pytest.mark.parametrize("role", GROUPS)
def test_what_each_role_is_let_into(role, people, things):
    client = signed_in(people[role])
    let_in = {name for name in PAGES if is_let_in(visit(client, name, things))}
    assert let_in == {name for name, (*_, allowed) in PAGES.items() if role in allowed}

    # A socket and polling both draw through here. A refusal follows no topic.
    names = {
        kind: f"{kind}:{argument.format_map(things)}" for kind, (argument, _) in REGIONS.items()
    }
    shown = {kind for kind, name in names.items() if registry.draw(people[role], name).topics}
    assert shown == {kind for kind, (_, allowed) in REGIONS.items() if role in allowed}
    assert ("ORD-001" in registry.draw(people[role], "queue").html) == (role in READERS)

    models = {each._meta.model_name: each._meta for each in django_admin.site._registry}
    lists = {n: reverse(f"admin:{meta.app_label}_{n}_changelist") for n, meta in models.items()}
    readable = {name for name, url in lists.items() if is_let_in(client.get(url))}
    if role == "auditor":
        assert readable >= AUDITORS_MODELS
        assert not readable & {"user", "group", "endpoint", "channel", "token", "storeitem"}
    else:
        assert readable == (lists.keys() if role == "admin" else set())


def test_nothing_is_open_to_a_visitor_or_a_deactivated_admin(people, things):
    deactivated = signed_in(people["admin"])
    User.objects.filter(username="admin").update(is_active=False)
    for client in (Client(), deactivated):
        assert [name for name in PAGES if is_let_in(visit(client, name, things))] == []
