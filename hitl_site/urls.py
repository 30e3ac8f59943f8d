from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path

from hitl_site.health import healthz

urlpatterns: list[URLPattern | URLResolver] = [
    path("healthz", healthz, name="healthz"),
    path("", include("hitl_site.api")),
    path("", include("approvals.urls")),
    path("admin/", admin.site.urls),
]
