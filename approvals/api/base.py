"""What our two APIs share: whose request it is, how bodies are read, and how errors are worded."""

import logging
from typing import Any

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.parser import Parser
from ninja.renderers import JSONRenderer

from approvals import audit
from workflows.db import disk
from workflows.errors import Problem, Refused, TooMany
from workflows.lib import strict_json
from workflows.lib.values import column_text

logger = logging.getLogger(__name__)

MOST_PROBLEMS = 20


class StrictParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return strict_json.parse(request.body)


class ReadableRenderer(JSONRenderer):
    json_dumps_params = {"ensure_ascii": False}


def make_api(**options: Any) -> NinjaAPI:
    api = NinjaAPI(parser=StrictParser(), renderer=ReadableRenderer(), **options)
    api.add_decorator(audit.via("api"), mode="view")
    api.exception_handler(Refused)(refused)
    api.exception_handler(HttpError)(unreadable)
    api.exception_handler(ValidationError)(invalid)
    for failure in (InterfaceError, OperationalError):
        api.exception_handler(failure)(unreachable)
    return api


def error(status: int, detail: str) -> JsonResponse:
    return JsonResponse(
        {"detail": column_text(detail)}, status=status, json_dumps_params={"ensure_ascii": False}
    )


def database_is_away(failure: BaseException | None) -> JsonResponse:
    return error(503, why_unavailable(failure))


def why_unavailable(failure: BaseException | None) -> str:
    if disk.says_full(failure):
        return _("The database's disk is full, so nothing was saved. Try again once there is room.")
    return _("The database cannot be reached. Try again shortly.")


def refused(request: HttpRequest, refusal: Refused) -> HttpResponse:
    response = error(refusal.status, str(refusal))
    if isinstance(refusal, TooMany):
        response["Retry-After"] = refusal.retry_after
    return response


def unreadable(request: HttpRequest, failure: HttpError) -> HttpResponse:
    # Ninja turns whatever the parser raises into a 400 of its own.
    if isinstance(cause := failure.__cause__, Refused):
        return error(cause.status, str(cause))
    return error(failure.status_code, str(failure))


def invalid(request: HttpRequest, failure: ValidationError) -> HttpResponse:
    return error(422, " ".join(str(_problem(each)) for each in failure.errors[:MOST_PROBLEMS]))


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
