"""0.1.0 stored an assignment as a claim. The upgrade finds who made it in the audit trail."""

from importlib import import_module

from django.apps import apps

from approvals.inbox import claims
from approvals.models import Approval
from tests.pages import ORDER


def test_only_an_assignment_that_still_stands_names_who_made_it(drive, admin, reviewer, reviewer2):
    items = [drive("order_risk", ORDER).item for _ in range(3)]
    for item in items[:2]:
        claims.assign(admin, item.pk, "reviewer")
    claims.claim(reviewer2, items[1].pk, take_over=True)
    claims.assign(reviewer, items[2].pk, "reviewer")
    Approval.objects.update(assigned_by="")
    import_module("approvals.migrations.0002_undo").name_assigners(apps, None)
    assert [each.assigned_by for each in Approval.objects.all()] == ["admin", "", ""]
