"""The regions over HTTP, for a page whose socket is down or hears nothing."""

from django.contrib.auth import SESSION_KEY
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from approvals.inbox.shared_reads import alone
from approvals.live import registry
from approvals.users.roles import roles_of
from approvals.views.base import Request, by_script, page, self_contained
from approvals.views.whole import PARAMETERS


@self_contained
@never_cache
@require_safe
def poll(request: HttpRequest) -> HttpResponse:
    if by_script(request) and not request.user.is_authenticated:
        # Not an error status, as the page goes on asking until its reader has signed in again.
        # A session that still names an account was ended by taking that account's access away.
        return JsonResponse({"signed_out": True, "revoked": SESSION_KEY in request.session})
    return _changes(request)


@page
def _changes(request: Request) -> HttpResponse:
    shown = registry.read_shown({k: v for k, v in request.GET.items() if k not in PARAMETERS})
    drawn = alone(lambda: {name: registry.draw(request.user, name) for name in shown})
    return JsonResponse(
        {"regions": registry.changed(drawn, shown), "rights": roles_of(request.user).mark}
    )
