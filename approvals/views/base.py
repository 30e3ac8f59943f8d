"""What all pages share: sign-in, refusals, and answers that suit both htmx and plain forms."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.cache import add_never_cache_headers
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, reselect, reswap, retarget

from approvals import audit
from approvals.signals import page_shown
from approvals.users.locale import in_browsers_zone
from approvals.views.whole import in_a_room
from workflows.db import sqlite
from workflows.db.user_model import User
from workflows.errors import Refused

UNTYPED = {
    *("csrfmiddlewaretoken", "action", "version", "form_mark", "vote"),
    *("opened", "block", "confirmed", "next", "password"),
}


class Request(HttpRequest):
    """A request that has passed through `page`."""

    user: User


View = Callable[..., HttpResponse]


def page(view: View) -> View:
    """Requires sign-in, shows a service's refusal, and keeps the answer small and uncached."""

    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        with audit.via("web"), in_browsers_zone(request), sqlite.writers_queue():
            try:
                if request.user.is_authenticated:
                    response = in_a_room(request, partial(view, request, **arguments))
                else:
                    response = _signed_out(request)
            except Refused as error:
                response = _refused(request, str(error), error.status)
            if response.status_code == 200:
                page_shown.send(None, request=request)
        add_never_cache_headers(response)
        return response

    return self_contained(guarded)


def post_only_page(view: View) -> View:
    """The address that a form is sent to. It is marked, so that nothing links back to it."""
    posted = page(require_POST(view))
    vars(posted)["post_only"] = True
    return posted


def self_contained(view: View) -> View:
    """Has a view work the same whatever the project's middleware and ATOMIC_REQUESTS say.

    Our services open their own transactions, and a signed-out post needs our own answer.
    """
    return login_not_required(transaction.non_atomic_requests(csrf_protect(view)))


def by_script(request: HttpRequest) -> bool:
    return request.headers.get("HX-Request") == "true"


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if by_script(request) else redirect(url)


def show_again(
    request: HttpRequest, response: HttpResponse, element_id: str, status: int
) -> HttpResponse:
    """htmx takes only the posted form from `response`, so what is typed in others stays."""
    if not by_script(request):
        response.status_code = status
        return response
    selector = f"#{element_id}"
    return reswap(retarget(reselect(response, selector), selector), "outerHTML")


def typed_text(request: HttpRequest, name: str) -> str:
    """A posted text, trimmed, and with "\\n" for the CRLF that browsers send."""
    return request.POST.get(name, "").replace("\r\n", "\n").strip()


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = _("This form has expired, or cookies are off. Nothing was sent.")
    response = _refused(request, message, 403, title=_("This form has expired"))
    add_never_cache_headers(response)
    return response


def _signed_out(request: HttpRequest) -> HttpResponse:
    if request.method != "POST" and not by_script(request):
        return redirect_to_login(request.get_full_path())
    message = _("Your session has ended, so nothing was sent.")
    return _refused(request, message, 401, title=_("You are signed out"))


def _refused(request: HttpRequest, message: str, status: int, title: str = "") -> HttpResponse:
    if by_script(request):
        return HttpResponse(message, "text/plain; charset=utf-8", status)
    # Another site must not be able to put its own words on our page.
    ours = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
    typed = [
        text
        for name, text in request.POST.items()
        if ours and text and name not in UNTYPED and "password" not in name
    ]
    context = {"title": title, "message": message, "status": status, "typed": typed}
    return render(request, "hitl/refused.html", context, status=status)
