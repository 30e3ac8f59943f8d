"""The admin's form for an endpoint."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from approvals.delivery.addresses import checked_address
from approvals.delivery.models import Endpoint, Event
from workflows import conf as engine_conf


class EndpointForm(forms.ModelForm):  # type: ignore[type-arg]
    events = forms.MultipleChoiceField(
        label=_("Events"),
        choices=Event.choices,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("With none chosen, it gets them all."),
    )
    workflows = forms.MultipleChoiceField(
        label=_("Workflows"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("With none chosen, it hears of them all."),
    )

    class Meta:
        model = Endpoint
        fields = ["name", "url", "events", "workflows", "active"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # One that is no longer served stays a choice, or saving would widen the filter to all.
        names = sorted({*engine_conf.GRAPHS.value, *self.instance.workflows})
        self.fields["workflows"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]

    def clean_url(self) -> str:
        return checked_address(self.cleaned_data["url"])
