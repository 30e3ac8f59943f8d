"""Reads HITL_EMAIL_URL and HITL_EMAIL_FROM."""

import os
from dataclasses import dataclass, field
from email.utils import parseaddr
from urllib.parse import unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

PORTS = {"smtp": 25, "smtp+tls": 587, "smtps": 465}


@dataclass(frozen=True)
class MailServer:
    backend: str = "django.core.mail.backends.console.EmailBackend"
    scheme: str = ""
    host: str = "localhost"
    port: int = 25
    user: str = ""
    password: str = field(default="", repr=False)


def server() -> MailServer:
    if not (text := os.environ.get("HITL_EMAIL_URL")):
        return MailServer()
    try:
        url = urlsplit(text)
        port = url.port or PORTS.get(url.scheme)
        if url.scheme not in PORTS or not (url.hostname and port):
            raise ValueError
        if url.path.strip("/") or url.query or url.fragment:
            raise ValueError
    except ValueError:
        # Without the value, which may hold a password.
        raise ImproperlyConfigured(
            "HITL_EMAIL_URL must be smtp://, smtp+tls:// or smtps://, then a host, with an "
            "optional account and port. Percent-encode special characters in its password."
        ) from None
    user, password = unquote(url.username or ""), unquote(url.password or "")
    backend = "django.core.mail.backends.smtp.EmailBackend"
    return MailServer(backend, url.scheme, url.hostname, port, user, password)


def sender() -> str:
    text = os.environ.get("HITL_EMAIL_FROM") or "HITL Desk <hitl@localhost>"
    name, _, domain = parseaddr(text)[1].partition("@")
    if not (name and domain) or text.splitlines() != [text]:
        raise ImproperlyConfigured(f"HITL_EMAIL_FROM must be one email address, not {text!r}.")
    return text
