"""One decision from a person, for a program in any language: start it, and wait."""

from typing import Any, Self

from langgraph.func import entrypoint
from pydantic import BaseModel, Field, model_validator

from approvals.ask import aask


class Request(BaseModel, extra="forbid"):
    """Ask a person to approve some details."""

    title: str = Field(min_length=1, max_length=200)
    details: dict[str, Any]
    description: str = Field("", json_schema_extra={"format": "textarea"})
    editable: list[str] = Field([], description="The details that the reviewer may change.")

    @model_validator(mode="after")
    def require_known_details(self) -> Self:
        if unknown := [name for name in self.editable if name not in self.details]:
            raise ValueError(f"These are editable, but not among the details: {', '.join(unknown)}")
        return self


async def ask(request: Request) -> dict[str, Any]:
    answer = await aask(
        request.title, request.details, description=request.description, editable=request.editable
    )
    return dict(answer)


graph = entrypoint()(ask)
