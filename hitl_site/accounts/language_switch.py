"""The language switch, which goes back to the page that it was pressed on."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, get_script_prefix, resolve, reverse
from django.utils.encoding import iri_to_uri
from django.views.i18n import set_language


def switch_language(request: HttpRequest) -> HttpResponse:
    response = set_language(request)
    if address := response.get("Location"):
        response["Location"] = _page_at(address)
    return response


def _page_at(address: str) -> str:
    """A page that answered a form has the form's address, which may take nothing but posts.

    Such addresses lie under that of the form's own page, as /account/tokens does under /account.
    """
    prefix = get_script_prefix()
    path = PurePosixPath("/" + unquote(urlsplit(address).path).removeprefix(prefix))
    if not hasattr(_view_at(path), "post_only"):
        return address
    for above in path.parents:
        if (view := _view_at(above)) and not hasattr(view, "post_only"):
            return iri_to_uri(prefix + str(above)[1:])
    return reverse("hitl:home")


def _view_at(path: PurePosixPath) -> Callable[..., Any] | None:
    try:
        return resolve(str(path)).func
    except Resolver404:
        return None
