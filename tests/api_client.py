"""Calls the API in pytest's own process."""

import json

from django.test import Client

from approvals.models import Approval, Comment, Decision, NodeForm, Policy
from hitl_site.accounts.tokens import issue_token
from workflows.models import Pause, Run

ORDER = {"order_id": "ORD-001", "amount": "50000"}


class Api:
    """As `user`, or with no token. Every error must be JSON with a `detail` in words."""

    def __init__(self, user=None):
        headers = {"Authorization": f"Bearer {issue_token(user)}"} if user else {}
        self.client = Client(enforce_csrf_checks=True, headers=headers)

    def call(self, method, route, body=b""):
        data = body if isinstance(body, bytes) else json.dumps(body)
        response = self.client.generic(method, f"/api/v1{route}", data, "application/json")
        if response.status_code >= 400:
            assert list(response.json()) == ["detail"]
            assert isinstance(response.json()["detail"], str)
        return response

    def get(self, route):
        return self.call("GET", route)

    def post(self, route, body=b""):
        return self.call("POST", route, body)

    def start(self, workflow="order_risk", input=ORDER, **fields):
        response = self.post("/runs", {"workflow": workflow, "input": input, **fields})
        assert response.status_code == 201, response.content
        return response.json()["id"]

    def item_of(self, run):
        (item,) = self.get(f"/approvals?run={run}&status=pending").json()["items"]
        return item


def everything_stored():
    return [
        list(model.objects.values())
        for model in (Run, Pause, Approval, Decision, Comment, Policy, NodeForm)
    ]
