"""The admin's form for an endpoint."""

from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.utils.translation import gettext_lazy as _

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
        """Django's URLValidator would refuse a private host, such as `billing`."""
        text: str = self.cleaned_data["url"]
        try:
            url = urlsplit(text)
            usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            usable = False
        if not usable or not text.isprintable() or " " in text or "#" in text:
            raise forms.ValidationError(_("Enter an address that starts with https:// or http://."))
        if "@" in url.netloc:
            raise forms.ValidationError(
                _("Leave out the name and password. The signature shows who is calling.")
            )
        return text
