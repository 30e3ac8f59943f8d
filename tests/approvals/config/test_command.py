"""`hitl config export` and `apply`."""

import io
import json

import pytest
from django.core.management import call_command

from approvals.models import Approval, AuditEntry, Policy, Switch
from approvals.node_forms.editing import save_form
from approvals.policies import reasons
from approvals.policies.editing import save_policy
from tests.approvals.policies.voting import vote
from workflows.errors import Refused

pytestmark = pytest.mark.django_db(transaction=True)

STAGES = [
    {"groups": ["经理"], "due_in": 60, "on_due": {"escalate_to": ["leads"]}},
    {"approver_field": "cfo"},
]
FORM = {"workflow": "w", "node": "n", "answers": [{"name": "go", "value": {"go": True}}]}


def config(*args):
    call_command("config", *args, stdout=(printed := io.StringIO()), stderr=printed)
    return printed.getvalue()


@pytest.fixture
def apply(tmp_path):
    def apply(document, *flags):
        (file := tmp_path / "desk.json").write_text(json.dumps(document))
        return config("apply", str(file), *flags)

    return apply


def test_what_is_exported_brings_the_same_desk_back(apply):
    save_policy("chain", {"workflow": "ask", "stages": STAGES})
    save_form(None, "f", FORM)
    reasons.write("ask", {"reasons": ["Fraud"]}, None)
    exported = json.loads(text := config("export"))
    assert apply(exported) == "There is nothing to change.\n"
    assert "policies: delete “chain”" in apply(
        {name: type(each)() for name, each in exported.items()}
    )
    entries = AuditEntry.objects.count()
    said = apply(exported, "--dry-run")
    assert ("add “chain”" in said, "Warning: chain: Nobody is in" in said) == (True, True)
    assert (Policy.objects.count(), AuditEntry.objects.count()) == (0, entries)
    apply(exported)
    assert config("export") == text


def test_a_section_that_is_left_out_is_left_alone(apply):
    save_policy("kept", {"workflow": "ask"})
    apply({"forms": [{"name": "f", **FORM}]})
    assert "order: 0 → 3" in apply({"policies": [{"name": "kept", "workflow": "ask", "order": 3}]})
    assert [len(each) for each in json.loads(config("export")).values()] == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("rest", "said"),
    [
        ({"forms": [{"name": "f", "workflow": "w"}]}, "forms “f”"),
        ({"forms": [{"name": name, **FORM} for name in "ab"]}, "same questions"),
        ({"forms": {}}, "must be a list"),
        ({"switches": []}, "some of"),
    ],
)
def test_a_file_with_a_fault_changes_nothing(apply, rest, said):
    with pytest.raises(Refused, match=said):
        apply({"policies": [{"name": "p", "workflow": "ask"}], **rest})
    assert not Policy.objects.exists()


def test_while_duties_are_separated_a_file_needs_two_managers(apply, make_user, work):
    Switch.objects.create(name="separation_of_duties")
    assert "waits for two" in apply({"policies": [{"name": "p", "workflow": "ask"}]})
    for name in ("lead", "lead2"):
        work()
        assert not Policy.objects.exists()
        vote(Approval.objects.get(), make_user(name, "Policy managers"))
    work()
    assert Policy.objects.exists()
