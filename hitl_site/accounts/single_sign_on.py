"""Signing in through an OpenID Connect provider.

Authlib checks the state, and the ID token's signature, issuer, audience, nonce and expiry.
"""

import logging
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from approvals import audit
from approvals.delivery import retries
from hitl_site.accounts import identities
from hitl_site.config.sign_in import Provider
from workflows.db import clock
from workflows.errors import Refused

logger = logging.getLogger(__name__)

BACKEND = "hitl_site.accounts.backends.SingleSignOn"
# The provider is heard only at sign-in, so a change there takes effect here within this time.
SESSION_SECONDS = 12 * 3600
TIMEOUT_SECONDS = 10
CLOCK_SLACK_SECONDS = 60
# In the session: the page that they were on their way to.
THEN = "after_single_sign_on"


@never_cache
@require_GET  # Our content policy would keep a form from leading to another site.
def begin(request: HttpRequest) -> HttpResponse:
    provider, then = _provider(), request.GET.get("next", "")
    request.session[THEN] = then if url_has_allowed_host_and_scheme(then, None) else ""
    back = reverse("sso-callback")
    back = settings.HITL_URL + back if settings.HITL_URL else request.build_absolute_uri(back)
    try:
        response: HttpResponse = _client(provider).authorize_redirect(request, back)
    except Exception as error:
        return _failed(request, error, _("The sign-in service cannot be reached."), 502)
    return response


@never_cache
@require_GET
@audit.via("web")
def finish(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    try:
        claims = _claims(request, provider)
    except Exception as error:
        message = _("The sign-in was cancelled or took too long, or its answer was not valid.")
        return _failed(request, error, message, 400)
    try:
        user = identities.account_for(provider, claims)
    except Refused as error:
        return _failed(request, error, str(error), error.status)
    then = request.session.pop(THEN, "")
    login(request, user, BACKEND)
    request.session.set_expiry(clock.now() + timedelta(seconds=SESSION_SECONDS))
    return redirect(then if then.startswith("/") else "hitl:home")


def _provider() -> Provider:
    provider: Provider | None = settings.HITL_OIDC
    if not provider:
        raise Http404
    return provider


def _client(provider: Provider) -> Any:
    """Made for each request, so that the provider's keys and addresses are never stale."""
    from authlib.integrations.django_client import OAuth

    client = OAuth().register(
        "provider",
        client_id=provider.client_id,
        client_secret=provider.client_secret,
        server_metadata_url=f"{provider.issuer}/.well-known/openid-configuration",
        client_kwargs={
            "scope": provider.scopes,
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
        },
    )
    if (named := client.load_server_metadata()["issuer"]).rstrip("/") != provider.issuer:
        raise ValueError(f"HITL_OIDC_ISSUER differs from the provider's own name, {named!r}.")
    return client


def _claims(request: HttpRequest, provider: Provider) -> dict[str, Any]:
    client = _client(provider)
    expected = {"iss": client.server_metadata["issuer"], "aud": provider.client_id}
    options = {name: {"essential": True, "values": [value]} for name, value in expected.items()}
    token = client.authorize_access_token(
        request, claims_options=options, leeway=CLOCK_SLACK_SECONDS
    )
    claims = dict(token["userinfo"])
    # Some providers keep their ID tokens short, and tell the rest when asked.
    is_short = not {provider.groups_claim, "email"} <= claims.keys()
    if is_short and client.server_metadata.get("userinfo_endpoint"):
        if (more := dict(client.userinfo(token=token)))["sub"] != claims["sub"]:
            raise ValueError("The provider's userinfo is about someone else.")
        return more | claims
    return claims


def _failed(request: HttpRequest, error: Exception, message: str, status: int) -> HttpResponse:
    # The provider's words go to the log alone, as anyone can put words in this address.
    logger.warning("A single sign-on failed: %r", retries.explain(error))
    return render(request, "registration/not_signed_in.html", {"message": message}, status=status)
