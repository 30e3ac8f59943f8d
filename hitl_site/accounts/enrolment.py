"""The page that sets up an authenticator app, from the account page or while signing in."""

from collections.abc import Callable

import pyotp
import segno
from django.contrib.auth.models import User  # noqa: TID251
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from hitl_site.accounts import second_factor, throttle
from hitl_site.accounts.forms import CodeForm
from workflows.errors import Invalid
from workflows.lib.encryption import decrypt, encrypt

# In the session: the account, and the secret that it has been shown. A reload shows the same.
OFFERED = "offered_secret"


def show(
    request: HttpRequest,
    user: User,
    form: CodeForm,
    *,
    then: str,
    when_done: Callable[[], None] = lambda: None,
) -> HttpResponse:
    if request.session.get(OFFERED, [None])[0] != user.pk:
        if form.is_bound and second_factor.is_on(user):
            return redirect(then)  # The form was sent twice.
        request.session[OFFERED] = [user.pk, encrypt(pyotp.random_base32())]
    secret = decrypt(request.session[OFFERED][1])
    if form.is_valid():
        code, key = form.cleaned_data["code"], request.session.session_key
        try:
            codes = second_factor.set_up(user, secret, code, session_key=key)
        except Invalid as error:
            form.add_error("code", str(error))
        else:
            del request.session[OFFERED]
            when_done()
            context = {"codes": codes, "then": then}
            return render(request, "registration/recovery_codes.html", context)
    address = pyotp.TOTP(secret).provisioning_uri(user.username, issuer_name="HITL Desk")
    picture = segno.make(address).svg_data_uri(scale=4, light="white")
    status = 429 if throttle.is_locked_out(request) else 422 if form.errors else 200
    offer = {"form": form, "secret": secret, "picture": picture}
    return render(request, "registration/set_up_second_factor.html", offer, status=status)
