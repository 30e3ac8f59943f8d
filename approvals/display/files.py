"""Sends a file that a person attached."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header


def inert_file(name: str, content: bytes) -> HttpResponse:
    """No browser shows or runs it, whatever it holds and whatever it is called."""
    headers = {
        "Content-Disposition": content_disposition_header(True, name) or "attachment",
        "X-Content-Type-Options": "nosniff",
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return HttpResponse(content, "application/octet-stream", headers=headers)
