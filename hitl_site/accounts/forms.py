"""The forms of the account page and of the second factor."""

import secrets
from typing import Any

from axes.utils import reset
from django import forms
from django.contrib.auth import authenticate
from django.contrib.auth.forms import PasswordChangeForm
from django.http import HttpRequest
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.views.base import Request
from hitl_site.accounts import throttle
from hitl_site.accounts.tokens import MAX_NAME_LENGTH, MOST_DAYS
from hitl_site.models import Token


def check_password(request: HttpRequest, password: str) -> str:
    """Checked as a sign-in is, so that guesses here and there count together."""
    name = request.user.get_username()
    if authenticate(request, username=name, password=password):
        reset(ip=throttle.client_address(request), username=name)
        return password
    if throttle.is_locked_out(request):
        message = _("Too many wrong passwords. Try again in %(minutes)d minutes.")
        raise forms.ValidationError(message % {"minutes": throttle.pause_minutes()})
    raise forms.ValidationError(_("That is not your current password."))


class MailForm(forms.Form):
    email = forms.EmailField(label=gettext_lazy("Email address"), max_length=254, required=False)
    enabled = forms.BooleanField(required=False)


class PasswordForm(PasswordChangeForm):
    def __init__(self, request: Request, *args: Any) -> None:
        super().__init__(request.user, *args)
        self.request = request
        # It is one form of several, and the page must not open scrolled to it.
        self.fields["old_password"].widget.attrs.pop("autofocus")
        self.fields["new_password1"].help_text = self.fields["new_password2"].help_text = ""

    def clean_old_password(self) -> str:
        return check_password(self.request, self.cleaned_data["old_password"])


class TokenForm(forms.Form):
    name = forms.CharField(
        label=gettext_lazy("What a new token is for"),
        max_length=MAX_NAME_LENGTH,
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    scope = forms.ChoiceField(label=gettext_lazy("It may"), choices=Token.Scope, required=False)
    days = forms.IntegerField(
        label=gettext_lazy("Days until it expires"),
        help_text=gettext_lazy("Leave this empty for a token that lasts until you revoke it."),
        min_value=1,
        max_value=MOST_DAYS,
        required=False,
    )
    # A random value, which a reload posts again, so that it makes no second token.
    once = forms.CharField(
        initial=secrets.token_urlsafe, max_length=64, required=False, widget=forms.HiddenInput
    )


class CodeForm(forms.Form):
    code = forms.CharField(
        label=gettext_lazy("Code"),
        max_length=40,
        widget=forms.TextInput({"autocomplete": "one-time-code", "spellcheck": "false"}),
    )


class ProofForm(forms.Form):
    """A session alone must not change the second factor, as a screen may be left open."""

    password = forms.CharField(
        label=gettext_lazy("Your password"),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )

    def __init__(self, request: HttpRequest, *args: Any) -> None:
        super().__init__(*args)
        self.request = request

    def clean_password(self) -> str:
        return check_password(self.request, self.cleaned_data["password"])


class CodeAndProofForm(ProofForm, CodeForm):
    pass
