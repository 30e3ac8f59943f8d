"""Runs inside the browser tests' installation, and makes in one process all that they need."""

import json

from django.contrib.auth.models import Group, User
from django.db import transaction
from django.test import Client

from hitl_site.accounts.tokens import issue_token

GROUPS = {
    "first": "Reviewers",
    "second": "Reviewers",
    # Each of these loses its session or its access in one test.
    "drafter": "Reviewers",
    "forgotten": "Reviewers",
    "leaver": "Reviewers",
    "retired": "Reviewers",
    "treasurer": "finance",
    "controller": "finance",
    "chief": "cfo",
    "lead": "Policy managers",
    "stand-in": "stand-ins",
    "shop": "Requesters",
    "auditor": "Auditors",
    "admin": None,
}


@transaction.atomic
def main(password):
    """Prints each account's token and session. Only "forgotten" signs in with its password."""
    accounts = {}
    for name, group in GROUPS.items():
        secret = password if name == "forgotten" else None
        user = User.objects.create_user(name, password=secret, is_superuser=not group)
        if group:
            user.groups.add(Group.objects.get_or_create(name=group)[0])
        else:
            User.objects.filter(pk=user.pk).update(is_staff=True)
        client = Client()
        client.force_login(user)
        accounts[name] = [issue_token(user, "tests"), client.session.session_key]
    print(json.dumps(accounts))
