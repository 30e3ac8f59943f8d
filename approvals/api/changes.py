"""How the API answers a change of policies, forms, reasons or switches."""

from typing import Any
from uuid import UUID

from ninja import Status
from typing_extensions import TypedDict

from approvals.config.changing import Result


class Waiting(TypedDict):
    """Nothing has changed yet. This run asks a second policy manager."""

    run: UUID
    warnings: list[str]


def answer(result: Result, body: Any, warnings: list[str] | None = None) -> Any:
    if result.waits_in:
        return Status(202, Waiting(run=result.waits_in.pk, warnings=warnings or []))
    return Status(200, body if warnings is None else body | {"warnings": warnings})
