"""All of the routes. Whatever serves them must `admit` each request."""

from importlib.metadata import version

from django.http import HttpRequest, HttpResponse
from django.urls import path, re_path
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt

from approvals.api.base import error, make_api
from approvals.langgraph_api import assistants, crons, runs, states, store, threads
from approvals.langgraph_api.bodies import Object
from approvals.langgraph_api.requests import Request, admitted

api = make_api(urls_namespace="langgraph", auth=admitted, docs_url=None, openapi_url=None)
# Those with a word where others have an id come first.
for routes in (assistants, crons, threads, states, runs, store):
    api.add_router("", routes.router)


@api.get("/ok")
def ok(request: Request) -> Object:
    return {"ok": True}


@api.get("/info")
def info(request: Request) -> Object:
    flags = {"assistants": True, "crons": True, "langsmith": False}
    return {"langgraph_py_version": version("langgraph"), "flags": flags}


@csrf_exempt
def no_route(request: HttpRequest) -> HttpResponse:
    message = _("HITL Desk does not serve this part of LangGraph's API. Its manual lists the rest.")
    return error(404, message)


urlpatterns = [
    # Ninja's own view for its root would ask for a CSRF token.
    re_path(r"^(?:threads/prune)?$", no_route),
    path("", api.urls),
    re_path(r"", no_route),
]
