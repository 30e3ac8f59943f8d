"""The account page: mail, password, second factor and API tokens."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_safe

from approvals.views.base import Request, page, post_only_page
from hitl_site.accounts import addresses, enrolment, letters, second_factor, services, throttle
from hitl_site.accounts.forms import CodeAndProofForm, MailForm, PasswordForm, ProofForm, TokenForm
from hitl_site.accounts.language_switch import switch_language
from hitl_site.accounts.tokens import is_token_of
from hitl_site.models import SecondFactor, Token
from workflows.errors import Conflict, Forbidden, Refused

# In the session: the latest forms that made a token.
SPENT_FORMS = "spent_token_forms"
MOST_SPENT_FORMS = 50


@page
@require_safe
def account(request: Request) -> HttpResponse:
    return _show(request)


@post_only_page
def change_mail(request: Request) -> HttpResponse:
    if not (form := MailForm(request.POST)).is_valid():
        return _refuse(request, "mail_form", form)
    user, address = request.user, form.cleaned_data["email"]
    # An address can be taken away at once. A new one waits for its link.
    services.set_mail(user, address and user.email, form.cleaned_data["enabled"])
    if not address or (address == user.email and addresses.is_confirmed(user)):
        addresses.want(user, "")
        return _done(request, _("Your mail settings are saved."))
    try:
        letters.ask_to_confirm(user, address)
    except Refused as error:
        form.add_error("email", str(error))
        return _refuse(request, "mail_form", form)
    message = _("Saved. To confirm the address, open the link that was mailed to %(address)s.")
    return _done(request, message % {"address": address})


@page
@require_safe
def confirm_address(request: Request, proof: str) -> HttpResponse:
    addresses.confirm(request.user, proof)
    return _done(request, _("Your address is confirmed."))


@sensitive_post_parameters()
@post_only_page
def change_password(request: Request) -> HttpResponse:
    _require_password(request)
    if not (form := PasswordForm(request, request.POST)).is_valid():
        return _refuse(request, "password_form", form)
    services.set_password(request.user, form.cleaned_data["new_password1"])
    update_session_auth_hash(request, request.user)
    return _done(request, _("Your password is changed, and your other sessions are signed out."))


@sensitive_post_parameters()
@page
def set_up_second_factor(request: Request) -> HttpResponse:
    _require_password(request)
    form = CodeAndProofForm(request, request.POST or None)
    return enrolment.show(request, request.user, form, then=reverse("account"))


@sensitive_post_parameters()
@post_only_page
def remove_second_factor(request: Request) -> HttpResponse:
    _require_password(request)
    if settings.REQUIRES_SECOND_FACTOR:
        raise Conflict(_("This desk requires a second factor."))
    if not (form := ProofForm(request, request.POST)).is_valid():
        return _refuse(request, "proof_form", form)
    second_factor.remove(request.user, request.user, session_key=request.session.session_key)
    return _done(request, _("You now sign in with your password alone."))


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
    given, user = form.cleaned_data, request.user
    scope = given["scope"] or Token.Scope.FULL
    text = services.create_token(user, given["name"], actor=user, scope=scope, days=given["days"])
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


def _require_password(request: Request) -> None:
    if not letters.takes_password(request.user):
        raise Forbidden(_("You sign in through single sign-on, so this is set there."))


def _show(request: Request, status: int = 200, **given: Any) -> HttpResponse:
    user, address = request.user, addresses.known_of(request.user)
    mail = {"email": address.wanted or user.email, "enabled": services.wants_mail(user)}
    context = {
        "mail_form": MailForm(initial=mail),
        "address": address,
        "no_mail_server": letters.reaches_nobody(),
        "takes_password": letters.takes_password(user),
        "password_form": PasswordForm(request),
        "factor": SecondFactor.objects.filter(user=user).first(),
        "factor_is_required": settings.REQUIRES_SECOND_FACTOR,
        "proof_form": ProofForm(request),
        "token_form": TokenForm(),
        "tokens": Token.objects.filter(user=user),
        "groups": user.groups.order_by("name"),
    }
    return render(request, "registration/account.html", context | given, status=status)


def _show_token(request: Request, text: str) -> HttpResponse:
    return _show(request, new_token=text, language_route="token-language")


def _refuse(request: Request, name: str, form: forms.BaseForm) -> HttpResponse:
    form.fields[next(iter(form.errors))].widget.attrs["autofocus"] = True
    return _show(request, 429 if throttle.is_locked_out(request) else 422, **{name: form})


def _done(request: Request, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("account")


urlpatterns = [
    path("account", account, name="account"),
    path("account/mail", change_mail, name="account-mail"),
    path("account/mail/<str:proof>", confirm_address, name="confirm-address"),
    path("account/second-factor", set_up_second_factor, name="second-factor"),
    path("account/no-second-factor", remove_second_factor, name="remove-second-factor"),
    path("account/password", change_password, name="account-password"),
    path("account/tokens", create_token, name="create-token"),
    path("account/tokens/language", switch_language_with_token, name="token-language"),
    path("account/tokens/<int:token_id>/revoke", revoke_token, name="revoke-token"),
]
