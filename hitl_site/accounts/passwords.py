"""The pages at which someone asks for a link, and chooses a password with one."""

from typing import Any

from axes.utils import reset
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import INTERNAL_RESET_SESSION_TOKEN, PasswordResetConfirmView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache

from approvals import audit
from hitl_site.accounts import addresses, letters, services


class AddressForm(forms.Form):
    email = forms.EmailField(
        label=gettext_lazy("Email address"),
        max_length=254,
        widget=forms.EmailInput({"autofocus": True, "autocomplete": "email"}),
    )


@never_cache
def ask_for_link(request: HttpRequest) -> HttpResponse:
    if not settings.TAKES_PASSWORDS:
        return redirect("login")
    if (form := AddressForm(request.POST or None)).is_valid():
        letters.offer_reset(form.cleaned_data["email"])
        message = _("If that is an account's confirmed address, a link is on its way to it.")
        messages.info(request, message)
        return redirect("login")
    context = {"form": form, "no_mail_server": letters.reaches_nobody()}
    status = 422 if form.errors else 200
    return render(request, "registration/lost_password.html", context, status=status)


class ChoosePassword(PasswordResetConfirmView):
    """It signs nobody in, so that a mailbox alone does not get past the second factor."""

    template_name = "registration/choose_password.html"

    def get_user(self, uidb64: str) -> Any:
        user: Any = super().get_user(uidb64)
        return user if user and letters.takes_password(user) else None

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        form.fields["new_password1"].help_text = _("At least 8 characters.")
        form.fields["new_password2"].help_text = ""
        return form

    def form_valid(self, form: Any) -> HttpResponse:
        with audit.via("web"):
            services.set_password(form.user, form.cleaned_data["new_password1"])
        addresses.trust(form.user)
        reset(username=form.user.username)
        del self.request.session[INTERNAL_RESET_SESSION_TOKEN]
        message = _("Your password is set. Sign in as “%(name)s”.")
        messages.info(self.request, message % {"name": form.user.username})
        return redirect("login")
