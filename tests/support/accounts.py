"""Runs inside an installation, for `Desk.add_users`: reads accounts, and prints their tokens."""

import json
import sys

from django.contrib.auth.models import Group, User
from django.db import transaction

from hitl_site.accounts.tokens import issue_token


@transaction.atomic
def main():
    tokens = {}
    for fields in json.load(sys.stdin):
        groups = [Group.objects.get_or_create(name=name)[0] for name in fields.pop("groups")]
        user = User.objects.create(**fields)
        user.groups.set(groups)
        tokens[user.username] = issue_token(user, "tests")
    print(json.dumps(tokens))
