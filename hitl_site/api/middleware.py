"""What holds for every address under /api and /langgraph: a token first, and errors as JSON."""

from functools import partial
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.core.handlers.base import BaseHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.utils import translation
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.csrf import csrf_exempt

from approvals.api.base import database_is_away, error
from approvals.langgraph_api.requests import admit
from approvals.threads.callers import Caller
from hitl_site.accounts.tokens import use_token
from hitl_site.api.scope import starts_or_reads
from hitl_site.models import Token
from workflows.db.threads import UNREACHABLE
from workflows.lib.strict_json import MAX_BYTES

# They describe the routes, and hold no data.
PUBLIC = {"/api/v1/docs", "/api/v1/openapi.json"}
ACCOUNT = "token_account"
NO_TOKEN = gettext_lazy("Send a valid token, as “Authorization: Bearer TOKEN”.")


def is_api(path: str) -> bool:
    return f"{path}/".startswith(("/api/", "/langgraph/"))


def token_of(request: HttpRequest) -> Token | None:
    scheme, _space, text = request.headers.get("Authorization", "").partition(" ")
    bearer = use_token(text.strip()) if scheme.lower() == "bearer" else None
    if bearer or not request.path_info.startswith("/langgraph/"):
        return bearer
    return use_token(request.headers.get("X-Api-Key", "").strip())


@csrf_exempt
def no_route(request: HttpRequest) -> JsonResponse:
    return error(404, _("There is nothing at this address. /api/v1/docs lists the routes."))


class ApiGate(MiddlewareMixin):
    """A request with a token goes from here to its route, past the middleware of the pages."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        routes = BaseHandler()
        vars(routes).update(
            _view_middleware=[], _template_response_middleware=[], _exception_middleware=[]
        )
        self._to_route: Any = convert_exception_to_response(routes._get_response)  # type: ignore[attr-defined]
        for path in reversed(settings.HITL_API_MIDDLEWARE):
            self._to_route = convert_exception_to_response(import_string(path)(self._to_route))

    def process_request(self, request: HttpRequest) -> HttpResponseBase | None:
        if not is_api(request.path_info):
            return None
        if request.path_info in PUBLIC and request.method in ("GET", "HEAD"):
            return None
        with translation.override(translation.get_language_from_request(request)):
            return _refusal(request) or self._to_route(request)

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        if not is_api(request.path_info):
            return response
        is_json = response.get("Content-Type", "").startswith("application/json")
        if response.status_code >= 400 and not is_json:
            response = _as_json(response)
        add_never_cache_headers(response)
        return response


def _refusal(request: HttpRequest) -> JsonResponse | None:
    try:
        token = token_of(request)
    except UNREACHABLE as failure:
        return database_is_away(failure)
    if token is None:
        refusal = error(401, str(NO_TOKEN))
        refusal["WWW-Authenticate"] = "Bearer"
        return refusal
    if token.is_limited and not starts_or_reads(request):
        return error(403, _("This token may only start runs and read."))
    setattr(request, ACCOUNT, token.user)
    admit(request, _caller(token), again=partial(_caller_now, request))
    return _unreadable(request)


def _caller(token: Token) -> Caller:
    return Caller(token.user, is_limited=token.is_limited)


def _caller_now(request: HttpRequest) -> Caller | None:
    return _caller(token) if (token := token_of(request)) else None


def _unreadable(request: HttpRequest) -> JsonResponse | None:
    try:
        if len(request.body) > MAX_BYTES:
            raise RequestDataTooBig
        if any("\0" in text for _name, texts in request.GET.lists() for text in texts):
            return error(422, _("A query cannot hold the NUL character."))
    except RequestDataTooBig:
        return error(413, _("This is larger than the limit of 1 MB."))
    except TooManyFieldsSent:
        return error(422, _("This query has too many parameters."))
    return None


def _as_json(page: HttpResponseBase) -> JsonResponse:
    if allowed := page.get("Allow"):
        response = error(page.status_code, _("This route takes only %s.") % allowed)
        response["Allow"] = allowed
    else:
        response = error(page.status_code, f"{HTTPStatus(page.status_code).phrase}.")
    # Django has logged what went wrong, and would log the new response again.
    setattr(response, "_has_been_logged", getattr(page, "_has_been_logged", False))  # noqa: B010
    return response
