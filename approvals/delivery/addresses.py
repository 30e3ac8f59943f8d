"""Checks the address of a webhook endpoint or a chat channel, and names it in the trail."""

from urllib.parse import urlsplit

from django import forms
from django.utils.translation import gettext as _


def checked_address(text: str) -> str:
    """Django's URLValidator would refuse a private host, such as `billing`."""
    try:
        url = urlsplit(text)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable or not text.isprintable() or " " in text or "#" in text:
        raise forms.ValidationError(_("Enter an address that starts with https:// or http://."))
    if "@" in url.netloc:
        raise forms.ValidationError(
            _("Leave out the name and password. The signature shows who is calling.")
        )
    return text


def host_of(address: str) -> str:
    """At many services, the rest of the address is itself a secret."""
    url = urlsplit(address)
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
