"""Mounts our own API's routes, and LangGraph's."""

from importlib.metadata import version
from typing import Any

from django.http import HttpRequest
from django.urls import URLPattern, URLResolver, include, path, re_path
from ninja import Swagger
from ninja.security import HttpBearer

from approvals.api import (
    approvals,
    claims,
    comments,
    delegations,
    history,
    node_forms,
    order_rules,
    policies,
    runs,
    schedules,
    workflows,
)
from approvals.api.base import make_api
from approvals.langgraph_api import urls as langgraph_urls
from hitl_site.api.middleware import ACCOUNT, no_route
from hitl_site.installation import DISTRIBUTION


class BearerToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Any:
        """The account that our middleware found for the token. Without that, nobody gets in."""
        return getattr(request, ACCOUNT, None)


api = make_api(
    title="HITL Desk",
    version=version(DISTRIBUTION),
    description='Get a token with `hitl token NAME`. Every error is `{"detail": "text"}`.',
    urls_namespace="api",
    auth=BearerToken(),
    docs=Swagger({"validatorUrl": None}),
)
for routes in (
    workflows,
    runs,
    history,
    approvals,
    claims,
    comments,
    delegations,
    policies,
    order_rules,
    node_forms,
    schedules,
):
    api.add_router("", routes.router)


urlpatterns: list[URLPattern | URLResolver] = [
    re_path(r"^api/v1/$", no_route),  # Ninja's own view for its root would ask for a CSRF token.
    path("api/v1/", api.urls),
    re_path(r"^api(?:/|$)", no_route),
    path("langgraph/", include(langgraph_urls)),
    path("langgraph", no_route),
]
