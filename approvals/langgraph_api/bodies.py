"""What the routes' bodies have in common, and how lists are answered."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal
from uuid import UUID

from django.http import HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from pydantic import Field, model_validator

from approvals.api.requests import Fields
from workflows.errors import Invalid, Problem

Id = Annotated[UUID, Field(strict=False)]
IfExists = Literal["raise", "do_nothing"]
Object = dict[str, Any]


class Body(Fields):
    # Options of LangGraph's that would be refused, and those that have no bearing here.
    LEFT_OUT: ClassVar[Sequence[str]] = ()
    IGNORED: ClassVar[Sequence[str]] = ()

    @model_validator(mode="before")
    @classmethod
    def without_unset(cls, given: Any) -> Any:
        """Clients send null for what they leave out."""
        if not isinstance(given, dict):
            return given
        if used := [name for name in cls.LEFT_OUT if given.get(name)]:
            raise left_out(*used)
        dropped = {*cls.LEFT_OUT, *cls.IGNORED}
        return {key: each for key, each in given.items() if each is not None and key not in dropped}


def left_out(*names: str) -> Invalid:
    message = _("HITL Desk leaves this out of LangGraph's API.")
    return Invalid([Problem((name[:80],), message) for name in names])


class Listing(Body):
    metadata: Object = {}
    limit: int = Field(default=10, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=100_000)
    sort_order: Literal["asc", "desc"] = "desc"
    select: list[str] = []

    def sorted_page(self, rows: list[Object], by: str) -> HttpResponse:
        """For lists that are short enough to be read whole."""
        rows.sort(key=lambda row: str(row[by] or ""), reverse=self.sort_order == "desc")
        return self.page(rows[self.offset : self.offset + self.limit + 1])

    def page(self, rows: list[Object]) -> HttpResponse:
        """`rows` has one more than the limit if there is a further page."""
        response = as_json([selected(row, self.select) for row in rows[: self.limit]])
        if len(rows) > self.limit:
            response["X-Pagination-Next"] = self.offset + self.limit
        return response


def selected(row: Object, names: Sequence[str]) -> Object:
    return {name: row.get(name) for name in names} if names else row


def as_json(value: Any) -> HttpResponse:
    return JsonResponse(value, safe=False, json_dumps_params={"ensure_ascii": False})


def no_content() -> HttpResponse:
    return HttpResponse(status=204)
