from django.contrib import admin
from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, URLResolver, include, path, re_path
from django.views.generic import RedirectView

from hitl_site.accounts import passwords, sign_in, single_sign_on
from hitl_site.accounts.language_switch import switch_language
from hitl_site.accounts.throttle import admin_login
from hitl_site.monitoring.outages import server_error

admin.autodiscover()

handler500 = server_error

urlpatterns: list[URLPattern | URLResolver] = [
    path("", include("hitl_site.api.root")),
    path("", include("hitl_site.accounts.views")),
    path("", include("approvals.urls")),
    path("login", sign_in.SignIn.as_view(), name="login"),
    path("login/code", sign_in.give_code, name="login-code"),
    path("login/sso", single_sign_on.begin, name="sso"),
    path("login/sso/callback", single_sign_on.finish, name="sso-callback"),
    path("password", passwords.ask_for_link, name="lost-password"),
    path("password/<uidb64>/<token>", passwords.ChoosePassword.as_view(), name="choose-password"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("language", switch_language, name="set_language"),
    re_path(r"^admin/login/?$", admin_login),
    # The account page puts a new password in the audit trail, which the admin's own would not.
    path("admin/password_change/", RedirectView.as_view(pattern_name="account")),
    path("admin/", admin.site.urls),
]
