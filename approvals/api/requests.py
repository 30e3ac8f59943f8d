"""The schemas of requests' bodies and query strings."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, WithJsonSchema

from approvals.conf import MOST_UNDO_SECONDS
from approvals.display.pagination import MOST_COUNTED, count_up_to
from approvals.models import Approval
from approvals.search.words import MOST_TYPED
from workflows.db.user_model import User
from workflows.errors import Invalid
from workflows.lib import strict_json
from workflows.models import Run

T = TypeVar("T")
# Written out, as OpenAPI would otherwise know both by the one name "Status".
RunStatus = Annotated[Run.Status, WithJsonSchema({"type": "string", "enum": Run.Status.values})]
ApprovalStatus = Annotated[
    Approval.Status, WithJsonSchema({"type": "string", "enum": Approval.Status.values})
]
# JSON has no times, so this one field is read from text.
Moment = Annotated[AwareDatetime, Field(strict=False)]


class Request(HttpRequest):
    """For annotations: a request with a valid token."""

    auth: User


class Fields(BaseModel):
    # A misspelt field must not be dropped in silence, nor `true` be read as 1.
    model_config = ConfigDict(extra="forbid", strict=True)


NO_FIELDS = Fields()


class NewRun(Fields):
    workflow: str
    input: Any
    key: str | None = Field(None, description="Makes the request safe to repeat.")
    context: dict[str, Any] | None = Field(None, description="LangGraph's runtime context.")
    config: dict[str, Any] | None = Field(
        None, description="`configurable`, `recursion_limit`, `tags` and `metadata`."
    )


class NextTurn(Fields):
    input: Any = Field(description="An object with only `messages`, from the user.")


class Cancellation(Fields):
    reason: str | None = Field(None, max_length=10_000)


class NewDecision(Fields):
    action: str
    value: Any = Field(None, description="Follows the action's schema. Absent differs from null.")
    comment: str | None = None
    version: int = Field(1, description="The version of the approval that was read.")
    undo_seconds: float = Field(
        0, ge=0, le=MOST_UNDO_SECONDS, description="How long the decision can be taken back."
    )
    block_customer: bool = Field(False, description="With the rejection of an order.")


class Claim(Fields):
    take_over: bool = Field(False, description="Take it from whoever has claimed it.")


class Assignment(Fields):
    to: str = Field(description="A user name.")


class NewComment(Fields):
    text: str


class Waiting(BaseModel):
    wait: float = Field(0, ge=0, le=60, allow_inf_nan=False)


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=500)
    offset: int = Field(0, ge=0, le=10**15)

    def page(self, items: Sequence[T] | QuerySet[Any, T]) -> list[T]:
        return list(items[self.offset : self.offset + self.limit])

    def filters(self) -> dict[str, Any]:
        """Subclasses name their fields after the columns that they filter."""
        return self.model_dump(exclude={"limit", "offset", "q"}, exclude_none=True)


class Searching(Paging):
    q: str = Field("", max_length=MOST_TYPED, description="Words to search for, as in the pages.")

    def count(self, found: QuerySet[Any]) -> int:
        """How many rows were found. A search stops counting early, or it would read every row."""
        if self.q:
            return count_up_to(found, self.offset + MOST_COUNTED, is_search=True)
        return found.count()


class RunQuery(Searching):
    workflow: str | None = None
    status: RunStatus | None = None
    key: str | None = None


class WorkflowQuery(Paging):
    workflow: str | None = None


class ApprovalQuery(Searching):
    workflow: str | None = None
    status: ApprovalStatus | None = None
    run: UUID | None = None


def documented_body(spec: type[BaseModel]) -> dict[str, Any]:
    """The service checks the body, so Ninja does not know its schema."""
    schema = spec.model_json_schema()
    parts = schema.pop("$defs")

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return [inline(each) for each in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inline(parts[node["$ref"].rpartition("/")[2]])
        return {key: inline(value) for key, value in node.items()}

    content = {"application/json": {"schema": inline(schema)}}
    return {"requestBody": {"required": True, "content": content}}


def json_object(request: HttpRequest) -> dict[str, Any]:
    if not isinstance(body := strict_json.parse(request.body), dict):
        raise Invalid(_("The body must be a JSON object."))
    return body
