"""Signing in with a password, and then with a code where the account or the desk asks for one."""

from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.models import User  # noqa: TID251
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from approvals import audit
from hitl_site.accounts import enrolment, letters, second_factor
from hitl_site.accounts.forms import CodeForm
from workflows.db import clock
from workflows.errors import Invalid

# In the session: who has given their password, and is not signed in until they give a code too.
HALFWAY = "halfway_in"
HALFWAY_SECONDS = 15 * 60


class PasswordForm(AuthenticationForm):
    def confirm_login_allowed(self, user: Any) -> None:
        # A password would let someone keep the groups that the provider has taken from them.
        if not letters.takes_password(user):
            raise self.get_invalid_login_error()


class SignIn(LoginView):
    form_class = PasswordForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        ways = {"has_provider": bool(settings.HITL_OIDC), "has_passwords": settings.TAKES_PASSWORDS}
        return super().get_context_data(**kwargs) | ways

    def form_valid(self, form: Any) -> HttpResponse:
        user, session = form.get_user(), self.request.session
        if not (settings.REQUIRES_SECOND_FACTOR or second_factor.is_on(user)):
            return super().form_valid(form)
        session.cycle_key()
        session[HALFWAY] = {
            "user": user.pk,
            "backend": user.backend,
            "password": user.get_session_auth_hash(),
            "until": clock.now().timestamp() + HALFWAY_SECONDS,
            "then": self.get_success_url(),
        }
        return redirect("login-code")


@sensitive_post_parameters()
@never_cache
@audit.via("web")
def give_code(request: HttpRequest) -> HttpResponse:
    if not (user := _halfway(request)):
        return redirect("hitl:home" if request.user.is_authenticated else "login")
    halfway, form = request.session[HALFWAY], CodeForm(request.POST or None)

    def finish() -> None:
        del request.session[HALFWAY]
        login(request, user, halfway["backend"])

    if not second_factor.is_on(user):
        return enrolment.show(request, user, form, then=halfway["then"], when_done=finish)
    if form.is_valid():
        try:
            second_factor.check(user, form.cleaned_data["code"])
        except Invalid as error:
            form.add_error("code", str(error))
        else:
            finish()
            return redirect(halfway["then"])
    form.fields["code"].widget.attrs["autofocus"] = True
    status = 422 if form.errors else 200
    return render(request, "registration/code.html", {"form": form}, status=status)


def _halfway(request: HttpRequest) -> User | None:
    halfway = request.session.get(HALFWAY)
    if not halfway or halfway["until"] < clock.now().timestamp():
        return None
    user = User.objects.filter(pk=halfway["user"], is_active=True).first()
    return user if user and user.get_session_auth_hash() == halfway["password"] else None
