"""The addresses of pages, for mail and webhooks."""

from urllib.parse import urlsplit

from django.conf import settings
from django.urls import get_script_prefix, reverse

from approvals import conf
from approvals.delivery.models import ServedAddress


def remember_address() -> None:
    """Store this server's address, for separate workers that need to link to its pages."""
    ServedAddress.objects.update_or_create(pk=1, defaults={"url": conf.URL.value})


def base_url() -> str:
    """Where the project is served. Empty if HITL_URL is unset and no server has told us."""
    given = conf.URL.value or ServedAddress.objects.values_list("url", flat=True).first()
    if not given:
        return ""
    url = urlsplit(given)
    # People may give the address of the desk itself, whose prefix each path has already.
    script = url.path.rstrip("/").removesuffix(path_to("hitl:home").rstrip("/"))
    return url._replace(path=script or (settings.FORCE_SCRIPT_NAME or "").rstrip("/")).geturl()


def path_to(route: str, *arguments: object) -> str:
    """A page's path, to append to `base_url`, which already has any script prefix."""
    return "/" + reverse(route, args=arguments).removeprefix(get_script_prefix())
