"""Tells the audit trail that a change was made in the admin, whichever admin site that is."""

from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.urls import URLPattern

from approvals.audit.trail import via

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
else:
    ModelAdmin = admin.ModelAdmin


class AuditedAdmin(ModelAdmin):
    def get_urls(self) -> list[URLPattern]:
        urls = super().get_urls()
        for each in urls:
            each.callback = via("admin")(each.callback)
        return urls
