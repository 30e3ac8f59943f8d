"""The account page: mail, password and API tokens."""

import secrets
from typing import Any

from axes.utils import reset
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import authenticate, update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_safe

from approvals.views.base import Request, page, post_only_page
from hitl_site.accounts import services, throttle
from hitl_site.accounts.language_switch import switch_language
from hitl_site.accounts.tokens import MAX_NAME_LENGTH, is_token_of
from hitl_site.models import Token

# In the session: the latest forms that made a token.
SPENT_FORMS = "spent_token_forms"
MOST_SPENT_FORMS = 50


class MailForm(forms.Form):
    email = forms.EmailField(label=gettext_lazy("Email address"), max_length=254, required=False)
    enabled = forms.BooleanField(required=False)


class PasswordForm(PasswordChangeForm):
    def __init__(self, request: Request, *args: Any) -> None:
        super().__init__(request.user, *args)
        self.request = request
        # It is one form of three, and the page must not open scrolled to it.
        self.fields["old_password"].widget.attrs.pop("autofocus")
        self.fields["new_password1"].help_text = self.fields["new_password2"].help_text = ""

    def clean_old_password(self) -> str:
        """Checked as a sign-in is, so that guesses here and there count together."""
        name, password = self.user.get_username(), str(self.cleaned_data["old_password"])
        if authenticate(self.request, username=name, password=password):
            reset(ip=throttle.client_address(self.request), username=name)
            return password
        if throttle.is_locked_out(self.request):
            message = _("Too many wrong passwords. Try again in %(minutes)d minutes.")
            raise forms.ValidationError(message % {"minutes": throttle.pause_minutes()})
        raise forms.ValidationError(self.error_messages["password_incorrect"])


class TokenForm(forms.Form):
    name = forms.CharField(
        label=gettext_lazy("What a new token is for"),
        max_length=MAX_NAME_LENGTH,
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    # A random value, which a reload posts again, so that it makes no second token.
    once = forms.CharField(
        initial=secrets.token_urlsafe, max_length=64, required=False, widget=forms.HiddenInput
    )


@page
@require_safe
def account(request: Request) -> HttpResponse:
    return _show(request)


@post_only_page
def change_mail(request: Request) -> HttpResponse:
    if not (form := MailForm(request.POST)).is_valid():
        return _refuse(request, "mail_form", form)
    services.set_mail(request.user, form.cleaned_data["email"], form.cleaned_data["enabled"])
    return _done(request, _("Your mail settings are saved."))


@sensitive_post_parameters()
@post_only_page
def change_password(request: Request) -> HttpResponse:
    if not (form := PasswordForm(request, request.POST)).is_valid():
        status = 429 if throttle.is_locked_out(request) else 422
        return _refuse(request, "password_form", form, status)
    services.set_password(request.user, form.cleaned_data["new_password1"])
    update_session_auth_hash(request, request.user)
    return _done(request, _("Your password is changed, and your other sessions are signed out."))


@post_only_page
def create_token(request: Request) -> HttpResponse:
    if not (form := TokenForm(request.POST)).is_valid():
        return _refuse(request, "token_form", form)
    once, spent = form.cleaned_data["once"], request.session.get(SPENT_FORMS, [])
    if once and once in spent:
        message = _(
            "That token was already created, and cannot be shown again. If you did not copy it, "
            "revoke it and create another."
        )
        messages.info(request, message)
        return redirect("account")
    request.session[SPENT_FORMS] = [*spent, once][-MOST_SPENT_FORMS:]
    # Not after a redirect, for which the token would have to be stored.
    text = services.create_token(request.user, form.cleaned_data["name"], actor=request.user)
    return _show_token(request, text)


@sensitive_post_parameters()
@post_only_page
def switch_language_with_token(request: Request) -> HttpResponse:
    """We keep no copy of a new token, so the language switch on its page brings it along."""
    switched, text = switch_language(request), request.POST.get("token", "")
    chosen = switched.cookies.get(settings.LANGUAGE_COOKIE_NAME)
    if not chosen or not is_token_of(request.user, text):
        return switched
    translation.activate(chosen.value)
    response = _show_token(request, text)
    response.cookies.update(switched.cookies)
    return response


@post_only_page
def revoke_token(request: Request, token_id: int) -> HttpResponse:
    services.revoke_token(request.user, token_id)
    return _done(request, _("The token is revoked."))


def _show(request: Request, status: int = 200, **given: Any) -> HttpResponse:
    user = request.user
    context = {
        "mail_form": MailForm(initial={"email": user.email, "enabled": services.wants_mail(user)}),
        "password_form": PasswordForm(request),
        "token_form": TokenForm(),
        "tokens": Token.objects.filter(user=user),
        "groups": user.groups.order_by("name"),
    }
    return render(request, "registration/account.html", context | given, status=status)


def _show_token(request: Request, text: str) -> HttpResponse:
    return _show(request, new_token=text, language_route="token-language")


def _refuse(request: Request, name: str, form: forms.BaseForm, status: int = 422) -> HttpResponse:
    form.fields[next(iter(form.errors))].widget.attrs["autofocus"] = True
    return _show(request, status, **{name: form})


def _done(request: Request, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("account")


urlpatterns = [
    path("account", account, name="account"),
    path("account/mail", change_mail, name="account-mail"),
    path("account/password", change_password, name="account-password"),
    path("account/tokens", create_token, name="create-token"),
    path("account/tokens/language", switch_language_with_token, name="token-language"),
    path("account/tokens/<int:token_id>/revoke", revoke_token, name="revoke-token"),
]
