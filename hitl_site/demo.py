"""Accounts, a policy, order rules and sample runs for a first look."""

import contextlib
import functools
from typing import Any

from django.conf import settings
from django.contrib.auth.hashers import check_password, make_password
from django.contrib.auth.models import User  # noqa: TID251
from django.db import transaction
from django.db.models import Q

from approvals.conf import AUDITORS, REQUESTERS, REVIEWERS
from approvals.models import OrderRules, Policy
from approvals.models.orders import takes_orders
from approvals.orders import versions
from approvals.orders.records import order_workflows
from approvals.orders.spec import as_stored
from approvals.policies.editing import save_policy
from hitl_site.accounts.services import add_account
from hitl_site.config.environment import kept_secret
from hitl_site.examples.samples import ORDER_RULES, SAMPLES, past_orders
from hitl_site.models import DemoPart
from workflows.db import clock
from workflows.errors import Refused
from workflows.graphs import registry
from workflows.models import Run
from workflows.runs.start import start_run

ACCOUNTS = {
    "reviewer": [REVIEWERS],
    "reviewer2": [REVIEWERS],
    "finance": ["finance"],
    "finance2": ["finance"],
    "requester": [REQUESTERS],
    "auditor": [AUDITORS],
    "admin": [],
}
POLICY_NAME = "Large orders"
POLICY = {
    "workflow": "order_risk",
    "when": [{"field": "amount", "op": ">", "value": 50000}],
    "groups": ["finance"],
    "approvals_needed": 2,
    "priority": "high",
}


def prepare_demo() -> str:
    """Add whatever has not been added before, and say how to sign in."""
    password = kept_secret(settings.HITL_DATA_DIR / "demo-password", 12)
    accounts = _add_accounts(password) or _accounts_with(password)
    if POLICY["workflow"] in registry.workflows():
        _add_policy()
    for workflow in SAMPLES:
        if workflow in registry.workflows():
            _add_samples(workflow, accounts.get("requester"))
    if not settings.TAKES_PASSWORDS:
        return "The demo's accounts cannot sign in while HITL_PASSWORDS is off."
    if not accounts:
        return "No account has the demo's password. Use your own, or: hitl adduser NAME --admin"
    return f"Sign in as: {', '.join(accounts)}\nPassword: {password}"


def _claim(part: str) -> bool:
    """Mark a part of the demo as added. True for only one caller, unless that one rolls back."""
    return DemoPart.objects.get_or_create(name=part)[1]


@transaction.atomic
def _add_accounts(password: str) -> dict[str, User]:
    if not _claim("accounts"):
        return {}
    hashed, added = make_password(password), {}
    for name, groups in ACCOUNTS.items():
        if not User.objects.filter(username__iexact=name).exists():
            admin = name == "admin"
            added[name] = User(username=name, password=hashed, is_staff=admin, is_superuser=admin)
            add_account(added[name], groups)
    return added


@transaction.atomic
def _add_policy() -> None:
    # Policies are tried in order, so ours could take items from one that is already there.
    own = Policy.objects.filter(Q(name=POLICY_NAME) | Q(workflow=POLICY["workflow"]))
    if _claim("policy") and not own.exists():
        save_policy(POLICY_NAME, POLICY)


def _accounts_with(password: str) -> dict[str, User]:
    """Leaves out an account that was there before the demo, or has changed its password since."""
    matches = functools.cache(lambda hashed: check_password(password, hashed))
    found = User.objects.filter(is_active=True).in_bulk(ACCOUNTS, field_name="username")
    return {
        name: found[name] for name in ACCOUNTS if name in found and matches(found[name].password)
    }


@transaction.atomic
def _add_samples(workflow: str, requester: User | None) -> None:
    if _claim(f"runs of {workflow}"):
        history = _add_order_rules() if takes_orders(workflow) else {}
        for key, input in (history | SAMPLES[workflow]).items():
            # The key may be taken, or the workflow be the user's own, of the same name.
            with contextlib.suppress(Refused):
                start_run(workflow, input, key=key, requester=requester)


def _add_order_rules() -> dict[str, Any]:
    """Returns the history that goes with them. A desk with orders or rules of its own gets none."""
    if OrderRules.objects.exists() or Run.objects.filter(workflow__in=order_workflows()).exists():
        return {}
    versions.save(as_stored(ORDER_RULES), None)
    return past_orders(clock.now())
