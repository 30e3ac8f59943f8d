"""The regions over HTTP, for a page whose socket is down or hears nothing."""

from django.http import HttpResponse, JsonResponse
from django.views.decorators.http import require_safe

from approvals.live import regions
from approvals.views.pages import Request, page


@page
@require_safe
def poll(request: Request) -> HttpResponse:
    shown = regions.read_shown(request.GET.dict())
    drawn = {name: regions.draw(request.user, name) for name in shown}
    return JsonResponse({"regions": regions.changed(drawn, shown)})
