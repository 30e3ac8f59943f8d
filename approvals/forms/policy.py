"""The form for a policy. It reads what was typed, and `policies.spec` checks the result."""

from functools import partial
from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.db.models import Max
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from approvals.conf import REVIEWERS
from approvals.forms import stage
from approvals.forms.conditions import Conditions
from approvals.forms.rows import Rows, rebuilt
from approvals.models import Policy, Priority
from approvals.policies.samples import Samples
from approvals.policies.spec import readable_kinds, steps_of
from approvals.questions.labels import workflow_label
from workflows.graphs import registry
from workflows.graphs.structure import node_names
from workflows.lib.values import column_text

MOST_STAGES = 10
ORDER_STEP = 10


class AboutForm(forms.Form):
    name = forms.CharField(label=_("Name"))
    workflow = forms.ChoiceField(label=_("Workflow"), widget=forms.Select({"data-sf-branch": True}))
    node = forms.ChoiceField(label=_("Node"), required=False)
    order = forms.IntegerField(
        label=pgettext_lazy("of policies", "Order"),
        required=False,
        help_text=_(
            "The matching policy with the lowest number applies. Leave it empty to come last."
        ),
    )
    additional = forms.BooleanField(
        label=_(
            "It applies as well as the first other policy that matches, and needs people of its own"
        ),
        required=False,
    )
    allow_self = forms.BooleanField(
        label=_("The person who started the run may approve it"), required=False
    )
    priority = forms.ChoiceField(
        label=_("Priority"),
        initial="normal",
        choices=[(each.name.lower(), each.label) for each in Priority],
    )
    kind = forms.ChoiceField(
        label=_("Read the question as"),
        required=False,
        choices=lambda: [
            ("", _("The kind that its payload names")),
            *((k, k) for k in readable_kinds()),
        ],
    )

    def __init__(
        self, *args: Any, workflow: str, stored: dict[str, Any] | None, **more: Any
    ) -> None:
        super().__init__(*args, **more)
        fields: Any = self.fields
        served, kept = registry.workflows(), stored or {}
        nodes = node_names(served[workflow].graph) if workflow in served else []
        if kept.get("workflow") == workflow and kept["node"]:
            nodes = [*nodes, kept["node"]]
        workflows = dict.fromkeys(filter(None, [*served, kept.get("workflow")]))
        fields["workflow"].choices = [
            ("", _("Choose…")),
            *((e, workflow_label(e)) for e in workflows),
        ]
        fields["node"].choices = [("", _("Every node")), *((e, e) for e in dict.fromkeys(nodes))]
        fields["name"].disabled = stored is not None

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if not self.fields["name"].disabled and Policy.objects.filter(name=name).exists():
            raise forms.ValidationError(_("There is already a policy with this name."))
        return name


class PolicyEditor:
    """`stored` is what `describe` gave for the policy, or None for a new one."""

    def __init__(
        self, data: QueryDict | None, stored: dict[str, Any] | None, workflow: str = ""
    ) -> None:
        start = stored or {"workflow": workflow}
        workflow = column_text(data.get("workflow", "") if data else start["workflow"], 200)
        self.samples = Samples(workflow)
        self.about = rebuilt(AboutForm, data, start, workflow=workflow, stored=stored)
        self.conditions = Conditions("when", data, start.get("when", []))
        groups = list(Group.objects.order_by("name").values_list("name", flat=True))
        make = partial(stage.StageForm, groups=groups, actions=self.samples.actions())
        steps = (
            [stage.shown(each) for each in steps_of(stored)]
            if stored
            else [{"groups": [REVIEWERS]}]
        )
        self.stages = Rows("stages", make, data, steps, MOST_STAGES)
        self._was_a_chain = bool(stored and stored["stages"])

    def is_valid(self) -> bool:
        return all([self.about.is_valid(), self.conditions.is_valid(), self.stages.is_valid()])

    def read(self) -> tuple[str, dict[str, Any]]:
        """The name, and the policy as the API takes it."""
        given, stages = dict(self.about.cleaned_data), [each.stage() for each in self.stages]
        name = given.pop("name")
        if given["order"] is None:
            others = Policy.objects.filter(workflow=given["workflow"]).exclude(name=name)
            given["order"] = (others.aggregate(last=Max("order"))["last"] or 0) + ORDER_STEP
        policy = (
            given
            | {key: given[key] or None for key in ("node", "kind")}
            | {"when": self.conditions.value()}
        )
        if len(stages) == 1 and not (stages[0]["name"] or self._was_a_chain):
            return name, policy | {key: value for key, value in stages[0].items() if key != "name"}
        return name, policy | {"stages": stages, "groups": []}

    def show(self, path: tuple[str | int, ...], message: str) -> None:
        """Put one of the service's objections beside the field that it is about."""
        stages = list(self.stages)
        match path:
            case ("when", int(index), *rest):
                self.conditions.filled()[index].add_error(
                    "field" if rest == ["field"] else "value", message
                )
            case ("stages", int(index), *rest):
                stages[index].add_error(
                    next((str(e) for e in rest if e in stages[index].fields), "groups"), message
                )
            case (str(name), *_) if name in self.about.fields:
                self.about.add_error(name, message)
            case (str(name), *_) if stages and name in stages[0].fields:
                stages[0].add_error(name, message)
            case _:
                self.about.add_error(None, message)
