"""The routes under /store."""

from typing import Annotated, Any, Literal

from django.http import HttpResponse
from langgraph.store.base import NOT_PROVIDED, InvalidNamespaceError, Item
from ninja import Router
from pydantic import Field

from approvals.langgraph_api.bodies import Body, Object, as_json, no_content
from approvals.langgraph_api.requests import Request
from approvals.threads.namespaces import Namespaces
from workflows import conf
from workflows.errors import Invalid, Problem
from workflows.lib.values import jsonable
from workflows.store.store import DjangoStore, store_of

router = Router()

Labels = Annotated[list[str], Field(max_length=100)]
CENTURY_MINUTES = 100 * 365 * 24 * 60


class Named(Body):
    namespace: Labels
    key: str


class Put(Named):
    value: Object
    index: Literal[False] | list[str] | None = None
    ttl: float | None = Field(default=None, gt=0, le=CENTURY_MINUTES)


class Paged(Body):
    limit: int = Field(default=10, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=100_000)


class Search(Paged):
    namespace_prefix: Labels = []
    filter: Object | None = None
    query: str | None = None
    refresh_ttl: bool | None = None


class Listing(Paged):
    prefix: Labels = []
    suffix: Labels = []
    max_depth: int | None = Field(default=None, ge=1)
    limit: int = Field(default=100, ge=1, le=1000)


ALL_ITEMS, ALL_NAMESPACES = Search(), Listing()


def _store() -> DjangoStore:
    return store_of(conf.PROJECT.value)


def _readable(request: Request) -> DjangoStore:
    return _store().limited_to(Namespaces(request.auth).may_use)


def _describe(item: Item) -> Any:
    return jsonable(item.dict())


@router.get("/store/items")
def get(request: Request, namespace: str, key: str, refresh_ttl: bool | None = None) -> Any:
    Namespaces(request.auth).require(labels := tuple(namespace.split(".")))
    found = _store().get(labels, key, refresh_ttl=refresh_ttl)
    return as_json(found and _describe(found))


@router.put("/store/items")
def put(request: Request, body: Put) -> HttpResponse:
    Namespaces(request.auth).require(labels := tuple(body.namespace))
    try:
        _store().put(labels, body.key, body.value, body.index, ttl=body.ttl or NOT_PROVIDED)
    except InvalidNamespaceError as error:
        raise Invalid([Problem(("namespace",), str(error))]) from None
    return no_content()


@router.delete("/store/items")
def delete(request: Request, body: Named) -> HttpResponse:
    Namespaces(request.auth).require(labels := tuple(body.namespace))
    _store().delete(labels, body.key)
    return no_content()


@router.post("/store/items/search")
def search(request: Request, body: Search = ALL_ITEMS) -> Object:
    options = body.model_dump(exclude={"namespace_prefix"})
    try:
        found = _readable(request).search(tuple(body.namespace_prefix), **options)
    except ValueError as error:
        raise Invalid([Problem(("filter",), str(error))]) from None
    return {"items": list(map(_describe, found))}


@router.post("/store/namespaces")
def namespaces(request: Request, body: Listing = ALL_NAMESPACES) -> Object:
    options: Object = body.model_dump() | {
        "prefix": tuple(body.prefix),
        "suffix": tuple(body.suffix),
    }
    return {"namespaces": _readable(request).list_namespaces(**options)}
