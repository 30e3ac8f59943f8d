"""The address that links start with."""

from approvals import conf
from approvals.delivery.models import ServedAddress


def remember_address() -> None:
    """For a server to call, as a separate worker cannot tell where the pages are."""
    ServedAddress.objects.update_or_create(pk=1, defaults={"url": conf.URL.value})


def base_url() -> str:
    """Empty only if HITL_URL is unset and no server has ever used this database."""
    return conf.URL.value or ServedAddress.objects.values_list("url", flat=True).first() or ""
