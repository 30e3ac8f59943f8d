from types import SimpleNamespace

import pytest

from approvals.policies.editing import save_policy

CHAIN = [{"name": "Manager", "groups": ["managers"]}, {"groups": ["finance"]}, {"groups": ["cfo"]}]


@pytest.fixture
def staff(make_user):
    groups = {"manager": "managers", "finance": "finance", "cfo": "cfo", "export": "export"}
    people = {name: make_user(name, group) for name, group in groups.items()}
    people |= {f"{name}2": make_user(f"{name}2", groups[name]) for name in ("manager", "finance")}
    return SimpleNamespace(**people)


@pytest.fixture
def three_stages(staff):
    save_policy("chain", {"workflow": "ask", "stages": CHAIN})


@pytest.fixture
def request_for(drive):
    def start(amount=100, requester=None, **details):
        given = {
            "title": "Refund?",
            "details": {"amount": amount, **details},
            "editable": ["amount"],
        }
        return drive("ask", given, requester=requester)

    return start
