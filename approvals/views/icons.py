"""The icons, for a project whose static files are on another host: `<use>` cannot cross hosts."""

from importlib.resources import files

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe


@login_not_required
@require_safe
@cache_control(public=True, max_age=3600)
def sprite(request: HttpRequest) -> HttpResponse:
    file = files("approvals") / "static/hitl/vendor/lucide.svg"
    return HttpResponse(file.read_bytes(), "image/svg+xml")
