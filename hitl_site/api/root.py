"""The API's root: its routes, how it reads bodies, and how it words errors."""

import logging
from importlib.metadata import version
from typing import Any

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, URLResolver, path, re_path
from django.utils.translation import gettext as _
from ninja import NinjaAPI, Swagger
from ninja.errors import HttpError, ValidationError
from ninja.parser import Parser
from ninja.renderers import JSONRenderer
from ninja.security import HttpBearer

from approvals import audit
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
    workflows,
)
from hitl_site.api.middleware import ACCOUNT, database_is_away, error, no_route
from hitl_site.installation import DISTRIBUTION
from workflows.errors import Problem, Refused, TooMany
from workflows.lib import strict_json

logger = logging.getLogger(__name__)

MOST_PROBLEMS = 20


class BearerToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Any:
        """The account that our middleware found for the token. Without that, nobody gets in."""
        return getattr(request, ACCOUNT, None)


class StrictParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return strict_json.parse(request.body)


class ReadableRenderer(JSONRenderer):
    json_dumps_params = {"ensure_ascii": False}


api = NinjaAPI(
    title="HITL Desk",
    version=version(DISTRIBUTION),
    description='Get a token with `hitl token NAME`. Every error is `{"detail": "text"}`.',
    urls_namespace="api",
    auth=BearerToken(),
    parser=StrictParser(),
    renderer=ReadableRenderer(),
    docs=Swagger({"validatorUrl": None}),
)
api.add_decorator(audit.via("api"), mode="view")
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
):
    api.add_router("", routes.router)


@api.exception_handler(Refused)
def refused(request: HttpRequest, refusal: Refused) -> HttpResponse:
    response = error(refusal.status, str(refusal))
    if isinstance(refusal, TooMany):
        response["Retry-After"] = refusal.retry_after
    return response


@api.exception_handler(HttpError)
def unreadable(request: HttpRequest, failure: HttpError) -> HttpResponse:
    # Ninja turns whatever the parser raises into a 400 of its own.
    if isinstance(cause := failure.__cause__, Refused):
        return error(cause.status, str(cause))
    return error(failure.status_code, str(failure))


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, failure: ValidationError) -> HttpResponse:
    return error(422, " ".join(str(_problem(each)) for each in failure.errors[:MOST_PROBLEMS]))


@api.exception_handler(InterfaceError)
@api.exception_handler(OperationalError)
def unreachable(request: HttpRequest, failure: Exception) -> HttpResponse:
    logger.error("An API request could not use the database.", exc_info=failure)
    return database_is_away(failure)


def _problem(fault: dict[str, Any]) -> Problem:
    source, *where = fault["loc"]
    # A body's faults also name the view's argument, which means nothing to the caller.
    if source == "body" and not (where := where[1:]):
        return Problem((), _("The body must be a JSON object."))
    if fault["type"] == "extra_forbidden":
        return Problem((where[-1][:80],), _("This route takes no such field."))
    return Problem(tuple(where), f"{fault['msg']}.")


urlpatterns: list[URLPattern | URLResolver] = [
    re_path(r"^api/v1/$", no_route),  # Ninja's own view for its root would ask for a CSRF token.
    path("api/v1/", api.urls),
    re_path(r"^api(?:/|$)", no_route),
]
