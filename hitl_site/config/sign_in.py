"""Reads the variables that say how people sign in."""

import contextlib
import json
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

NEEDED = ("HITL_OIDC_ISSUER", "HITL_OIDC_CLIENT_ID", "HITL_OIDC_CLIENT_SECRET")
LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Provider:
    """An OpenID Connect provider, and what its claims mean here."""

    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    scopes: str = "openid email profile"
    groups_claim: str = "groups"
    # Our groups, by the provider's names for them. When it is empty, the names are the same.
    group_map: dict[str, str] = field(default_factory=dict)
    # The provider's group whose members are admins.
    admin_group: str = ""


def provider() -> Provider | None:
    needed = {name: _text(name) for name in NEEDED}
    if not any(needed.values()):
        return None
    if lacking := [name for name, value in needed.items() if not value]:
        raise ImproperlyConfigured(f"Single sign-on also needs {' and '.join(lacking)}.")
    scopes = _text("HITL_OIDC_SCOPES").split() or Provider.scopes.split()
    return Provider(
        issuer=_issuer(needed["HITL_OIDC_ISSUER"]),
        client_id=needed["HITL_OIDC_CLIENT_ID"],
        client_secret=needed["HITL_OIDC_CLIENT_SECRET"],
        scopes=" ".join(dict.fromkeys(["openid", *scopes])),
        groups_claim=_text("HITL_OIDC_GROUPS_CLAIM") or Provider.groups_claim,
        group_map=_group_map(_text("HITL_OIDC_GROUP_MAP") or "{}"),
        admin_group=_text("HITL_OIDC_ADMIN_GROUP"),
    )


def takes_passwords(provider: Provider | None) -> bool:
    if (takes := _one_of("HITL_PASSWORDS", "on", "off") == "on") or provider:
        return takes
    raise ImproperlyConfigured(
        "With HITL_PASSWORDS=off and no HITL_OIDC_ISSUER, nobody could sign in."
    )


def requires_second_factor() -> bool:
    return _one_of("HITL_SECOND_FACTOR", "optional", "required") == "required"


def _text(name: str) -> str:
    return os.environ.get(name, "").strip()


def _one_of(name: str, default: str, other: str) -> str:
    """A slip in spelling must not leave the weaker setting in force."""
    if (text := _text(name).lower() or default) not in (default, other):
        raise ImproperlyConfigured(f"{name} must be {default} or {other}, not {text!r}.")
    return text


def _issuer(text: str) -> str:
    with contextlib.suppress(ValueError):
        url = urlsplit(text)
        is_safe = url.scheme == "https" or (url.scheme == "http" and url.hostname in LOOPBACK)
        if is_safe and url.hostname and not (url.query or url.fragment or ".well-known" in text):
            return text.rstrip("/")
    raise ImproperlyConfigured(
        f"HITL_OIDC_ISSUER must look like https://id.example.com/realm, not {text!r}."
    )


def _group_map(text: str) -> dict[str, str]:
    with contextlib.suppress(ValueError):
        found = json.loads(text)
        if isinstance(found, dict) and all(isinstance(each, str) for each in found.values()):
            return found
    raise ImproperlyConfigured(
        'HITL_OIDC_GROUP_MAP must be a JSON object, such as {"risk-team": "Reviewers"}.'
    )
